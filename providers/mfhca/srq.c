// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a shared receive queue. */
#include "command.h"
#include "extensions.h"

#define VERB "ibv_create_srq"

static int create_in_kernel(struct mfhca_srq *srq,
			    struct ibv_srq_init_attr_ex *init)
{
	struct mfhca_context *context = to_context(srq->ibv.context);
	__u32 room = srq->queue.wq.layout.capacity;
	__u32 most = context->limits.max_srq_wr;
	struct ib_uverbs_create_xsrq request = {
		.user_handle = (uintptr_t)srq,
		.srq_type = srq->xrc_cq ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd_handle = init->pd->handle,
		/* For Tavor the kernel does not round up. */
		.max_wr = room < most ? room : most,
		.max_sge = init->attr.max_sge,
		.xrcd_handle = srq->xrc_cq ? to_xrcd(init->xrcd)->handle : 0,
		.cq_handle = srq->xrc_cq ? init->cq->handle : 0,
	};
	struct mfhca_driver_request driver_request =
		context->chip->describe_queue(&srq->memory, NULL);
	struct ib_uverbs_create_srq_resp response = {};
	struct mfhca_number_response driver_response = {};
	struct mfhca_command command = {
		.request = PART(request),
		.driver_request = DRIVER_PART(driver_request),
		.response = PART(response),
		.driver_response = PART(driver_response),
	};
	struct ib_uverbs_create_srq basic = {};
	int err;

	/* Only a driver that has XRC takes the longer command. */
	if (!srq->xrc_cq) {
		COPY(&basic, &request, user_handle);
		COPY(&basic, &request, pd_handle);
		COPY(&basic, &request, max_wr);
		COPY(&basic, &request, max_sge);
		command.request = PART(basic);
	}
	err = mfhca_execute(&context->ibv,
			    srq->xrc_cq ? IB_USER_VERBS_CMD_CREATE_XSRQ :
					  IB_USER_VERBS_CMD_CREATE_SRQ,
			    &command);
	if (err)
		return err;
	srq->ibv.handle = response.srq_handle;
	srq->queue.wq.max_sges = response.max_sge;
	srq->queue.wq.number = driver_response.number;
	COPY(&init->attr, &response, max_wr);
	COPY(&init->attr, &response, max_sge);
	mfhca_name_queue(&srq->memory, driver_response.number);
	mfhca_show_ids(&srq->memory, MFHCA_HOST_SRQ, &srq->queue.wq);
	return 0;
}

static int create(struct mfhca_srq *srq, struct ibv_srq_init_attr_ex *init)
{
	const struct mfhca_ring_ops *rings =
		to_context(srq->ibv.context)->chip->rings;
	struct mfhca_wq *wq = &srq->queue.wq;
	struct mfhca_pd *pd = to_pd(init->pd);
	int err;

	wq->layout = rings->srq_layout(init->attr.max_wr, init->attr.max_sge);
	err = mfhca_alloc_queue(&srq->memory, pd, mfhca_queue_end(&wq->layout),
				wq->layout.entries, MFHCA_RESOURCE_SRQ_RING,
				&pd->allocator);
	if (err)
		return err;

	wq->buffer = srq->memory.ring.buffer.memory;
	wq->ids = srq->memory.ids;
	wq->record = (__be32 *)srq->memory.down.entry;
	mfhca_srq_init(rings, &srq->queue);
	err = create_in_kernel(srq, init);
	if (err)
		mfhca_free_queue(&srq->memory);
	return err;
}

static int check_request(struct ibv_context *ibv,
			 const struct ibv_srq_init_attr_ex *init,
			 enum ibv_srq_type type)
{
	const __u32 for_xrc = IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	struct mfhca_context *context = to_context(ibv);
	int err;

	if (type != IBV_SRQT_BASIC &&
	    !(type == IBV_SRQT_XRC && context->chip->has_xrc))
		return mfhca_mention(ibv, EOPNOTSUPP,
				     VERB ": this chip has no SRQs of type %u",
				     type);
	err = FIRST_ERROR(CHECK_BITS(ibv, init, comp_mask,
				     IBV_SRQ_INIT_ATTR_TYPE |
					     IBV_SRQ_INIT_ATTR_PD | for_xrc),
			  CHECK_OBJECT(ibv, init, pd,
				       init->comp_mask & IBV_SRQ_INIT_ATTR_PD),
			  CHECK_RANGE(ibv, &init->attr, max_wr, 1,
				      context->limits.max_srq_wr),
			  CHECK_RANGE(ibv, &init->attr, max_sge, 0,
				      context->limits.max_srq_sge));
	if (err || type != IBV_SRQT_XRC)
		return err;
	return FIRST_ERROR(
		CHECK_OBJECT(ibv, init, xrcd,
			     init->comp_mask & IBV_SRQ_INIT_ATTR_XRCD),
		CHECK_OBJECT(ibv, init, cq,
			     init->comp_mask & IBV_SRQ_INIT_ATTR_CQ));
}

