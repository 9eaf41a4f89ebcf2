// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Compares the device with rules.c after each random turn of turns.c.
 * MFHCA_SEED picks another sequence.
 */
#include <stdio.h>

#include "turns.h"

static unsigned int statuses_seen, states_seen;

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
	bool differs;

	while (side->events) {
		unsigned int event = 1U << next_event(end);

		assert_true(side->events & event);
		side->events &= ~event;
	}
	expect_state(end, side->state);
	differs = memcmp(side->memory, end->memory, MEMORY);
	for (size_t i = 0; differs && i < MEMORY; i++)
		if (!side->undefined[i] && side->memory[i] != end->memory[i])
			fail_msg("byte %zu differs before request %lu", i,
				 (unsigned long)next_id);
	memcpy(side->memory, end->memory, MEMORY);
	memset(side->undefined, false, MEMORY);
}

static void take_turn(struct end *end)
{
	unsigned int choice = pick(44);

	if (side_of(end)->state != IBV_QPS_RTS && pick(4))
		advance(end);
	else if (choice < 24)
		send_some(end);
	else if (choice < 35)
		receive_some(end);
	else if (choice < 37)
		replace_region(end);
	else if (choice < 38)
		destroy_what_is_in_use(end);
	else
		change_state(end);
	compare_completions(end);
	compare_completions(end->peer);
	settle(end);
	side_of(end)->has_sent = false;
	compare_the_rest(end);
	compare_the_rest(end->peer);
	states_seen |= 1U << side_of(end)->state;
}

/* A QP that is not ready gets most turns, so that most requests find a peer. */
static struct end *pick_end(void)
{
	struct end *end = pick(2) ? a : b;

	return side_of(end->peer)->state != IBV_QPS_RTS && pick(4) ? end->peer :
								     end;
}

static int count_srq_slots(struct end *end, void *unused)
{
	struct ibv_srq_attr attr;

	assert_int_equal(ibv_query_srq(end->srq, &attr), 0);
	return attr.max_wr;
}

static void describe(struct end *end)
{
	struct side *side = side_of(end);

	*side = (struct side){
		.peer = side_of(end->peer),
		.type = end->options.type,
		.shares_receives = end->options.srq,
		.max_inline = end->cap.max_inline_data,
		.max_sges = SGES,
		.max_receives = end->srq ? (unsigned int)run_on(end,
								count_srq_slots,
								NULL, 0) :
					   end->cap.max_recv_wr,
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
	int turns = getenv("MFHCA_TEST_FULL") ? 10000 : 200;

	statuses_seen = states_seen = 0;
	for (size_t run = 0; run < 2 * ARRAY_SIZE(types); run++) {
		const enum ibv_qp_type type = UP_TO(types[run / 2]);

		a = open_end(.type = type, .size = MEMORY);
		b = open_end(.type = type, .size = MEMORY,
			     .device = pick(3) > 0, .srq = run % 2,
			     .apart = apart);
		extend(a);
		/* That gives datagrams their address handles. */
		bring_up(a, path_to(a, b), IBV_QPS_RESET);
		bring_up(b, path_to(b, a), IBV_QPS_RESET);
		describe(a);
		describe(b);
		for (int turn = 0; turn < turns; turn++)
			take_turn(pick_end());
		expect_no_completion(a);
		expect_no_completion(b);
		expect_no_event(a);
		expect_no_event(b);
	}
	/* Of the nine that the rules can give; fewer would mean weak input. */
	assert_true(__builtin_popcount(statuses_seen) >= 7);
	assert_true(__builtin_popcount(states_seen) >= 6);
}

int main(void)
{
	const long seed = strtol(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	const struct CMUnitTest tests[] = {
		ALSO_APART(the_device_follows_the_rules),
	};

	printf("MFHCA_SEED=%ld\n", seed);
	srand48(seed);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
