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

#define SPARE_RECORDS 64

struct event_file {
	struct watch watch; /* first; the pipe's writing end */
	LIST_ENTRY(event_file) link;
	unsigned int references;
	uint64_t inode;
	size_t record_size;
	int reader; /* of a socket, which cannot be opened anew; or -1 */
	const struct ib_device *device; /* of a pipe */

	pthread_mutex_t mutex;
	bool closed;
	/*
	 * The first @written bytes have gone into the pipe, which still has the
	 * last of those. The rest wait for room in it.
	 */
	char *records;
	size_t written;
	size_t size;
	size_t room;
};

/* Guards the list and the reference counts. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, event_file) files;

static pthread_mutex_t rewrite_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t unread_rewrites;
static _Atomic uint32_t *rewrites = &unread_rewrites;

void event_file_count_rewrites(_Atomic uint32_t *count)
{
	rewrites = count;
}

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
	free(file->records);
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
static void write_up_to(struct event_file *file, size_t end)
{
	while (file->written < end) {
		size_t left = end - file->written;
		ssize_t done = write(file->watch.fd,
				     file->records + file->written,
				     left < PIPE_BUF ? left : PIPE_BUF);

		if (done < 0)
			break;
		file->written += done;
	}
}

static void write_backlog(struct event_file *file)
{
	write_up_to(file, file->size);
	watch_change(&file->watch, file->written < file->size ? EPOLLOUT : 0);
}

static void cut(struct event_file *file, size_t start, size_t length)
{
	file->size -= length;
	memmove(file->records + start, file->records + start + length,
		file->size - start);
}

static void drop_read_records(struct event_file *file)
{
	int unread;

	if (ioctl(file->reader >= 0 ? file->reader : file->watch.fd, FIONREAD,
		  &unread) ||
	    (size_t)unread >= file->written)
		return;
	cut(file, 0, file->written - unread);
	file->written = unread;
}

/* Leaves half of the room free, so that this is rare. */
static bool make_room(struct event_file *file)
{
	size_t wanted;
	char *records;

	drop_read_records(file);
	wanted = 2 * file->size + SPARE_RECORDS * file->record_size;
	records = realloc(file->records, wanted);
	if (!records)
		return false;
	file->records = records;
	file->room = wanted;
	return true;
}

static void pipe_ready(struct watch *watch, uint32_t events)
{
	struct event_file *file = (struct event_file *)watch;
	bool closed = events & (EPOLLERR | EPOLLHUP);

	pthread_mutex_lock(&file->mutex);
	closed = closed || file->closed;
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

struct event_file *event_file_create(size_t record_size,
				     const struct ib_device *device,
				     int *reader)
{
	int ends[2];
	struct event_file *file =
		pipe2(ends, O_CLOEXEC) ?
			NULL :
			create(record_size, MARK_CHANNEL, ends);

	if (!file)
		return NULL;
	pthread_mutex_lock(&files_mutex);
	file->device = device;
	pthread_mutex_unlock(&files_mutex);
	*reader = ends[0];
	return file;
}

/* Only the main thread may remove a watch. An empty pipe wakes it at once. */
void event_files_hang_up(const struct ib_device *device)
{
	struct event_file *file;

	pthread_mutex_lock(&files_mutex);
	LIST_FOREACH(file, &files, link) {
		if (file->device != device)
			continue;
		pthread_mutex_lock(&file->mutex);
		file->closed = true;
		watch_change(&file->watch, EPOLLOUT);
		pthread_mutex_unlock(&file->mutex);
	}
	pthread_mutex_unlock(&files_mutex);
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
	*reader = event_file_copy_async(file);
	if (*reader >= 0)
		return file;
	error = errno;
	event_file_end_async(file);
	errno = error;
	return NULL;
}

int event_file_copy_async(const struct event_file *file)
{
	return fcntl(file->reader, F_DUPFD_CLOEXEC, 0);
}

void event_file_end_async(struct event_file *file)
{
	close(file->reader);
	event_file_put(file);
}

static bool queue(struct event_file *file, const void *record)
{
	const bool has_backlog = file->written < file->size;

	if (file->closed ||
	    (file->size + file->record_size > file->room && !make_room(file)))
		return false;
	memcpy(file->records + file->size, record, file->record_size);
	file->size += file->record_size;
	if (has_backlog)
		return true;
	write_up_to(file, file->size);
	if (file->written < file->size)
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
static size_t read_back(struct event_file *file, void *to, size_t size)
{
	char path[sizeof("/proc/self/fd/") + 10];
	ssize_t taken;
	int reader;

	if (!size)
		return 0;
	if (file->reader >= 0) {
		taken = recv(file->reader, to, size, MSG_DONTWAIT);
		return taken < 0 ? 0 : taken;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->watch.fd);
	reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (reader < 0)
		return 0;
	taken = read(reader, to, size);
	close(reader);
	return taken < 0 ? 0 : taken;
}

static bool is_about(const char *record, uint64_t handle)
{
	return !memcmp(record, &handle, sizeof(handle));
}

/* Removes the handle's records from a range. Returns the range's new end. */
static size_t filter(struct event_file *file, size_t start, size_t end,
		     uint64_t handle, uint32_t *sent)
{
	size_t kept = start;

	for (size_t at = start; at < end; at += file->record_size) {
		if (*sent && is_about(file->records + at, handle)) {
			--*sent;
			continue;
		}
		memmove(file->records + kept, file->records + at,
			file->record_size);
		kept += file->record_size;
	}
	cut(file, kept, end - kept);
	return kept;
}

/*
 * A pipe gives up only its oldest records, so those that stay go round to its
 * end. The last is taken out only once the first is back in, so that poll()
 * never finds the pipe empty. The program may read any of them meanwhile.
 */
static void rewrite(struct event_file *file, uint64_t handle, uint32_t *sent)
{
	const size_t one = file->record_size, head = file->written - one;
	size_t taken = read_back(file, file->records, head);
	size_t kept;

	cut(file, taken, head - taken);
	kept = filter(file, 0, taken, handle, sent);
	if (!kept && !is_about(file->records, handle)) {
		file->written = one;
		return;
	}
	file->written = 0;
	write_up_to(file, kept ? one : 0);
	if (!read_back(file, file->records + kept, one))
		cut(file, kept, one);
}

static bool pipe_has(const struct event_file *file, uint64_t handle)
{
	for (size_t at = 0; at < file->written; at += file->record_size)
		if (is_about(file->records + at, handle))
			return true;
	return false;
}

uint32_t event_file_forget(struct event_file *file, uint64_t handle,
			   uint32_t sent)
{
	if (!sent)
		return 0;
	pthread_mutex_lock(&rewrite_mutex);
	pthread_mutex_lock(&file->mutex);
	++*rewrites;
	drop_read_records(file);
	if (pipe_has(file, handle))
		rewrite(file, handle, &sent);
	filter(file, file->written, file->size, handle, &sent);
	write_backlog(file);
	++*rewrites;
	pthread_mutex_unlock(&file->mutex);
	pthread_mutex_unlock(&rewrite_mutex);
	return sent;
}
