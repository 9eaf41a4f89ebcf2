/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What cache_loop.c needs of a library that caches registrations. */
#ifndef MFHCA_TESTS_APPS_CACHE_H
#define MFHCA_TESTS_APPS_CACHE_H

#include <error.h>
#include <stdbool.h>
#include <stdlib.h>

#define NEED(condition)                                                   \
	((condition) ? (void)0 :                                          \
		       error_at_line(EXIT_FAILURE, 0, __FILE__, __LINE__, \
				     "not true: %s", #condition))

/* @peer is a socket of packets. The first process may listen at @address. */
void connect_to_peer(int peer, bool is_first, const char *address);
/* These return once the buffer is the caller's again. */
void send_buffer(void *buffer, size_t size);
void receive_buffer(void *buffer, size_t size);
/* Returns once the library has done with each change of memory so far. */
void await_monitor(void);
/* Makes progress once, without waiting. */
void poll_library(void);

#endif
