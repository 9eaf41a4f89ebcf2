// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Liveness locks tell the daemon when a process or a run has ended. Each is a
 * locked file that the client holds. The kernel drops the lock with the last
 * descriptor or mapping of the file, so at the latest on exit or exec, and a
 * thread here waits for that.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "internal.h"

struct liveness_lock {
	LIST_ENTRY(liveness_lock) link;
	int fd; /* the same file, opened apart */
	void (*released)(void *argument);
	void *argument;
};

static pthread_mutex_t locks_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, liveness_lock) locks;

static void *await_release(void *argument)
{
	struct liveness_lock *lock = argument;

	while (flock(lock->fd, LOCK_EX) && errno == EINTR)
		;
	lock->released(lock->argument);

	pthread_mutex_lock(&locks_mutex);
	LIST_REMOVE(lock, link);
	pthread_mutex_unlock(&locks_mutex);
	close(lock->fd);
	free(lock);
	users_add(-1);
	return NULL;
}

static int start_waiting(struct liveness_lock *lock)
{
	int err;

	pthread_mutex_lock(&locks_mutex);
	err = thread_start_detached(await_release, lock);
	if (!err) {
		LIST_INSERT_HEAD(&locks, lock, link);
		users_add(1);
	}
	pthread_mutex_unlock(&locks_mutex);
	return err;
}

int liveness_lock_create(void (*released)(void *argument), void *argument)
{
	struct liveness_lock *lock = malloc(sizeof(*lock));
	int far_end, err;

	if (!lock)
		return -ENOMEM;
	*lock = (struct liveness_lock){
		.fd = memfd_create("mfhca-liveness", MFD_CLOEXEC),
		.released = released,
		.argument = argument,
	};
	if (lock->fd < 0) {
		err = -errno;
		goto err_free;
	}
	far_end = reopen(lock->fd, O_RDONLY);
	if (far_end < 0) {
		err = far_end;
		goto err_close;
	}
	err = flock(far_end, LOCK_EX) ? -ENOLCK : start_waiting(lock);
	if (!err)
		return far_end;

	close(far_end);
err_close:
	close(lock->fd);
err_free:
	free(lock);
	return err;
}

/* Asks the kernel, as a lock's thread may not have heard of an exit yet. */
bool any_liveness_lock_is_held(void)
{
	const struct liveness_lock *lock;

	pthread_mutex_lock(&locks_mutex);
	LIST_FOREACH(lock, &locks, link)
		if (flock(lock->fd, LOCK_EX | LOCK_NB))
			break;
	pthread_mutex_unlock(&locks_mutex);
	return lock;
}
