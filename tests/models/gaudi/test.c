// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model's own test: on both generations, a correct write, and then each violation. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define PORT_22 4
#define AT(field) offsetof(struct end, field)
#define SILENT (-1)
#define QP_FATAL IBV_EVENT_QP_FATAL
#define REQ_ERR IBV_EVENT_QP_REQ_ERR

bool gaudi3;
static char directory[32] = "/tmp/gaudi-model-XXXXXX";
static int messages_fd;
/* On cards 1 and 0, whose first QPs are 3 and 1. */
static struct end sender, receiver;

/* Settings are such as "OLD=1 DOWN=4". */
static void configure(const char *settings)
{
	static char text[256];
	char *rest = text;

	clearenv();
	setenv("GAUDI_MODEL_DIR", directory, 1);
	snprintf(text, sizeof(text), "CARDS=0:gaudi%d,1:gaudi%d QP_START=261 RETRIES=4 %s",
		 2 + gaudi3, 2 + gaudi3, settings);
	while (rest && *rest) {
		char name[64];

		snprintf(name, sizeof(name), "GAUDI_MODEL_%s", strsep(&rest, "="));
		setenv(name, strsep(&rest, " "), 1);
	}
}

/* Asserts that the model has printed one line with @words since the last call, or none. */
static void assert_message(const char *words)
{
	char text[1024] = "";

	assert_true(pread(messages_fd, text, sizeof(text) - 1, 0) >= 0);
	assert_false(ftruncate(messages_fd, 0) || lseek(messages_fd, 0, SEEK_SET));
	if (!words)
		assert_string_equal(text, "");
	else if (strstr(text, "gaudi model: ") != text || !strstr(text, words) ||
		 strchr(text, '\n')[1])
		fail_msg("\"%s\" is not one line with \"%s\"", text, words);
}

static void open_ends(const char *settings, unsigned int port, int gid)
{
	configure(settings);
	end_open(&sender, 1, port);
	end_open(&receiver, 0, port);
	end_describe(&sender, &receiver, gid);
	end_describe(&receiver, &sender, gid);
	sender.attr.dest_qp_num = 1;
	receiver.attr.dest_qp_num = 3;
}

static int connect_ends(void)
{
	struct end *ends[] = { &receiver, &sender };
	int error = 0;

	for (size_t i = 0; i < COUNT(ends) && !error; i++) {
		error = end_create(ends[i]);
		if (!error)
			error = end_connect(ends[i]);
	}
	return error;
}

static void start(const char *settings)
{
	open_ends(settings, PORT_22, 0);
	assert_int_equal(connect_ends(), 0);
}

static void finish(void)
{
	end_close(&sender);
	end_close(&receiver);
	assert_message(NULL);
}

static void assert_delivered(struct end *to, u32 number)
{
	assert_int_equal(end_wait(to)[0] & 0x81ffffff, 0x80000000 | number);
	assert_int_equal(end_wait(to)[2], TAG);
	assert_memory_equal(to->buffer, sender.buffer, BYTES);
	end_consume(to);
}

static void assert_finished(u32 index)
{
	assert_int_equal(end_wait(&sender)[0] & 0x81ffffff, 0x81000003);
	assert_int_equal(end_wait(&sender)[1], index % (gaudi3 ? 1 << 22 : SLOTS));
	end_consume(&sender);
}

static void test_paths(void **state)
{
	static const struct {
		const char *settings;
		unsigned int port, hardware;
		int gid;
	} paths[] = {
		{ "", PORT_22, 22, 0 },
		{ "CABLING=switch", PORT_22, 22, 5 },
		{ "DELAY=fifo,valid,wire", 2, 2, 0 },
	};

	for (size_t i = 0; i < COUNT(paths); i++) {
		open_ends(paths[i].settings, paths[i].port, paths[i].gid);
		assert_int_equal(connect_ends(), 0);
		sender.doorbell[1] = paths[i].hardware << 24 | 3;
		end_post(&sender, 1);
		assert_finished(0x105);
		assert_delivered(&receiver, 1);
		finish();
	}
}

