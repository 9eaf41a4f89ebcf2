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
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "card/channel.h"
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
	/* While it has CQs, a descriptor for other processes to copy; or 0. */
	int short_cut;
	unsigned int cqs;
	/* The backlog: records that wait for room in the pipe. */
	char *records;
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

static void cut(struct event_file *file, size_t start, size_t length)
{
	file->size -= length;
	memmove(file->records + start, file->records + start + length,
		file->size - start);
}

/* Up to PIPE_BUF bytes go whole or not at all, so no record is split. */
static void write_up_to(struct event_file *file, size_t end)
{
	size_t written = 0;

	while (written < end) {
		size_t left = end - written;
		ssize_t done = write(file->watch.fd, file->records + written,
				     left < PIPE_BUF ? left : PIPE_BUF);

		if (done < 0)
			break;
		written += done;
	}
	if (written)
		cut(file, 0, written);
}

static void write_backlog(struct event_file *file)
{
	write_up_to(file, file->size);
	watch_change(&file->watch, file->size ? EPOLLOUT : 0);
}

/* Leaves half of the room free, so that it seldom allocates. */
static bool make_room(struct event_file *file, size_t more)
{
	const size_t wanted =
		2 * file->size + more + SPARE_RECORDS * file->record_size;
	char *records;

	if (file->size + more <= file->room)
		return true;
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

static int reopen_pipe(const struct event_file *file, int flags)
{
	char path[sizeof("/proc/self/fd/") + 10];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->watch.fd);
	return open(path, flags | O_NONBLOCK | O_CLOEXEC);
}

/* Half of the descriptors are left for what cannot do without one. */
static int open_short_cut(const struct event_file *file)
{
	const int fd = reopen_pipe(file, O_RDWR);
	struct rlimit files;

	if (fd < 0)
		return 0;
	if (fd && (unsigned int)fd < CARD_CHANNELS &&
	    !getrlimit(RLIMIT_NOFILE, &files) &&
	    (rlim_t)fd < files.rlim_cur / 2)
		return fd;
	close(fd);
	return 0;
}

void event_file_add_cq(struct event_file *file)
{
	pthread_mutex_lock(&file->mutex);
	if (!file->cqs++)
		file->short_cut = open_short_cut(file);
	pthread_mutex_unlock(&file->mutex);
}

/* The short cut is a reader, and so hides the program's close(). */
void event_file_remove_cq(struct event_file *file)
{
	pthread_mutex_lock(&file->mutex);
	if (!--file->cqs && file->short_cut)
		close(file->short_cut);
	pthread_mutex_unlock(&file->mutex);
}

int event_file_short_cut(const struct event_file *file,
			 const struct ib_device *device)
{
	return file->device == device ? file->short_cut : 0;
}

static bool queue(struct event_file *file, const void *record)
{
	const bool has_backlog = file->size;

	if (file->closed || !make_room(file, file->record_size))
		return false;
	memcpy(file->records + file->size, record, file->record_size);
	file->size += file->record_size;
	if (has_backlog)
		return true;
	write_up_to(file, file->size);
	if (file->size)
		watch_change(&file->watch, EPOLLOUT);
	return true;
}

bool event_file_send(struct event_file *file, const void *record,
		     uint32_t *sent)
{
	bool has_backlog;

	pthread_mutex_lock(&file->mutex);
	if (queue(file, record) && sent)
		++*sent;
	has_backlog = file->size;
	pthread_mutex_unlock(&file->mutex);
	return !has_backlog;
}

/* What is needed to take one object's records back. */
struct removal {
	struct event_file *file;
	int reader;
	uint64_t handle;
	uint32_t count;
};

static size_t count_unread(const struct event_file *file)
{
	int unread;

	return ioctl(file->reader >= 0 ? file->reader : file->watch.fd,
		     FIONREAD, &unread) ?
		       0 :
		       unread;
}

