/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Between the CM's messages and what they mean. Nothing here changes an id. */
#ifndef MFHCA_EMBEDDED_CM_IB_CM_FORMAT_H
#define MFHCA_EMBEDDED_CM_IB_CM_FORMAT_H

#include <stdlib.h>

#include "id.h"
#include "messages.h"

/* How long either CM may take over an answer, 4.3 s, and as Linux has it. */
#define CM_RESPONSE_TIMEOUT 20
#define CM_MAX_RETRIES	    15
/* How long an MRA asks the peer to wait for the program: 69 s. */
#define CM_SERVICE_TIMEOUT 24

/* A peer's times are cut down to these, and an MRA's to ours: 8.6 s and 17 s.
 */
#define CM_LONGEST_RESPONSE_TIMEOUT 21
#define CM_LONGEST_ACK_TIMEOUT	    22

#define CM_MAX_QP_RETRIES 7
#define CM_QPN_MASK	  0xffffff

/* Who a message is from and for, and the exchange that it belongs to. */
struct cm_heading {
	u64 tid;
	u32 local_id, remote_id;
};

static inline struct cm_heading cm_heading_of(const struct ib_cm_id *id)
{
	return (struct cm_heading){ id->tid, id->local_id, id->remote_id };
}

/* Starts a message, and returns its body. An RTU or a DREP is then complete. */
void *cm_format(struct ib_mad *mad, enum cm_attribute attribute,
		struct cm_heading heading);
/* The caller has checked the size of any private data. */
void cm_format_req(struct ib_mad *mad, const struct ib_cm_id *id,
		   const struct ib_cm_request *request);
void cm_format_rep(struct ib_mad *mad, const struct ib_cm_id *id,
		   const struct ib_cm_param *param);
void cm_format_mra(struct ib_mad *mad, const struct ib_cm_id *id,
		   enum cm_subject subject);
struct cm_rej *cm_format_rej(struct ib_mad *mad, struct cm_heading heading,
			     enum cm_subject subject,
			     enum ib_cm_rej_reason reason);
void cm_format_dreq(struct ib_mad *mad, const struct ib_cm_id *id);
void cm_format_sidr_req(struct ib_mad *mad, const struct ib_cm_id *id,
			const struct ib_cm_request *request);
void cm_format_sidr_rep(struct ib_mad *mad, const struct ib_cm_id *id,
			enum ib_cm_sidr_status status,
			const struct ib_cm_param *param);

/* Returns why the REQ has to be rejected, or zero. */
int cm_parse_req(const struct mad_receive *received,
		 struct ib_cm_request *request);
void cm_parse_sidr_req(const struct mad_receive *received,
		       struct ib_cm_request *request);
struct ib_cm_event cm_parse_rep(const struct ib_mad *mad,
				enum ib_qp_type qp_type);
struct ib_cm_event cm_parse_rej(const struct ib_mad *mad);
struct ib_cm_event cm_parse_sidr_rep(const struct ib_mad *mad);

/* The way there and back, and the responder's delay. All are logarithms. */
static inline u8 cm_ack_timeout(u8 packet_lifetime, u8 ack_delay)
{
	int travel = packet_lifetime + 1;

	return min(max(travel, ack_delay) + (abs(travel - ack_delay) <= 1),
		   LONGEST_TIMEOUT);
}

#endif
