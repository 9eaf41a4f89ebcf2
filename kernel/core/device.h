/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One adapter. */
#ifndef MFHCA_CORE_DEVICE_H
#define MFHCA_CORE_DEVICE_H

#include <linux/pci.h>
#include <mfhca/hw/regs.h>
#include <rdma/ib_verbs.h>

#include "core/buddy.h"
#include "core/chip.h"
#include "core/profile.h"

struct mfhca_identity {
	u64 firmware_version;
	u64 system_guid;
	u32 vendor, part, revision;
	char board[32];
	u8 intx_pin; /* the chip's own number for it */
};

struct mfhca_dev {
	struct ib_device ib;
	struct pci_dev *pdev;
	const struct mfhca_chip *chip;
	struct mfhca_profile profile;

	struct mfhca_limits limits;
	struct mfhca_identity identity;
	atomic_t failed;

	void __iomem *registers; /* all of BAR0 */
	void __iomem *eq_arm, *eq_consumers, *intx_clear;
	void __iomem *error_buffer; /* zeros, until the firmware gives up */
	u32 error_words;
	struct mfhca_cmd_queue cmd;
	bool card_memory_enabled;
	struct mfhca_icm firmware_area, auxiliary_area;
	struct mfhca_table tables[MFHCA_TABLES];
	atomic_t record_pages; /* of all UARs */

	struct mfhca_numbers uars, pds, overflow_groups;
	struct mfhca_buddy mtts;
	struct mfhca_pool mrs, cqs, srqs, qps;
	struct mutex groups_lock;

	/* The kernel's own. */
	struct mfhca_uar uar;
	struct mfhca_pd pd;
	struct mfhca_eq eqs[MFHCA_EQS];
	bool uses_intx;

	u32 port_rates[MFHCA_MAX_PORTS]; /* in multiples of 2.5 Gb/s */
};

struct mfhca_ah {
	struct ib_ah ib;
	struct mfhca_av av;
};

#define to_mfhca_dev(p) container_of(p, struct mfhca_dev, ib)
#define to_mfhca_ah(p)	container_of(p, struct mfhca_ah, ib)

/* @dev comes from ib_alloc_device(). Ports stay closed. */
int mfhca_device_start(struct mfhca_dev *dev, struct pci_dev *pdev,
		       const struct mfhca_chip *chip,
		       const struct mfhca_profile *profile);
void mfhca_device_stop(struct mfhca_dev *dev);

/*
 * Gives up on the device, and cuts it off from memory, so that all it was lent
 * may be freed. Only the first call counts. May be called from an interrupt.
 */
#define mfhca_fail(adapter, reason, ...)                                       \
	do {                                                                   \
		if (mfhca_cut_off(adapter))                                    \
			dev_err(&(adapter)->pdev->dev,                         \
				"device failed: " reason "\n", ##__VA_ARGS__); \
	} while (0)
bool mfhca_cut_off(struct mfhca_dev *dev);

static inline bool mfhca_has_failed(const struct mfhca_dev *dev)
{
	return atomic_read(&dev->failed);
}

/* QP0 of each port and then QP1 of each take the first even number onwards. */
#define MFHCA_SPECIAL_QPS (2 * MFHCA_MAX_PORTS)

static inline u32 mfhca_first_special_qp(const struct mfhca_dev *dev)
{
	return ALIGN(dev->limits.resources[MFHCA_QPC].reserved, 2);
}

/* event.c. Tells the device's users, if it is registered. */
void mfhca_announce(struct mfhca_dev *dev, enum ib_event_type type, u32 port);

/* memfree.c */
int mfhca_start_firmware(struct mfhca_dev *dev, u32 pages);
void mfhca_stop_firmware(struct mfhca_dev *dev);
int mfhca_map_tables(struct mfhca_dev *dev);
void mfhca_unmap_tables(struct mfhca_dev *dev);

/* port.c */
int mfhca_read_node(struct mfhca_dev *dev);
int mfhca_port_open(struct mfhca_dev *dev, u32 port);
void mfhca_port_close(struct mfhca_dev *dev, u32 port);
int mfhca_port_query(struct mfhca_dev *dev, u32 port,
		     struct ib_port_attr *attr);
int mfhca_port_gid(struct mfhca_dev *dev, u32 port, u32 index,
		   union ib_gid *gid);
int mfhca_port_pkey(struct mfhca_dev *dev, u32 port, u32 index, u16 *pkey);
/* Checks all but the port, which a QP has apart from its path. */
int mfhca_check_path(const struct mfhca_dev *dev,
		     const struct rdma_ah_attr *path);
int mfhca_ah_create(struct mfhca_dev *dev, struct mfhca_ah *ah,
		    const struct rdma_ah_attr *attr);

/* multicast.c */
int mfhca_set_membership(struct mfhca_dev *dev, struct mfhca_qp *qp,
			 const union ib_gid *gid, bool joined);

#endif