/* Copies unread records, and leaves them unread. */
static ssize_t peek(const struct removal *removal, void *to, size_t size)
{
	ssize_t copied;
	int ends[2];

	if (removal->file->reader >= 0)
		return recv(removal->reader, to, size, MSG_PEEK | MSG_DONTWAIT);
	if (pipe2(ends, O_CLOEXEC))
		return -1;
	copied = tee(removal->reader, ends[1], size, SPLICE_F_NONBLOCK);
	if (copied > 0)
		copied = read(ends[0], to, copied);
	close(ends[0]);
	close(ends[1]);
	return copied;
}

static bool is_about(const char *record, uint64_t handle)
{
	return !memcmp(record, &handle, sizeof(handle));
}

/* Errs towards yes. It looks through the room behind the backlog. */
static bool pipe_has_any(const struct removal *removal)
{
	struct event_file *file = removal->file;
	const size_t unread = count_unread(file);
	char *copy;

	if (!unread)
		return false;
	if (!make_room(file, unread))
		return true;
	copy = file->records + file->size;
	if (peek(removal, copy, unread) != (ssize_t)unread)
		return true;
	for (size_t at = 0; at < unread; at += file->record_size)
		if (is_about(copy + at, removal->handle))
			return true;
	return false;
}

/* Removes the object's records from a range. Returns the range's new end. */
static size_t filter(struct removal *removal, size_t start, size_t end)
{
	struct event_file *file = removal->file;
	size_t kept = start;

	for (size_t at = start; at < end; at += file->record_size) {
		if (is_about(file->records + at, removal->handle)) {
			removal->count++;
			continue;
		}
		memmove(file->records + kept, file->records + at,
			file->record_size);
		kept += file->record_size;
	}
	if (kept < end)
		cut(file, kept, end - kept);
	return kept;
}

/*
 * Moves the pipe's oldest records into the backlog at @start, but for the
 * object's. Returns where they end.
 */
static size_t take_back(struct removal *removal, size_t start, size_t size)
{
	struct event_file *file = removal->file;
	ssize_t taken;
	char *gap;

	if (!size || !make_room(file, size))
		return start;
	gap = file->records + start;
	memmove(gap + size, gap, file->size - start);
	file->size += size;
	taken = file->reader >= 0 ?
			recv(removal->reader, gap, size, MSG_DONTWAIT) :
			read(removal->reader, gap, size);
	taken = taken < 0 ? 0 : taken;
	cut(file, start + taken, size - taken);
	return filter(removal, start, start + taken);
}

/*
 * A pipe gives up only its oldest records, so those that stay go round to its
 * end. The last is taken out only once the first is back in, so that poll()
 * never finds the pipe empty. The program may read any of them meanwhile.
 */
static void rewrite(struct removal *removal)
{
	struct event_file *file = removal->file;
	const size_t one = file->record_size, unread = count_unread(file);
	size_t kept, before;

	if (!unread)
		return;
	kept = take_back(removal, 0, unread - one);
	if (!kept && !pipe_has_any(removal))
		return;
	before = file->size;
	write_up_to(file, kept ? one : 0);
	take_back(removal, kept - (before - file->size), one);
}

uint32_t event_file_forget(struct event_file *file, uint64_t handle,
			   uint32_t sent)
{
	struct removal removal = { file, file->reader, handle, 0 };

	/* A process that dies as it writes to a channel leaves no count. */
	if (!sent && (file->reader >= 0 || !count_unread(file)))
		return 0;
	pthread_mutex_lock(&rewrite_mutex);
	pthread_mutex_lock(&file->mutex);
	++*rewrites;
	/* A reading end that stayed open would hide the program's close(). */
	if (file->reader < 0)
		removal.reader = reopen_pipe(file, O_RDONLY);
	if (pipe_has_any(&removal))
		rewrite(&removal);
	if (file->reader < 0 && removal.reader >= 0)
		close(removal.reader);
	filter(&removal, 0, file->size);
	write_backlog(file);
	++*rewrites;
	pthread_mutex_unlock(&file->mutex);
	pthread_mutex_unlock(&rewrite_mutex);
	return sent > removal.count ? sent - removal.count : 0;
}
