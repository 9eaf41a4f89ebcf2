// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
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

int mfhca_srq_modify(struct mfhca_dev *dev, struct mfhca_srq *srq,
		     const struct ib_srq_attr *attr, int mask)
{
	struct mfhca_cmd arm = {
		.opcode = MFHCA_CMD_ARM_SRQ,
		.modifier = srq->queue.object.number,
		.in_value = attr->srq_limit,
	};

	if (!mask)
		return 0;
	if (mask != IB_SRQ_LIMIT)
		return mfhca_refuse(
			dev, EINVAL,
			"modify SRQ %#x: only srq_limit can change, and the mask is %#x",
			arm.modifier, mask);
	if (attr->srq_limit > srq->max_wr)
		return mfhca_refuse(
			dev, EINVAL,
			"modify SRQ %#x: srq_limit is %u, over its max_wr of %u",
			arm.modifier, attr->srq_limit, srq->max_wr);
	return mfhca_cmd_run(dev, &arm);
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
	attr->max_wr = srq->max_wr;
	attr->max_sge = srq->max_sge;
	attr->srq_limit = dev->chip->decode_srq_limit(&context);
	return 0;
}

void mfhca_srq_destroy(struct mfhca_dev *dev, struct mfhca_srq *srq)
{
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_SRQ, srq->queue.object.number);
	mfhca_queue_destroy(dev, &srq->queue);
}
