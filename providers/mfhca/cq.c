// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a completion queue. */
#include "command.h"

#define VERB "ibv_create_cq"

static const struct mfhca_provider_chip *chip_of(const struct mfhca_cq *cq)
{
	return to_context(cq->ibv.context)->chip;
}

static const struct mfhca_allocator *allocator_of(const struct mfhca_cq *cq)
{
	return cq->parent_domain ? &cq->parent_domain->allocator : NULL;
}

static void format(struct mfhca_cq *cq, struct mfhca_ring_memory *memory,
		   __u32 mask)
{
	if (chip_of(cq)->rings->format_cq)
		chip_of(cq)->rings->format_cq(memory->buffer.memory, mask);
}

static int create_in_kernel(struct mfhca_cq *cq,
			    const struct ibv_cq_init_attr_ex *attr)
{
	struct ib_uverbs_ex_create_cq request = {
		.user_handle = (uintptr_t)cq,
		.cqe = cq->ring.mask,
		.comp_vector = attr->comp_vector,
		.comp_channel = attr->channel ? attr->channel->fd : -1,
	};
	struct mfhca_driver_request driver_request =
		chip_of(cq)->describe_queue(&cq->memory, NULL);
	struct ib_uverbs_ex_create_cq_resp response = {};
	struct mfhca_number_response driver_response = {};
	int err;

	if (attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		request.flags = IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	err = MFHCA_EX_COMMAND(cq->ibv.context, CREATE_CQ,
			       .request = PART(request),
			       .driver_request = DRIVER_PART(driver_request),
			       .response = PART(response),
			       .driver_response = PART(driver_response));
	cq->ibv.handle = response.base.cq_handle;
	cq->ibv.cqe = cq->ring.mask;
	cq->ring.cqn = driver_response.number;
	return err;
}

static int create(struct mfhca_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	struct mfhca_context *context = to_context(cq->ibv.context);
	struct mfhca_queue_memory *memory = &cq->memory;
	__u32 mask = mfhca_cq_mask(attr->cqe);
	int err;

	err = mfhca_alloc_queue(memory, &context->cq_pd,
				(size_t)(mask + 1) * context->cqe_size, 0,
				MFHCA_RESOURCE_CQ_RING, allocator_of(cq));
	if (err)
		return err;
	format(cq, &memory->ring, mask);
	cq->ring = (struct mfhca_cq_ring){
		.buffer = memory->ring.buffer.memory,
		.consumer_record = (__be32 *)memory->down.entry,
		.arm_record = (__be32 *)memory->up.entry,
		.mask = mask,
		.entry_size = context->cqe_size,
	};
	/* ConnectX has both in one. */
	if (memory->down.entry && !memory->up.entry)
		cq->ring.arm_record =
			&((struct cx_cq_record *)memory->down.entry)->arm;
	err = create_in_kernel(cq, attr);
	if (err)
		mfhca_free_queue(memory);
	else
		mfhca_name_queue(memory, cq->ring.cqn);
	return err;
}

/* A timestamp takes the place of the source LID and the SL. */
static __u64 reportable(const struct mfhca_provider_chip *chip, __u64 wanted)
{
	if (!chip->rings->timestamp ||
	    wanted & (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL))
		return IBV_WC_STANDARD_FLAGS;
	return IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
}

static int check_request(struct ibv_context *ibv,
			 const struct ibv_cq_init_attr_ex *attr, __u32 flags)
{
	struct mfhca_context *context = to_context(ibv);
	int err;

	/* For this mask alone, the other providers give EINVAL. */
	if (CHECK_BITS(ibv, attr, comp_mask,
		       IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD))
		return EINVAL;
	err = FIRST_ERROR(mfhca_check_bits(ibv, VERB, "flags", flags,
					   IBV_CREATE_CQ_ATTR_SINGLE_THREADED),
			  CHECK_BITS(ibv, attr, wc_flags,
				     reportable(context->chip, attr->wc_flags)),
			  mfhca_check_range(ibv, VERB, "cqe", (int)attr->cqe, 1,
					    context->limits.max_cqe),
			  mfhca_check_range(ibv, VERB, "comp_vector",
					    (int)attr->comp_vector, 0,
					    ibv->num_comp_vectors - 1));
	if (!err && attr->channel)
		err = CHECK_OBJECT(ibv, attr, channel, true);
	if (err || !(attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD))
		return err;
	err = CHECK_OBJECT(ibv, attr, parent_domain, true);
	if (!err && !to_pd(attr->parent_domain)->base)
		return mfhca_explain(ibv, EINVAL,
				     VERB ": parent_domain is a plain PD");
	return err;
}

struct ibv_cq_ex *mfhca_create_cq_ex(struct ibv_context *ibv,
				     struct ibv_cq_init_attr_ex *attr)
{
	MFHCA_UNINTERRUPTED();
	const __u32 with_flags = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	const __u32 with_pd = IBV_CQ_INIT_ATTR_MASK_PD;
	struct mfhca_context *context = to_context(ibv);
	__u32 flags = attr->comp_mask & with_flags ? attr->flags : 0;
	struct mfhca_pd *parent =
		attr->comp_mask & with_pd ? to_pd(attr->parent_domain) : NULL;
	bool single_threaded;
	struct mfhca_cq *cq;
	int err;

	err = check_request(ibv, attr, flags);
	if (err)
		return mfhca_refuse(NULL, err);
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->ibv.context = ibv;
	cq->uar = context->uar;
	cq->qps = context->qps;
	cq->parent_domain = parent;
	err = create(cq, attr);
	if (err)
		return mfhca_refuse(cq, err);

	if (parent)
		atomic_fetch_add(&parent->users, 1);
	single_threaded = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
			  (parent && parent->td);
	cq->path = mfhca_choose_path(ibv, single_threaded);
	mfhca_choose_cq_ops(cq, cq->path);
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
	const struct mfhca_ring_ops *rings = chip_of(cq)->rings;
	struct mfhca_driver_request driver_request =
		chip_of(cq)->describe_resize(memory);
	struct ib_uverbs_resize_cq_resp response;
	struct mfhca_ring_memory old = cq->memory.ring;
	int err = MFHCA_COMMAND(cq->ibv.context, RESIZE_CQ,
				.request = PART(request),
				.driver_request = DRIVER_PART(driver_request),
				.response = PART(response));

	/* The stock driver calls it ENOMEM when late completions do not fit. */
	if (err)
		return mfhca_cq_pending(rings, &cq->ring) > mask ? EINVAL : err;
	mfhca_ring(&cq->uar,
		   mfhca_cq_move(rings, &cq->ring, memory->buffer.memory, mask),
		   cq->path);
	cq->ibv.cqe = mask;
	cq->memory.ring = *memory;
	*memory = old;
	return 0;
}

int mfhca_resize_cq(struct ibv_cq *ibv, int capacity)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_cq *cq = to_cq(ibv);
	const enum mfhca_path path = cq->path | MFHCA_LOCKED;
	struct mfhca_ring_memory memory;
	__u32 mask, pending;
	int err;

	err = mfhca_check_range(ibv->context, "ibv_resize_cq", "cqe", capacity,
				1, to_context(ibv->context)->limits.max_cqe);
	if (err)
		return err;
	mask = mfhca_cq_mask(capacity);
	/* Pollers wait for the lock, so allocate and free outside it. */
	err = mfhca_alloc_ring(&memory, &to_context(ibv->context)->cq_pd,
			       (size_t)(mask + 1) * cq->ring.entry_size,
			       MFHCA_RESOURCE_CQ_RING, allocator_of(cq));
	if (err)
		return err;
	format(cq, &memory, mask);

	mfhca_lock(&cq->lock, path);
	pending = mfhca_cq_pending(chip_of(cq)->rings, &cq->ring);
	if (pending > (__u32)capacity)
		err = mfhca_explain(
			ibv->context, EINVAL,
			"ibv_resize_cq: CQ %#x holds %u completions, more than %d",
			cq->ring.cqn, pending, capacity);
	else if (mask != cq->ring.mask)
		err = switch_ring(cq, &memory, mask);
	mfhca_unlock(&cq->lock, path);

	mfhca_free_ring(&memory);
	return err;
}

