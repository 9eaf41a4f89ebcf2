// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The QPs of the InfiniHost family. */
#include "chips/infinihost.h"

/* Logarithms of packets: between requests for an ACK, and unacknowledged. */
#define ACK_FREQUENCY 10
#define FLIGHT_LIMIT  9

/* RC QPs get queues of their own in the send scheduler. */
#define SCHEDULE_KERNEL_RC 1
#define SCHEDULE_USER_RC   2

u32 mfhca_ih_inline_in(enum mfhca_transport transport, u32 size)
{
	return size - ih_send_overhead(transport) - sizeof(__be32);
}

void mfhca_ih_fit_caps(const struct mfhca_dev *dev, struct mfhca_qp *qp,
		       const struct ib_qp_cap *wanted)
{
	u32 overhead = ih_send_overhead(qp->transport);

	qp->cap = *wanted;
	qp->cap.max_send_wr = qp->sq.capacity;
	qp->cap.max_recv_wr = qp->rq.capacity;
	qp->cap.max_send_sge = mfhca_sges_in(dev, &qp->sq, overhead);
	qp->cap.max_recv_sge =
		mfhca_sges_in(dev, &qp->rq, sizeof(struct ih_wqe_header));
	qp->cap.max_inline_data =
		mfhca_ih_inline_in(qp->transport, mfhca_wqe_size(dev, &qp->sq));
}

/* What is fixed when the QP is created. Every transition repeats it. */
static void encode_queues(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp, struct mfhca_qpc *qpc)
{
	const struct mfhca_table_layout *rdbs =
		&dev->limits.resources[MFHCA_RDB];
	const struct mfhca_queue *queue = &qp->queue;

	MFHCA_SET(qpc, IH_QPC_DESCRIPTOR_EVENTS, 1);
	MFHCA_SET(qpc, IH_QPC_PD, queue->pdn);
	MFHCA_SET(qpc, IH_QPC_LKEY, queue->ring.mr->ib.lkey);
	MFHCA_SET(qpc, IH_QPC_SIGNAL_SENDS, qp->signaling == IB_SIGNAL_ALL_WR);
	MFHCA_SET(qpc, IH_QPC_SIGNAL_RECEIVES, 1);
	MFHCA_SET(qpc, IH_QPC_MAY_WRITE, 1);
	MFHCA_SET(qpc, MFHCA_QPC_ACK_FREQUENCY, ACK_FREQUENCY);
	MFHCA_SET(qpc, IH_QPC_FLIGHT_LIMIT, FLIGHT_LIMIT);
	MFHCA_SET(qpc, IH_QPC_RDB_ADDRESS,
		  (u32)rdbs->base +
			  mfhca_object_index(&dev->qps, &queue->object) *
				  rdbs->entry_size);
	if (mfhca_is_datagram(qp)) {
		/* A datagram is one packet, of up to 128 << mtu bytes. */
		MFHCA_SET(qpc, MFHCA_QPC_MTU, dev->limits.mtu);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_MAX_MESSAGE,
			  ilog2(128) + dev->limits.mtu);
	}
}

u32 mfhca_ih_encode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
		       const struct mfhca_transition *transition,
		       struct mfhca_qp_mailbox *box)
{
	struct mfhca_qpc *qpc = &box->context;
	struct mfhca_qp_path *path = (void *)MFHCA_AT(qpc, IH_QPC_PATH);
	struct mfhca_qp_path *alternate =
		(void *)MFHCA_AT(qpc, IH_QPC_ALT_PATH);
	const struct ib_qp_attr *attr = transition->attr;
	int mask = transition->mask;

	mfhca_encode_qpc(dev, qp, transition, box, path);
	encode_queues(dev, qp, qpc);
	if (mask & IB_QP_PORT || qp->transport == MFHCA_MLX)
		MFHCA_SET(path, IH_PATH_PORT, transition->next.port);
	if (mask & IB_QP_PORT)
		mfhca_add_options(box, MFHCA_OPT_PORT);
	if (mask & IB_QP_AV)
		MFHCA_SET(path, IH_PATH_SL, attr->ah_attr.sl);
	if (mask & IB_QP_RNR_RETRY) {
		MFHCA_SET(path, IH_PATH_RNR_RETRIES, attr->rnr_retry);
		MFHCA_SET(alternate, IH_PATH_RNR_RETRIES, attr->rnr_retry);
		mfhca_add_options(box, MFHCA_OPT_RNR_RETRIES |
					       MFHCA_OPT_ALT_RNR_RETRIES);
	}
	if (mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic) {
		MFHCA_SET(qpc, IH_QPC_MAY_READ, 1);
		MFHCA_SET(qpc, IH_QPC_MAY_ATOMIC, 1);
	}

	if (qp->transport != MFHCA_RC ||
	    transition->opcode != MFHCA_CMD_INIT2RTR_QP)
		return 0;
	mfhca_add_options(box, MFHCA_OPT_SCHEDULE);
	return mfhca_queue_is_kernel(&qp->queue) ? SCHEDULE_KERNEL_RC :
						   SCHEDULE_USER_RC;
}

void mfhca_ih_decode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const void *context, struct ib_qp_attr *attr)
{
	const struct mfhca_qp_mailbox *box = context;
	const struct mfhca_qp_path *path =
		(const void *)MFHCA_AT(&box->context, IH_QPC_PATH);

	mfhca_decode_qpc(&box->context, path, attr);
	attr->rnr_retry = MFHCA_GET(path, IH_PATH_RNR_RETRIES);
	if (mfhca_is_datagram(qp))
		return;
	mfhca_decode_path(dev, attr->port_num, path, &attr->ah_attr);
	attr->ah_attr.sl = MFHCA_GET(path, IH_PATH_SL);
}
