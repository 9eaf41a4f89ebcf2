// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What rdma_write_cm_event() and rdma_resolve_addrinfo() write. Both are newer
 * than the librdmacm of these tests, and than the guests' Linux.
 */
#include <poll.h>

#include "raw.h"

enum {
	RESOLVE_IB_SERVICE = 23,
	WRITE_CM_EVENT
};
enum {
	ESTABLISHED = 9,
	ADDRINFO_ERROR = 17,
	USER,
	INTERNAL
};

#define ARGUMENT 0x1122334455667788

static int write_event(uint32_t id, uint32_t type, int status)
{
	struct {
		uint32_t id, reserved, type, status;
		union {
			uint64_t argument;
			struct rdma_ucm_ud_param longest;
		};
	} request = { id, 0, type, status, { ARGUMENT + status } };

	return command(WRITE_CM_EVENT, &request, sizeof(request), 0);
}

static int resolve_service(uint32_t id)
{
	struct {
		uint32_t id, reserved;
		uint64_t number;
		char name[64];
		uint32_t flags, reserved_too;
	} request = { .id = id, .name = "printer", .flags = 2 };

	return command(RESOLVE_IB_SERVICE, &request, sizeof(request), 0);
}

static int has_event(void)
{
	return poll(&(struct pollfd){ .fd = file, .events = POLLIN }, 1, 0);
}

/* Returns the event's argument. */
static uint64_t take_event(uint32_t id, uint32_t type, int status)
{
	struct rdma_ucm_event_resp event = {};
	struct rdma_ucm_get_event request;
	uint64_t argument;

	assert_true(has_event());
	assert_int_equal(ASK(GET_EVENT, request, event), 0);
	assert_int_equal(event.uid, 77);
	assert_int_equal(event.id, id);
	assert_int_equal(event.event, type);
	assert_int_equal((int)event.status, status);
	memcpy(&argument, &event.param, sizeof(argument));
	return argument;
}

static void written_events_come_back_in_order(void **state)
{
	uint32_t first = create(RDMA_PS_TCP), second = create(RDMA_PS_UDP);

	assert_int_equal(write_event(second, USER, -5), 0);
	assert_int_equal(write_event(first, INTERNAL, 0), 0);
	assert_int_equal(write_event(second, USER, 7), 0);
	assert_int_equal(take_event(second, USER, -5), ARGUMENT - 5);
	assert_int_equal(take_event(first, INTERNAL, 0), ARGUMENT);
	assert_int_equal(take_event(second, USER, 7), ARGUMENT + 7);
	assert_false(has_event());
}

/* librdmacm waits for as many acknowledgements as the answer says. */
static void they_are_counted_and_go_with_their_id(void **state)
{
	struct rdma_ucm_destroy_id destroy = { .id = create(RDMA_PS_TCP) };
	uint32_t reported = 0;

	assert_int_equal(write_event(destroy.id, USER, 1), 0);
	assert_int_equal(write_event(destroy.id, USER, 2), 0);
	take_event(destroy.id, USER, 1);
	assert_int_equal(ASK(DESTROY_ID, destroy, reported), 0);
	assert_int_equal(reported, 1);
	assert_false(has_event());
	assert_int_equal(write_event(destroy.id, USER, 3), ENOENT);
}

static void no_other_event_can_be_written(void **state)
{
	assert_int_equal(write_event(create(RDMA_PS_TCP), ESTABLISHED, 0),
			 EINVAL);
	assert_false(has_event());
}

static void no_service_is_registered(void **state)
{
	struct rdma_ucm_bind_ip bind = { .id = create(RDMA_PS_IB),
					 .addr = ip4("127.0.0.1") };
	const char *link = getenv("MFHCA_TEST_LINK");

	assert_int_equal(resolve_service(bind.id), EINVAL);
	assert_int_equal(TELL(BIND_IP, bind), 0);
	if (link && !strcmp(link, "ethernet")) {
		assert_int_equal(resolve_service(bind.id), EOPNOTSUPP);
		return;
	}
	for (int i = 0; i < 2; i++) {
		assert_int_equal(resolve_service(bind.id), 0);
		take_event(bind.id, ADDRINFO_ERROR, -ENOENT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(written_events_come_back_in_order),
		TEST(they_are_counted_and_go_with_their_id),
		TEST(no_other_event_can_be_written),
		TEST(no_service_is_registered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
