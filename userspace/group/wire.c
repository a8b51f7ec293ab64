// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Encodes and decodes every control message. All that is decoded here is untrusted input. */
#include <ctype.h>

#include "group/perftest.h"
#include "group/wire.h"
#include "json/json.h"

enum value_type {
	NUMBER, /* a u32 or a u64, which is 0 if the key is absent */
	VARIANT, /* a u32 below RKP_MAX_VARIANTS */
	FLAG,
	NAME,
	BACKEND,
	RECORD,
	STATUS, /* a struct rkp_err, which also has the key "reason" */
	CPUS,
	PORTS,
	PORT_COUNTERS,
	OPAQUE, /* only the receiver's hook reads it */
};

struct key {
	const char *name;
	enum value_type type;
	u16 offset; /* in struct rkp_message */
	u16 width;
	const struct rkp_record *record;
};

#define MAX_KEYS 14

/* clang-format off */
#define MEMBER(member) \
	.offset = offsetof(struct rkp_message, member), \
	.width = sizeof_field(struct rkp_message, member)
#define KEY(name, type, member) { name, type, MEMBER(member) }
#define RECORD_KEY(name, of, member) { name, RECORD, MEMBER(member), .record = &(of) }

static const struct format {
	const char *name;
	struct key keys[MAX_KEYS + 1];
} formats[RKP_NR_MESSAGE_TYPES] = {
	[RKP_MSG_HOST] = { "host", {
		RECORD_KEY("host", rkp_host_record, host.host),
		KEY("server_id", NUMBER, host.server_id),
	} },
	[RKP_MSG_HELLO] = { "hello", {
		KEY("rank", NUMBER, hello.rank),
		KEY("timeout_ns", NUMBER, hello.timeout_ns),
	} },
	[RKP_MSG_BUSY] = { "busy", { KEY("server_id", NUMBER, host.server_id) } },
	[RKP_MSG_HEARTBEAT] = { "heartbeat", {} },
	[RKP_MSG_BYE] = { "bye", { KEY("status", STATUS, bye) } },
	[RKP_MSG_PORTS] = { "ports", {
		KEY("backend", BACKEND, ports.backend),
		KEY("device", NAME, ports.device),
		KEY("pkey", NUMBER, ports.pkey),
	} },
	[RKP_MSG_PORTS_REPLY] = { "ports-reply", {
		KEY("status", STATUS, ports_reply.err),
		KEY("ports", PORTS, ports_reply.list),
	} },
	[RKP_MSG_QUERY] = { "query", {
		KEY("variant", VARIANT, query.variant),
		KEY("backend", BACKEND, query.backend),
		KEY("row", NUMBER, query.row),
		KEY("local_rank", NUMBER, query.local_rank),
		KEY("cpus", CPUS, query.cpus),
		KEY("gpu", NAME, query.gpu),
		KEY("quirks", NUMBER, query.quirks),
		KEY("no_quirks", NUMBER, query.no_quirks),
		RECORD_KEY("spec", rkp_spec_record, query.spec),
	} },
	[RKP_MSG_QUERY_REPLY] = { "query-reply", {
		KEY("status", STATUS, query_reply.err),
		RECORD_KEY("caps", rkp_caps_record, query_reply.attr.caps),
		KEY("max_inline", NUMBER, query_reply.attr.max_inline),
		KEY("cpus", CPUS, query_reply.attr.cpus),
		KEY("gpu", NAME, query_reply.attr.gpu),
		RECORD_KEY("driver", rkp_driver_record, query_reply.attr.driver),
		KEY("memory", NUMBER, query_reply.attr.resources.ram.total),
		KEY("available_memory", NUMBER, query_reply.attr.resources.ram.available),
		KEY("lockable_memory", NUMBER, query_reply.attr.resources.ram.lockable),
		KEY("realtime", FLAG, query_reply.attr.resources.realtime),
		KEY("autogroup", FLAG, query_reply.attr.resources.autogroup),
	} },
	[RKP_MSG_RUN] = { "run", {
		KEY("variant", VARIANT, run.variant),
		KEY("path_check", FLAG, run.path_check),
		KEY("collects", FLAG, run.collects),
		RECORD_KEY("spec", rkp_spec_record, run.spec),
	} },
	[RKP_MSG_PROBE] = { "probe", {
		KEY("variant", VARIANT, probe.variant),
		KEY("ranks", NUMBER, probe.ranks),
		KEY("first_round", NUMBER, probe.first_round),
		KEY("rounds", NUMBER, probe.rounds),
		RECORD_KEY("spec", rkp_spec_record, probe.spec),
	} },
	[RKP_MSG_GATHER] = { "gather", {} },
	[RKP_MSG_GATHER_REPLY] = { "gather-reply", {} },
	[RKP_MSG_SCATTER] = { "scatter", {} },
	[RKP_MSG_RESULT] = { "result", {
		KEY("status", STATUS, result.err),
		RECORD_KEY("error", rkp_error_record, result.error),
		RECORD_KEY("counters", rkp_counters_record, result.counters),
		RECORD_KEY("costs", rkp_costs_record, result.costs),
		KEY("machine_cpu_ns", NUMBER, result.machine_cpu_ns),
		KEY("vectors", CPUS, result.vectors),
		KEY("handler_cpus", CPUS, result.handler_cpus),
		KEY("page_size", NUMBER, result.page_size),
		KEY("extended_verbs", FLAG, result.extended_verbs),
		KEY("port_counters", PORT_COUNTERS, result.port_counters),
	} },
	[RKP_MSG_END] = { "end", {} },
	[RKP_MSG_WARM] = { "warm", {} },
	[RKP_MSG_NOTE] = { "note", {
		KEY("head", OPAQUE, note), KEY("row", OPAQUE, note), KEY("end", OPAQUE, note),
	} },
};

