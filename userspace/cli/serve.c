// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The "serve" command. */
#include "cli/cli.h"

static int opt_server(struct rkp_args *args, const struct rkp_option *option, const char *text,
		      struct rkp_err *err)
{
	struct rkp_server_options *server = &args->server;

	switch (option->id) {
	case RKP_SETTING_ALLOW:
		for (char *rest = strdupa(text), *cidr; (cidr = rkp_next_item(&rest, ','));)
			if (rkp_access_add(&server->access, cidr, err))
				return -EINVAL;
		return 0;
	case RKP_SETTING_PORT:
		return rkp_parse_u16(text, &server->port, err);
	case RKP_SETTING_MAX_MEMORY:
		return rkp_parse_bytes(text, SZ_1M, BIT_ULL(40), &server->max_memory, err);
	default:
		return rkp_parse_seconds(text, NSEC_PER_SEC, RKP_YEAR_NS, &server->max_time_ns,
					 err);
	}
}

static int parse(struct rkp_args *args, char *const *argv, struct rkp_err *err)
{
	struct rkp_server_options *server = &args->server;
	int ret;

	server->port = RKP_DEFAULT_PORT;
	server->max_memory = SZ_1G;
	server->max_time_ns = 3600 * NSEC_PER_SEC;
	ret = rkp_parse_options(args, argv, err);
	server->access.attached_subnets = server->once;
	return ret;
}

static int serve(struct rkp_args *args)
{
	rkp_signals_init();
	return rkp_server_run(&args->server);
}

/* clang-format off */
static const struct rkp_option options[] = {
	RKP_OPT_HEADING("Options"),
	RKP_OPT(0, "allow", "CIDR", "also serve these addresses, such as 192.0.2.0/24; repeatable "
		"(only this machine)", opt_server, RKP_SETTING_ALLOW),
	RKP_OPT_BOOL(0, "once", "serve one client, which may be on an attached subnet, and exit "
		     "with the status of its tests", server.once),
	RKP_OPT_STRING(0, "bind", "ADDRESS", "address to listen on (all)", server.bind),
	RKP_OPT('p', "port", "N", "TCP port to listen on (18520)", opt_server, RKP_SETTING_PORT),
	RKP_OPT(0, "max-memory", "SIZE", "memory limit for one test (1G)", opt_server,
		RKP_SETTING_MAX_MEMORY),
	RKP_OPT(0, "max-time", "SECONDS", "time limit for one client (3600)", opt_server,
		RKP_SETTING_MAX_TIME),
	{},
};

const struct rkp_command rkp_serve_command = {
	.name = "serve",
	.operands = "",
	.summary = "wait for clients, which choose the tests",
	.description = "It takes no test options, and serves one client at a time until it is "
		"interrupted. Run it as root if clients are to use the kernel back end.\n"
		"By default it serves this machine only. A client is known by its address alone, "
		"and can make the server send RDMA traffic anywhere, so allow only networks that "
		"you trust.",
	.examples = {
		{ "One client from a neighbouring host, and then exit", "--once" },
		{ "A permanent server for a cluster", "--allow 192.0.2.0/24 --max-memory 8G" },
	},
	.options = options,
	.parse = parse,
	.run = serve,
};
