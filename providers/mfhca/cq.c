// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a completion queue. */
#include "command.h"

static bool capacity_is_valid(struct ibv_context *context, __u32 capacity)
{
	return capacity &&
	       capacity <= (__u32)to_context(context)->limits.max_cqe;
}

static int alloc_entries(struct mfhca_cq *cq, struct mfhca_ring_memory *memory,
			 __u32 mask)
{
	int err = mfhca_alloc_ring(
		memory, &to_context(cq->ibv.context)->cq_pd,
		(mask + 1) * sizeof(struct ih_cqe), MFHCA_RESOURCE_CQ_RING,
		cq->parent_domain ? &cq->parent_domain->allocator : NULL);

	if (!err)
		ih_cq_format(memory->buffer.memory, mask);
	return err;
}

static int create_in_kernel(struct mfhca_cq *cq, __u32 mask,
			    const struct ibv_cq_init_attr_ex *attr)
{
	struct ib_uverbs_create_cq request = {
		.user_handle = (uintptr_t)cq,
		.cqe = mask,
		.comp_vector = attr->comp_vector,
		.comp_channel = attr->channel ? attr->channel->fd : -1,
	};
	struct mthca_create_cq driver_request = {
		.lkey = cq->memory.mr.lkey,
		.pdn = to_pd(cq->memory.mr.pd)->pdn,
		.arm_db_page = mfhca_record_page(&cq->arm_record),
		.arm_db_index = cq->arm_record.index,
		.set_db_page = mfhca_record_page(&cq->consumer_record),
		.set_db_index = cq->consumer_record.index,
	};
	struct ib_uverbs_create_cq_resp response = {};
	struct mthca_create_cq_resp driver_response = {};
	int err = MFHCA_COMMAND(cq->ibv.context, CREATE_CQ,
				.request = PART(request),
				.driver_request = PART(driver_request),
				.response = PART(response),
				.driver_response = PART(driver_response));

	if (err)
		return err;
	cq->ibv.handle = response.cq_handle;
	cq->ibv.cqe = mask;
	cq->ring = (struct mfhca_cq_ring){
		.buffer = cq->memory.buffer.memory,
		.consumer_record = cq->consumer_record.entry,
		.arm_record = cq->arm_record.entry,
		.mask = mask,
		.cqn = driver_response.cqn,
	};
	mfhca_tag_record(&cq->consumer_record, cq->ring.cqn);
	mfhca_tag_record(&cq->arm_record, cq->ring.cqn);
	return 0;
}

static int create(struct mfhca_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	struct mfhca_records *records = &to_context(cq->ibv.context)->records;
	__u32 mask = mfhca_cq_mask(attr->cqe);
	int err;

	err = alloc_entries(cq, &cq->memory, mask);
	if (err)
		return err;
	err = mfhca_alloc_record(records, &cq->consumer_record,
				 ARBEL_RECORD_CQ_CONSUMER);
	if (err)
		goto err_free_ring;
	err = mfhca_alloc_record(records, &cq->arm_record, ARBEL_RECORD_CQ_ARM);
	if (err)
		goto err_free_consumer_record;
	err = create_in_kernel(cq, mask, attr);
	if (err)
		goto err_free_arm_record;
	return 0;

err_free_arm_record:
	mfhca_free_record(records, &cq->arm_record);
err_free_consumer_record:
	mfhca_free_record(records, &cq->consumer_record);
err_free_ring:
	mfhca_free_ring(&cq->memory);
	return err;
}

struct ibv_cq_ex *mfhca_create_cq_ex(struct ibv_context *ibv,
				     struct ibv_cq_init_attr_ex *attr)
{
	const __u32 with_flags = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	const __u32 with_pd = IBV_CQ_INIT_ATTR_MASK_PD;
	struct mfhca_context *context = to_context(ibv);
	__u32 flags = attr->comp_mask & with_flags ? attr->flags : 0;
	struct mfhca_pd *parent =
		attr->comp_mask & with_pd ? to_pd(attr->parent_domain) : NULL;
	bool single_threaded;
	struct mfhca_cq *cq;
	int err;

