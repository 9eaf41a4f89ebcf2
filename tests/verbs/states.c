// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The states of a QP, and what each does with work. */
#include "../support/verbs/fixture.h"

static void start_draining(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD,
				    .en_sqd_async_notify = 1 };

	assert_int_equal(try_modify(end, attr,
				    IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY),
			 0);
}

static void a_query_returns_what_was_set(void **state)
{
	struct ibv_qp_attr set, got;
	struct ibv_qp_init_attr init;

	open_pair(.port = 2, .signal_all = true);
	expect_state(a, IBV_QPS_RESET);
	set = path_to(a, b);
	set.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	set.ah_attr.is_global = 1;
	set.ah_attr.grh =
		(struct ibv_global_route){ b->gid, 0x12345, 0, 7, 0x21 };
	set.retry_cnt = 3;
	set.rnr_retry = 5;
	set.max_rd_atomic = 2;
	for (enum ibv_qp_state step = IBV_QPS_INIT; step <= IBV_QPS_RTS;
	     step++) {
		bring_up(a, set, step);
		expect_state(a, step);
	}
	got = query(a);
#define assert_kept(member) assert_int_equal(got.member, set.member)
	assert_kept(port_num);
	assert_kept(pkey_index);
	assert_kept(qp_access_flags);
	assert_kept(path_mtu);
	assert_kept(dest_qp_num);
	assert_kept(sq_psn);
	assert_kept(rq_psn);
	assert_kept(max_rd_atomic);
	assert_kept(max_dest_rd_atomic);
	assert_kept(min_rnr_timer);
	assert_kept(timeout);
	assert_kept(retry_cnt);
	assert_kept(rnr_retry);
	assert_kept(ah_attr.dlid);
	assert_kept(ah_attr.sl);
	assert_kept(ah_attr.port_num);
	assert_kept(ah_attr.is_global);
	assert_kept(ah_attr.grh.flow_label);
	assert_kept(ah_attr.grh.sgid_index);
	assert_kept(ah_attr.grh.hop_limit);
	assert_kept(ah_attr.grh.traffic_class);
	assert_memory_equal(&got.ah_attr.grh.dgid, &b->gid, sizeof(b->gid));

	assert_int_equal(ibv_query_qp(a->qp, &got, IBV_QP_CAP, &init), 0);
	assert_memory_equal(&init.cap, &a->cap, sizeof(a->cap));
	assert_ptr_equal(init.qp_context, a);
	assert_ptr_equal(init.recv_cq, a->recv_cq);
	assert_int_equal(init.qp_type, IBV_QPT_RC);
	assert_true(init.sq_sig_all);
}

static void sequence_numbers_count_packets(void **state)
{
	uint32_t next;

	pair();
	next = (query(a).sq_psn + 5 + 3) & 0xffffff;
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 4097);
	post(a, IBV_WR_RDMA_READ, 2, 0, 3072);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 4097);
	expect_done(a, 2, IBV_WR_RDMA_READ, 3072);
	assert_int_equal(query(a).sq_psn, next);
	assert_int_equal(query(b).rq_psn, next);
}

static void receives_start_in_init_and_sends_in_rts(void **state)
{
	open_pair();
	assert_int_equal(try_receive(a, 1, NULL, 0), EINVAL);
	for (enum ibv_qp_state step = IBV_QPS_RESET; step < IBV_QPS_RTS;
	     step++) {
		bring_up(a, path_to(a, b), step);
		assert_int_equal(try_post(a, work_for(a, IBV_WR_SEND, 2, 0, 8)),
				 EINVAL);
		if (step == IBV_QPS_INIT)
			receive(a, 3, 0, 8);
	}
	connect_ends(a, b);
	post(b, IBV_WR_SEND, 4, 0, 8);
	expect_received(a, 3, 8);
	expect_no_completion(a);
}

static void the_first_packet_in_rtr_announces_the_connection(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= UP_TO(IBV_QPT_UC);
	     type++) {
		open_pair(.type = type);
		bring_up(a, path_to(a, b), IBV_QPS_RTS);
		bring_up(b, path_to(b, a), IBV_QPS_RTR);
		expect_no_event(b);
		expect_traffic(a);
		expect_event(b, IBV_EVENT_COMM_EST);
		expect_traffic(a);
		expect_no_event(b);
		expect_state(b, IBV_QPS_RTR);
	}
}

