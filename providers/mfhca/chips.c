// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The three chips, and the two ABIs in which the kernel hears of queues. */
#include <mfhca/abi.h>

#include "command.h"

#define RECORD(name) (1U << ARBEL_RECORD_##name)

#define REQUEST(type, ...)                                                  \
	({                                                                  \
		struct mfhca_driver_request out = { .size = sizeof(         \
							    struct type) }; \
		_Static_assert(sizeof(struct type) <= sizeof(out.words),    \
			       #type);                                      \
		*(struct type *)out.words = (struct type){ __VA_ARGS__ };   \
		out;                                                        \
	})

static struct mfhca_driver_request ih_describe_queue(
	const struct mfhca_queue_memory *memory,
	const struct mfhca_queue_layout *sq)
{
	const struct mfhca_record *up = &memory->up, *down = &memory->down;
	__u32 lkey = memory->ring.mr.lkey;

	if (sq)
		return REQUEST(mthca_create_qp, .lkey = lkey,
			       .sq_db_page = mfhca_record_page(up),
			       .sq_db_index = up->index,
			       .rq_db_page = mfhca_record_page(down),
			       .rq_db_index = down->index);
	if (memory->ring.buffer.resource == MFHCA_RESOURCE_SRQ_RING)
		return REQUEST(mthca_create_srq, .lkey = lkey,
			       .db_page = mfhca_record_page(down),
			       .db_index = down->index);
	return REQUEST(mthca_create_cq, .lkey = lkey,
		       .pdn = to_pd(memory->ring.mr.pd)->pdn,
		       .arm_db_page = mfhca_record_page(up),
		       .arm_db_index = up->index,
		       .set_db_page = mfhca_record_page(down),
		       .set_db_index = down->index);
}

static struct mfhca_driver_request ih_describe_resize(
	const struct mfhca_ring_memory *ring)
{
	return REQUEST(mthca_resize_cq, .lkey = ring->mr.lkey);
}

static struct mfhca_driver_request cx_describe_queue(
	const struct mfhca_queue_memory *memory,
	const struct mfhca_queue_layout *sq)
{
	__u64 ring = (uintptr_t)memory->ring.buffer.memory;
	__u64 record = (uintptr_t)memory->down.entry;

	if (sq)
		return REQUEST(mlx4_ib_create_qp, .buf_addr = ring,
			       .db_addr = record,
			       .log_sq_bb_count = mfhca_ceil_log2(sq->entries),
			       .log_sq_stride = sq->shift);
	/* An SRQ's request is the same. */
	return REQUEST(mlx4_ib_create_cq, .buf_addr = ring, .db_addr = record);
}

static struct mfhca_driver_request cx_describe_resize(
	const struct mfhca_ring_memory *ring)
{
	return REQUEST(mlx4_ib_resize_cq,
		       .buf_addr = (uintptr_t)ring->buffer.memory);
}

static void ih_limit_sends(enum mfhca_transport transport, __u32 size,
			   struct ibv_qp_cap *cap)
{
	size -= ih_send_overhead(transport);
	cap->max_send_sge = size / sizeof(struct mfhca_data_seg);
	cap->max_inline_data = size - sizeof(__be32);
}

static void cx_limit_sends(enum mfhca_transport transport, __u32 size,
			   struct ibv_qp_cap *cap)
{
	cap->max_send_sge = cx_sges_in(transport, size);
	cap->max_inline_data = cx_inline_in(transport, size);
}

static const struct mfhca_provider_chip tavor = {
	.path = MFHCA_ON_TAVOR,
	.rings = &tavor_rings,
	.rings_are_regions = true,
	.describe_queue = ih_describe_queue,
	.describe_resize = ih_describe_resize,
	.limit_sends = ih_limit_sends,
	.finish_ah = tavor_finish_ah,
};

static const struct mfhca_provider_chip arbel = {
	.path = MFHCA_ON_ARBEL,
	.rings = &arbel_rings,
	.record_types = RECORD(CQ_CONSUMER) | RECORD(CQ_ARM) | RECORD(SEND) |
			RECORD(RECEIVE) | RECORD(SRQ),
	.tags_records = true,
	.rings_are_regions = true,
	.describe_queue = ih_describe_queue,
	.describe_resize = ih_describe_resize,
	.limit_sends = ih_limit_sends,
	.finish_ah = arbel_finish_ah,
};

static const struct mfhca_provider_chip connectx = {
	.path = MFHCA_ON_CONNECTX,
	.rings = &cx_rings,
	.record_types = RECORD(CQ_CONSUMER) | RECORD(RECEIVE) | RECORD(SRQ),
	.sets_send_limits = true,
	.has_xrc = true,
	.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB,
	.describe_queue = cx_describe_queue,
	.describe_resize = cx_describe_resize,
	.limit_sends = cx_limit_sends,
	.finish_ah = cx_finish_ah,
};

static int get_context(struct mfhca_context *context, struct mfhca_part sizes)
{
	struct ib_uverbs_get_context request = {};
	struct ib_uverbs_get_context_resp response = {};
	int err = MFHCA_COMMAND(&context->ibv, GET_CONTEXT,
				.request = PART(request),
				.response = PART(response),
				.driver_response = sizes);

	if (err)
		return err;
	context->ibv.async_fd = response.async_fd;
	context->ibv.num_comp_vectors = response.num_comp_vectors;
	return 0;
}

/* A UAR has a context for records, unless the chip is Tavor or acts as one. */
static int ih_get_context(struct mfhca_context *context, size_t *record_bytes)
{
	struct mthca_alloc_ucontext_resp sizes = {};
	int err = get_context(context, PART(sizes));

	context->chip = sizes.uarc_size ? &arbel : &tavor;
	context->qps.mask = sizes.qp_tab_size - 1;
	context->cqe_size = sizeof(struct ih_cqe);
	*record_bytes = sizes.uarc_size;
	return err;
}

static int cx_get_context(struct mfhca_context *context, __u32 version)
{
	struct mlx4_ib_alloc_ucontext_resp_v3 old = {};
	struct mlx4_ib_alloc_ucontext_resp sizes = {};
	int err;

	if (version == MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION) {
		err = get_context(context, PART(old));
		COPY(&sizes, &old, qp_tab_size);
		COPY(&sizes, &old, bf_reg_size);
	} else {
		err = get_context(context, PART(sizes));
	}
	context->chip = &connectx;
	if (version == MFHCA_ABI_CONNECTX)
		context->extensions =
			mfhca_unpack(MFHCA_DEV_CAPS_EXTENSIONS, sizes.dev_caps);
	context->qps.mask = sizes.qp_tab_size - 1;
	context->blueflame.size = sizes.bf_reg_size / 2;
	context->cqe_size = sizes.dev_caps & MLX4_USER_DEV_CAP_LARGE_CQE ?
				    sizes.cqe_size :
				    sizeof(struct cx_cqe);
	/* Longer entries have their content elsewhere. */
	return !err && context->cqe_size > 2 * sizeof(struct cx_cqe) ?
		       EOPNOTSUPP :
		       err;
}

int mfhca_get_context(struct mfhca_context *context, size_t *record_bytes)
{
	__u32 version = abi_version(context->ibv.device);

	*record_bytes = 0;
	if (version == MFHCA_ABI_INFINIHOST ||
	    version == MTHCA_UVERBS_ABI_VERSION)
		return ih_get_context(context, record_bytes);
	return cx_get_context(context, version);
}
