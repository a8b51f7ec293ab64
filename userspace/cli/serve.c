// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/serve.h"
#include "cli/options.h"
#include "util.h"

#define YEAR_NS (366ULL * 24 * 3600 * NSEC_PER_SEC)

enum setting {
	BIND,
	PORT,
	ONCE,
	ALLOW,
	MAX_MEMORY,
	MAX_TIME
};

static int take_network(void *list, const char *cidr, struct rkp_err *err)
{
	return rkp_access_add(list, cidr, err);
}

static int take(void *context, const struct rkp_option *option, const char *text,
		struct rkp_err *err)
{
	struct rkp_server_options *server = context;
	u64 port;

	switch (option->detail) {
	case BIND:
		server->bind = text;
		return 0;
	case PORT:
		if (rkp_parse_number(text, 1, UINT16_MAX, &port, err))
			return -1;
		server->port = port;
		return 0;
	case ONCE:
		server->once = true;
		server->access.attached_subnets = true;
		return 0;
	case ALLOW:
		return rkp_parse_list(text, ',', take_network, &server->access, err);
	case MAX_MEMORY:
		return rkp_parse_bytes(text, SZ_1M, BIT_ULL(40), &server->max_memory, err);
	default:
		return rkp_parse_seconds(text, NSEC_PER_SEC, YEAR_NS, &server->max_time_ns, err);
	}
}

static const struct rkp_option options[] = {
	{ 0, "allow", "CIDR", "also serve these addresses, such as 192.0.2.0/24; repeatable", take,
	  ALLOW },
	{ 0, "once", NULL, "serve one client, also from an attached subnet, and exit as it does",
	  take, ONCE },
	{ 0, "bind", "ADDRESS", "listen on this address only", take, BIND },
	{ 'p', "port", "N", "TCP port (18520)", take, PORT },
	{ 0, "max-memory", "SIZE", "most memory for one test (1G)", take, MAX_MEMORY },
	{ 0, "max-time", "SECONDS", "longest stay of one client (3600)", take, MAX_TIME },
	{},
};

void rkp_parse_serve_options(char **argv, struct rkp_server_options *server)
{
	server->port = RKP_DEFAULT_PORT;
	server->max_memory = SZ_1G;
	server->max_time_ns = 3600 * NSEC_PER_SEC;
	rkp_parse_options(&rkp_serve_command, options, argv, server, 0);
}

static int serve(const struct rkp_command *command, char **argv, char *const *whole)
{
	static struct rkp_server_options server;

	rkp_parse_serve_options(argv, &server);
	rkp_signals_init();
	return rkp_server_run(&server);
}

const struct rkp_command rkp_serve_command = {
	"serve", "", "wait for clients, which choose the tests", serve, &rkp_serve_help,
};
