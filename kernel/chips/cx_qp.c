// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's QPs. */
#include "chips/connectx.h"
#include "core/extensions.h"

/* The logarithm of the packets between requests for an ACK. */
#define ACK_FREQUENCY 8

/* Logarithms of the longest messages, as the in-box driver has them. */
#define MLX_MESSAGE_SHIFT 11
#define UD_MESSAGE_SHIFT  13

/* A process chooses its own send queue. The kernel derives only the rest. */
static bool accept_sq(const struct mfhca_dev *dev, struct mfhca_qp *qp,
		      const struct mfhca_user_queue *user)
{
	u32 entries, spare;

	if (user->log_sq_entries > order_base_2(dev->limits.qp_entries) ||
	    user->log_sq_stride < CX_MIN_SQ_SHIFT ||
	    user->log_sq_stride > order_base_2(dev->limits.wqe_size))
		return false;
	entries = 1U << user->log_sq_entries;
	spare = user->no_prefetch ? 0 : cx_sq_spare(user->log_sq_stride);
	qp->sq = (struct mfhca_queue_layout){
		.entries = entries,
		.shift = user->log_sq_stride,
		.capacity = entries - min(spare, entries),
	};
	qp->no_prefetch = user->no_prefetch;
	cx_place_queues(&qp->rq, &qp->sq);
	return cx_send_overhead(qp->transport) <= mfhca_wqe_size(dev, &qp->sq);
}

int mfhca_cx_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			const struct ib_qp_cap *wanted,
			const struct mfhca_user_queue *user)
{
	u32 overhead = cx_send_overhead(qp->transport);

	if (qp->has_rq)
		qp->rq =
			cx_rq_layout(wanted->max_recv_wr, wanted->max_recv_sge);
	if (!user)
		qp->sq = cx_sq_layout(&qp->rq, qp->transport,
				      wanted->max_send_wr, wanted->max_send_sge,
				      wanted->max_inline_data);
	else if (!accept_sq(dev, qp, user))
		return mfhca_refuse(
			dev, EINVAL,
			"create a QP: no send queue has 2^%u WQEs of 2^%u bytes",
			user->log_sq_entries, user->log_sq_stride);

	qp->cap = *wanted;
	qp->cap.max_send_wr = qp->sq.capacity;
	qp->cap.max_recv_wr = qp->rq.capacity;
	qp->cap.max_send_sge = mfhca_sges_in(dev, &qp->sq, overhead);
	qp->cap.max_recv_sge = mfhca_sges_in(dev, &qp->rq, 0);
	qp->cap.max_inline_data =
		qp->cap.max_send_sge ?
			cx_inline_in(qp->transport,
				     mfhca_wqe_size(dev, &qp->sq)) :
			0;
	return 0;
}

/* A ring of zeros would look full, and be flushed on an error. */
void mfhca_cx_prepare_target(struct mfhca_qp *qp)
{
	u32 i;

	qp->queue.object.number |= CX_QPN_XRC;
	for (i = 0; i < qp->sq.entries; i++) {
		struct cx_control_seg *control =
			mfhca_buf_at(&qp->queue.ring.buf, i << qp->sq.shift);

		control->command = cpu_to_be32(CX_WQE_OWNER);
	}
}

static void set_schedule(struct cx_path *path, u32 queue, u32 port)
{
	MFHCA_SET(&path->schedule, CX_SCHEDULE_QUEUE, queue);
	MFHCA_SET(&path->schedule, CX_SCHEDULE_PORT, port - 1);
}

static void set_route(struct cx_path *path, u32 port, u32 sl)
{
	set_schedule(path, CX_QUEUE_DEFAULT, port);
	MFHCA_SET(&path->schedule, CX_SCHEDULE_SL, sl);
}

static void encode_port(const struct mfhca_qp *qp,
			const struct mfhca_transition *transition,
			struct mfhca_qp_mailbox *box, struct cx_path *path)
{
	u32 port = transition->next.port;

