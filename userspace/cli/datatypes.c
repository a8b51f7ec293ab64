// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options of the sendrecv test, which are those of MPICH's datatype tests. */
#include "cli/values.h"

#define MAX_FIELD_COUNT 65536
#define MAX_LAYOUTS 1000000

/* The widths are those of 64-bit Linux on every machine, so that both ends agree. */
static const struct basic_type {
	const char *name;
	u8 widths[2]; /* a complex number or a pair has two members */
} basic_types[] = {
	{ "MPI_CHAR", { 1 } },
	{ "MPI_SIGNED_CHAR", { 1 } },
	{ "MPI_UNSIGNED_CHAR", { 1 } },
	{ "MPI_BYTE", { 1 } },
	{ "MPI_C_BOOL", { 1 } },
	{ "MPI_WCHAR", { 4 } },
	{ "MPI_SHORT", { 2 } },
	{ "MPI_UNSIGNED_SHORT", { 2 } },
	{ "MPI_INT", { 4 } },
	{ "MPI_UNSIGNED", { 4 } },
	{ "MPI_LONG", { 8 } },
	{ "MPI_UNSIGNED_LONG", { 8 } },
	{ "MPI_LONG_LONG", { 8 } },
	{ "MPI_LONG_LONG_INT", { 8 } },
	{ "MPI_UNSIGNED_LONG_LONG", { 8 } },
	{ "MPI_FLOAT", { 4 } },
	{ "MPI_DOUBLE", { 8 } },
	{ "MPI_LONG_DOUBLE", { 16 } },
	{ "MPI_INT8_T", { 1 } },
	{ "MPI_INT16_T", { 2 } },
	{ "MPI_INT32_T", { 4 } },
	{ "MPI_INT64_T", { 8 } },
	{ "MPI_UINT8_T", { 1 } },
	{ "MPI_UINT16_T", { 2 } },
	{ "MPI_UINT32_T", { 4 } },
	{ "MPI_UINT64_T", { 8 } },
	{ "MPI_AINT", { 8 } },
	{ "MPI_OFFSET", { 8 } },
	{ "MPI_COUNT", { 8 } },
	{ "MPI_C_COMPLEX", { 4, 4 } },
	{ "MPI_C_FLOAT_COMPLEX", { 4, 4 } },
	{ "MPI_C_DOUBLE_COMPLEX", { 8, 8 } },
	{ "MPI_C_LONG_DOUBLE_COMPLEX", { 16, 16 } },
	{ "MPI_FLOAT_INT", { 4, 4 } },
	{ "MPI_DOUBLE_INT", { 8, 4 } },
	{ "MPI_LONG_INT", { 8, 4 } },
	{ "MPI_2INT", { 4, 4 } },
	{ "MPI_SHORT_INT", { 2, 4 } },
	{ "MPI_LONG_DOUBLE_INT", { 16, 4 } },
};

static const struct basic_type *find_basic_type(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(basic_types); i++)
		if (rkp_same_name(name, basic_types[i].name) ||
		    rkp_same_name(name, basic_types[i].name + strlen("MPI_")))
			return &basic_types[i];
	return NULL;
}

static int add_field(struct rkp_datatype *type, u32 count, u32 width, struct rkp_err *err)
{
	for (int i = 0; i < RKP_MAX_FIELDS; i++) {
		if (!type->fields[i]) {
			type->fields[i] = rkp_field(count, width);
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
	const struct basic_type *basic = find_basic_type(name);
	const u8 *widths;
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
	if ((size_t)snprintf(type->name + used, left, "%s%s%s", used ? "+" : "", basic->name,
			     suffix) >= left)
		return rkp_usage_error(err, "the type's name exceeds the limit of %zu characters",
				       sizeof(type->name) - 1);

	widths = basic->widths;
	if (!widths[1] || widths[0] == widths[1])
		return add_field(type, widths[1] ? 2 * count : count, widths[0], err);
	while (count--)
		if (add_field(type, 1, widths[0], err) || add_field(type, 1, widths[1], err))
			return -EINVAL;
	return 0;
}

static int parse_types(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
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

static int parse_counts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	if (rkp_check_list_length(text, RKP_MAX_LIST, err) || rkp_check_commas(text, err))
		return -EINVAL;
	sendrecv->nr_counts = 0;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));)
		if (rkp_parse_u32(item, 0, SZ_1G, &sendrecv->counts[sendrecv->nr_counts++], err))
			return -EINVAL;
	return 0;
}

static int parse_layouts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	char *copy = strdupa(text), *min, *max;

	if (rkp_check_commas(text, err))
		return -EINVAL;
	if (rkp_split_pair(copy, ',', &min, &max) > 2)
		return rkp_usage_error(err, "'%s' is not N or MIN,MAX", text);
	if (rkp_parse_u32(min, 1, MAX_LAYOUTS, &sendrecv->min_layouts, err))
		return -EINVAL;
	return rkp_parse_u32(max, sendrecv->min_layouts, MAX_LAYOUTS, &sendrecv->max_layouts, err);
}

int rkp_parse_sendrecv(struct rkp_sendrecv *sendrecv, enum rkp_sendrecv_option option,
		       const char *text, struct rkp_err *err)
{
	switch (option) {
	case RKP_SENDRECV_TYPES:
		return parse_types(sendrecv, text, err);
	case RKP_SENDRECV_COUNTS:
		return parse_counts(sendrecv, text, err);
	case RKP_SENDRECV_RECV_COUNT:
		return rkp_parse_u32(text, 1, SZ_1G, &sendrecv->recv_count, err);
	case RKP_SENDRECV_LAYOUTS:
		return parse_layouts(sendrecv, text, err);
	default:
		return rkp_parse_u32(text, 1, MAX_LAYOUTS, &sendrecv->repeat, err);
	}
}

static int check_options(const struct rkp_config *config, struct rkp_err *err)
{
	const struct rkp_sendrecv *sendrecv = &config->sendrecv;
	bool counts_layouts = sendrecv->max_layouts || sendrecv->repeat;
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
	if (users < config->nr_tests)
		return 0;
	if (sendrecv->nr_counts && config->nr_sizes)
		return rkp_usage_error(err, "give either --counts or -s, not both");
	if (rkp_given(config, RECV_SIZE))
		return rkp_usage_error(err,
				       "sendrecv counts its receive in elements: use --recvcnt");
	if (counts_layouts && (rkp_given(config, ITERATIONS) || rkp_given(config, DURATION_NS)))
		return rkp_usage_error(err, "-n and -D take the place of --testsizes and --repeat");
	return 0;
}

int rkp_sendrecv_finish(struct rkp_config *config, struct rkp_err *err)
{
	struct rkp_sendrecv *sendrecv = &config->sendrecv;
	bool by_size = config->nr_sizes && !sendrecv->nr_counts;

	if (check_options(config, err))
		return -EINVAL;
	/* With -s in place of --counts, the default element is a byte. */
	if (!sendrecv->nr_types &&
	    parse_types(sendrecv, by_size ? "MPI_BYTE" : RKP_DEFAULT_TYPES, err))
		return -EINVAL;
	if (!sendrecv->nr_counts && !by_size && parse_counts(sendrecv, RKP_DEFAULT_COUNTS, err))
		return -EINVAL;
	if (!sendrecv->max_layouts && parse_layouts(sendrecv, RKP_DEFAULT_LAYOUTS, err))
		return -EINVAL;
	if (!sendrecv->repeat)
		sendrecv->repeat = 1;
	return 0;
}
