// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Implements struct rkp_exchange_ops in perftest's protocol. Its records have no type or length:
 * each end knows from its own options what comes next. In every swap the end that has connected
 * sends first, and the other answers with a record of the same kind.
 *
 * This end is rank 0 of the session in either role, and the only rank that has an endpoint. It has
 * one bare job, which keeps its QPs for all sizes of a sweep.
 */
#include <math.h>
#include <sys/socket.h>

#include "group/perftest.h"
#include "run/session.h"

#define OLDEST_VERSION 570

/* Only this version sends its parameters whatever we announce, with or without mlx5's 8 bytes. */
#define BLOCK_VERSION 628
#define BLOCK_SIZE 320
#define SHORT_BLOCK_SIZE 312
#define BLOCK_OUTS_OFFSET 224

/* A record is sent in one piece, so the rest of one cannot be far behind. */
#define PARTIAL_RECORD_NS (2 * NSEC_PER_SEC)

/* perftest finds its peak by trying every pair of messages, and is silent meanwhile. */
#define PEAK_PAIR_NS 20

#define MISMATCH_HINT \
	RKP_HINT "give both ends the same program and options, since perftest cannot compare them"

/* The five numbers that an end reports about a bandwidth test. */
struct report {
	u64 size;
	u64 messages;
	double peak;
	double average;
	double mpps;
};

struct rkp_perftest_peer {
	struct rkp_rank rank;
	struct rkp_job_args args;
	const struct rkp_config *config;
	struct rkp_connection *conn;
	char name[RKP_NAME_SIZE]; /* "perftest 6.06" */
	int version;
	size_t address_size;
	struct rkp_perftest_address *addresses; /* the peer's, by QP */
	struct rkp_err err; /* why the protocol has failed, which is final */
	bool running; /* the data path has started */
	bool answer_due; /* the peer waits in the barrier before its run */
	bool closing; /* the peer may send more after its next record */

	/* These are for the current size. */
	const struct rkp_spec *spec;
	struct report report;
};

#define to_peer(of_rank) container_of(of_rank, struct rkp_perftest_peer, rank)

/* Whether a test's messages pass without the CPU of their target. */
static bool is_one_sided(const struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);

	return test->pattern != RKP_PATTERN_PING_PONG && !rkp_op_is_send(test->op) &&
	       !rkp_op_has_imm(test->op);
}

/* In these tests the server sends first, and both ends exit without a word. */
static bool is_write_latency(const struct rkp_spec *spec)
{
	return rkp_test_is_latency(spec->test) && rkp_op_is_write(rkp_spec_test(spec)->op);
}

/* Whether this end has the part of perftest's server in the test. */
static bool has_server_role(const struct rkp_config *config)
{
	return config->perftest.reversed == !config->perftest.accepted;
}

bool rkp_perftest_is_passive(const struct rkp_config *config)
{
	struct rkp_spec spec = config->spec;

	spec.test = config->tests[0];
	return has_server_role(config) && is_one_sided(&spec) && !spec.bidirectional;
}

static int fail(struct rkp_perftest_peer *peer, const char *what)
{
	return rkp_err_set(&peer->err, RKP_ERROR, "%s (%s) %s", peer->conn->peer, peer->name, what);
}

/* Waits for a tick at most, and follows the job if there is one. */
static int wait_once(struct rkp_perftest_peer *peer)
{
	struct rkp_message unused;

	if (peer->rank.nr_jobs)
		return rkp_rank_wait(&peer->rank);
	rkp_group_poll(peer->conn->group, -1, &unused);
	if (peer->conn->broken)
		return rkp_group_error(peer->conn->group, &peer->err);
	return rkp_interrupted() ? rkp_err_set(&peer->err, RKP_INTERRUPTED, "interrupted") : 0;
}

/* Returns how long the peer may be silent. It sends no heartbeats. */
static u64 patience_ns(const struct rkp_perftest_peer *peer)
{
	const struct rkp_spec *spec = &peer->config->spec;
	double messages = (double)spec->iterations * spec->qps;
	u64 ns = spec->timeout_ns;

	if (peer->running && rkp_perftest_is_passive(peer->config))
		ns += spec->duration_ns;
	if (peer->running && spec->peak)
		ns += (u64)fmin(messages * messages / 2 * PEAK_PAIR_NS, RDMAKPERF_MAX_TIMEOUT_NS);
	return ns;
}

