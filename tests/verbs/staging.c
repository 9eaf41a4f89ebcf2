// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Small SENDs between processes, which a device may take a short cut with. No
 * program must be able to tell, except that they need no system call.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../support/verbs/fixture.h"

#define SIZE 64

static void pair_apart(bool srq)
{
	a = open_end();
	b = open_end(.apart = true, .srq = srq);
	connect_ends(a, b);
}

/* Leaves a message that the sender has seen complete, and b has not polled. */
static void send_unpolled(uint32_t lkey)
{
	struct ibv_sge sge = { b->address, SIZE, lkey };

	fill(a, 1000, SIZE, 1);
	assert_int_equal(try_receive(b, 1, &sge, 1), 0);
	post(a, IBV_WR_SEND, 2, 1000, SIZE);
	expect_sent(a, 2);
}

static void a_later_write_is_not_overwritten(void **state)
{
	for (int srq = 0; srq < 2; srq++) {
		pair_apart(srq);
		send_unpolled(b->lkey);
		fill(a, 0, SIZE / 2, 9);
		post(a, IBV_WR_RDMA_WRITE, 3, 0, SIZE / 2);
		expect_done(a, 3, IBV_WR_RDMA_WRITE, SIZE / 2);
		assert_filled(b, SIZE / 2, SIZE / 2, 1 + SIZE / 2);
		expect_received(b, 1, SIZE);
		assert_filled(b, 0, SIZE / 2, 9);
	}
}

static void a_later_read_or_atomic_sees_the_message(void **state)
{
	for (int atomic = 0; atomic < 2; atomic++) {
		enum ibv_wr_opcode opcode =
			atomic ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_RDMA_READ;

		pair_apart(false);
		send_unpolled(b->lkey);
		post(a, opcode, 3, 0, 8);
		expect_done(a, 3, opcode, 8);
		assert_filled(a, 0, 8, 1);
	}
}

static void a_later_large_send_is_not_overwritten(void **state)
{
	pair_apart(false);
	send_unpolled(b->lkey);
	fill(a, 0, BUFFER_SIZE, 9);
	receive(b, 3, 0, BUFFER_SIZE);
	post(a, IBV_WR_SEND, 4, 0, BUFFER_SIZE);
	expect_sent(a, 4);
	expect_received(b, 1, SIZE);
	expect_received(b, 3, BUFFER_SIZE);
	assert_filled(b, 0, BUFFER_SIZE, 9);
}

static void a_message_lands_before_its_region_goes_and_not_again(void **state)
{
	for (int srq = 0; srq < 2; srq++) {
		pair_apart(srq);
		send_unpolled(
			add_region(b, .length = SIZE, .access = FULL_ACCESS)
				.lkey);
		remove_region(b);
		assert_filled(b, 0, SIZE, 1);
		memset(b->memory, 0, SIZE);
		expect_received(b, 1, SIZE);
		assert_untouched(b, 0, SIZE);
	}
}

static void nothing_lands_once_its_qp_is_destroyed_or_reset(void **state)
{
	for (int reset = 0; reset < 2; reset++) {
		pair_apart(false);
		send_unpolled(
			add_region(b, .length = SIZE, .access = FULL_ACCESS)
				.lkey);
		if (reset)
			move_to(b, IBV_QPS_RESET);
		else
			destroy_qp(b);
		memset(b->memory, 0, SIZE);
		expect_no_completion(b);

		move_to(a, IBV_QPS_RESET);
		connect_ends(a, reset ? b : add_qp(b));
		expect_traffic(a);
		remove_region(b);
		assert_untouched(b, 0, SIZE);
	}
}

static void a_message_outlives_its_sender_and_an_error(void **state)
{
	open_pair(.apart = true);
	connect_ends(a, b);
	send_unpolled(b->lkey);
	receive(b, 3, 0, SIZE);
	kill_end(a);
	move_to(b, IBV_QPS_ERR);
	expect_received(b, 1, SIZE);
	assert_filled(b, 0, SIZE, 1);
	expect_receive_error(b, 3, IBV_WC_WR_FLUSH_ERR);
}

