// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the daemon's MAD layer has to do while no program is calling it. */
#include <sys/wait.h>

#include "fixture.h"

#define QP1_QKEY 0x80010000
#define GRH_SIZE 40
#define MAD_SIZE 256
#define DREQ	 0x15
#define DREP	 0x16
/* In a MAD: the low byte of its attribute. */
#define ATTRIBUTE 17

static void set_link(const char *state)
{
	int status;

	if (!fork())
		_exit(execl(MFHCA_COMMAND, "mfhca", "link", state, NULL));
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
}

static void a_request_outlasts_a_link_that_is_down(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);

	set_link("down");
	assert_ok(rdma_connect(pair.client, NULL));
	assert_false(has_event(server_channel, QUIET_MS));
	set_link("up");
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	complete_connection(&pair);
	assert_carries(pair.client, pair.server);
}

/* More than once, as each event has to be asked for anew. */
static void a_mad_from_a_programs_qp_is_answered(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_UDP);
	struct rdma_cm_id *id = pair.client;
	struct {
		uint8_t dreq[MAD_SIZE], grh[GRH_SIZE], answer[MAD_SIZE];
	} mads = { .dreq = { 1, 7, 2, 3, [ATTRIBUTE] = DREQ } };
	struct ibv_mr *mr = rdma_reg_msgs(id, &mads, sizeof(mads));
	struct ibv_sge sge = { (uintptr_t)mads.dreq, MAD_SIZE, mr->lkey };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND,
				  .sg_list = &sge,
				  .num_sge = 1,
				  .wr.ud = { NULL, 1, QP1_QKEY } },
			   *refused;
	struct event event;

	assert_ok(rdma_accept(pair.server, NULL));
	event = await(client_channel, ESTABLISHED);
	wr.wr.ud.ah = ibv_create_ah(id->pd, &event.ud.ah_attr);
	assert_non_null(wr.wr.ud.ah);
	assert_ok(ibv_modify_qp(id->qp,
				&(struct ibv_qp_attr){ .qkey = QP1_QKEY },
				IBV_QP_QKEY));
	for (int i = 0; i < 100; i++) {
		mads.answer[ATTRIBUTE] = 0;
		assert_ok(rdma_post_recv(id, NULL, mads.grh,
					 GRH_SIZE + MAD_SIZE, mr));
		assert_ok(ibv_post_send(id->qp, &wr, &refused));
		assert_int_equal(await_completion(id->send_cq).status, 0);
		assert_int_equal(await_completion(id->recv_cq).src_qp, 1);
		assert_int_equal(mads.answer[ATTRIBUTE], DREP);
	}
	assert_ok(ibv_destroy_ah(wr.wr.ud.ah) || rdma_dereg_mr(mr));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_outlasts_a_link_that_is_down),
		TEST(a_mad_from_a_programs_qp_is_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
