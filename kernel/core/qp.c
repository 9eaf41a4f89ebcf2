// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of a queue pair. */
#include "core/device.h"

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

void mfhca_qp_destroy(struct mfhca_dev *dev, struct mfhca_qp *qp)
{
	mfhca_qp_reset(dev, qp);
	mfhca_queue_destroy(dev, &qp->queue);
}
