// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <mfhca/hw/cx_context.h>

#include "core/device.h"

int mfhca_srq_create(struct mfhca_dev *dev, struct mfhca_srq *srq,
		     struct ib_srq_init_attr *init,
		     const struct mfhca_user_queue *user)
{
	struct mfhca_queue_spec spec = {
		.kind = MFHCA_KIND_SRQ,
		.pool = &dev->srqs,
		.zone = &dev->srqs.zones.root,
		.pd = to_mfhca_pd(srq->ib.pd),
		/* As the in-box driver and its provider have it. */
		.access = user ? 0 : MFHCA_ACCESS_LOCAL_WRITE,
	};
	struct ib_srq_attr *attr = &init->attr;
	const struct mfhca_range ranges[] = {
		{ "max_wr", attr->max_wr, 1, dev->limits.srq_entries - 1 },
		{ "max_sge", attr->max_sge, 0, dev->limits.srq_sges },
	};
	struct mfhca_context context = {};
	int err;

	if (init->srq_type == IB_SRQT_XRC && dev->limits.xrc) {
		if (!init->ext.cq || !init->ext.xrc.xrcd)
			return mfhca_refuse(
				dev, EINVAL,
				"create an SRQ: one for XRC needs a domain and a CQ");
		srq->xrcd = to_mfhca_xrcd(init->ext.xrc.xrcd);
		srq->cq = to_mfhca_cq(init->ext.cq);
	} else if (init->srq_type != IB_SRQT_BASIC) {
		return mfhca_decline(
			dev, EOPNOTSUPP,
			"create an SRQ: the %s has none of type %d",
			dev->chip->name, init->srq_type);
	}
	err = mfhca_check_ranges(dev, "create an SRQ", ranges,
				 ARRAY_SIZE(ranges));
	if (err)
		return err;

	srq->layout =
		dev->chip->lay_out_srq(attr->max_wr, attr->max_sge, !user);
	srq->max_wr = srq->layout.entries - 1;
	srq->max_sge = attr->max_sge;
	mutex_init(&srq->resize_lock);
	spec.size = mfhca_queue_end(&srq->layout);
	err = mfhca_queue_reserve(dev, &srq->queue, &spec, user);
	if (err)
		return err;

	srq->ib.ext.xrc.srq_num = srq->queue.object.number;
	dev->chip->encode_srq(dev, srq, &context);
	err = mfhca_queue_enable(dev, &srq->queue, MFHCA_CMD_SW2HW_SRQ,
				 &context);
	if (!err)
		attr->max_wr = srq->max_wr;
	return err;
}

static int arm(struct mfhca_dev *dev, struct mfhca_srq *srq, u32 limit)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_ARM_SRQ,
		.modifier = srq->queue.object.number,
		.in_value = limit,
	};

	return mfhca_cmd_run(dev, &cmd);
}

/* One command moves the SRQ and arms it, so that a failure changes nothing. */
static int move_to_ring(struct mfhca_dev *dev, struct mfhca_srq *srq,
			const struct ib_srq_attr *attr, int mask,
			const struct mfhca_user_queue *user)
{
	struct mfhca_queue_layout layout =
		dev->chip->lay_out_srq(attr->max_wr, srq->max_sge, false);
	struct mfhca_ring_spec spec = { .pdn = srq->queue.pdn,
					.size = mfhca_queue_end(&layout) };
	struct cx_srqc context = {};
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_RESIZE_SRQ,
		.op_modifier = mask & IB_SRQ_LIMIT ? CX_OPMOD_SETS_LIMIT : 0,
		.modifier = srq->queue.object.number,
		.in = &context,
		.in_size = sizeof(context),
	};
	struct mfhca_ring ring;
	int err;

	err = dev->chip->rings->adopt(dev, &ring, user, &spec);
	if (err)
		return err;
	swap(srq->queue.ring, ring);
	swap(srq->layout, layout);
	dev->chip->encode_srq(dev, srq, &context);
	if (mask & IB_SRQ_LIMIT)
		MFHCA_SET(&context, CX_SRQC_LIMIT, attr->srq_limit);
	err = mfhca_cmd_run(dev, &cmd);
	if (err) {
		swap(srq->queue.ring, ring);
		swap(srq->layout, layout);
	}
	mfhca_ring_release(dev, &ring);
	return err;
}

/* The SRQ's owner keeps to a max_wr that is less than the ring holds. */
static int modify(struct mfhca_dev *dev, struct mfhca_srq *srq,
		  const struct ib_srq_attr *attr, int mask,
		  const struct mfhca_user_queue *user)
{
	const u32 max_wr = mask & IB_SRQ_MAX_WR ? attr->max_wr : srq->max_wr;
	const struct mfhca_range range = { "max_wr", max_wr, 1,
					   dev->limits.srq_entries - 1 };
	struct ib_srq_attr next = *attr;
	int err;

	err = mfhca_check_ranges(dev, "modify an SRQ", &range, 1);
	if (!err && !(mask & IB_SRQ_LIMIT))
		err = mfhca_srq_query(dev, srq, &next);
	if (err)
		return err;
	if (next.srq_limit > max_wr)
		return mfhca_refuse(
			dev, EINVAL,
			"modify SRQ %#x: srq_limit is %u, over its max_wr of %u",
			srq->queue.object.number, next.srq_limit, max_wr);
	if (max_wr >= srq->layout.entries)
		err = move_to_ring(dev, srq, attr, mask, user);
	else if (mask & IB_SRQ_LIMIT)
		err = arm(dev, srq, attr->srq_limit);
	if (!err)
		WRITE_ONCE(srq->max_wr, max_wr);
	return err;
}

int mfhca_srq_modify(struct mfhca_dev *dev, struct mfhca_srq *srq,
		     const struct ib_srq_attr *attr, int mask,
		     const struct mfhca_user_queue *user)
{
	int err;

	if (!mask)
		return 0;
	if (mask & ~(IB_SRQ_LIMIT | (user ? IB_SRQ_MAX_WR : 0)))
		return mfhca_refuse(
			dev, EINVAL,
			"modify SRQ %#x: only srq_limit can change, and the mask is %#x",
			srq->queue.object.number, mask);
	mutex_lock(&srq->resize_lock);
	err = modify(dev, srq, attr, mask, user);
	mutex_unlock(&srq->resize_lock);
	return err;
}

int mfhca_srq_query(struct mfhca_dev *dev, struct mfhca_srq *srq,
		    struct ib_srq_attr *attr)
{
	struct mfhca_context context;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_SRQ, srq->queue.object.number,
			     &context, sizeof(context));
	if (err)
		return err;
	attr->max_wr = READ_ONCE(srq->max_wr);
	attr->max_sge = srq->max_sge;
	attr->srq_limit = dev->chip->decode_srq_limit(&context);
	return 0;
}

void mfhca_srq_destroy(struct mfhca_dev *dev, struct mfhca_srq *srq)
{
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_SRQ, srq->queue.object.number);
	mfhca_queue_destroy(dev, &srq->queue);
}
