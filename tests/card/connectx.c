// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's rings and doorbells, used in ways that our own driver does not. */
#include "card/chips/connectx/queues.h"
#include "card/engine/pending.h"
#include "card/engine/receive.h"
#include "card/engine/send_queue.h"
#include "cx_host.h"

static struct cx_control_seg *build_inline(__u32 length)
{
	__be32 body[32] = { mfhca_to_be32(MFHCA_SEG_INLINE | length) };

	memset(body + 1, 'x', length);
	return build(&a, MFHCA_WQE_SEND, body, (length + 19) & ~15);
}

/* In pieces of eight bytes, from @first on and round to it again. */
static void blueflame(__u32 uar, unsigned int half,
		      const struct cx_control_seg *wqe, unsigned int first)
{
	for (unsigned int i = 0; i < CX_WQE_BLOCK / 8; i++) {
		unsigned int at = (first + i) * 8 % CX_WQE_BLOCK;

		card_doorbell(a.card, BLUEFLAME_START + uar,
			      half * CARD_BLUEFLAME_BUFFER + at,
			      mfhca_load64((const void *)wqe + at));
	}
}

static struct cx_control_seg *build_for_blueflame(void)
{
	__u32 counter = a.sends;
	struct cx_control_seg *wqe = build_inline(40);

	wqe->command |= mfhca_to_be32(mfhca_pack(CX_WQE_COUNTER, counter));
	wqe->size |= mfhca_to_be32(mfhca_pack(CX_WQE_QPN, QPN));
	post_receive(&b, data_seg(b.key, bus(b.data), 40));
	return wqe;
}

static void blueflame_runs_a_wqe_once_in_any_order_of_pieces(void **state)
{
	open_connectx();
	for (unsigned int i = 0; i < 3 * WQES; i++) {
		blueflame(UAR, i % 2, build_for_blueflame(), i);
		assert_int_equal(mfhca_from_be16(expect_cqe(&a, 0).wqe), i);
		assert_int_equal(mfhca_from_be32(expect_cqe(&b, 0).length), 40);
		expect_no_cqe(&a);
	}
	assert_int_equal(strspn(b.data, "x"), 40);
}

static void blueflame_needs_its_own_page_and_the_rings_wqe(void **state)
{
	struct cx_control_seg copy[4];

	open_connectx();
	memcpy(copy, build_for_blueflame(), sizeof(copy));
	blueflame(UAR + 1, 0, copy, 0);
	expect_violation("QP 0x42, which is not its own");
	expect_no_cqe(&a);
	copy->size ^= mfhca_to_be32(1);
	blueflame(UAR, 0, copy, 0);
	expect_violation("describe WQE 0 differently");
}

static void a_wqe_must_suit_the_prefetcher(void **state)
{
	open_connectx();
	post_receive(&b, data_seg(b.key, bus(b.data), 100));
	build_inline(45);
	ring_send(&a);
	expect_violation("inline data across two blocks");
	expect_cqe(&a, 0);

	build_inline(44)->size = mfhca_to_be32(5);
	ring_send(&a);
	expect_violation("WQE 1 has a stamp in it");
	expect_cqe(&a, MFHCA_SYN_LOCAL_QP_OP);
}

static void free_wqes_need_stamps_unless_prefetch_is_off(void **state)
{
	open_connectx();
	a.qp->config.prefetches = true;
	post_write(0, 0, 0);
	memset((char *)send_slot(&a, 2) + 2 * CX_WQE_BLOCK, 0, 4);
	post_write(0, 0, 0);
	expect_violation("free WQE 2 lacks a stamp at 0x80");
	a.qp->config.prefetches = false;
	ring_send(&a);
}

