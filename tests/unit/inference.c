// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What comparisons conclude from made-up rounds, whose true ratio is known. */
#include "report/stats.h"
#include "unit.h"

#define TRIALS 4000
#define PILOT_ROUNDS 8

/* Three standard errors of so many trials below 95 %. */
#define LEAST_COVERAGE 0.94

/* How a run's latency varies. Each is a share of it. */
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

static struct random dice;
static double figures[2][RKP_MOST_ROUNDS];

static double uniform(void)
{
	return erand48(dice.words);
}

/* By Box and Muller. */
static double normal(void)
{
	double radius = sqrt(-2 * log(1 - uniform()));

	return radius * cos(2 * M_PI * uniform());
}

static double run_once(const struct machine *machine, double *drift)
{
	double figure;

	*drift += machine->trend + machine->wander * normal();
	figure = 1000 * exp(*drift + machine->noise * normal());
	return uniform() < machine->outliers ? figure * (1.1 + 0.2 * uniform()) : figure;
}

static struct rkp_series series(int variant, unsigned int rounds)
{
	return (struct rkp_series){ figures[variant], rounds };
}

static struct rkp_interval by_turns(const struct machine *machine, double ratio,
				    unsigned int rounds)
{
	double drift = 0;

	for (unsigned int round = 0; round < rounds; round++) {
		bool first = one_in(&dice, 2);

		figures[first][round] = run_once(machine, &drift);
		figures[!first][round] = run_once(machine, &drift);
		figures[1][round] *= ratio;
	}
	return rkp_paired_interval(series(0, rounds), series(1, rounds));
}

static struct rkp_series alone(int variant, const struct machine *machine, double ratio,
			       unsigned int rounds)
{
	double drift = 0;

	for (unsigned int round = 0; round < rounds; round++)
		figures[variant][round] = ratio * run_once(machine, &drift);
	return series(variant, rounds);
}

static bool covers(struct rkp_interval interval, double ratio)
{
	return interval.low <= ratio && ratio <= interval.high;
}

struct shares {
	double covered, better, worse;
};

static struct shares try_by_turns(const struct machine *machine, double ratio, unsigned int rounds)
{
	double covered = 0, better = 0, worse = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct rkp_interval interval = by_turns(machine, ratio, rounds);

		covered += covers(interval, ratio);
		better += !strcmp(rkp_verdict(interval, true), "better");
		worse += !strcmp(rkp_verdict(interval, true), "worse");
	}
	return (struct shares){ covered / TRIALS, better / TRIALS, worse / TRIALS };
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
	dice = random_seeded(1);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++)
		for (size_t r = 0; r < ARRAY_SIZE(round_counts); r++)
			assert_between(try_by_turns(machines[m], 1.25, round_counts[r]).covered,
				       LEAST_COVERAGE, 0.98);
}

static void equal_variants_seldom_have_a_winner(void **state)
{
	dice = random_seeded(2);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++) {
		for (size_t r = 0; r < ARRAY_SIZE(round_counts); r++) {
			struct shares shares = try_by_turns(machines[m], 1, round_counts[r]);

			assert_between(shares.better + shares.worse, 0, 0.05);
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

	dice = random_seeded(3);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct shares shares = try_by_turns(examples[i].machine, 1.1, examples[i].rounds);

		assert_between(shares.worse, examples[i].power, 1);
		assert_between(shares.better, 0, 0);
	}
}

/* Without drift, which rounds that do not run by turns cannot cancel. */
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

	dice = random_seeded(4);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		double covered = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			struct rkp_series base =
				alone(0, examples[i].base, 1, examples[i].base_rounds);
			struct rkp_series other =
				alone(1, examples[i].other, 1.25, examples[i].other_rounds);

			covered += covers(rkp_unpaired_interval(base, other), 1.25);
		}
		assert_between(covered / TRIALS, LEAST_COVERAGE, 0.985);
	}
}

/*
 * The logarithms' means are 0.3 and 0.7, with variances of 0.025 / 5 and 0.14 / 6.
 * That gives 6.97 degrees of freedom, and t for 6 is 2.4469.
 */
static void the_unpaired_interval_is_welchs(void **state)
{
	double reach = 2.4469 * sqrt(0.025 / 5 + 0.14 / 6);
	struct rkp_interval interval;

	for (int i = 0; i < 6; i++) {
		figures[0][i] = exp(0.1 * (i + 1));
		figures[1][i] = exp(0.2 * (i + 1));
	}
	interval = rkp_unpaired_interval(series(0, 5), series(1, 6));
	assert_near(interval.low, exp(0.4 - reach), 0.0001);
	assert_near(interval.high, exp(0.4 + reach), 0.0001);
	assert_true(isnan(rkp_unpaired_interval(series(0, 1), series(1, 6)).low));
}

static unsigned int rounds_after_pilot(const struct machine *machine, double precision)
{
	by_turns(machine, 1, PILOT_ROUNDS);
	return rkp_rounds_for(series(0, PILOT_ROUNDS), series(1, PILOT_ROUNDS), precision);
}

/* A pilot is short, so one interval may be well off. This is their geometric mean. */
static double typical_reach(const struct machine *machine, double precision)
{
	const int trials = TRIALS / 10;
	double sum = 0;

	for (int trial = 0; trial < trials; trial++) {
		struct rkp_interval interval =
			by_turns(machine, 1, rounds_after_pilot(machine, precision));

		sum += log(sqrt(interval.high / interval.low) - 1);
	}
	return exp(sum / trials);
}

static void a_pilot_leads_to_about_the_precision_asked_for(void **state)
{
	dice = random_seeded(5);
	for (size_t m = 0; m < ARRAY_SIZE(machines); m++) {
		assert_between(typical_reach(machines[m], 0.01) / 0.01, 0.8, 1.15);
		assert_between(typical_reach(machines[m], 0.02) / 0.02, 0.8, 1.15);
	}
	assert_int_equal(rounds_after_pilot(&steady, 0.5), RKP_FEWEST_ROUNDS);
	assert_int_equal(rounds_after_pilot(&steady, 0.0001), RKP_MOST_ROUNDS);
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
