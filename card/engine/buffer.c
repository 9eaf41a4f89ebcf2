// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checks keys, and makes lists of the ranges that they name. */
#include "buffer.h"
#include "bus.h"
#include "mr_check.h"

/*
 * Records QP @index as a user of the MR, before anything else of the MR is
 * read. A revocation waits only for recorded users.
 */
static bool mr_enter(struct card *card, struct card_mr *mr, __u32 index)
{
	while (!mr_has_user(card, mr, index)) {
		__u64 users = atomic_load(&mr->users), mark = MR_CROWDED;
		unsigned int place = 0;

		if (!(users & MR_VALID))
			return false;
		while (place < MR_NAMES && mr_user(users, place) &&
		       mr_user(users, place) != index + 1)
			place++;
		if (place < MR_NAMES)
			mark = (index + 1ULL)
			       << (MR_NAME_SHIFT + place * MR_NAME_BITS);
		else
			set_add(&card->state->crowd, index);
		if (mark & ~users)
			atomic_compare_exchange_weak(&mr->users, &users,
						     users | mark);
	}
	return true;
}

struct card_mr *mr_use(struct card *card, const struct card_qp *qp, __u32 pd,
		       __u32 key, __u64 address, __u64 length)
{
	struct card_mr *mr = card_mr(card, key);

	return mr_enter(card, mr, qp_index(card, qp)) &&
			       mr_covers(mr, pd, key, address, length) ?
		       mr :
		       NULL;
}

static inline void add_piece(struct card_buffer *buffer,
			     const struct card_pages *paged,
			     struct card_span at, __u32 length)
{
	buffer->pieces[buffer->count++] =
		(struct card_piece){ paged, at, length };
	buffer->length += length;
}

static inline void add_range(struct card_buffer *buffer,
			     const struct card_mr *mr, __u64 address,
			     __u32 length)
{
	__u64 offset = address - mr->start;

	if (mr->pages.contiguous)
		add_piece(buffer, NULL,
			  bus_span(buffer->card, mr->pages.bus + offset,
				   length),
			  length);
	else
		add_piece(buffer, &mr->pages,
			  (struct card_span){ .bus = offset_in_first_page(mr) +
						     offset },
			  length);
}

/* The QP becomes a user of the MR too, so either key can be revoked alone. */
static OFF_PATH bool add_through_mw(struct card_buffer *buffer,
				    const struct card_qp *qp,
				    const struct card_mr *mw, __u64 address,
				    __u32 length, unsigned int access)
{
	const struct card_binding *binding = &mw->binding;
	const struct card_mr *mr;

	if (!is_mw(mw) || (access & ~binding->access) ||
	    (mw->kind == CARD_MW_TYPE_2 && binding->qpn != qp->config.number))
		return false;
	address += binding->address - mw->start;
	mr = mr_use(buffer->card, qp, mw->pd, binding->key, address, length);
	/* The MR's key may have come back with fewer rights. */
	if (!mr || access_for_mw(access) & ~mr->access)
		return false;
	add_range(buffer, mr, address, length);
	return true;
}

static bool add_unkeyed(struct card_buffer *buffer, const struct card_qp *qp,
			__u32 key, __u64 bus, __u32 length, unsigned int access)
{
	if (!qp->config.may_use_reserved_key ||
	    key != buffer->card->state->reserved_key ||
	    access > MFHCA_ACCESS_LOCAL_WRITE)
		return false;
	add_piece(buffer, NULL, bus_span(buffer->card, bus, length), length);
	return true;
}

static inline bool add_allowed(struct card_buffer *buffer,
			       const struct card_qp *qp,
			       const struct card_mr *mr, __u64 address,
			       __u32 length, unsigned int access)
{
	if (unlikely(access & ~mr->access))
		return add_through_mw(buffer, qp, mr, address, length, access);
	add_range(buffer, mr, address, length);
	return true;
}

static OFF_PATH bool add_as_newcomer(struct card_buffer *buffer,
				     const struct card_qp *qp, __u32 pd,
				     __u32 key, __u64 address, __u32 length,
				     unsigned int access)
{
	const struct card_mr *mr =
		mr_use(buffer->card, qp, pd, key, address, length);

	if (!mr)
		return add_unkeyed(buffer, qp, key, address, length, access);
	return add_allowed(buffer, qp, mr, address, length, access);
}

bool buffer_add_keyed(struct card_buffer *buffer, const struct card_qp *qp,
		      __u32 pd, __u32 key, __u64 address, __u32 length,
		      unsigned int access)
{
	const struct card *card = buffer->card;
	const struct card_mr *mr = card_mr(card, key);

	if (unlikely(!mr_has_user(card, mr, qp_index(card, qp)) ||
		     !mr_covers(mr, pd, key, address, length)))
		return add_as_newcomer(buffer, qp, pd, key, address, length,
				       access);
	return add_allowed(buffer, qp, mr, address, length, access);
}

void buffer_slice(struct card_buffer *part, const struct card_buffer *whole,
		  __u32 offset, __u32 length)
{
	const struct card_piece *piece = whole->pieces;

	buffer_init(part, whole->card);
	for (; length; piece++) {
		struct card_span at = piece->at;
		__u32 taken;

		if (offset >= piece->length) {
			offset -= piece->length;
			continue;
		}
		taken = piece->length - offset < length ?
				piece->length - offset :
				length;
		at.bus += offset;
		at.cpu = at.cpu ? (char *)at.cpu + offset : NULL;
		add_piece(part, piece->paged, at, taken);
		length -= taken;
		offset = 0;
	}
}
