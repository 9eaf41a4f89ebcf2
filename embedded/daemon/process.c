// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The processes of a fabric. */
#include <stdlib.h>

#include "internal.h"

/* The processes that are alive. */
static pthread_mutex_t processes_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, process) processes;

/*
 * Once a process has ended, its MRs are reached in the copy that a forked child
 * has. The youngest child has inherited the most. The caller holds the mutex.
 */
static void choose_heir(struct bus_header *header,
			const struct bus_identity *child)
{
	struct bus_process *ancestor =
		&header->processes[child->ancestor % BUS_SPACES];
	const struct process *process;
	u32 heir = 0, fork = 0;

	if (!child->ancestor ||
	    ancestor->identity.token != child->ancestor_token)
		return;
	LIST_FOREACH(process, &processes, link) {
		const struct bus_identity *other =
			&header->processes[process->space].identity;

		if (other->ancestor_token == child->ancestor_token &&
		    other->fork >= fork) {
			heir = process->space;
			fork = other->fork;
		}
	}
	ancestor->heir = heir;
}

static void process_ended(void *argument)
{
	struct process *process = argument;
	struct bus_header *header = fabric_header(process->fabric);

	pthread_mutex_lock(&processes_mutex);
	LIST_REMOVE(process, link);
	choose_heir(header, &header->processes[process->space].identity);
	pthread_mutex_unlock(&processes_mutex);
	fabric_process_ended(process->fabric, process->space);
	/* Its standard error's reader waits for us, but leaks show later. */
	if (!(process->debug_flags & CARD_LEAKS))
		run_stop_listening(process);
	atomic_set(&process->ended, true);
	process_put(process);
}

static void unpin(struct mm_struct *mm, u64 bus)
{
	backing_close(bus);
	pin_release(mm, bus);
}

int process_join(struct fabric *fabric, struct request *request)
{
	struct message *message = &request->message;
	struct message_fds *given = &request->given;
	int memory_file = given->count ? given->fds[0] : -(int)message->value;
	struct process *process;
	int lock;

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
	process->mm.resolve = pin_hold;
	process->mm.make_persistent = backing_open;
	process->mm.unpin = unpin;
	process->mm.expose = address_space_expose;
	process->mm.accessible = address_space_accessible_in;
	process->fabric = fabric;
	atomic_set(&process->references, 1);

	pthread_mutex_lock(&processes_mutex);
	LIST_INSERT_HEAD(&processes, process, link);
	choose_heir(fabric_header(fabric), &message->identity);
	pthread_mutex_unlock(&processes_mutex);
	lock = liveness_lock_create(process_ended, process);
	if (lock < 0)
		process_ended(process);
	return lock;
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
	       !atomic_read(&process->mm.on_demand_regions) &&
	       !atomic64_read(&process->mm.pinned_vm);
}

void process_put(struct process *process)
{
	if (!atomic_dec_and_test(&process->references))
		return;
	leaks_report(process);
	run_stop_listening(process);
	address_space_close(process);
	pin_take_chunks(process);
	fabric_remove_process(process->fabric, process->space);
	free(process);
}
