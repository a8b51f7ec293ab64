// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Compares two results of a document: their ratio, its verdict, and what else differs. */
#include <math.h>

#include "backends/backend.h"
#include "engine/verify/payload.h"
#include "report/document.h"

#define FIELD(attr) (&rkp_spec_record.fields[RDMAKPERF_A_SPEC_##attr])

static const char *headline_key(struct json_object *result)
{
	if (rkp_headline_latency(result))
		return "p50";
	return rkp_json_get_u64(result, "size") ? "bytes_per_s" : "messages_per_s";
}

static double headline_value(struct json_object *result)
{
	struct json_object *latency = rkp_headline_latency(result);
	double value = rkp_json_get_double(latency ?: result, headline_key(result));

	/* Version 0.1.0 saved 0 for a time that its clock could not measure. */
	return value > 0 ? value : NAN;
}

/* Returns the headline value of each complete round. The caller frees the values. */
static struct rkp_series round_values(struct json_object *result)
{
	struct json_object *rounds = rkp_lazy_array_get(rkp_json_get(result, "rounds"));
	bool usable = rkp_has_status(result, RKP_OK) || rkp_has_status(result, RKP_INTERRUPTED);
	/* Two results may differ in size, so a rate is turned into a bandwidth. */
	double size = fmax((double)rkp_json_get_u64(result, "size"), 1);
	double *values = rkp_nofail(calloc(rkp_json_length(rounds) + 1, sizeof(*values)));
	unsigned int count = 0;

	rkp_json_for_each(round, i, rounds) {
		if (!usable || rkp_json_get(round, "partial"))
			continue;
		if (rkp_headline_latency(result))
			values[count++] = rkp_json_get_double(round, "p50_ns");
		else
			values[count++] = size * rkp_json_get_double(round, "messages_per_s");
	}
	json_object_put(rounds);
	return (struct rkp_series){ values, count };
}

u32 rkp_result_rounds_needed(const struct rkp_result *result, double precision)
{
	struct json_object *base_json = rkp_result_to_json(result->baseline, 0);
	struct json_object *other_json = rkp_result_to_json(result, 1);
	struct rkp_series base = round_values(base_json), other = round_values(other_json);
	u32 rounds = rkp_rounds_for(base, other, precision);

	free(other.values);
	free(base.values);
	json_object_put(other_json);
	json_object_put(base_json);
	return rounds;
}

/* The overall @value can fall just outside the interval of the rounds, which is then widened. */
static void put_ci(struct json_object *json, struct rkp_ci *ci, double value)
{
	struct json_object *bounds = NULL;

	if (isfinite(ci->high) && isfinite(value)) {
		ci->low = fmin(ci->low, value);
		ci->high = fmax(ci->high, value);
		bounds = rkp_json_array();
		rkp_json_append(bounds, json_object_new_double(ci->low));
		rkp_json_append(bounds, json_object_new_double(ci->high));
	}
	rkp_json_put(json, "ci95", bounds);
}

struct json_object *rkp_headline_to_json(struct json_object *result)
{
	struct rkp_series rounds = round_values(result);
	struct json_object *json = rkp_json_object();
	struct rkp_ci ci = rkp_ci_of_mean(rounds);

	rkp_json_put_text(json, "metric", headline_key(result));
	rkp_json_put_double(json, "value", headline_value(result));
	put_ci(json, &ci, headline_value(result));
	free(rounds.values);
	return json;
}

/* A key that only one of the two has is not a difference. */
static bool differs(struct json_object *base, struct json_object *other, const char *key)
{
	return rkp_json_get(base, key) && rkp_json_get(other, key) &&
	       !rkp_same_value(base, other, key);
}

/* Returns whether there was a difference to add. */
static bool add_difference(struct json_object *list, const char *prefix, const char *key,
			   struct json_object *base, struct json_object *other)
{
	char text[RKP_TEXT_SIZE] = "";

	if (!differs(base, other, key))
		return false;
	rkp_strcatf(text, sizeof(text), "%s%s is %s, and %s for the baseline", prefix, key,
		    json_object_get_string(rkp_json_get(other, key)),
		    json_object_get_string(rkp_json_get(base, key)));
	rkp_json_append(list, rkp_json_text(text));
	return true;
}

/* Between two saved runs, a port may have changed its rate, its driver or its firmware. */
static bool add_link_differences(struct json_object *list, const char *prefix,
				 struct json_object *base, struct json_object *ep)
{
	static const char *const keys[] = { "version", "srcversion", "firmware" };
	bool any = add_difference(list, prefix, "link_gbps", base, ep);
	char of_driver[2 * RKP_NAME_SIZE];

