// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Feeds each input to the decoder, a client or a server, and checks what comes out. */
#include <assert.h>
#include <locale.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"
#include "fuzz.h"
#include "report/document.h"

int fuzz_start(int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int fuzz_one(const u8 *bytes, size_t length) __asm__("LLVMFuzzerTestOneInput");

static char *hosts[] = { "fake" };
static struct rkp_config config = { .compares = true,
				    .nr_compared = 2,
				    .rounds = 1,
				    .hosts = hosts,
				    .nr_hosts = 1 };

/* Returns how many lines it has. */
static size_t check_printable(const char *text)
{
	size_t lines = 0;

	for (const u8 *at = (const u8 *)text; *at; at++) {
		assert((*at >= ' ' && *at != 0x7f) || *at == '\n');
		lines += *at == '\n';
	}
	assert(mbstowcs(NULL, text, 0) != (size_t)-1);
	return lines;
}

static char *printed(void (*print)(struct json_object *document, FILE *out),
		     struct json_object *document)
{
	size_t size;
	char *text;
	FILE *out = rkp_nofail(open_memstream(&text, &size));

	print(document, out);
	fclose(out);
	check_printable(text);
	return text;
}

/* A table shows a comparison if the document has several variants. This prints both forms. */
static void print_tables(struct json_object *document, FILE *out)
{
	struct json_object *variants = json_object_get(rkp_json_get(document, "variants"));

	rkp_json_put(document, "variants", rkp_json_array());
	rkp_print_table(document, out);
	rkp_json_put(document, "variants", variants);
	rkp_print_table(document, out);
	rkp_print_histograms(document, out);
}

/* Whatever the server sent, the results are complete and safe to print. */
void check_document(struct json_object *document)
{
	char *json = printed(rkp_print_json, document), *csv = printed(rkp_print_csv, document);
	struct json_object *parsed = json_tokener_parse(json);

	assert(check_printable(csv) == 1 + rkp_json_length(rkp_json_get(document, "results")));
	assert(parsed);
	json_object_put(parsed);
	free(printed(print_tables, document));
	free(csv);
	free(json);
}

enum rkp_outcome run_client(int fd)
{
	struct json_object *document = rkp_document_create((char *[]){ "fuzz", NULL });
	struct rkp_report report = { .output = &(struct rkp_output){}, .doc = document };
	struct rkp_err status;

	fake_connection = fd;
	rkp_sweep(&config, &report, stderr, &status);
	assert(!check_printable(status.text));
	check_document(document);
	json_object_put(document);
	return status.outcome;
}

enum rkp_outcome run_server(int fd)
{
	const struct rkp_server_options options = { .max_memory = SZ_1G,
						    .max_time_ns = 3600 * NSEC_PER_SEC };
	struct rkp_err status;
	struct rkp_group group;

	rkp_group_init(&group, 0, 1);
	rkp_group_add(&group, fd, "the client");
	rkp_agent_run(&group, &options, 0, &status);
	rkp_group_close(&group, &status);
	assert(!check_printable(status.text));
	return status.outcome;
}

static void parse_frames(const u8 *bytes, size_t length)
{
	struct rkp_message message;
	struct rkp_err err;
	long used;

	while ((used = rkp_wire_decode(bytes, length, &message, &err)) > 0) {
		assert(used >= RKP_WIRE_HEADER_SIZE && (size_t)used <= length);
		assert(message.type < RKP_NR_MESSAGE_TYPES);
		assert(!rkp_wire_is_table(message.type) ||
		       message.table.length + RKP_WIRE_HEADER_SIZE == (size_t)used);
		rkp_message_release(&message);
		assert(!rkp_wire_decode(bytes, used - 1, &message, &err));
		bytes += used;
		length -= used;
	}
	assert(!used || (err.outcome == RKP_ERROR && !check_printable(err.text)));
}

static void put_frame(struct rkp_wire_buf *out, enum rkp_message_type type, const u8 *text,
		      size_t length)
{
	if (!rkp_wire_is_table(type)) {
		rkp_wire_put_header(out, type, length);
		rkp_wire_buf_append(out, text, length);
		return;
	}
	rkp_wire_put_header(out, type, length / 2);
	for (; length >= 2; text += 2, length -= 2)
		rkp_wire_put_number(out,
				    (u8)(text[0] - FIRST_NIBBLE) % 16 * 16 +
					    (u8)(text[1] - FIRST_NIBBLE) % 16,
				    1);
}

/* Returns a socket whose peer has sent these lines, as far as they fit, and then closed. */
static int connection_with(const u8 *bytes, size_t length)
{
	const u8 *end = bytes + length, *line_end;
	struct rkp_wire_buf frames = {};
	int fds[2];

	for (; bytes < end && (line_end = memchr(bytes + 1, '\n', end - bytes - 1));
	     bytes = line_end + 1)
		put_frame(&frames, (u8)(*bytes - FIRST_TYPE), bytes + 1, line_end - bytes - 1);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) ||
	    send(fds[1], frames.bytes, frames.length, MSG_DONTWAIT) < 0)
		abort();
	close(fds[1]);
	free(frames.bytes);
	return fds[0];
}

int fuzz_one(const u8 *bytes, size_t length)
{
	if (length && *bytes == FOR_PARSER)
		parse_frames(bytes + 1, length - 1);
	else if (length && *bytes == FOR_CLIENT)
		run_client(connection_with(bytes + 1, length - 1));
	else if (length && *bytes == FOR_SERVER)
		run_server(connection_with(bytes + 1, length - 1));
	else if (length && (*bytes == FOR_PERFTEST_CLIENT || *bytes == FOR_PERFTEST_SERVER))
		run_perftest(*bytes == FOR_PERFTEST_SERVER, bytes + 1, length - 1);
	return 0;
}

int fuzz_start(int *argc, char ***argv)
{
	const char *seeds = getenv("RKP_FUZZ_SEEDS");
	struct rkp_err err;

	setlocale(LC_CTYPE, "C.UTF-8");
	rkp_record_init(&rkp_spec_record, &config.spec);
	config.spec.lanes = 2;
	if (rkp_parse_tests(&config, "send_lat,fadd_bw,flood_putnbi", &err) ||
	    rkp_parse_variants(&config, "verbs,kernel", &err))
		abort();
	for (unsigned int i = 0; i < config.nr_variants; i++) {
		config.variants[i].config = &config;
		rkp_selectors_apply(&(struct rkp_selectors){}, false, &config.variants[i]);
	}
	if (seeds) {
		write_seeds(seeds);
		write_perftest_seeds(seeds);
	}
	return 0;
}
