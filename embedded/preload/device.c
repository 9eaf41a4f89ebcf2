// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Open devices: what they look like, and the commands written to them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>

#include "preload.h"

#define CARD_OF(status)                                                 \
	(S_ISFIFO((status)->st_mode) &&                                 \
			 (status)->st_mtim.tv_sec == DEVICE_FILE_MARK ? \
		 (int)(status)->st_mtim.tv_nsec :                       \
		 -1)

/* Defines a hook that shows an open device as the node that it stands for. */
#define STATUS_HOOK(name, type)                                               \
	EXPORT int name(int fd, struct type *status)                          \
	{                                                                     \
		int result = REAL(name)(fd, status);                          \
		int card = result ? -1 : CARD_OF(status);                     \
                                                                              \
		if (card >= 0) {                                              \
			status->st_mode = S_IFCHR | 0666;                     \
			status->st_rdev = makedev(UVERBS_MAJOR,               \
						  UVERBS_FIRST_MINOR + card); \
		}                                                             \
		return result;                                                \
	}

STATUS_HOOK(fstat, stat)
STATUS_HOOK(fstat64, stat64)

int device_identify(int fd, __u64 *file)
{
	struct stat status;

	if (REAL(fstat)(fd, &status))
		return -1;
	*file = status.st_ino;
	return CARD_OF(&status);
}

int device_open(unsigned int card, int flags)
{
	struct message message = { .type = REQUEST_OPEN, .value = card };
	int fd, error = session_call(&message, &fd);

	if (error) {
		errno = error;
		return -1;
	}
	if (!(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	return fd;
}

/* Adds what only this process can find out about a command's arguments. */
static void add_extras(struct message *message)
{
	const struct ib_uverbs_cmd_hdr *header = (void *)message->payload;
	const struct ib_uverbs_reg_mr *region = (void *)(header + 1);
	const struct ib_uverbs_create_cq *cq = (void *)(header + 1);

	if (header->command == IB_USER_VERBS_CMD_CREATE_CQ)
		device_identify(cq->comp_channel, &message->extras.channel);
	/* The daemon knows about rings. */
	if (header->command == IB_USER_VERBS_CMD_REG_MR &&
	    region->start - (unsigned long)session.bus.header >=
		    BUS_MEMORY_SIZE)
		message->extras.protection =
			range_protection(region->start, region->length);
}

static int run_command(__u64 file, const void *data, size_t size)
{
	struct message message = { .type = REQUEST_COMMAND,
				   .file = file,
				   .size = size };
	void *response;
	int fd, error;

	if (size > sizeof(message.payload))
		return EINVAL;
	memcpy(message.payload, data, size);
	/* If there is a response, its address follows the header. */
	response = (void *)(unsigned long)message.payload[1];
	add_extras(&message);

	error = session_call(&message, &fd);
	if (error || !message.size)
		return error;
	if (!response) {
		if (fd >= 0)
			close(fd);
		return EFAULT;
	}
	if (fd >= 0)
		memcpy(message.payload, &fd, sizeof(fd));
	memcpy(response, message.payload, message.size);
	return 0;
}

/* Out of line, so that an ordinary write() needs next to no stack. */
static __attribute__((noinline)) ssize_t write_refused(int fd, const void *data,
						       size_t size)
{
	__u64 file;
	int error = device_identify(fd, &file) < 0 ?
			    EBADF :
			    run_command(file, data, size);

	if (!error)
		return size;
	errno = error;
	return -1;
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	ssize_t written = REAL(write)(fd, data, size);

	return written < 0 && errno == EBADF ? write_refused(fd, data, size) :
					       written;
}

/* Signal handlers call write(), and must not be the first to look it up. */
static __attribute__((constructor)) void look_up_write(void)
{
	int saved_errno = errno;

	(void)!write(-1, "", 0);
	errno = saved_errno;
}

/* If the host's kernel answers here, libibverbs never looks into sysfs. */
EXPORT int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA &&
	    session_directory()) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return REAL(socket)(domain, type, protocol);
}
