/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The state of one end, and the tables by which a message finds it. */
#ifndef MFHCA_EMBEDDED_CM_IB_CM_ID_H
#define MFHCA_EMBEDDED_CM_IB_CM_ID_H

#include "ib_cm.h"
#include "mad/mad.h"

/* The largest value of a timeout's field. */
#define LONGEST_TIMEOUT 31

struct ib_cm_id {
	enum cm_state state;
	ib_cm_handler *handler; /* NULL once the id has been destroyed */
	void *context;

	u32 local_id, remote_id; /* the communication IDs */
	u64 tid; /* of the exchange under way */
	u64 service_id;
	bool sends_mra, has_had_mra;
	bool is_orphan; /* destroyed, and still seeing its end through */
	/* The peer's CM, and the last message to it, which may be repeated. */
	struct mad_request last;
	struct timer timewait;

	/* What the QP has to know. */
	enum ib_qp_type qp_type;
	struct rdma_ah_attr path;
	u8 mtu, packet_lifetime, ack_timeout;
	u32 local_qpn, remote_qpn;
	u32 rq_psn, sq_psn;
	u8 responder_resources, initiator_depth;
	u8 retry_count, rnr_retry_count;

	u64 remote_guid;
	LIST_ENTRY(ib_cm_id) by_local_id, by_request, by_remote_qp;
};

/* Of a time that a message gives as a power of two. */
static inline u32 cm_milliseconds(u8 log)
{
	return DIV_ROUND_UP(4096ULL << min(log, LONGEST_TIMEOUT), 1000000);
}

void cm_ids_start(void);
/* Frees the ids that were still seeing their end through. */
void cm_ids_stop(void);

/* Returns an idle id that talks to @peer, or NULL. */
struct ib_cm_id *cm_id_create(const struct mad_address *peer,
			      enum ib_qp_type qp_type);
void cm_id_free(struct ib_cm_id *id);
/* Frees a destroyed id, unless it has more to do and there is room for it. */
void cm_id_abandon(struct ib_cm_id *id);
/* Stops the repeats of the last message, and starts timewait if it is that. */
void cm_id_enter(struct ib_cm_id *id, enum cm_state state);
/* The id may be gone afterwards. */
void cm_id_notify(struct ib_cm_id *id, const struct ib_cm_event *event);

/* Both return NULL unless the id's peer is at @from. */
struct ib_cm_id *cm_id_find(const struct mad_address *from, u32 local_id);
struct ib_cm_id *cm_id_find_request(const struct mad_address *from,
				    u32 remote_id, bool sidr);
/* The context of the id here that has sent this REQ or SIDR_REQ, or NULL. */
void *cm_id_find_sender(const struct mad_receive *received, u32 remote_id);
/* Lets cm_id_find_request() find an id that a request has made. */
void cm_id_add_request(struct ib_cm_id *id, u32 remote_id);

/*
 * Notes that the id is connected to that QP, until it is idle or in timewait.
 * If another id is connected to it already, at the same address, returns that
 * one instead.
 */
struct ib_cm_id *cm_id_claim_remote_qp(struct ib_cm_id *id, u64 guid, u32 qpn);
void cm_id_release_remote_qp(struct ib_cm_id *id);

#endif
