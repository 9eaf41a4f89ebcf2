// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Places data as an adapter does, for programs that poll on a buffer's bytes.
 *
 * Each byte is stored once, in the order of the addresses. Each aligned word of
 * the source is read by one load, and each of the target written by one store.
 * memcpy() promises none of this: it stores the first bytes last and some bytes
 * twice, and a string instruction's stores may pass each other.
 */
#include <stdint.h>
#include <string.h>

/* sparse knows no vectors. */
#if defined(__x86_64__) && !defined(__CHECKER__)
#define HAS_VECTORS
#include <immintrin.h>
#endif

#include "base.h"

#define WORD	  sizeof(__u64)
#define WORD_BITS 64
/* Up to here, whole words are copied fastest one by one. */
#define LONGEST_BY_WORDS 96

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "a word's first byte must be its lowest");

/* Every earlier store before this one, for a reader that polls on it. */
#define STORE(type, to, value) \
	__atomic_store_n((type *)(to), value, __ATOMIC_RELEASE)

typedef __u64 loose_word __attribute__((aligned(1)));

/* The source, as aligned words that are each read once. */
struct reader {
	const __u64 *next;
	__u64 bytes; /* read and not yet taken, from the lowest up */
	unsigned int count; /* of those; fewer than a word has */
};

/*
 * The source's first and last words may have bytes outside it, which are in the
 * same page, and are dropped.
 */
static inline __attribute__((no_sanitize("address", "thread"))) __u64 load_word(
	const __u64 *word)
{
	return *(const volatile __u64 *)word;
}

/* Returns the next @length bytes, 1 to 7, in the low end of a word. */
static inline __u64 take_part(struct reader *reader, unsigned int length)
{
	__u64 value = reader->bytes;

	if (length > reader->count) {
		const __u64 word = load_word(reader->next++);

		value |= word << 8 * reader->count;
		reader->bytes = word >> 8 * (length - reader->count);
	} else {
		reader->bytes >>= 8 * length;
	}
	reader->count = (reader->count - length) % WORD;
	return value;
}

static inline __u64 take_word(struct reader *reader)
{
	const __u64 word = load_word(reader->next++);
	const __u64 value = reader->bytes | word << 8 * reader->count;

	/* In two steps, as a shift by the whole width is undefined. */
	reader->bytes = word >> 1 >> (WORD_BITS - 1 - 8 * reader->count);
	return value;
}

/* Stores the low @length bytes of @value, 1 to 7, all in the word of @to. */
static inline void store_part(char *to, __u64 value, size_t length)
{
	if ((uintptr_t)to & 1) {
		STORE(__u8, to++, value);
		value >>= 8;
		length--;
	}
	if ((uintptr_t)to & 2 && length >= 2) {
		STORE(__u16, to, value);
		value >>= 16;
		to += 2;
		length -= 2;
	}
	if (length & 4) {
		STORE(__u32, to, value);
		value >>= 32;
		to += 4;
	}
	if (length & 2) {
		STORE(__u16, to, value);
		value >>= 16;
		to += 2;
	}
	if (length & 1)
		STORE(__u8, to, value);
}

#ifdef HAS_VECTORS
/*
 * This processor keeps all plain stores in order, those of vectors too, and
 * volatile makes the compiler keep them so.
 */
typedef __u64 vector __attribute__((vector_size(32)));
typedef vector loose_vector __attribute__((aligned(WORD)));

#define VECTOR_WORDS (sizeof(vector) / WORD)
#define USES_AVX2    __attribute__((target("avx2")))

static USES_AVX2 void copy_vectors(volatile vector *to,
				   const volatile loose_vector *from,
				   size_t count)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

/* take_word(), for four words at a time. Returns the bytes that are left. */
static USES_AVX2 __u64 shift_vectors(volatile vector *to, struct reader reader,
				     size_t count)
{
	const volatile loose_vector *from = (const loose_vector *)reader.next;
	const vector up = (vector){} + 8ULL * reader.count,
		     down = WORD_BITS - up;
	__m256i last = (__m256i)(vector){ reader.bytes };

	for (size_t i = 0; i < count; i++) {
		const vector words = from[i];
		/*
		 * Each word's rest goes to the next, and the last one's waits.
		 */
		const __m256i rests = _mm256_permute4x64_epi64(
			(__m256i)(words >> down), _MM_SHUFFLE(2, 1, 0, 3));

		to[i] = (vector)_mm256_blend_epi32(rests, last, 3) |
			words << up;
		last = rests;
	}
	return last[0];
}

/* Copies the first of so many @words, and returns how many those were. */
static inline size_t copy_in_bulk(__u64 *to, struct reader *reader,
				  size_t words)
{
	size_t done = 0, count;

	if (words < 2 * VECTOR_WORDS || !__builtin_cpu_supports("avx2"))
		return 0;
	for (; (uintptr_t)(to + done) % sizeof(vector); done++)
		STORE(__u64, to + done, take_word(reader));
	count = (words - done) / VECTOR_WORDS;
	if (reader->count)
		reader->bytes =
			shift_vectors((vector *)(to + done), *reader, count);
	else
		copy_vectors((vector *)(to + done),
			     (const loose_vector *)reader->next, count);
	reader->next += count * VECTOR_WORDS;
	return done + count * VECTOR_WORDS;
}
#endif

static OFF_PATH void copy_anyhow(char *to, const char *from, size_t length)
{
	const unsigned int skipped = (uintptr_t)from % WORD;
	struct reader reader = { .next = (const __u64 *)(from - skipped) };
	size_t head = -(uintptr_t)to % WORD, words, done = 0;

	if (!length)
		return;
	if (skipped)
		take_part(&reader, skipped);
	if (head) {
		head = head < length ? head : length;
		store_part(to, take_part(&reader, head), head);
		to += head;
		length -= head;
	}
	words = length / WORD;
#ifdef HAS_VECTORS
	done = copy_in_bulk((__u64 *)to, &reader, words);
#endif
	for (; done < words; done++)
		STORE(__u64, to + done * WORD, take_word(&reader));
	if (length % WORD)
		store_part(to + words * WORD, take_part(&reader, length % WORD),
			   length % WORD);
}

/* Makes the commonest copies with no shift, or else returns false. */
static inline bool copy_plainly(char *to, const char *from, size_t length)
{
	const uintptr_t target = (uintptr_t)to, source = (uintptr_t)from;

	if (length == WORD && target % WORD == 0) {
		STORE(__u64, to, *(const volatile loose_word *)from);
		return true;
	}
	if ((target | source) % WORD)
		return false;
#ifdef HAS_VECTORS
	if ((target | length) % sizeof(vector) == 0 &&
	    __builtin_cpu_supports("avx2")) {
		copy_vectors((vector *)to, (const loose_vector *)from,
			     length / sizeof(vector));
		return true;
	}
#endif
	if (length > LONGEST_BY_WORDS)
		return false;
	for (; length >= WORD; length -= WORD, to += WORD, from += WORD)
		STORE(__u64, to, load_word((const __u64 *)from));
	if (length)
		store_part(to, load_word((const __u64 *)from), length);
	return true;
}

void card_copy(char *to, const char *from, __u32 length)
{
	/* In order, this copy would overwrite its source before reading it. */
	if (unlikely((uintptr_t)to - (uintptr_t)from < length))
		memmove(to, from, length);
	else if (!copy_plainly(to, from, length))
		copy_anyhow(to, from, length);
}
