/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What an InfiniHost CQE means, in the terms of the verbs. */
#ifndef MFHCA_QUEUE_CQE_H
#define MFHCA_QUEUE_CQE_H

#include <mfhca_env.h>
#include <mfhca/hw/ih_queue.h>
#include <mfhca/hw/regs.h>

/* Members that do not apply to a completion are zero. */
struct mfhca_completion {
	__u8 status;
	__u8 opcode;
	__u8 flags;
	__u8 vendor_syndrome;
	__u32 length;
	__be32 immediate;
	__u32 source_qpn;
	__u16 source_lid;
	__u16 pkey_index;
	__u8 sl;
	__u8 path_bits;
};

static __always_inline bool ih_cqe_is_error(const struct ih_cqe *cqe)
{
	return cqe->opcode >= IH_CQE_RECEIVE_ERROR;
}

static __always_inline bool ih_cqe_is_send(const struct ih_cqe *cqe)
{
	if (unlikely(ih_cqe_is_error(cqe)))
		return cqe->opcode == IH_CQE_SEND_ERROR;
	return cqe->direction & IH_CQE_SEND;
}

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

static __always_inline struct mfhca_completion ih_decode_error(
	const struct ih_cqe *cqe)
{
	return (struct mfhca_completion){
		.status = mfhca_syndrome_status(cqe->syndrome),
		.opcode = cqe->opcode == IH_CQE_SEND_ERROR ?
				  MFHCA_VERB(WC_SEND) :
				  MFHCA_VERB(WC_RECV),
		.vendor_syndrome = cqe->vendor_syndrome,
	};
}

static __always_inline struct mfhca_completion ih_decode_send(
	const struct ih_cqe *cqe)
{
	/* An atomic moves 8 bytes, whatever its CQE says. */
	static const struct {
		__u8 opcode, flags, length;
	} kinds[IH_CQE_OPERATION + 1] = {
		[MFHCA_WQE_WRITE] = { MFHCA_VERB(WC_RDMA_WRITE), 0, 0 },
		[MFHCA_WQE_WRITE_IMM] = { MFHCA_VERB(WC_RDMA_WRITE),
					  MFHCA_VERB(WC_WITH_IMM), 0 },
		[MFHCA_WQE_SEND] = { MFHCA_VERB(WC_SEND), 0, 0 },
		[MFHCA_WQE_SEND_IMM] = { MFHCA_VERB(WC_SEND),
					 MFHCA_VERB(WC_WITH_IMM), 0 },
		[MFHCA_WQE_READ] = { MFHCA_VERB(WC_RDMA_READ), 0, 0 },
		[MFHCA_WQE_COMPARE_SWAP] = { MFHCA_VERB(WC_COMP_SWAP), 0, 8 },
		[MFHCA_WQE_FETCH_ADD] = { MFHCA_VERB(WC_FETCH_ADD), 0, 8 },
	};
	__u32 opcode = mfhca_unpack(IH_CQE_OPERATION, cqe->opcode);

	return (struct mfhca_completion){
		.opcode = kinds[opcode].opcode,
		.flags = kinds[opcode].flags,
		.length = opcode == MFHCA_WQE_READ ?
				  mfhca_from_be32(cqe->length) :
				  kinds[opcode].length,
	};
}

static __always_inline struct mfhca_completion ih_decode_receive(
	const struct ih_cqe *cqe)
{
	const __u32 writes = 1U << IH_CQE_WRITE_LAST_IMM |
			     1U << IH_CQE_WRITE_ONLY_IMM;
	const __u32 with_immediate = writes | 1U << IH_CQE_SEND_LAST_IMM |
				     1U << IH_CQE_SEND_ONLY_IMM;
	__u32 kind = 1U << mfhca_unpack(IH_CQE_OPERATION, cqe->opcode);
	__u32 path = mfhca_from_be16(cqe->path);
	struct mfhca_completion done = {
		.opcode = MFHCA_VERB(WC_RECV),
		.flags = path & IH_CQE_GRH ? MFHCA_VERB(WC_GRH) : 0,
		.length = mfhca_from_be32(cqe->length),
		.source_qpn = mfhca_from_be32(cqe->source_qpn) &
			      MFHCA_NUMBER_MASK,
		.source_lid = mfhca_from_be16(cqe->source_lid),
		.sl = mfhca_unpack(IH_CQE_SL, path),
		.path_bits = mfhca_unpack(IH_CQE_PATH_BITS, path),
	};

	if (kind & with_immediate) {
		done.flags |= MFHCA_VERB(WC_WITH_IMM);
		done.immediate = cqe->immediate;
		if (kind & writes)
			done.opcode = MFHCA_VERB(WC_RECV_RDMA_WITH_IMM);
	} else {
		done.pkey_index = mfhca_unpack(IH_CQE_PKEY_INDEX,
					       mfhca_from_be32(cqe->immediate));
	}
	return done;
}

#endif
