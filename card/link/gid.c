// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Looks for a GID in a port's table. */
#include <string.h>

#include "switch.h"

bool port_has_roce_gid(const struct card_port *port, const __u8 *gid,
		       __u8 version)
{
	for (const struct card_gid *entry = port->gids;
	     entry < port->gids + port->gids_used; entry++)
		if (entry->version && (!version || entry->version == version) &&
		    !memcmp(entry->bytes, gid, sizeof(entry->bytes)))
			return true;
	return false;
}

bool port_has_gid(const struct card_port *port, const __u8 *gid)
{
	__be64 halves[2];

	if (port->is_ethernet)
		return port_has_roce_gid(port, gid, 0);
	memcpy(halves, gid, sizeof(halves));
	if (mfhca_from_be64(halves[0]) != port->gid_prefix || !halves[1])
		return false;
	for (unsigned int i = 0; i < CARD_GIDS; i++)
		if (port->guids[i] == mfhca_from_be64(halves[1]))
			return true;
	return false;
}
