/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The uverbs commands without a library, so that any value gets through. */
#ifndef MFHCA_TESTS_VM_RAW_H
#define MFHCA_TESTS_VM_RAW_H

#include <err.h>
#include <stdlib.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mthca-abi.h>

#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

#define PAGE 4096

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
	__u32 records; /* that its UAR has room for */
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

/* What a process offers for a queue of one page, and what it gets back. */
struct queue {
	enum kind kind;
	__u32 key, pdn;
	struct place records[2]; /* arm and consumer, or send and receive */
	__u32 cq; /* a QP's */
	__u32 handle, number;
};

#define CQ_MASK	    63
#define QP_REQUESTS 16

void *new_pages(size_t count);
/* This process's, in pages. */
long pinned(void);

/* Those that return an int return an errno. */
struct user open_user(void);
int try_register(const struct user *user, struct region *region, size_t size);
struct region new_ring(const struct user *user);
int deregister(const struct user *user, const struct region *region);
int create(const struct user *user, struct queue *queue);
/* The same, with a driver's request that lacks its last @missing bytes. */
int create_cut_short(const struct user *user, struct queue *queue,
		     size_t missing);
int destroy(const struct user *user, const struct queue *queue);
int resize(const struct user *user, const struct queue *cq, __u32 key);
/* Brings an RC QP to RTS, as its own peer. */
void connect_to_itself(const struct user *user, const struct queue *qp);

#endif
