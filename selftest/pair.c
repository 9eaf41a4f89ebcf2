// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Makes and destroys a pair's objects. A verb that fails is a finding too. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftest.h"

/* Half a second, for each of eight attempts. */
#define ACK_TIMEOUT 17
#define RETRIES	    7
#define RNR_RETRIES 6 /* 7 would be for ever */
#define RNR_TIMER   12
/* Near the end, so that the PSNs wrap. */
#define FIRST_PSN 0xfffff8

bool fail(struct pair *pair, const char *format, ...)
{
	va_list arguments;

	if (*pair->failure)
		return false;
	va_start(arguments, format);
	vsnprintf(pair->failure, sizeof(pair->failure), format, arguments);
	va_end(arguments);
	return false;
}

bool called(struct pair *pair, const char *verb, int error)
{
	/* Some providers return -1, and some the negative of an errno. */
	return !error || fail(pair, "%s: %s", verb,
			      error == -1 ? "refused" : strerror(abs(error)));
}

bool created(struct pair *pair, const char *verb, const void *object)
{
	return object || fail(pair, "%s: %s", verb, strerror(errno));
}

static unsigned int remote_access(const struct pair *pair)
{
	unsigned int access = IBV_ACCESS_REMOTE_WRITE;

	if (pair->type != IBV_QPT_UC)
		access |= IBV_ACCESS_REMOTE_READ;
	if (pair->features & USES_ATOMICS)
		access |= IBV_ACCESS_REMOTE_ATOMIC;
	if (pair->features & USES_FLUSH)
		access |= ACCESS_FLUSH_GLOBAL;
	return access;
}

static bool register_memory(struct pair *pair)
{
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | remote_access(pair);

	pair->memory = aligned_alloc(sysconf(_SC_PAGESIZE), MEMORY_SIZE);
	pair->expected = calloc(1, MEMORY_SIZE);
	if (!pair->memory || !pair->expected)
		return fail(pair, "out of memory");
	memset(pair->memory, 0, MEMORY_SIZE);
	if (pair->features & (USES_MW_1 | USES_MW_2))
		access |= IBV_ACCESS_MW_BIND;
	pair->mr = ibv_reg_mr(pair->pd, pair->memory, MEMORY_SIZE, access);
	if (!pair->mr && errno == ENOMEM)
		return fail(pair, "ibv_reg_mr: %m; is 'ulimit -l' too low?");
	return created(pair, "ibv_reg_mr", pair->mr);
}

static bool create_cqs(struct pair *pair)
{
	struct ibv_context *context = pair->port->context;

	pair->channel = ibv_create_comp_channel(context);
	if (!created(pair, "ibv_create_comp_channel", pair->channel))
		return false;
	pair->send_cq = ibv_create_cq(context, QUEUE_DEPTH, NULL, NULL, 0);
	if (!created(pair, "ibv_create_cq", pair->send_cq))
		return false;
	pair->receive_cq =
		ibv_create_cq(context, QUEUE_DEPTH, NULL, pair->channel, 0);
	return created(pair, "ibv_create_cq", pair->receive_cq);
}

static bool create_xrc_srq(struct pair *pair)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = QUEUE_DEPTH, .max_sge = pair->max_sge },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pair->pd,
		.cq = pair->receive_cq,
	};

	pair->xrcd = ibv_open_xrcd(pair->port->context, &domain);
	if (!created(pair, "ibv_open_xrcd", pair->xrcd))
		return false;
	attr.xrcd = pair->xrcd;
	pair->srq = ibv_create_srq_ex(pair->port->context, &attr);
	return created(pair, "ibv_create_srq_ex", pair->srq) &&
	       called(pair, "ibv_get_srq_num",
		      ibv_get_srq_num(pair->srq, &pair->srq_number));
}

static bool create_srq(struct pair *pair)
{
	struct ibv_srq_init_attr attr = {
		.attr = { .max_wr = QUEUE_DEPTH, .max_sge = pair->max_sge },
	};

	if (pair->type == IBV_QPT_XRC_SEND)
		return create_xrc_srq(pair);
	if (!(pair->features & USES_SRQ))
		return true;
	pair->srq = ibv_create_srq(pair->pd, &attr);
	return created(pair, "ibv_create_srq", pair->srq);
}

static bool create_qp(struct pair *pair, struct ibv_qp **qp,
		      struct ibv_qp_init_attr_ex *attr)
{
	*qp = ibv_create_qp_ex(pair->port->context, attr);
	/* No capability flag tells of UC, or of what the provider can post. */
	pair->is_unsupported =
		!*qp && errno == EOPNOTSUPP &&
		(pair->type == IBV_QPT_UC || attr->send_ops_flags);
	return created(pair, "ibv_create_qp", *qp);
}

