// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An Ethernet port has QP1 alone, and addresses by GID. */
#include <arpa/inet.h>

#include "fixture.h"

/* Of each port: RoCE v2, with the link-local address. */
#define GID_INDEX 1

static void there_is_no_subnet_to_manage(void **state)
{
	assert_fails(try_register(near, agent_for(LID_ROUTED, 0)),
		     EPROTONOSUPPORT);
	assert_fails(open("/dev/infiniband/issm0", O_RDWR), ENOENT);
}

static void read_gid(int card, uint8_t *gid)
{
	assert_int_equal(inet_pton(AF_INET6, port_file(card, "gids/1"), gid),
			 1);
}

static void a_mad_goes_by_gid_and_its_header_leads_back(void **state)
{
	struct packet packet = request_to(0, VENDOR, GET);
	uint8_t near_gid[sizeof(packet.hdr.gid)];

	add_agent(near, agent_for(VENDOR, 0));
	add_agent(far, agent_for(VENDOR, GET));
	assert_fails(write(near, &packet, HEADER_SIZE + MAD_SIZE), EINVAL);
	packet.hdr.grh_present = packet.hdr.hop_limit = 1;
	packet.hdr.gid_index = 100;
	assert_fails(write(near, &packet, HEADER_SIZE + MAD_SIZE), ENODATA);

	packet.hdr.gid_index = GID_INDEX;
	read_gid(1, packet.hdr.gid);
	put(near, &packet, MAD_SIZE);
	packet = take(far, MAD_SIZE);
	read_gid(0, near_gid);
	assert_true(packet.hdr.grh_present);
	assert_int_equal(packet.hdr.gid_index, GID_INDEX);
	assert_memory_equal(packet.hdr.gid, near_gid, sizeof(near_gid));
	respond(far, packet, MAD_SIZE);
	assert_int_equal(take(near, MAD_SIZE).tid, packet.tid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(there_is_no_subnet_to_manage),
		TEST(a_mad_goes_by_gid_and_its_header_leads_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
