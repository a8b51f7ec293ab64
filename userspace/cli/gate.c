// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "[TEST:]FIGURE<BOUND", with <, <=, > or >=. */
#include <math.h>

#include "cli/output.h"

/* Case matters here, since a b is an eighth of a B. */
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

static int take_bound(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	char *name;
	double number = strtod(text, &name);
	const struct unit *unit;

	if (name == text || !isfinite(number) || number < 0)
		return rkp_err_set(err, RKP_USAGE, "'%s' does not start with a number", text);
	for (unit = units; unit->name; unit++) {
		if (unit->quantity == gate->metric->quantity && !strcmp(unit->name, name)) {
			gate->bound = number * unit->factor;
			return 0;
		}
	}
	rkp_err_set(err, RKP_USAGE, "'%s' is no bound for %s, which takes a number", text,
		    gate->metric->name);
	for (unit = units; unit->name; unit++)
		if (unit->quantity == gate->metric->quantity && *unit->name)
			rkp_err_append(err, "%s %s",
				       unit == units || unit[-1].quantity != unit->quantity ||
						       !*unit[-1].name ?
					       " and one of" :
					       ",",
				       unit->name);
	return -1;
}

static int take_figure(char *name, struct rkp_gate *gate, struct rkp_err *err)
{
	char *colon = strchr(name, ':');
	u64 test;

	if (colon) {
		*colon = '\0';
		if (rkp_parse_choice(name, rkp_test_names, RKP_NR_TESTS, &test, err))
			return -1;
		gate->test = rkp_test_names[test];
		name = colon + 1;
	}
	for (gate->metric = rkp_metrics; gate->metric->name; gate->metric++)
		if (rkp_same_name(name, gate->metric->name))
			return 0;
	rkp_err_set(err, RKP_USAGE, "'%s' is not one of", name);
	for (const struct rkp_metric *figure = rkp_metrics; figure->name; figure++)
		rkp_err_append(err, "%s %s", figure == rkp_metrics ? "" : ",", figure->name);
	return -1;
}

/* @text must outlast @gate. */
int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	char squeezed[128], *sign = squeezed;

	*gate = (struct rkp_gate){ .text = text };
	if (strlen(text) >= sizeof(squeezed) || !strpbrk(text, "<>"))
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not like 'p99<20us' or 'write_bw:bw>=90Gb/s'; a shell needs the quotes",
			text);
	do {
		if (*text != ' ')
			*sign++ = *text;
	} while (*text++);

	sign = squeezed + strcspn(squeezed, "<>");
	gate->below = *sign == '<';
	gate->or_equal = sign[1] == '=';
	*sign = '\0';
	return take_figure(squeezed, gate, err) ?: take_bound(sign + 1 + gate->or_equal, gate, err);
}
