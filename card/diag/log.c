// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The lines with which a card tells a client what has happened. */
#include <errno.h>
#include <stdio.h>

#include "log.h"

/* Explanations come in a burst of so many, and then one each second. */
#define BURST	  30
#define PERIOD_NS 1000000000ULL

bool card_client_wants(const struct card *card, __u32 client,
		       enum card_debug_flag flag)
{
	return client_of(card, client)->debug_flags & flag;
}

bool card_clients_share_terminal(const struct card *card, __u32 one,
				 __u32 other)
{
	const struct card_client *first = client_of(card, one),
				 *second = client_of(card, other);

	return first->terminal && first->terminal == second->terminal &&
	       first->debug_flags & second->debug_flags & CARD_EXPLAIN;
}

/* Two processes that race here may both pass, which does no harm. */
static bool take_turn(struct card *card, __u32 number)
{
	struct card_client *client = client_of(card, number);
	__u64 now = card_now();
	__u64 paid = client->paid_until > now ? client->paid_until : now;

	if (paid - now >= BURST * PERIOD_NS) {
		client->suppressed++;
		/*
		 * Say so now: the count needs a next line, which may never
		 * come.
		 */
		if (!atomic_exchange(&client->knows_limit, true))
			card->host->log(
				card->host, number,
				"from here on, one line a second; --log FILE keeps them all");
		return false;
	}
	client->paid_until = paid + PERIOD_NS;
	return true;
}

void card_vlog(struct card *card, __u32 number, enum card_debug_flag topic,
	       const char *subject, const char *format, va_list arguments)
{
	struct card_client *client = client_of(card, number);
	bool limited = topic & (CARD_EXPLAIN | CARD_VERBOSE) &&
		       !(client->debug_flags & CARD_UNLIMITED);
	const int saved_errno = errno;
	SCRATCH(char, line, CARD_LINE_SIZE);
	__u32 suppressed;
	int used;

	if (!(client->debug_flags & topic) ||
	    (limited && !take_turn(card, number))) {
		errno = saved_errno;
		return;
	}
	suppressed = limited ? atomic_exchange(&client->suppressed, 0) : 0;
	if (suppressed) {
		snprintf(line, CARD_LINE_SIZE, "%u lines were left out",
			 suppressed);
		card->host->log(card->host, number, line);
	}
	used = snprintf(line, CARD_LINE_SIZE, "%s", subject);
	vsnprintf(line + used, CARD_LINE_SIZE - used, format, arguments);
	card->host->log(card->host, number, line);
	errno = saved_errno;
}

void card_log(struct card *card, __u32 client, enum card_debug_flag topic,
	      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	card_vlog(card, client, topic, "", format, arguments);
	va_end(arguments);
}

/* In a guest, only the UAR tells one process's objects from another's. */
static void log_queue(struct card *card, __u32 client,
		      enum card_debug_flag topic, const char *kind,
		      __u32 number, __u32 uar, const char *format,
		      va_list arguments)
{
	char subject[sizeof("card 0: UAR 4294967295: SRQ 0xffffffff: ")];
	int used = 0;

	if (!card_client_wants(card, client, topic))
		return;
	if (card->host->hides_clients || card->sw->count > 1)
		used = sprintf(subject, "card %c: ", '0' + card->index);
	if (card->host->hides_clients)
		used += sprintf(subject + used, "UAR %u: ", uar);
	sprintf(subject + used, "%s %#x: ", kind, number);
	card_vlog(card, client, topic, subject, format, arguments);
}

void qp_log(struct card *card, const struct card_qp *qp,
	    enum card_debug_flag topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_queue(card, qp->client, topic, "QP", qp->config.number,
		  qp->config.uar, format, arguments);
	va_end(arguments);
}

void cq_log(struct card *card, const struct card_cq *cq,
	    enum card_debug_flag topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_queue(card, cq->client, topic, "CQ", cq->number, cq->uar, format,
		  arguments);
	va_end(arguments);
}
