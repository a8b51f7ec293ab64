// SPDX-License-Identifier: GPL-2.0
/* Whole runs in every kind of memory, through the pipeline, and with datatypes. */
#include <linux/mman.h>

#include "engine/verify/datatype.h"
#include "../mock/dmabuf.h"
#include "shapes.h"

#define NR_RANDOM_RUNS 64

#define MEMORY(name) RDMAKPERF_MEMORY_##name
#define FOREIGN_BYTES (MOCK_MAX_PAGES * PAGE_SIZE)
#define TAKE_MEMORY (TESTS(SEND_LAT, READ_BW) | ONLY(SENDRECV) | ONLY(PIPELINE))

struct lent {
	struct mock_dmabuf *dmabufs[2][RKP_SINK + 1];
};

static u64 lend_pages(struct kunit *test)
{
	unsigned long address = kunit_vm_mmap(test, NULL, 0, FOREIGN_BYTES, PROT_READ | PROT_WRITE,
					      MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, address && !IS_ERR_VALUE(address));
	return address;
}

/* What the CLI does for each rank. The exporter does not sync, so it needs coherent DMA. */
static struct lent lend_memory(struct rig *rig)
{
	struct lent lent = {};

	for (u32 rank = 0; rank < 2; rank++) {
		struct rkp_place *place = &rig->ends[rank].place;

		for (int id = RKP_SOURCE; id <= RKP_SINK; id++) {
			u32 kind = id == RKP_SOURCE ? rig->spec.mem.sendmem : rig->spec.mem.recvmem;

			if (kind == MEMORY(SHARED))
				*(id == RKP_SOURCE ? &place->source_addr : &place->sink_addr) =
					lend_pages(rig->test);
			if (kind != MEMORY(DEVICE))
				continue;
			lent.dmabufs[rank][id] =
				mock_dmabuf_create(rig->test, FOREIGN_BYTES, O_RDWR);
			*(id == RKP_SOURCE ? &place->source_fd : &place->sink_fd) =
				lent.dmabufs[rank][id]->fd;
			rig->mock->script.coherent = true;
		}
	}
	return lent;
}

/* As the CLI tunes them, and shallow enough for the mock's short page lists. */
static void fit(struct rkp_spec *spec)
{
	bool shaped = rkp_tests[spec->test].op == RKP_OP_SENDRECV;

	spec->verify |= shaped;
	spec->queue.tx_depth = shaped ? 1 : min(spec->queue.tx_depth, 4U);
	spec->queue.rx_depth = min(spec->queue.rx_depth, 4U);
	spec->queue.post_list = min(spec->queue.post_list, spec->queue.tx_depth);
	spec->queue.cq_mod = min(spec->queue.cq_mod, spec->queue.tx_depth);
	spec->recv_size = shaped ? 2 * spec->size : 0;
	if (rkp_spec_is_pipelined(spec))
		spec->queue.rx_depth = spec->pipeline.buffers;
	if (spec->mem.sendmem == MEMORY(DEVICE))
		spec->queue.inline_size = 0;
	shape_fit(spec);
}

static void draw_datatype(struct rkp_spec *spec, struct rnd_state *random)
{
	struct rkp_element element;

	for (u32 i = draw(random, 1, 2); i--;)
		spec->datatype.fields.items[i] =
			rkp_field(draw(random, 1, 2), 1 << draw(random, 0, 2));
	rkp_element_init(&element, spec);
	spec->size = element.bytes * draw(random, 0, 1200 / element.extent);
	spec->qps = 1;
}

SEEDS_PARAM(NR_RANDOM_RUNS);

static void random_spec(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rkp_spec *spec = &rig->spec;
	struct rnd_state random;

	shape_draw(test, &random, TAKE_MEMORY);
	spec->iterations = draw(&random, 1, 10);
	spec->size = draw(&random, 1, 900);
	spec->mem.sendmem = draw(&random, 0, RKP_NR_MEMORIES - 1);
	spec->mem.recvmem = draw(&random, 0, RKP_NR_MEMORIES - 1);
	spec->mem.stage_send = !draw(&random, 0, 3);
	spec->mem.stage_recv = !draw(&random, 0, 3);
	spec->pipeline.threshold = draw(&random, 0, 700);
	spec->pipeline.buffer_size = draw(&random, 100, 500);
	spec->pipeline.buffers = draw(&random, 1, 4);
	spec->sgl.max_sge = draw(&random, 1, MOCK_MAX_READ_SGE);
	if (spec->test == TEST(SENDRECV))
		draw_datatype(spec, &random);
	fit(spec);
	lend_memory(rig);
	rig_run(rig);
	rig_expect_success(rig);
}

