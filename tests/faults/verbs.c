// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Fault rules for verbs, and for rdma_cm's calls. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>

#include "../support/verbs/fixture.h"
#include "../support/control.h"
#include "card/diag/rule_verbs.h"

/* No verb gives it by itself. */
#define INJECTED EDOM

static bool is_covered[UINT8_MAX + 1];

static void add_rule(const char *verb)
{
	mfhca("fault add verb=%s,errno=%d 2>/dev/null", verb, INJECTED);
	is_covered[verb_find(verb)] = true;
}

/* With a rule for @verb, @call must give @result, and set errno. */
#define FAILS_AS(verb, call, result)                                    \
	do {                                                            \
		add_rule(#verb);                                        \
		errno = 0;                                              \
		assert_int_equal((intptr_t)(call), (intptr_t)(result)); \
		assert_int_equal(errno, INJECTED);                      \
		mfhca("fault clear");                                   \
	} while (0)
#define FAILS(result, verb, ...) FAILS_AS(verb, verb(__VA_ARGS__), result)

static int clear_and_tear_down(void **state)
{
	mfhca("fault clear");
	return tear_down(state);
}

static void queries_fail(void **state)
{
	struct ibv_context *context = open_end()->context;

	FAILS(NULL, ibv_open_device, context->device);
	FAILS(INJECTED, ibv_query_device, context, &(struct ibv_device_attr){});
	FAILS(INJECTED, ibv_query_device_ex, context, NULL,
	      &(struct ibv_device_attr_ex){});
	FAILS(INJECTED, ibv_query_port, context, 1, &(struct ibv_port_attr){});
	FAILS(-1, ibv_query_gid, context, 1, 0, &(union ibv_gid){});
	FAILS(-1, ibv_query_pkey, context, 1, 0, &(__be16){ 0 });
	FAILS(INJECTED, ibv_query_rt_values_ex, context,
	      &(struct ibv_values_ex){});
	FAILS(-1, ibv_get_async_event, context, &(struct ibv_async_event){});
}

static void domains_and_keys_fail(void **state)
{
	struct end *end = open_end();
	struct ibv_xrcd_init_attr shared = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};
	struct ibv_ah_attr path = { .dlid = end->lid, .port_num = 1 };
	struct ibv_xrcd *xrcd = ibv_open_xrcd(end->context, &shared);
	struct ibv_td *td =
		ibv_alloc_td(end->context, &(struct ibv_td_init_attr){});
	struct ibv_mw *mw = ibv_alloc_mw(end->pd, IBV_MW_TYPE_1);
	struct ibv_ah *ah = ibv_create_ah(end->pd, &path);

	FAILS(NULL, ibv_alloc_pd, end->context);
	FAILS(NULL, ibv_alloc_parent_domain, end->context,
	      &(struct ibv_parent_domain_init_attr){ .pd = end->pd });
	FAILS(INJECTED, ibv_dealloc_pd, end->pd);
	FAILS(NULL, ibv_alloc_td, end->context, &(struct ibv_td_init_attr){});
	FAILS(INJECTED, ibv_dealloc_td, td);
	FAILS(NULL, ibv_open_xrcd, end->context, &shared);
	FAILS(INJECTED, ibv_close_xrcd, xrcd);
	FAILS(NULL, ibv_reg_mr, end->pd, end->memory, 1, 0);
	FAILS(NULL, ibv_reg_mr_iova, end->pd, end->memory, 1, 0, 0);
	FAILS(IBV_REREG_MR_ERR_CMD, ibv_rereg_mr, end->mr,
	      IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS);
	FAILS(INJECTED, ibv_advise_mr, end->pd, IBV_ADVISE_MR_ADVICE_PREFETCH,
	      0, &(struct ibv_sge){}, 1);
	FAILS(INJECTED, ibv_dereg_mr, end->mr);
	FAILS(NULL, ibv_alloc_mw, end->pd, IBV_MW_TYPE_1);
	FAILS(INJECTED, ibv_bind_mw, end->qp, mw, &(struct ibv_mw_bind){});
	FAILS(INJECTED, ibv_dealloc_mw, mw);
	FAILS(NULL, ibv_create_ah, end->pd, &path);
	FAILS(INJECTED, ibv_destroy_ah, ah);
	/* Each is still there. */
	assert_int_equal(ibv_destroy_ah(ah) | ibv_dealloc_mw(mw) |
				 ibv_dealloc_td(td) | ibv_close_xrcd(xrcd),
			 0);
}

