// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Event queues. A full one holds events back, for as long as their object
 * lives.
 */
#include "card/diag/violation.h"
#include "card/engine/bus.h"
#include "card/link/bounce.h"
#include "icm.h"

#define LAST_WORD (sizeof(struct mfhca_eqe) / sizeof(__be32) - 1)

/* A long entry has its content at its end. */
static struct mfhca_eqe *find_entry(struct card *card, const struct card_eq *eq,
				    __u32 index)
{
	void *entry = ring_entry(card, &eq->ring, index);

	return entry ? entry + (1U << eq->ring.log_stride) -
			       sizeof(struct mfhca_eqe) :
		       NULL;
}

void eq_open(struct card *card, struct card_eq *eq)
{
	/* Zeros would look like events of the first phase. */
	for (__u32 i = 0; eq->owner_is_phase && i < 1U << eq->ring.log_size;
	     i++) {
		struct mfhca_eqe *entry = find_entry(card, eq, i);

		if (entry)
			MFHCA_SET(entry, MFHCA_EQE_OWNER, 1);
	}
	ring_count_refs(card, &eq->ring, 1);
	eq->live = true;
	card->firmware->objects++;
}

void eq_close(struct card *card, struct card_eq *eq)
{
	ring_count_refs(card, &eq->ring, -1);
	icm_unref(card, &eq->icm_refs);
	eq->live = false;
	card->firmware->objects--;
}

static void interrupt_if_due(struct card *card, struct card_eq *eq)
{
	struct card_firmware *firmware = card->firmware;
	unsigned int vector = firmware->msix_is_off ? CARD_INTX : eq->vector;

	if (!eq->live || !eq->armed || eq->producer == eq->consumer)
		return;
	eq->armed = false;
	firmware->fired_eqs |= 1U << (eq - firmware->eqs);
	if (vector == CARD_INTX)
		firmware->asserts_intx = true;
	card->host->interrupt(card->host, card->index, vector);
}

/* An interrupt handler may still ring for an EQ that has just been closed. */
struct card_eq *eq_for_doorbell(struct card *card, __u32 number, __u32 uar)
{
	struct card_eq *eqs = card->firmware->eqs;

	if (number < ARRAY_SIZE(card->firmware->eqs) && eqs[number].uar == uar)
		return &eqs[number];
	card_violation(card, "UAR %u rang for EQ %u, which is not its own", uar,
		       number);
	return NULL;
}

void eq_set_consumer(struct card_eq *eq, __u32 index)
{
	eq->consumer = eq->producer - ((eq->producer - index) & eq->index_mask);
}

void eq_arm(struct card *card, struct card_eq *eq)
{
	eq->armed = true;
	interrupt_if_due(card, eq);
}

/* @route is an EQ number + 1. An event that has no EQ is dropped. */
bool eq_push(struct card *card, unsigned int route, struct mfhca_eqe *eqe)
{
	struct mfhca_eqe *entry;
	struct card_eq *eq;
	__u32 unread;

	if (!route || !card->firmware->eqs[route - 1].live)
		return true;
	eq = &card->firmware->eqs[route - 1];
	unread = eq->producer - eq->consumer;
	/* An index that wraps with the ring cannot tell full from empty. */
	if (unread >= 1U << eq->ring.log_size || unread >= eq->index_mask)
		return false;
	entry = find_entry(card, eq, eq->producer);
	if (!entry) {
		card_violation(card, "EQ %u has lost its ring", route - 1);
		return true;
	}

	MFHCA_SET(eqe, MFHCA_EQE_OWNER,
		  eq->owner_is_phase && eq->producer >> eq->ring.log_size & 1);
	for (size_t i = 0; i < LAST_WORD; i++)
		entry->words[i] = eqe->words[i];
	/* The entry before the owner, which the driver tests first. */
	__atomic_store_n((MFHCA_FORCE __u32 *)&entry->words[LAST_WORD],
			 (MFHCA_FORCE __u32)eqe->words[LAST_WORD],
			 __ATOMIC_RELEASE);
	eq->producer++;
	interrupt_if_due(card, eq);
	return true;
}

/* Events go out by type, which puts an error before the last-WQE event. */
static bool send_events(struct card *card, _Atomic __u32 *events, __u32 due,
			__u32 number, const struct card_cq *cq)
{
	for (atomic_fetch_and(events, ~due); due; due &= due - 1) {
		unsigned int type = __builtin_ctz(due);
		unsigned int route = card->firmware->routes[type];
		struct mfhca_eqe eqe = {};

		MFHCA_SET(&eqe, MFHCA_EQE_TYPE, type);
		MFHCA_SET(&eqe, MFHCA_EQE_NUMBER, number);
		if (cq && type == MFHCA_EVENT_COMPLETION)
			route = cq->eq + 1;
		else if (cq)
			MFHCA_SET(&eqe, MFHCA_EQE_STATUS, cq->error);
		if (!eq_push(card, route, &eqe)) {
			atomic_fetch_or(events, due);
			return false;
		}
	}
	return true;
}

bool eq_send_qp_events(struct card *card, struct card_qp *qp)
{
	/* An event that is raised after this waits for the next call. */
	const __u32 due = qp->events;

	return !due ||
	       (bounce_catch_up(card, qp) &&
		send_events(card, &qp->events, due, qp->config.number, NULL));
}

bool eq_send_cq_events(struct card *card, struct card_cq *cq)
{
	return send_events(card, &cq->events, cq->events, cq->number, cq);
}

bool eq_send_srq_events(struct card *card, struct card_srq *srq)
{
	return send_events(card, &srq->events, srq->events, srq->number, NULL);
}

int eq_map(struct card *card, struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;
	__u32 number = command->in_modifier & ~MFHCA_INMOD_UNMAP_EQ;
	bool unmap = command->in_modifier & MFHCA_INMOD_UNMAP_EQ;

	if (number >= ARRAY_SIZE(firmware->eqs))
		return MFHCA_STATUS_BAD_INDEX;
	if (!firmware->eqs[number].live)
		return MFHCA_STATUS_BAD_RES_STATE;
	for (unsigned int type = 0; type < CARD_EVENT_TYPES; type++)
		if (command->in_param >> type & 1)
			firmware->routes[type] = unmap ? 0 : number + 1;
	return MFHCA_STATUS_OK;
}
