// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tethers. Each is a locked file. The kernel drops the lock with the last
 * descriptor or mapping of it, so at the latest on exit or exec, and a thread
 * here waits for that.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "internal.h"

struct tether {
	LIST_ENTRY(tether) link;
	int fd; /* the same file, opened apart */
	void (*released)(void *argument);
	void *argument;
};

static pthread_mutex_t tethers_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, tether) tethers;

static void *await_release(void *argument)
{
	struct tether *tether = argument;

	while (flock(tether->fd, LOCK_EX) && errno == EINTR)
		;
	tether->released(tether->argument);

	pthread_mutex_lock(&tethers_mutex);
	LIST_REMOVE(tether, link);
	pthread_mutex_unlock(&tethers_mutex);
	close(tether->fd);
	free(tether);
	daemon_count_user(-1);
	return NULL;
}

static int start_waiting(struct tether *tether)
{
	int err;

	pthread_mutex_lock(&tethers_mutex);
	err = daemon_start_thread(await_release, tether);
	if (!err) {
		LIST_INSERT_HEAD(&tethers, tether, link);
		daemon_count_user(1);
	}
	pthread_mutex_unlock(&tethers_mutex);
	return err;
}

int tether_create(void (*released)(void *argument), void *argument)
{
	struct tether *tether = malloc(sizeof(*tether));
	int far_end, err;

	if (!tether)
		return -ENOMEM;
	*tether = (struct tether){
		.fd = memfd_create("mfhca-tether", MFD_CLOEXEC),
		.released = released,
		.argument = argument,
	};
	if (tether->fd < 0) {
		err = -errno;
		goto err_free;
	}
	far_end = reopen(tether->fd, O_RDONLY);
	if (far_end < 0) {
		err = far_end;
		goto err_close;
	}
	err = flock(far_end, LOCK_EX) ? -ENOLCK : start_waiting(tether);
	if (!err)
		return far_end;

	close(far_end);
err_close:
	close(tether->fd);
err_free:
	free(tether);
	return err;
}

/* Asks the kernel, as a tether's thread may not have heard of an exit yet. */
bool any_tether_is_held(void)
{
	const struct tether *tether;

	pthread_mutex_lock(&tethers_mutex);
	LIST_FOREACH(tether, &tethers, link)
		if (flock(tether->fd, LOCK_EX | LOCK_NB))
			break;
	pthread_mutex_unlock(&tethers_mutex);
	return tether;
}
