/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * InfiniBand's communication manager, the CM (IBA volume 1, chapter 12). It
 * sets connections up and ends them by exchanging MADs with the peer's CM, and
 * finds the QP of a datagram service by SIDR. It knows no IP address and no
 * listener. Callers hold mad_lock().
 *
 * No function here calls a handler. Those are called for MADs and timers alone,
 * and may destroy their id. An int is zero, or -EINVAL in the wrong state or
 * for too much private data.
 */
#ifndef MFHCA_EMBEDDED_CM_IB_CM_IB_CM_H
#define MFHCA_EMBEDDED_CM_IB_CM_IB_CM_H

#include "path.h"

/* What each message has room for. */
enum ib_cm_private_data_size {
	IB_CM_REQ_DATA = 92,
	IB_CM_REP_DATA = 196,
	IB_CM_REJ_DATA = 148,
	IB_CM_SIDR_REQ_DATA = 216,
	IB_CM_SIDR_REP_DATA = 136,
};

enum ib_cm_rej_reason {
	IB_CM_REJ_TIMEOUT = 4,
	IB_CM_REJ_INVALID_SERVICE_ID = 8,
	IB_CM_REJ_INVALID_TRANSPORT = 9,
	IB_CM_REJ_STALE = 10,
	IB_CM_REJ_INVALID_GID = 12,
	IB_CM_REJ_INVALID_MTU = 26,
	IB_CM_REJ_CONSUMER = 28,
	IB_CM_REJ_VENDOR_OPTION = 35,
};

enum ib_cm_sidr_status {
	IB_CM_SIDR_SUCCESS,
	IB_CM_SIDR_UNSUPPORTED,
	IB_CM_SIDR_REJECT,
};

/*
 * What one end tells the other. In an event the two depths have been swapped,
 * as what one end may ask, the other must answer.
 */
struct ib_cm_param {
	u32 qp_num;
	u32 qkey; /* for SIDR */
	u8 responder_resources, initiator_depth;
	u8 retry_count, rnr_retry_count;
	bool flow_control, srq;
	/* Enhanced connection establishment, which is the vendor's to define.
	 */
	u32 ece_vendor_id, ece_attr_mod;
	u8 private_data_len;
	u8 private_data[UINT8_MAX];
};

/* A REQ, or for IB_QPT_UD a SIDR_REQ, as the end that has it sees it. */
struct ib_cm_request {
	struct path_source source;
	/* Of a SIDR_REQ that has come: no more than its packet has told. */
	struct path_record path;
	u64 service_id;
	enum ib_qp_type qp_type;
	struct ib_cm_param param;
	/* For a fault rule: it is checked but not sent, and its id stays idle.
	 */
	bool is_withheld;
};

enum ib_cm_event_type {
	IB_CM_REP_RECEIVED,
	IB_CM_RTU_RECEIVED,
	IB_CM_REJ_RECEIVED,
	IB_CM_SIDR_REP_RECEIVED,
	IB_CM_DREQ_RECEIVED,
	IB_CM_DREP_RECEIVED,
	/* A REQ, a REP or a SIDR_REQ has used up its retries. */
	IB_CM_NO_ANSWER,
	IB_CM_DREQ_NO_ANSWER,
	IB_CM_TIMEWAIT_EXIT,
};

struct ib_cm_event {
	enum ib_cm_event_type type;
	u16 status; /* a REJ's reason, or a SIDR_REP's status */
	struct ib_cm_param param;
};

enum cm_state {
	CM_IDLE,
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RECEIVED,
	CM_TIMEWAIT,
	CM_SIDR_REQ_SENT,
	CM_SIDR_REQ_RECEIVED,
};

/* How far an id has come. A QP number is zero until a message has named it. */
struct ib_cm_progress {
	enum cm_state state;
	u32 local_qpn, remote_qpn;
};

/* One end of a connection, or of a SIDR exchange. */
struct ib_cm_id;

typedef void ib_cm_handler(void *context, const struct ib_cm_event *event);
/*
 * Has to give the new id a handler, destroy it, or discard it. If the request
 * is from an id of this CM, @local_sender is that id's context; otherwise NULL.
 */
typedef void ib_cm_request_handler(struct ib_cm_id *id,
				   const struct ib_cm_request *request,
				   void *local_sender);

void ib_cm_start(ib_cm_request_handler *handler);
/* Every id has been destroyed. */
void ib_cm_stop(void);

/* Sends a REQ or a SIDR_REQ. Returns an ERR_PTR on failure. */
struct ib_cm_id *ib_cm_connect(const struct ib_cm_request *request,
			       ib_cm_handler *handler, void *context);
/* Whether nothing at all has come back for that request, not even an MRA. */
bool ib_cm_is_unanswered(const struct ib_cm_id *id);
struct ib_cm_progress ib_cm_progress(const struct ib_cm_id *id);
/* While a request is unanswered: its other end, if this CM has that too. */
const struct ib_cm_id *ib_cm_other_end(const struct ib_cm_id *id);
/* The context of that end, if it has @handler, or with NULL the same as @id. */
void *ib_cm_other_context(const struct ib_cm_id *id, ib_cm_handler *handler);
void ib_cm_set_handler(struct ib_cm_id *id, ib_cm_handler *handler,
		       void *context);
/*
 * Rejects or disconnects, as the state has it. The CM sees that through by
 * itself, and calls the handler no more.
 */
void ib_cm_destroy(struct ib_cm_id *id);
/* Forgets a request that has come, so that the peer's next try is a new one. */
void ib_cm_discard(struct ib_cm_id *id);

/* Has repeats of the REQ or REP that has come answered with an MRA. */
void ib_cm_prepare_mra(struct ib_cm_id *id);
int ib_cm_send_rep(struct ib_cm_id *id, const struct ib_cm_param *param);
int ib_cm_send_rtu(struct ib_cm_id *id);
int ib_cm_send_rej(struct ib_cm_id *id, enum ib_cm_rej_reason reason,
		   const void *data, size_t size);
int ib_cm_send_sidr_rep(struct ib_cm_id *id, enum ib_cm_sidr_status status,
			const struct ib_cm_param *param);
/* Sends a DREQ, or answers one with a DREP. Does nothing in other states. */
void ib_cm_disconnect(struct ib_cm_id *id);
/* The QP has had a packet, which stands for the RTU. -EISCONN after that. */
int ib_cm_establish(struct ib_cm_id *id);

/* Fills in what takes the QP to attr->qp_state: INIT, RTR or RTS. */
int ib_cm_init_qp_attr(const struct ib_cm_id *id, struct ib_qp_attr *attr,
		       int *mask);

#endif
