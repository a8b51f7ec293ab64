// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A latency distribution, drawn in text. */
#include <math.h>

#include "report/print.h"
#include "report/shrink.h"
#include "report/units.h"

#define MAX_ROWS 24
#define WIDTH 50

static double bucket_ns(struct json_object *bucket)
{
	return fmax(rkp_json_to_double(rkp_json_at(bucket, 0)), 0.5);
}

/* Rows are even on a logarithmic scale, as a tail can be a thousand times the median. */
static void draw(struct json_object *buckets, FILE *out)
{
	double counts[MAX_ROWS] = {}, least = INFINITY, most = 0, tallest = 0, total = 0, seen = 0,
	       step;
	struct json_object *bucket;

	rkp_json_for_each(bucket, i, buckets) {
		least = fmin(least, bucket_ns(bucket));
		most = fmax(most, bucket_ns(bucket));
	}
	/* No finer than three digits can tell apart. */
	step = fmax(log(most / least) / MAX_ROWS, 0.02);
	rkp_json_for_each(bucket, i, buckets) {
		int row = (int)fmin(log(bucket_ns(bucket) / least) / step, MAX_ROWS - 1);
		double count = (double)json_object_get_uint64(rkp_json_at(bucket, 1));

		counts[row] += count;
		total += count;
		tallest = fmax(tallest, counts[row]);
	}
	for (int row = 0; row < MAX_ROWS && seen < total; row++) {
		seen += counts[row];
		fprintf(out, "%9s %10.0f %7.2f%% ", rkp_format_time(least * exp(row * step)).text,
			counts[row], 100 * seen / total);
		/* Any sample at all shows. */
		for (int i = 0; i < ceil(WIDTH * counts[row] / tallest); i++)
			fputc('#', out);
		fputc('\n', out);
	}
}

void rkp_print_histograms(struct json_object *document, FILE *out)
{
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		struct json_object *buckets = rkp_unfold(rkp_json_get(result, "histogram"));

		if (rkp_json_length(buckets)) {
			fprintf(out, "\n%s\n%9s %10s %8s\n", rkp_label(result).text, "from",
				"samples", "so far");
			draw(buckets, out);
		}
		json_object_put(buckets);
	}
}
