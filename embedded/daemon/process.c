// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The processes of a fabric, and their memory as the driver sees it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "internal.h"

/* Those that are alive. */
static pthread_mutex_t processes_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, process) processes;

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
	if (!process->extras.is_private)
		bus_note_aliases(&fabric_header(process->fabric)
					  ->processes[process->space],
				 address, length);
	share_pin(process, address, length, process->given_fd,
		  process->extras.file_offset);
	return 0;
}

static void unpin(struct mm_struct *mm, unsigned long address, size_t length)
{
	share_unpin(container_of(mm, struct process, mm), address, length);
}

static void process_ended(void *argument)
{
	struct process *process = argument;

	pthread_mutex_lock(&processes_mutex);
	LIST_REMOVE(process, link);
	pthread_mutex_unlock(&processes_mutex);
	fabric_process_ended(process->fabric, process->space);
	/* Its reader waits for us to close its file, but leaks show later. */
	if (!(process->wishes & CARD_LEAKS))
		run_stop_listening(process);
	atomic_set(&process->ended, true);
	process_put(process);
}

int process_join(struct fabric *fabric, struct request *request)
{
	struct message *message = &request->message;
	struct message_fds *given = &request->given;
	int memory_file = given->count ? given->fds[0] : -(int)message->value;
	struct process *process;
	int tether;

	if (message->size != sizeof(message->identity) ||
	    given->count != (memory_file >= 0))
		return -EINVAL;
	process = calloc(1, sizeof(*process));
	if (!process)
		return -ENOMEM;
	process->space =
		fabric_add_process(fabric, &message->identity, memory_file);
	if (!process->space) {
		free(process);
		return -ENOMEM;
	}
	given->count = 0;
	message->value = process->space;
	process->token = message->identity.token;
	process->mm.resolve = resolve;
	process->mm.unpin = unpin;
	process->fabric = fabric;
	atomic_set(&process->references, 1);

	pthread_mutex_lock(&processes_mutex);
	LIST_INSERT_HEAD(&processes, process, link);
	pthread_mutex_unlock(&processes_mutex);
	tether = tether_create(process_ended, process);
	if (tether < 0)
		process_ended(process);
	return tether;
}

struct process *process_find(u64 token)
{
	struct process *process;

	pthread_mutex_lock(&processes_mutex);
	LIST_FOREACH(process, &processes, link)
		if (process->token == token)
			break;
	if (process)
		atomic_inc(&process->references);
	pthread_mutex_unlock(&processes_mutex);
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
	leaks_report(process);
	run_stop_listening(process);
	share_end_all(process);
	fabric_remove_process(process->fabric, process->space);
	free(process);
}
