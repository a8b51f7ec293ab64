// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The I/O calls of engine/path.h, on libibverbs, which has no fast registration. Binding
 * a memory window is the nearest: a request too, and one that a peer can undo. Without
 * windows there is ibv_reg_mr(), which also pins and maps.
 */
#include "backends/verbs/path.h"

int rkp_ios_create(struct rkp_path *path)
{
	const struct rkp_layout *layout = &path->base.job.layout;
	const struct rkp_area *area = &layout->areas[layout->io_area];
	u32 count = area->slots * layout->qps;

	if (!area->per_io || !layout->initiates)
		return 0;
	path->ios = rkp_calloc(count, sizeof(*path->ios));
	if (!path->ios)
		return -ENOMEM;
	path->nr_ios = count;
	for (u32 slot = 0; slot < count && rkp_uses_windows(path); slot++) {
		path->ios[slot].window = ibv_alloc_mw(path->pd, IBV_MW_TYPE_2);
		if (!path->ios[slot].window)
			return rkp_errno();
		path->ios[slot].rkey = path->ios[slot].window->rkey;
	}
	return 0;
}

void rkp_ios_destroy(struct rkp_path *path)
{
	for (u32 slot = 0; slot < path->nr_ios; slot++) {
		if (path->ios[slot].window)
			ibv_dealloc_mw(path->ios[slot].window);
		if (path->ios[slot].mr)
			ibv_dereg_mr(path->ios[slot].mr);
	}
	rkp_free(path->ios);
}

static struct ibv_send_wr request_of(const struct rkp_path *path, u32 slot, struct rkp_send *send,
				     enum ibv_wr_opcode opcode)
{
	const struct rkp_layout *layout = &path->base.job.layout;

	return (struct ibv_send_wr){
		.next = &send[1].wr,
		.wr_id = rkp_id(RKP_ID_MESSAGES, slot / layout->areas[layout->io_area].slots, 0),
		.opcode = opcode,
	};
}

int rkp_io_register(struct rkp_path *path, u32 slot, struct rkp_send *send, struct rkp_key *key)
{
	const struct rkp_job *job = &path->base.job;
	const struct rkp_buffer *buffer = &path->buffers[job->layout.io_area];
	void *cpu = buffer->cpu + (size_t)slot * job->layout.areas[job->layout.io_area].stride;
	u32 access = rkp_io_access(&job->layout);
	struct rkp_io *io = &path->ios[slot];

	if (!io->window) {
		io->mr = ibv_reg_mr(path->pd, cpu, job->spec.size,
				    IBV_ACCESS_RELAXED_ORDERING | rkp_access_flags(access));
		if (!io->mr)
			return rkp_errno();
		*key = (struct rkp_key){ (uintptr_t)cpu, io->mr->rkey };
		return 0;
	}
	/* While the request is posted, the window must still have the key that it replaces. */
	io->window->rkey = io->rkey;
	io->rkey = ibv_inc_rkey(io->rkey);
	*key = (struct rkp_key){ (uintptr_t)cpu, io->rkey };
	send->wr = request_of(path, slot, send, IBV_WR_BIND_MW);
	send->wr.bind_mw.mw = io->window;
	send->wr.bind_mw.rkey = key->rkey;
	send->wr.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ buffer->mr, key->addr, job->spec.size,
					   rkp_access_flags(access & RKP_REMOTE_ACCESS) };
	return 1;
}

int rkp_io_invalidate(struct rkp_path *path, u32 slot, struct rkp_send *send)
{
	struct rkp_io *io = &path->ios[slot];
	int ret;

	if (io->window) {
		send->wr = request_of(path, slot, send, IBV_WR_LOCAL_INV);
		send->wr.invalidate_rkey = io->rkey;
		return 1;
	}
	ret = ibv_dereg_mr(io->mr);
	io->mr = NULL;
	return -abs(ret);
}

/* The target's memory stays registered, as it does in user-space targets. */
int rkp_io_transfer(struct rkp_path *path, u32 slot, const struct rkp_request *request)
{
	struct rkp_send send = {};

	rkp_send_prepare(path, &send, request, true);
	rkp_send_signal(&send, request->id ?: rkp_id(RKP_ID_MESSAGES, request->qp, 0));
	if (!request->id)
		rkp_send_silence(&send);
	return rkp_path_send(path, request->qp, &send);
}
