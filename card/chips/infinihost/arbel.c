// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's firmware: ICM, doorbell records in UAR contexts, EQ registers. */
#include "card/diag/violation.h"
#include "card/firmware/icm.h"
#include "card/firmware/mpt.h"
#include "card/firmware/port.h"
#include "infinihost.h"
#include "queues.h"

/* Registers whose place QUERY_FW tells. */
#define REG_EQ_ARM	0x72000
#define REG_EQ_CONSUMER 0x73000

static int query_firmware(struct card *card, struct card_command *command)
{
	struct mfhca_fw *out = command->out;

	setup_report_firmware(card, out);
	MFHCA_SET(out, MFHCA_FW_PAGES, CARD_FIRMWARE_PAGES);
	MFHCA_SET64(out, MFHCA_FW_CLEAR_INT, CARD_REG_CLEAR_INT);
	MFHCA_SET64(out, ARBEL_FW_EQ_ARM, REG_EQ_ARM);
	MFHCA_SET64(out, ARBEL_FW_EQ_CONSUMER, REG_EQ_CONSUMER);
	return MFHCA_STATUS_OK;
}

static int enable_card_memory(struct card *card, struct card_command *command)
{
	return MFHCA_STATUS_NO_CARD_MEMORY;
}

static int query_limits(struct card *card, struct card_command *command)
{
	struct mfhca_dev_lim *out = command->out;

	ih_report_limits(card, out);
	setup_report_icm(out);
	MFHCA_SET(out, MFHCA_LIM_RATES, (2 << ARBEL_RATE_HALF) - 1);
	return MFHCA_STATUS_OK;
}

static int init_hca(struct card *card, struct card_command *command)
{
	struct card_layout *layout = &card->firmware->layout;
	const struct mfhca_init_hca *in = command->in;
	__u32 log_pages = MFHCA_GET(in, ARBEL_INIT_LOG_UARC_PAGES);
	int status;

	if (log_pages >= 32 - MFHCA_PAGE_SHIFT)
		return MFHCA_STATUS_OVER_LIMIT;
	status = ih_open(card, in);
	if (status != MFHCA_STATUS_OK)
		return status;
	layout->uar_contexts = TABLE_BASE(card, in, ARBEL_INIT_UARC_BASE);
	layout->uar_context_size = MFHCA_PAGE_SIZE << log_pages;
	layout->uars = 1U << MFHCA_GET(in, MFHCA_INIT_LOG_UARS);
	return MFHCA_STATUS_OK;
}

static bool write_register(struct card *card, __u64 offset, __u32 value)
{
	struct card_eq *eqs = card->firmware->eqs;
	__u64 number = (offset - REG_EQ_CONSUMER) / ARBEL_EQ_CONSUMER_STRIDE;

	if (offset == REG_EQ_ARM + ARBEL_EQ_ARM_LOW) {
		for (; value; value &= value - 1)
			eq_arm(card, &eqs[__builtin_ctz(value)]);
		return true;
	}
	if (number >= ARRAY_SIZE(card->firmware->eqs) ||
	    offset % ARBEL_EQ_CONSUMER_STRIDE)
		return false;
	eq_set_consumer(&eqs[number], value);
	return true;
}

static bool ref_db_record(struct card *card, struct card_icm_refs *icm_refs,
			  __u32 uar, __u32 index, __u64 *bus)
{
	const struct card_layout *layout = &card->firmware->layout;
	__u64 offset = (__u64)index * sizeof(struct arbel_record);

	if (uar >= layout->uars || offset >= layout->uar_context_size) {
		card_violation(card, "UAR %u has no doorbell record %u", uar,
			       index);
		return false;
	}
	offset += layout->uar_contexts + (__u64)uar * layout->uar_context_size;
	return icm_ref(card, icm_refs, offset, sizeof(struct arbel_record),
		       "a doorbell record") &&
	       icm_translate(card, offset, sizeof(struct arbel_record), bus);
}

static int read_eq(struct card *card, const struct mfhca_eqc *context,
		   struct card_eq *eq)
{
	eq->index_mask = ~0U;
	return ih_read_eq(card, context, eq, MFHCA_GET(context, ARBEL_EQC_PD));
}

static int read_cq(struct card *card, const struct mfhca_cqc *context,
		   struct card_cq *cq)
{
	int status = ih_read_cq(card, context, cq);

	if (status != MFHCA_STATUS_OK)
		return status;
	cq->ring.db_record_tag =
		arbel_record_tag(ARBEL_RECORD_CQ_CONSUMER, cq->number);
	if (!ref_db_record(card, &cq->icm_refs, cq->uar,
			   MFHCA_GET(context, ARBEL_CQC_CONSUMER_RECORD),
			   &cq->ring.db_record) ||
	    !ref_db_record(card, &cq->icm_refs, cq->uar,
			   MFHCA_GET(context, ARBEL_CQC_ARM_RECORD),
			   &cq->arm_db_record))
		return MFHCA_STATUS_INTERNAL;
	return MFHCA_STATUS_OK;
}

static int read_srq(struct card *card, const void *mailbox,
		    struct card_srq *srq)
{
	const struct arbel_srqc *context = mailbox;
	struct card_ring *ring = &srq->ring;

