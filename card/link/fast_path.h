/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The fast path: the commonest requests, on a connection whose route is known.
 *
 * It takes an RC SEND, WRITE or READ with one buffer on each side, and runs the
 * steps whose outcome can differ from one message to the next. It handles no
 * failure. Until its receive is completed a message can start anew, so at any
 * obstacle the general path gets the same WQE, and finds out what is wrong.
 *
 * Each chip compiles it with its own table, and once for each opcode, so that
 * the request stays in registers.
 */
#ifndef MFHCA_CARD_LINK_FAST_PATH_H
#define MFHCA_CARD_LINK_FAST_PATH_H

#include "bounce.h"
#include "card/engine/completer.h"
#include "card/engine/cq_write.h"
#include "card/engine/holder.h"
#include "card/engine/mr_check.h"
#include "card/engine/pending.h"
#include "card/engine/receive.h"
#include "card/engine/responder.h"
#include "card/engine/send_queue.h"
#include "overtaking.h"
#include "route.h"
#include "stream.h"

/* A longer WQE has more segments, or inline data that a chip may cut up. */
#define LONGEST_FAST_WQE 64

/* One of the two QPs, and its buffer. */
struct fast_end {
	struct card *card;
	struct card_qp *qp;
	__u32 index; /* the QP's */
	__u64 bus;
	void *cpu;
};

struct fast_request {
	__u32 holder;
	bool signaled;
	struct card_message message;
	struct fast_end near, far;
};

/* Finds the end's buffer, in an MR in a row that its QP has used before. */
static __always_inline bool fast_resolve(const struct card_chip *chip,
					 struct fast_end *end, __u32 pd,
					 __u32 key, __u64 address, __u32 length,
					 unsigned int access)
{
	const struct card *card = end->card;
	const struct card_mr *mr = chip_mr(chip, card, key);

	if (unlikely(!mr_has_user(card, mr, end->index) ||
		     !mr_covers(mr, pd, key, address, length) ||
		     access & ~mr->access || !mr->pages.contiguous))
		return false;
	end->bus = mr->pages.bus + (address - mr->start);
	return true;
}

/* Returns false if this process cannot address the end's buffer. */
static __always_inline bool fast_map(struct fast_end *end, __u32 length)
{
	end->cpu = bus_span(end->card, end->bus, length).cpu;
	return end->cpu;
}

static __always_inline bool fast_resolve_segment(
	const struct card_chip *chip, struct fast_end *end, __u32 pd,
	const struct mfhca_data_seg *seg, __u32 length, unsigned int access)
{
	const __u32 key = read_word(&seg->lkey);

	return likely(key != MFHCA_LKEY_END) &&
	       fast_resolve(chip, end, pd, key, mfhca_from_be64(seg->address),
			    length, access);
}

/* Reads the WQE's one data segment, and finds the data. */
static __always_inline bool fast_read_data(
	const struct card_chip *chip, struct fast_request *request,
	const struct card_send_header *header)
{
	struct card_message *message = &request->message;
	const struct card_qp_config *config = &request->near.qp->config;
	const bool is_read = message->opcode == MFHCA_WQE_READ;
	const char *at = wqe_read_remote(request->near.qp, header->segments,
					 header->end, message);
	const struct mfhca_data_seg *seg = (const void *)at;
	__u32 length;

	if (unlikely(!at || at == header->end))
		return false;
	length = read_word(&seg->length);
	message->length = length & ~MFHCA_SEG_INLINE;
	if (unlikely((message->length - 1) >> config->log_max_message))
		return false;
	if (length & MFHCA_SEG_INLINE) {
		request->near.cpu = (void *)&seg->lkey;
		return !is_read &&
		       header->end - header->wqe <= LONGEST_FAST_WQE &&
		       header->end - at - sizeof(seg->length) -
				       message->length <
			       MFHCA_WQE_UNIT;
	}
	return likely(header->end == (const char *)(seg + 1)) &&
	       fast_resolve_segment(chip, &request->near, config->pd, seg,
				    length,
				    is_read ? MFHCA_ACCESS_LOCAL_WRITE :
					      MFHCA_ACCESS_LOCAL_READ) &&
	       likely(fast_map(&request->near, length));
}

