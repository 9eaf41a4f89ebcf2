/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What a fuzz target and its driver share.
 *
 * An input is a byte that picks a variant, such as the chip, and then steps.
 * Each has a kind, a size and that many bytes, so a mutation can change, add or
 * drop one and leave the others whole. A target fails by cmocka's assertions.
 */
#ifndef MFHCA_TESTS_FUZZ_FUZZ_H
#define MFHCA_TESTS_FUZZ_FUZZ_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#define LONGEST_INPUT 32768
#define COUNT(array)  (sizeof(array) / sizeof((array)[0]))

struct bytes {
	const uint8_t *at;
	size_t size;
};

struct step {
	uint8_t kind;
	struct bytes bytes;
};

/* Each target defines these. The first adds its seeds. */
void target_set_up(void);
void target_begin(uint8_t variant);
/* Returns whether the product accepted it, as it must every step of a seed. */
bool target_step(uint8_t kind, struct bytes bytes);
void target_end(void);

/* input.c */

/* Moves the first bytes into @object, and pads with zeros if they run out. */
void take_bytes(struct bytes *from, void *object, size_t size);
#define TAKE(from, object) take_bytes(from, &(object), sizeof(object))
bool take_step(struct bytes *from, struct step *step);
/* A copy that ends where its allocation does, with @zeros more bytes. */
void *exact_copy(struct bytes bytes, size_t zeros);
/* Returns the number, from one, of the first step that was refused, or zero. */
unsigned int run_input(struct bytes input);

extern struct bytes *seeds;
extern size_t seed_count;

/* Starts another seed, adds a step to that, and adds bytes to the step. */
void seed_begin(uint8_t variant);
void seed_step(uint8_t kind, const void *bytes, size_t size);
void seed_more(const void *bytes, size_t size);
#define SEED_STEP(kind, ...) \
	seed_step(kind, &(__VA_ARGS__), sizeof(__VA_ARGS__))

void start_target(void);

/* mutate.c. @input has room for LONGEST_INPUT. Returns its new size. */
size_t mutate_input(uint8_t *input, size_t size, unsigned int *random);

/* libFuzzer's, or else that of quick.c. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

#endif
