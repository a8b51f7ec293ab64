// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

#include "problem.h"

const char *const rkp_status_names[RKP_NR_STATUSES] = {
	"ok", "failed", "unsupported", "error", "interrupted",
};

int rkp_exit_status(enum rkp_outcome outcome)
{
	static const int statuses[] = {
		[RKP_OK] = 0,	       [RKP_FAILED] = 1, [RKP_USAGE] = 2,
		[RKP_UNSUPPORTED] = 3, [RKP_ERROR] = 4,	 [RKP_INTERRUPTED] = 4,
	};

	return statuses[outcome];
}

static bool is_printable(wchar_t character)
{
	/* Bidirectional controls can make a line read as something else. */
	return iswprint(character) && !(character >= 0x202a && character <= 0x202e) &&
	       !(character >= 0x2066 && character <= 0x2069);
}

/* Whatever is not a printable character becomes a question mark. */
void rkp_copy_printable(char *to, size_t size, const char *from)
{
	const char *end = from + strlen(from);
	size_t used = 0;

	while (from < end) {
		mbstate_t state = {};
		wchar_t character;
		size_t length = mbrtowc(&character, from, end - from, &state);
		bool good = length <= (size_t)(end - from) && is_printable(character);

		length = good ? length : 1;
		if (used + length >= size)
			break;
		memcpy(to + used, good ? from : "?", length);
		used += length;
		from += length;
	}
	to[used] = '\0';
}

__printf(3, 0) static void format_printable(char *to, size_t size, const char *format,
					    va_list arguments)
{
	char raw[2 * sizeof_field(struct rkp_problem, text)];

	vsnprintf(raw, sizeof(raw), format, arguments);
	rkp_copy_printable(to, size, raw);
}

int rkp_problem(struct rkp_problem *problem, enum rkp_outcome outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	format_printable(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	problem->outcome = outcome;
	return -1;
}

int rkp_problem_add(struct rkp_problem *problem, const char *format, ...)
{
	size_t used = strlen(problem->text);
	va_list arguments;

	va_start(arguments, format);
	format_printable(problem->text + used, sizeof(problem->text) - used, format, arguments);
	va_end(arguments);
	return -1;
}

/* One line on standard error. */
void rkp_say(const char *format, ...)
{
	char line[2 * sizeof_field(struct rkp_problem, text)];
	va_list arguments;

	va_start(arguments, format);
	format_printable(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "rdmakperf: %s\n", line);
}

void *rkp_must(void *allocation)
{
	if (!allocation) {
		rkp_say("out of memory");
		exit(rkp_exit_status(RKP_ERROR));
	}
	return allocation;
}
