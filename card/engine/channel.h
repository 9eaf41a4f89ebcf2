/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The engine's side of the short cut that card/channel.h describes. */
#ifndef MFHCA_CARD_ENGINE_CHANNEL_H
#define MFHCA_CARD_ENGINE_CHANNEL_H

#include <stdatomic.h>

#include "base.h"
#include "card/channel.h"

struct card_cq;

/* CQs are named by their index + 1. */
struct card_channel {
	/* The thread that is writing an event, above its CQ; or zero. */
	_Atomic __u64 writer OWN_LINE;
	/* The CQ that has fired last, or zero if that is not known. */
	_Atomic __u32 last;
	_Atomic __u32 closures;
	__u64 identity;

	/* For the firmware's timers alone. */
	__u32 awaited_event;
	__u64 awaited_since;
	__u64 held_back_at;
};

/* A CQ's part. */
struct card_cq_channel {
	_Atomic __u32 number; /* or zero */
	/* Names its last event, until that is in the channel. */
	_Atomic __u32 unwritten;
	_Atomic __u32 written; /* by the short cut, so far */
	__u64 record;
};

/*
 * Gives the event of a locked CQ its place in the channel's order. If this
 * returns true, which needs @may_write, channel_write() must follow.
 */
bool channel_queue(struct card *card, struct card_cq *cq, bool may_write);
/* The CQ is no longer locked. */
void channel_write(struct card *card, struct card_cq *cq);

/*
 * Whether the firmware must keep the CQ's event for a later turn. @now is the
 * same throughout a turn.
 */
bool channel_holds_back(struct card *card, struct card_cq *cq, __u64 now);
/* Takes over an event that the thread or process @id will never write. */
void channel_recover(struct card *card, struct card_cq *cq, __u32 id);

#endif
