/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The CM's messages (IBA volume 1, sections 12.6 to 12.11). Offsets count from
 * the end of the MAD's header, as in the specification's tables. Fields that
 * are always sent as zero and never read, such as the alternate path, are left
 * out.
 */
#ifndef MFHCA_EMBEDDED_CM_IB_CM_MESSAGES_H
#define MFHCA_EMBEDDED_CM_IB_CM_MESSAGES_H

#include <mfhca/hw/field.h>

#define CM_CLASS_VERSION 2
#define CM_MESSAGE_SIZE	 232

/* The attribute in the MAD's header. */
enum cm_attribute {
	CM_ATTR_REQ = 0x10,
	CM_ATTR_MRA = 0x11,
	CM_ATTR_REJ = 0x12,
	CM_ATTR_REP = 0x13,
	CM_ATTR_RTU = 0x14,
	CM_ATTR_DREQ = 0x15,
	CM_ATTR_DREP = 0x16,
	CM_ATTR_SIDR_REQ = 0x17,
	CM_ATTR_SIDR_REP = 0x18,
};

/* Which message an MRA or a REJ is about. */
enum cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

enum cm_transport {
	CM_TRANSPORT_RC = 0,
	CM_TRANSPORT_UC = 1,
	CM_TRANSPORT_EXTENDED = 3,
};

#define CM_EXTENDED_XRC 1

/*
 * Every message starts with the sender's communication ID, and all but REQ and
 * SIDR's go on with the receiver's. An RTU and a DREP have nothing more. Both
 * messages of SIDR start with the ID of the request.
 */
MFHCA_LAYOUT(cm_any, CM_MESSAGE_SIZE);
#define CM_ANY_LOCAL_ID	 (cm_any, 0, 31, 0)
#define CM_ANY_REMOTE_ID (cm_any, 4, 31, 0)

/* A timeout is 4.096 us times two to the power of its field. */
MFHCA_LAYOUT(cm_req, CM_MESSAGE_SIZE);
#define CM_REQ_VENDOR_ID	   (cm_req, 4, 23, 0)
#define CM_REQ_SERVICE_ID	   (cm_req, 8)
#define CM_REQ_CA_GUID		   (cm_req, 16)
#define CM_REQ_QPN		   (cm_req, 32, 31, 8)
#define CM_REQ_RESPONDER_RESOURCES (cm_req, 32, 7, 0)
#define CM_REQ_INITIATOR_DEPTH	   (cm_req, 36, 7, 0)
#define CM_REQ_REMOTE_CM_TIMEOUT   (cm_req, 40, 7, 3)
#define CM_REQ_TRANSPORT	   (cm_req, 40, 2, 1)
#define CM_REQ_FLOW_CONTROL	   (cm_req, 40, 0, 0)
#define CM_REQ_STARTING_PSN	   (cm_req, 44, 31, 8)
#define CM_REQ_LOCAL_CM_TIMEOUT	   (cm_req, 44, 7, 3)
#define CM_REQ_RETRY_COUNT	   (cm_req, 44, 2, 0)
#define CM_REQ_PKEY		   (cm_req, 48, 31, 16)
#define CM_REQ_MTU		   (cm_req, 48, 15, 12)
#define CM_REQ_RNR_RETRY_COUNT	   (cm_req, 48, 10, 8)
#define CM_REQ_MAX_CM_RETRIES	   (cm_req, 48, 7, 4)
#define CM_REQ_SRQ		   (cm_req, 48, 3, 3)
#define CM_REQ_EXTENDED_TRANSPORT  (cm_req, 48, 2, 0)
#define CM_REQ_LOCAL_LID	   (cm_req, 52, 31, 16)
#define CM_REQ_REMOTE_LID	   (cm_req, 52, 15, 0)
#define CM_REQ_LOCAL_GID	   (cm_req, 56)
#define CM_REQ_REMOTE_GID	   (cm_req, 72)
#define CM_REQ_FLOW_LABEL	   (cm_req, 88, 31, 12)
#define CM_REQ_RATE		   (cm_req, 88, 5, 0)
#define CM_REQ_TRAFFIC_CLASS	   (cm_req, 92, 31, 24)
#define CM_REQ_HOP_LIMIT	   (cm_req, 92, 23, 16)
#define CM_REQ_SL		   (cm_req, 92, 15, 12)
#define CM_REQ_SUBNET_LOCAL	   (cm_req, 92, 11, 11)
#define CM_REQ_ACK_TIMEOUT	   (cm_req, 92, 7, 3)
#define CM_REQ_PRIVATE_DATA	   (cm_req, 140)