static void test_loopback(void **state)
{
	open_ends(gaudi3 ? "" : "LOOPBACK=0x400000", PORT_22, 0);
	end_describe(&sender, &sender, 0);
	sender.attr.dest_qp_num = 3;
	sender.request.caps = gaudi3;
	assert_int_equal(connect_ends(), 0);
	end_post(&sender, 1);
	assert_delivered(&sender, 3);
	assert_finished(261);
	finish();
}

static void test_wraps(void **state)
{
	start("QP_START=0x3fff05 CQ_START=0xfffffff0 FIFO_START=1000");
	sender.doorbell[0] = gaudi3 ? 0x3fff06 : 6;
	for (u32 i = 0; i < 2 * SLOTS; i++) {
		end_post(&sender, 1);
		assert_int_equal(*sender.fifo->consumer,
				 gaudi3 ? (2002 + 2 * i) % 2048 : (1000 + i) % 64);
		assert_finished(0x3fff05 + i);
		assert_delivered(&receiver, 1);
	}
	finish();
}

static void test_full_cq_stalls(void **state)
{
	start("");
	end_post(&sender, ENTRIES + 1);
	for (int i = 0; i < ENTRIES; i++)
		assert_finished(261 + i);
	usleep(5000);
	assert_int_equal(*sender.cq.producer, ENTRIES);
	end_consume(&receiver);
	assert_finished(261 + ENTRIES);
	finish();
}