struct ibv_srq *mfhca_create_srq_ex(struct ibv_context *ibv,
				    struct ibv_srq_init_attr_ex *init)
{
	MFHCA_UNINTERRUPTED();
	enum ibv_srq_type type = init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ?
					 init->srq_type :
					 IBV_SRQT_BASIC;
	struct mfhca_context *context = to_context(ibv);
	int err = check_request(ibv, init, type);
	struct mfhca_srq *srq;

	if (err)
		return mfhca_refuse(NULL, err);
	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return NULL;
	srq->ibv.context = ibv;
	srq->ibv.srq_context = init->srq_context;
	srq->ibv.pd = init->pd;
	pthread_mutex_init(&srq->ibv.mutex, NULL);
	pthread_cond_init(&srq->ibv.cond, NULL);
	srq->xrc_cq = type == IBV_SRQT_XRC ? to_cq(init->cq) : NULL;
	err = create(srq, init);
	if (err)
		return mfhca_refuse(srq, err);

	srq->path = mfhca_choose_path(ibv, to_pd(init->pd)->td);
	mfhca_choose_srq_ops(srq, srq->path);
	if (srq->xrc_cq) {
		pthread_mutex_lock(&context->tables_mutex);
		*mfhca_slot(&context->xrc_srqs, srq->queue.wq.number) = srq;
		pthread_mutex_unlock(&context->tables_mutex);
	}
	return &srq->ibv;
}

struct ibv_srq *mfhca_create_srq(struct ibv_pd *pd,
				 struct ibv_srq_init_attr *init)
{
	struct ibv_srq_init_attr_ex extended = {
		.attr = init->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = mfhca_create_srq_ex(pd->context, &extended);

	init->attr = extended.attr;
	return srq;
}

int mfhca_get_srq_num(struct ibv_srq *srq, uint32_t *number)
{
	if (!to_srq(srq)->xrc_cq)
		return mfhca_mention(
			srq->context, EOPNOTSUPP,
			"ibv_get_srq_num: only an XRC SRQ has a number");
	*number = to_srq(srq)->queue.wq.number;
	return 0;
}

int mfhca_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ib_uverbs_modify_srq request = {
		.srq_handle = srq->handle,
		.attr_mask = mask,
		.srq_limit = attr->srq_limit,
	};
	const bool can_resize = to_context(srq->context)->extensions &
				MFHCA_EXT_SRQ_RESIZE;

	/* Without IBV_DEVICE_SRQ_RESIZE the size is not an attribute. */
	if (mask & ~(IBV_SRQ_LIMIT | (can_resize ? IBV_SRQ_MAX_WR : 0)))
		return mfhca_explain(
			srq->context, EINVAL,
			"ibv_modify_srq: SRQ %#x: the mask is %#x, and only the limit%s can change",
			to_srq(srq)->queue.wq.number, mask,
			can_resize ? " and the size" : "");
	if (mask & IBV_SRQ_MAX_WR)
		return mfhca_resize_srq(to_srq(srq), attr, mask);
	return MFHCA_COMMAND(srq->context, MODIFY_SRQ,
			     .request = PART(request));
}

int mfhca_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ib_uverbs_query_srq request = { .srq_handle = srq->handle };
	struct ib_uverbs_query_srq_resp response = {};
	int err = MFHCA_COMMAND(srq->context, QUERY_SRQ,
				.request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	COPY(attr, &response, max_wr);
	COPY(attr, &response, max_sge);
	COPY(attr, &response, srq_limit);
	return 0;
}

int mfhca_destroy_srq(struct ibv_srq *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_destroy_srq request = { .srq_handle = ibv->handle };
	struct ib_uverbs_destroy_srq_resp response = {};
	struct mfhca_srq *srq = to_srq(ibv);
	struct mfhca_context *context = to_context(ibv->context);
	__u32 number = srq->queue.wq.number;
	int err;

	/* The kernel may give the number to another thread at once. */
	pthread_mutex_lock(&context->tables_mutex);
	err = MFHCA_COMMAND(ibv->context, DESTROY_SRQ, .request = PART(request),
			    .response = PART(response));
	if (!err && srq->xrc_cq) {
		mfhca_clean_cq(srq->xrc_cq, CX_QPN_XRC | number, NULL);
		*mfhca_slot(&context->xrc_srqs, number) = NULL;
	}
	pthread_mutex_unlock(&context->tables_mutex);
	if (err)
		return err;
	mfhca_await_acks(ACKS_OF(ibv, events_completed, "SRQ", number),
			 "ibv_destroy_srq", "ibv_ack_async_event",
			 response.events_reported);
	mfhca_free_queue(&srq->memory);
	free(srq);
	return 0;
}
