// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting a case's QPs through rdma_cm, and the cases of rdma_cm itself. */
#include "engine/selftest/case.h"

#define TOKEN_BYTES 4

/* These are the most that InfiniBand carries. */
#define CONNECT_BYTES 56
#define ACCEPT_BYTES 196
#define REJECT_BYTES 148

#define FAILURES                                                                     \
	(BIT(ST_CM_ADDR_ERROR) | BIT(ST_CM_ROUTE_ERROR) | BIT(ST_CM_CONNECT_ERROR) | \
	 BIT(ST_CM_UNREACHABLE) | BIT(ST_CM_REJECTED))

static const char *const event_names[] = {
	"ADDR_RESOLVED",   "ADDR_ERROR",       "ROUTE_RESOLVED", "ROUTE_ERROR",
	"CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR",	 "UNREACHABLE",
	"REJECTED",	   "ESTABLISHED",      "DISCONNECTED",
};

/* Anybody can reach the listener, and a connection would open the case's memory to them. */
bool rkp_st_is_own_request(const struct rkp_st *st, const struct rkp_st_cm_param *param)
{
	return st->passive && !st->ids[st->passive].events && param->length >= TOKEN_BYTES &&
	       !memcmp(param->data, st->private_data, TOKEN_BYTES);
}

void rkp_st_record_cm_event(struct rkp_st *st, u32 id, u32 event, int status,
			    const struct rkp_st_cm_param *param)
{
	struct rkp_st_cm_id *info = &st->ids[id];

	if (event >= ST_NR_CM_EVENTS)
		return;
	info->events |= BIT(event);
	info->status = status ?: info->status;
	if (!param->data || !param->length || info->param.length)
		return;
	info->param = *param;
	info->param.length = min_t(u32, param->length, ST_MAX_PRIVATE_DATA);
	memcpy(info->data, param->data, info->param.length);
}

static u32 events_of(struct rkp_st *st, u32 id, int *status)
{
	u32 events;

	rkp_monitor_lock(&st->job->monitor);
	events = st->ids[id].events;
	*status = st->ids[id].status;
	rkp_monitor_unlock(&st->job->monitor);
	return events;
}

/* Waits until @id has had one of @events. The id's private data does not change after that. */
void rkp_st_cm_await(struct rkp_st *st, u32 id, u32 events)
{
	const char *side = id % 2 ? "passive" : "active", *name = event_names[fls64(events) - 1];
	char awaited[RKP_NAME_SIZE];
	int status;
	u32 seen;

	snprintf(awaited, sizeof(awaited), "%s at the %s side", name, side);
	rkp_st_await(st, events_of(st, id, &status) & (events | FAILURES), awaited);
	seen = events_of(st, id, &status);
	if (!(seen & events) && seen & FAILURES)
		rkp_st_expect(st, false, "%s, got %s with status %d", awaited,
			      event_names[fls64(seen & FAILURES) - 1], status);
}

static int try_cm(struct rkp_st *st, u32 id, enum rkp_st_cm_call call, u32 length)
{
	const struct rkp_st_cm_param param = {
		.data = length ? st->private_data : NULL,
		.length = length,
		.responder_resources = st->qps[id].attr.max_dest_rd_atomic,
		.initiator_depth = st->qps[id].attr.max_rd_atomic,
	};

	return rkp_st_try(st, cm, id, call, &param);
}

static void call_cm(struct rkp_st *st, u32 id, enum rkp_st_cm_call call, u32 length)
{
	static const char *const names[] = {
		"rdma_bind_addr", "rdma_listen", "rdma_resolve_addr", "rdma_resolve_route",
		"rdma_connect",	  "rdma_accept", "rdma_reject",	      "rdma_disconnect",
	};

	rkp_st_check_create(st, names[call], try_cm(st, id, call, length));
}

/* The first pair starts the listener. Then @qp is ready to connect to it. */
static void resolve(struct rkp_st *st, u32 qp, bool listen)
{
	rkp_monitor_lock(&st->job->monitor);
	st->passive = qp + 1;
	rkp_monitor_unlock(&st->job->monitor);
	if (qp == ST_A)
		call_cm(st, ST_SPARE, ST_CM_BIND, 0);
	if (qp == ST_A && listen)
		call_cm(st, ST_SPARE, ST_CM_LISTEN, 0);

	call_cm(st, qp, ST_CM_BIND, 0);
	call_cm(st, qp, ST_CM_RESOLVE_ADDR, 0);
	rkp_st_cm_await(st, qp, BIT(ST_CM_ADDR_RESOLVED));
	call_cm(st, qp, ST_CM_RESOLVE_ROUTE, 0);
	rkp_st_cm_await(st, qp, BIT(ST_CM_ROUTE_RESOLVED));
	rkp_st_create_qp(st, qp);
}

static void request(struct rkp_st *st, u32 qp, u32 length)
{
	resolve(st, qp, true);
	call_cm(st, qp, ST_CM_CONNECT, length);
	rkp_st_cm_await(st, qp + 1, BIT(ST_CM_CONNECT_REQUEST));
}

static void accept_request(struct rkp_st *st, u32 qp, u32 length)
{
	rkp_st_create_qp(st, qp + 1);
	call_cm(st, qp + 1, ST_CM_ACCEPT, length);
	for (u32 id = qp; id <= qp + 1; id++) {
		rkp_st_cm_await(st, id, BIT(ST_CM_ESTABLISHED));
		st->qps[id].attr.state = RKP_QPS_RTS;
	}
}

