// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* InfiniHost III in mem-free mode: the operations, and the small contexts. */
#include <linux/io.h>
#include <linux/log2.h>
#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "chips/arbel.h"

static void ih_encode_mr(const struct mfhca_dev *dev, const struct mfhca_mr *mr,
			 void *context)
{
	const struct mfhca_table_layout *mtts =
		&dev->limits.resources[MFHCA_MTT];
	struct mfhca_mpt *mpt = context;

	MFHCA_SET(mpt, MFHCA_MPT_STATUS, MFHCA_MPT_HOST_OWNS);
	MFHCA_SET(mpt, MFHCA_MPT_MEMORY_IO, 1);
	MFHCA_SET(mpt, MFHCA_MPT_REGION, 1);
	MFHCA_SET(mpt, MFHCA_MPT_ACCESS, mr->access);
	MFHCA_SET(mpt, IH_MPT_LOG_PAGES, mr->page_shift - MFHCA_PAGE_SHIFT);
	MFHCA_SET(mpt, MFHCA_MPT_INDEX, mr->object.number);
	MFHCA_SET(mpt, MFHCA_MPT_PD, mr->pdn);
	MFHCA_SET64(mpt, MFHCA_MPT_START, mr->ib.iova);
	MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, mr->ib.length);
	if (mr->mtt.segments)
		MFHCA_SET64(mpt, MFHCA_MPT_MTT_ADDRESS,
			    mtts->base + (u64)mr->mtt.first * mtts->entry_size);
	else
		MFHCA_SET(mpt, MFHCA_MPT_PHYSICAL, 1);
}

static void ih_prepare_eq(struct mfhca_eq *eq)
{
	u32 i;

	for (i = 0; i < eq->entries; i++)
		MFHCA_SET(mfhca_eq_entry(eq, i), MFHCA_EQE_OWNER, 1);
}

static void arbel_encode_eq(const struct mfhca_eq *eq, void *context)
{
	struct mfhca_eqc *eqc = context;

	MFHCA_SET(eqc, IH_EQC_DEVICE_OWNS, 1);
	MFHCA_SET(eqc, IH_EQC_TRANSLATED, 1);
	MFHCA_SET(eqc, MFHCA_EQC_NATIVE, 1);
	MFHCA_SET(eqc, MFHCA_EQC_ARMED, 1);
	MFHCA_SET(eqc, MFHCA_EQC_LOG_SIZE, ilog2(eq->entries));
	MFHCA_SET(eqc, MFHCA_EQC_INTERRUPT,
		  eq->dev->uses_intx ? eq->dev->identity.intx_pin :
				       IH_EQ_MSIX_BASE + eq->role);
	MFHCA_SET(eqc, ARBEL_EQC_PD, eq->ring.mr->pdn);
	MFHCA_SET(eqc, IH_EQC_LKEY, eq->ring.mr->ib.lkey);
}

static bool ih_take_event(struct mfhca_eq *eq, struct mfhca_eqe *copy)
{
	struct mfhca_eqe *eqe = mfhca_eq_entry(eq, eq->consumer);
	const size_t last = ARRAY_SIZE(eqe->words) - 1;

	copy->words[last] = READ_ONCE(eqe->words[last]);
	if (MFHCA_GET(copy, MFHCA_EQE_OWNER))
		return false;
	/* Read the owner bit, which the device writes last, before the rest. */
	dma_rmb();
	*copy = *eqe;
	MFHCA_SET(copy, MFHCA_EQE_OWNER, 1);
	/* Read the entry before writing the owner bit that gives it back. */
	mb();
	WRITE_ONCE(eqe->words[last], copy->words[last]);
	return true;
}

static void arbel_update_eq(struct mfhca_eq *eq, bool arm)
{
	struct mfhca_dev *dev = eq->dev;

	/* The accessor orders the owner bits before the index. */
	iowrite32be(eq->consumer,
		    dev->eq_consumers + eq->number * ARBEL_EQ_CONSUMER_STRIDE);
	if (arm)
		iowrite32be(1U << eq->number, dev->eq_arm);
}

static void ih_clear_intx(struct mfhca_dev *dev)
{
	u32 pin = dev->identity.intx_pin;

	iowrite32be(1U << pin % 32,
		    dev->intx_clear + (pin < 32 ? sizeof(__be32) : 0));
}

