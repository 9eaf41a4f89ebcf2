// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The life of this process's pins. A pin is the record, in the fabric's shared
 * memory, of where one registration's pages are now.
 */

#include "../maps.h"
#include "memory.h"
#include "registration.h"

_Static_assert(sizeof(struct piece) <= RECORD_SIZE, "a piece is a record");

struct range *pieces, *homes;
_Atomic __u64 pins_made;
/* The unused pin numbers, as a list by next_released. */
static __u32 free_numbers;
static unsigned int moved_pins;

static void free_number(__u32 number)
{
	session.bus.header->pins[number] =
		(struct bus_pin){ .next_released = free_numbers };
	free_numbers = number;
}

static void add_numbers(__u32 first)
{
	for (__u32 number = first + BUS_PIN_CHUNK; number > first;)
		free_number(--number);
}

static struct piece *new_piece(void)
{
	struct message message = { .type = REQUEST_PINS };
	struct piece *piece;

	/*
	 * Another thread's command may be waiting for the QPs that we have
	 * paused.
	 */
	if (!free_numbers && !session_call_apart(&message, -1, NULL))
		add_numbers(message.value);
	piece = free_numbers ? record_alloc() : NULL;
	if (!piece)
		return NULL;
	piece->number = free_numbers;
	free_numbers = on_bus(piece)->next_released;
	return piece;
}

static void note_change(const struct piece *piece)
{
	struct bus_pin *pin = on_bus(piece->head);

	pin->plain_space = pin->next || pin->flags ? 0 : pin->space;
}

static void set_home(struct piece *piece, uintptr_t start)
{
	piece->home.start = start;
	piece->home.end = start + (piece->range.end - piece->range.start);
	piece->is_alias = true;
	range_insert(&homes, &piece->home);
}

void piece_keep_home(struct piece *piece)
{
	set_home(piece, piece->range.start);
}

void piece_forget_home(struct piece *piece)
{
	if (piece->is_alias)
		range_remove(&homes, &piece->home);
	piece->is_alias = false;
}

struct piece *piece_split(struct piece *piece, uintptr_t address)
{
	const __u64 head = address - piece->range.start;
	struct piece *rest = new_piece();
	struct bus_pin *pin = on_bus(piece);

	if (!rest)
		return NULL;
	*rest = (struct piece){ .range = { .start = address,
					   .end = piece->range.end },
				.head = piece->head,
				.next = piece->next,
				.block = block_get(piece->block),
				.number = rest->number,
				.is_shared = piece->is_shared,
				.is_aside = piece->is_aside };
	*on_bus(rest) = (struct bus_pin){ .flags = pin->flags,
					  .offset = pin->offset + head,
					  .address = address,
					  .length = pin->length - head,
					  .origin = pin->origin + head,
					  .next = pin->next,
					  .first_heir = pin->first_heir };
	pin->length = head;
	pin->next = rest->number;
	piece->next = rest;
	note_change(piece);

	range_remove(&pieces, &piece->range);
	piece->range.end = address;
	range_insert(&pieces, &piece->range);
	range_insert(&pieces, &rest->range);
	if (piece->is_alias) {
		piece_forget_home(piece);
		set_home(piece, piece->home.start);
		set_home(rest, piece->home.end);
	}
	return rest;
}

void piece_move(struct piece *piece, uintptr_t start, bool is_aside)
{
	range_remove(&pieces, &piece->range);
	piece->range.end += start - piece->range.start;
	piece->range.start = start;
	range_insert(&pieces, &piece->range);
	piece->is_aside = is_aside;
	on_bus(piece)->address = start;
	on_bus(piece)->first_heir = 0;
}

void piece_note_move(struct piece *piece)
{
	moved_pins += !piece->head->has_moved;
	piece->head->has_moved = true;
	on_bus(piece->head)->is_aliased = true;
}

static void unmap_unless_pinned(uintptr_t start, uintptr_t end)
{
	struct piece *other;

	for_each_found(other, range_find(pieces, start, end)) {
		unmap(start, other->range.start);
		if (other->range.end > start)
			start = other->range.end;
	}
	unmap(start, end);
}

void piece_unmap(const struct piece *piece)
{
	if (piece->is_aside)
		unmap_unless_pinned(piece->range.start, piece->range.end);
}

void piece_go_home(struct piece *piece)
{
	const struct range alias = piece->range;

	piece_move(piece, piece->home.start, false);
	piece_forget_home(piece);
	unmap_unless_pinned(alias.start, alias.end);
}

static void leave_trees(struct piece *piece)
{
	range_remove(&pieces, &piece->range);
	piece_forget_home(piece);
}

void piece_set_flags(struct piece *piece, unsigned int flags)
{
	if (flags & ~on_bus(piece)->flags & PIECE_LOST)
		leave_trees(piece);
	on_bus(piece)->flags = flags;
	note_change(piece);
}

static void drop_pin(struct piece *piece)
{
	moved_pins -= piece->has_moved;
	for (struct piece *next; piece; piece = next) {
		if (!(on_bus(piece)->flags & PIECE_LOST)) {
			leave_trees(piece);
			piece_unmap(piece);
		}
		block_put(piece->block);
		free_number(piece->number);
		next = piece->next;
		record_free(piece);
	}
}

