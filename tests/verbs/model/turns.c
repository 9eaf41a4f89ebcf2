// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <assert.h>

#include "turns.h"

#define MOST_SENDS    6 /* in a turn */
#define TOO_MANY_SGES 99

uint64_t next_id;

static struct side sides[2];
/* Requests that are still to be posted. It is shared with the ends' processes.
 */
struct list {
	struct work works[MOST_SENDS + 1];
	unsigned int count, accepted;
};

#define list ((struct list *)common)
static_assert(sizeof(*list) <= COMMON_SIZE, "the list must fit");

uint32_t pick(uint32_t bound)
{
	return lrand48() % bound;
}

bool rarely(void)
{
	return !pick(24);
}

struct side *side_of(struct end *end)
{
	return &sides[end == b];
}

static uint32_t pick_length(void)
{
	return 1 + pick((uint32_t[]){ 16, 100, 600, LANE }[pick(4)]);
}

/* It mostly takes a key that will do for the @right. */
static struct ibv_sge pick_range(struct end *end, size_t start, size_t room,
				 uint32_t length, unsigned int right)
{
	const struct side *side = side_of(end);
	const struct grant *grant = &side->grants[pick(GRANTS)];
	const size_t offset = start + pick(room - length + 1);
	const struct ibv_sge range = { grant->origin + offset, length,
				       grant->key };

	if (is_granted(side, range, right) || (grant->key && rarely()))
		return range;
	return (struct ibv_sge){ end->address + offset, length,
				 end->lkey ^ (rarely() && !pick(3)) };
}

static void pick_list(struct end *end, struct work *work, size_t half)
{
	work->wr.num_sge = pick(3) ? 1 : pick(SGES + 1);
	for (int i = 0; i < work->wr.num_sge; i++)
		work->sges[i] = pick_range(end, half + i * LANE, LANE,
					   pick_length(),
					   half ? IBV_ACCESS_LOCAL_WRITE : 0);
}

static void make_inline(struct end *end, struct work *work)
{
	work->wr.send_flags |= IBV_SEND_INLINE;
	for (int i = 0; i < work->wr.num_sge; i++) {
		work->sges[i].addr = end->address + i * LANE +
				     pick(LANE - work->sges[i].length + 1);
		work->sges[i].lkey = end->lkey ^ rarely();
	}
}

static void pick_atomic(struct end *end, struct work *work)
{
	const struct side *peer = side_of(end)->peer;
	struct ibv_sge target =
		pick_range(end->peer, HALF, HALF, 8, IBV_ACCESS_REMOTE_ATOMIC);

	if (!rarely())
		target.addr -= target.addr % 8;
	work->wr.num_sge = 1;
	work->sges[0] = pick_range(end, HALF, HALF, 8, IBV_ACCESS_LOCAL_WRITE);
	work->wr.wr.atomic.remote_addr = target.addr;
	work->wr.wr.atomic.rkey = target.lkey;
	work->wr.wr.atomic.swap = mrand48();
	work->wr.wr.atomic.compare_add = mrand48();
	if (pick(2) && is_granted(peer, target, IBV_ACCESS_REMOTE_ATOMIC))
		for (uint32_t i = 0; i < 8; i++)
			((uint8_t *)&work->wr.wr.atomic.compare_add)[i] =
				peer->memory[locate(peer, target, i)];
}

static void pick_extension(struct end *end, struct ibv_send_wr *wr)
{
	const unsigned int types = pick(4) ? FLUSH_GLOBAL : 1 + pick(3);
	const bool flushes = wr->opcode == WR_FLUSH;
	const struct ibv_sge target =
		pick_range(end->peer, HALF, HALF, flushes ? pick_length() : 8,
			   flushes ? types * ACCESS_FLUSH_GLOBAL :
				     IBV_ACCESS_REMOTE_WRITE);

	wr->wr.atomic.remote_addr = target.addr;
	wr->wr.atomic.rkey = target.lkey;
	if (flushes) {
		flush_length(wr) = target.length;
		flush_types(wr) = types;
		flush_level(wr) = pick(3) ? FLUSH_RANGE : FLUSH_MR;
		return;
	}
	wr->wr.atomic.swap = (uint64_t)mrand48() << 32 ^ mrand48();
	if (!rarely())
		wr->wr.atomic.remote_addr -= target.addr % 8;
}

