// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * In embedded mode a fault rule may fail a verb before it has done anything.
 * Each slow verb asks. The data path must cost nothing more, so it is diverted
 * only if there is a rule for it when a queue is created.
 */
#include "mfhca.h"

/* The verbs proper. */
static struct mfhca_provider plain;

static int injected(const char *verb, __u32 qpn)
{
	const int err = mfhca_hooks->injected_error(verb, qpn);

	if (err)
		errno = err;
	return err;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad_wr)
{
	const int err = injected("ibv_post_send", qp->qp_num);

	if (err)
		*bad_wr = wr;
	return err ?: plain.ops.post_send(qp, wr, bad_wr);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad_wr)
{
	const int err = injected("ibv_post_recv", qp->qp_num);

	if (err)
		*bad_wr = wr;
	return err ?: plain.ops.post_recv(qp, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	const int err = injected("ibv_post_srq_recv", 0);

	if (err)
		*bad_wr = wr;
	return err ?: plain.ops.post_srq_recv(srq, wr, bad_wr);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	const int err = injected("ibv_wr_complete", ex->qp_base.qp_num);

	if (err)
		ex->wr_abort(ex);
	return err ?: to_qp(&ex->qp_base)->wr_complete(ex);
}

static int poll_cq(struct ibv_cq *cq, int limit, struct ibv_wc *wc)
{
	return -injected("ibv_poll_cq", 0) ?: plain.ops.poll_cq(cq, limit, wc);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	return injected("ibv_start_poll", 0) ?:
		       to_cq(ibv_cq_ex_to_cq(ex))->start_poll(ex, attr);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	return injected("ibv_next_poll", 0) ?:
		       to_cq(ibv_cq_ex_to_cq(ex))->next_poll(ex);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return injected("ibv_req_notify_cq", 0) ?:
		       plain.ops.req_notify_cq(cq, solicited_only);
}

/* Other threads may be calling through the table. */
#define DIVERT(table, verb)                                    \
	do {                                                   \
		if (mfhca_hooks->has_fault_rule("ibv_" #verb)) \
			WRITE_ONCE((table).verb, verb);        \
	} while (0)

/* These three take a new queue, or NULL, and return it. */
static struct ibv_cq *divert_cq(struct ibv_cq *ibv)
{
	struct mfhca_cq *cq = to_cq(ibv);

	if (!cq)
		return NULL;
	cq->start_poll = cq->ex.start_poll;
	cq->next_poll = cq->ex.next_poll;
	DIVERT(cq->ex, start_poll);
	DIVERT(cq->ex, next_poll);
	DIVERT(ibv->context->ops, poll_cq);
	DIVERT(ibv->context->ops, req_notify_cq);
	return ibv;
}

static struct ibv_srq *divert_srq(struct ibv_srq *srq)
{
	if (srq)
		DIVERT(srq->context->ops, post_srq_recv);
	return srq;
}

static struct ibv_qp *divert_qp(struct ibv_qp *ibv)
{
	struct mfhca_qp *qp = to_qp(ibv);

	if (!qp)
		return NULL;
	qp->wr_complete = qp->verbs.ex.wr_complete;
	DIVERT(qp->verbs.ex, wr_complete);
	DIVERT(ibv->context->ops, post_send);
	DIVERT(ibv->context->ops, post_recv);
	return ibv;
}

static struct ibv_cq_ex *divert_cq_ex(struct ibv_cq_ex *ex)
{
	divert_cq(ibv_cq_ex_to_cq(ex));
	return ex;
}

/*
 * MAKES is for a verb that returns an object, which then passes through the
 * function @then, if that is given. DOES is for one that returns an errno.
 */
/* clang-format off */
#define EACH_SLOW_VERB(MAKES, DOES) \
	DOES(query_device_ex, query_device, 0, \
	     (struct ibv_context *context, \
	      const struct ibv_query_device_ex_input *input, \
	      struct ibv_device_attr_ex *attr, size_t size), \
	     (context, input, attr, size)) \
	DOES(query_port, query_port, 0, \
	     (struct ibv_context *context, uint8_t port, \
	      struct ibv_port_attr *attr), (context, port, attr)) \
	DOES(query_rt_values, query_rt_values_ex, 0, \
	     (struct ibv_context *context, struct ibv_values_ex *values), \
	     (context, values)) \
	MAKES(pd, alloc_pd, alloc_pd, , \
	      (struct ibv_context *context), (context)) \
	MAKES(pd, alloc_parent_domain, alloc_parent_domain, , \
	      (struct ibv_context *context, \
	       struct ibv_parent_domain_init_attr *attr), (context, attr)) \
	DOES(dealloc_pd, dealloc_pd, 0, (struct ibv_pd *pd), (pd)) \
	MAKES(td, alloc_td, alloc_td, , \
	      (struct ibv_context *context, struct ibv_td_init_attr *attr), \
	      (context, attr)) \
	DOES(dealloc_td, dealloc_td, 0, (struct ibv_td *td), (td)) \
	MAKES(xrcd, open_xrcd, open_xrcd, , \
	      (struct ibv_context *context, struct ibv_xrcd_init_attr *attr), \
	      (context, attr)) \
	DOES(close_xrcd, close_xrcd, 0, (struct ibv_xrcd *xrcd), (xrcd)) \
	MAKES(mr, reg_mr, reg_mr, , \
	      (struct ibv_pd *pd, void *start, size_t length, uint64_t iova, \
	       int access), (pd, start, length, iova, access)) \
	DOES(rereg_mr, rereg_mr, 0, \
	     (struct abi_mr *mr, int flags, struct ibv_pd *pd, void *start, \
	      size_t length, int access), \
	     (mr, flags, pd, start, length, access)) \
	DOES(advise_mr, advise_mr, 0, \
	     (struct ibv_pd *pd, enum ibv_advise_mr_advice advice, \
	      uint32_t flags, struct ibv_sge *sges, uint32_t count), \
	     (pd, advice, flags, sges, count)) \
	DOES(dereg_mr, dereg_mr, 0, (struct abi_mr *mr), (mr)) \
	MAKES(mw, alloc_mw, alloc_mw, , \
	      (struct ibv_pd *pd, enum ibv_mw_type type), (pd, type)) \
	DOES(bind_mw, bind_mw, qp->qp_num, \
	     (struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind), \
	     (qp, mw, bind)) \
	DOES(dealloc_mw, dealloc_mw, 0, (struct ibv_mw *mw), (mw)) \
	MAKES(ah, create_ah, create_ah, , \
	      (struct ibv_pd *pd, struct ibv_ah_attr *attr), (pd, attr)) \
	DOES(destroy_ah, destroy_ah, 0, (struct ibv_ah *ah), (ah)) \
	MAKES(cq, create_cq, create_cq, divert_cq, \
	      (struct ibv_context *context, int capacity, \
	       struct ibv_comp_channel *channel, int vector), \
	      (context, capacity, channel, vector)) \
	MAKES(cq_ex, create_cq_ex, create_cq, divert_cq_ex, \
	      (struct ibv_context *context, struct ibv_cq_init_attr_ex *attr), \
	      (context, attr)) \
	DOES(resize_cq, resize_cq, 0, \
	     (struct ibv_cq *cq, int capacity), (cq, capacity)) \
	DOES(modify_cq, modify_cq, 0, \
	     (struct ibv_cq *cq, struct ibv_modify_cq_attr *attr), (cq, attr)) \
	DOES(destroy_cq, destroy_cq, 0, (struct ibv_cq *cq), (cq)) \
	MAKES(srq, create_srq, create_srq, divert_srq, \
	      (struct ibv_pd *pd, struct ibv_srq_init_attr *attr), (pd, attr)) \
	MAKES(srq, create_srq_ex, create_srq, divert_srq, \
	      (struct ibv_context *context, struct ibv_srq_init_attr_ex *attr), \
	      (context, attr)) \
	DOES(get_srq_num, get_srq_num, 0, \
	     (struct ibv_srq *srq, uint32_t *number), (srq, number)) \
	DOES(modify_srq, modify_srq, 0, \
	     (struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask), \
	     (srq, attr, mask)) \
	DOES(query_srq, query_srq, 0, \
	     (struct ibv_srq *srq, struct ibv_srq_attr *attr), (srq, attr)) \
	DOES(destroy_srq, destroy_srq, 0, (struct ibv_srq *srq), (srq)) \
	MAKES(qp, create_qp, create_qp, divert_qp, \
	      (struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (pd, attr)) \
	MAKES(qp, create_qp_ex, create_qp, divert_qp, \
	      (struct ibv_context *context, struct ibv_qp_init_attr_ex *attr), \
	      (context, attr)) \
	MAKES(qp, open_qp, open_qp, , \
	      (struct ibv_context *context, struct ibv_qp_open_attr *attr), \
	      (context, attr)) \
	DOES(modify_qp, modify_qp, qp->qp_num, \
	     (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask), \
	     (qp, attr, mask)) \
	DOES(query_qp, query_qp, qp->qp_num, \
	     (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, \
	      struct ibv_qp_init_attr *init), (qp, attr, mask, init)) \
	DOES(destroy_qp, destroy_qp, qp->qp_num, (struct ibv_qp *qp), (qp)) \
	DOES(attach_mcast, attach_mcast, qp->qp_num, \
	     (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid), \
	     (qp, gid, lid)) \
	DOES(detach_mcast, detach_mcast, qp->qp_num, \
	     (struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid), \
	     (qp, gid, lid))
/* clang-format on */

#define DEFINE_MAKES(type, op, verb, then, parameters, arguments) \
	static struct ibv_##type *op parameters                   \
	{                                                         \
		return injected("ibv_" #verb, 0) ?                \
			       NULL :                             \
			       then(plain.ops.op arguments);      \
	}
#define DEFINE_DOES(op, verb, qpn, parameters, arguments)                     \
	static int op parameters                                              \
	{                                                                     \
		return injected("ibv_" #verb, qpn) ?: plain.ops.op arguments; \
	}

EACH_SLOW_VERB(DEFINE_MAKES, DEFINE_DOES)

static int open_device(struct ibv_context *context)
{
	return injected("ibv_open_device", 0) ?: plain.open(context);
}

#define TAKE_DOES(op, ...)	  provider->ops.op = op;
#define TAKE_MAKES(type, op, ...) TAKE_DOES(op)

void mfhca_allow_faults(struct mfhca_provider *provider)
{
	plain = *provider;
	provider->open = open_device;
	EACH_SLOW_VERB(TAKE_MAKES, TAKE_DOES)
}
