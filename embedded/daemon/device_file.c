// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Open uverbs devices, and the queue memory that each holds. */
#include <search.h>
#include <stdlib.h>

#include "internal.h"

struct queue_block {
	u64 offset; /* first, as the key of the tree */
	void *memory;
	size_t size;
	struct process *owner;
};

struct user {
	struct user *next;
	struct process *process;
};

struct device_file {
	struct open_file open;
	struct fabric *fabric;
	unsigned int card;
	LIST_ENTRY(device_file) link; /* while it is open, and on its card */

	pthread_mutex_t mutex;
	struct uverbs_file *uverbs; /* NULL once it is closed */
	u32 uar; /* or zero */
	void *blocks;
	/* Every process whose memory its objects may refer to. */
	struct user *users;
};

/* Guards the list, and is taken before a file's mutex. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, device_file) files;

static int compare_blocks(const void *a, const void *b)
{
	u64 first = *(const u64 *)a, second = *(const u64 *)b;

	return (first > second) - (first < second);
}

static void free_block(void *node)
{
	struct queue_block *block = node;

	fabric_free(block->owner->fabric, block->memory, block->size);
	atomic_dec(&block->owner->queue_blocks);
	free(block);
}

static int alloc_queue(struct device_file *file, struct process *process,
		       u64 *value)
{
	struct queue_block *block = malloc(sizeof(*block));
	void *memory = block ? fabric_alloc(file->fabric, *value) : NULL;

	if (!memory) {
		free(block);
		return -ENOMEM;
	}
	*block = (struct queue_block){ fabric_bus_address(file->fabric, memory),
				       memory, *value, process };
	atomic_inc(&process->queue_blocks);
	if (!tsearch(block, &file->blocks, compare_blocks)) {
		free_block(block);
		return -ENOMEM;
	}
	*value = block->offset;
	return 0;
}

/* What a forked child lets go of, its parent may still have in use. */
static int free_queue(struct device_file *file, struct process *process,
		      u64 offset)
{
	struct queue_block **node =
		tfind(&offset, &file->blocks, compare_blocks);
	struct queue_block *block = node ? *node : NULL;

	if (!block || block->owner != process)
		return -EINVAL;
	tdelete(block, &file->blocks, compare_blocks);
	free_block(block);
	return 0;
}

static void drop_user(struct user **link)
{
	struct user *user = *link;

	*link = user->next;
	process_put(user->process);
	free(user);
}

static void revoke_uar(const struct device_file *file, bool is_revoked)
{
	if (file->uar)
		card_revoke_uar(card_switch_card(fabric_switch(file->fabric),
						 file->card),
				file->uar, is_revoked);
}

/* The caller holds files_mutex. */
static void unlist(struct device_file *file)
{
	if (file->link.le_prev)
		LIST_REMOVE(file, link);
	file->link.le_prev = NULL;
}

void device_files_disassociate(unsigned int card)
{
	pthread_mutex_lock(&files_mutex);
	for (struct device_file *file = LIST_FIRST(&files), *next; file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file->card != card)
			continue;
		unlist(file);
		pthread_mutex_lock(&file->mutex);
		revoke_uar(file, true);
		uverbs_disassociate(file->uverbs);
		pthread_mutex_unlock(&file->mutex);
	}
	pthread_mutex_unlock(&files_mutex);
}

/* Destroying the file's objects waits for any peer that is copying. */
static void release(struct open_file *open)
{
	struct device_file *file = container_of(open, struct device_file, open);

	pthread_mutex_lock(&files_mutex);
	unlist(file);
	pthread_mutex_unlock(&files_mutex);

	pthread_mutex_lock(&file->mutex);
	if (file->uverbs) {
		revoke_uar(file, false);
		uverbs_close(file->uverbs);
		file->uverbs = NULL;
		tdestroy(file->blocks, free_block);
		while (file->users)
			drop_user(&file->users);
	}
	pthread_mutex_unlock(&file->mutex);
}

