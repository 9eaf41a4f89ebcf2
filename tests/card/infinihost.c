// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Tavor's chains and doorbells, and the rules for Arbel's records. */
#include <stdlib.h>

#include <mfhca/hw/ih_queue.h>

#include "card/engine/bus.h"
#include "card/engine/pending.h"
#include "rig.h"

#define STRIDE (1U << LOG_STRIDE)

/* As in Linux's provider, it need not be a power of two. */
static __u32 slots;

static struct ih_wqe_header *slot(const struct card_ring *ring, __u32 count)
{
	return at_bus(ring->pages.bus + count % slots * STRIDE);
}

static void give_cqes(const struct card_ring *ring)
{
	struct ih_cqe *cqes = at_bus(ring->pages.bus);

	for (__u32 i = 0; i < 1U << ring->log_size; i++)
		cqes[i].owner = IH_CQE_DEVICE_OWNS;
}

static void open_tavor(__u32 ring_slots)
{
	rig_open(&card_tavor, &card_tavor);
	slots = ring_slots;
	for (int i = 0; i < 2; i++) {
		struct side *side = i ? &b : &a;

		side->qp->config.sq.log_size = CARD_LOG_CHAIN;
		side->qp->config.rq.log_size = CARD_LOG_CHAIN;
		give_cqes(&side->cq->ring);
	}
}

/* Clears a slot, and links it to the one before. Returns its offset. */
static __u32 link_wqe(const struct card_ring *ring, __u32 count, __u32 opcode,
		      __u32 size)
{
	struct ih_wqe_header *previous = slot(ring, count + slots - 1);
	__u32 offset = count % slots * STRIDE;

	*slot(ring, count) = (struct ih_wqe_header){
		.flags = mfhca_to_be32(IH_WQE_SIGNALED | IH_WQE_SEND_ALWAYS)
	};
	previous->next = mfhca_to_be32(offset | opcode);
	previous->next_size = mfhca_to_be32(size);
	return offset;
}

static void ring_send(__u32 offset, __u32 units)
{
	ring(&a, IH_UAR_SEND, offset | MFHCA_WQE_SEND,
	     mfhca_pack(TAVOR_SEND_DB_QPN, QPN) | units);
}

/* SEND n has n + 1 bytes. */
static void post_chain(unsigned int count)
{
	const struct card_ring *sq = &a.qp->config.sq;
	__u32 first = a.sends % slots * STRIDE;

	for (unsigned int i = 0; i < count; i++, a.sends++) {
		link_wqe(sq, a.sends, MFHCA_WQE_SEND,
			 2 | (i ? 0 : IH_NEXT_DOORBELL));
		*(struct mfhca_data_seg *)(slot(sq, a.sends) + 1) =
			data_seg(a.key, bus(a.data), a.sends + 1);
	}
	ring_send(first, 2);
}

/* A longer entry follows, which is not part of the WQE. */
static void post_receive(__u32 length)
{
	const struct card_ring *rq = &b.qp->config.rq;
	struct mfhca_data_seg *list = (void *)(slot(rq, b.receives) + 1);
	__u32 offset = link_wqe(rq, b.receives++, IH_NEXT_RECEIVE,
				2 | IH_NEXT_DOORBELL);

	list[0] = data_seg(b.key, bus(b.data), length);
	list[1] = data_seg(b.key, bus(b.data), PAGE);
	ring(&b, TAVOR_UAR_RECEIVE, offset | 2,
	     mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, QPN) | 1);
}

static struct ih_cqe *peek(struct side *side)
{
	struct ih_cqe *cqe =
		ring_cqe(side->card, &side->cq->ring, side->polled);

	return cqe->owner & IH_CQE_DEVICE_OWNS ? NULL : cqe;
}

static void ring_cq(struct side *side, enum tavor_cq_command command,
		    __u32 second)
{
	ring(side, IH_UAR_CQ, mfhca_pack(TAVOR_CQ_DB_COMMAND, command) | CQN,
	     second);
}

