// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Reading and running inputs, and writing seeds. */
#include <stdlib.h>

#include "fuzz.h"

struct bytes *seeds;
size_t seed_count;

static size_t last_size_at; /* of the last seed's last step */

void take_bytes(struct bytes *from, void *object, size_t size)
{
	size_t there = size < from->size ? size : from->size;

	memcpy(memset(object, 0, size), from->at, there);
	from->at += there;
	from->size -= there;
}

bool take_step(struct bytes *from, struct step *step)
{
	uint16_t size;

	if (!from->size)
		return false;
	TAKE(from, step->kind);
	TAKE(from, size);
	step->bytes.at = from->at;
	step->bytes.size = size < from->size ? size : from->size;
	from->at += step->bytes.size;
	from->size -= step->bytes.size;
	return true;
}

void *exact_copy(struct bytes bytes, size_t zeros)
{
	void *copy = calloc(1, bytes.size + zeros);

	assert_non_null(copy);
	return memcpy(copy, bytes.at, bytes.size);
}

unsigned int run_input(struct bytes input)
{
	unsigned int refused = 0;
	struct step step;
	uint8_t variant;

	TAKE(&input, variant);
	target_begin(variant);
	for (unsigned int number = 1; take_step(&input, &step); number++)
		if (!target_step(step.kind, step.bytes) && !refused)
			refused = number;
	target_end();
	return refused;
}

static uint8_t *append(const void *bytes, size_t size)
{
	struct bytes *seed = &seeds[seed_count - 1];
	uint8_t *grown = realloc((void *)seed->at, seed->size + size);

	assert_non_null(grown);
	assert_in_range(seed->size + size, 1, LONGEST_INPUT);
	if (size)
		memcpy(grown + seed->size, bytes, size);
	*seed = (struct bytes){ grown, seed->size + size };
	return grown;
}

void seed_begin(uint8_t variant)
{
	seeds = reallocarray(seeds, ++seed_count, sizeof(*seeds));
	assert_non_null(seeds);
	seeds[seed_count - 1] = (struct bytes){};
	append(&variant, sizeof(variant));
}

void seed_step(uint8_t kind, const void *bytes, size_t size)
{
	append(&kind, sizeof(kind));
	last_size_at = seeds[seed_count - 1].size;
	append(&(uint16_t){ 0 }, sizeof(uint16_t));
	seed_more(bytes, size);
}

void seed_more(const void *bytes, size_t size)
{
	uint8_t *seed = append(bytes, size);
	uint16_t total =
		seeds[seed_count - 1].size - last_size_at - sizeof(total);

	memcpy(seed + last_size_at, &total, sizeof(total));
}

void start_target(void)
{
	/* Outside a test of its own, cmocka would otherwise exit in silence. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	target_set_up();
	assert_true(seed_count);
}
