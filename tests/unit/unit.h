/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Helpers for the unit tests. Each file is a group of tests, which TOPIC() registers. */
#ifndef RKP_TESTS_UNIT_H
#define RKP_TESTS_UNIT_H

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "json/json.h"
#include "../random.h"

#include <cmocka.h>

typedef struct CMUnitTest unit_test;

struct topic {
	const char *name;
	const unit_test *tests;
	size_t count;
	struct topic *next;
};

void add_topic(struct topic *topic);

#define TOPIC(title, array)                                                         \
	static struct topic this_topic = { title, array, ARRAY_SIZE(array), NULL }; \
	__attribute__((constructor)) static void add_this_topic(void)               \
	{                                                                           \
		add_topic(&this_topic);                                             \
	}

/* A few operations on doubles may lose this much precision. */
#define ROUNDING (1024 * DBL_EPSILON)

#define assert_has(text, part) check_has(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_has(text, part, false, __FILE__, __LINE__)

/* @tolerance is a fraction of @expected. */
#define assert_near(actual, expected, tolerance) \
	check_near((double)(actual), (double)(expected), tolerance, __FILE__, __LINE__)

void check_has(const char *text, const char *part, bool wanted, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* files.c: a test's set-up and teardown, and a file below that directory with its parents. */
extern char fake_root[64];
int make_root(void **state);
int remove_root(void **state);
void put_file(const char *name, const char *text);

#endif /* RKP_TESTS_UNIT_H */
