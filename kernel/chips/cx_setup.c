// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX from before its reset to a running HCA. */
#include <linux/cache.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/jiffies.h>
#include <mfhca/hw/mad.h>

#include "chips/connectx.h"

/* Whoever writes the flash holds the semaphore for about this long. */
#define SEMAPHORE_PATIENCE (10 * HZ)

#define MAX_EQS		 128
#define MAX_MTT_SEGMENTS (1U << 28)
/* As many as the in-box driver allows: a page list that stays in one page. */
#define MAX_FAST_MR_PAGES (MFHCA_PAGE_SIZE / sizeof(__be64) - 1)

int mfhca_cx_claim(void __iomem *registers)
{
	unsigned long start = jiffies;

	if (ioread32be(registers + CX_REG_OWNER))
		return -EBUSY;
	while (ioread32be(registers + CX_REG_RESET_SEMAPHORE)) {
		if (jiffies - start > SEMAPHORE_PATIENCE) {
			mfhca_cx_unclaim(registers);
			return -EAGAIN;
		}
		usleep_range(1000, 2000);
	}
	return 0;
}

void mfhca_cx_unclaim(void __iomem *registers)
{
	iowrite32be(0, registers + CX_REG_OWNER);
}

/*
 * The EQs take the first UARs, and in pages of 64 KiB those would be all of
 * them. So the device's stay small, and a host's page uses the first in it.
 */
static void use_small_uars(struct mfhca_limits *limits)
{
	limits->uar_shift = MFHCA_PAGE_SHIFT;
	limits->resources[MFHCA_UAR_CONTEXT].reserved =
		DIV_ROUND_UP(CX_EQ_UARS * MFHCA_PAGE_SIZE, PAGE_SIZE);
}

static void decode_resources(const struct mfhca_dev_lim *box,
			     struct mfhca_table_layout *tables)
{
	u32 reserved_uars = MFHCA_GET(box, MFHCA_LIM_RSVD_UARS);
	struct mfhca_table_layout *eqs = &tables[MFHCA_EQC];

	tables[MFHCA_EQPC].entry_size = MFHCA_GET(box, CX_LIM_AUXC_SIZE);
	tables[MFHCA_ALTC].entry_size = MFHCA_GET(box, CX_LIM_ALTC_SIZE);
	tables[MFHCA_RDB].entry_size = MFHCA_GET(box, CX_LIM_RDB_SIZE);
	tables[MFHCA_CMPT].entry_size = MFHCA_GET(box, CX_LIM_CMPT_SIZE);
	tables[MFHCA_CMPT].entries = CX_CMPT_PARTS << CX_CMPT_SHIFT;
	/* The firmware names no limit but that of ICM. */
	tables[MFHCA_MTT].entries = MAX_MTT_SEGMENTS;
	eqs->entries = min_t(u32, eqs->entries, MAX_EQS);
	eqs->reserved = max(eqs->reserved, reserved_uars * CX_EQS_PER_UAR);
}

/* The contexts of all functions' EQs are mapped, as the in-box driver does. */
static void decode_system_eqs(const struct mfhca_dev_lim *box,
			      struct mfhca_limits *limits)
{
	struct mfhca_table_layout *eqs = &limits->resources[MFHCA_EQC];

	limits->system_eqs = MFHCA_GET(box, CX_LIM_SYSTEM_EQS);
	if (!limits->system_eqs)
		return;
	eqs->entries = roundup_pow_of_two(limits->system_eqs);
	eqs->reserved = eqs->entries;
}

