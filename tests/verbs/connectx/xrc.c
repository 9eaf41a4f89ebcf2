// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* XRC: a is the initiator, and b the target with an SRQ of its own. */
#include <fcntl.h>

#include "../../support/verbs/fixture.h"

static char domain[] = "/tmp/xrcd-XXXXXX";

#define xrc_pair(...) pair(.type = IBV_QPT_XRC_SEND, __VA_ARGS__)

/* Of this end, only the SRQ and its domain are of use. */
static struct end *open_neighbour(const char *xrcd)
{
	return open_end(.type = IBV_QPT_XRC_RECV, .xrcd = xrcd, .apart = apart);
}

static struct work work_via(struct end *target, enum ibv_wr_opcode opcode,
			    size_t length)
{
	struct work work = work_for(a, opcode, 1, 0, length);

	work.wr.qp_type.xrc.remote_srqn = target->srqn;
	work.wr.wr.rdma.remote_addr = target->address;
	work.wr.wr.rdma.rkey = target->rkey;
	return work;
}

static void expect_delivery(struct end *target, size_t length)
{
	struct ibv_wc wc;

	fill(a, 0, length, length);
	receive(target, length, 0, length);
	post_work(a, work_via(target, IBV_WR_SEND, length));
	expect_sent(a, 1);
	wc = next_completion(target, target->recv_cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, length);
	assert_int_equal(wc.qp_num, b->qpn);
	assert_int_equal(wc.byte_len, length);
	assert_filled(target, 0, length, length);
}

static void every_operation_works(void **state)
{
	xrc_pair();
	for (int i = 0; i < 3 * DEPTH; i++)
		expect_traffic(a);
	fill(a, 0, 9000, 1);
	receive(b, 1, 0, 0);
	post(a, IBV_WR_RDMA_WRITE_WITH_IMM, 2, 0, 9000);
	expect_done(a, 2, IBV_WR_RDMA_WRITE_WITH_IMM, 9000);
	expect_arrival(b, 1, IBV_WR_RDMA_WRITE_WITH_IMM, 9000, 0);
	assert_filled(b, 0, 9000, 1);
	for (int atomic = 0; atomic < 2; atomic++) {
		enum ibv_wr_opcode opcode =
			atomic ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_RDMA_READ;

		fill(b, 0, 8, opcode);
		post(a, opcode, 3, 0, 8);
		expect_done(a, 3, opcode, 8);
		assert_filled(a, 0, 8, opcode);
	}
}

static void one_connection_feeds_every_srq_of_the_domain(void **state)
{
	struct end *targets[3];

	xrc_pair(.xrcd = domain);
	targets[0] = b;
	targets[1] = open_neighbour(domain);
	targets[2] = open_neighbour(domain);
	for (size_t i = 0; i < 60; i++)
		expect_delivery(targets[i % 3], 1 + i * i * 5);

	/* Keys are checked against the SRQ's protection domain. */
	fill(a, 0, 100, 7);
	post_work(a, work_via(targets[1], IBV_WR_RDMA_WRITE, 100));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 100);
	assert_filled(targets[1], 0, 100, 7);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, sge_at(targets[1], 0, 8)));
	expect_send_error(a, 1, IBV_WC_REM_ACCESS_ERR);
}

static void messages_wait_unpolled_in_several_processes(void **state)
{
	struct end *targets[2];

	xrc_pair(.xrcd = domain);
	targets[0] = b;
	targets[1] = open_neighbour(domain);
	for (size_t i = 0; i < 8; i++) {
		fill(a, 0, 32, i);
		receive(targets[i % 2], i, i * 32, 32);
		post_work(a, work_via(targets[i % 2], IBV_WR_SEND, 32));
		expect_sent(a, 1);
	}
	for (size_t n = 0; n < 8; n++) {
		size_t i = n % 4 * 2 + (n < 4);
		struct end *target = targets[i % 2];

		assert_int_equal(next_completion(target, target->recv_cq).wr_id,
				 i);
		assert_filled(target, i * 32, 32, i);
	}
}

static void an_srq_of_another_domain_is_out_of_reach(void **state)
{
	struct end *stranger;

	xrc_pair(.xrcd = domain);
	stranger = open_neighbour(NULL);
	receive(stranger, 2, 0, 8);
	post_work(a, work_via(stranger, IBV_WR_SEND, 8));
	expect_send_error(a, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_event(b, IBV_EVENT_QP_REQ_ERR);
	expect_no_completion(stranger);
}

static struct ibv_qp *open_target(struct end *end, uint32_t number)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = number,
		.xrcd = end->xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(end->context, &attr);
}

static void a_target_lives_while_anybody_has_it_open(void **state)
{
	struct end *heir, *stranger;

	xrc_pair(.xrcd = domain);
	heir = open_end(.type = IBV_QPT_XRC_RECV, .xrcd = domain);
	stranger = open_end(.type = IBV_QPT_XRC_RECV);
	assert_refused(open_target(stranger, b->qpn), EINVAL);
	adopt_qp(heir, open_target(heir, b->qpn));
	assert_int_equal(heir->qpn, b->qpn);
	destroy_qp(b);
	expect_delivery(heir, 8);
	expect_delivery(heir, 9000);
	expect_state(heir, IBV_QPS_RTS);

	destroy_qp(heir);
	assert_refused(open_target(heir, b->qpn), EINVAL);
}

