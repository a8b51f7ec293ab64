// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options of the sendrecv test, which are those of MPICH's datatype tests. */
#include "cli/cli.h"

#define MAX_FIELD_COUNT 65536

/* The widths are those of 64-bit Linux on every machine, so that both ends agree. */
static const struct {
	u8 widths[2]; /* a complex number or a pair has two members */
	const char *names[8]; /* without "MPI_"; NULL ends them */
} basic_types[] = {
	/* clang-format off */
	{ { 1 }, { "CHAR", "SIGNED_CHAR", "UNSIGNED_CHAR", "BYTE", "C_BOOL" } },
	{ { 1 }, { "INT8_T", "UINT8_T" } },
	{ { 2 }, { "SHORT", "UNSIGNED_SHORT", "INT16_T", "UINT16_T" } },
	{ { 4 }, { "INT", "UNSIGNED", "WCHAR", "FLOAT", "INT32_T", "UINT32_T" } },
	{ { 8 }, { "LONG", "UNSIGNED_LONG", "LONG_LONG", "LONG_LONG_INT", "UNSIGNED_LONG_LONG" } },
	{ { 8 }, { "DOUBLE", "INT64_T", "UINT64_T", "AINT", "OFFSET", "COUNT" } },
	{ { 16 }, { "LONG_DOUBLE" } },
	{ { 2, 4 }, { "SHORT_INT" } },
	{ { 4, 4 }, { "C_COMPLEX", "C_FLOAT_COMPLEX", "FLOAT_INT", "2INT" } },
	{ { 8, 4 }, { "DOUBLE_INT", "LONG_INT" } },
	{ { 8, 8 }, { "C_DOUBLE_COMPLEX" } },
	{ { 16, 4 }, { "LONG_DOUBLE_INT" } },
	{ { 16, 16 }, { "C_LONG_DOUBLE_COMPLEX" } },
	/* clang-format on */
};

/* Returns the type's name as the table has it, or NULL. In @text, "MPI_" is optional. */
static const char *find_basic_type(const char *text, const u8 **widths)
{
	if (rkp_same_name(strndupa(text, strlen("MPI_")), "MPI_"))
		text += strlen("MPI_");
	for (size_t i = 0; i < ARRAY_SIZE(basic_types); i++) {
		*widths = basic_types[i].widths;
		for (const char *const *name = basic_types[i].names; *name; name++)
			if (rkp_same_name(text, *name))
				return *name;
	}
	return NULL;
}

static int add_field(struct rkp_datatype *type, u32 count, u32 width, struct rkp_err *err)
{
	for (int i = 0; i < RKP_MAX_FIELDS; i++) {
		if (!type->fields[i]) {
			type->fields[i] = rkp_dtype_field(count, width);
			type->bytes += count * width;
			return 0;
		}
	}
	return rkp_usage_error(err,
			       "the struct exceeds the limit of %u fields; a pair of different "
			       "types counts as two",
			       RKP_MAX_FIELDS);
}

/* Adds a member such as "MPI_INT:4" to the struct @type. */
static int parse_member(struct rkp_datatype *type, char *text, struct rkp_err *err)
{
	size_t used = strlen(type->name), left = sizeof(type->name) - used;
	char *name, *number, suffix[RKP_NAME_SIZE] = "";
	unsigned int parts = rkp_split_pair(text, ':', &name, &number);
	const u8 *widths;
	const char *basic = find_basic_type(name, &widths);
	u32 count = 1;

	if (parts > 2)
		return rkp_usage_error(err, "a member is TYPE or TYPE:COUNT, such as MPI_INT:4");
	if (parts == 2) {
		if (rkp_parse_u32(number, 1, MAX_FIELD_COUNT, &count, err))
			return -EINVAL;
		snprintf(suffix, sizeof(suffix), ":%u", count);
	}
	if (!basic)
		return rkp_usage_error(err,
				       "'%s' is not one of MPI's C types, such as MPI_INT, "
				       "MPI_DOUBLE or MPI_BYTE",
				       name);
	if ((size_t)snprintf(type->name + used, left, "%sMPI_%s%s", used ? "+" : "", basic,
			     suffix) >= left)
		return rkp_usage_error(err, "the type's name exceeds the limit of %zu characters",
				       sizeof(type->name) - 1);

	if (!widths[1] || widths[0] == widths[1])
		return add_field(type, widths[1] ? 2 * count : count, widths[0], err);
	while (count--)
		if (add_field(type, 1, widths[0], err) || add_field(type, 1, widths[1], err))
			return -EINVAL;
	return 0;
}

