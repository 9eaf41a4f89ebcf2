// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The files behind the MRs that a peer may FLUSH to persistence. The daemon
 * writes them back, as a peer that opened and closed one would lose its own
 * POSIX locks on it.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "internal.h"

static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
/* By pin: a descriptor plus one, or zero. */
static int files[BUS_PINS];

static bool is_on_storage(int fd)
{
	struct statfs system;
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	       status.st_nlink && !fstatfs(fd, &system) &&
	       system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC &&
	       system.f_type != HUGETLBFS_MAGIC;
}

int backing_open(struct mm_struct *mm, u64 bus)
{
	const struct process *process = container_of(mm, struct process, mm);
	int fd;

	if (!(bus >> BUS_PIN_SHIFT) || !is_on_storage(process->given_fd))
		return -EMEDIUMTYPE;
	if (descriptors_are_short(process->given_fd))
		return -EMFILE;
	fd = reopen(process->given_fd, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return fd;
	pthread_mutex_lock(&files_mutex);
	files[bus >> BUS_PIN_SHIFT] = fd + 1;
	pthread_mutex_unlock(&files_mutex);
	return 0;
}

void backing_close(u64 bus)
{
	int *file = &files[bus >> BUS_PIN_SHIFT];

	pthread_mutex_lock(&files_mutex);
	if (*file) {
		close(*file - 1);
		*file = 0;
	}
	pthread_mutex_unlock(&files_mutex);
}

/* It works on a duplicate, so that no other MR waits for the disk. */
int backing_write_back(u64 bus)
{
	int fd, err;

	pthread_mutex_lock(&files_mutex);
	fd = fcntl(files[bus >> BUS_PIN_SHIFT] - 1, F_DUPFD_CLOEXEC, 0);
	err = fd < 0 ? -errno : 0;
	pthread_mutex_unlock(&files_mutex);
	if (err)
		return err;
	err = fdatasync(fd) ? -errno : 0;
	close(fd);
	return err;
}