/* Leaves a SEND from another process unpolled in @buffer, which is b's. */
static void send_into(uint8_t *buffer)
{
	struct ibv_sge sge = { .addr = (uintptr_t)buffer, .length = SIZE };

	assert_non_null(buffer);
	memset(buffer, 0, SIZE);
	b->other_mr = ibv_reg_mr(b->pd, buffer, SIZE, FULL_ACCESS);
	assert_non_null(b->other_mr);
	sge.lkey = b->other_mr->lkey;
	assert_int_equal(try_receive(b, 1, &sge, 1), 0);
	fill(a, 0, SIZE, 1);
	post(a, IBV_WR_SEND, 2, 0, SIZE);
	expect_sent(a, 2);
}

static void pair_with_sender_apart(bool srq)
{
	a = open_end(.apart = true);
	b = open_end(.srq = srq);
	connect_ends(a, b);
}

/* The run's options may make a block private, but never a file's mapping. */
static void shareable_memory_has_a_message_before_any_poll(void **state)
{
	const int fd = memfd_create("buffer", MFD_CLOEXEC);
	uint8_t *buffer;

	pair_with_sender_apart(false);
	assert_int_equal(ftruncate(fd, SIZE), 0);
	buffer = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	send_into(buffer);
	assert_memory_equal(buffer, a->memory, SIZE);
	remove_region(b);
	munmap(buffer, SIZE);
	close(fd);
}

static void move_to_error(void)
{
	move_to(b, IBV_QPS_ERR);
}

static void fail_by_own_request(void)
{
	struct work work = work_for(b, IBV_WR_SEND, 3, 0, SIZE);

	work.sges[0].lkey = ~b->lkey;
	work.wr.send_flags = 0;
	post_work(b, work);
	expect_send_error(b, 3, IBV_WC_LOC_PROT_ERR);
}

static struct work write_with_bad_key(void)
{
	struct work work = work_for(a, IBV_WR_RDMA_WRITE, 3, 0, SIZE);

	work.wr.wr.rdma.rkey = ~b->rkey;
	return work;
}

static void fail_with_event(void)
{
	post_work(a, write_with_bad_key());
	expect_event(b, IBV_EVENT_QP_ACCESS_ERR);
}

static void fail_and_query(void)
{
	post_work(a, write_with_bad_key());
	expect_send_error(a, 3, IBV_WC_REM_ACCESS_ERR);
	expect_state(b, IBV_QPS_ERR);
}

static void complete_later_request(void)
{
	post(b, IBV_WR_RDMA_WRITE, 3, SIZE, SIZE);
	expect_done(b, 3, IBV_WR_RDMA_WRITE, SIZE);
}

