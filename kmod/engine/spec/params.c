// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/spec/params.h"

const char *const rkp_registrar_names[RDMAKPERF_REGISTRAR_REG_MR + 1] = { "auto", "fast_reg",
									  "window", "reg_mr" };

const char *const rkp_memory_names[RKP_NR_MEMORIES] = { "reg_host", "host", "device", "shared" };

static const char *const transport_names[] = { "RC", "UC", "UD" };
static const char *const poll_names[] = { "spin", "yield", "event", "softirq", "workqueue" };
static const char *const inject_names[] = { "none", "payload", "imm", "gap" };
static const char *const registration_names[] = { "each", "once" };
static const char *const invalidate_names[] = { "remote", "local" };

#define PARAMETER(attr, key, member, kind, text, ...) \
	[RDMAKPERF_A_SPEC_##attr] =                   \
		RKP_NAMED_FIELD(key, rkp_spec, member, kind, .help = (text), __VA_ARGS__)

/* clang-format off */
static const struct rkp_field spec_fields[] = {
	PARAMETER(TEST, "test", test, RKP_CHOICE, NULL, RKP_NAMES(rkp_test_names)),
	PARAMETER(SIZE, "size", size, RKP_BYTES, "bytes in a message: 4k, 8,64,1M, or 2:8M by doubling",
		  RKP_RANGE(0, RDMAKPERF_MAX_SIZE), .initial = 8),
	PARAMETER(ITERATIONS, "iterations", iterations, RKP_NUMBER, "messages on each QP, direction and round",
		  RKP_RANGE(0, RDMAKPERF_MAX_ITERATIONS)),
	PARAMETER(DURATION_NS, "duration_ns", duration_ns, RKP_NANOSECONDS,
		  "time for each round; 0 until interrupted",
		  RKP_RANGE(0, RDMAKPERF_MAX_DURATION_NS)),
	PARAMETER(WARMUP, "warmup", warmup, RKP_NUMBER, "messages on each QP before the clock starts"),
	PARAMETER(TX_DEPTH, "tx_depth", queue.tx_depth, RKP_NUMBER, "messages in flight on a QP",
		  RKP_RANGE(1, RDMAKPERF_MAX_DEPTH), .initial = 1),
	PARAMETER(RX_DEPTH, "rx_depth", queue.rx_depth, RKP_NUMBER, "receives kept posted on a QP",
		  RKP_RANGE(1, RDMAKPERF_MAX_DEPTH), .initial = 1),
	PARAMETER(POST_LIST, "post_list", queue.post_list, RKP_NUMBER, "messages in one post, for bandwidth",
		  RKP_RANGE(1, RDMAKPERF_MAX_POST_LIST), .initial = 1),
	PARAMETER(CQ_MOD, "cq_mod", queue.cq_mod, RKP_NUMBER, "ask for one completion in this many messages",
		  RKP_RANGE(1, RDMAKPERF_MAX_DEPTH), .initial = 1),
	PARAMETER(INLINE_SIZE, "inline_size", queue.inline_size, RKP_BYTES, "largest message that is sent inline",
		  RKP_RANGE(0, RDMAKPERF_MAX_INLINE_SIZE)),
	PARAMETER(QPS, "qps", qps, RKP_NUMBER, "QPs in each lane, for each peer",
		  RKP_RANGE(1, RDMAKPERF_MAX_QPS), .initial = 1),
	PARAMETER(BIDIRECTIONAL, "bidirectional", bidirectional, RKP_FLAG, "both ends transmit, for bandwidth"),
	PARAMETER(CONNECTION, "connection", conn.connection, RKP_CHOICE, "transport", RKP_NAMES(transport_names)),
	PARAMETER(MTU, "mtu", conn.mtu, RKP_BYTES, "path MTU", RKP_RANGE(RDMAKPERF_MIN_MTU, RDMAKPERF_MAX_MTU), .initial = 1024),
	PARAMETER(SL, "sl", conn.sl, RKP_NUMBER, "service level", RKP_RANGE(0, 15)),
	PARAMETER(TCLASS, "tclass", conn.tclass, RKP_NUMBER, "traffic class, or IP type of service",
		  RKP_RANGE(0, 255)),
	PARAMETER(HOP_LIMIT, "hop_limit", conn.hop_limit, RKP_NUMBER, "hop limit, or IP time to live",
		  RKP_RANGE(1, 255), .initial = 64),
	PARAMETER(OUTS, "outs", conn.outs, RKP_NUMBER, "reads and atomics outstanding on a QP",
		  RKP_RANGE(1, 255), .initial = 1),
	PARAMETER(RDMA_CM, "rdma_cm", conn.rdma_cm, RKP_FLAG, "connect through rdma_cm, as iWARP always does"),
	PARAMETER(QP_TIMEOUT, "qp_timeout", conn.qp_timeout, RKP_NUMBER, "retransmit after 4 us times 2 to this power",
		  RKP_RANGE(1, 31), .initial = 14),
	/* Soft-RoCE takes 7 as endless, which would hide a dead peer. */
	PARAMETER(RETRY_COUNT, "retry_count", conn.retry_count, RKP_NUMBER, "retransmissions before an error",
		  RKP_RANGE(0, 7), .initial = 6),
	PARAMETER(POLL, "poll", poll, RKP_CHOICE, "how to wait for a completion", RKP_NAMES(poll_names)),
	PARAMETER(VERIFY, "verify", verify, RKP_FLAG, "check every byte of every message"),
	PARAMETER(INJECT, "inject", inject, RKP_CHOICE, "spoil message N, to see the checks trip",
		  RKP_NAMES(inject_names)),
	PARAMETER(INJECT_AT, "inject_at", inject_at, RKP_NUMBER, NULL, RKP_RANGE(0, RDMAKPERF_MAX_ITERATIONS)),
	PARAMETER(SEED, "seed", seed, RKP_NUMBER, "source of payloads, immediates and the order of rounds"),
	PARAMETER(TIMEOUT_NS, "timeout_ns", timeout_ns, RKP_NANOSECONDS, "longest time with no progress",
		  RKP_RANGE(RDMAKPERF_MIN_TIMEOUT_NS, RDMAKPERF_MAX_TIMEOUT_NS), .initial = 10ULL * NSEC_PER_SEC),
	PARAMETER(LANES, "lanes", lanes, RKP_NUMBER, "threads at each end, each with its own QPs and CQ",
		  RKP_RANGE(1, RDMAKPERF_MAX_LANES), .initial = 1),
	PARAMETER(RATE, "rate", rate, RKP_NUMBER, "messages a second, each timed from when it was due",
		  RKP_RANGE(0, RDMAKPERF_MAX_RATE)),
	PARAMETER(INTERVAL_NS, "interval_ns", interval_ns, RKP_NANOSECONDS, "also report this often",
		  RKP_RANGE(0, RDMAKPERF_MAX_INTERVAL_NS)),
	PARAMETER(USE_OLD_POST_SEND, "use_old_post_send", user.use_old_post_send, RKP_FLAG,
		  "ibv_post_send() and ibv_poll_cq(), even where there are newer calls"),
	PARAMETER(RANKS, "ranks", ranks, RKP_NUMBER, "ranks of a flood on this machine",
		  RKP_RANGE(2, RDMAKPERF_MAX_RANKS), .initial = 2),
	PARAMETER(NO_SELF, "no_self", no_self, RKP_FLAG, "in a flood, a rank leaves itself out"),
	PARAMETER(ONE_SIDED, "one_sided", atomic.one_sided, RKP_FLAG, "never let the target's CPU serve an atomic"),
	PARAMETER(EMULATE, "emulate", atomic.emulate, RKP_FLAG, "always let the target's CPU serve atomics"),
	PARAMETER(WILDCARD, "wildcard", tag.wildcard, RKP_FLAG, "receive any tag"),
	PARAMETER(PROBE, "probe", tag.probe, RKP_FLAG, "receive a tagged message only once it is there"),
	PARAMETER(EAGER_LIMIT, "eager_limit", tag.eager_limit, RKP_BYTES,
		  "largest tagged message that needs no rendezvous", RKP_RANGE(0, RDMAKPERF_MAX_EAGER_LIMIT),
		  .initial = 8192),
	PARAMETER(RECV_SIZE, "recv_size", recv_size, RKP_BYTES, "bytes in a receive of stream or pipeline",
		  RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAMETER(RECV_DATA, "recv_data", stream.recv_data, RKP_FLAG, "read a stream where it lands, with no copy"),
	PARAMETER(IOV, "iov", sgl.iov, RKP_LIST, "a message is a scatter list, such as 64,4k,1k"),
	PARAMETER(IOV_STRIDE, "iov_stride", sgl.iov_stride, RKP_BYTES, "from the start of one entry to the next",
		  RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAMETER(RECV_IOV, "recv_iov", sgl.recv_iov, RKP_LIST, "the receiver's list, if it differs"),
	PARAMETER(RECV_IOV_STRIDE, "recv_iov_stride", sgl.recv_iov_stride, RKP_BYTES, "and its stride",
		  RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAMETER(MAX_SGE, "max_sge", sgl.max_sge, RKP_NUMBER, "pack a list with more entries than this",
		  RKP_RANGE(1, RDMAKPERF_MAX_SGE), .initial = 1),
	PARAMETER(SENDMEM, "sendmem", mem.sendmem, RKP_CHOICE, "where messages come from",
		  RKP_NAMES(rkp_memory_names)),
	PARAMETER(RECVMEM, "recvmem", mem.recvmem, RKP_CHOICE, "where they land", RKP_NAMES(rkp_memory_names)),
	PARAMETER(REGISTRATION, "registration", io.registration, RKP_CHOICE, "register for each I/O, or once",
		  RKP_NAMES(registration_names)),
	PARAMETER(INVALIDATE, "invalidate", io.invalidate, RKP_CHOICE, "who ends an I/O's registration",
		  RKP_NAMES(invalidate_names)),
	PARAMETER(REGISTRAR, "registrar", io.registrar, RKP_CHOICE, "how an I/O is registered",
		  RKP_NAMES(rkp_registrar_names)),
	PARAMETER(SRQ, "srq", io.srq, RKP_FLAG, "an I/O target's QPs share a receive queue"),
	PARAMETER(BREAKDOWN, "breakdown", io.breakdown, RKP_FLAG, "show where an I/O's time goes"),
	PARAMETER(PIPELINE_THRESHOLD, "pipeline_threshold", pipeline.threshold, RKP_BYTES,
		  "largest message that is staged in one piece", RKP_RANGE(0, RDMAKPERF_MAX_SIZE),
		  .initial = 2 * SZ_64K),
	PARAMETER(PIPELINE_BUFFERS, "pipeline_buffers", pipeline.buffers, RKP_NUMBER,
		  "chunks of a larger one in flight", RKP_RANGE(1, RDMAKPERF_MAX_PIPELINE_BUFFERS), .initial = 4),
	PARAMETER(PIPELINE_BUFFER_SIZE, "pipeline_buffer_size", pipeline.buffer_size, RKP_BYTES, "bytes in a chunk",
		  RKP_RANGE(1, RDMAKPERF_MAX_SIZE), .initial = SZ_1M),
	PARAMETER(STAGE_SEND, "stage_send", mem.stage_send, RKP_FLAG, "copy --sendmem, even if the NIC reaches it"),
	PARAMETER(STAGE_RECV, "stage_recv", mem.stage_recv, RKP_FLAG, "and --recvmem"),
	PARAMETER(NO_GPU, "no_gpu", user.no_gpu, RKP_FLAG, "use no GPU: a udmabuf stands in for device memory"),
	PARAMETER(OPAQUE, "opaque", opaque, RKP_FLAG, NULL),
	PARAMETER(FIELDS, "fields", datatype.fields, RKP_LIST, NULL),
	PARAMETER(FIRST_LAYOUT, "first_layout", datatype.first_layout, RKP_NUMBER, "the number of sendrecv's first layout"),
	PARAMETER(FORCE_TCLASS, "force_tclass", conn.force_tclass, RKP_FLAG, NULL),
	PARAMETER(SHARED_WORD, "shared_word", atomic.shared_word, RKP_FLAG,
		  "in a bandwidth test, all atomics work on one word"),
};

/* clang-format on */

const struct rkp_record rkp_spec_record = RKP_RECORD(rkp_spec, spec_fields);
