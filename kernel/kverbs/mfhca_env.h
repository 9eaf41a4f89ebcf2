/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the ring logic of <mfhca/queue/> needs from the kernel. */
#ifndef MFHCA_ENV_H
#define MFHCA_ENV_H

#include <rdma/ib_verbs.h>

#include "core/mr.h"

#define MFHCA_VERB(name) IB_##name
#define mfhca_sge	 ib_sge
#define mfhca_wc	 ib_wc

/* The provider names these otherwise, and binds where the kernel registers. */
#define MFHCA_WC_IMMEDIATE	 ex.imm_data
#define MFHCA_WC_INVALIDATED	 ex.invalidate_rkey
#define MFHCA_WC_WITH_INVALIDATE IB_WC_WITH_INVALIDATE
#define MFHCA_WR_REMAP		 IB_WR_REG_MR
#define MFHCA_WC_REMAP		 IB_WC_REG_MR
#define MFHCA_WQE_REMAP		 MFHCA_WQE_FAST_REGISTER

/* A buffer is a struct mfhca_buf. No entry straddles two of its pages. */
#define mfhca_buffer_at(buffer, offset) mfhca_buf_at(buffer, offset)

/*
 * The provider's <mfhca_env.h> has the contracts. On these two architectures
 * dma_rmb() also orders loads before later stores.
 */
#if defined(CONFIG_X86_64) || defined(CONFIG_ARM64)
#define udma_to_device_barrier()   dma_wmb()
#define udma_from_device_barrier() dma_rmb()
#else
#error "No DMA barriers are known for this architecture"
#endif

#endif
