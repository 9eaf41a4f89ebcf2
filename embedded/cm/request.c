// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A request's way from rdma_connect() to a listener's channel. */
#include "cm.h"

#define IP_VERSION_SHIFT 4
/*
 * The servers of perftest and qperf tell their client to connect and only then
 * listen. They count on a request being slower than they are.
 */
#define LISTEN_GRACE_MS 250

/* Leads the private data of a request from an IP address (IBA, annex 11). */
struct ip_header {
	u8 version;
	u8 ip_version;
	__be16 source_port;
	u8 source[sizeof(union ib_gid)];
	u8 destination[sizeof(union ib_gid)];
};

static struct callers early_callers = TAILQ_HEAD_INITIALIZER(early_callers);

static void write_host(u8 *to, const union address *address)
{
	union ib_gid host = address_host(address);

	if (address->family == AF_INET)
		host.raw[10] = host.raw[11] = 0;
	memcpy(to, &host, sizeof(host));
}

static void write_header(struct ip_header *header, const struct cm_id *id)
{
	header->ip_version = (id->source.family == AF_INET ? 4 : 6)
			     << IP_VERSION_SHIFT;
	header->source_port = cpu_to_be16(address_port(&id->source));
	write_host(header->source, &id->source);
	write_host(header->destination, &id->destination);
}

static union address read_host(const struct cm_id *caller, const u8 *from,
			       u16 port)
{
	const struct ip_header *header = (void *)caller->offer.private_data;
	int version = header->ip_version >> IP_VERSION_SHIFT;
	union address address;
	union ib_gid host;

	memset(&address, 0, sizeof(address));
	if (header->version || (version != 4 && version != 6))
		return address;
	address.family = version == 4 ? AF_INET : AF_INET6;
	memcpy(&host, from, sizeof(host));
	address_set_host(&address, &host);
	address_set_port(&address, port);
	if (address_is_link_local(&address) &&
	    caller->destination.family == AF_INET6)
		address.ip6.sin6_scope_id =
			caller->destination.ip6.sin6_scope_id;
	return address;
}

/* These two have no family if the request has no header. */
static union address called_address(const struct cm_id *caller)
{
	const struct ip_header *header = (void *)caller->offer.private_data;

	return read_host(caller, header->destination,
			 service_of(caller, &caller->destination));
}

static union address calling_address(const struct cm_id *caller)
{
	const struct ip_header *header = (void *)caller->offer.private_data;

	return read_host(caller, header->source,
			 be16_to_cpu(header->source_port));
}

static bool takes(const struct cm_id *listener, const union address *called,
		  const struct endpoint *target)
{
	if (listener->source.family == AF_IB)
		return !listener->endpoint || listener->endpoint == target;
	if (!address_is_wildcard(&listener->source))
		return address_same_host(&listener->source, called);
	return listener->one_family ?
		       called->family == listener->source.family :
		       called->family != AF_UNSPEC;
}

static u8 answering_qp_type(const struct cm_id *caller)
{
	return caller->qp_type == IB_UVERBS_QPT_XRC_INI ?
		       IB_UVERBS_QPT_XRC_TGT :
		       caller->qp_type;
}

static size_t data_room(const struct cm_id *caller)
{
	return is_datagram(caller) ? LOOKUP_DATA_SIZE : REQUEST_DATA_SIZE;
}

static size_t header_size(const struct cm_id *id)
{
	return id->source.family == AF_IB ? 0 : sizeof(struct ip_header);
}

static struct gid_address gid_address_of(const union ibv_gid *gid, __be16 pkey)
{
	struct gid_address address = { .family = AF_IB, .pkey = pkey };

	memcpy(&address.gid, gid, sizeof(*gid));
	return address;
}

static struct cm_id *answering_id(const struct cm_id *caller,
				  const struct cm_id *listener,
				  const struct endpoint *target)
{
	struct cm_id *id =
		id_create(listener->port_space, answering_qp_type(caller));

	if (!id)
		return NULL;
	id->state = ID_CONNECTING;
	id->link = LINK_REQUEST_RECEIVED;
	id->endpoint = target;
	id->path = path_reversed(&caller->path);
	id->has_path = !is_datagram(id);
	if (id->has_path)
		id->destination_gid = caller->endpoint->gid;
	id->terms = terms_from(caller, &caller->offer);
	if (listener->source.family == AF_IB) {
		id->source.ib = gid_address_of(&id->path.sgid, id->path.pkey);
		id->source.ib.service = cpu_to_be64(listener->service);
		id->source.ib.service_mask = cpu_to_be64(~0ULL);
		id->destination.ib =
			gid_address_of(&id->path.dgid, id->path.pkey);
	} else {
		id->source = called_address(caller);
		id->destination = calling_address(caller);
	}
	return id;
}

