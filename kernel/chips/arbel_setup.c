// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel from reset to a running HCA. */
#include <linux/log2.h>
#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "chips/arbel.h"

#define MTT_SEGMENT_SIZE (MFHCA_MTTS_PER_SEGMENT * sizeof(__be64))
#define ARMABLE_EQS	 32

/* Most limits are logarithms, and their fields allow more than 32 bits hold. */
#define LIMIT(box, field) (1U << min(MFHCA_GET_(box, field), 31U))

static void __iomem *find_register(struct mfhca_dev *dev, u64 address,
				   size_t size)
{
	size_t offset = address & (MFHCA_REGS_SIZE - 1);

	return offset + size <= MFHCA_REGS_SIZE ? dev->registers + offset :
						  NULL;
}

static int query_firmware(struct mfhca_dev *dev, u32 *pages)
{
	struct mfhca_fw fw;
	u64 major;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_FW, 0, &fw, sizeof(fw));
	if (err)
		return err;
	*pages = MFHCA_GET(&fw, MFHCA_FW_PAGES);
	dev->limits.commands = LIMIT(&fw, MFHCA_FW_LOG_COMMANDS);
	major = MFHCA_GET(&fw, MFHCA_FW_MAJOR);
	dev->identity.firmware_version = major << 32 |
					 MFHCA_GET(&fw, MFHCA_FW_MINOR) << 16 |
					 MFHCA_GET(&fw, MFHCA_FW_SUBMINOR);
	dev->eq_arm = find_register(
		dev, MFHCA_GET64(&fw, ARBEL_FW_EQ_ARM) + ARBEL_EQ_ARM_LOW,
		sizeof(__be32));
	dev->eq_consumers =
		find_register(dev, MFHCA_GET64(&fw, ARBEL_FW_EQ_CONSUMER),
			      ARMABLE_EQS * ARBEL_EQ_CONSUMER_STRIDE);
	dev->intx_clear = find_register(dev,
					MFHCA_GET64(&fw, MFHCA_FW_CLEAR_INT),
					MFHCA_CLEAR_INT_SIZE);
	dev->error_words = MFHCA_GET(&fw, MFHCA_FW_ERROR_WORDS);
	dev->error_buffer =
		find_register(dev, MFHCA_GET64(&fw, MFHCA_FW_ERROR_BUFFER),
			      dev->error_words * sizeof(__be32));
	if (!dev->eq_arm || !dev->eq_consumers || !dev->intx_clear ||
	    !dev->error_buffer)
		return -ENODEV;
	return 0;
}

/* The driver puts nothing there, but the firmware may, if the card has any. */
static int enable_card_memory(struct mfhca_dev *dev)
{
	int err = mfhca_cmd_read(dev, MFHCA_CMD_ENABLE_LAM, 0, NULL,
				 MFHCA_MAILBOX_SIZE);

	dev->card_memory_enabled = !err;
	return err == -ENODEV ? 0 : err;
}

static void disable_card_memory(struct mfhca_dev *dev)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_SYS_DIS };

	if (dev->card_memory_enabled)
		mfhca_cmd_reclaim(dev, &cmd);
}

static void decode_resources(const struct mfhca_dev_lim *box,
			     struct mfhca_table_layout *tables)
{
	tables[MFHCA_QPC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_QPC_SIZE),
		.entries = LIMIT(box, MFHCA_LIM_LOG_QPS),
		.reserved = LIMIT(box, MFHCA_LIM_LOG_RSVD_QPS),
	};
	tables[MFHCA_SRQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_SRQC_SIZE),
		.entries = LIMIT(box, MFHCA_LIM_LOG_SRQS),
		.reserved = LIMIT(box, MFHCA_LIM_LOG_RSVD_SRQS),
	};
	tables[MFHCA_CQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_CQC_SIZE),
		.entries = LIMIT(box, MFHCA_LIM_LOG_CQS),
		.reserved = LIMIT(box, MFHCA_LIM_LOG_RSVD_CQS),
	};
	tables[MFHCA_EQC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_EQC_SIZE),
		.entries = LIMIT(box, MFHCA_LIM_LOG_EQS),
		.reserved = LIMIT(box, MFHCA_LIM_LOG_RSVD_EQS),
	};
	tables[MFHCA_MGM] = (struct mfhca_table_layout){
		.entry_size = sizeof(struct mfhca_mgm),
		.entries = LIMIT(box, MFHCA_LIM_LOG_GROUPS),
	};
	tables[MFHCA_MPT] = (struct mfhca_table_layout){
		.entry_size = MFHCA_GET(box, MFHCA_LIM_MPT_SIZE),
		.entries = LIMIT(box, MFHCA_LIM_LOG_MPTS),
		.reserved = LIMIT(box, MFHCA_LIM_LOG_RSVD_MPTS),
		.coherent = true,
	};
	tables[MFHCA_MTT] = (struct mfhca_table_layout){
		.entry_size = MTT_SEGMENT_SIZE,
		.entries = LIMIT(box, MFHCA_LIM_LOG_MTT_SEGMENTS),
		.reserved = DIV_ROUND_UP(LIMIT(box, MFHCA_LIM_LOG_RSVD_MTTS),
					 MFHCA_MTTS_PER_SEGMENT),
	};
	tables[MFHCA_UAR_CONTEXT] = (struct mfhca_table_layout){
		.entries = LIMIT(box, MFHCA_LIM_LOG_UAR_MIB)
			   << (20 - PAGE_SHIFT),
		/* One more than is asked for, as the in-box driver leaves. */
		.reserved = MFHCA_GET(box, MFHCA_LIM_RSVD_UARS) + 1,
	};
	/* Never mapped, but their bases must not point into another table. */
	tables[MFHCA_EEC] = (struct mfhca_table_layout){
		.entry_size = MFHCA_PAGE_SIZE,
		.entries = 1,
	};
	tables[MFHCA_EEEC] = tables[MFHCA_EEC];
	tables[MFHCA_EQPC].entry_size = MFHCA_GET(box, IH_LIM_EQPC_SIZE);
	tables[MFHCA_RDB].entry_size = MFHCA_RDB_SIZE;
	tables[MFHCA_UAR_SCRATCH].entry_size =
		MFHCA_GET(box, IH_LIM_UAR_SCRATCH_SIZE);
}

