// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Lines for an id's owner, and the reason of a refused call. */
#include <stdio.h>

#include "internal.h"

struct cma_refusal cma_refusal;

void cma_note_refusal(bool is_expected, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cma_refusal.reason, sizeof(cma_refusal.reason), format,
		  arguments);
	va_end(arguments);
	cma_refusal.is_expected = is_expected;
}

void cma_forget_refusal(void)
{
	cma_refusal.reason[0] = '\0';
	cma_refusal.is_expected = false;
	cma_refusal.is_told = false;
}

static __attribute__((format(printf, 4, 0))) void say(
	const struct cma_id *id, enum card_debug_flag topic,
	const char *subject, const char *format, va_list arguments)
{
	if (id->owner.sw)
		card_vlog(card_switch_card(id->owner.sw, 0), id->owner.client,
			  topic, subject, format, arguments);
}

void cma_explain(const struct cma_id *id, enum card_debug_flag topic,
		 const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(id, topic, "", format, arguments);
	va_end(arguments);
}

void cma_explain_event(const struct cma_id *id, enum cma_event_type type,
		       int status, const char *format, ...)
{
	char subject[80];
	va_list arguments;

	snprintf(subject, sizeof(subject),
		 "rdma_cm: id %u gets %s, status %d: ", id->number,
		 cma_event_name(type), status);
	va_start(arguments, format);
	say(id, CARD_EXPLAIN, subject, format, arguments);
	va_end(arguments);
}

bool cma_share_terminal(const struct cma_id *one, const struct cma_id *other)
{
	return one->owner.sw &&
	       card_clients_share_terminal(card_switch_card(one->owner.sw, 0),
					   one->owner.client,
					   other->owner.client);
}

/* The depths are as the event has them, and so as this end would give them. */
static void describe_terms(const struct cma_id *id,
			   const struct cma_event *event, char *text,
			   size_t room)
{
	const struct ib_cm_param *param = &event->param;

	*text = '\0';
	if (cma_is_datagram(id) && param->qkey)
		snprintf(text, room, ", QP %#x, Q_Key %#x", param->qp_num,
			 param->qkey);
	else if (!cma_is_datagram(id) &&
		 (event->request || event->type == CMA_EVENT_CONNECT_RESPONSE))
		snprintf(
			text, room,
			", QP %#x, responder_resources %u, initiator_depth %u, rnr_retry_count %u",
			param->qp_num, param->responder_resources,
			param->initiator_depth, param->rnr_retry_count);
}

void cma_trace_event(const struct cma_id *id, const struct cma_event *event)
{
	const struct cma_id *about = event->request ?: id;
	char child[sizeof(", new id 4294967295")] = "", terms[100];

	if (!id->owner.sw ||
	    !card_client_wants(card_switch_card(id->owner.sw, 0),
			       id->owner.client, CARD_TRACE))
		return;
	if (event->request)
		snprintf(child, sizeof(child), ", new id %u", about->number);
	describe_terms(about, event, terms, sizeof(terms));
	cma_explain(
		id, CARD_TRACE,
		"rdma_cm: id %u: event %s, status %d%s, local %s, peer %s%s",
		id->number, cma_event_name(event->type), event->status, child,
		ADDRESS_AND_PORT(&about->source),
		about->state >= CMA_RESOLVING ?
			ADDRESS_AND_PORT(&about->destination) :
			"none",
		terms);
}