static void the_error_state_flushes_each_request_once_and_in_order(void **state)
{
	pair();
	for (int i = 0; i < 5; i++) {
		struct work work = work_for(b, IBV_WR_SEND, i, 0, 8);

		work.wr.send_flags = i % 2 ? IBV_SEND_SIGNALED : 0;
		post_work(b, work);
		receive(b, 10 + i, 0, 8);
	}
	move_to(b, IBV_QPS_ERR);
	for (int i = 0; i < 5; i++) {
		expect_send_error(b, i, IBV_WC_WR_FLUSH_ERR);
		expect_receive_error(b, 10 + i, IBV_WC_WR_FLUSH_ERR);
	}
	expect_no_completion(b);
	expect_no_event(b);
}

/* Posts a list of @count, numbered from @id, and then one that is refused. */
static uint64_t post_batch(struct end *end, uint64_t id, int count)
{
	struct ibv_send_wr sends[DEPTH], *bad_send;
	struct ibv_recv_wr receives[DEPTH], *bad_receive;

	for (int i = 0; i <= count; i++) {
		sends[i] = work_for(end, IBV_WR_SEND, id + i, 0, 0).wr;
		sends[i].next = &sends[i + 1];
		receives[i] = (struct ibv_recv_wr){ .wr_id = id + i,
						    .next = &receives[i + 1] };
	}
	sends[count].num_sge = receives[count].num_sge = 1000;
	assert_int_equal(ibv_post_send(end->qp, sends, &bad_send), EINVAL);
	assert_int_equal(ibv_post_recv(end->qp, receives, &bad_receive),
			 EINVAL);
	return id + count;
}

static void batches_are_flushed_whole_wherever_they_lie(void **state)
{
	for (int position = 0; position < DEPTH; position += 3) {
		uint64_t posted = 0;

		pair();
		for (int i = 0; i < position; i++) {
			expect_traffic(a);
			expect_traffic(b);
		}
		posted = post_batch(a, posted, 4);
		posted = post_batch(a, posted, 1);
		posted = post_batch(a, posted, 5);
		/* Two get through, so that the flush starts inside a batch. */
		receive(b, 0, 0, 0);
		receive(b, 1, 0, 0);
		expect_sent(a, 0);
		expect_sent(a, 1);
		move_to(a, IBV_QPS_ERR);
		posted = post_batch(a, posted, 3);
		for (uint64_t id = 0; id < posted; id++) {
			if (id > 1)
				expect_send_error(a, id, IBV_WC_WR_FLUSH_ERR);
			expect_receive_error(a, id, IBV_WC_WR_FLUSH_ERR);
		}
		expect_no_completion(a);
	}
}

static void work_posted_in_the_error_state_is_flushed(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		pair(.type = type);
		move_to(a, IBV_QPS_ERR);
		/* Nobody polls until the event has come. */
		assert_int_equal(ibv_req_notify_cq(a->recv_cq, 0), 0);
		for (int i = 0; i < 3 * DEPTH; i++) {
			receive(a, i, 0, 8);
			assert_true(is_readable(a->channel->fd, PATIENCE_MS));
			expect_receive_error(a, i, IBV_WC_WR_FLUSH_ERR);
			post(a, IBV_WR_SEND, i, 0, 8);
			expect_send_error(a, i, IBV_WC_WR_FLUSH_ERR);
		}
	}
}

static void a_reset_forgets_all_work_and_the_qp_can_be_used_again(void **state)
{
	pair(.one_cq = true);
	for (int round = 0; round < 3; round++) {
		receive(b, 1, 0, 8);
		receive(b, 2, 0, 8);
		post(a, IBV_WR_SEND, 3, 0, 8);
		post(b, IBV_WR_SEND, 4, 0, 8);
		expect_sent(a, 3);
		if (round == 1)
			move_to(b, IBV_QPS_ERR);
		move_to(b, IBV_QPS_RESET);
		move_to(a, IBV_QPS_RESET);
		expect_no_completion(b);
		connect_ends(a, b);
		for (int i = 0; i < DEPTH + 3; i++) {
			expect_traffic(a);
			expect_traffic(b);
		}
	}
}

