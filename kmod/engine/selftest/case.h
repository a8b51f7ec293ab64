/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a case is written with. The first check that fails ends the case: from then on no function
 * here reaches the device or waits, so a case need not test what each one did.
 */
#ifndef RKP_ENGINE_SELFTEST_CASE_H
#define RKP_ENGINE_SELFTEST_CASE_H

#include "engine/selftest/verbs.h"
#include "format.h"

/* This is more than a NIC delivers inside a CQE, which bypasses the checks of a receive's SGE. */
#define ST_LENGTH 200
#define ST_GRH_BYTES 40
/* A case that lets a send retry like this is risky: Soft-RoCE in Linux 5.10 then locks up. */
#define ST_RNR_FOREVER 7

/* clang-format off */
#define ST_CASE(of_name, function, of_source, of_rule, ...) \
	{ .name = (of_name), .run = (function), .source = (of_source), .rule = (of_rule), \
	  __VA_ARGS__ }
/* clang-format on */

#define ST_UC .transport = RDMAKPERF_TRANSPORT_UC
#define ST_UD .transport = RDMAKPERF_TRANSPORT_UD

#define ST_VERBS_H(name) name " in include/rdma/ib_verbs.h"
#define ST_CORE(name, file) name " in drivers/infiniband/core/" file

/* Each ends with a row that has no name. */
extern const struct rkp_st_case rkp_st_transfer_cases[], rkp_st_protection_cases[],
	rkp_st_mr_cases[], rkp_st_qp_cases[], rkp_st_cq_cases[], rkp_st_srq_cases[],
	rkp_st_cm_cases[], rkp_st_limit_cases[];

/* job.c: verdicts and waiting */

bool rkp_st_running(struct rkp_st *st);
/* Unless @holds, these end the case as failed, and as unsupported. They return @holds. */
__printf(3, 4) bool rkp_st_expect(struct rkp_st *st, bool holds, const char *fmt, ...);
bool rkp_st_require(struct rkp_st *st, bool holds, const char *reason);
void rkp_st_expect_eq(struct rkp_st *st, const char *what, u64 expected, u64 actual);
__printf(2, 3) void rkp_st_step(struct rkp_st *st, const char *fmt, ...);
void rkp_st_check_call(struct rkp_st *st, const char *verb, int ret);
void rkp_st_check_create(struct rkp_st *st, const char *verb, int ret);

/* Returns the verb's result. */
#define rkp_st_try(st, verb, ...) \
	(rkp_st_running(st) ? (st)->verbs->verb(st, ##__VA_ARGS__) : -ECANCELED)
/* The verb must succeed. */
#define rkp_st_call(st, verb, ...) rkp_st_check_call(st, #verb, rkp_st_try(st, verb, ##__VA_ARGS__))
/* The same, but a lack of memory or of permission is not the driver's fault. */
#define rkp_st_create(st, verb, ...) \
	rkp_st_check_create(st, #verb, rkp_st_try(st, verb, ##__VA_ARGS__))

/* Sleeps, adds that to *@waited_ns, and fails the case at its time-out. */
void rkp_st_sleep(struct rkp_st *st, u64 *waited_ns, const char *awaited);
/* Gives the device time to do what it should not. */
void rkp_st_settle(struct rkp_st *st);

#define rkp_st_await(st, condition, awaited)                   \
	do {                                                   \
		u64 waited_ns = 0;                             \
		while (rkp_st_running(st) && !(condition))     \
			rkp_st_sleep(st, &waited_ns, awaited); \
	} while (0)

/* buffer.c: the buffer, and what it should hold */

void rkp_st_buffer_init(struct rkp_st *st);
/* No WR may be in flight during these three. */
void rkp_st_put_word(struct rkp_st *st, u32 offset, u64 value);
/* The rules do not say what these bytes hold now. */
void rkp_st_accept(struct rkp_st *st, u32 offset, u32 length);
void rkp_st_check_buffer(struct rkp_st *st);
/* These change what is expected: by a copy, and by all that a one-sided @wr does. */
void rkp_st_model_copy(struct rkp_st *st, struct rkp_st_list to, struct rkp_st_list from,
		       u32 length);
void rkp_st_model(struct rkp_st *st, const struct rkp_st_wr *wr);

/* setup.c: objects and connections */

void rkp_st_set_defaults(struct rkp_st *st);
void rkp_st_create_cq(struct rkp_st *st, u32 cq);
void rkp_st_create_qp(struct rkp_st *st, u32 qp);
/* Creates QP @qp and the next, and addresses each to the other. They stay in RESET. */
void rkp_st_create_pair(struct rkp_st *st, u32 qp);
int rkp_st_try_move(struct rkp_st *st, u32 qp, enum rkp_qp_state state, int mask);
void rkp_st_move(struct rkp_st *st, u32 qp, enum rkp_qp_state state);
/* Takes a QP through each state after its own, as far as @state. */
void rkp_st_advance(struct rkp_st *st, u32 qp, enum rkp_qp_state state);
void rkp_st_await_state(struct rkp_st *st, u32 qp, enum rkp_qp_state state);
void rkp_st_connect_pair(struct rkp_st *st, u32 qp);
void rkp_st_register(struct rkp_st *st);
/* Connects A and B, and registers ST_LOCAL and ST_REMOTE. Most cases start with it. */
void rkp_st_setup(struct rkp_st *st);
const char *rkp_st_state_name(u32 state);

/* cm_cases.c */

void rkp_st_cm_connect_pair(struct rkp_st *st, u32 qp);
void rkp_st_cm_await(struct rkp_st *st, u32 id, u32 events);

/* wr.c: a WR is valid until ST_MAX_WRS more have been made. Offsets are within the MRs. */

struct rkp_st_wr *rkp_st_wr(struct rkp_st *st, enum rkp_st_op op, u32 local, u32 remote,
			    u32 length);
struct rkp_st_wr *rkp_st_recv_wr(struct rkp_st *st, u32 remote, u32 length);
struct rkp_st_wr *rkp_st_recv_for(struct rkp_st *st, const struct rkp_st_wr *send);
struct rkp_st_wr *rkp_st_reg_wr(struct rkp_st *st, enum rkp_st_mr_id mr);
void rkp_st_split(struct rkp_st *st, struct rkp_st_wr *wr, u32 count);
int rkp_st_try_post(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr, int *bad);
/* Returns @wr, which may start a list. */
struct rkp_st_wr *rkp_st_post(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr);
void rkp_st_post_many(struct rkp_st *st, u32 qp, struct rkp_st_wr *wr, u32 count);
bool rkp_st_poll(struct rkp_st *st, u32 cq);
void rkp_st_check_wc(struct rkp_st *st, const struct rkp_st_wr *wr, u32 statuses);
/* These three wait for the next WC of the CQ of a WR, which must be that WR's. */
void rkp_st_await_wc(struct rkp_st *st, const struct rkp_st_wr *wr, u32 statuses);
void rkp_st_complete(struct rkp_st *st, const struct rkp_st_wr *wr);
void rkp_st_receive(struct rkp_st *st, const struct rkp_st_wr *recv, const struct rkp_st_wr *send);
void rkp_st_expect_no_wc(struct rkp_st *st, u32 cq);
/* Each of these posts on A, and sees the WR through to its end. */
void rkp_st_transfer(struct rkp_st *st, struct rkp_st_wr *wr);
void rkp_st_send_one(struct rkp_st *st);
bool rkp_st_refuse(struct rkp_st *st, struct rkp_st_wr *wr, u32 statuses);

#endif /* RKP_ENGINE_SELFTEST_CASE_H */
