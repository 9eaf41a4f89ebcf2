/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * How to cut a copy that the kernel makes, so that it keeps an adapter's order.
 *
 * The kernel copies one segment after the other, and one page after the other.
 * Within a page it uses what is fastest: a string instruction, whose cache
 * lines may pass each other, or a loop that takes words from wherever the
 * segment starts. So a segment is at most a line of the target, and at the end
 * of a message, where most programs poll, a word.
 *
 * arm64 differs in three ways. Nothing orders one segment's stores before the
 * next one's, but for the barrier with which the kernel unpins a remote
 * segment's pages. A copy to or from user space is aligned to its source. And
 * the memory file's memcpy() ends by moving some bytes again, unaligned.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_SEGMENT_H
#define MFHCA_EMBEDDED_FABRIC_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bus.h"

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

#define SEGMENT_WORD  8U
#define SEGMENT_LINE  64U
#define TRAILER_WORDS 8U
/*
 * Copying by lines costs most of the kernel's speed. So a move whose target
 * awaits a completion goes by pages, except for so many bytes at its end.
 */
#define ORDERED_TAIL	  (16U << 10)
#define BYTEWISE_DISTANCE 32U

/*
 * AMD's string instruction takes a target that is just above its source, within
 * their pages, for an overlap. It then copies single bytes, and tears words.
 */
static inline bool is_copied_bytewise(uintptr_t to, uintptr_t from)
{
#if defined(__x86_64__) && !defined(__CHECKER__)
	return (to - from - 1) % BUS_SMALLEST_PAGE < BYTEWISE_DISTANCE - 1 &&
	       __builtin_cpu_is("amd");
#else
	return false;
#endif
}

/* The memory file copies through a page of the kernel's, from its start. */
static inline bool file_copies_bytewise(bool writes, uintptr_t remote)
{
	return writes ? is_copied_bytewise(remote, 0) :
			is_copied_bytewise(0, remote);
}

/* These two give the length of the next segment, with @left bytes to go. */
static inline size_t segment_by_pid(uintptr_t to, size_t left, bool is_polled)
{
	const size_t to_word = SEGMENT_WORD - to % SEGMENT_WORD;
	const size_t to_line = SEGMENT_LINE - to % SEGMENT_LINE;
	const size_t words = left / SEGMENT_WORD;
	size_t body;

	if (to_word < SEGMENT_WORD || words <= TRAILER_WORDS)
		return to_word < left ? to_word : left;
	if (!is_polled && words > ORDERED_TAIL / SEGMENT_WORD)
		return words * SEGMENT_WORD - ORDERED_TAIL;
	body = (words - TRAILER_WORDS) * SEGMENT_WORD;
	return to_line < body ? to_line : body;
}

/*
 * Each segment is a system call, so only a write's last word gets one of its
 * own.
 */
static inline size_t segment_by_file(bool writes, uintptr_t remote, size_t left)
{
	uintptr_t end = remote + left;
	uintptr_t cut = writes ? (end - 1) & -(uintptr_t)SEGMENT_WORD : end;

	if (file_copies_bytewise(writes, remote))
		cut = remote + -remote % BYTEWISE_DISTANCE;
	else if (remote % SEGMENT_WORD)
		cut = remote + -remote % SEGMENT_WORD;
	else if (!writes && IS_ARM64)
		cut -= cut % SEGMENT_WORD;
	else if (writes && file_copies_bytewise(writes, cut))
		cut -= cut % BYTEWISE_DISTANCE;
	return cut > remote && cut < end ? cut - remote : left;
}

#endif
