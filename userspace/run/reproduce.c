// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Explains wrong data in a message with random layouts, and says how to repeat that message. */
#include "backends/memory/memory.h"
#include "run/session.h"

static void append_layout(const struct rkp_datatype *type, const struct rkp_spec *spec, u64 message,
			  bool sink, struct rkp_err *err)
{
	static const char *const names[RKP_NR_LEVEL_KINDS] = {
		"contiguous", "vector", "indexed", "block-indexed", "subarray", "struct", "resized",
	};
	struct rkp_dtype_layout dtype;

	rkp_dtype_generate(&dtype, spec, message, sink);
	rkp_err_append(err, RKP_DETAIL "%s as: ", sink ? "received" : "sent");
	for (u32 i = dtype.depth; i--;) {
		const struct rkp_level *level = &dtype.levels[i];

		rkp_err_append(err, "%s(%u", names[level->kind], level->items);
		if (level->kind == RKP_RESIZED)
			rkp_err_append(err, ", extent %u B", level->pitch);
		else if (level->kind == RKP_INDEXED || level->kind == RKP_STRUCT)
			rkp_err_append(err, ", %u in two blocks every %u B", level->block,
				       level->pitch);
		else if (level->kind != RKP_CONTIGUOUS)
			rkp_err_append(err, ", a block of %u every %u B", level->block,
				       level->pitch);
		if (level->start)
			rkp_err_append(err, ", from byte %u", level->start);
		rkp_err_append(err, "%s) of ", level->backwards ? ", backwards" : "");
	}
	rkp_err_append(err, "%s", type ? type->name : "MPI_BYTE");
}

/* Returns whether the command must set a parameter to the value that the failed run had. */
static bool needs_option(const struct rkp_config *config, unsigned int attr, bool has_datatype)
{
	switch (attr) {
	case RDMAKPERF_A_SPEC_SIZE:
	case RDMAKPERF_A_SPEC_RECV_SIZE:
		return !has_datatype;
	case RDMAKPERF_A_SPEC_SEED:
	case RDMAKPERF_A_SPEC_SENDMEM:
	case RDMAKPERF_A_SPEC_RECVMEM:
	case RDMAKPERF_A_SPEC_STAGE_SEND:
	case RDMAKPERF_A_SPEC_STAGE_RECV:
	case RDMAKPERF_A_SPEC_NO_GPU:
		return true;
	case RDMAKPERF_A_SPEC_ITERATIONS:
	case RDMAKPERF_A_SPEC_DURATION_NS:
	case RDMAKPERF_A_SPEC_WARMUP:
	case RDMAKPERF_A_SPEC_FIRST_LAYOUT:
		return false;
	default:
		return config->given[attr] && rkp_field_is_numeric(&rkp_spec_record.fields[attr]);
	}
}

/* A name may hold anything, and this text is meant for a shell. */
void rkp_append_quoted(const char *word, struct rkp_err *err)
{
	bool plain = !word[strspn(
		word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:%")];

	for (; *word; word++)
		rkp_err_append(err, "%s%c", plain ? "" : "\\", *word);
}

void rkp_point_append_reproducer(const struct rkp_point *point, struct rkp_run *run)
{
	const struct rkp_error *error = run->failed_rank ? &run->failed_rank->error : NULL;
	const struct rkp_datatype *type = point->datatype;
	const struct rkp_field *inject = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_INJECT];
	const struct rkp_variant *variant = point->placement->variant;
	const struct rkp_port_selector *selectors = variant->selectors;
	const struct rkp_config *config = variant->config;
	const struct rkp_spec *spec = &point->spec;
	struct rkp_err *err = &run->err;
	char name[RKP_NAME_SIZE];

	if (!error || error->cause == RDMAKPERF_CAUSE_COUNT)
		return;
	if (type && error->cause == RDMAKPERF_CAUSE_PAYLOAD)
		rkp_err_append(err, ", in element %u", error->offset / type->bytes);
	append_layout(type, spec, error->message, false, err);
	append_layout(type, spec, error->message, true, err);

	rkp_err_append(err, RKP_DETAIL "to repeat it: rdmakperf run %s",
		       rkp_test_names[spec->test]);
	for (unsigned int i = 0; i < config->nr_hosts; i++) {
		rkp_err_append(err, " ");
		rkp_append_quoted(config->hosts[i], err);
	}
	if (config->nr_hosts && config->tcp_port != RKP_DEFAULT_PORT)
		rkp_err_append(err, " -p %u", config->tcp_port);
	if (config->pkey)
		rkp_err_append(err, " --pkey %#x", config->pkey);
	rkp_err_append(err, " --backend %s", variant->name);
	for (int end = 0; end < 2 && *selectors[end].device; end++) {
		rkp_err_append(err, end ? ":" : " -d ");
		rkp_append_quoted(selectors[end].device, err);
	}
	for (int end = 0; end < 2 && selectors[end].port != RKP_ANY; end++)
		rkp_err_append(err, "%s%u", end ? ":" : " -i ", selectors[end].port);
	for (int end = 0; end < 2 && selectors[end].gid_index != RKP_ANY; end++)
		rkp_err_append(err, "%s%u", end ? ":" : " -x ", selectors[end].gid_index);
	for (unsigned int i = 0; i < config->nr_gpus && rkp_spec_needs_allocator(spec); i++)
		rkp_err_append(err, "%s%s", i ? "," : " --gpu ", config->gpus[i]);
	if (type)
		rkp_err_append(err, " --typelist %s --counts %u", type->name,
			       spec->size / type->bytes);
	if (type && config->sendrecv.recv_count)
		rkp_err_append(err, " --recvcnt %u", config->sendrecv.recv_count);
	for (unsigned int attr = RKP_A_FIRST; attr <= RDMAKPERF_A_SPEC_MAX; attr++) {
		const struct rkp_field *field = &rkp_spec_record.fields[attr];
		u64 value;

		if (!needs_option(config, attr, type))
			continue;
		value = rkp_field_get(field, spec);
		if (field->kind == RKP_FLAG && !value)
			continue;
		rkp_err_append(err, " --%s", rkp_option_name(field, name, sizeof(name)));
		if (field->kind == RKP_CHOICE)
			rkp_err_append(err, " %s", field->names[value]);
		else if (field->kind == RKP_NANOSECONDS)
			rkp_err_append(err, " %.10g", (double)value / NSEC_PER_SEC);
		else if (field->kind != RKP_FLAG)
			rkp_err_append(err, " %llu", value);
	}
	rkp_err_append(err, " --first-layout %llu -n 1",
		       spec->datatype.first_layout + error->message);
	if (spec->inject)
		rkp_err_append(err, " --inject %s:0", inject->names[spec->inject]);
}
