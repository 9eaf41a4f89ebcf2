// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The lock on all that this process knows of its memory. */
#include <errno.h>

#include "memory.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static __thread __attribute__((tls_model("initial-exec"))) struct {
	unsigned int depth;
	int saved_errno;
} thread;

void lock_memory(void)
{
	hold_interruptions();
	if (thread.depth++)
		return;
	thread.saved_errno = errno;
	pthread_mutex_lock(&mutex);
}

void unlock_memory(void)
{
	if (!--thread.depth) {
		pthread_mutex_unlock(&mutex);
		errno = thread.saved_errno;
	}
	allow_interruptions();
}
