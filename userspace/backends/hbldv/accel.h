/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A card's accelerator node, /dev/accel/accelN, which owns its memory and its mappings. */
#ifndef RKP_BACKENDS_HBLDV_ACCEL_H
#define RKP_BACKENDS_HBLDV_ACCEL_H

#include "backends/hbldv/abi.h"
#include "backends/pages.h"

/* Memory that the card can reach. There are no keys: a peer can write to all of it. */
struct rkp_mapping {
	struct rkp_pages host; /* zero for the card's own memory */
	u64 handle; /* of the card's own memory */
	u64 address; /* as the card sees it; 0 until mapped */
	struct rkp_mapping *next;
};

/* An int is a descriptor or 0, or else a negative errno. */
int rkp_accel_open(const char *device);
int rkp_accel_describe(int fd, struct hbl_hardware_info *info);
int rkp_accel_allocate(int fd, struct rkp_mapping *mapping, u64 bytes);
int rkp_accel_map(int fd, struct rkp_mapping *mapping, u64 bytes);
void rkp_accel_release(int fd, struct rkp_mapping *list);

#endif /* RKP_BACKENDS_HBLDV_ACCEL_H */
