// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "group/messages.h"

/* clang-format off */
const struct rkp_message_form rkp_message_forms[RKP_NR_MESSAGE_TYPES] = {
	[RKP_MSG_HELLO] = { "hello", { "host", "server_id", "rank", "timeout_ns" } },
	[RKP_MSG_BUSY] = { "busy", { "server_id" } },
	[RKP_MSG_HEARTBEAT] = { "heartbeat", {} },
	[RKP_MSG_BYE] = { "bye", { "status", "reason" } },
	[RKP_MSG_PORTS] = { "ports", { "backend", "device", "pkey", "status", "reason", "ports" } },
	[RKP_MSG_SURVEY] = { "survey", { "variant", "backend", "row", "cpus", "slot", "spec",
					 "status", "reason", "caps", "max_inline",
					 "realtime", "autogroup", "memory",
					 "available_memory", "lockable_memory" } },
	[RKP_MSG_RUN] = { "run", { "variant", "spec", "path_check" } },
	[RKP_MSG_COLLECT] = { "collect", {} },
	[RKP_MSG_REPORT] = { "report", { "status", "reason", "error", "counters", "machine_cpu_ns",
					 "page_size", "extended", "port_counters" } },
	[RKP_MSG_END] = { "end", {} },
	[RKP_MSG_OFFER] = { "offer", {} },
	[RKP_MSG_DEAL] = { "deal", {} },
	[RKP_MSG_NOTE] = { "note", { "head", "row", "end" } },
};

/* clang-format on */

static bool has_key(const struct rkp_message_form *form, const char *key)
{
	for (const char *const *known = form->keys; *known; known++)
		if (!strcmp(*known, key))
			return true;
	return false;
}

/* To ignore a key would be to ignore something that the peer has asked for. */
int rkp_message_check_keys(const struct rkp_message *message, struct rkp_err *err)
{
	const struct rkp_message_form *form = &rkp_message_forms[message->type];

	if (rkp_is_table(message->type))
		return 0;
	json_object_object_foreach(message->body, key, value) {
		if (!has_key(form, key))
			return rkp_err_set(
				err, RKP_ERROR,
				"sent a %s message with the unknown key '%.64s'; install "
				"the same release on both",
				form->name, key);
	}
	return 0;
}
