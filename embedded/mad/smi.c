// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The hop pointer is zero at a route's source, and one more than the hop count
 * at its destination. An end whose LID is not the permissive one is reached by
 * LID from where the directed part ends.
 */
#include <mfhca/hw/mad.h>
#include <mfhca/hw/packet.h>

#include "smi.h"

struct route {
	unsigned int hop, hops;
	bool returning;
	/* Whether the directed part starts at the sender, and ends at the
	 * target. */
	bool from_end, to_end;
};

static struct route route_of(const struct mfhca_smp *smp)
{
	bool source = MFHCA_GET(smp, MFHCA_SMP_DR_SLID) == MFHCA_PERMISSIVE_LID;
	bool target = MFHCA_GET(smp, MFHCA_SMP_DR_DLID) == MFHCA_PERMISSIVE_LID;
	bool returning = MFHCA_GET(smp, MFHCA_SMP_RETURNING);

	return (struct route){ .hop = MFHCA_GET(smp, MFHCA_SMP_HOP_POINTER),
			       .hops = MFHCA_GET(smp, MFHCA_SMP_HOP_COUNT),
			       .returning = returning,
			       .from_end = returning ? target : source,
			       .to_end = returning ? source : target };
}

static unsigned int last_hop(const struct route *route)
{
	return route->returning ? 0 : route->hops + 1;
}

static unsigned int next_hop(const struct route *route)
{
	return route->returning ? route->hop - 1 : route->hop + 1;
}

static bool ends_here(struct mfhca_smp *smp, const struct route *route)
{
	if (route->hop != last_hop(route) &&
	    (next_hop(route) != last_hop(route) || !route->to_end))
		return false;
	MFHCA_SET(smp, MFHCA_SMP_HOP_POINTER, last_hop(route));
	return true;
}

enum smi_way smi_depart(struct ib_mad *mad, u32 port)
{
	struct mfhca_smp *smp = (struct mfhca_smp *)mad;
	const struct route route = route_of(smp);
	const u8 *path = route.returning ?
				 (u8 *)MFHCA_AT(smp, MFHCA_SMP_RETURN_PATH) :
				 (u8 *)MFHCA_AT(smp, MFHCA_SMP_INITIAL_PATH);

	if (mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return SMI_LINK;
	if (!route.from_end)
		return route.hop == last_hop(&route) ? SMI_LOCAL : SMI_LINK;
	if (route.hops > MFHCA_SMP_MOST_HOPS)
		return SMI_NOWHERE;
	if (!route.hops || route.hop != (route.returning ? route.hops + 1 : 0))
		return ends_here(smp, &route) ? SMI_LOCAL : SMI_NOWHERE;
	MFHCA_SET(smp, MFHCA_SMP_HOP_POINTER, next_hop(&route));
	return path[next_hop(&route)] == port ? SMI_LINK : SMI_NOWHERE;
}

bool smi_arrive(struct ib_mad *mad, u32 port)
{
	struct mfhca_smp *smp = (struct mfhca_smp *)mad;
	const struct route route = route_of(smp);
	u8 *homeward = (u8 *)MFHCA_AT(smp, MFHCA_SMP_RETURN_PATH);

	if (mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	if (route.hops > MFHCA_SMP_MOST_HOPS)
		return false;
	if (!route.returning && route.hops && route.hop == route.hops)
		homeward[route.hop] = port;
	return ends_here(smp, &route);
}
