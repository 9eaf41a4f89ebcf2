// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* InfiniHost, which keeps its firmware and its tables in memory of its own. */
#include <linux/io.h>
#include <linux/slab.h>

#include "chips/infinihost.h"

/* With no more than these, the default profile fits a card of 128 MiB. */
#define FRUGAL_READS 4
#define FRUGAL_MPTS  (1 << 17)

#define SPARE_AVS (1 << 15)

/* The tables go from the start of card memory up to the firmware. */
static int find_memory(struct mfhca_dev *dev, bool *is_visible)
{
	struct tavor_memory memory;
	struct mfhca_fw fw;
	u64 start, end;
	int err;

	err = mfhca_query_firmware(dev, &fw);
	if (!err)
		err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_DDR, 0, &memory,
				     sizeof(memory));
	if (err)
		return err;
	start = MFHCA_GET64(&memory, TAVOR_MEMORY_START);
	end = MFHCA_GET64(&fw, TAVOR_FW_START);
	if (end <= start) {
		dev_err(&dev->pdev->dev,
			"the firmware leaves no memory for tables\n");
		return -ENODEV;
	}
	*is_visible = !MFHCA_GET(&memory, TAVOR_MEMORY_HIDDEN) &&
		      end - start <=
			      pci_resource_len(dev->pdev, MFHCA_BAR_MEMORY);
	dev->limits.icm_base = start;
	dev->limits.icm_size = end - start;
	return 0;
}

static int find_limits(struct mfhca_dev *dev, bool frugal)
{
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_table_layout *mpts = &limits->resources[MFHCA_MPT];
	struct mfhca_dev_lim box;
	int err;

	err = mfhca_ih_query_limits(dev, &box);
	if (err)
		return err;
	/* A chain needs a spare WQE, and an SRQ's stride must fit one. */
	limits->qp_entries--;
	limits->srq_sges = rounddown_pow_of_two(limits->wqe_size ?: 1) /
				   sizeof(struct mfhca_data_seg) -
			   1;
	limits->resources[MFHCA_AVS] = (struct mfhca_table_layout){
		.entry_size = sizeof(struct mfhca_av),
		.entries = SPARE_AVS,
	};
	if (frugal) {
		limits->reads_served =
			min_t(u32, limits->reads_served, FRUGAL_READS);
		mpts->entries = min_t(u32, mpts->entries, FRUGAL_MPTS);
	}
	return mfhca_settle_limits(dev, &box);
}

static int map_mtt(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *mtts =
		&dev->limits.resources[MFHCA_MTT];
	u64 offset = mtts->base &
		     (pci_resource_len(dev->pdev, MFHCA_BAR_MEMORY) - 1);

	dev->mtt_window =
		pci_iomap_range(dev->pdev, MFHCA_BAR_MEMORY, offset,
				(size_t)mtts->entries * mtts->entry_size);
	return dev->mtt_window ? 0 : -ENOMEM;
}

static void unmap_mtt(struct mfhca_dev *dev)
{
	if (dev->mtt_window)
		pci_iounmap(dev->pdev, dev->mtt_window);
}

static int open_hca(struct mfhca_dev *dev, bool is_visible)
{
	struct mfhca_init_hca box = {};
	int err = is_visible ? map_mtt(dev) : 0;

	if (err)
		return err;
	mfhca_ih_encode_hca(dev, &box);
	err = mfhca_open_hca(dev, &box);
	if (err)
		unmap_mtt(dev);
	return err;
}

static int tavor_start(struct mfhca_dev *dev)
{
	struct mfhca_cmd enable = { .opcode = MFHCA_CMD_SYS_EN };
	bool is_visible = false;
	int err;

	err = mfhca_cmd_run(dev, &enable);
	if (err)
		return err;
	dev->card_memory_enabled = true;
	dev->intx_clear = dev->registers + TAVOR_REG_CLEAR_INT;
	err = find_memory(dev, &is_visible) ?: find_limits(dev, false);
	if (err == -ENOMEM)
		err = find_limits(dev, true);
	err = err ?: open_hca(dev, is_visible);
	if (err)
		mfhca_ih_disable(dev);
	return err;
}

