// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netdb.h>
#include <strings.h>

#include "cli/ranks.h"

/* An IPv6 address often comes in brackets. */
static int take_host(char **host, struct rkp_err *err)
{
	size_t length = strlen(*host);
	bool bracketed = length > 2 && **host == '[' && (*host)[length - 1] == ']';
	const char *colon = strchr(*host, ':');

	if (!length || length >= NI_MAXHOST)
		return rkp_err_set(err, RKP_USAGE, "'%s' is not a host's name or address", *host);
	if (strchr(*host, ','))
		return rkp_err_set(err, RKP_USAGE, "'%s': put spaces between hosts", *host);
	if (!bracketed && colon && (colon == strrchr(*host, ':') || strstr(*host, "]:")))
		return rkp_err_set(err, RKP_USAGE, "'%s': give the TCP port with -p", *host);
	if (bracketed)
		*host = rkp_nofail(strndup(*host + 1, length - 2));
	return 0;
}

int rkp_parse_hosts(struct rkp_config *request, char **hosts, struct rkp_err *err)
{
	request->hosts = hosts;
	for (char **host = hosts; *host; host++, request->nr_hosts++) {
		if (take_host(host, err))
			return -1;
		for (char **earlier = hosts; earlier < host; earlier++)
			if (!strcasecmp(*earlier, *host))
				return rkp_err_set(err, RKP_USAGE,
						   "'%s' is named twice, and a server is one rank",
						   *host);
	}
	return 0;
}

int rkp_count_ranks(struct rkp_config *request, struct rkp_err *err)
{
	const char *source = request->launcher ? "the launcher started" :
						 "with its HOSTs there are";
	u32 ranks = request->launcher ? request->launcher->ranks : 1 + request->nr_hosts;

	if (request->launcher && request->nr_hosts)
		return rkp_err_set(err, RKP_USAGE, "under a launcher there is no HOST to name");
	if (ranks == 1)
		return 0;
	if (ranks > RDMAKPERF_MAX_RANKS)
		return rkp_err_set(err, RKP_USAGE, "%s %u ranks, and the limit is %u", source,
				   ranks, RDMAKPERF_MAX_RANKS);
	if (rkp_given(request, RANKS) && request->spec.ranks != ranks)
		return rkp_err_set(err, RKP_USAGE, "--ranks is %u, but %s %u", request->spec.ranks,
				   source, ranks);
	request->spec.ranks = ranks;
	return 0;
}
