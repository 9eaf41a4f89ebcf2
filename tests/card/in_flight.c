// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Several WQEs in flight, on each chip. A burst's copies share one call to the
 * host, so the count of those calls shows where bursts end.
 */
#include <mfhca/hw/ih_queue.h>

#include "card/engine/responder.h"
#include "card/engine/send_queue.h"
#include "cx_host.h"

#define LOG_SLOTS 7
#define SLOTS	  (1U << LOG_SLOTS)
#define LOG_SLOT  6
#define UNITS	  3
#define COUNT	  6

static const __u8 opcodes[] = { MFHCA_WQE_WRITE, MFHCA_WQE_READ };

struct body {
	struct mfhca_remote_seg remote;
	struct mfhca_data_seg data;
};

/* WQE n copies byte n from one side's data to the other's. */
static struct wqe {
	__u8 opcode;
	bool signaled, fenced;
	struct body body;
} wqes[SLOTS];

static const struct card_chip *chip;
static const char *target;

static void *slot(__u32 index)
{
	return at_bus(a.qp->config.sq.pages.bus + (index % SLOTS << LOG_SLOT));
}

static void open_rings(void)
{
	struct card_ring *sq;

	rig_open(chip, chip);
	sq = &a.qp->config.sq;
	*sq = rig_ring(NULL, LOG_SLOTS, LOG_SLOT);
	a.cq->ring = rig_ring(NULL, LOG_SLOTS, 5);
	if (chip == &card_connectx) {
		a.card->state->blueflame_start = BLUEFLAME_START;
		a.cq->ring.db_record = bus(rig_alloc(sizeof(__be32)));
		connectx_take_cqe(a.card, &a.cq->ring, 0);
		memset(slot(0), 0xff, SLOTS << LOG_SLOT);
		return;
	}
	for (__u32 i = 0; i < SLOTS; i++)
		((struct ih_cqe *)at_bus(a.cq->ring.pages.bus))[i].owner =
			IH_CQE_DEVICE_OWNS;
	if (chip == &card_tavor) {
		sq->log_size = CARD_LOG_CHAIN;
		return;
	}
	sq->db_record = bus(rig_alloc(sizeof(struct arbel_record)));
	a.cq->ring.db_record = bus(rig_alloc(sizeof(struct arbel_record)));
}

/* Only the last is signalled. */
static void prepare(__u8 opcode, __u32 count)
{
	open_rings();
	memset(opcode == MFHCA_WQE_READ ? b.data : a.data, 'x', SLOTS);
	target = opcode == MFHCA_WQE_READ ? a.data : b.data;
	for (__u32 i = 0; i < SLOTS; i++)
		wqes[i] = (struct wqe){
			.opcode = opcode,
			.signaled = i == count - 1,
			.body.remote = { mfhca_to_be64(FAR + bus(b.data + i)),
					 mfhca_to_be32(b.key), 0 },
			.body.data = data_seg(a.key, bus(a.data + i), 1),
		};
}

static void write_wqe(__u32 index, bool starts_chain)
{
	const struct wqe *wqe = &wqes[index];
	const __u32 size = UNITS | (wqe->fenced ? MFHCA_WQE_FENCE : 0);
	struct ih_wqe_header *header = slot(index), *previous = slot(index - 1);

	memcpy(header + 1, &wqe->body, sizeof(wqe->body));
	if (chip == &card_connectx) {
		*(struct cx_control_seg *)header = (struct cx_control_seg){
			.command = mfhca_to_be32(wqe->opcode),
			.size = mfhca_to_be32(size),
			.flags = mfhca_to_be32(wqe->signaled * CX_WQE_SIGNALED),
		};
		return;
	}
	header->flags = mfhca_to_be32(IH_WQE_SEND_ALWAYS |
				      wqe->signaled * IH_WQE_SIGNALED);
	previous->next = mfhca_to_be32(index << LOG_SLOT | wqe->opcode);
	previous->next_size =
		mfhca_to_be32(size | starts_chain * IH_NEXT_DOORBELL);
}

