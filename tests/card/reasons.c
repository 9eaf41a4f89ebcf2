// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The explanations that verbs cannot provoke, as a provider is in the way. */
#include "cx_host.h"

#define NOWHERE	      0x1000
#define NS_PER_SECOND 1000000000ULL

static int open_and_listen(void **state)
{
	open_connectx();
	rig_listen();
	return 0;
}

static void post_datagram(void)
{
	struct mfhca_datagram_seg to = { .av = rig_av(),
					 .qpn = mfhca_to_be32(QPN) };

	post(&a, MFHCA_WQE_SEND, &to, sizeof(to));
}

static void a_wqe_can_be_malformed(void **state)
{
	post(&a, MFHCA_WQE_WRITE, a.data, 0);
	expect_said(
		"card 0: QP 0x42: request 1, a WRITE, fails with loc_qp_op_err: its WQE is malformed\n");
}

static void a_transport_can_lack_an_operation(void **state)
{
	a.qp->config.transport = MFHCA_UC;
	post(&a, MFHCA_WQE_READ, a.data, sizeof(struct mfhca_remote_seg));
	expect_said(
		"*a READ, fails with loc_qp_op_err: this UC QP cannot send one\n");
}

static void a_packet_can_be_too_short(void **state)
{
	struct mfhca_data_seg seg = data_seg(a.key, bus(a.data), 3);

	a.qp->config.transport = MFHCA_MLX;
	post(&a, MFHCA_WQE_SEND, &seg, sizeof(seg));
	expect_said(
		"*fails with loc_len_err: a packet of 3 bytes cannot be a MAD\n");
}

static void a_receive_ring_can_be_out_of_reach(void **state)
{
	post_receive(&b, data_seg(b.key, bus(b.data), 8));
	b.qp->config.rq.pages.bus = NOWHERE;
	post(&a, MFHCA_WQE_SEND, a.data, 0);
	expect_said(
		"card 1: *its receive fails with loc_qp_op_err: the responder's ring is out of reach\n"
		"card 0: *rem_op_err: the responder's ring is out of reach\n");
}

static void a_cq_can_be_out_of_reach(void **state)
{
	a.cq->ring.pages.bus = NOWHERE;
	post_write(b.key, bus(b.data), 8);
	expect_said(
		"card 0: CQ 0x3: fails, as its ring is out of reach\n"
		"card 0: QP 0x42: moves to ERR, as its CQ 0x3 has failed and lost a completion\n");
}

static void ethernet_needs_a_grh(void **state)
{
	rig_use_datagrams();
	a.card->state->ports[0].is_ethernet = true;
	post_datagram();
	expect_said("*is dropped: an address on Ethernet needs a GRH\n");
}

static void a_stopped_process_can_cost_a_datagram(void **state)
{
	rig_use_datagrams();
	assert_true(lock_try(&b.qp->responder.lock, 9));
	post_datagram();
	while (a.qp->requester.deadline)
		retry(&a);
	expect_said(
		"*is dropped: a stopped process is holding up the responder\n");
}

static void lines_that_were_left_out_are_counted(void **state)
{
	struct card_client *client = client_of(a.card, 0);

	client->paid_until = card_now() + 3600 * NS_PER_SECOND;
	for (int i = 0; i < 3; i++)
		card_log(a.card, 0, CARD_EXPLAIN, "early");
	expect_said(
		"from here on, one line a second; --log FILE keeps them all\n");
	client->paid_until = 0;
	card_log(a.card, 0, CARD_EXPLAIN, "late");
	expect_said("3 lines were left out\nlate\n");
}

#define SAID(test) \
	cmocka_unit_test_setup_teardown(test, open_and_listen, rig_close)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SAID(a_wqe_can_be_malformed),
		SAID(a_transport_can_lack_an_operation),
		SAID(a_packet_can_be_too_short),
		SAID(a_receive_ring_can_be_out_of_reach),
		SAID(a_cq_can_be_out_of_reach),
		SAID(ethernet_needs_a_grh),
		SAID(a_stopped_process_can_cost_a_datagram),
		SAID(lines_that_were_left_out_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
