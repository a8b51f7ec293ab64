// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Error values, and formatting of text that is safe to print. */
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

#include "util.h"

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

static int to_errno(enum rkp_outcome outcome)
{
	switch (outcome) {
	case RKP_USAGE:
		return -EINVAL;
	case RKP_UNSUPPORTED:
		return -EOPNOTSUPP;
	case RKP_INTERRUPTED:
		return -EINTR;
	default:
		return -EIO;
	}
}

static bool is_printable(wchar_t c)
{
	/* Bidirectional controls can make a line read as something else. */
	return iswprint(c) && !(c >= 0x202a && c <= 0x202e) && !(c >= 0x2066 && c <= 0x2069);
}

void rkp_copy_printable(char *dst, size_t size, const char *src)
{
	const char *end = src + strlen(src);
	size_t used = 0;

	while (src < end) {
		mbstate_t state = {};
		wchar_t c;
		size_t len = mbrtowc(&c, src, end - src, &state);
		bool printable = len <= (size_t)(end - src) && is_printable(c);

		if (!printable)
			len = 1;
		if (used + len >= size)
			break;
		memcpy(dst + used, printable ? src : "?", len);
		used += len;
		src += len;
	}
	dst[used] = '\0';
}

/* The arguments may point into @buf. */
__printf(3, 0) static void format_printable(char *buf, size_t size, const char *fmt, va_list args)
{
	char raw[2 * RKP_TEXT_SIZE];

	vsnprintf(raw, sizeof(raw), fmt, args);
	rkp_copy_printable(buf, size, raw);
}

void rkp_strcatf(char *buf, size_t size, const char *fmt, ...)
{
	size_t used = strlen(buf);
	va_list args;

	va_start(args, fmt);
	format_printable(buf + used, size - used, fmt, args);
	va_end(args);
}

void rkp_log(const char *fmt, ...)
{
	char line[2 * RKP_TEXT_SIZE], *detail = line;
	va_list args;

	va_start(args, fmt);
	format_printable(line, sizeof(line), fmt, args);
	va_end(args);
	while ((detail = strstr(detail, RKP_DETAIL))) {
		memset(detail, ' ', strlen(RKP_DETAIL));
		*detail = '\n';
	}
	fprintf(stderr, "rdmakperf: %s\n", line);
}

int rkp_err_set(struct rkp_err *err, enum rkp_outcome outcome, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	format_printable(err->text, sizeof(err->text), fmt, args);
	va_end(args);
	err->outcome = outcome;
	return to_errno(outcome);
}

int rkp_err_append(struct rkp_err *err, const char *fmt, ...)
{
	size_t used = strlen(err->text);
	va_list args;

	va_start(args, fmt);
	format_printable(err->text + used, sizeof(err->text) - used, fmt, args);
	va_end(args);
	return to_errno(err->outcome);
}

int rkp_err_errno(struct rkp_err *err, int ret, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	format_printable(err->text, sizeof(err->text), fmt, args);
	va_end(args);
	err->outcome = RKP_ERROR;
	rkp_err_append(err, ": %s", strerror(-ret));
	return ret;
}

void *rkp_nofail(void *ptr)
{
	if (!ptr) {
		rkp_log("out of memory");
		exit(rkp_exit_status(RKP_ERROR));
	}
	return ptr;
}
