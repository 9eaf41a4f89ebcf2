// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Delivery by GID between Ethernet ports, and the headers that arrive. */
#include <arpa/inet.h>
#include <netinet/ip.h>

#include "../support/verbs/fixture.h"

#define LENGTH	      100
#define HOP_LIMIT     9
#define TRAFFIC_CLASS 0x68
/* After the IP header: BTH, DETH, the data and the ICRC. */
#define PAYLOAD	 (12 + 8 + LENGTH + 4)
#define UDP_SIZE 8

enum {
	OWN_V1,
	OWN_V2,
	LOOPBACK_V1,
	LOOPBACK_V2
};

static union ibv_gid gid_of(struct end *end, int index)
{
	union ibv_gid gid;

	assert_int_equal(
		ibv_query_gid(end->context, end->options.port, index, &gid), 0);
	return gid;
}

static void aim(struct end *from, struct end *to, int index, union ibv_gid gid)
{
	struct ibv_qp_attr attr = path_to(from, to);

	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh = (struct ibv_global_route){
		.dgid = gid,
		.sgid_index = index,
		.hop_limit = HOP_LIMIT,
		.traffic_class = TRAFFIC_CLASS,
	};
	attr.timeout = 8;
	attr.retry_cnt = 0;
	bring_up(from, attr, IBV_QPS_RTS);
}

static void join(int index)
{
	aim(a, b, index, gid_of(b, index));
	aim(b, a, index, gid_of(a, index));
}

/* Returns what came before the data, once libibverbs has found the way back. */
static const struct ibv_grh *send_datagram(int index)
{
	struct ibv_ah_attr back;
	union ibv_gid source;
	struct ibv_wc wc;

	open_pair(.type = IBV_QPT_UD);
	join(index);
	receive(b, 1, 0, GRH_SIZE + LENGTH);
	post(a, IBV_WR_SEND, 2, 0, LENGTH);
	expect_sent(a, 2);
	wc = next_completion(b, b->recv_cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(ibv_init_ah_from_wc(b->context, 1, &wc,
					     (struct ibv_grh *)b->memory,
					     &back),
			 0);
	source = gid_of(a, index);
	assert_int_equal(back.grh.sgid_index, index);
	assert_int_equal(back.grh.traffic_class, TRAFFIC_CLASS);
	assert_memory_equal(&back.grh.dgid, &source, sizeof(source));
	return (struct ibv_grh *)b->memory;
}

static void version_1_has_a_grh(void **state)
{
	const struct ibv_grh *grh = send_datagram(LOOPBACK_V1);

	assert_int_equal(grh->next_hdr, 0x1b);
	assert_int_equal(ntohs(grh->paylen), PAYLOAD);
}

static void version_2_has_an_ipv6_header(void **state)
{
	const struct ibv_grh *grh = send_datagram(OWN_V2);

	assert_int_equal(grh->next_hdr, IPPROTO_UDP);
	assert_int_equal(grh->hop_limit, HOP_LIMIT);
	assert_int_equal(ntohs(grh->paylen), UDP_SIZE + PAYLOAD);
}

static void version_2_has_an_ipv4_header(void **state)
{
	const struct iphdr *ip =
		(struct iphdr *)(send_datagram(LOOPBACK_V2) + 1) - 1;
	const uint16_t *words = (const uint16_t *)ip;
	unsigned int sum = 0;

	for (size_t i = 0; i < sizeof(*ip) / sizeof(*words); i++)
		sum += words[i];
	assert_int_equal(sum % 0xffff, 0);
	assert_int_equal(ip->ttl, HOP_LIMIT);
	assert_int_equal(ntohl(ip->daddr), INADDR_LOOPBACK);
	assert_int_equal(ntohs(ip->tot_len), sizeof(*ip) + UDP_SIZE + PAYLOAD);
}

static void a_gid_finds_its_port_on_another_card(void **state)
{
	a = open_end();
	b = open_end(.device = 1, .port = 2);
	join(OWN_V2);
	fill(a, 0, LENGTH, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, LENGTH);
	assert_filled(b, 0, LENGTH, 1);
}

/* Programs for RoCE look for a GID of version 2 that is not link-local. */
static void each_port_has_an_ipv4_gid_that_reaches_it(void **state)
{
	static const char *const addresses[] = { "127.0.0.1", "127.1.0.2",
						 "127.1.1.1", "127.1.1.2" };

	for (int i = 0; i < 4; i++) {
		struct ibv_gid_entry entry;

		a = open_end(.device = i < 2);
		b = open_end(.device = i / 2, .port = i % 2 + 1);
		assert_int_equal(ibv_query_gid_ex(b->context, b->options.port,
						  LOOPBACK_V2, &entry, 0),
				 0);
		assert_int_equal(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
		assert_true(IN6_IS_ADDR_V4MAPPED(entry.gid.raw));
		assert_memory_equal(entry.gid.raw + 12,
				    &(in_addr_t){ inet_addr(addresses[i]) }, 4);
		join(LOOPBACK_V2);
		fill(a, 0, LENGTH, i + 1);
		post(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
		expect_done(a, 1, IBV_WR_RDMA_WRITE, LENGTH);
		assert_filled(b, 0, LENGTH, i + 1);
	}
}

/* Version 1 takes the MAC from the GID, so nobody is asked for it at RTR. */
static void a_gid_that_no_port_has_gets_no_answer(void **state)
{
	union ibv_gid nobody;

	open_pair();
	nobody = gid_of(b, OWN_V1);
	nobody.raw[15] ^= 0x80;
	aim(a, b, OWN_V1, nobody);
	aim(b, a, OWN_V1, gid_of(a, OWN_V1));
	post(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(version_1_has_a_grh),
		TEST(version_2_has_an_ipv6_header),
		TEST(version_2_has_an_ipv4_header),
		TEST(a_gid_finds_its_port_on_another_card),
		TEST(each_port_has_an_ipv4_gid_that_reaches_it),
		TEST(a_gid_that_no_port_has_gets_no_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
