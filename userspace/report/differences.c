// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "engine/verify/payload.h"
#include "report/differences.h"
#include "report/read.h"

#define FIELD(attr) (&rkp_spec_record.fields[RDMAKPERF_A_SPEC_##attr])

/* Returns whether it was. */
static bool note_if_unlike(struct json_object *differences, const char *whose, const char *key,
			   struct json_object *baseline, struct json_object *result)
{
	struct json_object *ours = rkp_json_get(baseline, key), *theirs = rkp_json_get(result, key);
	struct rkp_err note;

	if (!ours || !theirs || json_object_equal(ours, theirs))
		return false;
	rkp_err_set(&note, RKP_OK, "%s%s is %s, and %s for the baseline", whose, key,
		    json_object_get_string(theirs), json_object_get_string(ours));
	rkp_json_append(differences, rkp_json_text(note.text));
	return true;
}

/* Of the first rank at which they differ. */
static void note_devices(struct json_object *differences, struct json_object *baseline,
			 struct json_object *result)
{
	char whose[RKP_NAME_SIZE] = "";
	struct json_object *end;

	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints")) {
		struct json_object *base = rkp_json_at(rkp_json_get(baseline, "endpoints"), rank);

		if (rank)
			snprintf(whose, sizeof(whose), "at rank %zu, ", rank);
		if (note_if_unlike(differences, whose, "device", base, end) ||
		    note_if_unlike(differences, whose, "port", base, end))
			return;
	}
}

/* For memory of one kind. The module's shared memory is a memfd even beside a GPU. */
static void note_providers(struct json_object *differences, struct json_object *baseline,
			   struct json_object *result)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints")) {
		struct json_object *base = rkp_json_at(rkp_json_get(baseline, "endpoints"), rank);

		for (int i = 0; i < 2; i++) {
			const char *side = i ? "recv" : "send";
			struct json_object *ours = rkp_json_get(rkp_json_get(base, "memory"), side);
			struct json_object *theirs =
				rkp_json_get(rkp_json_get(end, "memory"), side);

			if (rkp_text_is(ours, "kind", rkp_json_get_text(theirs, "kind")) &&
			    note_if_unlike(differences, "the memory's ", "provider", ours, theirs))
				return;
		}
	}
}

/* An option's name has dashes, and no unit. */
static bool is_varied(struct json_object *result, const struct rkp_field *field)
{
	const char *option = rkp_varied_setting(result), *name = field->name;

	if (!option)
		return false;
	if (!strncmp(option, "memtype=", strlen("memtype=")))
		return field == FIELD(SENDMEM) || field == FIELD(RECVMEM);
	while (*name && *name == (*option == '-' ? '_' : *option)) {
		name++;
		option++;
	}
	return *option == '=' && !strcmp(name, field->kind == RKP_NANOSECONDS ? "_ns" : "");
}

static bool registers_once(struct json_object *result)
{
	return rkp_text_is(rkp_json_get(result, "spec"), "registration", "once");
}

/* Whether @field is a setting in which the two could be alike, and that was not varied. */
static bool is_comparable(const struct rkp_field *field, struct json_object *baseline,
			  struct json_object *result)
{
	/* These say how each I/O is registered, and nothing where memory is registered once. */
	if (field == FIELD(REGISTRAR) || field == FIELD(INVALIDATE))
		if (registers_once(baseline) || registers_once(result))
			return false;
	return field != FIELD(SEED) && !is_varied(result, field);
}

static bool has_relaxed_ordering(struct json_object *result)
{
	return rkp_any_has(rkp_json_get(result, "endpoints"), "relaxed_ordering");
}

struct json_object *rkp_list_differences(struct json_object *baseline, struct json_object *result)
{
	struct json_object *spec = rkp_json_get(result, "spec"), *differences = rkp_json_array();
	const struct rkp_field *field;

	note_if_unlike(differences, "", "mr_page_size", baseline, result);
	note_if_unlike(differences, "", "packed", baseline, result);
	note_devices(differences, baseline, result);
	note_providers(differences, baseline, result);
	rkp_for_each_field(field, &rkp_spec_record)
		if (is_comparable(field, baseline, result))
			note_if_unlike(differences, "", field->name, rkp_json_get(baseline, "spec"),
				       spec);
	if (rkp_json_get_u64(spec, "hop_limit") != FIELD(HOP_LIMIT)->initial &&
	    !json_object_equal(rkp_json_get(baseline, "backend"), rkp_json_get(result, "backend")))
		rkp_json_append(differences,
				rkp_json_text("on RoCE, user QPs take the route's hop limit"));
	if (has_relaxed_ordering(baseline) != has_relaxed_ordering(result))
		rkp_json_append(differences,
				rkp_json_text("only one of the two has PCIe relaxed ordering"));
	return differences;
}

