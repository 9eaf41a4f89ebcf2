// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What follows a request: the answer, and the connection's end. */
#include "cm.h"

/* A time of the IBA's is 4.096 us times a power of two; this is about 1 ms. */
#define LOG_MILLISECOND 8

/* The ids that are connected, or nearly, by the number of the peer's QP. */
static LIST_HEAD(bucket, cm_id) peer_qps[HASH_BUCKETS];

static void timewait_over(struct cm_id *id)
{
	link_enter(id, LINK_IDLE);
	if (id->state == ID_DISCONNECTED)
		event_report(id, EVENT_TIMEWAIT_EXIT, 0);
}

static void report_disconnected(struct cm_id *id, int status)
{
	if (id->state != ID_CONNECTING)
		return;
	id->state = ID_DISCONNECTED;
	event_report(id, EVENT_DISCONNECTED, status);
}

static void no_answer(struct cm_id *id)
{
	if (id->link == LINK_DISCONNECT_SENT) {
		link_enter(id, LINK_TIMEWAIT);
		report_disconnected(id, -ETIMEDOUT);
	} else {
		link_enter(id, LINK_IDLE);
		event_report(id, EVENT_UNREACHABLE, -ETIMEDOUT);
	}
}

/* Returns the peer, if it still was one. */
static struct cm_id *part(struct cm_id *id)
{
	struct cm_id *peer = id->peer;

	if (peer)
		peer->peer = NULL;
	id->peer = NULL;
	if (id->holds_peer_qp)
		LIST_REMOVE(id, in_peer_qps);
	id->holds_peer_qp = false;
	request_stop_waiting(id);
	return peer;
}

void link_enter(struct cm_id *id, enum link_state state)
{
	int log_wait = max(id->terms.ack_timeout - LOG_MILLISECOND, 0);

	id->link = state;
	timer_cancel(id);
	if (state == LINK_REQUEST_SENT || state == LINK_DISCONNECT_SENT)
		timer_set(id, ANSWER_TIMEOUT_MS, no_answer);
	if (state == LINK_TIMEWAIT)
		timer_set(id, 1U << log_wait, timewait_over);
	if (state == LINK_TIMEWAIT || state == LINK_IDLE)
		part(id);
}

static void disconnect_answered(struct cm_id *id)
{
	link_enter(id, LINK_TIMEWAIT);
	report_disconnected(id, 0);
}

/* The peer's program has to answer, by disconnecting or destroying its id. */
static void disconnect(struct cm_id *id)
{
	struct cm_id *peer = id->peer;

	if (id->link == LINK_DISCONNECT_RECEIVED) {
		link_enter(id, LINK_TIMEWAIT);
		if (peer)
			disconnect_answered(peer);
	} else if (id->link == LINK_ESTABLISHED && !peer) {
		disconnect_answered(id);
	} else if (id->link == LINK_ESTABLISHED) {
		link_enter(id, LINK_DISCONNECT_SENT);
		/* It has yet to take the reply; see confirm(). */
		if (peer->link == LINK_REPLY_RECEIVED)
			return;
		link_enter(peer, LINK_DISCONNECT_RECEIVED);
		report_disconnected(peer, 0);
	}
}

bool link_claim_peer_qp(struct cm_id *id)
{
	struct bucket *bucket = &peer_qps[id->terms.peer_qpn % HASH_BUCKETS];
	struct cm_id *other;

	LIST_FOREACH(other, bucket, in_peer_qps) {
		if (other->terms.peer_qpn != id->terms.peer_qpn ||
		    other->terms.peer_device != id->terms.peer_device)
			continue;
		if (other->link == LINK_ESTABLISHED)
			disconnect(other);
		return false;
	}
	LIST_INSERT_HEAD(bucket, id, in_peer_qps);
	id->holds_peer_qp = true;
	return true;
}

static bool is_before_reply(const struct cm_id *id)
{
	return id->link == LINK_REQUEST_SENT ||
	       id->link == LINK_REQUEST_RECEIVED;
}

void link_refused(struct cm_id *id, u8 reason, const void *data, size_t size)
{
	struct rdma_ucm_event_resp event = {};
	u8 *to;

	if (is_datagram(id)) {
		event.event = EVENT_UNREACHABLE;
		event.status = reason == REJECT_NO_SERVICE ? LOOKUP_NO_SERVICE :
							     LOOKUP_REJECTED;
		event.param.ud.private_data_len = LOOKUP_REPLY_DATA_SIZE;
		to = event.param.ud.private_data;
	} else {
		event.event = EVENT_REJECTED;
		event.status = reason;
		event.param.conn.private_data_len = REJECT_DATA_SIZE;
		to = event.param.conn.private_data;
	}
	if (size)
		memcpy(to, data, size);
	link_enter(id, is_before_reply(id) ? LINK_IDLE : LINK_TIMEWAIT);
	event_send(id, &event);
}

static int reject(struct cm_id *id, u8 reason, const void *data, size_t size)
{
	struct cm_id *peer = id->peer;
	bool allowed;

	if (is_datagram(id))
		allowed = id->link == LINK_REQUEST_RECEIVED &&
			  size <= LOOKUP_REPLY_DATA_SIZE;
	else
		allowed = id->link >= LINK_REQUEST_SENT &&
			  id->link < LINK_ESTABLISHED &&
			  size <= REJECT_DATA_SIZE;
	if (!allowed)
		return -EINVAL;
	link_enter(id, id->link == LINK_REPLY_SENT ? LINK_TIMEWAIT : LINK_IDLE);
	if (peer)
		link_refused(peer, reason, data, size);
	return 0;
}

