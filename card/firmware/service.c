// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a card does by itself: timers and events. */
#include <stdlib.h>
#include <time.h>

#include "card/engine/receive.h"
#include "card/engine/send_queue.h"
#include "card/roce/faults.h"
#include "card/roce/transport.h"
#include "command.h"
#include "port.h"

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

/*
 * The serve_*() functions return when their object is next due. A @fresh QP was
 * pending, and has not come here by its timer.
 */
static __u64 serve_qp(struct card *card, __u32 index, bool fresh)
{
	struct card_qp *qp = &card->state->qps[index];
	__u64 deadline = qp->requester.deadline;
	bool failed = qp_state(qp) == MFHCA_QP_ERROR;
	__u64 now = card_now();
	__u64 due = CARD_NEVER;
	bool done = true;

	if (failed || !deadline || deadline <= now - GRACE_NS)
		done = send_queue_run(card, qp);
	done &= receive_flush(card, qp);

	if (qp->events) {
		pthread_mutex_lock(&card->firmware->mutex);
		done &= eq_send_qp_events(card, qp);
		pthread_mutex_unlock(&card->firmware->mutex);
	}
	if (!done)
		return card_now() + RETRY_NS;

	/*
	 * A receive that is posted just as the QP fails may miss the flush, so
	 * flush again a little later.
	 */
	if (failed &&
	    (fresh || (card->host->hides_receives && !qp->config.has_srq)))
		qp->second_look = now + SECOND_LOOK_NS;
	if (qp->second_look > now)
		due = qp->second_look;
	deadline = qp->requester.deadline;
	if (deadline && deadline != CARD_NEVER)
		due = sooner(due, deadline + GRACE_NS);
	if (qp->config.is_on_wire && qp_state(qp) != MFHCA_QP_RESET)
		due = sooner(due, roce_serve_qp(card, qp));
	return due;
}

static __u64 serve_cq(struct card *card, __u32 index)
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

static __u64 serve_srq(struct card *card, __u32 index)
{
	bool done;

	pthread_mutex_lock(&card->firmware->mutex);
	done = eq_send_srq_events(card, &card->state->srqs[index]);
	pthread_mutex_unlock(&card->firmware->mutex);
	return done ? CARD_NEVER : card_now() + RETRY_NS;
}

static void serve(struct card *card, __u32 object, bool fresh)
{
	__u64 due;

	if (object >= CARD_SRQ_TIMERS)
		due = serve_srq(card, object - CARD_SRQ_TIMERS);
	else if (object >= CARD_CQ_TIMERS)
		due = serve_cq(card, object - CARD_CQ_TIMERS);
	else
		due = serve_qp(card, object, fresh);
	timers_set(&card->firmware->timers, object, due);
}

/* Serves those of the first @used objects of a kind that are pending. */
static void serve_set(struct card *card, struct card_set *pending, __u32 used,
		      __u32 first_timer)
{
	for (__u32 word = 0; word * 64 < used; word++) {
		if (!pending->words[word])
			continue;
		for (__u64 left = atomic_exchange(&pending->words[word], 0);
		     left; left &= left - 1)
			serve(card,
			      first_timer + word * 64 + __builtin_ctzll(left),
			      true);
	}
}

static void run_timers(struct card *card)
{
	const __u64 now = card_now();

	for (unsigned int i = 0; i < CARD_TIMERS_A_TURN; i++) {
		const struct card_timer timer =
			timers_first(&card->firmware->timers);

		if (timer.due > now)
			break;
		serve(card, timer.object, false);
	}
}

static int by_order(const void *one, const void *other)
{
	const struct card_announcement *a = one, *b = other;

	return (a->order > b->order) - (a->order < b->order);
}

/*
 * Sends the CQs' events in the order in which they were fired. One that came
 * after @horizon, the start of the search, waits a turn, as an earlier one may
 * have been missed. Returns when those that are left are due.
 */
static __u64 announce(struct card *card, __u32 horizon)
{
	struct card_firmware *firmware = card->firmware;
	struct card_announcement *list = firmware->announcements;
	const unsigned int count = firmware->announcement_count;
	struct card_cq *cqs = card->state->cqs;
	const __u64 now = card_now();
	__u64 due = CARD_NEVER;

	for (unsigned int i = 0; i < count; i++) {
		const struct card_cq *cq = &cqs[list[i].cq];

		list[i].order = cq->events & 1U << MFHCA_EVENT_COMPLETION ?
					cq->event_order - horizon :
					0;
	}
	qsort(list, count, sizeof(*list), by_order);

	pthread_mutex_lock(&firmware->mutex);
	for (unsigned int i = 0; i < count; i++) {
		const bool is_new = list[i].order > 0;
		struct card_cq *cq = &cqs[list[i].cq];

		if (!is_new && !channel_holds_back(card, cq, now) &&
		    eq_send_cq_events(card, cq))
			continue;
		/* Not by a timer, as a turn runs only some of those. */
		set_add(&card->state->pending_cqs, list[i].cq);
		due = sooner(due, now + (is_new ? 0 : RETRY_NS));
	}
	pthread_mutex_unlock(&firmware->mutex);
	return due;
}

/* Returns when the card is next due. */
static __u64 serve_card(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	struct card_state *state = card->state;
	const __u32 stuck = atomic_exchange(&firmware->stuck_holder, 0);
	__u64 due = CARD_NEVER;
	__u32 horizon;

	if (stuck)
		card_switch_recover(card->sw, stuck);
	pthread_mutex_lock(&firmware->mutex);
	if (command_retry(card) || !port_announce(card))
		due = card_now() + RETRY_NS;
	pthread_mutex_unlock(&firmware->mutex);

	firmware->announcement_count = 0;
	run_timers(card);
	horizon = state->completion_events;
	serve_set(card, &state->pending_cqs, firmware->cqs_used,
		  CARD_CQ_TIMERS);
	due = sooner(due, announce(card, horizon));
	serve_set(card, &state->pending_qps, firmware->qps_used,
		  CARD_QP_TIMERS);
	serve_set(card, &state->pending_srqs, firmware->srqs_used,
		  CARD_SRQ_TIMERS);
	return sooner(due, timers_first(&firmware->timers).due);
}

__u64 card_switch_service(struct card_switch *sw)
{
	__u64 due = sw->wire ? roce_release_held(sw) : CARD_NEVER;

	for (unsigned int i = 0; i < sw->count; i++)
		due = sooner(due, serve_card(&sw->cards[i]));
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
			bool awaiting = false;

			/* An XRC target serves the SRQs of any process. */
			if (qp->client != client &&
			    qp->config.transport != MFHCA_XRC)
				continue;
			while (!lock_has_passed(&qp->responder.lock, &awaiting))
				nanosleep(&pause, NULL);
			while (!lock_has_passed(&qp->requester.lock, &awaiting))
				nanosleep(&pause, NULL);
		}
	}
}
