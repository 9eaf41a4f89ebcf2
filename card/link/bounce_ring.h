/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The entries of a bounce buffer, and how a sender writes them. */
#ifndef MFHCA_CARD_LINK_BOUNCE_RING_H
#define MFHCA_CARD_LINK_BOUNCE_RING_H

#include "card/engine/bus.h"

/* Above this, two copies cost more than one system call. */
#define LONGEST_BOUNCED 4096

struct bounce_entry {
	__u64 bus;
	__u32 length;
	bool padding; /* fills the end of the ring */
	char data[] __attribute__((aligned(16)));
};

static __always_inline __u32 bounce_entry_size(__u32 length)
{
	return (sizeof(struct bounce_entry) + length + CACHE_LINE - 1) &
	       ~(CACHE_LINE - 1);
}

static __always_inline struct bounce_entry *bounce_entry_at(
	struct card *card, const struct card_qp *qp, __u32 position)
{
	return (struct bounce_entry *)(card->host->shared.cpu +
				       qp->link.bounce_buffer +
				       (position & (qp->link.bounce_size - 1)));
}

static __always_inline bool bounce_has_room(struct card_qp *qp, __u32 end)
{
	struct link_qp *link = &qp->link;

	if (end - link->copied_out_as_read > qp->link.bounce_size)
		link->copied_out_as_read = atomic_load_explicit(
			&qp->link.copied_out, memory_order_acquire);
	return end - link->copied_out_as_read <= qp->link.bounce_size;
}

/*
 * For a SEND to a QP that has bounced its last one. The receiver has read the
 * lines that SENDs will write. Claiming them now lets that wait pass during the
 * checks, or during the messages before.
 */
static __always_inline void bounce_prepare(struct card *card,
					   const struct card_qp *qp)
{
	__u32 position;

	prefetch_to_write(&qp->link.copied_in);
	position =
		atomic_load_explicit(&qp->link.copied_in, memory_order_relaxed);
	prefetch_to_write(bounce_entry_at(card, qp, position));
	prefetch_to_write(
		bounce_entry_at(card, qp, position + LOOK_AHEAD * CACHE_LINE));
}

/* Starts an empty entry at or after @position, with room for @most bytes. */
static __always_inline struct bounce_entry *bounce_start_entry(
	struct card *card, struct card_qp *qp, __u64 bus, __u32 most,
	__u32 *position)
{
	__u32 size = bounce_entry_size(most);
	__u32 to_end =
		qp->link.bounce_size - (*position & (qp->link.bounce_size - 1));
	__u32 padding = size > to_end ? to_end : 0;
	struct bounce_entry *entry;

	if (!card->host->may_bounce(card->host, bus) ||
	    !bounce_has_room(qp, *position + padding + size))
		return NULL;
	if (unlikely(padding)) {
		entry = bounce_entry_at(card, qp, *position);
		entry->length = padding - sizeof(*entry);
		entry->padding = true;
		*position += padding;
	}
	entry = bounce_entry_at(card, qp, *position);
	entry->bus = bus;
	entry->length = 0;
	entry->padding = false;
	return entry;
}

static __always_inline void bounce_extend_entry(struct bounce_entry *entry,
						const void *bytes, __u32 length)
{
	card_copy(entry->data + entry->length, bytes, length);
	entry->length += length;
}

/* Tells the buffer's process where card_switch_copy_out() has to look. */
static __always_inline void note_bounced(struct card *card,
					 const struct card_qp *qp)
{
	const __u32 owner = qp->config.transport == MFHCA_XRC ?
				    card_srq(card, qp->responder.srq)->client :
				    qp->client;
	_Atomic __u64 *bounced_for = &client_of(card, owner)->bounced_for;
	const __u64 bit = 1ULL << qp_index(card, qp) / 64 % 64;

	if (!(*bounced_for & bit))
		*bounced_for |= bit;
}

static __always_inline void bounce_publish(struct card *card,
					   struct card_qp *qp, __u32 position)
{
	/*
	 * This store before note_bounced()'s load; card_switch_copy_out()
	 * stores the note and then loads this position.
	 */
	qp->link.copied_in = position;
	note_bounced(card, qp);
}

/*
 * Stands in for a copy, under the responder's lock. Returns false, with nothing
 * done, if the data does not suit the short cut or does not fit.
 */
static __always_inline bool bounce_put_bytes(struct card *card,
					     struct card_qp *qp, __u64 bus,
					     const void *bytes, __u32 length)
{
	__u32 position =
		atomic_load_explicit(&qp->link.copied_in, memory_order_relaxed);
	struct bounce_entry *entry;

	if (!qp->link.bounce_size || length > LONGEST_BOUNCED || !bytes)
		return false;
	entry = bounce_start_entry(card, qp, bus, length, &position);
	if (!entry)
		return false;
	bounce_extend_entry(entry, bytes, length);
	bounce_publish(card, qp, position + bounce_entry_size(length));
	return true;
}

#endif
