// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What comparisons conclude from made-up rounds, whose true ratio is known. */
#include "report/document.h"
#include "unit.h"

#define TRIALS 4000
#define PILOT_ROUNDS 8

/* This is 95 %, less three standard errors of that many trials. */
#define MIN_COVERAGE 0.94

/* How a run's latency varies. Each member is a fraction. */
struct machine {
	double noise; /* the deviation of a run */
	double wander; /* the deviation of the drift's step from one run to the next */
	double trend; /* the mean of that step */
	double outliers; /* of the runs; each is 10 to 30 % slower */
};

static const struct machine steady = { .noise = 0.03 };
static const struct machine drifting = { 0.03, 0.01, 0.02, 0 };
static const struct machine spiky = { .noise = 0.03, .outliers = 0.05 };
static const struct machine rough = { 0.03, 0.01, 0.01, 0.05 };

static struct random rng;
static double latencies[2][RKP_MAX_PRECISION_ROUNDS];

static double uniform(void)
{
	return erand48(rng.words);
}

/* This is the Box-Muller transform. */
static double normal(void)
{
	double radius = sqrt(-2 * log(1 - uniform()));

	return radius * cos(2 * M_PI * uniform());
}

static double run_once(const struct machine *machine, double *drift)
{
	double latency;

	*drift += machine->trend + machine->wander * normal();
	latency = 1000 * exp(*drift + machine->noise * normal());
	return uniform() < machine->outliers ? latency * (1.1 + 0.2 * uniform()) : latency;
}

static struct rkp_series series(int variant, unsigned int rounds)
{
	return (struct rkp_series){ latencies[variant], rounds };
}

static struct rkp_ci interleaved(const struct machine *machine, double ratio, unsigned int rounds)
{
	double drift = 0;

	for (unsigned int round = 0; round < rounds; round++) {
		bool first = one_in(&rng, 2);

		latencies[first][round] = run_once(machine, &drift);
		latencies[!first][round] = run_once(machine, &drift);
		latencies[1][round] *= ratio;
	}
	return rkp_ci_paired(series(0, rounds), series(1, rounds));
}

static struct rkp_series alone(int variant, const struct machine *machine, double ratio,
			       unsigned int rounds)
{
	double drift = 0;

	for (unsigned int round = 0; round < rounds; round++)
		latencies[variant][round] = ratio * run_once(machine, &drift);
	return series(variant, rounds);
}

static bool covers(struct rkp_ci interval, double ratio)
{
	return interval.low <= ratio && ratio <= interval.high;
}

struct fractions {
	double covered, better, worse;
};

static struct fractions try_interleaved(const struct machine *machine, double ratio,
					unsigned int rounds)
{
	double covered = 0, better = 0, worse = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct rkp_ci interval = interleaved(machine, ratio, rounds);

		covered += covers(interval, ratio);
		better += !strcmp(rkp_ci_verdict(interval, true), "better");
		worse += !strcmp(rkp_ci_verdict(interval, true), "worse");
	}
	return (struct fractions){ covered / TRIALS, better / TRIALS, worse / TRIALS };
}

#define assert_between(value, least, most) check_between(value, least, most, __LINE__)

static void check_between(double value, double least, double most, int line)
{
	if (value >= least && value <= most)
		return;
	print_error("%g is not from %g to %g\n", value, least, most);
	_fail(__FILE__, line);
}

static const struct machine *const machines[] = { &steady, &drifting, &spiky, &rough };
static const unsigned int round_counts[] = { 3, 8, 20 };

static void the_paired_interval_covers_the_true_ratio(void **state)
{
	rng = random_seeded(1);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++)
		for (size_t r = 0; r < ARRAY_SIZE(round_counts); r++)
			assert_between(try_interleaved(machines[m], 1.25, round_counts[r]).covered,
				       MIN_COVERAGE, 0.98);
}

static void equal_variants_seldom_have_a_winner(void **state)
{
	rng = random_seeded(2);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++) {
		for (size_t r = 0; r < ARRAY_SIZE(round_counts); r++) {
			struct fractions fractions =
				try_interleaved(machines[m], 1, round_counts[r]);

			assert_between(fractions.better + fractions.worse, 0, 0.05);
		}
	}
}

