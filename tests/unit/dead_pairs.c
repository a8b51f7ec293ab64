// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which ports a set of dead pairs points at. */
#include "run/session.h"
#include "unit.h"

#define MAX_RANKS 8

/*
 * @ports has a letter for each rank's port, in upper case if it is down. @dead has two digits for
 * each pair. Returns the suspects, each as its lowest rank and its number of dead pairs.
 */
static const char *suspects(const char *ports, const char *dead)
{
	u32 ranks = strlen(ports), port_of[MAX_RANKS], counts[MAX_RANKS] = {};
	bool matrix[MAX_RANKS * MAX_RANKS] = {}, is_down[MAX_RANKS];
	struct rkp_dead_pairs pairs = { .nr_ranks = ranks, .dead = matrix, .suspects = counts };
	static char text[RKP_TEXT_SIZE];

	for (u32 rank = 0; rank < ranks; rank++) {
		port_of[rank] = strchr(ports, ports[rank]) - ports;
		is_down[rank] = ports[rank] < 'a';
	}
	for (size_t i = 0; i < strlen(dead); i += strlen("01 ")) {
		matrix[(dead[i] - '0') * ranks + dead[i + 1] - '0'] = true;
		matrix[(dead[i + 1] - '0') * ranks + dead[i] - '0'] = true;
	}
	rkp_dead_pairs_find_suspects(&pairs, port_of, is_down);

	*text = '\0';
	for (u32 rank = 0; rank < ranks; rank++)
		if (counts[rank])
			rkp_strcatf(text, sizeof(text), "%s%u:%u", *text ? " " : "", rank,
				    counts[rank]);
	return text;
}

static void a_port_that_reaches_no_other_is_suspect(void **state)
{
	assert_string_equal(suspects("abcd", ""), "");
	assert_string_equal(suspects("abcd", "02 12 23"), "2:6");
	assert_string_equal(suspects("abcd", "01 02 03 12 23"), "0:6 2:6");
	/* Ranks 1 and 4 reach each other without leaving their port. */
	assert_string_equal(suspects("abcabc", "01 12 13 15 04 24 34 45"), "1:16");
}

static void a_port_that_is_in_every_dead_pair_is_suspect(void **state)
{
	assert_string_equal(suspects("abcd", "02 12"), "2:4");
	assert_string_equal(suspects("abcd", "12"), "1:2 2:2");
	assert_string_equal(suspects("abcdef", "05 15 25 35 45 01 02"), "0:6 5:10");
}

static void two_groups_of_ports_have_no_suspect(void **state)
{
	assert_string_equal(suspects("abcd", "02 03 12 13"), "");
}

static void the_peer_of_a_port_that_is_down_is_not_suspect(void **state)
{
	assert_string_equal(suspects("ab", "01"), "0:2 1:2");
	assert_string_equal(suspects("aB", "01"), "1:2");
	assert_string_equal(suspects("AbC", "01 02 12"), "0:4 2:4");
}

static const unit_test tests[] = {
	cmocka_unit_test(a_port_that_reaches_no_other_is_suspect),
	cmocka_unit_test(a_port_that_is_in_every_dead_pair_is_suspect),
	cmocka_unit_test(two_groups_of_ports_have_no_suspect),
	cmocka_unit_test(the_peer_of_a_port_that_is_down_is_not_suspect),
};

TOPIC("dead_pairs", tests)