/* clang-format on */

static const char magic[] = { 'R', 'K', 'P', 'F' };

void rkp_wire_buf_reserve(struct rkp_wire_buf *buffer, size_t more)
{
	if (buffer->capacity - buffer->length >= more)
		return;
	buffer->capacity = max(buffer->length + more, 2 * buffer->capacity);
	buffer->bytes = rkp_nofail(realloc(buffer->bytes, buffer->capacity));
}

void rkp_wire_buf_append(struct rkp_wire_buf *buffer, const void *bytes, size_t length)
{
	if (!length)
		return;
	rkp_wire_buf_reserve(buffer, length);
	memcpy(buffer->bytes + buffer->length, bytes, length);
	buffer->length += length;
}

size_t rkp_wire_record_size(const struct rkp_record *record)
{
	const struct rkp_field *field;
	size_t size = 0;

	rkp_for_each_field(field, record)
		size += field->width;
	return size;
}

void rkp_wire_put_number(struct rkp_wire_buf *out, u64 value, size_t width)
{
	rkp_wire_buf_reserve(out, width);
	while (width--)
		out->bytes[out->length++] = value >> 8 * width;
}

u64 rkp_wire_get_number(const u8 **from, size_t width)
{
	u64 value = 0;

	while (width--)
		value = value << 8 | *(*from)++;
	return value;
}

void rkp_wire_put_record(struct rkp_wire_buf *out, const struct rkp_record *record,
			 const void *object)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		if (field->kind == RKP_ADDRESS)
			rkp_wire_buf_append(out, object + field->offset, field->width);
		else
			rkp_wire_put_number(out, rkp_field_get(field, object), field->width);
	}
}

int rkp_wire_get_record(const u8 **from, const struct rkp_record *record, void *object)
{
	const struct rkp_field *field;
	u64 value;

	rkp_for_each_field(field, record) {
		if (field->kind == RKP_ADDRESS) {
			memcpy(object + field->offset, *from, field->width);
			*from += field->width;
			continue;
		}
		value = rkp_wire_get_number(from, field->width);
		if (value < field->min || value > rkp_field_max(field))
			return -ERANGE;
		rkp_field_set(field, object, value);
	}
	return 0;
}

void rkp_wire_put_header(struct rkp_wire_buf *out, enum rkp_message_type type, u32 length)
{
	rkp_wire_buf_append(out, magic, sizeof(magic));
	rkp_wire_put_number(out, RKP_WIRE_VERSION, sizeof(u16));
	rkp_wire_put_number(out, type, sizeof(u16));
	rkp_wire_put_number(out, length, sizeof(u32));
}

