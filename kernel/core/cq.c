// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/log2.h>

#include "core/device.h"

/* One entry is spare, to tell a full ring from an empty one. */
int mfhca_cq_entries(const struct mfhca_dev *dev, u32 cqe)
{
	const struct mfhca_range range = { "cqe", cqe, 1,
					   dev->limits.cq_entries - 1 };

	return mfhca_check_ranges(dev, "size a CQ", &range, 1) ?:
		       (int)roundup_pow_of_two(cqe + 1);
}

int mfhca_cq_create(struct mfhca_dev *dev, struct mfhca_cq *cq,
		    const struct ib_cq_init_attr *attr,
		    const struct mfhca_user_queue *user)
{
	struct mfhca_queue_spec spec = {
		.kind = MFHCA_KIND_CQ,
		.pool = &dev->cqs,
		.zone = &dev->cqs.zones.root,
		.access = MFHCA_ACCESS_LOCAL_WRITE,
	};
	u32 known = dev->limits.clock_khz ?
			    IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION :
			    0;
	int entries = mfhca_cq_entries(dev, attr->cqe);
	const struct mfhca_range vector = { "comp_vector", attr->comp_vector, 0,
					    dev->limits.completion_vectors -
						    1 };
	struct mfhca_context context = {};
	int err;

	if (attr->flags & ~known)
		return mfhca_decline(dev, EOPNOTSUPP,
				     "create a CQ: the %s has no flags %#x",
				     dev->chip->name, attr->flags & ~known);
	if (entries < 0)
		return entries;
	err = mfhca_check_ranges(dev, "create a CQ", &vector, 1);
	if (err)
		return err;

	spec.size = entries * dev->limits.cqe_size;
	err = mfhca_queue_reserve(dev, &cq->queue, &spec, user);
	if (err)
		return err;
	cq->ib.cqe = entries - 1;
	cq->vector = attr->comp_vector;
	cq->timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	mutex_init(&cq->resize_lock);
	if (!user && dev->chip->prepare_cq)
		dev->chip->prepare_cq(cq);
	dev->chip->encode_cq(dev, cq, &context);
	return mfhca_queue_enable(dev, &cq->queue, MFHCA_CMD_SW2HW_CQ,
				  &context);
}

int mfhca_cq_redirect(struct mfhca_dev *dev, struct mfhca_cq *cq,
		      const struct mfhca_ring *ring, u32 entries)
{
	struct mfhca_context context = {};
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_RESIZE_CQ,
		.op_modifier = dev->chip->resize_modifier,
		.modifier = cq->queue.object.number,
		.in = &context,
		.in_size = sizeof(context),
	};
	int err;

	dev->chip->encode_resize(ring, entries, &context);
	err = mfhca_cmd_run(dev, &cmd);
	if (err == -EINVAL)
		return mfhca_refuse(
			dev, EINVAL,
			"resize CQ %#x: it holds more than %u completions that have not been polled",
			cmd.modifier, entries - 1);
	if (!err)
		cq->ib.cqe = entries - 1;
	return err;
}

static int move_to_ring(struct mfhca_dev *dev, struct mfhca_cq *cq, u32 entries,
			const struct mfhca_user_queue *user)
{
	struct mfhca_ring_spec spec = {
		.pdn = cq->queue.pdn,
		.size = entries * dev->limits.cqe_size,
		.access = MFHCA_ACCESS_LOCAL_WRITE,
	};
	struct mfhca_ring ring;
	int err;

	err = dev->chip->rings->adopt(dev, &ring, user, &spec);
	if (err)
		return err;
	err = mfhca_cq_redirect(dev, cq, &ring, entries);
	mfhca_ring_release(dev, err ? &ring : &cq->queue.ring);
	if (!err)
		cq->queue.ring = ring;
	return err;
}

int mfhca_cq_resize(struct mfhca_dev *dev, struct mfhca_cq *cq, int cqe,
		    const struct mfhca_user_queue *user)
{
	int entries = mfhca_cq_entries(dev, cqe);
	int err = 0;

	if (entries < 0)
		return entries;
	mutex_lock(&cq->resize_lock);
	if (entries != cq->ib.cqe + 1)
		err = move_to_ring(dev, cq, entries, user);
	mutex_unlock(&cq->resize_lock);
	return err;
}

int mfhca_cq_moderate(struct mfhca_dev *dev, struct mfhca_cq *cq, u16 count,
		      u16 period)
{
	struct mfhca_context context = {};
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_RESIZE_CQ,
		.op_modifier = CX_OPMOD_MODERATE,
		.modifier = cq->queue.object.number,
		.in = &context,
		.in_size = sizeof(context),
	};

	if (!dev->limits.moderation)
		return mfhca_lacks(dev, "modify a CQ", "moderation");
	dev->chip->encode_moderation(count, period, &context);
	return mfhca_cmd_run(dev, &cmd);
}

void mfhca_cq_notify(struct mfhca_cq *cq)
{
	WRITE_ONCE(cq->events, cq->events + 1);
	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

void mfhca_cq_destroy(struct mfhca_dev *dev, struct mfhca_cq *cq)
{
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_CQ, cq->queue.object.number);
	mfhca_queue_destroy(dev, &cq->queue);
}
