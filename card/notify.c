// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * How the engine leaves work for the firmware's process. It only sets bits, so
 * there is no lock that a stopped process could hold against the whole card.
 */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "engine.h"

__u64 card_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void card_violation(struct card *card, const char *format, ...)
{
	char message[200];
	va_list arguments;
	int used;

	if (!card->strict)
		return;
	atomic_fetch_add(&card->state->violations, 1);
	used = snprintf(message, sizeof(message),
			"card %u: violation: ", card->index);
	va_start(arguments, format);
	vsnprintf(message + used, sizeof(message) - used, format, arguments);
	va_end(arguments);
	card->host->report(card->host, message);
}

void card_attend(struct card *card, struct card_set *set, __u32 index)
{
	set_add(set, index);
	card->host->wake(card->host);
}

void qp_attend(struct card *card, struct card_qp *qp)
{
	card_attend(card, &card->state->noisy_qps, qp_index(card, qp));
}

void qp_raise(struct card *card, struct card_qp *qp, enum mfhca_event_type type)
{
	atomic_fetch_or(&qp->events, 1U << type);
	qp_attend(card, qp);
}

/* The caller holds one of the QP's locks. The flush follows shortly. */
void qp_fail(struct card *card, struct card_qp *qp)
{
	atomic_store(&qp->state, MFHCA_QP_ERROR);
	qp_attend(card, qp);
}