static void ih_prepare_cq(struct mfhca_cq *cq)
{
	int i;

	for (i = 0; i <= cq->ib.cqe; i++) {
		struct ih_cqe *cqe =
			mfhca_buf_at(&cq->queue.ring.buf, i * sizeof(*cqe));

		cqe->owner = IH_CQE_DEVICE_OWNS;
	}
}

static void ih_encode_resize(const struct mfhca_ring *ring, u32 entries,
			     void *context)
{
	struct mfhca_cqc *cqc = context;

	MFHCA_SET(cqc, MFHCA_CQC_LOG_SIZE, ilog2(entries));
	MFHCA_SET(cqc, IH_CQC_LKEY, ring->mr->ib.lkey);
}

static void arbel_encode_cq(const struct mfhca_dev *dev,
			    const struct mfhca_cq *cq, void *context)
{
	const struct mfhca_queue *queue = &cq->queue;
	struct mfhca_cqc *cqc = context;

	ih_encode_resize(&queue->ring, cq->ib.cqe + 1, cqc);
	MFHCA_SET(cqc, IH_CQC_TRANSLATED, 1);
	MFHCA_SET(cqc, IH_CQC_NUMBER, queue->object.number);
	MFHCA_SET(cqc, MFHCA_CQC_UAR, queue->uar->index);
	MFHCA_SET(cqc, IH_CQC_PD, mfhca_queue_pdn(queue));
	MFHCA_SET(cqc, MFHCA_CQC_EQ, dev->eqs[MFHCA_EQ_COMPLETION].number);
	MFHCA_SET(cqc, IH_CQC_ERROR_EQ, dev->eqs[MFHCA_EQ_ASYNC].number);
	MFHCA_SET(cqc, ARBEL_CQC_CONSUMER_RECORD,
		  queue->records[MFHCA_CQ_CONSUMER_RECORD].index);
	MFHCA_SET(cqc, ARBEL_CQC_ARM_RECORD,
		  queue->records[MFHCA_CQ_ARM_RECORD].index);
}

static void arbel_encode_srq(const struct mfhca_dev *dev,
			     const struct mfhca_srq *srq, void *context)
{
	const struct mfhca_queue *queue = &srq->queue;
	struct arbel_srqc *srqc = context;

	MFHCA_SET(srqc, ARBEL_SRQC_NUMBER, queue->object.number);
	MFHCA_SET(srqc, ARBEL_SRQC_LOG_SIZE, ilog2(srq->layout.entries));
	MFHCA_SET(srqc, ARBEL_SRQC_LOG_UNITS, ih_log_units(&srq->layout));
	MFHCA_SET(srqc, ARBEL_SRQC_UAR, queue->uar->index);
	MFHCA_SET(srqc, ARBEL_SRQC_PD, mfhca_queue_pdn(queue));
	MFHCA_SET(srqc, ARBEL_SRQC_LKEY, queue->ring.mr->ib.lkey);
	MFHCA_SET(srqc, ARBEL_SRQC_EQ, dev->eqs[MFHCA_EQ_ASYNC].number);
	MFHCA_SET(srqc, ARBEL_SRQC_RECORD,
		  queue->records[MFHCA_SRQ_RECORD].index);
}

static u32 arbel_decode_srq_limit(const void *context)
{
	const struct arbel_srqc *srqc = context;

	return MFHCA_GET(srqc, ARBEL_SRQC_LIMIT);
}

const struct mfhca_chip mfhca_arbel = {
	.name = "MT25208",
	.start = mfhca_arbel_start,
	.stop = mfhca_arbel_stop,
	.open_port = mfhca_ih_open_port,

	.number_to_key = mfhca_index_to_key,
	.key_to_number = mfhca_key_to_index,
	.encode_mr = ih_encode_mr,

	.prepare_eq = ih_prepare_eq,
	.encode_eq = arbel_encode_eq,
	.take_event = ih_take_event,
	.update_eq = arbel_update_eq,
	.clear_intx = ih_clear_intx,

	.cqe_size = sizeof(struct ih_cqe),
	.prepare_cq = ih_prepare_cq,
	.encode_cq = arbel_encode_cq,
	.encode_resize = ih_encode_resize,

	.lay_out_srq = arbel_srq_layout,
	.encode_srq = arbel_encode_srq,
	.decode_srq_limit = arbel_decode_srq_limit,

	.lay_out_qp = mfhca_arbel_lay_out_qp,
	.encode_qp = mfhca_arbel_encode_qp,
	.decode_qp = mfhca_arbel_decode_qp,

	.encode_av = mfhca_arbel_encode_av,
	.decode_av = mfhca_arbel_decode_av,
};
