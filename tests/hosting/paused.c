// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Connects two processes, and makes their first WRITE when its input ends. With
 * an argument, it expects to have lost its daemon by then.
 */
#include <stdio.h>

#include "hosting.h"

static bool is_orphan;

static void a_write_reaches_the_peer_while_there_is_a_daemon(void **state)
{
	struct ibv_wc wc;

	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	puts("connected");
	fflush(stdout);
	assert_int_equal(getchar(), EOF);

	fill(a, 0, 8, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	if (is_orphan) {
		assert_int_equal(ibv_poll_cq(a->send_cq, 1, &wc), -EIO);
		assert_untouched(b, 0, 8);
		return;
	}
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
	assert_filled(b, 0, 8, 1);
}

/* Nothing is torn down, as the daemon may be gone by then. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			a_write_reaches_the_peer_while_there_is_a_daemon,
			set_up),
	};

	is_orphan = argc > 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
