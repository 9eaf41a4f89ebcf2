/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The fabric's ports, as ARP and a subnet administrator would know them. */
#ifndef MFHCA_EMBEDDED_CM_CMA_ENDPOINT_H
#define MFHCA_EMBEDDED_CM_CMA_ENDPOINT_H

#include "address.h"

/* An InfiniBand port, or one RoCE v2 GID of an Ethernet port. */
struct endpoint {
	struct ib_device *device;
	u8 port;
	bool ethernet;
	u8 gid_index;
	u16 lid;
	union ib_gid gid;
	enum ib_mtu mtu;
	enum ib_rate rate;
	unsigned int ifindex; /* zero unless it is on the wire */
};

/*
 * These two read the ports, so that no other call waits for the firmware. An
 * endpoint that a look-up has given lasts until the next of them.
 */
int endpoints_start(struct ib_device *const *devices, unsigned int count);
void endpoints_refresh(void);
void endpoints_stop(void);

/* Whether the first port is behind a network interface. */
bool endpoints_have_wire(void);

/* The look-ups return NULL if there is none, or if its device is removed. */
const struct endpoint *first_endpoint(void);
const struct endpoint *endpoint_for_ip(const union address *local);
const struct endpoint *endpoint_with_gid(const void *gid);
/* The first on the wire that suits @destination's family and scope. */
const struct endpoint *endpoint_on_wire(const struct in6_addr *destination);
/* The first in the same subnet. */
const struct endpoint *endpoint_near(const union ib_gid *gid);

struct path_record path_between(const struct endpoint *from,
				const struct endpoint *to);

static inline struct path_source endpoint_source(
	const struct endpoint *endpoint)
{
	return (struct path_source){ endpoint->device, endpoint->port,
				     endpoint->gid_index };
}

#endif
