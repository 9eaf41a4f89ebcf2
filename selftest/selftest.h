/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Checks any verbs device in loopback, through the public verbs alone. */
#ifndef MFHCA_SELFTEST_SELFTEST_H
#define MFHCA_SELFTEST_SELFTEST_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/*
 * ATOMIC WRITE and FLUSH are newer than the oldest headers that we build with,
 * and the library that runs may be newer than those that we did build with.
 */
#define DEVICE_FLUSH_GLOBAL	(1ULL << 38)
#define DEVICE_ATOMIC_WRITE	(1ULL << 40)
#define QP_EX_WITH_FLUSH	(1 << 11)
#define QP_EX_WITH_ATOMIC_WRITE (1 << 12)
#define ACCESS_FLUSH_GLOBAL	(1 << 8)
#define FLUSH_GLOBAL		1
#define FLUSH_RANGE		0
#define WR_FLUSH		14
#define WR_ATOMIC_WRITE		15
#define WC_FLUSH		8
#define WC_ATOMIC_WRITE		9

#define ANY_GID	    (-1)
#define QKEY	    0x6d666863
#define GRH_SIZE    40
#define INLINE_SIZE 28
#define QUEUE_DEPTH 16
/* The requester has the first half of a pair's memory. */
#define HALF_SIZE   (64 * 1024UL)
#define MEMORY_SIZE (2 * HALF_SIZE)
#define REASON_SIZE 160

struct port {
	struct ibv_context *context;
	const struct ibv_device_attr_ex *device;
	uint8_t number;
	struct ibv_port_attr attr;
	uint16_t pkey_index;
	struct ibv_ah_attr path; /* to itself */
};

/* What a check needs beyond two plain QPs. */
enum feature {
	USES_INLINE = 1 << 0,
	USES_SRQ = 1 << 1,
	USES_ATOMICS = 1 << 2,
	USES_MW_1 = 1 << 3,
	USES_MW_2 = 1 << 4,
	USES_ATOMIC_WRITE = 1 << 5,
	USES_FLUSH = 1 << 6,
};

/* Two QPs of one port that talk to each other. Each check gets its own. */
struct pair {
	const struct port *port;
	enum ibv_qp_type type; /* the requester's */
	unsigned int features;

	struct ibv_pd *pd;
	struct ibv_comp_channel *channel; /* of the receive CQ */
	struct ibv_cq *send_cq, *receive_cq;
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq;
	struct ibv_qp *requester, *responder;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	uint32_t srq_number;
	int max_sge;

	uint8_t *memory;
	/* What the memory must hold once all requests have completed. */
	uint8_t *expected;

	/* The first thing that went wrong, or empty. */
	char failure[REASON_SIZE];
	/* That was only the provider's word that it has no such QP. */
	bool is_unsupported;
};

struct request {
	int opcode;
	uint32_t length;
	bool is_inline;
	/* The remote key is the pair's MW's, and not its MR's. */
	bool uses_mw;
	/* A compare-and-swap is given a value that the target does not have. */
	bool compares_unequal;
};

struct tally {
	unsigned int passed, failed;
};

/* port.c. Prints the port's line, and returns whether it can carry traffic. */
bool port_prepare(struct port *port, int gid_index, struct tally *tally);

/* checks.c. Prints the results of every transport. */
void check_port(const struct port *port, struct tally *tally);

/* The others return false after they have noted the pair's failure. */

/* pair.c. The caller closes a pair even if it could not be opened. */
bool pair_open(struct pair *pair);
void pair_close(struct pair *pair);
bool fail(struct pair *pair, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* For the result of a verb that returns an errno. */
bool called(struct pair *pair, const char *verb, int error);
/* For the result of a verb that sets errno. */
bool created(struct pair *pair, const char *verb, const void *object);

/* requests.c. Posts fewer than QUEUE_DEPTH as one list, and checks them all. */
bool run_requests(struct pair *pair, const struct request *requests, int count);
bool post_receive(struct pair *pair, uint64_t id, size_t offset,
		  uint32_t length);
bool await_completion(struct pair *pair, struct ibv_cq *cq, uint64_t id,
		      enum ibv_wc_status status, struct ibv_wc *wc);
bool await_success(struct pair *pair, struct ibv_cq *cq, uint64_t id,
		   int opcode, struct ibv_wc *wc);
bool await_cq_event(struct pair *pair);

#endif
