// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion vectors, moderation and timestamps. */
#include "../../support/verbs/fixture.h"

/* Gives a a QP that sends on @cq, connected to b. */
static void send_on(struct ibv_cq *cq)
{
	assert_non_null(cq);
	destroy_qp(a);
	assert_int_equal(ibv_destroy_cq(a->send_cq), 0);
	a->send_cq = cq;
	adopt_qp(a, ibv_create_qp(a->pd, &(struct ibv_qp_init_attr){
						 .qp_type = IBV_QPT_RC,
						 .send_cq = cq,
						 .recv_cq = a->recv_cq,
						 .cap = a->cap }));
	reconnect();
}

static void take_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(is_readable(a->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(a->channel, &cq, &context), 0);
	assert_ptr_equal(cq, a->send_cq);
	ibv_ack_cq_events(cq, 1);
}

/* Returns how long the event for @count new completions took, in ms. */
static double time_event(unsigned int count)
{
	double start = now_ms(), taken;

	assert_int_equal(ibv_req_notify_cq(a->send_cq, 0), 0);
	for (unsigned int i = 0; i < count; i++)
		post(a, IBV_WR_RDMA_WRITE, i, 0, 0);
	take_cq_event();
	taken = now_ms() - start;
	for (unsigned int i = 0; i < count; i++)
		expect_done(a, i, IBV_WR_RDMA_WRITE, 0);
	return taken;
}

static void every_vector_delivers_events(void **state)
{
	open_pair();
	for (int vector = 0; vector < a->context->num_comp_vectors; vector++) {
		send_on(ibv_create_cq(a->context, DEPTH, NULL, a->channel,
				      vector));
		time_event(1);
	}
}

static void moderate(uint16_t count, uint16_t period_us)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE,
					   { count, period_us } };

	assert_int_equal(ibv_modify_cq(a->send_cq, &attr), 0);
}

/* A busy machine can only make an event late, so all bounds are from below. */
static void moderation_holds_an_event_for_a_count_or_a_period(void **state)
{
	int early = 0;

	pair();
	moderate(4, 60000);
	assert_true(time_event(3) >= 59);
	for (int tries = 0; tries < 200 && !early; tries++)
		early = time_event(4) < 59;
	assert_true(early);

	moderate(0, 0);
	for (int tries = early = 0; tries < 200 && !early; tries++)
		early = time_event(1) < 59;
	assert_true(early);
}

static uint64_t read_clock(void)
{
	struct ibv_values_ex values = { .comp_mask =
						IBV_VALUES_MASK_RAW_CLOCK };

	assert_int_equal(ibv_query_rt_values_ex(a->context, &values), 0);
	assert_int_equal(values.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
	return values.raw_clock.tv_sec * 1000000000 + values.raw_clock.tv_nsec;
}

static uint64_t next_timestamp(struct ibv_cq_ex *cq)
{
	double deadline = now_ms() + PATIENCE_MS;
	uint64_t stamp;

	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		assert_true(now_ms() < deadline);
	assert_int_equal(cq->status, IBV_WC_SUCCESS);
	stamp = ibv_wc_read_completion_ts(cq);
	ibv_end_poll(cq);
	return stamp;
}

static void a_timestamp_lies_between_the_post_and_the_poll(void **state)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_cq_ex *cq;
	uint64_t mask;

	open_pair();
	mask = device_of(a).completion_timestamp_mask;
	cq = ibv_create_cq_ex(a->context, &attr);
	send_on(ibv_cq_ex_to_cq(cq));
	for (int i = 0; i < 2000; i++) {
		uint64_t before = read_clock(), stamp;

		post(a, IBV_WR_RDMA_WRITE, i, 0, 0);
		stamp = next_timestamp(cq);
		assert_true(((stamp - before) & mask) <=
			    ((read_clock() - before) & mask));
	}
}

static void the_clock_runs_at_the_rate_that_is_advertised(void **state)
{
	double outer = now_ms(), inner, card;
	uint64_t start;

	a = open_end();
	start = read_clock();
	inner = now_ms();
	usleep(50000);
	inner = now_ms() - inner;
	card = (double)(read_clock() - start) / device_of(a).hca_core_clock;
	outer = now_ms() - outer;
	assert_true(card > inner * 0.9 && card < outer * 1.1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_vector_delivers_events),
		TEST(moderation_holds_an_event_for_a_count_or_a_period),
		TEST(a_timestamp_lies_between_the_post_and_the_poll),
		TEST(the_clock_runs_at_the_rate_that_is_advertised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
