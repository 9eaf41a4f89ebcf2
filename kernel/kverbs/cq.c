// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The kernel's own completion queues. */
#include "kverbs/kverbs.h"

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct mfhca_cq_caller *caller)
{
	struct mfhca_kverbs *kverbs = to_kverbs(ibcq->device);
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);
	struct mfhca_queue *queue = &cq->cq.queue;
	int err;

	err = mfhca_queue_ops.create_cq(ibcq, attr, caller);
	if (err || !mfhca_queue_is_kernel(queue))
		return err;

	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->feeds);
	cq->ring = (struct mfhca_cq_ring){
		.buffer = &queue->ring.buf,
		.consumer_record = queue->records[MFHCA_CQ_CONSUMER_RECORD].cpu,
		.arm_record = queue->records[MFHCA_CQ_ARM_RECORD].cpu,
		.mask = ibcq->cqe,
		.entry_size = kverbs->dev.limits.cqe_size,
		.cqn = queue->object.number,
	};
	mutex_lock(&kverbs->cqs_lock);
	list_add_tail(&cq->link, &kverbs->cqs);
	mutex_unlock(&kverbs->cqs_lock);
	return 0;
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mfhca_kverbs *kverbs = to_kverbs(ibcq->device);
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);

	if (mfhca_queue_is_kernel(&cq->cq.queue)) {
		mutex_lock(&kverbs->cqs_lock);
		list_del(&cq->link);
		mutex_unlock(&kverbs->cqs_lock);
	}
	return mfhca_queue_ops.destroy_cq(ibcq, udata);
}

/* Pollers go on in the old ring while the command runs. */
static int move_to_new_ring(struct mfhca_kernel_cq *cq, u32 entries)
{
	struct mfhca_dev *dev = to_mfhca_dev(cq->cq.ib.device);
	const struct mfhca_ring_ops *rings = mfhca_rings(&dev->ib);
	struct mfhca_ring ring;
	int err;

	err = mfhca_ring_alloc(dev, &ring, &dev->pd,
			       entries * cq->ring.entry_size,
			       MFHCA_ACCESS_LOCAL_WRITE);
	if (err)
		return err;
	if (rings->format_cq)
		rings->format_cq(&ring.buf, entries - 1);
	err = mfhca_cq_redirect(dev, &cq->cq, &ring, entries);
	if (!err) {
		spin_lock_irq(&cq->lock);
		mfhca_ring_doorbell(&dev->ib,
				    mfhca_cq_move(rings, &cq->ring, &ring.buf,
						  entries - 1));
		swap(cq->cq.queue.ring, ring);
		cq->ring.buffer = &cq->cq.queue.ring.buf;
		spin_unlock_irq(&cq->lock);
	}
	mfhca_ring_release(dev, &ring);
	return err;
}

static int resize_cq(struct ib_cq *ibcq, mfhca_cqe_count cqe,
		     struct ib_udata *udata)
{
	int entries = mfhca_cq_entries(to_mfhca_dev(ibcq->device), cqe);
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);
	int err = 0;

	if (udata)
		return mfhca_queue_ops.resize_user_cq(ibcq, cqe, udata);
	if (entries < 0)
		return entries;

	mutex_lock(&cq->cq.resize_lock);
	spin_lock_irq(&cq->lock);
	if (mfhca_cq_pending(mfhca_rings(ibcq->device), &cq->ring) > (u32)cqe)
		err = -EINVAL;
	spin_unlock_irq(&cq->lock);
	if (!err && entries != ibcq->cqe + 1)
		err = move_to_new_ring(cq, entries);
	mutex_unlock(&cq->cq.resize_lock);
	return err;
}

void mfhca_feed_attach(struct mfhca_feed *feed, struct ib_cq *ibcq)
{
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);

	spin_lock_init(&feed->lock);
	spin_lock_irq(&cq->lock);
	list_add_tail(&feed->link, &cq->feeds);
	spin_unlock_irq(&cq->lock);
}

void mfhca_feed_detach(struct mfhca_feed *feed, struct ib_cq *ibcq)
{
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);

	spin_lock_irq(&cq->lock);
	list_del(&feed->link);
	spin_unlock_irq(&cq->lock);
}

void mfhca_clean_cq(struct ib_cq *ibcq, u32 qpn, struct ib_srq *ibsrq)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(ibcq->device);
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);
	struct mfhca_doorbell doorbell;

	/* In mid-resize, the QP's completions could lie in either ring. */
	mutex_lock(&cq->cq.resize_lock);
	spin_lock_irq(&cq->lock);
	if (ibsrq) {
		struct mfhca_kernel_srq *srq = to_kernel_srq(ibsrq);

		spin_lock(&srq->lock);
		doorbell = mfhca_cq_clean(rings, &cq->ring, qpn, &srq->ring);
		spin_unlock(&srq->lock);
	} else {
		doorbell = mfhca_cq_clean(rings, &cq->ring, qpn, NULL);
	}
	mfhca_ring_doorbell(ibcq->device, doorbell);
	spin_unlock_irq(&cq->lock);
	mutex_unlock(&cq->cq.resize_lock);
}

