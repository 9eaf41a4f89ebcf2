/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The software adapter, as its host sees it.
 *
 * The cards of one switch keep their state in one block of memory, which
 * several processes may map at different addresses. One process creates the
 * switch and runs the firmware. Any of them may ring doorbells, and a doorbell
 * moves the data in the calling thread.
 */
#ifndef MFHCA_CARD_CARD_H
#define MFHCA_CARD_CARD_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CARD_MAX_CARDS 8
#define CARD_VECTORS   32
#define CARD_NEVER     (~(__u64)0)

struct card;
struct card_switch;

/* Memory on the bus. @cpu is NULL if this process cannot address it. */
struct card_span {
	__u64 bus;
	void *cpu;
};

struct card_move {
	struct card_span to;
	struct card_span from;
	__u32 length;
};

enum card_fault {
	CARD_NO_FAULT,
	CARD_SOURCE_FAULT,
	CARD_TARGET_FAULT,
	CARD_MEMORY_GONE, /* its process has ended */
};

/* A range of bus addresses that is mapped into this process. */
struct card_window {
	__u64 bus;
	__u64 size;
	unsigned long cpu;
};

/* One process's view of the machine around the cards. */
struct card_host {
	/* Not zero, and unique among the live processes of a switch. */
	__u32 id;
	/* What every process can address: ICM, rings and records go here. */
	struct card_window shared;
	struct card_window own;

	/* Copies, in order, moves of which a side is outside the windows. */
	enum card_fault (*transfer)(struct card_host *host,
				    const struct card_move *moves,
				    unsigned int count);
	/* Has the firmware's process call card_switch_service() soon. */
	void (*wake)(struct card_host *host);
	void (*report)(struct card_host *host, const char *message);

	/* The rest are called in the firmware's process alone. */

	/* Zeroed memory in the shared window, or NULL. */
	void *(*alloc)(struct card_host *host, size_t size);
	void (*free)(struct card_host *host, void *memory, size_t size);
	/* Called with the firmware locked: it must not touch a register. */
	void (*interrupt)(struct card_host *host, unsigned int card,
			  unsigned int vector);
};

/* The bytes of zeroed, page-aligned memory that a switch needs. */
size_t card_switch_size(unsigned int cards);
/* Both return NULL and set errno on failure. */
struct card_switch *card_switch_create(void *memory, struct card_host *host,
				       __u16 pci_device, unsigned int cards,
				       bool strict);
struct card_switch *card_switch_join(void *memory, struct card_host *host);
void card_switch_leave(struct card_switch *sw);
struct card *card_switch_card(struct card_switch *sw, unsigned int index);

/* For any process. */
void card_doorbell(struct card *card, __u32 uar, unsigned int offset,
		   __u64 value);
void card_receives_posted(struct card *card, __u32 qpn);
bool card_land(struct card *card, __u32 qpn);
void card_progress(struct card *card, __u32 cqn);

/* For the firmware's process. Register values are in host order. */
__u64 card_bar_size(const struct card *card, unsigned int bar);
__u32 card_read(struct card *card, __u64 offset);
void card_write(struct card *card, __u64 offset, __u32 value);
/*
 * Runs timers and sends events. Returns when it is next due, in nanoseconds
 * of CLOCK_MONOTONIC. Only one thread may call it.
 */
__u64 card_switch_service(struct card_switch *sw);
/* Completes or undoes whatever the dead process @id was doing in the engine. */
void card_switch_recover(struct card_switch *sw, __u32 id);

struct card_audit {
	unsigned long violations;
	unsigned long mapped_pages;
	unsigned long objects;
};

struct card_audit card_audit(struct card *card);

#endif
