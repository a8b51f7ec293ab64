// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/test_table.h"
#include "cli/datatypes.h"
#include "cli/lists.h"

#define TAKE(name)                                                                        \
	static int name(void *context, const struct rkp_option *option, const char *text, \
			struct rkp_err *err)

static struct rkp_config *request_of(void *context)
{
	return &((struct rkp_test_options *)context)->request;
}

TAKE(take_parameter)
{
	struct rkp_config *request = request_of(context);

	request->given[option->detail] = true;
	return rkp_parse_field(text, &rkp_spec_record.fields[option->detail], &request->spec, err);
}

TAKE(take_sizes)
{
	return rkp_parse_sizes(request_of(context), option->value ? text : "2:8M", err);
}

TAKE(take_injection)
{
	const struct rkp_field *fields = rkp_spec_record.fields;
	struct rkp_spec *spec = &request_of(context)->spec;
	const char *number = strchr(text, ':');

	if (!strncasecmp(text, "payload:", strlen("payload:")))
		spec->inject = RDMAKPERF_INJECT_PAYLOAD;
	else if (!strncasecmp(text, "imm:", strlen("imm:")))
		spec->inject = RDMAKPERF_INJECT_IMM;
	else if (!strncasecmp(text, "gap:", strlen("gap:")))
		spec->inject = RDMAKPERF_INJECT_GAP;
	else
		return rkp_err_set(err, RKP_USAGE,
				   "'%s' is not payload:N or imm:N, or for sendrecv gap:N", text);
	spec->verify = true;
	return rkp_parse_field(number + 1, &fields[RDMAKPERF_A_SPEC_INJECT_AT], spec, err);
}

TAKE(take_variants)
{
	request_of(context)->variants_named = true;
	return rkp_parse_variants(request_of(context), text, err);
}

TAKE(take_ends)
{
	struct rkp_test_options *options = context;

	return rkp_parse_places(&options->places, option->detail, text, err);
}

TAKE(take_vary)
{
	struct rkp_test_options *options = context;

	if (!options->request.compares)
		return rkp_err_set(err, RKP_USAGE, "it is for compare");
	if (options->vary)
		return rkp_err_set(err, RKP_USAGE, "a comparison varies one option");
	if (!strchr(text, '='))
		return rkp_err_set(err, RKP_USAGE, "'%s' is not like poll=spin,yield", text);
	if (!strncmp(text, "backend=", strlen("backend=")))
		return take_variants(context, option, strchr(text, '=') + 1, err);
	options->vary = text;
	return 0;
}

TAKE(take_u16)
{
	struct rkp_config *request = request_of(context);
	u64 value = 0;
	int ret = rkp_parse_number(text, 1, UINT16_MAX, &value, err);

	*(option->letter == 'p' ? &request->tcp_port : &request->pkey) = value;
	return ret;
}

TAKE(take_rounds)
{
	u64 rounds = 0;
	int ret = rkp_parse_number(text, 1, RKP_MAX_ROUNDS, &rounds, err);

	request_of(context)->rounds = rounds;
	((struct rkp_test_options *)context)->rounds_given = true;
	return ret;
}

TAKE(take_with_imm)
{
	((struct rkp_test_options *)context)->with_imm[option->detail] = true;
	return 0;
}

TAKE(take_events)
{
	request_of(context)->spec.poll = RDMAKPERF_POLL_EVENT;
	rkp_given(request_of(context), POLL) = true;
	return 0;
}

TAKE(take_sendrecv)
{
	return rkp_parse_sendrecv(&request_of(context)->sendrecv, option->detail, text, err);
}

TAKE(take_memtype)
{
	const char *names[RKP_NR_MEMORIES + 2] = { [RKP_NR_MEMORIES] = "random", "all" };
	struct rkp_config *request = request_of(context);
	u64 choice;

	memcpy(names, rkp_memory_names, sizeof(rkp_memory_names));
	if (rkp_parse_choice(text, names, ARRAY_SIZE(names), &choice, err))
		return -1;
	if (choice >= RKP_NR_MEMORIES) {
		request->memtype = RKP_MEMTYPE_RANDOM + choice - RKP_NR_MEMORIES;
		return 0;
	}
	request->memtype = RKP_MEMTYPE_FIXED;
	request->spec.mem.sendmem = choice;
	request->spec.mem.recvmem = choice;
	rkp_given(request, SENDMEM) = true;
	rkp_given(request, RECVMEM) = true;
	return 0;
}

TAKE(take_cpus)
{
	return rkp_parse_cpus(request_of(context), text, err);
}

