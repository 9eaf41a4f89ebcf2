// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The steps from reset to a running HCA that the generations share. */
#include <linux/io.h>

#include "chips/common.h"

#define MTT_SEGMENT_SIZE (MFHCA_MTTS_PER_SEGMENT * sizeof(__be64))

/* A WQE gives its size in six bits. */
#define MAX_WQE_SIZE (63 * MFHCA_WQE_UNIT)
#define UD_OVERHEAD  (MFHCA_WQE_UNIT + sizeof(struct mfhca_datagram_seg))

void __iomem *mfhca_find_register(struct mfhca_dev *dev, u64 address,
				  size_t size)
{
	size_t offset = address & (MFHCA_REGS_SIZE - 1);

	return offset + size <= MFHCA_REGS_SIZE ? dev->registers + offset :
						  NULL;
}

int mfhca_query_firmware(struct mfhca_dev *dev, struct mfhca_fw *fw)
{
	u64 major;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_FW, 0, fw, sizeof(*fw));
	if (err)
		return err;
	dev->limits.commands = MFHCA_LIMIT(fw, MFHCA_FW_LOG_COMMANDS);
	major = MFHCA_GET(fw, MFHCA_FW_MAJOR);
	dev->identity.firmware_version = major << 32 |
					 MFHCA_GET(fw, MFHCA_FW_MINOR) << 16 |
					 MFHCA_GET(fw, MFHCA_FW_SUBMINOR);
	dev->error_words = MFHCA_GET(fw, MFHCA_FW_ERROR_WORDS);
	dev->error_buffer =
		mfhca_find_register(dev, MFHCA_GET64(fw, MFHCA_FW_ERROR_BUFFER),
				    dev->error_words * sizeof(__be32));
	return dev->error_buffer ? 0 : -ENODEV;
}

static void decode_resources(const struct mfhca_dev_lim *box,
			     struct mfhca_table_layout *tables)
{
	tables[MFHCA_QPC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_QPC_SIZE),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_QPS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_QPS),
	};
	tables[MFHCA_SRQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_SRQC_SIZE),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_SRQS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_SRQS),
	};
	tables[MFHCA_CQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_CQC_SIZE),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_CQS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_CQS),
	};
	tables[MFHCA_EQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_EQC_SIZE),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_EQS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_EQS),
	};
	tables[MFHCA_MGM] = (struct mfhca_table_layout){
		.entry_size = sizeof(struct mfhca_mgm),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_GROUPS),
	};
	tables[MFHCA_MPT] = (struct mfhca_table_layout){
		.entry_size = sizeof(struct mfhca_mpt),
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_MPTS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_MPTS),
		.coherent = true,
	};
	tables[MFHCA_MTT] = (struct mfhca_table_layout){
		.entry_size = MTT_SEGMENT_SIZE,
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_MTT_SEGMENTS),
		.reserved = MFHCA_LIMIT(box, MFHCA_LIM_LOG_RSVD_MTTS),
	};
	tables[MFHCA_UAR_CONTEXT] = (struct mfhca_table_layout){
		.entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_UAR_MIB)
			   << (20 - PAGE_SHIFT),
		/* One more than is asked for, as ib_mthca leaves. */
		.reserved = MFHCA_GET(box, MFHCA_LIM_RSVD_UARS) + 1,
	};
	tables[MFHCA_RDB].entry_size = MFHCA_RDB_SIZE;
}

/* No queue may be larger than a context can say. */
static void decode_queue_limits(const struct mfhca_dev_lim *box,
				struct mfhca_limits *limits)
{
	const u32 most = 1U << MFHCA_MAX(MFHCA_QPC_LOG_SQ_SIZE);

	limits->cq_entries = MFHCA_LIMIT(box, MFHCA_LIM_LOG_CQ_SIZE);
	limits->srq_entries =
		min(MFHCA_LIMIT(box, MFHCA_LIM_LOG_SRQ_SIZE), most);
	limits->qp_entries = min(MFHCA_LIMIT(box, MFHCA_LIM_LOG_QP_SIZE), most);
	limits->wqe_size = min_t(u32, MFHCA_GET(box, MFHCA_LIM_SEND_WQE_SIZE),
				 MAX_WQE_SIZE);
	limits->sges = MFHCA_GET(box, MFHCA_LIM_SEND_SGES);
	limits->read_sges = limits->sges;
	limits->srq_sges = limits->sges;
	limits->reads_sent = min(MFHCA_LIMIT(box, MFHCA_LIM_LOG_READS_SENT),
				 1U << MFHCA_MAX(MFHCA_QPC_LOG_READS_SENT));
	limits->reads_served = min(MFHCA_LIMIT(box, MFHCA_LIM_LOG_READS_SERVED),
				   1U << MFHCA_MAX(MFHCA_QPC_LOG_READS_SERVED));
	limits->queues_per_uar = U32_MAX;
	limits->srqs_per_uar = U32_MAX;
}

