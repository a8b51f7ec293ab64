/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The keys that each control message may have. Documentation/protocol.md explains them. */
#ifndef RKP_GROUP_MESSAGES_H
#define RKP_GROUP_MESSAGES_H

#include "group/frame.h"

#define RKP_MAX_MESSAGE_KEYS 24

struct rkp_message_form {
	const char *name;
	const char *keys[RKP_MAX_MESSAGE_KEYS + 1]; /* of both directions; ends with NULL */
};

extern const struct rkp_message_form rkp_message_forms[RKP_NR_MESSAGE_TYPES];

/* The text of @err is worded to follow the peer's name. */
int rkp_message_check_keys(const struct rkp_message *message, struct rkp_err *err);

#endif /* RKP_GROUP_MESSAGES_H */
