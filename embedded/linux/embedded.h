/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the daemon and the tests see of the stand-in for Linux. A process has
 * one kernel, so all cards that are plugged in at once are of one fabric.
 */
#ifndef MFHCA_EMBEDDED_LINUX_EMBEDDED_H
#define MFHCA_EMBEDDED_LINUX_EMBEDDED_H

#include <rdma/ib_verbs.h>

struct card;
struct fabric;
struct mfhca_profile;

/*
 * Plugs a card in, starts the driver on it and opens its ports. Commands never
 * time out. Returns an ERR_PTR on failure.
 */
struct ib_device *embedded_probe(struct fabric *fabric, unsigned int card);
/* As embedded_probe(), with other table sizes and another time-out. */
struct ib_device *embedded_probe_with(struct fabric *fabric, unsigned int card,
				      const struct mfhca_profile *profile);
/* Every context must be closed first. */
void embedded_remove(struct ib_device *device);

struct card *embedded_card(struct ib_device *device);
/* Whether the driver has given up on the card. */
bool embedded_has_failed(struct ib_device *device);
const char *embedded_board_id(struct ib_device *device);
const char *embedded_hca_type(struct ib_device *device);

/* The device's names for objects, of which the RDMA core knows nothing. */
u32 embedded_pdn(struct ib_pd *pd);
u32 embedded_cqn(struct ib_cq *cq);
u32 embedded_srqn(struct ib_srq *srq);
/* Whether an MR lies in the fabric's memory, as only rings do. */
bool embedded_holds_ring(struct ib_mr *mr);

/*
 * These two are for port 1 of the first card, on Ethernet, and for one thread
 * at a time. The first puts the port on the wire, behind such an interface.
 */
void embedded_set_netdev(struct ib_device *device, unsigned int mtu,
			 bool has_carrier);
/*
 * Gives the port GIDs for these addresses and no others, while there is room.
 * One that stays keeps its index. Their types and indexes are not read.
 */
void embedded_set_addresses(struct ib_device *device,
			    const struct ib_gid_attr *addresses, int count);

/*
 * Stands in for finding the MAC of @gid. Returns what Linux would, but at once:
 * on the wire, a route is enough. A failure leaves its reason in @why.
 */
int embedded_find_neighbour(const struct ib_gid_attr *source,
			    const union ib_gid *gid, const char **why);
/* Whether the host's routes decide that for @gid, or the GID tables alone. */
bool embedded_is_routed(const union ib_gid *gid);
/* How often those have changed, and where the count is in the fabric's memory.
 */
u64 embedded_gid_changes(u64 *bus);

/* For ib_modify_qp_is_ok() to name in a refusal, as it is given no QP. */
extern __thread u32 embedded_changing_qpn;

/* The page of BAR2 that the driver's mmap operation put into @vma. */
unsigned int embedded_uar_page(const struct vm_area_struct *vma);

struct embedded_usage {
	/* These four are zero once every card is removed. */
	long allocations;
	long pages;
	long mappings; /* of BARs, and for streaming DMA */
	long pins; /* user pages */

	long warnings; /* from WARN_ON(), as for a number left allocated */
	/* Freed while a failed card might still write. */
	long quarantined_pages;
};

struct embedded_usage embedded_usage(void);

#endif
