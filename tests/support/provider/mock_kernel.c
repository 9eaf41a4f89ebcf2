// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The mock's commands. It checks what a kernel would, and a little more. */
#include <sys/eventfd.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include "mock.h"

#define EX(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

enum chip chip = ARBEL;
struct mock mock = { .cmd_fd = -1 };

static __u32 add_object(struct mock_object object)
{
	__u32 handle = 0;

	while (mock.objects[handle].live)
		assert_true(++handle < MOCK_OBJECTS);
	mock.objects[handle] = object;
	mock.objects[handle].live = true;
	mock.live++;
	return handle;
}

/* Records must stay tagged for as long as the device has their queue. */
static void remove_object(__u32 handle)
{
	struct mock_object *object = &mock.objects[handle];

	assert_true(object->live);
	if (object->down && chip == ARBEL)
		assert_int_equal(mfhca_from_be32(object->down->tag) >> 8,
				 MOCK_NUMBER(handle));
	if (object->up)
		assert_int_equal(mfhca_from_be32(object->up->tag) >> 8,
				 MOCK_NUMBER(handle));
	object->live = false;
	mock.live--;
}

static void *region(__u32 lkey)
{
	assert_true(mock.objects[lkey - MOCK_NUMBER(0)].live);
	return mock.objects[lkey - MOCK_NUMBER(0)].memory;
}

static struct arbel_record *record(__u64 page, __u32 index)
{
	assert_int_equal(page % 4096, 0);
	assert_int_equal(!page, chip == TAVOR);
	return page ? (struct arbel_record *)(uintptr_t)page +
			       index % ARBEL_RECORDS_PER_PAGE :
		      NULL;
}

/* Each of ConnectX's requests for a queue starts like a CQ's. */
static struct mock_object by_address(const struct mlx4_ib_create_cq *request)
{
	assert_int_equal(request->buf_addr % 4096, 0);
	assert_int_equal(request->db_addr % 8, 0);
	assert_int_equal(*(__u64 *)(uintptr_t)request->db_addr, 0);
	return (struct mock_object){
		.memory = (void *)(uintptr_t)request->buf_addr,
		.down = (void *)(uintptr_t)request->db_addr,
	};
}

static void get_context(struct ib_uverbs_get_context_resp *out,
			void *driver_out)
{
	out->async_fd = eventfd(0, EFD_CLOEXEC);
	out->num_comp_vectors = 1;
	if (chip == CONNECTX_64)
		*(struct mlx4_ib_alloc_ucontext_resp *)driver_out =
			(struct mlx4_ib_alloc_ucontext_resp){
				MLX4_USER_DEV_CAP_LARGE_CQE, MOCK_OBJECTS,
				MOCK_BLUEFLAME, 8, 64
			};
	else if (chip == CONNECTX_32)
		*(struct mlx4_ib_alloc_ucontext_resp_v3 *)driver_out =
			(struct mlx4_ib_alloc_ucontext_resp_v3){ MOCK_OBJECTS,
								 MOCK_BLUEFLAME,
								 8 };
	else
		*(struct mthca_alloc_ucontext_resp *)driver_out =
			(struct mthca_alloc_ucontext_resp){
				MOCK_OBJECTS, chip == ARBEL ? 4 * 4096 : 0
			};
}

static void query_device(struct ib_uverbs_query_device_resp *out,
			 struct mlx4_uverbs_ex_query_device_resp *driver_out)
{
	if (driver_out) {
		assert_true(is_connectx(chip));
		driver_out->comp_mask =
			MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
		driver_out->hca_core_clock_offset = MOCK_CLOCK;
	}
	out->max_qp = out->max_cq = out->max_srq = MOCK_OBJECTS;
	out->fw_ver = 0x000500030001;
	out->max_qp_wr = out->max_srq_wr = out->max_cqe = 1023;
	out->max_sge = out->max_srq_sge = 32;
	out->phys_port_cnt = 2;
}

static void alloc_pd(struct ib_uverbs_alloc_pd_resp *out,
		     struct mthca_alloc_pd_resp *driver_out)
{
	out->pd_handle = add_object((struct mock_object){});
	driver_out->pdn = MOCK_NUMBER(out->pd_handle);
}