/*
 * The target of one-sided operations sees them only in the counters of its port. Other traffic
 * raises those too, so they are no help to an end that knows when the peer must be done.
 */
static bool has_traffic(struct rkp_perftest_peer *peer, struct rkp_port_counters *last)
{
	struct rkp_port_counters risen = {};
	bool traffic;

	if (!peer->running || !is_one_sided(peer->spec) || peer->spec->duration_ns ||
	    !(rkp_perftest_is_passive(peer->config) || peer->spec->bidirectional))
		return false;
	rkp_port_counters_since(&peer->args.place, last, &risen);
	traffic = risen.count;
	rkp_port_counters_release(&risen);
	rkp_port_counters_release(last);
	rkp_port_counters_read(&peer->args.place, last);
	return traffic;
}

static int wait_for_bytes(struct rkp_perftest_peer *peer, size_t size)
{
	const struct rkp_wire_buf *rx = &peer->conn->rx;
	u64 deadline_ns = rkp_clock_ns() + patience_ns(peer);
	struct rkp_port_counters counters = {};
	char what[RKP_NAME_SIZE];
	int ret = 0;

	while (!ret && rx->length < size) {
		u64 now = rkp_clock_ns();

		if (peer->conn->closed) {
			ret = fail(peer, "closed the control connection");
		} else if (now < deadline_ns) {
			if (rx->length)
				deadline_ns = min(deadline_ns, now + PARTIAL_RECORD_NS);
			ret = wait_once(peer);
			if (!rx->length && !counters.count)
				has_traffic(peer, &counters);
		} else if (rx->length) {
			ret = fail(peer, "sent a shorter record than this test has next");
		} else if (has_traffic(peer, &counters)) {
			deadline_ns = now + patience_ns(peer);
		} else {
			snprintf(what, sizeof(what), "has been silent for %.3g s (see --timeout)",
				 (double)patience_ns(peer) / NSEC_PER_SEC);
			ret = fail(peer, what);
		}
	}
	rkp_port_counters_release(&counters);
	return ret;
}

static int receive(struct rkp_perftest_peer *peer, void *record, size_t size)
{
	int ret = wait_for_bytes(peer, size);

	if (ret)
		return ret;
	if (peer->conn->rx.length > size && !peer->closing)
		return fail(peer, "sent a longer record than this test has next");
	rkp_connection_take(peer->conn, record, size);
	return 0;
}

static int swap_records(struct rkp_perftest_peer *peer, const void *ours, void *theirs, size_t size)
{
	int ret;

	if (!peer->config->perftest.accepted)
		rkp_connection_send_raw(peer->conn, ours, size);
	ret = receive(peer, theirs, size);
	if (!ret && peer->config->perftest.accepted)
		rkp_connection_send_raw(peer->conn, ours, size);
	return ret;
}

/* The opening: the versions have met already, and the page, the cache line and the MTU follow. */

static int check_options(struct rkp_perftest_peer *peer, const struct rkp_port *port)
{
	const struct rkp_config *config = peer->config;
	const char *remedy;

	if (peer->version < OLDEST_VERSION)
		remedy = "upgrade it to 5.70 or later";
	else if (port->link == RKP_LINK_IWARP)
		remedy = "iWARP needs rdma_cm, so use another device";
	else if (config->spec.conn.rdma_cm)
		remedy = "drop -R and -z at both ends";
	else if (config->spec.conn.connection != RDMAKPERF_TRANSPORT_RC)
		remedy = "use -c RC at both ends";
	else if (config->spec.verify)
		remedy = "drop --data_validation at both ends";
	else
		return 0;
	return rkp_err_set(&peer->err, RKP_UNSUPPORTED,
			   "%s is %s, with which rdmakperf runs only unverified RC, "
			   "set up over TCP" RKP_HINT "%s, or run the same rdmakperf at both ends",
			   peer->conn->peer, peer->name, remedy);
}

