// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A long copy that a timer has started holds up no other QP. */
#include "../support/driver/harness.h"

#define LONG  (2 << 20)
#define SHORT 8

/* A QP that writes to itself, and counts its CQ's events. */
struct writer {
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct mfhca_buf buf;
	struct mfhca_mr *mr;
	atomic_uint events;
};

static atomic_bool holding;
static atomic_uint held;

void __real_card_copy(char *to, const char *from, __u32 length);
void __wrap_card_copy(char *to, const char *from, __u32 length);

/* A long WRITE stays in its copy for as long as the test likes. */
void __wrap_card_copy(char *to, const char *from, __u32 length)
{
	if (length >= PAGE_SIZE && holding) {
		held++;
		while (holding)
			usleep_range(100, 100);
	}
	__real_card_copy(to, from, length);
}

static void on_completion(struct ib_cq *cq, void *writer)
{
	((struct writer *)writer)->events++;
}

/* The doorbell leaves a @delayed WRITE to a timer, as it does a retry. */
static void start_writer(struct writer *writer, u32 length, bool delayed)
{
	struct card_rule rule = { .effect = CARD_DELAY, .value = 1 };
	struct ib_qp_init_attr init;

	writer->cq = made(create_cq(NULL, 1, NULL));
	writer->cq->cq_context = writer;
	writer->cq->comp_handler = on_completion;
	init = qp_init(IB_QPT_RC, writer->cq);
	writer->qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	bring_to(writer->qp, IB_QPS_RTS);
	assert_int_equal(mfhca_buf_alloc(dev, &writer->buf, length), 0);
	writer->mr = made(mfhca_mr_from_buf(dev, &dev->pd, &writer->buf, length,
					    MFHCA_ACCESS_LOCAL_WRITE |
						    MFHCA_ACCESS_REMOTE_WRITE));

	rule.qpn = writer->qp->qp_num;
	if (delayed)
		assert_int_equal(
			card_switch_add_rule(fabric_switch(fabric), &rule), 0);
	chip->arm(to_mfhca_cq(writer->cq));
	post_write(writer->qp, writer->mr->ib.lkey, writer->mr->ib.rkey,
		   length);
}

static void finish_writer(struct writer *writer)
{
	const struct mfhca_buf *ring = &to_mfhca_cq(writer->cq)->queue.ring.buf;

	assert_soon(writer->events == 1);
	assert_int_equal(chip->opcode_in(mfhca_buf_at(ring, 0)),
			 MFHCA_WQE_WRITE);
	destroy_qp(writer->qp);
	destroy_cq(writer->cq);
	assert_int_equal(mfhca_mr_destroy(dev, writer->mr), 0);
	mfhca_buf_free(dev, &writer->buf);
}

static void events_and_retries_pass_long_copies(void **state)
{
	static struct writer slow[2], quick[2];

	holding = true;
	for (size_t i = 0; i < ARRAY_SIZE(slow); i++) {
		start_writer(&slow[i], LONG, true);
		assert_soon(held == i + 1);
	}
	for (int delayed = 0; delayed < 2; delayed++) {
		start_writer(&quick[delayed], SHORT, delayed);
		finish_writer(&quick[delayed]);
	}
	assert_false(slow[0].events || slow[1].events);

	holding = false;
	for (size_t i = 0; i < ARRAY_SIZE(slow); i++)
		finish_writer(&slow[i]);
}

static int let_go(void **state)
{
	holding = false;
	return tear_down(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			events_and_retries_pass_long_copies, set_up_device,
			let_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
