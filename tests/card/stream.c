// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which empty polls pause, by a clock of the test's own. */
#include "card/link/stream.h"
#include "rig.h"

#define TICK_NS 10

static struct card_cq busy, other;
static __u64 clock_ns;

__u64 card_now(void)
{
	return clock_ns += TICK_NS;
}

static __u64 time_empty_poll(const struct card_cq *cq)
{
	__u64 before = clock_ns;

	stream_note_empty_poll(cq);
	return clock_ns - before;
}

/* Polls until nothing is left after each message, and counts the pauses. */
static unsigned int receive(unsigned int messages, __u64 gap,
			    void (*between)(void))
{
	unsigned int pauses = 0;

	while (messages--) {
		clock_ns += gap;
		stream_note_receive(&busy);
		if (between)
			between();
		pauses += time_empty_poll(&busy) > TICK_NS;
	}
	return pauses;
}

static void a_dense_stream_pauses_once_for_each_batch(void **state)
{
	stream_end();
	assert_int_equal(receive(60, 100, NULL), 0);
	assert_in_range(receive(40, 100, NULL), 1, 40);

	clock_ns += 100;
	for (int i = 0; i < 20; i++)
		stream_note_receive(&busy);
	assert_in_range(time_empty_poll(&busy), 2000, 2000 + 2 * TICK_NS);
	assert_int_equal(time_empty_poll(&busy), 0);
}

static void a_sparse_stream_never_does(void **state)
{
	stream_end();
	assert_int_equal(receive(1000, 1500, NULL), 0);
}

static void poll_other(void)
{
	assert_int_equal(time_empty_poll(&other), 0);
}

static void receive_on_other(void)
{
	stream_note_receive(&other);
}

static void nor_does_a_thread_with_other_work(void **state)
{
	stream_end();
	assert_int_equal(receive(1000, 100, stream_end), 0);
	assert_int_equal(receive(1000, 100, poll_other), 0);
	assert_int_equal(receive(1000, 100, receive_on_other), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dense_stream_pauses_once_for_each_batch),
		cmocka_unit_test(a_sparse_stream_never_does),
		cmocka_unit_test(nor_does_a_thread_with_other_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
