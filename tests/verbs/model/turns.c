// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <assert.h>

#include "turns.h"

/*
 * Data is gathered from the first half of a buffer, which nothing writes. Each
 * SGE of a list has a lane of its own.
 */
#define HALF (MEMORY / 2)
#define LANE (HALF / SGES)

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

static bool rarely(void)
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

static uint32_t pick_key(struct end *end)
{
	if (rarely())
		return pick(4) ? side_of(end)->grants[1].key : end->lkey ^ 1;
	return end->lkey;
}

static struct ibv_sge pick_range(struct end *end, size_t start, size_t room,
				 uint32_t length)
{
	return (struct ibv_sge){ end->address + start + pick(room - length + 1),
				 length, pick_key(end) };
}

static void pick_list(struct end *end, struct work *work, size_t half)
{
	work->wr.num_sge = pick(3) ? 1 : pick(SGES + 1);
	for (int i = 0; i < work->wr.num_sge; i++)
		work->sges[i] =
			pick_range(end, half + i * LANE, LANE, pick_length());
}

static void pick_atomic(struct end *end, struct work *work)
{
	struct side *peer = side_of(end)->peer;
	struct ibv_sge target = pick_range(end->peer, HALF, HALF, 8);

	if (!rarely())
		target.addr -= target.addr % 8;
	work->wr.num_sge = 1;
	work->sges[0] = pick_range(end, HALF, HALF, 8);
	work->wr.wr.atomic.remote_addr = target.addr;
	work->wr.wr.atomic.rkey = target.lkey;
	work->wr.wr.atomic.swap = mrand48();
	work->wr.wr.atomic.compare_add = mrand48();
	if (pick(2))
		memcpy(&work->wr.wr.atomic.compare_add,
		       peer->memory + (target.addr - peer->address), 8);
}

static struct work pick_request(struct end *end, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(end, opcode, next_id++, 0, 0);
	struct ibv_sge target = {};

	pick_list(end, &work, opcode < IBV_WR_RDMA_READ ? 0 : HALF);
	for (int i = 0; i < work.wr.num_sge; i++)
		target.length += work.sges[i].length;
	if (opcode < IBV_WR_RDMA_READ && !pick(3) && target.length < 1000)
		work.wr.send_flags |= IBV_SEND_INLINE;
	if (end->options.type == IBV_QPT_UD) {
		work.wr.wr.ud.remote_qkey ^= rarely();
		return work;
	}

	target = pick_range(end->peer, HALF, HALF, target.length);
	work.wr.wr.rdma.remote_addr = target.addr;
	work.wr.wr.rdma.rkey = target.lkey;
	if (opcode > IBV_WR_RDMA_READ)
		pick_atomic(end, &work);
	return work;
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
	if (!list->count)
		return;
	if (end == a && !err && pick(2)) {
		post_batch(a->qp, list->works, list->count, !pick(4));
	} else {
		assert_int_equal(run_on(end, do_post_list, NULL, 0), err);
		assert_int_equal(list->accepted, list->count - !!err);
	}
	list->count = 0;
}

/* The last request is signalled, so that the turn is known to be over. */
void send_some(struct end *end)
{
	/* Runs of WRITEs take a short cut. */
	const bool chains = pick(2),
		   writes = !pick(6) && end->options.type != IBV_QPT_UD;
	struct side *side = side_of(end);
	int left = 1 + pick(MOST_SENDS);

	/* Some states leave no request that is both accepted and decided. */
	for (int tries = side->state < IBV_QPS_RTS ? 12 : 400; left && tries;
	     tries--) {
		struct work work = pick_request(
			end, writes ? IBV_WR_RDMA_WRITE :
				      pick(IBV_WR_ATOMIC_FETCH_AND_ADD + 1));
		int err;

		if (rarely())
			work.wr.num_sge = TOO_MANY_SGES;
		err = post_error(side, &work);
		if (err ? pick(8) : !is_decided(side, &work))
			continue;
		/* Without a fence, a request may overtake a READ. */
		if (!writes)
			work.wr.send_flags |= IBV_SEND_FENCE;
		if (left > 1 && pick(writes ? 8 : 2))
			work.wr.send_flags &= ~IBV_SEND_SIGNALED;
		list->works[list->count++] = work;
		if (!err) {
			apply_send(side, &work);
			left--;
		}
		if (err || !chains)
			post_list(end, err);
	}
	post_list(end, 0);
}

static int do_receive(struct end *end, void *argument)
{
	struct work *work = argument;
	struct ibv_recv_wr *bad,
		wr = { work->wr.wr_id, NULL, work->sges, work->wr.num_sge };

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			  ibv_post_recv(end->qp, &wr, &bad);
}

void receive_some(struct end *end)
{
	struct side *side = side_of(end);

	for (int left = 1 + pick(6); left--;) {
		struct work work = { .wr.wr_id = next_id++ };
		int err;

		/* Most have room for any message. */
		work.wr.num_sge = SGES;
		for (int i = 0; i < SGES; i++)
			work.sges[i] = sge_at(end, HALF + i * LANE, LANE);
		if (!pick(4))
			pick_list(end, &work, HALF);
		if (rarely()) {
			work.wr.num_sge = 1;
			work.sges[0].lkey ^= 1;
		}
		/* Which of two errors comes first is not decided. */
		if (rarely() && !receive_error(side, &work))
			work.wr.num_sge = TOO_MANY_SGES;
		err = receive_error(side, &work);
		assert_int_equal(ON(end, do_receive, work), err);
		if (!err)
			apply_receive(side, &work);
	}
}

static int do_bad_registration(struct end *end, void *access)
{
	return ibv_reg_mr(end->pd, end->mr->addr, 1, *(int *)access) ? 0 :
								       errno;
}

void replace_region(struct end *end)
{
	struct grant *grant = &side_of(end)->grants[1];
	size_t offset = pick(MEMORY), length = 1 + pick(MEMORY - offset);
	unsigned int access = pick(16), fate = pick(6);

	if (region_error(access)) {
		assert_int_equal(ON(end, do_bad_registration, access),
				 region_error(access));
		access |= IBV_ACCESS_LOCAL_WRITE;
	}
	*grant = (struct grant){ add_region(end, .offset = offset,
					    .length = length, .access = access,
					    .in_other_pd = fate == 0)
					 .lkey,
				 end->address + offset, length, access };
	if (fate == 1)
		remove_region(end);
	if (fate <= 1)
		grant->length = 0;
}

static int do_destroy(struct end *end, void *choice)
{
	if (*(int *)choice == 0)
		return ibv_dealloc_pd(end->pd);
	if (*(int *)choice == 1 && end->srq)
		return ibv_destroy_srq(end->srq);
	return ibv_destroy_cq(*(int *)choice == 2 ? end->send_cq :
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
		attr.qp_access_flags = pick(16);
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