void link_end(struct cm_id *id)
{
	reject(id,
	       id->link == LINK_REQUEST_SENT ? REJECT_TIMEOUT :
					       REJECT_BY_CONSUMER,
	       NULL, 0);
	/* An XRC target outlives the process that connected it. */
	if (id->link != LINK_ESTABLISHED ||
	    id->qp_type != IB_UVERBS_QPT_XRC_TGT)
		disconnect(id);
	link_enter(id, LINK_IDLE);
}

static int answer_lookup(struct cm_id *id,
			 const struct rdma_ucm_conn_param *offer)
{
	struct rdma_ucm_event_resp event = { .event = EVENT_ESTABLISHED };
	struct rdma_ucm_ud_param *found = &event.param.ud;
	u32 qkey = id->source.family == AF_IB ? offer->qkey : 0;
	struct cm_id *caller = id->peer;

	if (id->link != LINK_REQUEST_RECEIVED ||
	    offer->private_data_len > LOOKUP_REPLY_DATA_SIZE ||
	    (qkey && id->qkey && qkey != id->qkey))
		return -EINVAL;
	id->qkey = qkey ?: id_qkey(id);
	link_enter(id, LINK_IDLE);
	if (!caller)
		return 0;

	link_enter(caller, LINK_IDLE);
	memcpy(found->private_data, offer->private_data,
	       offer->private_data_len);
	found->private_data_len = LOOKUP_REPLY_DATA_SIZE;
	if (caller->qkey && caller->qkey != id->qkey) {
		event.event = EVENT_ADDR_ERROR;
		event.status = -EINVAL;
	} else {
		found->qkey = caller->qkey = id->qkey;
		found->qp_num = offer->qp_num & QPN_MASK;
		found->ah_attr = path_vector(caller->endpoint, &caller->path);
	}
	event_send(caller, &event);
	return 0;
}

static void reply_received(struct cm_id *caller, struct cm_id *id,
			   const struct rdma_ucm_accept *reply)
{
	const struct rdma_ucm_conn_param *offer = &reply->conn_param;
	struct rdma_ucm_event_resp event = {
		.event = EVENT_CONNECT_RESPONSE,
		.param.conn = offer_as_received(offer),
		.ece = reply->ece,
	};

	caller->terms = terms_from(id, offer);
	/* The request says how often both ends retry. */
	caller->terms.retry_count = id->terms.retry_count;
	if (!link_claim_peer_qp(caller)) {
		/* Linux's caller would repeat its request until it gave up. */
		link_refused(id, REJECT_STALE, NULL, 0);
		link_enter(caller, LINK_REQUEST_SENT);
		return;
	}
	link_enter(caller, LINK_REPLY_RECEIVED);
	event.param.conn.retry_count = 0;
	event.param.conn.private_data_len = REPLY_DATA_SIZE;
	memcpy(event.param.conn.private_data, offer->private_data,
	       offer->private_data_len);
	event_send(caller, &event);
}

static int reply(struct cm_id *id, const struct rdma_ucm_accept *request)
{
	const struct rdma_ucm_conn_param *offer = &request->conn_param;

	if (id->link != LINK_REQUEST_RECEIVED ||
	    offer->private_data_len > REPLY_DATA_SIZE)
		return -EINVAL;
	id->uid = request->uid;
	id->terms.responder_resources = offer->responder_resources;
	id->terms.initiator_depth = offer->initiator_depth;
	link_enter(id, LINK_REPLY_SENT);
	if (id->peer)
		reply_received(id->peer, id, request);
	return 0;
}

static void establish(struct cm_id *id)
{
	link_enter(id, LINK_ESTABLISHED);
	event_report(id, EVENT_ESTABLISHED, 0);
}

/* The caller's QP is ready. rdma_notify() may have let the peer run ahead. */
static int confirm(struct cm_id *id)
{
	struct cm_id *peer = id->peer;

	if (id->link != LINK_REPLY_RECEIVED)
		return -EINVAL;
	link_enter(id, LINK_ESTABLISHED);
	if (peer && peer->link == LINK_REPLY_SENT) {
		establish(peer);
	} else if (!peer || peer->link == LINK_DISCONNECT_SENT) {
		link_enter(id, LINK_DISCONNECT_RECEIVED);
		report_disconnected(id, 0);
	}
	return 0;
}

int cm_accept(struct command *command)
{
	const struct rdma_ucm_accept *request = command->request;
	const struct rdma_ucm_conn_param *offer = &request->conn_param;
	struct cm_id *id = command->id;
	int err;

	if (id->state != ID_CONNECTING)
		return -EINVAL;
	if (is_datagram(id))
		err = answer_lookup(id, offer);
	else
		err = offer->valid ? reply(id, request) : confirm(id);
	if (err)
		reject(id, REJECT_BY_CONSUMER, NULL, 0);
	return err;
}

int cm_reject(struct command *command)
{
	const struct rdma_ucm_reject *request = command->request;
	u8 reason = request->reason ?: REJECT_BY_CONSUMER;

	if (reason != REJECT_BY_CONSUMER && reason != REJECT_VENDOR_OPTION)
		return -EINVAL;
	return reject(command->id, reason, request->private_data,
		      request->private_data_len);
}

int cm_disconnect(struct command *command)
{
	if (command->id->link == LINK_NONE)
		return -EINVAL;
	disconnect(command->id);
	return 0;
}

int cm_notify(struct command *command)
{
	const struct rdma_ucm_notify *request = command->request;
	struct cm_id *id = command->id;

	/* There is never an alternate path to migrate to. */
	if (request->event != IB_EVENT_COMM_EST)
		return -EINVAL;
	if (id->link != LINK_REPLY_SENT)
		return id->link == LINK_ESTABLISHED ? -EISCONN : -EINVAL;
	establish(id);
	return 0;
}
