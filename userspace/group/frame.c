// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "group/frame.h"

struct header {
	char magic[4];
	__be16 version;
	__be16 type;
	__be32 length;
};

static_assert(sizeof(struct header) == RKP_FRAME_HEADER, "the header has no padding");

static const char magic[] = { 'R', 'K', 'P', 'F' };

void rkp_frame_header(u8 *header, enum rkp_message_type type, u32 length)
{
	struct header fields = { {}, htobe16(RKP_WIRE_VERSION), htobe16(type), htobe32(length) };

	memcpy(fields.magic, magic, sizeof(magic));
	memcpy(header, &fields, sizeof(fields));
}

static struct json_object *parse_body(const u8 *bytes, u32 length)
{
	struct json_tokener *tokener = rkp_nofail(json_tokener_new_ex(RKP_FRAME_DEPTH));
	struct json_object *body;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	body = json_tokener_parse_ex(tokener, (const char *)bytes, (int)length);
	if (!json_object_is_type(body, json_type_object) ||
	    json_tokener_get_parse_end(tokener) != length) {
		json_object_put(body);
		body = NULL;
	}
	json_tokener_free(tokener);
	return body;
}

/*
 * Returns how many bytes the first message took, 0 if it is not all there yet,
 * or -1 or RKP_FRAME_OTHER_VERSION with what is wrong, worded to follow the peer's name.
 */
long rkp_frame_parse(const u8 *bytes, size_t length, struct rkp_message *message,
		     struct rkp_err *err)
{
	struct header header;
	u32 body_length, limit;

	if (memcmp(bytes, magic, min(length, sizeof(magic))) != 0)
		return rkp_err_set(err, RKP_ERROR, "does not speak rdmakperf's protocol");
	if (length < sizeof(header))
		return 0;
	memcpy(&header, bytes, sizeof(header));
	body_length = be32toh(header.length);
	limit = rkp_is_table(be16toh(header.type)) ? RKP_TABLE_LIMIT : RKP_FRAME_LIMIT;

	if (be16toh(header.version) != RKP_WIRE_VERSION) {
		rkp_err_set(err, RKP_ERROR,
			    "speaks protocol version %u, and this rdmakperf version %u; "
			    "install the same release on both",
			    be16toh(header.version), RKP_WIRE_VERSION);
		return RKP_FRAME_OTHER_VERSION;
	}
	if (body_length > limit)
		return rkp_err_set(err, RKP_ERROR, "sent a message of %u bytes; the limit is %u",
				   body_length, limit);
	if (be16toh(header.type) >= RKP_NR_MESSAGE_TYPES)
		return rkp_err_set(err, RKP_ERROR, "sent a message of unknown type %u",
				   be16toh(header.type));
	if (length < sizeof(header) + body_length)
		return 0;

	message->type = be16toh(header.type);
	bytes += sizeof(header);
	message->body = rkp_is_table(message->type) ?
				rkp_nofail(json_object_new_string_len((const char *)bytes,
								      (int)body_length)) :
				parse_body(bytes, body_length);
	if (!message->body)
		return rkp_err_set(
			err, RKP_ERROR,
			"sent a message that is not a JSON object nested at most %u deep",
			RKP_FRAME_DEPTH);
	return (long)sizeof(header) + body_length;
}
