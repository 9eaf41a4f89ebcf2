// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The fast path does just what the general path does. Each random script runs
 * on both, and all that either leaves behind is compared.
 */
#include <stdlib.h>

#include "../support/mad.h"
#include "card/engine/send_queue.h"
#include "card/link/route.h"
#include "card/mad/agent.h"
#include "cx_host.h"

#define STEPS	   40
#define SMALL_SIZE 64

/* Each side has these MRs too, and its QP has used them all. */
enum region {
	SMALL = 3,
	READ_ONLY,
	OTHER_PD,
	REVOKED,
	PAGED,
	REGIONS
};

struct side_outcome {
	char data[4 * PAGE];
	struct cx_cqe cqes[1 << LOG_CQES];
	struct card_saved_result saved[CARD_MOST_READS];
	struct card_traffic sent, received;
	__u32 words[16];
};

static unsigned int seed, fast_posts;
static struct outcome {
	struct side_outcome sides[2];
} outcomes[STEPS];

static unsigned int pick(unsigned int choices)
{
	return rand_r(&seed) % choices;
}

static bool rarely(void)
{
	return !pick(100);
}

static __u32 key_of(enum region region)
{
	return region << CARD_KEY_TAG_BITS;
}

static void add_regions(struct side *side)
{
	const __u64 user = (QPN + 1ULL) << MR_NAME_SHIFT;
	__be64 *mtt = rig_icm(side);

	for (enum region region = SMALL; region < REGIONS; region++) {
		struct card_mr *mr = card_mr(side->card, key_of(region));

		mr->key = key_of(region);
		mr->pd = region == OTHER_PD ? PD + 1 : PD;
		mr->access = region == READ_ONLY ?
				     MFHCA_ACCESS_LOCAL_READ :
				     card_mr(side->card, side->key)->access;
		mr->start = bus(side->data);
		mr->length = region == SMALL ? SMALL_SIZE : 2 * PAGE;
		mr->pages = (struct card_pages){
			.bus = mr->start,
			.count = 2,
			.shift = MFHCA_PAGE_SHIFT,
			.contiguous = region != PAGED,
		};
		mr->users = user | (region == REVOKED ? 0 : MR_VALID);
	}
	mtt[0] = mfhca_to_be64(bus(side->data + PAGE) | MFHCA_MTT_PRESENT);
	mtt[1] = mfhca_to_be64(bus(side->data) | MFHCA_MTT_PRESENT);
}

static void share(struct card_ring *ring)
{
	ring->shared = ring->pages.bus - a.card->host->shared.bus;
	ring->last = (1U << ring->log_size) - 1;
}

static bool admit(struct card_host *host, struct card *card, __u32 qpn,
		  __u64 length)
{
	return true;
}

/* A host that is asked before each message gets no fast path. */
static void open_sides(bool is_fast)
{
	open_connectx();
	a.card->host->admit = is_fast ? NULL : admit;
	a.qp->config.path.sl = 5;
	a.qp->config.log_max_message = 12;
	for (int i = 0; i < 2; i++) {
		struct side *side = i ? &b : &a;

		add_regions(side);
		for (size_t at = 0; at < 4 * PAGE; at++)
			side->data[at] = at * 7 + at / 251 + i;
		if (is_fast) {
			share(&side->cq->ring);
			share(&side->qp->config.sq);
			share(&side->qp->config.rq);
		}
		side->qp->responder.saved_count = CARD_MOST_READS;
	}
}

static struct mfhca_data_seg some_segment(const struct side *side, __u32 length)
{
	const __u64 address = bus(side->data) + pick(SMALL_SIZE);

	if (rarely())
		return data_seg(side->key + 1, address, length);
	if (rarely())
		return data_seg(key_of(SMALL), address - SMALL_SIZE, length);
	if (!pick(30))
		return data_seg(key_of(SMALL + pick(REGIONS - SMALL)), address,
				length);
	if (!pick(8))
		return data_seg(side->key, address + (rarely() ? 2 : 1) * FAR,
				length);
	return data_seg(side->key, address, length);
}

