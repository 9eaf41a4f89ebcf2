// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The bytes that memory should hold, and their comparison with what it does. */
#include <sys/param.h>

#include "model.h"

struct area areas[AREAS];
struct pinned regions[REGIONS];

struct frame *new_frame(void)
{
	static struct frame frames[(AREAS + REGIONS + 2) * (MOST_PAGES + 1)];
	static size_t next;
	struct frame *frame;

	do {
		frame = &frames[next++ % ARRAY_SIZE(frames)];
	} while (frame->mappings || frame->pins);
	return memset(frame, 0, sizeof(*frame));
}

size_t page_at(const struct span *span, size_t offset)
{
	return ((uintptr_t)span->start % PAGE + offset) / PAGE;
}

size_t pages_of(const struct span *span)
{
	return span->length ? page_at(span, span->length - 1) + 1 : 0;
}

uint8_t *address_of(const struct span *span, size_t page)
{
	return (uint8_t *)(((uintptr_t)span->start / PAGE + page) * PAGE);
}

size_t offset_of(const struct span *span, size_t page)
{
	if (!page)
		return 0;
	return MIN((size_t)(address_of(span, page) - span->start),
		   span->length);
}

void map_frame(struct area *area, size_t page, struct frame *frame)
{
	struct frame **entry = &area->span.frames[page];

	if (frame)
		frame->mappings++;
	if (*entry)
		(*entry)->mappings--;
	*entry = frame;
}

/* Cuts *@length to what lies in the same frame. */
static uint8_t *bytes_at(const struct span *span, size_t offset, size_t *length)
{
	size_t within = ((uintptr_t)span->start + offset) % PAGE;

	*length = MIN(*length, PAGE - within);
	return span->frames[page_at(span, offset)]->bytes + within;
}

void read_frames(const struct span *span, size_t offset, void *to,
		 size_t length)
{
	for (size_t done = 0, part; (part = length - done); done += part) {
		const uint8_t *bytes = bytes_at(span, offset + done, &part);

		memcpy(to + done, bytes, part);
	}
}

void write_frames(const struct span *span, size_t offset, const void *from,
		  size_t length)
{
	for (size_t done = 0, part; (part = length - done); done += part) {
		uint8_t *bytes = bytes_at(span, offset + done, &part);

		memcpy(bytes, from + done, part);
	}
}

void expect_frames(const struct span *span, size_t offset, const void *found,
		   size_t length)
{
	for (size_t done = 0, part; (part = length - done); done += part) {
		const uint8_t *right = bytes_at(span, offset + done, &part);
		const uint8_t *given = found + done;
		size_t at = 0;

		if (!memcmp(right, given, part))
			continue;
		while (at < part - 1 && right[at] == given[at])
			at++;
		note("the byte for %p is %#x, and should be %#x",
		     span->start + offset + done + at, given[at], right[at]);
		abort();
	}
}

static void check_area(const struct area *area, bool shared_too)
{
	const struct span *span = &area->span;

	for (size_t i = 0; i < pages_of(span); i++) {
		size_t offset = offset_of(span, i);

		if (span->frames[i] && area->pages[i].protection != PROT_NONE &&
		    (shared_too || area->pages[i].backing < SHARED))
			expect_frames(span, offset, span->start + offset,
				      offset_of(span, i + 1) - offset);
	}
}

void check_areas(bool shared_too)
{
	for (size_t i = 0; i < AREAS; i++)
		check_area(&areas[i], shared_too);
}
