// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Connects two processes, and makes their first WRITE when its input ends. */
#include <stdio.h>

#include "hosting.h"

static void a_write_reaches_the_peer(void **state)
{
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	puts("connected");
	fflush(stdout);
	assert_int_equal(getchar(), EOF);

	fill(a, 0, 8, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
	assert_filled(b, 0, 8, 1);
}

/* Nothing is torn down, as the daemon may be gone by then. */
int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_write_reaches_the_peer, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