	if (attr->comp_mask & ~(with_flags | with_pd) ||
	    flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
	    attr->wc_flags & ~(__u64)IBV_WC_STANDARD_FLAGS)
		return mfhca_refuse(NULL, EOPNOTSUPP);
	if (!capacity_is_valid(ibv, attr->cqe) ||
	    attr->comp_vector >= (__u32)ibv->num_comp_vectors ||
	    (attr->channel && attr->channel->context != ibv) ||
	    (attr->comp_mask & with_pd &&
	     !(parent && parent->base && parent->ibv.context == ibv)))
		return mfhca_refuse(NULL, EINVAL);

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->ibv.context = ibv;
	cq->uar = context->uar;
	cq->qps = context->qps;
	cq->qpn_mask = context->qpn_mask;
	cq->parent_domain = parent;
	err = create(cq, attr);
	if (err)
		return mfhca_refuse(cq, err);

	if (parent)
		parent->users++;
	single_threaded = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
			  (parent && parent->td);
	arbel_choose_cq_ops(cq, mfhca_choose_path(&cq->uar, single_threaded));
	return &cq->ex;
}

struct ibv_cq *mfhca_create_cq(struct ibv_context *context, int capacity,
			       struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = capacity,
		.channel = channel,
		.comp_vector = vector,
	};

	return ibv_cq_ex_to_cq(mfhca_create_cq_ex(context, &attr));
}

/* Leaves in @memory whichever ring the CQ does not use afterwards. */
static int switch_ring(struct mfhca_cq *cq, struct mfhca_ring_memory *memory,
		       __u32 mask)
{
	struct ib_uverbs_resize_cq request = {
		.cq_handle = cq->ibv.handle,
		.cqe = mask,
	};
	struct mthca_resize_cq driver_request = { .lkey = memory->mr.lkey };
	struct ib_uverbs_resize_cq_resp response;
	struct mfhca_ring_memory old = cq->memory;
	int err = MFHCA_COMMAND(cq->ibv.context, RESIZE_CQ,
				.request = PART(request),
				.driver_request = PART(driver_request),
				.response = PART(response));

	/* The stock driver calls it ENOMEM when late completions do not fit. */
	if (err)
		return ih_cq_pending(&cq->ring) > mask ? EINVAL : err;
	arbel_cq_move(&cq->ring, memory->buffer.memory, mask);
	cq->ibv.cqe = mask;
	cq->memory = *memory;
	*memory = old;
	return 0;
}

int mfhca_resize_cq(struct ibv_cq *ibv, int capacity)
{
	struct mfhca_cq *cq = to_cq(ibv);
	struct mfhca_ring_memory memory;
	__u32 mask;
	int err;

	if (!capacity_is_valid(ibv->context, capacity))
		return EINVAL;
	mask = mfhca_cq_mask(capacity);
	/* Pollers wait for the lock, so allocate and free outside it. */
	err = alloc_entries(cq, &memory, mask);
	if (err)
		return err;

	mfhca_lock(&cq->lock, MFHCA_LOCKED);
	if (ih_cq_pending(&cq->ring) > (__u32)capacity)
		err = EINVAL;
	else if (mask != cq->ring.mask)
		err = switch_ring(cq, &memory, mask);
	mfhca_unlock(&cq->lock, MFHCA_LOCKED);

	mfhca_free_ring(&memory);
	return err;
}

void mfhca_clean_cq(struct mfhca_cq *cq, __u32 qpn, struct mfhca_srq *srq)
{
	mfhca_lock(&cq->lock, MFHCA_LOCKED);
	if (srq)
		mfhca_lock(&srq->lock, MFHCA_LOCKED);
	arbel_cq_clean(&cq->ring, qpn, srq ? &srq->queue : NULL);
	if (srq)
		mfhca_unlock(&srq->lock, MFHCA_LOCKED);
	mfhca_unlock(&cq->lock, MFHCA_LOCKED);
}

int mfhca_destroy_cq(struct ibv_cq *ibv)
{
	struct mfhca_records *records = &to_context(ibv->context)->records;
	struct ib_uverbs_destroy_cq request = { .cq_handle = ibv->handle };
	struct ib_uverbs_destroy_cq_resp response = {};
	struct mfhca_cq *cq = to_cq(ibv);
	int err = MFHCA_COMMAND(ibv->context, DESTROY_CQ,
				.request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	mfhca_await_acks(&ibv->mutex, &ibv->cond, &ibv->comp_events_completed,
			 response.comp_events_reported);
	mfhca_await_acks(&ibv->mutex, &ibv->cond, &ibv->async_events_completed,
			 response.async_events_reported);
	mfhca_free_record(records, &cq->arm_record);
	mfhca_free_record(records, &cq->consumer_record);
	mfhca_free_ring(&cq->memory);
	if (cq->parent_domain)
		cq->parent_domain->users--;
	free(cq);
	return 0;
}
