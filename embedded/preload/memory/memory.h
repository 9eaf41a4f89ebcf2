/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The program's memory: keeping the pages of its MRs in reach whatever the
 * program does to their addresses, and making its page-aligned allocations
 * shareable.
 *
 * This code runs inside allocators and signal handlers. So it does not call
 * malloc(), and its own mappings are raw system calls, which neither the hooks
 * here nor a registration cache's will see.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MEMORY_MEMORY_H
#define MFHCA_EMBEDDED_PRELOAD_MEMORY_MEMORY_H

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../preload.h"
#include "range.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* From Linux 6.13 on. */
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

static inline uintptr_t page_down(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

static inline uintptr_t page_up(uintptr_t address)
{
	return page_down(address + getpagesize() - 1);
}

/* At @place, unless that is zero. Returns zero on failure. */
static inline uintptr_t map_private(uintptr_t place, size_t length,
				    int protection)
{
	const long start = syscall(SYS_mmap, place, length, protection,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
					   (place ? MAP_FIXED : 0),
				   -1, 0L);

	return start == -1 ? 0 : start;
}

static inline void unmap(uintptr_t start, uintptr_t end)
{
	if (start < end)
		syscall(SYS_munmap, start, end - start);
}

/* lock.c. All below needs this lock, which nests and keeps errno. */
void lock_memory(void);
void unlock_memory(void);

/* range.c. Like map_private(), but far from the program's mappings. */
uintptr_t map_remote(size_t length, int protection);

/* pins.c. This process's record of a piece of a pin. */
struct piece {
	struct range range; /* where it is now, unless it is lost */
	struct range home; /* where the program has it, if it is an alias */
	struct piece *head, *next; /* in its pin */
	struct block *block; /* that it has pages of, or NULL */
	__u32 number;
	bool is_shared;
	bool is_aside; /* it lies in a mapping that only pins know of */
	bool is_alias; /* it is aside, and the program still has its pages */
	/* The rest is the head's. */
	bool is_settled; /* the command that offered it has ended */
	bool is_released;
	bool has_moved; /* by the program's mremap() */
	__u8 card;
	__u32 key;
	__u64 age; /* how many pins were made before it */
};

/* A hook may test this without the lock. */
extern struct range *pieces;
extern struct range *homes; /* of the aliases */
extern _Atomic __u64 pins_made;

static inline struct bus_pin *on_bus(const struct piece *piece)
{
	return &session.bus.header->pins[piece->number];
}

/* Returns the new piece that starts at @address, or NULL. */
struct piece *piece_split(struct piece *piece, uintptr_t address);
void piece_move(struct piece *piece, uintptr_t start, bool is_aside);
/* After the program has moved a piece, which it may then register again. */
void piece_note_move(struct piece *piece);
/*
 * Call the first before a piece moves to a second mapping of its pages, and the
 * second after the program's own mapping has gone.
 */
void piece_keep_home(struct piece *piece);
void piece_forget_home(struct piece *piece);
/* Moves an alias back, and unmaps it. */
void piece_go_home(struct piece *piece);
/* For a piece that has left its tree: unmaps what only it had aside. */
void piece_unmap(const struct piece *piece);
void piece_set_flags(struct piece *piece, unsigned int flags);
void collect_released_pins(void);
void forget_pins(void);

/* keep.c. These take ranges of whole pages. */
enum kinds {
	PRIVATE_PAGES = 1 << 0,
	SHARED_PAGES = 1 << 1,
	ALL_PAGES = PRIVATE_PAGES | SHARED_PAGES,
};

/* Before the program's call takes the pages from their addresses. */
void keep_pages(uintptr_t start, uintptr_t end, enum kinds kinds);
/*
 * For pages that are gone. @age is pins_made from before their loss was seen,
 * as another thread may since have registered new pages there.
 */
void lose_pages(uintptr_t start, uintptr_t end, enum kinds kinds, __u64 age);
/* Before the program takes rights away, and after it has given both back. */
void protect_pages(uintptr_t start, uintptr_t end);
void unprotect_pages(uintptr_t start, uintptr_t end);
/* Around a move by the program. @to is where they went, if anywhere. */
void pause_pages(uintptr_t start, uintptr_t end, struct card_pause *pause);
void follow_pages(uintptr_t start, uintptr_t end, uintptr_t to,
		  struct card_pause *pause);
/* Between pause_pages() and follow_pages(), for pages that leave their file. */
void unshare_pages(uintptr_t start, uintptr_t end, int protection,
		   struct card_pause *pause);
/* Returns whether the child will have pages of an MR. */
bool bequeath_pages(__u32 fork);

/* blocks.c. A hook may test this without the lock. */
extern struct range *blocks;

struct call_site;

/* These two return zero if they fail, or if there is no such block. */
uintptr_t block_alloc(size_t alignment, size_t size, struct call_site *site);
size_t block_size(uintptr_t start);
/* Both take NULL too. */
struct block *block_get(struct block *block);
void block_put(struct block *block);
/* Ends the blocks that lie wholly in a range that the program unmaps. */
void blocks_end(uintptr_t start, uintptr_t end);
/* Cuts a new pin at the ends of blocks, and has each piece hold its own. */
bool hold_blocks(struct piece *pin);
/* Returns false unless the range is all in one block, and still shareable. */
bool inspect_block(uintptr_t start, size_t length,
		   struct command_extras *extras, int *fd);

/* parts.c. blocks_cut() must have succeeded for the range of the next two. */
bool blocks_cut(uintptr_t start, uintptr_t end);
void blocks_unmap(uintptr_t start, uintptr_t end);
void blocks_protect(uintptr_t start, uintptr_t end, int protection);
bool blocks_make_private(uintptr_t start, uintptr_t end);
/*
 * Takes the advice for the range's first shareable stretch. Returns where that
 * starts, and sets *@end to its end; or returns *@end if there is none.
 */
uintptr_t blocks_advise(uintptr_t start, uintptr_t *end, int advice,
			int *error);

/* snapshot.c. @stack is an address in what the child will run on. */
void blocks_prepare_fork(uintptr_t stack);
void blocks_finish_in_parent(bool has_child);
void blocks_finish_in_child(void);
void forget_on_demand_regions(void);

/* sites.c. Which callers' allocations are worth making shareable. */
struct call_site *site_for_block(const void *caller, size_t size);
void site_note_registration(struct call_site *site);
void site_note_waste(struct call_site *site);

/* heap.c. Only heap_note_pin() needs the lock. */
void heap_note_pin(uintptr_t end);
void heap_free(void *memory);
void *heap_realloc(void *memory, size_t size);
void heap_check_break(void);

/* unloading.c */
void stack_note_pin(uintptr_t end);

/* allocator.c. Whether the next allocator is the C library's. */
extern bool has_libc_allocator;
/* Whether bounced SENDs can be copied out before the program frees memory. */
extern atomic_bool sees_frees;
/* The base of the library or program that has @function. */
void *object_of(const void *function);
void next_free(void *memory);
/* An adapter would have written a SEND before its buffer has a new owner. */
void copy_out_bounced_sends(void);
/* A realloc() that always moves. */
void *move_allocation(void *memory, size_t old_size, size_t size);

#endif
