// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What becomes of pinned pages when the program changes their mappings. A pin
 * is a list of pieces. A piece's pages may move aside, to addresses that only
 * the pin knows. If the program still has them too, the piece is an alias, and
 * the program's range is its home.
 */
#include <errno.h>

#include "memory.h"

/* No mapping can grow by this, and the attempt tells if a range is in one. */
#define IMPOSSIBLE_GROWTH (1ULL << 46)

static bool is_of(const struct piece *piece, enum kinds kinds)
{
	return kinds & (piece->is_shared ? SHARED_PAGES : PRIVATE_PAGES);
}

static void add_flags(struct piece *piece, unsigned int flags)
{
	piece_set_flags(piece, on_bus(piece)->flags | flags);
}

/* A pin whose registration has not ended has no key yet, and so no user. */
static void pause_pin(const struct piece *piece, struct card_pause *pause)
{
	const struct piece *head = piece->head;

	if (head->is_settled && !bus_firmware_has_ended(&session.bus))
		card_pause(card_switch_card(session.sw, head->card), head->key,
			   pause);
}

static struct range *find_pieces(uintptr_t start, uintptr_t end)
{
	collect_released_pins();
	return range_find(pieces, start, end);
}

/* Pauses the pieces in a range, cuts them at its ends, and lists them. */
static struct piece *isolate(uintptr_t start, uintptr_t end, enum kinds kinds,
			     __u64 age, struct card_pause *pause)
{
	struct range *list = NULL, **last = &list;
	struct piece *piece;

	for_each_found(piece, find_pieces(start, end)) {
		struct piece *inner = piece;

		if (!is_of(piece, kinds) || piece->head->age >= age)
			continue;
		pause_pin(piece, pause);
		if (piece->range.start < start)
			inner = piece_split(piece, start);
		if (!inner ||
		    (inner->range.end > end && !piece_split(inner, end))) {
			add_flags(inner ?: piece, PIECE_GIVEN_UP | PIECE_LOST);
			continue;
		}
		*last = &inner->range;
		last = &inner->range.next_found;
	}
	*last = NULL;
	return (struct piece *)list;
}

static struct piece *piece_of_home(struct range *home)
{
	return (void *)((char *)home - offsetof(struct piece, home));
}

/* Pauses an alias whose home overlaps a range, and gives the piece within. */
static struct piece *next_alias(uintptr_t start, uintptr_t end,
				struct card_pause *pause)
{
	struct range *home;

	while ((home = range_find_one(homes, start, end))) {
		struct piece *piece = piece_of_home(home);
		const uintptr_t shift = piece->range.start - home->start;

		pause_pin(piece, pause);
		if (home->start >= start && home->end <= end)
			return piece;
		/* It keeps its pages, and only its explanation is lost. */
		if (!piece_split(piece,
				 shift + (home->start < start ? start : end)))
			piece_forget_home(piece);
	}
	return NULL;
}

/* The program gives up the homes in a range. */
static void orphan_aliases(uintptr_t start, uintptr_t end, unsigned int flags,
			   struct card_pause *pause)
{
	struct piece *piece;

	while ((piece = next_alias(start, end, pause))) {
		piece_forget_home(piece);
		add_flags(piece, PIECE_GIVEN_UP | flags);
		if (flags & PIECE_LOST)
			piece_unmap(piece);
	}
}

static struct piece *next_in_list(const struct piece *piece)
{
	return (struct piece *)piece->range.next_found;
}

/* Takes from the list the pieces that touch its first, and gives their end. */
static uintptr_t take_run(struct piece **list)
{
	struct piece *last = *list;
	uintptr_t end = last->range.end;

	while ((*list = next_in_list(last)) && (*list)->range.start <= end) {
		last = *list;
		if (last->range.end > end)
			end = last->range.end;
	}
	last->range.next_found = NULL;
	return end;
}

/*
 * Gives the pages a second address. Private ones thereby lose their first, and
 * leave zeros there; so only @may_take allows those. A call must stay within
 * one mapping, and where one ends is found by halving.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool remap(uintptr_t from, size_t length, uintptr_t to, bool may_take)
{
	const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	const size_t half = page_down(length / 2);

	if (syscall(SYS_mremap, from, length, length + IMPOSSIBLE_GROWTH, 0) ==
		    -1 &&
	    errno == EFAULT)
		return half && remap(from, half, to, may_take) &&
		       remap(from + half, length - half, to + half, may_take);
	if (may_take)
		return syscall(SYS_mremap, from, length, length,
			       flags | MREMAP_DONTUNMAP, to) != -1;
	return syscall(SYS_mremap, from, 0L, length, flags, to) != -1;
}

/* Returns false, and leaves the pieces, if their pages cannot all be had. */
static bool move_aside(struct piece *run, uintptr_t end, bool may_take)
{
	const uintptr_t start = run->range.start, length = end - start;
	const uintptr_t aside = map_remote(length, PROT_NONE);
	bool is_writable, is_heritable = false;
	struct piece *piece;

	if (!aside)
		return false;
	if (!remap(start, length, aside, may_take)) {
		unmap(aside, aside + length);
		return false;
	}
	is_writable = !syscall(SYS_mprotect, aside, length, READ_WRITE);
	for_each_found(piece, run) {
		is_heritable |= piece->is_shared && !piece->block;
		if (!may_take && !piece->is_aside)
			piece_keep_home(piece);
		piece_move(piece, aside + (piece->range.start - start), true);
		if (is_writable)
			piece_set_flags(piece, on_bus(piece)->flags &
						       ~PIECE_PROTECTED);
	}
	syscall(SYS_madvise, aside, length,
		is_heritable ? MADV_DOFORK : MADV_DONTFORK);
	return true;
}

