// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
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
};

static const struct operation {
	unsigned int remote_right; /* none for a SEND */
	bool takes_receive, fetches;
} operations[] = {
	[IBV_WR_SEND] = { 0, true, false },
	[IBV_WR_SEND_WITH_IMM] = { 0, true, false },
	[IBV_WR_RDMA_WRITE] = { IBV_ACCESS_REMOTE_WRITE, false, false },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_ACCESS_REMOTE_WRITE, true, false },
	[IBV_WR_RDMA_READ] = { IBV_ACCESS_REMOTE_READ, false, true },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_ACCESS_REMOTE_ATOMIC, false, true },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_ACCESS_REMOTE_ATOMIC, false,
					  true },
};

static uint32_t length_of(const struct work *work)
{
	uint32_t length = 0;

	for (int i = 0; i < work->wr.num_sge; i++)
		length += work->sges[i].length;
	return length;
}

static struct ibv_sge target_of(const struct work *work)
{
	const struct ibv_send_wr *wr = &work->wr;

	if (operations[wr->opcode].remote_right == IBV_ACCESS_REMOTE_ATOMIC)
		return (struct ibv_sge){ wr->wr.atomic.remote_addr, 8,
					 wr->wr.atomic.rkey };
	return (struct ibv_sge){ wr->wr.rdma.remote_addr, length_of(work),
				 wr->wr.rdma.rkey };
}

