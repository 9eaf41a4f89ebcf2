// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * From a request that has come to the listener that takes it.
 *
 * The peer repeats a request only after seconds. So one that cannot be handed
 * over yet is held for a while, and goes on the moment that it can.
 */
#include <linux/slab.h>

#include "internal.h"
#include "ip_header.h"

/*
 * The servers of perftest and qperf tell their client to connect and only then
 * listen. They count on a request being slower than they are, which within one
 * machine it is not. Nor is a client that is started together with its server.
 */
#define WAIT_FOR_LISTENER_MS 250
/* By then the peer is about to repeat it, unless the peer has gone. */
#define WAIT_FOR_ROOM_MS 4000
#define MOST_HELD	 4096

enum outcome {
	SETTLED, /* taken or refused */
	NO_LISTENER,
	NO_ROOM,
};

struct request {
	struct ib_cm_id *cm;
	struct ib_cm_request message;
	/* Where it has come to. */
	struct endpoint endpoint;
	struct netns *netns;
	u32 connector; /* the client, if it is of this fabric */
	bool is_by_gid; /* from an id of AF_IB */
	union address local, remote; /* from its IP CM header */

	enum outcome held_for;
	struct timer timer;
	TAILQ_ENTRY(request) link;
};

/* The oldest comes first. */
static TAILQ_HEAD(, request) held = TAILQ_HEAD_INITIALIZER(held);
static unsigned int held_count;

static bool is_sidr(const struct request *request)
{
	return request->message.qp_type == IB_QPT_UD;
}

/* NULL if the request is from another host. */
static struct cma_id *sender_of(const struct request *request)
{
	struct cma_id *sender =
		ib_cm_other_context(request->cm, cma_handle_cm_event);

	return sender && sender->peer_netns ? sender : NULL;
}

static void explain_lack_of_listener(const struct request *request,
				     enum ib_cm_rej_reason reason,
				     enum ib_cm_sidr_status status)
{
	cma_explain_lack_of_listener(
		sender_of(request), request->netns, &request->message,
		is_sidr(request) ? (int)status : (int)reason);
}

/* Destroying an id refuses its request too, but in the consumer's name. */
static void refuse_for_lack_of_listener(const struct request *request)
{
	explain_lack_of_listener(request, IB_CM_REJ_INVALID_SERVICE_ID,
				 IB_CM_SIDR_UNSUPPORTED);
	if (is_sidr(request))
		ib_cm_send_sidr_rep(request->cm, IB_CM_SIDR_UNSUPPORTED,
				    &(struct ib_cm_param){});
	else
		ib_cm_send_rej(request->cm, IB_CM_REJ_INVALID_SERVICE_ID, NULL,
			       0);
	ib_cm_destroy(request->cm);
}

static void give_up(const struct request *request, enum outcome outcome)
{
	if (outcome == NO_LISTENER)
		refuse_for_lack_of_listener(request);
	else
		ib_cm_discard(request->cm);
}

static bool takes(const struct cma_id *listener, const struct request *request)
{
	const union address *bound = &listener->source,
			    *dialled = &request->local;
	const union ib_gid hosts[] = { address_host(bound),
				       address_host(dialled) };

	if (bound->family == AF_IB)
		return !listener->endpoint || same_gid(&listener->endpoint->gid,
						       &request->endpoint.gid);
	if (address_is_wildcard(bound) && !listener->af_only)
		return dialled->family != AF_UNSPEC;
	/* The header has no scope to compare. */
	return dialled->family == bound->family &&
	       (address_is_wildcard(bound) || same_gid(&hosts[0], &hosts[1]));
}

static void set_addresses(struct cma_id *id, const struct cma_id *listener,
			  const struct request *request)
{
	const struct path_record *path = &request->message.path;
	u32 scope;

	if (listener->source.family == AF_IB) {
		id->source.ib = (struct gid_address){
			.family = AF_IB,
			.pkey = path->pkey,
			.gid = path->sgid,
			.service = cpu_to_be64(listener->service_id),
			.service_mask = cpu_to_be64(~0ULL),
		};
		id->destination.ib = (struct gid_address){ .family = AF_IB,
							   .pkey = path->pkey,
							   .gid = path->dgid };
		return;
	}
	id->source = request->local;
	id->destination = request->remote;
	address_set_port(&id->source, listener->service_id);
	scope = address_is_link_local(&listener->source) ?
			listener->source.ip6.sin6_scope_id :
			address_find_scope(id->netns, &id->source);
	if (address_is_link_local(&id->source))
		id->source.ip6.sin6_scope_id = scope;
	if (address_is_link_local(&id->destination))
		id->destination.ip6.sin6_scope_id = scope;
}

