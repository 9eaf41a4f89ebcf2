// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The fields of regions and QPs that lie in the same place on every chip. */
#include "chips/common.h"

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
	{ IB_QP_PKEY_INDEX, MFHCA_OPT_PKEY_INDEX },
	{ IB_QP_QKEY, MFHCA_OPT_QKEY },
	{ IB_QP_AV, MFHCA_OPT_PATH },
	{ IB_QP_ALT_PATH, MFHCA_OPT_ALT_PATH },
	{ IB_QP_PATH_MIG_STATE, MFHCA_OPT_MIGRATION },
	{ IB_QP_TIMEOUT, MFHCA_OPT_ACK_TIMEOUT },
	{ IB_QP_RETRY_CNT, MFHCA_OPT_RETRIES },
	{ IB_QP_MIN_RNR_TIMER, MFHCA_OPT_RNR_TIMER },
	{ IB_QP_MAX_QP_RD_ATOMIC, MFHCA_OPT_READS_SENT },
	{ IB_QP_MAX_DEST_RD_ATOMIC,
	  MFHCA_OPT_READS_SERVED | REMOTE_ACCESS_OPTIONS },
	{ IB_QP_ACCESS_FLAGS, REMOTE_ACCESS_OPTIONS },
};

static const enum mfhca_migration_state migrations[] = {
	[IB_MIG_MIGRATED] = MFHCA_PATH_MIGRATED,
	[IB_MIG_REARM] = MFHCA_PATH_REARM,
	[IB_MIG_ARMED] = MFHCA_PATH_ARMED,
};

void mfhca_encode_mpt(const struct mfhca_mr *mr, u64 mtt_base,
		      struct mfhca_mpt *mpt)
{
	MFHCA_SET(mpt, MFHCA_MPT_STATUS, MFHCA_MPT_HOST_OWNS);
	MFHCA_SET(mpt, MFHCA_MPT_MEMORY_IO, 1);
	MFHCA_SET(mpt, MFHCA_MPT_REGION, 1);
	MFHCA_SET(mpt, MFHCA_MPT_ACCESS, mr->access);
	MFHCA_SET(mpt, MFHCA_MPT_INDEX, mr->object.number);
	MFHCA_SET(mpt, MFHCA_MPT_PD, mr->pdn);
	MFHCA_SET64(mpt, MFHCA_MPT_START, mr->ib.iova);
	MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, mr->ib.length);
	if (mr->mtt.segments)
		MFHCA_SET64(mpt, MFHCA_MPT_MTT_ADDRESS,
			    mtt_base + mfhca_mtt_offset(&mr->mtt));
	else
		MFHCA_SET(mpt, MFHCA_MPT_PHYSICAL, 1);
}

/* What is fixed when the QP is created. Every transition repeats it. */
static void encode_queues(const struct mfhca_qp *qp, struct mfhca_qpc *qpc)
{
	MFHCA_SET(qpc, MFHCA_QPC_NUMBER, qp->queue.object.number);
	MFHCA_SET(qpc, MFHCA_QPC_TRANSPORT, qp->transport);
	MFHCA_SET(qpc, MFHCA_QPC_UAR, qp->queue.uar->index);
	MFHCA_SET(qpc, MFHCA_QPC_SEND_CQ, qp->send_cq->queue.object.number);
	MFHCA_SET(qpc, MFHCA_QPC_RECEIVE_CQ, qp->recv_cq->queue.object.number);
	if (qp->ib.srq) {
		MFHCA_SET(qpc, MFHCA_QPC_HAS_SRQ, 1);
		MFHCA_SET(qpc, MFHCA_QPC_SRQ,
			  to_mfhca_srq(qp->ib.srq)->queue.object.number);
		MFHCA_SET(qpc, MFHCA_QPC_IGNORE_CREDITS, 1);
	}
}

void mfhca_encode_queue_sizes(const struct mfhca_qp *qp, struct mfhca_qpc *qpc)
{
	MFHCA_SET(qpc, MFHCA_QPC_LOG_SQ_SIZE, order_base_2(qp->sq.entries));
	MFHCA_SET(qpc, MFHCA_QPC_LOG_SQ_UNITS, mfhca_log_units(&qp->sq));
	if (!qp->rq.shift)
		return;
	MFHCA_SET(qpc, MFHCA_QPC_LOG_RQ_SIZE, order_base_2(qp->rq.entries));
	MFHCA_SET(qpc, MFHCA_QPC_LOG_RQ_UNITS, mfhca_log_units(&qp->rq));
}

