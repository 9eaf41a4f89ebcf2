// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's WQEs, doorbell records and doorbells. */
#include "card/diag/violation.h"
#include "card/link/fast_path.h"
#include "cqe.h"
#include "extensions.h"

static __u32 read_db_record(struct card *card, const struct card_ring *ring)
{
	const __be32 *db_record =
		bus_readable(card, ring->db_record, sizeof(*db_record));

	return db_record ? acquire_word(db_record) : 0;
}

static bool is_posted(const struct card_ring *ring,
		      const struct cx_control_seg *control, __u32 counter)
{
	return !!(acquire_word(&control->command) & CX_WQE_OWNER) ==
	       ring_phase(ring, counter);
}

/* A ring that has had no doorbell may be all zeros, which looks full. */
static __always_inline __u32 count_sends(struct card *card, struct card_qp *qp)
{
	const struct card_ring *ring = &qp->config.sq;
	const struct cx_control_seg *control;

	if (!atomic_load_explicit(&qp->requester.doorbells,
				  memory_order_acquire))
		return 0;
	control = ring_entry(card, ring, qp->requester.posted);
	return control && is_posted(ring, control, qp->requester.posted);
}

static __u8 read_bind(const struct cx_bind_seg *seg,
		      struct card_request *request)
{
	__u32 flags = read_word(&seg->flags);

	request->message.rkey = read_word(&seg->mw_key);
	request->grant = (struct card_grant){
		.address = mfhca_from_be64(seg->address),
		.length = mfhca_from_be64(seg->length),
		.access = mfhca_unpack(CX_SEG_ACCESS, read_word(&seg->access)),
		.type_2 = flags & CX_BIND_TYPE_2,
		.zero_based = flags & CX_BIND_ZERO_BASED,
		.mr_key = read_word(&seg->mr_key),
	};
	return MFHCA_SYN_NONE;
}

static __u8 read_registration(const struct cx_register_seg *seg,
			      struct card_request *request)
{
	request->message.rkey = read_word(&seg->key);
	request->grant = (struct card_grant){
		.address = mfhca_from_be64(seg->address),
		.length = mfhca_from_be64(seg->length),
		.access = mfhca_unpack(CX_SEG_ACCESS, read_word(&seg->access)),
		.page_list = mfhca_from_be64(seg->page_list),
		.page_shift = read_word(&seg->page_shift),
	};
	return MFHCA_SYN_NONE;
}

/* Reads a request that sends nothing, from the @size bytes at @seg. */
static __u8 read_local(const void *seg, size_t size,
		       struct card_request *request)
{
	const struct cx_invalidate_seg *invalidation = seg;

	if (request->message.opcode == MFHCA_WQE_BIND &&
	    size >= sizeof(struct cx_bind_seg))
		return read_bind(seg, request);
	if (request->message.opcode == MFHCA_WQE_FAST_REGISTER &&
	    size >= sizeof(struct cx_register_seg))
		return read_registration(seg, request);
	if (request->message.opcode != MFHCA_WQE_INVALIDATE ||
	    size < sizeof(*invalidation))
		return MFHCA_SYN_LOCAL_QP_OP;
	request->message.rkey = read_word(&invalidation->key);
	return MFHCA_SYN_NONE;
}

/* Silicon's prefetcher needs each block to start with a segment's length. */
static void check_blocks(struct card *card, const struct card_qp *qp,
			 __u16 counter, const char *wqe, const char *at,
			 const char *end)
{
	while (at < end) {
		__u32 length = read_word((const __be32 *)at);
		size_t room = CX_WQE_BLOCK - (at - wqe) % CX_WQE_BLOCK;
		size_t size =
			length & MFHCA_SEG_INLINE ?
				sizeof(length) + length - MFHCA_SEG_INLINE :
				sizeof(struct mfhca_data_seg);

		if (size > room) {
			card_violation(card, "QP %#x's WQE %u has %s",
				       qp->config.number, counter,
				       length == CX_WQE_STAMP ?
					       "a stamp in it" :
					       "inline data across two blocks");
			return;
		}
		at += (size + MFHCA_WQE_UNIT - 1) & ~(MFHCA_WQE_UNIT - 1);
	}
}