static void tavor_stop(struct mfhca_dev *dev)
{
	mfhca_close_hca(dev);
	unmap_mtt(dev);
	mfhca_ih_disable(dev);
}

/* As in ib_mthca, entries go in pairs. A segment has room for an odd one. */
static int write_mtt_by_command(struct mfhca_dev *dev, u64 first,
				const __be64 *entries, u32 count)
{
	struct tavor_mtt_mailbox *box = kzalloc(sizeof(*box), GFP_KERNEL);
	int err;

	if (!box)
		return -ENOMEM;
	box->address = cpu_to_be64(dev->limits.resources[MFHCA_MTT].base +
				   first * sizeof(*entries));
	memcpy(box->entries, entries, count * sizeof(*entries));
	err = mfhca_cmd_write(dev, MFHCA_CMD_WRITE_MTT, ALIGN(count, 2), box,
			      sizeof(*box));
	kfree(box);
	return err;
}

static int tavor_write_mtt(struct mfhca_dev *dev, u64 first,
			   const __be64 *entries, u32 count)
{
	u32 i;

	if (!dev->mtt_window)
		return write_mtt_by_command(dev, first, entries, count);
	for (i = 0; i < count; i++)
		writeq(swab64(be64_to_cpu(entries[i])),
		       dev->mtt_window + (first + i) * sizeof(*entries));
	return 0;
}

/* A region's key is its number. */
static u32 unchanged(u32 number)
{
	return number;
}

static void tavor_encode_eq(const struct mfhca_eq *eq, void *context)
{
	struct mfhca_eqc *eqc = context;

	mfhca_ih_encode_eq(eq, eqc);
	MFHCA_SET(eqc, TAVOR_EQC_UAR, eq->dev->uar.index);
	MFHCA_SET(eqc, TAVOR_EQC_PD, eq->ring.mr->pdn);
}

/* One store, which the accessor orders after the stores to owner bits. */
static void ring_eq(struct mfhca_eq *eq, enum tavor_eq_command command,
		    u32 parameter)
{
	u64 word = mfhca_pack(TAVOR_EQ_COMMAND, command) |
		   mfhca_pack(TAVOR_EQ_NUMBER, eq->number);

	writeq(swab64(word << 32 | parameter),
	       eq->dev->doorbells + TAVOR_EQ_DOORBELL);
}

/* A CQ that has fired cannot be armed again until its event is acknowledged. */
static bool tavor_take_event(struct mfhca_eq *eq, struct mfhca_eqe *copy)
{
	if (!mfhca_ih_take_event(eq, copy))
		return false;
	if (MFHCA_GET(copy, MFHCA_EQE_TYPE) == MFHCA_EVENT_COMPLETION)
		ring_eq(eq, TAVOR_EQ_DISARM_CQ,
			MFHCA_GET(copy, MFHCA_EQE_NUMBER));
	return true;
}

static void tavor_update_eq(struct mfhca_eq *eq, bool arm)
{
	ring_eq(eq, TAVOR_EQ_SET_CONSUMER, eq->consumer & (eq->entries - 1));
	if (arm)
		ring_eq(eq, TAVOR_EQ_ARM, 0);
}

static void tavor_clear_intx(struct mfhca_dev *dev)
{
	void __iomem *low_words = dev->registers + sizeof(__be32);

	mfhca_clear_intx(dev);
	iowrite32be(ioread32be(low_words + TAVOR_REG_EQ_CAUSE),
		    low_words + TAVOR_REG_EQ_CLEAR_CAUSE);
}

/*
 * The device follows links, so a process lays out its rings as it likes. All
 * that the kernel knows is the least that they can take up.
 */
static void tighten(struct mfhca_queue_layout *layout, u32 requests, u32 spare)
{
	layout->capacity = requests;
	layout->entries = requests + spare;
}

static struct mfhca_queue_layout tavor_lay_out_srq(u32 requests, u32 sges,
						   bool kernel)
{
	struct mfhca_queue_layout layout = arbel_srq_layout(requests, sges);

	if (!kernel)
		tighten(&layout, requests, 1);
	return layout;
}