static void pick_transfer(struct end *end, struct work *work)
{
	const bool reads = work->wr.opcode == IBV_WR_RDMA_READ;
	struct ibv_sge target = {};

	pick_list(end, work, reads ? HALF : 0);
	for (int i = 0; i < work->wr.num_sge; i++)
		target.length += work->sges[i].length;
	if (!reads && !pick(3) && target.length < 1000)
		make_inline(end, work);
	if (end->options.type == IBV_QPT_UD) {
		work->wr.wr.ud.remote_qkey ^= rarely();
		return;
	}
	target = pick_range(end->peer, HALF, HALF, target.length,
			    reads ? IBV_ACCESS_REMOTE_READ :
				    IBV_ACCESS_REMOTE_WRITE);
	work->wr.wr.rdma.remote_addr = target.addr;
	work->wr.wr.rdma.rkey = target.lkey;
}

static uint32_t pick_key_to_invalidate(const struct side *side)
{
	return side->grants[pick(8) ? WINDOW_2 : pick(GRANTS)].key ^ !pick(12);
}

static struct receive_queue *pick_queue(struct side *side)
{
	return &side->queues[side->type == IBV_QPT_XRC_RECV && pick(2)];
}

static struct work pick_request(struct end *end, enum ibv_wr_opcode opcode)
{
	const struct side *side = side_of(end);
	struct work work = work_for(end, opcode, next_id++, 0, 0);

	work.wr.qp_type.xrc.remote_srqn = pick_queue(side->peer)->srq.number;
	if (rarely() && pick(2))
		work.wr.qp_type.xrc.remote_srqn ^= 1 << 22;
	if (is_extension(opcode)) {
		pick_extension(end, &work.wr);
		return work;
	}
	switch (opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		pick_atomic(end, &work);
		break;
	case IBV_WR_BIND_MW:
		pick_bind(end, WINDOW_2, &work);
		return work;
	case IBV_WR_LOCAL_INV:
		work.wr.invalidate_rkey = pick_key_to_invalidate(side);
		return work;
	case IBV_WR_SEND_WITH_INV:
		work.wr.invalidate_rkey = pick_key_to_invalidate(side->peer);
		/* fall through */
	default:
		pick_transfer(end, &work);
	}
	if (rarely())
		work.wr.num_sge = TOO_MANY_SGES;
	return work;
}

/* Only what the side's device has. */
static enum ibv_wr_opcode pick_opcode(const struct side *side)
{
	const struct grant *window = &side->grants[WINDOW_2];

