// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdlib.h>

#include "harness.h"

struct process *self;

/* A process's memory is the fabric's, and its first page is a hole. */
static int resolve(struct mm_struct *mm, unsigned long address, size_t length,
		   bool write, u64 *bus)
{
	if (address < PAGE_SIZE)
		return -EFAULT;
	*bus = fabric_bus_address(fabric, (void *)address);
	return 0;
}

struct process *process_open(void)
{
	struct process *process = calloc(1, sizeof(*process));

	process->mm.resolve = resolve;
	process->memory = fabric_alloc(fabric, RING_SIZE);
	process->records = fabric_alloc(fabric, profile.uar_context_size);
	process->bundle.context = made(alloc_context(process));
	process->pd = made(alloc_pd(process));
	process->ring =
		made(register_memory(process, process->pd, process->memory,
				     RING_SIZE, 0, IB_ACCESS_LOCAL_WRITE));
	return process;
}

void process_close(struct process *process)
{
	deregister(process->ring);
	dealloc_pd(process->pd);
	dealloc_context(process->bundle.context);
	assert_int_equal(atomic64_read(&process->mm.pinned_vm), 0);
	if (!mfhca_has_failed(dev)) {
		fabric_free(fabric, process->records, profile.uar_context_size);
		fabric_free(fabric, process->memory, RING_SIZE);
	}
	free(process);
}

struct ib_udata *call_from(struct process *process, const void *request,
			   size_t size)
{
	if (!process)
		return NULL;
	current->mm = &process->mm;
	process->bundle.driver_udata = (struct ib_udata){
		.inbuf = request,
		.inlen = size,
		.outbuf = process->reply_faults ? NULL : &process->reply,
		.outlen = sizeof(process->reply),
	};
	return &process->bundle.driver_udata;
}

