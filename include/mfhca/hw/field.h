/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Access to big-endian hardware structures.
 *
 * A mailbox or context is an array of 32-bit words. Each of its fields is a
 * macro that reads like a line of a datasheet:
 *
 *	(layout, byte offset of the word, highest bit, lowest bit)
 *
 * A 64-bit field, or a run of bytes, gives the layout and the offset alone.
 * Using a field on the wrong layout, or past its end, does not compile.
 */
#ifndef MFHCA_HW_FIELD_H
#define MFHCA_HW_FIELD_H

#include <linux/types.h>

#ifdef __CHECKER__
#define MFHCA_FORCE __attribute__((force))
#else
#define MFHCA_FORCE
#endif

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define MFHCA_SWAP(bits, x) __builtin_bswap##bits(x)
#else
#define MFHCA_SWAP(bits, x) (x)
#endif

/* For constants; the functions below check their types. */
#define MFHCA_TO_BE(bits, x) ((MFHCA_FORCE __be##bits)MFHCA_SWAP(bits, x))

static inline __be16 mfhca_to_be16(__u16 x)
{
	return MFHCA_TO_BE(16, x);
}

static inline __u16 mfhca_from_be16(__be16 x)
{
	return MFHCA_SWAP(16, (MFHCA_FORCE __u16)x);
}

static inline __be32 mfhca_to_be32(__u32 x)
{
	return MFHCA_TO_BE(32, x);
}

static inline __u32 mfhca_from_be32(__be32 x)
{
	return MFHCA_SWAP(32, (MFHCA_FORCE __u32)x);
}

static inline __be64 mfhca_to_be64(__u64 x)
{
	return MFHCA_TO_BE(64, x);
}

static inline __u64 mfhca_from_be64(__be64 x)
{
	return MFHCA_SWAP(64, (MFHCA_FORCE __u64)x);
}

#define MFHCA_BITS(high, low) ((~0U >> (31 - (high))) & (~0U << (low)))

/* Takes the field that @mask covers out of a word in host order. */
static inline __u32 mfhca_unpack(__u32 mask, __u32 word)
{
	return (word & mask) >> __builtin_ctz(mask);
}

/* Moves @value to where @mask is. The test builds trap if it does not fit. */
static inline __u32 mfhca_pack(__u32 mask, __u32 value)
{
#ifdef MFHCA_CHECK_FIELDS
	if (value > mfhca_unpack(mask, mask))
		__builtin_trap();
#endif
	return (value << __builtin_ctz(mask)) & mask;
}

static inline void mfhca_replace(__be32 *word, __u32 mask, __u32 value)
{
	*word = mfhca_to_be32((mfhca_from_be32(*word) & ~mask) |
			      mfhca_pack(mask, value));
}

/* Some 64-bit fields are only aligned to 32 bits. */
static inline __u64 mfhca_load64(const __be32 *words)
{
	return (__u64)mfhca_from_be32(words[0]) << 32 |
	       mfhca_from_be32(words[1]);
}

static inline void mfhca_store64(__be32 *words, __u64 value)
{
	words[0] = mfhca_to_be32(value >> 32);
	words[1] = mfhca_to_be32(value & ~0U);
}

#define MFHCA_ASSERT_SIZE(name, bytes) \
	_Static_assert(sizeof(struct name) == (bytes), "size of " #name)

#define MFHCA_LAYOUT(name, bytes)          \
	struct name {                      \
		__be32 words[(bytes) / 4]; \
	};                                 \
	MFHCA_ASSERT_SIZE(name, bytes)

#define MFHCA_AT_(p, name, offset)                                        \
	({                                                                \
		_Static_assert(__builtin_types_compatible_p(typeof(*(p)), \
							    struct name), \
			       "not a " #name);                           \
		_Static_assert((offset) % 4 == 0 &&                       \
				       (offset) < sizeof(struct name),    \
			       "outside " #name);                         \
		&(p)->words[(offset) / 4];                                \
	})

#define MFHCA_GET_(p, name, offset, high, low) \
	mfhca_unpack(MFHCA_BITS(high, low),    \
		     mfhca_from_be32(*MFHCA_AT_(p, name, offset)))
#define MFHCA_SET_(p, value, name, offset, high, low) \
	mfhca_replace(MFHCA_AT_(p, name, offset), MFHCA_BITS(high, low), value)
#define MFHCA_MAX_(name, offset, high, low) MFHCA_BITS((high) - (low), 0)

/* Calls @macro with its other arguments, and then the parts of @field. */
#define MFHCA_APPLY(macro, field, ...) \
	MFHCA_CALL(macro, __VA_ARGS__, MFHCA_PARTS field)
#define MFHCA_CALL(macro, ...) macro(__VA_ARGS__)
#define MFHCA_PARTS(...)       __VA_ARGS__

#define MFHCA_GET(p, field)	    MFHCA_APPLY(MFHCA_GET_, field, p)
#define MFHCA_SET(p, field, value)  MFHCA_APPLY(MFHCA_SET_, field, p, value)
#define MFHCA_COPY(to, from, field) MFHCA_SET(to, field, MFHCA_GET(from, field))
#define MFHCA_MAX(field)	    (MFHCA_MAX_ field)

#define MFHCA_AT(p, field)	     MFHCA_APPLY(MFHCA_AT_, field, p)
#define MFHCA_GET64(p, field)	     mfhca_load64(MFHCA_AT(p, field))
#define MFHCA_SET64(p, field, value) mfhca_store64(MFHCA_AT(p, field), value)

#endif
