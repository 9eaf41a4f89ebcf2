/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Counting semaphores, on those of POSIX. */
#ifndef MFHCA_LINUX_SEMAPHORE_H
#define MFHCA_LINUX_SEMAPHORE_H

#include <semaphore.h>

struct semaphore {
	sem_t count;
};

static inline void sema_init(struct semaphore *semaphore, int value)
{
	sem_init(&semaphore->count, 0, value);
}

static inline void down(struct semaphore *semaphore)
{
	while (sem_wait(&semaphore->count))
		; /* a signal */
}

static inline void up(struct semaphore *semaphore)
{
	sem_post(&semaphore->count);
}

#endif