static int swap_opening(struct rkp_perftest_peer *peer, const struct rkp_port *port, u32 *mtu)
{
	u32 bytes = min(min(port->active_mtu, 4096U), peer->config->mtu_limit ?: U32_MAX);
	const char own_mtu[2] = { (char)('0' + fls64(bytes / 256)) };
	const __be32 own_page = cpu_to_be32(SZ_4K), own_line = cpu_to_be32(RKP_CACHE_LINE);
	u8 opening[RKP_OPENING_SIZE];
	__be32 page = 0, line = 0;
	char their_mtu[2] = "";

	rkp_connection_take(peer->conn, opening, sizeof(opening));
	peer->version = rkp_opening_version(opening);
	if (rkp_opening_is_ours(opening, sizeof(opening)))
		snprintf(peer->name, sizeof(peer->name), "rdmakperf in perftest's protocol");
	else
		snprintf(peer->name, sizeof(peer->name), "perftest %d.%02d", peer->version / 100,
			 peer->version % 100);
	if (peer->config->perftest.accepted)
		rkp_opening_send(peer->conn, &(struct rkp_opening){});

	if (check_options(peer, port) || swap_records(peer, &own_page, &page, sizeof(page)) ||
	    swap_records(peer, &own_line, &line, sizeof(line)) ||
	    swap_records(peer, own_mtu, their_mtu, sizeof(their_mtu)))
		return -EPROTO;
	if (be32_to_cpu(page) > RKP_BARE_MAX_PAGE || *their_mtu < '1' || *their_mtu > '5')
		return fail(peer, "announced a page of over 64 KiB, or no valid MTU");
	*mtu = 128U << (*their_mtu - '0');
	return 0;
}

/* The peer chooses before it knows our GID, so this prefers what perftest prefers. */
static const struct rkp_port *choose_port(const struct rkp_ports *ports, const u8 *control_ip)
{
	const struct rkp_port *row, *best = ports->rows;
	u32 best_score = 0;

	rkp_for_each_port(row, ports) {
		const bool reasons[] = {
			row->active,
			row->link == RKP_LINK_INFINIBAND || rkp_ip_is_v4(row->gid),
			row->link != RKP_LINK_ROCE_V1,
			!memcmp(row->gid, control_ip, sizeof(row->gid)),
		};
		u32 score = 0;

		for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
			score = score << 1 | (reasons[i] ? 1 : 0);
		if (score > best_score) {
			best_score = score;
			best = row;
		}
	}
	return best;
}

int rkp_perftest_open(struct rkp_session *session, struct rkp_placement *placement,
		      const struct rkp_ports *local, u32 *mtu)
{
	struct rkp_perftest_peer *peer = rkp_nofail(calloc(1, sizeof(*peer)));
	const struct rkp_port_filter *filter = session->config->port_filter;
	struct rkp_endpoint *own = &placement->endpoints[0];
	u8 control_ip[RKP_ADDRESS_SIZE] = {};

	session->perftest = peer;
	peer->config = session->config;
	peer->conn = session->group->connections;
	peer->conn->timeout_ns = 0;
	rkp_tcp_keep_alive(peer->conn->fd, peer->config->spec.timeout_ns);
	peer->addresses = rkp_nofail(calloc(peer->config->spec.qps, sizeof(*peer->addresses)));

	rkp_tcp_local_address(peer->conn->fd, control_ip);
	own->port = own->backend->no_device ? rkp_null_port : *choose_port(local, control_ip);
	if (own->port.link == RKP_LINK_INFINIBAND && !(filter && filter->require_gid))
		peer->address_size = RKP_PERFTEST_SHORT_ADDRESS;
	else
		peer->address_size = RKP_PERFTEST_LONG_ADDRESS;

	if (swap_opening(peer, &own->port, mtu)) {
		session->err = peer->err;
		return -EPROTO;
	}
	return 0;
}

const char *rkp_perftest_name(const struct rkp_session *session)
{
	return session->perftest ? session->perftest->name : NULL;
}

u32 rkp_perftest_rank(const struct rkp_config *config, const struct rkp_spec *spec)
{
	return has_server_role(config) != is_write_latency(spec) ? 1 : 0;
}

/*
 * The peer counts every message that it sees. The first round trip includes its start, and so is
 * the warm-up, as perftest too has one sample fewer than it has messages.
 */
void rkp_perftest_fit_spec(struct rkp_spec *spec)
{
	spec->bare = 1;
	if (rkp_spec_test(spec)->pattern == RKP_PATTERN_PING_PONG) {
		spec->warmup = 1;
		if (spec->iterations > 1)
			spec->iterations--;
	} else if (!is_one_sided(spec)) {
		spec->warmup = 0;
	}
}

