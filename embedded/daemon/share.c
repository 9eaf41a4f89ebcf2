// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Shares: registered memory that peers may map; see struct bus_share. Ending
 * one early is always safe, as peers then go back to system calls.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "internal.h"

#define BLOCK_SIZE 512 /* of st_blocks */

struct share {
	LIST_ENTRY(share) link;
	u64 id;
	struct process *process;
	unsigned int slot;
	struct bus_extent extent;
	dev_t device;
	ino_t inode;
	int fd;
	unsigned long pins;
};

/* Guards every process's shares too. */
static pthread_mutex_t shares_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, share) shares;
static u64 last_id;

static struct bus_process *on_bus(const struct process *process)
{
	return &fabric_header(process->fabric)->processes[process->space];
}

static void end_share(struct process *process, unsigned int slot)
{
	struct share *share = process->shares[slot];
	struct bus_process *table = on_bus(process);
	unsigned int used = BUS_SHARES;

	process->shares[slot] = NULL;
	table->shares[slot].id = 0;
	while (used && !process->shares[used - 1])
		used--;
	table->shares_used = used;
	fabric_header(process->fabric)->shares_ended++;

	LIST_REMOVE(share, link);
	close(share->fd);
	free(share);
}

/* Where a system call would fail for want of room, a peer would get SIGBUS. */
static bool is_safe_to_map(int fd, const struct stat *status,
			   const struct bus_extent *extent)
{
	struct statfs system;

	return S_ISREG(status->st_mode) && !fstatfs(fd, &system) &&
	       system.f_type == TMPFS_MAGIC &&
	       extent->offset + extent->length <=
		       PAGE_ALIGN((u64)status->st_size) &&
	       (!system.f_blocks ||
		status->st_blocks * BLOCK_SIZE >= status->st_size);
}

static void start_share(struct process *process, const struct share *wanted,
			int fd)
{
	struct bus_process *table = on_bus(process);
	unsigned int slot = 0;
	struct share *share;

	while (slot < BUS_SHARES && process->shares[slot])
		slot++;
	share = slot < BUS_SHARES ? malloc(sizeof(*share)) : NULL;
	if (!share)
		return;
	*share = *wanted;
	/* The program's own opening may carry locks, which must end with it. */
	share->fd = reopen(fd, O_RDWR | O_NONBLOCK);
	if (share->fd < 0) {
		free(share);
		return;
	}
	share->id = ++last_id;
	share->process = process;
	share->slot = slot;
	share->pins++;
	LIST_INSERT_HEAD(&shares, share, link);
	process->shares[slot] = share;

	table->shares[slot].start = share->extent.start;
	table->shares[slot].length = share->extent.length;
	table->shares[slot].id = share->id;
	if (table->shares_used <= slot)
		table->shares_used = slot + 1;
}

static struct bus_extent pages_of(u64 address, u64 length, u64 offset)
{
	const u64 head = offset_in_page(address);

	return (struct bus_extent){ address - head, PAGE_ALIGN(head + length),
				    offset - head };
}

static bool overlap(const struct bus_extent *a, const struct bus_extent *b)
{
	return a->start < b->start + b->length &&
	       b->start < a->start + a->length;
}

static bool covers(const struct bus_extent *a, const struct bus_extent *b)
{
	return a->start <= b->start &&
	       b->start + b->length <= a->start + a->length;
}

static bool is_same_mapping(const struct share *a, const struct share *b)
{
	return a->device == b->device && a->inode == b->inode &&
	       a->extent.start - a->extent.offset ==
		       b->extent.start - b->extent.offset;
}

void share_pin(struct process *process, u64 address, u64 length, int fd,
	       u64 offset)
{
	struct share wanted = { .extent = pages_of(address, length, offset) };
	struct stat status;
	bool shareable = fd >= 0 && !fstat(fd, &status) &&
			 is_safe_to_map(fd, &status, &wanted.extent);
	bool covered = false;

	if (shareable) {
		wanted.device = status.st_dev;
		wanted.inode = status.st_ino;
	}
	pthread_mutex_lock(&shares_mutex);
	for (unsigned int slot = 0; slot < BUS_SHARES; slot++) {
		struct share *share = process->shares[slot];

		if (!share || !overlap(&share->extent, &wanted.extent))
			continue;
		/* An older region has outlived its mapping. */
		if (!shareable || !is_same_mapping(share, &wanted)) {
			end_share(process, slot);
		} else if (covers(&share->extent, &wanted.extent)) {
			share->pins++;
			covered = true;
		} else if (covers(&wanted.extent, &share->extent)) {
			/* The new one takes over. */
			wanted.pins += share->pins;
			end_share(process, slot);
		}
	}
	if (shareable && !covered)
		start_share(process, &wanted, fd);
	pthread_mutex_unlock(&shares_mutex);
}

void share_unpin(struct process *process, u64 address, u64 length)
{
	const struct bus_extent pages = pages_of(address, length, 0);

	pthread_mutex_lock(&shares_mutex);
	for (unsigned int slot = 0; slot < BUS_SHARES; slot++) {
		struct share *share = process->shares[slot];

		if (share && covers(&share->extent, &pages) && !--share->pins)
			end_share(process, slot);
	}
	pthread_mutex_unlock(&shares_mutex);
}

void share_end_all(struct process *process)
{
	pthread_mutex_lock(&shares_mutex);
	for (unsigned int slot = 0; slot < BUS_SHARES; slot++)
		if (process->shares[slot])
			end_share(process, slot);
	pthread_mutex_unlock(&shares_mutex);
}

/* Ends one that reaches beyond @size, and gives its owner's space; or zero. */
static unsigned int end_one_beyond(dev_t device, ino_t inode, u64 size)
{
	const struct share *share;
	unsigned int space = 0;

	pthread_mutex_lock(&shares_mutex);
	LIST_FOREACH(share, &shares, link)
		if (share->device == device && share->inode == inode &&
		    share->extent.offset + share->extent.length >
			    PAGE_ALIGN(size))
			break;
	if (share) {
		space = share->process->space;
		end_share(share->process, share->slot);
	}
	pthread_mutex_unlock(&shares_mutex);
	return space;
}

void share_shrink(struct card_switch *sw, dev_t device, ino_t inode, u64 size)
{
	unsigned int space;

	while ((space = end_one_beyond(device, inode, size)))
		card_switch_wait_out(sw, space);
}

/* A peer that closed its copy would lose its own POSIX locks on the file. */
static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(fd, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

int share_open(u64 id, struct bus_extent *extent)
{
	const struct share *share;
	int fd = -ENOENT;

	pthread_mutex_lock(&shares_mutex);
	LIST_FOREACH(share, &shares, link)
		if (share->id == id)
			break;
	if (share && !is_locked(share->fd)) {
		*extent = share->extent;
		fd = reopen(share->fd, O_RDWR);
	}
	pthread_mutex_unlock(&shares_mutex);
	return fd;
}