static struct ih_cqe expect_cqe(struct side *side, __u32 count, __u8 syndrome)
{
	struct ih_cqe *cqe = peek(side);

	assert_non_null(cqe);
	assert_int_equal(mfhca_from_be32(cqe->wqe_offset),
			 count % slots * STRIDE);
	assert_int_equal(cqe->opcode >= IH_CQE_RECEIVE_ERROR ? cqe->syndrome :
							       0,
			 syndrome);
	cqe->owner = IH_CQE_DEVICE_OWNS;
	side->polled++;
	ring_cq(side, TAVOR_CQ_CONSUME, 0);
	return *cqe;
}

static void deliver(__u32 count)
{
	assert_int_equal(mfhca_from_be32(expect_cqe(&b, count, 0).length),
			 count + 1);
	expect_cqe(&a, count, 0);
}

/* Doorbells pile up behind a send that waits, while slots are used again. */
static void chains_run_in_order_however_late(void **state)
{
	unsigned int seed = 1;

	for (__u32 size = 1; size <= WQES; size++) {
		open_tavor(size);
		for (__u32 done = 0; done < 300;) {
			__u32 room = size - (a.sends - done);

			if (room && rand_r(&seed) % 2)
				post_chain(1 + rand_r(&seed) % room);
			else if (b.receives - done < size)
				post_receive(PAGE);
			if (a.qp->requester.deadline && rand_r(&seed) % 2)
				retry(&a);
			while (peek(&b))
				deliver(done++);
			assert_null(peek(&a));
		}
	}
}

static void an_error_gives_one_cqe_for_each_chain(void **state)
{
	open_tavor(WQES);
	post_chain(3);
	post_chain(1);
	post_chain(2);
	post_receive(1);
	post_receive(1);
	post_receive(1);
	post_receive(1);
	retry(&a);
	deliver(0);
	assert_false(
		expect_cqe(&a, 1, MFHCA_SYN_REMOTE_INVALID).doorbell_count);
	expect_cqe(&a, 3, MFHCA_SYN_FLUSHED);
	expect_cqe(&a, 4, MFHCA_SYN_FLUSHED);
	assert_null(peek(&a));
	post_chain(4);
	expect_cqe(&a, 6, MFHCA_SYN_FLUSHED);
	assert_null(peek(&a));

	post_receive(1);
	expect_cqe(&b, 1, MFHCA_SYN_LOCAL_LENGTH);
	for (__u32 count = 2; count < 5; count++)
		expect_cqe(&b, count, MFHCA_SYN_FLUSHED);
	assert_null(peek(&b));
}

static void a_chain_that_loops_does_not_hang_the_card(void **state)
{
	open_tavor(1);
	link_wqe(&a.qp->config.sq, 0, MFHCA_WQE_SEND, 1);
	qp_fail(a.card, a.qp);
	ring_send(0, 1);
	expect_cqe(&a, 0, MFHCA_SYN_FLUSHED);
	assert_null(peek(&a));
}

static void a_doorbell_must_follow_its_link(void **state)
{
	open_tavor(WQES);
	assert_true(lock_try(&a.qp->requester.lock, 9));
	post_chain(1);
	lock_release(&a.qp->requester.lock);
	ring_send(STRIDE, 2);
	expect_violation("a WQE that is not linked");
}

static void a_doorbell_can_bring_256_receives_to_an_srq(void **state)
{
	struct card_srq *srq;

	open_tavor(WQES);
	srq = card_srq(b.card, 4);
	srq->number = 4;
	srq->uar = UAR + 1;
	srq->live = true;
	ring(&b, TAVOR_UAR_RECEIVE, 0, mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, 4));
	expect_violation("SRQ 0x4, which is not its own");
	srq->uar = UAR;
	ring(&b, TAVOR_UAR_RECEIVE, 0, mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, 4));
	assert_int_equal(srq->doorbell_count, 256);
}

