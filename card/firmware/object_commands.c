// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands for MRs, EQs, CQs and SRQs. */
#include <string.h>

#include "card/diag/late_dma.h"
#include "card/engine/bus.h"
#include "card/engine/holder.h"
#include "card/engine/send_queue.h"
#include "handlers.h"
#include "icm.h"
#include "lifecycle.h"
#include "mpt.h"
#include "takeover.h"

/* Outputs the context of a live object as the host last wrote it. */
static void output_context(struct card *card, struct card_command *command,
			   __u64 address, __u32 size)
{
	const void *context =
		icm_require(card, address, size, "a live context");

	if (context)
		memcpy(command->out, context, size);
}

/*
 * Ends the decoding of a queue, whose outcome so far is @status. Stores the
 * mailbox in ICM as its context and references that page, or else drops all of
 * @icm_refs.
 */
static int store_context(struct card *card, int status,
			 struct card_icm_refs *icm_refs, __u64 address,
			 const void *context, __u32 size, const char *what)
{
	void *stored = status ? NULL : icm_require(card, address, size, what);

	if (!stored || !icm_ref(card, icm_refs, address, size, what)) {
		icm_unref(card, icm_refs);
		return status ?: MFHCA_STATUS_INTERNAL;
	}
	memcpy(stored, context, size);
	return MFHCA_STATUS_OK;
}

static __u64 mpt_address(const struct card *card, __u32 index)
{
	return card->firmware->layout.mrs +
	       (__u64)index * sizeof(struct mfhca_mpt);
}

static bool has_index(const struct card *card, const struct mfhca_mpt *mpt,
		      __u32 index)
{
	return index ==
	       (MFHCA_GET(mpt, MFHCA_MPT_INDEX) & card->state->mr_mask);
}

static int open_mpt(struct card *card, const struct mfhca_mpt *mpt, __u32 index,
		    __u32 client)
{
	struct card_mr fields = {
		.client = client,
		.key = MFHCA_GET(mpt, MFHCA_MPT_INDEX),
		.pd = MFHCA_GET(mpt, MFHCA_MPT_PD),
		.access = MFHCA_GET(mpt, MFHCA_MPT_ACCESS),
		.start = MFHCA_GET64(mpt, MFHCA_MPT_START),
		.length = MFHCA_GET64(mpt, MFHCA_MPT_LENGTH),
		.pages.contiguous = MFHCA_GET(mpt, MFHCA_MPT_PHYSICAL),
		.pages.mtt = MFHCA_GET64(mpt, MFHCA_MPT_MTT_ADDRESS),
	};
	struct mfhca_mpt *stored;
	int status;

	if (!has_index(card, mpt, index))
		return MFHCA_STATUS_BAD_INDEX;
	if (card->chip->key_shift)
		fields.key = mfhca_index_to_key(fields.key);
	status = contexts(card)->read_mpt(card, mpt, &fields);
	if (status != MFHCA_STATUS_OK)
		return status;
	stored = icm_require(card, mpt_address(card, index), sizeof(*stored),
			     "an MPT entry");
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	status = mr_open(card, &card->state->mrs[index], &fields);
	if (status != MFHCA_STATUS_OK)
		return status;

	*stored = *mpt;
	MFHCA_SET(stored, MFHCA_MPT_STATUS, MFHCA_MPT_DEVICE_OWNS);
	icm_count_refs(card, mpt_address(card, index), sizeof(*stored), 1);
	return MFHCA_STATUS_OK;
}

int sw2hw_mpt(struct card *card, struct card_command *command)
{
	return open_mpt(card, command->in, command->in_modifier,
			command->client);
}

int hw2sw_mpt(struct card *card, struct card_command *command)
{
	__u32 index = command->in_modifier;
	struct mfhca_mpt *stored;
	int status;

	if (index > card->state->mr_mask)
		return MFHCA_STATUS_BAD_INDEX;
	status = mr_close(card, &card->state->mrs[index]);
	if (status != MFHCA_STATUS_OK)
		return status;

	icm_count_refs(card, mpt_address(card, index), sizeof(*stored), -1);
	stored = icm_require(card, mpt_address(card, index), sizeof(*stored),
			     "an MPT entry");
	if (stored) {
		MFHCA_SET(stored, MFHCA_MPT_STATUS, MFHCA_MPT_HOST_OWNS);
		memcpy(command->out, stored, sizeof(*stored));
	}
	return MFHCA_STATUS_OK;
}