/* Copies between the two buffers; the far one may need a system call. */
static __always_inline bool fast_copy(const struct fast_request *request)
{
	const struct card_message *message = &request->message;
	const bool is_read = message->opcode == MFHCA_WQE_READ;
	const struct fast_end to = is_read ? request->near : request->far;
	const struct fast_end from = is_read ? request->far : request->near;
	struct card_host *host;

	if (likely(request->far.cpu)) {
		card_copy(to.cpu, from.cpu, message->length);
		return true;
	}
	host = to.card->host;
	return !host->transfer(
		host,
		&(struct card_move){
			.to = { host, to.bus, to.cpu },
			.from = { from.card->host, from.bus, from.cpu },
			.length = message->length,
			.is_polled = message->opcode == MFHCA_WQE_WRITE,
		},
		1);
}

static __always_inline bool fast_reserve(const struct card_chip *chip,
					 const struct fast_request *request,
					 const struct card_srq *srq)
{
	static const struct card_message connected = { .transport = MFHCA_RC };
	const struct fast_end *far = &request->far;

	if (srq)
		return receive_reserve(far->card, far->qp, &connected).answer ==
		       CARD_ACK;
	return receive_is_posted(chip, far->card, far->qp);
}

static __always_inline bool fast_place_send(const struct card_chip *chip,
					    struct fast_request *request,
					    const struct card_srq *srq)
{
	const __u32 length = request->message.length;
	struct fast_end *far = &request->far;
	const struct mfhca_data_seg *seg;
	__u32 segments, room;

	if (far->qp->link.was_bounced)
		bounce_prepare(far->card, far->qp);
	seg = receive_scatter_list(chip, far->card, far->qp, srq, &segments);
	if (unlikely(!seg || !segments))
		return false;
	room = read_word(&seg->length);
	if (unlikely(room < length ||
		     !fast_resolve_segment(
			     chip, far, srq ? srq->pd : far->qp->config.pd, seg,
			     room, MFHCA_ACCESS_LOCAL_WRITE)))
		return false;
	/* A QP's receives are mostly in one kind of memory. */
	if (far->qp->link.was_bounced)
		return bounce_put_bytes(far->card, far->qp, far->bus,
					request->near.cpu, length);
	return likely(bounce_is_flushed(far->qp)) &&
	       likely(fast_map(far, length) || length > LONGEST_BOUNCED) &&
	       fast_copy(request);
}

static __always_inline bool fast_place_rdma(const struct card_chip *chip,
					    struct fast_request *request,
					    const struct card_srq *srq)
{
	const struct card_message *message = &request->message;
	const unsigned int access = access_needed(message->opcode);
	struct fast_end *far = &request->far;
	struct card_range_lock *lock;
	bool is_copied;

	if (unlikely(access & ~(request->near.qp->config.may_request &
				far->qp->config.may_serve) ||
		     !bounce_is_flushed(far->qp) ||
		     !fast_resolve(chip, far, far->qp->config.pd, message->rkey,
				   message->remote_address, message->length,
				   access)))
		return false;
	/* Only after the key's check, as a WQE cannot go back to its SRQ. */
	if (takes_receive(message->opcode) &&
	    unlikely(!fast_reserve(chip, request, srq)))
		return false;
	/* It may share its system call with those that follow. */
	if (!fast_map(far, message->length) && !request->signaled &&
	    !takes_receive(message->opcode))
		return false;
	if (message->opcode == MFHCA_WQE_READ)
		return likely(far->qp->responder.reads_are_routine) &&
		       fast_copy(request);

	lock = range_lock_bytes(far->card, far->bus, message->length, false);
	if (unlikely(!lock))
		return false;
	is_copied = fast_copy(request);
	range_unlock(far->card, lock);
	return is_copied;
}

