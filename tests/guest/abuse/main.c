// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Picks the command. */
#include "abuse.h"

static const struct command {
	const char *name;
	const char *operands;
	int least;
	int (*run)(char **arguments);
} commands[] = {
	{ "send", "HEX...", 1, run_send },
	{ "hold", "STATE rc|cm BYTES", 3, run_hold },
	{ "die", "STATE rc|cm BYTES", 3, run_die },
	{ "listen", "", 0, run_listen },
	{ "cycle", "COUNT", 1, run_cycle },
	{ "storm", "SEED MESSAGES", 2, run_storm },
	{ "starve-handler", "", 0, run_starve_handler },
	{ "starve-thread", "rc|cm RANK", 2, run_starve_thread },
};

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (argc >= 2 + commands[i].least && !strcmp(argv[1], commands[i].name))
			return commands[i].run(argv + 2);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stderr, "usage: abuse %s %s\n", commands[i].name, commands[i].operands);
	return 2;
}
