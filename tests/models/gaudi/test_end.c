// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One end of a connection, driven through the raw ABI. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test.h"

static void map_buffer(struct end *end, int filler)
{
	struct memory_call call = { .op = MEMORY_MAP, .flags = MEMORY_HOST, .value[2] = BYTES };

	end->buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(end->buffer, filler, BYTES);
	call.value[0] = (uintptr_t)end->buffer;
	assert_int_equal(ioctl(end->accel, IOCTL_MEMORY, &call), 0);
	end->address = call.value[0];
}

/* The buffer is full of the card's letter: 'a' for card 0. */
void end_open(struct end *end, unsigned int card, unsigned int port)
{
	struct ibv_device **list = hlibv_get_device_list(NULL);
	char node[32];

	snprintf(node, sizeof(node), "/dev/accel/accel%u", card);
	*end = (struct end){
		.accel = open(node, O_RDWR),
		.port = { .arrays[0] = { 4, SLOTS, 1, 0 }, .caps = PORT_ADVANCED, .port = port },
		.attr = { .port_num = port,
			  .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
			  .path_mtu = 6,
			  .timeout = 8,
			  .ah_attr = { .is_global = 1, .port_num = port, .grh.hop_limit = 255 } },
		.request = { .type = 1, .priority = 1 },
		.slots = SLOTS,
		.masks = { 0x39, 0x129181, 0x12e01 },
	};
	end->context = hbldv_open_device(list[card], &(struct context_request){ 0, end->accel });
	hlibv_free_device_list(list);
	assert_non_null(end->context);
	end->pd = hlibv_alloc_pd(end->context);
	map_buffer(end, 'a' + card);
}

static int modify_qp(struct end *end, enum ibv_qp_state state)
{
	int error;

	end->attr.qp_state = state;
	error = hbldv_modify_qp(end->qp, &end->attr, end->masks[state - 1], &end->request);
	if (error)
		return error;
	return hbldv_query_qp(end->qp, &end->queues);
}

int end_create(struct end *end)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap.max_send_wr = end->slots };
	struct cq_request cq = { .port = end->port.port };
	int error = hbldv_set_port_ex(end->context, &end->port);

	if (error)
		return error;
	init.send_cq = hbldv_create_cq(end->context, ENTRIES - 1, NULL, 0, &cq);
	init.recv_cq = init.send_cq;
	hbldv_query_cq(init.send_cq, &end->cq);
	end->consumed = *end->cq.producer;
	end->fifo = hbldv_create_usr_fifo(end->context, &(struct fifo_request){ .port = cq.port });
	end->qp = hlibv_create_qp(end->pd, &init);
	return modify_qp(end, IBV_QPS_INIT);
}

/* Write 261, from QP 3 of hardware port 22 to QP 1, in literal words that need no encoder. */
void end_describe(struct end *end, const struct end *peer, int gid)
{
	const u32 send[] = { gaudi3 ? 0x80000002 : 0x80000502,
			     0x1000,
			     end->address,
			     end->address >> 32,
			     peer->address,
			     peer->address >> 32,
			     TAG,
			     0x80000000 };
	const u32 receive[] = { 0x502, 0x80000000, 0x1000, 0 };

	memcpy(end->send, send, sizeof(send));
	memcpy(end->receive, receive, sizeof(receive));
	end->doorbell[0] = gaudi3 ? 0x106 : 6;
	end->doorbell[1] = 0x16000003;
	end->consumer_bytes = gaudi3 ? 4 : 8;
	end->attr.ah_attr.grh.sgid_index = gid;
	hlibv_query_gid(peer->context, peer->port.port, gid, &end->attr.ah_attr.grh.dgid);
}

int end_connect(struct end *end)
{
	int error = modify_qp(end, IBV_QPS_RTR);

	if (error)
		return error;
	return modify_qp(end, IBV_QPS_RTS);
}

/* Posts @count writes, starting with the described one, with a doorbell for each. */
void end_post(struct end *end, u32 count)
{
	char *doorbell = end->fifo->registers + end->fifo->offset;

	while (count--) {
		u8 slot = (end->doorbell[0] - 1) % SLOTS;

		memcpy(end->queues.send[slot], end->send, sizeof(end->send));
		memcpy(end->queues.receive[slot], end->receive, sizeof(end->receive));
		gaudi_model_store(doorbell, end->doorbell[0], 4);
		gaudi_model_store(doorbell + 4, end->doorbell[1], 4);
		slot++;
		end->receive[0] = slot << 8 | 2;
		end->send[0] = gaudi3 ? 2 : end->receive[0];
		end->doorbell[0] = (end->doorbell[0] + 1) % (gaudi3 ? 1 << 22 : SLOTS);
	}
}

u32 *end_wait(struct end *end)
{
	u32 *cqe = end->cq.ring[end->consumed % ENTRIES];

	for (int tries = 0; __atomic_load_n(end->cq.producer, __ATOMIC_ACQUIRE) == end->consumed ||
			    !(__atomic_load_n(cqe, __ATOMIC_ACQUIRE) >> 31);
	     tries++) {
		assert_true(tries < 5000);
		usleep(1000);
	}
	return cqe;
}

/* end->consumer holds deliberate errors, which are added to the index and to the CQ's id. */
void end_consume(struct end *end)
{
	u64 count;

	*end_wait(end) = 0;
	count = ++end->consumed + end->consumer[0];
	gaudi_model_store(end->cq.registers + end->cq.offset,
			  gaudi3 ? count : count << 32 | (end->cq.id + end->consumer[1]),
			  end->consumer_bytes);
}

/* The detail is a QP's syndrome, or the port field of the card's and the port's events. */
void end_assert_event(struct end *end, enum ibv_event_type type, u32 detail)
{
	struct ibv_async_event event;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(poll(&(struct pollfd){ end->context->async_fd, POLLIN, 0 }, 1, 5000), 1);
	assert_int_equal(hlibv_get_async_event(end->context, &event), 0);
	hlibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
	hlibv_query_qp(end->qp, &attr, IBV_QP_ACCESS_FLAGS, &init);
	if (type == IBV_EVENT_CQ_ERR)
		assert_ptr_equal(event.element.cq, end->cq.cq);
	else if (event.element.qp == end->qp)
		assert_int_equal(attr.qp_access_flags, detail);
	else
		assert_int_equal(event.element.port_num, detail);
}

void end_close(struct end *end)
{
	struct memory_call call = { .op = MEMORY_UNMAP, .value[0] = end->address };

	if (end->qp) {
		hlibv_destroy_qp(end->qp);
		hbldv_destroy_usr_fifo(end->fifo);
		hlibv_destroy_cq(end->cq.cq);
	}
	hlibv_dealloc_pd(end->pd);
	hlibv_close_device(end->context);
	if (end->address)
		ioctl(end->accel, IOCTL_MEMORY, &call);
	close(end->accel);
	munmap(end->buffer, BYTES);
}
