// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>

#include "cli/test_options.h"
#include "cli/datatypes.h"
#include "cli/lists.h"
#include "cli/ranks.h"
#include "run/tune.h"

#define COMPARE_ROUNDS 8

#define TAKE(name)                                                                        \
	static int name(void *context, const struct rkp_option *option, const char *text, \
			struct rkp_problem *problem)

static struct rkp_request *request_of(void *context)
{
	return &((struct rkp_test_options *)context)->request;
}

TAKE(take_parameter)
{
	struct rkp_request *request = request_of(context);

	request->given[option->detail] = true;
	return rkp_parse_field(text, &rkp_spec_record.fields[option->detail], &request->spec,
			       problem);
}

TAKE(take_sizes)
{
	return rkp_parse_sizes(request_of(context), option->value ? text : "2:8M", problem);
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
		return rkp_problem(problem, RKP_USAGE,
				   "'%s' is not payload:N or imm:N, or for sendrecv gap:N", text);
	spec->verify = true;
	return rkp_parse_field(number + 1, &fields[RDMAKPERF_A_SPEC_INJECT_AT], spec, problem);
}

TAKE(take_variants)
{
	request_of(context)->variants_named = true;
	return rkp_parse_variants(request_of(context), text, problem);
}

TAKE(take_ends)
{
	struct rkp_test_options *options = context;

	return rkp_parse_places(&options->places, option->detail, text, problem);
}

TAKE(take_vary)
{
	struct rkp_test_options *options = context;

	if (!options->request.compares)
		return rkp_problem(problem, RKP_USAGE, "it is for compare");
	if (options->vary)
		return rkp_problem(problem, RKP_USAGE, "a comparison varies one option");
	if (!strchr(text, '='))
		return rkp_problem(problem, RKP_USAGE, "'%s' is not like poll=spin,yield", text);
	if (!strncmp(text, "backend=", strlen("backend=")))
		return take_variants(context, option, strchr(text, '=') + 1, problem);
	options->vary = text;
	return 0;
}

TAKE(take_u16)
{
	struct rkp_request *request = request_of(context);
	u64 value = 0;
	int ret = rkp_parse_number(text, 1, UINT16_MAX, &value, problem);

	*(option->letter == 'p' ? &request->tcp_port : &request->pkey) = value;
	return ret;
}

TAKE(take_rounds)
{
	u64 rounds = 0;
	int ret = rkp_parse_number(text, 1, RKP_MAX_ROUNDS, &rounds, problem);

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
	return rkp_parse_sendrecv(&request_of(context)->sendrecv, option->detail, text, problem);
}

TAKE(take_memtype)
{
	const char *names[RKP_NR_MEMORIES + 2] = { [RKP_NR_MEMORIES] = "random", "all" };
	struct rkp_request *request = request_of(context);
	u64 choice;

	memcpy(names, rkp_memory_names, sizeof(rkp_memory_names));
	if (rkp_parse_choice(text, names, ARRAY_SIZE(names), &choice, problem))
		return -1;
	if (choice >= RKP_NR_MEMORIES) {
		request->memtype = RKP_MEMTYPE_RANDOM + choice - RKP_NR_MEMORIES;
		return 0;
	}
	request->memtype = RKP_MEMTYPE_FIXED;
	request->spec.sendmem = choice;
	request->spec.recvmem = choice;
	rkp_given(request, SENDMEM) = true;
	rkp_given(request, RECVMEM) = true;
	return 0;
}

TAKE(take_cpus)
{
	return rkp_parse_cpus(request_of(context), text, problem);
}

