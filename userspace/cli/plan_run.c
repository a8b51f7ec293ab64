// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running one line of a plan, and filing what it measured in the plan's document. */
#include "cli/plan.h"
#include "cli/plan_child.h"
#include "util.h"

#define CLOCK_STEP "clock_step_ns"

/* Returns the index of @element in @array, to which it is added if it is new. */
static size_t find_or_add(struct json_object *array, struct json_object *element)
{
	struct json_object *known;

	rkp_json_for_each(known, i, array)
		if (json_object_equal(known, element))
			return i;
	rkp_json_append(array, json_object_get(element));
	return rkp_json_length(array) - 1;
}

/* Each line measures the clock's step anew, which does not make its host another machine. */
static void adopt_host(struct json_object *hosts, struct json_object *host)
{
	u64 step_ns = rkp_json_get_u64(host, CLOCK_STEP);
	struct json_object *known;

	rkp_json_for_each(known, i, hosts) {
		u64 known_ns = rkp_json_get_u64(known, CLOCK_STEP);

		rkp_json_put_u64(host, CLOCK_STEP, known_ns);
		if (json_object_equal(known, host))
			return;
	}
	rkp_json_put_u64(host, CLOCK_STEP, step_ns);
	rkp_json_append(hosts, json_object_get(host));
}

static void adopt_result(struct json_object *document, struct json_object *line,
			 struct json_object *result, struct json_object *hosts)
{
	struct json_object *results = rkp_json_get(document, "results"), *end;

	rkp_json_put_u64(result, "id", rkp_json_length(results));
	rkp_json_put_u64(result, "line", rkp_json_get_u64(line, "line"));
	rkp_json_for_each(end, i, rkp_json_get(result, "endpoints"))
		rkp_json_put_u64(end, "host",
				 find_or_add(rkp_json_get(document, "hosts"),
					     rkp_json_at(hosts, rkp_json_get_u64(end, "host"))));
	rkp_json_append(rkp_json_get(line, "result_ids"),
			json_object_get(rkp_json_get(result, "id")));
	rkp_json_append(results, json_object_get(result));
}

static void adopt_requirements(struct json_object *line, struct json_object *requirements,
			       size_t first_id)
{
	struct json_object *requirement, *id;

	rkp_json_for_each(requirement, i, requirements)
		rkp_json_for_each(id, j, rkp_json_get(requirement, "missed_ids"))
			json_object_set_uint64(id, first_id + json_object_get_uint64(id));
	if (requirements)
		rkp_json_put(line, "requirements", json_object_get(requirements));
}

static void adopt(struct json_object *document, struct json_object *line, struct json_object *run)
{
	struct json_object *hosts = rkp_json_get(run, "hosts"), *element;

	adopt_requirements(line, rkp_json_get(run, "requirements"),
			   rkp_json_length(rkp_json_get(document, "results")));
	rkp_json_for_each(element, i, hosts)
		adopt_host(rkp_json_get(document, "hosts"), element);
	rkp_json_for_each(element, i, rkp_json_get(run, "results"))
		adopt_result(document, line, element, hosts);
	rkp_json_for_each(element, i, rkp_json_get(run, "warnings"))
		find_or_add(rkp_json_get(document, "warnings"), element);
}

void rkp_plan_run(struct json_object *document, struct json_object *line)
{
	u64 start_ns = rkp_clock_ns(), limit_ns = rkp_json_get_u64(line, "time_limit_ns");
	u64 deadline_ns = limit_ns ? start_ns + limit_ns : 0;
	struct json_object *command = rkp_json_get(line, "command"), *run;
	bool named = rkp_json_get(line, "backend");
	struct rkp_err ending;

	if (!named)
		rkp_json_put_text(line, "backend", "kernel");
	run = rkp_child_run(command, deadline_ns, &ending);
	/* Only what the kernel cannot do moves on: a pass on verbs must not hide its failure. */
	if (!named && ending.outcome == RKP_UNSUPPORTED && !rkp_interrupted()) {
		json_object_put(run);
		rkp_json_put_text(line, "backend", "verbs");
		rkp_json_put_text(line, "kernel_reason", ending.text);
		rkp_json_append(command, rkp_json_text("--backend=verbs"));
		run = rkp_child_run(command, deadline_ns, &ending);
	}
	json_object_object_del(line, "reason");
	rkp_json_put_err(line, &ending);
	rkp_json_put_double(line, "seconds", (double)(rkp_clock_ns() - start_ns) / NSEC_PER_SEC);
	adopt(document, line, run);
	json_object_put(run);
}
