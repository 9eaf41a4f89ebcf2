// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Traffic goes on as counters wrap. 2^32 messages would take minutes, so an
 * idle connection's counters, in the provider and in the card, are moved to
 * just before the wrap. The long form also counts to 2^24 the slow way.
 */
#include "../support/verbs/fixture.h"

#include "mfhca.h"

/* The card has its own of these. */
#undef ARRAY_SIZE
#undef likely
#undef unlikely
#include "card/engine/state.h"

/* A jump keeps the low bits, which the rings and their records hold. */
#define LAP   (1U << 16)
#define BATCH 7
#define SIZE  24

/* What the hooks keep of an open device starts with its card. */
static struct card *card_of(struct end *end)
{
	return *(struct card **)to_qp(end->qp)->uar.host;
}

static void advance_wq(struct mfhca_wq *wq, uint32_t distance)
{
	wq->head += distance;
	wq->announced += distance;
	wq->tail += distance;
}

static void advance_cq(struct card *card, struct ibv_cq *ibv, uint32_t distance)
{
	struct mfhca_cq_ring *ring = &to_cq(ibv)->ring;
	struct card_cq *cq = card_cq(card, ring->cqn);

	ring->consumed += distance;
	ring->published += distance;
	cq->producer += distance;
	cq->consumer += distance;
	cq->doorbell_count += distance;
	cq->first += distance;
	cq->after_solicited += distance;
}

static void advance(struct end *end, uint32_t distance)
{
	struct mfhca_qp *host = to_qp(end->qp);
	struct card *card = card_of(end);
	struct card_qp *qp = card_qp(card, end->qpn);

	assert_int_equal(qp->config.number, end->qpn);
	advance_wq(&host->sq.wq, distance);
	advance_wq(end->srq ? &to_srq(end->srq)->queue.wq : &host->rq,
		   distance);
	qp->requester.retired += distance;
	qp->requester.posted += distance;
	qp->requester.sent += distance;
	qp->requester.acked += distance;
	qp->responder.done += distance;
	qp->responder.posted += distance;
	if (end->srq)
		card_srq(card, qp->config.srq)->doorbell_count += distance;
	advance_cq(card, end->send_cq, distance);
	advance_cq(card, end->recv_cq, distance);
}

static void expect_notification(struct end *end)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(is_readable(end->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
}

/* Each message has other bytes than the one that last used its place. */
static void send_batch(uint64_t first, bool notifies)
{
	const size_t skip = b->options.type == IBV_QPT_UD ? GRH_SIZE : 0;

	if (notifies) {
		assert_int_equal(ibv_req_notify_cq(a->send_cq, 0), 0);
		assert_false(is_readable(a->channel->fd, 0));
	}
	fill(a, 0, BATCH * SIZE, first);
	for (size_t i = 0; i < BATCH; i++) {
		receive(b, first + i, i * (skip + SIZE), skip + SIZE);
		post(a, IBV_WR_SEND, first + i, i * SIZE, SIZE);
	}
	if (notifies)
		expect_notification(a);
	for (size_t i = 0; i < BATCH; i++) {
		expect_sent(a, first + i);
		expect_received(b, first + i, SIZE);
		assert_filled(b, i * (skip + SIZE) + skip, SIZE,
			      (unsigned int)first + i * SIZE);
	}
}

/* A little further, and with an event for each batch near the end. */
static void count_past(uint64_t count)
{
	for (uint64_t id = 0; id < count + 8 * DEPTH; id += BATCH)
		send_batch(id, id + 2 * BATCH > count);
}

static void cross(struct options options, unsigned int bits)
{
	const uint32_t wrap = 1ULL << bits;

	open_pair_with(options);
	connect_ends(a, b);
	advance(a, wrap - LAP);
	advance(b, wrap - LAP);
	count_past(LAP);
	assert_true(to_qp(a->qp)->sq.wq.head - wrap < LAP);
	assert_true(to_cq(b->recv_cq)->ring.consumed - wrap < LAP);
}

static void queues_count_past_24_31_and_32_bits(void **state)
{
	cross((struct options){}, 24);
	cross((struct options){}, 31);
	cross((struct options){}, 32);
	cross((struct options){ .srq = true }, 32);
	cross((struct options){ .type = IBV_QPT_UD }, 32);
}

static void a_staging_ring_counts_past_32_bits(void **state)
{
	struct card_qp *qp;

	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	qp = card_qp(card_of(a), b->qpn);
	qp->link.copied_out_as_read = -1024;
	qp->link.copied_out = qp->link.copied_out_as_read;
	qp->link.copied_in = qp->link.copied_out_as_read;
	for (uint64_t id = 0; id < 100; id += BATCH)
		send_batch(id, false);
	assert_in_range(qp->link.copied_out, 1, LAP);
}

static void psns_and_queues_count_all_the_way_to_24_bits(void **state)
{
	pair();
	count_past(1 << 24);
}

int main(void)
{
	const struct CMUnitTest quick[] = {
		TEST(queues_count_past_24_31_and_32_bits),
		TEST(a_staging_ring_counts_past_32_bits),
	};
	const struct CMUnitTest slow[] = {
		TEST(psns_and_queues_count_all_the_way_to_24_bits),
	};

	return cmocka_run_group_tests(quick, NULL, NULL) ||
	       (getenv("MFHCA_TEST_FULL") &&
		cmocka_run_group_tests(slow, NULL, NULL));
}
