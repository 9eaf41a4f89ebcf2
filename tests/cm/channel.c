// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A channel's descriptor, and ids that move between channels or have none. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "fixture.h"

/* Leaves one event on the channel. */
static struct rdma_cm_id *resolve_on(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);
	union address address = local_address(AF_INET);

	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	assert_true(has_event(channel, PATIENCE_MS));
	return id;
}

static void it_is_readable_while_it_has_events(void **state)
{
	struct rdma_cm_id *first, *second;
	struct rdma_cm_event *event;

	assert_ok(fcntl(client_channel->fd, F_SETFL, O_NONBLOCK));
	assert_false(has_event(client_channel, 0));
	assert_errno(rdma_get_cm_event(client_channel, &event), EAGAIN);
	first = resolve_on(client_channel);
	second = resolve_on(client_channel);
	assert_ptr_equal(await(client_channel, ADDR_RESOLVED).id, first);
	assert_ptr_equal(await(client_channel, ADDR_RESOLVED).id, second);
	assert_false(has_event(client_channel, 0));
	assert_errno(rdma_get_cm_event(client_channel, &event), EAGAIN);

	destroy(resolve_on(client_channel));
	assert_false(has_event(client_channel, 0));
}

static void each_event_is_an_edge(void **state)
{
	struct epoll_event ready = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, client_channel->fd, &ready));
	for (int i = 0; i < 3; i++) {
		assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
		resolve_on(client_channel);
		assert_int_equal(epoll_wait(epoll, &ready, 1, PATIENCE_MS), 1);
		assert_int_equal(ready.events, EPOLLIN);
	}
	close(epoll);
}

static atomic_int waiter;

/* Until take_event()'s thread has been asleep for a while. */
static void await_sleep(void)
{
	for (int asleep = 0; asleep < QUIET_MS; usleep(1000)) {
		char path[64], line[256] = "";
		FILE *file;

		snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter);
		file = fopen(path, "r");
		if (!file)
			continue;
		assert_non_null(fgets(line, sizeof(line), file));
		asleep = strstr(line, ") S ") ? asleep + 1 : 0;
		fclose(file);
	}
}

static void *take_event(void *channel)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	waiter = gettid();
	if (rdma_get_cm_event(channel, &event))
		return NULL;
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void a_waiting_thread_holds_up_no_other(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	union address address = local_address(AF_INET);
	pthread_t thread;
	void *result;

	assert_false(pthread_create(&thread, NULL, take_event, client_channel));
	await_sleep();
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	assert_false(pthread_join(thread, &result));
	assert_ptr_equal(result, id);
}

/* As in rping, whose event thread is still waiting when its channel goes. */
static void a_wait_outlasts_the_descriptor(void **state)
{
	/* With no descriptor, the library cannot destroy it. */
	static struct rdma_cm_id *id;
	struct rdma_event_channel *channel = rdma_create_event_channel();
	union address address = neighbour();
	pthread_t thread;
	void *result;

	assert_ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	assert_false(pthread_create(&thread, NULL, take_event, channel));
	await_sleep();
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, 2 * QUIET_MS));
	assert_ok(close(channel->fd));
	assert_false(pthread_join(thread, &result));
	assert_ptr_equal(result, id);
}

static void ignore(int signal)
{
}

static void a_signal_ends_the_wait(void **state)
{
	const struct timeval quiet = { .tv_usec = QUIET_MS * 1000L };
	const struct sigaction action = { .sa_handler = ignore };
	struct rdma_cm_event *event;
	int error;

	assert_ok(sigaction(SIGALRM, &action, NULL));
	assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ quiet, quiet },
			    NULL));
	error = rdma_get_cm_event(client_channel, &event) ? errno : 0;
	assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	assert_int_equal(error, EINTR);
}