static void decode_capabilities(u32 flags, struct mfhca_limits *limits)
{
	limits->atomics = flags & MFHCA_CAP_ATOMIC;
	if (flags & MFHCA_CAP_PKEY_COUNTER)
		limits->ib_flags |= IB_DEVICE_BAD_PKEY_CNTR;
	if (flags & MFHCA_CAP_QKEY_COUNTER)
		limits->ib_flags |= IB_DEVICE_BAD_QKEY_CNTR;
	if (flags & MFHCA_CAP_AV_PORT_CHECK)
		limits->ib_flags |= IB_DEVICE_UD_AV_PORT_ENFORCE;
}

int mfhca_query_limits(struct mfhca_dev *dev, struct mfhca_dev_lim *box)
{
	struct mfhca_limits *limits = &dev->limits;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_DEV_LIM, 0, box,
			     sizeof(*box));
	if (err)
		return err;
	decode_resources(box, limits->resources);
	decode_queue_limits(box, limits);
	decode_capabilities(MFHCA_GET(box, MFHCA_LIM_FLAGS), limits);
	limits->pds = MFHCA_LIMIT(box, MFHCA_LIM_LOG_PDS);
	limits->reserved_pds = MFHCA_GET(box, MFHCA_LIM_RSVD_PDS);
	limits->min_page_size = MFHCA_LIMIT(box, MFHCA_LIM_LOG_PAGE_SIZE);
	limits->uar_shift = PAGE_SHIFT;
	limits->group_members = min_t(u32,
				      MFHCA_LIMIT(box, MFHCA_LIM_LOG_GROUP_QPS),
				      MFHCA_MGM_MEMBERS);
	limits->ports = MFHCA_GET(box, MFHCA_LIM_PORTS);
	limits->ack_delay = MFHCA_GET(box, MFHCA_LIM_ACK_DELAY);
	limits->rates = MFHCA_GET(box, MFHCA_LIM_RATES);
	return 0;
}

void mfhca_decode_memfree_limits(const struct mfhca_dev_lim *box,
				 struct mfhca_limits *limits)
{
	struct mfhca_table_layout *tables = limits->resources;

	tables[MFHCA_MPT].entry_size = MFHCA_GET(box, MFHCA_LIM_MPT_SIZE);
	tables[MFHCA_MTT].reserved = DIV_ROUND_UP(tables[MFHCA_MTT].reserved,
						  MFHCA_MTTS_PER_SEGMENT);
	limits->icm_size = MFHCA_GET64(box, MFHCA_LIM_ICM_SIZE);
	limits->sges = min(limits->sges, MFHCA_GET(box, MFHCA_LIM_RECV_SGES));
	limits->srq_sges = limits->sges;
}

static bool is_usable(struct mfhca_dev *dev, u32 flags)
{
	const u32 needed = MFHCA_CAP_RC | MFHCA_CAP_UC | MFHCA_CAP_UD |
			   MFHCA_CAP_SRQ;
	const struct mfhca_limits *limits = &dev->limits;
	u64 uar_bytes =
		(u64)limits->resources[MFHCA_UAR_CONTEXT].entries * PAGE_SIZE;

	return (flags & needed) == needed &&
	       limits->min_page_size <= PAGE_SIZE && limits->ports &&
	       limits->ports <= MFHCA_MAX_PORTS &&
	       limits->wqe_size > UD_OVERHEAD &&
	       uar_bytes <= pci_resource_len(dev->pdev, MFHCA_BAR_UAR);
}

int mfhca_settle_limits(struct mfhca_dev *dev, const struct mfhca_dev_lim *box)
{
	struct mfhca_limits *limits = &dev->limits;

	if (!is_usable(dev, MFHCA_GET(box, MFHCA_LIM_FLAGS))) {
		dev_err(&dev->pdev->dev,
			"the firmware reports unusable limits\n");
		return -ENODEV;
	}
	limits->sges = min_t(u32, limits->sges,
			     (limits->wqe_size - UD_OVERHEAD) /
				     sizeof(struct mfhca_data_seg));
	limits->read_sges = min(limits->read_sges, limits->sges);
	limits->srq_sges = min(limits->srq_sges, limits->sges);
	limits->pkeys =
		min(limits->pkeys, MFHCA_MAX(MFHCA_PATH_PKEY_INDEX) + 1);
	return mfhca_apply_profile(limits, &dev->profile);
}

