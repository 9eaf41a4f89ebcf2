// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>

#include "compat.h"
#include "core/profile.h"

const struct mfhca_profile mfhca_default_profile = {
	.qps = 1 << 16,
	.cqs = 1 << 16,
	.srqs = 1 << 16,
	.mpts = 1 << 18,
	.mtt_segments = 1 << 20,
	.mgms = 1 << 13,
	.pds = 1 << 15,
	.kernel_qps = 256,
	.reads_per_qp = 16,
	.uar_context_size = 256 * 1024,
	.cqe_size = 64,
	.completion_vectors = 4,
	/* Silicon drops what does not fit: let every queue have its event. */
	.eq_entries = 1 << 17,
	.command_timeout = MFHCA_COMMAND_SECONDS * HZ,
	.extensions = MFHCA_EXT_ATOMIC_WRITE | MFHCA_EXT_SRQ_RESIZE |
		      (MFHCA_CORE_HAS_FLUSH ? MFHCA_EXT_FLUSH : 0),
};

static unsigned int log_size(const struct mfhca_table_layout *table)
{
	return max_t(unsigned int,
		     order_base_2(table->entry_size) +
			     order_base_2(table->entries),
		     PAGE_SHIFT);
}

/* Largest first: that aligns each table to its size, and leaves no gap. */
static u64 place(struct mfhca_table_layout *tables, u64 base)
{
	unsigned int shift, i;
	u64 end = 0;

	for (shift = 63; shift >= PAGE_SHIFT; shift--) {
		for (i = 0; i < MFHCA_RESOURCES; i++) {
			if (!tables[i].entry_size ||
			    log_size(&tables[i]) != shift)
				continue;
			tables[i].base = base + end;
			end += BIT_ULL(shift);
		}
	}
	return end;
}

static void lower(u32 *limit, u32 wanted)
{
	*limit = min(*limit, wanted);
}

/*
 * Grows the MTT until it can map the machine's memory twice over in small
 * pages, as far as @most segments and the room for tables allow.
 */
static void grow_mtt(struct mfhca_limits *limits, u32 most, u64 memory_pages)
{
	u32 *segments = &limits->resources[MFHCA_MTT].entries;

	while (*segments < most &&
	       (u64)*segments * MFHCA_MTTS_PER_SEGMENT < 2 * memory_pages) {
		*segments *= 2;
		if (place(limits->resources, limits->icm_base) >
		    limits->icm_size) {
			*segments /= 2;
			return;
		}
	}
}

int mfhca_apply_profile(struct mfhca_limits *limits,
			const struct mfhca_profile *profile)
{
	static const u8 per_qp[] = { MFHCA_EQPC, MFHCA_ALTC, MFHCA_RDB };
	struct mfhca_table_layout *tables = limits->resources;
	const u32 most_segments = tables[MFHCA_MTT].entries;
	size_t i;
	u64 size;

	lower(&tables[MFHCA_QPC].entries, profile->qps);
	lower(&tables[MFHCA_CQC].entries, profile->cqs);
	lower(&tables[MFHCA_SRQC].entries, profile->srqs);
	lower(&tables[MFHCA_MPT].entries, profile->mpts);
	lower(&tables[MFHCA_MTT].entries, profile->mtt_segments);
	lower(&tables[MFHCA_MGM].entries, profile->mgms);
	lower(&limits->pds, profile->pds);
	lower(&limits->reads_served, profile->reads_per_qp);
	lower(&limits->completion_vectors,
	      max(profile->completion_vectors, 1U));

	for (i = 0; i < ARRAY_SIZE(per_qp); i++) {
		tables[per_qp[i]].entries = tables[MFHCA_QPC].entries;
		tables[per_qp[i]].reserved = tables[MFHCA_QPC].reserved;
	}
	tables[MFHCA_RDB].entry_size *= limits->reads_served;
	/* The device may look up any multicast hash at any time. */
	tables[MFHCA_MGM].reserved = tables[MFHCA_MGM].entries;
	tables[MFHCA_UAR_SCRATCH].entries = tables[MFHCA_UAR_CONTEXT].entries;

	grow_mtt(limits, most_segments, profile->memory_pages);
	size = place(tables, limits->icm_base);
	if (size > limits->icm_size)
		return -ENOMEM;
	limits->icm_size = size;
	return 0;
}
