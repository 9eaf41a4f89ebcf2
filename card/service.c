// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a card does by itself: timers and events. */
#include <stdlib.h>
#include <time.h>

#include "firmware.h"

/* How soon to look again at a busy lock or a full EQ. */
#define RETRY_NS 500000
/* A polling thread gets this long to run a due retry itself. */
#define GRACE_NS 200000
/* Far longer than a store takes to become visible. */
#define SECOND_LOOK_NS 2000000

static __u64 sooner(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* These three return when they are next due. */
static __u64 serve_qp(struct card *card, __u32 index, bool fresh)
{
	struct card_qp *qp = &card->state->qps[index];
	__u64 deadline = qp->requester.deadline;
	bool failed = qp_state(qp) == MFHCA_QP_ERROR;
	__u64 now = card_now();
	__u64 due = CARD_NEVER;
	bool done = true;

	if (failed || !deadline || deadline <= now - GRACE_NS)
		done = requester_run(card, qp);
	done &= receive_flush(card, qp);

	if (qp->events) {
		pthread_mutex_lock(&card->firmware->mutex);
		done &= eq_send_qp_events(card, qp);
		pthread_mutex_unlock(&card->firmware->mutex);
	}
	if (!done)
		return card_now() + RETRY_NS;

	/* See card_receives_posted(), which a guest never calls. */
	if (failed &&
	    (fresh || (card->host->serves_guest && !qp->config.has_srq)))
		qp->second_look = now + SECOND_LOOK_NS;
	if (qp->second_look > now)
		due = qp->second_look;
	deadline = qp->requester.deadline;
	if (deadline && deadline != CARD_NEVER)
		due = sooner(due, deadline + GRACE_NS);
	return due;
}

static __u64 serve_cq(struct card *card, __u32 index, bool fresh)
{
	struct card_firmware *firmware = card->firmware;
	struct card_cq *cq = &card->state->cqs[index];
	bool done = cq_apply_arm(card, cq);
	__u64 due = cq_run_timer(card, cq);

	if (cq->events)
		firmware->announcements[firmware->announcement_count++].cq =
			index;
	return done && due ? due : card_now() + RETRY_NS;
}

static __u64 serve_srq(struct card *card, __u32 index, bool fresh)
{
	bool done;

	pthread_mutex_lock(&card->firmware->mutex);
	done = eq_send_srq_events(card, &card->state->srqs[index]);
	pthread_mutex_unlock(&card->firmware->mutex);
	return done ? CARD_NEVER : card_now() + RETRY_NS;
}

/* Serves the objects that have asked, and those that were not done before. */
static __u64 serve_set(struct card *card, struct card_set *noisy,
		       struct card_set *watched, __u32 used,
		       __u64 (*serve)(struct card *card, __u32 index,
				      bool fresh))
{
	__u64 due = CARD_NEVER;

	for (__u32 word = 0; word * 64 < used; word++) {
		__u64 fresh = noisy->words[word] ?
				      atomic_exchange(&noisy->words[word], 0) :
				      0;

		for (__u64 left = fresh | watched->words[word]; left;
		     left &= left - 1) {
			unsigned int bit = __builtin_ctzll(left);
			__u32 index = word * 64 + bit;
			__u64 next = serve(card, index, fresh >> bit & 1);

			if (next == CARD_NEVER)
				set_remove(watched, index);
			else
				set_add(watched, index);
			due = sooner(due, next);
		}
	}
	return due;
}

static int by_order(const void *one, const void *other)
{
	const struct card_announcement *a = one, *b = other;

	return (a->order > b->order) - (a->order < b->order);
}

/*
 * Sends the CQs' events in the order in which they were fired. One that is
 * fired during the search waits a turn, as an earlier one may have been missed.
 */
static __u64 serve_cqs(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	struct card_announcement *list = firmware->announcements;
	struct card_state *state = card->state;
	const __u32 horizon = state->completion_events;
	unsigned int count;
	__u64 due;

	firmware->announcement_count = 0;
	due = serve_set(card, &state->noisy_cqs, &firmware->watched_cqs,
			firmware->cqs_used, serve_cq);
	count = firmware->announcement_count;
	for (unsigned int i = 0; i < count; i++) {
		const struct card_cq *cq = &state->cqs[list[i].cq];

		list[i].order = cq->events & 1U << MFHCA_EVENT_COMPLETION ?
					cq->event_order - horizon :
					0;
	}
	qsort(list, count, sizeof(*list), by_order);

	pthread_mutex_lock(&firmware->mutex);
	for (unsigned int i = 0; i < count; i++) {
		bool is_new = list[i].order > 0;

		if (!is_new && eq_send_cq_events(card, &state->cqs[list[i].cq]))
			continue;
		set_add(&firmware->watched_cqs, list[i].cq);
		due = sooner(due, card_now() + (is_new ? 0 : RETRY_NS));
	}
	pthread_mutex_unlock(&firmware->mutex);
	return due;
}

__u64 card_switch_service(struct card_switch *sw)
{
	__u64 due = CARD_NEVER;

	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		struct card_firmware *firmware = card->firmware;
		struct card_state *state = card->state;
		const __u32 stuck = atomic_exchange(&firmware->stuck_holder, 0);

		if (stuck)
			card_switch_recover(sw, stuck);
		pthread_mutex_lock(&firmware->mutex);
		if (command_retry(card) || !port_announce(card))
			due = sooner(due, card_now() + RETRY_NS);
		pthread_mutex_unlock(&firmware->mutex);

		due = sooner(due, serve_cqs(card));
		due = sooner(due, serve_set(card, &state->noisy_qps,
					    &firmware->watched_qps,
					    firmware->qps_used, serve_qp));
		due = sooner(due, serve_set(card, &state->noisy_srqs,
					    &firmware->watched_srqs,
					    firmware->srqs_used, serve_srq));
	}
	return due;
}

void card_switch_wait_out(struct card_switch *sw, __u32 client)
{
	const struct timespec pause = { .tv_nsec = RETRY_NS };

	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		const struct card_set *live = &card->state->live_qps;

		for (__u32 i = set_next(live, 0); i < CARD_QPS;
		     i = set_next(live, i + 1)) {
			struct card_qp *qp = &card->state->qps[i];
			bool watching = false;

			/* An XRC target serves the SRQs of any process. */
			if (qp->client != client &&
			    qp->config.transport != MFHCA_XRC)
				continue;
			while (!lock_has_passed(&qp->responder.lock, &watching))
				nanosleep(&pause, NULL);
			while (!lock_has_passed(&qp->requester.lock, &watching))
				nanosleep(&pause, NULL);
		}
	}
}
