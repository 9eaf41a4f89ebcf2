// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Preloaded into a daemon, this cuts its sockets' buffers as a kernel does
 * whose rmem_max and wmem_max have not been raised. A namespace cannot lower
 * those, and no result may depend on the host's.
 */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int stock_limit = 212992;

__attribute__((visibility("default"))) int setsockopt(int fd, int level,
						      int name,
						      const void *value,
						      socklen_t size)
{
	if (level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF) &&
	    size == sizeof(int) && *(const int *)value > stock_limit)
		value = &stock_limit;
	return syscall(SYS_setsockopt, fd, level, name, value, size);
}
