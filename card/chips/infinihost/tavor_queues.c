// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tavor's work queues, which are chains that doorbells announce, and its CQs.
 *
 * A WQE is described by its predecessor, whose slot the host may reuse as soon
 * as that has completed. So a WQE's link is read when the WQE is taken. If the
 * next one has had no doorbell by then, that doorbell will describe it.
 */
#include "card/diag/violation.h"
#include "card/engine/batch.h"
#include "card/link/fast_path.h"
#include "cqe.h"
#include "queues.h"

/*
 * A queue's doorbells are one word, as they arrive without a lock. Its low bits
 * are the link to the first WQE that has not been taken: a doorbell's first
 * word, and above that the size.
 */
#define UNITS_SHIFT 32
#define LINK	    (~0U | (__u64)IH_NEXT_UNITS << UNITS_SHIFT)
/* The first untaken WQE is in the same chain as the one before it. */
#define MID_CHAIN (1ULL << 38)
/*
 * An odd number of WQEs have been taken. Unlike a separate count, this bit
 * changes atomically with the link.
 */
#define ODD (1ULL << 39)
/* Chains that are left; in a receive queue, each WQE is a chain. */
#define CHAINS_SHIFT 40

static __u64 make_link(__u32 offset_and_opcode, __u32 units)
{
	return (__u64)units << UNITS_SHIFT | offset_and_opcode;
}

static __u32 link_offset(__u64 link)
{
	return link & IH_NEXT_OFFSET;
}

static __u32 link_size(__u64 link)
{
	return (link & LINK) / (1ULL << UNITS_SHIFT) * MFHCA_WQE_UNIT;
}

static void add_chains(_Atomic __u64 *doorbells, __u64 link, __u64 chains)
{
	__u64 old = atomic_load(doorbells), new;

	do
		new = (old >> CHAINS_SHIFT ? old : (old & ODD) | link) +
		      (chains << CHAINS_SHIFT);
	while (!atomic_compare_exchange_weak(doorbells, &old, new));
}

/* What @doorbells becomes without its first WQE. */
static __u64 pass_wqe(struct card *card, const struct card_qp *qp,
		      const struct card_ring *ring, __u64 doorbells)
{
	const struct ih_wqe_header *header =
		ring_bytes(card, ring, link_offset(doorbells), sizeof(*header));
	__u32 size = header ? acquire_word(&header->next_size) : 0;
	__u64 rest = doorbells & ~(LINK | MID_CHAIN);

	if (!(size & IH_NEXT_UNITS)) {
		if (doorbells >> CHAINS_SHIFT > 1)
			card_violation(
				card,
				"QP %#x had a doorbell for a WQE that is not linked",
				qp->config.number);
		return rest & ODD;
	}
	rest |= make_link((read_word(&header->next) & ~TAVOR_SEND_DB_FENCE) |
				  (size & IH_NEXT_FENCE ? TAVOR_SEND_DB_FENCE :
							  0),
			  size & IH_NEXT_UNITS);
	return size & IH_NEXT_DOORBELL || ring == &qp->config.rq ?
		       rest - (1ULL << CHAINS_SHIFT) :
		       rest | MID_CHAIN;
}

/*
 * Puts in @wqe the link to the WQE that follows the @done ones. Returns false
 * if no doorbell has announced it.
 */
static bool take_wqe(struct card *card, const struct card_qp *qp,
		     const struct card_ring *ring, _Atomic __u64 *doorbells,
		     __u32 done, __u64 *wqe)
{
	__u64 old = atomic_load(doorbells);

	if (!!(old & ODD) != done % 2)
		return true;
	do {
		if (!(old >> CHAINS_SHIFT))
			return false;
		*wqe = old & (LINK | MID_CHAIN);
	} while (!atomic_compare_exchange_weak(
		doorbells, &old, pass_wqe(card, qp, ring, old) ^ ODD));
	return true;
}

static __u32 count_sends(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	return requester->posted - requester->retired < CARD_CHAIN_LINKS &&
	       take_wqe(
		       card, qp, &qp->config.sq, &requester->doorbells,
		       requester->posted,
		       &requester->links[requester->posted % CARD_CHAIN_LINKS]);
}

static __u64 send_link(const struct card_qp *qp, __u32 index)
{
	return qp->requester.links[index % CARD_CHAIN_LINKS];
}

static __u32 locate_send(const struct card_qp *qp, __u32 index)
{
	return link_offset(send_link(qp, index));
}

