// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Two processes allocate, transfer, check and free, through a library that
 * caches registrations. Addresses come round again, so a cache that has missed
 * an unmapping moves the wrong pages.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache.h"

#define ROUNDS	    24
#define SMALLEST    (64 << 10)
#define OWN_MAPPING (512 << 10) /* from this size on, in malloc() */
/* A leak of one kind's buffers would be more than twice this. */
#define MOST_GROWTH (6 << 20)

static int peer;
static bool is_first;
static uint64_t *buffer;
static unsigned int registrations; /* of the buffer */

static void count_registration(const char *start, size_t length)
{
	registrations += start <= (char *)buffer &&
			 (char *)buffer < start + length;
}

void *ibv_reg_mr(void *pd, void *start, size_t length, int access)
{
	typeof(&ibv_reg_mr) next = dlsym(RTLD_NEXT, __func__);

	count_registration(start, length);
	return next(pd, start, length, access);
}

void *ibv_reg_mr_iova2(void *pd, void *start, size_t length, uint64_t iova,
		       unsigned int access)
{
	typeof(&ibv_reg_mr_iova2) next = dlsym(RTLD_NEXT, __func__);

	count_registration(start, length);
	return next(pd, start, length, iova, access);
}

static void *get_aligned(size_t size)
{
	void *memory;

	NEED(!posix_memalign(&memory, getpagesize(), size));
	return memory;
}

static void *map(void *place, size_t size, int flags)
{
	void *memory = mmap(place, size, PROT_READ | PROT_WRITE,
			    flags | MAP_ANONYMOUS, -1, 0);

	NEED(memory != MAP_FAILED);
	return memory;
}

static void *get_private(size_t size)
{
	return map(NULL, size, MAP_PRIVATE);
}

static void *get_shared(size_t size)
{
	return map(NULL, size, MAP_SHARED);
}

static void put_allocation(void *memory, size_t size)
{
	(void)size;
	free(memory);
}

static void put_mapping(void *memory, size_t size)
{
	NEED(!munmap(memory, size));
}

static void *discard(void *memory, size_t size)
{
	NEED(!madvise(memory, size, MADV_DONTNEED));
	await_monitor();
	return memory;
}

static void *reallocate(void *memory, size_t size)
{
	return realloc(realloc(memory, 2 * size), size);
}

/* Not by MREMAP_FIXED, whose argument UCX 1.13 drops. */
static void *remap(void *memory, size_t size)
{
	void *grown = mremap(memory, size, 2 * size, MREMAP_MAYMOVE);

	/* After ibv_fork_init(), a region may split a mapping in two. */
	if (grown == MAP_FAILED && errno == EFAULT)
		return memory;
	NEED(grown != MAP_FAILED && mremap(grown, 2 * size, size, 0) == grown);
	return grown;
}

static void *replace(void *memory, size_t size)
{
	put_mapping(memory, size);
	/* A hint, as a library's thread may have taken the place meanwhile. */
	return map(memory, size, MAP_SHARED);
}

static const struct kind {
	const char *name;
	void *(*get)(size_t size);
	void *(*changes[2])(void *memory, size_t size);
	void (*put)(void *memory, size_t size);
} kinds[] = {
	{ "malloc", malloc, { reallocate, reallocate }, put_allocation },
	{ "posix_memalign",
	  get_aligned,
	  { discard, reallocate },
	  put_allocation },
	{ "private mmap", get_private, { discard, remap }, put_mapping },
	{ "shared mmap", get_shared, { replace, remap }, put_mapping },
};

static void transfer(size_t size, bool sends)
{
	static uint64_t serial;
	const size_t words = size / sizeof(*buffer);

	serial += 1ULL << 32;
	if (sends) {
		for (size_t i = 0; i < words; i++)
			buffer[i] = serial + i;
		send_buffer(buffer, size);
		return;
	}
	receive_buffer(buffer, size);
	for (size_t i = 0; i < words; i++)
		NEED(buffer[i] == serial + i);
}

/* One side registers memory that it has never touched. */
static void run_round(const struct kind *kind, unsigned int round)
{
	const size_t size = SMALLEST << round / 2 % 6;
	const bool sends = is_first == round % 2;
	unsigned int before;

	buffer = kind->get(size);
	transfer(size, sends);
	before = registrations;
	transfer(size, sends);
	NEED(registrations == before);
	if (round >= ROUNDS / 2) {
		buffer = kind->changes[round % 3 == 0](buffer, size);
		transfer(size, !sends);
	}
	kind->put(buffer, size);
}

static long status_bytes(const char *field)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[500];

	do
		NEED(fgets(line, sizeof(line), status));
	while (strncmp(line, field, strlen(field)) != 0);
	fclose(status);
	return strtol(line + strlen(field), NULL, 10) << 10;
}

/* A file may keep pages that nobody maps. */
static long bytes_in_unlinked_files(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const struct dirent *entry;
	struct stat file;
	long bytes = 0;

	while ((entry = readdir(descriptors)))
		if (!fstatat(dirfd(descriptors), entry->d_name, &file, 0) &&
		    S_ISREG(file.st_mode) && !file.st_nlink)
			bytes += file.st_blocks * 512;
	closedir(descriptors);
	return bytes;
}

static long bytes_in_use(void)
{
	return status_bytes("RssAnon:") + status_bytes("RssShmem:") +
	       bytes_in_unlinked_files();
}

static void meet_peer(void)
{
	char byte = 0;

	NEED(send(peer, &byte, 1, 0) == 1);
	while (recv(peer, &byte, 1, MSG_DONTWAIT) < 0) {
		poll_library();
		sched_yield();
	}
}

/* The transfer has the cache drop what it has put off dropping. */
static long settled_bytes(void)
{
	buffer = get_private(SMALLEST);
	transfer(SMALLEST, is_first);
	transfer(SMALLEST, !is_first);
	put_mapping(buffer, SMALLEST);
	meet_peer();
	return bytes_in_use();
}

static void run_kind(const struct kind *kind)
{
	const long before = settled_bytes();
	long growth;

	registrations = 0;
	for (unsigned int round = 0; round < ROUNDS; round++)
		run_round(kind, round);
	NEED(registrations);
	growth = settled_bytes() - before;
	printf("%s: grew by %ld KiB\n", kind->name, growth / 1024);
	NEED(growth < MOST_GROWTH);
}

static void await_child(int signal)
{
	int status;

	(void)signal;
	if (wait(&status) > 0 && status)
		_exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	int sockets[2];
	pid_t child;

	NEED(argc == 2 && !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
	signal(SIGCHLD, await_child);
	child = fork();
	NEED(child >= 0);
	is_first = child;
	peer = sockets[is_first];
	close(sockets[!is_first]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(120);
	setlinebuf(stdout);
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);

	connect_to_peer(peer, is_first, argv[1]);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		run_kind(&kinds[i]);
	meet_peer();
	await_child(0);
	_exit(EXIT_SUCCESS);
}
