// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Random verbs, valid and invalid, given to the device and to rules.c alike.
 * MFHCA_SEED picks another sequence.
 */
#include "rules.h"

/*
 * Data is gathered from the first half of a buffer, which nothing writes. Each
 * SGE of a list has a lane of its own.
 */
#define HALF (MEMORY / 2)
#define LANE (HALF / SGES)

static struct side sides[2];
static uint64_t next_id;
static unsigned int statuses_seen;

static uint32_t pick(uint32_t bound)
{
	return lrand48() % bound;
}

static bool rarely(void)
{
	return !pick(24);
}

static struct side *side_of(struct end *end)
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

static struct work pick_request(struct end *end)
{
	enum ibv_wr_opcode opcode = pick(IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	struct work work = work_for(end, opcode, next_id++, 0, 0);
	struct ibv_sge target = {};

	pick_list(end, &work, opcode < IBV_WR_RDMA_READ ? 0 : HALF);
	for (int i = 0; i < work.wr.num_sge; i++)
		target.length += work.sges[i].length;
	if (opcode < IBV_WR_RDMA_READ && !pick(3) && target.length < 1000)
		work.wr.send_flags |= IBV_SEND_INLINE;
	if (end->options.type == IBV_QPT_UD)
		return work;

	target = pick_range(end->peer, HALF, HALF, target.length);
	work.wr.wr.rdma.remote_addr = target.addr;
	work.wr.wr.rdma.rkey = target.lkey;
	if (opcode > IBV_WR_RDMA_READ)
		pick_atomic(end, &work);
	return work;
}

/* The last request is signalled, so that the turn is known to be over. */
static void send_some(struct end *end)
{
	struct side *side = side_of(end);

	for (int left = 1 + pick(4), tries = 0; left; tries++) {
		struct work work = pick_request(end);
		int err = post_error(side, &work);

		/* A bad receive can leave a datagram no decided result. */
		if (tries > 100)
			return;
		if (!err && !is_decided(side, &work))
			continue;
		/* Without a fence, a request may overtake a READ. */
		work.wr.send_flags |= IBV_SEND_FENCE;
		if (left > 1 && pick(2))
			work.wr.send_flags &= ~IBV_SEND_SIGNALED;
		assert_int_equal(try_post(end, work), err);
		if (!err) {
			apply_send(side, &work);
			left--;
		}
	}
}

static void receive_some(struct end *end)
{
	struct side *side = side_of(end);

	for (int left = 1 + pick(6); left-- && side->receive_count < DEPTH;) {
		struct work work = { .wr.wr_id = next_id++ };

		/* Most have room for any message. */
		work.wr.num_sge = SGES;
		for (int i = 0; i < SGES; i++)
			work.sges[i] = sge_at(end, HALF + i * LANE, LANE);
		if (!pick(4))
			pick_list(end, &work, HALF);
		assert_int_equal(try_receive(end, work.wr.wr_id, work.sges,
					     work.wr.num_sge),
				 0);
		apply_receive(side, &work);
	}
}

static void replace_region(struct end *end)
{
	struct grant *grant = &side_of(end)->grants[1];
	size_t offset = pick(MEMORY), length = 1 + pick(MEMORY - offset);
	unsigned int access = pick(16);

	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
		access |= IBV_ACCESS_LOCAL_WRITE;
	*grant = (struct grant){ add_region(end, .offset = offset,
					    .length = length, .access = access)
					 .lkey,
				 end->address + offset, length, access };
	if (!pick(4)) {
		remove_region(end);
		grant->length = 0;
	}
}

static void change_rights(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_access_flags = pick(2) ? FULL_ACCESS :
								 pick(16) };

	if (end->options.type == IBV_QPT_UD ||
	    side_of(end)->state != IBV_QPS_RTS)
		return;
	assert_int_equal(try_modify(end, attr, IBV_QP_ACCESS_FLAGS), 0);
	side_of(end)->access = attr.qp_access_flags;
}

