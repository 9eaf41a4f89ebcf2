// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/param.h>

#include "rules.h"

enum fault {
	LOCAL_KEY = 1 << 0,
	OVER_MTU = 1 << 1,
	NO_ANSWER = 1 << 2,
	NO_RECEIVE = 1 << 3,
	FORBIDDEN = 1 << 4,
	REMOTE_KEY = 1 << 5,
	RECEIVE_KEY = 1 << 6,
	RECEIVE_SHORT = 1 << 7,
	KEY_CHANGE = 1 << 8, /* a bind or an invalidation of the side's own */
	INVALIDATION = 1 << 9, /* by a SEND */
	/* Beside one of the three keys: it is good, but a page is not mapped.
	 */
	IN_PAGE = FAULT_SETS >> 1,
};

static const struct operation {
	unsigned int remote_right; /* none for a SEND */
	bool takes_receive, fetches, needs_reliable, is_local;
} operations[] = {
	[IBV_WR_SEND] = { .takes_receive = true },
	[IBV_WR_SEND_WITH_IMM] = { .takes_receive = true },
	[IBV_WR_SEND_WITH_INV] = { .takes_receive = true,
				   .needs_reliable = true },
	[IBV_WR_RDMA_WRITE] = { .remote_right = IBV_ACCESS_REMOTE_WRITE },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_ACCESS_REMOTE_WRITE,
					 .takes_receive = true },
	[IBV_WR_RDMA_READ] = { IBV_ACCESS_REMOTE_READ, .fetches = true },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_ACCESS_REMOTE_ATOMIC,
					.fetches = true },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_ACCESS_REMOTE_ATOMIC,
					  .fetches = true },
	[IBV_WR_ATOMIC_WRITE] = { IBV_ACCESS_REMOTE_WRITE,
				  .needs_reliable = true },
	[WR_FLUSH] = { FLUSH_RIGHTS, .needs_reliable = true },
	[IBV_WR_BIND_MW] = { .is_local = true },
	[IBV_WR_LOCAL_INV] = { .is_local = true },
};

unsigned int page_faults;

static uint32_t length_of(const struct work *work)
{
	uint32_t length = 0;

	for (int i = 0; i < work->wr.num_sge; i++)
		length += work->sges[i].length;
	return length;
}

static bool is_on_word(const struct work *work)
{
	return operations[work->wr.opcode].remote_right ==
		       IBV_ACCESS_REMOTE_ATOMIC ||
	       work->wr.opcode == IBV_WR_ATOMIC_WRITE;
}

/* A FLUSH of a whole region names no bytes. */
static struct ibv_sge target_of(const struct work *work)
{
	const struct ibv_send_wr *wr = &work->wr;

	if (wr->opcode == WR_FLUSH)
		return (struct ibv_sge){ wr->wr.atomic.remote_addr,
					 flush_level(wr) == FLUSH_MR ?
						 0 :
						 flush_length(wr),
					 wr->wr.atomic.rkey };
	if (is_on_word(work))
		return (struct ibv_sge){ wr->wr.atomic.remote_addr, 8,
					 wr->wr.atomic.rkey };
	return (struct ibv_sge){ wr->wr.rdma.remote_addr, length_of(work),
				 wr->wr.rdma.rkey };
}

