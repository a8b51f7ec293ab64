// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An ib_* client and server with a peer that speaks perftest's protocol, and seeds for both. */
#include <err.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"
#include "fuzz.h"
#include "group/perftest.h"
#include "report/document.h"

#define QPS 2

/* The peer's records must arrive one by one, as they do when it waits for each answer. */
static int connection_with(const u8 *bytes, size_t length)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds))
		abort();
	while (length) {
		size_t size = *bytes < FIRST_LONG_RECORD ? *bytes :
							   312 + 8 * (*bytes - FIRST_LONG_RECORD);

		size = min(size, length - 1);
		if (send(fds[1], bytes + 1, size, MSG_DONTWAIT) < 0)
			break;
		bytes += 1 + size;
		length -= 1 + size;
	}
	close(fds[1]);
	return fds[0];
}

/* The client runs both ways, and the server is passive, so that both use the peer's report. */
struct rkp_err run_perftest(bool server, const u8 *records, size_t length)
{
	char *argv[5] = { "-q2", "-n5", server ? NULL : "-b", "fake" };
	struct rkp_args *args = rkp_args_alloc(&rkp_perftest_commands[3], argv);
	struct rkp_report report = { .output = &args->output, .doc = rkp_document_create(argv) };
	struct rkp_err status = { .outcome = RKP_ERROR };
	struct rkp_group group = {};

	if (args->command->parse(args, argv, &status))
		abort();
	fake_connection = connection_with(records, length);
	if (server) {
		rkp_group_init(&group, 0, 1);
		rkp_identify_client(rkp_group_add(&group, fake_connection, "the client"),
				    &(struct rkp_opening){ .has_own = true });
		args->config.perftest.accepted = &group;
		args->config.perftest.server = &args->server;
	}
	if (!server || group.connections->raw) {
		rkp_sweep(&args->config, &report, stderr, &status);
		check_document(report.doc);
	}
	rkp_group_close(&group, NULL);
	json_object_put(report.doc);
	rkp_args_free(args);
	return status;
}

static void put_record(struct rkp_wire_buf *seed, const void *record, size_t size)
{
	rkp_wire_put_number(seed,
			    size < FIRST_LONG_RECORD ? size : FIRST_LONG_RECORD + (size - 312) / 8,
			    1);
	rkp_wire_buf_append(seed, record, size);
}

static void put_addresses(struct rkp_wire_buf *seed, const char *qps)
{
	struct rkp_perftest_address address = { .outs = 1, .rkey = 0x1234, .addr = SZ_1M };
	char text[RKP_PERFTEST_LONG_ADDRESS];

	/* A fake job reports a GID of zeros, which is not IPv4. */
	rkp_ip_parse("2001:db8::2", address.gid);
	for (; *qps; qps++) {
		address.qpn = (u8)*qps;
		rkp_perftest_format_address(text, sizeof(text), &address);
		put_record(seed, text, sizeof(text));
	}
}

static void build_seed(struct rkp_wire_buf *seed, bool has_block)
{
	static const char versions[][RKP_OPENING_SIZE] = { "6.06", "6.28" };
	const double rates[] = { 20, 10, 0.5 };
	__be64 report[5] = { htobe64(SZ_64K), htobe64(5ULL * QPS) };
	const u8 block[320] = {
		[11] = 2, [15] = 1, [27] = 1, [37] = 1, [47] = 5, [55] = QPS, [59] = 5
	};

	put_record(seed, versions[has_block], RKP_OPENING_SIZE);
	put_record(seed, &(__be32){ htobe32(SZ_4K) }, sizeof(__be32));
	put_record(seed, &(__be32){ htobe32(64) }, sizeof(__be32));
	put_record(seed, "5", 2);
	if (has_block)
		put_record(seed, block, sizeof(block));
	put_addresses(seed, "010100");
	memcpy(report + 2, rates, sizeof(rates));
	for (size_t i = 0; i < ARRAY_SIZE(report); i++)
		put_record(seed, &(__be64){ i < 2 ? report[i] : htobe64(report[i]) },
			   sizeof(__be64));
	put_addresses(seed, "0");
}

void write_perftest_seeds(const char *directory)
{
	for (int i = 0; i < 4; i++) {
		struct rkp_wire_buf seed = {};
		bool server = i % 2;
		struct rkp_err status;
		char path[PATH_MAX];
		FILE *file;

		rkp_wire_put_number(&seed, server ? FOR_PERFTEST_SERVER : FOR_PERFTEST_CLIENT, 1);
		build_seed(&seed, i / 2);
		status = run_perftest(server, seed.bytes + 1, seed.length - 1);
		if (status.outcome)
			errx(1, "perftest's seed %d: %s", i, status.text);
		snprintf(path, sizeof(path), "%s/seed-perftest%d", directory, i);
		file = fopen(path, "we");
		if (!file)
			err(1, "%s", path);
		fwrite(seed.bytes, 1, seed.length, file);
		fclose(file);
		free(seed.bytes);
	}
}