/* The others say how long a test runs, or how it is watched. */
static bool bears_on_figures(const struct rkp_field *field)
{
	return field != FIELD(SEED) && field != FIELD(ITERATIONS) && field != FIELD(DURATION_NS) &&
	       field != FIELD(WARMUP) && field != FIELD(TIMEOUT_NS) &&
	       field != FIELD(INTERVAL_NS) && field != FIELD(INJECT) && field != FIELD(INJECT_AT);
}

u64 rkp_hash_settings(struct json_object *result)
{
	struct json_object *spec = rkp_json_get(result, "spec"), *value;
	const struct rkp_field *field;
	u64 hash = 0;

	rkp_for_each_field(field, &rkp_spec_record) {
		value = bears_on_figures(field) ? rkp_json_get(spec, field->name) : NULL;
		/* An older file lacks the newer settings, which are then off. */
		if (!value || (field->kind == RKP_FLAG && !json_object_get_boolean(value)))
			continue;
		for (const char *at = json_object_get_string(value); *at; at++)
			hash = rkp_mix(hash + (u8)*at + ((field - rkp_spec_record.fields) << 8));
	}
	return hash;
}

/* Before the setting existed, the atomics of a bandwidth test all worked on one word. */
static bool shares_word(struct json_object *result)
{
	struct json_object *setting = rkp_json_get(rkp_json_get(result, "spec"), "shared_word");
	const struct rkp_test *test = rkp_test_of(result);

	return test && rkp_op_is_atomic(test->op) && !rkp_is_latency_test(result) &&
	       (!setting || json_object_get_boolean(setting));
}

static bool settings_differ(struct json_object *baseline, struct json_object *result,
			    struct rkp_err *why)
{
	bool same_backend = rkp_text_is(result, "backend", rkp_json_get_text(baseline, "backend"));
	const struct rkp_field *field;
	const char *separator = "";

	rkp_err_set(why, RKP_OK, "the settings differ: ");
	rkp_for_each_field(field, &rkp_spec_record) {
		struct json_object *ours =
			rkp_json_get(rkp_json_get(baseline, "spec"), field->name);
		struct json_object *theirs =
			rkp_json_get(rkp_json_get(result, "spec"), field->name);
		bool differs = ours && theirs && !json_object_equal(ours, theirs);

		if (field == FIELD(SHARED_WORD))
			differs = shares_word(baseline) != shares_word(result);
		/* Each back end has its own way to register, which is what is compared. */
		if (field == FIELD(REGISTRAR) && !same_backend)
			continue;
		if (!differs || !bears_on_figures(field) || !is_comparable(field, baseline, result))
			continue;
		rkp_err_append(why, "%s%s", separator, field->name);
		separator = ", ";
	}
	return *separator;
}

static bool scheduling_differs(struct json_object *document, struct json_object *baseline,
			       struct json_object *result, struct rkp_err *why)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints")) {
		struct json_object *base = rkp_json_at(rkp_json_get(baseline, "endpoints"), rank);
		const char *ours = rkp_json_get_text(rkp_host_of(document, base), "scheduling");
		const char *theirs = rkp_json_get_text(rkp_host_of(document, end), "scheduling");

		if (!base || !strcmp(ours, theirs))
			continue;
		rkp_err_set(why, RKP_OK,
			    "the scheduling of rank %zu is %s, and %s for the baseline", rank,
			    *theirs ? theirs : "the default", *ours ? ours : "the default");
		return true;
	}
	return false;
}

static bool was_disturbed(struct json_object *result, struct rkp_err *why)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints")) {
		const char *unmatched = rkp_json_get_text(end, "unmatched");

		if (!*unmatched && !rkp_json_get_u64(end, "stopped_ns"))
			continue;
		rkp_err_set(why, RKP_OK, "at rank %zu of %s, %s", rank,
			    rkp_variant_label(result).text,
			    *unmatched ? unmatched : "the process was stopped");
		return true;
	}
	return false;
}

bool rkp_forbids_verdict(struct json_object *document, struct json_object *baseline,
			 struct json_object *result, bool paired, struct rkp_err *why)
{
	if (was_disturbed(result, why) || was_disturbed(baseline, why))
		return true;
	/* In one run, a setting differs only if it was varied, or if a back end needs it to. */
	if (paired)
		return false;
	if (rkp_counts_loopback(baseline) != rkp_counts_loopback(result)) {
		rkp_err_set(why, RKP_OK, "only one of the two counts a rank's traffic to itself");
		return true;
	}
	return scheduling_differs(document, baseline, result, why) ||
	       settings_differ(baseline, result, why);
}
