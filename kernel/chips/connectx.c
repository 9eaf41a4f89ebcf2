// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX-3: the operations, and the small contexts. */
#include <linux/io.h>
#include <rdma/ib_umem.h>

#include "chips/connectx.h"
#include "core/extensions.h"

/* The bits above these name the function that a PD belongs to. */
#define PDN_MASK MFHCA_BITS(16, 0)
/* The firmware sets aside twice as many as two ports use. */
#define SPECIAL_QP_RUN 8

enum {
	ASYNC_AND_COMMAND_EQ,
	FIRST_COMPLETION_EQ
};

static void allow_invalidation(struct mfhca_mpt *mpt)
{
	MFHCA_SET(mpt, CX_MPT_LOCAL_INVALIDATE, 1);
	MFHCA_SET(mpt, CX_MPT_REMOTE_INVALIDATE, 1);
}

static void cx_encode_mr(const struct mfhca_dev *dev, const struct mfhca_mr *mr,
			 void *context)
{
	struct mfhca_mpt *mpt = context;

	mfhca_encode_mpt(mr, 0, mpt);
	allow_invalidation(mpt);
	MFHCA_SET(mpt, CX_MPT_MAY_BIND, !!(mr->ib_access & IB_ACCESS_MW_BIND));
	MFHCA_SET(mpt, CX_MPT_FLUSH_TYPES,
		  mfhca_flush_types(dev, mr->ib_access));
	MFHCA_SET(mpt, CX_MPT_PAGE_SHIFT, mr->mtt.page_shift);
	if (mr->on_demand_bus) {
		MFHCA_SET(mpt, CX_MPT_ON_DEMAND, 1);
		MFHCA_SET64(mpt, CX_MPT_BUS_ADDRESS, mr->on_demand_bus);
		/* An implicit region ends where the address space does. */
		MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, mr->umem->length);
	}
	if (!mr->max_pages)
		return;
	MFHCA_SET(mpt, MFHCA_MPT_STATUS, CX_MPT_FREE);
	MFHCA_SET(mpt, CX_MPT_FAST, 1);
	MFHCA_SET(mpt, CX_MPT_MAY_OPEN_REMOTE, 1);
	MFHCA_SET(mpt, CX_MPT_MTT_ENTRIES, roundup_pow_of_two(mr->max_pages));
}

static void cx_encode_mw(const struct mfhca_mw *mw, void *context)
{
	struct mfhca_mpt *mpt = context;

	MFHCA_SET(mpt, MFHCA_MPT_INDEX, mw->object.number);
	MFHCA_SET(mpt, MFHCA_MPT_PD, to_mfhca_pd(mw->ib.pd)->number);
	if (mw->ib.type != IB_MW_TYPE_2)
		return;
	MFHCA_SET(mpt, MFHCA_MPT_STATUS, CX_MPT_FREE);
	MFHCA_SET(mpt, CX_MPT_BINDS_TO_QP, 1);
	allow_invalidation(mpt);
}

static void cx_seal_group(struct mfhca_mgm *mgm, u32 members)
{
	mgm->count = cpu_to_be32(mfhca_pack(CX_MGM_COUNT, members));
}

static void cx_encode_eq(const struct mfhca_eq *eq, void *context)
{
	struct mfhca_eqc *eqc = context;

	MFHCA_SET(eqc, MFHCA_EQC_NATIVE, 1);
	MFHCA_SET(eqc, MFHCA_EQC_ARMED, 1);
	MFHCA_SET(eqc, MFHCA_EQC_LOG_SIZE, ilog2(eq->entries));
	MFHCA_SET(eqc, MFHCA_EQC_INTERRUPT,
		  eq->dev->uses_intx ? 0 : eq->vector);
	cx_encode_pages(&eq->ring, MFHCA_AT(eqc, CX_EQC_PAGES));
}

