/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Records of numbers and addresses in a table: field after field, big-endian. */
#ifndef RKP_GROUP_PACK_H
#define RKP_GROUP_PACK_H

#include "engine/spec/record.h"

size_t rkp_packed_size(const struct rkp_record *record);

/* Each moves its cursor on. Unpacking fails on a field that is out of range. */
void rkp_pack_number(u8 **to, u64 value, size_t width);
u64 rkp_unpack_number(const u8 **from, size_t width);
void rkp_pack(u8 **to, const struct rkp_record *record, const void *object);
bool rkp_unpack(const u8 **from, const struct rkp_record *record, void *object);

#endif /* RKP_GROUP_PACK_H */