static void an_address_vector_is_read_through_a_key(void **state)
{
	for (int flaw = 0; flaw < 4; flaw++) {
		struct mfhca_av *av;

		open_tavor(WQES);
		rig_use_datagrams();
		av = rig_alloc(sizeof(*av));
		*av = rig_av();
		MFHCA_SET(av, MFHCA_AV_PD, PD + (flaw == 1));
		link_wqe(&a.qp->config.sq, 0, MFHCA_WQE_SEND, 4);
		*(struct tavor_datagram_seg *)(slot(&a.qp->config.sq, 0) +
					       1) = (struct tavor_datagram_seg){
			.av_key = mfhca_to_be32(a.key + (flaw == 2)),
			.av_address = mfhca_to_be64(flaw == 3 ? 0 : bus(av)),
			.qpn = mfhca_to_be32(QPN),
		};
		post_receive(MFHCA_GRH_SIZE);
		ring_send(0, 4);
		expect_cqe(&a, 0, flaw ? MFHCA_SYN_LOCAL_QP_OP : 0);
		assert_int_equal(!peek(&b), flaw != 0);
	}
}

static void send_one(void)
{
	post_receive(PAGE);
	post_chain(1);
}

static void an_arm_fires_for_what_no_doorbell_has_consumed(void **state)
{
	open_tavor(WQES);
	for (__u32 count = 0; count < 5; count++) {
		send_one();
		ring_cq(&a, TAVOR_CQ_ARM_SOLICITED, ~0U);
		assert_false(a.cq->events);
		ring_cq(&a, TAVOR_CQ_ARM_ANY, ~0U);
		assert_true(take_event(&a.cq->events, MFHCA_EVENT_COMPLETION));
		deliver(count);
	}
	ring_cq(&a, TAVOR_CQ_ARM_ANY, ~0U);
	assert_false(a.cq->events);
	ring_cq(&a, TAVOR_CQ_CONSUME, 0);
	expect_violation("fewer than the 1 entries consumed");
}

static void a_resized_cq_goes_on_in_the_slot_of_the_same_number(void **state)
{
	open_tavor(WQES);
	for (unsigned int round = 0; round < 12; round++) {
		struct card_ring next = rig_ring(NULL, 2 + round * 7 % 5, 5);

		for (unsigned int i = 0; i < 37; i++) {
			send_one();
			deliver(a.sends - 1);
		}
		a.polled %= 1U << a.cq->ring.log_size;
		give_cqes(&next);
		assert_true(cq_switch_ring(a.card, a.cq, &next));
	}
}

static void arbels_doorbell_record_and_ring_must_agree(void **state)
{
	static const struct {
		__u32 counter, units;
		const char *words;
	} cases[] = {
		{ 0, 1, "came before its record" },
		{ 1, 2, "describe WQE 0 differently" },
		{ WQES + 1, 1, "9 sends, more than its ring holds" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct arbel_record *record;

		rig_open(&card_arbel, &card_arbel);
		slots = WQES;
		record = rig_alloc(sizeof(*record));
		record->counter = mfhca_to_be32(cases[i].counter);
		a.qp->config.sq.db_record = bus(record);
		link_wqe(&a.qp->config.sq, 0, MFHCA_WQE_SEND, 1);
		ring(&a, IH_UAR_SEND,
		     mfhca_pack(ARBEL_SEND_DB_COUNT, 1) | MFHCA_WQE_SEND,
		     mfhca_pack(ARBEL_SEND_DB_QPN, QPN) | cases[i].units);
		expect_violation(cases[i].words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(chains_run_in_order_however_late),
		TEST(an_error_gives_one_cqe_for_each_chain),
		TEST(a_chain_that_loops_does_not_hang_the_card),
		TEST(a_doorbell_must_follow_its_link),
		TEST(a_doorbell_can_bring_256_receives_to_an_srq),
		TEST(an_address_vector_is_read_through_a_key),
		TEST(an_arm_fires_for_what_no_doorbell_has_consumed),
		TEST(a_resized_cq_goes_on_in_the_slot_of_the_same_number),
		TEST(arbels_doorbell_record_and_ring_must_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
