/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The verbs that only the software ConnectX has. Their numbers are libibverbs',
 * whose older headers have no names for them.
 */
#ifndef MFHCA_PROVIDER_EXTENSIONS_H
#define MFHCA_PROVIDER_EXTENSIONS_H

#include "mfhca.h"

#define MFHCA_WR_FLUSH	      14
#define MFHCA_WR_ATOMIC_WRITE 15

/* In send_ops_flags */
#define MFHCA_WITH_FLUSH	(1ULL << 11)
#define MFHCA_WITH_ATOMIC_WRITE (1ULL << 12)

/* In device_cap_flags_ex: FLUSH's two placement types, and ATOMIC WRITE. */
#define MFHCA_EXTENSION_CAPS (7ULL << 38)

/* An ibv_qp_ex, with the builders that releases 44 and 45 have added. */
struct mfhca_late_builders {
	char earlier[offsetof(struct ibv_qp_ex, wr_abort) + sizeof(void *)];
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey,
				uint64_t address, const void *data);
	void (*wr_flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			 size_t length, uint8_t types, uint8_t level);
};

/* A library that lacks a builder keeps something else in its place. */
#define MFHCA_LIBRARY_HAS(builder) \
	(offsetof(struct mfhca_late_builders, builder) < abi_qp_ex_size())

/* The send_ops_flags that the extensions add to a QP of @type. */
static inline __u64 mfhca_extension_ops(struct ibv_context *context,
					enum ibv_qp_type type)
{
	const __u32 extensions = to_context(context)->extensions;
	__u64 ops = 0;

	if (type != IBV_QPT_RC && type != IBV_QPT_XRC_SEND)
		return 0;
	if (extensions & MFHCA_EXT_ATOMIC_WRITE &&
	    MFHCA_LIBRARY_HAS(wr_atomic_write))
		ops |= MFHCA_WITH_ATOMIC_WRITE;
	if (extensions & MFHCA_EXT_FLUSH && MFHCA_LIBRARY_HAS(wr_flush))
		ops |= MFHCA_WITH_FLUSH;
	return ops;
}

/* srq_resize.c. @mask has IBV_SRQ_MAX_WR. */
int mfhca_resize_srq(struct mfhca_srq *srq, const struct ibv_srq_attr *attr,
		     int mask);

#endif