static void malformed_wqes_fail_their_qp(void **state)
{
	static const struct {
		__u8 transport, opcode, units;
	} cases[] = {
		{ MFHCA_RC, MFHCA_WQE_SEND, 0 },
		{ MFHCA_RC, MFHCA_WQE_SEND, 17 },
		{ MFHCA_RC, 0x0e, 1 },
		{ MFHCA_RC, 0x1f, 4 },
		{ MFHCA_RC, MFHCA_WQE_WRITE, 1 },
		{ MFHCA_RC, MFHCA_WQE_FETCH_ADD, 2 },
		{ MFHCA_RC, MFHCA_WQE_BIND, 2 },
		{ MFHCA_RC, MFHCA_WQE_FAST_REGISTER, 3 },
		{ MFHCA_RC, MFHCA_WQE_INVALIDATE, 2 },
		{ MFHCA_UC, MFHCA_WQE_SEND_INVALIDATE, 1 },
		{ MFHCA_UD, MFHCA_WQE_SEND, 3 },
		{ MFHCA_UD, MFHCA_WQE_INVALIDATE, 4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		open_connectx();
		a.qp->config.transport = cases[i].transport;
		build(&a, cases[i].opcode, a.data, 48)->size =
			mfhca_to_be32(cases[i].units);
		ring_send(&a);
		expect_cqe(&a, MFHCA_SYN_LOCAL_QP_OP);
		assert_int_not_equal(a.qp->state, MFHCA_QP_RTS);
	}
}

/* A busy CQ stands for a thread that the flush overtakes. */
static void the_culprit_completes_before_either_flush(void **state)
{
	open_connectx();
	post_receive(&a, data_seg(a.key, bus(a.data), 8));
	assert_true(lock_try(&a.cq->lock, 9));
	post_write(~b.key, 0, 8);
	lock_release(&a.cq->lock);
	assert_false(receive_flush(a.card, a.qp));
	retry(&a);
	assert_true(receive_flush(a.card, a.qp));
	expect_cqe(&a, MFHCA_SYN_REMOTE_ACCESS);
	expect_cqe(&a, MFHCA_SYN_FLUSHED);

	open_connectx();
	post_receive(&b, data_seg(b.key, bus(b.data), 1));
	assert_true(lock_try(&b.cq->lock, 9));
	post(&a, MFHCA_WQE_SEND,
	     (struct mfhca_data_seg[]){ data_seg(a.key, bus(a.data), 8) },
	     sizeof(struct mfhca_data_seg));
	lock_release(&b.cq->lock);
	post(&b, MFHCA_WQE_SEND, b.data, 0);
	assert_true(receive_flush(b.card, b.qp));
	retry(&b);
	expect_cqe(&b, MFHCA_SYN_LOCAL_LENGTH);
	expect_cqe(&b, MFHCA_SYN_FLUSHED);
}

/* Linux leaves the ring of an XRC target like this. */
static void a_ring_of_zeros_without_a_doorbell_flushes_nothing(void **state)
{
	open_connectx();
	memset(send_slot(&a, 0), 0, WQES << LOG_STRIDE);
	a.qp->config.rq.db_record = 0;
	qp_fail(a.card, a.qp);
	assert_true(send_queue_run(a.card, a.qp));
	assert_true(receive_flush(a.card, a.qp));
	expect_no_cqe(&a);
}

static void start_counting_at(__u32 index)
{
	a.polled = index;
	a.cq->producer = index;
	a.cq->first = index;
	a.cq->consumer = index;
	a.cq->after_solicited = index;
	set_record(&a.cq->ring, index & CX_CQ_INDEX);
	connectx_take_cqe(a.card, &a.cq->ring, index);
}

static void arm(enum cx_arm_command command)
{
	__u32 word =
		mfhca_pack(CX_CQ_DB_SEQUENCE, (a.cq->fired_sequence + 1) % 4) |
		mfhca_pack(CX_CQ_DB_COMMAND, command);

	*(__be32 *)at_bus(a.cq->arm_db_record) = mfhca_to_be32(word);
	ring(&a, CX_UAR_CQ, word | CQN, a.polled & CX_CQ_INDEX);
}

static bool has_fired(void)
{
	return take_event(&a.cq->events, MFHCA_EVENT_COMPLETION);
}

static void a_cq_in_scattered_pages_outruns_the_hosts_index(void **state)
{
	for (unsigned int log_stride = 5; log_stride <= 6; log_stride++) {
		struct card_ring *ring;
		__be64 *mtt;

		open_connectx();
		mtt = rig_icm(&a);
		for (int page = 4; page--;)
			mtt[page] = mfhca_to_be64(bus(rig_alloc(PAGE)) |
						  MFHCA_MTT_PRESENT);
		ring = &a.cq->ring;
		ring->log_size = 8;
		ring->log_stride = log_stride;
		ring->pages = (struct card_pages){ .count = 4, .shift = 12 };
		start_counting_at(3 * (CX_CQ_INDEX + 1) - 300);

		for (__u32 i = 0; i < 600; i++) {
			char *entry = ring_entry(a.card, ring, a.polled);

			arm(CX_ARM_ANY);
			assert_false(has_fired());
			post_write(0, 0, 0);
			assert_true(has_fired());
			assert_int_equal(entry[(1 << log_stride) - 1] & 0x7f,
					 CX_CQE_SEND | MFHCA_WQE_WRITE);
			assert_int_equal(mfhca_from_be16(expect_cqe(&a, 0).wqe),
					 i);
		}
	}
}

static void a_resize_leaves_a_marker_and_a_full_new_ring(void **state)
{
	for (__u32 start = 0; start < 64; start++) {
		struct card_ring old, small, next;
		__u32 pending = 2 + start % 14, end = start + pending;

		open_connectx();
		start_counting_at(start);
		old = a.cq->ring;
		small = rig_ring(&old, 1, 5);
		next = rig_ring(&old, 5, 5);
		for (__u32 i = 0; i < pending; i++)
			post_write(0, 0, 0);
		assert_false(cq_switch_ring(a.card, a.cq, &small));
		assert_true(cq_switch_ring(a.card, a.cq, &next));
		assert_int_equal(peek(&a, &old, end)->kind & CX_CQE_OPCODE,
				 CX_CQE_RESIZE);

		/* Linux does not update the record until it next polls. */
		for (__u32 i = end + 1; i < start + 32; i++) {
			assert_null(peek(&a, &next, i));
			post_write(0, 0, 0);
			assert_non_null(peek(&a, &next, i));
		}
		assert_false(a.cq->error);
		post_write(0, 0, 0);
		assert_int_equal(a.cq->error, MFHCA_CQ_OVERRUN);
	}
}

static void moderation_counts_entries_from_before_the_arm(void **state)
{
	open_connectx();
	a.cq->moderation_count = 3;
	a.cq->moderation_period = 60000;
	post_write(0, 0, 0);
	arm(CX_ARM_ANY);
	arm(CX_ARM_ANY);
	post_write(0, 0, 0);
	assert_false(has_fired());
	assert_true(a.cq->deadline);
	post_write(0, 0, 0);
	assert_true(has_fired());
	assert_int_equal(cq_run_timer(a.card, a.cq), CARD_NEVER);

	for (int i = 0; i < 2; i++)
		expect_cqe(&a, 0);
	arm(CX_ARM_ANY);
	assert_false(has_fired());
	a.cq->deadline = 1;
	assert_int_equal(cq_run_timer(a.card, a.cq), CARD_NEVER);
	assert_true(has_fired());
}

static void an_arm_needs_a_record_and_a_known_command(void **state)
{
	open_connectx();
	ring(&a, CX_UAR_CQ, mfhca_pack(CX_CQ_DB_COMMAND, CX_ARM_ANY) | CQN, 0);
	expect_violation("armed with the record 0");
	arm(3);
	expect_violation("unknown command 3");
	ring(&a, CX_UAR_SEND - 4, 0, 0);
	expect_violation("no doorbell at 0x10");
}

static void a_datagram_beyond_the_receivers_mtu_is_dropped(void **state)
{
	open_connectx();
	rig_use_datagrams();
	a.qp->config.log_mtu = 12;
	post_receive(&b, data_seg(b.key, bus(b.data), 2 * PAGE));
	for (__u32 length = 2049; length >= 2048; length--) {
		struct {
			struct mfhca_datagram_seg to;
			struct mfhca_data_seg data;
		} body = { { .av = rig_av(), .qpn = mfhca_to_be32(QPN) },
			   data_seg(a.key, bus(a.data), length) };

		expect_no_cqe(&b);
		post(&a, MFHCA_WQE_SEND, &body, sizeof(body));
		expect_cqe(&a, 0);
	}
	assert_int_equal(mfhca_from_be32(expect_cqe(&b, 0).length),
			 MFHCA_GRH_SIZE + 2048);
}

static void arm_paths(__u16 dlid_at_b)
{
	open_connectx();
	a.qp->config.alternate.path =
		(struct card_address){ .dlid = 4, .port = 2 };
	b.qp->config.alternate.path =
		(struct card_address){ .dlid = dlid_at_b, .port = 2 };
	a.qp->migration = CARD_PATH_REARMING;
	b.qp->migration = CARD_PATH_REARMING;
	post_write(0, 0, 0);
	expect_cqe(&a, 0);
	assert_int_equal(a.qp->migration, CARD_PATH_ARMED);
	assert_int_equal(b.qp->migration, CARD_PATH_ARMED);
	qp_port(a.card, a.qp)->state = MFHCA_PORT_DOWN;
	post_write(0, 0, 0);
}

static void a_migration_waits_for_both_sides_of_both_qps(void **state)
{
	arm_paths(2);
	a.qp->responder.lock.holder = 9;
	b.qp->requester.lock.holder = 9;
	retry(&a);
	assert_false(a.qp->path_moved);
	lock_release(&a.qp->responder.lock);
	retry(&a);
	assert_true(take_event(&a.qp->events, MFHCA_EVENT_PATH_MIGRATED));
	assert_false(b.qp->path_moved);
	lock_release(&b.qp->requester.lock);
	retry(&a);
	assert_true(take_event(&b.qp->events, MFHCA_EVENT_PATH_MIGRATED));
	expect_cqe(&a, 0);
}

static void a_migration_to_another_path_than_the_peers_fails(void **state)
{
	arm_paths(9);
	retry(&a);
	assert_int_equal(b.qp->events, 1U << MFHCA_EVENT_MIGRATION_FAILED);
	assert_int_equal(b.qp->migration, CARD_PATH_ARMED);
	retry(&a);
	expect_cqe(&a, MFHCA_SYN_RETRY_EXCEEDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(blueflame_runs_a_wqe_once_in_any_order_of_pieces),
		TEST(blueflame_needs_its_own_page_and_the_rings_wqe),
		TEST(a_wqe_must_suit_the_prefetcher),
		TEST(free_wqes_need_stamps_unless_prefetch_is_off),
		TEST(malformed_wqes_fail_their_qp),
		TEST(the_culprit_completes_before_either_flush),
		TEST(a_ring_of_zeros_without_a_doorbell_flushes_nothing),
		TEST(a_cq_in_scattered_pages_outruns_the_hosts_index),
		TEST(a_resize_leaves_a_marker_and_a_full_new_ring),
		TEST(moderation_counts_entries_from_before_the_arm),
		TEST(an_arm_needs_a_record_and_a_known_command),
		TEST(a_datagram_beyond_the_receivers_mtu_is_dropped),
		TEST(a_migration_waits_for_both_sides_of_both_qps),
		TEST(a_migration_to_another_path_than_the_peers_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
