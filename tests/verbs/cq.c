// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion queues: order, overrun, resizing and events. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "../support/verbs/looped.h"
#include "../support/verbs/fixture.h"

/* Adds a completion to the send CQ, and waits until it is there. */
static void complete(struct end *end, uint64_t id)
{
	post(end, IBV_WR_RDMA_WRITE, id, 0, 0);
	query(end);
}

static void expect_completed(struct end *end, uint64_t id)
{
	expect_done(end, id, IBV_WR_RDMA_WRITE, 0);
}

static void arm(struct ibv_cq *cq, bool solicited_only)
{
	assert_int_equal(ibv_req_notify_cq(cq, solicited_only), 0);
}

static void read_cq_event(struct ibv_cq *cq)
{
	struct ibv_cq *named;
	void *context;

	assert_true(is_readable(cq->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(cq->channel, &named, &context), 0);
	assert_ptr_equal(named, cq);
	assert_ptr_equal(context, a);
}

static void expect_cq_event(struct ibv_cq *cq)
{
	read_cq_event(cq);
	ibv_ack_cq_events(cq, 1);
}

static void expect_no_cq_event(void)
{
	assert_false(is_readable(a->channel->fd, QUIET_MS));
}

static void a_cq_holds_what_it_says_and_overruns_after(void **state)
{
	struct ibv_wc wc[DEPTH];
	unsigned int events;
	int size;

	pair(.cqe = 3);
	size = a->send_cq->cqe;
	assert_in_range(size, 3, DEPTH - 1);
	for (int i = 0; i < size; i++)
		complete(a, i);
	expect_no_event(a);
	assert_int_equal(ibv_poll_cq(a->send_cq, 0, wc), 0);
	assert_int_equal(ibv_poll_cq(a->send_cq, DEPTH, wc), size);
	for (int i = 0; i < size; i++)
		assert_int_equal(wc[i].wr_id, i);

	for (int i = 0; i <= size; i++)
		complete(a, i);
	/* The QP that lost a completion goes too. The order is not defined. */
	events = 1U << next_event(a);
	events |= 1U << next_event(a);
	assert_int_equal(events,
			 1U << IBV_EVENT_CQ_ERR | 1U << IBV_EVENT_QP_FATAL);
	expect_state(a, IBV_QPS_ERR);
}

static void destroying_a_qp_removes_its_completions_alone(void **state)
{
	struct end *doomed;

	pair(.cqe = 7);
	for (int position = 0; position < 8; position++) {
		doomed = add_qp(a);
		connect_ends(doomed, add_qp(b));
		for (int i = 0; i < 7; i++)
			complete(i % 3 == 1 ? a : doomed, i);
		destroy_qp(doomed);
		for (int i = 7; i < 12; i++)
			complete(a, i);
		for (int i = 1; i < 12; i += i < 7 ? 3 : 1)
			expect_completed(a, i);
		complete(a, 12);
		expect_completed(a, 12);
	}
	expect_no_event(a);
}

static void resizing_keeps_order_at_every_position(void **state)
{
	uint64_t posted = 0, polled = 0;

	pair(.cqe = 7);
	for (int round = 0; round < 48; round++) {
		int size = (int[]){ 3, 20, 7 }[round % 3];

		while (posted < polled + 3)
			complete(a, posted++);
		assert_int_equal(ibv_resize_cq(a->send_cq, 2), EINVAL);
		assert_int_equal(ibv_resize_cq(a->send_cq, size), 0);
		assert_in_range(a->send_cq->cqe, size, 2 * size);
		for (int i = 3; i < size && i < 7; i++)
			complete(a, posted++);
		while (polled < posted - 2)
			expect_completed(a, polled++);
	}
	expect_no_event(a);
}

#define STREAM 5000

static int stream(struct end *end, void *unused)
{
	for (uint64_t n = 0; n < STREAM && !end->stop; n++) {
		*(uint64_t *)end->memory = n;
		post(end, IBV_WR_SEND, n, 0, 8);
		expect_sent(end, n);
	}
	return 0;
}

static void resizing_loses_nothing_while_a_peer_sends(void **state)
{
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	for (uint64_t n = 0; n < DEPTH; n++)
		receive(a, n, n * 8, 8);
	start_on(b, stream);
	for (uint64_t n = 0; n < STREAM; n++) {
		expect_received(a, n, 8);
		assert_int_equal(((uint64_t *)a->memory)[n % DEPTH], n);
		receive(a, n + DEPTH, n % DEPTH * 8, 8);
		if (n % 11 == 0)
			assert_int_equal(ibv_resize_cq(a->recv_cq,
						       n % 2 ? DEPTH : 500),
					 0);
	}
	finish_on(b);
}

static void each_arm_gives_one_event(void **state)
{
	pair();
	expect_traffic(b);
	expect_no_cq_event();
	for (int round = 0; round < 9; round++) {
		arm(a->recv_cq, false);
		arm(a->recv_cq, false);
		expect_no_cq_event();
		receive(a, 1, 0, 8);
		post(b, IBV_WR_SEND, 2, 0, 8);
		expect_cq_event(a->recv_cq);
		expect_received(a, 1, 8);
		expect_sent(b, 2);
		expect_traffic(b);
		expect_no_cq_event();
	}
}

static void a_completion_between_poll_and_arm_is_not_missed(void **state)
{
	pair();
	for (int round = 0; round < 9; round++) {
		complete(a, round);
		arm(a->send_cq, false);
		expect_cq_event(a->send_cq);
		expect_completed(a, round);
	}
}

static void an_arm_before_the_poll_repeats_no_event(void **state)
{
	pair();
	arm(a->send_cq, false);
	for (int round = 0; round < 9; round++) {
		complete(a, round);
		expect_cq_event(a->send_cq);
		arm(a->send_cq, false);
		expect_no_cq_event();
		expect_completed(a, round);
	}

	/* An entry that has come since the event is news. */
	complete(a, 1);
	expect_cq_event(a->send_cq);
	complete(a, 2);
	arm(a->send_cq, false);
	expect_cq_event(a->send_cq);

	/* So is one that a poll has left behind. */
	expect_completed(a, 1);
	arm(a->send_cq, false);
	expect_cq_event(a->send_cq);
}

#define CROWD 12

/* Each has a CQ of its own on a's channel, and talks to itself. */
static struct ibv_qp *crowd[CROWD];

static void open_crowd_member(int i)
{
	crowd[i] = open_looped_qp(4);
}

static void *close_crowd_member(void *qp)
{
	struct ibv_cq *cq = ((struct ibv_qp *)qp)->send_cq;

	return ibv_destroy_qp(qp) || ibv_destroy_cq(cq) ? qp : NULL;
}

static void raise_event(struct ibv_qp *qp)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED };
	struct ibv_wc wc;

	arm(qp->send_cq, false);
	assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		sched_yield();
}

