// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <mfhca/abi.h>
#include <stdlib.h>

#include "harness.h"

#define C(name) MFHCA_CMD_##name
#define RECORDS \
	(mfhca_default_profile.uar_context_size / sizeof(struct arbel_record))

#define IH_EQS_UP                                                           \
	C(SW2HW_MPT), C(SW2HW_EQ), C(SW2HW_MPT), C(SW2HW_EQ), C(SW2HW_MPT), \
		C(SW2HW_EQ)
#define IH_EQS_DOWN                                                        \
	C(HW2SW_EQ), C(HW2SW_MPT), C(HW2SW_EQ), C(HW2SW_MPT), C(HW2SW_EQ), \
		C(HW2SW_MPT)
#define PORTS_UP C(MAD_IFC), C(INIT_IB), C(MAD_IFC), C(INIT_IB), C(MAD_IFC)
#define ICM_UP	 C(SET_ICM_SIZE), C(MAP_ICM_AUX), C(MAP_ICM)
#define ICM_DOWN C(UNMAP_ICM), C(UNMAP_ICM_AUX), C(UNMAP_FA)

static void ring_doorbell(unsigned int offset, u32 first, u32 second)
{
	writeq(swab64((u64)first << 32 | second), dev->doorbells + offset);
}

static void *wqe_at(struct mfhca_qp *qp, const struct mfhca_queue_layout *queue,
		    u32 slot)
{
	return mfhca_buf_at(&qp->queue.ring.buf,
			    queue->offset + (slot << queue->shift));
}

static __be32 *record_of(struct mfhca_queue *queue, unsigned int which)
{
	return queue->records[which].cpu;
}

static u64 page_of(struct process *process, u32 record)
{
	return (uintptr_t)process->records +
	       record / ARBEL_RECORDS_PER_PAGE * MFHCA_PAGE_SIZE;
}

/* Tavor ignores the records. */
static union request ih_cq_request(struct process *process, u32 n)
{
	struct mthca_create_cq cq = {
		.lkey = process->ring->lkey,
		.pdn = to_mfhca_pd(process->pd)->number,
		.arm_db_index = n,
		.arm_db_page = page_of(process, n),
		.set_db_index = RECORDS - 1 - n,
		.set_db_page = page_of(process, RECORDS - 1 - n),
	};

	return (union request){ .cq = cq };
}

static union request ih_srq_request(struct process *process, u32 n)
{
	struct mthca_create_cq cq = ih_cq_request(process, n).cq;

	return (union request){ .srq = { cq.lkey, cq.set_db_index,
					 cq.set_db_page } };
}

static union request ih_qp_request(struct process *process, u32 n)
{
	struct mthca_create_cq cq = ih_cq_request(process, n).cq;
	struct mthca_create_qp qp = {
		.lkey = cq.lkey,
		.sq_db_index = cq.arm_db_index,
		.sq_db_page = cq.arm_db_page,
		.rq_db_index = cq.set_db_index,
		.rq_db_page = cq.set_db_page,
	};

	return (union request){ .qp = qp };
}

static union request ih_resize_request(struct process *process)
{
	return (union request){ .resize.lkey = process->ring->lkey };
}

static int ih_opcode_in(const void *entry)
{
	const struct ih_cqe *cqe = entry;

	return READ_ONCE(cqe->owner) ? -1 : cqe->opcode;
}

static void record_receives(struct mfhca_qp *qp, u32 count)
{
	*record_of(&qp->queue, MFHCA_QP_RECEIVE_RECORD) = cpu_to_be32(count);
}

static void arbel_post_write(struct mfhca_qp *qp, u32 units)
{
	struct ih_wqe_header *first = wqe_at(qp, &qp->sq, 0);
	/* A WQE is described by the one before it, here the ring's last. */
	struct ih_wqe_header *last = wqe_at(qp, &qp->sq, qp->sq.entries - 1);

	last->next = cpu_to_be32(qp->sq.offset | MFHCA_WQE_WRITE);
	last->next_size = cpu_to_be32(IH_NEXT_DOORBELL | units);
	first->flags = cpu_to_be32(IH_WQE_SEND_ALWAYS);
	*record_of(&qp->queue, MFHCA_QP_SEND_RECORD) = cpu_to_be32(1);
	ring_doorbell(IH_UAR_SEND,
		      mfhca_pack(ARBEL_SEND_DB_COUNT, 1) | MFHCA_WQE_WRITE,
		      mfhca_pack(ARBEL_SEND_DB_QPN, qp->ib.qp_num) | units);
}

