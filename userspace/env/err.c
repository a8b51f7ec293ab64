// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Error values, formatting of text that is safe to print, and arrays of strings. */
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

#include "util.h"

const char *const rkp_status_names[RKP_NR_STATUSES] = {
	"ok", "failed", "unsupported", "error", "interrupted",
};

static const struct {
	int exit_status;
	int error;
} outcomes[] = {
	[RKP_OK] = { 0, -EIO },	      [RKP_FAILED] = { 1, -EIO },
	[RKP_USAGE] = { 2, -EINVAL }, [RKP_UNSUPPORTED] = { 3, -EOPNOTSUPP },
	[RKP_ERROR] = { 4, -EIO },    [RKP_INTERRUPTED] = { 4, -EINTR },
};

int rkp_exit_status(enum rkp_outcome outcome)
{
	return outcomes[outcome].exit_status;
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

bool rkp_quiet;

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
	return outcomes[outcome].error;
}

int rkp_err_append(struct rkp_err *err, const char *fmt, ...)
{
	size_t used = strlen(err->text);
	va_list args;

	va_start(args, fmt);
	format_printable(err->text + used, sizeof(err->text) - used, fmt, args);
	va_end(args);
	return outcomes[err->outcome].error;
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

char *rkp_strv_add(struct rkp_strv *strv, const char *fmt, ...)
{
	char *item;
	va_list ap;

	va_start(ap, fmt);
	if (vasprintf(&item, fmt, ap) < 0)
		item = NULL;
	va_end(ap);

	strv->items = rkp_nofail(reallocarray(strv->items, strv->count + 2, sizeof(*strv->items)));
	strv->items[strv->count++] = rkp_nofail(item);
	strv->items[strv->count] = NULL;
	return item;
}

void rkp_strv_clear(struct rkp_strv *strv)
{
	while (strv->count)
		free(strv->items[--strv->count]);
	free(strv->items);
	strv->items = NULL;
}
