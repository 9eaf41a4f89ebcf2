// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Writes an event into a completion channel, which is a pipe. The channel's
 * number is the daemon's descriptor of it, and its identity is the inode.
 *
 * A process copies that descriptor for each event. One that it kept would keep
 * the pipe from its end when the daemon dies, and the reader asleep for ever.
 * The descriptor is open for reading too, so no write raises SIGPIPE.
 *
 * The calls are raw, as the C library's could cancel a thread that holds the
 * card's locks.
 */
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bus.h"

static bool write_record(int fd, __u64 record)
{
	return syscall(SYS_write, fd, &record, sizeof(record)) > 0;
}

/*
 * Refuses a new descriptor that has the number of a closed stream, as whatever
 * the program prints there would go into the channel.
 */
static int refuse_stream(int fd)
{
	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	syscall(SYS_close, fd);
	errno = EPERM;
	return -1;
}

/* Returns -1 and sets errno on failure. */
static int daemon_pidfd(struct bus *bus)
{
	int known = bus->daemon_pidfd, fd;

	if (known >= 0)
		return known;
	fd = refuse_stream(syscall(SYS_pidfd_open, bus->header->pid, 0));
	/* Another thread may have been quicker. */
	if (fd < 0 ||
	    atomic_compare_exchange_strong(&bus->daemon_pidfd, &known, fd))
		return fd;
	syscall(SYS_close, fd);
	return known;
}

static bool write_through_copy(struct bus *bus, __u32 channel, __u64 inode,
			       __u64 record)
{
	const int pidfd = daemon_pidfd(bus);
	const int fd = pidfd < 0 ? -1 :
				   refuse_stream(syscall(SYS_pidfd_getfd, pidfd,
							 channel, 0));
	struct stat status;
	bool is_written = false;

	if (fd < 0 && errno != EBADF) {
		if (errno == EPERM || errno == ENOSYS)
			bus->leaves_events = true;
		return false;
	}
	/* The program may have closed the pidfd, and reused its number. */
	if (fd >= 0 && !syscall(SYS_fstat, fd, &status) &&
	    S_ISFIFO(status.st_mode) && status.st_ino == inode)
		is_written = write_record(fd, record);
	else
		bus->daemon_pidfd = -1;
	if (fd >= 0)
		syscall(SYS_close, fd);
	return is_written;
}

bool bus_notify(struct card_host *host, __u32 channel, __u64 inode,
		__u64 record)
{
	struct bus *bus = (struct bus *)host;
	const int saved_errno = errno;
	const bool is_written =
		host->id == BUS_SPACES ?
			write_record(channel, record) :
			!bus->leaves_events &&
				write_through_copy(bus, channel, inode, record);

	errno = saved_errno;
	return is_written;
}
