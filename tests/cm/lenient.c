// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What embedded mode allows and Linux does not. */
#include "fixture.h"

#define TRIES 10

/* A busy machine may keep us from listening in time, but not always. */
static void a_request_waits_a_little_for_a_listener(void **state)
{
	for (int i = 0; i < TRIES; i++) {
		union address address = with_port(parse_address("127.0.0.1"),
						  htobe16(7471 + i));

		call(address, RDMA_PS_TCP);
		listen_on(address, RDMA_PS_TCP, 0);
		if (has_event(server_channel, 0))
			return;
		await_rejection(client_channel, REJECT_NO_SERVICE);
	}
	fail();
}

static void each_loopback_address_has_ports_of_its_own(void **state)
{
	struct rdma_cm_id *first =
		listen_on(parse_address("127.0.0.1"), RDMA_PS_TCP, 0);
	union address other =
		with_port(parse_address("127.0.0.2"), rdma_get_src_port(first));
	struct rdma_cm_id *second = listen_on(other, RDMA_PS_TCP, 0);

	call(other, RDMA_PS_TCP);
	assert_ptr_equal(await(server_channel, CONNECT_REQUEST).listener,
			 second);
	call(address_of(first), RDMA_PS_TCP);
	assert_ptr_equal(await(server_channel, CONNECT_REQUEST).listener,
			 first);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_waits_a_little_for_a_listener),
		TEST(each_loopback_address_has_ports_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
