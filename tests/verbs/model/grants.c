// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The rules of keys: regions, windows, and the pages that they lead to. */
#include <sys/mman.h>

#include "rules.h"

#define WRITES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

unsigned int grants_used;

static const struct grant *grant_of(const struct side *side, uint32_t key)
{
	for (int i = 0; i < GRANTS; i++)
		if (side->grants[i].length && side->grants[i].key == key)
			return &side->grants[i];
	return NULL;
}

static bool covers(const struct grant *grant, uint64_t address, uint64_t length)
{
	const uint64_t offset = address - grant->start;

	return offset <= grant->length && length <= grant->length - offset;
}

bool key_allows(const struct side *side, uint32_t key, unsigned int right)
{
	const struct grant *grant = grant_of(side, key);

	/* A window is for the peer alone. */
	return grant && !(right & ~grant->access) &&
	       (!grant->region || right > IBV_ACCESS_LOCAL_WRITE);
}

bool is_granted(const struct side *side, struct ibv_sge range,
		unsigned int right)
{
	return !range.length ||
	       (key_allows(side, range.lkey, right) &&
		covers(grant_of(side, range.lkey), range.addr, range.length));
}

/* The part of a range that starts at @byte and lies in one page. */
struct run {
	size_t at; /* in the side's memory */
	uint32_t length;
	int protection;
};

/* Inline data needs no key, and is found by its address. */
static struct run run_at(const struct side *side, struct ibv_sge range,
			 uint32_t byte)
{
	const struct grant *grant = grant_of(side, range.lkey) ?:
					    &side->grants[WHOLE];
	const size_t offset = range.addr + byte - grant->origin;
	struct run run = { offset, PAGE - offset % PAGE,
			   PROT_READ | PROT_WRITE };

	assert_true(offset < MEMORY);
	if (run.length > range.length - byte)
		run.length = range.length - byte;
	if (grant->access & IBV_ACCESS_ON_DEMAND) {
		run.at =
			side->pages[offset / PAGE].frame * PAGE + offset % PAGE;
		run.protection = side->pages[offset / PAGE].protection;
	}
	return run;
}

size_t locate(const struct side *side, struct ibv_sge range, uint32_t byte)
{
	const struct grant *grant = byte ? NULL : grant_of(side, range.lkey);

	if (grant)
		grants_used |= 1U << (grant - side->grants);
	return run_at(side, range, byte).at;
}

bool is_mapped(const struct side *side, struct ibv_sge range,
	       unsigned int right)
{
	const int needed = right & (WRITES | IBV_ACCESS_LOCAL_WRITE) ?
				   PROT_WRITE :
				   PROT_READ;
	struct run run;

	for (uint32_t done = 0; done < range.length; done += run.length) {
		run = run_at(side, range, done);
		if (!(run.protection & needed))
			return false;
	}
	return true;
}

void spoil(struct side *side, const struct ibv_sge *ranges, int count,
	   unsigned int right)
{
	struct run run;

	for (; count--; ranges++) {
		if (!is_granted(side, *ranges, right))
			continue;
		for (uint32_t done = 0; done < ranges->length;
		     done += run.length) {
			run = run_at(side, *ranges, done);
			if (run.protection & PROT_WRITE)
				memset(side->undefined + run.at, true,
				       run.length);
		}
	}
}

static enum grant_name name_of(const struct side *side, const void *handle)
{
	enum grant_name name = WHOLE;

	while (side->grants[name].handle != handle)
		name++;
	return name;
}

bool may_bind(const struct side *side, const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	const enum grant_name window = name_of(side, wr->bind_mw.mw);
	const struct grant *region = &side->grants[name_of(side, info->mr)];
	unsigned int needed = IBV_ACCESS_MW_BIND;

	if (window == WINDOW_2 ? side->grants[window].length :
				 info->mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return false;
	if (!info->length)
		return window == WINDOW_1;
	if (info->mw_access_flags & WRITES)
		needed |= IBV_ACCESS_LOCAL_WRITE;
	return !(needed & ~region->access) &&
	       covers(region, info->addr, info->length);
}

void apply_bind(struct side *side, const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
	const struct grant *region = &side->grants[name_of(side, info->mr)];
	const uint64_t start =
		info->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : info->addr;

	side->grants[name_of(side, wr->bind_mw.mw)] = (struct grant){
		.handle = wr->bind_mw.mw,
		.key = wr->bind_mw.rkey,
		.start = start,
		.length = info->length,
		.origin = region->origin + (start - info->addr),
		.access = info->mw_access_flags |
			  (region->access &
			   (IBV_ACCESS_ON_DEMAND | FLUSH_RIGHTS)),
		.region = info->length ? region : NULL,
	};
}

bool may_invalidate(const struct side *side, uint32_t key)
{
	return grant_of(side, key) == &side->grants[WINDOW_2];
}

bool names_free_window(const struct side *side, uint32_t key)
{
	const struct grant *window = &side->grants[WINDOW_2];

	return !window->length && !((window->key ^ key) & ~KEY_TAG);
}

void apply_invalidation(struct side *side)
{
	side->grants[WINDOW_2].length = 0;
	side->grants[WINDOW_2].region = NULL;
}
