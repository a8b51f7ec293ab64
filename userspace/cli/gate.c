// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The argument of --require: "[TEST:]METRIC<BOUND", with <, <=, > or >=. */
#include <math.h>

#include "cli/values.h"

/* Case matters in a unit, since b is a bit and B is a byte. */
static const struct unit {
	const char *name;
	double factor;
	enum rkp_quantity quantity;
} units[] = {
	{ "ns", 1, RKP_TIME },
	{ "us", 1e3, RKP_TIME },
	{ "µs", 1e3, RKP_TIME },
	{ "ms", 1e6, RKP_TIME },
	{ "s", 1e9, RKP_TIME },
	{ "kb/s", 1e3 / 8, RKP_BANDWIDTH },
	{ "Mb/s", 1e6 / 8, RKP_BANDWIDTH },
	{ "Gb/s", 1e9 / 8, RKP_BANDWIDTH },
	{ "Mbps", 1e6 / 8, RKP_BANDWIDTH },
	{ "Gbps", 1e9 / 8, RKP_BANDWIDTH },
	{ "B/s", 1, RKP_BANDWIDTH },
	{ "MB/s", 1e6, RKP_BANDWIDTH },
	{ "GB/s", 1e9, RKP_BANDWIDTH },
	{ "MiB/s", SZ_1M, RKP_BANDWIDTH },
	{ "GiB/s", SZ_1G, RKP_BANDWIDTH },
	{ "", 1, RKP_RATE },
	{ "/s", 1, RKP_RATE },
	{ "k", 1e3, RKP_RATE },
	{ "k/s", 1e3, RKP_RATE },
	{ "M", 1e6, RKP_RATE },
	{ "M/s", 1e6, RKP_RATE },
	{ "Mpps", 1e6, RKP_RATE },
	{ "", 1, RKP_PLAIN },
	{},
};

static int parse_bound(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	const char *separator = " and one of";
	const struct unit *unit;
	char *name;
	double number = strtod(text, &name);

	if (name == text || !isfinite(number) || number < 0)
		return rkp_usage_error(err, "'%s' does not start with a number", text);
	for (unit = units; unit->name; unit++) {
		if (unit->quantity == gate->metric->quantity && !strcmp(unit->name, name)) {
			gate->bound = number * unit->factor;
			return 0;
		}
	}

	rkp_usage_error(err, "'%s' is not a bound for %s, which takes a number", text,
			gate->metric->name);
	for (unit = units; unit->name; unit++) {
		if (unit->quantity == gate->metric->quantity && *unit->name) {
			rkp_err_append(err, "%s %s", separator, unit->name);
			separator = ",";
		}
	}
	return -EINVAL;
}

static int parse_metric(char *name, struct rkp_gate *gate, struct rkp_err *err)
{
	if (strchr(name, ':')) {
		int test = rkp_parse_choice(strsep(&name, ":"), rkp_test_names, RKP_NR_TESTS, err);

		if (test < 0)
			return test;
		gate->test = rkp_test_names[test];
	}
	for (gate->metric = rkp_metrics; gate->metric->name; gate->metric++)
		if (rkp_same_name(name, gate->metric->name))
			return 0;

	rkp_usage_error(err, "'%s' is not one of", name);
	for (const struct rkp_metric *metric = rkp_metrics; metric->name; metric++)
		rkp_err_append(err, "%s %s", metric == rkp_metrics ? "" : ",", metric->name);
	return -EINVAL;
}

int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	char no_spaces[128], *sign = no_spaces;

	*gate = (struct rkp_gate){ .text = text };
	if (strlen(text) >= sizeof(no_spaces) || !strpbrk(text, "<>"))
		return rkp_usage_error(err,
				       "'%s' is not like 'p99<20us' or 'write_bw:bw>=90Gb/s'; a "
				       "shell needs the quotes",
				       text);
	do {
		if (*text != ' ')
			*sign++ = *text;
	} while (*text++);

	sign = no_spaces + strcspn(no_spaces, "<>");
	gate->below = *sign == '<';
	gate->or_equal = sign[1] == '=';
	*sign = '\0';
	if (parse_metric(no_spaces, gate, err))
		return -EINVAL;
	return parse_bound(sign + (gate->or_equal ? 2 : 1), gate, err);
}
