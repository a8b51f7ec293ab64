// SPDX-License-Identifier: GPL-2.0
/* Full runs in every kind of memory, through the pipeline, and with datatypes. */
#include <linux/mman.h>

#include "engine/verify/datatype.h"
#include "../mock/dmabuf.h"
#include "spec_cases.h"

#define NR_RANDOM_RUNS 128

#define MEMORY(name) RDMAKPERF_MEMORY_##name
#define UMEM_BYTES (MOCK_MAX_PAGES * PAGE_SIZE)
#define TAKE_MEMORY (TESTS(SEND_LAT, FLOOD_G) | ONLY(SENDRECV) | ONLY(PIPELINE))

struct user_memory {
	struct mock_dmabuf *dmabufs[2][RKP_SINK + 1];
};

static u64 map_user_pages(struct kunit *test)
{
	unsigned long address = kunit_vm_mmap(test, NULL, 0, UMEM_BYTES, PROT_READ | PROT_WRITE,
					      MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, address && !IS_ERR_VALUE(address));
	return address;
}

/* Supplies memory as the CLI does. The exporter does not sync, so it needs coherent DMA. */
static struct user_memory supply_memory(struct fixture *fx)
{
	struct user_memory umem = {};

	for (u32 rank = 0; rank < 2; rank++) {
		struct rkp_place *place = &fx->ends[rank].place;
		struct mock_dmabuf **dmabufs = umem.dmabufs[rank];

		if (fx->spec.mem.sendmem == MEMORY(SHARED))
			place->source_addr = map_user_pages(fx->test);
		if (fx->spec.mem.recvmem == MEMORY(SHARED))
			place->sink_addr = map_user_pages(fx->test);
		if (fx->spec.mem.sendmem == MEMORY(DEVICE)) {
			dmabufs[RKP_SOURCE] = mock_dmabuf_create(fx->test, UMEM_BYTES, O_RDWR);
			place->source_fd = dmabufs[RKP_SOURCE]->fd;
			fx->mock->script.coherent = true;
		}
		if (fx->spec.mem.recvmem == MEMORY(DEVICE)) {
			dmabufs[RKP_SINK] = mock_dmabuf_create(fx->test, UMEM_BYTES, O_RDWR);
			place->sink_fd = dmabufs[RKP_SINK]->fd;
			fx->mock->script.coherent = true;
		}
	}
	return umem;
}

/* Sets the depths as the CLI does, but small enough for the mock's short page lists. */
static void set_depths(struct rkp_spec *spec)
{
	bool layouts = rkp_tests[spec->test].random_layouts;

	/* This may change the size, on which the pipeline depends. */
	spec_fit_to_test(spec);
	if (layouts)
		spec->verify = 1;
	spec->queue.tx_depth = layouts ? 1 : min(spec->queue.tx_depth, 4U);
	spec->queue.rx_depth = min(spec->queue.rx_depth, 4U);
	spec->queue.post_list = min(spec->queue.post_list, spec->queue.tx_depth);
	spec->queue.cq_mod = min(spec->queue.cq_mod, spec->queue.tx_depth);
	spec->recv_size = layouts ? 2 * spec->size : 0;
	if (rkp_spec_is_pipelined(spec))
		spec->queue.rx_depth = spec->pipeline.buffers;
	if (spec->mem.sendmem == MEMORY(DEVICE))
		spec->queue.inline_size = 0;
	rkp_spec_set_implied(spec);
}

static void random_datatype(struct rkp_spec *spec, struct rnd_state *random)
{
	struct rkp_element element;

	for (u32 i = rand_range(random, 1, 2); i--;)
		spec->datatype.fields.items[i] =
			rkp_dtype_field(rand_range(random, 1, 2), 1 << rand_range(random, 0, 2));
	rkp_element_init(&element, spec);
	spec->size = element.bytes * rand_range(random, 0, 1200 / element.extent);
	spec->qps = 1;
}

SEEDS_PARAM(NR_RANDOM_RUNS);

