// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Numbers, sizes, times, choices, lists and requirements, as people type them. */
#include <ctype.h>
#include <math.h>

#include "cli/cli.h"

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
 * that follows it, or NULL if there is no number. errno tells whether it overflowed.
 */
static const char *read_digits(const char *text, u64 *value)
{
	char *end;

	text = skip_spaces(text);
	if (!isdigit((u8)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) != 0 ? 10 : 16);
	return skip_spaces(end);
}

int rkp_parse_number(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err)
{
	const char *rest = read_digits(text, value);

	if (!rest || *rest || errno || *value < min || *value > max)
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

int rkp_parse_u16(const char *text, u16 *value, struct rkp_err *err)
{
	u64 number = 0;
	int ret = rkp_parse_number(text, 1, UINT16_MAX, &number, err);

	*value = number;
	return ret;
}

int rkp_parse_bytes(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err)
{
	static const char prefixes[] = "kmgt";
	const char *unit = read_digits(text, value);
	const char *prefix = unit && *unit ? strchr(prefixes, tolower((u8)*unit)) : NULL;
	int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;

	if (prefix)
		unit += tolower((u8)unit[1]) == 'i' ? 2 : 1;
	if (!unit || (!is_word(unit, "") && !is_word(unit, "b")))
		return rkp_usage_error(err,
				       "'%s' is not a size; give a whole number of bytes, or of k, "
				       "M or G (powers of 1024), such as 4096, 4k or 4KiB",
				       text);
	if (errno || *value > max >> shift || *value << shift < min)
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

	if (field->kind == RKP_LIST)
		return parse_lengths(text, object + field->offset, err);

	/* In the first two fields 0 means "not given", so the user cannot give it. */
	if (field == &rkp_spec_record.fields[SPEC(ITERATIONS)])
		ret = rkp_parse_number(text, 1, max, &value, err);
	else if (field == &rkp_spec_record.fields[SPEC(RATE)])
		ret = parse_rate(text, max, &value, err);
	else if (field->kind == RKP_NUMBER)
		ret = rkp_parse_number(text, min, max, &value, err);
	else if (field->kind == RKP_BYTES)
		ret = rkp_parse_bytes(text, min, max, &value, err);
	else if (field->kind == RKP_NANOSECONDS)
		ret = rkp_parse_seconds(text, min, max, &value, err);
	else if (field->kind == RKP_CHOICE)
		ret = rkp_parse_choice(text, field->names, max + 1, err);
	if (ret < 0)
		return ret;
	rkp_field_set(field, object, field->kind == RKP_CHOICE ? (u64)ret : value);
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
	/* A list that will be refused needs no note. */
	if (rkp_check_commas(text, &(struct rkp_err){}))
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

/* Case matters in a unit, since b is a bit and B is a byte. */
static const struct unit {
	const char *name; /* NULL ends a row */
	double factor;
} bound_units[][11] = {
	/* clang-format off */
	[RKP_TIME] = { { "ns", 1 }, { "us", 1e3 }, { "µs", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } },
	[RKP_BANDWIDTH] = { { "kb/s", 1e3 / 8 }, { "Mb/s", 1e6 / 8 }, { "Gb/s", 1e9 / 8 },
			    { "Mbps", 1e6 / 8 }, { "Gbps", 1e9 / 8 },
			    { "B/s", 1 }, { "MB/s", 1e6 }, { "GB/s", 1e9 },
			    { "MiB/s", SZ_1M }, { "GiB/s", SZ_1G } },
	[RKP_RATE] = { { "", 1 }, { "/s", 1 }, { "k", 1e3 }, { "k/s", 1e3 },
		       { "M", 1e6 }, { "M/s", 1e6 }, { "Mpps", 1e6 } },
	[RKP_PLAIN] = { { "", 1 } },
	/* clang-format on */
};

static int parse_bound(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	const char *separator = " and one of";
	char *name;
	double number = strtod(text, &name);

	if (name == text || !isfinite(number) || number < 0)
		return rkp_usage_error(err, "'%s' does not start with a number", text);
	rkp_usage_error(err, "'%s' is not a bound for %s, which takes a number", text,
			gate->metric->name);
	for (const struct unit *unit = bound_units[gate->metric->quantity]; unit->name; unit++) {
		if (!strcmp(unit->name, name)) {
			gate->bound = number * unit->factor;
			return 0;
		}
		if (*unit->name) {
			rkp_err_append(err, "%s %s", separator, unit->name);
			separator = ",";
		}
	}
	return -EINVAL;
}

int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err)
{
	char no_spaces[128], *name = no_spaces, *sign = no_spaces;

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

	if (strchr(name, ':')) {
		int test = rkp_parse_choice(strsep(&name, ":"), rkp_test_names, RKP_NR_TESTS, err);

		if (test < 0)
			return test;
		gate->test = rkp_test_names[test];
	}
	rkp_usage_error(err, "'%s' is not one of", name);
	for (gate->metric = rkp_metrics; gate->metric->name; gate->metric++) {
		if (rkp_same_name(name, gate->metric->name))
			return parse_bound(sign + (gate->or_equal ? 2 : 1), gate, err);
		rkp_err_append(err, "%s %s", gate->metric == rkp_metrics ? "" : ",",
			       gate->metric->name);
	}
	return -EINVAL;
}