	if (transition->mask & IB_QP_AV) {
		set_route(path, port, transition->attr->ah_attr.sl);
		mfhca_add_options(box, MFHCA_OPT_SCHEDULE);
	} else if (transition->mask & IB_QP_PORT &&
		   transition->opcode == MFHCA_CMD_SQD2SQD_QP) {
		set_schedule(path, 0, port);
		mfhca_add_options(box, MFHCA_OPT_SCHEDULE);
	}
	if (transition->opcode != MFHCA_CMD_INIT2RTR_QP)
		return;
	MFHCA_SET(&path->address, CX_PATH_COUNTER, CX_NO_COUNTER);
	if (mfhca_is_datagram(qp))
		set_schedule(path,
			     qp->ib.qp_type == IB_QPT_SMI ? CX_QUEUE_QP0 :
							    CX_QUEUE_DEFAULT,
			     port);
}

/* A port that is Ethernet has three bits of priority in place of the SL. */
static void encode_roce(const struct mfhca_transition *transition,
			struct mfhca_qpc *qpc, struct cx_path *path)
{
	const struct rdma_ah_attr *route = &transition->attr->ah_attr;

	if (transition->opcode == MFHCA_CMD_INIT2RTR_QP ||
	    transition->mask & IB_QP_AV)
		MFHCA_SET(&path->address, CX_PATH_ETHERNET, 1);
	if (!(transition->mask & IB_QP_AV))
		return;
	set_schedule(path, CX_QUEUE_DEFAULT, transition->next.port);
	MFHCA_SET(&path->schedule, CX_SCHEDULE_PRIORITY,
		  route->sl & MFHCA_MAX(CX_SCHEDULE_PRIORITY));
	MFHCA_SET(&path->schedule, CX_SCHEDULE_FORCE_PRIORITY, 1);
	MFHCA_SET(qpc, CX_QPC_ROCE_V2,
		  route->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP);
}

static void encode_alternate(const struct mfhca_dev *dev,
			     const struct ib_qp_attr *attr,
			     struct cx_path *path)
{
	mfhca_encode_path(dev, attr->alt_port_num, &attr->alt_ah_attr,
			  &path->address);
	MFHCA_SET(&path->address, MFHCA_PATH_PKEY_INDEX, attr->alt_pkey_index);
	MFHCA_SET(&path->address, MFHCA_PATH_ACK_TIMEOUT, attr->alt_timeout);
	set_route(path, attr->alt_port_num, attr->alt_ah_attr.sl);
}

/* An XRC target's ring is the kernel's, but it runs a process's receives. */
static bool may_name_bus_addresses(const struct mfhca_qp *qp)
{
	return mfhca_queue_is_kernel(&qp->queue) && !qp->xrcd;
}

/* What the device reads only as the QP leaves RESET. */
static void encode_memory(const struct mfhca_qp *qp, struct mfhca_qpc *qpc)
{
	cx_encode_pages(&qp->queue.ring, MFHCA_AT(qpc, CX_QPC_PAGES));
	MFHCA_SET64(qpc, CX_QPC_RECORD,
		    qp->queue.records[MFHCA_QP_RECEIVE_RECORD].bus);
	MFHCA_SET(qpc, CX_QPC_NO_PREFETCH, qp->no_prefetch);
	MFHCA_SET(qpc, CX_QPC_RESERVED_LKEY, may_name_bus_addresses(qp));
	if (qp->xrcd)
		MFHCA_SET(qpc, CX_QPC_XRCD, qp->xrcd->number);
}

/* Like a READ, both need a max_dest_rd_atomic above zero. */
static void encode_extensions(const struct mfhca_dev *dev,
			      const struct mfhca_qp_settings *next,
			      struct mfhca_qpc *qpc)
{
	if (!next->reads_served)
		return;
	MFHCA_SET(qpc, CX_QPC_FLUSH_TYPES,
		  mfhca_flush_types(dev, next->access));
	MFHCA_SET(qpc, CX_QPC_ATOMIC_WRITE,
		  !!(dev->limits.extensions & MFHCA_EXT_ATOMIC_WRITE));
}

