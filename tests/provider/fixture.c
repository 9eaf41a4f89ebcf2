// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An open device with a PD and a CQ, and short ways to use them. */
#include <mfhca/abi.h>
#include <mfhca/hw/regs.h>

#include "mock.h"

struct ibv_context *context;
struct ibv_pd *pd;
struct ibv_cq *cq;
unsigned int program_allocations;

struct ibv_context *open_mock(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *opened;
	int err;

	assert_non_null(devices);
	errno = ENODEV;
	opened = *devices ? ibv_open_device(*devices) : NULL;
	err = errno;
	ibv_free_device_list(devices);
	errno = err;
	return opened;
}

int set_up(void **state)
{
	mock_plug(MFHCA_PCI_ARBEL, MFHCA_ABI_INFINIHOST);
	context = open_mock();
	assert_non_null(context);
	pd = ibv_alloc_pd(context);
	assert_non_null(pd);
	cq = ibv_create_cq(context, 7, NULL, NULL, 0);
	assert_non_null(cq);
	return 0;
}

int tear_down(void **state)
{
	int err = ibv_destroy_cq(cq)	     ?:
			  ibv_dealloc_pd(pd) ?:
					       ibv_close_device(context);

	mock_unplug();
	assert_int_equal(err, 0);
	assert_int_equal(mock.live, 1);
	assert_int_equal(program_allocations, 0);
	return 0;
}

struct ibv_qp *try_create_qp(struct ibv_pd *domain, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { 4, 4, 2, 2, 28 },
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = domain,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	return ibv_create_qp_ex(context, &attr);
}

void move_qp(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE), 0);
}

struct ibv_qp *create_ready_qp(struct ibv_pd *domain, struct ibv_srq *srq)
{
	struct ibv_qp *qp = try_create_qp(domain, srq);

	assert_non_null(qp);
	move_qp(qp, IBV_QPS_RTS);
	return qp;
}

int send_nothing(struct ibv_qp *qp, uint64_t id)
{
	struct ibv_send_wr wr = { .wr_id = id, .opcode = IBV_WR_SEND },
			   *bad = NULL;
	int err = ibv_post_send(qp, &wr, &bad);

	assert_ptr_equal(bad, err ? &wr : NULL);
	return err;
}

int receive_nothing(struct ibv_qp *qp, uint64_t id)
{
	struct ibv_recv_wr wr = { .wr_id = id }, *bad = NULL;
	int err = qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) :
			    ibv_post_recv(qp, &wr, &bad);

	assert_ptr_equal(bad, err ? &wr : NULL);
	return err;
}

struct ih_cqe send_cqe(struct ibv_qp *qp, __u32 slot)
{
	const struct mfhca_queue_layout *sq = &mock.objects[qp->handle].sq;

	return (struct ih_cqe){
		.qpn = mfhca_to_be32(qp->qp_num),
		.wqe_offset = mfhca_to_be32(sq->offset + (slot << sq->shift)),
		.opcode = MFHCA_WQE_SEND,
		.direction = IH_CQE_SEND,
	};
}

struct ih_cqe receive_cqe(struct ibv_qp *qp, __u32 slot)
{
	return (struct ih_cqe){
		.qpn = mfhca_to_be32(qp->qp_num),
		.wqe_offset = mfhca_to_be32(slot * 64),
		.opcode = IH_CQE_SEND_ONLY,
	};
}

static void *count_alloc(struct ibv_pd *domain, void *counter, size_t size,
			 size_t alignment, uint64_t resource)
{
	assert_int_equal(resource >> 32, MFHCA_DRIVER_ID);
	++*(unsigned int *)counter;
	return memset(aligned_alloc(alignment, size), 0xff, size);
}

static void count_free(struct ibv_pd *domain, void *counter, void *memory,
		       uint64_t resource)
{
	--*(unsigned int *)counter;
	free(memory);
}

struct ibv_pd *create_counting_domain(void)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = count_alloc,
		.free = count_free,
		.pd_context = &program_allocations,
	};
	struct ibv_pd *domain = ibv_alloc_parent_domain(context, &attr);

	assert_non_null(domain);
	return domain;
}