static bool hand_over(const struct request *request, struct cma_id *listener)
{
	const struct ib_cm_request *message = &request->message;
	struct cma_id *id = cma_create_id(listener->netns, listener->port_space,
					  message->qp_type, listener->handler,
					  NULL);
	struct cma_event event = { .type = CMA_EVENT_CONNECT_REQUEST,
				   .param = message->param,
				   .request = id };
	struct ib_cm_param *param = &event.param;

	if (!id)
		return false;
	id->state = CMA_CONNECTING;
	id->cm = request->cm;
	id->is_unread = id->is_unaccepted = true;
	id->owner = listener->owner;
	id->is_passive = true;
	id->connector = request->connector;
	cma_set_endpoint(id, &request->endpoint);
	id->has_path = !is_sidr(request);
	if (id->has_path) {
		id->path = message->path;
		id->destination_gid = id->path.dgid;
	}
	set_addresses(id, listener, request);
	if (listener->source.family != AF_IB) {
		param->private_data_len -= IP_HEADER_SIZE;
		memmove(param->private_data,
			param->private_data + IP_HEADER_SIZE,
			param->private_data_len);
	}

	if (!listener->handler(listener, &event)) {
		cma_free_id(id);
		return false;
	}
	ib_cm_set_handler(id->cm, cma_handle_cm_event, id);
	/* The program may take its time over the answer. */
	ib_cm_prepare_mra(id->cm);
	cma_watch_received_request(id);
	return true;
}

/* Notes in @any whether there is a listener on the port at all. */
static struct cma_id *find_listener(const struct request *request,
				    const struct netns *netns, bool *any)
{
	const struct ib_cm_request *message = &request->message;
	struct cma_id *listener = NULL;

	while ((listener = cma_next_listener(listener, message->service_id,
					     message->source.device, netns))) {
		*any = true;
		if (takes(listener, request))
			break;
	}
	return listener;
}

/* Its packets would not fit our interface. */
static bool refuse_mtu(const struct request *request,
		       const struct cma_id *listener)
{
	const u8 mtu = request->message.path.mtu & PATH_VALUE_MASK;
	struct cma_id *sender;

	if (mtu <= request->endpoint.mtu)
		return false;
	sender = sender_of(request);
	if (sender)
		sender->knows_why_refused =
			cma_share_terminal(sender, listener);
	cma_explain(
		listener, CARD_EXPLAIN,
		"rdma_cm: rejected %s, as its path MTU of %d is above this port's %d; give both ends' interfaces one MTU",
		IP_TEXT(&request->message.path.dgid), 128 << mtu,
		128 << request->endpoint.mtu);
	ib_cm_send_rej(request->cm, IB_CM_REJ_INVALID_MTU, NULL, 0);
	return true;
}

/* A look-up is not held, as Linux refuses it at once. */
static void explain_full_backlog(const struct request *request)
{
	struct cma_id *sender = sender_of(request);

	if (!sender)
		return;
	sender->knows_why_refused = true;
	cma_explain_event(sender, CMA_EVENT_UNREACHABLE, IB_CM_SIDR_REJECT,
			  "the backlog of the listener on %s is full",
			  ADDRESS_AND_PORT(&sender->destination));
}

static enum outcome offer(const struct request *request)
{
	const struct ib_cm_request *message = &request->message;
	bool any = false;
	struct cma_id *listener = find_listener(request, request->netns, &any);

	/* A GID is the whole fabric's. */
	if (!listener && request->is_by_gid)
		listener = find_listener(request, NULL, &any);
	if (!any)
		return NO_LISTENER;
	/* A listener of RDMA_PS_IB may have left the QP type open. */
	if (!listener ||
	    (listener->qp_type && listener->qp_type != message->qp_type)) {
		explain_lack_of_listener(request, IB_CM_REJ_CONSUMER,
					 IB_CM_SIDR_REJECT);
	} else if (!refuse_mtu(request, listener)) {
		if (hand_over(request, listener))
			return SETTLED;
		if (!is_sidr(request))
			return NO_ROOM;
		explain_full_backlog(request);
	}
	ib_cm_destroy(request->cm);
	return SETTLED;
}

