// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Numbers, sizes, times, choices and lists, as people type them. */
#include <ctype.h>
#include <math.h>

#include "cli/values.h"

#define DIGITS "0123456789"

static char *skip_spaces(const char *text)
{
	while (isspace((u8)*text))
		text++;
	return (char *)text;
}

/* Returns whether @text is @word, ignoring case and trailing spaces. */
static bool is_word(const char *text, const char *word)
{
	return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

bool rkp_same_name(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (tolower((u8)*a) != tolower((u8)*b) && !(strchr("-_", *a) && strchr("-_", *b)))
			return false;
	return *a == *b;
}

/*
 * Reads a decimal or hexadecimal number; a leading zero does not make it octal. Returns the text
 * that follows it, or NULL if there is no number.
 */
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

int rkp_parse_number(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err)
{
	bool overflow;
	const char *rest = read_digits(text, value, &overflow);

	if (!rest || *rest || overflow || *value < min || *value > max)
		return rkp_usage_error(err, "'%s' is not a whole number from %llu to %llu", text,
				       min, max);
	return 0;
}

int rkp_parse_u32(const char *text, u32 min, u32 max, u32 *value, struct rkp_err *err)
{
	u64 number = 0;
	int ret = rkp_parse_number(text, min, max, &number, err);

	*value = number;
	return ret;
}

int rkp_parse_u16(const char *text, u16 min, u16 *value, struct rkp_err *err)
{
	u64 number = 0;
	int ret = rkp_parse_number(text, min, UINT16_MAX, &number, err);

	*value = number;
	return ret;
}

/* Returns log2 of the bytes in @unit, or -EINVAL. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((u8)*unit)) : NULL;

	if (!prefix)
		return is_word(unit, "") || is_word(unit, "b") ? 0 : -EINVAL;
	unit++;
	if (!is_word(unit, "") && !is_word(unit, "b") && !is_word(unit, "i") &&
	    !is_word(unit, "ib"))
		return -EINVAL;
	return 10 * (int)(prefix - prefixes + 1);
}

int rkp_parse_bytes(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err)
{
	bool overflow;
	const char *unit = read_digits(text, value, &overflow);
	int shift = unit ? unit_shift(unit) : -EINVAL;

	if (shift < 0)
		return rkp_usage_error(err,
				       "'%s' is not a size; give a whole number of bytes, or of k, "
				       "M or G (powers of 1024), such as 4096, 4k or 4KiB",
				       text);
	if (overflow || *value > max >> shift || *value << shift < min)
		return rkp_usage_error(err, "'%s' is not a size from %s to %s", text,
				       rkp_format_size(min).text, rkp_format_size(max).text);
	*value <<= shift;
	return 0;
}

int rkp_parse_seconds(const char *text, u64 min_ns, u64 max_ns, u64 *ns, struct rkp_err *err)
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
	/* 0 can mean "no limit", so no other number may round to it. */
	if (!value && number)
		value = NAN;
	if (!(value >= (double)min_ns && value <= (double)max_ns))
		return rkp_usage_error(
			err,
			"'%s' is not a time from %.10g to %.10g seconds, such as 10, "
			"0.5 or 200ms",
			text, (double)min_ns / NSEC_PER_SEC, (double)max_ns / NSEC_PER_SEC);
	*ns = (u64)value;
	return 0;
}

int rkp_parse_choice(const char *text, const char *const *names, unsigned int count,
		     struct rkp_err *err)
{
	for (unsigned int i = 0; i < count; i++)
		if (rkp_same_name(text, names[i]))
			return i;
	rkp_usage_error(err, "'%s' is not one of", text);
	for (unsigned int i = 0; i < count; i++)
		rkp_err_append(err, "%s %s", i ? "," : "", names[i]);
	return -EINVAL;
}

/* In a rate, k and M are powers of 1000. */
static int parse_rate(const char *text, u64 max, u64 *value, struct rkp_err *err)
{
	char *unit;
	double rate = strtod(text, &unit);
	const char *rest = skip_spaces(unit);

	if (*rest && strchr("kKM", *rest))
		rate *= *rest++ == 'M' ? 1e6 : 1e3;
	if (!(rate >= 1 && rate <= (double)max) || fabs(rate - round(rate)) > 0.000001 ||
	    (!is_word(rest, "") && !is_word(rest, "/s")))
		return rkp_usage_error(err,
				       "'%s' is not a whole number of messages a second from 1 to "
				       "%llu, such as 500, 20k or 1.5M",
				       text, max);
	*value = (u64)round(rate);
	return 0;
}