static void arbel_arm(struct mfhca_cq *cq)
{
	struct arbel_record *record =
		cq->queue.records[MFHCA_CQ_ARM_RECORD].cpu;

	record->tag |= cpu_to_be32(mfhca_pack(ARBEL_RECORD_ARM_SEQUENCE, 1) |
				   ARBEL_ARM_ANY);
	ring_doorbell(IH_UAR_CQ,
		      mfhca_pack(ARBEL_CQ_DB_SEQUENCE, 1) |
			      mfhca_pack(ARBEL_CQ_DB_COMMAND, ARBEL_ARM_ANY) |
			      cq->queue.object.number,
		      0);
}

static const struct test_chip arbel = {
	.pci_device = MFHCA_PCI_ARBEL,
	.board = "MFHCA_ARBEL",
	.hca_type = "MT25208",
	.firmware = 0x500030000,
	.abi = MFHCA_ABI_INFINIHOST,
	.max_message = 1U << 31,
	.max_inline = 940,
	.mtu = IB_MTU_2048,
	.bring_up = (const u16[]){ C(QUERY_FW), C(ENABLE_LAM), C(MAP_FA),
				   C(RUN_FW), C(QUERY_DEV_LIM), ICM_UP,
				   C(INIT_HCA), C(QUERY_ADAPTER), IH_EQS_UP,
				   C(MAP_EQ), C(NOP), PORTS_UP, 0 },
	.removal = (const u16[]){ C(CLOSE_IB), C(MAP_EQ), IH_EQS_DOWN,
				  C(CLOSE_HCA), ICM_DOWN, 0 },
	.cq_request = ih_cq_request,
	.srq_request = ih_srq_request,
	.qp_request = ih_qp_request,
	.resize_request = ih_resize_request,
	.post_receives = record_receives,
	.post_write = arbel_post_write,
	.arm = arbel_arm,
	.opcode_in = ih_opcode_in,
};

static void tavor_post_receives(struct mfhca_qp *qp, u32 count)
{
	for (u32 i = 1; i < count; i++) {
		struct ih_wqe_header *previous = wqe_at(qp, &qp->rq, i - 1);

		previous->next =
			cpu_to_be32(i << qp->rq.shift | IH_NEXT_RECEIVE);
		previous->next_size = cpu_to_be32(IH_NEXT_DOORBELL | 1);
	}
	ring_doorbell(TAVOR_UAR_RECEIVE, 1,
		      mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, qp->ib.qp_num) |
			      count);
}

static void tavor_post_write(struct mfhca_qp *qp, u32 units)
{
	struct ih_wqe_header *first = wqe_at(qp, &qp->sq, 0);

	first->flags = cpu_to_be32(IH_WQE_SEND_ALWAYS);
	ring_doorbell(IH_UAR_SEND, qp->sq.offset | MFHCA_WQE_WRITE,
		      mfhca_pack(TAVOR_SEND_DB_QPN, qp->ib.qp_num) | units);
}

static void tavor_arm(struct mfhca_cq *cq)
{
	ring_doorbell(IH_UAR_CQ,
		      mfhca_pack(TAVOR_CQ_DB_COMMAND, TAVOR_CQ_ARM_ANY) |
			      cq->queue.object.number,
		      U32_MAX);
}

static const struct test_chip tavor = {
	.pci_device = MFHCA_PCI_TAVOR,
	.board = "MFHCA_TAVOR",
	.hca_type = "MT23108",
	.firmware = 0x300050000,
	.abi = MFHCA_ABI_INFINIHOST,
	.max_message = 1U << 31,
	.max_inline = 940,
	.mtu = IB_MTU_2048,
	.bring_up = (const u16[]){ C(SYS_EN), C(QUERY_FW), C(QUERY_DDR),
				   C(QUERY_DEV_LIM), C(INIT_HCA),
				   C(QUERY_ADAPTER), IH_EQS_UP, C(MAP_EQ),
				   C(NOP), PORTS_UP, 0 },
	.removal = (const u16[]){ C(CLOSE_IB), C(MAP_EQ), IH_EQS_DOWN,
				  C(CLOSE_HCA), C(SYS_DIS), 0 },
	.cq_request = ih_cq_request,
	.srq_request = ih_srq_request,
	.qp_request = ih_qp_request,
	.resize_request = ih_resize_request,
	.post_receives = tavor_post_receives,
	.post_write = tavor_post_write,
	.arm = tavor_arm,
	.opcode_in = ih_opcode_in,
};