/* No queue may be larger than its context can say. */
static void decode_queue_limits(const struct mfhca_dev_lim *box,
				struct mfhca_limits *limits)
{
	u32 sges = min(MFHCA_GET(box, MFHCA_LIM_SEND_SGES),
		       MFHCA_GET(box, MFHCA_LIM_RECV_SGES));
	u32 wqe_size = min(MFHCA_GET(box, MFHCA_LIM_SEND_WQE_SIZE),
			   MFHCA_GET(box, MFHCA_LIM_RECV_WQE_SIZE));

	limits->cq_entries = LIMIT(box, MFHCA_LIM_LOG_CQ_SIZE);
	limits->srq_entries = min(LIMIT(box, MFHCA_LIM_LOG_SRQ_SIZE),
				  1U << MFHCA_MAX(ARBEL_SRQC_LOG_SIZE));
	limits->qp_entries = min(LIMIT(box, MFHCA_LIM_LOG_QP_SIZE),
				 1U << MFHCA_MAX(MFHCA_QPC_LOG_SQ_SIZE));
	limits->wqe_size = min(wqe_size, IH_NEXT_UNITS * MFHCA_WQE_UNIT);
	limits->sges = min_t(u32, sges,
			     (limits->wqe_size - ih_send_overhead(MFHCA_UD)) /
				     sizeof(struct mfhca_data_seg));
	limits->reads_sent = min(LIMIT(box, MFHCA_LIM_LOG_READS_SENT),
				 1U << MFHCA_MAX(MFHCA_QPC_LOG_READS_SENT));
	limits->reads_served = min(LIMIT(box, MFHCA_LIM_LOG_READS_SERVED),
				   1U << MFHCA_MAX(MFHCA_QPC_LOG_READS_SERVED));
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
	       limits->wqe_size > ih_send_overhead(MFHCA_UD) &&
	       uar_bytes <= pci_resource_len(dev->pdev, MFHCA_BAR_UAR);
}

static int query_limits(struct mfhca_dev *dev)
{
	u32 records =
		dev->profile.uar_context_size / sizeof(struct arbel_record);
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_dev_lim box;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_DEV_LIM, 0, &box,
			     sizeof(box));
	if (err)
		return err;

	decode_resources(&box, limits->resources);
	decode_queue_limits(&box, limits);
	decode_capabilities(MFHCA_GET(&box, MFHCA_LIM_FLAGS), limits);
	limits->icm_size = MFHCA_GET64(&box, MFHCA_LIM_ICM_SIZE);
	limits->pds = LIMIT(&box, MFHCA_LIM_LOG_PDS);
	limits->reserved_pds = MFHCA_GET(&box, MFHCA_LIM_RSVD_PDS);
	limits->min_page_size = LIMIT(&box, MFHCA_LIM_LOG_PAGE_SIZE);
	limits->group_members = min_t(u32, LIMIT(&box, MFHCA_LIM_LOG_GROUP_QPS),
				      MFHCA_MGM_MEMBERS);
	limits->queues_per_uar = records / 2;
	limits->srqs_per_uar = records;

	limits->ports = MFHCA_GET(&box, MFHCA_LIM_PORTS);
	limits->gids =
		min_t(u32, LIMIT(&box, IH_LIM_LOG_GIDS), IH_GIDS_PER_PORT);
	limits->pkeys = min(LIMIT(&box, IH_LIM_LOG_PKEYS),
			    MFHCA_MAX(MFHCA_PATH_PKEY_INDEX) + 1);
	limits->mtu = MFHCA_GET(&box, IH_LIM_MTU);
	limits->port_width = MFHCA_GET(&box, IH_LIM_PORT_WIDTH);
	limits->vl_cap = MFHCA_GET(&box, IH_LIM_VL_CAP);
	limits->ack_delay = MFHCA_GET(&box, MFHCA_LIM_ACK_DELAY);
	/* Old firmware leaves this out. */
	limits->rates = MFHCA_GET(&box, MFHCA_LIM_RATES) ?:
				BIT(ARBEL_RATE_FULL) | BIT(ARBEL_RATE_QUARTER);

	if (is_usable(dev, MFHCA_GET(&box, MFHCA_LIM_FLAGS)))
		return 0;
	dev_err(&dev->pdev->dev, "the firmware reports unusable limits\n");
	return -ENODEV;
}