static __u32 some_length(void)
{
	return pick(10) ? pick(SMALL_SIZE) : pick(PAGE + PAGE / 16);
}

static void add_receive(void)
{
	if (b.receives - b.qp->responder.done < WQES)
		post_receive(&b, some_segment(&b, pick(20) ? PAGE + PAGE / 2 :
							     SMALL_SIZE / 2));
}

static void add_request(void)
{
	static const __u8 opcodes[] = {
		MFHCA_WQE_SEND,	     MFHCA_WQE_SEND_IMM, MFHCA_WQE_WRITE,
		MFHCA_WQE_WRITE_IMM, MFHCA_WQE_READ,
	};
	const __u8 opcode = opcodes[pick(ARRAY_SIZE(opcodes))];
	struct mfhca_data_seg body[4] = {}, *seg = body;
	struct cx_control_seg *control;

	if (a.sends - a.qp->requester.retired == WQES)
		return;
	if (!is_send(opcode)) {
		const struct mfhca_data_seg target = some_segment(&b, 0);

		*(struct mfhca_remote_seg *)seg++ =
			(struct mfhca_remote_seg){ target.address, target.lkey,
						   0 };
	}
	if (pick(opcode == MFHCA_WQE_READ ? 100 : 4))
		*seg++ = some_segment(&a, some_length());
	else
		*seg++ = data_seg(pick(1000), pick(1000),
				  MFHCA_SEG_INLINE | pick(rarely() ? 28 : 13));
	if (!pick(10))
		*seg++ = some_segment(&a, some_length());
	seg -= rarely();
	control = build(&a, opcode, body, (seg - body) * sizeof(*seg));
	control->immediate = mfhca_to_be32(pick(1000));
	control->flags = mfhca_to_be32((pick(3) ? CX_WQE_SIGNALED : 0) |
				       (pick(4) ? 0 : CX_WQE_SOLICITED));
}

static void upset(void)
{
	struct side *side = pick(2) ? &a : &b;
	const unsigned int right = pick(2) ? MFHCA_ACCESS_REMOTE_READ :
					     MFHCA_ACCESS_REMOTE_WRITE;

	switch (pick(8)) {
	case 0:
		side->qp->state = pick(2) ? MFHCA_QP_ERROR : MFHCA_QP_SQD;
		break;
	case 1:
		b.qp->responder.psn++;
		break;
	case 2:
		side->qp->config.may_serve &= ~right;
		side->qp->config.may_request &= ~right;
		route_forget_qp(side->qp);
		break;
	case 3:
		side->qp->config.remote_qpn++;
		route_forget_qp(side->qp);
		break;
	case 4:
		side->qp->config.log_mtu--;
		route_forget_qp(side->qp);
		break;
	case 5:
		cq_break(side->card, side->cq, MFHCA_CQ_OVERRUN);
		break;
	default:
		side->cq->arming = pick(2) ? CARD_ARMED : CARD_ARMED_SOLICITED;
	}
}

/* Only the general path clears the reason. */
static bool rings_fast(void)
{
	const __u32 acked = a.qp->requester.acked;

	a.qp->reason[0] = '?';
	ring_send(&a);
	return a.qp->requester.acked != acked && a.qp->reason[0] == '?';
}

/* No timer runs here, so a lock that was busy is tried again at once. */
static void ring_past(struct card_lock *lock)
{
	lock->holder = 2;
	ring_send(&a);
	lock->holder = 0;
}

static void take_step(bool polls)
{
	bool had_failed;

	while (pick(4))
		add_receive();
	do
		add_request();
	while (!pick(4));
	if (!pick(16))
		upset();
	if (!pick(20))
		ring_past(pick(3) ? &(pick(2) ? &a : &b)->cq->lock :
				    &b.qp->responder.lock);
	a.qp->requester.deadline = 0;
	had_failed = a.qp->link.burst_failed;
	fast_posts += rings_fast();
	/* The paths' bursts differ, and one that fails takes a second turn. */
	if (a.qp->link.burst_failed && !had_failed)
		retry(&a);
	for (int i = 0; polls && i < 2; i++)
		set_record(&(i ? &b : &a)->cq->ring,
			   (i ? &b : &a)->cq->producer);
}