static void queues_fail(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	const union ibv_gid group = { .raw = { 0xff } };
	struct ibv_cq *cq;
	void *cookie;

	pair(.srq = true);
	FAILS(NULL, ibv_create_comp_channel, a->context);
	FAILS(NULL, ibv_create_cq, a->context, 1, NULL, NULL, 0);
	FAILS(NULL, ibv_create_cq_ex, a->context,
	      &(struct ibv_cq_init_attr_ex){ .cqe = 1 });
	FAILS(INJECTED, ibv_resize_cq, a->send_cq, 1000);
	FAILS(INJECTED, ibv_modify_cq, a->send_cq,
	      &(struct ibv_modify_cq_attr){});
	FAILS(INJECTED, ibv_destroy_cq, a->send_cq);
	FAILS(-1, ibv_get_cq_event, a->channel, &cq, &cookie);
	FAILS(NULL, ibv_create_srq, a->pd,
	      &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	FAILS(INJECTED, ibv_get_srq_num, a->srq, &(uint32_t){ 0 });
	FAILS(INJECTED, ibv_modify_srq, a->srq, &(struct ibv_srq_attr){},
	      IBV_SRQ_LIMIT);
	FAILS(INJECTED, ibv_query_srq, a->srq, &(struct ibv_srq_attr){});
	FAILS(INJECTED, ibv_destroy_srq, a->srq);
	FAILS(NULL, ibv_create_qp, a->pd, &(struct ibv_qp_init_attr){});
	FAILS(NULL, ibv_create_qp_ex, a->context,
	      &(struct ibv_qp_init_attr_ex){});
	FAILS(NULL, ibv_open_qp, a->context, &(struct ibv_qp_open_attr){});
	FAILS(INJECTED, ibv_modify_qp, a->qp, &attr, IBV_QP_STATE);
	FAILS(INJECTED, ibv_query_qp, a->qp, &attr, 0,
	      &(struct ibv_qp_init_attr){});
	FAILS(INJECTED, ibv_destroy_qp, a->qp);
	FAILS(INJECTED, ibv_attach_mcast, a->qp, &group, 0xc000);
	FAILS(INJECTED, ibv_detach_mcast, a->qp, &group, 0xc000);
	expect_traffic(a);
}

static void the_data_path_fails(void **state)
{
	struct ibv_recv_wr recv = {}, *bad_recv = NULL;
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send = NULL;
	struct end *shared;
	struct ibv_wc wc;

	add_rule("ibv_post_send");
	add_rule("ibv_post_recv");
	add_rule("ibv_post_srq_recv");
	add_rule("ibv_poll_cq");
	add_rule("ibv_req_notify_cq");
	pair();
	shared = open_end(.srq = true);
	assert_int_equal(ibv_post_recv(b->qp, &recv, &bad_recv), INJECTED);
	assert_ptr_equal(bad_recv, &recv);
	assert_int_equal(ibv_post_send(a->qp, &send, &bad_send), INJECTED);
	assert_ptr_equal(bad_send, &send);
	bad_recv = NULL;
	assert_int_equal(ibv_post_srq_recv(shared->srq, &recv, &bad_recv),
			 INJECTED);
	assert_ptr_equal(bad_recv, &recv);
	assert_int_equal(ibv_poll_cq(a->send_cq, 1, &wc), -INJECTED);
	assert_int_equal(ibv_req_notify_cq(a->send_cq, 0), INJECTED);
	mfhca("fault clear");
	expect_no_completion(b);
	expect_traffic(a);
}

static void the_extended_data_path_fails(void **state)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_poll_cq_attr none = {};
	struct ibv_cq_ex *cq;
	struct ibv_qp_ex *qp;

	mfhca("fault add verb=ibv_wr_complete,nth=1,errno=EDOM 2>/dev/null");
	mfhca("fault add verb=ibv_start_poll,nth=1,errno=EDOM 2>/dev/null");
	add_rule("ibv_next_poll");
	is_covered[verb_find("ibv_wr_complete")] = true;
	is_covered[verb_find("ibv_start_poll")] = true;
	open_pair();
	cq = ibv_create_cq_ex(a->context,
			      &(struct ibv_cq_init_attr_ex){ .cqe = DEPTH });
	init.pd = a->pd;
	init.send_cq = init.recv_cq = ibv_cq_ex_to_cq(cq);
	adopt_qp(a, ibv_create_qp_ex(a->context, &init));
	connect_ends(a, b);
	qp = ibv_qp_to_qp_ex(a->qp);
	for (uint64_t id = 1; id <= 2; id++) {
		ibv_wr_start(qp);
		qp->wr_id = id;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(qp, b->rkey, b->address);
		ibv_wr_set_sge(qp, a->lkey, a->address, 1);
		assert_int_equal(ibv_wr_complete(qp), id == 1 ? INJECTED : 0);
	}
	assert_int_equal(ibv_start_poll(cq, &none), INJECTED);
	assert_int_equal(ibv_start_poll(cq, &none), 0);
	assert_int_equal(cq->wr_id, 2);
	assert_int_equal(ibv_next_poll(cq), INJECTED);
	ibv_end_poll(cq);
	destroy_qp(a);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0);
}

