// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Fault rules for connections. The end that a rule matches gets the event that
 * a real failure would give it, and its peer the message that would follow.
 */
#include "internal.h"

#define US_PER_MS 1000

static void fail_connect(struct cma_id *id)
{
	struct cma_event event = { .type = CMA_EVENT_UNREACHABLE,
				   .status = -ETIMEDOUT };

	if (id->fault == CARD_REJECT && cma_is_datagram(id)) {
		event.status = IB_CM_SIDR_REJECT;
		event.param.private_data_len = IB_CM_SIDR_REP_DATA;
	} else if (id->fault == CARD_REJECT) {
		event.type = CMA_EVENT_REJECTED;
		event.status = IB_CM_REJ_CONSUMER;
		event.param.private_data_len = IB_CM_REJ_DATA;
	}
	id->handler(id, &event);
}

/* A connection that has ended meanwhile has had its event. */
static void strike(struct timer *timer)
{
	struct cma_id *id = container_of(timer, struct cma_id, fault_timer);

	if (id->fault != CARD_DISCONNECT) {
		if (!id->is_passive ||
		    !ib_cm_send_rej(id->cm,
				    id->fault == CARD_REJECT ?
					    IB_CM_REJ_CONSUMER :
					    IB_CM_REJ_TIMEOUT,
				    NULL, 0))
			fail_connect(id);
	} else if (ib_cm_progress(id->cm).state == CM_ESTABLISHED) {
		ib_cm_disconnect(id->cm);
		id->state = CMA_DISCONNECTED;
		cma_report(id, CMA_EVENT_DISCONNECTED, 0);
	}
}

static void choose(struct cma_id *id, u32 new_rule)
{
	const struct card_connection end = {
		.client = id->owner.client,
		.operation = id->is_passive ? CARD_OP_ACCEPT : CARD_OP_CONNECT,
		.connector = id->connector,
		.port = address_port(id->is_passive ? &id->source :
						      &id->destination),
		.is_datagram = cma_is_datagram(id),
		.new_rule = new_rule,
	};
	char text[CARD_LINE_SIZE];
	struct card_rule rule;

	if (!id->owner.sw)
		return;
	rule = card_fault_for_connection(id->owner.sw, &end);
	if (!rule.id)
		return;
	id->fault = rule.effect;
	id->fault_delay_ms = DIV_ROUND_UP(rule.value, US_PER_MS);
	card_rule_format(&rule, text);
	cma_explain(id, CARD_EXPLAIN,
		    "fault %u (%s) fires on the connection %s %s", rule.id,
		    text, id->is_passive ? "from" : "to",
		    ADDRESS_AND_PORT(&id->destination));
}

bool cma_choose_fault(struct cma_id *id)
{
	id->fault = CARD_NO_EFFECT;
	choose(id, 0);
	return id->fault && id->fault != CARD_DISCONNECT;
}

void cma_start_fault(struct cma_id *id)
{
	if (id->fault)
		timer_set(&id->fault_timer, id->fault_delay_ms, strike);
}

void cma_follow_rule(u32 rule)
{
	for (struct cma_id *id = cma_next_id(NULL); id; id = cma_next_id(id)) {
		if (!id->cm || id->fault ||
		    ib_cm_progress(id->cm).state != CM_ESTABLISHED)
			continue;
		choose(id, rule);
		cma_start_fault(id);
	}
}
