// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Keeps every copy away from an MR while its host moves the pages. Each copy
 * runs under a lock of a QP of the MR's PD, so the host takes all of those
 * locks.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "card/engine/holder.h"
#include "card/link/bounce.h"

#define RETRY_NS 50000

/* No thread has this number, so these locks can be told from a post's. */
static __u32 pauser_id(const struct card *card)
{
	return card->host->id | CARD_THREADS << CARD_THREAD_SHIFT;
}

/* A signal handler cannot wait for the post that it has interrupted. */
static bool needs_no_claim(const struct card *card, struct card_lock *lock)
{
	const __u32 holder = lock->holder;

	return holder == pauser_id(card) ||
	       (card_thread.holder && holder == holder_id(card));
}

/*
 * The caller may be a signal handler's free(), and the lock's holder a post
 * that the peer's handler has interrupted with a free() of its own. The sleep
 * is a raw system call, as free() must not be a cancellation point.
 */
static void claim(const struct card *card, struct card_lock *lock)
{
	const struct timespec delay = { .tv_nsec = RETRY_NS };

	if (needs_no_claim(card, lock) || lock_claim(lock, pauser_id(card)))
		return;
	card_note_command(card->sw, true);
	while (!lock_claim(lock, pauser_id(card)) &&
	       !holder_is_stuck(card, lock->holder, 0))
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &delay, NULL);
	lock->interest &= ~LOCK_WANTED;
	card_note_command(card->sw, false);
}

static void pause_qp(struct card *card, struct card_qp *qp,
		     struct card_pause *pause)
{
	pause->cards |= 1U << card->index;
	claim(card, &qp->requester.lock);
	claim(card, &qp->responder.lock);
	/* An adapter would have written these SENDs before the move. */
	if (!pause->is_late && !needs_no_claim(card, &qp->link.copy_out_lock))
		bounce_copy_out(card, qp);
	claim(card, &qp->link.copy_out_lock);
}

/* An initiator has the reserved domain, which no SRQ is in. */
static bool is_xrc_target(const struct card *card, const struct card_qp *qp)
{
	return qp->config.transport == MFHCA_XRC && qp->config.xrcd;
}

static bool is_ours_alone(const struct card *card, const struct card_qp *qp)
{
	return qp->client == card->host->id && !is_xrc_target(card, qp);
}

typedef bool qp_test(const struct card *card, const struct card_qp *qp);

static void pause_each(struct card_switch *sw, qp_test *is_wanted,
		       struct card_pause *pause)
{
	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		const struct card_set *live = &card->state->live_qps;

		for (__u32 i = set_next(live, 0); i < CARD_QPS;
		     i = set_next(live, i + 1)) {
			struct card_qp *qp = &card->state->qps[i];

			if (is_wanted(card, qp))
				pause_qp(card, qp, pause);
		}
	}
}

/*
 * A target serves the SRQs of any process, so two pauses may want the same
 * ones. Each takes all at once and in one order, lest they wait for each other.
 */
static void pause_xrc_targets(struct card_switch *sw, struct card_pause *pause)
{
	if (!pause->has_xrc_targets)
		pause_each(sw, is_xrc_target, pause);
	pause->has_xrc_targets = true;
}

void card_pause(struct card *card, __u32 key, struct card_pause *pause)
{
	const struct card_set *live = &card->state->live_qps;
	const __u32 pd = card_mr(card, key)->pd;

	if (pause->last_card == card && pause->last_pd == pd)
		return;
	pause->last_card = card;
	pause->last_pd = pd;
	if (set_has(&card->state->xrc_pds, pd % CARD_QPS))
		pause_xrc_targets(card->sw, pause);
	for (__u32 i = set_next(live, 0); i < CARD_QPS;
	     i = set_next(live, i + 1)) {
		struct card_qp *qp = &card->state->qps[i];

		if (qp->config.transport == MFHCA_XRC ?
			    qp->config.pd == pd :
			    qp_uses_pd(card, qp, pd))
			pause_qp(card, qp, pause);
	}
}

void card_pause_all(struct card_switch *sw, struct card_pause *pause)
{
	if (client_of(sw->cards, sw->cards->host->id)->has_had_xrc_srq)
		pause_xrc_targets(sw, pause);
	pause_each(sw, is_ours_alone, pause);
}

static void release(const struct card *card, struct card_lock *lock)
{
	if (lock->holder == pauser_id(card))
		lock_release(lock);
}

void card_resume(struct card_switch *sw, const struct card_pause *pause)
{
	for (unsigned int left = pause->cards; left; left &= left - 1) {
		struct card *card = &sw->cards[__builtin_ctz(left)];
		const struct card_set *live = &card->state->live_qps;

		for (__u32 i = set_next(live, 0); i < CARD_QPS;
		     i = set_next(live, i + 1)) {
			struct card_qp *qp = &card->state->qps[i];

			release(card, &qp->link.copy_out_lock);
			release(card, &qp->responder.lock);
			release(card, &qp->requester.lock);
		}
	}
}
