// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A pin is an entry in the fabric's shared memory that says where the pages of
 * one MR are. Processes are given pins in chunks and fill them in, and the
 * driver holds one for as long as its MR lives.
 */
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define CHUNKS (BUS_PINS / BUS_PIN_CHUNK)

static pthread_mutex_t chunks_mutex = PTHREAD_MUTEX_INITIALIZER;
/* Each owner's space, or zero. Pin 0 is the shared memory, so chunk 0 is kept.
 */
static _Atomic u16 chunk_owners[CHUNKS];
static _Atomic unsigned int chunks_used = 1;

int pin_give_chunk(struct process *process, u64 *first)
{
	unsigned int chunk = 1;

	pthread_mutex_lock(&chunks_mutex);
	while (chunk < CHUNKS && chunk_owners[chunk])
		chunk++;
	if (chunk < CHUNKS) {
		chunk_owners[chunk] = process->space;
		if (chunk == chunks_used)
			chunks_used++;
	}
	pthread_mutex_unlock(&chunks_mutex);
	*first = chunk * BUS_PIN_CHUNK;
	return chunk < CHUNKS ? 0 : -ENOMEM;
}

void pin_take_chunks(struct process *process)
{
	struct bus_header *header = fabric_header(process->fabric);

	share_put(header, process->heap_share);
	for (unsigned int chunk = 1; chunk < chunks_used; chunk++) {
		if (chunk_owners[chunk] != process->space)
			continue;
		memset(&header->pins[chunk * BUS_PIN_CHUNK], 0,
		       BUS_PIN_CHUNK * sizeof(*header->pins));
		chunk_owners[chunk] = 0;
	}
}

/* The least space above @after that has a pin in the share, or zero. */
static u32 next_sharer(const struct bus_header *header, u64 share, u32 after)
{
	u32 least = 0;

	for (u32 i = BUS_PIN_CHUNK; i < chunks_used * BUS_PIN_CHUNK; i++) {
		const struct bus_pin *pin = &header->pins[i];

		if (pin->is_held && pin->share == share && pin->space > after &&
		    (!least || pin->space < least))
			least = pin->space;
	}
	return least;
}

void pin_wait_for_sharers(struct fabric *fabric, u64 share)
{
	const struct bus_header *header = fabric_header(fabric);

	for (u32 space = 0; (space = next_sharer(header, share, space));)
		card_switch_wait_out(fabric_switch(fabric), space);
}

/* The heap's latest share outlasts its MRs, to spare peers a new mapping.
 */
static void share_pages(struct process *process, struct bus_pin *pin,
			size_t head, size_t length)
{
	struct bus_header *header = fabric_header(process->fabric);

	pin->share_offset = process->extras.file_offset - head;
	pin->share = share_get(header, process->given_fd, &pin->share_offset,
			       ALIGN(head + length, getpagesize()));
	if (!process->extras.is_block || !pin->share ||
	    pin->share == process->heap_share)
		return;
	share_hold(pin->share);
	share_put(header, process->heap_share);
	process->heap_share = pin->share;
}

int pin_hold(struct mm_struct *mm, unsigned long address, size_t length,
	     bool write, u64 *bus)
{
	struct process *process = container_of(mm, struct process, mm);
	const u64 offset = address - process->extras.shared_memory;
	/* A pin has the machine's pages, which may be larger than PAGE_SIZE. */
	const size_t head = address % getpagesize();
	const u32 needed = write ? PROT_WRITE : PROT_READ;
	const u32 number = process->extras.pin % BUS_PINS;
	struct bus_pin *pin = &fabric_header(process->fabric)->pins[number];

	if (offset < BUS_MEMORY_SIZE && length <= BUS_MEMORY_SIZE - offset) {
		*bus = offset;
		return 0;
	}
	if (needed & ~process->extras.protection)
		return -EFAULT;
	if (chunk_owners[number / BUS_PIN_CHUNK] != process->space)
		return -ENOMEM;
	if (pin->is_held || pin->origin != address - head)
		return -EFAULT;
	pin->is_held = true;
	if (process->given_fd >= 0)
		share_pages(process, pin, head, length);
	*bus = bus_address(number, pin->offset + head);
	return 0;
}

/* Puts the pin on its process's list of those that it may use again. */
void pin_release(struct mm_struct *mm, u64 bus)
{
	struct process *process = container_of(mm, struct process, mm);
	struct bus_header *header = fabric_header(process->fabric);
	_Atomic u32 *list = &header->processes[process->space].released_pins;
	const u32 number = bus >> BUS_PIN_SHIFT;
	struct bus_pin *pin = &header->pins[number];

	if (!number)
		return;
	share_put(header, pin->share);
	pin->share = 0;
	pin->next_released = *list;
	while (!atomic_compare_exchange_weak(list, &pin->next_released, number))
		;
}
