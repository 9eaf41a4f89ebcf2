// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a queue pair. */
#include "command.h"
#include "extensions.h"

#define VERB "ibv_create_qp"

/* On every chip, as a WQE's size has six bits. */
#define LONGEST_WQE (IH_NEXT_UNITS * MFHCA_WQE_UNIT)

/* The other create flags are for raw packets. */
#define TRANSPORT_FLAGS                                                 \
	(IBV_QP_CREATE_BLOCK_SELF_MCAST_LB | IBV_QP_CREATE_SOURCE_QPN | \
	 IBV_QP_CREATE_PCI_WRITE_END_PADDING)

static const enum mfhca_transport transports[] = {
	[IBV_QPT_RC] = MFHCA_RC,
	[IBV_QPT_UC] = MFHCA_UC,
	[IBV_QPT_UD] = MFHCA_UD,
	[IBV_QPT_XRC_SEND] = MFHCA_XRC,
};

static bool is_xrc(enum ibv_qp_type type)
{
	return type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV;
}

/* Of the types beyond RC, UC and UD. */
static bool is_known(enum ibv_qp_type type)
{
	return is_xrc(type) || type == IBV_QPT_RAW_PACKET ||
	       type == IBV_QPT_DRIVER;
}

/* A bit for each enum ibv_wr_opcode, as in IBV_QP_EX_WITH_*. */
static __u64 verbs_of(enum ibv_qp_type type, __u32 opcodes)
{
	__u64 verbs = 0;

	if (type == IBV_QPT_XRC_RECV)
		return 0;
	opcodes &= mfhca_transport_opcodes(transports[type]);
	for (unsigned int verb = 0; verb <= IBV_WR_SEND_WITH_INV; verb++)
		verbs |= (opcodes >> mfhca_verb_opcode(verb) & 1) << verb;
	return verbs;
}

static __u32 create_flags_of(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ?
		       attr->create_flags :
		       0;
}

static int check_support(struct ibv_context *context,
			 const struct ibv_qp_init_attr_ex *attr)
{
	const __u32 send_ops = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	const struct mfhca_provider_chip *chip = to_context(context)->chip;
	const enum ibv_qp_type type = attr->qp_type;

	if (is_xrc(type) ? !chip->has_xrc :
			   type < IBV_QPT_RC || type > IBV_QPT_UD)
		return mfhca_mention(context,
				     is_known(type) ? EOPNOTSUPP : EINVAL,
				     VERB ": this chip has no QPs of type %u",
				     type);
	if (create_flags_of(attr) & ~TRANSPORT_FLAGS)
		return mfhca_mention(
			context, EINVAL,
			VERB
			": create_flags has %#x, which no QP of type %u takes",
			create_flags_of(attr) & ~TRANSPORT_FLAGS, type);
	return FIRST_ERROR(
		CHECK_BITS(context, attr, comp_mask,
			   IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
				   IBV_QP_INIT_ATTR_CREATE_FLAGS | send_ops),
		mfhca_check_bits(context, VERB, "create_flags",
				 create_flags_of(attr), chip->create_flags),
		mfhca_check_bits(
			context, VERB, "send_ops_flags",
			attr->comp_mask & send_ops ? attr->send_ops_flags : 0,
			verbs_of(type, chip->rings->opcodes) |
				mfhca_extension_ops(context, type)));
}

static int check_objects(struct ibv_context *context,
			 const struct ibv_qp_init_attr_ex *attr)
{
	int err;

	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return CHECK_OBJECT(context, attr, xrcd,
				    attr->comp_mask & IBV_QP_INIT_ATTR_XRCD);
	err = FIRST_ERROR(CHECK_OBJECT(context, attr, pd,
				       attr->comp_mask & IBV_QP_INIT_ATTR_PD),
			  CHECK_OBJECT(context, attr, send_cq, true));
	if (err || attr->qp_type == IBV_QPT_XRC_SEND)
		return err;
	err = CHECK_OBJECT(context, attr, recv_cq, true);
	return err || !attr->srq ? err : CHECK_OBJECT(context, attr, srq, true);
}