/* Not from kzalloc(), so that only the driver's allocations count or fail. */
#define new_object(type)                                                  \
	({                                                                \
		struct type *object = calloc(1, dev->ib.ops.size_##type); \
		object->device = &dev->ib;                                \
		object;                                                   \
	})

static void *keep_unless(int err, void *object)
{
	if (!err)
		return object;
	free(object);
	return ERR_PTR(err);
}

struct ib_ucontext *alloc_context(struct process *process)
{
	struct ib_ucontext *context = new_object(ib_ucontext);

	return keep_unless(dev->ib.ops.alloc_ucontext(
				   context, call_from(process, NULL, 0)),
			   context);
}

struct ib_pd *alloc_pd(struct process *process)
{
	struct ib_pd *pd = new_object(ib_pd);

	return keep_unless(
		dev->ib.ops.alloc_pd(pd, call_from(process, NULL, 0)), pd);
}

struct ib_mr *register_memory(struct process *process, struct ib_pd *pd,
			      const void *start, u64 length, u64 iova,
			      int access)
{
	struct ib_mr *mr = dev->ib.ops.reg_user_mr(pd, (uintptr_t)start, length,
						   iova, access,
						   call_from(process, NULL, 0));

	if (!IS_ERR(mr))
		mr->device = &dev->ib;
	return mr;
}

struct ib_cq *create_cq(struct process *process, unsigned int cqe,
			const union request *request)
{
	struct ib_cq_init_attr attr = { .cqe = cqe };
	struct ib_cq *cq = new_object(ib_cq);

	call_from(process, request, sizeof(*request));
	return keep_unless(dev->ib.ops.create_cq(cq, &attr,
						 process ? &process->bundle :
							   NULL),
			   cq);
}

struct ib_srq *create_srq(struct process *process, struct ib_pd *pd,
			  struct ib_srq_init_attr *init,
			  const union request *request)
{
	struct ib_srq *srq = new_object(ib_srq);

	srq->pd = pd;
	return keep_unless(dev->ib.ops.create_srq(srq, init,
						  call_from(process, request,
							    sizeof(*request))),
			   srq);
}

struct ib_qp *create_qp(struct process *process, struct ib_pd *pd,
			struct ib_qp_init_attr *init,
			const union request *request)
{
	struct ib_qp *qp = new_object(ib_qp);
	int err;

	qp->pd = pd;
	qp->qp_type = init->qp_type;
	qp->port = init->port_num;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	qp->srq = init->srq;
	err = dev->ib.ops.create_qp(
		qp, init, call_from(process, request, sizeof(*request)));
	if (!err && !process && !init->xrcd && chip->format_qp)
		chip->format_qp(to_mfhca_qp(qp));
	return keep_unless(err, qp);
}

struct ib_xrcd *alloc_xrcd(void)
{
	struct ib_xrcd *xrcd = new_object(ib_xrcd);

	return keep_unless(dev->ib.ops.alloc_xrcd(xrcd, NULL), xrcd);
}

struct ib_mw *alloc_mw(struct ib_pd *pd, enum ib_mw_type type)
{
	struct ib_mw *mw = new_object(ib_mw);

	mw->pd = pd;
	mw->type = type;
	return keep_unless(dev->ib.ops.alloc_mw(mw, NULL), mw);
}

int move_cq(struct ib_cq *cq, int cqe, union request request)
{
	return dev->ib.ops.resize_cq(
		cq, cqe, call_from(self, &request, sizeof(request)));
}

void dealloc_xrcd(struct ib_xrcd *xrcd)
{
	assert_int_equal(dev->ib.ops.dealloc_xrcd(xrcd, NULL), 0);
	free(xrcd);
}

void dealloc_mw(struct ib_mw *mw)
{
	assert_int_equal(dev->ib.ops.dealloc_mw(mw), 0);
	free(mw);
}

void dealloc_context(struct ib_ucontext *context)
{
	dev->ib.ops.dealloc_ucontext(context);
	free(context);
}

void dealloc_pd(struct ib_pd *pd)
{
	assert_int_equal(dev->ib.ops.dealloc_pd(pd, NULL), 0);
	free(pd);
}

void deregister(struct ib_mr *mr)
{
	assert_int_equal(dev->ib.ops.dereg_mr(mr, NULL), 0);
}

void destroy_cq(struct ib_cq *cq)
{
	assert_int_equal(dev->ib.ops.destroy_cq(cq, NULL), 0);
	free(cq);
}

void destroy_srq(struct ib_srq *srq)
{
	assert_int_equal(dev->ib.ops.destroy_srq(srq, NULL), 0);
	free(srq);
}

void destroy_qp(struct ib_qp *qp)
{
	assert_int_equal(dev->ib.ops.destroy_qp(qp, NULL), 0);
	free(qp);
}

struct ib_qp_init_attr qp_init(enum ib_qp_type type, struct ib_cq *cq)
{
	return (struct ib_qp_init_attr){
		.qp_type = type,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 16,
			 .max_recv_wr = 16,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};
}

int attributes_for(struct ib_qp *qp, enum ib_qp_state state,
		   struct ib_qp_attr *attr)
{
	bool rc = qp->qp_type == IB_QPT_RC, ud = qp->qp_type == IB_QPT_UD;
	struct ib_port_attr port;

	assert_int_equal(dev->ib.ops.query_port(&dev->ib, 1, &port), 0);
	*attr = (struct ib_qp_attr){
		.qp_state = state,
		.port_num = 1,
		.qkey = 0x11223344,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE |
				   IB_ACCESS_REMOTE_READ,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .port_num = 1, .ib.dlid = port.lid },
		.sq_psn = 77,
		.rq_psn = 77,
		.max_rd_atomic = 3,
		.max_dest_rd_atomic = 5,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 6,
		.rnr_retry = 7,
	};

	if (state == IB_QPS_INIT)
		return IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX |
		       (ud ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (state == IB_QPS_RTR)
		return IB_QP_STATE |
		       (ud ? 0 :
			     IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
					IB_QP_RQ_PSN) |
		       (rc ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER :
			     0);
	return IB_QP_STATE | IB_QP_SQ_PSN |
	       (rc ? IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
				IB_QP_MAX_QP_RD_ATOMIC :
		     0);
}

void bring_to(struct ib_qp *qp, enum ib_qp_state state)
{
	for (enum ib_qp_state next = IB_QPS_INIT; next <= state; next++) {
		struct ib_qp_attr attr;
		int mask = attributes_for(qp, next, &attr);

		assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL),
				 0);
	}
}

int set_state(struct ib_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return dev->ib.ops.modify_qp(qp, &attr, IB_QP_STATE, NULL);
}

void flush_receives(struct ib_qp *qp, u32 count)
{
	bring_to(qp, IB_QPS_INIT);
	chip->post_receives(to_mfhca_qp(qp), count);
	assert_int_equal(set_state(qp, IB_QPS_ERR), 0);
}

void post_write(struct ib_qp *ibqp, u32 lkey, u32 rkey, u32 length)
{
	struct mfhca_qp *qp = to_mfhca_qp(ibqp);
	struct {
		u8 header[MFHCA_WQE_UNIT];
		struct mfhca_remote_seg remote;
		struct mfhca_data_seg data;
	} *wqe = mfhca_buf_at(&qp->queue.ring.buf, qp->sq.offset);

	wqe->remote.rkey = cpu_to_be32(rkey);
	wqe->data.lkey = cpu_to_be32(lkey);
	wqe->data.length = cpu_to_be32(length);
	chip->post_write(qp, sizeof(*wqe) / MFHCA_WQE_UNIT);
}