static __always_inline bool read_send_header(struct card *card,
					     const struct card_qp *qp,
					     __u32 index,
					     struct card_send_header *header)
{
	const struct card_ring *ring = &qp->config.sq;
	const struct cx_control_seg *control = ring_entry(card, ring, index);
	__u32 size;

	if (unlikely(!control))
		return false;
	size = read_word(&control->size);
	header->fenced = size & CX_WQE_FENCE;
	size = (size & CX_WQE_UNITS) * MFHCA_WQE_UNIT;
	header->wqe = (const char *)control;
	header->segments = (const char *)(control + 1);
	header->end = header->wqe + size;
	header->flags = read_word(&control->flags);
	header->immediate = control->immediate;
	header->opcode = read_word(&control->command) & CX_WQE_OPCODE;
	header->signaled = header->flags & CX_WQE_SIGNALED;
	header->solicited = header->flags & CX_WQE_SOLICITED;
	return size >= sizeof(*control) && size <= 1U << ring->log_stride;
}

static __u8 read_send(struct card *card, const struct card_qp *qp,
		      struct card_request *request)
{
	struct card_send_header header;
	const char *at, *end;

	if (unlikely(!read_send_header(card, qp, request->index, &header)))
		return MFHCA_SYN_LOCAL_QP_OP;
	wqe_take_header(&header, request);
	request->message.remote_srq =
		mfhca_unpack(CX_WQE_XRC_SRQN, header.flags);
	at = header.segments;
	end = header.end;

	if (unlikely(!wqe_is_basic(request->message.opcode))) {
		if (is_extension(request->message.opcode))
			return extension_read_send(qp, at, end, request);
		if (request->message.opcode != MFHCA_WQE_SEND_INVALIDATE ||
		    !is_reliable(qp->config.transport))
			return read_local(at, end - at, request);
		request->message.rkey =
			mfhca_from_be32(request->message.immediate);
	}
	if (qp->config.transport == MFHCA_UD) {
		at += sizeof(struct mfhca_datagram_seg);
		if (at > end ||
		    !wqe_read_datagram(card, qp, (const void *)header.segments,
				       &request->message))
			return MFHCA_SYN_LOCAL_QP_OP;
	} else if (qp->config.transport != MFHCA_MLX) {
		at = wqe_read_remote(qp, at, end, &request->message);
		if (unlikely(!at))
			return MFHCA_SYN_LOCAL_QP_OP;
	}
	if (unlikely(card->strict))
		check_blocks(card, qp, request->index, header.wqe, at, end);
	return wqe_read_data(qp, at, end, request);
}

static __always_inline const struct mfhca_data_seg *find_receive(
	struct card *card, const struct card_qp *qp, __u32 index,
	__u32 *segments)
{
	return wqe_scatter_list(card, &qp->config.rq, index, 0, segments);
}

static __u32 srq_link(const struct card_ring *ring, const void *wqe)
{
	const volatile struct cx_srq_header *header = wqe;

	return mfhca_from_be16(header->next);
}

/* The prefetcher reads the first free WQE, which must be stamped. */
static OFF_PATH void check_stamps(struct card *card, const struct card_qp *qp)
{
	const struct card_ring *ring = &qp->config.sq;
	__u32 counter = qp->requester.retired;
	const char *wqe = ring_entry(card, ring, counter);

	if (!qp->config.prefetches || !wqe ||
	    is_posted(ring, (const void *)wqe, counter))
		return;
	for (__u32 at = CX_WQE_BLOCK; at < 1U << ring->log_stride;
	     at += CX_WQE_BLOCK) {
		if (read_word((const __be32 *)(wqe + at)) == CX_WQE_STAMP)
			continue;
		card_violation_unless(
			card, CARD_WQE_IN_FLUX,
			"QP %#x's free WQE %u lacks a stamp at %#x",
			qp->config.number, (__u16)counter, at);
		return;
	}
}

static void send_doorbell(struct card *card, struct card_qp *qp)
{
	if (!qp)
		return;
	/*
	 * The host's stores to the ring before this store, which count_sends()
	 * acquires before it reads the ring.
	 */
	atomic_store_explicit(&qp->requester.doorbells, 1,
			      memory_order_release);
	fast_path_ring(&card_connectx, card, qp);
	if (unlikely(card->strict))
		check_stamps(card, qp);
}