/* Each row flips bits in one word of the sender. Generation 0 means both generations. */
static const struct violation_case {
	size_t at;
	u32 flip;
	const char *words;
	int event, detail, generation;
	const char *settings;
} violations[] = {
	{ AT(attr.ah_attr.port_num), 1, "the QP's port", SILENT, EINVAL, 0, "" },
	{ AT(port.arrays[0].queues), 5, "1 queues", SILENT, EINVAL, 0, "" },
	{ AT(port.arrays[0].memory), 3, "host memory", SILENT, EINVAL, 0, "" },
	{ AT(port.offsets[3]), 1, "should be zero", SILENT, EINVAL, 0, "" },
	{ AT(port.port), 2, "no verbs port 6", SILENT, EINVAL, 0, "" },
	{ AT(attr.port_num), 1, "before hbldv_set_port_ex", SILENT, EPERM, 0, "" },
	{ AT(masks[1]), IBV_QP_AV, "state 1 to 2", SILENT, EINVAL, 0, "" },
	{ AT(slots), 0x300, "512 slots", SILENT, EINVAL, 0, "" },
	{ AT(request.type), 1, "write queue", SILENT, EINVAL, 0, "" },
	{ AT(request.priority), 1, "priority 0", SILENT, EINVAL, 0, "" },
	{ AT(request.caps), 1, "capability", SILENT, EINVAL, 2, "" },
	{ AT(attr.path_mtu), 4, "MTU code 2", SILENT, EINVAL, 0, "" },
	{ AT(attr.timeout), 16, "timeout", SILENT, EINVAL, 0, "" },
	{ AT(request.peer_slots), 4 * SLOTS + 1, "peer's queue", SILENT, EINVAL, 0, "" },
	{ AT(attr.dest_qp_num), 0x9000, "not a hardware QP", SILENT, EINVAL, 0, "" },
	{ AT(attr.ah_attr.is_global), 1, "GRH", SILENT, EINVAL, 0, "" },
	{ AT(attr.ah_attr.grh.sgid_index), 2, "no GID 2", SILENT, EINVAL, 0, "" },
	{ AT(attr.ah_attr.grh.sgid_index), 5, NULL, SILENT, ETIMEDOUT, 0, "CABLING=switch" },
	{ AT(attr.path_mtu), 3, "MTUs differ", QP_FATAL, 0xff, 0, "" },
	{ AT(request.remote_key), 1, "wrong key", QP_FATAL, 0x10, 0, "" },
	{ AT(send[0]), 3, "send opcode", QP_FATAL, 0x80, 0, "" },
	{ AT(send[0]), 0x100, "index in the send", QP_FATAL, 0x91, 2, "" },
	{ AT(send[0]), 0x500, "reserved bit in the send", QP_FATAL, 0x90, 3, "" },
	{ AT(send[7]), 1 << 24, "reserved bit in the send", QP_FATAL, 0x90, 2, "" },
	{ AT(send[1]), 0x1000, "size 0", QP_FATAL, 0x84, 0, "" },
	{ AT(send[1]), 1 << 30, "1 GiB", QP_FATAL, 0x88, 0, "" },
	{ AT(send[2]), 1, "local bytes", QP_FATAL, 0xff, 0, "" },
	{ AT(send[5]), 1 << 16, "remote bytes", QP_FATAL, 0xff, 0, "" },
	{ AT(receive[0]), 3, "receive opcode", QP_FATAL, 0x12, 0, "" },
	{ AT(receive[0]), 0x100, "index in the receive", QP_FATAL, 0x11, 0, "" },
	{ AT(receive[1]), 1, "reserved bit in the receive", QP_FATAL, 0x90, 0, "" },
	{ AT(receive[1]), 1U << 31, "types differ", QP_FATAL, 0xff, 0, "" },
	{ AT(receive[2]), 1, "sizes differ", QP_FATAL, 0xff, 0, "" },
	{ AT(doorbell[0]), 0x100, "does not wrap", REQ_ERR, 0x43, 2, "" },
	{ AT(doorbell[0]), 1 << 22, "does not wrap", REQ_ERR, 0x43, 3, "" },
	{ AT(doorbell[0]), 0x100, "wraps too soon", REQ_ERR, 0x43, 3, "" },
	{ AT(doorbell[0]), 3, "adds nothing", REQ_ERR, 0x43, 0, "" },
	{ AT(doorbell[1]), 0x12 << 24, "names port 4", SILENT, 0, 0, "" },
	{ AT(doorbell[1]), 0x9003, "names QP 36864", SILENT, 0, 0, "" },
	{ AT(consumer[0]), 1, "beyond the producer", IBV_EVENT_CQ_ERR, 0, 0, "" },
	{ AT(consumer[1]), 1, "another CQ's id", IBV_EVENT_CQ_ERR, 0, 2, "" },
	{ AT(consumer_bytes), 12, "is stored in", IBV_EVENT_CQ_ERR, 0, 0, "" },
	{ AT(attr.dest_qp_num), 3, NULL, QP_FATAL, 0x40, 0, "" },
	{ AT(attr.ah_attr.grh.dgid), 1, NULL, QP_FATAL, 0x40, 0, "" },
	{ 0, 0, NULL, QP_FATAL, 0x40, 0, "CABLING=switch" },
	{ 0, 0, NULL, QP_FATAL, 0x40, 0, "LOOPBACK=0x400000" },
	{ 0, 0, NULL, QP_FATAL, 0x40, 0, "DOWN=0x400000" },
	{ 0, 0, NULL, QP_FATAL, 0x40, 0, "FAULT=peer@1" },
	{ 0, 0, NULL, REQ_ERR, 0x48, 0, "FAULT=qp@1:0x48" },
	{ 0, 0, NULL, IBV_EVENT_CQ_ERR, 0, 0, "FAULT=cq@1" },
	{ 0, 0, NULL, IBV_EVENT_DEVICE_FATAL, 0xffff, 0, "FAULT=fatal@1" },
	{ 0, 0, NULL, IBV_EVENT_PORT_ERR, 22, 0, "FAULT=link@1" },
};

static void check_violation(const struct violation_case *row)
{
	int error;

	open_ends(row->settings, PORT_22, 0);
	for (int i = 0; i < 4; i++)
		((char *)&sender)[row->at + i] ^= row->flip >> 8 * i;
	error = connect_ends();
	if (!error)
		end_post(&sender, 1);
	if (row->at >= AT(consumer))
		end_consume(&sender);
	else
		assert_int_equal(*receiver.cq.producer, 0);
	if (row->event == SILENT)
		assert_int_equal(error, row->detail);
	else
		end_assert_event(&sender, row->event, row->detail);
	assert_message(row->words);
	finish();
}

