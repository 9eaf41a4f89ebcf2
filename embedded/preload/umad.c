// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Reading and writing MADs, and the ioctls for their agents. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <rdma/ib_user_mad.h>

#include "preload.h"

atomic_bool uses_umad;

static bool identify(int fd, __u64 *file)
{
	const int saved_errno = errno;
	const bool found = device_identify(fd, file) >= NODE_UMAD;

	errno = saved_errno;
	if (found)
		uses_umad = true;
	return found;
}

bool is_umad(int fd)
{
	return identify(fd, &(__u64){ 0 });
}

/* For a MAD that is too long for a message. One of @in and @out is NULL. */
static int call_with_file(struct message *message, const void *in, void *out,
			  size_t size)
{
	int fd, error;

	hold_interruptions();
	fd = memfd_create("mad", MFD_CLOEXEC);
	if (fd < 0)
		error = errno;
	else if (in && pwrite(fd, in, size, 0) != (ssize_t)size)
		error = errno == EFAULT ? EFAULT : ENOMEM;
	else
		error = session_call(message, fd, NULL);
	if (!error && out && !message->size &&
	    pread(fd, out, message->value, 0) != (ssize_t)message->value)
		error = EFAULT;
	if (fd >= 0)
		close(fd);
	allow_interruptions();
	return error;
}

int umad_write(struct message *message, const void *data, size_t size)
{
	if (size > sizeof(message->payload)) {
		message->size = 0;
		return call_with_file(message, data, NULL, size);
	}
	if (size && !can_access(data, size, false))
		return EFAULT;
	if (size)
		memcpy(message->payload, data, size);
	return session_call(message, -1, NULL);
}

/* Returns the size, or a negative errno. */
static ssize_t take_mad(__u64 file, void *data, size_t size)
{
	const struct message request = { .type = REQUEST_UMAD_READ,
					 .file = file,
					 .value = size };
	struct message message = request;
	int error = session_call(&message, -1, NULL);

	if (error == EMSGSIZE) {
		message = request;
		error = call_with_file(&message, NULL, data, size);
	}
	if (!error || error == ENOSPC)
		memcpy(data, message.payload, message.size);
	return error ? -error : (ssize_t)message.value;
}

/*
 * The daemon puts the pipe's byte right after each request. So reading that
 * waits as the kernel does, with regard to O_NONBLOCK, signals and
 * cancellation.
 */
ssize_t umad_read(int fd, void *data, size_t size)
{
	ssize_t got;
	__u64 file = 0;
	char byte;

	/* What does not fit a message is copied by the kernel. */
	if (!can_access(data, MIN(size, MESSAGE_PAYLOAD), true)) {
		errno = EFAULT;
		return -1;
	}
	identify(fd, &file);
	while ((got = take_mad(file, data, size)) == -EAGAIN)
		if (REAL(read)(fd, &byte, 1) < 0)
			return -1;
	if (got >= 0)
		return got;
	errno = (int)-got;
	return -1;
}

int umad_ioctl(int fd, unsigned int command, void *argument)
{
	struct message message = { .type = REQUEST_UMAD_IOCTL,
				   .value = command,
				   .size = _IOC_SIZE(command) };
	const size_t size = message.size;
	int error;

	if ((command != IB_USER_MAD_REGISTER_AGENT &&
	     command != IB_USER_MAD_REGISTER_AGENT2 &&
	     command != IB_USER_MAD_UNREGISTER_AGENT &&
	     command != IB_USER_MAD_ENABLE_PKEY) ||
	    !identify(fd, &message.file))
		return ENOTTY;
	if (size && !can_access(argument, size, _IOC_DIR(command) & _IOC_READ))
		return EFAULT;
	if (size)
		memcpy(message.payload, argument, size);
	error = session_call(&message, -1, NULL);
	/* A refusal may say which flags there are. */
	if (_IOC_DIR(command) & _IOC_READ && message.size == size)
		memcpy(argument, message.payload, size);
	return error;
}