static void take_completion_event(void)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(is_readable(b->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(b->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
}

static void a_message_lands_before_any_news_of_its_qp_and_not_again(
	void **state)
{
	void (*const news[])(void) = {
		move_to_error,	fail_by_own_request,	fail_with_event,
		fail_and_query, complete_later_request, take_completion_event,
	};
	static const uint8_t zeros[SIZE];
	static uint8_t buffer[SIZE];

	for (size_t i = 0; i < 2 * ARRAY_SIZE(news); i++) {
		pair_with_sender_apart(i % 2);
		assert_int_equal(ibv_req_notify_cq(b->recv_cq, 0), 0);
		send_into(buffer);
		news[i / 2]();
		assert_memory_equal(buffer, a->memory, SIZE);
		memset(buffer, 0, SIZE);
		expect_received(b, 1, SIZE);
		destroy_qp(b);
		remove_region(b);
		assert_memory_equal(buffer, zeros, SIZE);
	}
}

#define SUCCESSORS 64

/* The program has learnt from its peer, in some other way, that it is done. */
static void nothing_lands_in_the_next_owner_of_a_freed_buffer(void **state)
{
	static const uint8_t zeros[SIZE];

	for (int moves = 0; moves < 2; moves++) {
		uint8_t *buffer, *successors[SUCCESSORS];

		pair_with_sender_apart(false);
		buffer = malloc(SIZE);
		send_into(buffer);
		if (moves) {
			buffer = realloc(buffer, BUFFER_SIZE);
			assert_memory_equal(buffer, a->memory, SIZE);
		}
		free(buffer);
		for (int i = 0; i < SUCCESSORS; i++) {
			successors[i] = malloc(SIZE);
			explicit_bzero(successors[i], SIZE);
		}
		destroy_qp(b);
		remove_region(b);
		for (int i = 0; i < SUCCESSORS; i++) {
			assert_memory_equal(successors[i], zeros, SIZE);
			free(successors[i]);
		}
	}
}

#define WARM_UP 50
#define ROUNDS	500

static bool spin_for(struct end *end, struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	do {
		count = ibv_poll_cq(cq, 1, &wc);
	} while (!count && !end->stop);
	return count == 1 && wc.status == IBV_WC_SUCCESS;
}

/* Each side sends the number of the round, and counts the rounds that work. */
static void *play(void *argument)
{
	struct end *end = argument;
	struct ibv_sge in = sge_at(end, 0, 8), out = sge_at(end, 64, 8);
	struct ibv_recv_wr *bad_receive,
		receive = { .sg_list = &in, .num_sge = 1 };
	struct ibv_send_wr *bad_send,
		send = work_for(end, IBV_WR_SEND, 0, 64, 8).wr;
	uint64_t *words = (uint64_t *)end->memory;
	bool serves = end < end->peer;

	send.sg_list = &out;
	for (uint64_t round = 1; round <= ROUNDS; round++) {
		if (round == WARM_UP && forbid_system_calls())
			break;
		words[8] = round;
		send.send_flags ^= IBV_SEND_INLINE;
		if (serves && ibv_post_send(end->qp, &send, &bad_send))
			break;
		if (!spin_for(end, end->recv_cq) || words[0] != round ||
		    ibv_post_recv(end->qp, &receive, &bad_receive))
			break;
		if (!serves && ibv_post_send(end->qp, &send, &bad_send))
			break;
		if (!spin_for(end, end->send_cq))
			break;
		end->count++;
	}
	/* The C library's way out of a thread makes other calls. */
	syscall(SYS_exit, 0);
	return NULL;
}

static int play_in_a_thread(struct end *end, void *unused)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, play, end) ?:
		       pthread_join(thread, NULL);
}

static void a_small_ping_pong_makes_no_system_call(void **state)
{
	pair(.apart = true);
	for (int i = 0; i < DEPTH; i++) {
		receive(a, 0, 0, 8);
		receive(b, 0, 0, 8);
	}
	start_on(a, play_in_a_thread);
	start_on(b, play_in_a_thread);
	assert_int_equal(finish_on(a), 0);
	assert_int_equal(finish_on(b), 0);
	assert_int_equal(a->count, ROUNDS);
	assert_int_equal(b->count, ROUNDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(a_later_write_is_not_overwritten),
		APART(a_later_read_or_atomic_sees_the_message),
		APART(a_later_large_send_is_not_overwritten),
		APART(a_message_lands_before_its_region_goes_and_not_again),
		APART(nothing_lands_once_its_qp_is_destroyed_or_reset),
		APART(a_message_outlives_its_sender_and_an_error),
		APART(shareable_memory_has_a_message_before_any_poll),
		APART(a_message_lands_before_any_news_of_its_qp_and_not_again),
		APART(nothing_lands_in_the_next_owner_of_a_freed_buffer),
		/* Not across a wire, which takes system calls. */
		TEST(a_small_ping_pong_makes_no_system_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