/* The set-up: the parameters of one version, and the addresses */

static int swap_parameters(struct rkp_perftest_peer *peer)
{
	static const u8 operations[] = {
		[RKP_OP_SEND_IMM] = 1, [RKP_OP_WRITE] = 2, [RKP_OP_WRITE_IMM] = 3,
		[RKP_OP_READ] = 4,     [RKP_OP_FADD] = 5,  [RKP_OP_CSWAP] = 5,
	};
	const struct rkp_spec *spec = &peer->args.spec;
	u64 seconds = (spec->duration_ns ?: spec->interval_ns) / NSEC_PER_SEC;
	u64 iterations = peer->config->spec.iterations;
	bool endless = !iterations && !spec->duration_ns;
	enum rkp_op op = rkp_spec_test(spec)->op;
	const struct {
		const char *name;
		size_t width;
		u64 value;
	} fields[] = {
		{ "-a or --run_infinitely", 4, endless ? 2 : peer->config->perftest.all_sizes },
		{ "-c", 4, 0 },
		{ "operation", 4, operations[op] },
		{ "program", 4, !rkp_test_is_latency(spec->test) },
		{ "-A", 4, op == RKP_OP_FADD },
		{ "-D", 4, !iterations },
		{ "--report_gbits", 4, !peer->config->perftest.gigabits },
		{ NULL, 4, 0 },
		{ "-s", 8, spec->size },
		{ "-n", 8, iterations },
		{ "encryption", 4, 0 },
		{ "-q", 4, spec->bare },
		{ "-D", 4, seconds ?: 5 },
		{ "-R", 4, 0 },
		{ "operation", 4, op == RKP_OP_WRITE_IMM },
	};
	struct rkp_wire_buf ours = {};
	u8 theirs[BLOCK_SIZE] = {};
	const u8 *from = theirs;
	size_t size;
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		rkp_wire_put_number(&ours, fields[i].value, fields[i].width);
	rkp_wire_buf_append(&ours, theirs, BLOCK_SIZE - ours.length);
	memcpy(ours.bytes + BLOCK_OUTS_OFFSET, &spec->conn.outs, sizeof(spec->conn.outs));

	if (!peer->config->perftest.accepted)
		rkp_connection_send_raw(peer->conn, ours.bytes, BLOCK_SIZE);
	ret = wait_for_bytes(peer, SHORT_BLOCK_SIZE);
	size = min(peer->conn->rx.length, sizeof(theirs));
	if (!ret)
		rkp_connection_take(peer->conn, theirs, size);
	if (!ret && peer->config->perftest.accepted)
		rkp_connection_send_raw(peer->conn, ours.bytes, size);
	free(ours.bytes);

	for (size_t i = 0; i < ARRAY_SIZE(fields) && !ret; i++) {
		if (rkp_wire_get_number(&from, fields[i].width) != fields[i].value &&
		    fields[i].name) {
			fail(peer, "has another ");
			ret = rkp_err_append(&peer->err, "%s", fields[i].name);
		}
	}
	return ret;
}

/* The region is known only once the QPs are connected. The peer keeps the last one it is sent. */
static void send_address(struct rkp_perftest_peer *peer, u32 qp)
{
	const struct rkp_conn_info *local = &peer->rank.jobs[0].local;
	const struct rkp_spec *spec = &peer->args.spec;
	struct rkp_perftest_address own = {
		.lid = local->address.lid,
		.outs = spec->conn.outs,
		.qpn = local->qpns[qp],
		.psn = local->address.psn,
		.rkey = local->region.rkey,
		.addr = local->region.addr + (u64)qp * rkp_bare_qp_bytes(spec),
	};
	char text[RKP_PERFTEST_LONG_ADDRESS];

	memcpy(own.gid, local->address.gid, sizeof(own.gid));
	rkp_perftest_format_address(text, peer->address_size, &own);
	rkp_connection_send_raw(peer->conn, text, peer->address_size);
}

