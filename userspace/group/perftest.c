// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tells a stock perftest from rdmakperf by its first bytes, and converts perftest's records. */
#include <assert.h>
#include <ctype.h>
#include <endian.h>
#include <stdio.h>

#include "group/perftest.h"

#define SIGNATURE RKP_PERFTEST_VERSION "\0rkperf"

struct wire_opening {
	char signature[sizeof(SIGNATURE) - 1];
	u8 flags;
	__be16 shared;
	__be16 own;
};

static_assert(sizeof(struct wire_opening) == RKP_OPENING_SIZE, "an opening has no padding");

void rkp_opening_send(struct rkp_connection *conn, const struct rkp_opening *opening)
{
	struct wire_opening wire = {
		.flags = opening->flags,
		.shared = htobe16(opening->shared),
		.own = htobe16(opening->own),
	};

	memcpy(wire.signature, SIGNATURE, sizeof(wire.signature));
	rkp_connection_send_raw(conn, &wire, sizeof(wire));
}

bool rkp_opening_is_ours(const u8 *bytes, size_t length)
{
	return !memcmp(bytes, SIGNATURE, min(length, sizeof(SIGNATURE) - 1));
}

int rkp_opening_version(const u8 *bytes)
{
	int version = 0;

	if (!isdigit(bytes[0]) || bytes[1] != '.' || !isdigit(bytes[2]))
		return -EPROTO;
	if (isdigit(bytes[3]))
		version = bytes[3] - '0';
	return version + 10 * (bytes[2] - '0') + 100 * (bytes[0] - '0');
}

/* Returns whether an opening has come. Our frames start with a letter that no version has. */
static bool wait_for_opening(struct rkp_connection *conn)
{
	const struct rkp_wire_buf *rx = &conn->rx;
	struct rkp_message unused;

	conn->raw = true;
	while (!conn->broken && !conn->closed && rx->length < RKP_OPENING_SIZE &&
	       !(rx->length && *rx->bytes == 'R'))
		rkp_group_poll(conn->group, -1, &unused);

	/* The usual decoder takes over, and reports anything that is wrong. */
	conn->raw = rx->length >= RKP_OPENING_SIZE && rkp_opening_version(rx->bytes) >= 0;
	if (!conn->raw)
		conn->closed = false;
	return conn->raw;
}

void rkp_identify_server(struct rkp_connection *server, const struct rkp_opening *opening)
{
	rkp_opening_send(server, opening);
	wait_for_opening(server);
}

/*
 * Our protocol gives both ends the client's options. In perftest's each end has its own, so that
 * is also used between two of ours if only one has device memory or on-demand paging, or if the
 * server differs from its client only in options that it may set for itself.
 */
void rkp_identify_client(struct rkp_connection *client, const struct rkp_opening *opening)
{
	struct wire_opening theirs;
	bool differs;
	u8 flags;

	if (!wait_for_opening(client) || !rkp_opening_is_ours(client->rx.bytes, RKP_OPENING_SIZE))
		return;
	memcpy(&theirs, client->rx.bytes, sizeof(theirs));
	flags = opening->flags | theirs.flags;
	if (flags & RKP_OPENING_NEEDS_PERFTEST)
		return;
	differs = opening->flags != theirs.flags ||
		  (opening->has_own && opening->own != be16toh(theirs.own) &&
		   opening->shared == be16toh(theirs.shared));
	client->raw = differs && !(flags & RKP_OPENING_NEEDS_OURS);
	if (!client->raw)
		client->closed = false;
}

/* The last field is for XRC and DC. */
void rkp_perftest_format_address(char *text, size_t size, const struct rkp_perftest_address *from)
{
	snprintf(text, size, "%04x:%04x:%06x:%06x:%08x:%016llx:", from->lid, from->outs, from->qpn,
		 from->psn, from->rkey, from->addr);
	for (int i = 0; i < RKP_ADDRESS_SIZE && size == RKP_PERFTEST_LONG_ADDRESS; i++)
		rkp_strcatf(text, size, "%02x:", from->gid[i]);
	rkp_strcatf(text, size, "00000000:");
}

/* Reads a field and its colon. After a bad one, *@text is NULL. */
static u64 parse_field(const char **text, int digits)
{
	char field[2 * sizeof(u64) + 1] = "";

	if (!*text)
		return 0;
	memcpy(field, *text, digits);
	if (strspn(field, "0123456789abcdef") == (size_t)digits && (*text)[digits] == ':')
		*text += digits + 1;
	else
		*text = NULL;
	return strtoull(field, NULL, 16);
}

int rkp_perftest_parse_address(const char *text, size_t size, struct rkp_perftest_address *to)
{
	if (text[size - 1])
		return -EPROTO;
	*to = (struct rkp_perftest_address){};
	to->lid = parse_field(&text, 4);
	to->outs = parse_field(&text, 4);
	to->qpn = parse_field(&text, 6);
	to->psn = parse_field(&text, 6);
	to->rkey = parse_field(&text, 8);
	to->addr = parse_field(&text, 16);
	for (int i = 0; i < RKP_ADDRESS_SIZE && size == RKP_PERFTEST_LONG_ADDRESS; i++)
		to->gid[i] = parse_field(&text, 2);
	return text ? 0 : -EPROTO;
}
