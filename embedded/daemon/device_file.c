// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Open devices, and the queue memory that each holds. */
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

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
	struct watch watch; /* the pipe's writing end */
	LIST_ENTRY(device_file) link;
	unsigned int references;
	u64 inode;
	struct fabric *fabric;

	pthread_mutex_t mutex;
	struct uverbs_file *uverbs; /* NULL once it is closed */
	void *blocks;
	/* Every process whose memory its objects may refer to. */
	struct user *users;
};

/* Guards the list and the reference counts. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, device_file) files;

static struct device_file *find(u64 inode)
{
	struct device_file *file;

	pthread_mutex_lock(&files_mutex);
	LIST_FOREACH(file, &files, link)
		if (file->inode == inode)
			break;
	if (file)
		file->references++;
	pthread_mutex_unlock(&files_mutex);
	return file;
}

static void put(struct device_file *file)
{
	bool last;

	pthread_mutex_lock(&files_mutex);
	last = !--file->references;
	if (last)
		LIST_REMOVE(file, link);
	pthread_mutex_unlock(&files_mutex);
	if (!last)
		return;
	close(file->watch.fd);
	free(file);
	daemon_count_user(-1);
}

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

/* Under the file's mutex. It waits for any peer that is copying. */
static void release(struct device_file *file)
{
	if (!file->uverbs)
		return;
	uverbs_close(file->uverbs);
	file->uverbs = NULL;
	tdestroy(file->blocks, free_block);
	while (file->users)
		drop_user(&file->users);
}

static void *release_and_put(void *argument)
{
	struct device_file *file = argument;

	pthread_mutex_lock(&file->mutex);
	release(file);
	pthread_mutex_unlock(&file->mutex);
	put(file);
	return NULL;
}

/* Without a thread for it, the watch stays and so fires again. */
static void pipe_closed(struct watch *watch, uint32_t events)
{
	struct device_file *file =
		container_of(watch, struct device_file, watch);

	watch_remove(watch);
	if (daemon_start_thread(release_and_put, file))
		watch_add(watch, 0);
}

int device_file_open(struct daemon *daemon, u64 card)
{
	const struct timespec mark[2] = { {}, { DEVICE_FILE_MARK, card } };
	struct device_file *file;
	struct stat status;
	int ends[2], err;

	if (card >= daemon->config->options.cards)
		return -ENOENT;
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	if (futimens(ends[0], mark) || fstat(ends[0], &status)) {
		err = -errno;
		goto err_close;
	}
	err = -ENOMEM;
	file = malloc(sizeof(*file));
	if (!file)
		goto err_close;
	*file = (struct device_file){
		.watch = { ends[1], pipe_closed },
		.references = 1, /* the watch's */
		.inode = status.st_ino,
		.fabric = daemon->fabric,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.uverbs = uverbs_open(daemon->devices[card]),
	};
	if (!file->uverbs)
		goto err_free;
	err = watch_add(&file->watch, 0);
	if (err)
		goto err_close_uverbs;

	daemon_count_user(1);
	pthread_mutex_lock(&files_mutex);
	LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	return ends[0];

err_close_uverbs:
	uverbs_close(file->uverbs);
err_free:
	free(file);
err_close:
	close(ends[0]);
	close(ends[1]);
	return err;
}

static int add_user(struct device_file *file, struct process *process)
{
	struct user *user;

	for (user = file->users; user; user = user->next)
		if (user->process == process)
			return 0;
	/* Forked children come and go, and their spaces must not pile up. */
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

static int run_command(struct device_file *file, struct process *process,
		       struct message *message, struct message_fds *fds)
{
	u64 request[ARRAY_SIZE(message->payload)];
	struct uverbs_call call = {
		.request = memcpy(request, message->payload, message->size),
		.request_size = message->size,
		.named.inode = message->extras.channel,
		.named_fd = -1,
		.response =
			memset(message->payload, 0, sizeof(message->payload)),
		.response_size = sizeof(message->payload),
	};
	int err;

	process->extras = message->extras;
	current->mm = &process->mm;
	err = uverbs_write(file->uverbs, &call);
	message->size = call.response_size;
	if (call.fd >= 0)
		fds->fds[fds->count++] = call.fd;
	return err;
}

static int serve_locked(struct device_file *file, struct process *process,
			struct message *message, struct message_fds *fds)
{
	u32 uar = 0;
	int err = file->uverbs ? add_user(file, process) : -EBADF;

	if (err)
		return err;
	switch (message->type) {
	case REQUEST_COMMAND:
		return run_command(file, process, message, fds);
	case REQUEST_ATTACH:
		err = uverbs_map_uar(file->uverbs, &uar);
		message->value = uar;
		return err;
	case REQUEST_ALLOC:
		return alloc_queue(file, process, &message->value);
	case REQUEST_FREE:
		return free_queue(file, process, message->value);
	default:
		return -EINVAL;
	}
}

int device_file_serve(struct process *process, struct message *message,
		      struct message_fds *fds)
{
	struct device_file *file = find(message->file);
	int err = 0;

	if (!file)
		return -EBADF;
	pthread_mutex_lock(&file->mutex);
	if (message->type != REQUEST_SYNC)
		err = serve_locked(file, process, message, fds);
	else if (poll(&(struct pollfd){ .fd = file->watch.fd }, 1, 0) > 0)
		release(file);
	pthread_mutex_unlock(&file->mutex);
	put(file);
	return err;
}