/* Returns false, having written nothing, if the CQ is busy or has failed. */
static __always_inline bool fast_push(const struct card_chip *chip,
				      const struct fast_request *request,
				      struct card *card,
				      const struct card_completion *completion,
				      __u32 *retired, __u32 value)
{
	struct card_cq *cq = completion->cq;
	void *entry;

	if (unlikely(!lock_try(&cq->lock, request->holder)))
		return false;
	entry = cq_next_entry(card, cq);
	if (unlikely(!entry)) {
		lock_release(&cq->lock);
		return false;
	}
	cq_write_and_unlock(chip, card, entry, completion, retired, value);
	return true;
}

static __always_inline bool fast_complete_receive(const struct card_chip *chip,
						  struct fast_request *request,
						  const struct card_srq *srq)
{
	const struct fast_end *near = &request->near, *far = &request->far;
	struct card_responder *responder = &far->qp->responder;
	struct card_message *message = &request->message;
	const struct card_completion completion = {
		.qp = far->qp,
		.cq = card_cq(far->card, far->qp->config.receive_cq),
		.ring = srq ? &srq->ring : &far->qp->config.rq,
		.wqe = srq ? responder->srq_wqe - 1 : responder->done,
		.length = message->length,
		.message = message,
		.pkey_index = far->qp->config.pkey_index,
	};

	message->source_qpn = near->qp->config.number;
	message->slid = far->qp->config.path.dlid;
	message->address.sl = near->qp->config.path.sl;
	if (request->signaled)
		begin_completing(near->card, near->qp);
	if (unlikely(!fast_push(chip, request, far->card, &completion,
				srq ? &responder->srq_wqe : &responder->done,
				srq ? 0 : completion.wqe + 1)))
		return false;
	receive_prefetch(far->card, far->qp);
	return true;
}

/* The responder is locked. @srq is where it has its receives, or NULL. */
static __always_inline bool fast_deliver(const struct card_chip *chip,
					 struct fast_request *request,
					 const struct card_srq *srq)
{
	struct card_message *message = &request->message;
	const struct card_qp *qp = request->near.qp;
	struct card *card = request->far.card;
	struct card_qp *peer = request->far.qp;

	if (unlikely(peer->link.generation != qp->link.route.peer_generation ||
		     !responder_is_listening(peer) ||
		     peer->responder.psn != qp->requester.psn))
		return false;
	if (is_send(message->opcode) &&
	    unlikely(!fast_reserve(chip, request, srq)))
		return false;
	if (unlikely(is_send(message->opcode) ?
			     !fast_place_send(chip, request, srq) :
			     !fast_place_rdma(chip, request, srq)))
		return false;

	message->psn = qp->requester.psn;
	message->packets = packets_for(qp, message->length);
	if (message->opcode == MFHCA_WQE_READ)
		responder_save_result(card, peer, message, 0);
	if (takes_receive(message->opcode) &&
	    unlikely(!fast_complete_receive(chip, request, srq)))
		return false;
	peer->responder.psn = psn_after(message);
	count_traffic(&peer->responder.traffic, CARD_IN, message);
	return true;
}

/* Returns false if the request's CQE is still due. */
static __always_inline bool fast_retire(const struct card_chip *chip,
					const struct fast_request *request)
{
	const struct card_message *message = &request->message;
	struct card *card = request->near.card;
	struct card_qp *qp = request->near.qp;
	struct card_requester *requester = &qp->requester;
	const struct card_completion completion = {
		.qp = qp,
		.cq = card_cq(card, qp->config.send_cq),
		.ring = &qp->config.sq,
		.wqe = requester->retired,
		.length = message->length,
		.opcode = message->opcode,
		.is_send = true,
	};

	requester->sent = completion.wqe + 1;
	requester->psn = psn_after(message);
	requester->opcode = message->opcode;
	count_traffic(&requester->traffic, CARD_OUT, message);
	completer_acknowledge(qp, completion.wqe, request->signaled, message);
	if (!request->signaled)
		return true;
	if (unlikely(!bounce_is_caught_up(qp) ||
		     !fast_push(chip, request, card, &completion,
				&requester->retired, completion.wqe + 1)))
		return false;
	end_completing(qp);
	return true;
}

