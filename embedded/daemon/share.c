// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Shares are the parts of files that peers may map, to reach an MR with no
 * system call. They are rounded out, so that nearby MRs need only one mapping.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "internal.h"

#define BLOCK_SIZE 512 /* of st_blocks */

struct share {
	struct share_key {
		u64 device;
		u64 inode;
		struct bus_extent extent;
	} key; /* first */
	LIST_ENTRY(share) link; /* while it is open */
	u64 id;
	int fd; /* or -1 once it is closed */
	unsigned long references;
	unsigned int next_free;
};

static pthread_mutex_t shares_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct share shares[BUS_SHARES];
static unsigned int first_free, never_used = 1;
static LIST_HEAD(, share) open_shares;
static void *by_key;

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct share_key));
}

/* The machine's pages may be larger than the driver's PAGE_SIZE. */
static u64 whole_pages(u64 size)
{
	return ALIGN(size, getpagesize());
}

/* Where a system call would fail for want of room, a peer would get SIGBUS. */
static bool is_safe_to_map(int fd, const struct stat *status, u64 end)
{
	struct statfs system;

	return S_ISREG(status->st_mode) && !fstatfs(fd, &system) &&
	       system.f_type == TMPFS_MAGIC &&
	       end <= whole_pages((u64)status->st_size) &&
	       (!system.f_blocks ||
		status->st_blocks * BLOCK_SIZE >= status->st_size);
}

static bool is_sealed(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);

	return seals > 0 && seals & F_SEAL_SHRINK;
}

static struct share *start(struct bus_header *header,
			   const struct share_key *key, int fd)
{
	const unsigned int place = first_free ?: never_used;
	struct share *share = &shares[place];

	if (place == BUS_SHARES)
		return NULL;
	/* The program's own opening may carry locks, which must end with it. */
	share->fd = reopen(fd, O_RDWR | O_NONBLOCK);
	if (share->fd < 0)
		return NULL;
	share->key = *key;
	if (!tsearch(share, &by_key, compare_keys)) {
		close(share->fd);
		return NULL;
	}
	if (first_free)
		first_free = share->next_free;
	else
		never_used++;
	LIST_INSERT_HEAD(&open_shares, share, link);
	share->id = (share->id ?: place) + BUS_SHARES;
	header->shares[place].is_closed = false;
	header->shares[place].is_sealed = is_sealed(fd);
	header->shares[place].id = share->id;
	return share;
}

static void close_share(struct bus_header *header, struct share *share)
{
	header->shares[share - shares].is_closed = true;
	tdelete(share, &by_key, compare_keys);
	LIST_REMOVE(share, link);
	close(share->fd);
	share->fd = -1;
}

static void end_views(struct bus_header *header, const struct share *share)
{
	header->shares[share - shares].id = 0;
	header->shares_ended++;
}

u64 share_get(struct bus_header *header, int fd, u64 *offset, u64 length)
{
	const u64 first = ALIGN_DOWN(*offset, BUS_SHARE_ALIGNMENT);
	struct share **found, *share;
	struct share_key key;
	struct stat status;
	u64 id = 0;

	if (fstat(fd, &status) ||
	    !is_safe_to_map(fd, &status, *offset + length))
		return 0;
	key = (struct share_key){
		status.st_dev,
		status.st_ino,
		{ first, min(ALIGN(*offset + length, BUS_SHARE_ALIGNMENT),
			     whole_pages((u64)status.st_size)) -
				 first }
	};
	*offset -= first;

	pthread_mutex_lock(&shares_mutex);
	found = tfind(&key, &by_key, compare_keys);
	share = found ? *found : start(header, &key, fd);
	if (share) {
		share->references++;
		id = share->id;
	}
	pthread_mutex_unlock(&shares_mutex);
	return id;
}

void share_hold(u64 id)
{
	pthread_mutex_lock(&shares_mutex);
	shares[id % BUS_SHARES].references++;
	pthread_mutex_unlock(&shares_mutex);
}

void share_put(struct bus_header *header, u64 id)
{
	struct share *share = &shares[id % BUS_SHARES];

	if (!id)
		return;
	pthread_mutex_lock(&shares_mutex);
	if (!--share->references) {
		if (share->fd >= 0)
			close_share(header, share);
		end_views(header, share);
		share->next_free = first_free;
		first_free = share - shares;
	}
	pthread_mutex_unlock(&shares_mutex);
}

/* Closes and holds one that reaches beyond @size; or returns NULL. */
static struct share *close_one_beyond(struct bus_header *header, dev_t device,
				      ino_t inode, u64 size)
{
	struct share *share;

	pthread_mutex_lock(&shares_mutex);
	LIST_FOREACH(share, &open_shares, link)
		if (share->key.device == device && share->key.inode == inode &&
		    share->key.extent.offset + share->key.extent.length >
			    whole_pages(size))
			break;
	if (share) {
		close_share(header, share);
		share->references++;
	}
	pthread_mutex_unlock(&shares_mutex);
	return share;
}

void share_shrink(struct fabric *fabric, dev_t device, ino_t inode, u64 size,
		  void (*wait_for_copies)(struct fabric *fabric, u64 id))
{
	struct bus_header *header = fabric_header(fabric);
	struct share *share;

	while ((share = close_one_beyond(header, device, inode, size))) {
		wait_for_copies(fabric, share->id);
		end_views(header, share);
		share_put(header, share->id);
	}
}

/* A peer that closed its copy would lose its own POSIX locks on the file. */
static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(fd, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

int share_open(struct bus *unused, u64 id, struct bus_extent *extent)
{
	const struct share *share = &shares[id % BUS_SHARES];
	int fd = -ENOENT;

	pthread_mutex_lock(&shares_mutex);
	if (share->id == id && share->references && share->fd >= 0 &&
	    !is_locked(share->fd)) {
		*extent = share->key.extent;
		fd = reopen(share->fd, O_RDWR);
	}
	pthread_mutex_unlock(&shares_mutex);
	return fd;
}
