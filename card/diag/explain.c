// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Words the reasons for failed, dropped and waiting requests, and logs them. */
#include <stdio.h>

#include "explain.h"
#include "log.h"
#include "sender.h"
#include "trace.h"
#include "wr_id.h"

#define LONG_WAIT_SECONDS 2

#define NO_RECEIVE "the responder has no receive posted"

static __attribute__((format(printf, 2, 0))) void note(
	const struct card_message *message, const char *format,
	va_list arguments)
{
	if (message->reason)
		vsnprintf(message->reason, CARD_REASON_SIZE, format, arguments);
}

void because(const struct card_message *message, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	note(message, format, arguments);
	va_end(arguments);
}

struct card_reply unanswered(const struct card_message *message,
			     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	note(message, format, arguments);
	va_end(arguments);
	return reply(CARD_DROPPED, 0);
}

const char *access_name(unsigned int access)
{
	static const struct card_name names[] = {
		{ "local read access", MFHCA_ACCESS_LOCAL_READ },
		{ "IBV_ACCESS_LOCAL_WRITE", MFHCA_ACCESS_LOCAL_WRITE },
		{ "IBV_ACCESS_REMOTE_READ", MFHCA_ACCESS_REMOTE_READ },
		{ "IBV_ACCESS_REMOTE_WRITE", MFHCA_ACCESS_REMOTE_WRITE },
		{ "IBV_ACCESS_REMOTE_ATOMIC", MFHCA_ACCESS_ATOMIC },
		{ "IBV_ACCESS_MW_BIND", MFHCA_ACCESS_BIND },
		{ "IBV_ACCESS_FLUSH_GLOBAL", MFHCA_ACCESS_FLUSH_GLOBAL },
		{ "IBV_ACCESS_FLUSH_PERSISTENT",
		  MFHCA_ACCESS_FLUSH_PERSISTENT },
		{},
	};

	return name_of(names, access & -access);
}

/* Each blame_*() returns false if it finds nothing wrong. */
static bool blame_identity(const struct card_mr *mr, const struct card_use *use,
			   char *text, size_t room)
{
	const char *kind = is_mw(mr) ? "window" : "region";

	if (mr->key != use->key || !use->key)
		return snprintf(text, room, "names no region or window");
	if (!mr->live)
		return snprintf(text, room, "names a %s that has been %s", kind,
				is_mw(mr) ? "deallocated" : "deregistered");
	if (!mr_is_valid(mr))
		return snprintf(text, room, "names a %s that is %s", kind,
				is_mw(mr) ? "not bound" : "no longer valid");
	return mr->pd != use->pd &&
	       snprintf(text, room, "belongs to PD %u, but is used in PD %u",
			mr->pd, use->pd);
}

static bool blame_bounds(const struct card_mr *mr, const struct card_use *use,
			 char *text, size_t room)
{
	__u64 offset = use->address - mr->start;
	bool early = use->address < mr->start;

	if (!early && offset <= mr->length &&
	    use->length <= mr->length - offset)
		return false;
	return snprintf(
		text, room,
		"covers %llu bytes at %#llx, and the %llu bytes at %#llx %s by %llu bytes",
		mr->length, mr->start, use->length, use->address,
		early ? "start before them" : "overrun them",
		early ? -offset : offset + use->length - mr->length);
}

static bool blame_rights(const struct card_mr *mr, const struct card_use *use,
			 char *text, size_t room)
{
	unsigned int missing = use->access &
			       ~(is_mw(mr) ? mr->binding.access : mr->access);

	if (is_mw(mr) && use->access <= MFHCA_ACCESS_LOCAL_WRITE)
		return snprintf(text, room,
				"names a window, which only a peer can use");
	if (missing)
		return snprintf(text, room, "names a %s that lacks %s",
				is_mw(mr) ? "window" : "region",
				access_name(missing));
	return mr->kind == CARD_MW_TYPE_2 &&
	       mr->binding.qpn != use->qp->config.number &&
	       snprintf(text, room,
			"names a window that is bound to QP %#x, not QP %#x",
			mr->binding.qpn, use->qp->config.number);
}

/* Looks at the key again, and so may find that it has changed meanwhile. */
void because_of_key(struct card *card, const struct card_message *message,
		    const char *role, const struct card_use *use)
{
	const struct card_mr *mr = card_mr(card, use->key);
	SCRATCH(char, text, CARD_REASON_SIZE);

	if (blame_identity(mr, use, text, CARD_REASON_SIZE) ||
	    blame_bounds(mr, use, text, CARD_REASON_SIZE) ||
	    blame_rights(mr, use, text, CARD_REASON_SIZE))
		because(message, "%s %#x %s", role, use->key, text);
	else
		because(message,
			"%s %#x, or the region behind it, was not valid", role,
			use->key);
}

