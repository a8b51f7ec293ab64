// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <math.h>

#include "cli/values.h"
#include "report/report.h"

#define DIGITS "0123456789"

static const char *skip_spaces(const char *text)
{
	while (isspace((u8)*text))
		text++;
	return text;
}

/* Whether @text is @word, in any case, and then at most spaces. */
static bool is_word(const char *text, const char *word)
{
	return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

/* Case does not matter, and '-' is '_'. */
bool rkp_same_name(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (tolower((u8)*a) != tolower((u8)*b) && !(strchr("-_", *a) && strchr("-_", *b)))
			return false;
	return *a == *b;
}

/* Decimal, even with a leading zero, or hexadecimal. Returns the rest, or NULL. */
static const char *read_digits(const char *text, u64 *value, bool *overflow)
{
	char *end;

	text = skip_spaces(text);
	if (!isdigit((u8)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) != 0 ? 10 : 16);
	*overflow = errno == ERANGE;
	return skip_spaces(end);
}

int rkp_parse_number(const char *text, u64 least, u64 most, u64 *value, struct rkp_err *err)
{
	bool overflow;
	const char *rest = read_digits(text, value, &overflow);

	if (!rest || *rest || overflow || *value < least || *value > most)
		return rkp_err_set(err, RKP_USAGE, "'%s' is not a whole number from %llu to %llu",
				   text, least, most);
	return 0;
}

/* How far to shift for a unit, or -1. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((u8)*unit)) : NULL;

	if (!prefix)
		return is_word(unit, "") || is_word(unit, "b") ? 0 : -1;
	unit++;
	if (!is_word(unit, "") && !is_word(unit, "b") && !is_word(unit, "i") &&
	    !is_word(unit, "ib"))
		return -1;
	return 10 * (int)(prefix - prefixes + 1);
}

int rkp_parse_bytes(const char *text, u64 least, u64 most, u64 *value, struct rkp_err *err)
{
	bool overflow;
	const char *unit = read_digits(text, value, &overflow);
	int shift = unit ? unit_shift(unit) : -1;

	if (shift < 0)
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not a size; give a whole number of bytes, or of k, M or G "
			"(powers of 1024), such as 4096, 4k or 4KiB",
			text);
	if (overflow || *value > most >> shift || *value << shift < least)
		return rkp_err_set(err, RKP_USAGE, "'%s' is not a size from %s to %s", text,
				   rkp_format_size(least).text, rkp_format_size(most).text);
	*value <<= shift;
	return 0;
}

int rkp_parse_seconds(const char *text, u64 least_ns, u64 most_ns, u64 *ns, struct rkp_err *err)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "", 1e9 }, { "s", 1e9 }, { "ms", 1e6 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *end;
	double number = strtod(text, &end), value = NAN;

	for (size_t i = 0; end != text && i < ARRAY_SIZE(units); i++)
		if (is_word(skip_spaces(end), units[i].name))
			value = round(number * units[i].ns);
	/* 0 may stand for endless, so nothing else may round to it. */
	if (!value && number)
		value = NAN;
	if (!(value >= (double)least_ns && value <= (double)most_ns))
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not a time from %.10g to %.10g seconds, such as 10, 0.5 or 200ms",
			text, (double)least_ns / NSEC_PER_SEC, (double)most_ns / NSEC_PER_SEC);
	*ns = (u64)value;
	return 0;
}

int rkp_parse_choice(const char *text, const char *const *names, u64 count, u64 *index,
		     struct rkp_err *err)
{
	for (*index = 0; *index < count; ++*index)
		if (rkp_same_name(text, names[*index]))
			return 0;
	rkp_err_set(err, RKP_USAGE, "'%s' is not one of", text);
	for (u64 i = 0; i < count; i++)
		rkp_err_append(err, "%s %s", i ? "," : "", names[i]);
	return -1;
}

static int parse_rate(const char *text, u64 most, u64 *value, struct rkp_err *err)
{
	char *unit;
	double rate = strtod(text, &unit);
	const char *rest = skip_spaces(unit);

	if (*rest && strchr("kKM", *rest))
		rate *= *rest++ == 'M' ? 1e6 : 1e3;
	if (!(rate >= 1 && rate <= (double)most) || fabs(rate - round(rate)) > 0.000001 ||
	    (!is_word(rest, "") && !is_word(rest, "/s")))
		return rkp_err_set(
			err, RKP_USAGE,
			"'%s' is not a whole number of messages a second from 1 to %llu, such "
			"as 500, 20k or 1.5M",
			text, most);
	*value = (u64)round(rate);
	return 0;
}

