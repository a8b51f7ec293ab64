// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* unit [PATTERN]: run every test, or those whose names match. */
#include <locale.h>

#include "unit.h"

static struct topic *topics, **last = &topics;

void add_topic(struct topic *topic)
{
	*last = topic;
	last = &topic->next;
}

void check_has(const char *text, const char *part, bool wanted, const char *file, int line)
{
	if (!!strstr(text, part) == wanted)
		return;
	print_error("\"%s\" %s \"%s\"\n", text, wanted ? "lacks" : "has", part);
	_fail(file, line);
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
	if (fabs(actual - expected) <= tolerance * fabs(expected))
		return;
	print_error("%.15g is not %.15g, to within %g of it\n", actual, expected, tolerance);
	_fail(file, line);
}

int main(int argc, char **argv)
{
	int failed = 0;

	/* These are the settings of the CLI's main(). */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_c_set_serialization_double_format("%.12g", JSON_C_OPTION_GLOBAL);
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	for (const struct topic *topic = topics; topic; topic = topic->next)
		failed += _cmocka_run_group_tests(topic->name, topic->tests, topic->count, NULL,
						  NULL);
	return !!failed;
}