/* If the ends have different numbers of QPs, a record comes out of turn. */
static int receive_address(struct rkp_perftest_peer *peer, u32 qp)
{
	struct rkp_perftest_address theirs, *known = &peer->addresses[qp];
	char text[RKP_PERFTEST_LONG_ADDRESS];
	bool in_turn;
	int ret;

	ret = receive(peer, text, peer->address_size);
	if (ret)
		return ret;
	if (rkp_perftest_parse_address(text, peer->address_size, &theirs))
		return fail(peer, "sent something else than the address of a QP");
	if (peer->rank.exchange_state == RDMAKPERF_STATE_OPEN)
		in_turn = !qp || theirs.qpn != peer->addresses[0].qpn;
	else
		in_turn = theirs.qpn == known->qpn;
	if (!in_turn)
		return fail(peer, "has another number of QPs (-q)");
	*known = theirs;
	return 0;
}

/* Swaps the addresses of the first @count QPs. The first QP's alone is a barrier. */
static int swap_addresses(struct rkp_perftest_peer *peer, u32 count)
{
	for (u32 qp = 0; qp < count; qp++) {
		int ret;

		if (!peer->config->perftest.accepted)
			send_address(peer, qp);
		ret = receive_address(peer, qp);
		if (ret)
			return ret;
		if (peer->config->perftest.accepted)
			send_address(peer, qp);
	}
	return 0;
}

static int exchange_qps(struct rkp_perftest_peer *peer)
{
	const struct rkp_address *own = &peer->rank.jobs[0].local.address;
	const struct rkp_spec *spec = peer->spec;
	bool has_gid = peer->address_size == RKP_PERFTEST_LONG_ADDRESS;

	if (peer->version == BLOCK_VERSION && swap_parameters(peer))
		return -EPROTO;
	if (rkp_test_is_latency(spec->test) && !rkp_op_is_send(rkp_spec_test(spec)->op) &&
	    swap_addresses(peer, 1))
		return -EPROTO;
	if (swap_addresses(peer, spec->qps))
		return -EPROTO;

	for (u32 qp = 0; qp < spec->qps; qp++) {
		const struct rkp_perftest_address *theirs = &peer->addresses[qp];
		struct rkp_address address = { .lid = theirs->lid, .psn = theirs->psn };

		/* A peer without a GID is in our subnet, which is all that our own GID says. */
		memcpy(address.gid, has_gid ? theirs->gid : own->gid, sizeof(address.gid));
		if (!peer->args.place.null_path &&
		    rkp_ip_is_v4(address.gid) != rkp_ip_is_v4(own->gid))
			return fail(peer, "has a GID of another IP version (see -x and --ipv6)");
		address.outs = theirs->outs;
		rkp_wire_put_record(&peer->rank.remote, &rkp_address_record, &address);
		rkp_wire_put_number(&peer->rank.remote, theirs->qpn, sizeof(u32));
	}
	return 0;
}

static int exchange_regions(struct rkp_perftest_peer *peer)
{
	const struct rkp_spec *spec = peer->spec;
	const struct rkp_test *test = rkp_spec_test(spec);
	bool sends = rkp_op_is_send(test->op);

	if (!peer->running && (swap_addresses(peer, sends ? 1 : spec->qps) ||
			       swap_addresses(peer, sends ? spec->qps : 1)))
		return -EPROTO;

	if (sends || rkp_op_has_imm(test->op) || spec->bidirectional) {
		/* A receiver times its first message, so it starts before it lets the peer go. */
		peer->answer_due = peer->config->perftest.accepted && !spec->bidirectional &&
				   peer->args.place.rank;
		if (peer->answer_due ? receive_address(peer, 0) : swap_addresses(peer, 1))
			return -EPROTO;
	}
	for (u32 qp = 0; qp < spec->qps; qp++)
		rkp_wire_put_record(&peer->rank.remote, &rkp_region_record,
				    &(struct rkp_region){ .addr = peer->addresses[qp].addr,
							  .rkey = peer->addresses[qp].rkey });
	peer->running = true;
	/* The job may still be known as done with the last size. */
	peer->rank.status.state = RDMAKPERF_STATE_READY;
	return 0;
}

/* The end of a run: barriers and reports */