/* Only the start of each part is ever mapped, so most of 4 GiB stays empty. */
static void divide_cmpt(struct mfhca_table_layout *tables)
{
	static const u8 parts[CX_CMPT_PARTS][2] = {
		[CX_CMPT_QPS] = { MFHCA_QP_CMPT, MFHCA_QPC },
		[CX_CMPT_SRQS] = { MFHCA_SRQ_CMPT, MFHCA_SRQC },
		[CX_CMPT_CQS] = { MFHCA_CQ_CMPT, MFHCA_CQC },
		[CX_CMPT_EQS] = { MFHCA_EQ_CMPT, MFHCA_EQC },
	};
	const struct mfhca_table_layout *cmpt = &tables[MFHCA_CMPT];
	u64 i;

	for (i = 0; i < CX_CMPT_PARTS; i++) {
		struct mfhca_table_layout *part = &tables[parts[i][0]];

		*part = tables[parts[i][1]];
		part->entry_size = cmpt->entry_size;
		part->base =
			cmpt->base + (i << CX_CMPT_SHIFT) * cmpt->entry_size;
	}
	tables[MFHCA_EQ_CMPT].reserved = tables[MFHCA_EQ_CMPT].entries;
}

static void decode_features(const struct mfhca_dev_lim *box,
			    struct mfhca_limits *limits)
{
	const u32 extensions = CX_CAP_FAST_REGISTRATION |
			       CX_CAP_LOCAL_INVALIDATE |
			       CX_CAP_REMOTE_INVALIDATE;
	const u32 windows = CX_CAP_WINDOWS_2 | CX_CAP_WINDOWS_2B;
	u32 memory = MFHCA_GET(box, CX_LIM_MEMORY_FLAGS);
	u32 flags = MFHCA_GET(box, MFHCA_LIM_FLAGS);

	limits->rereg = true;
	limits->moderation = true;
	limits->loopback_blocking = true;
	limits->port_events = MFHCA_GET(box, CX_LIM_PORT_EVENTS);
	limits->lane_events = limits->port_events &&
			      MFHCA_GET(box, CX_LIM_LANE_EVENTS);
	limits->mad_demux = MFHCA_GET(box, CX_LIM_MAD_DEMUX);
	if (flags & MFHCA_CAP_XRC) {
		limits->xrc = true;
		limits->reserved_xrcds = MFHCA_GET(box, CX_LIM_RSVD_XRCDS);
		limits->ib_flags |= IB_DEVICE_XRC;
	}
	if (flags & MFHCA_CAP_PATH_MIGRATION && !limits->ethernet) {
		limits->alt_paths = true;
		limits->ib_flags |= IB_DEVICE_AUTO_PATH_MIG;
	}
	if (flags & MFHCA_CAP_WINDOWS && (memory & windows) == windows) {
		limits->windows = true;
		limits->ib_flags |= IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B;
	}
	if ((memory & extensions) == extensions) {
		limits->fast_mr_pages = MAX_FAST_MR_PAGES;
		limits->ib_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	}
	if (memory & CX_CAP_RESERVED_LKEY)
		limits->dma_lkey = MFHCA_GET(box, CX_LIM_RESERVED_LKEY);
	if (!MFHCA_GET(box, CX_LIM_TIMESTAMPS) ||
	    !MFHCA_GET(box, CX_LIM_USER_CLOCK))
		limits->clock_address = 0;
}

static void decode_queue_limits(struct mfhca_dev *dev,
				const struct mfhca_dev_lim *box)
{
	struct mfhca_limits *limits = &dev->limits;
	u64 uars = limits->resources[MFHCA_UAR_CONTEXT].entries;
	bool large_cqes = MFHCA_GET(box, CX_LIM_LARGE_CQES) &&
			  dev->profile.cqe_size > sizeof(struct cx_cqe);

	limits->qp_entries -=
		min(limits->qp_entries, cx_sq_spare(CX_MIN_SQ_SHIFT));
	limits->read_sges = cx_sges_in(MFHCA_RC, CX_MAX_READ_WQE_SIZE);
	/* An SRQ's WQE gives its first unit to the link. */
	limits->srq_sges = MFHCA_GET(box, MFHCA_LIM_RECV_SGES) - 1;
	limits->cqe_size = sizeof(struct cx_cqe) << large_cqes;
	limits->completion_vectors = MFHCA_MAX_EQS;
	limits->message_shift = MFHCA_GET(box, CX_LIM_LOG_MAX_MESSAGE);

	if (!MFHCA_GET(box, CX_LIM_BLUEFLAME) ||
	    2 * uars * PAGE_SIZE > pci_resource_len(dev->pdev, MFHCA_BAR_UAR))
		return;
	limits->blueflame_size = MFHCA_LIMIT(box, CX_LIM_LOG_BLUEFLAME_SIZE);
	limits->blueflames_per_page =
		min_t(u32, MFHCA_LIMIT(box, CX_LIM_LOG_BLUEFLAME_PER_PAGE),
		      PAGE_SIZE / limits->blueflame_size);
}