static void a_drained_qp_holds_its_sends_but_still_receives(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= UP_TO(IBV_QPT_UD);
	     type++) {
		pair(.type = type);
		start_draining(a);
		expect_event(a, IBV_EVENT_SQ_DRAINED);
		expect_state(a, IBV_QPS_SQD);
		assert_false(query(a).sq_draining);
		receive(b, 1, 0, 100);
		post(a, IBV_WR_SEND, 2, 0, 8);
		expect_no_completion(b);
		expect_traffic(b);
		move_to(a, IBV_QPS_RTS);
		expect_sent(a, 2);
		expect_received(b, 1, 8);
		move_to(a, IBV_QPS_SQD);
		expect_no_event(a);
	}
}

static void draining_waits_for_the_send_that_has_started(void **state)
{
	pair();
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_no_completion(a);
	start_draining(a);
	expect_no_event(a);
	assert_true(query(a).sq_draining);
	receive(b, 2, 0, 8);
	expect_event(a, IBV_EVENT_SQ_DRAINED);
	expect_sent(a, 1);
	expect_received(b, 2, 8);
}

static void an_unreliable_qp_recovers_from_a_send_error(void **state)
{
	struct ibv_qp_attr resume = { .qp_state = IBV_QPS_RTS,
				      .cur_qp_state = IBV_QPS_SQE };

	for (enum ibv_qp_type type = IBV_QPT_UC; type <= IBV_QPT_UD; type++) {
		struct work work;

		pair(.type = type);
		work = work_for(a, IBV_WR_SEND, 1, 0, 8);
		work.sges[0].lkey ^= 1;
		post_work(a, work);
		post(a, IBV_WR_SEND, 2, 0, 8);
		expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
		expect_send_error(a, 2, IBV_WC_WR_FLUSH_ERR);
		expect_state(a, IBV_QPS_SQE);
		expect_traffic(b);
		assert_int_equal(try_modify(a, resume,
					    IBV_QP_STATE | IBV_QP_CUR_STATE),
				 0);
		expect_traffic(a);
	}
}

static void move_path(struct end *end, int mask)
{
	start_draining(end);
	expect_event(end, IBV_EVENT_SQ_DRAINED);
	assert_int_equal(try_modify(end, path_to(end, end->peer), mask), 0);
	move_to(end, IBV_QPS_RTS);
}

static void a_drained_qp_can_change_its_port(void **state)
{
	pair();
	assert_true(device_of(a).orig_attr.device_cap_flags &
		    IBV_DEVICE_CHANGE_PHY_PORT);
	a->options.port = 2;
	a->lid = port_of(a).lid;
	move_path(a, IBV_QP_PORT | IBV_QP_AV);
	move_path(b, IBV_QP_AV);
	assert_int_equal(query(a).port_num, 2);
	expect_traffic(a);
	expect_traffic(b);
}

static void a_busy_connection_notices_that_its_peer_has_changed(void **state)
{
	struct ibv_qp_attr attr;
	struct end *third;

	open_pair();
	attr = path_to(a, b);
	attr.timeout = 8;
	attr.retry_cnt = 0;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	expect_traffic(a);
	expect_traffic(a);

	third = add_qp(a);
	attr = path_to(b, third);
	attr.rq_psn = query(a).sq_psn;
	move_to(b, IBV_QPS_RESET);
	bring_up(b, attr, IBV_QPS_RTS);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_query_returns_what_was_set),
		ALSO_APART(sequence_numbers_count_packets),
		TEST(receives_start_in_init_and_sends_in_rts),
		ALSO_APART(the_first_packet_in_rtr_announces_the_connection),
		ALSO_APART(
			the_error_state_flushes_each_request_once_and_in_order),
		TEST(batches_are_flushed_whole_wherever_they_lie),
		TEST(work_posted_in_the_error_state_is_flushed),
		ALSO_APART(
			a_reset_forgets_all_work_and_the_qp_can_be_used_again),
		ALSO_APART(a_drained_qp_holds_its_sends_but_still_receives),
		TEST(a_drained_qp_can_change_its_port),
		TEST(a_busy_connection_notices_that_its_peer_has_changed),
		ALSO_APART(draining_waits_for_the_send_that_has_started),
		ALSO_LOSSLESS(an_unreliable_qp_recovers_from_a_send_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
