/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Pins: embedded mode's IOMMU.
 *
 * Without privilege no page can be pinned. So each registration gets a range of
 * the bus to itself, and a pin says where that range's pages are now. If the
 * program gives up their addresses, its preload library moves the pages aside
 * and changes the pin. The next owner of the addresses gets a pin of its own.
 *
 * A bus address has a pin's number in its top bits, and below that an offset.
 * Number 0 is the fabric's shared memory.
 *
 * For on-demand regions, a run of pins covers a process's whole address space.
 * Those keep no pages: they lead to whatever is mapped at the time.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_PIN_H
#define MFHCA_EMBEDDED_FABRIC_PIN_H

#include <linux/types.h>
#include <stdbool.h>

#define BUS_PIN_SHIFT	42
#define BUS_PINS	(1U << (64 - BUS_PIN_SHIFT))
#define BUS_OFFSET_MASK ((1ULL << BUS_PIN_SHIFT) - 1)
/* A pin's first offset is its iova modulo this, to suit pages of any size. */
#define BUS_LONGEST_PIN (1ULL << 40)
/* A process gets so many numbers at a time, and hands them out itself. */
#define BUS_PIN_CHUNK 256

/* The addresses of a process that on-demand regions reach. */
#define BUS_ADDRESS_SPACE (1ULL << 48)

#define BUS_SHARES (1U << 16)

enum bus_piece_flag {
	PIECE_GIVEN_UP =
		1 << 0, /* the program no longer has it at its origin */
	PIECE_PROTECTED = 1
			  << 1, /* only the memory file can reach its address */
	PIECE_UNSHARED = 1 << 2, /* it is no longer in the pin's share */
	PIECE_LOST = 1 << 3,
	PIECE_ON_DEMAND = 1 << 4, /* it may have holes, and protections count */
};

/* With one of these, not even its owner can use a piece's address. */
#define PIECE_INDIRECT (PIECE_PROTECTED | PIECE_ON_DEMAND)

/*
 * A pin is a list of pieces, of whole pages, in the order of their offsets. Its
 * owner changes them only while it has paused the QPs that could be using it.
 */
struct bus_pin {
	/* The owner's space if the pin is one piece with no flag; or zero. */
	__u16 plain_space;
	__u16 space;
	__u8 flags; /* enum bus_piece_flag */
	bool is_private : 1; /* no other address leads to these pages */
	bool is_aliased : 1; /* another pin may have them from another origin */
	bool may_bounce : 1; /* its owner copies SENDs out before any free() */
	_Atomic bool is_explained;
	bool is_held; /* by the driver */
	__u64 offset;
	__u64 address; /* of that offset, in the owner */
	__u64 share; /* an id, or zero */
	__u64 share_offset; /* of the pin's first byte */
	__u64 length;
	__u64 origin; /* the address that was registered */
	__u32 next; /* the number of the next piece, or zero */
	/* Children from this fork on have it at its address too; or zero. */
	__u32 first_heir;

	__u32 next_released __attribute__((aligned(64)));
	void *owners_record;
};

static inline __u64 bus_address(__u32 pin, __u64 offset)
{
	return (__u64)pin << BUS_PIN_SHIFT | offset;
}

/* Where a share is in its file. */
struct bus_extent {
	__u64 offset;
	__u64 length;
};

/*
 * A part of a file of shared memory that has pinned pages, and which peers may
 * map. Only the daemon writes these. An id is never used twice, and its
 * remainder by BUS_SHARES is its place.
 */
struct bus_share {
	_Atomic __u64 id; /* zero once nobody can be using a view of it */
	bool is_sealed; /* its file cannot be cut */
	_Atomic bool is_closed; /* no copy may start through a view */
};

#endif
