// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Error values, and text that is safe to print. */
#include "unit.h"
#include "util.h"

static const char *printable(const char *text, size_t size)
{
	static char copy[64];

	rkp_copy_printable(copy, size, text);
	return copy;
}

static void only_printable_text_is_kept(void **state)
{
	assert_string_equal(printable("n\u0153ud \u8282\u70b9", 64), "n\u0153ud \u8282\u70b9");
	assert_string_equal(printable("a\033[2J\r\n\t\177b", 64), "a?[2J????b");
	/* An 8-bit escape, a right-to-left override, and broken UTF-8. */
	assert_string_equal(printable("a\302\233b", 64), "a??b");
	assert_string_equal(printable((char[]){ 'a', '\342', '\200', '\256', 'b', 0 }, 64),
			    "a???b");
	assert_string_equal(printable("\377a\342\202", 64), "?a??");
}

static void text_is_cut_between_characters(void **state)
{
	assert_string_equal(printable("ab\u8282", 6), "ab\u8282");
	assert_string_equal(printable("ab\u8282", 5), "ab");
	assert_string_equal(printable("ab", 1), "");
}

static void an_error_message_is_truncated(void **state)
{
	struct rkp_err err;

	rkp_err_set(&err, RKP_ERROR, "%s", "\033");
	for (int i = 0; i < 3; i++)
		rkp_err_append(&err, "%5000s", "");
	assert_int_equal(err.text[0], '?');
	assert_int_equal(strlen(err.text), sizeof(err.text) - 1);
}

static void outcomes_have_their_exit_statuses(void **state)
{
	static const enum rkp_outcome outcomes[] = { RKP_OK, RKP_FAILED, RKP_USAGE, RKP_UNSUPPORTED,
						     RKP_ERROR };

	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++)
		assert_int_equal(rkp_exit_status(outcomes[i]), i);
}

static void an_error_returns_a_negative_errno(void **state)
{
	struct rkp_err err;

	assert_int_equal(rkp_err_set(&err, RKP_USAGE, "a"), -EINVAL);
	assert_int_equal(rkp_err_set(&err, RKP_UNSUPPORTED, "a"), -EOPNOTSUPP);
	assert_int_equal(rkp_err_append(&err, "b"), -EOPNOTSUPP);
	assert_int_equal(rkp_err_errno(&err, -ENOENT, "cannot open %s", "x"), -ENOENT);
	assert_int_equal(err.outcome, RKP_ERROR);
	assert_string_equal(err.text, "cannot open x: No such file or directory");
}

static void strcatf_appends_within_its_buffer(void **state)
{
	char buf[6] = "a";

	rkp_strcatf(buf, sizeof(buf), "%s%d", "\033", 12345);
	assert_string_equal(buf, "a?123");
}

static const unit_test tests[] = {
	cmocka_unit_test(only_printable_text_is_kept),
	cmocka_unit_test(text_is_cut_between_characters),
	cmocka_unit_test(an_error_message_is_truncated),
	cmocka_unit_test(outcomes_have_their_exit_statuses),
	cmocka_unit_test(an_error_returns_a_negative_errno),
	cmocka_unit_test(strcatf_appends_within_its_buffer),
};

TOPIC("err", tests)