/* Libraries find this limit by trying, as no query reports it. */
static int check_inline(struct mfhca_qp *qp, __u32 wanted, __u32 most)
{
	if (wanted <= most)
		return 0;
	return mfhca_mention(qp->verbs.ibv.context, EINVAL,
			     VERB
			     ": max_inline_data is %u, over the limit of %u",
			     wanted, most);
}

static __u32 at_most(__u32 value, __u32 limit)
{
	return value < limit ? value : limit;
}

static int lay_out(struct mfhca_qp *qp, const struct ibv_qp_cap *wanted)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct mfhca_context *context = to_context(ibv->context);
	struct mfhca_queue_layout *rq = &qp->rq.layout, *sq = &qp->sq.wq.layout;
	__u32 requests = context->limits.max_qp_wr,
	      sges = context->limits.max_sge;
	const struct mfhca_provider_chip *chip = context->chip;
	bool receives = ibv->recv_cq && !ibv->srq;
	enum mfhca_transport transport = transports[ibv->qp_type];
	struct ibv_qp_cap *cap = &qp->cap, most;
	int err;

	*cap = *wanted;
	if (!receives) {
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
	}
	err = FIRST_ERROR(
		CHECK_RANGE(ibv->context, cap, max_send_wr, 0, requests),
		CHECK_RANGE(ibv->context, cap, max_recv_wr, 0, requests),
		CHECK_RANGE(ibv->context, cap, max_send_sge, 0, sges),
		CHECK_RANGE(ibv->context, cap, max_recv_sge, 0, sges));
	if (err)
		return err;
	chip->limit_sends(transport, LONGEST_WQE, &most);
	err = FIRST_ERROR(CHECK_RANGE(ibv->context, cap, max_send_sge, 0,
				      most.max_send_sge),
			  check_inline(qp, cap->max_inline_data,
				       most.max_inline_data));
	if (err)
		return err;

	if (receives)
		*rq = chip->rings->rq_layout(cap->max_recv_wr,
					     cap->max_recv_sge);
	*sq = chip->rings->sq_layout(rq, transport, cap->max_send_wr,
				     cap->max_send_sge, cap->max_inline_data);
	rq->capacity = at_most(rq->capacity, requests);
	sq->capacity = at_most(sq->capacity, requests);

	if (chip->sets_send_limits) {
		chip->limit_sends(transport,
				  at_most(1U << sq->shift, LONGEST_WQE), cap);
		cap->max_send_sge = at_most(cap->max_send_sge, sges);
	}
	/* ConnectX has no empty receive queue, and the kernel refuses one. */
	if (rq->capacity) {
		cap->max_recv_wr = cap->max_recv_wr ?: 1;
		cap->max_recv_sge = cap->max_recv_sge ?: 1;
	}
	return 0;
}

/* The kernel raises the limits of a request's data to what a stride holds. */
static int create_in_kernel(struct mfhca_qp *qp,
			    const struct ibv_qp_init_attr_ex *attr,
			    struct mfhca_driver_request driver_request)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct ib_uverbs_ex_create_qp request = {
		.user_handle = (uintptr_t)qp,
		.qp_type = ibv->qp_type,
		.sq_sig_all = !!attr->sq_sig_all,
		.pd_handle = ibv->pd ? ibv->pd->handle :
				       to_xrcd(attr->xrcd)->handle,
		.send_cq_handle = ibv->send_cq ? ibv->send_cq->handle : 0,
		.recv_cq_handle = ibv->recv_cq ? ibv->recv_cq->handle : 0,
		.is_srq = !!ibv->srq,
		.srq_handle = ibv->srq ? ibv->srq->handle : 0,
		.create_flags = create_flags_of(attr),
	};
	struct ib_uverbs_ex_create_qp_resp response = {};
	int err;

	COPY_CAP(&request, &qp->cap);
	err = MFHCA_EX_COMMAND(ibv->context, CREATE_QP,
			       .request = PART(request),
			       .driver_request = DRIVER_PART(driver_request),
			       .response = PART(response));
	if (err)
		return err;
	COPY(&qp->cap, &response.base, max_recv_sge);
	if (!to_context(ibv->context)->chip->sets_send_limits) {
		COPY(&qp->cap, &response.base, max_send_sge);
		COPY(&qp->cap, &response.base, max_inline_data);
	}
	qp->cap.max_send_wr = qp->sq.wq.layout.capacity;
	qp->cap.max_recv_wr = qp->rq.layout.capacity;
	ibv->handle = response.base.qp_handle;
	ibv->qp_num = response.base.qpn;
	return 0;
}

