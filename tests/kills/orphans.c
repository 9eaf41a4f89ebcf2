// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Processes that wait in every way there is, while their daemon is killed. */
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <sys/wait.h>

#include "observe.h"

/* Each of these returns the errno that ended its wait. */

static int wait_for_async_events(struct end *end, void *unused)
{
	struct ibv_async_event event;

	end->count++;
	assert_int_equal(ibv_get_async_event(end->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_DEVICE_FATAL);
	ibv_ack_async_event(&event);
	assert_int_equal(ibv_get_async_event(end->context, &event), -1);
	return errno;
}

static int wait_in_an_event_loop(struct end *end, void *unused)
{
	struct pollfd events = { .fd = end->context->async_fd,
				 .events = POLLIN };

	assert_int_equal(fcntl(events.fd, F_SETFL, O_NONBLOCK), 0);
	end->count++;
	assert_int_equal(poll(&events, 1, -1), 1);
	assert_true(events.revents & POLLIN);
	return wait_for_async_events(end, NULL);
}

static int wait_on_the_channel(struct end *end, void *unused)
{
	struct ibv_cq *cq;
	void *context;

	assert_int_equal(ibv_req_notify_cq(end->recv_cq, 0), 0);
	end->count++;
	assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), -1);
	return errno;
}

static int wait_by_polling(struct end *end, void *unused)
{
	struct ibv_wc wc;
	int count;

	end->count++;
	while (!(count = ibv_poll_cq(end->recv_cq, 1, &wc)))
		usleep(100);
	return -count;
}

static int wait_by_extended_polling(struct end *end, void *unused)
{
	struct ibv_cq_ex *cq = ibv_create_cq_ex(
		end->context, &(struct ibv_cq_init_attr_ex){ .cqe = 1 });
	int err;

	assert_non_null(cq);
	end->count++;
	while ((err = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})) ==
	       ENOENT)
		usleep(100);
	return err;
}

static int wait_for_a_connection(struct end *end, void *unused)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_event *event;

	assert_non_null(channel);
	end->count++;
	assert_int_equal(rdma_get_cm_event(channel, &event), -1);
	return errno;
}

static int give_commands(struct end *end, void *unused)
{
	struct ibv_pd *pd;
	int err = 0;

	end->count++;
	while (!err && (pd = ibv_alloc_pd(end->context)))
		err = ibv_dealloc_pd(pd);
	return err ?: errno;
}

static int keep_writing(struct end *end, void *unused)
{
	struct ibv_wc wc;
	int count;

	do {
		post(end, IBV_WR_RDMA_WRITE, 1, 1000, 100);
		while (!(count = ibv_poll_cq(end->send_cq, 1, &wc)))
			continue;
		end->count++;
	} while (count > 0 && wc.status == IBV_WC_SUCCESS);
	return -count;
}

static void expect_failure_in_a_child(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(ibv_alloc_pd(a->context) ? 0 : errno);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, W_EXITCODE(EIO, 0));
}

static void expect_a_way_out(struct end *end)
{
	assert_int_equal(ibv_destroy_qp(end->qp), EIO);
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", true);
	assert_int_equal(ibv_destroy_qp(end->qp), 0);
	assert_int_equal(ibv_destroy_cq(end->send_cq), 0);
	assert_int_equal(ibv_destroy_cq(end->recv_cq), 0);
	assert_int_equal(ibv_destroy_comp_channel(end->channel), 0);
	assert_int_equal(ibv_dereg_mr(end->mr), 0);
	assert_int_equal(ibv_dealloc_pd(end->pd), 0);
	assert_int_equal(ibv_close_device(end->context), 0);
}

static void every_wait_ends_with_an_error(void **state)
{
	static action_fn *const waits[] = {
		wait_for_async_events,
		wait_in_an_event_loop,
		wait_on_the_channel,
		wait_by_polling,
		wait_by_extended_polling,
		wait_for_a_connection,
		give_commands,
		keep_writing,
	};
	struct end *waiters[ARRAY_SIZE(waits)];
	struct ibv_async_event event;

	a = open_end();
	b = open_end(.apart = true);
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		waiters[i] = open_end(.apart = true);
		connect_ends(waiters[i], add_qp(b));
		start_on(waiters[i], waits[i]);
		while (!waiters[i]->count)
			assert_false(is_readable(waiters[i]->socket, 1));
	}
	/* A message that has arrived must still be given. */
	connect_ends(a, b);
	fill(b, 0, 100, 7);
	receive(a, 1, 0, 100);
	post(b, IBV_WR_SEND, 2, 0, 100);

	assert_int_equal(kill(daemon_pid(), SIGKILL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		assert_int_equal(finish_on(waiters[i]), EIO);

	expect_received(a, 1, 100);
	assert_filled(a, 0, 100, 7);
	assert_int_equal(ibv_get_async_event(a->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_DEVICE_FATAL);
	expect_failure_in_a_child();
	assert_null(ibv_open_device(a->context->device));
	expect_a_way_out(a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(every_wait_ends_with_an_error, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
