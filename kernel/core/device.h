/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One adapter. */
#ifndef MFHCA_CORE_DEVICE_H
#define MFHCA_CORE_DEVICE_H

#include <linux/dmapool.h>
#include <linux/pci.h>
#include <mfhca/hw/regs.h>
#include <rdma/ib_verbs.h>

#include "core/buddy.h"
#include "core/chip.h"
#include "core/profile.h"
#include "core/refusal.h"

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
	/* Embedded mode sets this. It gives an on-demand region its range. */
	int (*follow_mappings)(struct mfhca_dev *dev, struct mfhca_mr *mr,
			       u64 start, u64 length, u64 iova);

	struct mfhca_limits limits;
	struct mfhca_identity identity;
	atomic_t failed;

	void __iomem *registers; /* all of BAR0 */
	void __iomem *uar_pages; /* up to the kernel's, which is @doorbells */
	void __iomem *doorbells;
	void __iomem *eq_arm, *eq_consumers; /* Arbel's */
	void __iomem *mtt_window; /* Tavor's */
	void __iomem *intx_clear;
	void __iomem *error_buffer; /* zeros, until the firmware gives up */
	u32 error_words;
	struct mfhca_cmd_queue cmd;
	bool card_memory_enabled;
	struct mfhca_icm firmware_area, auxiliary_area;
	struct mfhca_table tables[MFHCA_TABLES];
	atomic_t record_pages; /* of all UARs */

	struct mfhca_numbers uars, pds, xrcds, overflow_groups;
	struct mfhca_buddy mtts;
	struct mfhca_pool mrs, cqs, srqs, qps;
	/* What these two leave of the QPs is for processes. */
	struct mfhca_zone special_qps, kernel_qps;
	struct mutex groups_lock;
	u32 groups; /* that have members */
	struct dma_pool *address_vectors; /* if the chip reads them */

	/* The kernel's own. */
	struct mfhca_uar uar;
	struct mfhca_pd pd;
	struct mfhca_eq eqs[MFHCA_MAX_EQS];
	u32 eq_count;
	bool uses_intx;

	u64 macs[MFHCA_MAX_PORTS];
	u32 port_rates[MFHCA_MAX_PORTS]; /* in multiples of 2.5 Gb/s */
	u64 lanes[MFHCA_MAX_PORTS]; /* the SL mapping, if the chip needs it */

	/* What events leave for mfhca_device_tick(). */
	atomic_t lanes_are_stale[MFHCA_MAX_PORTS];
	atomic_t requests; /* of the firmware */
};

struct mfhca_ah {
	struct ib_ah ib;
	struct mfhca_av av;
	struct mfhca_av *copy; /* for a chip that reads it, at @bus */
	dma_addr_t bus;
};

#define to_mfhca_dev(p) container_of(p, struct mfhca_dev, ib)
#define to_mfhca_ah(p)	container_of(p, struct mfhca_ah, ib)

/* @dev comes from ib_alloc_device(). Ports stay closed. */
int mfhca_device_start(struct mfhca_dev *dev, struct pci_dev *pdev,
		       const struct mfhca_chip *chip,
		       const struct mfhca_profile *profile);
void mfhca_device_stop(struct mfhca_dev *dev);
/*
 * Looks for a fatal error, and does what an interrupt could not. For one thread
 * to call now and then.
 */
void mfhca_device_tick(struct mfhca_dev *dev);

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

static inline bool mfhca_serves_port(const struct mfhca_dev *dev, u32 port)
{
	return rdma_is_port_valid(&dev->ib, port) &&
	       !dev->limits.idle_ports[port - 1];
}

/* QP0 of each port and then QP1 of each start the zone of special QPs. */
#define MFHCA_SPECIAL_QPS (2 * MFHCA_MAX_PORTS)

static inline u32 mfhca_first_special_qp(const struct mfhca_dev *dev)
{
	return mfhca_zone_base(&dev->special_qps);
}

static inline u32 mfhca_user_qps(const struct mfhca_dev *dev)
{
	return mfhca_pool_capacity(&dev->qps) - dev->special_qps.spec.count -
	       dev->kernel_qps.spec.count;
}

/* As many as fit even if all their GIDs hash alike. */
static inline u32 mfhca_max_groups(const struct mfhca_dev *dev)
{
	return mfhca_numbers_capacity(&dev->overflow_groups);
}

static inline u32 mfhca_completion_eqn(const struct mfhca_dev *dev, u32 vector)
{
	return dev->eqs[dev->chip->completion_eq + vector].number;
}

static inline u32 mfhca_async_eqn(const struct mfhca_dev *dev)
{
	return dev->eqs[dev->chip->async_eq].number;
}

/* RoCE writes an IPv4 address as ::ffff:a.b.c.d. */
static inline bool mfhca_is_ipv4(const union ib_gid *gid)
{
	return !gid->global.subnet_prefix &&
	       be64_to_cpu(gid->global.interface_id) >> 32 == 0xffff;
}

/* allocators.c */
int mfhca_allocators_init(struct mfhca_dev *dev);
void mfhca_allocators_cleanup(struct mfhca_dev *dev);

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
int mfhca_port_read_lanes(struct mfhca_dev *dev, u32 port);
/* Refuses a port that exists, but that the driver does not serve. */
int mfhca_check_port(const struct mfhca_dev *dev, const char *verb, u32 port);
int mfhca_port_gid(struct mfhca_dev *dev, u32 port, u32 index,
		   union ib_gid *gid);
int mfhca_port_pkey(struct mfhca_dev *dev, u32 port, u32 index, u16 *pkey);
/* Replaces an Ethernet port's table. An entry whose GID is zero is empty. */
int mfhca_port_set_gids(struct mfhca_dev *dev, u32 port,
			const struct ib_gid_attr *table, u32 count);

/* ah.c. Checks all but the port, which a QP has apart from its path. */
int mfhca_check_path(const struct mfhca_dev *dev, const char *verb,
		     const struct rdma_ah_attr *path);
/* These two do not sleep. */
int mfhca_ah_create(struct mfhca_dev *dev, struct mfhca_ah *ah,
		    const struct rdma_ah_attr *attr);
void mfhca_ah_destroy(struct mfhca_dev *dev, struct mfhca_ah *ah);

/* multicast.c */
int mfhca_set_membership(struct mfhca_dev *dev, struct mfhca_qp *qp,
			 const union ib_gid *gid, bool joined);

#endif
