// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's QP context. */
#include <linux/log2.h>
#include <mfhca/hw/ih_context.h>

#include "chips/arbel.h"

/* Logarithms of packets: between requests for an ACK, and unacknowledged. */
#define ACK_FREQUENCY 10
#define FLIGHT_LIMIT  9

/* RC QPs get queues of their own in the send scheduler. */
#define SCHEDULE_KERNEL_RC 1
#define SCHEDULE_USER_RC   2

#define REMOTE_ACCESS_OPTIONS                             \
	(MFHCA_OPT_REMOTE_READ | MFHCA_OPT_REMOTE_WRITE | \
	 MFHCA_OPT_REMOTE_ATOMIC)

static const enum mfhca_qp_state states[] = {
	[IB_QPS_RESET] = MFHCA_QP_RESET, [IB_QPS_INIT] = MFHCA_QP_INIT,
	[IB_QPS_RTR] = MFHCA_QP_RTR,	 [IB_QPS_RTS] = MFHCA_QP_RTS,
	[IB_QPS_SQD] = MFHCA_QP_SQD,	 [IB_QPS_SQE] = MFHCA_QP_SQE,
	[IB_QPS_ERR] = MFHCA_QP_ERROR,
};

static const struct {
	int attribute;
	u32 options;
} option_bits[] = {
	{ IB_QP_PORT, MFHCA_OPT_PORT },
	{ IB_QP_PKEY_INDEX, MFHCA_OPT_PKEY_INDEX },
	{ IB_QP_QKEY, MFHCA_OPT_QKEY },
	{ IB_QP_AV, MFHCA_OPT_PATH },
	{ IB_QP_PATH_MIG_STATE, MFHCA_OPT_MIGRATION },
	{ IB_QP_TIMEOUT, MFHCA_OPT_ACK_TIMEOUT },
	{ IB_QP_RETRY_CNT, MFHCA_OPT_RETRIES },
	{ IB_QP_RNR_RETRY, MFHCA_OPT_RNR_RETRIES | MFHCA_OPT_ALT_RNR_RETRIES },
	{ IB_QP_MIN_RNR_TIMER, MFHCA_OPT_RNR_TIMER },
	{ IB_QP_MAX_QP_RD_ATOMIC, MFHCA_OPT_READS_SENT },
	{ IB_QP_MAX_DEST_RD_ATOMIC,
	  MFHCA_OPT_READS_SERVED | REMOTE_ACCESS_OPTIONS },
	{ IB_QP_ACCESS_FLAGS, REMOTE_ACCESS_OPTIONS },
};

static bool is_datagram(const struct mfhca_qp *qp)
{
	return qp->transport == MFHCA_UD || qp->transport == MFHCA_MLX;
}

/* The bytes of a WQE that are left for data. */
static u32 room_in(const struct mfhca_dev *dev,
		   const struct mfhca_queue_layout *queue, u32 overhead)
{
	return min(1U << queue->shift, dev->limits.wqe_size) - overhead;
}

static u32 sges_in(const struct mfhca_dev *dev, u32 room)
{
	return min_t(u32, room / sizeof(struct mfhca_data_seg),
		     dev->limits.sges);
}

void mfhca_arbel_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			    const struct ib_qp_cap *wanted)
{
	u32 send_room, receive_room;

	qp->rq = arbel_rq_layout(wanted->max_recv_wr, wanted->max_recv_sge);
	qp->sq = arbel_sq_layout(&qp->rq, qp->transport, wanted->max_send_wr,
				 wanted->max_send_sge, wanted->max_inline_data);
	send_room = room_in(dev, &qp->sq, ih_send_overhead(qp->transport));
	receive_room = room_in(dev, &qp->rq, sizeof(struct ih_wqe_header));

	qp->cap = *wanted;
	qp->cap.max_send_wr = qp->sq.entries;
	qp->cap.max_recv_wr = qp->rq.entries;
	qp->cap.max_send_sge = sges_in(dev, send_room);
	qp->cap.max_recv_sge = sges_in(dev, receive_room);
	qp->cap.max_inline_data = send_room - sizeof(__be32);
}

