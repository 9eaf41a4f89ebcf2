// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the machine can do between two processes, with no verbs at all. */
#include <fcntl.h>
#include <sys/uio.h>

#include "common.h"

#define BATCH 32

static struct peer peer;
static uint64_t *words; /* at the same address in both processes */
static int peer_memory;

/* Prints messages per second. */
static void write_in_batches(size_t size, unsigned long count, int batch)
{
	char *buffer = map_buffer(size * batch, false);
	struct iovec pieces[BATCH];
	double start = 0;

	peer = split();
	memset(buffer, 1 + peer.is_child, size * batch);
	for (int i = 0; i < batch; i++)
		pieces[i] = (struct iovec){ buffer + i * size, size };
	exchange(&peer, &start, sizeof(start));
	if (!peer.is_child) {
		start = now();
		for (unsigned long i = 0; i < count; i += batch)
			require(process_vm_writev(peer.pid, pieces, batch,
						  pieces, batch,
						  0) == (ssize_t)size * batch);
		printf("%.1f\n", count / (now() - start));
	}
	exchange(&peer, &start, sizeof(start));
}

static void write_singly(size_t size, unsigned long count)
{
	write_in_batches(size, count, 1);
}

static void write_batches(size_t size, unsigned long count)
{
	write_in_batches(size, count, BATCH);
}

static void copy(size_t size, unsigned long count)
{
	void *from = map_buffer(size, true), *to = map_buffer(size, true);
	double start = now();

	for (unsigned long i = 0; i < count; i++) {
		memcpy(to, from, size);
		/* Keeps the compiler from merging the copies. */
		__asm__ volatile("" : : "r"(to) : "memory");
	}
	printf("%.1f\n", count / (now() - start));
}

static void tell_by_writev(uint64_t value)
{
	struct iovec from = { &value, sizeof(value) };
	struct iovec to = { words, sizeof(value) };

	require(process_vm_writev(peer.pid, &from, 1, &to, 1, 0) > 0);
}

static void tell_by_pwrite(uint64_t value)
{
	require(pwrite(peer_memory, &value, sizeof(value), (uintptr_t)words) >
		0);
}

static void ping_pong_privately(void (*tell)(uint64_t value),
				unsigned long count)
{
	char path[32];

	words = map_buffer(sizeof(*words), false);
	peer = split();
	*words = 0;
	exchange(&peer, path, 1);
	snprintf(path, sizeof(path), "/proc/%d/mem", peer.pid);
	peer_memory = open(path, O_WRONLY);
	require(peer_memory >= 0);
	ping_pong(&peer, words, tell, NULL, count);
}

static void writev_ping_pong(size_t size, unsigned long count)
{
	ping_pong_privately(tell_by_writev, count);
}

static void pwrite_ping_pong(size_t size, unsigned long count)
{
	ping_pong_privately(tell_by_pwrite, count);
}

/* Each side watches a cache line of its own, as with two verbs buffers. */
static volatile uint64_t *line_of(bool child)
{
	return words + child * 32;
}

static void tell_by_store(uint64_t value)
{
	*line_of(!peer.is_child) = value;
}

static void store_ping_pong(size_t size, unsigned long count)
{
	words = map_buffer(getpagesize(), true);
	peer = split();
	ping_pong(&peer, line_of(peer.is_child), tell_by_store, NULL, count);
}

/* Prints the mean of a whole round trip in microseconds, as pingpongs do. */
static void pipe_ping_pong(size_t size, unsigned long count)
{
	char *message = map_buffer(size, false);
	int there[2], back[2];
	double start;

	require(!pipe(there) && !pipe(back));
	peer = split();
	exchange(&peer, message, 1);
	start = now();
	for (unsigned long i = 0; i < count; i++) {
		if (!peer.is_child)
			require(write(there[1], message, size) > 0);
		require(read(peer.is_child ? there[0] : back[0], message,
			     size) == (ssize_t)size);
		if (peer.is_child)
			require(write(back[1], message, size) > 0);
	}
	if (!peer.is_child)
		printf("%.4f\n", (now() - start) * 1e6 / count);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "writev", write_singly },
		{ "writev-batches", write_batches },
		{ "memcpy", copy },
		{ "writev-ping-pong", writev_ping_pong },
		{ "pwrite-ping-pong", pwrite_ping_pong },
		{ "store-ping-pong", store_ping_pong },
		{ "pipe-ping-pong", pipe_ping_pong },
		{},
	};

	return run_mode(modes, argc, argv);
}
