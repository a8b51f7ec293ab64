// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <assert.h>
#include <locale.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/values.h"
#include "fuzz.h"
#include "report/document.h"
#include "run/follower.h"
#include "run/run.h"

int fuzz_start(int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int fuzz_one(const u8 *bytes, size_t length) __asm__("LLVMFuzzerTestOneInput");

static char *hosts[] = { "fake" };
static struct rkp_config request = { .compares = true,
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

/* Both forms: a table compares if the document has several variants. */
static void print_tables(struct json_object *document, FILE *out)
{
	struct json_object *variants = json_object_get(rkp_json_get(document, "variants"));

	rkp_json_put(document, "variants", rkp_json_array());
	rkp_print_table(document, out);
	rkp_json_put(document, "variants", variants);
	rkp_print_table(document, out);
	rkp_print_histograms(document, out);
}

/* Whatever the server said, the results are whole and safe to print. */
static void check_document(struct json_object *document)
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
	struct rkp_err ending;

	fake_connection = fd;
	rkp_sweep(&request, &report, stderr, &ending);
	assert(!check_printable(ending.text));
	check_document(document);
	json_object_put(document);
	return ending.outcome;
}

enum rkp_outcome run_server(int fd)
{
	const struct rkp_server_options limits = { .max_memory = SZ_1G,
						   .max_time_ns = 3600 * NSEC_PER_SEC };
	struct rkp_err ending;
	struct rkp_group group;

	rkp_group_init(&group, 0, 1);
	rkp_group_add(&group, fd, "the client");
	rkp_follow(&group, &limits, 0, &ending);
	rkp_group_close(&group, &ending);
	assert(!check_printable(ending.text));
	return ending.outcome;
}

static void parse_frames(const u8 *bytes, size_t length)
{
	struct rkp_message message;
	struct rkp_err err;
	long taken;

	while ((taken = rkp_frame_parse(bytes, length, &message, &err)) > 0) {
		assert(taken >= RKP_FRAME_HEADER && (size_t)taken <= length);
		assert(message.type < RKP_NR_MESSAGE_TYPES);
		assert(json_object_is_type(message.body, rkp_is_table(message.type) ?
								 json_type_string :
								 json_type_object));
		json_object_put(message.body);
		assert(!rkp_frame_parse(bytes, taken - 1, &message, &err));
		bytes += taken;
		length -= taken;
	}
	assert(!taken || (err.outcome == RKP_ERROR && !check_printable(err.text)));
}

static void write_frame(enum rkp_message_type type, const u8 *text, size_t length, FILE *out)
{
	u8 header[RKP_FRAME_HEADER];

	rkp_frame_header(header, type, rkp_is_table(type) ? length / 2 : length);
	fwrite(header, 1, sizeof(header), out);
	if (!rkp_is_table(type))
		fwrite(text, 1, length, out);
	for (; rkp_is_table(type) && length >= 2; text += 2, length -= 2)
		fputc((u8)(text[0] - FIRST_NIBBLE) % 16 * 16 + (u8)(text[1] - FIRST_NIBBLE) % 16,
		      out);
}

/* A socket whose peer has said these lines, as far as they fit, and gone. */
static int connection_with(const u8 *bytes, size_t length)
{
	const u8 *end = bytes + length, *line_end;
	size_t size;
	char *frames;
	FILE *out = rkp_nofail(open_memstream(&frames, &size));
	int fds[2];

	for (; bytes < end && (line_end = memchr(bytes + 1, '\n', end - bytes - 1));
	     bytes = line_end + 1)
		write_frame((u8)(*bytes - FIRST_TYPE), bytes + 1, line_end - bytes - 1, out);
	fclose(out);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) ||
	    send(fds[1], frames, size, MSG_DONTWAIT) < 0)
		abort();
	close(fds[1]);
	free(frames);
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
	return 0;
}

int fuzz_start(int *argc, char ***argv)
{
	const char *seeds = getenv("RKP_FUZZ_SEEDS");
	struct rkp_err err;

	setlocale(LC_CTYPE, "C.UTF-8");
	rkp_record_init(&rkp_spec_record, &request.spec);
	request.spec.lanes = 2;
	if (rkp_parse_tests(&request, "send_lat,fadd_bw,flood_putnbi", &err) ||
	    rkp_parse_variants(&request, "verbs,kernel", &err))
		abort();
	for (unsigned int i = 0; i < request.nr_variants; i++) {
		request.variants[i].config = &request;
		rkp_selectors_apply(&(struct rkp_selectors){}, false, &request.variants[i]);
	}
	if (seeds)
		write_seeds(seeds);
	return 0;
}
