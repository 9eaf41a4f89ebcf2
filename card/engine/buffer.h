/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Lists of byte ranges whose keys have been checked. */
#ifndef MFHCA_CARD_ENGINE_BUFFER_H
#define MFHCA_CARD_ENGINE_BUFFER_H

#include "state.h"

/* More than fit into the largest WQE. */
#define CARD_MAX_PIECES 64

/* A run of bytes whose key has been checked. */
struct card_piece {
	/* If set, at.bus is an offset from the first of these pages. */
	const struct card_pages *paged;
	struct card_span at;
	__u32 length;
};

struct card_buffer {
	struct card *card;
	unsigned int count;
	__u64 length;
	struct card_piece pieces[CARD_MAX_PIECES];
};

static inline void buffer_init(struct card_buffer *buffer, struct card *card)
{
	buffer->card = card;
	buffer->count = 0;
	buffer->length = 0;
}

/* Appends bytes of this process that need no key. */
static inline void buffer_add_bytes(struct card_buffer *buffer,
				    const void *bytes, __u32 length)
{
	buffer->pieces[buffer->count++] =
		(struct card_piece){ .at.cpu = (void *)bytes,
				     .length = length };
	buffer->length += length;
}

/* Makes @part the @length bytes of @whole from @offset on, which it has. */
void buffer_slice(struct card_buffer *part, const struct card_buffer *whole,
		  __u32 offset, __u32 length);

/*
 * Appends a range of an MR, if the key, the PD, the bounds and the rights allow
 * it. The range stays valid while the caller holds its lock on @qp.
 */
bool buffer_add_keyed(struct card_buffer *buffer, const struct card_qp *qp,
		      __u32 pd, __u32 key, __u64 address, __u32 length,
		      unsigned int access);

/*
 * Finds the MR or MW that covers a range, whatever its rights, or NULL. It
 * stays valid while the caller holds its lock on @qp.
 */
struct card_mr *mr_use(struct card *card, const struct card_qp *qp, __u32 pd,
		       __u32 key, __u64 address, __u64 length);

#endif