static void tavor_encode_srq(const struct mfhca_dev *dev,
			     const struct mfhca_srq *srq, void *context)
{
	struct tavor_srqc *srqc = context;

	MFHCA_SET(srqc, TAVOR_SRQC_UNITS, 1U << mfhca_log_units(&srq->layout));
	MFHCA_SET(srqc, TAVOR_SRQC_PD, srq->queue.pdn);
	MFHCA_SET(srqc, TAVOR_SRQC_LKEY, srq->queue.ring.mr->ib.lkey);
	MFHCA_SET(srqc, TAVOR_SRQC_UAR, srq->queue.uar->index);
}

static u32 tavor_decode_srq_limit(const void *context)
{
	const struct tavor_srqc *srqc = context;

	return MFHCA_GET(srqc, TAVOR_SRQC_LIMIT);
}

static int tavor_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			    const struct ib_qp_cap *wanted,
			    const struct mfhca_user_queue *user)
{
	qp->rq = tavor_rq_layout(wanted->max_recv_wr, wanted->max_recv_sge);
	if (user)
		tighten(&qp->rq, wanted->max_recv_wr, 0);
	qp->sq = tavor_sq_layout(&qp->rq, qp->transport, wanted->max_send_wr,
				 wanted->max_send_sge, wanted->max_inline_data);
	if (user)
		tighten(&qp->sq, wanted->max_send_wr, 0);
	mfhca_ih_fit_caps(dev, qp, wanted);
	return 0;
}

static void tavor_encode_qp(const struct mfhca_dev *dev,
			    const struct mfhca_qp *qp,
			    const struct mfhca_transition *transition,
			    void *context)
{
	struct mfhca_qp_mailbox *box = context;
	u32 schedule = mfhca_ih_encode_qp(dev, qp, transition, box);

	MFHCA_SET(&box->context, TAVOR_QPC_SCHEDULE, schedule);
}

static const enum ib_rate rates[] = {
	[TAVOR_RATE_1X] = IB_RATE_2_5_GBPS,
	[TAVOR_RATE_4X] = IB_RATE_10_GBPS,
	[TAVOR_RATE_1X_DDR] = IB_RATE_5_GBPS,
};

/* A rate below the port's that the chip lacks becomes the slowest. */
static u32 tavor_encode_rate(const struct mfhca_dev *dev, u32 port,
			     enum ib_rate rate)
{
	int wanted = ib_rate_to_mult(rate);
	u32 code = ARRAY_SIZE(rates) - 1;

	if (wanted <= 0 || (u32)wanted >= READ_ONCE(dev->port_rates[port - 1]))
		return TAVOR_RATE_FULL;
	while (code > TAVOR_RATE_1X &&
	       (rates[code] != rate || !(dev->limits.rates & BIT(code))))
		code--;
	return code;
}

static enum ib_rate tavor_decode_rate(const struct mfhca_dev *dev, u32 port,
				      u32 code)
{
	if (code != TAVOR_RATE_FULL && code < ARRAY_SIZE(rates))
		return rates[code];
	return mult_to_ib_rate(READ_ONCE(dev->port_rates[port - 1]));
}

const struct mfhca_chip mfhca_tavor = {
	MFHCA_INFINIHOST_OPS,
	.name = "MT23108",
	.pci_device = MFHCA_PCI_TAVOR,
	.reads_address_vectors = true,
	.start = tavor_start,
	.stop = tavor_stop,

	.write_mtt = tavor_write_mtt,
	.number_to_key = unchanged,
	.key_to_number = unchanged,

	.encode_eq = tavor_encode_eq,
	.take_event = tavor_take_event,
	.update_eq = tavor_update_eq,
	.clear_intx = tavor_clear_intx,

	.encode_cq = mfhca_ih_encode_cq,
	.lay_out_srq = tavor_lay_out_srq,
	.encode_srq = tavor_encode_srq,
	.decode_srq_limit = tavor_decode_srq_limit,
	.lay_out_qp = tavor_lay_out_qp,
	.encode_qp = tavor_encode_qp,
	.encode_rate = tavor_encode_rate,
	.decode_rate = tavor_decode_rate,
};
