// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Reliable traffic with many packets and requests in flight. */
#include "../support/verbs/fixture.h"

#define MIB    (1 << 20)
#define QUEUE  128
#define SLOT   16384
#define ROUNDS (getenv("MFHCA_TEST_FULL") ? 100 : 2)

static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND,	      IBV_WR_RDMA_READ,		  IBV_WR_RDMA_WRITE,
	IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM,
};

/* It has the same place in both buffers, and its id is the pattern's seed. */
struct message {
	struct end *from;
	enum ibv_wr_opcode opcode;
	unsigned int id;
	size_t offset, length;
};

static bool takes_receive(const struct message *message)
{
	return message->opcode != IBV_WR_RDMA_READ &&
	       message->opcode != IBV_WR_RDMA_WRITE;
}

static struct end *sink_of(const struct message *message)
{
	return message->opcode == IBV_WR_RDMA_READ ? message->from :
						     message->from->peer;
}

static void prepare(const struct message *message)
{
	struct end *sink = sink_of(message);

	fill(sink->peer, message->offset, message->length + 1, message->id);
	memset(sink->memory + message->offset, 0, message->length + 1);
}

static void make_room(const struct message *message)
{
	if (takes_receive(message))
		receive(sink_of(message), message->id, message->offset,
			message->length + 1);
}

static void start(const struct message *message)
{
	post(message->from, message->opcode, message->id, message->offset,
	     message->length);
}

static void finish(const struct message *message)
{
	struct end *sink = sink_of(message);

	expect_done(message->from, message->id, message->opcode,
		    message->length);
	if (takes_receive(message))
		expect_arrival(sink, message->id, message->opcode,
			       message->length, 0);
	assert_filled(sink, message->offset, message->length, message->id);
	assert_untouched(sink, message->offset + message->length, 1);
}

/* A queue's worth, of any kind and length. With @both, every other is b's. */
static void invent(struct message *messages, bool both)
{
	static unsigned int seed = 1, id;

	for (size_t i = 0; i < QUEUE; i++) {
		messages[i] = (struct message){
			.from = both && i % 2 ? b : a,
			.opcode = opcodes[rand_r(&seed) % ARRAY_SIZE(opcodes)],
			.id = id++,
			.offset = i * SLOT + rand_r(&seed) % 8,
		};
		messages[i].length = rand_r(&seed) % (i % 3 ? SLOT - 8 : 64);
		prepare(&messages[i]);
	}
}

static void for_each(void (*step)(const struct message *),
		     const struct message *messages)
{
	for (size_t i = 0; i < QUEUE; i++)
		step(&messages[i]);
}

static void connect_with(enum ibv_mtu mtu, uint32_t psn, uint8_t reads)
{
	for (int i = 0; i < 2; i++) {
		struct ibv_qp_attr attr = i ? path_to(b, a) : path_to(a, b);

		attr.path_mtu = mtu;
		attr.sq_psn = attr.rq_psn = psn;
		attr.max_rd_atomic = attr.max_dest_rd_atomic = reads;
		bring_up(i ? b : a, attr, IBV_QPS_RTS);
	}
}

static void long_messages_cross_the_wrap_of_the_psn(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct message message = { .opcode = opcodes[i],
					   .id = i,
					   .offset = 3,
					   .length = 3 * MIB + i };

		open_pair(.size = 4 * MIB);
		connect_with(port_of(a).active_mtu, 0xffffff - 500, 4);
		message.from = i % 2 ? a : b;
		prepare(&message);
		make_room(&message);
		start(&message);
		finish(&message);
		assert_in_range(query(message.from).sq_psn, 1, 4096);
	}
}

static void run_full_queues(bool both)
{
	struct message messages[QUEUE];

	for (int round = ROUNDS; round; round--) {
		invent(messages, both);
		for_each(make_room, messages);
		for_each(start, messages);
		for_each(finish, messages);
	}
	expect_no_completion(a);
	expect_no_completion(b);
}

