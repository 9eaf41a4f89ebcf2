// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Once the daemon has died, its event files are at their end. This makes that
 * look as it does when Linux loses a device.
 */

/* This would turn the name defined here into another. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

int report_lost_daemon(void)
{
	static const char line[] =
		"mfhca: the fabric's daemon has ended, and its devices with it\n";
	static bool reported;
	int cancellation;

	if (__atomic_exchange_n(&reported, true, __ATOMIC_RELAXED))
		return EIO;
	/* The caller may hold the lock of a CQ. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	(void)!write(STDERR_FILENO, line, strlen(line));
	pthread_setcancelstate(cancellation, NULL);
	return EIO;
}

/* The mark keeps the event from being given twice, even by two processes. */
static __attribute__((noinline)) ssize_t read_at_end(int fd, void *data,
						     size_t size)
{
	const struct ib_uverbs_async_event_desc fatal = {
		.event_type = IBV_EVENT_DEVICE_FATAL,
	};
	struct stat status;
	int mark = REAL(fstat)(fd, &status) ? -1 : mark_of(status.st_mode);

	if (mark < 0 || mark >= MARK_NODE)
		return 0;
	errno = report_lost_daemon();
	if (mark != MARK_EVENTS || size != sizeof(fatal))
		return -1;
	set_mark(fd, MARK_SPENT_EVENTS);
	memcpy(data, &fatal, size);
	return size;
}

EXPORT ssize_t read(int fd, void *data, size_t size)
{
	ssize_t got = REAL(read)(fd, data, size);

	if (got || (size != sizeof(struct ib_uverbs_async_event_desc) &&
		    size != sizeof(struct ib_uverbs_comp_event_desc)))
		return got;
	return read_at_end(fd, data, size);
}
