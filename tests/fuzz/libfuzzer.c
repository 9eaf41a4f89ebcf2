// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Runs a target under libFuzzer. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

/* libFuzzer has no header for these. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room,
			       unsigned int seed);

static void write_seed(const char *directory, size_t index)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%zu", directory, index);
	file = fopen(path, "w");
	assert_non_null(file);
	assert_int_equal(fwrite(seeds[index].at, seeds[index].size, 1, file),
			 1);
	assert_int_equal(fclose(file), 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *directory = getenv("MFHCA_FUZZ_SEEDS");

	start_target();
	for (size_t i = 0; directory && i < seed_count; i++)
		write_seed(directory, i);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	run_input((struct bytes){ data, size });
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room,
			       unsigned int seed)
{
	static uint8_t input[LONGEST_INPUT];

	size = size < sizeof(input) ? size : sizeof(input);
	size = mutate_input(memcpy(input, data, size), size, &seed);
	size = size < room ? size : room;
	memcpy(data, input, size);
	return size;
}
