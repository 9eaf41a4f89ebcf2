// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The states and attributes of a queue pair. */
#include "core/extensions.h"

/* The widths that the InfiniBand specification gives these attributes. */
#define MAX_TIMER   31
#define MAX_RETRIES 7

#define REMOTE_ACCESS                                     \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_ATOMIC)

#define ATTRIBUTE(bit, member, least, most)                        \
	{                                                          \
		IB_QP_##bit,                                       \
		{                                                  \
			.name = #member, attr->member, least, most \
		}                                                  \
	}

static int check_values(struct mfhca_dev *dev, const char *verb,
			const struct ib_qp_attr *attr, int mask)
{
	const struct mfhca_limits *limits = &dev->limits;
	const struct {
		int bit;
		struct mfhca_range range;
	} attributes[] = {
		ATTRIBUTE(PORT, port_num, 1, limits->ports),
		ATTRIBUTE(PKEY_INDEX, pkey_index, 0, limits->pkeys - 1),
		ATTRIBUTE(PATH_MTU, path_mtu, IB_MTU_256, limits->mtu),
		ATTRIBUTE(DEST_QPN, dest_qp_num, 0, MFHCA_NUMBER_MASK),
		ATTRIBUTE(TIMEOUT, timeout, 0, MAX_TIMER),
		ATTRIBUTE(MIN_RNR_TIMER, min_rnr_timer, 0, MAX_TIMER),
		ATTRIBUTE(RETRY_CNT, retry_cnt, 0, MAX_RETRIES),
		ATTRIBUTE(RNR_RETRY, rnr_retry, 0, MAX_RETRIES),
		ATTRIBUTE(MAX_QP_RD_ATOMIC, max_rd_atomic, 0,
			  limits->reads_sent),
		ATTRIBUTE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0,
			  limits->reads_served),
		ATTRIBUTE(PATH_MIG_STATE, path_mig_state, 0, IB_MIG_ARMED),
		ATTRIBUTE(ALT_PATH, alt_port_num, 1, limits->ports),
		ATTRIBUTE(ALT_PATH, alt_pkey_index, 0, limits->pkeys - 1),
		ATTRIBUTE(ALT_PATH, alt_timeout, 0, MAX_TIMER),
	};
	int err = 0;
	size_t i;

	/* Without an alternate, a QP is always on its one path. */
	if (!limits->alt_paths && (mask & IB_QP_ALT_PATH ||
				   (mask & IB_QP_PATH_MIG_STATE &&
				    attr->path_mig_state != IB_MIG_MIGRATED)))
		return mfhca_decline(dev, EOPNOTSUPP,
				     "%s: these ports have no alternate paths",
				     verb);
	for (i = 0; !err && i < ARRAY_SIZE(attributes); i++)
		if (mask & attributes[i].bit)
			err = mfhca_check_ranges(dev, verb,
						 &attributes[i].range, 1);
	if (!err && mask & IB_QP_PORT)
		err = mfhca_check_port(dev, verb, attr->port_num);
	if (!err && mask & IB_QP_ALT_PATH)
		err = mfhca_check_port(dev, verb, attr->alt_port_num) ?:
			      mfhca_check_path(dev, verb, &attr->alt_ah_attr);
	if (!err && mask & IB_QP_AV)
		err = mfhca_check_path(dev, verb, &attr->ah_attr);
	return err;
}

static enum mfhca_opcode opcode_of(enum ib_qp_state from, enum ib_qp_state to)
{
	static const enum mfhca_opcode to_rts[] = {
		[IB_QPS_RTR] = MFHCA_CMD_RTR2RTS_QP,
		[IB_QPS_RTS] = MFHCA_CMD_RTS2RTS_QP,
		[IB_QPS_SQD] = MFHCA_CMD_SQD2RTS_QP,
		[IB_QPS_SQE] = MFHCA_CMD_SQE2RTS_QP,
	};

	switch (to) {
	case IB_QPS_RESET:
		return MFHCA_CMD_2RST_QP;
	case IB_QPS_INIT:
		return from == to ? MFHCA_CMD_INIT2INIT_QP :
				    MFHCA_CMD_RST2INIT_QP;
	case IB_QPS_RTR:
		return MFHCA_CMD_INIT2RTR_QP;
	case IB_QPS_RTS:
		return to_rts[from];
	case IB_QPS_SQD:
		return from == to ? MFHCA_CMD_SQD2SQD_QP : MFHCA_CMD_RTS2SQD_QP;
	default:
		return MFHCA_CMD_2ERR_QP;
	}
}

/* Validates the transition's attributes, and fills in the rest of it. */
static int plan(struct mfhca_dev *dev, const struct mfhca_qp *qp,
		struct mfhca_transition *transition)
{
	const struct ib_qp_attr *attr = transition->attr;
	struct mfhca_qp_settings *next = &transition->next;
	int mask = transition->mask;
	u32 from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state :
					    qp->settings.state;
	u32 to = mask & IB_QP_STATE ? attr->qp_state : from;
	char verb[32];

