// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a host calls on a program's data path, in that program's thread. */
#include "card/diag/late_dma.h"
#include "card/engine/pending.h"
#include "card/engine/send_queue.h"
#include "card/link/bounce.h"
#include "card/link/stream.h"

void card_doorbell(struct card *card, __u32 uar, unsigned int offset,
		   __u64 value)
{
	card->chip->doorbell(card, uar, offset, value);
}

void card_run_sends(struct card *card, __u32 qpn)
{
	struct card_qp *qp = card_qp(card, qpn);

	if (!send_queue_run(card, qp))
		qp_schedule(card, qp);
}

void card_schedule_sends(struct card *card, __u32 qpn)
{
	qp_schedule(card, card_qp(card, qpn));
}

bool card_copy_out(struct card *card, __u32 qpn)
{
	struct card_qp *qp = card_qp(card, qpn);

	stream_note_receive(card_cq(card, qp->config.receive_cq));
	return bounce_copy_out(card, qp);
}

/*
 * A thread that polls for a stalled QP's completion runs the retry itself,
 * which is cheaper than waking the firmware's process.
 */
void card_progress(struct card *card, __u32 cqn)
{
	struct card_cq *cq = card_cq(card, cqn);
	__u32 stalled =
		atomic_load_explicit(&cq->stalled_qp, memory_order_relaxed);
	struct card_qp *qp;
	__u64 deadline;

	stream_note_empty_poll(cq);
	if (!stalled)
		return;
	qp = card_qp(card, stalled - 1);
	deadline = atomic_load_explicit(&qp->requester.deadline,
					memory_order_relaxed);
	if (!deadline)
		atomic_store_explicit(&cq->stalled_qp, 0, memory_order_relaxed);
	else if (card_now() >= deadline || late_release(qp, deadline))
		send_queue_run(card, qp);
}
