// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Lines for a request or a reply that nobody answers. The CM waits for minutes,
 * and few users do.
 */
#include "internal.h"

#define LONG_WAIT_SECONDS 2
#define LONG_WAIT_MS	  (1000 * LONG_WAIT_SECONDS)
/* By then a request has been repeated, and a slow peer has sent an MRA. */
#define SILENCE_MS 6000

static struct cma_id *id_of(struct timer *timer)
{
	return container_of(timer, struct cma_id, timer);
}

static bool is_in(const struct cma_id *id, enum cm_state connected,
		  enum cm_state datagram)
{
	return ib_cm_progress(id->cm).state ==
	       (cma_is_datagram(id) ? datagram : connected);
}

void cma_explain_silence(const struct cma_id *id, const char *what)
{
	cma_explain(
		id, CARD_EXPLAIN, "rdma_cm: %s %s%s",
		ADDRESS_TEXT(&id->destination), what,
		endpoint_with_gid(&id->path.dgid) || !endpoints_have_wire() ?
			"" :
			"; it needs RoCE v2, as from 'mfhca run --netdev', and UDP port 4791 must pass both ways with no NAT");
}

static void check_for_silence(struct timer *timer)
{
	if (ib_cm_is_unanswered(id_of(timer)->cm))
		cma_explain_silence(id_of(timer), "has not answered yet");
}

static const char *omission_of(const struct cma_id *passive)
{
	return passive->is_unread ?
		       "has not got it with rdma_get_cm_event" :
		       "has called neither rdma_accept nor rdma_reject";
}

static void check_sent_request(struct timer *timer)
{
	struct cma_id *id = id_of(timer);
	const struct ib_cm_id *other = ib_cm_other_end(id->cm);
	const struct cma_id *passive = ib_cm_other_context(id->cm, NULL);
	const char *why = "it has not arrived; is a link down?";

	if (!is_in(id, CM_REQ_SENT, CM_SIDR_REQ_SENT) ||
	    (passive && cma_share_terminal(id, passive)))
		return;
	if (passive)
		why = omission_of(passive);
	else if (other)
		why = "the listener's backlog is full";
	else if (!id->peer_netns)
		why = "that host has neither accepted nor rejected it";
	cma_explain(
		id, CARD_EXPLAIN,
		"rdma_cm: id %u: its request to %s has waited for %d seconds: %s%s",
		id->number, ADDRESS_AND_PORT(&id->destination),
		LONG_WAIT_SECONDS, passive ? "the listening program " : "",
		why);
	if (!id->peer_netns)
		timer_set(timer, SILENCE_MS - LONG_WAIT_MS, check_for_silence);
}

static void check_received_request(struct timer *timer)
{
	const struct cma_id *id = id_of(timer);

	if (is_in(id, CM_REQ_RECEIVED, CM_SIDR_REQ_RECEIVED))
		cma_explain(
			id, CARD_EXPLAIN,
			"rdma_cm: id %u: the request from %s to %s has waited for %d seconds: the listening program %s",
			id->number, ADDRESS_AND_PORT(&id->destination),
			ADDRESS_AND_PORT(&id->source), LONG_WAIT_SECONDS,
			omission_of(id));
}

/* A program may connect long before it needs the connection. */
static void check_received_reply(struct timer *timer)
{
	const struct cma_id *id = id_of(timer);

	if (ib_cm_progress(id->cm).state == CM_REP_RECEIVED)
		cma_explain(
			id, CARD_VERBOSE,
			"rdma_cm: id %u: the reply from %s has waited for %d seconds: the peer gets ESTABLISHED only after rdma_get_cm_event here, and for an id with no QP after rdma_establish",
			id->number, ADDRESS_AND_PORT(&id->destination),
			LONG_WAIT_SECONDS);
}

void cma_watch_sent_request(struct cma_id *id)
{
	timer_set(&id->timer, LONG_WAIT_MS, check_sent_request);
}

void cma_watch_received_request(struct cma_id *id)
{
	timer_set(&id->timer, LONG_WAIT_MS, check_received_request);
}

void cma_watch_received_reply(struct cma_id *id)
{
	timer_set(&id->timer, LONG_WAIT_MS, check_received_reply);
}
