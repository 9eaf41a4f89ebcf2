// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "core/device.h"

/* The widths that the InfiniBand specification gives these attributes. */
#define MAX_TIMER   31
#define MAX_RETRIES 7

#define REMOTE_ACCESS                                     \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_ATOMIC)

/* Where a command names two QPs, its modifier says whether QP0s or QP1s. */
static struct mfhca_cmd configuration(u32 offset, u32 number)
{
	return (struct mfhca_cmd){
		.opcode = MFHCA_CMD_CONF_SPECIAL_QP,
		.op_modifier = offset ? MFHCA_OPMOD_QP1 : MFHCA_OPMOD_QP0,
		.modifier = number,
	};
}

int mfhca_special_qps_enable(struct mfhca_dev *dev)
{
	int err = 0;
	u32 i;

	for (i = 0; !err && i < MFHCA_SPECIAL_QPS;
	     i += dev->chip->special_qp_run) {
		struct mfhca_cmd cmd =
			configuration(i, mfhca_first_special_qp(dev) + i);

		err = mfhca_cmd_run(dev, &cmd);
	}
	if (err)
		mfhca_special_qps_disable(dev);
	return err;
}

void mfhca_special_qps_disable(struct mfhca_dev *dev)
{
	u32 i;

	for (i = 0; i < MFHCA_SPECIAL_QPS; i += dev->chip->special_qp_run) {
		struct mfhca_cmd cmd = configuration(i, 0);

		mfhca_cmd_reclaim(dev, &cmd);
	}
}

static int transport_of(const struct mfhca_dev *dev, enum ib_qp_type type,
			bool kernel)
{
	switch (type) {
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		return kernel ? MFHCA_MLX : -EOPNOTSUPP;
	case IB_QPT_RC:
		return MFHCA_RC;
	case IB_QPT_UC:
		return MFHCA_UC;
	case IB_QPT_UD:
		return MFHCA_UD;
	case IB_QPT_XRC_INI:
		return dev->limits.xrc && !kernel ? MFHCA_XRC : -EOPNOTSUPP;
	case IB_QPT_XRC_TGT:
		return dev->limits.xrc ? MFHCA_XRC : -EOPNOTSUPP;
	default:
		return -EOPNOTSUPP;
	}
}

static int check_caps(const struct mfhca_dev *dev, const struct ib_qp_cap *cap)
{
	const struct mfhca_limits *limits = &dev->limits;
	const struct mfhca_range ranges[] = {
		{ "max_send_wr", cap->max_send_wr, 0, limits->qp_entries },
		{ "max_recv_wr", cap->max_recv_wr, 0, limits->qp_entries },
		{ "max_send_sge", cap->max_send_sge, 0, limits->sges },
		{ "max_recv_sge", cap->max_recv_sge, 0, limits->sges },
	};

	return mfhca_check_ranges(dev, "create a QP", ranges,
				  ARRAY_SIZE(ranges));
}

/* Verbs report no limit on inline data, so programs find it by trying. */
static int check_inline(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			u32 wanted)
{
	u32 most = dev->chip->inline_in(qp->transport, dev->limits.wqe_size);

	if (wanted <= most)
		return 0;
	return mfhca_decline(
		dev, EINVAL,
		"create a QP: max_inline_data is %u, over the limit of %u",
		wanted, most);
}

/* Finds the QP its PD and its CQs, of which XRC lacks some. */
static int find_companions(struct mfhca_dev *dev, struct mfhca_qp *qp,
			   const struct ib_qp_init_attr *init,
			   struct mfhca_queue_spec *spec)
{
	struct ib_cq *recv_cq =
		init->qp_type == IB_QPT_XRC_INI ? init->send_cq : init->recv_cq;

	if (init->qp_type == IB_QPT_XRC_TGT) {
		if (!init->xrcd)
			return mfhca_refuse(
				dev, EINVAL,
				"create a QP: an XRC target needs a domain");
		qp->xrcd = to_mfhca_xrcd(init->xrcd);
		qp->send_cq = &qp->xrcd->cq;
		qp->recv_cq = &qp->xrcd->cq;
		spec->pd = &qp->xrcd->pd;
		return 0;
	}
	if (!init->send_cq || !recv_cq)
		return mfhca_refuse(dev, EINVAL, "create a QP: it has no %s",
				    init->send_cq ? "recv_cq" : "send_cq");
	if (init->srq && to_mfhca_srq(init->srq)->xrcd)
		return mfhca_refuse(
			dev, EINVAL,
			"create a QP: its SRQ is for XRC, and only targets reach those");
	qp->send_cq = to_mfhca_cq(init->send_cq);
	qp->recv_cq = to_mfhca_cq(recv_cq);
	spec->pd = to_mfhca_pd(qp->ib.pd);
	return 0;
}