static __always_inline bool fast_run(const struct card_chip *chip,
				     struct card *card, struct card_qp *qp,
				     __u32 holder,
				     const struct card_send_header *header,
				     __u8 opcode)
{
	struct fast_request request = {
		.holder = holder,
		.signaled = header->signaled,
		.message = { .opcode = opcode,
			     .transport = MFHCA_RC,
			     .solicited = header->solicited,
			     .immediate = header->immediate },
		.near = { .card = card,
			  .qp = qp,
			  .index = qp->config.number & card->state->qp_mask },
	};
	struct card_qp *peer;
	bool is_delivered;

	if (unlikely(!fast_read_data(chip, &request, header)))
		return false;
	request.far.card = OPAQUE(&card->sw->cards[qp->link.route.card]);
	request.far.index = qp->link.route.peer;
	peer = OPAQUE(&request.far.card->state->qps[request.far.index]);
	request.far.qp = peer;
	if ((takes_receive(opcode) && unlikely(!await_completion(peer))) ||
	    unlikely(!lock_try(&peer->responder.lock, request.holder)))
		return false;
	if (takes_receive(opcode) && peer->config.has_srq)
		is_delivered = fast_deliver(chip, &request,
					    card_srq(request.far.card,
						     peer->config.srq));
	else
		is_delivered = fast_deliver(chip, &request, NULL);
	lock_release(&peer->responder.lock);
	return likely(is_delivered) && fast_retire(chip, &request);
}

/* Runs the oldest WQE. Returns false if it needs the general path. */
static __always_inline bool fast_step(const struct card_chip *chip,
				      struct card *card, struct card_qp *qp,
				      __u32 holder)
{
	struct card_send_header header;

	if (unlikely(qp->link.route.switch_generation !=
			     route_generation(card->sw) ||
		     qp_state(qp) != MFHCA_QP_RTS ||
		     !chip->read_send_header(card, qp, qp->requester.retired,
					     &header)))
		return false;
	switch (header.opcode) {
	case MFHCA_WQE_SEND:
		return fast_run(chip, card, qp, holder, &header,
				MFHCA_WQE_SEND);
	case MFHCA_WQE_SEND_IMM:
		return fast_run(chip, card, qp, holder, &header,
				MFHCA_WQE_SEND_IMM);
	case MFHCA_WQE_WRITE:
		return fast_run(chip, card, qp, holder, &header,
				MFHCA_WQE_WRITE);
	case MFHCA_WQE_WRITE_IMM:
		return fast_run(chip, card, qp, holder, &header,
				MFHCA_WQE_WRITE_IMM);
	case MFHCA_WQE_READ:
		return fast_run(chip, card, qp, holder, &header,
				MFHCA_WQE_READ);
	default:
		return false;
	}
}

/* The requester is locked. Returns false if it leaves work for the general
 * path. */
static __always_inline bool fast_drain(const struct card_chip *chip,
				       struct card *card, struct card_qp *qp,
				       __u32 holder)
{
	struct card_requester *requester = &qp->requester;

	/* A WQE that the card has seen before may be waiting for a retry. */
	if (unlikely(!qp->link.route.switch_generation ||
		     requester->posted != requester->retired ||
		     qp_state(qp) != MFHCA_QP_RTS))
		return false;
	stream_end();
	/* WQEs that are posted meanwhile bring their own doorbell. */
	for (__u32 left = 1U << qp->config.sq.log_size; left; left--) {
		if (requester->posted == requester->retired)
			requester->posted += chip->count_sends(card, qp);
		if (requester->posted == requester->retired)
			break;
		if (unlikely(!fast_step(chip, card, qp, holder)))
			return false;
	}
	return true;
}

/* Stands in for send_queue_ring(). @chip is the card's, as a constant. */
static __always_inline void fast_path_ring(const struct card_chip *chip,
					   struct card *card,
					   struct card_qp *qp)
{
	const __u32 holder = holder_id(card);

	if (is_instrumented(card) || unlikely(card->host->admit)) {
		send_queue_ring(card, qp);
	} else if (likely(lock_try(&qp->requester.lock, holder))) {
		if (!fast_drain(chip, card, qp, holder))
			send_queue_run_locked(card, qp);
		lock_release(&qp->requester.lock);
	} else {
		qp_schedule(card, qp);
	}
}

#endif
