// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Percentiles, moments and confidence intervals. */
#include <math.h>

#include "report/document.h"

/* Two results that differ by less than this are called the same. */
#define SAME_WITHIN 0.01

const unsigned int rkp_per_milles[RKP_NR_PERCENTILES] = { 500, 900, 990, 999, 1000 };

/* Returns the nearest-rank percentile, to within the width of its bucket. */
double rkp_percentile(const struct rkp_histogram *histogram, const struct rkp_counters *counters,
		      unsigned int per_mille)
{
	u64 samples = counters->samples, seen = 0;
	u64 rank = samples / 1000 * per_mille + (samples % 1000 * per_mille + 999) / 1000;

	for (u32 i = 0; samples && i < RKP_NR_BUCKETS; i++) {
		seen += histogram->counts[i];
		if (seen && seen >= rank)
			return (double)min(max(rkp_bucket_middle(i), counters->min_ns),
					   counters->max_ns);
	}
	return NAN;
}

double rkp_mean(const struct rkp_counters *counters)
{
	return counters->samples ? (double)counters->sum_ns / (double)counters->samples : NAN;
}

/*
 * Returns the population standard deviation. The sum of squares is first shifted to the integer
 * part of the mean, which is exact, so that no digit is lost to cancellation.
 */
double rkp_stdev(const struct rkp_counters *counters)
{
	long double squares = ldexpl(counters->squares_high, 64);
	u64 count = counters->samples, quotient, rest;

	if (!count)
		return NAN;
	quotient = counters->sum_ns / count;
	rest = counters->sum_ns % count;
	squares = fmal(-(long double)quotient, counters->sum_ns, squares);
	squares = squares + counters->squares_low - (long double)quotient * rest;
	return (double)sqrtl(fmaxl(squares - (long double)rest * rest / count, 0) / count);
}

double rkp_rate(double amount, u64 elapsed_ns)
{
	return elapsed_ns ? amount * NSEC_PER_SEC / (double)elapsed_ns : NAN;
}

/* Returns Student's t for a two-sided 95 % interval. The series is accurate to 0.05 %. */
static double t_quantile(unsigned int degrees)
{
	static const double table[] = { 12.706, 4.303, 3.182, 2.776, 2.571,
					2.447,	2.365, 2.306, 2.262, 2.228 };
	double n = degrees;

	if (degrees <= ARRAY_SIZE(table))
		return table[degrees - 1];
	return 1.959964 + 2.372272 / n + 2.822499 / (n * n) + 2.555849 / (n * n * n);
}

struct moments {
	double mean;
	double variance; /* of the mean */
};

/*
 * The moments are those of the logarithms, so that swapping two variants gives the reciprocal.
 * @divisors may be NULL. The variance of a single value is NAN.
 */
static struct moments log_moments(const double *values, const double *divisors, unsigned int count)
{
	double mean = 0, squares = 0;

	for (unsigned int i = 0; i < count; i++) {
		double value = log(values[i] / (divisors ? divisors[i] : 1)), step = value - mean;

		mean += step / (i + 1);
		squares += step * (value - mean);
	}
	return (struct moments){ mean, count > 1 ? squares / (count - 1) / count : NAN };
}

static struct rkp_ci t_interval(double mean, double variance, unsigned int degrees)
{
	double half_width = t_quantile(max(degrees, 1U)) * sqrt(variance);

	return (struct rkp_ci){ exp(mean - half_width), exp(mean + half_width) };
}

struct rkp_ci rkp_ci_of_mean(struct rkp_series rounds)
{
	struct moments own = log_moments(rounds.values, NULL, rounds.count);

	return t_interval(own.mean, own.variance, rounds.count - 1);
}

/* Interleaved rounds see the same drift, which cancels in the ratio of each pair. */
struct rkp_ci rkp_ci_paired(struct rkp_series base, struct rkp_series other)
{
	unsigned int pairs = min(base.count, other.count);
	struct moments ratio = log_moments(other.values, base.values, pairs);

	return t_interval(ratio.mean, ratio.variance, pairs - 1);
}

/* These are the degrees of freedom of Welch's interval, rounded down. */
static unsigned int welch_degrees(struct moments a, unsigned int a_count, struct moments b,
				  unsigned int b_count)
{
	double degrees = pow(a.variance + b.variance, 2) /
			 (pow(a.variance, 2) / (a_count - 1) + pow(b.variance, 2) / (b_count - 1));

	return degrees >= 1 ? (unsigned int)(degrees + 0.000001) : 1;
}

struct rkp_ci rkp_ci_unpaired(struct rkp_series base, struct rkp_series other)
{
	struct moments a = log_moments(base.values, NULL, base.count);
	struct moments b = log_moments(other.values, NULL, other.count);

	return t_interval(b.mean - a.mean, a.variance + b.variance,
			  welch_degrees(a, base.count, b, other.count));
}

static struct moments plain_moments(struct rkp_series series)
{
	double mean = 0, squares = 0, count = series.count;

	for (unsigned int i = 0; i < series.count; i++)
		mean += series.values[i] / count;
	for (unsigned int i = 0; i < series.count; i++)
		squares += pow(series.values[i] - mean, 2);
	return (struct moments){ mean, count > 1 ? squares / (count - 1) / count : NAN };
}

/* A cost may be 0, so it has no logarithm. */
struct rkp_ci rkp_ci_difference(struct rkp_series base, struct rkp_series other)
{
	struct moments a = plain_moments(base), b = plain_moments(other);
	double half_width = t_quantile(welch_degrees(a, base.count, b, other.count)) *
			    sqrt(a.variance + b.variance);

	return (struct rkp_ci){ b.mean - a.mean - half_width, b.mean - a.mean + half_width };
}

/* This is Stein's two-stage rule: the pilot's own t allows for its uncertain variance. */
unsigned int rkp_rounds_for(struct rkp_series base, struct rkp_series other, double precision)
{
	struct rkp_ci pilot = rkp_ci_paired(base, other);
	double rounds =
		ceil(base.count * pow(log(pilot.high / pilot.low) / 2 / log1p(precision), 2));

	return (unsigned int)fmax(fmin(rounds, RKP_MAX_PRECISION_ROUNDS), RKP_MIN_PRECISION_ROUNDS);
}

const char *rkp_ci_verdict(struct rkp_ci ratio, bool lower_is_better)
{
	if (ratio.high < 1 - SAME_WITHIN)
		return lower_is_better ? "better" : "worse";
	if (ratio.low > 1 + SAME_WITHIN)
		return lower_is_better ? "worse" : "better";
	if (ratio.low >= 1 - SAME_WITHIN && ratio.high <= 1 + SAME_WITHIN)
		return "same";
	return "unclear";
}