static _Atomic __u32 *released_pins(void)
{
	return &session.bus.header->processes[session.bus.host.id]
			.released_pins;
}

void collect_released_pins(void)
{
	__u32 number = session.joined ? atomic_exchange(released_pins(), 0) : 0;

	while (number) {
		const struct bus_pin *pin = &session.bus.header->pins[number];
		struct piece *head = pin->owners_record;

		number = pin->next_released;
		head->is_released = true;
		if (head->is_settled)
			drop_pin(head);
	}
}

void forget_pins(void)
{
	pieces = NULL;
	homes = NULL;
	moved_pins = 0;
	free_numbers = 0;
}

static struct piece *make_pin(uintptr_t start, uintptr_t end, __u64 iova,
			      const struct command_extras *extras)
{
	const bool is_private = extras->is_private || extras->is_block;
	struct piece *head = new_piece();

	if (!head)
		return NULL;
	head->range = (struct range){ .start = start, .end = end };
	head->head = head;
	head->age = pins_made++;
	head->is_shared = !extras->is_private;
	*on_bus(head) = (struct bus_pin){
		.space = session.bus.host.id,
		.is_private = is_private,
		.may_bounce = sees_frees,
		/* A search for a moved pin here would visit all that overlap.
		 */
		.is_aliased = !is_private || moved_pins,
		.flags = extras->protection & PROT_READ ? 0 : PIECE_PROTECTED,
		.offset = page_down(iova % BUS_LONGEST_PIN),
		.address = start,
		.length = end - start,
		.origin = start,
		.owners_record = head,
	};
	note_change(head);
	range_insert(&pieces, &head->range);
	if (extras->is_private) {
		heap_note_pin(end);
		stack_note_pin(end);
	}
	if (hold_blocks(head))
		return head;
	drop_pin(head);
	return NULL;
}

static bool mark_private(struct piece *piece, uintptr_t start, uintptr_t end)
{
	for (; piece; piece = piece->next) {
		if (on_bus(piece)->flags & PIECE_LOST ||
		    piece->range.end <= start || piece->range.start >= end)
			continue;
		if (piece->range.start < start)
			piece = piece_split(piece, start);
		if (!piece ||
		    (piece->range.end > end && !piece_split(piece, end)))
			return false;
		piece->is_shared = false;
	}
	heap_note_pin(end);
	return true;
}

/* Cuts a new pin that has shared pages into pieces of one kind each. */
static struct piece *sort_kinds(struct piece *head, uintptr_t start,
				uintptr_t end)
{
	for (uintptr_t next; head && start < end; start = next) {
		bool is_shared;

		next = end_of_kind(start, end, &is_shared);
		if (is_shared)
			continue;
		lock_memory();
		if (!mark_private(head, start, next)) {
			drop_pin(head);
			head = NULL;
		}
		unlock_memory();
	}
	return head;
}

/* Asks over the main connection, which needs no new descriptor, and joins. */
static bool reserve_numbers(void)
{
	struct message message = { .type = REQUEST_PINS };

	if (__atomic_load_n(&free_numbers, __ATOMIC_RELAXED))
		return true;
	if (session_call(&message, -1, NULL))
		return false;
	lock_memory();
	add_numbers(message.value);
	unlock_memory();
	return true;
}

struct piece *pin_offer(uintptr_t start, size_t length, __u64 iova,
			struct command_extras *extras, int *fd)
{
	struct piece *head;
	bool is_block;

	/* The daemon refuses these, and says why. */
	*fd = -1;
	if (length > BUS_LONGEST_PIN || page_up(start + length) <= start)
		return NULL;

	lock_memory();
	is_block = inspect_block(start, length, extras, fd);
	unlock_memory();
	if (!is_block)
		*fd = inspect_range(start, length, extras);
	else if (extras->protection)
		populate_for_registration(start, length);
	if (!extras->protection || !reserve_numbers())
		return NULL;

	lock_memory();
	head = make_pin(page_down(start), page_up(start + length), iova,
			extras);
	unlock_memory();
	if (!is_block && !extras->is_private && *fd < 0)
		head = sort_kinds(head, page_down(start),
				  page_up(start + length));
	extras->pin = head ? head->number : 0;
	return head;
}

void pin_settle(struct piece *head, unsigned int card, __u32 key)
{
	lock_memory();
	head->card = card;
	head->key = key;
	head->is_settled = true;
	if (head->is_released || !on_bus(head)->is_held)
		drop_pin(head);
	unlock_memory();
}

void for_each_pinned_range(void (*visit)(unsigned long start,
					 unsigned long length))
{
	struct piece *piece;

	lock_memory();
	for_each_found(piece, range_find(pieces, 0, UINTPTR_MAX))
		if (!piece->is_aside)
			visit(piece->range.start,
			      piece->range.end - piece->range.start);
	unlock_memory();
}

void pins_collect(void)
{
	if (!__atomic_load_n(&session.joined, __ATOMIC_ACQUIRE) ||
	    !*released_pins())
		return;
	lock_memory();
	collect_released_pins();
	unlock_memory();
}