/* Also an SRQ's. */
static union request cx_cq_request(struct process *process, u32 n)
{
	struct mlx4_ib_create_cq cq = {
		.buf_addr = (uintptr_t)process->memory,
		.db_addr = (uintptr_t)process->records +
			   n % RECORDS * sizeof(struct cx_cq_record),
	};

	return (union request){ .cx_cq = cq };
}

static union request cx_qp_request(struct process *process, u32 n)
{
	struct mlx4_ib_create_cq cq = cx_cq_request(process, n).cx_cq;

	return (union request){ .cx_qp = { .buf_addr = cq.buf_addr,
					   .db_addr = cq.db_addr,
					   .log_sq_bb_count = 6,
					   .log_sq_stride = 7 } };
}

static union request cx_resize_request(struct process *process)
{
	return (union request){
		.cx_resize.buf_addr = (uintptr_t)process->memory + RING_SIZE / 2
	};
}

static void cx_format_qp(struct mfhca_qp *qp)
{
	for (u32 i = 0; i < qp->sq.entries; i++)
		*(__be32 *)wqe_at(qp, &qp->sq, i) = cpu_to_be32(CX_WQE_OWNER);
}

static void cx_post_write(struct mfhca_qp *qp, u32 units)
{
	*(struct cx_control_seg *)wqe_at(qp, &qp->sq, 0) =
		(struct cx_control_seg){
			.command = cpu_to_be32(MFHCA_WQE_WRITE),
			.size = cpu_to_be32(units),
			.flags = cpu_to_be32(CX_WQE_SIGNALED),
		};
	iowrite32be(mfhca_pack(CX_SEND_DB_QPN, qp->ib.qp_num),
		    dev->doorbells + CX_UAR_SEND);
}

static void cx_arm(struct mfhca_cq *cq)
{
	u32 command = mfhca_pack(CX_CQ_DB_SEQUENCE, 1) |
		      mfhca_pack(CX_CQ_DB_COMMAND, CX_ARM_ANY);

	*record_of(&cq->queue, MFHCA_CQ_ARM_RECORD) = cpu_to_be32(command);
	ring_doorbell(CX_UAR_CQ, command | cq->queue.object.number, 0);
}

static int cx_opcode_in(const void *entry)
{
	const struct cx_cqe *cqe = entry + dev->limits.cqe_size - sizeof(*cqe);
	u8 kind = READ_ONCE(cqe->kind);

	return kind & CX_CQE_OWNER ? -1 : (int)(kind & CX_CQE_OPCODE);
}

static const struct test_chip connectx = {
	.pci_device = MFHCA_PCI_CONNECTX,
	.board = "MFHCA_CONNECTX",
	.hca_type = "MT4099",
	.firmware = 0x2002a1388,
	.abi = MFHCA_ABI_CONNECTX,
	.max_message = 1U << 30,
	.max_inline = 884,
	.mtu = IB_MTU_4096,
	.extended = true,
	.bring_up = (const u16[]){ C(QUERY_FW), C(MAP_FA), C(RUN_FW),
				   C(MOD_STAT_CFG), C(QUERY_DEV_LIM),
				   C(QUERY_PORT), ICM_UP, C(INIT_HCA),
				   C(QUERY_ADAPTER), C(QUERY_HCA), C(SW2HW_EQ),
				   C(MAP_EQ), C(NOP), C(MAD_IFC), C(SET_IB),
				   C(MAD_IFC), C(SET_IB), PORTS_UP, 0 },
	.removal = (const u16[]){ C(CLOSE_IB), C(MAP_EQ), C(HW2SW_EQ),
				  C(CLOSE_HCA), ICM_DOWN, 0 },
	.cq_request = cx_cq_request,
	.srq_request = cx_cq_request,
	.qp_request = cx_qp_request,
	.resize_request = cx_resize_request,
	.format_qp = cx_format_qp,
	.post_receives = record_receives,
	.post_write = cx_post_write,
	.arm = cx_arm,
	.opcode_in = cx_opcode_in,
};

const struct test_chip *chosen_chip(void)
{
	const struct card_model *model =
		card_model_named(getenv("MFHCA_TEST_CARD") ?: "connectx");

	assert_non_null(model);
	if (model->pci_device == MFHCA_PCI_CONNECTX)
		return &connectx;
	return model->pci_device == MFHCA_PCI_ARBEL ? &arbel : &tavor;
}