static void reset_queues(struct mfhca_qp *qp)
{
	const struct mfhca_provider_chip *chip =
		to_context(qp->verbs.ibv.context)->chip;

	chip->rings->reset_sq(&qp->sq);
	chip->rings->reset_rq(&qp->rq);
}

/* The device looks at neither rings nor records while the QP is in reset. */
static void init_queues(struct mfhca_qp *qp, bool signal_all)
{
	struct mfhca_wq *rq = &qp->rq, *sq = &qp->sq.wq;

	rq->buffer = sq->buffer = qp->memory.ring.buffer.memory;
	rq->number = sq->number = qp->verbs.ibv.qp_num;
	rq->ids = qp->memory.ids;
	sq->ids = rq->ids + rq->layout.entries;
	rq->record = (__be32 *)qp->memory.down.entry;
	sq->record = (__be32 *)qp->memory.up.entry;
	rq->max_sges = qp->cap.max_recv_sge;
	sq->max_sges = qp->cap.max_send_sge;
	qp->sq.max_inline = qp->cap.max_inline_data;
	qp->sq.forced_flags = signal_all ? IBV_SEND_SIGNALED : 0;
	reset_queues(qp);
	mfhca_name_queue(&qp->memory, sq->number);
	mfhca_show_ids(&qp->memory, MFHCA_HOST_SQ, sq);
	mfhca_show_ids(&qp->memory, MFHCA_HOST_RQ, rq);
}

static int create_with_queues(struct mfhca_qp *qp,
			      const struct ibv_qp_init_attr_ex *attr)
{
	struct mfhca_context *context = to_context(qp->verbs.ibv.context);
	struct mfhca_queue_layout *rq = &qp->rq.layout, *sq = &qp->sq.wq.layout;
	struct mfhca_pd *pd = to_pd(attr->pd);
	int err;

	err = lay_out(qp, &attr->cap);
	if (err)
		return err;
	err = mfhca_alloc_queue(&qp->memory, pd, mfhca_buffer_size(rq, sq),
				rq->entries + sq->entries,
				MFHCA_RESOURCE_QP_RING, &pd->allocator);
	if (err)
		return err;
	err = create_in_kernel(qp, attr,
			       context->chip->describe_queue(&qp->memory, sq));
	if (err) {
		mfhca_free_queue(&qp->memory);
		return err;
	}
	init_queues(qp, attr->sq_sig_all);

	pthread_mutex_lock(&context->tables_mutex);
	*mfhca_slot(&context->qps, qp->verbs.ibv.qp_num) = qp;
	pthread_mutex_unlock(&context->tables_mutex);
	return 0;
}