static bool create_qps(struct pair *pair)
{
	struct ibv_qp_init_attr_ex requester = {
		.qp_type = pair->type,
		.send_cq = pair->send_cq,
		.recv_cq = pair->receive_cq,
		.cap = { .max_send_wr = QUEUE_DEPTH,
			 .max_recv_wr = QUEUE_DEPTH,
			 .max_send_sge = pair->max_sge,
			 .max_recv_sge = pair->max_sge },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pair->pd,
	};
	struct ibv_qp_init_attr_ex responder = requester;

	responder.srq = pair->srq;
	if (pair->type == IBV_QPT_XRC_SEND) {
		requester.recv_cq = NULL;
		requester.cap.max_recv_wr = requester.cap.max_recv_sge = 0;
		responder = (struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_XRC_RECV,
			.comp_mask = IBV_QP_INIT_ATTR_XRCD,
			.xrcd = pair->xrcd,
		};
	}
	if (pair->features & USES_INLINE)
		requester.cap.max_inline_data = INLINE_SIZE;
	if (pair->features & USES_ATOMIC_WRITE)
		requester.send_ops_flags |= QP_EX_WITH_ATOMIC_WRITE;
	if (pair->features & USES_FLUSH)
		requester.send_ops_flags |= QP_EX_WITH_FLUSH;
	if (requester.send_ops_flags)
		requester.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	return create_qp(pair, &pair->requester, &requester) &&
	       create_qp(pair, &pair->responder, &responder);
}

#define PATH_ATTRS \
	(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER_ATTRS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER_ATTRS                                         \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | \
	 IBV_QP_MAX_QP_RD_ATOMIC)

/* What INIT, RTR and RTS need of a type, beside what they need of all. */
static const int transition_attrs[][3] = {
	[IBV_QPT_RC] = { IBV_QP_ACCESS_FLAGS, PATH_ATTRS | RESPONDER_ATTRS,
			 REQUESTER_ATTRS },
	[IBV_QPT_UC] = { IBV_QP_ACCESS_FLAGS, PATH_ATTRS },
	[IBV_QPT_UD] = { IBV_QP_QKEY },
	[IBV_QPT_XRC_SEND] = { IBV_QP_ACCESS_FLAGS, PATH_ATTRS,
			       REQUESTER_ATTRS },
	[IBV_QPT_XRC_RECV] = { IBV_QP_ACCESS_FLAGS,
			       PATH_ATTRS | RESPONDER_ATTRS, IBV_QP_TIMEOUT },
};

static bool connect_qp(struct pair *pair, struct ibv_qp *qp,
		       const struct ibv_qp *peer)
{
	static const struct {
		const char *verb;
		enum ibv_qp_state state;
		int attrs;
	} steps[] = {
		{ "ibv_modify_qp to INIT", IBV_QPS_INIT,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT },
		{ "ibv_modify_qp to RTR", IBV_QPS_RTR, 0 },
		{ "ibv_modify_qp to RTS", IBV_QPS_RTS, IBV_QP_SQ_PSN },
	};
	const struct port *port = pair->port;
	struct ibv_qp_attr attr = {
		.pkey_index = port->pkey_index,
		.port_num = port->number,
		.qp_access_flags = remote_access(pair),
		.qkey = QKEY,
		.ah_attr = port->path,
		.path_mtu = port->attr.active_mtu,
		.dest_qp_num = peer->qp_num,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRIES,
		.rnr_retry = RNR_RETRIES,
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const int mask = IBV_QP_STATE | steps[i].attrs |
				 transition_attrs[qp->qp_type][i];

		attr.qp_state = steps[i].state;
		if (!called(pair, steps[i].verb,
			    ibv_modify_qp(qp, &attr, mask)))
			return false;
	}
	return true;
}

static bool create_ah(struct pair *pair)
{
	struct ibv_ah_attr path = pair->port->path;

	pair->ah = ibv_create_ah(pair->pd, &path);
	return created(pair, "ibv_create_ah", pair->ah);
}

bool pair_open(struct pair *pair)
{
	const struct ibv_device_attr *device = &pair->port->device->orig_attr;

	pair->max_sge = device->max_sge > 1 && device->max_sge_rd > 1 ? 2 : 1;
	pair->pd = ibv_alloc_pd(pair->port->context);
	/* The QPs come first, as a provider may lack what the MR would allow.
	 */
	return created(pair, "ibv_alloc_pd", pair->pd) && create_cqs(pair) &&
	       create_srq(pair) && create_qps(pair) && register_memory(pair) &&
	       connect_qp(pair, pair->requester, pair->responder) &&
	       connect_qp(pair, pair->responder, pair->requester) &&
	       (pair->type != IBV_QPT_UD || create_ah(pair));
}

#define DESTROY(pair, verb, object)                                \
	do {                                                       \
		if ((pair)->object)                                \
			called(pair, #verb, verb((pair)->object)); \
	} while (0)

void pair_close(struct pair *pair)
{
	DESTROY(pair, ibv_dealloc_mw, mw);
	DESTROY(pair, ibv_destroy_qp, requester);
	DESTROY(pair, ibv_destroy_qp, responder);
	DESTROY(pair, ibv_destroy_ah, ah);
	DESTROY(pair, ibv_destroy_srq, srq);
	DESTROY(pair, ibv_close_xrcd, xrcd);
	DESTROY(pair, ibv_destroy_cq, send_cq);
	DESTROY(pair, ibv_destroy_cq, receive_cq);
	DESTROY(pair, ibv_destroy_comp_channel, channel);
	DESTROY(pair, ibv_dereg_mr, mr);
	DESTROY(pair, ibv_dealloc_pd, pd);
	free(pair->memory);
	free(pair->expected);
}
