// SPDX-License-Identifier: GPL-2.0
/*
 * The drivers that the mock can impersonate, from their sources in Linux 6.12. Where firmware sets
 * a limit, it has a usual value here. No limit is above the room in one of the mock's WQEs.
 */
#include "internal.h"

#define ATOMICS (BIT(IB_WR_ATOMIC_FETCH_AND_ADD) | BIT(IB_WR_ATOMIC_CMP_AND_SWP))
#define RC BIT(IB_QPT_RC)
#define RC_UD (RC | BIT(IB_QPT_UD))
#define RC_UC_UD (RC_UD | BIT(IB_QPT_UC))

const struct mock_personality mock_plain = {
	.name = "plain",
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.qp_types = RC_UC_UD,
	.page_sizes = MOCK_PAGE_SIZES,
	.max_pages = MOCK_MAX_PAGES,
	.max_depth = MOCK_MAX_DEPTH,
	.max_srq_depth = MOCK_MAX_DEPTH,
	.max_cqe = MOCK_MAX_CQE,
	.max_send_sge = MOCK_MAX_SGE,
	.max_recv_sge = MOCK_MAX_SGE,
	.max_read_sge = MOCK_MAX_READ_SGE,
	.max_inline = MOCK_MAX_INLINE,
	.max_outs = MOCK_MAX_OUTS,
	.atomics = true,
};

const struct mock_personality mock_mlx5 = {
	.name = "mlx5",
	.driver_id = RDMA_DRIVER_MLX5,
	.qp_types = RC_UC_UD,
	.page_sizes = ~(SZ_4K - 1ULL),
	.max_pages = 65536,
	.max_depth = 8192,
	.max_srq_depth = 32767,
	.max_cqe = SZ_4M - 1,
	.max_send_sge = 30,
	.max_recv_sge = 32,
	.max_read_sge = 30,
	.max_sgl_rd = 3,
	.max_inline = MOCK_INLINE_ROOM,
	.max_outs = 16,
	.atomics = true,
	.missing_opcodes = ATOMICS,
	.faults = MOCK_SQ_IN_BLOCKS,
};

const struct mock_personality mock_bnxt_re = {
	.name = "bnxt_re",
	.driver_id = RDMA_DRIVER_BNXT_RE,
	.link = MOCK_LINK_ROCE,
	.qp_types = RC_UD,
	.page_sizes = 0x7ffff000,
	.max_pages = 512,
	.max_depth = 65407,
	.max_srq_depth = 65534,
	.max_cqe = SZ_1M - 1,
	.max_send_sge = 6,
	.max_recv_sge = 6,
	.max_read_sge = 6,
	.max_inline = 96,
	.max_outs = 126,
	.atomics = true,
	.faults = MOCK_INLINE_IS_EMPTY | MOCK_ADDS_ZERO | MOCK_ARMS_ONLY_IF_EMPTY,
};

/* This is an E810 in RoCE mode. The depth that it advertises holds even for the largest WRs. */
const struct mock_personality mock_irdma = {
	.name = "irdma",
	.driver_id = RDMA_DRIVER_IRDMA,
	.link = MOCK_LINK_ROCE,
	.qp_types = RC_UD,
	.page_sizes = SZ_4K | SZ_2M | SZ_1G,
	.max_pages = 262144,
	.max_depth = 4063,
	.max_cqe = SZ_1M - 2,
	.max_send_sge = 13,
	.max_recv_sge = 13,
	.max_read_sge = 13,
	.max_inline = 101,
	.max_outs = 127,
};

const struct mock_personality mock_cxgb4 = {
	.name = "cxgb4",
	.driver_id = RDMA_DRIVER_CXGB4,
	.link = MOCK_LINK_IWARP,
	.qp_types = RC,
	.page_sizes = 0xffff000,
	.max_pages = 128,
	.max_depth = 8190,
	.max_srq_depth = 8190,
	.max_cqe = 65518,
	.max_send_sge = 17,
	.max_recv_sge = 4,
	.max_read_sge = 1,
	.max_inline = 280,
	.max_outs = 32,
	.max_total_outs = 512,
	.missing_opcodes = BIT(IB_WR_SEND_WITH_IMM),
};

