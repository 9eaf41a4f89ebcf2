// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Open rdma_cm files. A program holds the reading end of a pipe for each, which
 * has bytes in it while events wait.
 */
#include <stdlib.h>

#include "cm/ucma/ucma.h"
#include "internal.h"

struct cm_file {
	struct open_file open;
	LIST_ENTRY(cm_file) link;
	struct ucma_file *ucma; /* NULL once it is closed */
};

/* Held through each command, as one may name any other file. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, cm_file) files;

static void release_locked(struct cm_file *file)
{
	if (!file->ucma)
		return;
	ucma_close(file->ucma);
	file->ucma = NULL;
	LIST_REMOVE(file, link);
}

static void release(struct open_file *open)
{
	pthread_mutex_lock(&files_mutex);
	release_locked(container_of(open, struct cm_file, open));
	pthread_mutex_unlock(&files_mutex);
}

/* Returns whether any was closed without the main thread having heard of it. */
static bool release_closed_files(const struct cm_file *but)
{
	bool any = false;

	for (struct cm_file *file = LIST_FIRST(&files), *next; file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file != but && open_file_is_closed(&file->open)) {
			release_locked(file);
			any = true;
		}
	}
	return any;
}

static struct ucma_file *find_named(const struct command_extras *extras)
{
	const struct cm_file *file;

	if (!extras->named_inode)
		return NULL;
	LIST_FOREACH(file, &files, link)
		if (file->open.inode == extras->named_inode)
			return file->ucma;
	return NULL;
}

static int run_command(struct cm_file *file, struct message *message)
{
	u64 written[ARRAY_SIZE(message->payload)];
	const size_t option_size = message->extras.option_size;
	struct ucma_call call = {
		.request = memcpy(written, message->payload, message->size),
		.request_size = message->size - option_size,
		.option_size = option_size,
		.other = find_named(&message->extras),
		.response = message->payload,
	};
	int err;

	if (message->type != REQUEST_COMMAND || option_size > message->size)
		return -EINVAL;
	call.option = call.request + call.request_size;
	/* In a kernel, a port is free by the time that close() returns. */
	do {
		memset(message->payload, 0, sizeof(message->payload));
		call.response_size = sizeof(message->payload);
		err = ucma_write(file->ucma, &call);
	} while ((err == -EADDRINUSE || err == -EADDRNOTAVAIL) &&
		 release_closed_files(file));
	if (err && *call.refusal)
		caller_log(call.is_expected ? CARD_VERBOSE : CARD_EXPLAIN, "%s",
			   call.refusal);
	message->size = err ? 0 : call.response_size;
	return err;
}

static int serve(struct open_file *open, struct request *request)
{
	struct cm_file *file = container_of(open, struct cm_file, open);
	int err;

	/* A program may use an address the moment that it has added it. */
	hosts_catch_up();
	pthread_mutex_lock(&files_mutex);
	err = file->ucma ? run_command(file, &request->message) : -EBADF;
	pthread_mutex_unlock(&files_mutex);
	return err;
}

int cm_file_open(struct host *host)
{
	static const struct open_file_ops ops = { serve, release };
	struct cm_file *file = malloc(sizeof(*file));
	int fd = -ENOMEM;

	if (!file)
		return fd;
	file->ucma =
		ucma_open(host->netns, open_file_set_readable, &file->open);
	if (!file->ucma)
		goto err_free;
	fd = open_file_start(&file->open, &ops, NODE_CM, host);
	if (fd < 0)
		goto err_close;
	pthread_mutex_lock(&files_mutex);
	LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	return fd;

err_close:
	ucma_close(file->ucma);
err_free:
	free(file);
	return fd;
}
