/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The resource registry: every object that the RDMA core has had a driver make,
 * with its owner and the one number by which users know it. RDMA netlink,
 * `mfhca show` and the list of leaks all read it.
 */
#ifndef MFHCA_EMBEDDED_LINUX_RESTRACK_H
#define MFHCA_EMBEDDED_LINUX_RESTRACK_H

#include <rdma/ib_verbs.h>
#include <sys/queue.h>

#include "card/control.h"

enum restrack_type {
	RESTRACK_NONE, /* of an object that has no number */
	RESTRACK_CTX,
	RESTRACK_PD,
	RESTRACK_MR,
	RESTRACK_MW,
	RESTRACK_CQ,
	RESTRACK_SRQ,
	RESTRACK_QP,
	RESTRACK_TYPES,
};

/* Its holder fills in the first group of members, and zeroes the rest. */
struct restrack_entry {
	enum restrack_type type;
	struct ib_device *device;
	void *object; /* the struct ib_pd, and so on */
	/* A process's object has the first two, and the kernel's the third. */
	struct card_caller owner;
	const struct restrack_entry *context;
	const char *kernel_name;

	TAILQ_ENTRY(restrack_entry) link;
	u32 serial; /* zero until it is listed */
	unsigned int visitors;
	bool is_hidden;
};

/* The card's own number, or its key. A context is known by its serial. */
u32 restrack_number(const struct restrack_entry *entry);

void restrack_add(struct restrack_entry *entry);
/* Fills in the entry of an object that no process owns, and adds it. */
void restrack_add_kernels(struct restrack_entry *entry, enum restrack_type type,
			  struct ib_device *device, void *object,
			  const char *name);
/*
 * Keeps visitors away from an object that is about to change or to go, and
 * waits for those that are there. These three pass over an entry that is not
 * listed.
 */
void restrack_hide(struct restrack_entry *entry);
void restrack_reveal(struct restrack_entry *entry);
void restrack_del(struct restrack_entry *entry);

/*
 * Visits the oldest first. No lock is held meanwhile, so a visitor may wait for
 * the firmware, and holds up nothing but the end of that one object.
 */
void restrack_for_each(const struct ib_device *device, enum restrack_type type,
		       void (*visit)(const struct restrack_entry *entry,
				     void *cookie),
		       void *cookie);

#endif
