/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * FLUSH, as libibverbs has it from release 45 on. A program that is built with
 * older headers can use it too, if tests/support/releases.py runs it.
 */
#ifndef MFHCA_TESTS_VERBS_FLUSH_H
#define MFHCA_TESTS_VERBS_FLUSH_H

#include <infiniband/verbs.h>

#define WITH_FLUSH		(1 << 11)
#define WR_FLUSH		14
#define WC_FLUSH		8
#define ACCESS_FLUSH_GLOBAL	(1 << 8)
#define ACCESS_FLUSH_PERSISTENT (1 << 9)
#define FLUSH_GLOBAL		1
#define FLUSH_PERSISTENT	2
#define FLUSH_RANGE		0
#define FLUSH_MR		1

/* In device_cap_flags_ex. Older headers lack ATOMIC WRITE's bit too. */
#define CAP_FLUSH_GLOBAL     (1ULL << 38)
#define CAP_FLUSH_PERSISTENT (1ULL << 39)
#define CAP_ATOMIC_WRITE     (1ULL << 40)

static inline void wr_flush(struct ibv_qp_ex *qp, uint32_t rkey,
			    uint64_t address, size_t length, uint8_t types,
			    uint8_t level)
{
	const struct {
		char earlier[offsetof(struct ibv_qp_ex, wr_atomic_write) +
			     sizeof(void *)];
		typeof(wr_flush) *wr_flush;
	} *builders = (void *)qp;

	builders->wr_flush(qp, rkey, address, length, types, level);
}

#endif
