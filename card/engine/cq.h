/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion queues. */
#ifndef MFHCA_CARD_ENGINE_CQ_H
#define MFHCA_CARD_ENGINE_CQ_H

#include "channel.h"
#include "lock.h"
#include "ring.h"

struct card_message;
struct card_qp;

#define CARD_CQE_SIZE 32

enum card_arming {
	CARD_DISARMED,
	CARD_ARMED_SOLICITED,
	CARD_ARMED,
};

struct card_cq {
	atomic_bool live;
	bool timestamps;
	__u8 eq;
	__u32 number;
	__u32 uar;
	__u32 qps; /* live ones that complete here */
	__u32 client;
	__u64 arm_db_record;
	struct card_icm_refs icm_refs;
	/* Index + 1 of a QP whose next completion waits for a timer. */
	_Atomic __u32 stalled_qp;
	_Atomic __u32 events;
	/* An arm doorbell that has not had the lock yet, or zero. */
	_Atomic __u64 arm_request;
	/* Entries consumed, if it has no doorbell record. */
	_Atomic __u32 doorbell_count;
	struct card_ring ring OWN_LINE;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	__u32 producer;
	__u32 consumer; /* as last read from its doorbell record */
	/* So many more entries may be written to a shared ring, with no check.
	 */
	__u32 credit;
	__u32 first; /* the index at which the ring came into use */
	__u32 skew; /* added to an index to give its slot */
	/* The producer index after the last solicited CQE. */
	__u32 after_solicited;
	__u32 notified; /* the producer index at the last event */
	__u32 notified_unread; /* how many entries were unread then */
	_Atomic __u32 event_order; /* of the last event, among the card's */
	_Atomic __u8 arming;
	__u8 arm_sequence;
	__u8 fired_sequence;
	_Atomic __u8 error; /* the syndrome that broke the CQ */
	/* An event waits for so many entries, or else so many microseconds. */
	__u16 moderation_count;
	__u16 moderation_period;
	__u32 held; /* entries that a moderated event is waiting with */
	_Atomic __u64 deadline; /* of the moderated event, or zero */
	struct card_cq_channel channel;
};

struct card_completion {
	const struct card_qp *qp;
	struct card_cq *cq;
	const struct card_ring *ring;
	__u32 wqe; /* its index or counter */
	__u32 length;
	__u8 opcode; /* of the send WQE, on both sides */
	__u8 syndrome;
	bool is_send;
	/* What a successful receive took; otherwise NULL. */
	const struct card_message *message;
	__u8 pkey_index;
};

void cq_break(struct card *card, struct card_cq *cq, __u8 syndrome);
bool cq_push(struct card *card, const struct card_completion *completion,
	     __u32 *retired, __u32 value);
void cq_arm(struct card *card, struct card_cq *cq, enum card_arming arming,
	    __u8 sequence, __u32 consumer);
bool cq_apply_arm(struct card *card, struct card_cq *cq);
__u64 cq_run_timer(struct card *card, struct card_cq *cq);
void cq_recover(struct card *card, struct card_cq *cq);
void cq_reset(struct card_cq *cq);
bool cq_switch_ring(struct card *card, struct card_cq *cq,
		    const struct card_ring *ring);

#endif