static struct lent between_devices(struct rig *rig, u32 test)
{
	rig->spec.test = test;
	rig->spec.size = PAGE_SIZE + 1;
	rig->spec.verify = 1;
	rig->spec.mem.sendmem = MEMORY(DEVICE);
	rig->spec.mem.recvmem = MEMORY(DEVICE);
	fit(&rig->spec);
	return lend_memory(rig);
}

static void the_device_reaches_a_dmabuf_itself(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct lent lent = between_devices(rig, TEST(WRITE_BW));

	rig_run(rig);
	rig_expect_success(rig);
	KUNIT_EXPECT_EQ(test, lent.dmabufs[0][RKP_SOURCE]->ever_mapped, 1);
	KUNIT_EXPECT_EQ(test, lent.dmabufs[1][RKP_SINK]->ever_mapped, 1);
	KUNIT_EXPECT_GT(test, lent.dmabufs[1][RKP_SINK]->ever_accessed, RIG_ITERATIONS);
	KUNIT_EXPECT_EQ(test, lent.dmabufs[1][RKP_SOURCE]->ever_mapped, 0);
}

static void opaque_memory_needs_no_mapping_for_the_cpu(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct lent lent = between_devices(rig, TEST(SEND_BW));

	rig->spec.verify = 0;
	rig->spec.opaque = 1;
	lent.dmabufs[0][RKP_SOURCE]->refused = MOCK_EXPORT_VMAP;
	lent.dmabufs[1][RKP_SINK]->refused = MOCK_EXPORT_VMAP;
	rig_run(rig);
	rig_expect_error(rig, 0, CAUSE(NONE));
	rig_expect_error(rig, 1, CAUSE(NONE));
	KUNIT_EXPECT_EQ(test, rig->ends[1].status.counters.received, RIG_LAST + 1);
	KUNIT_EXPECT_EQ(test, rig->ends[1].status.counters.payloads, 0);
}

/* Not vmap: the core warns of an exporter that fails it. */
static const struct refusal {
	const char *name;
	enum mock_export_call call;
	enum rdmakperf_cause cause;
} refusals[] = {
	{ "attach", MOCK_EXPORT_ATTACH, CAUSE(SYSTEM) },
	{ "pin", MOCK_EXPORT_PIN, CAUSE(SYSTEM) },
	{ "map", MOCK_EXPORT_MAP, CAUSE(SYSTEM) },
	{ "access", MOCK_EXPORT_ACCESS, CAUSE(COPY) },
};

KUNIT_ARRAY_PARAM_DESC(refusal, refusals, name);

static void an_exporter_that_refuses(struct kunit *test)
{
	const struct refusal *refusal = test->param_value;
	struct rig *rig = test->priv;

	between_devices(rig, TEST(SEND_BW)).dmabufs[1][RKP_SINK]->refused = refusal->call;
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 1, refusal->cause)->code, EIO);
}

static void expect_objection(struct rig *rig, const char *words)
{
	KUNIT_ASSERT_EQ(rig->test, rig_open(rig, 0), -EINVAL);
	KUNIT_EXPECT_EQ(rig->test, rig->why.attr, SPEC(SENDMEM));
	KUNIT_EXPECT_NOT_NULL(rig->test, strstr(rig->why.text, words));
}

static void memory_that_will_not_do(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct rkp_place *place = &rig->ends[0].place;

	between_devices(rig, TEST(SEND_BW));
	place->source_fd = 999;
	expect_objection(rig, "descriptor");
	place->source_fd = mock_dmabuf_create(test, PAGE_SIZE, O_RDWR)->fd;
	expect_objection(rig, "smaller");
	place->source_fd = mock_dmabuf_create(test, FOREIGN_BYTES, O_RDONLY)->fd;
	expect_objection(rig, "writing");
	rig->spec.mem.sendmem = MEMORY(SHARED);
	place->source_addr = lend_pages(test) + 1;
	expect_objection(rig, "address of a page");
}

static void pages_that_end_too_soon(struct kunit *test)
{
	struct rig *rig = test->priv;
	u64 address = lend_pages(test);

	rig_configure(rig,
		      &(struct rkp_spec){ .size = 2 * PAGE_SIZE, .mem.sendmem = MEMORY(SHARED) });
	KUNIT_ASSERT_EQ(test, vm_munmap(address + PAGE_SIZE, PAGE_SIZE), 0);
	rig->ends[0].place.source_addr = address;
	KUNIT_ASSERT_EQ(test, rig_open(rig, 0), 0);
	rig_await(rig, 0, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, 0, CAUSE(SYSTEM))->code, EFAULT);
}

