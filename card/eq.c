// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Event queues. A full one holds events back, for as long as their object
 * lives. */
#include "firmware.h"

static void interrupt_if_due(struct card *card, struct card_eq *eq)
{
	if (!eq->live || !eq->armed || eq->producer == eq->consumer)
		return;
	eq->armed = false;
	if (eq->vector == CARD_INTX)
		card->firmware->asserts_intx = true;
	card->host->interrupt(card->host, card->index, eq->vector);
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

	if (!route || !card->firmware->eqs[route - 1].live)
		return true;
	eq = &card->firmware->eqs[route - 1];
	if (eq->producer - eq->consumer >= 1U << eq->ring.log_size)
		return false;
	entry = ring_entry(card, &eq->ring, eq->producer);
	if (!entry) {
		card_violation(card, "EQ %u has lost its ring", route - 1);
		return true;
	}

	for (size_t i = 0; i < ARRAY_SIZE(eqe->words) - 1; i++)
		entry->words[i] = eqe->words[i];
	/* The entry before the owner, which the driver tests first. */
	__atomic_store_n(
		(MFHCA_FORCE __u32 *)&entry->words[ARRAY_SIZE(eqe->words) - 1],
		0, __ATOMIC_RELEASE);
	eq->producer++;
	interrupt_if_due(card, eq);
	return true;
}

/* Events go out by type, which puts an error before the last-WQE event. */
static bool send_events(struct card *card, _Atomic __u32 *events, __u32 number,
			const struct card_cq *cq)
{
	for (__u32 due = atomic_exchange(events, 0); due; due &= due - 1) {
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
	return send_events(card, &qp->events, qp->config.number, NULL);
}

bool eq_send_cq_events(struct card *card, struct card_cq *cq)
{
	return send_events(card, &cq->events, cq->number, cq);
}

bool eq_send_srq_events(struct card *card, struct card_srq *srq)
{
	return send_events(card, &srq->events, srq->number, NULL);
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
