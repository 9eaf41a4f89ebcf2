// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Threads that meet inside the engine, for ThreadSanitizer to watch. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "card/engine/send_queue.h"
#include "cx_host.h"

#define SENDERS	   3
#define ROUNDS	   (getenv("MFHCA_TEST_FULL") ? 100000U : 1000U)
#define WINDOW_KEY 0x600

static struct side senders[SENDERS], targets[SENDERS];
static pthread_t threads[SENDERS];
static atomic_uint writes;

/* No timer runs here, so a request that found a lock busy needs its poller. */
static struct cx_cqe *await_cqe(struct side *side)
{
	struct cx_cqe *cqe;

	while (!(cqe = peek(side, &side->cq->ring, side->polled))) {
		send_queue_run(side->card, side->qp);
		sched_yield();
	}
	return cqe;
}

static void open_senders(void)
{
	open_connectx();
	for (unsigned int i = 0; i < SENDERS; i++) {
		senders[i] = rig_add_qp(&a, 1 + i);
		targets[i] = rig_add_qp(&b, 1 + i);
		start_connectx(&senders[i]);
		start_connectx(&targets[i]);
		targets[i].qp->config.receive_cq = CQN;
		targets[i].qp->config.rnr_timer = 1;
	}
}

static void start_senders(void *(*run)(void *side))
{
	for (unsigned int i = 0; i < SENDERS; i++)
		assert_false(
			pthread_create(&threads[i], NULL, run, &senders[i]));
}

static void join_senders(void)
{
	for (unsigned int i = 0; i < SENDERS; i++)
		assert_false(pthread_join(threads[i], NULL));
}

static void *send_numbers(void *argument)
{
	struct side *side = argument;
	struct mfhca_data_seg seg = data_seg(side->key, bus(side->data), 4);

	for (__u32 round = 0; round < ROUNDS; round++) {
		*(__u32 *)side->data = round;
		post(side, MFHCA_WQE_SEND, &seg, sizeof(seg));
		await_cqe(side);
		expect_cqe(side, 0);
	}
	return NULL;
}

static void offer_slot(struct side *target)
{
	post_receive(target,
		     data_seg(target->key,
			      bus(target->data) + target->receives % 4 * 4, 4));
}

static void senders_share_a_cq_that_another_thread_arms(void **state)
{
	open_senders();
	for (unsigned int i = 0; i < 4 * SENDERS; i++)
		offer_slot(&targets[i % SENDERS]);
	start_senders(send_numbers);

	for (__u32 i = 0; i < SENDERS * ROUNDS; i++) {
		struct side *target;

		cq_arm(b.card, b.cq, CARD_ARMED, i % 4, b.polled);
		await_cqe(&b);
		target = &targets[mfhca_from_be32(expect_cqe(&b, 0).qpn) - QPN -
				  1];
		assert_int_equal(((__u32 *)target->data)[target->polled % 4],
				 target->polled);
		target->polled++;
		offer_slot(target);
	}
	join_senders();
}

static void *add_ones(void *argument)
{
	struct side *side = argument;
	struct {
		struct mfhca_remote_seg remote;
		struct mfhca_atomic_seg atomic;
		struct mfhca_data_seg data;
	} body = { { mfhca_to_be64(bus(b.data)), mfhca_to_be32(b.key), 0 },
		   { .operand = mfhca_to_be64(1) },
		   data_seg(side->key, bus(side->data), 8) };

	for (__u32 round = 0; round < ROUNDS; round++) {
		post(side, MFHCA_WQE_FETCH_ADD, &body, sizeof(body));
		await_cqe(side);
		expect_cqe(side, 0);
	}
	return NULL;
}

static void atomics_on_one_word_exclude_each_other(void **state)
{
	open_senders();
	start_senders(add_ones);
	join_senders();
	assert_int_equal(*(__u64 *)b.data, SENDERS * ROUNDS);
}

/* In bursts of two, each sender to a word of its own. */
static void *write_until_refused(void *argument)
{
	struct side *side = argument;
	struct {
		struct mfhca_remote_seg remote;
		struct mfhca_data_seg data;
	} body = { { mfhca_to_be64(bus(b.data) + 8 * (side - senders)),
		     mfhca_to_be32(WINDOW_KEY), 0 },
		   data_seg(side->key, bus(side->data), 8) };

	memset(side->data, 1, 8);
	for (;;) {
		build(side, MFHCA_WQE_WRITE, &body, sizeof(body))->flags = 0;
		post(side, MFHCA_WQE_WRITE, &body, sizeof(body));
		if (await_cqe(side)->syndrome)
			break;
		expect_cqe(side, 0);
		atomic_fetch_add_explicit(&writes, 1, memory_order_relaxed);
		sched_yield();
	}
	expect_cqe(side, MFHCA_SYN_REMOTE_ACCESS);
	return NULL;
}

static void bind_window(__u32 length)
{
	struct cx_bind_seg seg = {
		.access = mfhca_to_be32(
			mfhca_pack(CX_SEG_ACCESS, MFHCA_ACCESS_REMOTE_WRITE)),
		.mw_key = mfhca_to_be32(WINDOW_KEY),
		.mr_key = mfhca_to_be32(b.key),
		.address = mfhca_to_be64(bus(b.data)),
		.length = mfhca_to_be64(length),
	};

	post(&b, MFHCA_WQE_BIND, &seg, sizeof(seg));
	await_cqe(&b);
	expect_cqe(&b, 0);
}

static void every_write_comes_before_the_unbinding_completes(void **state)
{
	for (__u32 round = 0; round < ROUNDS / 100; round++) {
		struct card_mr *mw;

		open_senders();
		mw = card_mr(b.card, WINDOW_KEY);
		mw->key = WINDOW_KEY;
		mw->pd = PD;
		mw->kind = CARD_MW_TYPE_1;
		mw->live = true;
		bind_window(8 * SENDERS);
		writes = 0;
		start_senders(write_until_refused);
		while (atomic_load_explicit(&writes, memory_order_relaxed) <=
		       round % 20)
			sched_yield();
		bind_window(0);
		memset(b.data, 0, 8 * SENDERS);
		join_senders();
		assert_null(memchr(b.data, 1, 8 * SENDERS));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(senders_share_a_cq_that_another_thread_arms),
		TEST(atomics_on_one_word_exclude_each_other),
		TEST(every_write_comes_before_the_unbinding_completes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