/* The owner bit of a new entry is the parity of the lap. */
static bool cx_take_event(struct mfhca_eq *eq, struct mfhca_eqe *copy)
{
	const struct mfhca_eqe *eqe = mfhca_eq_entry(eq, eq->consumer);
	const size_t last = ARRAY_SIZE(eqe->words) - 1;

	copy->words[last] = READ_ONCE(eqe->words[last]);
	if (MFHCA_GET(copy, MFHCA_EQE_OWNER) != !!(eq->consumer & eq->entries))
		return false;
	/* Read the owner bit, which the device writes last, before the rest. */
	dma_rmb();
	*copy = *eqe;
	return true;
}

static void cx_update_eq(struct mfhca_eq *eq, bool arm)
{
	size_t offset = eq->number / CX_EQS_PER_UAR * MFHCA_PAGE_SIZE +
			CX_EQ_DOORBELL +
			eq->number % CX_EQS_PER_UAR * CX_EQ_DOORBELL_STRIDE;

	/* Read the entries before writing the index that gives them back. */
	mb();
	iowrite32be((eq->consumer & CX_EQ_CONSUMER) |
			    mfhca_pack(CX_EQ_ARM, arm),
		    eq->dev->uar_pages + offset);
}

static void cx_encode_resize(const struct mfhca_ring *ring, u32 entries,
			     void *context)
{
	struct mfhca_cqc *cqc = context;

	MFHCA_SET(cqc, MFHCA_CQC_LOG_SIZE, ilog2(entries));
	cx_encode_pages(ring, MFHCA_AT(cqc, CX_CQC_PAGES));
}

static void cx_encode_cq(const struct mfhca_dev *dev, const struct mfhca_cq *cq,
			 void *context)
{
	const struct mfhca_queue *queue = &cq->queue;
	struct mfhca_cqc *cqc = context;

	cx_encode_resize(&queue->ring, cq->ib.cqe + 1, cqc);
	MFHCA_SET(cqc, CX_CQC_TIMESTAMPS, cq->timestamps);
	MFHCA_SET(cqc, MFHCA_CQC_UAR, queue->uar->index);
	MFHCA_SET(cqc, MFHCA_CQC_EQ, mfhca_completion_eqn(dev, cq->vector));
	MFHCA_SET64(cqc, CX_CQC_RECORD,
		    queue->records[MFHCA_CQ_CONSUMER_RECORD].bus);
}

static void cx_encode_moderation(u16 count, u16 period, void *context)
{
	struct mfhca_cqc *cqc = context;

	MFHCA_SET(cqc, CX_CQC_MAX_COUNT, count);
	MFHCA_SET(cqc, CX_CQC_PERIOD, period);
}

static struct mfhca_queue_layout cx_lay_out_srq(u32 requests, u32 sges,
						bool kernel)
{
	return cx_srq_layout(requests, sges);
}

static void cx_encode_srq(const struct mfhca_dev *dev,
			  const struct mfhca_srq *srq, void *context)
{
	const struct mfhca_queue *queue = &srq->queue;
	struct cx_srqc *srqc = context;

	MFHCA_SET(srqc, CX_SRQC_NUMBER, queue->object.number);
	MFHCA_SET(srqc, CX_SRQC_LOG_SIZE, ilog2(srq->layout.entries));
	MFHCA_SET(srqc, CX_SRQC_LOG_UNITS, mfhca_log_units(&srq->layout));
	MFHCA_SET(srqc, CX_SRQC_PD, queue->pdn);
	MFHCA_SET64(srqc, CX_SRQC_RECORD, queue->records[MFHCA_SRQ_RECORD].bus);
	cx_encode_pages(&queue->ring, MFHCA_AT(srqc, CX_SRQC_PAGES));
	/* A basic SRQ is in a domain that no target can have. */
	MFHCA_SET(srqc, CX_SRQC_XRCD,
		  srq->xrcd ? srq->xrcd->number : dev->limits.reserved_xrcds);
	if (srq->cq)
		MFHCA_SET(srqc, CX_SRQC_CQ, srq->cq->queue.object.number);
}

