// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Packets for a QP whose lock another thread has. */
#include <sys/syscall.h>
#include <time.h>

#include "roce/rig.h"

#define MILLISECOND (NS_PER_SECOND / 1000)
#define SIZE	    8
#define OTHER	    99

static struct end *end;
static struct card_datagram answer;
static __be32 answer_bytes[16];
/* The holder runs only while the packet's thread sleeps. */
static __u64 slept, work_left;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
long __wrap_syscall(long number, int clock, int flags,
		    const struct timespec *nap);

long __wrap_syscall(long number, int clock, int flags,
		    const struct timespec *nap)
{
	assert_int_equal(number, SYS_clock_nanosleep);
	slept += nap->tv_nsec;
	if (slept >= work_left)
		lock_release(&end->qp->requester.lock);
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void keep(const struct card_datagram *packet)
{
	assert_in_range(packet->length, 1, sizeof(answer_bytes));
	answer = *packet;
	answer.bytes = memcpy(answer_bytes, packet->bytes, packet->length);
}

/* It is fatal, and its requester is new and locked. */
static void leave_nak_under_way(void)
{
	__be32 bytes[ARRAY_SIZE(answer_bytes)];
	struct card_datagram request;

	end = rig_pair(MFHCA_RC, 10, SIZE, 0);
	rig_post(end, (struct wqe){ .opcode = MFHCA_WQE_WRITE,
				    .remote_offset = SIZE,
				    .length = SIZE });
	request = answer;
	request.bytes = memcpy(bytes, answer_bytes, sizeof(bytes));
	rig_seal_and_deliver(&request);
	end->qp->requester.lock.holder = OTHER;
}

static int set_up(void **state)
{
	rig_open(false);
	rig.sent = keep;
	leave_nak_under_way();
	rig.tick = 1000;
	slept = 0;
	return 0;
}

static int tear_down(void **state)
{
	rig_close();
	return 0;
}

static void expect_the_naks_status(void)
{
	assert_int_equal(end->sends_done, 1);
	assert_int_equal(end->sent[0].syndrome, MFHCA_SYN_REMOTE_ACCESS);
}

static void a_nak_outwaits_a_preempted_holder(void **state)
{
	work_left = 30 * MILLISECOND;
	rig_seal_and_deliver(&answer);
	expect_the_naks_status();
}

static void time_in_which_nobody_runs_does_not_count(void **state)
{
	rig.tick = 100 * MILLISECOND;
	work_left = MILLISECOND;
	rig_seal_and_deliver(&answer);
	expect_the_naks_status();
}

static void a_stopped_holder_costs_one_wait(void **state)
{
	work_left = CARD_NEVER;
	for (int i = 0; i < 3; i++)
		rig_seal_and_deliver(&answer);
	assert_int_equal(rig_counter(ROCE_BUSY), 3);
	assert_in_range(slept, 1, 50 * MILLISECOND);

	lock_release(&end->qp->requester.lock);
	rig_seal_and_deliver(&answer);
	expect_the_naks_status();
}

static void so_does_one_that_has_many_qps_locked(void **state)
{
	work_left = CARD_NEVER;
	rig_seal_and_deliver(&answer);
	for (int i = 0; i < 2; i++) {
		leave_nak_under_way();
		rig_seal_and_deliver(&answer);
	}
	assert_int_equal(rig_counter(ROCE_BUSY), 3);
	assert_in_range(slept, 1, 50 * MILLISECOND);

	/* Once it has let go, it is waited for again. */
	lock_release(&end->qp->requester.lock);
	rig_seal_and_deliver(&answer);
	leave_nak_under_way();
	work_left = slept + 30 * MILLISECOND;
	rig_seal_and_deliver(&answer);
	expect_the_naks_status();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_nak_outwaits_a_preempted_holder),
		TEST(time_in_which_nobody_runs_does_not_count),
		TEST(a_stopped_holder_costs_one_wait),
		TEST(so_does_one_that_has_many_qps_locked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
