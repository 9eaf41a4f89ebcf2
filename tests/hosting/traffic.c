// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Traffic between two processes, for other tests to run in odd surroundings. */
#include "hosting.h"

static void data_crosses_both_ways(void **state)
{
	a = open_end(.apart = true);
	b = open_end(.device = 1);
	connect_ends(a, b);
	expect_traffic(a);
	expect_traffic(b);
	use_private_memory();
	expect_exchange(a);
	expect_exchange(b);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(data_crosses_both_ways) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
