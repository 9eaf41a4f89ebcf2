/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The verbs that the kernel itself calls: its own CQs, SRQs and QPs, QP0 and
 * QP1 among them. Linux's MAD layer runs on these, and so does embedded mode's.
 */
#ifndef MFHCA_KVERBS_KVERBS_H
#define MFHCA_KVERBS_KVERBS_H

#include <linux/io.h>
#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

#include "verbs/verbs.h"

struct mfhca_kverbs {
	struct mfhca_dev dev;
	const struct mfhca_ring_ops *rings;
	struct mutex management_lock; /* for node_desc and the capabilities */
	struct mutex cqs_lock;
	struct list_head cqs; /* the kernel's */
	/*
	 * If set, hears of each post and arm once the device has failed. Such a
	 * device raises no event, so a user that waits for one needs a
	 * stand-in.
	 */
	void (*schedule_flush)(struct ib_device *device);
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

#define to_kverbs(p)	 container_of(p, struct mfhca_kverbs, dev.ib)
#define to_kernel_cq(p)	 container_of(p, struct mfhca_kernel_cq, cq.ib)
#define to_kernel_srq(p) container_of(p, struct mfhca_kernel_srq, srq.ib)
#define to_kernel_qp(p)	 container_of(p, struct mfhca_kernel_qp, qp.ib)

static inline const struct mfhca_ring_ops *mfhca_rings(struct ib_device *device)
{
	return to_kverbs(device)->rings;
}

/*
 * device.c. For a device that has started. It comes before
 * mfhca_set_shared_ops(), as these operations wrap the shared ones.
 */
void mfhca_kverbs_init(struct mfhca_kverbs *kverbs);

extern const struct ib_device_ops mfhca_kernel_cq_ops, mfhca_kernel_qp_ops,
	mfhca_post_ops, mfhca_mad_ops;

/* cq.c */
void mfhca_feed_attach(struct mfhca_feed *feed, struct ib_cq *cq);
void mfhca_feed_detach(struct mfhca_feed *feed, struct ib_cq *cq);
void mfhca_clean_cq(struct ib_cq *cq, u32 qpn, struct ib_srq *srq);
/* Whether the CQ is armed, and has completions or requests outstanding. */
bool mfhca_cq_is_owed_event(struct mfhca_kernel_cq *cq);

/* special.c */
int mfhca_draft_special(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
			const struct ib_ud_wr *wr);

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

static inline void mfhca_flush_if_failed(struct ib_device *device)
{
	struct mfhca_kverbs *kverbs = to_kverbs(device);

	if (unlikely(mfhca_has_failed(&kverbs->dev)) && kverbs->schedule_flush)
		kverbs->schedule_flush(device);
}

#endif
