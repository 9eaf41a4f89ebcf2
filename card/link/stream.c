// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Keeps a receiver off the heels of a fast sender.
 *
 * A poll that finds nothing takes away the cache line that the sender is about
 * to write, and the sender waits for it at every message. So a thread that has
 * caught up with a dense stream pauses once, and then finds a batch. A thread
 * that sends anything, or that looks at another CQ, never does.
 */
#include "stream.h"

#define SHORTEST_STREAM 64 /* messages */
#define LONGEST_GAP_NS	1000 /* between them, on average */
#define PAUSE_NS	2000

/* The model spares the data path a call into the dynamic linker. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	const struct card_cq *cq;
	__u32 received;
	/* The count and the time at which the thread last caught up. */
	__u32 seen;
	__u64 seen_at;
} stream;

void stream_end(void)
{
	stream.cq = NULL;
}

void stream_note_receive(const struct card_cq *cq)
{
	if (stream.cq != cq) {
		stream.cq = cq;
		stream.received = 0;
		stream.seen = 0;
	}
	stream.received++;
}

void stream_note_empty_poll(const struct card_cq *cq)
{
	__u64 fresh = stream.received - stream.seen;
	__u64 now;

	if (stream.cq != cq) {
		stream_end();
		return;
	}
	if (!fresh || stream.received < SHORTEST_STREAM)
		return;
	now = card_now();
	if (now - stream.seen_at < fresh * LONGEST_GAP_NS)
		while (card_now() - now < PAUSE_NS)
			spin_politely();
	stream.seen = stream.received;
	stream.seen_at = now;
}