void keep_pages(uintptr_t start, uintptr_t end, enum kinds kinds)
{
	struct card_pause pause = {};
	struct piece *list = NULL, *piece;

	/* Pages may go aside into a hole of this range, and must move again. */
	while (list || (list = isolate(start, end, kinds, pins_made, &pause))) {
		struct piece *run = list;
		const bool is_kept = move_aside(run, take_run(&list), true);

		for_each_found(piece, run)
			add_flags(piece,
				  PIECE_GIVEN_UP | (is_kept ? 0 : PIECE_LOST));
	}
	if (kinds & SHARED_PAGES)
		orphan_aliases(start, end, 0, &pause);
	card_resume(session.sw, &pause);
}

void lose_pages(uintptr_t start, uintptr_t end, enum kinds kinds, __u64 age)
{
	struct card_pause pause = { .is_late = true };
	struct piece *piece;

	for_each_found(piece, isolate(start, end, kinds, age, &pause))
		add_flags(piece, PIECE_GIVEN_UP | PIECE_LOST);
	if (kinds & SHARED_PAGES)
		orphan_aliases(start, end, PIECE_LOST, &pause);
	card_resume(session.sw, &pause);
}

/*
 * Gives the shared pieces of @list, which are paused, an address of their own.
 * Those that cannot have one get @flags.
 */
static void alias_pieces(struct piece *list, unsigned int flags)
{
	while (list) {
		struct piece *run = list, *piece;

		if (!move_aside(run, take_run(&list), false))
			for_each_found(piece, run)
				add_flags(piece, flags);
	}
}

/* Pieces are not cut here, as some programs protect page after page. */
void protect_pages(uintptr_t start, uintptr_t end)
{
	struct range *shared = NULL, **last = &shared;
	struct card_pause pause = {};
	struct piece *piece;

	for_each_found(piece, find_pieces(start, end)) {
		if (on_bus(piece)->flags & PIECE_PROTECTED)
			continue;
		pause_pin(piece, &pause);
		if (piece->is_shared) {
			*last = &piece->range;
			last = &piece->range.next_found;
		} else {
			add_flags(piece, PIECE_PROTECTED);
		}
	}
	*last = NULL;
	alias_pieces((struct piece *)shared, PIECE_PROTECTED);
	card_resume(session.sw, &pause);
}

void unprotect_pages(uintptr_t start, uintptr_t end)
{
	struct piece *piece;

	for_each_found(piece, find_pieces(start, end))
		if (piece->range.start >= start && piece->range.end <= end)
			piece_set_flags(piece, on_bus(piece)->flags &
						       ~PIECE_PROTECTED);
}

void pause_pages(uintptr_t start, uintptr_t end, struct card_pause *pause)
{
	struct range *home;

	isolate(start, end, ALL_PAGES, pins_made, pause);
	for (home = range_find(homes, start, end); home;
	     home = home->next_found)
		pause_pin(piece_of_home(home), pause);
}

void follow_pages(uintptr_t start, uintptr_t end, uintptr_t to,
		  struct card_pause *pause)
{
	struct piece *piece;

	for_each_found(piece,
		       to == start ? NULL : range_find(pieces, start, end)) {
		piece_move(piece, to + (piece->range.start - start), false);
		piece_note_move(piece);
		add_flags(piece, PIECE_GIVEN_UP);
	}
	if (to != start)
		orphan_aliases(start, end, 0, pause);
	card_resume(session.sw, pause);
}

void unshare_pages(uintptr_t start, uintptr_t end, int protection,
		   struct card_pause *pause)
{
	struct piece *piece;

	while ((piece = next_alias(start, end, pause)))
		piece_go_home(piece);
	for_each_found(piece, range_find(pieces, start, end)) {
		piece->is_shared = false;
		add_flags(piece, PIECE_UNSHARED | (~protection & READ_WRITE ?
							   PIECE_PROTECTED :
							   0));
	}
}

/*
 * If this process ends, peers reach its shared memory by a view, or else in a
 * child. There it needs an address that the child will leave alone.
 */
bool bequeath_pages(__u32 fork)
{
	struct range *homeless = NULL, **last = &homeless;
	struct card_pause pause = {};
	struct piece *piece;
	bool has_any = false;

	for_each_found(piece, find_pieces(0, UINTPTR_MAX)) {
		if (!piece->is_shared || piece->block)
			continue;
		has_any = true;
		if (piece->is_aside || on_bus(piece->head)->share)
			continue;
		pause_pin(piece, &pause);
		*last = &piece->range;
		last = &piece->range.next_found;
	}
	*last = NULL;
	alias_pieces((struct piece *)homeless, 0);
	card_resume(session.sw, &pause);

	for_each_found(piece,
		       has_any ? range_find(pieces, 0, UINTPTR_MAX) : NULL)
		if (piece->is_shared && piece->is_aside && !piece->block &&
		    !on_bus(piece)->first_heir)
			on_bus(piece)->first_heir = fork;
	return has_any;
}
