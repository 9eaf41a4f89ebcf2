// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <err.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <cmocka.h>

#include "far.h"

#define ARENA_SIZE (1UL << 30)
/* It is a multiple of any size of page. */
#define ALIGNMENT (1UL << 16)

bool on_wire, is_lossy;

static char *arena;
static size_t arena_used;

struct greeting {
	char *arena;
	intptr_t serve;
};

/* One of the descriptors that the rig has left open. */
static int inherited(const char *variable)
{
	return strtol(getenv(variable) ?: "-1", NULL, 10);
}

static void *map_arena(void *address, size_t offset, size_t size)
{
	void *pages = mmap(address, size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | (address ? MAP_FIXED_NOREPLACE : 0),
			   inherited("MFHCA_TEST_ARENA"), offset);

	if (pages == MAP_FAILED)
		err(1, "the memory that both fabrics' processes share");
	return pages;
}

/* No process has anything halfway up to its stack. */
static char *near_arena(void)
{
	const uintptr_t halfway = (uintptr_t)__builtin_frame_address(0) / 2;

	if (!arena)
		arena = map_arena((void *)(halfway & -ALIGNMENT), 0,
				  ARENA_SIZE);
	return arena;
}

void *far_alloc(size_t size)
{
	void *pages = near_arena() + arena_used;

	arena_used += (size + ALIGNMENT - 1) & -ALIGNMENT;
	assert_true(arena_used <= ARENA_SIZE);
	return pages;
}

bool far_owns(const void *pointer)
{
	return arena && (uintptr_t)pointer - (uintptr_t)arena < ARENA_SIZE;
}

void far_free_all(void)
{
	assert_int_equal(fallocate(inherited("MFHCA_TEST_ARENA"),
				   FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				   0, ARENA_SIZE),
			 0);
	arena_used = 0;
}

void *far_map_again(const void *pages, size_t size)
{
	return map_arena(NULL, (const char *)pages - arena, size);
}

intptr_t far_name_of(void *function)
{
	return (intptr_t)function - (intptr_t)far_name_of;
}

void *far_function(intptr_t name)
{
	return (void *)(name + (intptr_t)far_name_of);
}

int far_spawn(void (*serve)(int fd), pid_t *pid)
{
	const struct greeting greeting = { near_arena(), far_name_of(serve) };
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t size = sizeof(address);

	assert_int_equal(getsockname(inherited("MFHCA_TEST_DOOR"),
				     (struct sockaddr *)&address, &size),
			 0);
	assert_int_equal(connect(fd, (struct sockaddr *)&address, size), 0);
	assert_int_equal(send(fd, &greeting, sizeof(greeting), MSG_NOSIGNAL),
			 sizeof(greeting));
	assert_int_equal(recv(fd, pid, sizeof(*pid), 0), sizeof(*pid));
	return fd;
}

void order_rig(const char *order)
{
	const int fd = inherited("MFHCA_TEST_RIG");
	char done;

	assert_int_equal(send(fd, order, strlen(order), MSG_NOSIGNAL),
			 strlen(order));
	assert_int_equal(recv(fd, &done, sizeof(done), 0), sizeof(done));
}

static void become_far_process(int fd)
{
	const pid_t pid = getpid();
	struct greeting greeting;

	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* There is no test here that a failed assertion could end. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	if (recv(fd, &greeting, sizeof(greeting), 0) != sizeof(greeting))
		_exit(1);
	arena = map_arena(greeting.arena, 0, ARENA_SIZE);
	send(fd, &pid, sizeof(pid), MSG_NOSIGNAL);
	((void (*)(int))far_function(greeting.serve))(fd);
	_exit(0);
}

/*
 * It runs before the fixtures' constructors. The far copy never gets further,
 * and ends when the rig shuts the door.
 */
static __attribute__((constructor(101))) void take_side(void)
{
	const char *side = getenv("MFHCA_TEST_SIDE");
	int fd;

	on_wire = side;
	is_lossy = on_wire && getenv("MFHCA_TEST_LOSSY");
	if (!side || strcmp(side, "far") != 0)
		return;
	signal(SIGCHLD, SIG_IGN);
	while ((fd = accept4(inherited("MFHCA_TEST_DOOR"), NULL, NULL,
			     SOCK_CLOEXEC)) >= 0) {
		if (!fork())
			become_far_process(fd);
		close(fd);
	}
	_exit(0);
}
