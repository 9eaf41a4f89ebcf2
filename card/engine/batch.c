// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Copies between buffers: cuts them into moves, and makes the moves in order.
 */
#include "batch.h"
#include "bus.h"

static __u64 min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Returns how many bytes, up to @most, are contiguous at the cursor. */
static __u64 cursor_peek(struct card_cursor *cursor, __u64 most,
			 struct card_span *span)
{
	const struct card *card = cursor->buffer->card;
	const struct card_piece *piece = cursor->piece;
	__u64 bus;

	while (cursor->offset >= piece->length)
		cursor->offset -= piece++->length;
	cursor->piece = piece;
	most = min(most, piece->length - cursor->offset);
	bus = piece->at.bus + cursor->offset;

	if (!piece->paged) {
		span->host = piece->at.host;
		span->bus = bus;
		span->cpu = piece->at.cpu ?
				    (char *)piece->at.cpu + cursor->offset :
				    NULL;
		return most;
	}
	most = min(most, mtt_translate(card, piece->paged, bus, &bus));
	*span = bus_span(card, bus, most);
	return most;
}

void walk_start(struct card_walk *walk, const struct card_buffer *to,
		__u32 skip, const struct card_buffer *from, __u64 length)
{
	walk->to = (struct card_cursor){ to, to->pieces, skip };
	walk->from = (struct card_cursor){ from, from->pieces, 0 };
	walk->left = length;
	walk->fault = CARD_NO_FAULT;
}

bool walk_next(struct card_walk *walk, struct card_move *move)
{
	if (!walk->left)
		return false;
	move->length = cursor_peek(&walk->from, walk->left, &move->from);
	if (!move->length) {
		walk->fault = CARD_SOURCE_FAULT;
		return false;
	}
	move->length = cursor_peek(&walk->to, move->length, &move->to);
	if (!move->length) {
		walk->fault = CARD_TARGET_FAULT;
		return false;
	}
	walk->to.offset += move->length;
	walk->from.offset += move->length;
	walk->left -= move->length;
	return true;
}

enum card_fault batch_finish(struct card_batch *batch)
{
	if (batch->count && !batch->fault)
		batch->fault = batch->host->transfer(batch->host, batch->moves,
						     batch->count);
	batch->count = 0;
	return batch->fault;
}

void batch_add(struct card_batch *batch, const struct card_move *move)
{
	if (move->to.cpu && move->from.cpu) {
		if (!batch_finish(batch))
			card_copy(move->to.cpu, move->from.cpu, move->length);
		return;
	}
	batch->moves[batch->count] = *move;
	batch->moves[batch->count++].is_polled = batch->kind == CARD_TO_POLLER;
	if (batch->count == CARD_BATCH)
		batch_finish(batch);
}

static __u64 address_of(const struct card_span *span)
{
	return span->cpu ? (unsigned long)span->cpu : span->bus;
}

/*
 * A move may end within a word on one side, because the other side's piece has
 * ended. Returns that end's offset in the word, or else zero.
 */
static __u32 offset_of_cut(const struct card_walk *walk,
			   const struct card_move *move,
			   enum card_copy_kind kind)
{
	const __u64 to = address_of(&move->to) + move->length;
	const __u64 from = address_of(&move->from) + move->length;
	struct card_walk ahead = *walk;
	struct card_move next;

	if ((to | from) % sizeof(__u64) == 0 || !walk_next(&ahead, &next))
		return 0;
	if (address_of(&next.to) == to && to % sizeof(__u64))
		return to % sizeof(__u64);
	/* To join a word of the source may be to cut one of the target. */
	if (kind != CARD_FROM_RESPONDER)
		return 0;
	return address_of(&next.from) == from ? from % sizeof(__u64) : 0;
}

/* Copies the next @length bytes of @walk through one word of the batch. */
static void add_word(struct card_batch *batch, struct card_walk *walk,
		     __u32 length)
{
	struct card_piece piece = { .length = length };
	const struct card_cursor start = { walk->to.buffer, &piece, 0 };
	struct card_walk in = { start, walk->from, length, CARD_NO_FAULT };
	struct card_walk out = { walk->to, start, length, CARD_NO_FAULT };
	struct card_move move;

	if (batch->words_used == CARD_BATCH) {
		batch_finish(batch);
		batch->words_used = 0;
	}
	piece.at.cpu = &batch->words[batch->words_used++];
	while (walk_next(&in, &move)) {
		/* Reading needs no order with the moves that are waiting. */
		if (move.from.cpu)
			card_copy(move.to.cpu, move.from.cpu, move.length);
		else
			batch_add(batch, &move);
	}
	while (!in.fault && walk_next(&out, &move))
		batch_add(batch, &move);
	walk->from = in.from;
	walk->to = out.to;
	walk->left -= length;
	walk->fault = in.fault ?: out.fault;
}

/*
 * Adds the move that @walk has just given, and the rest of a word that it cuts.
 */
static void add_whole_words(struct card_batch *batch, struct card_walk *walk,
			    struct card_move *move)
{
	const __u32 offset = offset_of_cut(walk, move, batch->kind);
	const __u32 held = min(offset, move->length);

	move->length -= held;
	if (move->length)
		batch_add(batch, move);
	if (!held)
		return;
	walk->to.offset -= held;
	walk->from.offset -= held;
	walk->left += held;
	add_word(batch, walk, min(held + sizeof(__u64) - offset, walk->left));
}

void batch_add_buffer(struct card_batch *batch, const struct card_buffer *to,
		      __u32 skip, const struct card_buffer *from)
{
	struct card_walk walk;
	struct card_move move;

	if (single_move(to, skip, from, &move)) {
		batch_add(batch, &move);
		return;
	}
	walk_start(&walk, to, skip, from, from->length);
	while (!batch->fault && !walk.fault && walk_next(&walk, &move))
		add_whole_words(batch, &walk, &move);
	if (walk.fault)
		batch->fault = batch_finish(batch) ?: walk.fault;
}

enum card_fault buffer_copy_in_batch(const struct card_buffer *to, __u32 skip,
				     const struct card_buffer *from,
				     enum card_copy_kind kind)
{
	SCRATCH(struct card_batch, batch, 1);

	batch_start(batch, to->card);
	batch->kind = kind;
	batch_add_buffer(batch, to, skip, from);
	return batch_finish(batch);
}

char *buffer_in_row(const struct card_buffer *buffer, __u32 offset,
		    __u32 length, char *spare, enum card_fault *fault)
{
	SCRATCH(struct card_buffer, buffers, 2);
	struct card_buffer *part = buffers, *row = buffers + 1;

	*fault = CARD_NO_FAULT;
	if (!length)
		return spare;
	buffer_slice(part, buffer, offset, length);
	if (part->count == 1 && !part->pieces->paged && part->pieces->at.cpu)
		return part->pieces->at.cpu;

	/* A system call copies fastest between like alignments. */
	spare += part->pieces->at.bus % CACHE_LINE;
	buffer_init(row, buffer->card);
	buffer_add_bytes(row, spare, length);
	*fault = buffer_copy(row, 0, part);
	return *fault ? NULL : spare;
}
