// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ports that this process offers to a session, for one back end. */
#include "run/ports.h"

static const struct rkp_offer *only;

/* Before any session. @offer must last. */
void rkp_ports_offer_only(const struct rkp_offer *offer)
{
	only = offer;
}

/* Returns how many rows match. If none does, it leaves them all. */
static unsigned int keep(struct rkp_ports *ports, const struct rkp_place *place, bool by_gid)
{
	const struct rkp_port *row;
	unsigned int count = 0;

	rkp_for_each_port(row, ports)
		if (!strcmp(row->device, place->device) && row->port == place->port &&
		    (!by_gid || row->gid_index == place->gid_index))
			ports->rows[count++] = *row;
	ports->count = count ?: ports->count;
	return count;
}

static int narrow(struct rkp_ports *ports, struct rkp_err *err)
{
	struct rkp_place place = only->place;

	if (!*place.device)
		memcpy(place.device, ports->rows->device, sizeof(place.device));
	if (!keep(ports, &place, false))
		rkp_err_set(err, RKP_UNSUPPORTED, "there is no %s port %u", place.device,
			    place.port);
	else if (!keep(ports, &place, true) && only->insists_on_gid)
		rkp_err_set(err, RKP_UNSUPPORTED, "%s port %u has no usable GID index %u",
			    place.device, place.port, place.gid_index);
	else
		return 0;
	ports->count = 0;
	return rkp_err_append(err, "; see 'rdmakperf devices'");
}

/* A @device other than "" lets a back end leave out the rest. */
int rkp_ports_of(const struct rkp_backend *backend, const char *device, u16 pkey,
		 struct rkp_ports *ports, struct rkp_err *err)
{
	if (only && *only->place.device)
		device = only->place.device;
	if (backend->list_ports ? backend->list_ports(ports, device, err) :
				  rkp_ports_list(ports, pkey, err))
		return -1;
	*err = (struct rkp_err){};
	return only ? narrow(ports, err) : 0;
}
