/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Copies between buffers. */
#ifndef MFHCA_CARD_ENGINE_BATCH_H
#define MFHCA_CARD_ENGINE_BATCH_H

#include "buffer.h"

/* Cuts a copy into moves that are contiguous on both sides. */
struct card_walk {
	struct card_cursor {
		const struct card_buffer *buffer;
		const struct card_piece *piece;
		__u64 offset;
	} to, from;
	__u64 left;
	enum card_fault fault;
};

void walk_start(struct card_walk *walk, const struct card_buffer *to,
		__u32 skip, const struct card_buffer *from, __u64 length);
bool walk_next(struct card_walk *walk, struct card_move *move);

/* Most copies are one move, and need no walk. Returns false for any other. */
static inline bool single_move(const struct card_buffer *to, __u32 skip,
			       const struct card_buffer *from,
			       struct card_move *move)
{
	const struct card_piece *source = from->pieces, *target = to->pieces;

	if (from->count != 1 || !from->length || source->paged ||
	    target->paged || skip + from->length > target->length)
		return false;
	move->from = source->at;
	move->to.host = target->at.host;
	move->to.bus = target->at.bus + skip;
	move->to.cpu = target->at.cpu ? (char *)target->at.cpu + skip : NULL;
	move->length = from->length;
	return true;
}

/* Whose words a copy keeps whole, where it cannot keep those of both sides. */
enum card_copy_kind {
	CARD_FROM_RESPONDER,
	CARD_TO_RESPONDER,
	CARD_TO_POLLER, /* likewise; see is_polled in struct card_move */
};

/* Gathers the moves that need the host, and keeps all in order. */
struct card_batch {
	struct card_host *host;
	unsigned int count;
	enum card_fault fault;
	enum card_copy_kind kind;
	/* Words that a scatter or gather list has cut, put together. */
	unsigned int words_used;
	__u64 words[CARD_BATCH];
	struct card_move moves[CARD_BATCH];
};

static inline void batch_start(struct card_batch *batch, struct card *card)
{
	batch->host = card->host;
	batch->count = 0;
	batch->words_used = 0;
	batch->kind = CARD_FROM_RESPONDER;
	batch->fault = CARD_NO_FAULT;
}

void batch_add(struct card_batch *batch, const struct card_move *move);
enum card_fault batch_finish(struct card_batch *batch);

void batch_add_buffer(struct card_batch *batch, const struct card_buffer *to,
		      __u32 skip, const struct card_buffer *from);

enum card_fault buffer_copy_in_batch(const struct card_buffer *to, __u32 skip,
				     const struct card_buffer *from,
				     enum card_copy_kind kind);

/* Copies all of @from into @to, after the first @skip bytes of @to. */
static inline enum card_fault buffer_place(const struct card_buffer *to,
					   __u32 skip,
					   const struct card_buffer *from,
					   enum card_copy_kind kind)
{
	struct card_move move;

	if (!single_move(to, skip, from, &move) || !move.to.cpu ||
	    !move.from.cpu)
		return buffer_copy_in_batch(to, skip, from, kind);
	card_copy(move.to.cpu, move.from.cpu, move.length);
	return CARD_NO_FAULT;
}

static inline enum card_fault buffer_copy(const struct card_buffer *to,
					  __u32 skip,
					  const struct card_buffer *from)
{
	return buffer_place(to, skip, from, CARD_FROM_RESPONDER);
}

/*
 * Gives @length bytes from @offset on in a row: where they lie, or else copied
 * to @spare, which has room for a cache line more. Returns NULL on a fault.
 */
char *buffer_in_row(const struct card_buffer *buffer, __u32 offset,
		    __u32 length, char *spare, enum card_fault *fault);

#endif