/* Firmware that refuses this has no page size but the one that it asks for. */
static int choose_page_size(struct mfhca_dev *dev)
{
	struct cx_configuration box = {};
	int err;

	MFHCA_SET(&box, CX_CONFIG_SETS_PAGE_SIZE, 1);
	err = mfhca_cmd_write(dev, MFHCA_CMD_MOD_STAT_CFG, 0, &box,
			      sizeof(box));
	return err == -EOPNOTSUPP || err == -EINVAL ? 0 : err;
}

static int find_limits(struct mfhca_dev *dev)
{
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_dev_lim box;
	int err;

	err = choose_page_size(dev) ?: mfhca_query_limits(dev, &box);
	if (err)
		return err;
	mfhca_decode_memfree_limits(&box, limits);
	decode_resources(&box, limits->resources);
	decode_system_eqs(&box, limits);
	use_small_uars(limits);
	decode_queue_limits(dev, &box);
	err = mfhca_cx_query_ports(dev, &box);
	if (err)
		return err;
	decode_features(&box, limits);
	if (MFHCA_GET(&box, CX_LIM_SIGNATURE) == CX_SIGNATURE)
		limits->extensions = MFHCA_GET(&box, CX_LIM_EXTENSIONS) &
				     dev->profile.extensions;
	err = mfhca_settle_limits(dev, &box);
	if (!err)
		divide_cmpt(limits->resources);
	return err;
}

static int query_clock(struct mfhca_dev *dev)
{
	struct mfhca_init_hca box;
	int err;

	if (!dev->limits.clock_address)
		return 0;
	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_HCA, 0, &box, sizeof(box));
	if (!err)
		dev->limits.clock_khz =
			MFHCA_GET(&box, CX_HCA_CLOCK_MHZ) * 1000;
	return err;
}

/* Learns which of the system's EQs are this function's. */
static int query_function(struct mfhca_dev *dev)
{
	struct mfhca_limits *limits = &dev->limits;
	struct mfhca_table_layout *eqs = &limits->resources[MFHCA_EQC];
	struct cx_function box;
	u32 end;
	int err;

	if (!limits->system_eqs)
		return 0;
	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_FUNC, 0, &box, sizeof(box));
	if (err)
		return err;
	eqs->reserved = MFHCA_GET(&box, CX_FUNCTION_RSVD_EQS);
	end = min(MFHCA_GET(&box, CX_FUNCTION_EQS), eqs->entries);
	/* The doorbells of further ones would be in pages that processes get.
	 */
	end = min_t(u32, end, CX_EQ_UARS * CX_EQS_PER_UAR);
	if (end <= eqs->reserved + dev->chip->completion_eq)
		return -ENODEV;
	limits->completion_vectors =
		min(limits->completion_vectors,
		    end - eqs->reserved - dev->chip->completion_eq);
	return 0;
}

