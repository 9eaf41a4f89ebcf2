// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * How the engine leaves work for the firmware's process. It only sets bits, so
 * there is no lock that a stopped process could hold against the whole card.
 */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "engine.h"

/* After this long, two processes' handlers surely wait for each other. */
#define HANDLER_PATIENCE_NS NS_PER_SECOND

__u64 card_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int card_poll(struct pollfd *fds, nfds_t count, __u64 due)
{
	__u64 now = card_now();
	__u64 left = due > now ? due - now : 0;
	struct timespec timeout = { left / NS_PER_SECOND,
				    left % NS_PER_SECOND };

	return ppoll(fds, count, due == CARD_NEVER ? NULL : &timeout, NULL);
}

static __attribute__((format(printf, 3, 0))) void report(struct card *card,
							 bool counts,
							 const char *format,
							 va_list arguments)
{
	char message[200];
	int used;

	if (!card->strict)
		return;
	if (counts)
		atomic_fetch_add(&card->state->violations, 1);
	used = snprintf(message, sizeof(message), "card %u: %s: ", card->index,
			counts ? "violation" : "warning");
	vsnprintf(message + used, sizeof(message) - used, format, arguments);
	card->host->report(card->host, message);
}

void card_violation(struct card *card, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(card, true, format, arguments);
	va_end(arguments);
}

void card_warning(struct card *card, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(card, !card->host->serves_guest, format, arguments);
	va_end(arguments);
}

void card_note_command(struct card_switch *sw, bool has_begun)
{
	struct card_client *client = client_of(sw->cards, sw->cards->host->id);
	const __u32 thread = card_thread.holder >> CARD_THREAD_SHIFT;
	const __u64 bit = 1ULL << thread % 64;

	if (has_begun) {
		client->command_began = card_now();
		client->in_command[thread / 64] |= bit;
	} else {
		client->in_command[thread / 64] &= ~bit;
	}
}

bool holder_is_stuck(const struct card *card, __u32 holder, __u32 owner)
{
	const struct card_client *client = client_of(card, host_of(holder));
	const __u32 thread = holder >> CARD_THREAD_SHIFT;

	return thread && thread < CARD_THREADS &&
	       client->in_command[thread / 64] >> thread % 64 & 1 &&
	       (host_of(holder) == owner ||
		card_now() >= client->command_began + HANDLER_PATIENCE_NS);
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