int rkp_parse_datatypes(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	if (rkp_check_list_length(text, RKP_MAX_DATATYPES, err))
		return -EINVAL;
	sendrecv->nr_types = 0;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		struct rkp_datatype *type = &sendrecv->types[sendrecv->nr_types++];

		*type = (struct rkp_datatype){};
		for (char *member; (member = rkp_next_item(&item, '+'));)
			if (parse_member(type, member, err))
				return -EINVAL;
	}
	return 0;
}

int rkp_parse_counts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	if (rkp_check_list_length(text, RKP_MAX_LIST, err) || rkp_check_commas(text, err))
		return -EINVAL;
	sendrecv->nr_counts = 0;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));)
		if (rkp_parse_u32(item, 0, SZ_1G, &sendrecv->counts[sendrecv->nr_counts++], err))
			return -EINVAL;
	return 0;
}

int rkp_parse_layouts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	char *copy = strdupa(text), *min, *max;

	if (rkp_check_commas(text, err))
		return -EINVAL;
	if (rkp_split_pair(copy, ',', &min, &max) > 2)
		return rkp_usage_error(err, "'%s' is not N or MIN,MAX", text);
	if (rkp_parse_u32(min, 1, RKP_MAX_LAYOUTS, &sendrecv->min_layouts, err))
		return -EINVAL;
	return rkp_parse_u32(max, sendrecv->min_layouts, RKP_MAX_LAYOUTS, &sendrecv->max_layouts,
			     err);
}

int rkp_sendrecv_finish(struct rkp_config *config, struct rkp_err *err)
{
	struct rkp_sendrecv *sendrecv = &config->sendrecv;
	bool counts_layouts = sendrecv->max_layouts || sendrecv->repeat;
	bool by_size = config->nr_sizes && !sendrecv->nr_counts, alone;
	unsigned int users = 0;

	for (unsigned int i = 0; i < config->nr_tests; i++)
		if (rkp_tests[config->tests[i]].takes_datatypes)
			users++;
	if (!users &&
	    (counts_layouts || sendrecv->nr_types || sendrecv->nr_counts || sendrecv->recv_count))
		return rkp_usage_error(err,
				       "--typelist, --counts, --recvcnt, --testsizes and --repeat "
				       "are for sendrecv");

	/* If there are other tests in the list, -s, -n, -D and --recv-size are for them. */
	alone = users == config->nr_tests;
	if (alone && sendrecv->nr_counts && config->nr_sizes)
		return rkp_usage_error(err, "give either --counts or -s, not both");
	if (alone && rkp_given(config, RECV_SIZE))
		return rkp_usage_error(err,
				       "sendrecv counts its receive in elements: use --recvcnt");
	if (alone && counts_layouts &&
	    (rkp_given(config, ITERATIONS) || rkp_given(config, DURATION_NS)))
		return rkp_usage_error(err, "-n and -D take the place of --testsizes and --repeat");

	/* With -s in place of --counts, the default element is a byte. */
	if (!sendrecv->nr_types &&
	    rkp_parse_datatypes(sendrecv, by_size ? "MPI_BYTE" : RKP_DEFAULT_TYPES, err))
		return -EINVAL;
	if (!sendrecv->nr_counts && !by_size && rkp_parse_counts(sendrecv, RKP_DEFAULT_COUNTS, err))
		return -EINVAL;
	if (!sendrecv->max_layouts && rkp_parse_layouts(sendrecv, RKP_DEFAULT_LAYOUTS, err))
		return -EINVAL;
	sendrecv->repeat = sendrecv->repeat ?: 1;
	return 0;
}
