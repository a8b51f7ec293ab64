// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a result says about its links: their rates and drivers, and how much of them it used. */
#include <math.h>

#include "report/document.h"

#define MAX_LINES 8
#define BITS_PER_MEGABIT 1e6

static void put_rate(struct json_object *json, u32 link_mbps)
{
	if (link_mbps)
		rkp_json_put_double(json, "link_gbps", (double)link_mbps / 1000);
}

struct json_object *rkp_port_to_json(const struct rkp_port *port)
{
	struct json_object *json = rkp_json_from_record(&rkp_port_record, port);
	static const char unpublished[] = "link_mbps";

	json_object_object_del(json, unpublished);
	put_rate(json, port->link_mbps);
	return json;
}

void rkp_put_link(struct json_object *ep, const struct rkp_rank_info *info)
{
	struct json_object *driver = NULL, *list;
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_driver_record) {
		const char *value = (const char *)&info->driver + field->offset;

		if (!*value)
			continue;
		if (!driver)
			driver = rkp_json_put(ep, "driver", rkp_json_object());
		rkp_json_put_text(driver, field->name, value);
	}

	if (!info->passed_over.count)
		return;
	list = rkp_json_put(ep, "passed_over", rkp_json_array());
	for (u32 i = 0; i < info->passed_over.count; i++) {
		const struct rkp_unused_port *port = &info->passed_over.ports[i];
		struct json_object *json = rkp_json_append(list, rkp_json_object());

		rkp_json_put_text(json, "device", port->device);
		rkp_json_put_u64(json, "port", port->port);
		put_rate(json, port->link_mbps);
		rkp_json_put_text(json, "reason", port->reason);
	}
}

/* A server counts as a host of its own even on this machine, where its GID gives it away. */
static bool is_on_port_of(const struct rkp_rank_info *a, const struct rkp_rank_info *b)
{
	return rkp_is_same_port(&a->port, &b->port) &&
	       (a->host == b->host || !memcmp(a->port.gid, b->port.gid, sizeof(a->port.gid)));
}

static u64 messages_between(const struct rkp_result *result, u32 from, u32 to)
{
	u64 sent = result->ranks[from].counters.messages;
	u64 reads = min(result->ranks[0].counters.reads, result->messages);

	if (rkp_spec_test(&result->spec)->mixes)
		return from ? reads : result->messages - reads;
	if (result->matrix)
		return result->matrix[from * result->spec.ranks + to].messages;
	if (!result->spec.bidirectional)
		return from ? 0 : result->messages;
	return sent - min(sent, result->ranks[to].counters.lost);
}

/* Returns the payload's share of the busiest direction of the busiest link, or 0 if it has none. */
static double link_share(const struct rkp_result *result)
{
	u32 ranks = result->spec.ranks, port_of[RDMAKPERF_MAX_RANKS] = {};
	u64 out[RDMAKPERF_MAX_RANKS] = {}, in[RDMAKPERF_MAX_RANKS] = {};
	double share = 0;

	for (u32 rank = 0; rank < ranks; rank++) {
		const struct rkp_rank_info *info = &result->info[rank];

		if (info->port.software_provider || !info->port.link_mbps)
			return 0;
		while (!is_on_port_of(&result->info[port_of[rank]], info))
			port_of[rank]++;
	}
	for (u32 from = 0; from < ranks; from++) {
		for (u32 to = 0; to < ranks; to++) {
			if (port_of[from] == port_of[to])
				continue;
			out[port_of[from]] += messages_between(result, from, to);
			in[port_of[to]] += messages_between(result, from, to);
		}
	}
	for (u32 rank = 0; rank < ranks; rank++) {
		double bits = 8.0 * (double)max(out[rank], in[rank]) * result->spec.size;

		share = fmax(share, rkp_rate(bits, result->elapsed_ns) / BITS_PER_MEGABIT /
					    result->info[rank].port.link_mbps);
	}
	return share;
}

void rkp_put_link_share(struct json_object *json, const struct rkp_result *result)
{
	double share;

	/* An interrupted flood has no matrix for its last round. */
	if (rkp_test_is_latency(result->spec.test) || !rkp_json_get(json, "bytes_per_s") ||
	    (rkp_spec_test(&result->spec)->flood && result->partial))
		return;
	share = link_share(result);
	if (share > 0)
		rkp_json_put_double(json, "link_share", share);
}

void rkp_grid_bandwidth(struct rkp_grid *grid, struct json_object *result, const char *bandwidth)
{
	double percent = 100 * rkp_json_get_double(result, "link_share");

	if (percent >= 10)
		rkp_grid_cell(grid, "%s (%.0f%% of link)", bandwidth, percent);
	else if (percent > 0)
		rkp_grid_cell(grid, "%s (%.2g%% of link)", bandwidth, percent);
	else
		rkp_grid_cell(grid, "%s", bandwidth);
}

static void append_port(char *line, struct json_object *port)
{
	double gbps = rkp_json_get_double(port, "link_gbps");

	rkp_strcatf(line, RKP_TEXT_SIZE, "%s port %llu", rkp_json_get_text(port, "device"),
		    rkp_json_get_u64(port, "port"));
	if (gbps > 0)
		rkp_strcatf(line, RKP_TEXT_SIZE, ", %g Gb/s", gbps);
}

static void print_line(struct json_object *seen, const char *line, FILE *out)
{
	if (json_object_object_length(seen) < MAX_LINES && rkp_set_add(seen, line))
		fprintf(out, "%s\n", line);
}

static void print_driver(struct json_object *ep, const char *host, struct json_object *seen,
			 FILE *out)
{
	static const char *const keys[] = { "name", "version", "srcversion", "firmware" };
	static const char *const words[] = { ", driver", "", ", srcversion", ", firmware" };
	struct json_object *driver = rkp_json_get(ep, "driver");
	char line[RKP_TEXT_SIZE] = "";

	if (!driver && !rkp_json_get(ep, "link_gbps"))
		return;
	rkp_strcatf(line, sizeof(line), "Link on %s: ", host);
	append_port(line, ep);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (*rkp_json_get_text(driver, keys[i]))
			rkp_strcatf(line, sizeof(line), "%s %s", words[i],
				    rkp_json_get_text(driver, keys[i]));
	print_line(seen, line, out);
}

static void print_passed_over(struct json_object *ep, const char *host, struct json_object *seen,
			      FILE *out)
{
	struct json_object *ports = rkp_json_get(ep, "passed_over");
	char line[RKP_TEXT_SIZE] = "";

	if (!rkp_json_length(ports))
		return;
	rkp_strcatf(line, sizeof(line), "Passed over on %s: ", host);
	rkp_json_for_each(port, i, ports) {
		rkp_strcatf(line, sizeof(line), "%s", i ? "; " : "");
		append_port(line, port);
		rkp_strcatf(line, sizeof(line), " (%s)", rkp_json_get_text(port, "reason"));
	}
	print_line(seen, line, out);
}

void rkp_print_links(struct json_object *doc, struct json_object *results, FILE *out)
{
	struct json_object *links = rkp_json_object(), *unused = rkp_json_object();

	rkp_json_for_each(result, i, results) {
		rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
			const char *host = rkp_json_get_text(rkp_get_host(doc, ep), "name");

			print_driver(ep, host, links, out);
			print_passed_over(ep, host, unused, out);
		}
	}
	json_object_put(unused);
	json_object_put(links);
}
