// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Files that are filled in when they are opened. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live_file.h"
#include "sysfs.h"

#define NEW_FILE ".live"
/* They may take one in so many of the descriptors, which programs need more. */
#define DESCRIPTOR_SHARE 4

struct live_file {
	LIST_ENTRY(live_file) link;
	int fd;
	bool is_leased; /* and so nobody else has it open */
	bool is_named; /* no newer file has taken its place */
	int length; /* of the text in it */
	u64 value;
	struct live_source source;
	int root;
	char path[NAME_SIZE];
};

/* Held while a source is read. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, live_file) files;
static unsigned int file_count;
static sigset_t lease_breaks;

static bool has_room(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       file_count < limit.rlim_cur / DESCRIPTOR_SHARE;
}

static int publish(int root, const char *path, const struct live_source *source)
{
	struct live_file *file = has_room() ? malloc(sizeof(*file)) : NULL;
	int fd, err;

	if (!file)
		return -ENOMEM;
	fd = openat(root, NEW_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);
	if (fd < 0 || fcntl(fd, F_SETLEASE, F_WRLCK) ||
	    renameat(root, NEW_FILE, root, path)) {
		err = -errno;
		unlinkat(root, NEW_FILE, 0);
		if (fd >= 0)
			close(fd);
		free(file);
		return err;
	}
	*file = (struct live_file){ .fd = fd,
				    .is_leased = true,
				    .is_named = true,
				    .source = *source,
				    .root = root };
	snprintf(file->path, sizeof(file->path), "%s", path);
	LIST_INSERT_HEAD(&files, file, link);
	file_count++;
	return 0;
}

static void discard(struct live_file *file)
{
	LIST_REMOVE(file, link);
	file_count--;
	close(file->fd);
	free(file);
}

/* If the device has failed, the file keeps what it has. */
static void refresh(struct live_file *file)
{
	char text[sizeof("18446744073709551615\n")];
	int length;
	u64 value;

	if (file->source.read(&file->source, &value) ||
	    (file->length && value == file->value))
		return;
	length = sprintf(text, "%llu\n", value);
	if (pwrite(file->fd, text, length, 0) != length ||
	    (length < file->length && ftruncate(file->fd, length)))
		return;
	file->length = length;
	file->value = value;
}

/*
 * The name moves on before the number is read. So whoever gets the old file had
 * begun to open it by then, and sees all that it had done before.
 */
static void let_opener_in(struct live_file *file)
{
	file->is_named = publish(file->root, file->path, &file->source) != 0;
	refresh(file);
	fcntl(file->fd, F_SETLEASE, F_UNLCK);
	file->is_leased = false;
}

/* Returns whether somebody has it open, which no lease can be had for. */
static bool serve(struct live_file *file)
{
	if (file->is_leased) {
		if (fcntl(file->fd, F_GETLEASE) != F_WRLCK)
			let_opener_in(file);
		return !file->is_leased;
	}
	if (fcntl(file->fd, F_SETLEASE, F_WRLCK)) {
		refresh(file);
		return true;
	}
	file->is_leased = true;
	if (!file->is_named)
		discard(file);
	return false;
}

static void *serve_all(void *unused)
{
	const struct timespec lifespan = { .tv_nsec = LIFESPAN_MS * 1000000L };

	for (bool any_is_open = false;;) {
		sigtimedwait(&lease_breaks, NULL,
			     any_is_open ? &lifespan : NULL);
		any_is_open = false;
		pthread_mutex_lock(&mutex);
		for (struct live_file *file = LIST_FIRST(&files), *next; file;
		     file = next) {
			next = LIST_NEXT(file, link);
			any_is_open |= serve(file);
		}
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

int live_files_start(void)
{
	pthread_t thread;

	sigemptyset(&lease_breaks);
	sigaddset(&lease_breaks, SIGIO);
	pthread_sigmask(SIG_BLOCK, &lease_breaks, NULL);
	return -(pthread_create(&thread, NULL, serve_all, NULL) ?:
			 pthread_detach(thread));
}

int live_file_add(int root, const char *path, const struct live_source *source)
{
	int err;

	pthread_mutex_lock(&mutex);
	err = publish(root, path, source);
	pthread_mutex_unlock(&mutex);
	return err;
}

void live_files_remove(const struct ib_device *device)
{
	pthread_mutex_lock(&mutex);
	for (struct live_file *file = LIST_FIRST(&files), *next; file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file->source.device != device)
			continue;
		if (file->is_named)
			unlinkat(file->root, file->path, 0);
		discard(file);
	}
	pthread_mutex_unlock(&mutex);
}
