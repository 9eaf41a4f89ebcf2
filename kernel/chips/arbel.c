// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* InfiniHost III in mem-free mode. */
#include <linux/io.h>

#include "chips/infinihost.h"

static int arbel_find_limits(struct mfhca_dev *dev)
{
	u32 records =
		dev->profile.uar_context_size / sizeof(struct arbel_record);
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_table_layout *tables = limits->resources;
	struct mfhca_dev_lim box;
	int err;

	err = mfhca_ih_query_limits(dev, &box);
	if (err)
		return err;
	mfhca_decode_memfree_limits(&box, limits);
	/* Never mapped, but their bases must not point into another table. */
	tables[MFHCA_EEC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_PAGE_SIZE,
		.entries = 1,
	};
	tables[MFHCA_EEEC] = tables[MFHCA_EEC];
	tables[MFHCA_AVS] = tables[MFHCA_EEC];
	tables[MFHCA_UAR_CONTEXT].entry_size = dev->profile.uar_context_size;
	limits->wqe_size =
		min(limits->wqe_size, MFHCA_GET(&box, MFHCA_LIM_RECV_WQE_SIZE));
	limits->queues_per_uar = records / 2;
	limits->srqs_per_uar = records;
	return mfhca_settle_limits(dev, &box);
}

static int arbel_open_hca(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *uars =
		&dev->limits.resources[MFHCA_UAR_CONTEXT];
	struct mfhca_init_hca box = {};

	mfhca_ih_encode_hca(dev, &box);
	MFHCA_SET64(&box, ARBEL_INIT_UARC_BASE, uars->base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_UARS, ilog2(uars->entries));
	MFHCA_SET(&box, ARBEL_INIT_LOG_UARC_PAGES,
		  ilog2(mfhca_record_slots(dev)));
	return mfhca_open_hca(dev, &box);
}

static int arbel_start(struct mfhca_dev *dev)
{
	struct mfhca_fw fw;
	int err;

	err = mfhca_query_firmware(dev, &fw);
	if (err)
		return err;
	dev->eq_arm = mfhca_find_register(
		dev, MFHCA_GET64(&fw, ARBEL_FW_EQ_ARM) + ARBEL_EQ_ARM_LOW,
		sizeof(__be32));
	dev->eq_consumers =
		mfhca_find_register(dev, MFHCA_GET64(&fw, ARBEL_FW_EQ_CONSUMER),
				    IH_EQS * ARBEL_EQ_CONSUMER_STRIDE);
	if (!dev->eq_arm || !dev->eq_consumers)
		return -ENODEV;

	/* The driver puts nothing in card memory, but the firmware may. */
	err = mfhca_cmd_read(dev, MFHCA_CMD_ENABLE_LAM, 0, NULL,
			     MFHCA_MAILBOX_SIZE);
	if (err && err != -ENODEV)
		return err;
	dev->card_memory_enabled = !err;
	err = mfhca_start_memfree(dev, &fw, arbel_find_limits, arbel_open_hca);
	if (err)
		mfhca_ih_disable(dev);
	return err;
}

static void arbel_stop(struct mfhca_dev *dev)
{
	mfhca_stop_memfree(dev);
	mfhca_ih_disable(dev);
}

static void arbel_encode_eq(const struct mfhca_eq *eq, void *context)
{
	struct mfhca_eqc *eqc = context;

	mfhca_ih_encode_eq(eq, eqc);
	MFHCA_SET(eqc, MFHCA_EQC_NATIVE, 1);
	MFHCA_SET(eqc, ARBEL_EQC_PD, eq->ring.mr->pdn);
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

static void arbel_encode_cq(const struct mfhca_dev *dev,
			    const struct mfhca_cq *cq, void *context)
{
	const struct mfhca_record *records = cq->queue.records;
	struct mfhca_cqc *cqc = context;

	mfhca_ih_encode_cq(dev, cq, cqc);
	MFHCA_SET(cqc, ARBEL_CQC_CONSUMER_RECORD,
		  records[MFHCA_CQ_CONSUMER_RECORD].index);
	MFHCA_SET(cqc, ARBEL_CQC_ARM_RECORD,
		  records[MFHCA_CQ_ARM_RECORD].index);
}

static struct mfhca_queue_layout arbel_lay_out_srq(u32 requests, u32 sges,
						   bool kernel)
{
	return arbel_srq_layout(requests, sges);
}

static void arbel_encode_srq(const struct mfhca_dev *dev,
			     const struct mfhca_srq *srq, void *context)
{
	const struct mfhca_queue *queue = &srq->queue;
	struct arbel_srqc *srqc = context;

	MFHCA_SET(srqc, ARBEL_SRQC_NUMBER, queue->object.number);
	MFHCA_SET(srqc, ARBEL_SRQC_LOG_SIZE, ilog2(srq->layout.entries));
	MFHCA_SET(srqc, ARBEL_SRQC_LOG_UNITS, mfhca_log_units(&srq->layout));
	MFHCA_SET(srqc, ARBEL_SRQC_UAR, queue->uar->index);
	MFHCA_SET(srqc, ARBEL_SRQC_PD, queue->pdn);
	MFHCA_SET(srqc, ARBEL_SRQC_LKEY, queue->ring.mr->ib.lkey);
	MFHCA_SET(srqc, ARBEL_SRQC_EQ, mfhca_async_eqn(dev));
	MFHCA_SET(srqc, ARBEL_SRQC_RECORD,
		  queue->records[MFHCA_SRQ_RECORD].index);
}

static u32 arbel_decode_srq_limit(const void *context)
{
	const struct arbel_srqc *srqc = context;

	return MFHCA_GET(srqc, ARBEL_SRQC_LIMIT);
}

static int arbel_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			    const struct ib_qp_cap *wanted,
			    const struct mfhca_user_queue *user)
{
	qp->rq = arbel_rq_layout(wanted->max_recv_wr, wanted->max_recv_sge);
	qp->sq = arbel_sq_layout(&qp->rq, qp->transport, wanted->max_send_wr,
				 wanted->max_send_sge, wanted->max_inline_data);
	mfhca_ih_fit_caps(dev, qp, wanted);
	return 0;
}