/* Posts the next @count, with one doorbell. */
static void post_list(__u32 count)
{
	const __u32 first = a.sends;
	const struct wqe *wqe = &wqes[first];
	struct arbel_record *record;

	for (; a.sends < first + count; a.sends++)
		write_wqe(a.sends, a.sends == first);
	if (chip == &card_connectx) {
		ring_send(&a);
	} else if (chip == &card_tavor) {
		ring(&a, IH_UAR_SEND,
		     first << LOG_SLOT | wqe->opcode |
			     wqe->fenced * TAVOR_SEND_DB_FENCE,
		     mfhca_pack(TAVOR_SEND_DB_QPN, QPN) | UNITS);
	} else {
		record = at_bus(a.qp->config.sq.db_record);
		record->counter = mfhca_to_be32(a.sends);
		ring(&a, IH_UAR_SEND,
		     mfhca_pack(ARBEL_SEND_DB_COUNT, count) |
			     mfhca_pack(ARBEL_SEND_DB_COUNTER, first) |
			     wqe->opcode | wqe->fenced * ARBEL_SEND_DB_FENCE,
		     mfhca_pack(ARBEL_SEND_DB_QPN, QPN) | UNITS);
	}
}

/* Rings for each @length of @count WQEs while the queue is busy, and runs it.
 */
static void post_lists(__u32 count, __u32 length)
{
	assert_true(lock_try(&a.qp->requester.lock, 9));
	for (__u32 i = 0; i < count; i += length)
		post_list(length);
	lock_release(&a.qp->requester.lock);
	assert_true(send_queue_run(a.card, a.qp));
}

static void expect_wqe(__u32 index, __u8 syndrome)
{
	const struct ih_cqe *cqe;

	if (chip == &card_connectx) {
		assert_int_equal(mfhca_from_be16(expect_cqe(&a, syndrome).wqe),
				 index);
		return;
	}
	cqe = ring_cqe(a.card, &a.cq->ring, a.polled++);
	assert_int_equal(cqe->owner, 0);
	assert_int_equal(mfhca_from_be32(cqe->wqe_offset), index << LOG_SLOT);
	assert_int_equal(cqe->opcode == IH_CQE_SEND_ERROR ? cqe->syndrome : 0,
			 syndrome);
}

/* The first @count WQEs have arrived, and no others, and no CQE is unread. */
static void expect_arrived(__u32 count)
{
	assert_int_equal(strlen(target), count);
	assert_null(memchr(target + count, 'x', SLOTS));
	assert_int_equal(b.qp->responder.psn, count);
	assert_int_equal(a.cq->producer, a.polled);
	assert_false(b.qp->responder.lock.holder);
}

static void expect_bursts(__u32 count, unsigned int bursts)
{
	assert_int_equal(transfers, bursts);
	expect_wqe(count - 1, 0);
	expect_arrived(count);
}

static void a_list_is_one_burst(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		prepare(opcode, COUNT);
		post_list(COUNT);
		expect_bursts(COUNT, 1);
	}
}

static void a_burst_needs_no_signalled_end(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		prepare(opcode, COUNT + 1);
		post_list(COUNT);
		assert_int_equal(transfers, 1);
		expect_arrived(COUNT);
		post_list(1);
		expect_bursts(COUNT + 1, 2);
	}
}

static void a_burst_goes_across_doorbells(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		for (__u32 length = 1; length <= 3; length++) {
			prepare(opcode, COUNT);
			post_lists(COUNT, length);
			expect_bursts(COUNT, 1);
		}
	}
}

static void a_long_list_is_cut_at_the_limit_of_flight(void **state)
{
	const __u32 count = 100;

	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];
		__u32 most = chip == &card_tavor ? CARD_CHAIN_LINKS :
						   CARD_MOST_IN_FLIGHT;

		if (opcode == MFHCA_WQE_READ)
			most = CARD_MOST_READS;
		prepare(opcode, count);
		post_list(count);
		expect_bursts(count, (count + most - 1) / most);
	}
}

static void max_rd_atomic_ends_a_burst_of_reads_alone(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		for (__u32 most = 1; most <= 4; most *= 2) {
			prepare(opcode, 8);
			a.qp->config.max_rd_atomic = most;
			post_list(8);
			expect_bursts(8,
				      opcode == MFHCA_WQE_READ ? 8 / most : 1);
		}
	}
}

/* Tavor has the fence in a link, or in the doorbell of a chain's first WQE. */
static void a_fence_waits_for_reads_alone(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		for (__u32 fenced = 0; fenced < COUNT; fenced++) {
			prepare(opcode, COUNT);
			wqes[fenced].fenced = true;
			post_lists(COUNT, COUNT / 2);
			expect_bursts(COUNT,
				      1 + (fenced && opcode == MFHCA_WQE_READ));
		}
	}
}

