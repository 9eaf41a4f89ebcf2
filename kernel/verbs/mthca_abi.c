// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The InfiniHosts' commands: a ring is named by the key of its region, and a
 * record by its page and index. Tavor has no records, and ignores them.
 */
#include <mfhca/abi.h>
#include <rdma/mthca-abi.h>

#include "verbs/verbs.h"

static int describe_context(const struct mfhca_dev *dev, struct ib_udata *udata)
{
	struct mthca_alloc_ucontext_resp reply = {
		.qp_tab_size = dev->limits.resources[MFHCA_QPC].entries,
		.uarc_size =
			dev->limits.resources[MFHCA_UAR_CONTEXT].entry_size,
	};

	return mfhca_write_reply(udata, &reply, sizeof(reply));
}

static int read_cq(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mthca_create_cq request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){
		.lkey = request.lkey,
		.pdn = request.pdn,
		.records[MFHCA_CQ_CONSUMER_RECORD] = { request.set_db_page,
						       request.set_db_index },
		.records[MFHCA_CQ_ARM_RECORD] = { request.arm_db_page,
						  request.arm_db_index },
	};
	return err;
}

static int read_resize(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mthca_resize_cq request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){ .lkey = request.lkey };
	return err;
}

static int read_srq(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mthca_create_srq request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){
		.lkey = request.lkey,
		.records[MFHCA_SRQ_RECORD] = { request.db_page,
					       request.db_index },
	};
	return err;
}

static int read_qp(struct ib_udata *udata, struct mfhca_user_queue *user)
{
	struct mthca_create_qp request = {};
	int err = mfhca_read_request(udata, &request, sizeof(request));

	*user = (struct mfhca_user_queue){
		.lkey = request.lkey,
		.records[MFHCA_QP_SEND_RECORD] = { request.sq_db_page,
						   request.sq_db_index },
		.records[MFHCA_QP_RECEIVE_RECORD] = { request.rq_db_page,
						      request.rq_db_index },
	};
	return err;
}

static void pose_as_stock(struct mfhca_dev *dev)
{
	dev->ib.ops.driver_id = RDMA_DRIVER_MTHCA;
	dev->ib.ops.uverbs_abi_ver = MTHCA_UVERBS_ABI_VERSION;
	dev->ib.ops.uverbs_no_driver_id_binding = true;
}

const struct mfhca_abi mfhca_mthca_abi = {
	.version = MFHCA_ABI_INFINIHOST,
	.pose_as_stock = pose_as_stock,
	.describe_context = describe_context,
	.read_cq = read_cq,
	.read_resize = read_resize,
	.read_srq = read_srq,
	.read_qp = read_qp,
};