static void random_spec(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_spec *spec = &fx->spec;
	struct rnd_state random;

	spec_randomize(test, &random, TAKE_MEMORY);
	spec->iterations = rand_range(&random, 1, 10);
	spec->size = rand_range(&random, 1, 900);
	spec->mem.sendmem = rand_range(&random, 0, RKP_NR_MEMORIES - 1);
	spec->mem.recvmem = rand_range(&random, 0, RKP_NR_MEMORIES - 1);
	spec->mem.stage_send = !rand_range(&random, 0, 3);
	spec->mem.stage_recv = !rand_range(&random, 0, 3);
	spec->pipeline.threshold = rand_range(&random, 0, 700);
	spec->pipeline.buffer_size = rand_range(&random, 100, 500);
	spec->pipeline.buffers = rand_range(&random, 1, 4);
	spec->tag.eager_limit = rand_range(&random, 0, 700);
	spec->no_self = rkp_tests[spec->test].flood && rand_range(&random, 0, 1);
	spec->sgl.max_sge = rand_range(&random, 1, MOCK_MAX_READ_SGE);
	if (spec->test == TEST(SENDRECV))
		random_datatype(spec, &random);
	set_depths(spec);
	supply_memory(fx);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static struct user_memory use_device_memory(struct fixture *fx, u32 test)
{
	fx->spec.test = test;
	fx->spec.size = PAGE_SIZE + 1;
	fx->spec.verify = 1;
	fx->spec.mem.sendmem = MEMORY(DEVICE);
	fx->spec.mem.recvmem = MEMORY(DEVICE);
	set_depths(&fx->spec);
	return supply_memory(fx);
}

static void dmabuf_is_mapped_for_dma(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct user_memory umem = use_device_memory(fx, TEST(WRITE_BW));

	fixture_run(fx);
	fixture_expect_success(fx);
	KUNIT_EXPECT_EQ(test, umem.dmabufs[0][RKP_SOURCE]->total_maps, 1);
	KUNIT_EXPECT_EQ(test, umem.dmabufs[1][RKP_SINK]->total_maps, 1);
	KUNIT_EXPECT_GT(test, umem.dmabufs[1][RKP_SINK]->total_accesses, NR_MEASURED);
	KUNIT_EXPECT_EQ(test, umem.dmabufs[1][RKP_SOURCE]->total_maps, 0);
}

/* The module can neither map nor copy a GPU's memory, so only the device may touch it. */
static const struct opaque_case {
	const char *name;
	struct rkp_spec changes;
	bool copies;
	u64 received;
	u64 fetched;
} opaque_cases[] = {
	{ "send", { .test = TEST(SEND_BW) }, .received = LAST_MSG + 1 },
	{ "flood", { .test = TEST(FLOOD_PUTNBI), .size = 8, .no_self = 1 } },
	{ "rendezvous", { .test = TEST(TAG_BW), RENDEZVOUS }, .received = LAST_MSG + 1 },
	{ "stream in place",
	  { .test = TEST(STREAM_BW), .stream.recv_data = 1, .sgl.max_sge = 2 },
	  .received = LAST_MSG + 1 },
	{ "fadd", { .test = TEST(FADD_BW), .size = 8 }, .fetched = NR_MEASURED },
	{ "cswap", { .test = TEST(CSWAP_LAT), .size = 8 }, .fetched = NR_MEASURED },
	{ "eager", { .test = TEST(TAG_BW) }, .copies = true },
	{ "stream", { .test = TEST(STREAM_BW) }, .copies = true },
	{ "swap", { .test = TEST(SWAP_BW), .size = 8 }, .copies = true },
};

KUNIT_ARRAY_PARAM_DESC(opaque_case, opaque_cases, name);

static void opaque_memory_needs_no_vmap(struct kunit *test)
{
	const struct opaque_case *row = test->param_value;
	struct fixture *fx = test->priv;
	struct user_memory umem;

	fixture_configure(fx, &row->changes);
	fx->spec.opaque = 1;
	fx->spec.mem.sendmem = MEMORY(DEVICE);
	fx->spec.mem.recvmem = MEMORY(DEVICE);
	set_depths(&fx->spec);
	umem = supply_memory(fx);
	if (row->copies) {
		KUNIT_ASSERT_EQ(test, fixture_open(fx, 1), -EOPNOTSUPP);
		KUNIT_EXPECT_NOT_NULL(test, strstr(fx->why.text, "copies its data"));
		return;
	}
	for (u32 rank = 0; rank < 2; rank++) {
		umem.dmabufs[rank][RKP_SOURCE]->refused = MOCK_EXPORT_VMAP;
		umem.dmabufs[rank][RKP_SINK]->refused = MOCK_EXPORT_VMAP;
	}
	fixture_run(fx);
	fixture_expect_error(fx, 0, CAUSE(NONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
	KUNIT_EXPECT_EQ(test, fx->ends[0].status.counters.messages, NR_MEASURED);
	KUNIT_EXPECT_EQ(test, fx->ends[0].status.counters.payloads, row->fetched);
	KUNIT_EXPECT_EQ(test, fx->ends[1].status.counters.received, row->received);
	KUNIT_EXPECT_EQ(test, fx->ends[1].status.counters.payloads, 0);
}

/* vmap is left out, because the core warns about an exporter that fails it. */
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

static void exporter_errors_are_reported(struct kunit *test)
{
	const struct refusal *refusal = test->param_value;
	struct fixture *fx = test->priv;

	use_device_memory(fx, TEST(SEND_BW)).dmabufs[1][RKP_SINK]->refused = refusal->call;
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 1, refusal->cause)->code, EIO);
}

static void expect_rejection(struct fixture *fx, const char *words)
{
	KUNIT_ASSERT_EQ(fx->test, fixture_open(fx, 0), -EINVAL);
	KUNIT_EXPECT_EQ(fx->test, fx->why.attr, SPEC(SENDMEM));
	KUNIT_EXPECT_NOT_NULL(fx->test, strstr(fx->why.text, words));
}

static void bad_user_memory_is_rejected(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_place *place = &fx->ends[0].place;

	use_device_memory(fx, TEST(SEND_BW));
	place->source_fd = 999;
	expect_rejection(fx, "descriptor");
	place->source_fd = mock_dmabuf_create(test, PAGE_SIZE, O_RDWR)->fd;
	expect_rejection(fx, "smaller");
	place->source_fd = mock_dmabuf_create(test, UMEM_BYTES, O_RDONLY)->fd;
	expect_rejection(fx, "writing");
	fx->spec.mem.sendmem = MEMORY(SHARED);
	place->source_addr = map_user_pages(test) + 1;
	expect_rejection(fx, "address of a page");
}

static void partly_unmapped_user_pages(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u64 address = map_user_pages(test);

	fixture_configure(fx, &(struct rkp_spec){ .size = 2 * PAGE_SIZE,
						  .mem.sendmem = MEMORY(SHARED) });
	KUNIT_ASSERT_EQ(test, vm_munmap(address + PAGE_SIZE, PAGE_SIZE), 0);
	fx->ends[0].place.source_addr = address;
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	fixture_wait(fx, 0, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(SYSTEM))->code, EFAULT);
}

