/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What a CQE means, in the terms of the verbs. Decoders fill in a completion
 * that has been zeroed, and leave alone the members that do not apply.
 */
#ifndef MFHCA_QUEUE_COMPLETION_H
#define MFHCA_QUEUE_COMPLETION_H

#include <mfhca_env.h>
#include <mfhca/hw/regs.h>
#include <mfhca/hw/wqe.h>

/* The verbs' numbers, for which older headers have no names. */
#define MFHCA_WC_FLUSH	      8
#define MFHCA_WC_ATOMIC_WRITE 9

static inline __u8 mfhca_syndrome_status(__u8 syndrome)
{
	static const __u8 statuses[] = {
		[MFHCA_SYN_LOCAL_LENGTH] = MFHCA_VERB(WC_LOC_LEN_ERR),
		[MFHCA_SYN_LOCAL_QP_OP] = MFHCA_VERB(WC_LOC_QP_OP_ERR),
		[MFHCA_SYN_LOCAL_EEC_OP] = MFHCA_VERB(WC_LOC_EEC_OP_ERR),
		[MFHCA_SYN_LOCAL_PROTECTION] = MFHCA_VERB(WC_LOC_PROT_ERR),
		[MFHCA_SYN_FLUSHED] = MFHCA_VERB(WC_WR_FLUSH_ERR),
		[MFHCA_SYN_WINDOW_BIND] = MFHCA_VERB(WC_MW_BIND_ERR),
		[MFHCA_SYN_BAD_RESPONSE] = MFHCA_VERB(WC_BAD_RESP_ERR),
		[MFHCA_SYN_LOCAL_ACCESS] = MFHCA_VERB(WC_LOC_ACCESS_ERR),
		[MFHCA_SYN_REMOTE_INVALID] = MFHCA_VERB(WC_REM_INV_REQ_ERR),
		[MFHCA_SYN_REMOTE_ACCESS] = MFHCA_VERB(WC_REM_ACCESS_ERR),
		[MFHCA_SYN_REMOTE_OP] = MFHCA_VERB(WC_REM_OP_ERR),
		[MFHCA_SYN_RETRY_EXCEEDED] = MFHCA_VERB(WC_RETRY_EXC_ERR),
		[MFHCA_SYN_RNR_RETRY_EXCEEDED] =
			MFHCA_VERB(WC_RNR_RETRY_EXC_ERR),
		[MFHCA_SYN_LOCAL_RDD] = MFHCA_VERB(WC_LOC_RDD_VIOL_ERR),
		[MFHCA_SYN_REMOTE_INVALID_RD] =
			MFHCA_VERB(WC_REM_INV_RD_REQ_ERR),
		[MFHCA_SYN_REMOTE_ABORTED] = MFHCA_VERB(WC_REM_ABORT_ERR),
		[MFHCA_SYN_BAD_EEC_NUMBER] = MFHCA_VERB(WC_INV_EECN_ERR),
		[MFHCA_SYN_BAD_EEC_STATE] = MFHCA_VERB(WC_INV_EEC_STATE_ERR),
	};

	if (syndrome < sizeof(statuses) && statuses[syndrome])
		return statuses[syndrome];
	return MFHCA_VERB(WC_GENERAL_ERR);
}

static __always_inline void mfhca_failed(struct mfhca_wc *wc, bool send,
					 __u8 syndrome, __u8 vendor_syndrome)
{
	wc->status = mfhca_syndrome_status(syndrome);
	wc->opcode = send ? MFHCA_VERB(WC_SEND) : MFHCA_VERB(WC_RECV);
	wc->vendor_err = vendor_syndrome;
}

/* For the five bits of a WQE's @opcode that its CQE repeats. */
static __always_inline void mfhca_sent(struct mfhca_wc *wc, __u32 opcode,
				       const __be32 *length)
{
#define KIND(opcode, verb, flags, length) \
	[MFHCA_WQE_##opcode] = { MFHCA_VERB(WC_##verb), flags, length }
	/* An atomic moves 8 bytes, whatever its CQE says. */
	static const struct {
		__u8 opcode, flags, length;
	} kinds[32] = {
		KIND(WRITE, RDMA_WRITE, 0, 0),
		KIND(WRITE_IMM, RDMA_WRITE, MFHCA_VERB(WC_WITH_IMM), 0),
		KIND(SEND_IMM, SEND, MFHCA_VERB(WC_WITH_IMM), 0),
		KIND(SEND_INVALIDATE, SEND, 0, 0),
		KIND(READ, RDMA_READ, 0, 0),
		KIND(COMPARE_SWAP, COMP_SWAP, 0, 8),
		KIND(FETCH_ADD, FETCH_ADD, 0, 8),
		KIND(INVALIDATE, LOCAL_INV, 0, 0),
		[MFHCA_WQE_REMAP] = { MFHCA_WC_REMAP, 0, 0 },
		[MFHCA_WQE_FLUSH] = { MFHCA_WC_FLUSH, 0, 0 },
		[MFHCA_WQE_ATOMIC_WRITE] = { MFHCA_WC_ATOMIC_WRITE, 0, 8 },
	};
#undef KIND

	/* All of whose members are zero. */
	if (opcode == MFHCA_WQE_SEND)
		return;
	wc->opcode = kinds[opcode].opcode;
	wc->wc_flags = kinds[opcode].flags;
	wc->byte_len = opcode == MFHCA_WQE_READ ? mfhca_from_be32(*length) :
						  kinds[opcode].length;
}

#endif