static void arbel_encode_qp(const struct mfhca_dev *dev,
			    const struct mfhca_qp *qp,
			    const struct mfhca_transition *transition,
			    void *context)
{
	const struct mfhca_record *records = qp->queue.records;
	struct mfhca_qp_mailbox *box = context;
	struct mfhca_qpc *qpc = &box->context;
	u32 schedule = mfhca_ih_encode_qp(dev, qp, transition, box);

	mfhca_encode_queue_sizes(qp, qpc);
	MFHCA_SET(qpc, ARBEL_QPC_SCHEDULE, schedule);
	MFHCA_SET(qpc, ARBEL_QPC_SQ_START, qp->sq.offset);
	MFHCA_SET(qpc, ARBEL_QPC_RQ_START, qp->rq.offset);
	MFHCA_SET(qpc, ARBEL_QPC_SEND_RECORD,
		  records[MFHCA_QP_SEND_RECORD].index);
	MFHCA_SET(qpc, ARBEL_QPC_RECEIVE_RECORD,
		  records[MFHCA_QP_RECEIVE_RECORD].index);
}

/* By log2 of the divisor of the port's rate. */
static const enum arbel_rate shares[] = {
	ARBEL_RATE_FULL,
	ARBEL_RATE_HALF,
	ARBEL_RATE_QUARTER,
	ARBEL_RATE_EIGHTH,
};

/* The largest share that is no faster than @rate, or the smallest there is. */
static u32 arbel_encode_rate(const struct mfhca_dev *dev, u32 port,
			     enum ib_rate rate)
{
	u32 port_rate = READ_ONCE(dev->port_rates[port - 1]);
	int wanted = ib_rate_to_mult(rate);
	u32 share = ARBEL_RATE_FULL;
	size_t i;

	if (wanted <= 0)
		return share;
	for (i = 0; i < ARRAY_SIZE(shares); i++) {
		if (i && !(dev->limits.rates & BIT(shares[i])))
			continue;
		share = shares[i];
		if (port_rate <= (u32)wanted << i)
			break;
	}
	return share;
}

static enum ib_rate arbel_decode_rate(const struct mfhca_dev *dev, u32 port,
				      u32 share)
{
	size_t i = ARRAY_SIZE(shares) - 1;

	while (i && shares[i] != share)
		i--;
	return mult_to_ib_rate(READ_ONCE(dev->port_rates[port - 1]) >> i);
}

const struct mfhca_chip mfhca_arbel = {
	MFHCA_INFINIHOST_OPS,
	.name = "MT25208",
	.pci_device = MFHCA_PCI_ARBEL,
	.records = &mfhca_records_by_index,
	.start = arbel_start,
	.stop = arbel_stop,
	.close_uar = mfhca_remove_record_pages,

	.write_mtt = mfhca_write_mtt_in_icm,
	.number_to_key = mfhca_index_to_key,
	.key_to_number = mfhca_key_to_index,

	.encode_eq = arbel_encode_eq,
	.take_event = mfhca_ih_take_event,
	.update_eq = arbel_update_eq,
	.clear_intx = mfhca_clear_intx,

	.encode_cq = arbel_encode_cq,
	.lay_out_srq = arbel_lay_out_srq,
	.encode_srq = arbel_encode_srq,
	.decode_srq_limit = arbel_decode_srq_limit,
	.lay_out_qp = arbel_lay_out_qp,
	.encode_qp = arbel_encode_qp,
	.encode_rate = arbel_encode_rate,
	.decode_rate = arbel_decode_rate,
};
