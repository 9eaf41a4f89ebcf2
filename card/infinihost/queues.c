// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's doorbells, records, WQEs and CQEs. */
#include <stdint.h>
#include <string.h>

#include <mfhca/hw/ih_queue.h>

#include "../memory.h"
#include "arbel.h"

/* Still the device's, for the host; but recovery can tell it from 0x80. */
#define CQE_BEING_WRITTEN (IH_CQE_DEVICE_OWNS | 1)

#define QKEY_FROM_CONTEXT (1U << 31)

/* The host may change its memory at any time, so each word is read once. */
static __u32 read_word(const __be32 *word)
{
	return mfhca_from_be32(*(const volatile __be32 *)word);
}

static __u32 host_count(struct card *card, const struct card_ring *ring)
{
	const struct arbel_record *record =
		bus_readable(card, ring->record, sizeof(*record));
	__u32 count;

	if (unlikely(!record))
		return 0;
	count = read_word(&record->counter);
	/* The counter's load before the ring's; the host stores in reverse. */
	atomic_thread_fence(memory_order_acquire);
	if (unlikely(card->strict) && count &&
	    read_word(&record->tag) != ring->record_tag)
		card_violation(card,
			       "a doorbell record has the tag %#x, not %#x",
			       read_word(&record->tag), ring->record_tag);
	return count;
}

static void read_datagram_seg(const struct mfhca_datagram_seg *seg,
			      struct card_request *request)
{
	const struct mfhca_av *av = &seg->av;
	struct card_address *address = &request->datagram_address;

	address->dlid = MFHCA_GET(av, MFHCA_AV_DLID);
	address->port = MFHCA_GET(av, MFHCA_AV_PORT);
	address->sl = MFHCA_GET(av, MFHCA_AV_SL);
	address->global = MFHCA_GET(av, MFHCA_AV_GLOBAL);
	address->gid_index =
		MFHCA_GET(av, MFHCA_AV_GID_INDEX) % IH_GIDS_PER_PORT;
	address->hop_limit = MFHCA_GET(av, MFHCA_AV_HOP_LIMIT);
	address->traffic_class = MFHCA_GET(av, MFHCA_AV_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(av, MFHCA_AV_FLOW_LABEL);
	memcpy(address->dgid, MFHCA_AT(av, MFHCA_AV_DGID),
	       sizeof(address->dgid));
	request->address = address;
	request->remote_qpn = read_word(&seg->qpn) & MFHCA_NUMBER_MASK;
	request->qkey = read_word(&seg->qkey);
}

/* Reads the segments before the data. Returns their end, or NULL if bad. */
static const char *read_target(struct card *card, const struct card_qp *qp,
			       const char *at, const char *end,
			       struct card_request *request)
{
	const struct mfhca_datagram_seg *datagram = (const void *)at;
	const struct mfhca_remote_seg *remote = (const void *)at;
	const struct mfhca_atomic_seg *atomic = (const void *)(remote + 1);

	if (qp->config.transport == MFHCA_MLX)
		return at;
	if (qp->config.transport == MFHCA_UD) {
		if (at + sizeof(*datagram) > end ||
		    MFHCA_GET(&datagram->av, MFHCA_AV_PD) != qp->config.pd)
			return NULL;
		read_datagram_seg(datagram, request);
		if (card->state->check_av_port &&
		    request->address->port != qp->config.path.port)
			return NULL;
		if (request->qkey & QKEY_FROM_CONTEXT)
			request->qkey = qp->config.qkey;
		return at + sizeof(*datagram);
	}

	request->address = &qp->config.path;
	request->remote_qpn = qp->config.remote_qpn;
	if (is_send(request->opcode))
		return at;

	at += sizeof(*remote) +
	      (is_atomic(request->opcode) ? sizeof(*atomic) : 0);
	if (at > end)
		return NULL;
	request->remote_address = mfhca_from_be64(remote->address);
	request->rkey = read_word(&remote->rkey);
	if (is_atomic(request->opcode)) {
		request->operand = mfhca_from_be64(atomic->operand);
		request->compare = mfhca_from_be64(atomic->compare);
	}
	return at;
}

static __u8 read_data(const struct card_qp *qp, const char *at, const char *end,
		      struct card_request *request)
{
	bool scatters = request->opcode == MFHCA_WQE_READ ||
			is_atomic(request->opcode);