void mfhca_encode_hca(const struct mfhca_dev *dev, struct mfhca_init_hca *box)
{
	const struct mfhca_table_layout *tables = dev->limits.resources;

	MFHCA_SET(box, MFHCA_INIT_BIG_ENDIAN_HOST,
		  __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	MFHCA_SET(box, MFHCA_INIT_CHECK_AV_PORT, 1);

	MFHCA_SET64(box, MFHCA_INIT_QPC_BASE, tables[MFHCA_QPC].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_QPS, ilog2(tables[MFHCA_QPC].entries));
	MFHCA_SET64(box, MFHCA_INIT_RDB_BASE, tables[MFHCA_RDB].base);
	MFHCA_SET64(box, MFHCA_INIT_SRQC_BASE, tables[MFHCA_SRQC].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_SRQS, ilog2(tables[MFHCA_SRQC].entries));
	MFHCA_SET64(box, MFHCA_INIT_CQC_BASE, tables[MFHCA_CQC].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_CQS, ilog2(tables[MFHCA_CQC].entries));
	MFHCA_SET64(box, MFHCA_INIT_EQC_BASE, tables[MFHCA_EQC].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_EQS, ilog2(tables[MFHCA_EQC].entries));

	MFHCA_SET64(box, MFHCA_INIT_MGM_BASE, tables[MFHCA_MGM].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_MGMS, ilog2(tables[MFHCA_MGM].entries));
	MFHCA_SET(box, MFHCA_INIT_LOG_MGM_SIZE,
		  ilog2(sizeof(struct mfhca_mgm)));

	MFHCA_SET64(box, MFHCA_INIT_MPT_BASE, tables[MFHCA_MPT].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_MPTS, ilog2(tables[MFHCA_MPT].entries));
	MFHCA_SET64(box, MFHCA_INIT_MTT_BASE, tables[MFHCA_MTT].base);
	MFHCA_SET(box, MFHCA_INIT_LOG_UAR_PAGES,
		  dev->limits.uar_shift - MFHCA_PAGE_SHIFT);
}

static int query_adapter(struct mfhca_dev *dev)
{
	struct mfhca_board box;
	const char *swapped =
		(const char *)MFHCA_AT(&box, MFHCA_ADAPTER_BOARD_ID);
	int i, err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_ADAPTER, 0, &box,
			     sizeof(box));
	if (err)
		return err;
	dev->identity.intx_pin = MFHCA_GET(&box, MFHCA_ADAPTER_INTA_PIN);
	for (i = 0; i < MFHCA_BOARD_ID_SIZE; i++)
		dev->identity.board[i] = swapped[i ^ 3];
	return 0;
}

int mfhca_open_hca(struct mfhca_dev *dev, const struct mfhca_init_hca *box)
{
	int err;

	err = mfhca_cmd_write(dev, MFHCA_CMD_INIT_HCA, 0, box, sizeof(*box));
	if (err)
		return err;
	err = query_adapter(dev);
	if (err)
		mfhca_close_hca(dev);
	return err;
}

void mfhca_close_hca(struct mfhca_dev *dev)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_CLOSE_HCA };

	mfhca_cmd_reclaim(dev, &cmd);
}

void mfhca_clear_intx(struct mfhca_dev *dev)
{
	u32 pin = dev->identity.intx_pin;

	iowrite32be(1U << pin % 32,
		    dev->intx_clear + (pin < 32 ? sizeof(__be32) : 0));
}

int mfhca_start_memfree(struct mfhca_dev *dev, const struct mfhca_fw *fw,
			int (*find_limits)(struct mfhca_dev *dev),
			int (*open_hca)(struct mfhca_dev *dev))
{
	int err;

	dev->intx_clear = mfhca_find_register(
		dev, MFHCA_GET64(fw, MFHCA_FW_CLEAR_INT), MFHCA_CLEAR_INT_SIZE);
	if (!dev->intx_clear)
		return -ENODEV;
	err = mfhca_start_firmware(dev, MFHCA_GET(fw, MFHCA_FW_PAGES));
	if (err)
		return err;
	err = find_limits(dev) ?: mfhca_map_tables(dev);
	if (err)
		goto err_stop_firmware;
	err = open_hca(dev);
	if (err)
		goto err_unmap_tables;
	return 0;

err_unmap_tables:
	mfhca_unmap_tables(dev);
err_stop_firmware:
	mfhca_stop_firmware(dev);
	return err;
}

void mfhca_stop_memfree(struct mfhca_dev *dev)
{
	mfhca_close_hca(dev);
	mfhca_unmap_tables(dev);
	mfhca_stop_firmware(dev);
}
