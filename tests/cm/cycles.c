// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Many connections, one after the other. MFHCA_TEST_CYCLES says how many. */
#include <dirent.h>

#include "fixture.h"

#define CYCLES		5000
#define CHECKED_CYCLES	40
#define OBJECTS_AT_ONCE 16

/* A new verbs object gets a handle that is free, and so shows what is left. */
static uint32_t next_handle(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	uint32_t handle;

	assert_non_null(pd);
	handle = pd->handle;
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	return handle;
}

static int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	assert_non_null(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* TIMEWAIT_EXIT may follow at any time, and is taken back with its id. */
static void hang_up(struct pair *pair)
{
	assert_ok(rdma_disconnect(pair->client));
	await(server_channel, DISCONNECTED);
	assert_ok(rdma_disconnect(pair->server));
	await(client_channel, DISCONNECTED);
	destroy(pair->client);
	destroy(pair->server);
}

static void cycle(struct rdma_cm_id *listener, struct ibv_mr *mr)
{
	struct pair pair = { .listener = listener,
			     .client =
				     call(address_of(listener), RDMA_PS_TCP) };
	uint64_t *words = mr->addr;

	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	complete_connection(&pair);

	words[0]++;
	assert_ok(rdma_post_write(pair.client, NULL, words, sizeof(*words), mr,
				  0, (uintptr_t)&words[1], mr->rkey));
	assert_int_equal(await_completion(pair.client->send_cq).status, 0);
	assert_int_equal(words[1], words[0]);
	hang_up(&pair);
}

static void cycles_leave_nothing_behind(void **state)
{
	const char *wanted = getenv("MFHCA_TEST_CYCLES");
	long cycles = wanted ? strtol(wanted, NULL, 10) : CYCLES;
	struct rdma_cm_id *listener =
		listen_on(local_address(AF_INET), RDMA_PS_TCP, 1);
	uint64_t words[2] = {};
	struct ibv_mr *mr = rdma_reg_write(listener, words, sizeof(words));
	int descriptors = count_descriptors();

	assert_non_null(mr);
	for (long i = 0; i < cycles; i++)
		cycle(listener, mr);
	assert_int_equal(count_descriptors(), descriptors);
	assert_in_range(next_handle(listener->verbs), 0, OBJECTS_AT_ONCE);
	assert_ok(rdma_dereg_mr(mr));
}

static void each_connection_of_many_carries_messages(void **state)
{
	struct pair pair = { .listener = listen_on(server_address(),
						   RDMA_PS_TCP, 1) };

	for (int i = 0; i < CHECKED_CYCLES; i++) {
		pair.client = call(address_of(pair.listener), RDMA_PS_TCP);
		pair.server = await(server_channel, CONNECT_REQUEST).id;
		add_qp(pair.server);
		complete_connection(&pair);
		assert_carries(pair.client, pair.server);
		assert_carries(pair.server, pair.client);
		hang_up(&pair);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cycles_leave_nothing_behind),
		TEST(each_connection_of_many_carries_messages),
	};

	/* It counts what one process holds of both ends. */
	if (on_wire)
		cmocka_set_skip_filter("cycles_leave_nothing_behind");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