static int swap_reports(struct rkp_perftest_peer *peer)
{
	const struct rkp_counters *own = &peer->rank.status.counters;
	double unit = peer->spec->size / (peer->config->perftest.gigabits ? 125e6 : SZ_1M);
	double rate = own->elapsed_ns ? 1e9 * (double)own->messages / (double)own->elapsed_ns : 0;
	double peak = own->peak_ns ? 1e9 * (double)own->peak_messages / (double)own->peak_ns : 0;
	union {
		struct report report;
		u64 words[sizeof(struct report) / sizeof(u64)];
	} both = { { peer->spec->size, own->messages, peak * unit, rate * unit, rate / 1e6 } };

	for (size_t i = 0; i < ARRAY_SIZE(both.words); i++) {
		u64 ours = htobe64(both.words[i]), theirs = 0;
		int ret = swap_records(peer, &ours, &theirs, sizeof(theirs));

		if (ret)
			return ret;
		both.words[i] = be64toh(theirs);
	}
	/* The target of a one-way test sends whatever was on its stack. */
	if (peer->spec->bidirectional || peer->args.place.rank)
		peer->report = both.report;
	if (peer->spec->bidirectional && peer->report.size != peer->spec->size)
		return fail(peer, "has another size (-s)");
	return 0;
}

/* Returns what follows a run, with B for a barrier and R for the reports. */
static const char *closing_steps(const struct rkp_perftest_peer *peer, bool last)
{
	const struct rkp_spec *spec = peer->spec;
	bool sweep = peer->config->perftest.all_sizes;

	if (rkp_test_is_latency(spec->test))
		return "";
	if (is_one_sided(spec) && !spec->bidirectional)
		return last ? "BR" : "";
	if (!spec->bidirectional || (spec->duration_ns && !is_one_sided(spec)))
		return sweep ? "B" : "";
	if (!sweep)
		return "R";
	return rkp_op_is_send(rkp_spec_test(spec)->op) ? "RB" : "BR";
}

static int exchange_counts(struct rkp_perftest_peer *peer)
{
	bool last = peer->spec->size == peer->args.spec.size;
	int ret = 0;

	for (const char *step = closing_steps(peer, last); *step && !ret; step++)
		ret = *step == 'B' ? swap_addresses(peer, 1) : swap_reports(peer);
	if (!ret && last && !is_write_latency(peer->spec)) {
		peer->closing = true;
		ret = swap_addresses(peer, 1);
	}
	for (u32 qp = 0; qp < peer->spec->qps; qp++)
		rkp_wire_put_record(&peer->rank.remote, &rkp_pair_record, &(struct rkp_pair){});
	peer->rank.keeps_jobs = !last;
	return ret;
}

static int perftest_exchange(struct rkp_rank *rank)
{
	struct rkp_perftest_peer *peer = to_peer(rank);
	int ret;

	if (peer->answer_due)
		send_address(peer, 0);
	peer->answer_due = false;

	while (rank->status.state < rank->exchange_state) {
		if (peer->conn->closed && !(peer->running && is_write_latency(peer->spec)))
			return fail(peer, "closed the control connection");
		ret = rkp_rank_wait(rank);
		if (ret)
			return ret;
	}
	if (rank->exchange_state == RDMAKPERF_STATE_OPEN)
		return exchange_qps(peer);
	if (rank->exchange_state == RDMAKPERF_STATE_READY)
		return exchange_regions(peer);
	return exchange_counts(peer);
}

/* The peer may still need our QPs, or write a last word that must not meet a reset. */
static void perftest_finish(struct rkp_rank *rank)
{
	struct rkp_perftest_peer *peer = to_peer(rank);
	u64 deadline_ns = rkp_clock_ns() + peer->spec->timeout_ns;
	struct rkp_message unused;

	if (rank->result->err.outcome || peer->err.outcome)
		rank->keeps_jobs = false;
	if (rank->keeps_jobs || rank->status.state != RDMAKPERF_STATE_DONE)
		return;
	shutdown(peer->conn->fd, SHUT_WR);
	while (!peer->conn->closed && !peer->conn->broken && rkp_clock_ns() < deadline_ns)
		rkp_group_poll(rank->group, -1, &unused);
}

/* A raw connection has no messages to receive. */
static const struct rkp_exchange_ops perftest_ops = {
	.exchange = perftest_exchange,
	.finish = perftest_finish,
};

