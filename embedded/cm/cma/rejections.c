// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Lines for a request that is refused. A REJ carries only a number, so the end
 * that refuses says more where it can.
 */
#include <byteswap.h>
#include <stdio.h>

#include "internal.h"

#define HINT_SIZE 160

static enum cma_event_type refusal_of(const struct cma_id *id)
{
	return cma_is_datagram(id) ? CMA_EVENT_UNREACHABLE : CMA_EVENT_REJECTED;
}

static const char *meaning_of(const struct cma_id *id, int status)
{
	if (cma_is_datagram(id) && status == IB_CM_SIDR_UNSUPPORTED)
		status = IB_CM_REJ_INVALID_SERVICE_ID;
	else if (cma_is_datagram(id))
		status = status == IB_CM_SIDR_REJECT ? IB_CM_REJ_CONSUMER : 0;

	switch (status) {
	case IB_CM_REJ_TIMEOUT:
		return "has given up waiting, or has destroyed its id";
	case IB_CM_REJ_INVALID_SERVICE_ID:
		return "has no listener";
	case IB_CM_REJ_INVALID_TRANSPORT:
		return "does not take this type of QP";
	case IB_CM_REJ_STALE:
		return "still has a connection to this QP, and ends that too";
	case IB_CM_REJ_INVALID_GID:
		return "does not have the path's destination GID";
	case IB_CM_REJ_CONSUMER:
		return "has refused: by rdma_reject, by an rdma_accept that failed, by destroying its id or ending, or as it listens on another address";
	case IB_CM_REJ_VENDOR_OPTION:
		return "has refused the ECE options";
	default:
		return "has refused, for a reason that the InfiniBand specification gives under that number";
	}
}

static bool has_private_data(const struct ib_cm_param *param)
{
	for (size_t i = 0; i < param->private_data_len; i++)
		if (param->private_data[i])
			return true;
	return false;
}

void cma_explain_rejection(const struct cma_id *id,
			   const struct ib_cm_event *event)
{
	const int status = event->status;

	/* A withdrawn request has no event, and shows in rdma_accept. */
	if (id->knows_why_refused || id->is_unaccepted)
		return;
	/* That is a protocol's own step, as when two ends connect at once. */
	if (has_private_data(&event->param))
		cma_explain(
			id, CARD_VERBOSE,
			"rdma_cm: id %u gets %s, status %d: %s has refused, with its reason in the private data",
			id->number, cma_event_name(refusal_of(id)), status,
			ADDRESS_AND_PORT(&id->destination));
	else if (!cma_is_datagram(id) && status == IB_CM_REJ_INVALID_MTU)
		cma_explain_event(
			id, CMA_EVENT_REJECTED, status,
			"%s has rejected the path MTU; give both ends' interfaces one MTU",
			ADDRESS_TEXT(&id->destination));
	else
		cma_explain_event(id, refusal_of(id), status, "%s %s",
				  ADDRESS_AND_PORT(&id->destination),
				  meaning_of(id, status));
}

/* The id that the request was probably meant for, or NULL. */
static const struct cma_id *find_near_miss(const struct netns *netns,
					   const struct ib_cm_request *request,
					   char hint[HINT_SIZE])
{
	static const u16 spaces[] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB,
				      RDMA_PS_IPOIB };
	const u64 service_id = request->service_id;
	const u16 port = service_id, space = service_id >> SERVICE_PORT_BITS;
	const struct cma_id *id;

	id = cma_find_bound(netns, service_id, CMA_LISTENING);
	if (id) {
		snprintf(hint, HINT_SIZE,
			 id->qp_type && id->qp_type != request->qp_type ?
				 "id %u listens on %s for another type of QP" :
				 "id %u listens only on %s",
			 id->number, ADDRESS_AND_PORT(&id->source));
		return id;
	}
	id = cma_find_bound(netns, service_id, CMA_BOUND);
	if (id) {
		snprintf(hint, HINT_SIZE,
			 "id %u is bound to %s, but has not called rdma_listen",
			 id->number, ADDRESS_AND_PORT(&id->source));
		return id;
	}
	id = cma_find_bound(netns, service_id_in(space, bswap_16(port)),
			    CMA_LISTENING);
	if (id) {
		snprintf(
			hint, HINT_SIZE,
			"id %u listens on port %u, which is %u with its bytes swapped: is htons() missing?",
			id->number, bswap_16(port), port);
		return id;
	}
	for (size_t i = 0; !id && i < ARRAY_SIZE(spaces); i++)
		id = cma_find_bound(netns, service_id_in(spaces[i], port),
				    CMA_LISTENING);
	if (id)
		snprintf(hint, HINT_SIZE,
			 "id %u listens on that port of RDMA_PS_%s", id->number,
			 cma_port_space_name(id->service_id >>
					     SERVICE_PORT_BITS));
	return id;
}

void cma_explain_lack_of_listener(struct cma_id *sender,
				  const struct netns *netns,
				  const struct ib_cm_request *request,
				  int status)
{
	char hint[HINT_SIZE] = "";
	const struct cma_id *near = find_near_miss(netns, request, hint);

	if (sender) {
		sender->knows_why_refused = true;
		cma_explain_event(sender, refusal_of(sender), status,
				  "nobody in this fabric listens on %s%s%s",
				  ADDRESS_AND_PORT(&sender->destination),
				  near ? "; " : "", hint);
	} else if (near) {
		cma_explain(
			near, CARD_EXPLAIN,
			"rdma_cm: a request from %s for port %u is refused: %s",
			IP_TEXT(&request->path.dgid), (u16)request->service_id,
			hint);
	}
}
