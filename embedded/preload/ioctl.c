// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The ioctls that concern us. An open device is a pipe, which knows none. */
#include <errno.h>
#include <linux/userfaultfd.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "preload.h"

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	/* The kernel ignores the upper half, which an int's sign may fill. */
	const unsigned int command = request;
	const int saved_errno = errno;
	va_list arguments;
	int result, error;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (command == UFFDIO_API)
		expect_userfaultfd();
	if (command == RDMA_VERBS_IOCTL)
		return uverbs_ioctl(fd, argument);
	result = REAL(ioctl)(fd, request, argument);
	if (result != -1 || errno != ENOTTY)
		return result;
	error = umad_ioctl(fd, command, argument);
	errno = error ?: saved_errno;
	return error ? -1 : 0;
}
