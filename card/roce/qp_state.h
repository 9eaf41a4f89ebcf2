/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The parts of the shared state that only the packet transport uses. */
#ifndef MFHCA_CARD_ROCE_QP_STATE_H
#define MFHCA_CARD_ROCE_QP_STATE_H

#include <stdatomic.h>

#include "card/engine/base.h"
#include "card/engine/lock.h"
#include "card/wire.h"

#define ROCE_LARGEST_PACKET (4096 + 64)
#define ROCE_HELD_PACKETS   1024

/* A WQE that has its PSNs, and is not yet acknowledged in full. */
struct roce_flight {
	__u32 psn;
	__u32 packets;
	__u32 length;
	__u8 opcode;
	bool signaled;
};

/* Under the requester's lock. Times are zero while they do not apply. */
struct roce_requester {
	/* Each of these three is at or ahead of the one before. */
	__u32 unacked_psn;
	__u32 next_psn; /* it goes back after a loss */
	__u32 fresh_psn; /* the first that has never been sent */

	/* The congestion window, in packets. */
	__u32 window;
	__u32 threshold; /* up to which it doubles in each round trip */
	__u32 growth; /* packets acknowledged towards its next step */

	__u64 timeout_at; /* the specification's ACK timeout */
	__u64 probe_at; /* an earlier resend, which uses up no retry */
	__u64 round_trip; /* smoothed */
	__u64 timed_at; /* when @timed_psn was sent */
	__u32 timed_psn;
	/* Zero once the probe has an answer, or all has been sent again. */
	__u32 window_before_probe;
	__u8 probes;
	bool is_answered; /* the peer has been heard from */
	bool has_gone_back; /* for a response that is still missing */
	bool has_repeated_flush;

	/* An answer for the WQE at @unacked_psn, until that is the oldest. */
	__u8 verdict; /* enum card_answer; CARD_ACK for none */
	__u8 verdict_detail;

	/* For the explanation of a timeout. */
	bool wants_other_psn;
	__u32 wanted_psn;
	int send_error;

	_Atomic __u64 alarm; /* when the queue next has to run */
	struct roce_flight flights[CARD_MOST_IN_FLIGHT];
};

/* A range of memory that a request names, and how far its packets have come. */
struct roce_progress {
	__u64 address;
	__u32 rkey;
	__u32 length;
	__u32 offset;
	__u32 srqn;
};

/* Under the responder's lock. */
struct roce_responder {
	/* MFHCA_WQE_SEND or MFHCA_WQE_WRITE in the middle of one; or zero. */
	__u8 opcode;
	struct roce_progress message;
	__u32 msn;
	bool has_sent_nak; /* and awaits the PSN that it named */
	bool owes_nak; /* for what it has dropped while it responded */
	/* It is set before the CQE is written, and the requester reads it. */
	atomic_bool owes_ack;

	/* A READ whose response has had to pause. */
	atomic_bool is_responding;
	bool is_repeating;
	__u32 response_psn;
	struct roce_progress response;
};

struct roce_qp {
	struct roce_requester requester;
	struct roce_responder responder OWN_LINE;

	/* The alarm that the firmware's timer is set for, or zero. */
	_Atomic __u64 known_alarm OWN_LINE;
	__u32 known_psn; /* the requester's, when it was last found idle */
	/* By lock: a packet has given up on it, and none has had it since. */
	atomic_bool is_stuck[2];
	atomic_bool is_blocked; /* likewise, on a CQ, an SRQ or a key */
	/* Index + 1 of a held packet, which the next is to overtake. */
	_Atomic __u32 overtaken;
};

enum roce_counter {
	ROCE_SENT,
	ROCE_RECEIVED,
	ROCE_RETRANSMITTED,
	ROCE_TIMEOUTS,
	ROCE_PROBES,
	ROCE_NAKS_SENT,
	ROCE_NAKS_RECEIVED,
	ROCE_DUPLICATES,

	/* The rest are packets that were dropped. */
	ROCE_FIRST_DROP,
	ROCE_NOT_SENT = ROCE_FIRST_DROP,
	ROCE_OVERFLOW,
	ROCE_PORT_DOWN,
	ROCE_MALFORMED,
	ROCE_BAD_ICRC,
	ROCE_CONGESTION_NOTICE,
	ROCE_WRONG_ADDRESS,
	ROCE_NOT_ADMITTED,
	ROCE_OUT_OF_SEQUENCE,
	ROCE_BUSY,
	ROCE_INJECTED,
	ROCE_COUNTERS,
};

/* A packet that a fault rule has held back. */
struct roce_held {
	struct card_lock lock;
	_Atomic __u64 due; /* zero if the slot is free */
	struct card_datagram datagram; /* without its pointer */
	char bytes[ROCE_LARGEST_PACKET] __attribute__((aligned(4)));
};

struct roce_state {
	bool has_wire;
	atomic_bool sends_singly;
	_Atomic __u32 mtu;
	/* Whom a packet gave up on last, until one of its locks comes free. */
	_Atomic __u32 stuck_holder;
	_Atomic __u64 announced_at;
	/* Of messages that QPs but QP1 have sent, or had sent back. */
	_Atomic __u64 packets_out, bytes_out;
	_Atomic __u64 counters[ROCE_COUNTERS] OWN_LINE;
	_Atomic __u32 held_used OWN_LINE; /* one more than the highest so far */
	struct roce_held held[ROCE_HELD_PACKETS];
};

#endif