	snprintf(verb, sizeof(verb), "modify QP %#x", qp->ib.qp_num);
	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return mfhca_decline(
			dev, EOPNOTSUPP, "%s: the %s has no attributes %#lx",
			verb, dev->chip->name,
			(unsigned long)(mask & ~IB_QP_ATTR_STANDARD_BITS));
	if (from > IB_QPS_ERR || to > IB_QPS_ERR)
		return mfhca_refuse(dev, EINVAL, "%s: %u is not a state", verb,
				    max(from, to));
	/* Embedded mode's version of this says which attribute is to blame. */
	if (!ib_modify_qp_is_ok(from, to, qp->ib.qp_type, mask))
		return mfhca_decline(
			dev, EINVAL,
			"%s: mask %#x does not lead from state %u to %u", verb,
			mask, from, to);

	transition->opcode = opcode_of(from, to);
	*next = qp->settings;
	next->state = to;
	if (mask & IB_QP_PORT)
		next->port = attr->port_num;
	else if (qp->transport == MFHCA_MLX)
		next->port = qp->ib.port;
	if (mask & IB_QP_PKEY_INDEX)
		next->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		next->qkey = attr->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		next->access = attr->qp_access_flags &
			       (REMOTE_ACCESS | mfhca_extension_access(dev));
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		next->reads_sent = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		next->reads_served = attr->max_dest_rd_atomic;
	return check_values(dev, verb, attr, mask);
}

void mfhca_qp_reset(struct mfhca_dev *dev, struct mfhca_qp *qp)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_2RST_QP,
		.op_modifier = dev->chip->reset_modifier,
		.modifier = qp->queue.object.number,
	};

	if (qp->settings.state == IB_QPS_RESET)
		return;
	mfhca_cmd_reclaim(dev, &cmd);
	qp->settings = (struct mfhca_qp_settings){ .state = IB_QPS_RESET };
}

static int advance(struct mfhca_dev *dev, struct mfhca_qp *qp,
		   const struct mfhca_transition *transition)
{
	struct mfhca_context context = {};
	u32 modifier = qp->queue.object.number;
	int err;

	if (transition->mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
	    transition->attr->en_sqd_async_notify)
		modifier |= MFHCA_INMOD_SQD_EVENT;
	dev->chip->encode_qp(dev, qp, transition, &context);
	err = mfhca_cmd_write(dev, transition->opcode, modifier, &context,
			      sizeof(context));
	/* The module flushes the kernel's queues if the device cannot. */
	if (transition->opcode == MFHCA_CMD_2ERR_QP && mfhca_has_failed(dev) &&
	    mfhca_queue_is_kernel(&qp->queue))
		err = 0;
	if (err == -EINVAL)
		return mfhca_refuse(
			dev, EINVAL,
			"modify QP %#x: it is not in the state that this transition starts from: it has had an error, or is still draining",
			qp->ib.qp_num);
	if (!err)
		qp->settings = transition->next;
	return err;
}

int mfhca_qp_modify(struct mfhca_dev *dev, struct mfhca_qp *qp,
		    const struct ib_qp_attr *attr, int mask)
{
	struct mfhca_transition transition = { .attr = attr, .mask = mask };
	int err;

	mutex_lock(&qp->lock);
	err = plan(dev, qp, &transition);
	if (!err && transition.opcode == MFHCA_CMD_2RST_QP)
		mfhca_qp_reset(dev, qp);
	else if (!err)
		err = advance(dev, qp, &transition);
	mutex_unlock(&qp->lock);
	return err;
}

static int read_context(struct mfhca_dev *dev, struct mfhca_qp *qp,
			struct ib_qp_attr *attr)
{
	struct mfhca_context context;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_QUERY_QP, qp->queue.object.number,
			     &context, sizeof(context));
	if (err)
		return err;
	attr->port_num = qp->settings.port;
	dev->chip->decode_qp(dev, qp, &context, attr);
	/* The device may have migrated to the other port. */
	qp->settings.port = attr->port_num;
	qp->settings.state = attr->qp_state;
	return 0;
}

int mfhca_qp_query(struct mfhca_dev *dev, struct mfhca_qp *qp,
		   struct ib_qp_attr *attr, struct ib_qp_init_attr *init)
{
	int err = 0;

	memset(attr, 0, sizeof(*attr));
	mutex_lock(&qp->lock);
	if (qp->settings.state != IB_QPS_RESET)
		err = read_context(dev, qp, attr);
	attr->cur_qp_state = qp->settings.state;
	attr->port_num = qp->settings.port;
	attr->qp_access_flags = qp->settings.access;
	attr->max_rd_atomic = qp->settings.reads_sent;
	attr->max_dest_rd_atomic = qp->settings.reads_served;
	mutex_unlock(&qp->lock);

	attr->cap = qp->cap;
	init->cap = qp->cap;
	init->sq_sig_type = qp->signaling;
	init->qp_type = qp->ib.qp_type;
	init->create_flags =
		qp->blocks_loopback ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;
	return err;
}