/* A secure host's firmware must be told to take the SMPs that it restricts. */
static int demux_mads(struct mfhca_dev *dev)
{
	struct cx_demux box;
	struct mfhca_cmd query = {
		.opcode = MFHCA_CMD_MAD_DEMUX,
		.op_modifier = CX_OPMOD_RESTRICTIONS,
		.modifier = MFHCA_SMP_CLASS_LID_ROUTED,
		.out = &box,
		.out_size = sizeof(box),
	};

	if (!dev->limits.mad_demux)
		return 0;
	return mfhca_cmd_run(dev, &query) ?:
		       mfhca_cmd_write(dev, MFHCA_CMD_MAD_DEMUX,
				       MFHCA_SMP_CLASS_LID_ROUTED, &box,
				       sizeof(box));
}

static int open_hca(struct mfhca_dev *dev)
{
	const struct mfhca_limits *limits = &dev->limits;
	const struct mfhca_table_layout *tables = limits->resources;
	struct mfhca_init_hca box = {};
	int err;

	mfhca_encode_hca(dev, &box);
	MFHCA_SET(&box, CX_INIT_VERSION, CX_HCA_VERSION);
	MFHCA_SET(&box, CX_INIT_SETS_LINE, 1);
	MFHCA_SET(&box, CX_INIT_LOG_LINE_UNITS,
		  ilog2(cache_line_size() / MFHCA_WQE_UNIT));
	MFHCA_SET(&box, CX_INIT_LARGE_CQES,
		  limits->cqe_size > sizeof(struct cx_cqe));
	MFHCA_SET(&box, CX_INIT_WINDOWS, limits->windows);
	MFHCA_SET(&box, CX_INIT_EXTENSIONS, limits->extensions);
	MFHCA_SET64(&box, CX_INIT_ALTC_BASE, tables[MFHCA_ALTC].base);
	MFHCA_SET64(&box, CX_INIT_AUXC_BASE, tables[MFHCA_EQPC].base);
	MFHCA_SET64(&box, CX_INIT_CMPT_BASE, tables[MFHCA_CMPT].base);
	MFHCA_SET(&box, CX_INIT_LOG_READS_SERVED, ilog2(limits->reads_served));
	MFHCA_SET(&box, CX_INIT_LOG_MGM_HASH_SIZE,
		  ilog2(tables[MFHCA_MGM].entries / 2));
	MFHCA_SET(&box, MFHCA_INIT_LOG_UARS,
		  ilog2(tables[MFHCA_UAR_CONTEXT].entries) + PAGE_SHIFT -
			  limits->uar_shift);
	if (limits->system_eqs) {
		MFHCA_SET(&box, MFHCA_INIT_LOG_EQS, CX_EQS_ARE_COUNTED);
		MFHCA_SET(&box, CX_INIT_SYSTEM_EQS, limits->system_eqs);
	}

	err = mfhca_open_hca(dev, &box);
	if (err)
		return err;
	err = query_function(dev) ?: query_clock(dev) ?: demux_mads(dev);
	if (err)
		mfhca_close_hca(dev);
	return err;
}

int mfhca_cx_start(struct mfhca_dev *dev)
{
	struct mfhca_fw fw;
	u64 clock;
	int err, bar;

	err = mfhca_query_firmware(dev, &fw);
	if (err)
		return err;
	if (MFHCA_GET(&fw, CX_FW_INTERFACE) != CX_INTERFACE ||
	    MFHCA_GET(&fw, CX_FW_CLEAR_INT_BAR) ||
	    MFHCA_GET(&fw, CX_FW_ERROR_BAR)) {
		dev_err(&dev->pdev->dev,
			"the firmware's interface is unknown\n");
		return -ENODEV;
	}
	bar = 2 * MFHCA_GET(&fw, CX_FW_CLOCK_BAR);
	clock = MFHCA_GET64(&fw, CX_FW_CLOCK);
	if (bar <= MFHCA_BAR_UAR && clock < pci_resource_len(dev->pdev, bar))
		dev->limits.clock_address =
			pci_resource_start(dev->pdev, bar) + clock;
	return mfhca_start_memfree(dev, &fw, find_limits, open_hca);
}
