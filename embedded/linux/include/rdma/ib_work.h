/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The work requests and completions of <rdma/ib_verbs.h>, which is the header
 * to include. Only the kernel's own queues have these.
 */
#ifndef MFHCA_RDMA_IB_WORK_H
#define MFHCA_RDMA_IB_WORK_H

#include <linux/kernel.h>

struct ib_sge {
	u64 addr;
	u32 length, lkey;
};

struct ib_recv_wr {
	struct ib_recv_wr *next;
	u64 wr_id;
	struct ib_sge *sg_list;
	int num_sge;
};

enum ib_wr_opcode {
	IB_WR_RDMA_WRITE,
	IB_WR_RDMA_WRITE_WITH_IMM,
	IB_WR_SEND,
	IB_WR_SEND_WITH_IMM,
	IB_WR_RDMA_READ,
	IB_WR_ATOMIC_CMP_AND_SWP,
	IB_WR_ATOMIC_FETCH_AND_ADD,
	IB_WR_LOCAL_INV,
	IB_WR_SEND_WITH_INV = 9,
	IB_WR_REG_MR = 0x20,
};

enum ib_send_flags {
	IB_SEND_FENCE = 1 << 0,
	IB_SEND_SIGNALED = 1 << 1,
	IB_SEND_SOLICITED = 1 << 2,
	IB_SEND_IP_CSUM = 1 << 4,
};

union ib_immediate {
	__be32 imm_data;
	u32 invalidate_rkey;
};

struct ib_send_wr {
	struct ib_send_wr *next;
	u64 wr_id;
	enum ib_wr_opcode opcode;
	int send_flags;
	struct ib_sge *sg_list;
	int num_sge;
	union ib_immediate ex;
};

/* An opcode that needs more has its request inside one of these. */
struct ib_ud_wr {
	struct ib_send_wr wr;
	struct ib_ah *ah;
	u32 remote_qpn, remote_qkey;
	u16 pkey_index;
};

struct ib_rdma_wr {
	struct ib_send_wr wr;
	u32 rkey;
	u64 remote_addr;
};

struct ib_atomic_wr {
	struct ib_send_wr wr;
	u32 rkey;
	u64 remote_addr, compare_add, swap;
};

struct ib_reg_wr {
	struct ib_send_wr wr;
	struct ib_mr *mr;
	int access;
	u32 key;
};

#define ud_wr(p)     container_of(p, const struct ib_ud_wr, wr)
#define rdma_wr(p)   container_of(p, const struct ib_rdma_wr, wr)
#define atomic_wr(p) container_of(p, const struct ib_atomic_wr, wr)
#define reg_wr(p)    container_of(p, const struct ib_reg_wr, wr)

/* No process sees these, so only success has a value that matters. */
enum ib_wc_status {
	IB_WC_SUCCESS,
	IB_WC_BAD_RESP_ERR,
	IB_WC_GENERAL_ERR,
	IB_WC_INV_EECN_ERR,
	IB_WC_INV_EEC_STATE_ERR,
	IB_WC_LOC_ACCESS_ERR,
	IB_WC_LOC_EEC_OP_ERR,
	IB_WC_LOC_LEN_ERR,
	IB_WC_LOC_PROT_ERR,
	IB_WC_LOC_QP_OP_ERR,
	IB_WC_LOC_RDD_VIOL_ERR,
	IB_WC_MW_BIND_ERR,
	IB_WC_REM_ABORT_ERR,
	IB_WC_REM_ACCESS_ERR,
	IB_WC_REM_INV_RD_REQ_ERR,
	IB_WC_REM_INV_REQ_ERR,
	IB_WC_REM_OP_ERR,
	IB_WC_RETRY_EXC_ERR,
	IB_WC_RNR_RETRY_EXC_ERR,
	IB_WC_WR_FLUSH_ERR,
};

enum ib_wc_opcode {
	IB_WC_SEND,
	IB_WC_RDMA_WRITE,
	IB_WC_RDMA_READ,
	IB_WC_COMP_SWAP,
	IB_WC_FETCH_ADD,
	IB_WC_LOCAL_INV,
	IB_WC_REG_MR,
	IB_WC_RECV = 0x80,
	IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_wc_flags {
	IB_WC_GRH = 1 << 0,
	IB_WC_WITH_IMM = 1 << 1,
	IB_WC_WITH_INVALIDATE = 1 << 2,
};

struct ib_wc {
	u64 wr_id;
	struct ib_qp *qp;
	enum ib_wc_status status;
	enum ib_wc_opcode opcode;
	int wc_flags;
	union ib_immediate ex;
	u32 byte_len, vendor_err, port_num, src_qp, slid;
	u16 pkey_index;
	u8 sl, dlid_path_bits;
};

#define ib_lid_cpu16(lid) ((u16)(lid))

/* What a datagram's receive has before the payload. */
struct ib_grh {
	__be32 words[10];
};

enum ib_cq_notify_flags {
	IB_CQ_SOLICITED = 1,
	IB_CQ_NEXT_COMP = 2,
	IB_CQ_SOLICITED_MASK = 3,
};

#endif