void rkp_st_cm_connect_pair(struct rkp_st *st, u32 qp)
{
	request(st, qp, TOKEN_BYTES);
	accept_request(st, qp, 0);
}

static void expect_private_data(struct rkp_st *st, u32 id, u32 length)
{
	const struct rkp_st_cm_id *info = &st->ids[id];

	if (!rkp_st_running(st))
		return;
	rkp_st_expect(st, info->param.length >= length, "%u bytes of private data, got %u", length,
		      info->param.length);
	for (u32 i = 0; i < info->param.length; i++) {
		u8 expected = i < length ? st->private_data[i] : 0;

		rkp_st_expect(st, info->data[i] == expected,
			      "byte %u of the private data to be 0x%02x, got 0x%02x", i, expected,
			      info->data[i]);
	}
}

static void accepts(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_transfer(st, rkp_st_wr(st, ST_WRITE, 0, 0, ST_LENGTH));
	rkp_st_transfer(st, rkp_st_wr(st, ST_READ, 1, 0, ST_LENGTH));
}

static void connect_data(struct rkp_st *st)
{
	request(st, ST_A, CONNECT_BYTES);
	expect_private_data(st, ST_B, CONNECT_BYTES);
	accept_request(st, ST_A, 0);
}

static void accept_data(struct rkp_st *st)
{
	request(st, ST_A, TOKEN_BYTES);
	accept_request(st, ST_A, ACCEPT_BYTES);
	expect_private_data(st, ST_A, ACCEPT_BYTES);
}

/* The two are equal, because the kernel's iWARP CM does not exchange them as the page says. */
static void read_depths(struct rkp_st *st)
{
	const struct rkp_st_cm_param *param = &st->ids[ST_B].param;
	u32 depth = st->qps[ST_A].attr.max_rd_atomic;

	request(st, ST_A, TOKEN_BYTES);
	if (!rkp_st_running(st))
		return;
	rkp_st_expect_eq(st, "responder_resources", depth, param->responder_resources);
	rkp_st_expect_eq(st, "initiator_depth", depth, param->initiator_depth);
	accept_request(st, ST_A, 0);
}

static void rejects(struct rkp_st *st)
{
	u32 length = st->c->arg;

	request(st, ST_A, TOKEN_BYTES);
	call_cm(st, ST_B, ST_CM_REJECT, length);
	rkp_st_cm_await(st, ST_A, BIT(ST_CM_REJECTED));
	if (length)
		expect_private_data(st, ST_A, length);
}

/* An iWARP driver may learn of it before rdma_connect() returns. */
static void no_listener(struct rkp_st *st)
{
	resolve(st, ST_A, false);
	if (!try_cm(st, ST_A, ST_CM_CONNECT, TOKEN_BYTES))
		rkp_st_cm_await(st, ST_A, FAILURES);
}

/* The second side's call may find the connection gone already. */
static void disconnect(struct rkp_st *st, u32 first)
{
	u32 second = first == ST_A ? ST_B : ST_A;

	call_cm(st, first, ST_CM_DISCONNECT, 0);
	rkp_st_cm_await(st, second, BIT(ST_CM_DISCONNECTED));
	try_cm(st, second, ST_CM_DISCONNECT, 0);
	rkp_st_cm_await(st, first, BIT(ST_CM_DISCONNECTED));
}

static void disconnects(struct rkp_st *st)
{
	rkp_st_setup(st);
	rkp_st_send_one(st);
	disconnect(st, st->c->arg);
}

static void disconnect_flushes(struct rkp_st *st)
{
	const struct rkp_st_wr *recvs[2];

	rkp_st_setup(st);
	rkp_st_send_one(st);
	for (u32 qp = ST_A; qp <= ST_B; qp++)
		recvs[qp] = rkp_st_post(st, qp, rkp_st_recv_wr(st, 0, ST_LENGTH));
	disconnect(st, ST_A);
	for (u32 qp = ST_A; qp <= ST_B; qp++)
		rkp_st_await_wc(st, recvs[qp], BIT(ST_WR_FLUSH_ERR));
}

/* clang-format off */
#define CM(name, function, source, rule, ...) \
	ST_CASE("cm." name, function, source, rule, .needs = ST_CM, __VA_ARGS__)
#define DISCONNECT "rdma_disconnect(3)"

const struct rkp_st_case rkp_st_cm_cases[] = {
	CM("accept", accepts, "rdma_get_cm_event(3)",
	   "after an accept both sides get ESTABLISHED, and the QPs work"),
	CM("connect_data", connect_data, "rdma_connect(3)",
	   "a request carries 56 bytes of private data"),
	CM("accept_data", accept_data, "rdma_accept(3)",
	   "an accept carries 196 bytes of private data"),
	CM("read_depths", read_depths, "rdma_get_cm_event(3)",
	   "a request has the numbers of outstanding reads that its sender gave"),
	CM("reject", rejects, "rdma_get_cm_event(3)",
	   "after a reject the active side gets REJECTED"),
	CM("reject_data", rejects, "rdma_reject(3)", "a reject carries its private data",
	   .arg = REJECT_BYTES),
	CM("no_listener", no_listener, "rdma_get_cm_event(3)",
	   "a request to a port where nobody listens fails"),
	CM("disconnect.active", disconnects, DISCONNECT,
	   "when the active side disconnects, both get DISCONNECTED", .arg = ST_A),
	CM("disconnect.passive", disconnects, DISCONNECT,
	   "when the passive side disconnects, both get DISCONNECTED", .arg = ST_B),
	CM("disconnect.flush", disconnect_flushes, DISCONNECT,
	   "a disconnect flushes the posted WRs of both sides"),
	{},
};