/* Takes back the MRs that the host has taken, edited in ICM, and marked. */
int sync_mpts(struct card *card, struct card_command *command)
{
	int status = MFHCA_STATUS_OK;

	for (__u32 i = 0; i < card->firmware->mrs_used; i++) {
		const struct card_mr *mr = &card->state->mrs[i];
		const struct mfhca_mpt *stored =
			icm_at(card, mpt_address(card, i), sizeof(*stored));
		int refusal = MFHCA_STATUS_OK;
		struct mfhca_mpt mpt;

		if (!stored || mr->live || !mr->key ||
		    MFHCA_GET(stored, MFHCA_MPT_STATUS) !=
			    MFHCA_MPT_DEVICE_OWNS)
			continue;
		/* The status before the rest; the host stores in reverse. */
		atomic_thread_fence(memory_order_acquire);
		mpt = *stored;
		if (MFHCA_GET(&mpt, MFHCA_MPT_REGION) &&
		    has_index(card, &mpt, i))
			refusal = open_mpt(card, &mpt, i, mr->client);
		status = refusal ?: status;
	}
	return status;
}

static __u64 eqc_address(const struct card *card, __u32 number)
{
	return card->firmware->layout.eqs +
	       (__u64)number * sizeof(struct mfhca_eqc);
}

int sw2hw_eq(struct card *card, struct card_command *command)
{
	const struct mfhca_eqc *context = command->in;
	struct card_eq *eq;
	int status;

	if (command->in_modifier >= ARRAY_SIZE(card->firmware->eqs))
		return MFHCA_STATUS_BAD_INDEX;
	eq = &card->firmware->eqs[command->in_modifier];
	if (eq->live)
		return MFHCA_STATUS_BAD_RES_STATE;

	*eq = (struct card_eq){
		.armed = MFHCA_GET(context, MFHCA_EQC_ARMED),
		.ring.log_size = MFHCA_GET(context, MFHCA_EQC_LOG_SIZE),
		.ring.log_stride = card->firmware->layout.log_eqe_size,
	};
	status = contexts(card)->read_eq(card, context, eq);
	status = store_context(card, status, &eq->icm_refs,
			       eqc_address(card, command->in_modifier), context,
			       sizeof(*context), "an EQ context");
	if (status == MFHCA_STATUS_OK)
		eq_open(card, eq);
	return status;
}