/* Drops the WQEs that have not been taken, up to the next doorbell's first. */
static void drop_chain(struct card *card, struct card_qp *qp)
{
	_Atomic __u64 *doorbells = &qp->requester.doorbells;
	__u32 left = 1U << CARD_LOG_CHAIN;
	__u64 old = atomic_load(doorbells);

	while (old & MID_CHAIN) {
		/* A chain that is longer than any ring has a loop. */
		__u64 new = left ? pass_wqe(card, qp, &qp->config.sq, old) :
				   old &ODD;

		if (atomic_compare_exchange_strong(doorbells, &old, new)) {
			old = new;
			left--;
		}
	}
}

/* The host flushes the rest of a chain by itself, from the one error CQE. */
static __u32 fail_sends(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	__u32 index = requester->retired + 1;

	/* A process may have died between taking a WQE and counting it. */
	requester->posted += !!(requester->doorbells & ODD) !=
			     requester->posted % 2;
	while (index != requester->posted && send_link(qp, index) & MID_CHAIN)
		index++;
	if (index == requester->posted)
		drop_chain(card, qp);
	return index - requester->retired;
}

/*
 * Tavor's segment has an lkey and the address of the address vector, where the
 * other chips' segments have the vector itself.
 */
static bool read_datagram(struct card *card, const struct card_qp *qp,
			  const struct mfhca_datagram_seg *seg,
			  struct card_message *message)
{
	const struct tavor_datagram_seg *own = (const void *)seg;
	struct mfhca_datagram_seg whole = { .qpn = own->qpn,
					    .qkey = own->qkey };
	const struct card_use use = { qp,
				      qp->config.pd,
				      read_word(&own->av_key),
				      mfhca_from_be64(own->av_address),
				      sizeof(whole.av),
				      MFHCA_ACCESS_LOCAL_READ };
	SCRATCH(struct card_buffer, from, 1);
	SCRATCH(struct card_buffer, to, 1);
	enum card_fault fault;

	buffer_init(from, card);
	buffer_init(to, card);
	buffer_add_bytes(to, &whole.av, sizeof(whole.av));
	if (!buffer_add_keyed(from, qp, use.pd, use.key, use.address,
			      use.length, use.access)) {
		because_of_key(card, message, "the address handle's key", &use);
		return false;
	}
	fault = buffer_copy(to, 0, from);
	if (fault)
		because_of_fault(message, fault, false);
	return !fault && wqe_read_datagram(card, qp, &whole, message);
}

static __always_inline bool read_send_header(struct card *card,
					     const struct card_qp *qp,
					     __u32 index,
					     struct card_send_header *header)
{
	const __u64 link = send_link(qp, index);
	const __u32 size = link_size(link);

	header->opcode = link & IH_NEXT_OPCODE;
	header->fenced = link & TAVOR_SEND_DB_FENCE;
	return ih_read_send_header(
		qp, ring_bytes(card, &qp->config.sq, link_offset(link), size),
		size, header);
}

static __u8 read_send(struct card *card, const struct card_qp *qp,
		      struct card_request *request)
{
	struct card_send_header header;

	if (unlikely(!read_send_header(card, qp, request->index, &header)))
		return MFHCA_SYN_LOCAL_QP_OP;
	return ih_read_send(card, qp, &header, read_datagram, request);
}

static __u32 count_receives(struct card *card, struct card_qp *qp)
{
	struct card_responder *responder = &qp->responder;

	return take_wqe(card, qp, &qp->config.rq, &responder->doorbells,
			responder->done, &responder->link);
}

static __always_inline const struct mfhca_data_seg *find_receive(
	struct card *card, const struct card_qp *qp, __u32 index,
	__u32 *segments)
{
	__u64 link = qp->responder.link;
	const struct ih_wqe_header *header = ring_bytes(
		card, &qp->config.rq, link_offset(link), link_size(link));

	*segments = (link_size(link) - sizeof(*header)) /
		    sizeof(struct mfhca_data_seg);
	return header ? (const void *)(header + 1) : NULL;
}

/* An error CQE's doorbell count stays zero, so it stands for one chain. */
static __always_inline void write_cqe(struct card *card, void *entry,
				      const struct card_completion *completion,
				      bool phase)
{
	const struct card_qp *qp = completion->qp;
	__u32 offset;

	if (completion->is_send)
		offset = locate_send(qp, completion->wqe);
	else if (qp->config.has_srq)
		offset = ring_offset(completion->ring, completion->wqe);
	else
		offset = link_offset(qp->responder.link);
	ih_write_cqe(entry, completion, offset);
}