	snprintf(of_driver, sizeof(of_driver), "%sthe driver's ", prefix);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (add_difference(list, of_driver, keys[i], rkp_json_get(base, "driver"),
				   rkp_json_get(ep, "driver")))
			any = true;
	return any;
}

/* Only the first rank at which the devices differ is listed. */
static void add_device_difference(struct json_object *list, struct json_object *baseline,
				  struct json_object *result)
{
	char prefix[RKP_NAME_SIZE] = "";

	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		struct json_object *base = rkp_get_endpoint(baseline, rank);

		if (rank)
			snprintf(prefix, sizeof(prefix), "at rank %zu, ", rank);
		if (add_difference(list, prefix, "device", base, ep) ||
		    add_difference(list, prefix, "port", base, ep) ||
		    add_link_differences(list, prefix, base, ep))
			return;
	}
}

/* One kind of memory can have two allocators: the module's shared memory is always a memfd. */
static void add_allocator_difference(struct json_object *list, struct json_object *baseline,
				     struct json_object *result)
{
	static const char *const keys[] = { "send", "recv" };
	struct json_object *base, *other;

	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			base = rkp_get_memory(rkp_get_endpoint(baseline, rank), keys[i]);
			other = rkp_get_memory(ep, keys[i]);
			if (rkp_same_value(base, other, "kind") &&
			    add_difference(list, "the memory's ", "provider", base, other))
				return;
		}
	}
}

static bool is_varied(struct json_object *result, const struct rkp_field *field)
{
	const char *varied = rkp_varied_setting(result);
	char name[RKP_NAME_SIZE];

	if (!varied)
		return false;
	if (rkp_varies(varied, "memtype") && (field == FIELD(SENDMEM) || field == FIELD(RECVMEM)))
		return true;
	if (field == FIELD(CQ_MODERATION_COUNT) || field == FIELD(CQ_MODERATION_US))
		field = FIELD(CQ_MODERATION);
	return rkp_varies(varied, rkp_option_name(field, name, sizeof(name)));
}

static bool registers_each(struct json_object *result)
{
	return !rkp_text_is(rkp_get_spec(result), "registration", "once") &&
	       !rkp_text_is(rkp_get_spec(result), "registration", "copy");
}

/* Returns whether the two results are expected to agree in @field. */
static bool should_match(const struct rkp_field *field, struct json_object *baseline,
			 struct json_object *result)
{
	/* These two say how each I/O is registered, and mean nothing if none is. */
	if ((field == FIELD(REGISTRAR) || field == FIELD(INVALIDATE)) &&
	    !(registers_each(baseline) && registers_each(result)))
		return false;
	return field != FIELD(SEED) && !is_varied(result, field);
}

static struct json_object *list_differences(struct json_object *baseline,
					    struct json_object *result)
{
	struct json_object *spec = rkp_get_spec(result), *list = rkp_json_array();
	const struct rkp_field *field;

	add_difference(list, "", "mr_page_size", baseline, result);
	add_difference(list, "", "packed", baseline, result);
	add_device_difference(list, baseline, result);
	add_allocator_difference(list, baseline, result);
	rkp_for_each_field(field, &rkp_spec_record)
		if (should_match(field, baseline, result))
			add_difference(list, "", field->name, rkp_get_spec(baseline), spec);

	if (rkp_json_get_u64(spec, "hop_limit") != FIELD(HOP_LIMIT)->initial &&
	    !rkp_same_value(baseline, result, "backend"))
		rkp_json_append(list,
				rkp_json_text("on RoCE, user QPs take the route's hop limit"));
	if (rkp_any_has(rkp_get_endpoints(baseline), "relaxed_ordering") !=
	    rkp_any_has(rkp_get_endpoints(result), "relaxed_ordering"))
		rkp_json_append(list,
				rkp_json_text("only one of the two has PCIe relaxed ordering"));
	return list;
}

/* The fields that are excluded say only how long a test runs, or how it is observed. */
static bool affects_measurements(const struct rkp_field *field)
{
	return field != FIELD(SEED) && field != FIELD(ITERATIONS) && field != FIELD(DURATION_NS) &&
	       field != FIELD(WARMUP) && field != FIELD(TIMEOUT_NS) &&
	       field != FIELD(INTERVAL_NS) && field != FIELD(INJECT) && field != FIELD(INJECT_AT);
}

