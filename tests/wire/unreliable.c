// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * UC and UD on a lossy wire. A message may be lost, repeated or late, but one
 * that arrives is whole.
 */
#include "../support/verbs/fixture.h"

#define MESSAGES 600
#define RECEIVES (2 * MESSAGES)
#define SLOT	 4096
#define BURST	 10
#define LAST	 MESSAGES

static size_t length_of(uint32_t number)
{
	return 1 + number * 37 %
			   (a->options.type == IBV_QPT_UD ? PATH_MTU :
							    3 * PATH_MTU);
}

static void send_numbered(uint32_t number, uint32_t qpn)
{
	struct work work = work_for(a, IBV_WR_SEND_WITH_IMM, number,
				    number % 251, length_of(number));

	work.wr.wr.ud.remote_qpn = qpn;
	work.wr.imm_data = number;
	work.wr.send_flags = number % BURST ? 0 : IBV_SEND_SIGNALED;
	post_work(a, work);
	if (work.wr.send_flags)
		expect_done(a, number, IBV_WR_SEND_WITH_IMM, 0);
}

static uint32_t check_arrival(uint64_t slot)
{
	const size_t skip = a->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	const struct ibv_wc wc = next_completion(b, b->recv_cq);

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, slot);
	assert_in_range(wc.imm_data, 0, LAST);
	assert_int_equal(wc.byte_len, skip + length_of(wc.imm_data));
	assert_filled(b, slot * SLOT + skip, length_of(wc.imm_data),
		      wc.imm_data);
	return wc.imm_data;
}

#define connect_as(kind) \
	pair(.type = (kind), .depth = RECEIVES, .size = RECEIVES * SLOT)

static void check_messages(uint32_t qpn)
{
	bool has_arrived[MESSAGES] = {};
	unsigned int arrivals = 0;

	fill(a, 0, SLOT, 0);
	for (uint64_t slot = 0; slot < RECEIVES; slot++)
		receive(b, slot, slot * SLOT, SLOT);
	for (uint32_t number = 0; number < MESSAGES; number++)
		send_numbered(number, qpn);
	/* So many that one arrives. */
	for (int i = 0; i < BURST; i++)
		send_numbered(LAST, qpn);

	for (uint32_t slot = 0, number; (number = check_arrival(slot)) != LAST;
	     slot++) {
		arrivals += !has_arrived[number];
		has_arrived[number] = true;
	}
	/* A fault costs no more than the messages that it touches. */
	assert_in_range(arrivals, MESSAGES * 8 / 10, MESSAGES - 1);
	expect_state(b, IBV_QPS_RTS);
}

static void a_uc_message_arrives_whole_or_not_at_all(void **state)
{
	connect_as(IBV_QPT_UC);
	check_messages(b->qpn);
}

static void a_datagram_arrives_whole_or_not_at_all(void **state)
{
	connect_as(IBV_QPT_UD);
	check_messages(b->qpn);
}

static int attach(struct end *end, void *group)
{
	return ibv_attach_mcast(end->qp, group, 0);
}

static int detach(struct end *end, void *group)
{
	return ibv_detach_mcast(end->qp, group, 0);
}

static void a_groups_datagram_arrives_whole_or_not_at_all(void **state)
{
	struct ibv_qp_attr attr;
	union ibv_gid group;

	connect_as(IBV_QPT_UD);
	attr = path_to(a, b);
	attr.ah_attr.grh.dgid = group = group_for(a);
	bring_up(a, attr, IBV_QPS_RTS);
	assert_int_equal(ON(b, attach, group), 0);
	check_messages(MULTICAST_QPN);
	assert_int_equal(ON(b, detach, group), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(a_uc_message_arrives_whole_or_not_at_all),
		APART(a_datagram_arrives_whole_or_not_at_all),
		APART(a_groups_datagram_arrives_whole_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