TAKE(take_precision)
{
	char *end;
	double percent = strtod(text, &end);

	if (!(percent >= 0.01 && percent <= 50) || strcmp(end + strspn(end, " "), "%") != 0)
		return rkp_err_set(err, RKP_USAGE, "'%s' is not from 0.01%% to 50%%, such as 2%%",
				   text);
	request_of(context)->precision = percent / 100;
	return 0;
}

/* clang-format off */
static const struct rkp_option own_options[] = {
	{ 0, "backend", "LIST", "kernel, verbs, hbldv, null, kernel-null, or a pair such as "
	  "kernel:verbs, client first (run: kernel; compare: verbs,kernel)",
	  take_variants, 0 },
	{ 0, "vary", "OPTION=A,B", "compare these values of an option, such as mtu=1024,4096",
	  take_vary, 0 },
	{ 0, "rounds", "N", "rounds of each result (run: 1, compare: 8)", take_rounds, 0 },
	{ 0, "precision", "PERCENT%", "as many rounds as it takes to know the ratio that closely",
	  take_precision, 0 },
	{ 'd', "ib-dev", "NAME[:NAME]", "device, or the client's and the server's, or one for each "
	  "back end, as in verbs=A,hbldv=B (by the route)",
	  take_ends, RKP_PART_DEVICE },
	{ 'i', "ib-port", "N[:N]", "its port, in the same ways", take_ends, RKP_PART_PORT },
	{ 'x', "gid-index", "N[:N]", "its GID index, in the same ways", take_ends, RKP_PART_GID },
	{ 0, "pkey", "KEY", "InfiniBand partition, such as 0x8001", take_u16, 0 },
	{ 0, "cpu", "LIST", "CPUs to run on, such as 2,3 or 4-11: the client's lanes take "
	  "the first (separate cores near the device)", take_cpus, 0 },
	{ 'p', "port", "N", "the server's TCP port (18520)", take_u16, 0 },
	{ 'a', "all", NULL, "every power of two from 2 bytes to 8 MiB", take_sizes, 0 },
	{ 0, "send-with-imm", NULL, "run send_imm for send", take_with_imm, 0 },
	{ 0, "write-with-imm", NULL, "run write_imm for write", take_with_imm, 1 },
	{ 'e', "events", NULL, "sleep until a completion comes: the poll mode event",
	  take_events, 0 },
	{ 0, "memtype", "KIND|random|all", "both --sendmem and --recvmem; or a random pair for "
	  "each result; or all 16 pairs", take_memtype, 0 },
	{ 0, "typelist", "TYPES", "elements of sendrecv (MPI_INT,MPI_INT:4+MPI_DOUBLE:8)",
	  take_sendrecv, RKP_SENDRECV_TYPES },
	{ 0, "counts", "LIST", "elements in a message (1,17,50,100,512,65530)",
	  take_sendrecv, RKP_SENDRECV_COUNTS },
	{ 0, "recvcnt", "N", "room of every other receive, in elements (twice the count)",
	  take_sendrecv, RKP_SENDRECV_RECV_COUNT },
	{ 0, "testsizes", "MIN,MAX", "bounds on 64000/count + 1, the number of layouts (8,100)",
	  take_sendrecv, RKP_SENDRECV_LAYOUTS },
	{ 0, "repeat", "N", "this many times as many layouts", take_sendrecv, RKP_SENDRECV_REPEAT },
	/* MPICH's names for one value. */
	{ 0, "type", "TYPE", NULL, take_sendrecv, RKP_SENDRECV_TYPES },
	{ 0, "count", "N", NULL, take_sendrecv, RKP_SENDRECV_COUNTS },
	{ 0, "sendcnt", "N", NULL, take_sendrecv, RKP_SENDRECV_COUNTS },
	{ 0, "testsize", "N", NULL, take_sendrecv, RKP_SENDRECV_LAYOUTS },
	/* perftest's names, where ours differ. */
	{ 0, "iters", "N", NULL, take_parameter, RDMAKPERF_A_SPEC_ITERATIONS },
	{ 0, "qp", "N", NULL, take_parameter, RDMAKPERF_A_SPEC_QPS },
	{ 'T', "tos", "N", NULL, take_parameter, RDMAKPERF_A_SPEC_TCLASS },
};

