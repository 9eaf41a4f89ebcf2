// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Applies fault rules to work requests and packets. Each QP counts its own, and
 * a chance depends on the seed and that count alone, so a QP's faults do not
 * depend on timing.
 */
#include "card/engine/pending.h"
#include "explain.h"
#include "fault.h"
#include "log.h"
#include "trace.h"
#include "wr_id.h"

/* The finalizer of SplitMix64. */
static __u64 mix(__u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static bool is_due(const struct card_rule *rule, __u32 count)
{
	switch (rule->timing) {
	case CARD_NTH:
		return count == rule->count;
	case CARD_EVERY:
		return count % rule->count == 0;
	case CARD_BY_CHANCE:
		return mix(mix(rule->seed) + count) % CARD_CERTAIN <
		       rule->count;
	default:
		return true;
	}
}

/* Copies the rule in a slot, if it has one that applies to @client. */
bool fault_read_rule(const struct card *card, unsigned int index, __u32 client,
		     struct card_rule *rule)
{
	const struct card_rule_slot *slot = &card->sw->state->rules[index];
	__u32 id = slot->id;

	if (!id)
		return false;
	*rule = slot->rule;
	/*
	 * The rule's loads before the second load of its id; a writer clears
	 * the id first.
	 */
	atomic_thread_fence(memory_order_acquire);
	return slot->id == id &&
	       (!rule->run || rule->run == client_of(card, client)->run);
}

bool fault_note_match(struct card *card, unsigned int index,
		      const struct card_rule *rule, __u32 count)
{
	struct card_rule_slot *slot = &card->sw->state->rules[index];

	slot->matched++;
	if (!is_due(rule, count))
		return false;
	slot->fired++;
	return true;
}

/* Counts a match of the rule in slot @index. Returns whether it fires. */
bool fault_count(struct card *card, unsigned int index,
		 const struct card_rule *rule, struct card_tally *tally)
{
	if (tally->rule != rule->id)
		*tally = (struct card_tally){ .rule = rule->id };
	return fault_note_match(card, index, rule, ++tally->count);
}

static unsigned int operation_of(__u8 opcode)
{
	if (is_send(opcode))
		return CARD_OP_SEND;
	if (is_atomic(opcode))
		return CARD_OP_ATOMIC;
	if (is_extension(opcode))
		return opcode == MFHCA_WQE_FLUSH ? CARD_OP_FLUSH :
						   CARD_OP_ATOMIC_WRITE;
	return opcode == MFHCA_WQE_READ ? CARD_OP_READ : CARD_OP_WRITE;
}

static bool matches(const struct card_rule *rule, const struct card_qp *qp,
		    unsigned int operations)
{
	bool needs_answer = rule->effect == CARD_GIVE_STATUS &&
			    rule->value >= MFHCA_SYN_BAD_RESPONSE;

	return !rule->command && !rule->verb &&
	       (!rule->qpn || rule->qpn == qp->config.number) &&
	       (rule->operations ?: CARD_OP_REQUESTS) & operations &&
	       (!needs_answer || is_reliable(qp->config.transport));
}

/* Every rule counts what it matches. The oldest that fires acts. */
static struct card_rule choose_rule(struct card *card, struct card_qp *qp,
				    unsigned int operations)
{
	struct card_rule rule, chosen = {};

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(card, i, qp->client, &rule) &&
		    matches(&rule, qp, operations) &&
		    fault_count(card, i, &rule, &qp->tallies[i]) &&
		    (!chosen.id || rule.id < chosen.id))
			chosen = rule;
	return chosen;
}

bool fault_awaits_requests(const struct card *card, const struct card_qp *qp)
{
	struct card_rule rule;

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(card, i, qp->client, &rule) &&
		    matches(&rule, qp, CARD_OP_REQUESTS))
			return true;
	return false;
}

/* A program survives most of these, so their lines are no news. */
struct card_rule fault_for_packet(struct card *card, struct card_qp *qp,
				  __u32 psn)
{
	const struct card_rule rule = choose_rule(card, qp, CARD_OP_PACKET);
	SCRATCH(char, text, CARD_LINE_SIZE);

	if (rule.id && card_client_wants(card, qp->client, CARD_VERBOSE)) {
		card_rule_format(&rule, text);
		qp_log(card, qp, CARD_VERBOSE,
		       "fault %u (%s) fires on the packet with PSN %#x",
		       rule.id, text, psn);
	}
	return rule;
}

static void raise_event(struct card *card, struct card_qp *qp,
			enum mfhca_event_type type)
{
	struct card_cq *cq = card_cq(card, qp->config.send_cq);

	/* The QP fails by itself, when its completion finds the CQ broken. */
	if (type == MFHCA_EVENT_CQ_ERROR) {
		cq_break(card, cq, MFHCA_CQ_OVERRUN);
		return;
	}
	qp_fail(card, qp);
	qp_raise(card, qp, type);
}

static bool is_responders(__u8 syndrome)
{
	return syndrome == MFHCA_SYN_REMOTE_INVALID ||
	       syndrome == MFHCA_SYN_REMOTE_ACCESS ||
	       syndrome == MFHCA_SYN_REMOTE_OP;
}

static struct card_reply strike(struct card *card, struct card_qp *qp,
				const struct card_rule *rule)
{
	switch (rule->effect) {
	case CARD_DELAY:
		qp_wait_until(card, qp, card_now() + rule->value * NS_PER_US);
		return reply(CARD_HELD, 0);
	case CARD_DROP:
		return reply(is_reliable(qp->config.transport) ? CARD_DROPPED :
								 CARD_ACK,
			     0);
	case CARD_RAISE_EVENT:
		raise_event(card, qp, rule->value);
		return reply(CARD_NAK, MFHCA_SYN_FLUSHED);
	default:
		return reply(CARD_NAK, rule->value);
	}
}

/*
 * Traces a request and applies the fault rules, on its first try; a retry only
 * gets the same injected error again. Returns true if the request is not to be
 * sent, with its outcome in @result.
 */
bool instrument_request(struct card *card, struct card_qp *qp,
			struct card_request *request, struct card_reply *result)
{
	struct card_requester *requester = &qp->requester;
	struct card_rule chosen;
	SCRATCH(char, text, CARD_LINE_SIZE);

	if (requester->faults_checked == request->index + 1) {
		request->message.injected_error = requester->injected_error;
		return false;
	}
	requester->faults_checked = request->index + 1;
	requester->injected_error = MFHCA_SYN_NONE;
	if (card_client_wants(card, qp->client, CARD_TRACE))
		trace_request(card, qp, request);
	if (is_local(request->message.opcode) ||
	    qp->config.transport == MFHCA_MLX)
		return false;

	chosen = choose_rule(card, qp, operation_of(request->message.opcode));
	if (!chosen.id)
		return false;
	card_rule_format(&chosen, text);
	qp_log(card, qp, CARD_EXPLAIN,
	       "fault %u (%s) fires on request %u%s, %s %s", chosen.id, text,
	       request->index + 1, SEND_ID(card, qp, request->index),
	       article_for(request->message.opcode),
	       name_of(opcode_names, request->message.opcode));
	because(&request->message, "fault %u fired", chosen.id);
	if (chosen.effect != CARD_GIVE_STATUS || !is_responders(chosen.value)) {
		*result = strike(card, qp, &chosen);
		return true;
	}
	requester->injected_error = chosen.value;
	request->message.injected_error = chosen.value;
	return false;
}
