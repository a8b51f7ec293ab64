/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Figures as people read them: three significant digits and a unit. */
#ifndef RKP_REPORT_UNITS_H
#define RKP_REPORT_UNITS_H

#include "env.h"

struct rkp_text {
	char text[48];
};

struct rkp_text rkp_format_size(u64 bytes);
struct rkp_text rkp_format_time(double ns);
struct rkp_text rkp_format_bandwidth(double bytes_per_s);
struct rkp_text rkp_format_ratio(double ratio);
struct rkp_text rkp_format_rate(double per_s);

#endif /* RKP_REPORT_UNITS_H */
