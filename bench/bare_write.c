// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The floor for a WRITE between two processes: a bare process_vm_writev loop.
 * Prints MiB/s. The buffers are set up as perftest's are: written once, and
 * used again for every message.
 */
#include <errno.h>
#include <error.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	size_t size = argc == 3 ? strtoul(argv[1], NULL, 0) : 0;
	unsigned long count = argc == 3 ? strtoul(argv[2], NULL, 0) : 0;
	struct iovec buffer = { .iov_len = size };
	int ready[2], failure = 0;
	double start, seconds;
	pid_t peer;
	char byte;

	if (!size || !count)
		error(2, 0, "usage: bare_write BYTES COUNT");
	buffer.iov_base = aligned_alloc(getpagesize(), size);
	if (!buffer.iov_base || pipe(ready))
		error(1, errno, "cannot set up");
	peer = fork();
	if (peer < 0)
		error(1, errno, "cannot fork");
	memset(buffer.iov_base, peer ? 1 : 2, size);
	close(ready[1]);
	if (!peer)
		return pause();
	if (read(ready[0], &byte, 1) < 0)
		failure = errno;

	start = now();
	for (unsigned long i = 0; i < count && !failure; i++)
		if (process_vm_writev(peer, &buffer, 1, &buffer, 1, 0) !=
		    (ssize_t)size)
			failure = errno ?: EIO;
	seconds = now() - start;

	kill(peer, SIGKILL);
	waitpid(peer, NULL, 0);
	free(buffer.iov_base);
	if (failure)
		error(1, failure, "cannot write to the peer");
	printf("%.1f\n", (double)size * count / (1 << 20) / seconds);
	return 0;
}