TAKE(take_precision)
{
	char *end;
	double percent = strtod(text, &end);

	if (!(percent >= 0.01 && percent <= 50) || strcmp(end + strspn(end, " "), "%") != 0)
		return rkp_problem(problem, RKP_USAGE,
				   "'%s' is not from 0.01%% to 50%%, such as 2%%", text);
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
static void build_options(struct rkp_option *options)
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

static u32 with_immediate(const struct rkp_test_options *options, u32 test)
{
	enum rkp_op op = rkp_tests[test].op;

	if (op == RKP_OP_SEND && options->with_imm[0])
		op = RKP_OP_SEND_IMM;
	if (op == RKP_OP_WRITE && options->with_imm[1])
		op = RKP_OP_WRITE_IMM;
	for (u32 other = 0; op != rkp_tests[test].op && other < RKP_NR_TESTS; other++)
		if (rkp_tests[other].op == op &&
		    rkp_tests[other].pattern == rkp_tests[test].pattern && !rkp_tests[test].flood)
			return other;
	return test;
}

static int take_operands(struct rkp_test_options *options, char **operands,
			 struct rkp_problem *problem)
{
	struct rkp_request *request = &options->request;

	if (!operands[0] && !request->compares)
		return rkp_problem(problem, RKP_USAGE, "name a test; 'rdmakperf list' has them");
	if (rkp_parse_tests(request, operands[0] ?: "core", problem))
		return -1;
	for (unsigned int i = 0; i < request->nr_tests; i++)
		request->tests[i] = with_immediate(options, request->tests[i]);
	if (rkp_complete_sendrecv(request, problem))
		return -1;
	return operands[0] ? rkp_parse_hosts(request, operands + 1, problem) : 0;
}

static int check_rounds(const struct rkp_test_options *options, struct rkp_problem *problem)
{
	const struct rkp_request *request = &options->request;
	bool endless = rkp_given(request, DURATION_NS) && !request->spec.duration_ns;

	if (request->precision && (options->rounds_given || request->nr_compared < 2))
		return rkp_problem(problem, RKP_USAGE,
				   "--precision is for a comparison, in place of --rounds");
	if (endless && rkp_count_all_cases(request) * request->nr_variants * request->rounds > 1)
		return rkp_problem(
			problem, RKP_USAGE,
			"-D 0 never ends, so it is for 'run' with one test, size and round");
	return 0;
}

static int check_together(const struct rkp_request *request, struct rkp_problem *problem)
{
	if (!request->compares && request->nr_variants > 1)
		return rkp_problem(problem, RKP_USAGE,
				   "run takes one back end; compare takes a list");
	if (rkp_given(request, ITERATIONS) && rkp_given(request, DURATION_NS))
		return rkp_problem(problem, RKP_USAGE, "give either -n or -D, not both");
	if (request->memtype && (rkp_given(request, SENDMEM) || rkp_given(request, RECVMEM)))
		return rkp_problem(problem, RKP_USAGE,
				   "--memtype random and all choose both --sendmem and --recvmem");
	if (request->spec.rdma_cm && (rkp_given(request, MTU) || rkp_given(request, SL) ||
				      rkp_given(request, HOP_LIMIT) || request->pkey))
		return rkp_problem(
			problem, RKP_USAGE,
			"with -R the route sets the MTU, the service level, the hop limit "
			"and the P_Key");
	return rkp_request_check(request, problem);
}

static int check_pairs(const struct rkp_request *request, struct rkp_problem *problem)
{
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		const struct rkp_backend *const *ends = request->variants[i].backends;

		if (ends[0]->list_ports != ends[1]->list_ports)
			return rkp_problem(problem, RKP_USAGE, "%s cannot talk to %s",
					   ends[0]->name, ends[1]->name);
	}
	return 0;
}

/* Makes each of its variants one that runs as these @options say. */
static int complete(struct rkp_test_options *options, struct rkp_problem *problem)
{
	struct rkp_request *request = &options->request;

	for (unsigned int i = 0; i < request->nr_variants; i++) {
		request->variants[i].request = request;
		rkp_make_wishes(&options->places, !request->nr_hosts, &request->variants[i]);
	}
	request->nr_compared = request->nr_variants;
	return rkp_count_ranks(request, problem) ?: check_together(request, problem);
}

/* The others are for a whole command, or make a different test of it. */
static bool can_vary(const struct rkp_option *option)
{
	return option->take == take_parameter || option->take == take_injection ||
	       option->take == take_ends || option->take == take_cpus ||
	       option->take == take_memtype || (option->take == take_sizes && option->value) ||
	       (option->take == take_u16 && option->letter != 'p');
}

/* In place of whatever the command line gave for that option. */
static int replace_option(struct rkp_test_options *options, const struct rkp_option *option,
			  const char *text, struct rkp_problem *problem)
{
	static const char *const states[] = { "off", "on" };
	struct rkp_request *request = &options->request;
	unsigned int sizes = request->nr_sizes;
	u64 state;

	if (!option->value) {
		if (rkp_parse_choice(text, states, ARRAY_SIZE(states), &state, problem))
			return -1;
		rkp_field_set(&rkp_spec_record.fields[option->detail], &request->spec, state);
		return 0;
	}
	request->nr_cpus = option->take == take_cpus ? 0 : request->nr_cpus;
	request->nr_sizes = option->take == take_sizes ? 0 : request->nr_sizes;
	if (option->take(options, option, text, problem))
		return -1;
	if (option->take == take_memtype && request->memtype)
		return rkp_problem(problem, RKP_USAGE, "each value is one kind of memory");
	if (option->take == take_sizes && (sizes > 1 || request->nr_sizes > 1))
		return rkp_problem(problem, RKP_USAGE, "each value is one size, in place of -s");
	return 0;
}

