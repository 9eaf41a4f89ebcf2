// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Decodes ConnectX's own fields of the MPT, EQ, CQ, SRQ and QP contexts. */

#include "card/diag/violation.h"
#include "card/engine/holder.h"
#include "card/firmware/icm.h"
#include "card/firmware/lifecycle.h"
#include "card/firmware/mpt.h"
#include "card/firmware/takeover.h"
#include "connectx.h"
#include "cqe.h"
#include "extensions.h"

#define PAGES(context, which) ((struct cx_pages *)MFHCA_AT(context, which))
#define PATH(context, which)  ((struct cx_path *)MFHCA_AT(context, which))

#define LARGEST_PAGE_SHIFT 63

static bool ref_entry(struct card *card, struct card_icm_refs *icm_refs,
		      __u64 table, __u64 index, const char *what)
{
	return icm_ref(card, icm_refs, table + index * CARD_CONTEXT_SIZE,
		       CARD_CONTEXT_SIZE, what);
}

static int ref_cmpt(struct card *card, struct card_icm_refs *icm_refs,
		    enum cx_cmpt_part part, __u32 index)
{
	return ref_entry(card, icm_refs, card->firmware->layout.cmpt,
			 part << CX_CMPT_SHIFT | index, "a cMPT entry") ?
		       MFHCA_STATUS_OK :
		       MFHCA_STATUS_INTERNAL;
}

/* The caller has set the ring's size. It starts @start bytes into @pages. */
static bool map_ring(struct card *card, const struct cx_pages *pages,
		     struct card_ring *ring, __u32 start)
{
	__u64 mtt = (__u64)MFHCA_GET(pages, CX_PAGES_MTT_HIGH) << 32 |
		    MFHCA_GET(pages, CX_PAGES_MTT_LOW);
	__u32 shift = MFHCA_GET(pages, CX_PAGES_LOG_SIZE) + MFHCA_PAGE_SHIFT;

	return shift <= LARGEST_PAGE_SHIFT &&
	       ring_map(card, ring, card->firmware->layout.mtt + mtt, shift,
			start);
}

static bool db_record_is_valid(struct card *card, __u64 bus, __u32 size)
{
	if (bus && bus % size == 0 && bus_readable(card, bus, size))
		return true;
	card_violation(
		card,
		"the doorbell record at %#llx is misaligned or outside memory",
		bus);
	return false;
}

static int read_mpt(struct card *card, const struct mfhca_mpt *mpt,
		    struct card_mr *fields)
{
	__u32 shift = MFHCA_GET(mpt, CX_MPT_PAGE_SHIFT);

	if ((MFHCA_GET(mpt, MFHCA_MPT_INDEX) & card->state->mr_mask) ==
	    CX_RESERVED_MPT)
		return MFHCA_STATUS_BAD_INDEX;
	fields->remote_invalidation = MFHCA_GET(mpt, CX_MPT_REMOTE_INVALIDATE);
	fields->pages.mtt += card->firmware->layout.mtt;

	if (!MFHCA_GET(mpt, MFHCA_MPT_REGION)) {
		fields->kind = MFHCA_GET(mpt, CX_MPT_BINDS_TO_QP) ?
				       CARD_MW_TYPE_2 :
				       CARD_MW_TYPE_1;
		return MFHCA_GET(&card->firmware->profile, CX_INIT_WINDOWS) ?
			       MFHCA_STATUS_OK :
			       MFHCA_STATUS_BAD_PARAM;
	}
	if (MFHCA_GET(mpt, CX_MPT_FAST)) {
		fields->kind = CARD_FAST_MR;
		fields->pages.count = MFHCA_GET(mpt, CX_MPT_MTT_ENTRIES);
		return MFHCA_STATUS_OK;
	}

	if (MFHCA_GET(mpt, CX_MPT_MAY_BIND))
		fields->access |= MFHCA_ACCESS_BIND;
	fields->access |=
		mfhca_flush_access(MFHCA_GET(mpt, CX_MPT_FLUSH_TYPES));
	if (fields->access & MFHCA_ACCESS_FLUSH_PERSISTENT &&
	    !(extensions_enabled(card) & MFHCA_EXT_PERSISTENCE))
		return MFHCA_STATUS_BAD_PARAM;
	if (extensions_enabled(card) & MFHCA_EXT_ON_DEMAND &&
	    MFHCA_GET(mpt, CX_MPT_ON_DEMAND))
		fields->pages = (struct card_pages){
			.bus = MFHCA_GET64(mpt, CX_MPT_BUS_ADDRESS) -
			       fields->start,
			.contiguous = true,
		};
	if (fields->pages.contiguous)
		shift = MFHCA_PAGE_SHIFT;
	if (shift < MFHCA_PAGE_SHIFT || shift > LARGEST_PAGE_SHIFT)
		return MFHCA_STATUS_BAD_PARAM;
	fields->pages.shift = shift;
	return MFHCA_STATUS_OK;
}

