// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Opening devices, and writing commands to them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

#define ISSM_RETRY_US 20000

/* The daemon cannot enter our network namespace, so it gets a socket there. */
static int ask_to_open(unsigned int node, int *fd)
{
	struct message message = { .type = REQUEST_OPEN, .value = node };
	const __u64 netns = current_netns();
	int rtnetlink = -1, error = session_call(NULL, -1, NULL);

	if (!error && node == NODE_CM)
		error = injected_error("rdma_create_event_channel", 0);
	if (error)
		return error;
	hold_interruptions();
	if (netns && netns != session.bus.header->netns) {
		message.extras.netns = netns;
		rtnetlink = open_rtnetlink();
	}
	error = rtnetlink == -EMFILE ? EMFILE :
				       session_call(&message, rtnetlink, fd);
	if (rtnetlink >= 0)
		close(rtnetlink);
	allow_interruptions();
	return error;
}

/* Of this thread's last attempt to open a device, or zero. */
static __thread int open_error __attribute__((tls_model("initial-exec")));

/*
 * When a node cannot be opened, libibverbs and librdmacm wait five seconds for
 * udev to make another here, and then report the errno of that. None will come.
 */
EXPORT int inotify_add_watch(int fd, const char *path, uint32_t events)
{
	if (open_error && path && !strcmp(path, "/dev/char/")) {
		errno = open_error;
		open_error = 0;
		return -1;
	}
	REDIRECT(AT_FDCWD, path);
	return REAL(inotify_add_watch)(fd, path, events);
}

int device_open(unsigned int node, int flags)
{
	int fd = -1, error = ask_to_open(node, &fd);

	/* A port has one subnet manager at a time, and the next one waits. */
	while (error == EAGAIN && node >= NODE_ISSM && !(flags & O_NONBLOCK))
		error = usleep(ISSM_RETRY_US) ? errno : ask_to_open(node, &fd);
	open_error = error;
	/* The errno would not tell that the daemon may be the one. */
	if (error == EMFILE && session.joined)
		dprintf(STDERR_FILENO, "mfhca: cannot open a device: %s\n",
			protocol_strerror(error));
	if (error) {
		errno = error;
		return -1;
	}
	/* The owner goes wherever the file does; cm_command() looks at it. */
	if (node == NODE_CM)
		fcntl(fd, F_SETOWN, getpid());
	if (node >= NODE_UMAD)
		uses_umad = true;
	if (!(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	if (flags & O_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	return fd;
}

bool name_descriptor(struct message *message, int fd)
{
	struct stat status;

	if (fd < 0 || REAL(fstat)(fd, &status))
		return false;
	message->extras.named_device = status.st_dev;
	message->extras.named_inode = status.st_ino;
	return true;
}

void add_credentials(struct command_extras *extras)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	syscall(SYS_capget, &header, sets);
	getrlimit(RLIMIT_MEMLOCK, &limit);
	extras->capabilities = (__u64)sets[1].effective << 32 |
			       sets[0].effective;
	extras->lock_limit = limit.rlim_cur;
}

/* Out of line, so that an ordinary write() needs next to no stack. */
static __attribute__((noinline)) int run_command(int fd, const void *data,
						 size_t size)
{
	struct message message = { .type = REQUEST_COMMAND, .size = size };
	int node = device_identify(fd, &message.file), error;

	if (node < 0)
		return EBADF;
	if (node >= NODE_UMAD)
		return umad_write(&message, data, size);
	if (size > sizeof(message.payload))
		return EINVAL;
	if (!can_access(data, size, false))
		return EFAULT;
	memcpy(message.payload, data, size);
	if (node == NODE_CM)
		return cm_command(&message, fd);
	hold_interruptions();
	error = uverbs_command(&message, node);
	allow_interruptions();
	return error;
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
	const int saved_errno = errno;
	ssize_t written = REAL(write)(fd, data, size);
	int error;

	if (written >= 0 || errno != EBADF)
		return written;
	error = run_command(fd, data, size);
	/* librdmacm cleans up with commands before it returns a failure. */
	errno = error ?: saved_errno;
	return error ? -1 : (ssize_t)size;
}