static uint32_t header_room(const struct side *side)
{
	return side->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

/* The index of the receive queue that @work names, or -1. */
static int queue_of(const struct side *side, const struct work *work)
{
	if (side->type != IBV_QPT_XRC_RECV)
		return 0;
	for (int i = 0; i < (int)ARRAY_SIZE(side->queues); i++)
		if (side->queues[i].srq.number ==
		    work->wr.qp_type.xrc.remote_srqn)
			return i;
	return -1;
}

/* Unlike a request, a receive always names a queue that exists. */
static int queue_posted_to(const struct side *side, const struct work *work)
{
	const int index = queue_of(side, work);

	if (index < 0)
		abort();
	return index;
}

/* The receive that a request would take, or NULL. */
static const struct work *receive_for(const struct side *peer,
				      const struct work *work)
{
	const int queue = queue_of(peer, work);

	return queue >= 0 && peer->queues[queue].count ?
		       peer->queues[queue].receives :
		       NULL;
}

static bool all_granted(const struct side *side, const struct work *work,
			unsigned int right)
{
	for (int i = 0; i < work->wr.num_sge; i++)
		if (!is_granted(side, work->sges[i], right))
			return false;
	return true;
}

/* Looks only at @length bytes of a granted list, from the byte @skip on. */
static bool all_mapped(const struct side *side, const struct work *work,
		       uint32_t skip, uint32_t length, unsigned int right)
{
	for (int i = 0; i < work->wr.num_sge; i++) {
		struct ibv_sge part = work->sges[i];
		const uint32_t skipped = MIN(skip, part.length);

		skip -= skipped;
		part.addr += skipped;
		part.length = MIN(part.length - skipped, length);
		length -= part.length;
		if (!is_mapped(side, part, right))
			return false;
	}
	return true;
}

int post_error(const struct side *side, const struct work *work)
{
	const struct operation *operation = &operations[work->wr.opcode];

	if (side->type == IBV_QPT_XRC_RECV || side->state < IBV_QPS_RTS ||
	    work->wr.num_sge > (int)side->max_sges)
		return EINVAL;
	if ((operation->fetches || operation->needs_reliable) &&
	    !is_reliable(side))
		return EINVAL;
	if ((operation->remote_right || operation->is_local) &&
	    side->type == IBV_QPT_UD)
		return EINVAL;
	if (work->wr.send_flags & IBV_SEND_INLINE &&
	    length_of(work) > side->max_inline)
		return EINVAL;
	return 0;
}

int receive_error(const struct side *side, const struct work *work)
{
	const struct receive_queue *queue =
		&side->queues[queue_posted_to(side, work)];

	if (side->type == IBV_QPT_XRC_SEND ||
	    (side->state == IBV_QPS_RESET && !side->shares_receives) ||
	    work->wr.num_sge > (int)side->max_sges)
		return EINVAL;
	return queue->count == queue->capacity ? ENOMEM : 0;
}

int resize_error(const struct side *side, const struct receive_queue *queue,
		 unsigned int capacity)
{
	return side->resizes_srqs && capacity && capacity >= queue->count ?
		       0 :
		       EINVAL;
}

int region_error(unsigned int access)
{
	return access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
			       !(access & IBV_ACCESS_LOCAL_WRITE) ?
		       EINVAL :
		       0;
}

int attributes_for(const struct side *side, enum ibv_qp_state to)
{
	const bool datagram = side->type == IBV_QPT_UD;
	const bool serves = is_reliable(side) && side->type != IBV_QPT_XRC_SEND;
	const bool asks = is_reliable(side) && side->type != IBV_QPT_XRC_RECV;
	enum ibv_qp_state from = side->state;

	if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (from == IBV_QPS_INIT && to == IBV_QPS_RTR)
		return (datagram ? 0 :
				   IBV_QP_AV | IBV_QP_PATH_MTU |
					   IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (serves ? IBV_QP_MAX_DEST_RD_ATOMIC |
					 IBV_QP_MIN_RNR_TIMER :
				 0);
	if (from == IBV_QPS_RTR && to == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN |
		       (is_reliable(side) ? IBV_QP_TIMEOUT : 0) |
		       (asks ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					IBV_QP_MAX_QP_RD_ATOMIC :
			       0);

	switch (to) {
	case IBV_QPS_RESET:
		return 0;
	case IBV_QPS_INIT:
		return from == to ? 0 : -1;
	case IBV_QPS_RTS:
		return from >= IBV_QPS_RTS && from != IBV_QPS_ERR ? 0 : -1;
	case IBV_QPS_SQD:
		return from == IBV_QPS_RTS || from == to ? 0 : -1;
	case IBV_QPS_ERR:
		return from == IBV_QPS_RESET ? -1 : 0;
	default:
		return -1;
	}
}

/* Of the optional attributes, it knows only the access flags. */
int change_error(const struct side *side, enum ibv_qp_state to, int mask)
{
	int needed = attributes_for(side, to), allowed = needed | IBV_QP_STATE;
	bool drains = to == IBV_QPS_SQD && side->state != to;

	if (side->type != IBV_QPT_UD && to != IBV_QPS_RESET &&
	    to != IBV_QPS_ERR && !drains)
		allowed |= IBV_QP_ACCESS_FLAGS;
	return needed < 0 || needed & ~mask || mask & ~allowed ? EINVAL : 0;
}

static bool is_heard(const struct side *peer, const struct work *work)
{
	if (peer->state < IBV_QPS_RTR || peer->state == IBV_QPS_ERR)
		return false;
	return peer->type != IBV_QPT_UD ||
	       (work->wr.wr.ud.remote_qkey == QKEY &&
		length_of(work) <= peer->mtu);
}

/* A connected QP in RTR announces the first message that reaches it. */
static bool awaits_first(const struct side *side)
{
	return side->state == IBV_QPS_RTR && !side->has_heard &&
	       side->type != IBV_QPT_UD;
}

static unsigned int receive_faults(const struct side *peer,
				   const struct work *work)
{
	const struct work *receive = receive_for(peer, work);
	const uint32_t length = header_room(peer) + length_of(work);
	unsigned int faults = length > length_of(receive) ? RECEIVE_SHORT : 0;

	if (!all_granted(peer, receive, IBV_ACCESS_LOCAL_WRITE))
		faults |= RECEIVE_KEY;
	else if (!all_mapped(peer, receive, 0, length, IBV_ACCESS_LOCAL_WRITE))
		faults |= RECEIVE_KEY | IN_PAGE;
	if (work->wr.opcode == IBV_WR_SEND_WITH_INV &&
	    !may_invalidate(peer, work->wr.invalidate_rkey))
		faults |= INVALIDATION;
	return faults;
}

static bool is_forbidden(const struct side *peer, const struct work *work,
			 unsigned int right)
{
	if (work->wr.opcode == IBV_WR_ATOMIC_WRITE && !peer->has_atomic_write)
		return true;
	return right & ~peer->access ||
	       (is_on_word(work) && target_of(work).addr % 8);
}

static unsigned int remote_faults(const struct side *peer,
				  const struct work *work)
{
	const struct operation *operation = &operations[work->wr.opcode];
	const bool flushes = work->wr.opcode == WR_FLUSH;
	const unsigned int right =
		flushes ? flush_types(&work->wr) * ACCESS_FLUSH_GLOBAL :
			  operation->remote_right;
	const struct ibv_sge target = target_of(work);
	unsigned int faults;

	if (!is_heard(peer, work))
		return NO_ANSWER;
	if (queue_of(peer, work) < 0)
		return FORBIDDEN;
	faults = is_forbidden(peer, work, right) ? FORBIDDEN : 0;
	if ((right && !is_granted(peer, target, right)) ||
	    (flushes && !key_allows(peer, target.lkey, right)))
		faults |= REMOTE_KEY;
	else if (right && !is_mapped(peer, target, right))
		faults |= REMOTE_KEY | IN_PAGE;
	if (operation->takes_receive && !receive_for(peer, work))
		return faults | NO_RECEIVE;
	return right ? faults : receive_faults(peer, work);
}

static unsigned int local_faults(const struct side *side,
				 const struct work *work)
{
	const unsigned int right = operations[work->wr.opcode].fetches ?
					   IBV_ACCESS_LOCAL_WRITE :
					   0;

	if (work->wr.send_flags & IBV_SEND_INLINE)
		return 0;
	if (!all_granted(side, work, right))
		return LOCAL_KEY;
	return all_mapped(side, work, 0, length_of(work), right) ?
		       0 :
		       LOCAL_KEY | IN_PAGE;
}

unsigned int faults_of(const struct side *side, const struct work *work)
{
	unsigned int faults;

	if (work->wr.opcode == IBV_WR_BIND_MW)
		return may_bind(side, &work->wr) ? 0 : KEY_CHANGE;
	if (work->wr.opcode == IBV_WR_LOCAL_INV)
		return may_invalidate(side, work->wr.invalidate_rkey) ?
			       0 :
			       KEY_CHANGE;
	faults = remote_faults(side->peer, work) | local_faults(side, work);
	if (side->type == IBV_QPT_UD && length_of(work) > side->mtu)
		faults = (faults & ~NO_ANSWER) | OVER_MTU;
	return faults;
}

/* A page fault shows only once the request is under way. */
static bool is_page_fault_decided(const struct side *side,
				  const struct work *work, enum fault fault)
{
	const struct operation *operation = &operations[work->wr.opcode];
	const struct side *peer = side->peer;

	/* Whether the room for a GRH is touched. */
	if (fault == RECEIVE_KEY)
		return !all_mapped(peer, receive_for(peer, work),
				   header_room(peer), length_of(work),
				   IBV_ACCESS_LOCAL_WRITE);
	/* Whether a receive has been taken by then. */
	if (operation->takes_receive &&
	    (fault == REMOTE_KEY || peer->shares_receives))
		return false;
	/* Whether the peer is left in mid-message. */
	return !on_wire || fault == REMOTE_KEY || operation->fetches ||
	       length_of(work) <= PATH_MTU;
}

bool is_decided(const struct side *side, const struct work *work)
{
	const unsigned int found = faults_of(side, work);
	const unsigned int faults = found & ~IN_PAGE;
	const enum ibv_wr_opcode opcode = work->wr.opcode;

	/* In SQD it would wait, and the model has no send queue. */
	if (side->state != IBV_QPS_RTS)
		return side->state != IBV_QPS_SQD;
	/* Whether a window that is free may be invalidated again. */
	if ((opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_SEND_WITH_INV) &&
	    names_free_window(opcode == IBV_WR_LOCAL_INV ? side : side->peer,
			      work->wr.invalidate_rkey))
		return false;
	/* Whether a request that fails has been heard. */
	if (faults && awaits_first(side->peer))
		return false;
	/* Which of two faults is found first, and whether an unused SGE is. */
	if (faults & (faults - 1))
		return false;
	/* Ethernet may drop a datagram that is too long, and report nothing. */
	if (on_wire && faults == OVER_MTU)
		return false;
	/* Only its last packet is refused, and the peer stays in mid-message.
	 */
	if (on_wire && faults == NO_RECEIVE && is_reliable(side) &&
	    opcode == IBV_WR_RDMA_WRITE_WITH_IMM && length_of(work) > PATH_MTU)
		return false;
	/* If the NAK is lost, so are the ACKs that it stood for. */
	if (is_lossy && side->has_sent &&
	    faults & (FORBIDDEN | REMOTE_KEY | RECEIVE_KEY | RECEIVE_SHORT |
		      INVALIDATION))
		return false;
	if (found & IN_PAGE)
		return is_page_fault_decided(side, work, faults);
	if (faults == RECEIVE_KEY)
		return length_of(work) &&
		       receive_for(side->peer, work)->wr.num_sge == 1;
	/* Whether the refused request uses up a receive. */
	return opcode != IBV_WR_RDMA_WRITE_WITH_IMM || faults != FORBIDDEN;
}

static void owe(struct outcomes *outcomes, struct outcome outcome)
{
	assert_true(outcomes->count < MAX_QUEUED);
	outcomes->list[outcomes->count++] = outcome;
}

static void finish_receive(struct side *side, int index, struct outcome outcome)
{
	struct receive_queue *queue = &side->queues[index];

	outcome.id = queue->receives[0].wr.wr_id;
	owe(&side->received, outcome);
	memmove(queue->receives, queue->receives + 1,
		--queue->count * sizeof(*queue->receives));
}

static void flush_receives(struct side *side)
{
	while (side->queues->count && !side->shares_receives)
		finish_receive(side, 0,
			       (struct outcome){ .status =
							 IBV_WC_WR_FLUSH_ERR });
}

/* An XRC target has no SRQ of its own, and so no last WQE. */
static void apply_error(struct side *side)
{
	if (side->shares_receives && side->type != IBV_QPT_XRC_RECV &&
	    side->state != IBV_QPS_ERR)
		side->events |= 1U << IBV_EVENT_QP_LAST_WQE_REACHED;
	side->state = IBV_QPS_ERR;
	flush_receives(side);
}

void apply_receive(struct side *side, const struct work *work)
{
	struct receive_queue *queue =
		&side->queues[queue_posted_to(side, work)];

	queue->receives[queue->count++] = *work;
	if (side->state == IBV_QPS_ERR)
		flush_receives(side);
}

void apply_change(struct side *side, const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_ACCESS_FLAGS)
		side->access = attr->qp_access_flags;
	if (attr->qp_state == IBV_QPS_ERR)
		apply_error(side);
	side->state = attr->qp_state;
	if (side->state != IBV_QPS_RESET)
		return;
	side->has_heard = false;
	if (!side->shares_receives)
		side->queues->count = 0;
}

/* A message on its way, in which each byte may be undefined. */
struct message {
	uint8_t data[MEMORY];
	bool undefined[MEMORY];
	uint32_t length;
};

static void load(struct message *message, const struct side *side,
		 struct ibv_sge from)
{
	for (uint32_t i = 0; i < from.length; i++, message->length++) {
		size_t at = locate(side, from, i);

		message->data[message->length] = side->memory[at];
		message->undefined[message->length] = side->undefined[at];
	}
}

static void store(const struct message *message, struct side *side,
		  const struct ibv_sge *to, int count)
{
	uint32_t done = 0;

	for (; count--; to++) {
		for (uint32_t i = 0; i < to->length && done < message->length;
		     i++, done++) {
			size_t at = locate(side, *to, i);

			side->memory[at] = message->data[done];
			side->undefined[at] = message->undefined[done];
		}
	}
}

static void spoil_for(struct side *side, const struct work *work,
		      unsigned int fault)
{
	const struct operation *operation = &operations[work->wr.opcode];
	struct ibv_sge target = target_of(work);
	struct side *peer = side->peer;
	const struct work *receive = receive_for(peer, work);

	if (fault & (NO_ANSWER | FORBIDDEN | OVER_MTU | KEY_CHANGE) ||
	    fault == REMOTE_KEY)
		return;
	if (operation->fetches)
		spoil(side, work->sges, work->wr.num_sge,
		      IBV_ACCESS_LOCAL_WRITE);
	if (operation->remote_right & ~(IBV_ACCESS_REMOTE_READ | FLUSH_RIGHTS))
		spoil(peer, &target, 1, operation->remote_right);
	if (!operation->remote_right && receive)
		spoil(peer, receive->sges, receive->wr.num_sge,
		      IBV_ACCESS_LOCAL_WRITE);
}

static void apply_atomic(struct side *peer, const struct work *work,
			 const struct message *old)
{
	size_t at = locate(peer, target_of(work), 0);
	uint64_t value;

	memcpy(&value, old->data, 8);
	if (work->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		value += work->wr.wr.atomic.compare_add;
	else if (value == work->wr.wr.atomic.compare_add)
		value = work->wr.wr.atomic.swap;
	memcpy(peer->memory + at, &value, 8);
	memset(peer->undefined + at, !!memchr(old->undefined, true, 8), 8);
}

static void transfer(struct side *side, const struct work *work)
{
	const struct operation *operation = &operations[work->wr.opcode];
	struct ibv_sge target = target_of(work);
	struct side *peer = side->peer;
	const struct work *receive = receive_for(peer, work);
	static struct message message;

	message.length = header_room(peer);
	memset(message.undefined, true, message.length);
	if (operation->fetches) {
		load(&message, peer, target);
		store(&message, side, work->sges, work->wr.num_sge);
		if (work->wr.opcode != IBV_WR_RDMA_READ)
			apply_atomic(peer, work, &message);
		return;
	}
	if (work->wr.opcode == IBV_WR_ATOMIC_WRITE) {
		message.length = 8;
		memcpy(message.data, &work->wr.wr.atomic.swap, 8);
		memset(message.undefined, false, 8);
	}
	for (int i = 0; i < work->wr.num_sge; i++)
		load(&message, side, work->sges[i]);
	if (operation->remote_right)
		store(&message, peer, &target, 1);
	else
		store(&message, peer, receive->sges, receive->wr.num_sge);
	if (work->wr.opcode == IBV_WR_SEND_WITH_INV)
		apply_invalidation(peer);
	if (operation->takes_receive)
		finish_receive(
			peer, queue_of(peer, work),
			(struct outcome){ .opcode = work->wr.opcode,
					  .length = length_of(work),
					  .invalidated =
						  work->wr.invalidate_rkey });
}

/* What the receive fails with, if one takes the blame. */
static enum ibv_wc_status receive_status_for(const struct side *peer,
					     const struct work *work,
					     enum fault fault)
{
	if (fault == RECEIVE_KEY)
		return IBV_WC_LOC_PROT_ERR;
	if (fault == RECEIVE_SHORT && peer->type != IBV_QPT_UD)
		return IBV_WC_LOC_LEN_ERR;
	if (fault == INVALIDATION ||
	    (fault == REMOTE_KEY && is_reliable(peer) &&
	     operations[work->wr.opcode].takes_receive &&
	     length_of(work) <= PATH_MTU))
		return IBV_WC_LOC_ACCESS_ERR;
	return IBV_WC_SUCCESS;
}

static void fail_responder(struct side *peer, const struct work *work,
			   enum fault fault)
{
	const enum ibv_wc_status status = receive_status_for(peer, work, fault);

	if (status) {
		finish_receive(peer, queue_of(peer, work),
			       (struct outcome){ .status = status });
		apply_error(peer);
	} else if (fault & (FORBIDDEN | REMOTE_KEY) && is_reliable(peer)) {
		peer->events |= 1U << (fault == FORBIDDEN ?
					       IBV_EVENT_QP_REQ_ERR :
					       IBV_EVENT_QP_ACCESS_ERR);
		apply_error(peer);
	}
}

static enum ibv_wc_status status_for(const struct side *side, enum fault fault)
{
	if (!is_reliable(side) &&
	    !(fault & (LOCAL_KEY | OVER_MTU | KEY_CHANGE)))
		return IBV_WC_SUCCESS;
	switch (fault) {
	case LOCAL_KEY:
		return IBV_WC_LOC_PROT_ERR;
	case OVER_MTU:
		return IBV_WC_LOC_LEN_ERR;
	case NO_ANSWER:
		return IBV_WC_RETRY_EXC_ERR;
	case NO_RECEIVE:
		return IBV_WC_RNR_RETRY_EXC_ERR;
	case FORBIDDEN:
	case RECEIVE_SHORT:
		return IBV_WC_REM_INV_REQ_ERR;
	case KEY_CHANGE:
		return IBV_WC_MW_BIND_ERR;
	case REMOTE_KEY:
	case INVALIDATION:
		return IBV_WC_REM_ACCESS_ERR;
	case RECEIVE_KEY:
		return IBV_WC_REM_OP_ERR;
	default:
		return IBV_WC_SUCCESS;
	}
}

static void succeed(struct side *side, const struct work *work)
{
	if (work->wr.opcode == IBV_WR_BIND_MW) {
		apply_bind(side, &work->wr);
	} else if (work->wr.opcode == IBV_WR_LOCAL_INV) {
		apply_invalidation(side);
	} else {
		if (awaits_first(side->peer))
			side->peer->events |= 1U << IBV_EVENT_COMM_EST;
		side->peer->has_heard = true;
		transfer(side, work);
	}
}

void apply_send(struct side *side, const struct work *work)
{
	struct outcome outcome = { .id = work->wr.wr_id,
				   .status = IBV_WC_WR_FLUSH_ERR,
				   .opcode = work->wr.opcode,
				   .length = length_of(work) };
	const unsigned int found = faults_of(side, work);
	const enum fault fault = found & ~IN_PAGE;

	side->has_sent = true;
	if (side->state == IBV_QPS_RTS) {
		outcome.status = status_for(side, fault);
		if (fault) {
			page_faults += found != fault;
			spoil_for(side, work, found);
			fail_responder(side->peer, work, fault);
		} else {
			succeed(side, work);
		}
		if (outcome.status && is_reliable(side))
			apply_error(side);
		else if (outcome.status)
			side->state = IBV_QPS_SQE;
	}
	if (outcome.status || work->wr.send_flags & IBV_SEND_SIGNALED)
		owe(&side->sent, outcome);
}