static int read_eq(struct card *card, const struct mfhca_eqc *context,
		   struct card_eq *eq)
{
	__u32 number = eq - card->firmware->eqs;

	eq->vector = MFHCA_GET(context, MFHCA_EQC_INTERRUPT);
	eq->uar = number / CX_EQS_PER_UAR;
	eq->index_mask = CX_EQ_CONSUMER;
	eq->owner_is_phase = true;
	eq->ring.card_writes = true;
	if (eq->vector >= CARD_VECTORS ||
	    1U << eq->ring.log_size > eq->index_mask ||
	    !map_ring(card, PAGES(context, CX_EQC_PAGES), &eq->ring, 0))
		return MFHCA_STATUS_BAD_PARAM;
	return ref_cmpt(card, &eq->icm_refs, CX_CMPT_EQS, number);
}

static int read_cq(struct card *card, const struct mfhca_cqc *context,
		   struct card_cq *cq)
{
	cq->timestamps = MFHCA_GET(context, CX_CQC_TIMESTAMPS);
	cq->moderation_count = MFHCA_GET(context, CX_CQC_MAX_COUNT);
	cq->moderation_period = MFHCA_GET(context, CX_CQC_PERIOD);
	cq->ring.db_record = MFHCA_GET64(context, CX_CQC_RECORD);
	cq->arm_db_record = cq->ring.db_record + sizeof(__be32);
	if (MFHCA_GET(context, CX_CQC_COLLAPSED) ||
	    !db_record_is_valid(card, cq->ring.db_record, 2 * sizeof(__be32)))
		return MFHCA_STATUS_BAD_PARAM;
	connectx_take_cqe(card, &cq->ring, 0);
	return ref_cmpt(card, &cq->icm_refs, CX_CMPT_CQS,
			cq - card->state->cqs);
}

static void merge_cq(struct mfhca_cqc *to, const struct mfhca_cqc *from)
{
	*PAGES(to, CX_CQC_PAGES) = *PAGES(from, CX_CQC_PAGES);
}

static bool place_cq(struct card *card, const struct mfhca_cqc *context,
		     struct card_ring *ring)
{
	ring->card_writes = true;
	return map_ring(card, PAGES(context, CX_CQC_PAGES), ring, 0);
}

int connectx_moderate_cq(struct card *card, struct card_command *command)
{
	struct card_cq *cq = live_cq(card, command->in_modifier);
	const struct mfhca_cqc *wanted = command->in;
	struct mfhca_cqc *stored;

	if (!cq)
		return MFHCA_STATUS_BAD_RES_STATE;
	stored = stored_cq(card, cq);
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	if (!lock_claim(&cq->lock, holder_id(card)))
		return await_holder(card, cq->client);
	cq->moderation_count = MFHCA_GET(wanted, CX_CQC_MAX_COUNT);
	cq->moderation_period = MFHCA_GET(wanted, CX_CQC_PERIOD);
	lock_release(&cq->lock);
	MFHCA_COPY(stored, wanted, CX_CQC_MAX_COUNT);
	MFHCA_COPY(stored, wanted, CX_CQC_PERIOD);
	return MFHCA_STATUS_OK;
}

static int read_srq(struct card *card, const void *mailbox,
		    struct card_srq *srq)
{
	const struct cx_srqc *context = mailbox;
	struct card_ring *ring = &srq->ring;

	srq->pd = MFHCA_GET(context, CX_SRQC_PD);
	srq->xrcd = MFHCA_GET(context, CX_SRQC_XRCD);
	srq->cq = MFHCA_GET(context, CX_SRQC_CQ);
	srq->limit = MFHCA_GET(context, CX_SRQC_LIMIT);
	ring->log_size = MFHCA_GET(context, CX_SRQC_LOG_SIZE);
	ring->log_stride =
		MFHCA_GET(context, CX_SRQC_LOG_UNITS) + CARD_LOG_WQE_UNIT;
	ring->db_record = MFHCA_GET64(context, CX_SRQC_RECORD);
	/* A WQE has its link and at least one segment. */
	if (MFHCA_GET(context, CX_SRQC_NUMBER) != srq->number ||
	    (srq->cq && !live_cq(card, srq->cq)) ||
	    !work_ring_is_valid(ring, CARD_LOG_WQE_UNIT + 1) ||
	    !db_record_is_valid(card, ring->db_record, sizeof(__be32)) ||
	    !map_ring(card, PAGES(context, CX_SRQC_PAGES), ring, 0))
		return MFHCA_STATUS_BAD_PARAM;
	return ref_cmpt(card, &srq->icm_refs, CX_CMPT_SRQS,
			srq - card->state->srqs);
}

