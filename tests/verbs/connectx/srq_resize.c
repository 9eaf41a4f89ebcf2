// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Resizing an SRQ, an extension of the software card's. */
#include <pthread.h>

#include "../../support/verbs/fixture.h"

#define SIZE	40 /* of a message */
#define SENDERS 2
#define WINDOW	24 /* the receives that the threads keep posted, at most */
#define LARGEST 4000
#define BOTH	(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)

struct change {
	struct ibv_srq_attr attr;
	int mask;
};

static int do_modify(struct end *end, void *argument)
{
	struct change *change = argument;

	return ibv_modify_srq(end->srq, &change->attr, change->mask);
}

static int modify(uint32_t max_wr, uint32_t limit, int mask)
{
	struct change change = { { .max_wr = max_wr, .srq_limit = limit },
				 mask };

	return ON(b, do_modify, change);
}

static int resize(uint32_t max_wr)
{
	return modify(max_wr, 0, IBV_SRQ_MAX_WR);
}

static int do_query(struct end *end, void *attr)
{
	return ibv_query_srq(end->srq, attr);
}

static void expect_attributes(uint32_t max_wr, uint32_t limit)
{
	struct ibv_srq_attr attr = {};

	assert_int_equal(ON(b, do_query, attr), 0);
	assert_int_equal(attr.max_wr, max_wr);
	assert_int_equal(attr.max_sge, SGES);
	assert_int_equal(attr.srq_limit, limit);
}

/* Receives and messages are numbered alike, and each has a place of its own. */
static uint64_t posted, sent, polled;

static size_t place_of(uint64_t id)
{
	return id % (BUFFER_SIZE / SIZE) * SIZE;
}

static void open_shared(enum ibv_qp_type type)
{
	pair(.type = type, .srq = type == IBV_QPT_RC, .cqe = 1024);
	posted = sent = polled = 0;
}

static void top_up_to(uint32_t max_wr)
{
	struct ibv_sge sge = sge_at(b, 0, SIZE);

	for (; posted - polled < max_wr; posted++)
		receive(b, posted, place_of(posted), SIZE);
	assert_int_equal(try_receive(b, 0, &sge, 1), ENOMEM);
}

static void send_some(uint32_t count)
{
	for (; count--; sent++) {
		fill(a, 0, SIZE, sent);
		post(a, IBV_WR_SEND, 0, 0, SIZE);
		expect_sent(a, 0);
	}
}

static void poll_some(uint32_t count)
{
	for (; count--; polled++) {
		expect_received(b, polled, SIZE);
		assert_filled(b, place_of(polled), SIZE, polled);
	}
}

/* Each resize meets receives that are posted, filled and polled. */
static void receives_keep_their_order_and_the_size_is_exact(void **state)
{
	static const uint32_t sizes[] = { 31,  32, 10, 9,   63,	 64,
					  200, 12, 9,  255, 300, 9 };
	static const enum ibv_qp_type types[] = { IBV_QPT_RC,
						  IBV_QPT_XRC_SEND };

	for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
		open_shared(types[type]);
		assert_true(device_of(b).orig_attr.device_cap_flags &
			    IBV_DEVICE_SRQ_RESIZE);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			assert_int_equal(resize(sizes[i]), 0);
			expect_attributes(sizes[i], 0);
			top_up_to(sizes[i]);
			send_some(posted - sent - 5);
			poll_some(sent - polled - 4);
		}
		send_some(5);
		poll_some(9);
		expect_no_completion(b);
	}
}

static void an_empty_one_can_shrink_to_one_and_grow_again(void **state)
{
	open_shared(IBV_QPT_RC);
	for (int round = 0; round < 6; round++) {
		const uint32_t size = round % 2 ? 40 * round : 1;

		assert_int_equal(resize(size), 0);
		top_up_to(size);
		send_some(size);
		poll_some(size);
	}
}

static void it_cannot_shrink_below_what_is_outstanding(void **state)
{
	open_shared(IBV_QPT_RC);
	assert_int_equal(resize(10), 0);
	top_up_to(10);
	assert_int_equal(resize(9), EINVAL);
	send_some(1);
	assert_int_equal(modify(9, 5, BOTH), EINVAL);
	expect_attributes(10, 0);
	poll_some(1);
	assert_int_equal(resize(9), 0);
	top_up_to(9);
}

static void a_bad_attribute_changes_nothing(void **state)
{
	uint32_t most;

	open_shared(IBV_QPT_RC);
	most = device_of(b).orig_attr.max_srq_wr;
	assert_int_equal(resize(10), 0);
	assert_int_equal(modify(0, 6, IBV_SRQ_LIMIT), 0);
	assert_int_equal(resize(0), EINVAL);
	assert_int_equal(resize(most + 1), EINVAL);
	assert_int_equal(resize(5), EINVAL);
	assert_int_equal(modify(0, 11, IBV_SRQ_LIMIT), EINVAL);
	assert_int_equal(modify(20, 21, BOTH), EINVAL);
	assert_int_equal(modify(200, 201, BOTH), EINVAL);
	assert_int_equal(modify(200, 0, IBV_SRQ_MAX_WR | 4), EINVAL);
	expect_attributes(10, 6);
	top_up_to(10);
	assert_int_equal(resize(most), 0);
	expect_attributes(most, 6);
}