static void events_come_in_the_order_of_their_completions(void **state)
{
	a = open_end();
	for (int i = 0; i < CROWD; i++)
		open_crowd_member(i);
	for (int round = 0; round < 40; round++) {
		const int stride = (int[]){ 11, 5, 7, 1 }[round % 4];

		for (int i = 0; i < CROWD; i++)
			raise_event(crowd[i * stride % CROWD]);
		for (int i = 0; i < CROWD; i++)
			expect_cq_event(crowd[i * stride % CROWD]->send_cq);
	}
	for (int i = 0; i < CROWD; i++)
		assert_null(close_crowd_member(crowd[i]));
}

static void destroying_a_cq_hides_no_other_event(void **state)
{
	a = open_end();
	assert_int_equal(fcntl(a->channel->fd, F_SETFL, O_NONBLOCK), 0);
	for (int i = 1; i < 3; i++)
		open_crowd_member(i);
	/* The doomed CQ's event is first, in the middle, last, or has been
	 * read. */
	for (int round = 0; round < 120; round++) {
		const int place = round % 4;
		pthread_t thread;
		void *failed;

		open_crowd_member(0);
		if (place == 3) {
			raise_event(crowd[0]);
			expect_cq_event(crowd[0]->send_cq);
		}
		for (int i = 0; i < 3; i++) {
			if (i == place)
				raise_event(crowd[0]);
			if (i < 2)
				raise_event(crowd[i + 1]);
		}
		assert_true(is_readable(a->channel->fd, PATIENCE_MS));
		assert_int_equal(pthread_create(&thread, NULL,
						close_crowd_member, crowd[0]),
				 0);
		/* If the doomed one came first, the rest may be on their way.
		 */
		while (pthread_tryjoin_np(thread, &failed)) {
			assert_true(!place || is_readable(a->channel->fd, 0));
			sched_yield();
		}
		assert_null(failed);
		expect_cq_event(crowd[1]->send_cq);
		expect_cq_event(crowd[2]->send_cq);
		assert_false(is_readable(a->channel->fd, 0));
	}
	for (int i = 1; i < 3; i++)
		assert_null(close_crowd_member(crowd[i]));
}

