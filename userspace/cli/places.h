/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options that name a device, a port or a GID: "[BACKEND=]CLIENT[:SERVER],...". */
#ifndef RKP_CLI_PLACES_H
#define RKP_CLI_PLACES_H

#include "cli/values.h"

enum rkp_place_part {
	RKP_PART_DEVICE,
	RKP_PART_PORT,
	RKP_PART_GID,
	RKP_NR_PARTS,
};

struct rkp_typed_part {
	unsigned int count; /* of the ends that were named */
	char devices[2][RKP_NAME_SIZE];
	u32 numbers[2];
};

/* By back end, and last for those that have none of their own. */
struct rkp_places {
	struct rkp_typed_part parts[RKP_NR_BACKENDS + 1][RKP_NR_PARTS];
};

int rkp_parse_places(struct rkp_places *places, enum rkp_place_part part, const char *text,
		     struct rkp_err *err);
bool rkp_places_name_card(const struct rkp_places *places);
void rkp_make_wishes(const struct rkp_places *places, bool one_for_all,
		     struct rkp_variant *variant);

#endif /* RKP_CLI_PLACES_H */