static void test_violations(void **state)
{
	for (size_t i = 0; i < COUNT(violations); i++)
		if (violations[i].generation != (gaudi3 ? 2 : 3))
			check_violation(&violations[i]);
}

static void assert_retry_exceeded(void)
{
	assert_int_equal(connect_ends(), 0);
	end_post(&sender, 1);
	end_assert_event(&sender, QP_FATAL, 0x40);
	finish();
}

static void test_faults_of_the_peer(void **state)
{
	open_ends("", PORT_22, 0);
	receiver.attr.dest_qp_num = 2;
	assert_retry_exceeded();
	open_ends("", PORT_22, 0);
	end_close(&receiver);
	configure("DOWN=0x400000");
	end_open(&receiver, 0, PORT_22);
	end_describe(&receiver, &sender, 0);
	receiver.attr.dest_qp_num = 3;
	assert_retry_exceeded();
}

static void test_corruption(void **state)
{
	start("FAULT=byte@2");
	end_post(&sender, 1);
	assert_delivered(&receiver, 1);
	end_post(&sender, 1);
	assert_int_equal(receiver.buffer[BYTES / 2], (char)~'b');
	finish();
	start("FAULT=tag@1");
	end_post(&sender, 1);
	assert_int_equal(end_wait(&receiver)[2], TAG ^ 1);
	finish();
}

static void start_unsignaled(const char *settings)
{
	start(settings);
	sender.send[7] = 0;
	sender.receive[1] = 0;
}

static void test_overruns(void **state)
{
	start("CQ_FULL=overrun");
	end_post(&sender, ENTRIES + 1);
	end_assert_event(&sender, IBV_EVENT_CQ_ERR, 0);
	assert_message("CQ of 4 entries overruns");
	finish();
	start_unsignaled("");
	end_post(&sender, SLOTS - 1);
	assert_message(NULL);
	end_post(&sender, 1);
	assert_message("work queue overruns");
	finish();
	/* A tick empties the FIFO, so keep ringing until the doorbells outrun one. */
	start("DELAY=fifo FAULT=qp@1");
	end_post(&sender, 1 << 20);
	end_assert_event(&sender, QP_FATAL, 0x40);
	end_assert_event(&sender, IBV_EVENT_DEVICE_FATAL, 1 << 16 | 22);
	assert_message("FIFO 1 overruns");
	finish();
}

static void assert_refused(bool failed, int error, const char *words)
{
	assert_int_equal(failed ? errno : 0, error);
	assert_message(words);
}

static void test_registers(void **state)
{
	int status;

	start("");
	end_post(&sender, 1);
	gaudi_model_store(sender.fifo->registers, 0, 4);
	assert_message("no register");
	gaudi_model_store(sender.fifo->registers + sender.fifo->offset + 4, 0, 4);
	assert_message("out of order");
	gaudi_model_store(sender.cq.registers + sender.cq.offset,
			  gaudi3 ? 1 : 1ULL << 32 | sender.cq.id, sender.consumer_bytes);
	assert_message("valid bit set");
	/* The kernel's own store fails where the program's would fault. */
	status = syscall(SYS_getrandom, sender.fifo->registers + sender.fifo->offset, 4, 0);
	assert_refused(status < 0, EFAULT, NULL);
	finish();
}

static void test_port_without_advanced_mode(void **state)
{
	open_ends("", PORT_22, 0);
	receiver.port.caps = 0;
	assert_int_equal(connect_ends(), 0);
	end_post(&sender, 1);
	assert_finished(261);
	assert_int_equal(*receiver.cq.producer, !gaudi3);
	assert_int_not_equal(receiver.cq.ring[0][2], TAG);
	finish();
}

