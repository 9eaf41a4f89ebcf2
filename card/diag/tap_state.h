/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The ring in shared memory through which packets reach the taps. */
#ifndef MFHCA_CARD_DIAG_TAP_STATE_H
#define MFHCA_CARD_DIAG_TAP_STATE_H

#include "card/capture.h"
#include "card/engine/port.h"
#include "card/roce/qp_state.h"

#define CARD_TAPPED_PACKETS 512

/* What the headers below a packet's BTH are made from. */
struct card_envelope {
	__u64 time; /* of CLOCK_REALTIME, in nanoseconds */
	struct card_address address;
	struct card_gid source_gid;
	__u16 slid;
	bool on_vl15;

	/* These are for a packet that was on the wire, and so has its ICRC. */
	bool is_sealed;
	__u16 source_port;
	__u16 ip_id;
};

struct card_tapped_packet {
	struct card_envelope envelope;
	__u32 size;
	char bytes[ROCE_LARGEST_PACKET] __attribute__((aligned(4)));
};

struct card_tap {
	_Atomic __u64 read; /* packets that it has had or missed */
	_Atomic __u32 sleeps; /* a futex */
	atomic_bool is_woken;
	atomic_bool is_behind; /* so nobody waits for it */
	__u64 missed;
};

struct card_taps {
	_Atomic __u32 open; /* a bit for each */
	struct card_lock lock; /* for those that write */
	atomic_bool is_stuck; /* its holder has been stopped */
	_Atomic __u64 written;
	_Atomic __u64 unwritten; /* for want of the lock */
	struct card_tap taps[CARD_TAPS];
	struct card_tapped_packet packets[CARD_TAPPED_PACKETS];
};

#endif
