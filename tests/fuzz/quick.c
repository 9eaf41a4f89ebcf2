// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Runs a target without libFuzzer: its seeds, which must all be accepted, and
 * then as many mutants of them as the argument says. MFHCA_SEED picks others.
 */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

#define GENERATIONS 8 /* from a seed, before starting at another */

static unsigned int state;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	size_t at = size ? rand_r(&state) % size : 0;
	size_t run = 1 << rand_r(&state) % 4;

	if (room > size && (!size || rand_r(&state) % 2)) {
		memmove(data + at + 1, data + at, size - at);
		data[at] = rand_r(&state);
		return size + 1;
	}
	switch (rand_r(&state) % 5) {
	case 0:
		return at;
	case 1:
		data[at] ^= 1 << rand_r(&state) % 8;
		break;
	case 2:
		data[at] += rand_r(&state) % 9 - 4;
		break;
	case 3:
		data[at] = rand_r(&state);
		break;
	default:
		at -= at % run;
		memset(data + at, edges[rand_r(&state) % sizeof(edges)],
		       run < size - at ? run : size - at);
	}
	return size;
}

static bool seeds_are_accepted(void)
{
	bool all = true;

	for (size_t i = 0; i < seed_count; i++) {
		unsigned int step = run_input(seeds[i]);

		if (step)
			printf("seed %zu, of variant %u: step %u is refused\n",
			       i, *seeds[i].at, step);
		all &= !step;
	}
	return all;
}

int main(int argc, char **argv)
{
	static uint8_t input[LONGEST_INPUT];
	unsigned long mutants, accepted = 0;
	size_t size = 0;

	if (argc != 2) {
		fprintf(stderr, "usage: %s MUTANTS\n", *argv);
		return EXIT_FAILURE;
	}
	mutants = strtoul(argv[1], NULL, 0);
	state = strtoul(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	start_target();
	if (!seeds_are_accepted())
		return EXIT_FAILURE;

	for (unsigned long i = 0; i < mutants; i++) {
		if (i % GENERATIONS == 0) {
			struct bytes seed = seeds[rand_r(&state) % seed_count];

			size = seed.size;
			memcpy(input, seed.at, size);
		}
		size = mutate_input(input, size, &state);
		accepted += !run_input((struct bytes){ input, size });
	}
	printf("%zu seeds; %lu of %lu mutants were accepted whole\n",
	       seed_count, accepted, mutants);
	/* All or none would mean that the mutations miss the parser. */
	return accepted && accepted < mutants ? EXIT_SUCCESS : EXIT_FAILURE;
}
