// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's own events, and the commands that some of them call for. */
#include <mfhca/hw/mad.h>

#include "chips/connectx.h"

/* As the in-box driver has them. With no virtual function, two never come. */
#define OWN_EVENTS                                               \
	(BIT_ULL(CX_EVENT_REQUEST) | BIT_ULL(CX_EVENT_WARNING) | \
	 BIT_ULL(CX_EVENT_VF_COMMAND) | BIT_ULL(CX_EVENT_VF_RESET))

/* This chip tells of a fatal error through its error buffer. */
u64 mfhca_cx_choose_events(const struct mfhca_dev *dev, u64 usual)
{
	return (usual & ~BIT_ULL(MFHCA_EVENT_DEVICE_FATAL)) | OWN_EVENTS |
	       (dev->limits.port_events ? BIT_ULL(CX_EVENT_PORT_MANAGED) : 0);
}

/* A Set that the firmware has kept to itself may have changed them. */
static void doubt_lanes(struct mfhca_dev *dev, u32 port)
{
	if (mfhca_serves_port(dev, port) && dev->limits.mad_demux &&
	    !dev->limits.lane_events)
		atomic_set(&dev->lanes_are_stale[port - 1], true);
}

static void port_info_event(struct mfhca_dev *dev, u32 port, u32 changes)
{
	if (changes & CX_CHANGED_REREGISTER) {
		doubt_lanes(dev, port);
		mfhca_announce(dev, IB_EVENT_CLIENT_REREGISTER, port);
	}
	if (changes & CX_CHANGED_LID)
		mfhca_announce(dev, IB_EVENT_LID_CHANGE, port);
	if (changes & (CX_CHANGED_SM_LID | CX_CHANGED_SM_SL))
		mfhca_announce(dev, IB_EVENT_SM_CHANGE, port);
	if (changes & CX_CHANGED_GID_PREFIX)
		mfhca_announce(dev, IB_EVENT_GID_CHANGE, port);
}

static void management_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe)
{
	u32 port = MFHCA_GET(eqe, CX_EQE_MANAGED_PORT);

	if (!mfhca_serves_port(dev, port))
		return;
	switch (MFHCA_GET(eqe, MFHCA_EQE_SUBTYPE)) {
	case MFHCA_ATTR_PORT_INFO:
		port_info_event(dev, port, MFHCA_GET(eqe, CX_EQE_CHANGES));
		break;
	case MFHCA_ATTR_GUID_INFO:
		mfhca_announce(dev, IB_EVENT_GID_CHANGE, port);
		break;
	case MFHCA_ATTR_PKEY_TABLE:
		mfhca_announce(dev, IB_EVENT_PKEY_CHANGE, port);
		break;
	case MFHCA_ATTR_SL_TO_VL:
		WRITE_ONCE(dev->lanes[port - 1],
			   MFHCA_GET64(eqe, CX_EQE_LANES));
		break;
	}
}

bool mfhca_cx_handle_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe)
{
	switch (MFHCA_GET(eqe, MFHCA_EQE_TYPE)) {
	case CX_EVENT_PORT_MANAGED:
		management_event(dev, eqe);
		return true;
	case CX_EVENT_REQUEST:
		atomic_inc(&dev->requests);
		return true;
	case CX_EVENT_WARNING:
		if (MFHCA_GET(eqe, MFHCA_EQE_SUBTYPE) != CX_WARNING_HEAT)
			return false;
		dev_err(&dev->pdev->dev,
			"the chip is at %u degrees Celsius, and its limit is %u\n",
			MFHCA_GET(eqe, CX_EQE_DEGREES),
			MFHCA_GET(eqe, CX_EQE_HEAT_LIMIT));
		return true;
	case MFHCA_EVENT_PORT_CHANGE:
		doubt_lanes(dev, MFHCA_GET(eqe, MFHCA_EQE_PORT));
		return false;
	default:
		return false;
	}
}

/*
 * The driver sets up no steering of Ethernet frames, and without that a group
 * of Ethernet's needs no entry. It knows no other request.
 */
static int answer_request(struct mfhca_dev *dev)
{
	struct mfhca_cmd answer = { .opcode = MFHCA_CMD_GET_OP_REQ,
				    .op_modifier = CX_OPMOD_ANSWER };
	struct cx_request box;
	int err;

	err = mfhca_cmd_read(dev, MFHCA_CMD_GET_OP_REQ, 0, &box, sizeof(box));
	if (err)
		return err;
	if (MFHCA_GET(&box, CX_REQUEST_TYPE) != CX_REQUEST_MEMBERSHIP ||
	    MFHCA_GET(&box, CX_REQUEST_PROTOCOL) != CX_PROTOCOL_ETHERNET) {
		dev_warn(&dev->pdev->dev,
			 "refusing the firmware's request %#x\n",
			 MFHCA_GET(&box, CX_REQUEST_TYPE));
		answer.modifier = EINVAL;
	}
	return mfhca_cmd_run(dev, &answer);
}

/* What fails is left for the next call. */
void mfhca_cx_follow_up(struct mfhca_dev *dev)
{
	u32 port;

	while (atomic_read(&dev->requests) && !answer_request(dev))
		atomic_dec(&dev->requests);
	for (port = 1; port <= dev->limits.ports; port++)
		if (atomic_xchg(&dev->lanes_are_stale[port - 1], false) &&
		    mfhca_port_read_lanes(dev, port))
			doubt_lanes(dev, port);
}