	srq->pd = MFHCA_GET(context, ARBEL_SRQC_PD);
	srq->uar = MFHCA_GET(context, ARBEL_SRQC_UAR);
	srq->limit = MFHCA_GET(context, ARBEL_SRQC_LIMIT);
	ring->log_size = MFHCA_GET(context, ARBEL_SRQC_LOG_SIZE);
	ring->log_stride =
		MFHCA_GET(context, ARBEL_SRQC_LOG_UNITS) + CARD_LOG_WQE_UNIT;
	ring->db_record_tag = arbel_record_tag(ARBEL_RECORD_SRQ, srq->number);
	if (MFHCA_GET(context, ARBEL_SRQC_NUMBER) != srq->number ||
	    !work_ring_is_valid(ring, IH_MIN_WQE_SHIFT) ||
	    !ring_place(card, ring, srq->pd,
			MFHCA_GET(context, ARBEL_SRQC_LKEY),
			MFHCA_GET64(context, ARBEL_SRQC_START),
			MFHCA_ACCESS_LOCAL_READ) ||
	    !ring_fits(card, ring))
		return MFHCA_STATUS_BAD_PARAM;
	if (!ref_db_record(card, &srq->icm_refs, srq->uar,
			   MFHCA_GET(context, ARBEL_SRQC_RECORD),
			   &ring->db_record))
		return MFHCA_STATUS_INTERNAL;
	return MFHCA_STATUS_OK;
}

static void write_srq_limit(void *context, __u16 limit)
{
	MFHCA_SET((struct arbel_srqc *)context, ARBEL_SRQC_LIMIT, limit);
}

static int read_qp(struct card *card, const struct mfhca_qpc *context,
		   struct card_qp *qp, struct card_qp_config *config)
{
	struct card_ring *sq = &config->sq, *rq = &config->rq;
	int status;

	qp_read_sizes(context, config);
	if (!work_ring_is_valid(sq, IH_MIN_WQE_SHIFT) ||
	    (!config->has_srq && !work_ring_is_valid(rq, IH_MIN_WQE_SHIFT)))
		return MFHCA_STATUS_BAD_PARAM;
	status = ih_read_qp(card, context, qp, config,
			    MFHCA_GET(context, ARBEL_QPC_SQ_START),
			    MFHCA_GET(context, ARBEL_QPC_RQ_START));
	if (status != MFHCA_STATUS_OK)
		return status;

	sq->db_record_tag = arbel_record_tag(ARBEL_RECORD_SEND, config->number);
	rq->db_record_tag =
		arbel_record_tag(ARBEL_RECORD_RECEIVE, config->number);
	if (!ref_db_record(card, &qp->icm_refs, config->uar,
			   MFHCA_GET(context, ARBEL_QPC_SEND_RECORD),
			   &sq->db_record) ||
	    (!config->has_srq &&
	     !ref_db_record(card, &qp->icm_refs, config->uar,
			    MFHCA_GET(context, ARBEL_QPC_RECEIVE_RECORD),
			    &rq->db_record)))
		return MFHCA_STATUS_INTERNAL;
	return MFHCA_STATUS_OK;
}

static const struct card_contexts arbel_contexts = {
	IH_CONTEXTS,
	.read_eq = read_eq,
	.read_cq = read_cq,
	.read_srq = read_srq,
	.write_srq_limit = write_srq_limit,
	.srq_size = sizeof(struct arbel_srqc),
	.read_qp = read_qp,
};

static const struct card_handler handlers[] = {
	COMMAND(QUERY_FW, query_firmware, WHEN(OFF, OPEN), OUT(mfhca_fw)),
	COMMAND(ENABLE_LAM, enable_card_memory, WHEN(OFF, OFF)),
	COMMAND(QUERY_DEV_LIM, query_limits, WHEN(RUNNING, OPEN),
		OUT(mfhca_dev_lim)),
	COMMAND(INIT_HCA, init_hca, WHEN(SIZED, SIZED), IN(mfhca_init_hca)),
	SRQ_COMMANDS(arbel_srqc),
	{},
};

static const struct card_icm_table icm_tables[] = {
	ICM_TABLE("qp", MFHCA_INIT_QPC_BASE),
	ICM_TABLE("eqp", IH_INIT_EQPC_BASE),
	ICM_TABLE("rdb", MFHCA_INIT_RDB_BASE),
	ICM_TABLE("srq", MFHCA_INIT_SRQC_BASE),
	ICM_TABLE("cq", MFHCA_INIT_CQC_BASE),
	ICM_TABLE("eq", MFHCA_INIT_EQC_BASE),
	ICM_TABLE("mpt", MFHCA_INIT_MPT_BASE),
	ICM_TABLE("mtt", MFHCA_INIT_MTT_BASE),
	ICM_TABLE("mgm", MFHCA_INIT_MGM_BASE),
	ICM_TABLE("records", ARBEL_INIT_UARC_BASE),
	ICM_TABLE("eec", IH_INIT_EEC_BASE),
	ICM_TABLE("eeec", IH_INIT_EEEC_BASE),
	{},
};

const struct card_firmware_image card_arbel_firmware = {
	.chip = &card_arbel,
	.contexts = &arbel_contexts,
	.handlers = { handlers, ih_handlers, icm_handlers },
	.icm_tables = icm_tables,
	.board = "MFHCA_ARBEL",
	.major = 5,
	.minor = 3,
	.log_qps = IH_LOG_QPS,
	.log_cqes = IH_LOG_CQES,
	.mtu = CARD_MTU_2048,
	.speed = CARD_DDR,
	.write = write_register,
};
