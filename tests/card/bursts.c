// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Lists of WRITEs share a call to the host, and nothing else shows that. */
#include "card/firmware/firmware.h"
#include "cx_host.h"

#define COUNT 6

/* WRITE n puts an x at byte n, and only the last is signalled. */
static void build_list(void)
{
	open_connectx();
	a.data[0] = 'x';
	for (int i = 0; i < COUNT; i++)
		build_write(b.key, FAR + bus(b.data + i), 1)->flags = 0;
	send_slot(&a, COUNT - 1)->flags = mfhca_to_be32(CX_WQE_SIGNALED);
}

static void expect_wqe(__u16 counter, __u8 syndrome)
{
	assert_int_equal(mfhca_from_be16(expect_cqe(&a, syndrome).wqe),
			 counter);
}

static void a_list_takes_one_transfer(void **state)
{
	for (int signalled = 0; signalled < 2; signalled++) {
		build_list();
		if (!signalled)
			send_slot(&a, COUNT - 1)->flags = 0;
		ring_send(&a);
		assert_int_equal(transfers, 1);
		assert_string_equal(b.data, "xxxxxx");
		if (signalled)
			expect_wqe(COUNT - 1, 0);
		expect_no_cqe(&a);
		post_write(0, 0, 0);
		expect_wqe(COUNT, 0);
	}
}

static void another_request_comes_after_the_copies(void **state)
{
	build_list();
	send_slot(&a, COUNT - 1)->command = mfhca_to_be32(MFHCA_WQE_READ);
	((struct mfhca_remote_seg *)send_slot(&a, COUNT - 1))[1].address =
		mfhca_to_be64(bus(b.data));
	((struct mfhca_data_seg *)send_slot(&a, COUNT - 1))[2] =
		data_seg(a.key, bus(a.data + 8), COUNT);
	ring_send(&a);
	expect_wqe(COUNT - 1, 0);
	assert_string_equal(a.data + 8, "xxxxx");
}

static void an_error_names_its_own_wqe_and_spares_those_before(void **state)
{
	static const __u8 syndromes[] = { MFHCA_SYN_REMOTE_ACCESS,
					  MFHCA_SYN_LOCAL_PROTECTION,
					  MFHCA_SYN_REMOTE_OP };

	for (unsigned int i = 0; i < COUNT * ARRAY_SIZE(syndromes); i++) {
		unsigned int bad = i % COUNT, flaw = i / COUNT;
		struct mfhca_remote_seg *remote;

		build_list();
		remote = (void *)(send_slot(&a, bad) + 1);
		if (flaw == 0)
			remote->rkey = 0;
		else if (flaw == 1)
			((struct mfhca_data_seg *)remote)[1].lkey = 0;
		else
			remote->address = 0;
		ring_send(&a);
		if (flaw == 2)
			retry(&a);

		expect_wqe(bad, syndromes[flaw]);
		for (unsigned int later = bad + 1; later < COUNT; later++)
			expect_wqe(later, MFHCA_SYN_FLUSHED);
		assert_int_equal(strlen(b.data), bad);
		assert_null(memchr(b.data + bad, 'x', COUNT));
		assert_int_equal(b.qp->responder.psn, bad);
		assert_false(b.qp->responder.lock.holder);
	}
}

static void a_list_waits_for_a_busy_responder(void **state)
{
	build_list();
	assert_true(lock_try(&b.qp->responder.lock, 9));
	ring_send(&a);
	assert_int_equal(transfers, 0);
	lock_release(&b.qp->responder.lock);
	retry(&a);
	expect_wqe(COUNT - 1, 0);
	assert_string_equal(b.data, "xxxxxx");
}

static jmp_buf death;

static enum card_fault die(struct card_host *host,
			   const struct card_move *moves, unsigned int count)
{
	longjmp(death, 1);
}

/* Ends the sender's process in its transfer, and takes over its locks. */
static void ring_and_die(void)
{
	static struct card_firmware firmware = {
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.qps_used = QPN + 1,
	};
	const struct card_thread thread = card_thread;
	const struct card_host host = *a.card->host;

	a.card->host->transfer = die;
	if (!setjmp(death))
		ring_send(&a);
	*a.card->host = host;
	card_thread = thread;
	a.card->firmware = b.card->firmware = &firmware;
	card_switch_recover(a.card->sw, host.id);
	assert_int_equal(a.qp->state, MFHCA_QP_ERROR);
}

static void a_responder_still_refuses_after_a_death_in_a_list(void **state)
{
	build_list();
	ring_and_die();

	a = rig_add_qp(&a, 1);
	start_connectx(&a);
	a.qp->config.remote_qpn = QPN;
	a.qp->requester.psn = b.qp->responder.psn;
	b.qp->config.remote_qpn = a.qp->config.number;
	post_write(0, 0, 1);
	expect_wqe(0, MFHCA_SYN_REMOTE_ACCESS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_list_takes_one_transfer),
		TEST(another_request_comes_after_the_copies),
		TEST(an_error_names_its_own_wqe_and_spares_those_before),
		TEST(a_list_waits_for_a_busy_responder),
		TEST(a_responder_still_refuses_after_a_death_in_a_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