static void reg_mr(const struct ib_uverbs_reg_mr *in,
		   const struct mthca_reg_mr *driver_in,
		   struct ib_uverbs_reg_mr_resp *out)
{
	/* Only rings are registered here, and only a CQ's is written to. */
	assert_false(is_connectx(chip));
	assert_int_equal(in->hca_va, 0);
	assert_int_equal(driver_in->mr_attrs,
			 in->access_flags ? MTHCA_MR_DMASYNC : 0);
	out->mr_handle = add_object(
		(struct mock_object){ .memory = (void *)(uintptr_t)in->start });
	out->lkey = MOCK_NUMBER(out->mr_handle);
}

static void create_cq(const struct ib_uverbs_ex_create_cq *in,
		      const struct mthca_create_cq *driver_in,
		      struct ib_uverbs_create_cq_resp *out,
		      struct mthca_create_cq_resp *driver_out)
{
	struct mock_object ring =
		is_connectx(chip) ?
			by_address((void *)driver_in) :
			(struct mock_object){
				.memory = region(driver_in->lkey),
				.up = record(driver_in->arm_db_page,
					     driver_in->arm_db_index),
				.down = record(driver_in->set_db_page,
					       driver_in->set_db_index),
			};

	ring.flags = in->flags;
	ring.cq = (struct device_cq){ .chip = chip,
				      .record = (__be32 *)ring.down };
	device_take_ring(&ring.cq, ring.memory, in->cqe + 1);
	out->cq_handle = add_object(ring);
	out->cqe = in->cqe;
	driver_out->cqn = MOCK_NUMBER(out->cq_handle);
}

static void resize_cq(const struct ib_uverbs_resize_cq *in,
		      const struct mthca_resize_cq *driver_in)
{
	struct mock_object *ring = &mock.objects[in->cq_handle];

	ring->memory = is_connectx(chip) ? *(void **)driver_in :
					   region(driver_in->lkey);
	device_resize(&ring->cq, ring->memory, in->cqe + 1);
}

static void create_srq(__u32 max_wr, __u32 max_sge,
		       const struct mthca_create_srq *driver_in,
		       struct ib_uverbs_create_srq_resp *out,
		       struct mthca_create_srq_resp *driver_out)
{
	out->srq_handle = add_object(
		is_connectx(chip) ? by_address((void *)driver_in) :
				    (struct mock_object){
					    .memory = region(driver_in->lkey),
					    .down = record(driver_in->db_page,
							   driver_in->db_index),
				    });
	out->max_wr = chip == TAVOR ?
			      max_wr :
			      arbel_srq_layout(max_wr, max_sge).capacity;
	out->max_sge = max_sge;
	driver_out->srqn = MOCK_NUMBER(out->srq_handle);
}

static struct mock_object connectx_qp(const struct ib_uverbs_ex_create_qp *in,
				      const struct mlx4_ib_create_qp *driver_in)
{
	struct mock_object qp = by_address((void *)driver_in);
	bool receives = !in->is_srq && in->qp_type != IBV_QPT_XRC_SEND;

	assert_int_equal(in->max_recv_wr && in->max_recv_sge, receives);
	if (receives)
		qp.rq = cx_rq_layout(in->max_recv_wr, in->max_recv_sge);
	qp.sq.entries = 1 << driver_in->log_sq_bb_count;
	qp.sq.shift = driver_in->log_sq_stride;
	cx_place_queues(&qp.rq, &qp.sq);
	return qp;
}

static struct mock_object infinihost_qp(const struct ib_uverbs_ex_create_qp *in,
					const struct mthca_create_qp *driver_in)
{
	struct mock_object qp = {
		.memory = region(driver_in->lkey),
		.up = record(driver_in->sq_db_page, driver_in->sq_db_index),
		.down = record(driver_in->rq_db_page, driver_in->rq_db_index),
		.rq = (chip == TAVOR ? tavor_rq_layout : arbel_rq_layout)(
			in->max_recv_wr, in->max_recv_sge),
	};

	qp.sq = (chip == TAVOR ? tavor_sq_layout : arbel_sq_layout)(
		&qp.rq, in->qp_type == IBV_QPT_UD ? MFHCA_UD : MFHCA_RC,
		in->max_send_wr, in->max_send_sge, in->max_inline_data);
	return qp;
}