static void encode_key(struct json_object *body, const struct key *key, const void *member)
{
	const struct rkp_backend *const *backend = member;
	const struct rkp_port_counters *counters = member;
	const struct rkp_port_list *ports = member;
	const struct rkp_cpu_list *cpus = member;
	struct json_object *json;

	switch (key->type) {
	case NUMBER:
	case VARIANT:
		if (key->width == sizeof(u64))
			rkp_json_put_u64(body, key->name, *(const u64 *)member);
		else
			rkp_json_put_u64(body, key->name, *(const u32 *)member);
		break;
	case FLAG:
		rkp_json_put_bool(body, key->name, *(const bool *)member);
		break;
	case NAME:
		rkp_json_put_text(body, key->name, member);
		break;
	case BACKEND:
		rkp_json_put_text(body, key->name, (*backend)->name);
		break;
	case RECORD:
		rkp_json_put(body, key->name, rkp_json_from_record(key->record, member));
		break;
	case STATUS:
		rkp_json_put_err(body, member);
		break;
	case CPUS:
		json = rkp_json_put(body, key->name, rkp_json_array());
		for (u32 i = 0; i < cpus->count; i++)
			rkp_json_append(json, json_object_new_uint64(cpus->cpus[i]));
		break;
	case PORTS:
		json = rkp_json_put(body, key->name, rkp_json_array());
		for (u32 i = 0; i < ports->count; i++)
			rkp_json_append(json,
					rkp_json_from_record(&rkp_port_record, &ports->rows[i]));
		break;
	case PORT_COUNTERS:
		json = rkp_json_put(body, key->name, rkp_json_object());
		for (u32 i = 0; i < counters->count; i++)
			rkp_json_put_u64(json, counters->items[i].name, counters->items[i].value);
		break;
	case OPAQUE:
		break;
	}
}

void rkp_wire_encode(struct rkp_wire_buf *out, const struct rkp_message *msg)
{
	struct json_object *json = rkp_json_object();
	const void *body;
	size_t length;

	if (rkp_wire_is_table(msg->type)) {
		body = msg->table.bytes;
		length = msg->table.length;
	} else if (msg->type == RKP_MSG_NOTE) {
		body = msg->note;
		length = strlen(msg->note);
	} else {
		for (const struct key *key = formats[msg->type].keys; key->name; key++)
			encode_key(json, key, (const void *)msg + key->offset);
		body = json_object_to_json_string_length(json, JSON_C_TO_STRING_PLAIN, &length);
	}
	rkp_wire_put_header(out, msg->type, length);
	rkp_wire_buf_append(out, body, length);
	json_object_put(json);
}

static bool decode_number(struct json_object *json, void *member, size_t width, u64 max)
{
	u64 value;

	if (!rkp_json_to_u64(json, &value) || value > max)
		return false;
	if (width == sizeof(u64))
		*(u64 *)member = value;
	else
		*(u32 *)member = value;
	return true;
}

static bool decode_ports(struct json_object *json, struct rkp_port_list *list)
{
	size_t count = rkp_json_length(json);
	struct rkp_port *rows;

	if (count > RKP_MAX_PORTS)
		return false;
	if (!count)
		return true;
	rows = rkp_nofail(calloc(count, sizeof(*rows)));
	*list = (struct rkp_port_list){ rows, count };
	for (size_t i = 0; i < count; i++)
		if (!rkp_json_to_record(rkp_json_at(json, i), &rkp_port_record, &rows[i]) ||
		    !is_power_of_2(rows[i].active_mtu))
			return false;
	return true;
}

static bool decode_key(struct json_object *body, const struct key *key, void *member)
{
	struct json_object *json = rkp_json_get(body, key->name);
	const struct rkp_backend **backend = member;
	struct rkp_cpu_list *cpus = member;
	u64 value;

	switch (key->type) {
	case NUMBER:
		return !json || decode_number(json, member, key->width,
					      key->width == sizeof(u64) ? U64_MAX : U32_MAX);
	case VARIANT:
		return decode_number(json, member, key->width, RKP_MAX_VARIANTS - 1);
	case FLAG:
		*(bool *)member = rkp_json_get_bool(body, key->name);
		return true;
	case NAME:
		rkp_copy_printable(member, key->width, rkp_json_get_text(body, key->name));
		return true;
	case BACKEND:
		*backend = rkp_backend_find(rkp_json_get_text(body, key->name));
		return *backend;
	case RECORD:
		return rkp_json_to_record(json, key->record, member);
	case STATUS:
		return rkp_json_to_err(body, member);
	case CPUS:
		cpus->count = min(rkp_json_length(json), RDMAKPERF_MAX_LANES);
		for (u32 i = 0; i < cpus->count; i++)
			if (!decode_number(rkp_json_at(json, i), &cpus->cpus[i], sizeof(u32),
					   U32_MAX))
				return false;
		return true;
	case PORTS:
		return decode_ports(json, member);
	case PORT_COUNTERS:
		if (!json_object_is_type(json, json_type_object))
			return true;
		json_object_object_foreach(json, name, item)
			if (rkp_json_to_u64(item, &value))
				rkp_port_counters_add(member, name, value);
		return true;
	default:
		return true;
	}
}