void mfhca_cx_encode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const struct mfhca_transition *transition,
			void *context)
{
	struct mfhca_qp_mailbox *box = context;
	struct mfhca_qpc *qpc = &box->context;
	struct cx_path *path = (void *)MFHCA_AT(qpc, CX_QPC_PATH);
	const struct ib_qp_attr *attr = transition->attr;

	mfhca_encode_qpc(dev, qp, transition, box, &path->address);
	mfhca_encode_queue_sizes(qp, qpc);
	encode_port(qp, transition, box, path);
	encode_extensions(dev, &transition->next, qpc);
	if (dev->limits.ethernet)
		encode_roce(transition, qpc, path);
	MFHCA_SET(qpc, CX_QPC_PD, qp->queue.pdn);
	MFHCA_SET(qpc, MFHCA_QPC_ACK_FREQUENCY, ACK_FREQUENCY);
	MFHCA_SET(qpc, CX_QPC_FAST_REGISTRATION, may_name_bus_addresses(qp));
	if (mfhca_is_datagram(qp)) {
		MFHCA_SET(qpc, MFHCA_QPC_MTU, IB_MTU_4096);
		MFHCA_SET(qpc, MFHCA_QPC_LOG_MAX_MESSAGE,
			  qp->transport == MFHCA_UD ? UD_MESSAGE_SHIFT :
						      MLX_MESSAGE_SHIFT);
	}

	if (transition->opcode == MFHCA_CMD_RST2INIT_QP)
		encode_memory(qp, qpc);
	if (transition->mask & IB_QP_ALT_PATH)
		encode_alternate(dev, attr,
				 (void *)MFHCA_AT(qpc, CX_QPC_ALT_PATH));
	if (transition->mask & IB_QP_RNR_RETRY) {
		MFHCA_SET(qpc, CX_QPC_RNR_RETRIES, attr->rnr_retry);
		mfhca_add_options(box, CX_OPT_RNR_RETRIES);
	}
}

static void decode_route(const struct mfhca_dev *dev,
			 const struct cx_path *path, struct rdma_ah_attr *attr)
{
	mfhca_decode_path(dev, MFHCA_GET(&path->schedule, CX_SCHEDULE_PORT) + 1,
			  &path->address, attr);
	attr->sl = dev->limits.ethernet ?
			   MFHCA_GET(&path->schedule, CX_SCHEDULE_PRIORITY) :
			   MFHCA_GET(&path->schedule, CX_SCHEDULE_SL);
}

void mfhca_cx_decode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const void *context, struct ib_qp_attr *attr)
{
	const struct mfhca_qp_mailbox *box = context;
	const struct mfhca_qpc *qpc = &box->context;
	const struct cx_path *path = (const void *)MFHCA_AT(qpc, CX_QPC_PATH);
	const struct cx_path *alternate =
		(const void *)MFHCA_AT(qpc, CX_QPC_ALT_PATH);

	mfhca_decode_qpc(qpc, &path->address, attr);
	attr->rnr_retry = MFHCA_GET(qpc, CX_QPC_RNR_RETRIES);
	if (mfhca_is_datagram(qp))
		return;
	/* A path that was never set has no scheduler queue, and so no port. */
	if (MFHCA_GET(&path->schedule, CX_SCHEDULE_QUEUE)) {
		decode_route(dev, path, &attr->ah_attr);
		attr->port_num = attr->ah_attr.port_num;
	}
	if (MFHCA_GET(&alternate->schedule, CX_SCHEDULE_QUEUE)) {
		decode_route(dev, alternate, &attr->alt_ah_attr);
		attr->alt_port_num = attr->alt_ah_attr.port_num;
		attr->alt_pkey_index =
			MFHCA_GET(&alternate->address, MFHCA_PATH_PKEY_INDEX);
		attr->alt_timeout =
			MFHCA_GET(&alternate->address, MFHCA_PATH_ACK_TIMEOUT);
	}
}