static void note(struct side_outcome *outcome, const struct side *side)
{
	const struct card_qp *qp = side->qp;
	const __u32 words[ARRAY_SIZE(outcome->words)] = {
		qp->state,
		qp->events,
		qp->link.completing,
		qp->requester.sent,
		qp->requester.acked,
		qp->requester.retired,
		qp->requester.psn,
		qp->requester.acked_psn,
		qp->responder.done,
		qp->responder.psn,
		qp->responder.next_saved,
		side->cq->producer,
		side->cq->after_solicited,
		side->cq->arming,
		side->cq->events,
		side->cq->error,
	};

	memcpy(outcome->data, side->data, sizeof(outcome->data));
	memcpy(outcome->cqes, at_bus(side->cq->ring.pages.bus),
	       sizeof(outcome->cqes));
	memcpy(outcome->saved, side->card->state->saved_results[QPN],
	       sizeof(outcome->saved));
	memcpy(outcome->words, words, sizeof(words));
	outcome->sent = qp->requester.traffic;
	outcome->received = qp->responder.traffic;
}

static void run_script(unsigned int script, bool is_fast)
{
	static struct outcome outcome;

	seed = script;
	open_sides(is_fast);
	for (int step = 0; step < STEPS && a.qp->state == MFHCA_QP_RTS;
	     step++) {
		take_step(script % 8);
		note(&outcome.sides[0], &a);
		note(&outcome.sides[1], &b);
		if (!is_fast)
			outcomes[step] = outcome;
		else if (memcmp(&outcome, &outcomes[step], sizeof(outcome)))
			fail_msg("with MFHCA_SEED=%u, step %d differs", script,
				 step);
	}
}

static void both_paths_leave_the_same_behind(void **state)
{
	const char *chosen = getenv("MFHCA_SEED");
	const unsigned int first = chosen ? strtoul(chosen, NULL, 0) : 0;
	const unsigned int count = getenv("MFHCA_TEST_FULL") ? 50000 : 1500;

	for (unsigned int script = first; script < first + count; script++) {
		run_script(script, false);
		run_script(script, true);
	}
	assert_in_range(fast_posts, count, ~0U);
}

static bool writes_fast(void)
{
	build_write(b.key, bus(b.data), 8);
	return rings_fast();
}

static void connect_and_learn_route(void)
{
	open_sides(true);
	assert_false(writes_fast());
	assert_true(writes_fast());
}

static void expect_silence(void)
{
	assert_false(writes_fast());
	assert_true(a.qp->requester.awaiting_ack);
}

/* The data is all zeros, which makes a table's entries lead nowhere. */
static void clear_by_manager(struct card *card, __u16 attribute)
{
	const struct agent agent = { a.card->sw, card, 1 };
	struct mfhca_smp mad =
		new_mad(MFHCA_SMP_CLASS_LID_ROUTED, MFHCA_SMP_SET, attribute);

	assert_true(agent_answer(&agent, &mad));
	assert_int_equal(MFHCA_GET(&mad, MFHCA_SMP_STATUS), 0);
}

static void a_change_to_the_subnet_ends_a_known_route(void **state)
{
	connect_and_learn_route();
	clear_by_manager(b.card, MFHCA_ATTR_PKEY_TABLE);
	expect_silence();

	connect_and_learn_route();
	clear_by_manager(NULL, MFHCA_ATTR_LINEAR_TABLE);
	expect_silence();

	connect_and_learn_route();
	port_set_state(b.card->sw, b.card->state->ports, MFHCA_PORT_DOWN);
	expect_silence();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(both_paths_leave_the_same_behind),
		TEST(a_change_to_the_subnet_ends_a_known_route),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