	while (at < end) {
		const struct mfhca_data_seg *seg = (const void *)at;
		__u32 length = read_word(&seg->length);

		if (length & MFHCA_SEG_INLINE) {
			length &= ~MFHCA_SEG_INLINE;
			if (scatters ||
			    sizeof(seg->length) + length > (size_t)(end - at))
				return MFHCA_SYN_LOCAL_QP_OP;
			buffer_add_bytes(&request->data, &seg->lkey, length);
			at += (sizeof(seg->length) + length + MFHCA_WQE_UNIT -
			       1) &
			      ~(MFHCA_WQE_UNIT - 1);
			continue;
		}
		if (length &&
		    !buffer_add_keyed(&request->data, qp, qp->config.pd,
				      read_word(&seg->lkey),
				      mfhca_from_be64(seg->address), length,
				      scatters ? MFHCA_ACCESS_LOCAL_WRITE :
						 MFHCA_ACCESS_LOCAL_READ))
			return MFHCA_SYN_LOCAL_PROTECTION;
		at += sizeof(*seg);
	}
	return MFHCA_SYN_NONE;
}

static bool is_known(__u8 opcode)
{
	return is_send(opcode) || is_atomic(opcode) ||
	       opcode == MFHCA_WQE_READ || opcode == MFHCA_WQE_WRITE ||
	       opcode == MFHCA_WQE_WRITE_IMM;
}

/*
 * The slot before a WQE describes it until it completes. The fence bit needs
 * no attention, as each request ends before the next one starts.
 */
static __u8 read_send(struct card *card, struct card_qp *qp, __u32 counter,
		      struct card_request *request)
{
	const struct card_ring *ring = &qp->config.sq;
	const struct ih_wqe_header *link = ring_entry(card, ring, counter - 1);
	const struct ih_wqe_header *header = ring_entry(card, ring, counter);
	const char *at, *end;
	__u32 size, flags;

	if (unlikely(!link || !header))
		return MFHCA_SYN_LOCAL_QP_OP;
	request->opcode = read_word(&link->next) & IH_NEXT_OPCODE;
	size = (read_word(&link->next_size) & IH_NEXT_UNITS) * MFHCA_WQE_UNIT;
	if (!is_known(request->opcode) || size < sizeof(*header) ||
	    size > 1U << ring->log_stride)
		return MFHCA_SYN_LOCAL_QP_OP;

	flags = read_word(&header->flags);
	request->signaled = qp->config.signal_all || (flags & IH_WQE_SIGNALED);
	request->solicited = flags & IH_WQE_SOLICITED;
	request->immediate = header->immediate;
	request->keeps_source_lid = flags & MFHCA_MLX_KEEP_SOURCE_LID;

	end = (const char *)header + size;
	at = read_target(card, qp, (const char *)(header + 1), end, request);
	return at ? read_data(qp, at, end, request) : MFHCA_SYN_LOCAL_QP_OP;
}

static __u8 read_receive(const struct card_qp *qp, const void *wqe,
			 __u32 stride, __u32 pd, __u64 wanted,
			 struct card_buffer *buffer)
{
	const struct mfhca_data_seg *seg = wqe + sizeof(struct ih_wqe_header);