int hw2sw_eq(struct card *card, struct card_command *command)
{
	struct card_eq *eq;

	if (command->in_modifier >= ARRAY_SIZE(card->firmware->eqs))
		return MFHCA_STATUS_BAD_INDEX;
	eq = &card->firmware->eqs[command->in_modifier];
	if (!eq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	output_context(card, command, eqc_address(card, command->in_modifier),
		       sizeof(struct mfhca_eqc));
	eq_close(card, eq);
	return MFHCA_STATUS_OK;
}

static __u64 cqc_address(const struct card *card, const struct card_cq *cq)
{
	return card->firmware->layout.cqs +
	       (cq - card->state->cqs) * sizeof(struct mfhca_cqc);
}

struct mfhca_cqc *stored_cq(struct card *card, const struct card_cq *cq)
{
	return icm_require(card, cqc_address(card, cq),
			   sizeof(struct mfhca_cqc), "a CQ context");
}

static bool place_cq_ring(struct card *card, const struct mfhca_cqc *context,
			  struct card_ring *ring)
{
	ring->log_size = MFHCA_GET(context, MFHCA_CQC_LOG_SIZE);
	ring->log_stride = card->firmware->layout.log_cqe_size;
	return ring->log_size <= card->firmware->image->log_cqes &&
	       contexts(card)->place_cq(card, context, ring) &&
	       ring_fits(card, ring);
}

int sw2hw_cq(struct card *card, struct card_command *command)
{
	const struct mfhca_cqc *context = command->in;
	struct card_cq *cq = card_cq(card, command->in_modifier);
	int status;

	if (command->in_modifier > MFHCA_NUMBER_MASK)
		return MFHCA_STATUS_BAD_INDEX;
	if (cq->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	cq->number = command->in_modifier;
	cq->client = command->client;
	cq->eq = MFHCA_GET(context, MFHCA_CQC_EQ);
	cq->uar = MFHCA_GET(context, MFHCA_CQC_UAR);
	if (cq->eq >= ARRAY_SIZE(card->firmware->eqs) ||
	    !place_cq_ring(card, context, &cq->ring))
		return MFHCA_STATUS_BAD_PARAM;

	status = contexts(card)->read_cq(card, context, cq);
	status = store_context(card, status, &cq->icm_refs,
			       cqc_address(card, cq), context, sizeof(*context),
			       "a CQ context");
	if (status == MFHCA_STATUS_OK)
		cq_open(card, cq);
	return status;
}

int hw2sw_cq(struct card *card, struct card_command *command)
{
	struct card_cq *cq = live_cq(card, command->in_modifier);

	if (!cq)
		return MFHCA_STATUS_BAD_RES_STATE;
	output_context(card, command, cqc_address(card, cq),
		       sizeof(struct mfhca_cqc));
	return cq_close(card, cq);
}

/* A resize comes after the doorbells before it, as it does on hardware. */
static void run_late_sends(struct card *card, const struct card_cq *cq)
{
	const struct card_set *live = &card->state->live_qps;

	for (__u32 i = set_next(live, 0); i < CARD_QPS;
	     i = set_next(live, i + 1)) {
		struct card_qp *qp = &card->state->qps[i];
		__u64 deadline = qp->requester.deadline;

		if (deadline && qp->config.send_cq == cq->number &&
		    late_release(qp, deadline))
			send_queue_run(card, qp);
	}
}

int resize_cq(struct card *card, struct card_command *command)
{
	struct card_cq *cq = live_cq(card, command->in_modifier);
	const struct mfhca_cqc *wanted = command->in;
	struct mfhca_cqc *stored, context;
	struct card_ring ring;
	int status;

	if (!cq)
		return MFHCA_STATUS_BAD_RES_STATE;
	stored = stored_cq(card, cq);
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	context = *stored;
	MFHCA_COPY(&context, wanted, MFHCA_CQC_LOG_SIZE);
	contexts(card)->merge_cq(&context, wanted);
	ring = cq->ring;
	if (!place_cq_ring(card, &context, &ring))
		return MFHCA_STATUS_BAD_PARAM;

	if (is_instrumented(card))
		run_late_sends(card, cq);
	status = cq_resize(card, cq, &ring);
	if (status == MFHCA_STATUS_OK)
		*stored = context;
	return status;
}

static __u64 srqc_address(const struct card *card, const struct card_srq *srq)
{
	return card->firmware->layout.srqs +
	       (srq - card->state->srqs) * CARD_CONTEXT_SIZE;
}

void *stored_srq(struct card *card, const struct card_srq *srq)
{
	return icm_require(card, srqc_address(card, srq),
			   contexts(card)->srq_size, "an SRQ context");
}

int sw2hw_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = card_srq(card, command->in_modifier);
	int status;

	if (command->in_modifier > MFHCA_NUMBER_MASK)
		return MFHCA_STATUS_BAD_INDEX;
	/* A QP that has outlived its SRQ would read the ring, valid or not. */
	if (srq->live || srq->qps)
		return MFHCA_STATUS_BAD_RES_STATE;
	srq->number = command->in_modifier;
	srq->client = command->client;
	status = contexts(card)->read_srq(card, command->in, srq);
	status = store_context(card, status, &srq->icm_refs,
			       srqc_address(card, srq), command->in,
			       contexts(card)->srq_size, "an SRQ context");
	if (status == MFHCA_STATUS_OK)
		srq_open(card, srq);
	return status;
}

int query_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = live_srq(card, command->in_modifier);

	if (!srq)
		return MFHCA_STATUS_BAD_RES_STATE;
	output_context(card, command, srqc_address(card, srq),
		       contexts(card)->srq_size);
	contexts(card)->write_srq_limit(command->out, srq->limit);
	return MFHCA_STATUS_OK;
}

int hw2sw_srq(struct card *card, struct card_command *command)
{
	return query_srq(card, command) ?:
		       srq_close(card, card_srq(card, command->in_modifier));
}

int arm_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = live_srq(card, command->in_modifier);

	if (!srq)
		return MFHCA_STATUS_BAD_RES_STATE;
	if (command->in_param >= 1U << srq->ring.log_size)
		return MFHCA_STATUS_BAD_PARAM;
	if (!lock_claim(&srq->lock, holder_id(card)))
		return await_holder(card, srq->client);
	srq->limit = command->in_param;
	lock_release(&srq->lock);
	return MFHCA_STATUS_OK;
}
