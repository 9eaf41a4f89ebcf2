// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Open nodes of /dev/infiniband. A program gets the reading end of a pipe, so
 * the writing end here shows its last close, however it was duplicated.
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "internal.h"

/* Guards the list and the reference counts. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_file) files;

static struct open_file *find(u64 inode)
{
	struct open_file *file;

	pthread_mutex_lock(&files_mutex);
	LIST_FOREACH(file, &files, link)
		if (file->inode == inode)
			break;
	if (file)
		file->references++;
	pthread_mutex_unlock(&files_mutex);
	return file;
}

static void put(struct open_file *file)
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
	host_leave(file->host);
	free(file);
	users_add(-1);
}

static void *release_and_put(void *argument)
{
	struct open_file *file = argument;

	file->ops->release(file);
	put(file);
	return NULL;
}

/* Without a thread for it, the watch stays and so fires again. */
static void pipe_closed(struct watch *watch, uint32_t events)
{
	struct open_file *file = container_of(watch, struct open_file, watch);

	watch_remove(watch);
	if (thread_start_detached(release_and_put, file))
		watch_add(watch, 0);
}

int open_file_start(struct open_file *file, const struct open_file_ops *ops,
		    unsigned int node, struct host *host)
{
	struct stat status;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	if (set_mark(ends[0], MARK_NODE + node) || fstat(ends[0], &status) ||
	    fcntl(ends[1], F_SETFL, O_NONBLOCK)) {
		err = -errno;
		goto err_close;
	}
	*file = (struct open_file){
		.watch = { ends[1], pipe_closed },
		.references = 1, /* the watch's */
		.inode = status.st_ino,
		.host = host,
		.ops = ops,
	};
	err = watch_add(&file->watch, 0);
	if (err)
		goto err_close;

	users_add(1);
	pthread_mutex_lock(&files_mutex);
	LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	return ends[0];

err_close:
	close(ends[0]);
	close(ends[1]);
	return err;
}

bool open_file_is_closed(const struct open_file *file)
{
	return poll(&(struct pollfd){ .fd = file->watch.fd }, 1, 0) > 0;
}

/* A reading end that stayed open would hide the program's close(). */
static void drain(int pipe)
{
	char bytes[PIPE_BUF];
	int unread, reader;

	if (ioctl(pipe, FIONREAD, &unread) || !unread)
		return;
	reader = reopen(pipe, O_RDONLY | O_NONBLOCK);
	if (reader < 0)
		return;
	while (read(reader, bytes, sizeof(bytes)) == sizeof(bytes))
		;
	close(reader);
}

/* A full pipe is readable already. */
void open_file_set_readable(void *open_file, bool readable)
{
	const struct open_file *file = open_file;

	if (readable)
		(void)!write(file->watch.fd, &(u8){ READABLE_BYTE }, 1);
	else
		drain(file->watch.fd);
}

int open_file_serve(struct request *request)
{
	struct open_file *file = find(request->message.file);
	int err = 0;

	if (!file)
		return -EBADF;
	if (request->message.type != REQUEST_SYNC)
		err = file->ops->serve(file, request);
	else if (open_file_is_closed(file))
		file->ops->release(file);
	put(file);
	return err;
}
