// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Messages that get no answer. It takes over a minute to give up on one. */
#include "fixture.h"

#define GIVE_UP_MS 60000

#define await_timeout(type) \
	await_status(client_channel, RDMA_CM_EVENT_##type, -ETIMEDOUT)

static void unanswered_messages_time_out(void **state)
{
	struct pair connected = connected_pair();
	struct pair lookup = requested_pair(RDMA_PS_UDP);
	union address full =
		address_of(listen_on(local_address(AF_INET), RDMA_PS_TCP, 1));
	struct rdma_cm_id *waiting;

	call(full, RDMA_PS_TCP);
	waiting = call(full, RDMA_PS_TCP);
	assert_ok(rdma_disconnect(connected.client));
	assert_false(has_event(client_channel, GIVE_UP_MS));

	assert_ptr_equal(await_timeout(UNREACHABLE).id, lookup.client);
	assert_ptr_equal(await_timeout(UNREACHABLE).id, waiting);
	assert_ptr_equal(await_timeout(DISCONNECTED).id, connected.client);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unanswered_messages_time_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
