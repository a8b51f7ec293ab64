// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/shapes.h"
#include "group/tcp.h"

static void add_level(const struct rkp_level *level, struct rkp_err *text)
{
	static const char *const names[RKP_NR_LEVEL_KINDS] = {
		"contiguous", "vector", "indexed", "block-indexed", "subarray", "struct", "resized",
	};

	rkp_err_append(text, "%s(%u", names[level->kind], level->items);
	if (level->kind == RKP_RESIZED)
		rkp_err_append(text, ", extent %u B", level->pitch);
	else if (level->kind == RKP_INDEXED || level->kind == RKP_STRUCT)
		rkp_err_append(text, ", %u in two blocks every %u B", level->block, level->pitch);
	else if (level->kind != RKP_CONTIGUOUS)
		rkp_err_append(text, ", a block of %u every %u B", level->block, level->pitch);
	if (level->start)
		rkp_err_append(text, ", from byte %u", level->start);
	rkp_err_append(text, "%s) of ", level->backwards ? ", backwards" : "");
}

static void add_shape(const struct rkp_datatype *type, const struct rkp_spec *spec, u64 message,
		      bool sink, struct rkp_err *text)
{
	struct rkp_dtype_layout shape;

	rkp_dtype_generate(&shape, spec, message, sink);
	rkp_err_append(text, ". %s: ", sink ? "Received as" : "Sent as");
	for (u32 level = shape.depth; level--;)
		add_level(&shape.levels[level], text);
	rkp_err_append(text, "%s", type ? type->name : "MPI_BYTE");
}

static void add_option(unsigned int attr, const struct rkp_spec *spec, struct rkp_err *text)
{
	const struct rkp_field *field = &rkp_spec_record.fields[attr];
	u64 value = rkp_field_get(field, spec);
	char name[RKP_NAME_SIZE];

	if (field->kind == RKP_FLAG && !value)
		return;
	rkp_err_append(text, " --%s", rkp_option_name(field, name, sizeof(name)));
	if (field->kind == RKP_CHOICE)
		rkp_err_append(text, " %s", field->names[value]);
	else if (field->kind == RKP_NANOSECONDS)
		rkp_err_append(text, " %.10g", (double)value / NSEC_PER_SEC);
	else if (field->kind != RKP_FLAG)
		rkp_err_append(text, " %llu", value);
}

/* Whether the command for one message must name a parameter, as the run had it. */
static bool is_repeated(const struct rkp_config *request, unsigned int attr, bool typed)
{
	switch (attr) {
	case RDMAKPERF_A_SPEC_SIZE:
	case RDMAKPERF_A_SPEC_RECV_SIZE:
		return !typed;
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
		return request->given[attr] && rkp_field_is_numeric(&rkp_spec_record.fields[attr]);
	}
}

/* A name may hold anything, and this text is meant for a shell. */
static void add_quoted(const char *word, struct rkp_err *text)
{
	bool plain = !word[strspn(
		word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:%")];

	for (; *word; word++)
		rkp_err_append(text, "%s%c", plain ? "" : "\\", *word);
}

static void add_places(const struct rkp_variant *variant, struct rkp_err *text)
{
	const struct rkp_config *request = variant->config;
	const struct rkp_port_selector *wishes = variant->selectors;

	for (unsigned int i = 0; i < request->nr_hosts; i++) {
		rkp_err_append(text, " ");
		add_quoted(request->hosts[i], text);
	}
	if (request->nr_hosts && request->tcp_port != RKP_DEFAULT_PORT)
		rkp_err_append(text, " -p %u", request->tcp_port);
	if (request->pkey)
		rkp_err_append(text, " --pkey %#x", request->pkey);
	rkp_err_append(text, " --backend %s", variant->name);
	for (int end = 0; end < 2 && *wishes[end].device; end++) {
		rkp_err_append(text, end ? ":" : " -d ");
		add_quoted(wishes[end].device, text);
	}
	for (int end = 0; end < 2 && wishes[end].port != RKP_ANY; end++)
		rkp_err_append(text, "%s%u", end ? ":" : " -i ", wishes[end].port);
	for (int end = 0; end < 2 && wishes[end].gid_index != RKP_ANY; end++)
		rkp_err_append(text, "%s%u", end ? ":" : " -x ", wishes[end].gid_index);
}

static void add_command(const struct rkp_variant *variant, const struct rkp_datatype *type,
			const struct rkp_spec *spec, u64 message, struct rkp_err *text)
{
	const struct rkp_field *inject = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_INJECT];

	rkp_err_append(text, ". To repeat it: rdmakperf run %s", rkp_test_names[spec->test]);
	add_places(variant, text);
	if (type)
		rkp_err_append(text, " --typelist %s --counts %u", type->name,
			       spec->size / type->bytes);
	if (type && variant->config->sendrecv.recv_count)
		rkp_err_append(text, " --recvcnt %u", variant->config->sendrecv.recv_count);
	for (unsigned int attr = RKP_A_FIRST; attr <= RDMAKPERF_A_SPEC_MAX; attr++)
		if (is_repeated(variant->config, attr, type))
			add_option(attr, spec, text);
	rkp_err_append(text, " --first-layout %llu -n 1", spec->datatype.first_layout + message);
	if (spec->inject)
		rkp_err_append(text, " --inject %s:0", inject->names[spec->inject]);
}

void rkp_explain_shapes(const struct rkp_variant *variant, const struct rkp_datatype *type,
			const struct rkp_spec *spec, struct rkp_run *run)
{
	const struct rkp_error *error = run->failed_rank ? &run->failed_rank->error : NULL;

	if (!error || error->cause == RDMAKPERF_CAUSE_COUNT)
		return;
	if (type && error->cause == RDMAKPERF_CAUSE_PAYLOAD)
		rkp_err_append(&run->err, ", in element %u", error->offset / type->bytes);
	add_shape(type, spec, error->message, false, &run->err);
	add_shape(type, spec, error->message, true, &run->err);
	add_command(variant, type, spec, error->message, &run->err);
}
