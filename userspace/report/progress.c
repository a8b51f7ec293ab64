// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/progress.h"
#include "report/units.h"

#define REDRAW_NS (200 * NSEC_PER_MSEC)
#define ERASE_LINE "\r\033[K"

void rkp_progress_init(struct rkp_progress *progress, unsigned int total)
{
	*progress = (struct rkp_progress){ .total = total };
	progress->enabled = isatty(STDERR_FILENO);
}

void rkp_progress_show(struct rkp_progress *progress, const struct rkp_counters *counters)
{
	const struct rkp_result *result = progress->result;
	struct winsize window = {};
	char line[256];

	if (!progress->enabled || rkp_clock_ns() - progress->shown_ns < REDRAW_NS)
		return;
	progress->shown_ns = rkp_clock_ns();
	snprintf(line, sizeof(line), "[%u/%u] %s %s on %s, round %u of %u: %llu messages",
		 progress->done + 1, progress->total, rkp_test_names[result->spec.test],
		 rkp_format_size(result->spec.size).text, result->name, result->nr_rounds + 1,
		 result->planned_rounds, result->messages + counters->messages);
	/* A line that wraps cannot be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, ERASE_LINE "%.*s", (window.ws_col ?: 80) - 1, line);
}

void rkp_progress_clear(struct rkp_progress *progress)
{
	if (progress->shown_ns)
		fputs(ERASE_LINE, stderr);
}