static void spoil(struct body *body, __u8 syndrome)
{
	if (syndrome == MFHCA_SYN_REMOTE_ACCESS)
		body->remote.rkey = 0;
	else if (syndrome == MFHCA_SYN_LOCAL_PROTECTION)
		body->data.lkey = 0;
	else
		body->remote.address = 0;
}

/* Tavor gives one CQE for the rest of each chain. */
static void fail_in_chains(__u8 opcode, __u32 bad, __u8 syndrome)
{
	const __u32 length = 3, count = 3 * length;

	prepare(opcode, count);
	spoil(&wqes[bad].body, syndrome);
	post_lists(count, length);
	if (syndrome == MFHCA_SYN_REMOTE_OP)
		retry(&a);

	expect_wqe(bad, syndrome);
	for (__u32 later = bad + 1; later < count; later++)
		if (chip != &card_tavor || later % length == 0)
			expect_wqe(later, MFHCA_SYN_FLUSHED);
	/* The responder has served a READ whose response found no place. */
	if (opcode == MFHCA_WQE_READ && syndrome == MFHCA_SYN_LOCAL_PROTECTION)
		b.qp->responder.psn--;
	expect_arrived(bad);

	post_list(1);
	expect_wqe(count, MFHCA_SYN_FLUSHED);
}

static void an_error_names_its_own_wqe_and_spares_those_before(void **state)
{
	for (size_t way = 0; way < ARRAY_SIZE(opcodes); way++) {
		const __u8 opcode = opcodes[way];

		for (__u32 bad = 0; bad < 9; bad++) {
			fail_in_chains(opcode, bad, MFHCA_SYN_REMOTE_ACCESS);
			fail_in_chains(opcode, bad, MFHCA_SYN_LOCAL_PROTECTION);
			fail_in_chains(opcode, bad, MFHCA_SYN_REMOTE_OP);
		}
	}
}

static void a_burst_that_is_undone_displaces_no_saved_result(void **state)
{
	const struct card_message first = { .opcode = MFHCA_WQE_READ };

	prepare(MFHCA_WQE_READ, 1);
	b.qp->config.max_dest_rd_atomic = 4;
	post_list(1);
	spoil(&wqes[1].body, MFHCA_SYN_REMOTE_OP);
	post_list(4);
	assert_int_equal(b.qp->responder.psn, 1);
	assert_non_null(responder_find_saved(b.card, b.qp, &first));
}

/* UC has no answers that could tell the requester of its peer. */
static void any_acknowledgement_arms_the_alternate_path(void **state)
{
	for (int run = 0; run < 4; run++) {
		const bool is_rc = run & 1;

		prepare(MFHCA_WQE_WRITE, run / 2);
		a.qp->config.transport = is_rc ? MFHCA_RC : MFHCA_UC;
		b.qp->config.transport = a.qp->config.transport;
		a.qp->migration = CARD_PATH_REARMING;
		b.qp->migration = CARD_PATH_REARMING;
		post_list(1);
		assert_int_equal(b.qp->migration, CARD_PATH_ARMED);
		assert_int_equal(a.qp->migration,
				 is_rc ? CARD_PATH_ARMED : CARD_PATH_REARMING);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_list_is_one_burst),
		TEST(a_burst_needs_no_signalled_end),
		TEST(a_burst_goes_across_doorbells),
		TEST(a_long_list_is_cut_at_the_limit_of_flight),
		TEST(max_rd_atomic_ends_a_burst_of_reads_alone),
		TEST(a_fence_waits_for_reads_alone),
		TEST(an_error_names_its_own_wqe_and_spares_those_before),
		TEST(a_burst_that_is_undone_displaces_no_saved_result),
		TEST(any_acknowledgement_arms_the_alternate_path),
	};
	int failures;

	chip = &card_connectx;
	failures = cmocka_run_group_tests_name("connectx", tests, NULL, NULL);
	chip = &card_arbel;
	failures += cmocka_run_group_tests_name("arbel", tests, NULL, NULL);
	chip = &card_tavor;
	return failures +
	       cmocka_run_group_tests_name("tavor", tests, NULL, NULL);
}
