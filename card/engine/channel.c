// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Completion events that go straight into their channel.
 *
 * A channel has its events in the order of their firing. So a thread writes one
 * only if the one before is in the channel already, and otherwise leaves it to
 * the firmware, which waits for a thread that is writing.
 *
 * Nobody can tell whether a thread that has died in its write had made it. The
 * firmware then sends the event, as a spare one is harmless.
 */
#include <time.h>

#include "holder.h"
#include "pending.h"

/* A thread that takes so long has been stopped, and holds up only its CQ. */
#define PATIENCE_NS (NS_PER_SECOND / 4)
#define NAP_NS	    100000

#define HOLDER_SHIFT 32

static __u32 name_of(const struct card *card, const struct card_cq *cq)
{
	return cq - card->state->cqs + 1;
}

static struct card_cq *named(struct card *card, __u32 name)
{
	return &card->state->cqs[(name - 1) % CARD_QUEUES];
}

static struct card_channel *numbered(struct card *card, __u32 number)
{
	return &card->state->channels[number % CARD_CHANNELS];
}

static __u64 as_writer(const struct card *card, const struct card_cq *cq)
{
	return (__u64)holder_id(card) << HOLDER_SHIFT | name_of(card, cq);
}

/* The program may have read the event already, and the CQ fired again. */
static void note_written(struct card_cq *cq, __u32 event)
{
	atomic_compare_exchange_strong(&cq->channel.unwritten, &event, 0);
}

static void leave_to_firmware(struct card *card, struct card_cq *cq)
{
	atomic_fetch_or(&cq->events, 1U << MFHCA_EVENT_COMPLETION);
	card_schedule(card, &card->state->pending_cqs, cq - card->state->cqs);
}

bool channel_queue(struct card *card, struct card_cq *cq, bool may_write)
{
	struct card_channel *channel = numbered(card, cq->channel.number);
	const __u32 name = name_of(card, cq);
	__u64 nobody = 0;
	__u32 before;

	cq->channel.unwritten = cq->event_order << 1 | 1;
	/*
	 * The claim before the exchange, so that the next event finds a writer
	 * to wait for; and before the load of the closures, which
	 * card_detach_cq() stores before it loads the writer.
	 */
	may_write = may_write &&
		    atomic_compare_exchange_strong(&channel->writer, &nobody,
						   as_writer(card, cq));
	before = atomic_exchange(&channel->last, name);
	if (!may_write)
		return false;
	/* A CQ fires again only once its last event has been read. */
	if (!channel->closures && before &&
	    (before == name || !named(card, before)->channel.unwritten))
		return true;
	channel->writer = 0;
	return false;
}

void channel_write(struct card *card, struct card_cq *cq)
{
	const __u32 number = cq->channel.number;
	struct card_channel *channel = numbered(card, number);
	const __u32 event = cq->channel.unwritten;
	__u64 writer = as_writer(card, cq);

	/* A signal handler may have had the event taken over. */
	if (channel->writer != writer)
		return;
	if (card->host->notify(card->host, number, channel->identity,
			       cq->channel.record)) {
		cq->channel.written++;
		note_written(cq, event);
	} else {
		leave_to_firmware(card, cq);
	}
	atomic_compare_exchange_strong(&channel->writer, &writer, 0);
	/* A later event may be waiting for this one. */
	if (channel->last != name_of(card, cq))
		card->host->wake(card->host);
}

bool channel_holds_back(struct card *card, struct card_cq *cq, __u64 now)
{
	struct card_channel *channel = numbered(card, cq->channel.number);
	const __u32 writing = channel->writer;
	__u32 event;

	if (channel->held_back_at == now)
		return true;
	event = writing ? named(card, writing)->channel.unwritten : 0;
	if (!event || writing == name_of(card, cq))
		return false;
	if (event != channel->awaited_event) {
		channel->awaited_event = event;
		channel->awaited_since = now;
	}
	if (now > channel->awaited_since + PATIENCE_NS)
		return false;
	channel->held_back_at = now;
	return true;
}

void channel_recover(struct card *card, struct card_cq *cq, __u32 id)
{
	struct card_channel *channel = numbered(card, cq->channel.number);
	const __u64 writer = channel->writer;
	const __u32 holder = writer >> HOLDER_SHIFT;

	if ((__u32)writer != name_of(card, cq) ||
	    (holder != id && host_of(holder) != id))
		return;
	if (cq->channel.unwritten)
		leave_to_firmware(card, cq);
	channel->writer = 0;
}

void card_attach_cq(struct card *card, __u32 cqn, __u32 channel, __u64 identity,
		    __u64 record)
{
	struct card_cq *cq = card_cq(card, cqn);

	numbered(card, channel)->identity = identity;
	cq->channel.unwritten = 0;
	cq->channel.written = 0;
	cq->channel.record = record;
	cq->channel.number = channel;
}

/* A write for @cq must end, or the channel would name a CQ that is gone. */
static void await_writer(struct card *card, struct card_cq *cq)
{
	struct card_channel *channel = numbered(card, cq->channel.number);
	const __u64 end = card_now() + PATIENCE_NS;

	for (__u64 writer = channel->writer; writer; writer = channel->writer) {
		const __u32 holder = writer >> HOLDER_SHIFT;

		if (holder_is_stuck(card, holder, cq->client))
			channel_recover(card, named(card, writer), holder);
		else if ((__u32)writer != name_of(card, cq) && card_now() > end)
			break;
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
}

__u32 card_detach_cq(struct card *card, __u32 cqn)
{
	struct card_cq *cq = card_cq(card, cqn);

	numbered(card, cq->channel.number)->closures++;
	await_writer(card, cq);
	cq->channel.number = 0;
	return cq->channel.written;
}

void card_reopen_channel(struct card *card, __u32 channel)
{
	numbered(card, channel)->last = 0;
	numbered(card, channel)->closures--;
}

__u32 card_unwritten_event(struct card *card, __u32 cqn)
{
	return card_cq(card, cqn)->channel.unwritten;
}

void card_event_written(struct card *card, __u32 cqn, __u32 event)
{
	note_written(card_cq(card, cqn), event);
}