int connectx_resize_srq(struct card *card, struct card_command *command)
{
	struct card_srq *srq = live_srq(card, command->in_modifier);
	const struct cx_srqc *wanted = command->in;
	const __u16 limit = MFHCA_GET(wanted, CX_SRQC_LIMIT);
	struct cx_srqc *stored;
	struct card_ring ring;
	int status;

	if (!(extensions_enabled(card) & MFHCA_EXT_SRQ_RESIZE))
		return MFHCA_STATUS_BAD_OPCODE;
	if (!srq)
		return MFHCA_STATUS_BAD_RES_STATE;
	stored = stored_srq(card, srq);
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	ring = srq->ring;
	ring.log_size = MFHCA_GET(wanted, CX_SRQC_LOG_SIZE);
	if (ring.log_size <= srq->ring.log_size ||
	    limit >= 1U << ring.log_size ||
	    !work_ring_is_valid(&ring, CARD_LOG_WQE_UNIT + 1) ||
	    !map_ring(card, PAGES(wanted, CX_SRQC_PAGES), &ring, 0))
		return MFHCA_STATUS_BAD_PARAM;

	status = srq_resize(
		card, srq, &ring,
		command->op_modifier & CX_OPMOD_SETS_LIMIT ? &limit : NULL);
	if (status == MFHCA_STATUS_OK) {
		MFHCA_COPY(stored, wanted, CX_SRQC_LOG_SIZE);
		*PAGES(stored, CX_SRQC_PAGES) = *PAGES(wanted, CX_SRQC_PAGES);
	}
	return status;
}

static void write_srq_limit(void *context, __u16 limit)
{
	MFHCA_SET((struct cx_srqc *)context, CX_SRQC_LIMIT, limit);
}

static __u32 ring_length(const struct card_ring *ring)
{
	return 1U << (ring->log_size + ring->log_stride);
}

static bool place_queues(struct card *card, const struct mfhca_qpc *context,
			 struct card_qp_config *config)
{
	const struct cx_pages *pages = PAGES(context, CX_QPC_PAGES);
	struct card_ring *sq = &config->sq, *rq = &config->rq;
	__u64 db_record = MFHCA_GET64(context, CX_QPC_RECORD);
	bool receives_first;

	qp_read_sizes(context, config);
	if (!work_ring_is_valid(sq, CARD_LOG_WQE_UNIT))
		return false;
	/* With no RQ, Linux's driver leaves nonsense in its size. */
	if (config->has_srq || config->transport == MFHCA_XRC || !db_record) {
		*rq = (struct card_ring){ .mr = CARD_NO_MR };
		return map_ring(card, pages, sq, 0);
	}

	rq->db_record = db_record;
	receives_first = rq->log_stride > sq->log_stride;
	return work_ring_is_valid(rq, CARD_LOG_WQE_UNIT) &&
	       db_record_is_valid(card, db_record, sizeof(__be32)) &&
	       map_ring(card, pages, sq,
			receives_first ? ring_length(rq) : 0) &&
	       map_ring(card, pages, rq, receives_first ? 0 : ring_length(sq));
}

static int read_qp(struct card *card, const struct mfhca_qpc *context,
		   struct card_qp *qp, struct card_qp_config *config)
{
	const struct card_layout *layout = &card->firmware->layout;
	__u64 index = qp_index(card, qp);
	__u32 log_reads =
		MFHCA_GET(&card->firmware->profile, CX_INIT_LOG_READS_SERVED);

	config->pd = MFHCA_GET(context, CX_QPC_PD);
	config->xrcd = MFHCA_GET(context, CX_QPC_XRCD);
	config->extensions = extensions_enabled(card);
	config->prefetches = !MFHCA_GET(context, CX_QPC_NO_PREFETCH);
	config->may_use_reserved_key = MFHCA_GET(context, CX_QPC_RESERVED_LKEY);
	config->may_register = MFHCA_GET(context, CX_QPC_FAST_REGISTRATION);
	if ((config->has_srq && config->transport == MFHCA_XRC) ||
	    !place_queues(card, context, config))
		return MFHCA_STATUS_BAD_PARAM;

