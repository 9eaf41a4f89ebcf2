// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Changes an input by one step, and keeps the others whole. */
#include <stdlib.h>

#include "fuzz.h"

#define MOST_STEPS   512
#define LONGEST_STEP 8448 /* beyond what any parser takes */
#define TRIES	     8

struct script {
	uint8_t variant;
	size_t count;
	struct step steps[MOST_STEPS];
};

static unsigned int *state;

static size_t below(size_t bound)
{
	return rand_r(state) % bound;
}

/* Leaves room for one more step. */
static void parse(struct script *script, struct bytes input)
{
	TAKE(&input, script->variant);
	script->count = 0;
	while (script->count < MOST_STEPS - 1 &&
	       take_step(&input, &script->steps[script->count]))
		script->count++;
}

static size_t print(const struct script *script, uint8_t *output)
{
	uint8_t *end = mempcpy(output, &script->variant, 1);

	for (size_t i = 0; i < script->count; i++) {
		const struct step *step = &script->steps[i];
		uint16_t size = step->bytes.size;

		if (end - output + 1 + sizeof(size) + size > LONGEST_INPUT)
			break;
		*end++ = step->kind;
		end = mempcpy(mempcpy(end, &size, sizeof(size)), step->bytes.at,
			      size);
	}
	return end - output;
}

static void insert(struct script *script, size_t place, struct step step)
{
	memmove(&script->steps[place + 1], &script->steps[place],
		(script->count++ - place) * sizeof(step));
	script->steps[place] = step;
}

static struct step cut(struct script *script, size_t place)
{
	struct step step = script->steps[place];

	memmove(&script->steps[place], &script->steps[place + 1],
		(--script->count - place) * sizeof(step));
	return step;
}

/* Adds a few steps of a seed, for choice one of the same variant. */
static void borrow(struct script *script)
{
	static struct script seed;
	size_t chosen = below(seed_count);
	size_t place = below(script->count + 1);

	for (int i = 0; i < TRIES && *seeds[chosen].at != script->variant; i++)
		chosen = below(seed_count);
	parse(&seed, seeds[chosen]);
	for (size_t i = below(2) ? below(seed.count + 1) : 0,
		    left = 1 + below(8);
	     left-- && i < seed.count && script->count < MOST_STEPS; i++)
		insert(script, place++, seed.steps[i]);
}

/* Most steps are structures, which a change of size would only shift. */
static void change(struct bytes *bytes)
{
	static uint8_t changed[LONGEST_STEP];
	size_t old = bytes->size < LONGEST_STEP ? bytes->size : LONGEST_STEP;
	size_t room = old && below(4) ? old : LONGEST_STEP, size;
	int tries = TRIES;

	do {
		memcpy(changed, bytes->at, old);
		size = LLVMFuzzerMutate(changed, old, room);
	} while (room == old && size != old && --tries);
	*bytes = (struct bytes){ changed, size };
}

size_t mutate_input(uint8_t *input, size_t size, unsigned int *random)
{
	static uint8_t original[LONGEST_INPUT];
	static struct script script;
	size_t choice, place, other;
	struct step step;

	state = random;
	parse(&script, (struct bytes){ memcpy(original, input, size), size });
	choice = script.count ? below(32) : 0;
	place = script.count ? below(script.count) : 0;
	if (choice < 4) {
		borrow(&script);
	} else if (choice < 6) {
		cut(&script, place);
	} else if (choice < 8) {
		step = choice == 6 ? script.steps[place] : cut(&script, place);
		insert(&script, below(script.count + 1), step);
	} else if (choice == 8) {
		script.variant ^= 1 << below(8);
	} else if (choice == 9) {
		script.steps[place].kind = below(16);
	} else {
		/* The longer of two, as it has more to change. */
		other = below(script.count);
		if (script.steps[other].bytes.size >
		    script.steps[place].bytes.size)
			place = other;
		change(&script.steps[place].bytes);
	}
	return print(&script, input);
}