static int add_user(struct device_file *file, struct process *process)
{
	struct user *user;

	for (user = file->users; user; user = user->next)
		if (user->process == process)
			return 0;
	/* Forked children come and go, so forget those that have ended. */
	for (struct user **link = &file->users; *link;)
		if (process_is_spent((*link)->process))
			drop_user(link);
		else
			link = &(*link)->next;

	user = malloc(sizeof(*user));
	if (!user)
		return -ENOMEM;
	*user = (struct user){ file->users, process };
	file->users = user;
	atomic_inc(&process->references);
	return 0;
}

/* Nothing is locked here, so only a line can show what Linux would refuse. */
static void check_lock_limit(struct process *process, s64 pages_before)
{
	const s64 pages = atomic64_read(&process->mm.pinned_vm);
	const u64 limit = process->extras.lock_limit;
	const bool was_over = process->is_over_lock_limit;

	if ((u64)pages <= limit >> PAGE_SHIFT || capable(CAP_IPC_LOCK))
		process->is_over_lock_limit = false;
	else if (pages > pages_before)
		process->is_over_lock_limit = true;
	if (process->is_over_lock_limit && !was_over)
		caller_log(
			CARD_VERBOSE,
			"regions and queues now take %llu KiB, but 'ulimit -l' is %llu; with an adapter, this verb would fail with %s",
			(u64)pages << PAGE_SHIFT >> 10, limit >> 10,
			limit ? "ENOMEM" : "EPERM");
}

static int run_command(struct device_file *file, struct request *request)
{
	struct message *message = &request->message;
	struct process *process = request->process;
	u64 written[ARRAY_SIZE(message->payload)];
	struct uverbs_call call = {
		.request = memcpy(written, message->payload, message->size),
		.request_size = message->size,
		.invocation = message->extras.invocation,
		.named = { message->extras.named_device,
			   message->extras.named_inode },
		.named_fd = request->given.count ? request->given.fds[0] : -1,
		.shared_memory = message->extras.shared_memory,
		.response =
			memset(message->payload, 0, sizeof(message->payload)),
		.response_size = sizeof(message->payload),
		.is_response_unwritable =
			message->extras.is_response_unwritable,
	};
	const s64 pinned = atomic64_read(&process->mm.pinned_vm);
	int err;

	process->extras = message->extras;
	process->given_fd = call.named_fd;
	current->mm = &process->mm;
	err = uverbs_write(file->uverbs, &call);
	check_lock_limit(process, pinned);
	message->size = call.response_size;
	if (call.fd >= 0)
		reply_with_fd(request, call.fd);
	return err;
}

static int serve_locked(struct device_file *file, struct request *request)
{
	struct message *message = &request->message;
	struct process *process = request->process;
	int err = file->uverbs ? add_user(file, process) : -EBADF;

	if (err)
		return err;
	switch (message->type) {
	case REQUEST_COMMAND:
		return run_command(file, request);
	case REQUEST_ATTACH:
		err = uverbs_map_uar(file->uverbs, &file->uar);
		message->value = file->uar;
		return err;
	case REQUEST_ALLOC:
		return alloc_queue(file, process, &message->value);
	case REQUEST_FREE:
		return free_queue(file, process, message->value);
	default:
		return -EINVAL;
	}
}

static int serve(struct open_file *open, struct request *request)
{
	struct device_file *file = container_of(open, struct device_file, open);
	int err;

	pthread_mutex_lock(&file->mutex);
	err = serve_locked(file, request);
	pthread_mutex_unlock(&file->mutex);
	return err;
}

int device_file_open(struct daemon *daemon, unsigned int card,
		     struct host *host)
{
	static const struct open_file_ops ops = { serve, release };
	struct device_file *file = malloc(sizeof(*file));
	int fd = -ENOMEM;

	if (!file)
		return fd;
	*file = (struct device_file){
		.fabric = daemon->fabric,
		.card = card,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.uverbs = uverbs_open(daemon->devices[card]),
	};
	pthread_mutex_lock(&files_mutex);
	if (READ_ONCE(daemon->devices[card]->is_removed))
		fd = -ENOENT;
	else if (file->uverbs)
		fd = open_file_start(&file->open, &ops, card, host);
	if (fd >= 0)
		LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	if (fd < 0) {
		release(&file->open);
		free(file);
	}
	return fd;
}