/* What is fixed when the QP is created. Every transition repeats it. */
static void encode_queues(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp, struct mfhca_qpc *qpc)
{
	const struct mfhca_table_layout *rdbs =
		&dev->limits.resources[MFHCA_RDB];
	const struct mfhca_queue *queue = &qp->queue;

	MFHCA_SET(qpc, MFHCA_QPC_NUMBER, queue->object.number);
	MFHCA_SET(qpc, MFHCA_QPC_TRANSPORT, qp->transport);
	MFHCA_SET(qpc, MFHCA_QPC_MIGRATION, MFHCA_PATH_MIGRATED);
	MFHCA_SET(qpc, IH_QPC_DESCRIPTOR_EVENTS, 1);
	MFHCA_SET(qpc, MFHCA_QPC_UAR, queue->uar->index);
	MFHCA_SET(qpc, IH_QPC_PD, mfhca_queue_pdn(queue));
	MFHCA_SET(qpc, IH_QPC_LKEY, queue->ring.mr->ib.lkey);

	MFHCA_SET(qpc, ARBEL_QPC_SQ_START, qp->sq.offset);
	MFHCA_SET(qpc, MFHCA_QPC_LOG_SQ_SIZE, order_base_2(qp->sq.entries));
	MFHCA_SET(qpc, MFHCA_QPC_LOG_SQ_UNITS, ih_log_units(&qp->sq));
	MFHCA_SET(qpc, ARBEL_QPC_SEND_RECORD,
		  queue->records[MFHCA_QP_SEND_RECORD].index);
	MFHCA_SET(qpc, MFHCA_QPC_SEND_CQ,
		  to_mfhca_cq(qp->ib.send_cq)->queue.object.number);
	MFHCA_SET(qpc, IH_QPC_SIGNAL_SENDS, qp->signaling == IB_SIGNAL_ALL_WR);
	MFHCA_SET(qpc, IH_QPC_MAY_WRITE, 1);
	MFHCA_SET(qpc, MFHCA_QPC_ACK_FREQUENCY, ACK_FREQUENCY);
	MFHCA_SET(qpc, IH_QPC_FLIGHT_LIMIT, FLIGHT_LIMIT);

	MFHCA_SET(qpc, ARBEL_QPC_RQ_START, qp->rq.offset);
	MFHCA_SET(qpc, MFHCA_QPC_LOG_RQ_SIZE, order_base_2(qp->rq.entries));
	MFHCA_SET(qpc, MFHCA_QPC_LOG_RQ_UNITS, ih_log_units(&qp->rq));
	MFHCA_SET(qpc, ARBEL_QPC_RECEIVE_RECORD,
		  queue->records[MFHCA_QP_RECEIVE_RECORD].index);
	MFHCA_SET(qpc, MFHCA_QPC_RECEIVE_CQ,
		  to_mfhca_cq(qp->ib.recv_cq)->queue.object.number);
	MFHCA_SET(qpc, IH_QPC_SIGNAL_RECEIVES, 1);
	MFHCA_SET(qpc, IH_QPC_RDB_ADDRESS,
		  (u32)rdbs->base +
			  mfhca_object_index(&dev->qps, &queue->object) *
				  rdbs->entry_size);

	if (qp->ib.srq) {
		MFHCA_SET(qpc, MFHCA_QPC_HAS_SRQ, 1);
		MFHCA_SET(qpc, MFHCA_QPC_SRQ,
			  to_mfhca_srq(qp->ib.srq)->queue.object.number);
		MFHCA_SET(qpc, MFHCA_QPC_IGNORE_CREDITS, 1);
	}
}

static void encode_addressing(const struct mfhca_dev *dev,
			      const struct mfhca_qp *qp,
			      const struct mfhca_transition *transition,
			      struct mfhca_qpc *qpc)
{
	struct mfhca_qp_path *path =
		(struct mfhca_qp_path *)MFHCA_AT(qpc, IH_QPC_PATH);
	const struct ib_qp_attr *attr = transition->attr;
	int mask = transition->mask;

