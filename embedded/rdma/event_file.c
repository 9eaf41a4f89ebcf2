// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "event_file.h"
#include "protocol.h"
#include "watch.h"

struct event_file {
	struct watch watch; /* first; the pipe's writing end */
	LIST_ENTRY(event_file) link;
	unsigned int references;
	uint64_t inode;
	size_t record_size;
	int reader; /* of a socket, which cannot be opened anew; or -1 */

	pthread_mutex_t mutex;
	bool closed;
	/* Records that wait for room in the pipe. */
	char *backlog;
	size_t backlog_size;
	size_t backlog_room;
};

/* Guards the list and the reference counts. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, event_file) files;

void event_file_put(struct event_file *file)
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
	free(file->backlog);
	free(file);
}

struct event_file *event_file_find(uint64_t inode, size_t record_size)
{
	struct event_file *file;

	pthread_mutex_lock(&files_mutex);
	LIST_FOREACH(file, &files, link)
		if (file->inode == inode && file->record_size == record_size)
			break;
	if (file)
		file->references++;
	pthread_mutex_unlock(&files_mutex);
	return file;
}

/* Up to PIPE_BUF bytes go whole or not at all, so no record is split. */
static void write_backlog(struct event_file *file)
{
	size_t done = 0;

	while (done < file->backlog_size) {
		size_t left = file->backlog_size - done;
		ssize_t written = write(file->watch.fd, file->backlog + done,
					left < PIPE_BUF ? left : PIPE_BUF);

		if (written < 0)
			break;
		done += written;
	}
	file->backlog_size -= done;
	if (file->backlog_size)
		memmove(file->backlog, file->backlog + done,
			file->backlog_size);
	watch_change(&file->watch, file->backlog_size ? EPOLLOUT : 0);
}

static bool make_room(struct event_file *file, size_t more)
{
	size_t needed = file->backlog_size + more;
	char *backlog;

	if (needed <= file->backlog_room)
		return true;
	backlog = realloc(file->backlog, 2 * needed);
	if (!backlog)
		return false;
	file->backlog = backlog;
	file->backlog_room = 2 * needed;
	return true;
}

static void pipe_ready(struct watch *watch, uint32_t events)
{
	struct event_file *file = (struct event_file *)watch;
	bool closed = events & (EPOLLERR | EPOLLHUP);

	pthread_mutex_lock(&file->mutex);
	file->closed = closed;
	if (!closed)
		write_backlog(file);
	pthread_mutex_unlock(&file->mutex);
	if (closed) {
		watch_remove(watch);
		event_file_put(file);
	}
}

/* Takes over the @ends. The first is the program's. */
static struct event_file *create(size_t record_size, enum mark mark,
				 const int *ends)
{
	struct event_file *file = malloc(sizeof(*file));
	struct stat status;
	int error;

	if (!file || set_mark(ends[0], mark) || fstat(ends[0], &status) ||
	    fcntl(ends[1], F_SETFL, O_NONBLOCK)) {
		error = errno;
		goto err_close;
	}
	*file = (struct event_file){
		.watch = { ends[1], pipe_ready },
		.references = 2, /* the caller's and the watch's */
		.inode = status.st_ino,
		.record_size = record_size,
		.reader = -1,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
	};
	error = -watch_add(&file->watch, 0);
	if (error)
		goto err_close;
	pthread_mutex_lock(&files_mutex);
	LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	return file;

err_close:
	close(ends[0]);
	close(ends[1]);
	free(file);
	errno = error;
	return NULL;
}

struct event_file *event_file_create(size_t record_size, int *reader)
{
	int ends[2];
	struct event_file *file =
		pipe2(ends, O_CLOEXEC) ?
			NULL :
			create(record_size, MARK_CHANNEL, ends);

	if (file)
		*reader = ends[0];
	return file;
}

struct event_file *event_file_create_async(size_t record_size, int *reader)
{
	int ends[2], error;
	struct event_file *file =
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ?
			NULL :
			create(record_size, MARK_EVENTS, ends);

	if (!file)
		return NULL;
	file->reader = ends[0];
	*reader = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
	if (*reader >= 0)
		return file;
	error = errno;
	event_file_end_async(file);
	errno = error;
	return NULL;
}

void event_file_end_async(struct event_file *file)
{
	close(file->reader);
	event_file_put(file);
}

static bool queue(struct event_file *file, const void *record)
{
	if (file->closed)
		return false;
	if (!file->backlog_size &&
	    write(file->watch.fd, record, file->record_size) > 0)
		return true;
	if (!make_room(file, file->record_size))
		return false;
	memcpy(file->backlog + file->backlog_size, record, file->record_size);
	file->backlog_size += file->record_size;
	watch_change(&file->watch, EPOLLOUT);
	return true;
}

void event_file_send(struct event_file *file, const void *record,
		     uint32_t *sent)
{
	pthread_mutex_lock(&file->mutex);
	if (queue(file, record) && sent)
		++*sent;
	pthread_mutex_unlock(&file->mutex);
}

/* A pipe's reading end that stayed open would hide the program's close(). */
static ssize_t read_back(struct event_file *file, size_t size)
{
	char path[sizeof("/proc/self/fd/") + 10];
	ssize_t taken;
	int reader;

	if (file->reader >= 0)
		return recv(file->reader, file->backlog, size, MSG_DONTWAIT);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->watch.fd);
	reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (reader < 0)
		return -1;
	taken = read(reader, file->backlog, size);
	close(reader);
	return taken;
}

/* Moves what the program has yet to read to the front of the backlog. */
static void take_back(struct event_file *file)
{
	ssize_t taken;
	int unread;

	if (ioctl(file->reader >= 0 ? file->reader : file->watch.fd, FIONREAD,
		  &unread) ||
	    !unread || !make_room(file, unread))
		return;
	memmove(file->backlog + unread, file->backlog, file->backlog_size);
	taken = read_back(file, unread);

	/* The program may have read some meanwhile. */
	taken = taken < 0 ? 0 : taken;
	memmove(file->backlog + taken, file->backlog + unread,
		file->backlog_size);
	file->backlog_size += taken;
}

uint32_t event_file_forget(struct event_file *file, uint64_t handle,
			   uint32_t sent)
{
	size_t kept = 0;

	if (!sent)
		return 0;
	pthread_mutex_lock(&file->mutex);
	take_back(file);
	for (size_t at = 0; at + file->record_size <= file->backlog_size;
	     at += file->record_size) {
		if (sent &&
		    !memcmp(file->backlog + at, &handle, sizeof(handle))) {
			sent--;
			continue;
		}
		memmove(file->backlog + kept, file->backlog + at,
			file->record_size);
		kept += file->record_size;
	}
	file->backlog_size = kept;
	write_backlog(file);
	pthread_mutex_unlock(&file->mutex);
	return sent;
}
