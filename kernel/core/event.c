// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From an event queue entry to whoever waits for it. */
#include "core/device.h"

/* An event may outlive its queue; then there is nobody left to tell. */
static void cq_event(struct mfhca_dev *dev, u32 number, bool error)
{
	struct mfhca_object *object = mfhca_object_get(&dev->cqs, number);
	struct ib_event event = { .device = &dev->ib,
				  .event = IB_EVENT_CQ_ERR };
	struct ib_cq *cq;

	if (!object)
		return;
	cq = &container_of(object, struct mfhca_cq, queue.object)->ib;
	event.element.cq = cq;
	if (!error)
		mfhca_cq_notify(to_mfhca_cq(cq));
	else if (cq->event_handler)
		cq->event_handler(&event, cq->cq_context);
	mfhca_object_put(object);
}

static void srq_event(struct mfhca_dev *dev, u32 number,
		      enum ib_event_type type)
{
	struct mfhca_object *object = mfhca_object_get(&dev->srqs, number);
	struct ib_event event = { .device = &dev->ib, .event = type };
	struct ib_srq *srq;

	if (!object)
		return;
	srq = &container_of(object, struct mfhca_srq, queue.object)->ib;
	event.element.srq = srq;
	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
	mfhca_object_put(object);
}

void mfhca_qp_notify(struct ib_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->device,
		.event = type,
		.element.qp = qp,
	};

	if (qp->event_handler)
		qp->event_handler(&event, qp->qp_context);
}

static void qp_event(struct mfhca_dev *dev, u32 number, enum ib_event_type type)
{
	struct mfhca_object *object = mfhca_object_get(&dev->qps, number);

	if (!object)
		return;
	mfhca_qp_notify(
		&container_of(object, struct mfhca_qp, queue.object)->ib, type);
	mfhca_object_put(object);
}

void mfhca_announce(struct mfhca_dev *dev, enum ib_event_type type, u32 port)
{
	struct ib_event event = {
		.device = &dev->ib,
		.event = type,
		.element.port_num = port,
	};

	/* The RDMA core queues it, and waits for that only in unregistering. */
	if (!ib_device_try_get(&dev->ib))
		return;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ib);
}

static void port_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe)
{
	bool active = MFHCA_GET(eqe, MFHCA_EQE_SUBTYPE) ==
		      MFHCA_PORT_WENT_ACTIVE;
	u32 port = MFHCA_GET(eqe, MFHCA_EQE_PORT);

	if (mfhca_serves_port(dev, port))
		mfhca_announce(
			dev, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
			port);
}

void mfhca_dispatch_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe)
{
	u32 number = MFHCA_GET(eqe, MFHCA_EQE_NUMBER);
	u32 type = MFHCA_GET(eqe, MFHCA_EQE_TYPE);

	if (dev->chip->handle_event && dev->chip->handle_event(dev, eqe))
		return;
	switch (type) {
	case MFHCA_EVENT_COMMAND:
		mfhca_cmd_complete(dev, MFHCA_GET(eqe, MFHCA_EQE_TOKEN),
				   MFHCA_GET(eqe, MFHCA_EQE_STATUS),
				   MFHCA_GET64(eqe, MFHCA_EQE_OUT_PARAM));
		break;
	case MFHCA_EVENT_COMPLETION:
	case MFHCA_EVENT_CQ_ERROR:
		cq_event(dev, number, type == MFHCA_EVENT_CQ_ERROR);
		break;
	case MFHCA_EVENT_SRQ_LIMIT:
		srq_event(dev, number, IB_EVENT_SRQ_LIMIT_REACHED);
		break;
	case MFHCA_EVENT_SRQ_FATAL:
		srq_event(dev, number, IB_EVENT_SRQ_ERR);
		break;
	case MFHCA_EVENT_COMM_ESTABLISHED:
		qp_event(dev, number, IB_EVENT_COMM_EST);
		break;
	case MFHCA_EVENT_SQ_DRAINED:
		qp_event(dev, number, IB_EVENT_SQ_DRAINED);
		break;
	case MFHCA_EVENT_LAST_WQE:
		qp_event(dev, number, IB_EVENT_QP_LAST_WQE_REACHED);
		break;
	case MFHCA_EVENT_QP_FATAL:
		qp_event(dev, number, IB_EVENT_QP_FATAL);
		break;
	case MFHCA_EVENT_QP_INVALID_REQUEST:
		qp_event(dev, number, IB_EVENT_QP_REQ_ERR);
		break;
	case MFHCA_EVENT_QP_ACCESS_ERROR:
		qp_event(dev, number, IB_EVENT_QP_ACCESS_ERR);
		break;
	case MFHCA_EVENT_PATH_MIGRATED:
		qp_event(dev, number, IB_EVENT_PATH_MIG);
		break;
	case MFHCA_EVENT_MIGRATION_FAILED:
		qp_event(dev, number, IB_EVENT_PATH_MIG_ERR);
		break;
	case MFHCA_EVENT_PORT_CHANGE:
		port_event(dev, eqe);
		break;
	case MFHCA_EVENT_DEVICE_FATAL:
		mfhca_fail(dev, "the firmware reports a fatal error");
		break;
	default:
		dev_err(&dev->pdev->dev, "unexpected event %#x\n", type);
	}
}