static void the_limit_stays_or_changes_with_it(void **state)
{
	open_shared(IBV_QPT_RC);
	assert_int_equal(modify(100, 99, BOTH), 0);
	top_up_to(100);
	assert_int_equal(resize(200), 0);
	expect_attributes(200, 99);
	send_some(1);
	expect_no_event(b);
	send_some(1);
	expect_event(b, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_int_equal(resize(300), 0);
	expect_attributes(300, 0);
	assert_int_equal(modify(0, 250, IBV_SRQ_LIMIT), 0);
	assert_int_equal(modify(100, 50, BOTH), 0);
	expect_attributes(100, 50);
}

/* The rest runs in the SRQ's process. Receive n is for message n. */
static _Atomic uint64_t receives_polled;

static void *keep_posting(void *argument)
{
	struct end *end = argument;
	struct ibv_sge sge = { .length = SIZE, .lkey = end->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	while (!end->stop) {
		sge.addr = end->address + place_of(wr.wr_id);
		if (wr.wr_id - receives_polled < WINDOW &&
		    !ibv_post_srq_recv(end->srq, &wr, &bad))
			wr.wr_id++;
		else
			relax();
	}
	return NULL;
}

/* Each sender's messages count up, and fill receives in the order posted. */
static void *keep_polling(void *argument)
{
	struct end *end = argument;
	uint64_t expected[SENDERS] = {}, *words;
	struct ibv_wc wc;

	while (!end->stop) {
		if (!ibv_poll_cq(end->recv_cq, 1, &wc)) {
			relax();
			continue;
		}
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		words = (uint64_t *)(uintptr_t)(end->address +
						place_of(wc.wr_id));
		assert_in_range(words[0], 0, SENDERS - 1);
		assert_int_equal(words[1], expected[words[0]]++);
		words[0] = UINT64_MAX;
		receives_polled++;
		end->count++;
	}
	return NULL;
}

/* Its sizes climb, so that the ring moves, with shrinks between. */
static void *keep_resizing(void *argument)
{
	struct end *end = argument;

	for (uint32_t turn = 0, seen = 0; !end->stop; relax()) {
		struct ibv_srq_attr attr = {
			.max_wr = turn % 2 ? WINDOW :
					     WINDOW + turn * turn % LARGEST
		};

		if (end->count == seen)
			continue;
		seen = end->count;
		assert_int_equal(
			ibv_modify_srq(end->srq, &attr, IBV_SRQ_MAX_WR), 0);
		*(_Atomic uint32_t *)common = ++turn;
	}
	return NULL;
}

static int run_threads(struct end *end, void *unused)
{
	void *(*const jobs[])(void *) = { keep_posting, keep_polling,
					  keep_resizing, keep_resizing };
	pthread_t threads[ARRAY_SIZE(jobs)];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, jobs[i], end), 0);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static void nothing_is_lost_while_threads_post_poll_and_resize(void **state)
{
	const double deadline = now_ms() + 4 * PATIENCE_MS;
	struct end *senders[SENDERS];
	uint64_t round = 0;

	b = open_end(.srq = true, .apart = true);
	for (size_t i = 0; i < SENDERS; i++) {
		senders[i] = open_end(.device = i);
		connect_ends(senders[i], add_qp(b));
	}
	start_on(b, run_threads);
	while (*(_Atomic uint32_t *)common < 70) {
		for (uint64_t n = 0; n < 8 * SENDERS; n++) {
			struct end *sender = senders[n % SENDERS];
			const uint64_t words[] = { n % SENDERS,
						   8 * round + n / SENDERS };

			memcpy(sender->memory + n * SIZE, words, sizeof(words));
			post(sender, IBV_WR_SEND, 0, n * SIZE, SIZE);
		}
		for (uint64_t n = 0; n < 8 * SENDERS; n++)
			expect_sent(senders[n % SENDERS], 0);
		round++;
		assert_true(now_ms() < deadline);
	}
	for (; b->count != round * 8 * SENDERS; relax())
		assert_true(now_ms() < deadline);
	b->stop = true;
	assert_int_equal(finish_on(b), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(receives_keep_their_order_and_the_size_is_exact),
		TEST(an_empty_one_can_shrink_to_one_and_grow_again),
		TEST(it_cannot_shrink_below_what_is_outstanding),
		TEST(a_bad_attribute_changes_nothing),
		TEST(the_limit_stays_or_changes_with_it),
		APART(nothing_is_lost_while_threads_post_poll_and_resize),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