static struct ibv_cq *take_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	assert_int_equal(ibv_get_cq_event(a->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	return cq;
}

static void an_event_that_poll_has_shown_can_be_read_during_a_destroy(
	void **state)
{
	a = open_end();
	assert_int_equal(fcntl(a->channel->fd, F_SETFL, O_NONBLOCK), 0);
	open_crowd_member(1);
	for (int round = 0; round < 200; round++) {
		struct ibv_cq *doomed;
		pthread_t thread;
		void *failed;

		open_crowd_member(0);
		doomed = crowd[0]->send_cq;
		raise_event(crowd[1]);
		raise_event(crowd[0]);
		assert_true(is_readable(a->channel->fd, PATIENCE_MS));
		assert_int_equal(pthread_create(&thread, NULL,
						close_crowd_member, crowd[0]),
				 0);
		for (double until = now_ms() + round / 500.; now_ms() < until;)
			sched_yield();
		if (take_cq_event() == doomed)
			assert_ptr_equal(take_cq_event(), crowd[1]->send_cq);
		assert_int_equal(pthread_join(thread, &failed), 0);
		assert_null(failed);
		assert_false(is_readable(a->channel->fd, 0));
	}
	assert_null(close_crowd_member(crowd[1]));
}

static void a_solicited_arm_waits_for_the_bit_or_an_error(void **state)
{
	struct work work;

	pair();
	for (int i = 0; i < 2; i++) {
		enum ibv_wr_opcode opcode = i ? IBV_WR_RDMA_WRITE_WITH_IMM :
						IBV_WR_SEND;

		arm(a->recv_cq, true);
		expect_traffic(b);
		expect_no_cq_event();
		work = work_for(b, opcode, 1, 0, 8);
		work.wr.send_flags = IBV_SEND_SOLICITED;
		receive(a, 2, 0, 8);
		post_work(b, work);
		expect_cq_event(a->recv_cq);
		expect_arrival(a, 2, opcode, 8, 0);
	}
	arm(a->recv_cq, true);
	receive(a, 3, 0, 8);
	move_to(a, IBV_QPS_ERR);
	expect_cq_event(a->recv_cq);
}

static void an_arm_for_all_outranks_one_for_solicited(void **state)
{
	pair();
	for (int first = 0; first < 2; first++) {
		arm(a->recv_cq, first);
		arm(a->recv_cq, !first);
		expect_traffic(b);
		expect_cq_event(a->recv_cq);
	}
}

static void unread_events_of_a_destroyed_cq_vanish(void **state)
{
	struct ibv_cq *named;
	void *context;

	pair();
	arm(a->recv_cq, false);
	expect_traffic(b);
	assert_true(is_readable(a->channel->fd, PATIENCE_MS));
	arm(a->send_cq, false);
	expect_traffic(a);
	destroy_qp(a);
	assert_int_equal(ibv_destroy_cq(a->recv_cq), 0);
	a->recv_cq = a->send_cq;

	expect_cq_event(a->send_cq);
	assert_int_equal(fcntl(a->channel->fd, F_SETFL, O_NONBLOCK), 0);
	assert_int_equal(ibv_get_cq_event(a->channel, &named, &context), -1);
	assert_int_equal(errno, EAGAIN);
}

static void unread_events_of_a_destroyed_qp_vanish(void **state)
{
	pair(.srq = true);
	move_to(a, IBV_QPS_ERR);
	assert_true(is_readable(a->context->async_fd, PATIENCE_MS));
	destroy_qp(a);
	expect_no_event(a);
}

static void *acknowledge_late(void *event)
{
	usleep(QUIET_MS * 1000);
	a->count++;
	if (event)
		ibv_ack_async_event(event);
	else
		ibv_ack_cq_events(a->recv_cq, 1);
	return NULL;
}

static void destroying_waits_until_events_are_acknowledged(void **state)
{
	struct ibv_async_event event;
	pthread_t thread;

	pair(.srq = true);
	arm(a->recv_cq, false);
	expect_traffic(b);
	read_cq_event(a->recv_cq);
	move_to(a, IBV_QPS_ERR);
	assert_true(is_readable(a->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(a->context, &event), 0);

	assert_int_equal(
		pthread_create(&thread, NULL, acknowledge_late, &event), 0);
	destroy_qp(a);
	assert_int_equal(a->count, 1);
	pthread_join(thread, NULL);

	assert_int_equal(pthread_create(&thread, NULL, acknowledge_late, NULL),
			 0);
	assert_int_equal(ibv_destroy_cq(a->recv_cq), 0);
	assert_int_equal(a->count, 2);
	pthread_join(thread, NULL);
	a->recv_cq = a->send_cq;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cq_holds_what_it_says_and_overruns_after),
		TEST(destroying_a_qp_removes_its_completions_alone),
		TEST(resizing_keeps_order_at_every_position),
		APART(resizing_loses_nothing_while_a_peer_sends),
		ALSO_APART(each_arm_gives_one_event),
		TEST(a_completion_between_poll_and_arm_is_not_missed),
		ALSO_APART(a_solicited_arm_waits_for_the_bit_or_an_error),
		TEST(an_arm_before_the_poll_repeats_no_event),
		TEST(events_come_in_the_order_of_their_completions),
		TEST(destroying_a_cq_hides_no_other_event),
		TEST(an_event_that_poll_has_shown_can_be_read_during_a_destroy),
		TEST(an_arm_for_all_outranks_one_for_solicited),
		TEST(unread_events_of_a_destroyed_cq_vanish),
		TEST(unread_events_of_a_destroyed_qp_vanish),
		TEST(destroying_waits_until_events_are_acknowledged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
