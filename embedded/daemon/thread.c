// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A daemon has several threads for each process, so their stacks are small. */
#include "internal.h"

#define STACK_SIZE (512U << 10)

int thread_start_detached(void *(*function)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	error = pthread_create(&thread, &attributes, function, argument);
	pthread_attr_destroy(&attributes);
	return -error;
}
