// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Under a table of storage tests: how each world did its I/O, and where the time went. */
#include "report/figures.h"
#include "report/grid.h"
#include "report/print.h"
#include "report/units.h"

static const char *const registrars[ARRAY_SIZE(rkp_registrar_names)] = {
	[RDMAKPERF_REGISTRAR_FAST_REG] = "the initiator DMA-maps and fast-registers each I/O",
	[RDMAKPERF_REGISTRAR_WINDOW] =
		"user verbs have no fast registration, so the initiator binds a memory window for each I/O",
	[RDMAKPERF_REGISTRAR_REG_MR] =
		"the initiator calls ibv_reg_mr() and ibv_dereg_mr() for each I/O",
};

/* Once for a test and a variant, however many sizes it had. */
static void say(struct json_object *said, struct json_object *result, const char *text, FILE *out)
{
	struct rkp_err line;

	rkp_err_set(&line, RKP_OK, "%s on %s: %s", rkp_json_get_text(result, "test"),
		    rkp_variant_label(result).text, text);
	if (!rkp_json_get(said, line.text))
		fprintf(out, "%s\n", line.text);
	rkp_json_put_bool(said, line.text, true);
}

static void describe_io(struct json_object *said, struct json_object *result, enum rkp_op op,
			FILE *out)
{
	struct json_object *target = rkp_json_at(rkp_json_get(result, "endpoints"), 1);
	struct json_object *spec = rkp_json_get(result, "spec");

	for (size_t i = 0; i < ARRAY_SIZE(registrars); i++)
		if (registrars[i] && rkp_text_is(spec, "registrar", rkp_registrar_names[i]))
			say(said, result, registrars[i], out);
	if (op == RKP_OP_REGISTER)
		return;
	if (rkp_text_is(target, "backend", "verbs"))
		say(said, result,
		    "the target posts plain reads and writes on registered memory, where the kernel's uses rdma_rw",
		    out);
	else if (rkp_text_is(spec, "poll", "softirq"))
		say(said, result, "the target runs in a workqueue, since rdma_rw may sleep", out);
}

void rkp_print_storage_notes(struct json_object *results, FILE *out)
{
	struct json_object *said = rkp_json_object(), *result;

	rkp_json_for_each(result, i, results) {
		const struct rkp_test *test = rkp_test_of(result);

		if (test && rkp_op_is_io(test->op) && rkp_json_get(result, "messages"))
			describe_io(said, result, test->op, out);
	}
	json_object_put(said);
}

void rkp_print_breakdown(struct json_object *results, FILE *out)
{
	char heading[RKP_NAME_SIZE];
	struct json_object *result;
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", NULL });
	for (int phase = 0; phase < RKP_NR_PHASES; phase++) {
		snprintf(heading, sizeof(heading), ">%s", rkp_phase_names[phase]);
		rkp_grid_column(&grid, heading);
	}
	rkp_json_for_each(result, i, results) {
		struct json_object *times = rkp_json_get(result, "breakdown_ns");

		if (!times || rkp_text_is(result, "status", rkp_status_names[RKP_ERROR]))
			continue;
		rkp_grid_row(&grid);
		rkp_grid_cell(&grid, "%s", rkp_json_get_text(result, "test"));
		rkp_grid_cell(&grid, "%s", rkp_format_size(rkp_json_get_u64(result, "size")).text);
		rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
		for (int phase = 0; phase < RKP_NR_PHASES; phase++)
			rkp_grid_cell(&grid, "%s",
				      rkp_format_time(
					      rkp_json_get_double(times, rkp_phase_names[phase]))
					      .text);
	}
	rkp_grid_print(&grid, "\nThe mean time of an I/O at its initiator, by phase:\n", out);
}