static int init_hca(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *tables = dev->limits.resources;
	const struct mfhca_table_layout *uars = &tables[MFHCA_UAR_CONTEXT];
	struct mfhca_init_hca box = {};

	MFHCA_SET(&box, MFHCA_INIT_BIG_ENDIAN_HOST,
		  __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	MFHCA_SET(&box, MFHCA_INIT_CHECK_AV_PORT, 1);

	MFHCA_SET64(&box, MFHCA_INIT_QPC_BASE, tables[MFHCA_QPC].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_QPS, ilog2(tables[MFHCA_QPC].entries));
	MFHCA_SET64(&box, IH_INIT_EQPC_BASE, tables[MFHCA_EQPC].base);
	MFHCA_SET64(&box, MFHCA_INIT_RDB_BASE, tables[MFHCA_RDB].base);
	MFHCA_SET64(&box, IH_INIT_EEC_BASE, tables[MFHCA_EEC].base);
	MFHCA_SET64(&box, IH_INIT_EEEC_BASE, tables[MFHCA_EEEC].base);
	MFHCA_SET64(&box, MFHCA_INIT_SRQC_BASE, tables[MFHCA_SRQC].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_SRQS, ilog2(tables[MFHCA_SRQC].entries));
	MFHCA_SET64(&box, MFHCA_INIT_CQC_BASE, tables[MFHCA_CQC].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_CQS, ilog2(tables[MFHCA_CQC].entries));
	MFHCA_SET64(&box, MFHCA_INIT_EQC_BASE, tables[MFHCA_EQC].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_EQS, ilog2(tables[MFHCA_EQC].entries));

	MFHCA_SET64(&box, MFHCA_INIT_MGM_BASE, tables[MFHCA_MGM].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_MGMS, ilog2(tables[MFHCA_MGM].entries));
	MFHCA_SET(&box, MFHCA_INIT_LOG_MGM_SIZE,
		  ilog2(sizeof(struct mfhca_mgm)));
	MFHCA_SET(&box, IH_INIT_MGM_HASH_SIZE, tables[MFHCA_MGM].entries / 2);

	MFHCA_SET64(&box, MFHCA_INIT_MPT_BASE, tables[MFHCA_MPT].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_MPTS, ilog2(tables[MFHCA_MPT].entries));
	MFHCA_SET64(&box, MFHCA_INIT_MTT_BASE, tables[MFHCA_MTT].base);

	MFHCA_SET64(&box, IH_INIT_UAR_SCRATCH_BASE,
		    tables[MFHCA_UAR_SCRATCH].base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_UAR_PAGES,
		  PAGE_SHIFT - MFHCA_PAGE_SHIFT);
	MFHCA_SET64(&box, ARBEL_INIT_UARC_BASE, uars->base);
	MFHCA_SET(&box, MFHCA_INIT_LOG_UARS, ilog2(uars->entries));
	MFHCA_SET(&box, ARBEL_INIT_LOG_UARC_PAGES,
		  ilog2(uars->entry_size / MFHCA_PAGE_SIZE));

	return mfhca_cmd_write(dev, MFHCA_CMD_INIT_HCA, 0, &box, sizeof(box));
}

static void close_hca(struct mfhca_dev *dev)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_CLOSE_HCA };

	mfhca_cmd_reclaim(dev, &cmd);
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

int mfhca_arbel_start(struct mfhca_dev *dev)
{
	u32 firmware_pages;
	int err;

	err = query_firmware(dev, &firmware_pages);
	err = err ?: enable_card_memory(dev);
	if (err)
		return err;
	err = mfhca_start_firmware(dev, firmware_pages);
	if (err)
		goto err_disable_card_memory;
	err = query_limits(dev);
	err = err ?: mfhca_apply_profile(&dev->limits, &dev->profile);
	err = err ?: mfhca_map_tables(dev);
	if (err)
		goto err_stop_firmware;
	err = init_hca(dev);
	if (err)
		goto err_unmap_tables;
	err = query_adapter(dev);
	if (err)
		goto err_close_hca;
	return 0;

err_close_hca:
	close_hca(dev);
err_unmap_tables:
	mfhca_unmap_tables(dev);
err_stop_firmware:
	mfhca_stop_firmware(dev);
err_disable_card_memory:
	disable_card_memory(dev);
	return err;
}

void mfhca_arbel_stop(struct mfhca_dev *dev)
{
	close_hca(dev);
	mfhca_unmap_tables(dev);
	mfhca_stop_firmware(dev);
	disable_card_memory(dev);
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
