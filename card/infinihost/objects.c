// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's commands for regions, EQs, CQs and SRQs. */
#include <string.h>

#include <mfhca/hw/ih_context.h>

#include "arbel.h"

#define LOG_ENTRY_SIZE 5 /* of an EQE or a CQE */

bool arbel_hold_record(struct card *card, struct card_holds *holds, __u32 uar,
		       __u32 index, __u64 *bus)
{
	const struct card_layout *layout = &card->firmware->layout;
	__u64 offset = (__u64)index * sizeof(struct arbel_record);

	if (uar >= layout->uars || offset >= layout->uar_context_size) {
		card_violation(card, "UAR %u has no doorbell record %u", uar,
			       index);
		return false;
	}
	offset += layout->uar_contexts + (__u64)uar * layout->uar_context_size;
	return icm_hold(card, holds, offset, sizeof(struct arbel_record),
			"a doorbell record") &&
	       icm_translate(card, offset, sizeof(struct arbel_record), bus);
}

/* Returns the context of a live object as the host last wrote it. */
static void copy_out(struct card *card, struct card_command *command,
		     __u64 address, __u32 size)
{
	const void *context =
		icm_require(card, address, size, "a live context");

	if (context)
		memcpy(command->out, context, size);
}

static __u64 mpt_address(const struct card *card, __u32 index)
{
	return card->firmware->layout.regions +
	       (__u64)index * sizeof(struct mfhca_mpt);
}

int arbel_sw2hw_mpt(struct card *card, struct card_command *command)
{
	const struct mfhca_mpt *mpt = command->in;
	__u32 index = command->in_modifier;
	const struct card_region fields = {
		.key = mfhca_index_to_key(MFHCA_GET(mpt, MFHCA_MPT_INDEX)),
		.pd = MFHCA_GET(mpt, MFHCA_MPT_PD),
		.access = MFHCA_GET(mpt, MFHCA_MPT_ACCESS),
		.pages.shift =
			MFHCA_GET(mpt, IH_MPT_LOG_PAGES) + MFHCA_PAGE_SHIFT,
		.pages.contiguous = MFHCA_GET(mpt, MFHCA_MPT_PHYSICAL),
		.start = MFHCA_GET64(mpt, MFHCA_MPT_START),
		.length = MFHCA_GET64(mpt, MFHCA_MPT_LENGTH),
		.pages.mtt = MFHCA_GET64(mpt, MFHCA_MPT_MTT_ADDRESS),
	};
	struct mfhca_mpt *stored;
	int status;

	if (index !=
	    (MFHCA_GET(mpt, MFHCA_MPT_INDEX) & card->state->region_mask))
		return MFHCA_STATUS_BAD_INDEX;
	if (!MFHCA_GET(mpt, MFHCA_MPT_REGION))
		return MFHCA_STATUS_BAD_PARAM;
	stored = icm_require(card, mpt_address(card, index), sizeof(*stored),
			     "an MPT entry");
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	status = region_open(card, &card->state->regions[index], &fields);
	if (status != MFHCA_STATUS_OK)
		return status;

	*stored = *mpt;
	MFHCA_SET(stored, MFHCA_MPT_STATUS, 0);
	icm_count_holders(card, mpt_address(card, index), sizeof(*stored), 1);
	return MFHCA_STATUS_OK;
}

int arbel_hw2sw_mpt(struct card *card, struct card_command *command)
{
	__u32 index = command->in_modifier;
	struct mfhca_mpt *stored;
	int status;

	if (index > card->state->region_mask)
		return MFHCA_STATUS_BAD_INDEX;
	status = region_close(card, &card->state->regions[index]);
	if (status != MFHCA_STATUS_OK)
		return status;

	icm_count_holders(card, mpt_address(card, index), sizeof(*stored), -1);
	stored = icm_require(card, mpt_address(card, index), sizeof(*stored),
			     "an MPT entry");
	if (stored) {
		MFHCA_SET(stored, MFHCA_MPT_STATUS, MFHCA_MPT_HOST_OWNS);
		memcpy(command->out, stored, sizeof(*stored));
	}
	return MFHCA_STATUS_OK;
}

/* Keeps the mailbox as the object's context, and holds that page. */
static bool store_context(struct card *card, struct card_holds *holds,
			  __u64 address, const void *context, __u32 size,
			  const char *what)
{
	void *stored = icm_require(card, address, size, what);

	if (stored)
		memcpy(stored, context, size);
	return stored && icm_hold(card, holds, address, size, what);
}

static __u64 eqc_address(const struct card *card, __u32 number)
{
	return card->firmware->layout.eqs +
	       (__u64)number * sizeof(struct mfhca_eqc);
}

