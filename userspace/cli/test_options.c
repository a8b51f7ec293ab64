// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>

#include "cli/test_options.h"
#include "cli/datatypes.h"
#include "cli/lists.h"
#include "cli/ranks.h"
#include "cli/test_table.h"
#include "run/run.h"

#define COMPARE_ROUNDS 8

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

static int take_operands(struct rkp_test_options *options, char **operands, struct rkp_err *err)
{
	struct rkp_config *request = &options->request;

	if (!operands[0] && !request->compares)
		return rkp_err_set(err, RKP_USAGE, "name a test; 'rdmakperf list' has them");
	if (rkp_parse_tests(request, operands[0] ?: "core", err))
		return -1;
	for (unsigned int i = 0; i < request->nr_tests; i++)
		request->tests[i] = with_immediate(options, request->tests[i]);
	if (rkp_complete_sendrecv(request, err))
		return -1;
	return operands[0] ? rkp_parse_hosts(request, operands + 1, err) : 0;
}

static int check_rounds(const struct rkp_test_options *options, struct rkp_err *err)
{
	const struct rkp_config *request = &options->request;
	bool endless = rkp_given(request, DURATION_NS) && !request->spec.duration_ns;

	if (request->precision && (options->rounds_given || request->nr_compared < 2))
		return rkp_err_set(err, RKP_USAGE,
				   "--precision is for a comparison, in place of --rounds");
	if (endless && rkp_config_count_cases(request) * request->nr_variants * request->rounds > 1)
		return rkp_err_set(
			err, RKP_USAGE,
			"-D 0 never ends, so it is for 'run' with one test, size and round");
	return 0;
}

static int check_together(const struct rkp_config *request, struct rkp_err *err)
{
	if (!request->compares && request->nr_variants > 1)
		return rkp_err_set(err, RKP_USAGE, "run takes one back end; compare takes a list");
	if (rkp_given(request, ITERATIONS) && rkp_given(request, DURATION_NS))
		return rkp_err_set(err, RKP_USAGE, "give either -n or -D, not both");
	if (request->memtype && (rkp_given(request, SENDMEM) || rkp_given(request, RECVMEM)))
		return rkp_err_set(err, RKP_USAGE,
				   "--memtype random and all choose both --sendmem and --recvmem");
	if (request->spec.conn.rdma_cm && (rkp_given(request, MTU) || rkp_given(request, SL) ||
					   rkp_given(request, HOP_LIMIT) || request->pkey))
		return rkp_err_set(
			err, RKP_USAGE,
			"with -R the route sets the MTU, the service level, the hop limit "
			"and the P_Key");
	return rkp_config_check(request, err);
}

static int check_pairs(const struct rkp_config *request, struct rkp_err *err)
{
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		const struct rkp_backend *const *ends = request->variants[i].backends;

		if (ends[0]->list_ports != ends[1]->list_ports)
			return rkp_err_set(err, RKP_USAGE, "%s cannot talk to %s", ends[0]->name,
					   ends[1]->name);
	}
	return 0;
}

/* Makes each of its variants one that runs as these @options say. */
static int complete(struct rkp_test_options *options, struct rkp_err *err)
{
	struct rkp_config *request = &options->request;

	for (unsigned int i = 0; i < request->nr_variants; i++) {
		request->variants[i].config = request;
		rkp_make_wishes(&options->places, !request->nr_hosts, &request->variants[i]);
	}
	request->nr_compared = request->nr_variants;
	return rkp_count_ranks(request, err) ?: check_together(request, err);
}

struct variation {
	const struct rkp_test_options *options;
	const struct rkp_option *option;
	unsigned int count;
	struct rkp_test_options copies[RKP_MAX_VARIANTS];
	char names[RKP_MAX_VARIANTS][RKP_NAME_SIZE];
};

static int take_value(void *context, const char *text, struct rkp_err *err)
{
	struct variation *variation = context;
	unsigned int index = variation->count++;
	struct rkp_test_options *copy = &variation->copies[index];
	struct rkp_err why;

	if (variation->count * variation->options->request.nr_variants > RKP_MAX_VARIANTS)
		return rkp_err_set(
			err, RKP_USAGE,
			"there may be %u values at most, over all back ends, and '%s' makes %u",
			RKP_MAX_VARIANTS, text,
			variation->count * variation->options->request.nr_variants);
	*copy = *variation->options;
	snprintf(variation->names[index], RKP_NAME_SIZE, "%s=%s", variation->option->name, text);
	if (rkp_replace_option(copy, variation->option, text, &why) || complete(copy, &why))
		return rkp_err_set(err, RKP_USAGE, "%s: %s", variation->names[index], why.text);
	return 0;
}

/* Each back end gets a variant for each value, the first of which is its baseline. */
static int vary(struct rkp_test_options *options, const struct rkp_option *table,
		struct rkp_err *err)
{
	static struct variation variation;
	const char *values = strchr(options->vary, '=') + 1;
	struct rkp_config *request = &options->request;
	char name[RKP_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)(values - 1 - options->vary), options->vary);
	variation.options = options;
	variation.option = rkp_find_test_option(table, name);
	if (!variation.option || !rkp_can_vary(variation.option))
		return rkp_err_set(err, RKP_USAGE, "'%s' is not an option of a single run", name);
	/* Values that are lists themselves need another separator. */
	if (strchr(values, '/') ? rkp_parse_list(values, '/', take_value, &variation, err) :
				  rkp_parse_numbers(values, take_value, &variation, err))
		return -1;
	if (variation.count < 2)
		return rkp_err_set(err, RKP_USAGE, "it takes two values or more");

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
			 struct rkp_err *err)
{
	struct rkp_config *request = &options->request;
	const char *backends = "kernel";
	struct rkp_err why;

	/* Using a Gaudi resets it, so none takes part unless the user has named it. */
	if (request->compares && !options->vary)
		backends = rkp_places_name_card(&options->places) ? "verbs,kernel,hbldv" :
								    "verbs,kernel";
	if ((!request->nr_variants && rkp_parse_variants(request, backends, err)) ||
	    check_pairs(request, err))
		return -1;
	if (!options->vary)
		return complete(options, err);
	if (vary(options, table, &why))
		return rkp_err_set(err, RKP_USAGE, "--vary: %s", why.text);
	return 0;
}

void rkp_parse_test_options(const struct rkp_command *command, char **argv,
			    struct rkp_test_options *options)
{
	static struct rkp_option table[RKP_MAX_OPTIONS + 1];
	struct rkp_config *request = &options->request;
	struct rkp_err err;
	char **operands;

	request->compares = command == &rkp_compare_command;
	request->rounds = request->compares ? COMPARE_ROUNDS : 1;
	request->tcp_port = RKP_DEFAULT_PORT;
	rkp_record_init(&rkp_spec_record, &request->spec);
	request->spec.seed = rkp_random();

	rkp_build_test_table(table);
	operands = rkp_parse_options(command, table, argv, options, INT_MAX);
	if (!options->ignores_launcher && rkp_launcher_enter(&options->launcher, &err))
		rkp_exit_with(&err);
	request->launcher = options->launcher.ranks ? &options->launcher : NULL;
	if (take_operands(options, operands, &err) || make_variants(options, table, &err) ||
	    check_rounds(options, &err))
		rkp_exit_with(&err);
}