/* In a spec, 0 for a count means that it is not given, so it cannot be typed. */
static int take_length(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_list *list = context;
	u32 count = rkp_list_length(list);
	u64 length = 0;

	if (rkp_parse_bytes(text, 1, SZ_1G, &length, err))
		return -1;
	list->items[count] = length;
	return 0;
}

int rkp_parse_field(const char *text, const struct rkp_field *field, void *object,
		    struct rkp_err *err)
{
	u64 least = field->min, most = rkp_field_max(field), value = 1;
	int ret = 0;

	if (field->kind == RKP_LIST) {
		if (rkp_check_length(text, ',', RKP_LIST_SIZE, err))
			return -1;
		return rkp_parse_numbers(text, take_length,
					 memset(object + field->offset, 0, field->width), err);
	}
	if (field->kind == RKP_CHOICE)
		ret = rkp_parse_choice(text, field->names, most + 1, &value, err);
	else if (field->kind == RKP_BYTES)
		ret = rkp_parse_bytes(text, least, most, &value, err);
	else if (field->kind == RKP_NANOSECONDS)
		ret = rkp_parse_seconds(text, least, most, &value, err);
	else if (field == &rkp_spec_record.fields[RDMAKPERF_A_SPEC_ITERATIONS])
		ret = rkp_parse_number(text, 1, most, &value, err);
	else if (field == &rkp_spec_record.fields[RDMAKPERF_A_SPEC_RATE])
		ret = parse_rate(text, most, &value, err);
	else if (field->kind == RKP_NUMBER)
		ret = rkp_parse_number(text, least, most, &value, err);
	if (!ret)
		rkp_field_set(field, object, value);
	return ret;
}

/* Each item, without the spaces around it. Empty ones are passed on too. */
int rkp_parse_list(const char *text, char separator, rkp_item_fn *take, void *context,
		   struct rkp_err *err)
{
	char *copy = rkp_nofail(strdup(text)), *rest = copy, *item;
	int ret = 0;

	while (!ret && (item = strsep(&rest, (char[]){ separator, '\0' }))) {
		for (char *end = item + strlen(item); end > item && isspace((u8)end[-1]);)
			*--end = '\0';
		ret = take(context, skip_spaces(item), err);
	}
	free(copy);
	return ret;
}

int rkp_check_length(const char *text, char separator, unsigned int most, struct rkp_err *err)
{
	size_t count = 1;

	for (; (text = strchr(text, separator)); text++)
		count++;
	if (count <= most)
		return 0;
	return rkp_err_set(err, RKP_USAGE, "a list may have %u entries at most, and this has %zu",
			   most, count);
}

/* Refuses "1,000". A list whose numbers are all padded, such as "08,09,10", is a list. */
int rkp_check_commas(const char *text, struct rkp_err *err)
{
	for (const char *at = text; *(at += strcspn(at, DIGITS));) {
		const char *end = at + strspn(at, DIGITS);

		if (*at != '0' && !strncmp(end, ",0", 2) && isdigit((u8)end[2]))
			return rkp_err_set(err, RKP_USAGE,
					   "'%.*s' seems to have a thousands separator; a comma "
					   "separates entries, so write a number without one",
					   (int)strspn(at, DIGITS ","), at);
		at = end;
	}
	return 0;
}

/* Whether the @length digits and commas at @text are like "65,536", and unlike "64,128,256". */
static bool may_be_one_number(const char *text, size_t length)
{
	size_t first = strspn(text, DIGITS);
	bool doubling = true;

	if (first > 3 || *text == '0')
		return false;
	for (const char *at = text + first; at < text + length; at += 4) {
		if (strspn(at + 1, DIGITS) != 3)
			return false;
		if (!is_power_of_2(strtoul(at + 1, NULL, 10)))
			doubling = false;
	}
	return !doubling;
}

static void note_commas(const char *text)
{
	for (const char *at = text; *(at += strcspn(at, DIGITS));) {
		size_t length = strspn(at, DIGITS ",");

		if (may_be_one_number(at, length))
			rkp_log("note: '%.*s' is taken as a list; if it is one number, write it "
				"without commas",
				(int)length, at);
		at += length;
	}
}

int rkp_parse_numbers(const char *text, rkp_item_fn *take, void *context, struct rkp_err *err)
{
	if (rkp_check_commas(text, err) || rkp_parse_list(text, ',', take, context, err))
		return -1;
	note_commas(text);
	return 0;
}
