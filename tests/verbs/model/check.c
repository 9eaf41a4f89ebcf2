// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Compares the device with rules.c after each random turn of turns.c.
 * MFHCA_SEED picks another sequence.
 */
#include <stdio.h>

#include "turns.h"

static unsigned int statuses_seen, states_seen, opcodes_done;
/* The run is on a libibverbs that has FLUSH, and is for the sake of that. */
static bool needs_flush;

static void compare_completions(struct end *end)
{
	struct side *side = side_of(end);
	struct outcome *owed = side->sent.list;

	for (; side->sent.count; side->sent.count--, owed++) {
		statuses_seen |= 1U << owed->status;
		opcodes_done |= !owed->status << owed->opcode;
		if (owed->status)
			expect_send_error(end, owed->id, owed->status);
		else
			expect_done(end, owed->id, owed->opcode, owed->length);
	}
	for (owed = side->received.list; side->received.count;
	     side->received.count--, owed++) {
		if (owed->status)
			expect_receive_error(end, owed->id, owed->status);
		else if (owed->opcode == IBV_WR_SEND_WITH_INV)
			assert_int_equal(
				expect_arrival(end, owed->id, owed->opcode,
					       owed->length, IBV_WC_WITH_INV)
					.invalidated_rkey,
				owed->invalidated);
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

/* Each half of XRC mostly leaves its peer the work that it would refuse. */
static struct end *unless(enum ibv_qp_type type, struct end *end)
{
	return end->options.type == type && !rarely() ? end->peer : end;
}

static void take_turn(struct end *end)
{
	unsigned int choice = pick(51);

	if (choice < 26 && side_of(end)->state == IBV_QPS_RTS)
		end = unless(IBV_QPT_XRC_RECV, end);
	if (side_of(end)->state != IBV_QPS_RTS && pick(4))
		advance(end);
	else if (choice < 24)
		send_some(end);
	else if (choice < 26)
		bind_type_1(end);
	else if (choice < 37)
		receive_some(unless(IBV_QPT_XRC_SEND, end));
	else if (choice < 42)
		change_grants(end);
	else if (choice < 43)
		destroy_what_is_in_use(end);
	else if (choice < 45)
		resize_srq(end->srq ? end : end->peer);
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

/* Makes an SRQ of the end's XRC domain, unless the queue has one. */
static int open_srq(struct end *end, void *argument)
{
	struct srq *queue = argument;
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = DEPTH / 2, .max_sge = SGES },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->pd,
		.xrcd = end->xrcd,
		.cq = end->recv_cq,
	};

	queue->handle = queue->handle ?: ibv_create_srq_ex(end->context, &init);
	assert_non_null(queue->handle);
	if (end->xrcd)
		assert_int_equal(ibv_get_srq_num(queue->handle, &queue->number),
				 0);
	assert_int_equal(ibv_query_srq(queue->handle, &init.attr), 0);
	return init.attr.max_wr;
}

static int destroy_srq(struct end *end, void *srq)
{
	return ibv_destroy_srq(((struct srq *)srq)->handle);
}

static void describe(struct end *end, uint64_t builders)
{
	const struct ibv_device_attr_ex device = device_of(end);
	const uint64_t flags = device.device_cap_flags_ex;
	struct side *side = side_of(end);

	*side = (struct side){
		.peer = side_of(end->peer),
		.type = end->options.type,
		.shares_receives = end->srq,
		.has_atomic_write = flags & CAP_ATOMIC_WRITE,
		.resizes_srqs = flags & IBV_DEVICE_SRQ_RESIZE,
		.flush_rights =
			(flags & CAP_FLUSH_GLOBAL ? ACCESS_FLUSH_GLOBAL : 0) |
			(flags & CAP_FLUSH_PERSISTENT ?
				 ACCESS_FLUSH_PERSISTENT :
				 0),
		.builders = builders,
		.max_inline = end->cap.max_inline_data,
		.max_sges = SGES,
		.mtu = 128 << port_of(end).active_mtu,
		.address = end->address,
		.queues = { { .srq.handle = end->srq,
			      .capacity = end->cap.max_recv_wr } },
	};
	for (int i = 0; i < !!end->srq + !!end->xrcd; i++)
		side->queues[i].capacity =
			ON(end, open_srq, side->queues[i].srq);
	fill(end, 0, MEMORY, pick(251));
	memcpy(side->memory, end->memory, MEMORY);
	open_grants(end);
}

static void finish(struct end *end)
{
	expect_no_completion(end);
	expect_no_event(end);
	close_grants(end);
	if (end->xrcd)
		assert_int_equal(
			ON(end, destroy_srq, side_of(end)->queues[1].srq), 0);
}

static void run(enum ibv_qp_type type, unsigned int device, bool has_srq)
{
	/* On a wire, a request that gets no answer takes half a second. */
	const int most_turns = on_wire ? 1000 : 10000;
	const int turns = getenv("MFHCA_TEST_FULL") ? most_turns : 200;
	uint64_t builders;

	a = open_end(.type = type, .size = MEMORY);
	b = open_end(.type = type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : type,
		     .size = MEMORY, .device = device, .srq = has_srq,
		     .apart = apart);
	builders = extend(a);
	/* That gives datagrams their address handles. */
	bring_up(a, path_to(a, b), IBV_QPS_RESET);
	bring_up(b, path_to(b, a), IBV_QPS_RESET);
	describe(a, builders);
	describe(b, 0);
	for (int turn = 0; turn < turns; turn++)
		take_turn(pick_end());
	finish(a);
	finish(b);
}

static bool has_xrc(struct end *end)
{
	return device_of(end).orig_attr.device_cap_flags & IBV_DEVICE_XRC;
}

/* Less would mean weak input. The last run's side has all that there is. */
static void check_coverage(const struct side *side)
{
	/* Of the ten that the rules can give. */
	assert_true(__builtin_popcount(statuses_seen) >= 7);
	assert_true(__builtin_popcount(states_seen) >= 6);
	for (int name = ON_DEMAND; name < GRANTS; name++)
		assert_true(!side->grants[name].handle ||
			    grants_used >> name & 1);
	assert_true(!side->view || page_faults);
	assert_true(!side->has_atomic_write ||
		    opcodes_done >> IBV_WR_ATOMIC_WRITE & 1);
	assert_true(!needs_flush || opcodes_done >> WR_FLUSH & 1);
}

static void the_device_follows_the_rules(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC,
						  IBV_QPT_UC, IBV_QPT_UD };

	statuses_seen = states_seen = opcodes_done = 0;
	grants_used = page_faults = 0;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(types); i++)
		run(UP_TO(types[i / 2]), pick(3) > 0, i % 2);
	if (has_xrc(a))
		run(IBV_QPT_XRC_SEND, has_xrc(b) ? b->options.device : 0,
		    false);
	check_coverage(side_of(a));
}

int main(int argc, char **argv)
{
	const long seed = strtol(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	const struct CMUnitTest tests[] = {
		ALSO_APART(the_device_follows_the_rules),
	};

	printf("MFHCA_SEED=%ld\n", seed);
	srand48(seed);
	needs_flush = argc > 1 && !strcmp(argv[1], "--flush");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