/* This is a HIP09. A HIP08 has no fast registration. */
const struct mock_personality mock_hns = {
	.name = "hns",
	.driver_id = RDMA_DRIVER_HNS,
	.link = MOCK_LINK_ROCE,
	.qp_types = RC_UD,
	.page_sizes = 0xffff000,
	.max_pages = 512,
	.max_depth = 32768,
	.max_srq_depth = 32768,
	.max_cqe = SZ_4M,
	.max_send_sge = MOCK_SGE_ROOM,
	.max_recv_sge = MOCK_SGE_ROOM,
	.max_read_sge = MOCK_SGE_ROOM,
	.max_inline = MOCK_INLINE_ROOM,
	.max_outs = 128,
	.atomics = true,
	.missing_opcodes = BIT(IB_WR_LOCAL_INV),
	.faults = MOCK_UD_IGNORES_INLINE | MOCK_INLINE_ROUNDS_DOWN | MOCK_MAP_MR_SLEEPS,
};

const struct mock_personality mock_erdma = {
	.name = "erdma",
	.driver_id = RDMA_DRIVER_ERDMA,
	.link = MOCK_LINK_IWARP,
	.qp_types = RC,
	.page_sizes = 0x7ffff000,
	.max_pages = 512,
	.max_depth = 8192,
	.max_cqe = SZ_1M,
	.max_send_sge = 6,
	.max_recv_sge = 1,
	.max_read_sge = 1,
	.max_inline = 96,
	.max_outs = 128,
	.atomics = true,
	.faults = MOCK_IGNORES_PAGE_SIZE,
};

const struct mock_personality mock_hfi1 = {
	.name = "hfi1",
	.driver_id = RDMA_DRIVER_HFI1,
	.qp_types = RC_UC_UD,
	.page_sizes = PAGE_SIZE,
	.max_pages = UINT_MAX,
	.max_depth = 0x3fff,
	.max_srq_depth = 0x1ffff,
	.max_cqe = 0x2fffff,
	.max_send_sge = MOCK_SGE_ROOM,
	.max_recv_sge = MOCK_SGE_ROOM,
	.max_read_sge = MOCK_SGE_ROOM,
	.max_outs = 16,
	.atomics = true,
	.faults = MOCK_SEND_INV_NEEDS_WRITE,
};

void mock_fill_attrs(struct mock *mock, struct ib_device_attr *attr)
{
	const struct mock_personality *as = mock->personality;

	attr->device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
	if (as->max_pages)
		attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	attr->page_size_cap = as->page_sizes;
	attr->max_fast_reg_page_list_len = as->max_pages;
	attr->max_qp_wr = as->max_depth;
	attr->max_srq_wr = as->max_srq_depth;
	attr->max_cqe = as->max_cqe;
	attr->max_qp_rd_atom = as->max_outs;
	attr->max_qp_init_rd_atom = 2 * as->max_outs;
	attr->max_res_rd_atom = as->max_total_outs;
	attr->max_send_sge = as->max_send_sge;
	attr->max_recv_sge = as->max_recv_sge;
	attr->max_sge_rd = as->max_read_sge;
	attr->max_sgl_rd = as->max_sgl_rd;
	attr->atomic_cap = as->atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE;
}

void mock_impersonate(struct mock *mock, const struct mock_personality *as, bool known)
{
	guard(spinlock_bh)(&mock->lock);
	mock->personality = as;
	mock->ib.ops.driver_id = known ? as->driver_id : RDMA_DRIVER_UNKNOWN;
	mock_fill_attrs(mock, &mock->ib.attrs);
}