	if (!ref_entry(card, &qp->icm_refs, layout->extended_qps, index,
		       "an auxiliary QP context") ||
	    !ref_entry(card, &qp->icm_refs, layout->alternate_paths, index,
		       "an alternate path") ||
	    !icm_ref(card, &qp->icm_refs,
		     layout->reads + (index << log_reads) * MFHCA_RDB_SIZE,
		     MFHCA_RDB_SIZE, "a QP's READ state"))
		return MFHCA_STATUS_INTERNAL;
	return ref_cmpt(card, &qp->icm_refs, CX_CMPT_QPS, index);
}

static void merge_qp(struct mfhca_qpc *to, const struct mfhca_qpc *from,
		     __u32 options)
{
	const struct cx_path *wanted = PATH(from, CX_QPC_PATH);
	struct cx_path *path = PATH(to, CX_QPC_PATH);

	path_merge(&path->address, &wanted->address, options);
	if (options & (MFHCA_OPT_SCHEDULE | CARD_TAKES_CONNECTION))
		path->schedule = wanted->schedule;
	if (options & CARD_TAKES_CONNECTION)
		MFHCA_COPY(to, from, CX_QPC_ROCE_V2);
	if (options & MFHCA_OPT_ALT_PATH)
		*PATH(to, CX_QPC_ALT_PATH) = *PATH(from, CX_QPC_ALT_PATH);
	if (options & (CX_OPT_RNR_RETRIES | CARD_TAKES_SEND_PSN))
		MFHCA_COPY(to, from, CX_QPC_RNR_RETRIES);
	if (options & MFHCA_OPT_REMOTE_WRITE) {
		MFHCA_COPY(to, from, CX_QPC_FLUSH_TYPES);
		MFHCA_COPY(to, from, CX_QPC_ATOMIC_WRITE);
	}
}

static void read_path(const struct cx_path *from, struct card_address *address,
		      __u8 *pkey_index, __u8 *ack_timeout)
{
	path_read(&from->address, address, pkey_index, ack_timeout);
	address->port = MFHCA_GET(&from->schedule, CX_SCHEDULE_PORT) + 1;
	address->sl = MFHCA_GET(&from->schedule, CX_SCHEDULE_SL);
	if (MFHCA_GET(&from->address, CX_PATH_ETHERNET)) {
		address->sl = MFHCA_GET(&from->schedule, CX_SCHEDULE_PRIORITY);
		address->dlid = 0;
	}
}

static void read_attributes(const struct mfhca_qpc *context,
			    struct card_qp_config *config)
{
	struct card_alternate_path *alternate = &config->alternate;

	config->may_request = qp_rights(true, true, true);
	config->may_serve |=
		mfhca_flush_access(MFHCA_GET(context, CX_QPC_FLUSH_TYPES));
	config->serves_atomic_writes = MFHCA_GET(context, CX_QPC_ATOMIC_WRITE);
	config->rnr_retries = MFHCA_GET(context, CX_QPC_RNR_RETRIES);
	read_path(PATH(context, CX_QPC_PATH), &config->path,
		  &config->pkey_index, &config->ack_timeout);
	read_path(PATH(context, CX_QPC_ALT_PATH), &alternate->path,
		  &alternate->pkey_index, &alternate->ack_timeout);
}

static bool suits_port(const struct mfhca_qpc *context,
		       const struct card_qp_config *config,
		       const struct card_port *port)
{
	const struct mfhca_qp_path *path = &PATH(context, CX_QPC_PATH)->address;
	__u8 version = MFHCA_GET(context, CX_QPC_ROCE_V2) ? CARD_ROCE_V2 :
							    CARD_ROCE_V1;

	/* The host writes such a QP's headers, and Linux does not mark its
	 * path. */
	if (config->transport == MFHCA_MLX)
		return true;
	if (MFHCA_GET(path, CX_PATH_ETHERNET) != port->is_ethernet)
		return false;
	if (!port->is_ethernet || config->transport == MFHCA_UD)
		return true;
	return config->path.global &&
	       port->gids[config->path.gid_index].version == version &&
	       port->has_mac[MFHCA_GET(path, MFHCA_PATH_PATH_BITS)];
}

static void move_path(struct mfhca_qpc *context)
{
	*PATH(context, CX_QPC_PATH) = *PATH(context, CX_QPC_ALT_PATH);
}

const struct card_contexts connectx_contexts = {
	.read_mpt = read_mpt,
	.read_eq = read_eq,
	.read_cq = read_cq,
	.merge_cq = merge_cq,
	.place_cq = place_cq,
	.read_srq = read_srq,
	.write_srq_limit = write_srq_limit,
	.srq_size = sizeof(struct cx_srqc),
	.read_qp = read_qp,
	.merge_qp = merge_qp,
	.read_attributes = read_attributes,
	.suits_port = suits_port,
	.move_path = move_path,
};
