// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The ways in which a connection ends. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fixture.h"

static void either_end_may_disconnect(void **state)
{
	struct pair pairs[] = { connected_pair(), connected_pair() };

	for (int i = 0; i < 2; i++) {
		struct rdma_cm_id *first = i ? pairs[i].server :
					       pairs[i].client;
		struct rdma_cm_id *second = i ? pairs[i].client :
						pairs[i].server;

		assert_ok(rdma_disconnect(first));
		assert_ptr_equal(await(second->channel, DISCONNECTED).id,
				 second);
		assert_int_equal(query_qp(second).qp_state, IBV_QPS_RTS);
		/* Not until the peer has answered. */
		assert_false(has_event(first->channel, QUIET_MS));
		assert_ok(rdma_disconnect(second));
		assert_ptr_equal(await(first->channel, DISCONNECTED).id, first);
		await(first->channel, TIMEWAIT_EXIT);
		await(second->channel, TIMEWAIT_EXIT);
		assert_ok(rdma_disconnect(first));
	}
	assert_false(has_event(client_channel, QUIET_MS));
	assert_false(has_event(server_channel, 0));
}

static void both_at_once_hear_of_it_once(void **state)
{
	struct pair pair = connected_pair();

	assert_ok(rdma_disconnect(pair.client));
	assert_ok(rdma_disconnect(pair.server));
	await(client_channel, DISCONNECTED);
	await(server_channel, DISCONNECTED);
	assert_ok(rdma_disconnect(pair.client));
	assert_ok(rdma_disconnect(pair.server));
	await(client_channel, TIMEWAIT_EXIT);
	await(server_channel, TIMEWAIT_EXIT);
}

static void destroying_disconnects(void **state)
{
	struct pair pair = connected_pair();

	destroy(pair.client);
	await(server_channel, DISCONNECTED);
	assert_ok(rdma_disconnect(pair.server));
	await(server_channel, TIMEWAIT_EXIT);
}

static void destroying_answers_a_disconnect(void **state)
{
	struct pair pair = connected_pair();

	assert_ok(rdma_disconnect(pair.client));
	await(server_channel, DISCONNECTED);
	destroy(pair.server);
	await(client_channel, DISCONNECTED);
}

static void an_established_id_takes_no_other_step(void **state)
{
	struct pair pair = connected_pair();

	assert_errno(rdma_connect(pair.client, NULL), EINVAL);
	assert_errno(rdma_reject(pair.server, NULL, 0), EINVAL);
	assert_errno(rdma_listen(pair.server, 0), EINVAL);
	assert_errno(bind_to(pair.server, server_address()), EINVAL);
	assert_carries(pair.client, pair.server);
}

/* In a process of its own, with a synchronous id. */
static int connect_and_wait(const char *port)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *found;
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 } };
	const char *host = getenv(on_wire ? "MFHCA_TEST_FAR_ADDRESS" :
					    "MFHCA_TEST_ADDRESS");
	struct rdma_cm_id *id;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return rdma_getaddrinfo(host, port, &hints, &found) ||
	       rdma_create_ep(&id, found, NULL, &attr) ||
	       rdma_connect(id, NULL) || pause();
}

static void a_dead_peer_disconnects(void **state)
{
	struct rdma_cm_id *listener =
		listen_on(server_address(), RDMA_PS_TCP, 0);
	struct rdma_cm_id *server;
	char port[8];
	pid_t child;

	snprintf(port, sizeof(port), "%d",
		 be16toh(rdma_get_src_port(listener)));
	child = fork();
	if (!child)
		_exit(execl("/proc/self/exe", "peer", port, NULL));
	server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(server);
	assert_ok(rdma_accept(server, NULL));
	await(server_channel, ESTABLISHED);

	assert_ok(kill(child, SIGKILL));
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_ptr_equal(await(server_channel, DISCONNECTED).id, server);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(either_end_may_disconnect),
		TEST(both_at_once_hear_of_it_once),
		TEST(destroying_disconnects),
		TEST(destroying_answers_a_disconnect),
		TEST(an_established_id_takes_no_other_step),
		TEST(a_dead_peer_disconnects),
	};

	if (argc == 2)
		return connect_and_wait(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