	/* They have builders alone, whose refusals the model lacks. */
	if (side->state >= IBV_QPS_RTS && side->builders & WITH_FLUSH &&
	    !pick(7))
		return WR_FLUSH;
	if (side->state >= IBV_QPS_RTS &&
	    side->builders & IBV_QP_EX_WITH_ATOMIC_WRITE && !pick(7))
		return IBV_WR_ATOMIC_WRITE;
	if (!window->handle || pick(4))
		return pick(IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	if (side->peer->grants[WINDOW_2].handle && pick(2))
		return IBV_WR_SEND_WITH_INV;
	return !window->length == !pick(12) ? IBV_WR_LOCAL_INV : IBV_WR_BIND_MW;
}

static int do_post_list(struct end *end, void *unused)
{
	struct ibv_send_wr *bad = NULL;
	int err;

	for (unsigned int i = 0; i < list->count; i++) {
		struct work *work = &list->works[i];

		work->wr.sg_list = work->sges;
		work->wr.next = i + 1 < list->count ? &work[1].wr : NULL;
	}
	err = ibv_post_send(end->qp, &list->works->wr, &bad);
	list->accepted = err ? (struct work *)bad - list->works : list->count;
	return err;
}

/* Only the last request can have the error. */
static void post_list(struct end *end, int err)
{
	bool needs_builders = false;

	for (unsigned int i = 0; i < list->count; i++)
		needs_builders |= is_extension(list->works[i].wr.opcode);
	if (needs_builders && err) {
		post_batch(a->qp, list->works, list->count - 1, false);
		list->works[0] = list->works[list->count - 1];
		list->count = 1;
	}
	if (!list->count)
		return;
	if (end == a && !err && (needs_builders || pick(2))) {
		post_batch(a->qp, list->works, list->count, !pick(4));
	} else {
		assert_int_equal(run_on(end, do_post_list, NULL, 0), err);
		assert_int_equal(list->accepted, list->count - !!err);
	}
	list->count = 0;
}

/*
 * A failure costs the turns that bring the QPs up again. So the more often an
 * opcode has failed in one way, the less likely it is to be given another go.
 */
static bool is_dull(const struct side *side, const struct work *work)
{
	static uint8_t failures[IBV_WR_ATOMIC_WRITE + 1][FAULT_SETS];
	const unsigned int faults = faults_of(side, work);
	uint8_t *count = &failures[work->wr.opcode][faults];

	if (!faults || side->state != IBV_QPS_RTS)
		return false;
	if (pick(2 + 8 * *count))
		return true;
	*count += *count < 10;
	return false;
}

/* The last request is signalled, so that the turn is known to be over. */
void send_some(struct end *end)
{
	/* Runs of WRITEs take a short cut. */
	const bool chains = pick(2),
		   writes = !pick(6) && end->options.type != IBV_QPT_UD;
	struct side *side = side_of(end);
	int left = 1 + pick(MOST_SENDS), patience = 40;
	bool is_over = true;

	/* Some states leave no request that is both accepted and decided. */
	for (int tries = side->state < IBV_QPS_RTS ? 12 : 400; left && tries;
	     tries--) {
		struct work work = pick_request(
			end, writes ? IBV_WR_RDMA_WRITE : pick_opcode(side));
		const int err = post_error(side, &work);

		if (err ? pick(8) : !is_decided(side, &work))
			continue;
		if (!err && patience && is_dull(side, &work)) {
			if (!--patience && is_over)
				break;
			continue;
		}
		/* Without a fence, a request may overtake a READ. */
		if (!writes)
			work.wr.send_flags |= IBV_SEND_FENCE;
		if (left > 1 && pick(writes ? 8 : 2))
			work.wr.send_flags &= ~IBV_SEND_SIGNALED;
		list->works[list->count++] = work;
		if (!err) {
			apply_send(side, &work);
			is_over = work.wr.send_flags & IBV_SEND_SIGNALED;
			left--;
		}
		if (err || !chains)
			post_list(end, err);
	}
	post_list(end, 0);
}

struct receiving {
	struct ibv_srq *srq;
	struct work work;
};

static int do_receive(struct end *end, void *argument)
{
	struct receiving *call = argument;
	struct work *work = &call->work;
	struct ibv_recv_wr *bad,
		wr = { work->wr.wr_id, NULL, work->sges, work->wr.num_sge };

	return call->srq ? ibv_post_srq_recv(call->srq, &wr, &bad) :
			   ibv_post_recv(end->qp, &wr, &bad);
}

void receive_some(struct end *end)
{
	struct side *side = side_of(end);

	for (int left = 1 + pick(6); left--;) {
		const struct receive_queue *queue = pick_queue(side);
		struct work work = { .wr.wr_id = next_id++ };
		struct receiving call = { .srq = queue->srq.handle };
		int err;

		work.wr.qp_type.xrc.remote_srqn = queue->srq.number;
		/* Most have room for any message. */
		work.wr.num_sge = SGES;
		for (int i = 0; i < SGES; i++)
			work.sges[i] = sge_at(end, HALF + i * LANE, LANE);
		if (!pick(2))
			work.sges[0] = pick_range(end, HALF, LANE, LANE,
						  IBV_ACCESS_LOCAL_WRITE);
		if (!pick(4))
			pick_list(end, &work, HALF);
		if (rarely()) {
			work.wr.num_sge = 1;
			work.sges[0] = sge_at(end, HALF, LANE);
			work.sges[0].lkey ^= 1;
		}
		/* Which of two errors comes first is not decided. */
		if (rarely() && !receive_error(side, &work))
			work.wr.num_sge = TOO_MANY_SGES;
		err = receive_error(side, &work);
		call.work = work;
		assert_int_equal(ON(end, do_receive, call), err);
		if (!err)
			apply_receive(side, &work);
	}
}

struct resizing {
	struct ibv_srq *srq;
	struct ibv_srq_attr attr;
};

/* It leaves the attributes that the SRQ then has. */
static int do_resize(struct end *end, void *argument)
{
	struct resizing *call = argument;
	const int err = ibv_modify_srq(call->srq, &call->attr, IBV_SRQ_MAX_WR);

	assert_int_equal(ibv_query_srq(call->srq, &call->attr), 0);
	return err;
}

void resize_srq(struct end *end)
{
	struct side *side = side_of(end);
	struct receive_queue *queue = pick_queue(side);
	const unsigned int wanted =
		pick(2) ? pick(MAX_QUEUED) :
			  queue->count - (queue->count && pick(2));
	const int err = resize_error(side, queue, wanted);
	struct resizing call = { queue->srq.handle, { .max_wr = wanted } };

	if (!call.srq)
		return;
	assert_int_equal(ON(end, do_resize, call), err);
	if (err)
		assert_int_equal(call.attr.max_wr, queue->capacity);
	else
		assert_in_range(call.attr.max_wr, wanted, MAX_QUEUED);
	queue->capacity = call.attr.max_wr;
}

static int do_destroy(struct end *end, void *choice)
{
	if (*(int *)choice == 0)
		return ibv_dealloc_pd(end->pd);
	/* Each half of XRC uses one CQ, and no QP holds a target's SRQ. */
	if (end->xrcd)
		return *(int *)choice == 1 ? ibv_close_xrcd(end->xrcd) :
					     ibv_destroy_cq(end->recv_cq);
	if (*(int *)choice == 1 && end->srq)
		return ibv_destroy_srq(end->srq);
	return ibv_destroy_cq(*(int *)choice == 2 || end->options.type ==
							     IBV_QPT_XRC_SEND ?
				      end->send_cq :
				      end->recv_cq);
}

void destroy_what_is_in_use(struct end *end)
{
	int choice = pick(4);

	assert_int_equal(ON(end, do_destroy, choice), EBUSY);
}

/* An end takes up the PSNs of a peer that already has its own. */
static struct ibv_qp_attr attributes_of(struct end *end, enum ibv_qp_state to)
{
	struct ibv_qp_attr attr = path_to(end, end->peer);
	enum ibv_qp_state peers = side_of(end->peer)->state;

