// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a queue pair. */
#include "command.h"

static const enum mfhca_transport transports[IBV_QPT_UD + 1] = {
	[IBV_QPT_RC] = MFHCA_RC,
	[IBV_QPT_UC] = MFHCA_UC,
	[IBV_QPT_UD] = MFHCA_UD,
};

/* IBV_QP_EX_WITH_* has the same bits. */
static __u64 verbs_of(enum ibv_qp_type type)
{
	return mfhca_transport_verbs(transports[type]);
}

static bool is_supported(const struct ibv_qp_init_attr_ex *attr)
{
	const __u32 create_flags = IBV_QP_INIT_ATTR_CREATE_FLAGS;
	const __u32 send_ops = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;

	if (attr->qp_type < IBV_QPT_RC || attr->qp_type > IBV_QPT_UD ||
	    attr->comp_mask & ~(IBV_QP_INIT_ATTR_PD | create_flags | send_ops))
		return false;
	if (attr->comp_mask & create_flags && attr->create_flags)
		return false;
	return !(attr->comp_mask & send_ops &&
		 attr->send_ops_flags & ~verbs_of(attr->qp_type));
}

/* Handles mean something only in their own context. */
static bool objects_are_valid(struct ibv_context *context,
			      const struct ibv_qp_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_QP_INIT_ATTR_PD && attr->pd &&
	       attr->pd->context == context && attr->send_cq &&
	       attr->send_cq->context == context && attr->recv_cq &&
	       attr->recv_cq->context == context &&
	       (!attr->srq || attr->srq->context == context);
}

/* Enough to lay the queues out. The kernel knows the exact inline limit. */
static bool sizes_are_valid(const struct ibv_device_attr *limits,
			    const struct ibv_qp_cap *cap)
{
	__u32 requests = limits->max_qp_wr, sges = limits->max_sge;

	return cap->max_send_wr <= requests && cap->max_recv_wr <= requests &&
	       cap->max_send_sge <= sges && cap->max_recv_sge <= sges &&
	       cap->max_inline_data < IH_NEXT_UNITS * MFHCA_WQE_UNIT;
}

/* The kernel raises @cap to what the layout has room for. */
static int create_in_kernel(struct mfhca_qp *qp, struct ibv_qp_cap *cap,
			    bool signal_all)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct ib_uverbs_create_qp request = {
		.user_handle = (uintptr_t)qp,
		.qp_type = ibv->qp_type,
		.sq_sig_all = signal_all,
		.pd_handle = ibv->pd->handle,
		.send_cq_handle = ibv->send_cq->handle,
		.recv_cq_handle = ibv->recv_cq->handle,
		.is_srq = !!ibv->srq,
		.srq_handle = ibv->srq ? ibv->srq->handle : 0,
	};
	struct mthca_create_qp driver_request = {
		.lkey = qp->memory.mr.lkey,
		.sq_db_page = mfhca_record_page(&qp->send_record),
		.sq_db_index = qp->send_record.index,
		.rq_db_page = mfhca_record_page(&qp->receive_record),
		.rq_db_index = qp->receive_record.index,
	};
	struct ib_uverbs_create_qp_resp response = {};
	int err;

	COPY_CAP(&request, cap);
	err = MFHCA_COMMAND(ibv->context, CREATE_QP, .request = PART(request),
			    .driver_request = PART(driver_request),
			    .response = PART(response));
	if (err)
		return err;
	COPY_CAP(cap, &response);
	ibv->handle = response.qp_handle;
	ibv->qp_num = response.qpn;
	return 0;
}

/* The device looks at neither rings nor records while the QP is in reset. */
static void init_queues(struct mfhca_qp *qp, const struct ibv_qp_cap *cap)
{
	qp->rq.buffer = qp->memory.buffer.memory;
	qp->rq.ids = qp->ids.memory;
	qp->rq.record = qp->receive_record.entry;
	qp->rq.max_sges = cap->max_recv_sge;
	arbel_rq_init(&qp->rq);
	mfhca_tag_record(&qp->receive_record, qp->verbs.ibv.qp_num);

	qp->sq.wq.buffer = qp->memory.buffer.memory;
	qp->sq.wq.ids = qp->rq.ids + qp->rq.layout.entries;
	qp->sq.wq.record = qp->send_record.entry;
	qp->sq.wq.max_sges = cap->max_send_sge;
	qp->sq.max_inline = cap->max_inline_data;
	qp->sq.qpn = qp->verbs.ibv.qp_num;
	arbel_sq_init(&qp->sq);
	mfhca_tag_record(&qp->send_record, qp->verbs.ibv.qp_num);
}