static bool announce(const struct cm_id *caller, struct cm_id *listener,
		     struct cm_id *id)
{
	const u8 *data = caller->offer.private_data + header_size(listener);
	size_t size = data_room(caller) - header_size(listener);
	struct event event = {
		.id = listener,
		.request = id,
		.body = { .uid = listener->uid,
			  .id = id->handle,
			  .event = EVENT_CONNECT_REQUEST },
	};
	struct rdma_ucm_conn_param *connected = &event.body.param.conn;
	struct rdma_ucm_ud_param *datagram = &event.body.param.ud;

	if (is_datagram(caller)) {
		memcpy(datagram->private_data, data, size);
		datagram->private_data_len = size;
	} else {
		*connected = offer_as_received(&caller->offer);
		memcpy(connected->private_data, data, size);
		connected->private_data_len = size;
		event.body.ece = caller->ece;
	}
	return event_queue(&event);
}

/* Returns why the request is refused, or zero. */
static int hand_over(struct cm_id *caller, struct cm_id *listener,
		     const struct endpoint *target)
{
	struct cm_id *id = answering_id(caller, listener, target);
	int reason = 0;

	if (!id)
		return REJECT_BY_CONSUMER;
	if (!is_datagram(id) && !link_claim_peer_qp(id))
		reason = REJECT_STALE;
	else if (!announce(caller, listener, id))
		reason = REJECT_BY_CONSUMER;
	if (reason) {
		id_destroy(id);
		return reason;
	}
	listener->backlog--;
	id->peer = caller;
	caller->peer = id;
	/* The program may take its time over the answer. */
	if (!is_datagram(id))
		timer_cancel(caller);
	return 0;
}

static void wait_in(struct cm_id *caller, struct callers *queue)
{
	caller->queue = queue;
	TAILQ_INSERT_TAIL(queue, caller, in_queue);
}

static void nobody_listened(struct cm_id *caller)
{
	link_refused(caller, REJECT_NO_SERVICE, NULL, 0);
}

/* Returns why the request is refused, or zero. */
static int deliver(struct cm_id *caller, const struct endpoint *target)
{
	u64 service = service_of(caller, &caller->destination);
	union address called = called_address(caller);
	struct cm_id *listener = next_listener(NULL, service, target->device);

	if (!listener) {
		wait_in(caller, &early_callers);
		timer_set(caller, LISTEN_GRACE_MS, nobody_listened);
		return 0;
	}
	while (listener && !takes(listener, &called, target))
		listener = next_listener(listener, service, target->device);
	if (!listener || (listener->qp_type &&
			  listener->qp_type != answering_qp_type(caller)))
		return REJECT_BY_CONSUMER;
	if (listener->backlog)
		return hand_over(caller, listener, target);
	if (is_datagram(caller))
		return REJECT_BY_CONSUMER;
	wait_in(caller, &listener->callers);
	return 0;
}

/* On a path to nowhere, the caller's timer runs out. */
static void send_request(struct cm_id *caller)
{
	const struct endpoint *target = endpoint_at_end(&caller->path);
	int reason;

	request_stop_waiting(caller);
	link_enter(caller, LINK_REQUEST_SENT);
	reason = target ? deliver(caller, target) : 0;
	if (reason)
		link_refused(caller, reason, NULL, 0);
}

void request_stop_waiting(struct cm_id *id)
{
	if (id->queue)
		TAILQ_REMOVE(id->queue, id, in_queue);
	id->queue = NULL;
}

void requests_repeat(struct cm_id *listener)
{
	while ((listener->backlog || !listener->service) &&
	       !TAILQ_EMPTY(&listener->callers))
		send_request(TAILQ_FIRST(&listener->callers));
}

void requests_find_listener(void)
{
	struct cm_id *caller, *next;

	for (caller = TAILQ_FIRST(&early_callers); caller; caller = next) {
		next = TAILQ_NEXT(caller, in_queue);
		if (next_listener(NULL,
				  service_of(caller, &caller->destination),
				  endpoint_at_end(&caller->path)->device))
			send_request(caller);
	}
}

int cm_connect(struct command *command)
{
	const struct rdma_ucm_connect *request = command->request;
	const struct rdma_ucm_conn_param *offer = &request->conn_param;
	struct cm_id *id = command->id;
	size_t header = header_size(id);

	if (!offer->valid || id->state != ID_ROUTED ||
	    header + offer->private_data_len > data_room(id) ||
	    !endpoint_with_gid(&id->path.sgid))
		return -EINVAL;
	if (id->qp_type != IB_QPT_RC && id->qp_type != IB_QPT_UC &&
	    id->qp_type != IB_UVERBS_QPT_XRC_INI && !is_datagram(id))
		return -EINVAL;

	id->offer = *offer;
	id->ece = request->ece;
	memset(id->offer.private_data, 0, sizeof(id->offer.private_data));
	if (header)
		write_header((void *)id->offer.private_data, id);
	memcpy(id->offer.private_data + header, offer->private_data,
	       offer->private_data_len);
	/* An XRC initiator never responds, nor does its target ever ask. */
	if (id->qp_type == IB_UVERBS_QPT_XRC_INI)
		id->offer.responder_resources = 0;
	id->terms.responder_resources = id->offer.responder_resources;

	id->state = ID_CONNECTING;
	send_request(id);
	return 0;
}