u64 rkp_hash_settings(struct json_object *result)
{
	static struct json_object *defaults;
	const struct rkp_field *field;
	struct rkp_spec spec;
	u64 hash = 0;

	if (!defaults) {
		rkp_record_init(&rkp_spec_record, &spec);
		defaults = rkp_json_from_record(&rkp_spec_record, &spec);
	}
	rkp_for_each_field(field, &rkp_spec_record) {
		struct json_object *value = rkp_json_get(rkp_get_spec(result), field->name);

		/* An older file lacks the newer settings, so a default must hash as absent. */
		if (!value || !affects_measurements(field) ||
		    rkp_same_value(rkp_get_spec(result), defaults, field->name))
			continue;
		for (const char *c = json_object_get_string(value); *c; c++)
			hash = rkp_mix(hash + (u8)*c + ((field - rkp_spec_record.fields) << 8));
	}
	return hash;
}

/* Version 0.1.0 lacks the setting. In it, all atomics of a bandwidth test worked on one word. */
static bool shares_word(struct json_object *result)
{
	struct json_object *setting = rkp_json_get(rkp_get_spec(result), "shared_word");
	const struct rkp_test *test = rkp_get_test(result);

	return test && test->atomic && !rkp_is_latency_test(result) &&
	       (!setting || json_object_get_boolean(setting));
}

/* A file that is older than a setting ran as that setting's default does. */
static struct json_object *get_setting(struct json_object *result, struct json_object *defaults,
				       const char *key)
{
	return rkp_json_get(rkp_get_spec(result), key) ?: rkp_json_get(defaults, key);
}

/* The next three return whether a comparison gets no verdict, and write the reason to @why. */
static bool settings_differ(struct json_object *baseline, struct json_object *result, char *why)
{
	const struct rkp_field *field;
	struct json_object *defaults;
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	defaults = rkp_json_from_record(&rkp_spec_record, &spec);
	rkp_for_each_field(field, &rkp_spec_record) {
		bool found = !json_object_equal(get_setting(baseline, defaults, field->name),
						get_setting(result, defaults, field->name));

		if (field == FIELD(SHARED_WORD))
			found = shares_word(baseline) != shares_word(result);
		/* Each back end has its own way to register, and that is what is being compared. */
		if (field == FIELD(REGISTRAR) && !rkp_same_value(baseline, result, "backend"))
			continue;
		if (found && affects_measurements(field) && should_match(field, baseline, result))
			rkp_strcatf(why, RKP_TEXT_SIZE, "%s%s",
				    *why ? ", " : "the settings differ: ", field->name);
	}
	if (!*why && rkp_is_exact_result(baseline) != rkp_is_exact_result(result))
		rkp_strcatf(why, RKP_TEXT_SIZE, "only one of the two clocks counts instructions");
	json_object_put(defaults);
	return *why;
}

static bool was_disturbed(struct json_object *result, char *why)
{
	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		const char *unmatched = rkp_json_get_text(ep, "unmatched");

		if (!*unmatched && !rkp_json_get_u64(ep, "stopped_ns"))
			continue;
		rkp_strcatf(why, RKP_TEXT_SIZE, "at rank %zu of %s, %s", rank,
			    rkp_variant_label(result).text,
			    *unmatched ? unmatched : "the process was stopped");
		return true;
	}
	return false;
}

static bool is_unfair(struct json_object *doc, struct json_object *baseline,
		      struct json_object *result, bool paired, char *why)
{
	unsigned int fallbacks = rkp_result_fallbacks(baseline) ^ rkp_result_fallbacks(result);

	if (was_disturbed(result, why) || was_disturbed(baseline, why))
		return true;
	/* In one command, a setting differs only if it was varied, or a back end needs it to. */
	if (paired)
		return false;
	if (fallbacks) {
		rkp_strcatf(why, RKP_TEXT_SIZE, "the work differs: only one of the two is %s",
			    rkp_fallback_list("", fallbacks).text);
		return true;
	}
	if (rkp_has_link(rkp_get_endpoint(baseline, 0), RKP_LINK_NONE) !=
	    rkp_has_link(rkp_get_endpoint(result, 0), RKP_LINK_NONE)) {
		rkp_strcatf(why, RKP_TEXT_SIZE, "the work differs: only one of the two moves data");
		return true;
	}
	if (rkp_counts_loopback(baseline) != rkp_counts_loopback(result)) {
		rkp_strcatf(why, RKP_TEXT_SIZE,
			    "only one of the two counts a rank's traffic to itself");
		return true;
	}
	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		struct json_object *base_ep = rkp_get_endpoint(baseline, rank);
		const char *base = rkp_json_get_text(rkp_get_host(doc, base_ep), "scheduling");
		const char *other = rkp_json_get_text(rkp_get_host(doc, ep), "scheduling");