static void test_early_doorbell(void **state)
{
	struct ibv_async_event event;

	open_ends("", PORT_22, 0);
	assert_int_equal(end_create(&sender), 0);
	gaudi_model_store(sender.fifo->registers + sender.fifo->offset, sender.doorbell[0], 4);
	gaudi_model_store(sender.fifo->registers + sender.fifo->offset + 4, sender.doorbell[1], 4);
	assert_message("before RTS");
	assert_int_equal(hlibv_get_async_event(sender.context, &event), 0);
	end_close(&sender);
	assert_message("unacknowledged");
	hlibv_ack_async_event(&event);
	assert_message("not read");
	end_close(&receiver);
}

static void test_call_order(void **state)
{
	struct fifo_reply copy;

	start("");
	copy = *sender.fifo;
	assert_refused(open("/dev/accel/accel0", O_RDWR) < 0, EBUSY, NULL);
	assert_refused(open("/dev/accel/accel2", O_RDWR) < 0, ENOENT, NULL);
	assert_refused(!hbldv_open_device(sender.context->device,
					  &(struct context_request){ 0, sender.accel }),
		       EBUSY, "has a context");
	assert_refused(open("/dev/accel/accel0", O_RDONLY) < 0, EACCES, "reading and writing");
	assert_refused(!hbldv_open_device(sender.context->device, &(struct context_request){}),
		       EBADF, "accel node");
	assert_refused(ioctl(sender.accel, IOCTL_MEMORY + 1, NULL), ENOTTY, "unknown ioctl");
	assert_refused(!hbldv_create_cq(sender.context, 8193, NULL, 0,
					&(struct cq_request){ .port = PORT_22 }),
		       EINVAL, "8193 entries");
	assert_refused(!hlibv_create_qp(sender.pd, &(struct ibv_qp_init_attr){}), EINVAL,
		       "must be RC");
	assert_refused(!hlibv_alloc_pd(sender.context), ESRCH, "has a PD");
	assert_refused(hbldv_set_port_ex(sender.context, &sender.port), EPERM, "twice");
	assert_refused(hbldv_destroy_usr_fifo(&copy), EINVAL, "a copy");
	assert_refused(hlibv_destroy_cq(sender.cq.cq), EBUSY, "before its QPs");
	assert_refused(hlibv_dealloc_pd(sender.pd), EBUSY, "before its QPs");
	assert_refused(hlibv_close_device(sender.context), EBUSY, "before its PD");
	assert_refused(close(sender.accel), EBUSY, "before the context");
	sender.address = 0;
	end_close(&sender);
	assert_message("still mapped");
	munmap(receiver.buffer, BYTES);
	end_close(&receiver);
	assert_message("freed before");
}

static u64 memory(enum memory_op op, u64 first, u64 second, int error, const char *words)
{
	struct memory_call call = { .value = { first, second }, .op = op };

	assert_refused(ioctl(receiver.accel, IOCTL_MEMORY, &call), error, words);
	return call.value[0];
}

static void test_device_memory(void **state)
{
	u64 handle, address;

	start("DRAM=4096");
	handle = memory(MEMORY_ALLOC, BYTES, 0, 0, NULL);
	memory(MEMORY_ALLOC, 1, 0, ENOMEM, NULL);
	address = memory(MEMORY_MAP, 0, handle, 0, NULL);
	memcpy(sender.send + 4, &address, sizeof(address));
	end_post(&sender, 1);
	assert_finished(261);
	memory(MEMORY_FREE, handle, 0, EINVAL, "still mapped");
	memory(MEMORY_UNMAP, address + 1, 0, EINVAL, "a map returned");
	memory(MEMORY_UNMAP, address, 0, 0, NULL);
	end_post(&sender, 1);
	assert_message("remote bytes");
	memory(MEMORY_FREE, handle, 0, 0, NULL);
	finish();
}