int mfhca_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	struct ib_uverbs_ex_modify_cq request = {
		.cq_handle = cq->handle,
		.attr_mask = attr->attr_mask,
		.attr = { attr->moderate.cq_count, attr->moderate.cq_period },
	};

	if (attr->attr_mask & ~IBV_CQ_ATTR_MODERATE)
		return mfhca_explain(
			cq->context, EINVAL,
			"ibv_modify_cq: CQ %#x: the mask is %#x, and only moderation can change",
			to_cq(cq)->ring.cqn, attr->attr_mask);
	return MFHCA_EX_COMMAND(cq->context, MODIFY_CQ,
				.request = PART(request));
}

/* A signal handler that cleans up cannot wait for the poll that it interrupts.
 */
static bool lock_unless_own(struct mfhca_lock *lock, enum mfhca_path path)
{
	if (__atomic_load_n(&lock->holder, __ATOMIC_RELAXED) ==
	    __builtin_thread_pointer())
		return false;
	mfhca_lock(lock, path);
	return true;
}

void mfhca_clean_cq(struct mfhca_cq *cq, __u32 owner, struct mfhca_srq *srq)
{
	const enum mfhca_path path = cq->path | MFHCA_LOCKED;
	const bool took_cq = lock_unless_own(&cq->lock, path);
	const bool took_srq = srq && lock_unless_own(&srq->lock, path);

	mfhca_ring(&cq->uar,
		   mfhca_cq_clean(chip_of(cq)->rings, &cq->ring, owner,
				  srq ? &srq->queue : NULL),
		   cq->path);
	if (took_srq)
		mfhca_unlock(&srq->lock, path);
	if (took_cq)
		mfhca_unlock(&cq->lock, path);
}

int mfhca_destroy_cq(struct ibv_cq *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_destroy_cq request = { .cq_handle = ibv->handle };
	struct ib_uverbs_destroy_cq_resp response = {};
	struct mfhca_cq *cq = to_cq(ibv);
	int err = MFHCA_COMMAND(ibv->context, DESTROY_CQ,
				.request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	mfhca_await_acks(ACKS_OF(ibv, comp_events_completed, "CQ",
				 cq->ring.cqn),
			 "ibv_destroy_cq", "ibv_ack_cq_events",
			 response.comp_events_reported);
	mfhca_await_acks(ACKS_OF(ibv, async_events_completed, "CQ",
				 cq->ring.cqn),
			 "ibv_destroy_cq", "ibv_ack_async_event",
			 response.async_events_reported);
	mfhca_free_queue(&cq->memory);
	if (cq->parent_domain)
		atomic_fetch_sub(&cq->parent_domain->users, 1);
	free(cq);
	return 0;
}
