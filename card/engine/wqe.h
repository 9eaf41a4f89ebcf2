/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the chips' decoders share: segments, counts and doorbell checks. */
#ifndef MFHCA_CARD_ENGINE_WQE_H
#define MFHCA_CARD_ENGINE_WQE_H

#include "bus.h"
#include "card/diag/explain.h"

/* The host may change its memory at any time, so each word is read once. */
static inline __u32 read_word(const __be32 *word)
{
	return mfhca_from_be32(*(const volatile __be32 *)word);
}

/* For the word that the host stores last: orders its load before later ones. */
static inline __u32 acquire_word(const __be32 *word)
{
	return mfhca_from_be32((MFHCA_FORCE __be32)__atomic_load_n(
		(MFHCA_FORCE const __u32 *)word, __ATOMIC_ACQUIRE));
}

/* Whether every chip has this opcode. */
static inline bool wqe_is_basic(__u8 opcode)
{
	return (opcode >= MFHCA_WQE_WRITE && opcode <= MFHCA_WQE_SEND_IMM) ||
	       opcode == MFHCA_WQE_READ || is_atomic(opcode);
}

static inline void wqe_take_header(const struct card_send_header *header,
				   struct card_request *request)
{
	request->message.opcode = header->opcode;
	request->message.solicited = header->solicited;
	request->message.immediate = header->immediate;
	request->signaled = header->signaled;
	request->fenced = header->fenced;
	request->keeps_source_lid = header->flags & MFHCA_MLX_KEEP_SOURCE_LID;
}

/* Returns false if the QP may not use the segment's address vector. */
bool wqe_read_datagram(struct card *card, const struct card_qp *qp,
		       const struct mfhca_datagram_seg *seg,
		       struct card_message *message);

/* Reads what a connected QP has before the data. Returns its end, or NULL. */
static __always_inline const char *wqe_read_remote(const struct card_qp *qp,
						   const char *at,
						   const char *end,
						   struct card_message *message)
{
	const struct mfhca_remote_seg *remote = (const void *)at;
	const struct mfhca_atomic_seg *atomic = (const void *)(remote + 1);

	message->address = qp->config.path;
	message->remote_qpn = qp->config.remote_qpn;
	if (is_send(message->opcode))
		return at;

	at += sizeof(*remote) +
	      (is_atomic(message->opcode) ? sizeof(*atomic) : 0);
	if (at > end)
		return NULL;
	message->remote_address = mfhca_from_be64(remote->address);
	message->rkey = read_word(&remote->rkey);
	if (is_atomic(message->opcode)) {
		message->operand = mfhca_from_be64(atomic->operand);
		message->compare = mfhca_from_be64(atomic->compare);
	}
	return at;
}

/* Appends a data segment of @length bytes. If it cannot, it fills in @use. */
static inline bool wqe_add_segment(struct card_buffer *buffer,
				   const struct card_qp *qp, __u32 pd,
				   const struct mfhca_data_seg *seg,
				   __u32 length, unsigned int access,
				   struct card_use *use)
{
	if (likely(buffer_add_keyed(buffer, qp, pd, read_word(&seg->lkey),
				    mfhca_from_be64(seg->address), length,
				    access)))
		return true;
	*use = (struct card_use){ qp,
				  pd,
				  read_word(&seg->lkey),
				  mfhca_from_be64(seg->address),
				  length,
				  access };
	return false;
}

/* Adds segments, and inline data if they are to be read. Returns a syndrome. */
static inline __u8 wqe_add_segments(const struct card_qp *qp, const char *at,
				    const char *end, unsigned int access,
				    struct card_request *request)
{
	const bool scatters = access == MFHCA_ACCESS_LOCAL_WRITE;
	struct card_use use;