static void an_id_moves_with_its_events(void **state)
{
	struct rdma_cm_id *staying = resolve_on(client_channel);
	struct rdma_cm_id *moving = resolve_on(client_channel);

	assert_ok(rdma_migrate_id(moving, server_channel));
	assert_ptr_equal(await(server_channel, ADDR_RESOLVED).id, moving);
	assert_ptr_equal(await(client_channel, ADDR_RESOLVED).id, staying);
	assert_ok(rdma_resolve_route(moving, PATIENCE_MS));
	assert_true(has_event(server_channel, PATIENCE_MS));
	assert_ok(rdma_migrate_id(moving, client_channel));
	assert_false(has_event(server_channel, 0));
	assert_ptr_equal(await(client_channel, ROUTE_RESOLVED).id, moving);
}

static void a_request_may_move_before_it_is_accepted(void **state)
{
	struct rdma_event_channel *own = rdma_create_event_channel();
	struct pair pair = requested_pair(RDMA_PS_TCP);

	assert_ok(rdma_migrate_id(pair.server, own));
	complete_connection(&pair);
	destroy(pair.server);
	rdma_destroy_event_channel(own);
	assert_false(has_event(server_channel, 0));
}

static void *serve_one(void *listener)
{
	struct rdma_cm_id *id;

	return rdma_get_request(listener, &id) || rdma_accept(id, NULL) ? NULL :
									  id;
}

static void synchronous_ids_wait_in_each_call(void **state)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE,
				       .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 },
					 .sq_sig_all = true };
	const char *host = getenv("MFHCA_TEST_ADDRESS");
	struct rdma_cm_id *listener, *client;
	struct rdma_addrinfo *passive, *active;
	pthread_t thread;
	void *server;

	assert_ok(rdma_getaddrinfo(host, "7471", &hints, &passive));
	hints.ai_flags = 0;
	assert_ok(rdma_getaddrinfo(host, "7471", &hints, &active));
	assert_ok(rdma_create_ep(&client, active, NULL, &attr));
	assert_errno(rdma_connect(client, NULL), ECONNREFUSED);
	rdma_destroy_ep(client);

	attr = (struct ibv_qp_init_attr){ .cap = attr.cap, .sq_sig_all = true };
	assert_ok(rdma_create_ep(&listener, passive, NULL, &attr));
	assert_ok(rdma_listen(listener, 0));
	assert_false(pthread_create(&thread, NULL, serve_one, listener));
	assert_ok(rdma_create_ep(&client, active, NULL, &attr));
	assert_ok(rdma_connect(client, NULL));
	assert_false(pthread_join(thread, &server));
	assert_non_null(server);
	assert_carries(client, server);

	rdma_destroy_ep(server);
	assert_ok(rdma_disconnect(client));
	assert_int_equal(client->event->event, RDMA_CM_EVENT_DISCONNECTED);
	rdma_destroy_ep(client);
	rdma_destroy_ep(listener);
	rdma_freeaddrinfo(passive);
	rdma_freeaddrinfo(active);
}

static bool is_refused(int result)
{
	return result && errno == EACCES;
}

static void a_child_can_neither_use_it_nor_take_its_events(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	union address address = local_address(AF_INET);
	struct rdma_cm_event *event;
	int status;

	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	assert_true(has_event(client_channel, PATIENCE_MS));
	if (!fork()) {
		alarm(PATIENCE_MS / 1000);
		_exit(!is_refused(rdma_listen(id, 1)) ||
		      !is_refused(rdma_get_cm_event(client_channel, &event)) ||
		      !is_refused(rdma_get_cm_event(server_channel, &event)) ||
		      rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	}
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
	await(client_channel, ADDR_RESOLVED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_is_readable_while_it_has_events),
		TEST(each_event_is_an_edge),
		TEST(a_waiting_thread_holds_up_no_other),
		TEST(a_wait_outlasts_the_descriptor),
		TEST(a_signal_ends_the_wait),
		TEST(an_id_moves_with_its_events),
		TEST(a_request_may_move_before_it_is_accepted),
		TEST(a_child_can_neither_use_it_nor_take_its_events),
		TEST(synchronous_ids_wait_in_each_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