static void release(struct request *request)
{
	timer_cancel(&request->timer);
	TAILQ_REMOVE(&held, request, link);
	held_count--;
	netns_put(request->netns);
	kfree(request);
}

static void held_too_long(struct timer *timer)
{
	struct request *request = container_of(timer, struct request, timer);

	give_up(request, request->held_for);
	release(request);
}

static void hold_for(struct request *request, enum outcome outcome)
{
	request->held_for = outcome;
	timer_set(&request->timer,
		  outcome == NO_LISTENER ? WAIT_FOR_LISTENER_MS :
					   WAIT_FOR_ROOM_MS,
		  held_too_long);
}

/* The only event before an answer is the peer's REJ. */
static void withdrawn(void *context, const struct ib_cm_event *event)
{
	struct request *request = context;

	ib_cm_destroy(request->cm);
	release(request);
}

static void hold(const struct request *request, enum outcome outcome)
{
	struct request *copy = held_count < MOST_HELD ?
				       kmalloc(sizeof(*copy), GFP_KERNEL) :
				       NULL;

	if (!copy) {
		give_up(request, outcome);
		return;
	}
	*copy = *request;
	netns_get(copy->netns);
	TAILQ_INSERT_TAIL(&held, copy, link);
	held_count++;
	ib_cm_set_handler(copy->cm, withdrawn, copy);
	hold_for(copy, outcome);
}

/*
 * A program may trust the addresses that it is told of. So a stranger's header
 * must name those of its packet, and cannot pass for loopback.
 */
static void check_header(struct request *request)
{
	const struct path_record *path = &request->message.path;
	const union ib_gid local = address_host(&request->local);
	const union ib_gid remote = address_host(&request->remote);

	if (!same_gid(&local, &path->sgid) || !same_gid(&remote, &path->dgid))
		request->local.family = AF_UNSPEC;
}

/*
 * On Linux, the interface that a request comes through tells its namespace.
 * Here all share a port, and may have the same addresses, so the sender tells.
 */
void cma_handle_request(struct ib_cm_id *cm,
			const struct ib_cm_request *message, void *local_sender)
{
	const struct endpoint *endpoint =
		endpoint_with_gid(&message->path.sgid);
	const struct cma_id *sender = local_sender;
	struct request request = {
		.cm = cm,
		.message = *message,
		.netns = (sender ? sender->peer_netns : NULL) ?: &netns_own,
		.connector = sender ? sender->owner.client : 0,
		.is_by_gid = sender && sender->source.family == AF_IB,
	};
	enum outcome outcome;

	if (!endpoint) {
		refuse_for_lack_of_listener(&request);
		return;
	}
	request.endpoint = *endpoint;
	ip_header_read(message->param.private_data, &request.remote,
		       &request.local);
	if (!sender && endpoints_have_wire())
		check_header(&request);
	outcome = offer(&request);
	if (outcome != SETTLED)
		hold(&request, outcome);
}

/* With a @listener, only those that it takes, and only until it is full. */
static void offer_held(u64 service_id, const struct cma_id *listener)
{
	struct request *request, *next;

	for (request = TAILQ_FIRST(&held); request; request = next) {
		enum outcome outcome;

		next = TAILQ_NEXT(request, link);
		if (request->message.service_id != service_id ||
		    (listener && !takes(listener, request)))
			continue;
		outcome = offer(request);
		if (outcome == SETTLED)
			release(request);
		else if (outcome != request->held_for)
			hold_for(request, outcome);
		if (listener && outcome == NO_ROOM)
			return;
	}
}

void cma_offer_held_requests(u64 service_id)
{
	offer_held(service_id, NULL);
}

void cma_resume_listener(struct cma_id *id)
{
	offer_held(id->service_id, id);
}

void cma_discard_held_requests(const struct ib_device *device)
{
	struct request *request, *next;

	for (request = TAILQ_FIRST(&held); request; request = next) {
		next = TAILQ_NEXT(request, link);
		if (device && request->endpoint.device != device)
			continue;
		ib_cm_discard(request->cm);
		release(request);
	}
}

int cma_listen(struct cma_id *id)
{
	int err = cma_bind_listener(id);

	if (err)
		return err;
	id->state = CMA_LISTENING;
	cma_offer_held_requests(id->service_id);
	return 0;
}