		if (!base_ep || !strcmp(base, other))
			continue;
		rkp_strcatf(why, RKP_TEXT_SIZE,
			    "the scheduling of rank %zu is %s, and %s for the baseline", rank,
			    *other ? other : "the default", *base ? base : "the default");
		return true;
	}
	return settings_differ(baseline, result, why);
}

/*
 * Adds a comparison if both results have a complete round and the same metric. Their rounds are
 * @paired if they were interleaved.
 */
void rkp_compare(struct json_object *doc, u64 baseline_id, u64 result_id, bool paired)
{
	struct json_object *baseline = rkp_json_at(rkp_results(doc), baseline_id);
	struct json_object *result = rkp_json_at(rkp_results(doc), result_id);
	struct rkp_series base = round_values(baseline), other = round_values(result);
	double ratio = headline_value(result) / headline_value(baseline);
	char why[RKP_TEXT_SIZE] = "";
	struct json_object *json;
	struct rkp_ci ci;

	if (!base.count || !other.count ||
	    strcmp(headline_key(baseline), headline_key(result)) != 0)
		goto out_free;

	json = rkp_json_object();
	rkp_json_put_text(json, "test", rkp_json_get_text(result, "test"));
	rkp_json_put_u64(json, "size", rkp_json_get_u64(result, "size"));
	rkp_json_put_text(json, "metric", headline_key(result));
	rkp_json_put_u64(json, "baseline_id", baseline_id);
	rkp_json_put_u64(json, "result_id", result_id);
	rkp_json_put_double(json, "ratio", ratio);
	ci = paired ? rkp_ci_paired(base, other) : rkp_ci_unpaired(base, other);
	put_ci(json, &ci, ratio);

	if (!is_unfair(doc, baseline, result, paired, why) && !isfinite(ratio))
		rkp_strcatf(why, sizeof(why), "the time is too short for the clock to measure");
	if (*why) {
		/* A reader that knows only the four verdicts must not see "better" or "worse". */
		rkp_json_put_text(json, "verdict", "unclear");
		rkp_json_put_text(json, "no_verdict", why);
	} else {
		rkp_json_put_text(json, "verdict",
				  rkp_ci_verdict(ci, rkp_headline_latency(result)));
	}
	rkp_json_put(json, "differences", list_differences(baseline, result));
	rkp_json_append(rkp_json_get(doc, "comparisons"), json);
out_free:
	free(other.values);
	free(base.values);
}

static int cmp_result_ids(const void *a, const void *b)
{
	u64 left = rkp_json_get_u64(*(struct json_object *const *)a, "result_id");
	u64 right = rkp_json_get_u64(*(struct json_object *const *)b, "result_id");

	if (left == right)
		return 0;
	return left < right ? -1 : 1;
}

/* Comparisons are in the order of their results. */
struct json_object *rkp_find_comparison(struct json_object *doc, u64 result_id)
{
	struct json_object *wanted = rkp_json_object(), *found;

	rkp_json_put_u64(wanted, "result_id", result_id);
	found = json_object_array_bsearch(wanted, rkp_json_get(doc, "comparisons"), cmp_result_ids);
	json_object_put(wanted);
	return found;
}

void rkp_print_each_with(struct json_object *doc, const char *key, rkp_print_pair_fn *print,
			 FILE *out)
{
	size_t count = rkp_json_length(rkp_results(doc));
	bool *is_baseline = rkp_nofail(calloc(count + 1, sizeof(*is_baseline)));

	rkp_json_for_each(comparison, i, rkp_json_get(doc, "comparisons"))
		if (rkp_json_get(rkp_result_by_id(doc, rkp_json_get(comparison, "result_id")), key))
			is_baseline[min(rkp_json_get_u64(comparison, "baseline_id"), count)] = true;

	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *comparison = rkp_find_comparison(doc, id), *baseline = NULL;

		if (!rkp_json_get(result, key) || (is_baseline[id] && !comparison))
			continue;
		if (comparison)
			baseline = rkp_result_by_id(doc, rkp_json_get(comparison, "baseline_id"));
		print(doc, rkp_json_get(baseline, key) ? baseline : NULL, result, out);
	}
	free(is_baseline);
}
