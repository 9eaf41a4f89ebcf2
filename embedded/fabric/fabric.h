/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The machine that embedded mode's kernel runs on: shared memory, and cards on
 * one switch with a thread for their timers and events. The daemon has one,
 * and so does each unit test of the driver.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_FABRIC_H
#define MFHCA_EMBEDDED_FABRIC_FABRIC_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "card/card.h"

struct bus;
struct bus_access;
struct bus_extent;
struct bus_header;
struct bus_identity;
struct fabric;

struct fabric_config {
	__u16 pci_devices[CARD_MAX_CARDS]; /* the chip of each card */
	unsigned int cards;
	unsigned int ports; /* of each card */
	bool ethernet; /* EPROTONOSUPPORT unless every chip can do that */
	/* It is to meet other fabrics, so its GUIDs are random. */
	bool is_wired;
	/* Check every rule that the driver must keep, and log each breach. */
	bool strict;
	/* Writes a line for a client. Needed once one has debug flags. */
	void (*log)(struct card_host *host, __u32 client, const char *line);
	/* If set, gives a new descriptor of a share's file, or an -errno. */
	int (*open_share)(struct bus *bus, __u64 id, struct bus_extent *extent);
	/* As in struct bus_ops. Without it there is no on-demand paging. */
	__s64 (*accessible)(const struct bus_access *access);
	/* As in struct card_host. */
	int (*write_back)(__u64 address);
};

/* Returns NULL and sets errno on failure. */
struct fabric *fabric_create(const struct fabric_config *config);
void fabric_destroy(struct fabric *fabric);

/*
 * Memory that cards can reach: zeroed, a power of two of pages long, and
 * aligned to its size on the bus. Returns NULL when there is none left.
 */
void *fabric_alloc(struct fabric *fabric, size_t size);
void fabric_free(struct fabric *fabric, void *memory, size_t size);
__u64 fabric_bus_address(const struct fabric *fabric, const void *memory);
/* What fabric_alloc() has handed out and not got back. */
size_t fabric_bytes_in_use(const struct fabric *fabric);

bool fabric_is_wired(const struct fabric *fabric);
struct card_switch *fabric_switch(const struct fabric *fabric);
const struct card_model *fabric_model(const struct fabric *fabric,
				      unsigned int card);

/*
 * A card's BARs. Values are in host order; a doorbell is one 64-bit write,
 * with its first word in the high half.
 */
__u64 fabric_bar_size(const struct fabric *fabric, unsigned int card,
		      unsigned int bar);
__u32 fabric_read32(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset);
void fabric_write32(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset, __u32 value);
void fabric_write64(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset, __u64 value);

/*
 * Sets what an MSI-X interrupt calls; NULL waits for a running call and stops
 * further ones. A card's calls never overlap. They come from the fabric's
 * thread, or from inside a write to the command register's last word.
 */
typedef void fabric_interrupt_fn(void *argument, unsigned int vector);
void fabric_set_interrupt(struct fabric *fabric, unsigned int card,
			  fabric_interrupt_fn *handler, void *argument);

/* What another process needs for bus_map(). */
int fabric_memory_fd(const struct fabric *fabric);

/*
 * Gives a process an address space on the bus; zero if there is none left. When
 * the process ends the cards recover, but the space is not free until no MR
 * refers to it. On success the fabric owns @memory_file, which is the process's
 * /proc/self/mem or else the negative errno of opening that file.
 */
unsigned int fabric_add_process(struct fabric *fabric,
				const struct bus_identity *identity,
				int memory_file);
struct bus_header *fabric_header(const struct fabric *fabric);
/* Returns a new descriptor of a process's memory file, or a negative errno. */
int fabric_open_memory(struct fabric *fabric, unsigned int space);
void fabric_process_ended(struct fabric *fabric, unsigned int space);
void fabric_remove_process(struct fabric *fabric, unsigned int space);

struct card_totals fabric_traffic(struct fabric *fabric);

struct fabric_audit {
	unsigned long violations; /* of the rules, in strict mode */
	unsigned long mapped_pages; /* ICM, auxiliary and firmware */
	unsigned long objects; /* QPs out of reset, CQs, SRQs, EQs and MPTs */
};

struct fabric_audit fabric_audit(struct fabric *fabric, unsigned int card);

#endif