static int create(struct mfhca_qp *qp, struct ibv_qp_cap *cap, bool signal_all)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct mfhca_records *records = &to_context(ibv->context)->records;
	struct mfhca_queue_layout *rq = &qp->rq.layout, *sq = &qp->sq.wq.layout;
	struct mfhca_pd *pd = to_pd(ibv->pd);
	int err;

	*rq = arbel_rq_layout(cap->max_recv_wr, cap->max_recv_sge);
	*sq = arbel_sq_layout(rq, transports[ibv->qp_type], cap->max_send_wr,
			      cap->max_send_sge, cap->max_inline_data);
	err = mfhca_alloc_private(&qp->ids,
				  (rq->entries + sq->entries) * sizeof(__u64),
				  MFHCA_RESOURCE_REQUEST_IDS, &pd->allocator);
	if (err)
		return err;
	err = mfhca_alloc_ring(&qp->memory, pd, mfhca_queue_end(sq),
			       MFHCA_RESOURCE_QP_RING, &pd->allocator);
	if (err)
		goto err_free_ids;
	err = mfhca_alloc_record(records, &qp->send_record, ARBEL_RECORD_SEND);
	if (err)
		goto err_free_ring;
	err = mfhca_alloc_record(records, &qp->receive_record,
				 ARBEL_RECORD_RECEIVE);
	if (err)
		goto err_free_send_record;
	err = create_in_kernel(qp, cap, signal_all);
	if (err)
		goto err_free_receive_record;
	init_queues(qp, cap);
	return 0;

err_free_receive_record:
	mfhca_free_record(records, &qp->receive_record);
err_free_send_record:
	mfhca_free_record(records, &qp->send_record);
err_free_ring:
	mfhca_free_ring(&qp->memory);
err_free_ids:
	mfhca_free_private(&qp->ids);
	return err;
}

struct ibv_qp *mfhca_create_qp_ex(struct ibv_context *ibv,
				  struct ibv_qp_init_attr_ex *attr)
{
	struct mfhca_context *context = to_context(ibv);
	struct ibv_qp_cap cap = attr->cap;
	enum mfhca_path path;
	struct mfhca_qp *qp;
	int err;

	if (attr->srq) {
		cap.max_recv_wr = 0;
		cap.max_recv_sge = 0;
	}
	if (!is_supported(attr))
		return mfhca_refuse(NULL, EOPNOTSUPP);
	if (!objects_are_valid(ibv, attr) ||
	    !sizes_are_valid(&context->limits, &cap))
		return mfhca_refuse(NULL, EINVAL);

	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;
	qp->verbs.ibv = (struct ibv_qp){
		.context = ibv,
		.qp_context = attr->qp_context,
		.qp_type = attr->qp_type,
		.state = IBV_QPS_RESET,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
	};
	pthread_mutex_init(&qp->verbs.ibv.mutex, NULL);
	pthread_cond_init(&qp->verbs.ibv.cond, NULL);
	err = create(qp, &cap, attr->sq_sig_all);
	if (err)
		return mfhca_refuse(qp, err);
	attr->cap = cap;

	qp->uar = context->uar;
	for (size_t verb = 0; verb < sizeof(qp->wqe_opcodes); verb++)
		if (verbs_of(attr->qp_type) >> verb & 1)
			qp->wqe_opcodes[verb] = mfhca_verb_opcode(verb);
	path = mfhca_choose_path(&qp->uar, to_pd(attr->pd)->td);
	arbel_choose_qp_ops(qp, path);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		arbel_choose_wr_ops(qp, path);
		abi_extend_qp(&qp->verbs);
	}

	pthread_mutex_lock(&context->qps_mutex);
	context->qps[qp->verbs.ibv.qp_num & context->qpn_mask] = qp;
	pthread_mutex_unlock(&context->qps_mutex);
	return &qp->verbs.ibv;
}

struct ibv_qp *mfhca_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp;

	/* The extended attributes start with the plain ones. */
	memcpy(&extended, attr,
	       offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = mfhca_create_qp_ex(pd->context, &extended);
	attr->cap = extended.cap;
	return qp;
}

/* After this no poller holds on to the QP, and none will look for it. */
static void remove_completions(struct ibv_qp *qp)
{
	mfhca_clean_cq(to_cq(qp->recv_cq), qp->qp_num, to_srq(qp->srq));
	if (qp->send_cq != qp->recv_cq)
		mfhca_clean_cq(to_cq(qp->send_cq), qp->qp_num, NULL);
}

void mfhca_reset_qp(struct mfhca_qp *qp)
{
	remove_completions(&qp->verbs.ibv);
	arbel_sq_reset(&qp->sq);
	arbel_wq_reset(&qp->rq);
}

int mfhca_destroy_qp(struct ibv_qp *ibv)
{
	struct mfhca_context *context = to_context(ibv->context);
	struct ib_uverbs_destroy_qp request = { .qp_handle = ibv->handle };
	struct ib_uverbs_destroy_qp_resp response = {};
	struct mfhca_qp *qp = to_qp(ibv);
	int err;

	/* The kernel may give the number to another thread at once. */
	pthread_mutex_lock(&context->qps_mutex);
	err = MFHCA_COMMAND(ibv->context, DESTROY_QP, .request = PART(request),
			    .response = PART(response));
	if (!err) {
		remove_completions(ibv);
		context->qps[ibv->qp_num & context->qpn_mask] = NULL;
	}
	pthread_mutex_unlock(&context->qps_mutex);
	if (err)
		return err;

	mfhca_await_acks(&ibv->mutex, &ibv->cond, &ibv->events_completed,
			 response.events_reported);
	mfhca_free_record(&context->records, &qp->receive_record);
	mfhca_free_record(&context->records, &qp->send_record);
	mfhca_free_ring(&qp->memory);
	mfhca_free_private(&qp->ids);
	free(qp);
	return 0;
}