	for (; (const void *)seg < wqe + stride && buffer->length < wanted;
	     seg++) {
		__u32 length = read_word(&seg->length);
		__u32 key = read_word(&seg->lkey);

		if (key == MFHCA_LKEY_END)
			break;
		if (length &&
		    !buffer_add_keyed(buffer, qp, pd, key,
				      mfhca_from_be64(seg->address), length,
				      MFHCA_ACCESS_LOCAL_WRITE))
			return MFHCA_SYN_LOCAL_PROTECTION;
	}
	return MFHCA_SYN_NONE;
}

static __u32 srq_link(const void *wqe)
{
	const struct ih_wqe_header *header = wqe;

	return read_word(&header->next) & IH_NEXT_OFFSET;
}

static __u8 last_packet_opcode(const struct card_message *message)
{
	bool only = message->packets == 1;

	switch (message->request->opcode) {
	case MFHCA_WQE_SEND:
		return only ? IH_CQE_SEND_ONLY : IH_CQE_SEND_LAST;
	case MFHCA_WQE_SEND_IMM:
		return only ? IH_CQE_SEND_ONLY_IMM : IH_CQE_SEND_LAST_IMM;
	default:
		return only ? IH_CQE_WRITE_ONLY_IMM : IH_CQE_WRITE_LAST_IMM;
	}
}

static void describe_receive(struct ih_cqe *cqe,
			     const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	const struct card_request *request = message->request;
	bool has_grh = message->transport == MFHCA_UD &&
		       request->address->global;

	cqe->opcode = mfhca_pack(IH_CQE_TRANSPORT, message->transport) |
		      last_packet_opcode(message);
	cqe->source_qpn = mfhca_to_be32(message->source_qpn);
	cqe->source_lid = mfhca_to_be16(message->slid);
	cqe->path = mfhca_to_be16(mfhca_pack(IH_CQE_SL, request->address->sl) |
				  (has_grh ? IH_CQE_GRH : 0));
	if (request->opcode == MFHCA_WQE_SEND)
		cqe->immediate = mfhca_to_be32(
			mfhca_pack(IH_CQE_PKEY_INDEX, completion->pkey_index));
	else
		cqe->immediate = request->immediate;
}

static void write_cqe(void *entry, const struct card_completion *completion)
{
	const struct card_ring *ring = completion->ring;
	__u32 slot = completion->wqe & ((1U << ring->log_size) - 1);
	struct ih_cqe cqe = {
		.qpn = mfhca_to_be32(completion->qp->config.number),
		.wqe_offset =
			mfhca_to_be32(ring->start + (slot << ring->log_stride)),
		.owner = CQE_BEING_WRITTEN,
	};

	if (unlikely(completion->syndrome)) {
		cqe.opcode = completion->is_send ? IH_CQE_SEND_ERROR :
						   IH_CQE_RECEIVE_ERROR;
		cqe.syndrome = completion->syndrome;
	} else if (completion->is_send) {
		cqe.opcode = completion->opcode;
		cqe.direction = IH_CQE_SEND;
		cqe.length = mfhca_to_be32(completion->length);
	} else {
		describe_receive(&cqe, completion);
		cqe.length = mfhca_to_be32(completion->length);
	}
	*(struct ih_cqe *)entry = cqe;
}

static void publish_cqe(void *entry)
{
	struct ih_cqe *cqe = entry;

	/* The data and the entry before the owner, which the host tests first.
	 */
	__atomic_store_n(&cqe->owner, 0, __ATOMIC_RELEASE);
}

static bool cqe_unpublished(const void *entry)
{
	const struct ih_cqe *cqe = entry;

	return cqe->owner == CQE_BEING_WRITTEN;
}

/* A doorbell repeats what the record and the ring say, and must agree. */
static void check_send_doorbell(struct card *card, const struct card_qp *qp,
				__u32 first, __u32 second)
{
	__u16 counter = mfhca_unpack(ARBEL_SEND_DB_COUNTER, first);
	__u16 recorded = host_count(card, &qp->config.sq) - counter;
	__u32 count = mfhca_unpack(ARBEL_SEND_DB_COUNT, first);
	const struct ih_wqe_header *link =
		ring_entry(card, &qp->config.sq, counter - 1);

	if (!count || recorded < count || recorded > INT16_MAX)
		card_violation(
			card,
			"QP %#x's doorbell for %u WQEs came before its record",
			qp->config.number, count);
	else if (link && counter == (__u16)qp->requester.done &&
		 ((read_word(&link->next) ^ first) & IH_NEXT_OPCODE ||
		  (read_word(&link->next_size) ^ second) & IH_NEXT_UNITS))
		card_violation(
			card,
			"QP %#x's doorbell and ring describe WQE %u differently",
			qp->config.number, counter);
}

static void send_doorbell(struct card *card, __u32 uar, __u32 first,
			  __u32 second)
{
	__u32 qpn = mfhca_unpack(ARBEL_SEND_DB_QPN, second);
	struct card_qp *qp = card_qp(card, qpn);

	/* A program may well post while another thread resets the QP. */
	if (qp_state(qp) == MFHCA_QP_RESET)
		return;
	if (qp->config.number != qpn || qp->config.uar != uar) {
		card_violation(card,
			       "UAR %u rang for QP %#x, which is not its own",
			       uar, qpn);
		return;
	}
	if (unlikely(card->strict))
		check_send_doorbell(card, qp, first, second);
	if (!requester_run(card, qp))
		qp_attend(card, qp);
}

static void cq_doorbell(struct card *card, __u32 uar, __u32 first,
			__u32 consumer)
{
	__u32 cqn = mfhca_unpack(ARBEL_CQ_DB_CQN, first);
	__u32 command = mfhca_unpack(ARBEL_CQ_DB_COMMAND, first);
	struct card_cq *cq = card_cq(card, cqn);
	const struct arbel_record *record =
		bus_readable(card, cq->arm_record, sizeof(*record));

	if (!cq->live || cq->number != cqn || cq->uar != uar || !record) {
		card_violation(card,
			       "UAR %u rang for CQ %#x, which is not its own",
			       uar, cqn);
		return;
	}
	if (command != ARBEL_ARM_ANY && command != ARBEL_ARM_SOLICITED) {
		card_violation(card, "CQ %#x got the unknown command %u", cqn,
			       command);
		return;
	}
	if ((read_word(&record->tag) &
	     (ARBEL_RECORD_NUMBER | ARBEL_RECORD_TYPE)) !=
		    arbel_record_tag(ARBEL_RECORD_CQ_ARM, cqn) ||
	    !(read_word(&record->tag) & ARBEL_RECORD_ARM_COMMAND))
		card_violation(card, "CQ %#x was armed with the record %#x",
			       cqn, read_word(&record->tag));
	cq_arm(card, cq,
	       command == ARBEL_ARM_ANY ? CARD_ARMED : CARD_ARMED_SOLICITED,
	       mfhca_unpack(ARBEL_CQ_DB_SEQUENCE, first), consumer);
}

static void doorbell(struct card *card, __u32 uar, unsigned int offset,
		     __u64 value)
{
	if (offset == IH_UAR_SEND)
		send_doorbell(card, uar, value >> 32, value);
	else if (offset == IH_UAR_CQ)
		cq_doorbell(card, uar, value >> 32, value);
	else
		card_violation(card, "UAR %u has no doorbell at %#x", uar,
			       offset);
}

const struct card_chip card_arbel = {
	.pci_device = MFHCA_PCI_ARBEL,
	.doorbell = doorbell,
	.host_count = host_count,
	.read_send = read_send,
	.read_receive = read_receive,
	.srq_link = srq_link,
	.write_cqe = write_cqe,
	.publish_cqe = publish_cqe,
	.cqe_unpublished = cqe_unpublished,
};
