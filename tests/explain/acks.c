// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A destroy that waits for the program to acknowledge an event. */
#include <pthread.h>

#include "provoke.h"

static void *destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq) ? NULL : cq;
}

static void *destroy_own_qp(void *qp)
{
	return ibv_destroy_qp(qp) ? NULL : qp;
}

static pthread_t start(void *(*destroy)(void *), void *object)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, destroy, object), 0);
	return thread;
}

static void expect_destroyed(pthread_t thread)
{
	void *result;

	assert_int_equal(pthread_join(thread, &result), 0);
	assert_non_null(result);
}

static void a_completion_event(void **state)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					 .cap = { 1, 1, 1, 1, 0 } };
	struct ibv_cq *cq;
	pthread_t thread;
	void *context;

	a = open_end();
	cq = ibv_create_cq(a->context, 4, NULL, a->channel, 0);
	init.send_cq = init.recv_cq = cq;
	adopt_qp(a, ibv_create_qp(a->pd, &init));
	assert_int_equal(ibv_req_notify_cq(cq, 0), 0);
	bring_up(a, path_to(a, a), IBV_QPS_RTS);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, sge_at(a, 8, 8)));
	assert_int_equal(ibv_get_cq_event(a->channel, &cq, &context), 0);
	destroy_qp(a);

	thread = start(destroy_cq, cq);
	await_line();
	expect_line(
		a,
		"ibv_destroy_cq: CQ 0x* has waited for 2 seconds: the program got 1 of its events, and has yet to acknowledge 1 with ibv_ack_cq_events");
	ibv_ack_cq_events(cq, 1);
	expect_destroyed(thread);
}

/* Gives the event of a QP that takes a message in RTR, and its destroyer. */
static pthread_t destroy_with_event(struct ibv_async_event *event)
{
	struct ibv_qp *qp;

	open_pair();
	bring_up(a, path_to(a, b), IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTR);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, sge_at(b, 0, 8)));
	assert_true(is_readable(b->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(b->context, event), 0);
	qp = b->qp;
	b->qp = NULL;
	return start(destroy_own_qp, qp);
}

static void an_asynchronous_event(void **state)
{
	struct ibv_async_event event;
	const pthread_t thread = destroy_with_event(&event);

	await_line();
	expect_line(
		b,
		"ibv_destroy_qp: QP %#x has waited for 2 seconds: * acknowledge 1 with ibv_ack_async_event",
		b->qpn);
	ibv_ack_async_event(&event);
	expect_destroyed(thread);
}

static void a_short_wait_gets_no_line(void **state)
{
	struct ibv_async_event event;
	const pthread_t thread = destroy_with_event(&event);

	usleep(QUIET_MS * 1000);
	ibv_ack_async_event(&event);
	expect_destroyed(thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_completion_event),
		HEARD(an_asynchronous_event),
		HEARD(a_short_wait_gets_no_line),
	};

	return RUN_HEARD(tests);
}
