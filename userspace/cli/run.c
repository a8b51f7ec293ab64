// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "run" and "compare", which differ in their defaults and their table. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/test_options.h"
#include "interrupt.h"
#include "report/print.h"
#include "run/sweep.h"

/* Opened before the run, to find a bad path early. Emptied after it, so a kill loses nothing. */
static FILE *open_output(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	struct rkp_problem problem;

	if (fd >= 0)
		return rkp_must(fdopen(fd, "w"));
	rkp_problem(&problem, RKP_USAGE, "--output: cannot write '%s': %m", path);
	rkp_exit_with(&problem);
}

static int save(struct json_object *document, FILE *file, const char *path)
{
	struct stat about;
	bool bad = fstat(fileno(file), &about) ||
		   (S_ISREG(about.st_mode) && ftruncate(fileno(file), 0));

	rkp_print_json(document, file);
	bad |= ferror(file);
	if (!fclose(file) && !bad)
		return 0;
	rkp_say("cannot write '%s': %m", path);
	return -1;
}

static void print(struct json_object *document, const struct rkp_test_options *options)
{
	const struct rkp_request *request = &options->request;

	if (options->format == RKP_FORMAT_JSON)
		rkp_print_json(document, stdout);
	else if (options->format == RKP_FORMAT_CSV)
		rkp_print_csv(document, stdout);
	else
		rkp_print_table(document, request->nr_variants > 1 ? request->nr_variants : 0,
				stdout);
	fflush(stdout);
	rkp_print_reasons(document);
}

static int run_tests(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct rkp_test_options options;
	struct json_object *document;
	struct rkp_problem ending;
	FILE *output;

	rkp_parse_test_options(command, argv, &options);
	output = options.output ? open_output(options.output) : NULL;
	document = rkp_document_create(whole);
	rkp_catch_interrupts();
	rkp_sweep(&options.request, document, &ending);

	/* The file first: printing to a closed pipe ends the process. */
	if (output && save(document, output, options.output) && !ending.outcome)
		ending.outcome = RKP_ERROR;
	print(document, &options);
	json_object_put(document);
	return rkp_exit_status(ending.outcome);
}

const struct rkp_command rkp_compare_command = {
	"compare",
	"[TESTS [HOST]]",
	"run the same tests on several back ends, side by side",
	run_tests,
};

const struct rkp_command rkp_run_command = {
	"run",
	"TESTS [HOST]",
	"run tests on one back end, by default the kernel's",
	run_tests,
};