struct variation {
	const struct rkp_test_options *options;
	const struct rkp_option *option;
	unsigned int count;
	struct rkp_test_options copies[RKP_MAX_VARIANTS];
	char names[RKP_MAX_VARIANTS][RKP_NAME_SIZE];
};

static int take_value(void *context, const char *text, struct rkp_problem *problem)
{
	struct variation *variation = context;
	unsigned int index = variation->count++;
	struct rkp_test_options *copy = &variation->copies[index];
	struct rkp_problem why;

	if (variation->count * variation->options->request.nr_variants > RKP_MAX_VARIANTS)
		return rkp_problem(problem, RKP_USAGE,
				   "there may be %u values at most, over all back ends",
				   RKP_MAX_VARIANTS);
	*copy = *variation->options;
	snprintf(variation->names[index], RKP_NAME_SIZE, "%s=%s", variation->option->name, text);
	if (replace_option(copy, variation->option, text, &why) || complete(copy, &why))
		return rkp_problem(problem, RKP_USAGE, "%s: %s", variation->names[index], why.text);
	return 0;
}

static const struct rkp_option *find_option(const struct rkp_option *table, const char *name)
{
	for (; table->name; table++)
		if (rkp_same_name(name, table->name) ||
		    (*name && *name == table->letter && !name[1]))
			return table;
	return NULL;
}

/* Each back end gets a variant for each value, the first of which is its baseline. */
static int vary(struct rkp_test_options *options, const struct rkp_option *table,
		struct rkp_problem *problem)
{
	static struct variation variation;
	const char *values = strchr(options->vary, '=') + 1;
	struct rkp_request *request = &options->request;
	char name[RKP_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)(values - 1 - options->vary), options->vary);
	variation.options = options;
	variation.option = find_option(table, name);
	if (!variation.option || !can_vary(variation.option))
		return rkp_problem(problem, RKP_USAGE, "'%s' is not an option of a single run",
				   name);
	/* Values that are lists themselves need another separator. */
	if (rkp_parse_list(values, strchr(values, '/') ? '/' : ',', take_value, &variation,
			   problem))
		return -1;
	if (variation.count < 2)
		return rkp_problem(problem, RKP_USAGE, "it takes two values or more");

	request->nr_compared = variation.count;
	request->nr_variants *= variation.count;
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		unsigned int value = i % variation.count;

		request->variants[i] =
			variation.copies[value].request.variants[i / variation.count];
		request->variants[i].varied = variation.names[value];
	}
	return 0;
}

static int make_variants(struct rkp_test_options *options, const struct rkp_option *table,
			 struct rkp_problem *problem)
{
	struct rkp_request *request = &options->request;
	const char *backends = "kernel";
	struct rkp_problem why;

	if (request->compares && !options->vary)
		backends = rkp_hbldv_has_card() ? "verbs,kernel,hbldv" : "verbs,kernel";
	if ((!request->nr_variants && rkp_parse_variants(request, backends, problem)) ||
	    check_pairs(request, problem))
		return -1;
	if (!options->vary)
		return complete(options, problem);
	if (vary(options, table, &why))
		return rkp_problem(problem, RKP_USAGE, "--vary: %s", why.text);
	return 0;
}

void rkp_parse_test_options(const struct rkp_command *command, char **argv,
			    struct rkp_test_options *options)
{
	static struct rkp_option table[RKP_MAX_OPTIONS + 1];
	struct rkp_request *request = &options->request;
	struct rkp_problem problem;
	char **operands;

	request->compares = command == &rkp_compare_command;
	request->rounds = request->compares ? COMPARE_ROUNDS : 1;
	request->tcp_port = RKP_DEFAULT_PORT;
	rkp_record_init(&rkp_spec_record, &request->spec);
	request->spec.seed = rkp_random();

	build_options(table);
	operands = rkp_parse_options(command, table, argv, options, INT_MAX);
	if (!options->ignores_launcher && rkp_launcher_enter(&options->launcher, &problem))
		rkp_exit_with(&problem);
	request->launcher = options->launcher.ranks ? &options->launcher : NULL;
	if (take_operands(options, operands, &problem) || make_variants(options, table, &problem) ||
	    check_rounds(options, &problem))
		rkp_exit_with(&problem);
}