static bool retire(struct mfhca_kernel_cq *cq, struct mfhca_kernel_qp *qp,
		   void *cqe, struct mfhca_cqe_tag tag, u64 *id)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(cq->cq.ib.device);
	struct mfhca_kernel_srq *srq;
	bool known;

	if (tag.send || !qp->qp.ib.srq)
		return mfhca_cq_retire(rings, &cq->ring, cqe, tag,
				       tag.send ? &qp->sq.wq : &qp->rq, id);

	srq = to_kernel_srq(qp->qp.ib.srq);
	spin_lock(&srq->lock);
	known = mfhca_srq_release(rings, &srq->ring, tag.wqe, id, false);
	spin_unlock(&srq->lock);
	if (known)
		rings->consume(&cq->ring, cqe);
	return known;
}

/* Fails, and leaves it where it is, for a CQE that names no request. */
static bool report(struct mfhca_kernel_cq *cq, void *cqe, struct ib_wc *wc)
{
	struct mfhca_dev *dev = to_mfhca_dev(cq->cq.ib.device);
	const struct mfhca_ring_ops *rings = mfhca_rings(&dev->ib);
	struct mfhca_cqe_tag tag = rings->identify(cqe);
	struct mfhca_object *object;
	struct ib_qp *qp;

	/* The CQ's lock holds the QP, which cleans the CQ before it goes. */
	object = mfhca_object_find(&dev->qps, tag.qpn);
	if (unlikely(!object))
		return false;
	qp = &container_of(object, struct mfhca_qp, queue.object)->ib;
	if (unlikely((tag.send ? qp->send_cq : qp->recv_cq) != &cq->cq.ib))
		return false;

	mfhca_cq_decode(rings, cqe, tag, wc);
	if (unlikely(tag.error) && wc->status != IB_WC_WR_FLUSH_ERR)
		MFHCA_PRINT_CQE(dev_dbg, cqe, &dev->pdev->dev,
				"QP %#x has an error CQE: " MFHCA_CQE_FORMAT
				"\n",
				tag.qpn);
	wc->qp = qp;
	wc->port_num = qp->port;
	return retire(cq, to_kernel_qp(qp), cqe, tag, &wc->wr_id);
}

/*
 * Completes requests in place of a device that has failed. Users such as the
 * MAD layer wait for every one of theirs, without a time-out.
 */
static int flush(struct mfhca_kernel_cq *cq, int limit, struct ib_wc *wc)
{
	struct mfhca_feed *feed;
	int count = 0;

	list_for_each_entry(feed, &cq->feeds, link) {
		struct mfhca_wq *wq = feed->wq;

		spin_lock(&feed->lock);
		for (; count < limit && wq->tail != wq->head; count++) {
			wc[count] = (struct ib_wc){
				.wr_id = mfhca_wq_retire(
					wq, mfhca_wq_slot(wq, wq->tail)),
				.qp = feed->qp,
				.port_num = feed->qp->port,
				.status = IB_WC_WR_FLUSH_ERR,
				.opcode = feed->opcode,
			};
		}
		spin_unlock(&feed->lock);
	}
	return count;
}

static int poll_cq(struct ib_cq *ibcq, int limit, struct ib_wc *wc)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibcq->device);
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);
	const struct mfhca_ring_ops *rings = mfhca_rings(ibcq->device);
	/* Sampled first: no CQE may follow a flush of its request. */
	bool failed = mfhca_has_failed(dev);
	unsigned long flags;
	int count = 0;
	void *cqe;
	u32 start;

	spin_lock_irqsave(&cq->lock, flags);
	start = cq->ring.consumed;
	while (count < limit && (cqe = rings->peek(&cq->ring, 0))) {
		if (likely(report(cq, cqe, &wc[count]))) {
			count++;
			continue;
		}
		MFHCA_PRINT_CQE(dev_err_ratelimited, cqe, &dev->pdev->dev,
				"stray completion for QP %#x: " MFHCA_CQE_FORMAT
				"\n",
				rings->identify(cqe).qpn);
		rings->consume(&cq->ring, cqe);
	}
	if (cq->ring.consumed != start)
		mfhca_ring_doorbell(ibcq->device, rings->publish(&cq->ring));
	if (unlikely(failed))
		count += flush(cq, limit - count, wc + count);
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

/* No event is ever missed: the device raises one for CQEs that are there. */
static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags kind)
{
	bool solicited_only = (kind & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct mfhca_kernel_cq *cq = to_kernel_cq(ibcq);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	cq->ring.events = READ_ONCE(cq->cq.events);
	cq->awaited_event = cq->ring.events + 1;
	mfhca_ring_doorbell(
		ibcq->device,
		mfhca_rings(ibcq->device)->arm(&cq->ring, solicited_only));
	spin_unlock_irqrestore(&cq->lock, flags);
	mfhca_flush_if_failed(ibcq->device);
	return 0;
}

bool mfhca_cq_is_owed_event(struct mfhca_kernel_cq *cq)
{
	struct mfhca_feed *feed;
	bool owed;

	spin_lock_irq(&cq->lock);
	owed = mfhca_rings(cq->cq.ib.device)->peek(&cq->ring, 0);
	list_for_each_entry(feed, &cq->feeds, link)
		owed |= READ_ONCE(feed->wq->head) != feed->wq->tail;
	owed &= cq->awaited_event == READ_ONCE(cq->cq.events) + 1;
	spin_unlock_irq(&cq->lock);
	return owed;
}

const struct ib_device_ops mfhca_kernel_cq_ops = {
	INIT_RDMA_OBJ_SIZE(ib_cq, mfhca_kernel_cq, cq.ib),
	.create_cq = create_cq,
	.resize_user_cq = resize_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
};
