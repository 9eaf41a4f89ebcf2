// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Taking over the locks of those who will not release them.
 *
 * One is a process that has died. The other is a thread whose signal handler
 * has interrupted the engine, and now waits for a command: that command would
 * wait for the handler's return. On an adapter, no command waits for a post.
 */
#include "card/engine/holder.h"
#include "card/engine/pending.h"
#include "card/engine/receive.h"
#include "takeover.h"

int await_holder(struct card *card, __u32 owner)
{
	if (holder_is_stuck(card, card_thread.blocker, owner))
		card->firmware->stuck_holder = card_thread.blocker;
	return CARD_AGAIN;
}

/* @id is a thread's, or a host's for all of its threads. */
static bool is_held_by(struct card_lock *lock, __u32 id)
{
	const __u32 holder = lock->holder;

	return holder == id || host_of(holder) == id;
}

static bool recover_lock(struct card_lock *lock, __u32 id)
{
	if (!is_held_by(lock, id))
		return false;
	lock_release(lock);
	return true;
}

/*
 * The queues go first, as their journals write into QPs that the dead process
 * has locked. It may also have died just before scheduling an object.
 */
static void recover(struct card *card, __u32 id)
{
	struct card_firmware *firmware = card->firmware;
	struct card_state *state = card->state;

	for (__u32 i = 0; i < firmware->cqs_used; i++) {
		channel_recover(card, &state->cqs[i], id);
		if (is_held_by(&state->cqs[i].lock, id))
			cq_recover(card, &state->cqs[i]);
		if (state->cqs[i].events || state->cqs[i].deadline)
			set_add(&state->pending_cqs, i);
	}
	for (__u32 i = 0; i < firmware->srqs_used; i++) {
		if (is_held_by(&state->srqs[i].lock, id))
			srq_recover(&state->srqs[i]);
		if (state->srqs[i].events)
			set_add(&state->pending_srqs, i);
	}
	for (__u32 i = 0; i < CARD_RANGE_LOCKS; i++)
		if (is_held_by(&state->range_locks[i].slot, id))
			range_unlock(card, &state->range_locks[i]);
	for (__u32 i = 0; i < firmware->mrs_used; i++)
		recover_lock(&state->mrs[i].lock, id);

	for (__u32 i = 0; i < firmware->qps_used; i++) {
		struct card_qp *qp = &state->qps[i];
		bool held = recover_lock(&qp->link.copy_out_lock, id);

		/*
		 * It may have completed the first failed WQE, and not noted
		 * that. Copies that it had put off will never be made.
		 */
		if (is_held_by(&qp->responder.lock, id)) {
			qp->responder.has_failed_wqe = false;
			qp->responder.owes_copies = false;
		}
		if (is_held_by(&qp->requester.lock, id)) {
			qp->requester.has_failed_wqe = false;
			qp->link.completing = false;
		}
		held |= recover_lock(&qp->responder.lock, id);
		/* Its last request may have arrived, and so must not repeat. */
		if (is_held_by(&qp->requester.lock, id) &&
		    qp_state(qp) != MFHCA_QP_RESET)
			qp_fail(card, qp);
		held |= recover_lock(&qp->requester.lock, id);
		if (held)
			set_add(&state->pending_qps, i);
	}
}

void card_switch_recover(struct card_switch *sw, __u32 id)
{
	/*
	 * A process may have died in a verb, and its number will be used again.
	 */
	for (unsigned int i = 0; id < CARD_CLIENTS && i < CARD_THREADS / 64;
	     i++)
		sw->state->clients[id].in_command[i] = 0;
	recover_lock(&sw->state->taps.lock, id);
	for (__u32 i = 0; i < sw->state->roce.held_used; i++)
		recover_lock(&sw->state->roce.held[i].lock, id);
	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		pthread_mutex_lock(&card->firmware->mutex);
		recover(card, id);
		pthread_mutex_unlock(&card->firmware->mutex);
		card->host->wake(card->host);
	}
}
