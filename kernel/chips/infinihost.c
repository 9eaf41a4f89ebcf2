// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What Tavor and Arbel do alike, but for QPs. */
#include "chips/infinihost.h"

#define MESSAGE_SHIFT 31

int mfhca_ih_query_limits(struct mfhca_dev *dev, struct mfhca_dev_lim *box)
{
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_table_layout *tables = limits->resources;
	int err = mfhca_query_limits(dev, box);

	if (err)
		return err;
	tables[MFHCA_EQC].entries =
		min_t(u32, tables[MFHCA_EQC].entries, IH_EQS);
	tables[MFHCA_EQPC].entry_size = MFHCA_GET(box, IH_LIM_EQPC_SIZE);
	tables[MFHCA_UAR_SCRATCH].entry_size =
		MFHCA_GET(box, IH_LIM_UAR_SCRATCH_SIZE);
	limits->completion_vectors = 1;
	limits->cqe_size = sizeof(struct ih_cqe);
	limits->message_shift = MESSAGE_SHIFT;

	limits->gids =
		min_t(u32, MFHCA_LIMIT(box, IH_LIM_LOG_GIDS), IH_GIDS_PER_PORT);
	limits->pkeys = MFHCA_LIMIT(box, IH_LIM_LOG_PKEYS);
	limits->mtu = MFHCA_GET(box, IH_LIM_MTU);
	limits->port_width = MFHCA_GET(box, IH_LIM_PORT_WIDTH);
	limits->vl_cap = MFHCA_GET(box, IH_LIM_VL_CAP);
	/* Old firmware leaves this out, and has the first two codes. */
	limits->rates = limits->rates ?: BIT(0) | BIT(1);
	return 0;
}

void mfhca_ih_encode_hca(const struct mfhca_dev *dev,
			 struct mfhca_init_hca *box)
{
	const struct mfhca_table_layout *tables = dev->limits.resources;

	mfhca_encode_hca(dev, box);
	MFHCA_SET64(box, IH_INIT_EQPC_BASE, tables[MFHCA_EQPC].base);
	MFHCA_SET64(box, IH_INIT_EEC_BASE, tables[MFHCA_EEC].base);
	MFHCA_SET64(box, IH_INIT_EEEC_BASE, tables[MFHCA_EEEC].base);
	MFHCA_SET(box, IH_INIT_MGM_HASH_SIZE, tables[MFHCA_MGM].entries / 2);
	MFHCA_SET64(box, IH_INIT_UAR_SCRATCH_BASE,
		    tables[MFHCA_UAR_SCRATCH].base);
}

void mfhca_ih_disable(struct mfhca_dev *dev)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_SYS_DIS };

	if (dev->card_memory_enabled)
		mfhca_cmd_reclaim(dev, &cmd);
}

int mfhca_ih_open_port(struct mfhca_dev *dev, u32 port)
{
	struct ih_init_port box = {};

	MFHCA_SET(&box, IH_PORT_MTU, dev->limits.mtu);
	MFHCA_SET(&box, IH_PORT_WIDTH, dev->limits.port_width);
	MFHCA_SET(&box, IH_PORT_VL_CAP, dev->limits.vl_cap);
	MFHCA_SET(&box, IH_PORT_GIDS, dev->limits.gids);
	MFHCA_SET(&box, IH_PORT_PKEYS, dev->limits.pkeys);
	return mfhca_cmd_write(dev, MFHCA_CMD_INIT_IB, port, &box, sizeof(box));
}

void mfhca_ih_encode_mr(const struct mfhca_dev *dev, const struct mfhca_mr *mr,
			void *context)
{
	struct mfhca_mpt *mpt = context;

	mfhca_encode_mpt(mr, dev->limits.resources[MFHCA_MTT].base, mpt);
	MFHCA_SET(mpt, IH_MPT_LOG_PAGES, mr->mtt.page_shift - MFHCA_PAGE_SHIFT);
}

void mfhca_ih_seal_group(struct mfhca_mgm *mgm, u32 members)
{
	while (members--)
		mgm->members[members] |= cpu_to_be32(MFHCA_MGM_VALID);
}