/* A WQE that has completed may have been overwritten, and cannot be judged. */
static void check_blueflame(struct card *card, const struct card_qp *qp,
			    __u32 command, __u32 size)
{
	__u16 counter = mfhca_unpack(CX_WQE_COUNTER, command);
	const struct cx_control_seg *control =
		ring_entry(card, &qp->config.sq, counter);

	if (control && (__s16)(counter - qp->requester.retired) >= 0 &&
	    ((read_word(&control->command) ^ command) & ~CX_WQE_COUNTER ||
	     (read_word(&control->size) ^ size) & ~CX_WQE_QPN))
		card_violation(
			card,
			"QP %#x's BlueFlame and ring describe WQE %u differently",
			qp->config.number, counter);
}

/*
 * BlueFlame writes a whole WQE to the UAR, but the ring has the same WQE
 * already. So the piece that names the QP serves as a doorbell, whenever it
 * comes, and the other pieces are not needed.
 */
static OFF_PATH void blueflame(struct card *card, __u32 uar,
			       unsigned int offset, __u32 command, __u32 size)
{
	struct card_qp *qp;

	if (offset % CARD_BLUEFLAME_BUFFER)
		return;
	qp = doorbell_qp(card, uar, mfhca_unpack(CX_WQE_QPN, size));
	if (qp && unlikely(card->strict))
		check_blueflame(card, qp, command, size);
	send_doorbell(card, qp);
}

/*
 * A later arm may have overwritten the doorbell record, so this checks only
 * that it has an arm command.
 */
static void check_arm_db_record(struct card *card, const struct card_cq *cq)
{
	const __be32 *db_record =
		bus_readable(card, cq->arm_db_record, sizeof(*db_record));
	__u32 word = db_record ? read_word(db_record) : 0;

	if (!(word & CX_CQ_DB_COMMAND))
		card_violation(card, "CQ %#x was armed with the record %#x",
			       cq->number, word);
}

static OFF_PATH void cq_doorbell(struct card *card, __u32 uar, __u32 first,
				 __u32 consumer)
{
	struct card_cq *cq =
		doorbell_cq(card, uar, mfhca_unpack(CX_CQ_DB_CQN, first));
	enum card_arming arming;

	if (!cq)
		return;
	arming = doorbell_arming(card, cq,
				 mfhca_unpack(CX_CQ_DB_COMMAND, first),
				 CX_ARM_ANY, CX_ARM_SOLICITED);
	if (!arming)
		return;
	if (unlikely(card->strict))
		check_arm_db_record(card, cq);
	cq_arm(card, cq, arming, mfhca_unpack(CX_CQ_DB_SEQUENCE, first),
	       consumer);
}

static void doorbell(struct card *card, __u32 uar, unsigned int offset,
		     __u64 value)
{
	__u32 first = value >> 32;

	if (uar >= card->state->blueflame_start)
		blueflame(card, uar - card->state->blueflame_start, offset,
			  first, value);
	else if (offset == CX_UAR_SEND)
		send_doorbell(card,
			      doorbell_qp(card, uar,
					  mfhca_unpack(CX_SEND_DB_QPN, first)));
	else if (offset == CX_UAR_CQ)
		cq_doorbell(card, uar, first, value);
	else
		doorbell_unknown(card, uar, offset);
}

const struct card_chip card_connectx = {
	.pci_device = MFHCA_PCI_CONNECTX,
	.key_shift = CARD_KEY_TAG_BITS,
	.invalidates = true,
	.doorbell = doorbell,
	.read_db_record = read_db_record,
	.count_sends = count_sends,
	.read_send_header = read_send_header,
	.read_send = read_send,
	.count_receives = wqe_count_receives,
	.find_receive = find_receive,
	.srq_link = srq_link,
	.write_cqe = connectx_write_cqe,
	.publish_cqe = connectx_publish_cqe,
	.cqe_unpublished = connectx_cqe_unpublished,
	.leave_cq_ring = connectx_leave_cq_ring,
};