static void encode_addressing(const struct mfhca_dev *dev,
			      const struct mfhca_transition *transition,
			      struct mfhca_qpc *qpc, struct mfhca_qp_path *path)
{
	const struct ib_qp_attr *attr = transition->attr;
	int mask = transition->mask;

	MFHCA_SET(qpc, MFHCA_QPC_MIGRATION,
		  mask & IB_QP_PATH_MIG_STATE ?
			  migrations[attr->path_mig_state] :
			  MFHCA_PATH_MIGRATED);
	if (mask & IB_QP_PKEY_INDEX)
		MFHCA_SET(path, MFHCA_PATH_PKEY_INDEX, attr->pkey_index);
	if (mask & IB_QP_AV)
		mfhca_encode_path(dev, transition->next.port, &attr->ah_attr,
				  path);
	if (mask & IB_QP_TIMEOUT)
		MFHCA_SET(path, MFHCA_PATH_ACK_TIMEOUT, attr->timeout);
	if (mask & IB_QP_QKEY)
		MFHCA_SET(qpc, MFHCA_QPC_QKEY, attr->qkey);
	if (mask & IB_QP_DEST_QPN)
		MFHCA_SET(qpc, MFHCA_QPC_REMOTE_QPN, attr->dest_qp_num);
	if (mask & IB_QP_PATH_MTU) {
		MFHCA_SET(qpc, MFHCA_QPC_MTU, attr->path_mtu);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_MAX_MESSAGE,
			  dev->limits.message_shift);
	}
}

static void encode_requester(const struct ib_qp_attr *attr, int mask,
			     struct mfhca_qpc *qpc)
{
	/* Programs pass random 32-bit PSNs, and Linux has always let them. */
	if (mask & IB_QP_SQ_PSN)
		MFHCA_SET(qpc, MFHCA_QPC_SEND_PSN,
			  attr->sq_psn & MFHCA_NUMBER_MASK);
	if (mask & IB_QP_RETRY_CNT)
		MFHCA_SET(qpc, MFHCA_QPC_RETRIES, attr->retry_cnt);
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		MFHCA_SET(qpc, MFHCA_QPC_LOG_READS_SENT,
			  order_base_2(attr->max_rd_atomic));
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

void mfhca_encode_qpc(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
		      const struct mfhca_transition *transition,
		      struct mfhca_qp_mailbox *box, struct mfhca_qp_path *path)
{
	struct mfhca_qpc *qpc = &box->context;
	size_t i;

	MFHCA_SET(qpc, MFHCA_QPC_STATE, states[transition->next.state]);
	encode_queues(qp, qpc);
	encode_addressing(dev, transition, qpc, path);
	encode_requester(transition->attr, transition->mask, qpc);
	encode_responder(transition, qpc);
	for (i = 0; i < ARRAY_SIZE(option_bits); i++)
		if (transition->mask & option_bits[i].attribute)
			mfhca_add_options(box, option_bits[i].options);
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

static enum ib_mig_state decode_migration(u32 state)
{
	enum ib_mig_state ib_state = IB_MIG_ARMED;

	while (ib_state > IB_MIG_MIGRATED && migrations[ib_state] != state)
		ib_state--;
	return ib_state;
}

void mfhca_decode_qpc(const struct mfhca_qpc *qpc,
		      const struct mfhca_qp_path *path, struct ib_qp_attr *attr)
{
	attr->qp_state = decode_state(MFHCA_GET(qpc, MFHCA_QPC_STATE));
	attr->sq_draining = MFHCA_GET(qpc, MFHCA_QPC_STATE) ==
			    MFHCA_QP_DRAINING;
	attr->path_mig_state =
		decode_migration(MFHCA_GET(qpc, MFHCA_QPC_MIGRATION));
	attr->path_mtu = MFHCA_GET(qpc, MFHCA_QPC_MTU);
	attr->qkey = MFHCA_GET(qpc, MFHCA_QPC_QKEY);
	attr->dest_qp_num = MFHCA_GET(qpc, MFHCA_QPC_REMOTE_QPN);
	attr->sq_psn = MFHCA_GET(qpc, MFHCA_QPC_SEND_PSN);
	attr->rq_psn = MFHCA_GET(qpc, MFHCA_QPC_RECEIVE_PSN);
	attr->retry_cnt = MFHCA_GET(qpc, MFHCA_QPC_RETRIES);
	attr->min_rnr_timer = MFHCA_GET(qpc, MFHCA_QPC_RNR_TIMER);
	attr->pkey_index = MFHCA_GET(path, MFHCA_PATH_PKEY_INDEX);
	attr->timeout = MFHCA_GET(path, MFHCA_PATH_ACK_TIMEOUT);
}