void because_of_fault(const struct card_message *message, enum card_fault fault,
		      bool at_responder)
{
	const char *owner = at_responder ? "responder" : "requester";
	const bool reads = fault & CARD_SOURCE_FAULT;

	if (fault == CARD_MEMORY_GONE)
		because(message, "the peer's process has ended");
	else if (fault & CARD_PAGE_FAULT)
		because(message,
			"the %s's on-demand region has a hole at %#llx, or a mapping there that lacks %s",
			owner, card_thread.fault_address,
			reads ? "PROT_READ" : "PROT_WRITE");
	else
		because(message,
			"the %s's memory cannot be %s, as if it was unmapped or protected after its registration",
			owner, reads ? "read" : "written");
}

static const char *reason_of(const char *reason, struct card_reply result)
{
	if (result.answer == CARD_RNR_NAK)
		return NO_RECEIVE;
	return reason && *reason ? reason : "its WQE is malformed";
}

/* For a connected QP, whose oldest request has been sent at least once. */
static void log_wait(struct card *card, const struct card_qp *qp,
		     const char *outcome, const char *reason)
{
	char address[CARD_ADDRESS_SIZE];

	describe_address(&qp->config.path, address);
	qp_log(card, qp, CARD_EXPLAIN,
	       "request %u%s, %s %s to QP %#x at %s, %s: %s",
	       qp->requester.retired + 1,
	       SEND_ID(card, qp, qp->requester.retired),
	       article_for(qp->requester.opcode),
	       name_of(opcode_names, qp->requester.opcode),
	       qp->config.remote_qpn, address, outcome, reason);
}

void explain_failure(struct card *card, const struct card_qp *qp, __u8 syndrome)
{
	const char *reason = reason_of(qp->reason, reply(CARD_NAK, syndrome));
	const char *status = name_of(syndrome_names, syndrome);
	char outcome[CARD_REASON_SIZE];

	if (syndrome == MFHCA_SYN_RETRY_EXCEEDED) {
		snprintf(outcome, sizeof(outcome),
			 "fails with %s (retry_cnt %u, timeout %u)", status,
			 qp->config.retries, qp->config.ack_timeout);
		log_wait(card, qp, outcome, reason);
	} else if (syndrome == MFHCA_SYN_RNR_RETRY_EXCEEDED) {
		snprintf(outcome, sizeof(outcome),
			 "fails with %s (rnr_retry %u)", status,
			 qp->config.rnr_retries);
		log_wait(card, qp, outcome, *qp->reason ? reason : NO_RECEIVE);
	} else if (qp->notes.explained != qp->requester.retired + 1) {
		qp_log(card, qp, CARD_EXPLAIN,
		       "request %u%s, %s %s, fails with %s: %s",
		       qp->requester.retired + 1,
		       SEND_ID(card, qp, qp->requester.retired),
		       article_for(qp->requester.opcode),
		       name_of(opcode_names, qp->requester.opcode), status,
		       reason);
	}
}

void explain_endless_wait(struct card *card, const struct card_qp *qp)
{
	log_wait(card, qp, "gets no answer, and waits for ever as timeout is 0",
		 qp->reason);
}

/* Call for each RNR NAK. It logs one line at most for a request. */
void explain_long_wait(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	char outcome[sizeof("has waited for 99 seconds")];

	if (requester->waiter != requester->retired + 1) {
		requester->waiter = requester->retired + 1;
		requester->patient_until =
			card_now() + LONG_WAIT_SECONDS * NS_PER_SECOND;
	} else if (card_now() >= requester->patient_until) {
		requester->patient_until = CARD_NEVER;
		snprintf(outcome, sizeof(outcome), "has waited for %d seconds",
			 LONG_WAIT_SECONDS);
		log_wait(card, qp, outcome, NO_RECEIVE);
	}
}

/* Notes the reason, and tells whether the drop before had the same. */
static bool repeats_drop(struct card_qp *qp, unsigned int way,
			 const char *reason)
{
	const __u32 last = qp->notes.last_drops[way];
	__u32 hash = 1;

	while (*reason)
		hash = 31 * hash + *reason++;
	qp->notes.last_drops[way] = hash;
	return hash == last;
}