#define CHUNK 100
#define CHUNKED \
	.pipeline.threshold = 1, .pipeline.buffer_size = CHUNK, .queue.rx_depth = 4, .verify = 1

/* A chunk is a write if only its source is staged, and otherwise a PDU. */
static const struct fault_case {
	const char *name;
	struct rkp_spec changes;
	enum mock_fault_type type;
	u32 length;
	u32 rank;
	enum rdmakperf_cause cause;
} fault_cases[] = {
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
	{ "PDU lost",
	  { .test = TEST(PIPELINE), CHUNKED },
	  MOCK_DROP,
	  CHUNK + RKP_PDU_HDR_BYTES,
	  1,
	  CAUSE(LENGTH) },
	{ "PDU short",
	  { .test = TEST(PIPELINE), CHUNKED },
	  MOCK_SHORTEN,
	  CHUNK + RKP_PDU_HDR_BYTES,
	  1,
	  CAUSE(LENGTH) },
};

KUNIT_ARRAY_PARAM_DESC(fault_case, fault_cases, name);

static void chunk_fault_is_detected(struct kunit *test)
{
	const struct fault_case *row = test->param_value;
	struct fixture *fx = test->priv;

	fixture_configure(fx, &row->changes);
	/* The second of three full chunks in message 7. */
	fx->mock->script.faults[0] =
		(struct mock_fault){ row->type, MOCK_IB_A, row->length, BIT(7 * 3 + 1) };
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, row->rank, row->cause)->message, 7);
}

/* The buffers still hold the warm-up's chunks, each in its place. */
static void measured_chunks_never_read(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(
		fx, &(struct rkp_spec){ .test = TEST(READ_BW), .mem.stage_recv = 1, CHUNKED });
	fx->spec.size = 4 * CHUNK;
	fx->spec.iterations = 3;
	fx->spec.verify = 0;
	fx->mock->script.faults[0] =
		(struct mock_fault){ MOCK_DROP, MOCK_IB_A, CHUNK, GENMASK_ULL(63, 4 * NR_WARMUP) };
	fixture_run(fx);
	fixture_expect_error(fx, 0, CAUSE(PAYLOAD));
}

/* A blocking put ends before its target has looked, and the next one goes to the same slot. */
static void written_flood_waits_for_the_check(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(FLOOD_PUT),
						  .size = 2 * CHUNK,
						  .no_self = 1,
						  .mem.stage_send = 1,
						  CHUNKED });
	set_depths(&fx->spec);
	fixture_share_cpu(fx);
	fixture_run(fx);
	fixture_expect_success(fx);
}

static void unsupported_in_softirq_or_with_swiotlb(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(PIPELINE),
						  .verify = 1,
						  .recv_size = SZ_32M,
						  .poll = POLL(SOFTIRQ) });
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_NOT_NULL(test, strstr(fx->why.text, "softirq"));

	fx->spec.poll = POLL(YIELD);
	use_device_memory(fx, TEST(SEND_BW));
	fx->mock->script.max_mapping = SZ_256K;
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_NOT_NULL(test, strstr(fx->why.text, "cannot import"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(random_spec, next_seed),
	KUNIT_CASE(dmabuf_is_mapped_for_dma),
	KUNIT_CASE_PARAM(opaque_memory_needs_no_vmap, opaque_case_gen_params),
	KUNIT_CASE_PARAM(exporter_errors_are_reported, refusal_gen_params),
	KUNIT_CASE(bad_user_memory_is_rejected),
	KUNIT_CASE(partly_unmapped_user_pages),
	KUNIT_CASE_PARAM(chunk_fault_is_detected, fault_case_gen_params),
	KUNIT_CASE(measured_chunks_never_read),
	KUNIT_CASE(written_flood_waits_for_the_check),
	KUNIT_CASE(unsupported_in_softirq_or_with_swiotlb),
	{},
};

FIXTURE_SUITE(rkp_memory, cases);
