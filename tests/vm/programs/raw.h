/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The uverbs commands without a library, so that any value gets through. */
#ifndef MFHCA_TESTS_VM_RAW_H
#define MFHCA_TESTS_VM_RAW_H

#include <err.h>
#include <stdlib.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include <mfhca/hw/regs.h>
#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

#define PAGE	   4096
#define RING_PAGES 2

#define EXPECT(expression, wanted)                                        \
	do {                                                              \
		long got = (expression);                                  \
		if (got != (long)(wanted))                                \
			errx(EXIT_FAILURE, "%s:%d: %s gave %ld, not %ld", \
			     __func__, __LINE__, #expression, got,        \
			     (long)(wanted));                             \
	} while (0)

struct region {
	void *memory;
	__u32 handle, key;
};

/* A context, with a PD. */
struct user {
	int fd, async_fd;
	__u32 pd, pdn;
	__u32 chip; /* its PCI id */
	__u32 records; /* that Arbel's UAR has room for */
	__u32 cqe_size;
};

enum kind {
	CQ,
	SRQ,
	QP,
	KINDS
};

struct place {
	void *page;
	__u32 index;
};

/* What a process offers for a small queue, and what it gets back. */
struct queue {
	enum kind kind;
	struct region ring;
	__u32 pdn;
	/* Arm and consumer, or send and receive. ConnectX takes the first. */
	struct place records[2];
	__u32 cq; /* a QP's */
	struct mfhca_queue_layout sq; /* which ConnectX is told */
	__u32 handle, number;
};

#define CQ_MASK	    63
#define QP_REQUESTS 16

static inline bool is_connectx(const struct user *user)
{
	return user->chip == MFHCA_PCI_CONNECTX;
}

static inline struct arbel_record *record_at(struct place place)
{
	return place.page + place.index % ARBEL_RECORDS_PER_PAGE *
				    sizeof(struct arbel_record);
}

void *new_pages(size_t count);
/* This process's, in pages. */
long pinned(void);

/* Those that return an int return an errno. */
struct user open_user(void);
int try_register(const struct user *user, struct region *region, size_t size);
/* Only an InfiniHost's is registered. */
struct region new_ring(const struct user *user);
int deregister(const struct user *user, const struct region *region);
int create(const struct user *user, struct queue *queue);
/* The same, with a driver's request that lacks its last @missing bytes. */
int create_cut_short(const struct user *user, struct queue *queue,
		     size_t missing);
int destroy(const struct user *user, const struct queue *queue);
int resize(const struct user *user, const struct queue *cq, struct region ring);
/* Brings an RC QP to RTS, as its own peer. */
void connect_to_itself(const struct user *user, const struct queue *qp);

#endif