static u32 cx_decode_srq_limit(const void *context)
{
	const struct cx_srqc *srqc = context;

	return MFHCA_GET(srqc, CX_SRQC_LIMIT);
}

/* A rate that the chip lacks becomes the nearest lower code that it has. */
static u32 cx_encode_rate(const struct mfhca_dev *dev, u32 port,
			  enum ib_rate rate)
{
	const u32 slowest = IB_RATE_2_5_GBPS + CX_RATE_OFFSET;
	u32 code =
		min_t(u32, rate + CX_RATE_OFFSET, MFHCA_MAX(MFHCA_PATH_RATE));

	if (code < slowest)
		return 0;
	while (code > slowest && !(dev->limits.rates & BIT(code)))
		code--;
	return code;
}

static enum ib_rate cx_decode_rate(const struct mfhca_dev *dev, u32 port,
				   u32 code)
{
	return code > CX_RATE_OFFSET ? code - CX_RATE_OFFSET :
				       IB_RATE_PORT_CURRENT;
}

const struct mfhca_chip mfhca_connectx = {
	.name = "MT4099",
	.pci_device = MFHCA_PCI_CONNECTX,
	.qpn_mask = CX_QPN_XRC - 1,
	.pdn_mask = PDN_MASK,
	.special_qp_run = SPECIAL_QP_RUN,
	.toggles_commands = true,
	.hw2sw_modifier = MFHCA_OPMOD_NO_OUTPUT,
	.resize_modifier = CX_OPMOD_RESIZE,
	.reset_modifier = MFHCA_OPMOD_ANY_STATE,
	.answers_vendor_smps = true,
	.has_congestion_agent = true,
	.maps_lanes = true,
	.has_error_flag = true,
	.async_eq = ASYNC_AND_COMMAND_EQ,
	.command_eq = ASYNC_AND_COMMAND_EQ,
	.completion_eq = FIRST_COMPLETION_EQ,
	.rings = &mfhca_rings_by_address,
	.records = &mfhca_records_by_address,

	.claim = mfhca_cx_claim,
	.unclaim = mfhca_cx_unclaim,
	.start = mfhca_cx_start,
	.stop = mfhca_stop_memfree,
	.set_up_port = mfhca_cx_set_up_port,
	.open_port = mfhca_cx_open_port,
	.describe_node = mfhca_cx_describe_node,
	.query_link = mfhca_cx_query_link,
	.set_gids = mfhca_cx_set_gids,

	.write_mtt = mfhca_write_mtt_in_icm,
	.number_to_key = mfhca_index_to_key,
	.key_to_number = mfhca_key_to_index,
	.encode_mr = cx_encode_mr,
	.encode_mw = cx_encode_mw,
	.seal_group = cx_seal_group,

	.encode_eq = cx_encode_eq,
	.take_event = cx_take_event,
	.update_eq = cx_update_eq,
	.clear_intx = mfhca_clear_intx,
	.choose_events = mfhca_cx_choose_events,
	.handle_event = mfhca_cx_handle_event,
	.follow_up = mfhca_cx_follow_up,

	.encode_cq = cx_encode_cq,
	.encode_resize = cx_encode_resize,
	.encode_moderation = cx_encode_moderation,

	.lay_out_srq = cx_lay_out_srq,
	.encode_srq = cx_encode_srq,
	.decode_srq_limit = cx_decode_srq_limit,

	.inline_in = cx_inline_in,
	.lay_out_qp = mfhca_cx_lay_out_qp,
	.prepare_target = mfhca_cx_prepare_target,
	.encode_qp = mfhca_cx_encode_qp,
	.decode_qp = mfhca_cx_decode_qp,

	.encode_rate = cx_encode_rate,
	.decode_rate = cx_decode_rate,
	.encode_av = mfhca_encode_av,
	.decode_av = mfhca_decode_av,
};