	if (mask & IB_QP_PORT || qp->transport == MFHCA_MLX)
		MFHCA_SET(path, IH_PATH_PORT, transition->next.port);
	if (mask & IB_QP_PKEY_INDEX)
		MFHCA_SET(path, MFHCA_PATH_PKEY_INDEX, attr->pkey_index);
	if (mask & IB_QP_AV)
		mfhca_arbel_encode_path(dev, transition->next.port,
					&attr->ah_attr, path);
	if (mask & IB_QP_QKEY)
		MFHCA_SET(qpc, MFHCA_QPC_QKEY, attr->qkey);
	if (mask & IB_QP_DEST_QPN)
		MFHCA_SET(qpc, MFHCA_QPC_REMOTE_QPN, attr->dest_qp_num);

	if (is_datagram(qp)) {
		/* A datagram is one packet, of up to 128 << mtu bytes. */
		MFHCA_SET(qpc, MFHCA_QPC_MTU, dev->limits.mtu);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_MAX_MESSAGE,
			  ilog2(128) + dev->limits.mtu);
	} else if (mask & IB_QP_PATH_MTU) {
		MFHCA_SET(qpc, MFHCA_QPC_MTU, attr->path_mtu);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_MAX_MESSAGE,
			  MFHCA_MAX_MESSAGE_SHIFT);
	}
}

static void encode_requester(const struct ib_qp_attr *attr, int mask,
			     struct mfhca_qpc *qpc)
{
	struct mfhca_qp_path *path =
		(struct mfhca_qp_path *)MFHCA_AT(qpc, IH_QPC_PATH);
	struct mfhca_qp_path *alternate =
		(struct mfhca_qp_path *)MFHCA_AT(qpc, IH_QPC_ALT_PATH);

	/* Programs pass random 32-bit PSNs, and Linux has always let them. */
	if (mask & IB_QP_SQ_PSN)
		MFHCA_SET(qpc, MFHCA_QPC_SEND_PSN,
			  attr->sq_psn & MFHCA_NUMBER_MASK);
	if (mask & IB_QP_TIMEOUT)
		MFHCA_SET(path, MFHCA_PATH_ACK_TIMEOUT, attr->timeout);
	if (mask & IB_QP_RETRY_CNT)
		MFHCA_SET(qpc, MFHCA_QPC_RETRIES, attr->retry_cnt);
	if (mask & IB_QP_RNR_RETRY) {
		MFHCA_SET(path, IH_PATH_RNR_RETRIES, attr->rnr_retry);
		MFHCA_SET(alternate, IH_PATH_RNR_RETRIES, attr->rnr_retry);
	}
	if (mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic) {
		MFHCA_SET(qpc, IH_QPC_MAY_READ, 1);
		MFHCA_SET(qpc, IH_QPC_MAY_ATOMIC, 1);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_READS_SENT,
			  order_base_2(attr->max_rd_atomic));
	}
}

static void encode_responder(const struct mfhca_transition *transition,
			     struct mfhca_qpc *qpc)
{
	const struct mfhca_qp_settings *next = &transition->next;
	const struct ib_qp_attr *attr = transition->attr;
	int mask = transition->mask;

	if (mask & IB_QP_RQ_PSN)
		MFHCA_SET(qpc, MFHCA_QPC_RECEIVE_PSN,
			  attr->rq_psn & MFHCA_NUMBER_MASK);
	if (mask & IB_QP_MIN_RNR_TIMER)
		MFHCA_SET(qpc, MFHCA_QPC_RNR_TIMER, attr->min_rnr_timer);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		MFHCA_SET(qpc, MFHCA_QPC_LOG_READS_SERVED,
			  order_base_2(next->reads_served));
	if (!(mask & (IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC)))
		return;

