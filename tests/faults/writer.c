// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A program with the commonest bug: it changes its buffer before the
 * completion. It makes as many WRITEs as it is told, and prints how many that
 * has spoilt.
 */
#include <stdio.h>

#include "../support/verbs/fixture.h"

int main(int argc, char **argv)
{
	void *state = NULL;
	int spoilt = 0;

	if (argc != 2 || set_up(&state))
		return EXIT_FAILURE;
	pair();
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		struct ibv_wc wc;

		a->memory[0] = 1;
		post(a, IBV_WR_RDMA_WRITE, 1, 0, 1);
		a->memory[0] = 2;
		wc = next_completion(a, a->send_cq);
		if (wc.status) {
			puts(ibv_wc_status_str(wc.status));
			return EXIT_FAILURE;
		}
		spoilt += b->memory[0] != 1;
	}
	printf("%d\n", spoilt);
	return tear_down(&state);
}