static void full_queues_run_both_ways_at_each_mtu(void **state)
{
	enum ibv_mtu mtu = IBV_MTU_256;

	do {
		open_pair(.depth = QUEUE, .size = QUEUE * SLOT, .srq = mtu % 2);
		connect_with(mtu, 0xffffff - 100, 1 << (mtu - IBV_MTU_256));
		run_full_queues(true);
	} while (mtu++ < port_of(a).active_mtu);
}

static void full_queues_run_on_xrc(void **state)
{
	pair(.type = IBV_QPT_XRC_SEND, .depth = QUEUE, .size = QUEUE * SLOT);
	run_full_queues(false);
}

static void receives_that_come_late_lose_nothing(void **state)
{
	struct message messages[QUEUE];

	pair(.depth = QUEUE, .size = QUEUE * SLOT);
	invent(messages, false);
	messages[0].opcode = IBV_WR_SEND;
	prepare(messages);
	for_each(start, messages);
	expect_no_completion(a);
	for (size_t i = 0; i < QUEUE; i++) {
		make_room(&messages[i]);
		finish(&messages[i]);
	}
}

static void each_atomic_is_executed_once_and_in_order(void **state)
{
	const uint64_t total = 1000ULL * ROUNDS;
	const uint64_t *results;

	open_pair(.depth = QUEUE);
	connect_with(IBV_MTU_1024, 0xffffff - 100, 16);
	results = (const uint64_t *)a->memory;
	for (uint64_t posted = 0, done = 0; done < total; done++) {
		for (; posted < total && posted < done + QUEUE; posted++) {
			struct work work = work_for(
				a,
				posted % 3 ? IBV_WR_ATOMIC_FETCH_AND_ADD :
					     IBV_WR_ATOMIC_CMP_AND_SWP,
				posted, posted % QUEUE * 8, 8);

			work.wr.wr.atomic.remote_addr = b->address;
			work.wr.wr.atomic.compare_add = posted % 3 ? 1 : posted;
			work.wr.wr.atomic.swap = posted + 1;
			post_work(a, work);
		}
		expect_done(a, done,
			    done % 3 ? IBV_WR_ATOMIC_FETCH_AND_ADD :
				       IBV_WR_ATOMIC_CMP_AND_SWP,
			    8);
		assert_int_equal(results[done % QUEUE], done);
	}
	assert_int_equal(*(uint64_t *)b->memory, total);
}

static void a_drain_finishes_what_has_started_and_holds_the_rest(void **state)
{
	const struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD,
					   .en_sqd_async_notify = 1 };
	struct message messages[QUEUE];

	pair(.depth = QUEUE, .size = QUEUE * SLOT);
	for (int round = ROUNDS; round; round--) {
		const struct message *last = &messages[QUEUE - 1];

		/* The first finds no receive, and so keeps the others in
		 * flight. */
		invent(messages, false);
		messages[0].opcode = IBV_WR_SEND;
		prepare(messages);
		for_each(start, messages);
		assert_int_equal(try_modify(a, drain,
					    IBV_QP_STATE |
						    IBV_QP_EN_SQD_ASYNC_NOTIFY),
				 0);
		assert_true(query(a).sq_draining);
		for_each(make_room, messages);
		expect_event(a, IBV_EVENT_SQ_DRAINED);
		settle(a);
		assert_int_equal(query(a).sq_psn, query(b).rq_psn);
		assert_filled(b, messages->offset, messages->length,
			      messages->id);
		assert_untouched(sink_of(last), last->offset, last->length);
		move_to(a, IBV_QPS_RTS);
		for_each(finish, messages);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(long_messages_cross_the_wrap_of_the_psn),
		APART(full_queues_run_both_ways_at_each_mtu),
		APART(full_queues_run_on_xrc),
		APART(receives_that_come_late_lose_nothing),
		APART(each_atomic_is_executed_once_and_in_order),
		APART(a_drain_finishes_what_has_started_and_holds_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