	/* A logarithm cannot say "none": withhold the right instead. */
	MFHCA_SET(qpc, MFHCA_QPC_REMOTE_READ,
		  next->reads_served && next->access & IB_ACCESS_REMOTE_READ);
	MFHCA_SET(qpc, MFHCA_QPC_REMOTE_ATOMIC,
		  next->reads_served && next->access & IB_ACCESS_REMOTE_ATOMIC);
	MFHCA_SET(qpc, MFHCA_QPC_REMOTE_WRITE,
		  !!(next->access & IB_ACCESS_REMOTE_WRITE));
}

void mfhca_arbel_encode_qp(const struct mfhca_dev *dev,
			   const struct mfhca_qp *qp,
			   const struct mfhca_transition *transition,
			   void *context)
{
	struct mfhca_qp_mailbox *box = context;
	struct mfhca_qpc *qpc = &box->context;
	u32 options = 0;
	size_t i;

	MFHCA_SET(qpc, MFHCA_QPC_STATE, states[transition->next.state]);
	encode_queues(dev, qp, qpc);
	encode_addressing(dev, qp, transition, qpc);
	encode_requester(transition->attr, transition->mask, qpc);
	encode_responder(transition, qpc);

	if (qp->transport == MFHCA_RC &&
	    transition->opcode == MFHCA_CMD_INIT2RTR_QP) {
		MFHCA_SET(qpc, ARBEL_QPC_SCHEDULE,
			  mfhca_queue_is_kernel(&qp->queue) ?
				  SCHEDULE_KERNEL_RC :
				  SCHEDULE_USER_RC);
		options |= MFHCA_OPT_SCHEDULE;
	}
	for (i = 0; i < ARRAY_SIZE(option_bits); i++)
		if (transition->mask & option_bits[i].attribute)
			options |= option_bits[i].options;
	box->options = cpu_to_be32(options);
}

/* A state that has no name counts as error. */
static enum ib_qp_state decode_state(u32 state)
{
	enum ib_qp_state ib_state = IB_QPS_RESET;

	if (state == MFHCA_QP_DRAINING)
		return IB_QPS_SQD;
	while (ib_state < IB_QPS_ERR && states[ib_state] != state)
		ib_state++;
	return ib_state;
}

void mfhca_arbel_decode_qp(const struct mfhca_dev *dev,
			   const struct mfhca_qp *qp, const void *context,
			   struct ib_qp_attr *attr)
{
	const struct mfhca_qp_mailbox *box = context;
	const struct mfhca_qpc *qpc = &box->context;
	const struct mfhca_qp_path *path =
		(const struct mfhca_qp_path *)MFHCA_AT(qpc, IH_QPC_PATH);

	attr->qp_state = decode_state(MFHCA_GET(qpc, MFHCA_QPC_STATE));
	attr->sq_draining = MFHCA_GET(qpc, MFHCA_QPC_STATE) ==
			    MFHCA_QP_DRAINING;
	attr->path_mtu = MFHCA_GET(qpc, MFHCA_QPC_MTU);
	attr->qkey = MFHCA_GET(qpc, MFHCA_QPC_QKEY);
	attr->dest_qp_num = MFHCA_GET(qpc, MFHCA_QPC_REMOTE_QPN);
	attr->sq_psn = MFHCA_GET(qpc, MFHCA_QPC_SEND_PSN);
	attr->rq_psn = MFHCA_GET(qpc, MFHCA_QPC_RECEIVE_PSN);
	attr->retry_cnt = MFHCA_GET(qpc, MFHCA_QPC_RETRIES);
	attr->min_rnr_timer = MFHCA_GET(qpc, MFHCA_QPC_RNR_TIMER);
	attr->pkey_index = MFHCA_GET(path, MFHCA_PATH_PKEY_INDEX);
	attr->timeout = MFHCA_GET(path, MFHCA_PATH_ACK_TIMEOUT);
	attr->rnr_retry = MFHCA_GET(path, IH_PATH_RNR_RETRIES);
	if (!is_datagram(qp))
		mfhca_arbel_decode_path(dev, qp->settings.port, path,
					&attr->ah_attr);
}