/* Each half of XRC ignores the attributes that only the other has a use for. */
struct mfhca_qp *mfhca_alloc_qp(struct ibv_context *context,
				const struct ibv_qp_init_attr_ex *attr)
{
	struct mfhca_qp *qp = calloc(1, sizeof(*qp));
	struct ibv_qp *ibv = (struct ibv_qp *)qp;
	__u64 verbs = verbs_of(attr->qp_type,
			       to_context(context)->chip->rings->opcodes);

	if (!qp)
		return NULL;
	ibv->context = context;
	ibv->qp_context = attr->qp_context;
	ibv->qp_type = attr->qp_type;
	pthread_mutex_init(&ibv->mutex, NULL);
	pthread_cond_init(&ibv->cond, NULL);
	if (attr->qp_type != IBV_QPT_XRC_RECV) {
		ibv->pd = attr->pd;
		ibv->send_cq = attr->send_cq;
	}
	if (!is_xrc(attr->qp_type)) {
		ibv->recv_cq = attr->recv_cq;
		ibv->srq = attr->srq;
	}

	qp->uar = to_context(context)->uar;
	for (size_t verb = 0; verb < sizeof(qp->wqe_opcodes); verb++)
		if (verbs >> verb & 1)
			qp->wqe_opcodes[verb] = mfhca_verb_opcode(verb);
	qp->missing_verbs = verbs_of(attr->qp_type, ~0U) & ~verbs;
	qp->path = mfhca_choose_path(context, ibv->pd && to_pd(ibv->pd)->td);
	mfhca_choose_qp_ops(qp, qp->path);
	return qp;
}

struct ibv_qp *mfhca_create_qp_ex(struct ibv_context *context,
				  struct ibv_qp_init_attr_ex *attr)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_qp *qp;
	int err;

	err = FIRST_ERROR(check_support(context, attr),
			  check_objects(context, attr));
	if (err)
		return mfhca_refuse(NULL, err);
	qp = mfhca_alloc_qp(context, attr);
	if (!qp)
		return NULL;
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		err = create_in_kernel(qp, attr,
				       (struct mfhca_driver_request){});
	else
		err = create_with_queues(qp, attr);
	if (err)
		return mfhca_refuse(qp, err);

	attr->cap = qp->cap;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    qp->verbs.ibv.pd) {
		mfhca_choose_wr_ops(qp, qp->path);
		abi_extend_qp(&qp->verbs);
	}
	/* An XRC target has no use for it, but librdmacm reads it back. */
	if (attr->comp_mask & IBV_QP_INIT_ATTR_PD)
		qp->verbs.ibv.pd = attr->pd;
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
	if (qp->recv_cq)
		mfhca_clean_cq(to_cq(qp->recv_cq), qp->qp_num, to_srq(qp->srq));
	if (qp->send_cq != qp->recv_cq)
		mfhca_clean_cq(to_cq(qp->send_cq), qp->qp_num, NULL);
}

void mfhca_reset_qp(struct mfhca_qp *qp)
{
	remove_completions(&qp->verbs.ibv);
	reset_queues(qp);
}

int mfhca_destroy_qp(struct ibv_qp *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_context *context = to_context(ibv->context);
	struct ib_uverbs_destroy_qp request = { .qp_handle = ibv->handle };
	struct ib_uverbs_destroy_qp_resp response = {};
	bool has_queues = ibv->qp_type != IBV_QPT_XRC_RECV;
	struct mfhca_qp *qp = to_qp(ibv);
	int err;

	/* The kernel may give the number to another thread at once. */
	pthread_mutex_lock(&context->tables_mutex);
	err = MFHCA_COMMAND(ibv->context, DESTROY_QP, .request = PART(request),
			    .response = PART(response));
	if (!err && has_queues) {
		remove_completions(ibv);
		*mfhca_slot(&context->qps, ibv->qp_num) = NULL;
	}
	pthread_mutex_unlock(&context->tables_mutex);
	if (err)
		return err;

	mfhca_await_acks(ACKS_OF(ibv, events_completed, "QP", ibv->qp_num),
			 "ibv_destroy_qp", "ibv_ack_async_event",
			 response.events_reported);
	if (has_queues)
		mfhca_free_queue(&qp->memory);
	free(qp);
	return 0;
}