void mfhca_ih_prepare_eq(struct mfhca_eq *eq)
{
	u32 i;

	for (i = 0; i < eq->entries; i++)
		MFHCA_SET(mfhca_eq_entry(eq, i), MFHCA_EQE_OWNER, 1);
}

void mfhca_ih_encode_eq(const struct mfhca_eq *eq, struct mfhca_eqc *eqc)
{
	MFHCA_SET(eqc, IH_EQC_DEVICE_OWNS, 1);
	MFHCA_SET(eqc, IH_EQC_TRANSLATED, 1);
	MFHCA_SET(eqc, MFHCA_EQC_ARMED, 1);
	MFHCA_SET(eqc, MFHCA_EQC_LOG_SIZE, ilog2(eq->entries));
	MFHCA_SET(eqc, MFHCA_EQC_INTERRUPT,
		  eq->dev->uses_intx ? eq->dev->identity.intx_pin :
				       IH_EQ_MSIX_BASE + eq->vector);
	MFHCA_SET(eqc, IH_EQC_LKEY, eq->ring.mr->ib.lkey);
}

bool mfhca_ih_take_event(struct mfhca_eq *eq, struct mfhca_eqe *copy)
{
	struct mfhca_eqe *eqe = mfhca_eq_entry(eq, eq->consumer);
	const size_t last = ARRAY_SIZE(eqe->words) - 1;

	copy->words[last] = READ_ONCE(eqe->words[last]);
	if (MFHCA_GET(copy, MFHCA_EQE_OWNER))
		return false;
	/* Read the owner bit, which the device writes last, before the rest. */
	dma_rmb();
	*copy = *eqe;
	MFHCA_SET(copy, MFHCA_EQE_OWNER, 1);
	/* Read the entry before writing the owner bit that gives it back. */
	mb();
	WRITE_ONCE(eqe->words[last], copy->words[last]);
	return true;
}

void mfhca_ih_prepare_cq(struct mfhca_cq *cq)
{
	int i;

	for (i = 0; i <= cq->ib.cqe; i++) {
		struct ih_cqe *cqe =
			mfhca_buf_at(&cq->queue.ring.buf, i * sizeof(*cqe));

		cqe->owner = IH_CQE_DEVICE_OWNS;
	}
}

void mfhca_ih_encode_resize(const struct mfhca_ring *ring, u32 entries,
			    void *context)
{
	struct mfhca_cqc *cqc = context;

	MFHCA_SET(cqc, MFHCA_CQC_LOG_SIZE, ilog2(entries));
	MFHCA_SET(cqc, IH_CQC_LKEY, ring->mr->ib.lkey);
}

void mfhca_ih_encode_cq(const struct mfhca_dev *dev, const struct mfhca_cq *cq,
			void *context)
{
	const struct mfhca_queue *queue = &cq->queue;
	struct mfhca_cqc *cqc = context;

	mfhca_ih_encode_resize(&queue->ring, cq->ib.cqe + 1, cqc);
	MFHCA_SET(cqc, IH_CQC_TRANSLATED, 1);
	MFHCA_SET(cqc, IH_CQC_NUMBER, queue->object.number);
	MFHCA_SET(cqc, MFHCA_CQC_UAR, queue->uar->index);
	MFHCA_SET(cqc, IH_CQC_PD, queue->pdn);
	MFHCA_SET(cqc, MFHCA_CQC_EQ, mfhca_completion_eqn(dev, cq->vector));
	MFHCA_SET(cqc, IH_CQC_ERROR_EQ, mfhca_async_eqn(dev));
}

void mfhca_ih_encode_av(const struct mfhca_dev *dev, const struct mfhca_pd *pd,
			const struct rdma_ah_attr *attr, struct mfhca_av *av)
{
	mfhca_encode_av(dev, pd, attr, av);
	MFHCA_SET(av, MFHCA_AV_MAX_MESSAGE, MFHCA_MAX(MFHCA_AV_MAX_MESSAGE));
	if (attr->ah_flags & IB_AH_GRH)
		MFHCA_SET(av, MFHCA_AV_GID_INDEX,
			  (attr->port_num - 1) * IH_GIDS_PER_PORT +
				  attr->grh.sgid_index);
	else
		MFHCA_SET(av, MFHCA_AV_DGID_LAST_WORD, 2);
}
