// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "cli/datatypes.h"

#define DEFAULT_TYPES "MPI_INT,MPI_INT:4+MPI_DOUBLE:8"
#define DEFAULT_COUNTS "1,17,50,100,512,65530"
#define DEFAULT_LAYOUTS "8,100"

#define MAX_FIELD_COUNT 65536
#define MAX_LAYOUTS 1000000

/* As on 64-bit Linux, whatever the machine, so that both ends agree. */
static const struct basic_type {
	const char *name;
	u8 widths[2]; /* a pair has two */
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

struct words {
	char texts[2][RKP_NAME_SIZE];
	unsigned int count;
};

static int take_word(void *context, const char *text, struct rkp_err *err)
{
	struct words *words = context;

	if (words->count == ARRAY_SIZE(words->texts) || strlen(text) >= RKP_NAME_SIZE)
		return rkp_err_set(err, RKP_USAGE, "'%s' is one part too many, or too long", text);
	snprintf(words->texts[words->count++], RKP_NAME_SIZE, "%s", text);
	return 0;
}

static const struct basic_type *find_basic(const char *name)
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
	return rkp_err_set(err, RKP_USAGE,
			   "a struct may have %u fields, and each pair of unlike types takes two",
			   RKP_MAX_FIELDS);
}

static int add_fields(struct rkp_datatype *type, const u8 *widths, u32 count, struct rkp_err *err)
{
	if (!widths[1] || widths[0] == widths[1])
		return add_field(type, widths[1] ? 2 * count : count, widths[0], err);
	while (count--)
		if (add_field(type, 1, widths[0], err) || add_field(type, 1, widths[1], err))
			return -1;
	return 0;
}

/* "MPI_INT:4" */
static int take_member(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_datatype *type = context;
	size_t used = strlen(type->name), left = sizeof(type->name) - used;
	const struct basic_type *basic;
	struct words words = {};
	char times[RKP_NAME_SIZE] = "";
	u64 count = 1;

	if (rkp_parse_list(text, ':', take_word, &words, err) ||
	    (words.count == 2 && rkp_parse_number(words.texts[1], 1, MAX_FIELD_COUNT, &count, err)))
		return -1;
	basic = find_basic(words.texts[0]);
	if (!basic)
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not one of MPI's C types, such as MPI_INT, MPI_DOUBLE or MPI_BYTE",
			words.texts[0]);
	if (words.count == 2)
		snprintf(times, sizeof(times), ":%llu", count);
	if ((size_t)snprintf(type->name + used, left, "%s%s%s", used ? "+" : "", basic->name,
			     times) >= left)
		return rkp_err_set(err, RKP_USAGE, "a type's name may have %zu characters",
				   sizeof(type->name) - 1);
	return add_fields(type, basic->widths, count, err);
}

static int take_type(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_sendrecv *sendrecv = context;

	sendrecv->types[sendrecv->nr_types] = (struct rkp_datatype){};
	return rkp_parse_list(text, '+', take_member, &sendrecv->types[sendrecv->nr_types++], err);
}

static int parse_u32(const char *text, u32 least, u32 most, u32 *value, struct rkp_err *err)
{
	u64 number = 0;
	int ret = rkp_parse_number(text, least, most, &number, err);

	*value = number;
	return ret;
}

static int take_count(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_sendrecv *sendrecv = context;

	return parse_u32(text, 0, SZ_1G, &sendrecv->counts[sendrecv->nr_counts++], err);
}

static int parse_layouts(struct rkp_sendrecv *sendrecv, const char *text, struct rkp_err *err)
{
	struct words words = {};

	if (rkp_check_commas(text, err) || rkp_parse_list(text, ',', take_word, &words, err) ||
	    parse_u32(words.texts[0], 1, MAX_LAYOUTS, &sendrecv->min_layouts, err))
		return -1;
	return parse_u32(words.texts[words.count - 1], sendrecv->min_layouts, MAX_LAYOUTS,
			 &sendrecv->max_layouts, err);
}

int rkp_parse_sendrecv(struct rkp_sendrecv *sendrecv, enum rkp_sendrecv_option option,
		       const char *text, struct rkp_err *err)
{
	switch (option) {
	case RKP_SENDRECV_TYPES:
		if (rkp_check_length(text, ',', RKP_MAX_DATATYPES, err))
			return -1;
		sendrecv->nr_types = 0;
		return rkp_parse_list(text, ',', take_type, sendrecv, err);
	case RKP_SENDRECV_COUNTS:
		if (rkp_check_length(text, ',', RKP_MAX_LIST, err))
			return -1;
		sendrecv->nr_counts = 0;
		return rkp_parse_numbers(text, take_count, sendrecv, err);
	case RKP_SENDRECV_RECV_COUNT:
		return parse_u32(text, 1, SZ_1G, &sendrecv->recv_count, err);
	case RKP_SENDRECV_LAYOUTS:
		return parse_layouts(sendrecv, text, err);
	default:
		return parse_u32(text, 1, MAX_LAYOUTS, &sendrecv->repeat, err);
	}
}

static int check_given(const struct rkp_config *request, struct rkp_err *err)
{
	const struct rkp_sendrecv *sendrecv = &request->sendrecv;
	bool counted = sendrecv->max_layouts || sendrecv->repeat;
	unsigned int runs = 0;

	for (unsigned int i = 0; i < request->nr_tests; i++)
		runs += request->tests[i] == RDMAKPERF_TEST_SENDRECV;
	if (!runs && (counted || sendrecv->nr_types || sendrecv->nr_counts || sendrecv->recv_count))
		return rkp_err_set(
			err, RKP_USAGE,
			"--typelist, --counts, --recvcnt, --testsizes and --repeat are for sendrecv");
	if (runs < request->nr_tests)
		return 0;
	if (sendrecv->nr_counts && request->nr_sizes)
		return rkp_err_set(err, RKP_USAGE, "give either --counts or -s, not both");
	if (rkp_given(request, RECV_SIZE))
		return rkp_err_set(err, RKP_USAGE,
				   "sendrecv counts its receive in elements: use --recvcnt");
	if (counted && (rkp_given(request, ITERATIONS) || rkp_given(request, DURATION_NS)))
		return rkp_err_set(err, RKP_USAGE,
				   "-n and -D take the place of --testsizes and --repeat");
	return 0;
}

/* Sizes in place of counts are of bytes, unless a type is named. */
int rkp_complete_sendrecv(struct rkp_config *request, struct rkp_err *err)
{
	struct rkp_sendrecv *sendrecv = &request->sendrecv;
	bool sized = request->nr_sizes && !sendrecv->nr_counts;
	int ret = check_given(request, err);

	if (!ret && !sendrecv->nr_types)
		ret = rkp_parse_sendrecv(sendrecv, RKP_SENDRECV_TYPES,
					 sized ? "MPI_BYTE" : DEFAULT_TYPES, err);
	if (!ret && !sendrecv->nr_counts && !sized)
		ret = rkp_parse_sendrecv(sendrecv, RKP_SENDRECV_COUNTS, DEFAULT_COUNTS, err);
	if (!ret && !sendrecv->max_layouts)
		ret = parse_layouts(sendrecv, DEFAULT_LAYOUTS, err);
	sendrecv->repeat = sendrecv->repeat ?: 1;
	return ret;
}