static void connect_anew(void)
{
	for (int i = 0; i < 2; i++) {
		struct end *end = i ? b : a;
		struct ibv_qp_attr attr = path_to(end, i ? a : b);

		attr.rnr_retry = 0;
		attr.min_rnr_timer = 1;
		attr.timeout = 8;
		attr.retry_cnt = 1;
		move_to(end, IBV_QPS_RESET);
		bring_up(end, attr, IBV_QPS_RTS);
		apply_reconnection(&sides[i]);
	}
}

static void compare_completions(struct end *end)
{
	struct side *side = side_of(end);
	struct outcome *owed = side->sent.list;

	for (; side->sent.count; side->sent.count--, owed++) {
		statuses_seen |= 1U << owed->status;
		if (owed->status)
			expect_send_error(end, owed->id, owed->status);
		else
			expect_done(end, owed->id, owed->opcode, owed->length);
	}
	for (owed = side->received.list; side->received.count;
	     side->received.count--, owed++) {
		if (owed->status)
			expect_receive_error(end, owed->id, owed->status);
		else
			expect_arrival(end, owed->id, owed->opcode,
				       owed->length, 0);
	}
}

static void compare_the_rest(struct end *end)
{
	struct side *side = side_of(end);

	while (side->events) {
		unsigned int event = 1U << next_event(end);

		assert_true(side->events & event);
		side->events &= ~event;
	}
	expect_state(end, side->state);
	for (size_t i = 0; i < MEMORY; i++)
		if (!side->undefined[i] && side->memory[i] != end->memory[i])
			fail_msg("byte %zu differs before request %lu", i,
				 (unsigned long)next_id);
	memcpy(side->memory, end->memory, MEMORY);
	memset(side->undefined, false, MEMORY);
}

static void take_turn(struct end *end)
{
	unsigned int choice = pick(40);

	if (choice < 22) {
		send_some(end);
	} else if (choice < 36) {
		receive_some(end);
	} else if (choice < 38) {
		replace_region(end);
	} else if (choice < 39) {
		change_rights(end);
	} else {
		move_to(end, IBV_QPS_ERR);
		apply_error(side_of(end));
	}
	compare_completions(end);
	compare_completions(end->peer);
	compare_the_rest(end);
	compare_the_rest(end->peer);
	if ((sides[0].state != IBV_QPS_RTS || sides[1].state != IBV_QPS_RTS) &&
	    pick(3))
		connect_anew();
}

static void describe(struct end *end)
{
	struct side *side = side_of(end);

	*side = (struct side){
		.peer = &sides[end == a],
		.type = end->options.type,
		.shares_receives = end->options.srq,
		.max_inline = end->cap.max_inline_data,
		.mtu = 128 << port_of(end).active_mtu,
		.grants = { { end->lkey, end->address, MEMORY, FULL_ACCESS } },
		.address = end->address,
	};
	fill(end, 0, MEMORY, pick(251));
	memcpy(side->memory, end->memory, MEMORY);
	replace_region(end);
}

static void the_device_follows_the_rules(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC,
						  IBV_QPT_UC, IBV_QPT_UD };
	int turns = getenv("MFHCA_TEST_FULL") ? 10000 : 150;

	statuses_seen = 0;
	for (size_t run = 0; run < 2 * ARRAY_SIZE(types); run++) {
		a = open_end(.type = types[run / 2], .size = MEMORY);
		b = open_end(.type = types[run / 2], .size = MEMORY,
			     .device = pick(2), .srq = run % 2, .apart = apart);
		describe(a);
		describe(b);
		connect_anew();
		for (int turn = 0; turn < turns; turn++)
			take_turn(pick(2) ? a : b);
		expect_no_completion(a);
		expect_no_completion(b);
		expect_no_event(a);
		expect_no_event(b);
	}
	/* Of the nine that the rules can give; fewer would mean weak input. */
	assert_true(__builtin_popcount(statuses_seen) >= 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(the_device_follows_the_rules),
	};

	srand48(strtol(getenv("MFHCA_SEED") ?: "1", NULL, 0));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