static int parse_lengths(const char *text, struct rkp_list *list, struct rkp_err *err)
{
	u32 *next = list->items;
	u64 length = 0;

	if (rkp_check_list_length(text, RKP_LIST_SIZE, err) || rkp_check_commas(text, err))
		return -EINVAL;
	*list = (struct rkp_list){};
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		/* A length of 0 would end the list. */
		if (rkp_parse_bytes(item, 1, SZ_1G, &length, err))
			return -EINVAL;
		*next++ = length;
	}
	return 0;
}

int rkp_parse_field(const char *text, const struct rkp_field *field, void *object,
		    struct rkp_err *err)
{
	u64 min = field->min, max = rkp_field_max(field), value = 1;
	int ret = 0;

	switch (field->kind) {
	case RKP_LIST:
		return parse_lengths(text, object + field->offset, err);
	case RKP_CHOICE:
		ret = rkp_parse_choice(text, field->names, max + 1, err);
		value = ret;
		break;
	case RKP_BYTES:
		ret = rkp_parse_bytes(text, min, max, &value, err);
		break;
	case RKP_NANOSECONDS:
		ret = rkp_parse_seconds(text, min, max, &value, err);
		break;
	case RKP_NUMBER:
		/* In these two fields 0 means "not given", so the user cannot give it. */
		if (field == &rkp_spec_record.fields[RDMAKPERF_A_SPEC_ITERATIONS])
			ret = rkp_parse_number(text, 1, max, &value, err);
		else if (field == &rkp_spec_record.fields[RDMAKPERF_A_SPEC_RATE])
			ret = parse_rate(text, max, &value, err);
		else
			ret = rkp_parse_number(text, min, max, &value, err);
		break;
	default:
		break;
	}
	if (ret < 0)
		return ret;
	rkp_field_set(field, object, value);
	return 0;
}

char *rkp_next_item(char **rest, char separator)
{
	char *item = strsep(rest, (char[]){ separator, '\0' });

	if (!item)
		return NULL;
	for (char *end = item + strlen(item); end > item && isspace((u8)end[-1]);)
		*--end = '\0';
	return skip_spaces(item);
}

unsigned int rkp_split_pair(char *text, char separator, char **first, char **second)
{
	*first = rkp_next_item(&text, separator);
	*second = *first;
	if (!text)
		return 1;
	*second = rkp_next_item(&text, separator);
	return text ? 3 : 2;
}

int rkp_check_count(unsigned int count, unsigned int max, struct rkp_err *err)
{
	if (count > max)
		return rkp_usage_error(err, "a list of %u entries exceeds the limit of %u", count,
				       max);
	return 0;
}

int rkp_check_list_length(const char *text, unsigned int max, struct rkp_err *err)
{
	unsigned int count = 1;

	for (; (text = strchr(text, ',')); text++)
		count++;
	return rkp_check_count(count, max, err);
}

int rkp_check_commas(const char *text, struct rkp_err *err)
{
	for (const char *at = text; *(at += strcspn(at, DIGITS));) {
		const char *end = at + strspn(at, DIGITS);

		/* Numbers that are all padded with zeros, as in "08,09,10", are a list. */
		if (*at != '0' && !strncmp(end, ",0", 2) && isdigit((u8)end[2]))
			return rkp_usage_error(
				err,
				"'%.*s' seems to have a thousands separator; a comma "
				"separates entries, so write a number without one",
				(int)strspn(at, DIGITS ","), at);
		at = end;
	}
	return 0;
}

/* "65,536" may be one number. "64,128,256" is taken for a list, since it has powers of two. */
static bool may_be_one_number(const char *text, size_t length)
{
	size_t first = strspn(text, DIGITS);
	bool powers_of_two = true;

	if (first > 3 || *text == '0')
		return false;
	for (const char *at = text + first; at < text + length; at += 4) {
		if (strspn(at + 1, DIGITS) != 3)
			return false;
		if (!is_power_of_2(strtoul(at + 1, NULL, 10)))
			powers_of_two = false;
	}
	return !powers_of_two;
}

void rkp_note_commas(const char *text, struct rkp_strv *notes)
{
	struct rkp_err unused;

	/* A list that will be refused needs no note. */
	if (rkp_check_commas(text, &unused))
		return;
	for (const char *at = text; *(at += strcspn(at, DIGITS));) {
		size_t length = strspn(at, DIGITS ",");

		if (may_be_one_number(at, length))
			rkp_strv_add(notes,
				     "note: '%.*s' is taken as a list; if it is one number, write "
				     "it without commas",
				     (int)length, at);
		at += length;
	}
}