/* Each QP is a peer of its own to the job, because perftest gives each a PSN and an address. */
static int init_rank(struct rkp_session *session, const struct rkp_point *point)
{
	struct rkp_perftest_peer *peer = session->perftest;
	const struct rkp_config *config = session->config;
	const struct rkp_server_options *server = config->perftest.server;
	struct rkp_spec *spec = &peer->args.spec;

	peer->rank = (struct rkp_rank){ .ops = &perftest_ops, .args = &peer->args };
	peer->rank.group = session->group;
	peer->args = point->placement->own_args;
	peer->args.place.rank = rkp_perftest_rank(config, &point->spec);
	*spec = point->spec;
	spec->bare = spec->qps;
	spec->qps = 1;
	if (config->nr_sizes > 1) {
		spec->first_size = spec->size;
		spec->size = config->sizes[config->nr_sizes - 1];
	}
	return rkp_server_check_limits(server, &peer->args, &peer->err);
}

/* Turns the peer's report into its counters. Its bandwidths are in a unit that it does not name. */
static int take_report(struct rkp_perftest_peer *peer, struct rkp_run *run)
{
	struct rkp_counters *counters = &run->ranks[1].counters;
	const struct report *report = &peer->report;
	double ns = 1e3 * (double)report->messages / report->mpps;
	double peak_ns = ns * report->average / report->peak;

	if (!report->messages)
		return 0;
	if (!report->size || report->size > max(peer->spec->size, RKP_BARE_MAX_PAGE) ||
	    report->messages > RDMAKPERF_MAX_ITERATIONS ||
	    !(ns >= 1 && ns <= RDMAKPERF_MAX_DURATION_NS))
		return fail(peer, "reported results that cannot be true");
	run->size = report->size;
	counters->sent = report->messages;
	counters->messages = report->messages;
	counters->elapsed_ns = (u64)llround(ns);
	if (peak_ns >= 1 && peak_ns <= RDMAKPERF_MAX_DURATION_NS) {
		counters->peak_messages = report->messages;
		counters->peak_ns = (u64)llround(peak_ns);
	}
	return 0;
}

/* A check that fails shows no wrong data here, but a peer that runs another test. */
static void find_cause(struct rkp_perftest_peer *peer, struct rkp_run *run)
{
	const struct rkp_rank_result *own = &run->ranks[0];

	if (rkp_interrupted() && (own->err.outcome || peer->err.outcome)) {
		rkp_err_set(&peer->err, RKP_INTERRUPTED, "interrupted");
	} else if (peer->conn->broken && own->err.outcome) {
		rkp_group_error(peer->conn->group, &peer->err);
	} else if (own->error.cause == RDMAKPERF_CAUSE_LENGTH) {
		fail(peer, "has another size (-s)" MISMATCH_HINT);
	} else if (own->error.cause == RDMAKPERF_CAUSE_STALLED && own->error.received &&
		   peer->spec->duration_ns) {
		fail(peer, "stopped sending before the end of -D" MISMATCH_HINT);
	} else if (own->err.outcome && own->error.cause != RDMAKPERF_CAUSE_STOPPED) {
		run->failed_rank = own;
		peer->err = own->err;
		if (own->error.step >= RDMAKPERF_STEP_WARM_UP)
			rkp_err_append(&peer->err, RKP_DETAIL "the peer is %s" MISMATCH_HINT,
				       peer->name);
	} else if (peer->err.outcome) {
		rkp_err_append(&peer->err, MISMATCH_HINT);
	}
}

void rkp_perftest_run(struct rkp_session *session, const struct rkp_point *point,
		      struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct rkp_perftest_peer *peer = session->perftest;
	const struct rkp_counters *own = &run->ranks[0].counters;

	if (peer->err.outcome || (!peer->rank.ops && init_rank(session, point)))
		goto out;
	peer->spec = &point->spec;
	peer->report = (struct report){};
	peer->rank.result = &run->ranks[0];
	peer->rank.histogram = run->histogram;
	peer->rank.watcher = watcher;
	rkp_rank_run(&peer->rank);
	find_cause(peer, run);

	run->ranks[0].received = true;
	run->ranks[1].received = true;
	if (peer->report.size || peer->report.messages)
		take_report(peer, run);
	else if (own->arrivals)
		run->ranks[1].counters = (struct rkp_counters){ .sent = own->received,
								.messages = own->arrivals,
								.elapsed_ns = own->elapsed_ns };
out:
	run->err = peer->err;
}

void rkp_perftest_close(struct rkp_session *session)
{
	struct rkp_perftest_peer *peer = session->perftest;

	if (!peer)
		return;
	if (peer->rank.keeps_jobs)
		rkp_rank_close(&peer->rank);
	free(peer->addresses);
	free(peer);
}