MFHCA_LAYOUT(cm_mra, CM_MESSAGE_SIZE);
#define CM_MRA_SUBJECT	       (cm_mra, 8, 31, 30)
#define CM_MRA_SERVICE_TIMEOUT (cm_mra, 8, 23, 19)

MFHCA_LAYOUT(cm_rej, CM_MESSAGE_SIZE);
#define CM_REJ_SUBJECT	    (cm_rej, 8, 31, 30)
#define CM_REJ_INFO_LENGTH  (cm_rej, 8, 23, 17)
#define CM_REJ_REASON	    (cm_rej, 8, 15, 0)
#define CM_REJ_INFO	    (cm_rej, 12)
#define CM_REJ_PRIVATE_DATA (cm_rej, 84)

/* An XRC target puts its QP number where an EE context's would be. */
MFHCA_LAYOUT(cm_rep, CM_MESSAGE_SIZE);
#define CM_REP_QPN		   (cm_rep, 12, 31, 8)
#define CM_REP_VENDOR_ID_HIGH	   (cm_rep, 12, 7, 0)
#define CM_REP_EECN		   (cm_rep, 16, 31, 8)
#define CM_REP_VENDOR_ID_MIDDLE	   (cm_rep, 16, 7, 0)
#define CM_REP_STARTING_PSN	   (cm_rep, 20, 31, 8)
#define CM_REP_VENDOR_ID_LOW	   (cm_rep, 20, 7, 0)
#define CM_REP_RESPONDER_RESOURCES (cm_rep, 24, 31, 24)
#define CM_REP_INITIATOR_DEPTH	   (cm_rep, 24, 23, 16)
#define CM_REP_TARGET_ACK_DELAY	   (cm_rep, 24, 15, 11)
#define CM_REP_FLOW_CONTROL	   (cm_rep, 24, 8, 8)
#define CM_REP_RNR_RETRY_COUNT	   (cm_rep, 24, 7, 5)
#define CM_REP_SRQ		   (cm_rep, 24, 4, 4)
#define CM_REP_CA_GUID		   (cm_rep, 28)
#define CM_REP_PRIVATE_DATA	   (cm_rep, 36)

MFHCA_LAYOUT(cm_dreq, CM_MESSAGE_SIZE);
#define CM_DREQ_REMOTE_QPN (cm_dreq, 8, 31, 8)

MFHCA_LAYOUT(cm_sidr_req, CM_MESSAGE_SIZE);
#define CM_SIDR_REQ_PKEY	 (cm_sidr_req, 4, 31, 16)
#define CM_SIDR_REQ_SERVICE_ID	 (cm_sidr_req, 8)
#define CM_SIDR_REQ_PRIVATE_DATA (cm_sidr_req, 16)

MFHCA_LAYOUT(cm_sidr_rep, CM_MESSAGE_SIZE);
#define CM_SIDR_REP_STATUS	 (cm_sidr_rep, 4, 31, 24)
#define CM_SIDR_REP_QPN		 (cm_sidr_rep, 8, 31, 8)
#define CM_SIDR_REP_SERVICE_ID	 (cm_sidr_rep, 12)
#define CM_SIDR_REP_QKEY	 (cm_sidr_rep, 20, 31, 0)
#define CM_SIDR_REP_PRIVATE_DATA (cm_sidr_rep, 96)

#endif
