// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The data path fits a coroutine's stack, even the first time and if it fails.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../support/verbs/fixture.h"

#define BUDGET	   4096
#define STACK_SIZE (256 << 10)
#define PAINT	   0xa5

struct call {
	struct ibv_qp *qp;
	struct ibv_send_wr *send;
	struct ibv_recv_wr *receive;
	char *top; /* of what the verbs may use */
	size_t used;
};

static char *stack;

static void *call_verbs(void *argument)
{
	struct call *call = argument;
	struct ibv_recv_wr *bad_receive;
	struct ibv_send_wr *bad_send;
	struct ibv_wc wc;
	char *lowest = stack;

	call->top = __builtin_frame_address(0);
	ibv_req_notify_cq(call->qp->send_cq, 0);
	if (call->receive)
		ibv_post_recv(call->qp, call->receive, &bad_receive);
	if (call->send)
		ibv_post_send(call->qp, call->send, &bad_send);
	while (ibv_poll_cq(call->qp->send_cq, 1, &wc) > 0)
		;
	while ((unsigned char)*lowest == PAINT)
		lowest++;
	call->used = call->top - lowest;
	return NULL;
}

/* Each time in a new thread, for which all is a first use. */
static void measure(struct call call)
{
	pthread_attr_t attributes;
	pthread_t thread;

	stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(stack, PAINT, STACK_SIZE);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_SIZE);
	assert_int_equal(
		pthread_create(&thread, &attributes, call_verbs, &call), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	munmap(stack, STACK_SIZE);
	printf("%zu bytes\n", call.used);
	assert_in_range(call.used, 1, BUDGET);
}

static void measure_post(struct work work)
{
	work.wr.sg_list = work.sges;
	measure((struct call){ .qp = a->qp, .send = &work.wr });
}

static int map_privately(struct end *end, void *unused)
{
	return mmap(end->mr->addr, end->options.size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		    0) == MAP_FAILED;
}

static void measure_each_request(void)
{
	for (enum ibv_wr_opcode opcode = 0;
	     opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD; opcode++) {
		for (size_t size = 8;
		     size <= (opcode > IBV_WR_RDMA_READ ? 8 : BUFFER_SIZE);
		     size *= 64) {
			receive(b, 1, 0, BUFFER_SIZE);
			measure_post(work_for(a, opcode, 1, 0, size));
		}
		expect_state(a, IBV_QPS_RTS);
		reconnect();
	}
}

static void requests_fit(void **state)
{
	pair(.one_cq = true);
	measure_each_request();
	/* Such memory takes system calls. */
	assert_int_equal(run_on(b, map_privately, NULL, 0), 0);
	b->rkey = b->lkey =
		add_region(b, .length = BUFFER_SIZE, .access = FULL_ACCESS)
			.rkey;
	measure_each_request();
}

static void lists_and_arrivals_fit(void **state)
{
	struct work list[3];
	struct ibv_sge sge;

	pair(.one_cq = true);
	for (int i = 0; i < 3; i++) {
		list[i] = work_for(a, IBV_WR_RDMA_WRITE, i, 0, 64);
		list[i].wr.sg_list = list[i].sges;
		list[i].wr.send_flags = i < 2 ? 0 : IBV_SEND_SIGNALED;
		list[i].wr.next = i < 2 ? &list[i + 1].wr : NULL;
	}
	measure((struct call){ .qp = a->qp, .send = &list->wr });

	sge = sge_at(a, 0, 64);
	measure((struct call){ .qp = a->qp,
			       .receive = &(struct ibv_recv_wr){
				       .sg_list = &sge, .num_sge = 1 } });
	post(b, IBV_WR_SEND, 1, 0, 64);
	expect_sent(b, 1);
	measure((struct call){ .qp = a->qp });
}

static void failures_and_their_explanations_fit(void **state)
{
	struct ibv_qp_attr attr;
	struct work work;

	pair(.one_cq = true);
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	work.wr.num_sge = 1000;
	measure_post(work);
	measure_post(aimed_at(IBV_WR_RDMA_WRITE, sge_at(b, BUFFER_SIZE, 8)));
	expect_state(a, IBV_QPS_ERR);

	reconnect();
	measure_post(work_for(a, IBV_WR_SEND, 1, BUFFER_SIZE, 8));
	reconnect();
	assert_int_equal(
		try_receive(b, 1,
			    (struct ibv_sge[]){ sge_at(b, BUFFER_SIZE, 8) }, 1),
		0);
	measure_post(work_for(a, IBV_WR_SEND, 1, 0, 8));
	expect_state(b, IBV_QPS_ERR);

	move_to(a, IBV_QPS_RESET);
	attr = path_to(a, b);
	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh.dgid.raw[15] = 1;
	attr.timeout = 0;
	bring_up(a, attr, IBV_QPS_RTS);
	measure_post(work_for(a, IBV_WR_SEND, 1, 0, 8));
}

static const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
#define GROUP_LID 0xc001

static int attach(struct end *end, void *unused)
{
	return ibv_attach_mcast(end->qp, &group, GROUP_LID);
}

static int detach(struct end *end, void *unused)
{
	return ibv_detach_mcast(end->qp, &group, GROUP_LID);
}

static void datagrams_fit(void **state)
{
	struct ibv_qp_attr attr;
	struct work work;

	pair(.type = IBV_QPT_UD, .one_cq = true);
	measure_post(work_for(a, IBV_WR_SEND, 1, 0, 8));

	attr = path_to(a, b);
	attr.ah_attr.dlid = GROUP_LID;
	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh.dgid = group;
	bring_up(a, attr, IBV_QPS_RTS);
	assert_int_equal(run_on(b, attach, NULL, 0), 0);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.wr.ud.remote_qpn = 0xffffff;
	receive(b, 1, 0, 100);
	measure_post(work);
	expect_arrival(b, 1, IBV_WR_SEND, 8, IBV_WC_GRH);
	assert_int_equal(
		try_receive(b, 1,
			    (struct ibv_sge[]){ sge_at(b, BUFFER_SIZE, 100) },
			    1),
		0);
	measure_post(work);
	assert_int_equal(run_on(b, detach, NULL, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(requests_fit),
		ALSO_APART(lists_and_arrivals_fit),
		ALSO_APART(failures_and_their_explanations_fit),
		ALSO_APART(datagrams_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