static int decode_object(struct json_object *body, struct rkp_message *msg, struct rkp_err *err)
{
	const struct key *key;

	/* To ignore a key would be to ignore something that the peer has asked for. */
	json_object_object_foreach(body, name, value) {
		for (key = formats[msg->type].keys; key->name; key++)
			if (!strcmp(key->name, name) ||
			    (key->type == STATUS && !strcmp(name, "reason")))
				break;
		if (!key->name)
			return rkp_err_set(
				err, RKP_ERROR,
				"sent a %s message with the unknown key '%.64s'; install "
				"the same release on both",
				formats[msg->type].name, name);
	}
	for (key = formats[msg->type].keys; key->name; key++) {
		if (!decode_key(body, key, (void *)msg + key->offset)) {
			rkp_message_release(msg);
			return rkp_err_set(err, RKP_ERROR, RKP_WIRE_PROTOCOL_ERROR);
		}
	}
	return 0;
}

/* Every json-c can parse ASCII strictly. */
static int tokener_flags(const char *text, u32 length)
{
	for (u32 i = 0; i < length; i++)
		if (!isascii(text[i]))
			return 0;
	return JSON_TOKENER_STRICT;
}

static int decode_json(const char *text, u32 length, struct rkp_message *msg, struct rkp_err *err)
{
	struct json_tokener *tokener =
		rkp_json_tokener(RKP_WIRE_MAX_DEPTH, tokener_flags(text, length));
	struct json_object *body;
	int ret;

	body = json_tokener_parse_ex(tokener, text, (int)length);
	if (json_object_is_type(body, json_type_object) &&
	    json_tokener_get_parse_end(tokener) == length)
		ret = decode_object(body, msg, err);
	else
		ret = rkp_err_set(err, RKP_ERROR,
				  "sent a message that is not a JSON object nested at most %u deep",
				  RKP_WIRE_MAX_DEPTH);
	if (!ret && msg->type == RKP_MSG_NOTE)
		msg->note = rkp_nofail(strndup(text, length));
	json_object_put(body);
	json_tokener_free(tokener);
	return ret;
}

long rkp_wire_decode(const u8 *bytes, size_t length, struct rkp_message *msg, struct rkp_err *err)
{
	u32 version, type, body_length, limit;
	int ret;

	/* An ib_* client opens as perftest does, before it knows its server. */
	if (length && rkp_opening_is_ours(bytes, length)) {
		*msg = (struct rkp_message){ .type = RKP_MSG_HEARTBEAT };
		return length < RKP_OPENING_SIZE ? 0 : RKP_OPENING_SIZE;
	}
	if (memcmp(bytes, magic, min(length, sizeof(magic))) != 0)
		return rkp_err_set(err, RKP_ERROR, "does not speak rdmakperf's protocol");
	if (length < RKP_WIRE_HEADER_SIZE)
		return 0;
	bytes += sizeof(magic);
	version = rkp_wire_get_number(&bytes, sizeof(u16));
	type = rkp_wire_get_number(&bytes, sizeof(u16));
	body_length = rkp_wire_get_number(&bytes, sizeof(u32));
	limit = rkp_wire_is_table(type) ? RKP_WIRE_MAX_TABLE : RKP_WIRE_MAX_JSON;

	if (version != RKP_WIRE_VERSION) {
		rkp_err_set(err, RKP_ERROR,
			    "speaks protocol version %u, and this rdmakperf version %u; "
			    "install the same release on both",
			    version, RKP_WIRE_VERSION);
		return -EPROTONOSUPPORT;
	}
	if (body_length > limit)
		return rkp_err_set(err, RKP_ERROR, "sent a message of %u bytes; the limit is %u",
				   body_length, limit);
	if (type >= RKP_NR_MESSAGE_TYPES)
		return rkp_err_set(err, RKP_ERROR, "sent a message of unknown type %u", type);
	if (length - RKP_WIRE_HEADER_SIZE < body_length)
		return 0;

	memset(msg, 0, sizeof(*msg));
	msg->type = type;
	if (rkp_wire_is_table(type)) {
		rkp_wire_buf_append(&msg->table, bytes, body_length);
	} else {
		ret = decode_json((const char *)bytes, body_length, msg, err);
		if (ret)
			return ret;
	}
	return RKP_WIRE_HEADER_SIZE + (long)body_length;
}

void rkp_message_release(struct rkp_message *msg)
{
	if (rkp_wire_is_table(msg->type))
		free(msg->table.bytes);
	else if (msg->type == RKP_MSG_NOTE)
		free((void *)msg->note);
	else if (msg->type == RKP_MSG_PORTS_REPLY)
		free((void *)msg->ports_reply.list.rows);
	else if (msg->type == RKP_MSG_RESULT)
		rkp_port_counters_release(&msg->result.port_counters);
}
