// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <math.h>
#include <stdio.h>

#include "report/units.h"

/* Exact, since a size is a setting and not a measurement. */
struct rkp_text rkp_format_size(u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	struct rkp_text result;
	size_t unit = 0;

	for (; bytes && !(bytes % 1024) && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	snprintf(result.text, sizeof(result.text), "%llu %s", bytes, units[unit]);
	return result;
}

static struct rkp_text scale(double value, const char *const *units)
{
	struct rkp_text result;

	if (isnan(value))
		return (struct rkp_text){ "-" };
	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s", (value < 99.95) + (value < 9.995),
		 value, *units);
	return result;
}

struct rkp_text rkp_format_time(double ns)
{
	return scale(ns, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

struct rkp_text rkp_format_bandwidth(double bytes_per_s)
{
	return scale(8 * bytes_per_s, (const char *const[]){ "b/s", "kb/s", "Mb/s", "Gb/s", NULL });
}

struct rkp_text rkp_format_rate(double per_s)
{
	return scale(per_s, (const char *const[]){ "/s", "k/s", "M/s", NULL });
}

/* With two decimals, or as many as two significant digits need. */
struct rkp_text rkp_format_ratio(double ratio)
{
	struct rkp_text result;
	int decimals;

	if (!isfinite(ratio) || ratio <= 0)
		return (struct rkp_text){ "-" };
	decimals = ratio < 0.1 ? (int)ceil(-log10(ratio)) + 1 : 2;
	if (ratio < 0.000001 || ratio > 1e6)
		snprintf(result.text, sizeof(result.text), "%.1e", ratio);
	else
		snprintf(result.text, sizeof(result.text), "%.*f", decimals, ratio);
	return result;
}