/* The producer's slot keeps its number, whatever the new size. */
static void leave_cq_ring(struct card *card, struct card_cq *cq,
			  const struct card_ring *next)
{
	__u32 slot = (cq->producer + cq->skew) % (1U << cq->ring.log_size);

	cq->skew = slot - cq->producer;
}

static void send_doorbell(struct card *card, __u32 uar, __u32 first,
			  __u32 second)
{
	struct card_qp *qp =
		doorbell_qp(card, uar, mfhca_unpack(TAVOR_SEND_DB_QPN, second));

	if (!qp)
		return;
	add_chains(&qp->requester.doorbells,
		   make_link(first, second & TAVOR_SEND_DB_UNITS), 1);
	fast_path_ring(&card_tavor, card, qp);
}

/* An SRQ's WQEs are always linked, so only the count matters. */
static void srq_doorbell(struct card *card, __u32 uar, __u32 srqn, __u32 count)
{
	struct card_srq *srq = card_srq(card, srqn);

	if (srq->live && srq->number == srqn && srq->uar == uar)
		atomic_fetch_add(&srq->doorbell_count, count);
	else
		doorbell_misdirected(card, uar, "SRQ", srqn, srq->live);
}

static void receive_doorbell(struct card *card, __u32 uar, __u32 first,
			     __u32 second)
{
	__u32 number = mfhca_unpack(TAVOR_RECEIVE_DB_NUMBER, second);
	__u32 count = second & TAVOR_RECEIVE_DB_COUNT ?: TAVOR_RECEIVE_DB_MOST;
	__u32 units = first & TAVOR_RECEIVE_DB_UNITS;
	struct card_qp *qp;

	if (!units) {
		srq_doorbell(card, uar, number, count);
		return;
	}
	qp = doorbell_qp(card, uar, number);
	if (!qp)
		return;
	add_chains(&qp->responder.doorbells,
		   make_link(first & TAVOR_RECEIVE_DB_OFFSET, units), count);
	card_receives_posted(card, number);
}

static void consume(struct card *card, struct card_cq *cq, __u32 count)
{
	__u32 consumed = atomic_fetch_add(&cq->doorbell_count, count);

	if (unlikely(card->strict) &&
	    count > __atomic_load_n(&cq->producer, __ATOMIC_RELAXED) - consumed)
		card_violation(card,
			       "CQ %#x had fewer than the %u entries consumed",
			       cq->number, count);
}

/* An arm brings no sequence number and no index, so the card supplies both. */
static void cq_doorbell(struct card *card, __u32 uar, __u32 first, __u32 second)
{
	struct card_cq *cq =
		doorbell_cq(card, uar, mfhca_unpack(TAVOR_CQ_DB_CQN, first));
	__u32 command = mfhca_unpack(TAVOR_CQ_DB_COMMAND, first);
	enum card_arming arming;

	if (!cq)
		return;
	if (command == TAVOR_CQ_CONSUME) {
		consume(card, cq, second + 1);
		return;
	}
	arming = doorbell_arming(card, cq, command, TAVOR_CQ_ARM_ANY,
				 TAVOR_CQ_ARM_SOLICITED);
	if (arming)
		cq_arm(card, cq, arming, !cq->fired_sequence,
		       cq->doorbell_count);
}

static void doorbell(struct card *card, __u32 uar, unsigned int offset,
		     __u64 value)
{
	if (offset == IH_UAR_SEND)
		send_doorbell(card, uar, value >> 32, value);
	else if (offset == TAVOR_UAR_RECEIVE)
		receive_doorbell(card, uar, value >> 32, value);
	else if (offset == IH_UAR_CQ)
		cq_doorbell(card, uar, value >> 32, value);
	else
		doorbell_unknown(card, uar, offset);
}

const struct card_chip card_tavor = {
	.pci_device = MFHCA_PCI_TAVOR,
	.srq_has_uar = true,
	.doorbell = doorbell,
	.count_sends = count_sends,
	.read_send_header = read_send_header,
	.read_send = read_send,
	.fail_sends = fail_sends,
	.locate_send = locate_send,
	.count_receives = count_receives,
	.find_receive = find_receive,
	.srq_link = ih_srq_link,
	.write_cqe = write_cqe,
	.publish_cqe = ih_publish_cqe,
	.cqe_unpublished = ih_cqe_unpublished,
	.leave_cq_ring = leave_cq_ring,
};