/*
 * MADs probe for what may not be there, and an MCG's members need not listen,
 * so those drops are no news. Nor are repeats: a protocol that sends again what
 * was lost may overrun its peer's receives thousands of times.
 */
static enum card_debug_flag topic_of_drop(struct card *card, struct card_qp *qp,
					  unsigned int way,
					  const struct card_message *message,
					  const char *reason)
{
	if (message->source_qpn <= MFHCA_QP1 || is_multicast(message))
		return CARD_VERBOSE;
	return repeats_drop(qp, way, reason) &&
			       !card_client_wants(card, qp->client,
						  CARD_UNLIMITED) ?
		       CARD_VERBOSE :
		       CARD_EXPLAIN;
}

void explain_drop(struct card *card, struct card_qp *qp,
		  const struct card_request *request, struct card_reply result)
{
	const struct card_message *message = &request->message;
	const char *reason = reason_of(message->reason, result);
	char address[CARD_ADDRESS_SIZE];

	if (qp->notes.explained == request->index + 1)
		return;
	describe_address(&message->address, address);
	qp_log(card, qp, topic_of_drop(card, qp, CARD_OUT, message, reason),
	       "request %u%s, a %s %s of %llu bytes to QP %#x at %s, is dropped: %s",
	       request->index + 1, SEND_ID(card, qp, request->index),
	       name_of(transport_names, message->transport),
	       name_of(opcode_names, message->opcode), message->length,
	       message->remote_qpn, address, reason);
}

/* The receiver's side of a drop. */
void explain_discard(struct card *card, struct card_qp *qp,
		     const struct card_message *message,
		     struct card_reply result)
{
	const char *reason = reason_of(message->reason, result);

	qp_log(card, qp, topic_of_drop(card, qp, CARD_IN, message, reason),
	       "a %s %s of %llu bytes from QP %#x is dropped: %s",
	       name_of(transport_names, message->transport),
	       name_of(opcode_names, message->opcode), message->length,
	       message->source_qpn, reason);
}

/*
 * Where both ends' lines would stand side by side, writes the requester's now,
 * before the responder's program can see the failure, and adds @fate to it.
 */
static bool explain_for_both(struct card *card, const struct card_qp *qp,
			     const struct card_message *message, __u8 nak,
			     const char *fate)
{
	const bool fails = is_reliable(message->transport);
	struct card_sender sender;

	/* A NAK that goes to another QP does not fail the request. */
	if ((fails && qp->config.remote_qpn != message->source_qpn) ||
	    !find_sender(card, qp, message, &sender) ||
	    !card_clients_share_terminal(card, sender.qp->client, qp->client))
		return false;
	sender.qp->notes.explained = sender.index + 1;
	qp_log(sender.card, sender.qp, CARD_EXPLAIN,
	       "request %u%s, %s %s, %s%s: %s; the responder, QP %#x, moves to ERR%s",
	       sender.index + 1, SEND_ID(sender.card, sender.qp, sender.index),
	       article_for(message->opcode),
	       name_of(opcode_names, message->opcode),
	       fails ? "fails with " : "is dropped",
	       fails ? name_of(syndrome_names, nak) : "",
	       reason_of(message->reason, reply(CARD_NAK, nak)),
	       qp->config.number, fate);
	return true;
}

void explain_refusal(struct card *card, const struct card_qp *qp,
		     const struct card_message *message, __u8 nak,
		     __u8 receive_syndrome)
{
	const __u32 receive = shared_queue(card, qp) ?
				      qp->responder.srq_wqe - 1 :
				      qp->responder.done;
	SCRATCH(char, fate, CARD_REASON_SIZE);

	if (receive_syndrome)
		snprintf(fate, CARD_REASON_SIZE,
			 ", and its receive%s fails with %s",
			 RECEIVE_ID(card, qp, receive),
			 name_of(syndrome_names, receive_syndrome));
	else
		snprintf(fate, CARD_REASON_SIZE, ", and is refused with %s",
			 name_of(syndrome_names, nak));
	if (explain_for_both(card, qp, message, nak,
			     receive_syndrome ? fate : ""))
		return;
	qp_log(card, qp, CARD_EXPLAIN,
	       "%s %s of %llu bytes from QP %#x moves this QP to ERR%s: %s",
	       article_for(message->opcode),
	       name_of(opcode_names, message->opcode), message->length,
	       message->source_qpn, fate,
	       reason_of(message->reason, reply(CARD_NAK, nak)));
}
