// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Reading events. Once the daemon has died, its event files are at their end,
 * as are the completion channels of a card that has been removed. That must
 * look as it does when Linux loses a device.
 */

/* _FORTIFY_SOURCE would rename the function that is defined here. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

#define HINTS 4096

int report_lost_daemon(void)
{
	static bool reported;

	if (!__atomic_exchange_n(&reported, true, __ATOMIC_RELAXED))
		bus_report(
			NULL,
			"the fabric's daemon has ended, and its devices with it");
	return EIO;
}

/*
 * Gives the fatal event. A mark in the file's mode keeps it from being given
 * twice, even by two processes.
 */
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
	errno = !session.sw || bus_firmware_has_ended(&session.bus) ?
			report_lost_daemon() :
			EIO;
	if (mark != MARK_EVENTS || size != sizeof(fatal))
		return -1;
	set_mark(fd, MARK_SPENT_EVENTS);
	memcpy(data, &fatal, size);
	return size;
}

static __u32 count_rewrites(void)
{
	return session.sw && !bus_firmware_has_ended(&session.bus) ?
		       session.bus.header->event_rewrites :
		       0;
}

/* An empty file may have an event that the daemon is about to put back. */
static ssize_t read_event(int fd, void *data, size_t size)
{
	for (;;) {
		const __u32 before = count_rewrites();
		const ssize_t got = REAL(read)(fd, data, size);

		if (got >= 0 || errno != EAGAIN ||
		    (before % 2 == 0 && before == count_rewrites()))
			return got;
		sched_yield();
	}
}

static __attribute__((noinline)) bool fault_fires(int fd)
{
	struct stat status;
	const int mark = REAL(fstat)(fd, &status) ? -1 :
						    mark_of(status.st_mode);
	int error = 0;

	if (mark == MARK_CHANNEL)
		error = injected_error("ibv_get_cq_event", 0);
	else if (mark == MARK_EVENTS)
		error = injected_error("ibv_get_async_event", 0);
	if (error)
		errno = error;
	return error;
}

/* Hints, by descriptor, that spare every other read() a look at its file. */
static atomic_bool may_have_events[HINTS];

void expect_events(int fd)
{
	may_have_events[fd % HINTS] = true;
}

/* As in Linux, a read gives one event, and needs room for it. */
static __attribute__((noinline)) bool fit_to_event(int fd, size_t *size)
{
	struct stat status;
	const int mark = REAL(fstat)(fd, &status) ? -1 :
						    mark_of(status.st_mode);
	const size_t one = mark == MARK_CHANNEL ?
				   sizeof(struct ib_uverbs_comp_event_desc) :
				   sizeof(struct ib_uverbs_async_event_desc);

	if (mark != MARK_CHANNEL && mark != MARK_EVENTS) {
		may_have_events[fd % HINTS] = false;
		return true;
	}
	if (*size < one) {
		errno = EINVAL;
		return false;
	}
	*size = one;
	return true;
}

EXPORT ssize_t read(int fd, void *data, size_t size)
{
	ssize_t got;

	/* libibverbs' read of a channel is on the data path. */
	if (size != sizeof(struct ib_uverbs_comp_event_desc) && fd >= 0 &&
	    may_have_events[fd % HINTS] && !fit_to_event(fd, &size))
		return -1;
	if (uses_umad && is_umad(fd))
		return umad_read(fd, data, size);
	if (size != sizeof(struct ib_uverbs_async_event_desc) &&
	    size != sizeof(struct ib_uverbs_comp_event_desc))
		got = REAL(read)(fd, data, size);
	else if (session.sw && card_may_have_rules(session.sw) &&
		 fault_fires(fd))
		return -1;
	else
		got = read_event(fd, data, size) ?: read_at_end(fd, data, size);
	/* A umad file that another process has opened gives itself away. */
	if (got == 1 && *(__u8 *)data == READABLE_BYTE && is_umad(fd))
		return umad_read(fd, data, size);
	return got;
}

/* What read() means under _FORTIFY_SOURCE. */
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
EXPORT ssize_t __read_chk(int fd, void *data, size_t size, size_t room)
{
	return size > room ? REAL(__read_chk)(fd, data, size, room) :
			     read(fd, data, size);
}
