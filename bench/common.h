/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the benchmark programs share. Each prints its figures on one line. */
#ifndef MFHCA_BENCH_COMMON_H
#define MFHCA_BENCH_COMMON_H

#include <errno.h>
#include <error.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define require(condition)                                 \
	do {                                               \
		if (!(condition)) {                        \
			error(0, errno, "%s", #condition); \
			exit(1);                           \
		}                                          \
	} while (0)

struct mode {
	const char *name;
	void (*run)(size_t size, unsigned long count);
};

/* Takes "MODE SIZE COUNT". @modes ends with an empty entry. */
int run_mode(const struct mode *modes, int argc, char **argv);

double seconds(clockid_t clock);
#define now() seconds(CLOCK_MONOTONIC)

/* Written once, as perftest's buffers are. */
void *map_buffer(size_t size, bool shared);

/* Keeps this thread on the n-th of the program's processors. */
void pin(unsigned int n);

struct peer {
	pid_t pid; /* of the other process */
	bool is_child;
	int socket;
};

/* Forks, and pins the two apart. The child dies with its parent. */
struct peer split(void);
/* Swaps @data for the peer's, and so also waits for the peer. */
void exchange(const struct peer *peer, void *data, size_t size);

/*
 * Both processes call this. @tell makes the peer's @word hold a value, with
 * the help of the peer's calls of @poll, if there is one. The parent prints the
 * median of half a round trip, in microseconds.
 */
void ping_pong(const struct peer *peer, const volatile uint64_t *word,
	       void (*tell)(uint64_t value), void (*poll)(void),
	       unsigned long count);

#endif