int arbel_sw2hw_eq(struct card *card, struct card_command *command)
{
	const struct mfhca_eqc *context = command->in;
	__u32 interrupt = MFHCA_GET(context, MFHCA_EQC_INTERRUPT);
	struct card_ring ring = {
		.log_size = MFHCA_GET(context, MFHCA_EQC_LOG_SIZE),
		.log_stride = LOG_ENTRY_SIZE,
	};
	struct card_eq *eq;

	if (command->in_modifier >= ARRAY_SIZE(card->firmware->eqs))
		return MFHCA_STATUS_BAD_INDEX;
	eq = &card->firmware->eqs[command->in_modifier];
	if (eq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	if ((interrupt != ARBEL_INTA_PIN && interrupt < IH_EQ_MSIX_BASE) ||
	    interrupt >= IH_EQ_MSIX_BASE + CARD_VECTORS ||
	    !ring_place(card, &ring, MFHCA_GET(context, ARBEL_EQC_PD),
			MFHCA_GET(context, IH_EQC_LKEY),
			MFHCA_GET64(context, IH_EQC_START),
			MFHCA_ACCESS_LOCAL_WRITE) ||
	    !ring_fits(card, &ring))
		return MFHCA_STATUS_BAD_PARAM;

	*eq = (struct card_eq){
		.armed = MFHCA_GET(context, MFHCA_EQC_ARMED),
		.vector = interrupt == ARBEL_INTA_PIN ?
				  CARD_INTX :
				  interrupt - IH_EQ_MSIX_BASE,
		.ring = ring,
	};
	if (!store_context(card, &eq->holds,
			   eqc_address(card, command->in_modifier), context,
			   sizeof(*context), "an EQ context"))
		return MFHCA_STATUS_INTERNAL;
	eq->live = true;
	card->firmware->objects++;
	return MFHCA_STATUS_OK;
}

int arbel_hw2sw_eq(struct card *card, struct card_command *command)
{
	struct card_eq *eq;

	if (command->in_modifier >= ARRAY_SIZE(card->firmware->eqs))
		return MFHCA_STATUS_BAD_INDEX;
	eq = &card->firmware->eqs[command->in_modifier];
	if (!eq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	copy_out(card, command, eqc_address(card, command->in_modifier),
		 sizeof(struct mfhca_eqc));
	icm_release(card, &eq->holds);
	eq->live = false;
	card->firmware->objects--;
	return MFHCA_STATUS_OK;
}

static __u64 cqc_address(const struct card *card, const struct card_cq *cq)
{
	return card->firmware->layout.cqs +
	       (cq - card->state->cqs) * sizeof(struct mfhca_cqc);
}

static bool place_cq_ring(struct card *card, struct card_ring *ring, __u32 pd,
			  const struct mfhca_cqc *context)
{
	ring->log_size = MFHCA_GET(context, MFHCA_CQC_LOG_SIZE);
	ring->log_stride = LOG_ENTRY_SIZE;
	return ring->log_size <= ARBEL_LOG_CQES &&
	       ring_place(card, ring, pd, MFHCA_GET(context, IH_CQC_LKEY),
			  MFHCA_GET64(context, IH_CQC_START),
			  MFHCA_ACCESS_LOCAL_WRITE) &&
	       ring_fits(card, ring);
}

int arbel_sw2hw_cq(struct card *card, struct card_command *command)
{
	const struct mfhca_cqc *context = command->in;
	struct card_cq *cq = card_cq(card, command->in_modifier);

	if (cq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	cq->number = MFHCA_GET(context, IH_CQC_NUMBER);
	cq->eq = MFHCA_GET(context, MFHCA_CQC_EQ);
	cq->uar = MFHCA_GET(context, MFHCA_CQC_UAR);
	cq->pd = MFHCA_GET(context, IH_CQC_PD);
	cq->ring.record_tag =
		arbel_record_tag(ARBEL_RECORD_CQ_CONSUMER, cq->number);
	if (cq->number != command->in_modifier ||
	    cq->eq >= ARRAY_SIZE(card->firmware->eqs) ||
	    !place_cq_ring(card, &cq->ring, cq->pd, context))
		return MFHCA_STATUS_BAD_PARAM;

	if (!arbel_hold_record(card, &cq->holds, cq->uar,
			       MFHCA_GET(context, ARBEL_CQC_CONSUMER_RECORD),
			       &cq->ring.record) ||
	    !arbel_hold_record(card, &cq->holds, cq->uar,
			       MFHCA_GET(context, ARBEL_CQC_ARM_RECORD),
			       &cq->arm_record) ||
	    !store_context(card, &cq->holds, cqc_address(card, cq), context,
			   sizeof(*context), "a CQ context")) {
		icm_release(card, &cq->holds);
		return MFHCA_STATUS_INTERNAL;
	}
	cq_open(card, cq);
	return MFHCA_STATUS_OK;
}

int arbel_hw2sw_cq(struct card *card, struct card_command *command)
{
	struct card_cq *cq = live_cq(card, command->in_modifier);

	if (!cq)
		return MFHCA_STATUS_BAD_RES_STATE;
	copy_out(card, command, cqc_address(card, cq),
		 sizeof(struct mfhca_cqc));
	return cq_close(card, cq);
}

int arbel_resize_cq(struct card *card, struct card_command *command)
{
	struct card_cq *cq = live_cq(card, command->in_modifier);
	const struct mfhca_cqc *wanted = command->in;
	struct mfhca_cqc *stored;
	struct card_ring ring;
	int status;

	if (command->op_modifier != MFHCA_OPMOD_RESIZE)
		return MFHCA_STATUS_BAD_OPCODE;
	if (!cq)
		return MFHCA_STATUS_BAD_RES_STATE;
	stored = icm_require(card, cqc_address(card, cq), sizeof(*stored),
			     "a CQ context");
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	ring = cq->ring;
	if (!place_cq_ring(card, &ring, cq->pd, wanted))
		return MFHCA_STATUS_BAD_PARAM;

	status = cq_resize(card, cq, &ring);
	if (status == MFHCA_STATUS_OK) {
		MFHCA_SET64(stored, IH_CQC_START,
			    MFHCA_GET64(wanted, IH_CQC_START));
		MFHCA_COPY(stored, wanted, MFHCA_CQC_LOG_SIZE);
		MFHCA_COPY(stored, wanted, IH_CQC_LKEY);
	}
	return status;
}

static __u64 srqc_address(const struct card *card, const struct card_srq *srq)
{
	return card->firmware->layout.srqs +
	       (srq - card->state->srqs) * ARBEL_SRQC_SIZE;
}

int arbel_sw2hw_srq(struct card *card, struct card_command *command)
{
	const struct arbel_srqc *context = command->in;
	struct card_srq *srq = card_srq(card, command->in_modifier);
	struct card_ring *ring = &srq->ring;

	if (srq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	srq->number = MFHCA_GET(context, ARBEL_SRQC_NUMBER);
	srq->pd = MFHCA_GET(context, ARBEL_SRQC_PD);
	srq->limit = MFHCA_GET(context, ARBEL_SRQC_LIMIT);
	ring->log_size = MFHCA_GET(context, ARBEL_SRQC_LOG_SIZE);
	ring->log_stride =
		MFHCA_GET(context, ARBEL_SRQC_LOG_UNITS) + ARBEL_LOG_WQE_UNIT;
	ring->record_tag = arbel_record_tag(ARBEL_RECORD_SRQ, srq->number);
	if (srq->number != command->in_modifier ||
	    !arbel_stride_is_valid(ring) ||
	    !ring_place(card, ring, srq->pd,
			MFHCA_GET(context, ARBEL_SRQC_LKEY),
			MFHCA_GET64(context, ARBEL_SRQC_START),
			MFHCA_ACCESS_LOCAL_READ) ||
	    !ring_fits(card, ring))
		return MFHCA_STATUS_BAD_PARAM;

	if (!arbel_hold_record(
		    card, &srq->holds, MFHCA_GET(context, ARBEL_SRQC_UAR),
		    MFHCA_GET(context, ARBEL_SRQC_RECORD), &ring->record) ||
	    !store_context(card, &srq->holds, srqc_address(card, srq), context,
			   sizeof(*context), "an SRQ context")) {
		icm_release(card, &srq->holds);
		return MFHCA_STATUS_INTERNAL;
	}
	srq_open(card, srq);
	return MFHCA_STATUS_OK;
}

int arbel_query_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = live_srq(card, command->in_modifier);
	struct arbel_srqc *context = command->out;

	if (!srq)
		return MFHCA_STATUS_BAD_RES_STATE;
	copy_out(card, command, srqc_address(card, srq), sizeof(*context));
	MFHCA_SET(context, ARBEL_SRQC_LIMIT, srq->limit);
	return MFHCA_STATUS_OK;
}

int arbel_hw2sw_srq(struct card *card, struct card_command *command)
{
	return arbel_query_srq(card, command) ?:
		       srq_close(card, card_srq(card, command->in_modifier));
}

int arbel_arm_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = live_srq(card, command->in_modifier);

	if (!srq)
		return MFHCA_STATUS_BAD_RES_STATE;
	if (command->in_param >= 1U << srq->ring.log_size)
		return MFHCA_STATUS_BAD_PARAM;
	if (!lock_claim(&srq->lock, card->host->id))
		return CARD_AGAIN;
	srq->limit = command->in_param;
	lock_release(&srq->lock);
	return MFHCA_STATUS_OK;
}