static int choose_number(struct mfhca_dev *dev, const struct mfhca_qp *qp,
			 bool kernel, struct mfhca_queue_spec *spec)
{
	if (qp->transport != MFHCA_MLX) {
		/* An XRC target is made on behalf of a process. */
		spec->zone = kernel && !qp->xrcd ? &dev->kernel_qps :
						   &dev->qps.zones.root;
		return 0;
	}
	if (!rdma_is_port_valid(&dev->ib, qp->ib.port))
		return -EINVAL;
	spec->number = mfhca_first_special_qp(dev) + qp->ib.port - 1 +
		       (qp->ib.qp_type == IB_QPT_GSI ? MFHCA_MAX_PORTS : 0);
	return 0;
}

int mfhca_qp_create(struct mfhca_dev *dev, struct mfhca_qp *qp,
		    struct ib_qp_init_attr *init,
		    const struct mfhca_user_queue *user)
{
	static const struct ib_qp_cap nothing;
	u32 known = dev->limits.loopback_blocking ?
			    IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK :
			    0;
	const struct ib_qp_cap *wanted = &init->cap;
	int transport = transport_of(dev, init->qp_type, !user);
	struct mfhca_queue_spec spec = { .pool = &dev->qps };
	int err;

	if (transport < 0)
		return mfhca_decline(dev, EOPNOTSUPP,
				     "create a QP: the %s has none of type %d",
				     dev->chip->name, init->qp_type);
	if (init->create_flags & ~known)
		return mfhca_decline(dev, EOPNOTSUPP,
				     "create a QP: the %s has no flags %#x",
				     dev->chip->name,
				     init->create_flags & ~known);
	if (init->qp_type == IB_QPT_XRC_TGT) {
		user = NULL;
		wanted = &nothing;
	}

	qp->transport = transport;
	qp->has_rq = !init->srq && transport != MFHCA_XRC;
	qp->blocks_loopback = init->create_flags &
			      IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	qp->signaling = init->sq_sig_type;
	qp->settings = (struct mfhca_qp_settings){ .state = IB_QPS_RESET };
	mutex_init(&qp->lock);
	err = check_caps(dev, wanted);
	err = err ?: check_inline(dev, qp, wanted->max_inline_data);
	err = err ?: find_companions(dev, qp, init, &spec);
	err = err ?: choose_number(dev, qp, !user, &spec);
	err = err ?: dev->chip->lay_out_qp(dev, qp, wanted, user);
	if (err)
		return err;

	spec.kind = qp->has_rq ? MFHCA_KIND_QP : MFHCA_KIND_SENDER;
	spec.size = mfhca_buffer_size(&qp->rq, &qp->sq);
	if (!user)
		spec.size = PAGE_ALIGN(spec.size);
	err = mfhca_queue_reserve(dev, &qp->queue, &spec, user);
	if (err)
		return err;
	if (qp->xrcd)
		dev->chip->prepare_target(qp);
	/* The device first hears of a QP when it leaves RESET. */
	qp->ib.qp_num = transport == MFHCA_MLX ? init->qp_type == IB_QPT_GSI :
						 qp->queue.object.number;
	mfhca_object_publish(&dev->qps, &qp->queue.object);
	init->cap = qp->cap;
	return 0;
}

#define ATTRIBUTE(bit, member, least, most)                \
	{                                                  \
		IB_QP_##bit,                               \
		{                                          \
#member, attr->member, least, most \
		}                                          \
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
	if (!err && mask & IB_QP_ALT_PATH)
		err = mfhca_check_path(dev, verb, &attr->alt_ah_attr);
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
		next->access = attr->qp_access_flags & REMOTE_ACCESS;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		next->reads_sent = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		next->reads_served = attr->max_dest_rd_atomic;
	return check_values(dev, verb, attr, mask);
}

static void reset(struct mfhca_dev *dev, struct mfhca_qp *qp)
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
		reset(dev, qp);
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

void mfhca_qp_destroy(struct mfhca_dev *dev, struct mfhca_qp *qp)
{
	reset(dev, qp);
	mfhca_queue_destroy(dev, &qp->queue);
}
