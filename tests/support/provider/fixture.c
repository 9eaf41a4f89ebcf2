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

void plug_chip(void)
{
	setenv("MFHCA_CLAIM_STOCK", "1", 1);
	if (is_connectx(chip))
		mock_plug(MFHCA_PCI_CONNECTX,
			  chip == CONNECTX_32 ? 3 : MFHCA_ABI_CONNECTX);
	else
		mock_plug(chip == TAVOR ? MFHCA_PCI_TAVOR : MFHCA_PCI_ARBEL,
			  MFHCA_ABI_INFINIHOST);
}

int set_up(void **state)
{
	plug_chip();
	context = open_mock();
	assert_non_null(context);
	pd = ibv_alloc_pd(context);
	assert_non_null(pd);
	cq = ibv_create_cq(context, 15, NULL, NULL, 0);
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
	assert_int_equal(mock.live, !is_connectx(chip));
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

struct ibv_srq *try_create_srq(struct ibv_pd *domain)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 3,
						    .max_sge = 1 } };

	return ibv_create_srq(domain, &init);
}

void expect_ids(uint64_t first, int count)
{
	struct ibv_wc wc[8];

	assert_int_equal(ibv_poll_cq(cq, 8, wc), count);
	for (int i = 0; i < count; i++)
		assert_int_equal(wc[i].wr_id, first + i);
}

struct fake_cqe send_cqe(struct ibv_qp *qp, __u32 slot)
{
	const struct mfhca_queue_layout *sq = &mock.objects[qp->handle].sq;

	return (struct fake_cqe){
		.qpn = qp->qp_num,
		.wqe = is_connectx(chip) ? slot :
					   sq->offset + (slot << sq->shift),
		.send = true,
	};
}

struct fake_cqe receive_cqe(struct ibv_qp *qp, __u32 slot)
{
	return (struct fake_cqe){ .qpn = qp->qp_num,
				  .wqe = is_connectx(chip) ? slot : slot * 64 };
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
