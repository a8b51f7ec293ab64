// SPDX-License-Identifier: GPL-2.0
/* The fast registration of a buffer, for the whole job. */
#include "verbs/memory.h"

/*
 * The chunks are mapped one by one, so that any part of one can be synced. The
 * list that ib_map_mr_sg() reads is therefore built by hand.
 */
static int load_page_list(struct rkp_buffer *buffer, u64 bytes)
{
	u32 chunk_size = BIT(buffer->chunk_shift);
	struct scatterlist *list = rkp_calloc(buffer->nr_chunks, sizeof(*list));
	int mapped;

	if (!list)
		return -ENOMEM;
	sg_init_table(list, buffer->nr_chunks);
	for (u32 i = 0; i < buffer->nr_chunks; i++) {
		u32 length = min_t(u64, chunk_size, bytes - (u64)i * chunk_size);

		sg_set_page(&list[i], buffer->chunks[i].page, length, 0);
		sg_dma_address(&list[i]) = buffer->chunks[i].dma;
		sg_dma_len(&list[i]) = length;
	}
	mapped = ib_map_mr_sg(buffer->mr, list, buffer->nr_chunks, NULL, chunk_size);
	rkp_free(list);
	if (mapped < 0)
		return mapped;

	/* A DMA address that is not aligned to the MR page cuts the list short. */
	if (mapped != buffer->nr_chunks || buffer->mr->length != bytes ||
	    !IS_ALIGNED(buffer->mr->iova, chunk_size))
		return -ERANGE;
	return 0;
}

/* Other MRs keep their address, which rdmavt insists on in a local entry. */
static bool address_is_sent(const struct rkp_area *area, struct ib_device *ib)
{
	return (area->access & RKP_REMOTE_ACCESS) || rdma_protocol_iwarp(ib, rdma_start_port(ib));
}

int rkp_access_flags(u32 access)
{
	return (access & RKP_LOCAL_WRITE ? IB_ACCESS_LOCAL_WRITE : 0) |
	       (access & RKP_REMOTE_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
	       (access & RKP_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
	       (access & RKP_REMOTE_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* Post the registration on a connected RC QP. The caller awaits its completion. */
int rkp_buffer_register(struct rkp_buffer *buffer, const struct rkp_area *area, struct ib_qp *qp)
{
	struct ib_mr *mr = ib_alloc_mr(qp->pd, IB_MR_TYPE_MEM_REG, buffer->nr_chunks);
	struct ib_reg_wr request = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr,
		.access = rkp_access_flags(area->access),
	};
	int ret;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	buffer->mr = mr;
	ret = load_page_list(buffer, area->bytes);
	if (ret)
		return ret;
	if (address_is_sent(area, buffer->ib))
		mr->iova = RKP_IOVA;
	buffer->iova = mr->iova;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	request.key = mr->rkey;
	buffer->lkey = mr->lkey;
	return ib_post_send(qp, &request.wr, NULL);
}
