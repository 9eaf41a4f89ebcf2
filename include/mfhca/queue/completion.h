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
#define STATUS(syndrome, status) [MFHCA_SYN_##syndrome] = MFHCA_VERB(status)
	static const __u8 statuses[] = {
		STATUS(LOCAL_LENGTH, WC_LOC_LEN_ERR),
		STATUS(LOCAL_QP_OP, WC_LOC_QP_OP_ERR),
		STATUS(LOCAL_EEC_OP, WC_LOC_EEC_OP_ERR),
		STATUS(LOCAL_PROTECTION, WC_LOC_PROT_ERR),
		STATUS(FLUSHED, WC_WR_FLUSH_ERR),
		STATUS(WINDOW_BIND, WC_MW_BIND_ERR),
		STATUS(BAD_RESPONSE, WC_BAD_RESP_ERR),
		STATUS(LOCAL_ACCESS, WC_LOC_ACCESS_ERR),
		STATUS(REMOTE_INVALID, WC_REM_INV_REQ_ERR),
		STATUS(REMOTE_ACCESS, WC_REM_ACCESS_ERR),
		STATUS(REMOTE_OP, WC_REM_OP_ERR),
		STATUS(RETRY_EXCEEDED, WC_RETRY_EXC_ERR),
		STATUS(RNR_RETRY_EXCEEDED, WC_RNR_RETRY_EXC_ERR),
		STATUS(LOCAL_RDD, WC_LOC_RDD_VIOL_ERR),
		STATUS(REMOTE_INVALID_RD, WC_REM_INV_RD_REQ_ERR),
		STATUS(REMOTE_ABORTED, WC_REM_ABORT_ERR),
		STATUS(BAD_EEC_NUMBER, WC_INV_EECN_ERR),
		STATUS(BAD_EEC_STATE, WC_INV_EEC_STATE_ERR),
	};
#undef STATUS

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
