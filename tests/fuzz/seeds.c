// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Seeds are what a real client and server send each other, so they follow the protocol. */
#include <err.h>
#include <limits.h>
#include <sys/socket.h>

#include "fuzz.h"

long record_frame(const u8 *bytes, size_t length, struct rkp_message *message, struct rkp_err *err)
	INSTEAD_OF(rkp_wire_decode);
long real_wire_decode(const u8 *bytes, size_t length, struct rkp_message *message,
		      struct rkp_err *err) __asm__("__real_rkp_wire_decode");

static const char *seed_directory;
static __thread FILE *lines, *frames;

static void write_line(enum rkp_message_type type, const u8 *body, const u8 *end)
{
	fputc(FIRST_TYPE + (int)type, lines);
	for (; body < end; body++) {
		if (rkp_wire_is_table(type))
			fprintf(lines, "%c%c", FIRST_NIBBLE + *body / 16,
				FIRST_NIBBLE + *body % 16);
		else
			fputc(*body, lines);
	}
	fputc('\n', lines);
}

long record_frame(const u8 *bytes, size_t length, struct rkp_message *message, struct rkp_err *err)
{
	long used = real_wire_decode(bytes, length, message, err);

	if (used > 0 && lines)
		write_line(message->type, bytes + RKP_WIRE_HEADER_SIZE, bytes + used);
	if (used > 0 && frames)
		fwrite(bytes, 1, used, frames);
	return used;
}

static FILE *new_seed(char receiver)
{
	char path[PATH_MAX];
	FILE *seed;

	snprintf(path, sizeof(path), "%s/seed-%c%u", seed_directory, receiver, fake_error.cause);
	seed = fopen(path, "we");
	if (!seed)
		err(1, "%s", path);
	fputc(receiver, seed);
	return seed;
}

static void *record_server(void *fd)
{
	lines = new_seed(FOR_SERVER);
	run_server(*(int *)fd);
	fclose(lines);
	return NULL;
}

static enum rkp_outcome record_session(enum rdmakperf_cause cause)
{
	enum rkp_outcome outcome;
	pthread_t server;
	int fds[2];

	fake_error = (struct rkp_error){ .cause = cause, .step = RDMAKPERF_STEP_GREET };
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) ||
	    pthread_create(&server, NULL, record_server, &fds[1]))
		abort();
	lines = new_seed(FOR_CLIENT);
	frames = new_seed(FOR_PARSER);
	outcome = run_client(fds[0]);
	pthread_join(server, NULL);
	fclose(frames);
	fclose(lines);
	frames = NULL;
	lines = NULL;
	return outcome;
}

void write_seeds(const char *directory)
{
	seed_directory = directory;
	if (record_session(RDMAKPERF_CAUSE_STALLED) != RKP_ERROR ||
	    record_session(RDMAKPERF_CAUSE_PAYLOAD) != RKP_FAILED ||
	    record_session(RDMAKPERF_CAUSE_NONE) != RKP_OK)
		errx(1, "a session for the seeds did not end as it should");
}
