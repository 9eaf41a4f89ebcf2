// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a shared receive queue. */
#include "command.h"

static int create_in_kernel(struct mfhca_srq *srq, struct ibv_pd *pd,
			    struct ibv_srq_attr *attr)
{
	struct ib_uverbs_create_srq request = {
		.user_handle = (uintptr_t)srq,
		.pd_handle = pd->handle,
		.max_wr = attr->max_wr,
		.max_sge = attr->max_sge,
	};
	struct mthca_create_srq driver_request = {
		.lkey = srq->memory.mr.lkey,
		.db_page = mfhca_record_page(&srq->record),
		.db_index = srq->record.index,
	};
	struct ib_uverbs_create_srq_resp response = {};
	struct mthca_create_srq_resp driver_response = {};
	int err = MFHCA_COMMAND(pd->context, CREATE_SRQ,
				.request = PART(request),
				.driver_request = PART(driver_request),
				.response = PART(response),
				.driver_response = PART(driver_response));

	if (err)
		return err;
	srq->ibv.handle = response.srq_handle;
	srq->queue.wq.max_sges = response.max_sge;
	COPY(attr, &response, max_wr);
	COPY(attr, &response, max_sge);
	mfhca_tag_record(&srq->record, driver_response.srqn);
	return 0;
}

static int create(struct mfhca_srq *srq, struct mfhca_pd *pd,
		  struct ibv_srq_attr *attr)
{
	struct mfhca_records *records = &to_context(pd->ibv.context)->records;
	struct mfhca_wq *wq = &srq->queue.wq;
	int err;

	wq->layout = arbel_srq_layout(attr->max_wr, attr->max_sge);
	err = mfhca_alloc_private(&srq->ids, wq->layout.entries * sizeof(__u64),
				  MFHCA_RESOURCE_REQUEST_IDS, &pd->allocator);
	if (err)
		return err;
	err = mfhca_alloc_ring(&srq->memory, pd, mfhca_queue_end(&wq->layout),
			       MFHCA_RESOURCE_SRQ_RING, &pd->allocator);
	if (err)
		goto err_free_ids;
	err = mfhca_alloc_record(records, &srq->record, ARBEL_RECORD_SRQ);
	if (err)
		goto err_free_ring;

	wq->buffer = srq->memory.buffer.memory;
	wq->ids = srq->ids.memory;
	wq->record = srq->record.entry;
	arbel_srq_init(&srq->queue);
	err = create_in_kernel(srq, &pd->ibv, attr);
	if (err)
		goto err_free_record;
	return 0;

err_free_record:
	mfhca_free_record(records, &srq->record);
err_free_ring:
	mfhca_free_ring(&srq->memory);
err_free_ids:
	mfhca_free_private(&srq->ids);
	return err;
}

struct ibv_srq *mfhca_create_srq(struct ibv_pd *pd,
				 struct ibv_srq_init_attr *init)
{
	struct mfhca_context *context = to_context(pd->context);
	struct mfhca_srq *srq;
	int err;

	if (!init->attr.max_wr ||
	    init->attr.max_wr > (__u32)context->limits.max_srq_wr ||
	    init->attr.max_sge > (__u32)context->limits.max_srq_sge)
		return mfhca_refuse(NULL, EINVAL);
	srq = calloc(1, sizeof(*srq));
	err = srq ? create(srq, to_pd(pd), &init->attr) : ENOMEM;
	if (err)
		return mfhca_refuse(srq, err);
	srq->path = mfhca_choose_path(&context->uar, to_pd(pd)->td);
	arbel_choose_srq_ops(srq, srq->path);
	return &srq->ibv;
}

int mfhca_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ib_uverbs_modify_srq request = {
		.srq_handle = srq->handle,
		.attr_mask = mask,
		.srq_limit = attr->srq_limit,
	};

	/* Without IBV_DEVICE_SRQ_RESIZE the size is not an attribute. */
	if (mask & ~IBV_SRQ_LIMIT)
		return EINVAL;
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
	struct ib_uverbs_destroy_srq request = { .srq_handle = ibv->handle };
	struct ib_uverbs_destroy_srq_resp response = {};
	struct mfhca_srq *srq = to_srq(ibv);
	int err = MFHCA_COMMAND(ibv->context, DESTROY_SRQ,
				.request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	mfhca_await_acks(&ibv->mutex, &ibv->cond, &ibv->events_completed,
			 response.events_reported);
	mfhca_free_record(&to_context(ibv->context)->records, &srq->record);
	mfhca_free_ring(&srq->memory);
	mfhca_free_private(&srq->ids);
	free(srq);
	return 0;
}
