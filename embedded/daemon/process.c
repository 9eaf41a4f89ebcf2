// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The memory of a client, as the driver sees it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "bus.h"
#include "internal.h"

static int resolve(struct mm_struct *mm, unsigned long address, size_t length,
		   bool write, u64 *bus)
{
	struct process *process = container_of(mm, struct process, mm);
	u64 offset = address - process->extras.shared_memory;
	u32 needed = PROT_READ | (write ? PROT_WRITE : 0);

	if (offset < BUS_MEMORY_SIZE && length <= BUS_MEMORY_SIZE - offset) {
		*bus = offset;
		return 0;
	}
	if ((needed & ~process->extras.protection) ||
	    (u64)(address + length - 1) >> BUS_SPACE_SHIFT)
		return -EFAULT;
	*bus = bus_address(process->space, address);
	return 0;
}

struct process *process_create(struct fabric *fabric, pid_t pid, u64 guard)
{
	struct process *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->space = fabric_add_process(fabric, pid, guard);
	if (!process->space) {
		free(process);
		return NULL;
	}
	process->mm.resolve = resolve;
	process->fabric = fabric;
	atomic_set(&process->references, 1);
	return process;
}

bool process_is_spent(struct process *process)
{
	return atomic_read(&process->ended) &&
	       !atomic_read(&process->queue_blocks) &&
	       !atomic64_read(&process->mm.pinned_vm);
}

void process_put(struct process *process)
{
	if (!atomic_dec_and_test(&process->references))
		return;
	fabric_remove_process(process->fabric, process->space);
	free(process);
}
