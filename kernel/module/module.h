/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the driver has only with a real kernel: PCI, kernel verbs and MADs. */
#ifndef MFHCA_MODULE_MODULE_H
#define MFHCA_MODULE_MODULE_H

#include <linux/io.h>
#include <linux/workqueue.h>
#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

#include "verbs/verbs.h"

struct mfhca_adapter {
	struct mfhca_dev dev;
	const struct mfhca_ring_ops *rings;
	struct mutex management_lock; /* for node_desc and the capabilities */
	struct delayed_work watch;
	struct mutex cqs_lock;
	struct list_head cqs; /* the kernel's */
	struct dentry *debugfs;
};

/*
 * A process's queue has the first member of these alone in use. Locks nest in
 * this order: a CQ's, then one of a QP's or an SRQ's.
 */
struct mfhca_kernel_cq {
	struct mfhca_cq cq;
	struct list_head link;
	spinlock_t lock; /* for all below */
	struct mfhca_cq_ring ring;
	struct list_head feeds;
	u32 awaited_event; /* the count of events that ends the last arm */
};

struct mfhca_kernel_srq {
	struct mfhca_srq srq;
	spinlock_t lock;
	struct mfhca_shared_rq ring;
};

/* A send or receive queue, as the CQ that it completes on knows it. */
struct mfhca_feed {
	struct list_head link;
	struct ib_qp *qp;
	struct mfhca_wq *wq;
	enum ib_wc_opcode opcode;
	spinlock_t lock; /* for posting */
};

struct mfhca_kernel_qp {
	struct mfhca_qp qp;
	struct mfhca_feed sends, receives;
	struct mfhca_sq sq;
	struct mfhca_wq rq;

	/* QP0's and QP1's. */
	struct mfhca_buf headers; /* MFHCA_HEADER_ROOM for each send WQE */
	bool port_is_open;
};

#define MFHCA_HEADER_ROOM 128

#define to_adapter(p)	 container_of(p, struct mfhca_adapter, dev.ib)
#define to_kernel_cq(p)	 container_of(p, struct mfhca_kernel_cq, cq.ib)
#define to_kernel_srq(p) container_of(p, struct mfhca_kernel_srq, srq.ib)
#define to_kernel_qp(p)	 container_of(p, struct mfhca_kernel_qp, qp.ib)

static inline const struct mfhca_ring_ops *mfhca_rings(struct ib_device *device)
{
	return to_adapter(device)->rings;
}

/* Set these first: they stand in front of the shared ones, and call those. */
extern const struct ib_device_ops mfhca_kernel_cq_ops, mfhca_kernel_qp_ops,
	mfhca_post_ops, mfhca_management_ops;

/* device.c. Adding returns an ERR_PTR on failure. */
struct mfhca_adapter *mfhca_adapter_add(struct pci_dev *pdev,
					const struct mfhca_chip *chip,
					const struct mfhca_profile *profile);
void mfhca_adapter_remove(struct mfhca_adapter *adapter);

/* cq.c */
void mfhca_feed_attach(struct mfhca_feed *feed, struct ib_cq *cq);
void mfhca_feed_detach(struct mfhca_feed *feed, struct ib_cq *cq);
void mfhca_clean_cq(struct ib_cq *cq, u32 qpn, struct ib_srq *srq);
void mfhca_announce_flushes(struct mfhca_adapter *adapter);

/* mr.c */
void mfhca_set_mr_ops(struct mfhca_dev *dev);

/* special.c */
int mfhca_draft_special(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
			const struct ib_ud_wr *wr);

/* watch.c */
void mfhca_watch_start(struct mfhca_adapter *adapter);
void mfhca_watch_stop(struct mfhca_adapter *adapter);

/* inspect.c */
extern const struct attribute_group mfhca_attributes;
void mfhca_debugfs_add(struct mfhca_adapter *adapter, struct dentry *parent);

/* One store, which the accessor orders after earlier stores to memory. */
static inline void mfhca_ring_doorbell(struct ib_device *device,
				       struct mfhca_doorbell doorbell)
{
	void __iomem *at = to_mfhca_dev(device)->doorbells + doorbell.offset;

	if (doorbell.offset % sizeof(u64))
		iowrite32be(upper_32_bits(doorbell.value), at);
	else if (doorbell.offset)
		writeq(swab64(doorbell.value), at);
}

/* A failed device will not complete what was posted, so the watch has to. */
static inline void mfhca_flush_if_failed(struct ib_device *device)
{
	if (unlikely(mfhca_has_failed(to_mfhca_dev(device))))
		mod_delayed_work(system_percpu_wq, &to_adapter(device)->watch,
				 0);
}

#endif