static void a_target_outlives_the_process_that_made_it(void **state)
{
	struct end *heir;

	a = open_end(.type = IBV_QPT_XRC_SEND);
	b = open_end(.type = IBV_QPT_XRC_RECV, .xrcd = domain, .apart = true);
	connect_ends(a, b);
	heir = open_end(.type = IBV_QPT_XRC_RECV, .xrcd = domain);
	adopt_qp(heir, open_target(heir, b->qpn));
	kill_end(b);
	for (double end = now_ms() + QUIET_MS; now_ms() < end;) {
		expect_delivery(heir, 8);
		expect_delivery(heir, 9000);
	}
}

static struct ibv_xrcd *open_domain(int fd, int flags)
{
	struct ibv_xrcd_init_attr attr = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags
	};

	return ibv_open_xrcd(a->context, &attr);
}

static void a_domain_opens_and_closes_as_a_file_does(void **state)
{
	int fd = open(domain, O_RDONLY);
	struct ibv_xrcd *again;

	a = open_end();
	assert_refused(open_domain(fd, 0), EAGAIN);
	assert_refused(open_domain(999, O_CREAT), EBADF);
	b = open_end(.type = IBV_QPT_XRC_RECV, .xrcd = domain);
	assert_refused(open_domain(fd, O_CREAT | O_EXCL), EINVAL);
	again = open_domain(fd, 0);
	assert_non_null(again);
	assert_int_equal(ibv_close_xrcd(again), 0);
	assert_int_equal(ibv_close_xrcd(b->xrcd), EBUSY);
	assert_int_equal(close(fd), 0);
}

static void destroying_an_srq_removes_its_completions(void **state)
{
	xrc_pair();
	receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, 2, 0, 8);
	expect_sent(a, 2);
	assert_int_equal(ibv_destroy_cq(b->recv_cq), EBUSY);
	assert_int_equal(ibv_destroy_srq(b->srq), 0);
	b->srq = NULL;
	expect_no_completion(b);
	post(a, IBV_WR_SEND, 3, 0, 8);
	expect_send_error(a, 3, IBV_WC_REM_INV_REQ_ERR);
}

static void the_new_interface_names_the_srq(void **state)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_SEND,
		.cap = { .max_send_wr = DEPTH, .max_send_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp_ex *qp;

	open_pair(.type = IBV_QPT_XRC_SEND);
	attr.pd = a->pd;
	attr.send_cq = a->send_cq;
	adopt_qp(a, ibv_create_qp_ex(a->context, &attr));
	connect_ends(a, b);
	qp = ibv_qp_to_qp_ex(a->qp);
	fill(a, 0, 8, 1);
	receive(b, 1, 0, 8);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_xrc_srqn(qp, b->srqn);
	ibv_wr_set_sge(qp, a->lkey, a->address, 8);
	assert_int_equal(ibv_wr_complete(qp), 0);
	expect_received(b, 1, 8);
	assert_filled(b, 0, 8, 1);
}

static void each_half_refuses_the_others_work(void **state)
{
	struct ibv_recv_wr *bad, wr = {};

	xrc_pair();
	assert_int_equal(try_post(b, work_for(b, IBV_WR_SEND, 1, 0, 0)),
			 EINVAL);
	assert_int_equal(ibv_post_recv(a->qp, &wr, &bad), EINVAL);
	assert_int_equal(ibv_post_recv(b->qp, &wr, &bad), EINVAL);
	expect_traffic(a);
}

static void raise_as_rc(struct end *end, struct end *peer)
{
	static const int masks[] = {
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = path_to(end, peer);

	bring_up(end, attr, IBV_QPS_INIT);
	for (int state = IBV_QPS_RTR; state <= IBV_QPS_RTS; state++) {
		attr.qp_state = state;
		assert_int_equal(
			try_modify(end, attr, IBV_QP_STATE | masks[state]), 0);
	}
}

static void each_half_ignores_the_others_attributes(void **state)
{
	open_pair(.type = IBV_QPT_XRC_SEND);
	raise_as_rc(a, b);
	raise_as_rc(b, a);
	assert_int_equal(query(a).max_dest_rd_atomic, 0);
	assert_int_equal(query(b).max_rd_atomic, 0);
	expect_traffic(a);
}

static int create_file(void **state)
{
	return close(mkstemp(domain));
}

static int remove_file(void **state)
{
	return unlink(domain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, as a killed process lets go of the domain later. */
		TEST(a_domain_opens_and_closes_as_a_file_does),
		ALSO_APART(every_operation_works),
		ALSO_APART(one_connection_feeds_every_srq_of_the_domain),
		ALSO_APART(messages_wait_unpolled_in_several_processes),
		ALSO_APART(an_srq_of_another_domain_is_out_of_reach),
		TEST(destroying_an_srq_removes_its_completions),
		ALSO_APART(the_new_interface_names_the_srq),
		TEST(each_half_refuses_the_others_work),
		TEST(each_half_ignores_the_others_attributes),
		TEST(a_target_lives_while_anybody_has_it_open),
		TEST(a_target_outlives_the_process_that_made_it),
	};

	return cmocka_run_group_tests(tests, create_file, remove_file);
}
