// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Commands as older libraries write them, and as none should. */
#include <sys/mman.h>

#include "raw.h"

#define ADDR_RESOLVED  0
#define ROUTE_RESOLVED 2
#define MULTICAST_JOIN 12

static void await(uint32_t type, uint64_t uid)
{
	struct rdma_ucm_event_resp event = {};
	struct rdma_ucm_get_event request;

	assert_int_equal(ASK(GET_EVENT, request, event), 0);
	assert_int_equal(event.event, type);
	assert_int_equal(event.status, 0);
	assert_int_equal(event.uid, uid);
}

static void the_commands_for_ip_alone_work(void **state)
{
	uint32_t id = create(RDMA_PS_UDP);
	struct sockaddr_in6 local = ip4(getenv("MFHCA_TEST_ADDRESS"));
	struct rdma_ucm_bind_ip bind = { .id = id, .addr = local };
	struct rdma_ucm_resolve_ip resolve = { .id = id,
					       .dst_addr = local,
					       .timeout_ms = 30000 };
	struct rdma_ucm_resolve_route route = { id, 30000 };
	struct rdma_ucm_join_ip_mcast join = { .id = id,
					       .uid = 88,
					       .addr = ip4("239.1.2.3") };
	struct rdma_ucm_query query = { .id = id };
	struct rdma_ucm_destroy_id destroy = { .id = id };
	struct rdma_ucm_query_route_resp found = {};
	uint32_t answer = 0;

	assert_int_equal(TELL(BIND_IP, bind), 0);
	assert_int_equal(ASK(JOIN_IP_MCAST, join, answer), 0);
	await(MULTICAST_JOIN, 88);
	assert_int_equal(TELL(RESOLVE_IP, resolve), 0);
	await(ADDR_RESOLVED, 77);
	assert_int_equal(ASK(QUERY_ROUTE, query, found), 0);
	assert_int_equal(found.num_paths, 0);
	assert_int_equal(found.ib_route[0].pkey, 0xffff);

	assert_int_equal(TELL(RESOLVE_ROUTE, route), 0);
	await(ROUTE_RESOLVED, 77);
	assert_int_equal(ASK(QUERY_ROUTE, query, found), 0);
	assert_int_equal(found.num_paths, 1);
	assert_int_equal(found.port_num, 1);
	assert_int_not_equal(found.node_guid, 0);
	assert_int_not_equal(found.src_addr.sin6_port, 0);
	assert_in_range(found.ib_route[0].mtu, 1, 5);
	assert_true(found.ib_route[0].reversible);

	assert_int_equal(ASK(DESTROY_ID, destroy, answer), 0);
	assert_int_equal(answer, 3);
}

static void malformed_commands_are_refused(void **state)
{
	struct rdma_ucm_cmd_hdr header = { RDMA_USER_CM_CMD_LISTEN, 8, 0 };
	struct rdma_ucm_create_id create_id = { .ps = 0x999 };
	uint32_t id = create(RDMA_PS_TCP), answer;
	struct rdma_ucm_bind bind = { .id = id, .addr_size = 16 };
	struct rdma_ucm_query query = { .id = id, .option = 99 };
	uint16_t too_small;

	assert_int_equal(write(file, &header, 4) < 0 ? errno : 0, EINVAL);
	assert_int_equal(write(file, &header, 8) < 0 ? errno : 0, EINVAL);
	assert_int_equal(command(99, &query, sizeof(query), 0), EINVAL);
	assert_int_equal(TELL(GET_OPTION, query), ENOSYS);
	assert_int_equal(ASK(CREATE_ID, create_id, answer), EINVAL);
	assert_int_equal(ASK(CREATE_ID, create_id, too_small), ENOSPC);
	assert_int_equal(ASK(QUERY, query, answer), ENOSYS);
	query.option = RDMA_USER_CM_QUERY_ADDR;
	assert_int_equal(ASK(QUERY, query, answer), ENOSPC);
	assert_int_equal(TELL(BIND, bind), EINVAL);
	bind.addr.ss_family = AF_INET6;
	assert_int_equal(TELL(BIND, bind), EINVAL);
}

static void memory_out_of_reach_is_refused(void **state)
{
	uint32_t *closed = mmap(NULL, sizeof(*closed), PROT_NONE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rdma_ucm_create_id create_id = { .ps = RDMA_PS_TCP };
	struct rdma_ucm_set_option option = { .id = create(RDMA_PS_TCP),
					      .optval = (uintptr_t)closed,
					      .optlen = 1 };

	assert_ptr_not_equal(closed, MAP_FAILED);
	assert_int_equal(write(file, closed, 16) < 0 ? errno : 0, EFAULT);
	assert_int_equal(ASK(CREATE_ID, create_id, *closed), EFAULT);
	assert_int_equal(TELL(SET_OPTION, option), EFAULT);
	munmap(closed, sizeof(*closed));
}

static void an_id_belongs_to_its_file(void **state)
{
	struct rdma_ucm_listen listen = { .id = create(RDMA_PS_TCP) };
	struct rdma_ucm_migrate_id migrate = { .id = listen.id };
	struct rdma_ucm_destroy_id leave = { .id = 1 << 20 };
	int first = file, null = open("/dev/null", O_RDONLY);
	uint32_t answer;

	assert_int_equal(open_file(state), 0);
	assert_int_equal(TELL(LISTEN, listen), EINVAL);
	migrate.fd = null;
	assert_int_equal(ASK(MIGRATE_ID, migrate, answer), EINVAL);
	close(null);
	assert_int_equal(ASK(MIGRATE_ID, migrate, answer), ENOENT);
	migrate.fd = first;
	assert_int_equal(ASK(MIGRATE_ID, migrate, answer), 0);
	close(first);
	assert_int_equal(TELL(LISTEN, listen), 0);

	listen.id = 1 << 20;
	assert_int_equal(TELL(LISTEN, listen), ENOENT);
	assert_int_equal(ASK(LEAVE_MCAST, leave, answer), ENOENT);
}

/* As when a server is started again straight after it was killed. */
static void closing_a_file_frees_its_ports_at_once(void **state)
{
	struct rdma_ucm_bind_ip bind = { .addr = ip4("0.0.0.0") };

	bind.addr.sin6_port = htons(7471);
	for (int i = 0; i < 100; i++) {
		bind.id = create(RDMA_PS_TCP);
		assert_int_equal(TELL(BIND_IP, bind), 0);
		assert_int_equal(close_file(state) || open_file(state), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_commands_for_ip_alone_work),
		TEST(malformed_commands_are_refused),
		TEST(memory_out_of_reach_is_refused),
		TEST(an_id_belongs_to_its_file),
		TEST(closing_a_file_frees_its_ports_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