/* perftest's letters. */
static const char letters[RDMAKPERF_A_SPEC_MAX + 1] = {
	[RDMAKPERF_A_SPEC_SIZE] = 's',		[RDMAKPERF_A_SPEC_ITERATIONS] = 'n',
	[RDMAKPERF_A_SPEC_DURATION_NS] = 'D',	[RDMAKPERF_A_SPEC_TX_DEPTH] = 't',
	[RDMAKPERF_A_SPEC_RX_DEPTH] = 'r',	[RDMAKPERF_A_SPEC_POST_LIST] = 'l',
	[RDMAKPERF_A_SPEC_CQ_MOD] = 'Q',	[RDMAKPERF_A_SPEC_INLINE_SIZE] = 'I',
	[RDMAKPERF_A_SPEC_QPS] = 'q',		[RDMAKPERF_A_SPEC_BIDIRECTIONAL] = 'b',
	[RDMAKPERF_A_SPEC_CONNECTION] = 'c',	[RDMAKPERF_A_SPEC_MTU] = 'm',
	[RDMAKPERF_A_SPEC_SL] = 'S',		[RDMAKPERF_A_SPEC_OUTS] = 'o',
	[RDMAKPERF_A_SPEC_RDMA_CM] = 'R',	[RDMAKPERF_A_SPEC_QP_TIMEOUT] = 'u',
};

/* clang-format on */

static struct rkp_option parameter_option(const struct rkp_field *field)
{
	static const char *const values[] = { [RKP_NUMBER] = "N",
					      [RKP_BYTES] = "SIZE",
					      [RKP_NANOSECONDS] = "SECONDS",
					      [RKP_LIST] = "SIZES" };
	static char names[RDMAKPERF_A_SPEC_MAX + 1][2][RKP_NAME_SIZE];
	unsigned int attr = rkp_field_attr(&rkp_spec_record, field);
	char *choices = names[attr][1];
	struct rkp_option option = {
		.letter = letters[attr],
		.name = rkp_option_name(field, names[attr][0], RKP_NAME_SIZE),
		.value = field->kind == RKP_CHOICE ? choices : values[field->kind],
		.help = field->help,
		.take = attr == RDMAKPERF_A_SPEC_SIZE ? take_sizes : take_parameter,
		.detail = attr,
	};

	for (u64 i = 0; field->kind == RKP_CHOICE && i <= field->max; i++)
		choices = stpcpy(stpcpy(choices, i ? "|" : ""), field->names[i]);
	if (attr == RDMAKPERF_A_SPEC_INJECT) {
		option.value = "payload:N|imm:N|gap:N";
		option.take = take_injection;
	}
	return option;
}

/* Every parameter of a spec that has a help text is an option. */
void rkp_build_test_table(struct rkp_option *options)
{
	const struct rkp_field *field;

	static_assert(ARRAY_SIZE(own_options) + RKP_NR_OUTPUT_OPTIONS + RDMAKPERF_A_SPEC_MAX <=
			      RKP_MAX_OPTIONS,
		      "room");
	options = mempcpy(options, rkp_output_options, RKP_NR_OUTPUT_OPTIONS * sizeof(*options));
	options = mempcpy(options, own_options, sizeof(own_options));
	rkp_for_each_field(field, &rkp_spec_record)
		if (field->help)
			*options++ = parameter_option(field);
}

const struct rkp_option *rkp_find_test_option(const struct rkp_option *table, const char *name)
{
	for (; table->name; table++)
		if (rkp_same_name(name, table->name) ||
		    (*name && *name == table->letter && !name[1]))
			return table;
	return NULL;
}

/* The others are for a whole command, or make a different test of it. */
bool rkp_can_vary(const struct rkp_option *option)
{
	return option->take == take_parameter || option->take == take_injection ||
	       option->take == take_ends || option->take == take_cpus ||
	       option->take == take_memtype || (option->take == take_sizes && option->value) ||
	       (option->take == take_u16 && option->letter != 'p');
}

/* In place of whatever the command line gave for that option. */
int rkp_replace_option(struct rkp_test_options *options, const struct rkp_option *option,
		       const char *text, struct rkp_err *err)
{
	static const char *const states[] = { "off", "on" };
	struct rkp_config *request = &options->request;
	unsigned int sizes = request->nr_sizes;
	u64 state;

	if (!option->value) {
		if (rkp_parse_choice(text, states, ARRAY_SIZE(states), &state, err))
			return -1;
		rkp_field_set(&rkp_spec_record.fields[option->detail], &request->spec, state);
		return 0;
	}
	request->nr_cpus = option->take == take_cpus ? 0 : request->nr_cpus;
	request->nr_sizes = option->take == take_sizes ? 0 : request->nr_sizes;
	if (option->take(options, option, text, err))
		return -1;
	if (option->take == take_memtype && request->memtype)
		return rkp_err_set(err, RKP_USAGE, "each value is one kind of memory");
	if (option->take == take_sizes && (sizes > 1 || request->nr_sizes > 1))
		return rkp_err_set(err, RKP_USAGE, "each value is one size, in place of -s");
	return 0;
}
