// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The parts of the contexts that Tavor and Arbel lay out alike. */
#include "card/firmware/icm.h"
#include "card/firmware/mpt.h"
#include "infinihost.h"

#define PATH(context, which) ((struct mfhca_qp_path *)MFHCA_AT(context, which))

int ih_read_mpt(struct card *card, const struct mfhca_mpt *mpt,
		struct card_mr *fields)
{
	fields->pages.shift =
		MFHCA_GET(mpt, IH_MPT_LOG_PAGES) + MFHCA_PAGE_SHIFT;
	fields->pages.mtt = icm_address(card, fields->pages.mtt);
	return MFHCA_GET(mpt, MFHCA_MPT_REGION) ? MFHCA_STATUS_OK :
						  MFHCA_STATUS_BAD_PARAM;
}

int ih_read_eq(struct card *card, const struct mfhca_eqc *context,
	       struct card_eq *eq, __u32 pd)
{
	__u32 interrupt = MFHCA_GET(context, MFHCA_EQC_INTERRUPT);

	if ((interrupt != CARD_INTA_PIN &&
	     interrupt - IH_EQ_MSIX_BASE >= CARD_VECTORS) ||
	    !ring_place(card, &eq->ring, pd, MFHCA_GET(context, IH_EQC_LKEY),
			MFHCA_GET64(context, IH_EQC_START),
			MFHCA_ACCESS_LOCAL_WRITE) ||
	    !ring_fits(card, &eq->ring))
		return MFHCA_STATUS_BAD_PARAM;
	eq->vector = interrupt == CARD_INTA_PIN ? CARD_INTX :
						  interrupt - IH_EQ_MSIX_BASE;
	return MFHCA_STATUS_OK;
}

int ih_read_cq(struct card *card, const struct mfhca_cqc *context,
	       struct card_cq *cq)
{
	return MFHCA_GET(context, IH_CQC_NUMBER) == cq->number ?
		       MFHCA_STATUS_OK :
		       MFHCA_STATUS_BAD_PARAM;
}

void ih_merge_cq(struct mfhca_cqc *to, const struct mfhca_cqc *from)
{
	MFHCA_SET64(to, IH_CQC_START, MFHCA_GET64(from, IH_CQC_START));
	MFHCA_COPY(to, from, IH_CQC_LKEY);
}

bool ih_place_cq(struct card *card, const struct mfhca_cqc *context,
		 struct card_ring *ring)
{
	return ring_place(card, ring, MFHCA_GET(context, IH_CQC_PD),
			  MFHCA_GET(context, IH_CQC_LKEY),
			  MFHCA_GET64(context, IH_CQC_START),
			  MFHCA_ACCESS_LOCAL_WRITE);
}

static bool place_queue(struct card *card, const struct mfhca_qpc *context,
			struct card_ring *ring, __u32 start)
{
	return ring_place(card, ring, MFHCA_GET(context, IH_QPC_PD),
			  MFHCA_GET(context, IH_QPC_LKEY), start,
			  MFHCA_ACCESS_LOCAL_READ);
}

/* The caller has set the sizes of both rings in @config. */
int ih_read_qp(struct card *card, const struct mfhca_qpc *context,
	       struct card_qp *qp, struct card_qp_config *config,
	       __u32 sq_start, __u32 rq_start)
{
	const struct card_layout *layout = &card->firmware->layout;
	__u64 extension = layout->extended_qps +
			  (__u64)qp_index(card, qp) * IH_EXTENDED_QPC_SIZE;
	__u64 reads = layout->reads >> 32 << 32 |
		      MFHCA_GET(context, IH_QPC_RDB_ADDRESS);

	config->pd = MFHCA_GET(context, IH_QPC_PD);
	config->signal_all = MFHCA_GET(context, IH_QPC_SIGNAL_SENDS);
	if (config->transport == MFHCA_XRC ||
	    !place_queue(card, context, &config->sq, sq_start) ||
	    (!config->has_srq &&
	     !place_queue(card, context, &config->rq, rq_start)))
		return MFHCA_STATUS_BAD_PARAM;
	if (!icm_ref(card, &qp->icm_refs, extension, IH_EXTENDED_QPC_SIZE,
		     "an extended QP context") ||
	    !icm_ref(card, &qp->icm_refs, reads, MFHCA_RDB_SIZE,
		     "a QP's READ state"))
		return MFHCA_STATUS_INTERNAL;
	return MFHCA_STATUS_OK;
}

static void merge_path(struct mfhca_qp_path *to,
		       const struct mfhca_qp_path *from, __u32 options)
{
	struct mfhca_qp_path old = *to;

	path_merge(to, from, options);
	MFHCA_COPY(to, options & MFHCA_OPT_PORT ? from : &old, IH_PATH_PORT);
	MFHCA_COPY(to, options & MFHCA_OPT_RNR_RETRIES ? from : &old,
		   IH_PATH_RNR_RETRIES);
}

void ih_merge_qp(struct mfhca_qpc *to, const struct mfhca_qpc *from,
		 __u32 options)
{
	__u32 alternate =
		options & MFHCA_OPT_ALT_RNR_RETRIES ? MFHCA_OPT_RNR_RETRIES : 0;

	if (options & MFHCA_OPT_ALT_PATH)
		alternate |= ~MFHCA_OPT_RNR_RETRIES;
	merge_path(PATH(to, IH_QPC_PATH), PATH(from, IH_QPC_PATH), options);
	merge_path(PATH(to, IH_QPC_ALT_PATH), PATH(from, IH_QPC_ALT_PATH),
		   alternate);
	if (options & MFHCA_OPT_READS_SENT) {
		MFHCA_COPY(to, from, IH_QPC_MAY_READ);
		MFHCA_COPY(to, from, IH_QPC_MAY_ATOMIC);
	}
	if (options & MFHCA_OPT_SCHEDULE)
		MFHCA_COPY(to, from, ARBEL_QPC_SCHEDULE);
}

static void read_path(const struct mfhca_qp_path *from,
		      struct card_address *address, __u8 *pkey_index,
		      __u8 *ack_timeout)
{
	path_read(from, address, pkey_index, ack_timeout);
	address->port = MFHCA_GET(from, IH_PATH_PORT);
	address->sl = MFHCA_GET(from, IH_PATH_SL);
}

void ih_read_attributes(const struct mfhca_qpc *context,
			struct card_qp_config *config)
{
	const struct mfhca_qp_path *path = PATH(context, IH_QPC_PATH);
	struct card_alternate_path *alternate = &config->alternate;

	config->may_request = qp_rights(MFHCA_GET(context, IH_QPC_MAY_READ),
					MFHCA_GET(context, IH_QPC_MAY_WRITE),
					MFHCA_GET(context, IH_QPC_MAY_ATOMIC));
	config->rnr_retries = MFHCA_GET(path, IH_PATH_RNR_RETRIES);
	read_path(path, &config->path, &config->pkey_index,
		  &config->ack_timeout);
	read_path(PATH(context, IH_QPC_ALT_PATH), &alternate->path,
		  &alternate->pkey_index, &alternate->ack_timeout);
}

void ih_move_path(struct mfhca_qpc *context)
{
	merge_path(PATH(context, IH_QPC_PATH), PATH(context, IH_QPC_ALT_PATH),
		   ~MFHCA_OPT_RNR_RETRIES);
}