static void test_host_memory(void **state)
{
	struct memory_call call = { .op = MEMORY_MAP, .flags = MEMORY_HOST };

	start("");
	assert_refused(ioctl(sender.accel, IOCTL_MEMORY, &call), EINVAL, "bad size");
	call.value[2] = 1;
	assert_refused(ioctl(sender.accel, IOCTL_MEMORY, &call), EFAULT, "does not exist");
	call.value[0] = (uintptr_t)receiver.buffer + 1;
	assert_refused(ioctl(sender.accel, IOCTL_MEMORY, &call), EINVAL, "share a page");
	end_post(&sender, 1);
	memory(MEMORY_UNMAP, receiver.address, 0, 0, NULL);
	receiver.address = 0;
	assert_int_equal(receiver.buffer[0], 'b');
	finish();
}

static void test_old_library(void **state)
{
	struct device_reply reply = {};
	u64 info[38];

	start("OLD=1");
	hbldv_query_device(sender.context, &reply);
	assert_int_equal(reply.hardware, 0);
	ioctl(sender.accel, IOCTL_INFO,
	      &(struct info_call){ .result = info, .size = sizeof(info) });
	assert_int_equal(info[4], gaudi3 ? 0x1060 : 0x1020);
	assert_int_equal(info[32], 0xc00106);
	finish();
}

/* Takes card 0 for one write, and exits without closing it. */
static void receive_in_child(int channel)
{
	end_open(&receiver, 0, 1);
	receiver.attr.dest_qp_num = 3;
	receiver.consumer_bytes = gaudi3 ? 4 : 8;
	if (end_create(&receiver) || end_connect(&receiver) ||
	    write(channel, &receiver.address, sizeof(receiver.address)) < 0)
		_exit(1);
	end_consume(&receiver);
	exit(receiver.buffer[BYTES - 1]);
}

static void test_two_processes(void **state)
{
	int channel[2], status;
	pid_t child;

	configure("");
	assert_int_equal(pipe(channel), 0);
	fflush(NULL);
	child = fork();
	if (!child)
		receive_in_child(channel[1]);
	close(channel[1]);
	end_open(&sender, 1, 1);
	end_describe(&sender, &sender, 0);
	assert_int_equal(read(channel[0], sender.send + 4, 8), 8);
	close(channel[0]);
	assert_refused(open("/dev/accel/accel0", O_RDWR) < 0, EBUSY, NULL);
	sender.attr.dest_qp_num = 1;
	sender.doorbell[1] = 1 << 24 | 3;
	assert_int_equal(end_create(&sender), 0);
	assert_int_equal(end_connect(&sender), 0);
	end_post(&sender, 1);
	waitpid(child, &status, 0);
	assert_int_equal(status, W_EXITCODE('b', 0));
	assert_message("card 0 is still open at exit");
	end_post(&sender, 2 * ENTRIES);
	end_assert_event(&sender, QP_FATAL, 0x40);
	end_close(&sender);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_paths),
		cmocka_unit_test(test_loopback),
		cmocka_unit_test(test_wraps),
		cmocka_unit_test(test_full_cq_stalls),
		cmocka_unit_test(test_violations),
		cmocka_unit_test(test_faults_of_the_peer),
		cmocka_unit_test(test_corruption),
		cmocka_unit_test(test_overruns),
		cmocka_unit_test(test_registers),
		cmocka_unit_test(test_port_without_advanced_mode),
		cmocka_unit_test(test_early_doorbell),
		cmocka_unit_test(test_call_order),
		cmocka_unit_test(test_device_memory),
		cmocka_unit_test(test_host_memory),
		cmocka_unit_test(test_old_library),
		cmocka_unit_test(test_two_processes),
	};
	int failed;

	/* The model writes to the descriptor, and cmocka to the stream. */
	stderr = fdopen(dup(STDERR_FILENO), "w");
	setbuf(stderr, NULL);
	messages_fd = memfd_create("messages", 0);
	if (!mkdtemp(directory) || dup2(messages_fd, STDERR_FILENO) < 0)
		return 1;
	failed = cmocka_run_group_tests_name("Gaudi 2", tests, NULL, NULL);
	gaudi3 = true;
	failed += cmocka_run_group_tests_name("Gaudi 3", tests, NULL, NULL);
	nftw(directory, remove_file, 1, FTW_DEPTH);
	return !!failed;
}