	attr.qp_state = to;
	attr.qp_access_flags |= side_of(end)->flush_rights;
	attr.rnr_retry = 0;
	attr.min_rnr_timer = 1;
	/* Across a wire, an answer that does come may take its time. */
	attr.timeout = on_wire ? 14 : 8;
	attr.retry_cnt = on_wire ? 7 : 1;
	if (to == IBV_QPS_RTR && peers >= IBV_QPS_RTS)
		attr.rq_psn = query(end->peer).sq_psn;
	if (to == IBV_QPS_RTS && peers >= IBV_QPS_RTR)
		attr.sq_psn = query(end->peer).rq_psn;
	return attr;
}

static void change(struct end *end, struct ibv_qp_attr attr, int mask)
{
	int err = change_error(side_of(end), attr.qp_state, mask);

	assert_int_equal(try_modify(end, attr, mask), err);
	if (!err)
		apply_change(side_of(end), &attr, mask);
}

void change_state(struct end *end)
{
	/* A QP takes these in one step only. */
	static const int extras[] = { IBV_QP_RQ_PSN, IBV_QP_SQ_PSN,
				      IBV_QP_DEST_QPN };
	struct side *side = side_of(end);
	enum ibv_qp_state to = pick(3) ? pick(IBV_QPS_ERR + 1) : side->state;
	struct ibv_qp_attr attr = attributes_of(end, to);
	int mask = attributes_for(side, to);

	mask = mask < 0 ? 0 : mask;
	if (!pick(3))
		mask |= IBV_QP_ACCESS_FLAGS;
	if (!pick(3))
		attr.qp_access_flags = pick(16) |
				       (mrand48() & side->flush_rights);
	if (!pick(4))
		mask &= ~(1 << pick(21));
	if (!pick(8))
		mask |= extras[pick(ARRAY_SIZE(extras))];
	change(end, attr, mask | IBV_QP_STATE);
}

void advance(struct end *end)
{
	struct side *side = side_of(end);
	enum ibv_qp_state to = side->state < IBV_QPS_RTS ? side->state + 1 :
							   IBV_QPS_RTS;

	if (side->state == IBV_QPS_ERR)
		to = IBV_QPS_RESET;
	change(end, attributes_of(end, to),
	       attributes_for(side, to) | IBV_QP_STATE);
}
