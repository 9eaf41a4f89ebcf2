// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's commands, which name rings and records by their addresses. */
#include <mfhca/abi.h>
#include <rdma/mlx4-abi.h>

#include "verbs/verbs.h"

/* The only size that version 3 knows. */
#define SMALL_CQE 32

static int describe_context(const struct mfhca_dev *dev, struct ib_udata *udata)
{
	const struct mfhca_limits *limits = &dev->limits;
	struct mlx4_ib_alloc_ucontext_resp_v3 old = {
		.qp_tab_size = limits->resources[MFHCA_QPC].entries,
		.bf_reg_size = limits->blueflame_size,
		.bf_regs_per_page = limits->blueflames_per_page,
	};
	struct mlx4_ib_alloc_ucontext_resp reply = {
		.dev_caps = limits->cqe_size > SMALL_CQE ?
				    MLX4_USER_DEV_CAP_LARGE_CQE :
				    0,
		.qp_tab_size = old.qp_tab_size,
		.bf_reg_size = old.bf_reg_size,
		.bf_regs_per_page = old.bf_regs_per_page,
		.cqe_size = limits->cqe_size,
	};

	reply.dev_caps |=
		mfhca_pack(MFHCA_DEV_CAPS_EXTENSIONS, limits->extensions);
	if (dev->ib.ops.uverbs_abi_ver ==
	    MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION)
		return mfhca_write_reply(udata, &old, sizeof(old));
	return mfhca_write_reply(udata, &reply, sizeof(reply));
}

/* The members after the clock's are for Ethernet and for inline receives. */
static int describe_device(const struct mfhca_dev *dev, struct ib_udata *udata)
{
	struct mlx4_uverbs_ex_query_device_resp reply = {
		.response_length = min(udata->outlen, sizeof(reply)),
	};

	if (dev->limits.clock_khz &&
	    udata->outlen >=
		    offsetofend(typeof(reply), hca_core_clock_offset)) {
		reply.comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
		reply.hca_core_clock_offset =
			offset_in_page(dev->limits.clock_address);
	}
	return mfhca_write_reply(udata, &reply, reply.response_length);
}

/* An SRQ's request is the same. */
static int read_cq(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mlx4_ib_create_cq request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){ .ring_address = request.buf_addr,
					   .record_address = request.db_addr };
	return err;
}

static int read_resize(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mlx4_ib_resize_cq request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){ .ring_address = request.buf_addr };
	return err;
}

static int read_qp(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mlx4_ib_create_qp request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){
		.ring_address = request.buf_addr,
		.record_address = request.db_addr,
		.log_sq_entries = request.log_sq_bb_count,
		.log_sq_stride = request.log_sq_stride,
		.no_prefetch = request.sq_no_prefetch,
	};
	return request.inl_recv_sz ? -EOPNOTSUPP : err;
}

static void pose_as_stock(struct mfhca_dev *dev)
{
	dev->ib.ops.driver_id = RDMA_DRIVER_MLX4;
	dev->ib.ops.uverbs_abi_ver =
		dev->limits.cqe_size > SMALL_CQE ?
			MLX4_IB_UVERBS_ABI_VERSION :
			MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION;
}

const struct mfhca_abi mfhca_mlx4_abi = {
	.version = MFHCA_ABI_CONNECTX,
	.pose_as_stock = pose_as_stock,
	.describe_context = describe_context,
	.describe_device = describe_device,
	.read_cq = read_cq,
	.read_resize = read_resize,
	.read_srq = read_cq,
	.read_qp = read_qp,
};
