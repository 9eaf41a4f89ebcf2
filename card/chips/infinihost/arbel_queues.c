// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's rings, its doorbell records and its doorbells. */
#include <stdint.h>

#include "card/diag/violation.h"
#include "card/link/fast_path.h"
#include "cqe.h"
#include "queues.h"

static __u32 read_db_record(struct card *card, const struct card_ring *ring)
{
	const struct arbel_record *db_record =
		bus_readable(card, ring->db_record, sizeof(*db_record));
	__u32 count;

	if (unlikely(!db_record))
		return 0;
	count = acquire_word(&db_record->counter);
	if (unlikely(card->strict) && count &&
	    read_word(&db_record->tag) != ring->db_record_tag)
		card_violation(card,
			       "a doorbell record has the tag %#x, not %#x",
			       read_word(&db_record->tag), ring->db_record_tag);
	return count;
}

static __u32 count_sends(struct card *card, struct card_qp *qp)
{
	return wqe_count_posted(card, qp, &qp->config.sq, qp->requester.posted);
}

/* A WQE's opcode and size are in the slot before it, until it completes. */
static __always_inline bool read_send_header(struct card *card,
					     const struct card_qp *qp,
					     __u32 index,
					     struct card_send_header *header)
{
	const struct card_ring *ring = &qp->config.sq;
	const struct ih_wqe_header *link = ring_entry(card, ring, index - 1);
	__u32 size;

	if (unlikely(!link))
		return false;
	header->opcode = read_word(&link->next) & IH_NEXT_OPCODE;
	size = read_word(&link->next_size);
	header->fenced = size & IH_NEXT_FENCE;
	size = (size & IH_NEXT_UNITS) * MFHCA_WQE_UNIT;
	return size <= 1U << ring->log_stride &&
	       ih_read_send_header(qp, ring_entry(card, ring, index), size,
				   header);
}

static __u8 read_send(struct card *card, const struct card_qp *qp,
		      struct card_request *request)
{
	struct card_send_header header;

	if (unlikely(!read_send_header(card, qp, request->index, &header)))
		return MFHCA_SYN_LOCAL_QP_OP;
	return ih_read_send(card, qp, &header, wqe_read_datagram, request);
}

static __always_inline const struct mfhca_data_seg *find_receive(
	struct card *card, const struct card_qp *qp, __u32 index,
	__u32 *segments)
{
	return wqe_scatter_list(card, &qp->config.rq, index,
				sizeof(struct ih_wqe_header), segments);
}

static __always_inline void write_cqe(struct card *card, void *entry,
				      const struct card_completion *completion,
				      bool phase)
{
	ih_write_cqe(entry, completion,
		     ring_offset(completion->ring, completion->wqe));
}

/* A doorbell must agree with the doorbell record and the ring. */
static void check_send_doorbell(struct card *card, const struct card_qp *qp,
				__u32 first, __u32 second)
{
	__u16 counter = mfhca_unpack(ARBEL_SEND_DB_COUNTER, first);
	__u16 recorded = read_db_record(card, &qp->config.sq) - counter;
	__u32 count = mfhca_unpack(ARBEL_SEND_DB_COUNT, first);
	const struct ih_wqe_header *link =
		ring_entry(card, &qp->config.sq, counter - 1);

	if (!count || recorded < count || recorded > INT16_MAX)
		card_violation(
			card,
			"QP %#x's doorbell for %u WQEs came before its record",
			qp->config.number, count);
	else if (link && counter == (__u16)qp->requester.retired &&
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
	struct card_qp *qp =
		doorbell_qp(card, uar, mfhca_unpack(ARBEL_SEND_DB_QPN, second));

	if (!qp)
		return;
	if (unlikely(card->strict))
		check_send_doorbell(card, qp, first, second);
	fast_path_ring(&card_arbel, card, qp);
}

static void check_arm_db_record(struct card *card, const struct card_cq *cq)
{
	const struct arbel_record *db_record =
		bus_readable(card, cq->arm_db_record, sizeof(*db_record));
	__u32 tag = db_record ? read_word(&db_record->tag) : 0;

	if ((tag & (ARBEL_RECORD_NUMBER | ARBEL_RECORD_TYPE)) !=
		    arbel_record_tag(ARBEL_RECORD_CQ_ARM, cq->number) ||
	    !(tag & ARBEL_RECORD_ARM_COMMAND))
		card_violation(card, "CQ %#x was armed with the record %#x",
			       cq->number, tag);
}

static void cq_doorbell(struct card *card, __u32 uar, __u32 first,
			__u32 consumer)
{
	struct card_cq *cq =
		doorbell_cq(card, uar, mfhca_unpack(ARBEL_CQ_DB_CQN, first));
	enum card_arming arming;

	if (!cq)
		return;
	arming = doorbell_arming(card, cq,
				 mfhca_unpack(ARBEL_CQ_DB_COMMAND, first),
				 ARBEL_ARM_ANY, ARBEL_ARM_SOLICITED);
	if (!arming)
		return;
	if (unlikely(card->strict))
		check_arm_db_record(card, cq);
	cq_arm(card, cq, arming, mfhca_unpack(ARBEL_CQ_DB_SEQUENCE, first),
	       consumer);
}

static void doorbell(struct card *card, __u32 uar, unsigned int offset,
		     __u64 value)
{
	if (offset == IH_UAR_SEND)
		send_doorbell(card, uar, value >> 32, value);
	else if (offset == IH_UAR_CQ)
		cq_doorbell(card, uar, value >> 32, value);
	else
		doorbell_unknown(card, uar, offset);
}

const struct card_chip card_arbel = {
	.pci_device = MFHCA_PCI_ARBEL,
	.key_shift = CARD_KEY_TAG_BITS,
	.srq_has_uar = true,
	.doorbell = doorbell,
	.read_db_record = read_db_record,
	.count_sends = count_sends,
	.read_send_header = read_send_header,
	.read_send = read_send,
	.count_receives = wqe_count_receives,
	.find_receive = find_receive,
	.srq_link = ih_srq_link,
	.write_cqe = write_cqe,
	.publish_cqe = ih_publish_cqe,
	.cqe_unpublished = ih_cqe_unpublished,
};
