// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Maps the fabric's shared memory into a process, wakes the service thread, and
 * keeps the liveness mutexes that tell who is still there.
 */
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bus.h"

#define NS_PER_SECOND 1000000000
#define VIEWS_SIZE    (BUS_SHARES * sizeof(struct bus_view))

static struct bus *to_bus(struct card_host *host)
{
	return (struct bus *)host;
}

/* A raw call takes little stack, and cancels no thread that holds a lock. */
void bus_report(struct card_host *host, const char *message)
{
	const struct iovec parts[] = { { "mfhca: ", strlen("mfhca: ") },
				       { (char *)message, strlen(message) },
				       { "\n", 1 } };

	syscall(SYS_writev, STDERR_FILENO, parts,
		sizeof(parts) / sizeof(*parts));
}

/* A futex, as a program may close any descriptor. */
static void wake(struct card_host *host)
{
	struct bus_header *header = to_bus(host)->header;

	/*
	 * The store of service_wanted before the load of service_sleeps;
	 * bus_await_wake() has them the other way round.
	 */
	header->service_wanted = true;
	if (header->service_sleeps)
		syscall(SYS_futex, &header->service_wanted, FUTEX_WAKE, 1);
}

void bus_await_wake(struct bus *bus, __u64 due)
{
	const struct timespec until = { due / NS_PER_SECOND,
					due % NS_PER_SECOND };
	_Atomic __u32 *wanted = &bus->header->service_wanted;

	bus->header->service_sleeps = true;
	syscall(SYS_futex, wanted, FUTEX_WAIT_BITSET, false,
		due == CARD_NEVER ? NULL : &until, NULL,
		FUTEX_BITSET_MATCH_ANY);
	bus->header->service_sleeps = false;
	/* An exchange, so that what each waker wrote before is seen after. */
	atomic_exchange(wanted, false);
}

static void init_liveness_mutex(pthread_mutex_t *liveness_mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(liveness_mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

void bus_start_firmware(struct bus *bus)
{
	bus->header->pid = getpid();
	bus->header->pid_namespace = bus->pid_namespace;
	/* Under Yama, programs could not use pidfd_getfd() otherwise. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	init_liveness_mutex(&bus->header->firmware_liveness_mutex);
	pthread_mutex_lock(&bus->header->firmware_liveness_mutex);
}

void bus_init_process(struct bus_process *process,
		      const struct bus_identity *identity)
{
	process->identity = *identity;
	process->heir = 0;
	process->released_pins = 0;
	process->lanes = 0;
	init_liveness_mutex(&process->liveness_mutex);
}

void bus_end_process(struct bus_process *process)
{
	__atomic_store_n(&process->identity.pid, 0, __ATOMIC_RELEASE);
	/*
	 * The kernel leaves the mutex alone if a later thread has called exec.
	 */
	__atomic_store_n(&process->liveness_mutex.__data.__lock,
			 FUTEX_OWNER_DIED, __ATOMIC_RELAXED);
}

void bus_hold_liveness_mutex(struct bus *bus)
{
	pthread_mutex_t *liveness_mutex =
		&bus->header->processes[bus->host.id].liveness_mutex;

	if (!bus_is_alive(bus, bus->host.id) &&
	    pthread_mutex_trylock(liveness_mutex) == EOWNERDEAD)
		pthread_mutex_consistent(liveness_mutex);
}

__u64 bus_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

/* A forked child has its parent's files, but not its views or its threads. */
static void note_process(struct bus *bus)
{
	bus->pid_namespace = bus_pid_namespace();
	for (unsigned int i = 0; i < BUS_MEMORY_FILES; i++)
		pthread_rwlock_init(&bus->memory_files[i].lock, NULL);
	bus_forget_views(bus);
}

static int has_name(struct dl_phdr_info *library, size_t size, void *name)
{
	return !!strstr(library->dlpi_name, name);
}

/*
 * Valgrind's search for leaks would bring every page into being, but it skips
 * what is only writable. The processor lets us read such memory all the same.
 */
static int choose_protection(void)
{
	return dl_iterate_phdr(has_name, "/vgpreload_memcheck") ?
		       PROT_WRITE :
		       PROT_READ | PROT_WRITE;
}

int bus_map(struct bus *bus, int memory_fd, const struct bus_ops *ops)
{
	const int protection = choose_protection();
	void *page = mmap(NULL, 1, protection, MAP_SHARED | MAP_NORESERVE,
			  memory_fd, 0);
	void *memory, *views;

	if (page == MAP_FAILED)
		return errno;
	/* Mapped whole, it would all be locked after mlockall(MCL_FUTURE). */
	syscall(SYS_munlock, page, 1);
	memory = mremap(page, 1, BUS_MEMORY_SIZE, MREMAP_MAYMOVE);
	if (memory == MAP_FAILED) {
		munmap(page, 1);
		return ENOMEM;
	}
	views = mmap(NULL, VIEWS_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (views == MAP_FAILED) {
		munmap(memory, BUS_MEMORY_SIZE);
		return ENOMEM;
	}
	/* Dumping would bring every page into being. */
	madvise(memory, BUS_MEMORY_SIZE, MADV_DONTDUMP);

	*bus = (struct bus){
		.host.shared = { .size = BUS_MEMORY_SIZE,
				 .cpu = (unsigned long)memory },
		.host.resolve = bus_resolve,
		.host.may_bounce = bus_may_bounce,
		.host.identify = bus_identify,
		.host.transfer = bus_transfer,
		.host.probe = ops->accessible ? bus_probe : NULL,
		.host.write_back = ops->write_back,
		.host.wake = wake,
		.host.notify = bus_notify,
		.host.report = bus_report,
		.header = memory,
		.views = views,
		.ops = ops,
		.protection = protection,
		/* Valgrind warns of each pidfd_getfd(). */
		.leaves_events = dl_iterate_phdr(has_name, "/vgpreload_core"),
		.daemon_pidfd = -1,
	};
	note_process(bus);
	return 0;
}

void bus_unmap(struct bus *bus)
{
	bus_close_memory_files(bus);
	munmap(bus->views, VIEWS_SIZE);
	munmap(bus->header, BUS_MEMORY_SIZE);
}

void bus_set_space(struct bus *bus, unsigned int space)
{
	bus->host.id = space;
	note_process(bus);
	/* A seccomp filter may kill a process that calls pidfd_getfd(). */
	if (bus->pid_namespace != bus->header->pid_namespace ||
	    prctl(PR_GET_SECCOMP) > 0)
		bus->leaves_events = true;
	bus_hold_liveness_mutex(bus);
}