#define CHUNK 100
#define CHUNKED \
	.pipeline.threshold = 1, .pipeline.buffer_size = CHUNK, .queue.rx_depth = 4, .verify = 1

/* A chunk is a write where only its source is copied, and else a packet. */
static const struct mishap {
	const char *name;
	struct rkp_spec changes;
	enum mock_mishap mishap;
	u32 length;
	u32 rank;
	enum rdmakperf_cause cause;
} mishaps[] = {
	{ "written chunk lost",
	  { .test = TEST(WRITE_BW), .mem.stage_send = 1, CHUNKED },
	  MOCK_DROP,
	  CHUNK,
	  1,
	  CAUSE(PAYLOAD) },
	{ "read chunk lost",
	  { .test = TEST(READ_BW), .mem.stage_recv = 1, CHUNKED },
	  MOCK_DROP,
	  CHUNK,
	  0,
	  CAUSE(PAYLOAD) },
	{ "packet lost",
	  { .test = TEST(PIPELINE), CHUNKED },
	  MOCK_DROP,
	  CHUNK + RKP_PDU_HDR_BYTES,
	  1,
	  CAUSE(LENGTH) },
	{ "packet short",
	  { .test = TEST(PIPELINE), CHUNKED },
	  MOCK_SHORTEN,
	  CHUNK + RKP_PDU_HDR_BYTES,
	  1,
	  CAUSE(LENGTH) },
};

KUNIT_ARRAY_PARAM_DESC(mishap, mishaps, name);

static void a_chunk_that_goes_wrong(struct kunit *test)
{
	const struct mishap *mishap = test->param_value;
	struct rig *rig = test->priv;

	rig_configure(rig, &mishap->changes);
	/* The second of three whole chunks in message 7. */
	rig->mock->script.faults[0] =
		(struct mock_fault){ mishap->mishap, MOCK_IB_A, mishap->length, BIT(7 * 3 + 1) };
	rig_run(rig);
	KUNIT_EXPECT_EQ(test, rig_expect_error(rig, mishap->rank, mishap->cause)->message, 7);
}

/* The buffers still hold the warm-up's chunks, each in its place. */
static void measured_chunks_never_read(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig,
		      &(struct rkp_spec){ .test = TEST(READ_BW), .mem.stage_recv = 1, CHUNKED });
	rig->spec.size = 4 * CHUNK;
	rig->spec.iterations = 3;
	rig->spec.verify = 0;
	rig->mock->script.faults[0] =
		(struct mock_fault){ MOCK_DROP, MOCK_IB_A, CHUNK, GENMASK_ULL(63, 4 * RIG_WARMUP) };
	rig_run(rig);
	rig_expect_error(rig, 0, CAUSE(PAYLOAD));
}

static void what_the_device_or_softirq_cannot_bear(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig_configure(rig, &(struct rkp_spec){ .test = TEST(PIPELINE),
					       .verify = 1,
					       .recv_size = SZ_32M,
					       .poll = POLL(SOFTIRQ) });
	KUNIT_ASSERT_EQ(test, rig_open(rig, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_NOT_NULL(test, strstr(rig->why.text, "softirq"));

	rig->spec.poll = POLL(YIELD);
	between_devices(rig, TEST(SEND_BW));
	rig->mock->script.max_mapping = SZ_256K;
	KUNIT_ASSERT_EQ(test, rig_open(rig, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_NOT_NULL(test, strstr(rig->why.text, "cannot import"));
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(random_spec, next_seed),
				     KUNIT_CASE(the_device_reaches_a_dmabuf_itself),
				     KUNIT_CASE(opaque_memory_needs_no_mapping_for_the_cpu),
				     KUNIT_CASE_PARAM(an_exporter_that_refuses, refusal_gen_params),
				     KUNIT_CASE(memory_that_will_not_do),
				     KUNIT_CASE(pages_that_end_too_soon),
				     KUNIT_CASE_PARAM(a_chunk_that_goes_wrong, mishap_gen_params),
				     KUNIT_CASE(measured_chunks_never_read),
				     KUNIT_CASE(what_the_device_or_softirq_cannot_bear),
				     {} };

RIG_SUITE(rkp_memory, cases);
