// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Explains what librdmacm refuses by itself, and so the daemon never sees. It
 * also crashes on an id that has no device, so that line comes before the call.
 * Every call is passed on as it is.
 */
#include <rdma/rdma_user_cm.h>

#include "cm_library.h"

static void check_family(const char *call, const char *name,
			 const struct sockaddr *address)
{
	if (!address)
		explain_cm_call("%s: %s is NULL", call, name);
	else if (address->sa_family != AF_INET &&
		 address->sa_family != AF_INET6 && address->sa_family != AF_IB)
		explain_cm_call(
			"%s: the family of %s is %u, not AF_INET, AF_INET6 or AF_IB",
			call, name, address->sa_family);
}

EXPORT int rdma_bind_addr(struct rdmacm_id *id, struct sockaddr *address)
{
	check_family("rdma_bind_addr", "the address", address);
	return LIBRDMACM(rdma_bind_addr, id, address);
}

EXPORT int rdma_resolve_addr(struct rdmacm_id *id, struct sockaddr *source,
			     struct sockaddr *destination, int timeout_ms)
{
	if (source)
		check_family("rdma_resolve_addr", "the source", source);
	check_family("rdma_resolve_addr", "the destination", destination);
	return LIBRDMACM(rdma_resolve_addr, id, source, destination,
			 timeout_ms);
}

EXPORT int rdma_join_multicast(struct rdmacm_id *id, struct sockaddr *address,
			       void *context)
{
	check_family("rdma_join_multicast", "the address", address);
	return LIBRDMACM(rdma_join_multicast, id, address, context);
}

EXPORT int rdma_leave_multicast(struct rdmacm_id *id, struct sockaddr *address)
{
	int result;

	check_family("rdma_leave_multicast", "the address", address);
	result = LIBRDMACM(rdma_leave_multicast, id, address);
	if (result && errno == EADDRNOTAVAIL)
		explain_cm_call(
			"rdma_leave_multicast: the id has not joined that address");
	return result;
}

static void check_device(const char *call, const struct rdmacm_id *id)
{
	if (!id->verbs)
		explain_cm_call(
			"%s: the id has no device: a client's gets one with the event ADDR_RESOLVED, and a server must use the new id that is in the event CONNECT_REQUEST",
			call);
}

EXPORT int rdma_resolve_route(struct rdmacm_id *id, int timeout_ms)
{
	check_device("rdma_resolve_route", id);
	return LIBRDMACM(rdma_resolve_route, id, timeout_ms);
}

EXPORT int rdma_disconnect(struct rdmacm_id *id)
{
	check_device("rdma_disconnect", id);
	return LIBRDMACM(rdma_disconnect, id);
}

/* In some builds of the library, rdma_create_qp() calls the next hook too. */
static __thread __attribute__((tls_model("initial-exec"))) bool is_creating_qp;

static void check_new_qp(const char *call, const struct rdmacm_id *id,
			 const struct ibv_pd *pd)
{
	check_device(call, id);
	if (id->qp)
		explain_cm_call("%s: the id has a QP already, QP %#x", call,
				id->qp->qp_num);
	else if (id->verbs && pd && pd->context != id->verbs)
		explain_cm_call(
			"%s: the PD belongs to another context; allocate it on id->verbs",
			call);
}

EXPORT int rdma_create_qp(struct rdmacm_id *id, struct ibv_pd *pd,
			  struct ibv_qp_init_attr *attr)
{
	int result;

	check_new_qp("rdma_create_qp", id, pd);
	is_creating_qp = true;
	result = LIBRDMACM(rdma_create_qp, id, pd, attr);
	is_creating_qp = false;
	return result;
}

EXPORT int rdma_create_qp_ex(struct rdmacm_id *id,
			     struct ibv_qp_init_attr_ex *attr)
{
	if (!is_creating_qp)
		check_new_qp("rdma_create_qp_ex", id,
			     attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd :
								     NULL);
	return LIBRDMACM(rdma_create_qp_ex, id, attr);
}

static void check_depth(const char *call, const char *name, int depth,
			int limit)
{
	if (depth != RDMACM_DEEPEST && depth > limit)
		explain_cm_call("%s: %s is %d, over the limit of %d", call,
				name, depth, limit);
}

/* Through the provider's table, as this library does not link libibverbs. */
static void check_depths(const char *call, const struct rdmacm_id *id,
			 const struct rdmacm_conn_param *param)
{
	struct verbs_context *context =
		verbs_get_ctx_op(id->verbs, query_device_ex);
	struct ibv_device_attr_ex device;

	if (!context ||
	    context->query_device_ex(id->verbs, NULL, &device, sizeof(device)))
		return;
	check_depth(call, "responder_resources", param->responder_resources,
		    device.orig_attr.max_qp_rd_atom);
	check_depth(call, "initiator_depth", param->initiator_depth,
		    device.orig_attr.max_qp_init_rd_atom);
}

/* Only then does the library look at the id's device, and at the depths. */
static bool has_terms(const struct rdmacm_id *id,
		      const struct rdmacm_conn_param *param)
{
	return id->port_space == RDMA_PS_TCP && param;
}

static int exchange(const char *call, struct rdmacm_id *id,
		    struct rdmacm_conn_param *param,
		    int (*pass_on)(struct rdmacm_id *id,
				   struct rdmacm_conn_param *param))
{
	int result;

	if (has_terms(id, param))
		check_device(call, id);
	else if (id->port_space == RDMA_PS_TCP && !id->qp)
		explain_cm_call(
			"%s: the id has no QP, and there is no conn_param with a qp_num; call rdma_create_qp first",
			call);
	result = pass_on(id, param);
	if (result && errno == EINVAL && has_terms(id, param) && id->verbs) {
		check_depths(call, id, param);
		errno = EINVAL;
	}
	return result;
}

static int pass_on_connect(struct rdmacm_id *id,
			   struct rdmacm_conn_param *param)
{
	return LIBRDMACM(rdma_connect, id, param);
}

static int pass_on_accept(struct rdmacm_id *id, struct rdmacm_conn_param *param)
{
	return LIBRDMACM(rdma_accept, id, param);
}

EXPORT int rdma_connect(struct rdmacm_id *id, struct rdmacm_conn_param *param)
{
	return exchange("rdma_connect", id, param, pass_on_connect);
}

EXPORT int rdma_accept(struct rdmacm_id *id, struct rdmacm_conn_param *param)
{
	return exchange("rdma_accept", id, param, pass_on_accept);
}

EXPORT int rdma_establish(struct rdmacm_id *id)
{
	if (id->qp)
		explain_cm_call(
			"rdma_establish: the id has a QP, so rdma_get_cm_event has done that");
	return LIBRDMACM(rdma_establish, id);
}

EXPORT int rdma_get_request(struct rdmacm_id *listener, struct rdmacm_id **id)
{
	const int result = LIBRDMACM(rdma_get_request, listener, id);

	/* It keeps an event that it fails for. */
	if (result && errno == EINVAL && !listener->event)
		explain_cm_call(
			"rdma_get_request: the listener was created with a channel, so its requests come from rdma_get_cm_event");
	return result;
}