static uint32_t header_room(const struct side *side)
{
	return side->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static bool is_granted(const struct side *side, struct ibv_sge range,
		       unsigned int right)
{
	for (size_t i = 0; i < ARRAY_SIZE(side->grants); i++) {
		const struct grant *grant = &side->grants[i];

		if (grant->key == range.lkey && !(right & ~grant->access) &&
		    range.addr >= grant->start &&
		    range.addr + range.length <= grant->start + grant->length)
			return true;
	}
	return !range.length;
}

static bool all_granted(const struct side *side, const struct work *work,
			unsigned int right)
{
	for (int i = 0; i < work->wr.num_sge; i++)
		if (!is_granted(side, work->sges[i], right))
			return false;
	return true;
}

int post_error(const struct side *side, const struct work *work)
{
	const struct operation *operation = &operations[work->wr.opcode];

	if (side->state < IBV_QPS_RTS || work->wr.num_sge > (int)side->max_sges)
		return EINVAL;
	if ((operation->fetches && side->type != IBV_QPT_RC) ||
	    (operation->remote_right && side->type == IBV_QPT_UD))
		return EINVAL;
	if (work->wr.send_flags & IBV_SEND_INLINE &&
	    length_of(work) > side->max_inline)
		return EINVAL;
	return 0;
}

int receive_error(const struct side *side, const struct work *work)
{
	if ((side->state == IBV_QPS_RESET && !side->shares_receives) ||
	    work->wr.num_sge > (int)side->max_sges)
		return EINVAL;
	return side->receive_count == side->max_receives ? ENOMEM : 0;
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
	bool datagram = side->type == IBV_QPT_UD,
	     reliable = side->type == IBV_QPT_RC;
	enum ibv_qp_state from = side->state;

	if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (from == IBV_QPS_INIT && to == IBV_QPS_RTR)
		return (datagram ? 0 :
				   IBV_QP_AV | IBV_QP_PATH_MTU |
					   IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC |
					   IBV_QP_MIN_RNR_TIMER :
				   0);
	if (from == IBV_QPS_RTR && to == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN |
		       (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					   IBV_QP_RNR_RETRY |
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

static unsigned int remote_faults(const struct side *peer,
				  const struct work *work)
{
	const struct operation *operation = &operations[work->wr.opcode];
	unsigned int right = operation->remote_right, faults = 0;

	if (!is_heard(peer, work))
		return NO_ANSWER;
	if (right & ~peer->access ||
	    (right == IBV_ACCESS_REMOTE_ATOMIC && target_of(work).addr % 8))
		faults |= FORBIDDEN;
	if (right && !is_granted(peer, target_of(work), right))
		faults |= REMOTE_KEY;
	if (operation->takes_receive && !peer->receive_count)
		return faults | NO_RECEIVE;
	if (!right &&
	    !all_granted(peer, peer->receives, IBV_ACCESS_LOCAL_WRITE))
		faults |= RECEIVE_KEY;
	if (!right &&
	    header_room(peer) + length_of(work) > length_of(peer->receives))
		faults |= RECEIVE_SHORT;
	return faults;
}

static unsigned int faults_of(const struct side *side, const struct work *work)
{
	bool fetches = operations[work->wr.opcode].fetches;
	unsigned int faults = remote_faults(side->peer, work);

	if (!(work->wr.send_flags & IBV_SEND_INLINE) &&
	    !all_granted(side, work, fetches ? IBV_ACCESS_LOCAL_WRITE : 0))
		faults |= LOCAL_KEY;
	if (side->type == IBV_QPT_UD && length_of(work) > side->mtu)
		faults = (faults & ~NO_ANSWER) | OVER_MTU;
	return faults;
}

bool is_decided(const struct side *side, const struct work *work)
{
	unsigned int faults = faults_of(side, work);
	const struct work *receive = side->peer->receives;

	/* In SQD it would wait, and the model has no send queue. */
	if (side->state != IBV_QPS_RTS)
		return side->state != IBV_QPS_SQD;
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
	if (on_wire && faults == NO_RECEIVE && side->type == IBV_QPT_RC &&
	    work->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM &&
	    length_of(work) > PATH_MTU)
		return false;
	/* If the NAK is lost, so are the ACKs that it stood for. */
	if (is_lossy && side->has_sent &&
	    faults & (FORBIDDEN | REMOTE_KEY | RECEIVE_KEY | RECEIVE_SHORT))
		return false;
	if (faults == RECEIVE_KEY)
		return length_of(work) && receive->wr.num_sge == 1;
	/* Whether the refused request uses up a receive. */
	return work->wr.opcode != IBV_WR_RDMA_WRITE_WITH_IMM ||
	       faults != FORBIDDEN;
}

static void owe(struct outcomes *outcomes, struct outcome outcome)
{
	assert_true(outcomes->count < MAX_QUEUED);
	outcomes->list[outcomes->count++] = outcome;
}

static void finish_receive(struct side *side, struct outcome outcome)
{
	outcome.id = side->receives[0].wr.wr_id;
	owe(&side->received, outcome);
	memmove(side->receives, side->receives + 1,
		--side->receive_count * sizeof(*side->receives));
}

static void flush_receives(struct side *side)
{
	while (side->receive_count && !side->shares_receives)
		finish_receive(side, (struct outcome){
					     .status = IBV_WC_WR_FLUSH_ERR });
}

static void apply_error(struct side *side)
{
	if (side->shares_receives && side->state != IBV_QPS_ERR)
		side->events |= 1U << IBV_EVENT_QP_LAST_WQE_REACHED;
	side->state = IBV_QPS_ERR;
	flush_receives(side);
}

void apply_receive(struct side *side, const struct work *work)
{
	side->receives[side->receive_count++] = *work;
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
		side->receive_count = 0;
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
		size_t at = from.addr - side->address + i;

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
			size_t at = to->addr - side->address + i;

			side->memory[at] = message->data[done];
			side->undefined[at] = message->undefined[done];
		}
	}
}

/* A failed request may have written some of what it had the right to write. */
static void spoil(struct side *side, const struct ibv_sge *ranges, int count,
		  unsigned int right)
{
	for (; count--; ranges++)
		if (ranges->length && is_granted(side, *ranges, right))
			memset(side->undefined + (ranges->addr - side->address),
			       true, ranges->length);
}

static void spoil_for(struct side *side, const struct work *work,
		      unsigned int fault)
{
	const struct operation *operation = &operations[work->wr.opcode];
	struct ibv_sge target = target_of(work);
	struct side *peer = side->peer;

	if (fault & (NO_ANSWER | FORBIDDEN | REMOTE_KEY | OVER_MTU))
		return;
	if (operation->fetches)
		spoil(side, work->sges, work->wr.num_sge,
		      IBV_ACCESS_LOCAL_WRITE);
	if (operation->remote_right & ~IBV_ACCESS_REMOTE_READ)
		spoil(peer, &target, 1, operation->remote_right);
	if (!operation->remote_right && peer->receive_count)
		spoil(peer, peer->receives->sges, peer->receives->wr.num_sge,
		      IBV_ACCESS_LOCAL_WRITE);
}

static void apply_atomic(struct side *peer, const struct work *work,
			 const struct message *old)
{
	size_t at = work->wr.wr.atomic.remote_addr - peer->address;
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
	for (int i = 0; i < work->wr.num_sge; i++)
		load(&message, side, work->sges[i]);
	if (operation->remote_right)
		store(&message, peer, &target, 1);
	else
		store(&message, peer, peer->receives->sges,
		      peer->receives->wr.num_sge);
	if (operation->takes_receive)
		finish_receive(peer,
			       (struct outcome){ .opcode = work->wr.opcode,
						 .length = length_of(work) });
}

static void fail_responder(struct side *peer, const struct work *work,
			   enum fault fault)
{
	if (fault == RECEIVE_SHORT && peer->type == IBV_QPT_UD)
		return;
	if (fault == REMOTE_KEY && peer->type == IBV_QPT_RC &&
	    operations[work->wr.opcode].takes_receive &&
	    length_of(work) <= PATH_MTU) {
		finish_receive(peer, (struct outcome){
					     .status = IBV_WC_LOC_ACCESS_ERR });
		apply_error(peer);
	} else if (fault & (RECEIVE_KEY | RECEIVE_SHORT)) {
		finish_receive(peer,
			       (struct outcome){
				       .status = fault == RECEIVE_KEY ?
							 IBV_WC_LOC_PROT_ERR :
							 IBV_WC_LOC_LEN_ERR });
		apply_error(peer);
	} else if (fault & (FORBIDDEN | REMOTE_KEY) &&
		   peer->type == IBV_QPT_RC) {
		peer->events |= 1U << (fault == FORBIDDEN ?
					       IBV_EVENT_QP_REQ_ERR :
					       IBV_EVENT_QP_ACCESS_ERR);
		apply_error(peer);
	}
}

static enum ibv_wc_status status_for(const struct side *side, enum fault fault)
{
	if (side->type != IBV_QPT_RC && !(fault & (LOCAL_KEY | OVER_MTU)))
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
	case REMOTE_KEY:
		return IBV_WC_REM_ACCESS_ERR;
	case RECEIVE_KEY:
		return IBV_WC_REM_OP_ERR;
	}
	return IBV_WC_SUCCESS;
}

void apply_send(struct side *side, const struct work *work)
{
	struct outcome outcome = { work->wr.wr_id, IBV_WC_WR_FLUSH_ERR,
				   work->wr.opcode, length_of(work) };
	unsigned int fault = faults_of(side, work);

	side->has_sent = true;
	if (side->state == IBV_QPS_RTS) {
		outcome.status = status_for(side, fault);
		if (fault) {
			spoil_for(side, work, fault);
			fail_responder(side->peer, work, fault);
		} else {
			if (awaits_first(side->peer))
				side->peer->events |= 1U << IBV_EVENT_COMM_EST;
			side->peer->has_heard = true;
			transfer(side, work);
		}
		if (outcome.status && side->type == IBV_QPT_RC)
			apply_error(side);
		else if (outcome.status)
			side->state = IBV_QPS_SQE;
	}
	if (outcome.status || work->wr.send_flags & IBV_SEND_SIGNALED)
		owe(&side->sent, outcome);
}