static void create_qp(const struct ib_uverbs_ex_create_qp *in,
		      const void *driver_in,
		      struct ib_uverbs_create_qp_resp *out)
{
	struct mock_object qp = is_connectx(chip) ?
					connectx_qp(in, driver_in) :
					infinihost_qp(in, driver_in);

	qp.flags = in->create_flags;
	out->qp_handle = add_object(qp);
	out->qpn = MOCK_NUMBER(out->qp_handle);
	out->max_send_sge = in->max_send_sge;
	out->max_recv_sge = in->max_recv_sge;
	out->max_inline_data = in->max_inline_data;
}

int mock_command(unsigned int number, const void *in, const void *driver_in,
		 void *out, void *driver_out)
{
	const struct ib_uverbs_create_xsrq *xsrq = in;
	const struct ib_uverbs_create_srq *srq = in;

	if (mock.fail_in && !--mock.fail_in)
		return EIO;
	switch (number) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		get_context(out, driver_out);
		break;
	case EX(QUERY_DEVICE):
		query_device(out, driver_out);
		break;
	case IB_USER_VERBS_CMD_QUERY_PORT:
		*(struct ib_uverbs_query_port_resp *)out =
			(struct ib_uverbs_query_port_resp){
				.gid_tbl_len = 128,
				.link_layer = mock.ethernet ?
						      IBV_LINK_LAYER_ETHERNET :
						      IBV_LINK_LAYER_INFINIBAND,
			};
		break;
	case IB_USER_VERBS_CMD_ALLOC_PD:
		alloc_pd(out, driver_out);
		break;
	case IB_USER_VERBS_CMD_REG_MR:
		reg_mr(in, driver_in, out);
		break;
	case EX(CREATE_CQ):
		create_cq(in, driver_in, out, driver_out);
		break;
	case IB_USER_VERBS_CMD_RESIZE_CQ:
		resize_cq(in, driver_in);
		break;
	case IB_USER_VERBS_CMD_CREATE_SRQ:
		create_srq(srq->max_wr, srq->max_sge, driver_in, out,
			   driver_out);
		break;
	case IB_USER_VERBS_CMD_CREATE_XSRQ:
		create_srq(xsrq->max_wr, xsrq->max_sge, driver_in, out,
			   driver_out);
		break;
	case IB_USER_VERBS_CMD_CREATE_AH:
	case IB_USER_VERBS_CMD_OPEN_XRCD:
		*(__u32 *)out = add_object((struct mock_object){});
		break;
	case EX(CREATE_QP):
		create_qp(in, driver_in, out);
		break;
	case IB_USER_VERBS_CMD_MODIFY_QP:
	case IB_USER_VERBS_CMD_QUERY_QP:
		break;
	case IB_USER_VERBS_CMD_DESTROY_AH:
	case IB_USER_VERBS_CMD_CLOSE_XRCD:
	case IB_USER_VERBS_CMD_DEALLOC_PD:
	case IB_USER_VERBS_CMD_DEREG_MR:
		remove_object(*(const __u32 *)in);
		break;
	/* These three have the handle behind the response's address. */
	case IB_USER_VERBS_CMD_DESTROY_CQ:
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
	case IB_USER_VERBS_CMD_DESTROY_QP:
		remove_object(((const __u32 *)in)[2]);
		break;
	default:
		return EOPNOTSUPP;
	}
	return 0;
}

/* Of Tavor's doorbells for consumed entries, only the last one shows. */
void mock_complete(struct ibv_cq *ibv, struct fake_cqe cqe)
{
	struct device_cq *ring = &mock.objects[ibv->handle].cq;
	__u64 doorbell = chip == TAVOR ? mock_take_doorbell(IH_UAR_CQ) : 0;

	if (doorbell)
		device_hears(ring, MOCK_NUMBER(ibv->handle), doorbell);
	device_complete(ring, cqe);
}