static void take_event(struct rdma_event_channel *channel,
		       enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	assert_int_equal(rdma_get_cm_event(channel, &event), 0);
	assert_int_equal(event->event, type);
	rdma_ack_cm_event(event);
}

static void rdma_cm_fails(void **state)
{
	struct sockaddr_in own = { .sin_family = AF_INET,
				   .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in group = { .sin_family = AF_INET,
				     .sin_addr = { inet_addr("239.1.2.3") } };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_conn_param offer = { .qp_num = 1234 };
	struct sockaddr *address = (struct sockaddr *)&own;
	struct rdma_cm_id *id, *member;
	struct rdma_cm_event *event;

	FAILS_AS(rdma_create_event_channel, rdma_create_event_channel(), NULL);
	FAILS(-1, rdma_create_id, channel, &id, NULL, RDMA_PS_TCP);
	assert_int_equal(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), 0);
	FAILS(-1, rdma_migrate_id, id, channel);
	FAILS(-1, rdma_set_option, id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
	      &(char){ 0 }, 1);
	FAILS(-1, rdma_bind_addr, id, address);
	FAILS(-1, rdma_listen, id, 1);
	FAILS(-1, rdma_resolve_addr, id, NULL, address, PATIENCE_MS);
	assert_int_equal(rdma_resolve_addr(id, NULL, address, PATIENCE_MS), 0);
	FAILS(-1, rdma_get_cm_event, channel, &event);
	take_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	FAILS(-1, rdma_resolve_route, id, PATIENCE_MS);
	FAILS(-1, rdma_init_qp_attr, id, &(struct ibv_qp_attr){}, &(int){ 0 });
	FAILS(-1, rdma_connect, id, &offer);
	FAILS(-1, rdma_accept, id, &offer);
	FAILS(-1, rdma_establish, id);
	FAILS(-1, rdma_reject, id, NULL, 0);
	FAILS(-1, rdma_notify, id, IBV_EVENT_COMM_EST);
	FAILS(-1, rdma_disconnect, id);
	FAILS(-1, rdma_destroy_id, id);
	assert_int_equal(rdma_destroy_id(id), 0);

	assert_int_equal(rdma_create_id(channel, &member, NULL, RDMA_PS_UDP),
			 0);
	assert_int_equal(rdma_bind_addr(member, address), 0);
	address = (struct sockaddr *)&group;
	FAILS(-1, rdma_join_multicast, member, address, NULL);
	assert_int_equal(rdma_join_multicast(member, address, NULL), 0);
	take_event(channel, RDMA_CM_EVENT_MULTICAST_JOIN);
	FAILS(-1, rdma_leave_multicast, member, address);
	assert_int_equal(rdma_destroy_id(member), 0);
	rdma_destroy_event_channel(channel);
}

static void no_verb_is_left_out_above(void **state)
{
	for (unsigned int verb = 1; verb_find(verb_name(verb)); verb++)
		if (!is_covered[verb])
			fail_msg("%s has no test", verb_name(verb));
}

/* Gives a bit for each of four calls that has failed. */
static int query_four_times(struct end *end, void *unused)
{
	int failed = 0;

	for (int i = 0; i < 4; i++)
		failed |= !!ibv_query_port(end->context, 1,
					   &(struct ibv_port_attr){})
			  << i;
	return failed;
}

static void each_process_counts_its_own_calls(void **state)
{
	struct end *here = open_end(), *there = open_end(.apart = true);
	int unused = 0;

	mfhca("fault add verb=query_port,nth=2,errno=EIO");
	assert_int_equal(ON(here, query_four_times, unused), 0x2);
	assert_int_equal(ON(there, query_four_times, unused), 0x2);
	mfhca("fault clear");
	mfhca("fault add verb=query_port,every=2,errno=EIO");
	assert_int_equal(ON(here, query_four_times, unused), 0xa);
}

static void a_rule_may_name_its_qp_and_may_only_delay(void **state)
{
	double start;

	pair();
	mfhca("fault add verb=ibv_modify_qp,qp=%u,errno=ENOMEM", a->qpn);
	mfhca("fault add verb=ibv_modify_qp,qp=%u,delay=30ms", b->qpn);
	assert_int_equal(
		try_modify(a, (struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			   IBV_QP_STATE),
		ENOMEM);
	expect_traffic(a);
	start = now_ms();
	move_to(b, IBV_QPS_ERR);
	assert_true(now_ms() - start >= 30);
}

#define RULED(test) \
	cmocka_unit_test_setup_teardown(test, set_up, clear_and_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RULED(queries_fail),
		RULED(domains_and_keys_fail),
		RULED(queues_fail),
		RULED(the_data_path_fails),
		RULED(the_extended_data_path_fails),
		RULED(rdma_cm_fails),
		cmocka_unit_test(no_verb_is_left_out_above),
		RULED(each_process_counts_its_own_calls),
		RULED(a_rule_may_name_its_qp_and_may_only_delay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
