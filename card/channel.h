/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A short cut for completion events, for a host that has the files from which
 * programs read them. The thread that completes writes the event there itself,
 * and so spares the wake-up of the firmware's process. An event that cannot go
 * that way goes through its EQ, as ever.
 *
 * All of this is for the firmware's process.
 */
#ifndef MFHCA_CARD_CHANNEL_H
#define MFHCA_CARD_CHANNEL_H

#include "card.h"

/* A channel's number is below this, and is not zero. */
#define CARD_CHANNELS (1U << 16)

/*
 * For a CQ that has never been armed. Each of the card's CQs that reports to
 * the channel must be attached. The host's notify() gets the last three values.
 */
void card_attach_cq(struct card *card, __u32 cqn, __u32 channel, __u64 identity,
		    __u64 record);
/*
 * Returns how many events have taken the short cut, once none is being written.
 * That of the channel's other CQs stays closed until card_reopen_channel().
 */
__u32 card_detach_cq(struct card *card, __u32 cqn);
void card_reopen_channel(struct card *card, __u32 channel);

/*
 * For an event that has come through the EQ: call the first before writing it,
 * and give the result to the second once it is in the channel.
 */
__u32 card_unwritten_event(struct card *card, __u32 cqn);
void card_event_written(struct card *card, __u32 cqn, __u32 event);

#endif