	while (at < end) {
		const struct mfhca_data_seg *seg = (const void *)at;
		__u32 length = read_word(&seg->length);

		if (length & MFHCA_SEG_INLINE) {
			length &= ~MFHCA_SEG_INLINE;
			if ((scatters && length) ||
			    sizeof(seg->length) + length > (size_t)(end - at))
				return MFHCA_SYN_LOCAL_QP_OP;
			buffer_add_bytes(&request->data, &seg->lkey, length);
			at += (sizeof(seg->length) + length + MFHCA_WQE_UNIT -
			       1) &
			      ~(MFHCA_WQE_UNIT - 1);
			continue;
		}
		if (length &&
		    unlikely(!wqe_add_segment(&request->data, qp, qp->config.pd,
					      seg, length, access, &use))) {
			request->refused_key = use.key;
			because_of_key(request->data.card, &request->message,
				       "the lkey", &use);
			return MFHCA_SYN_LOCAL_PROTECTION;
		}
		at += sizeof(*seg);
	}
	return MFHCA_SYN_NONE;
}

/* Takes only the length. The keys are first used when the response has come. */
static inline __u8 wqe_note_scatter_list(const char *at, const char *end,
					 struct card_request *request)
{
	request->scatter_list = at;
	request->scatter_end = end;
	for (; at < end; at += sizeof(struct mfhca_data_seg)) {
		const __u32 length = read_word((const __be32 *)at);

		if (length > MFHCA_SEG_INLINE)
			return MFHCA_SYN_LOCAL_QP_OP;
		request->message.length += length & ~MFHCA_SEG_INLINE;
	}
	return MFHCA_SYN_NONE;
}

/* Reads the data segments that end a send WQE. Returns a syndrome. */
static inline __u8 wqe_read_data(const struct card_qp *qp, const char *at,
				 const char *end, struct card_request *request)
{
	__u8 syndrome;

	if (expects_response(request->message.opcode))
		return wqe_note_scatter_list(at, end, request);
	syndrome =
		wqe_add_segments(qp, at, end, MFHCA_ACCESS_LOCAL_READ, request);
	request->message.length = request->data.length;
	return syndrome;
}

/* The scatter list that fills a ring's entry after a header, or NULL. */
static inline const struct mfhca_data_seg *wqe_scatter_list(
	struct card *card, const struct card_ring *ring, __u32 index,
	__u32 header_size, __u32 *segments)
{
	const char *wqe = ring_entry(card, ring, index);

	*segments = ((1U << ring->log_stride) - header_size) /
		    sizeof(struct mfhca_data_seg);
	return wqe ? (const void *)(wqe + header_size) : NULL;
}

/* How many WQEs a doorbell record counts beyond those that are @done. */
__u32 wqe_count_posted(struct card *card, const struct card_qp *qp,
		       const struct card_ring *ring, __u32 done);
__u32 wqe_count_receives(struct card *card, struct card_qp *qp);

void doorbell_misdirected(struct card *card, __u32 uar, const char *kind,
			  __u32 number, bool is_live) __attribute__((cold));
void doorbell_unknown(struct card *card, __u32 uar, unsigned int offset)
	__attribute__((cold));

/* What a doorbell names, or NULL if that is not the UAR's own. */
static inline struct card_qp *doorbell_qp(struct card *card, __u32 uar,
					  __u32 qpn)
{
	struct card_qp *qp = card_qp(card, qpn);

	/* A program may well post while another thread resets the QP. */
	if (qp_state(qp) == MFHCA_QP_RESET)
		return NULL;
	if (qp->config.number == qpn && qp->config.uar == uar)
		return qp;
	doorbell_misdirected(card, uar, "QP", qpn, true);
	return NULL;
}

static inline struct card_cq *doorbell_cq(struct card *card, __u32 uar,
					  __u32 cqn)
{
	struct card_cq *cq = card_cq(card, cqn);

	if (cq->live && cq->number == cqn && cq->uar == uar)
		return cq;
	doorbell_misdirected(card, uar, "CQ", cqn, cq->live);
	return NULL;
}

/* Translates an arm command. Gives CARD_DISARMED for an unknown one. */
enum card_arming doorbell_arming(struct card *card, const struct card_cq *cq,
				 __u32 command, __u32 any, __u32 solicited);

#endif