static void a_tenth_more_latency_is_found(void **state)
{
	static const struct {
		const struct machine *machine;
		unsigned int rounds;
		double power;
	} examples[] = {
		{ &steady, 8, 0.98 },
		{ &drifting, 8, 0.95 },
		{ &rough, 8, 0.7 },
		{ &rough, 20, 0.97 },
	};

	rng = random_seeded(3);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct fractions fractions =
			try_interleaved(examples[i].machine, 1.1, examples[i].rounds);

		assert_between(fractions.worse, examples[i].power, 1);
		assert_between(fractions.better, 0, 0);
	}
}

/* These machines do not drift, because only interleaved rounds can cancel that. */
static void the_unpaired_interval_covers_the_true_ratio(void **state)
{
	static const struct machine noisy = { .noise = 0.12 };
	static const struct {
		const struct machine *base, *other;
		unsigned int base_rounds, other_rounds;
	} examples[] = {
		{ &steady, &steady, 3, 3 }, { &steady, &steady, 8, 8 }, { &spiky, &spiky, 8, 8 },
		{ &spiky, &spiky, 20, 20 }, { &steady, &noisy, 20, 5 }, { &steady, &noisy, 5, 20 },
	};

	rng = random_seeded(4);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		double covered = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			struct rkp_series base =
				alone(0, examples[i].base, 1, examples[i].base_rounds);
			struct rkp_series other =
				alone(1, examples[i].other, 1.25, examples[i].other_rounds);

			covered += covers(rkp_ci_unpaired(base, other), 1.25);
		}
		assert_between(covered / TRIALS, MIN_COVERAGE, 0.985);
	}
}

/*
 * The logarithms' means are 0.3 and 0.7, with variances of 0.025 / 5 and 0.14 / 6.
 * That gives 6.97 degrees of freedom, and t for 6 is 2.4469.
 */
static void the_unpaired_interval_is_welchs(void **state)
{
	double half_width = 2.4469 * sqrt(0.025 / 5 + 0.14 / 6);
	struct rkp_ci interval;

	for (int i = 0; i < 6; i++) {
		latencies[0][i] = exp(0.1 * (i + 1));
		latencies[1][i] = exp(0.2 * (i + 1));
	}
	interval = rkp_ci_unpaired(series(0, 5), series(1, 6));
	assert_near(interval.low, exp(0.4 - half_width), 0.0001);
	assert_near(interval.high, exp(0.4 + half_width), 0.0001);
	assert_true(isnan(rkp_ci_unpaired(series(0, 1), series(1, 6)).low));
}

static unsigned int rounds_after_pilot(const struct machine *machine, double precision)
{
	interleaved(machine, 1, PILOT_ROUNDS);
	return rkp_rounds_for(series(0, PILOT_ROUNDS), series(1, PILOT_ROUNDS), precision);
}

/* A pilot is short, so one interval may be well off. This is their geometric mean. */
static double typical_half_width(const struct machine *machine, double precision)
{
	const int trials = TRIALS / 10;
	double sum = 0;

	for (int trial = 0; trial < trials; trial++) {
		struct rkp_ci interval =
			interleaved(machine, 1, rounds_after_pilot(machine, precision));

		sum += log(sqrt(interval.high / interval.low) - 1);
	}
	return exp(sum / trials);
}

static void a_pilot_leads_to_about_the_precision_asked_for(void **state)
{
	rng = random_seeded(5);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++) {
		assert_between(typical_half_width(machines[m], 0.01) / 0.01, 0.8, 1.15);
		assert_between(typical_half_width(machines[m], 0.02) / 0.02, 0.8, 1.15);
	}
	assert_int_equal(rounds_after_pilot(&steady, 0.5), RKP_MIN_PRECISION_ROUNDS);
	assert_int_equal(rounds_after_pilot(&steady, 0.0001), RKP_MAX_PRECISION_ROUNDS);
}

static const unit_test tests[] = {
	cmocka_unit_test(the_paired_interval_covers_the_true_ratio),
	cmocka_unit_test(equal_variants_seldom_have_a_winner),
	cmocka_unit_test(a_tenth_more_latency_is_found),
	cmocka_unit_test(the_unpaired_interval_covers_the_true_ratio),
	cmocka_unit_test(the_unpaired_interval_is_welchs),
	cmocka_unit_test(a_pilot_leads_to_about_the_precision_asked_for),
};

TOPIC("inference", tests)
