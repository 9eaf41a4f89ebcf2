// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The host memory that the driver lends the card. */
#include <string.h>

#include "card/diag/violation.h"
#include "card/variant.h"
#include "card/engine/bus.h"
#include "handlers.h"
#include "icm.h"

/* One auxiliary page holds the translation of this many ICM pages. */
#define PAGES_PER_AUX_PAGE (MFHCA_PAGE_SIZE / sizeof(__u64))

struct block {
	__u64 icm_page;
	__u64 bus;
	__u32 pages;
};

struct block_list {
	__u32 count;
	__u32 pages;
	struct block
		blocks[MFHCA_MAILBOX_SIZE / sizeof(struct mfhca_map_entry)];
};

static bool read_block(struct card *card, struct mfhca_map_entry entry,
		       struct block *block)
{
	__u64 icm = mfhca_from_be64(entry.icm_address);
	__u64 bus = mfhca_from_be64(entry.bus_address);
	unsigned int log_pages = bus & MFHCA_MAP_LOG_PAGES;
	__u64 size;

	if (log_pages > (unsigned int)__builtin_ctz(CARD_ICM_PAGES))
		return false;
	size = (__u64)MFHCA_PAGE_SIZE << log_pages;
	block->icm_page = icm >> MFHCA_PAGE_SHIFT;
	block->bus = bus & ~(__u64)(MFHCA_PAGE_SIZE - 1);
	block->pages = 1U << log_pages;
	for (__u64 offset = 0; offset < size; offset += MFHCA_PAGE_SIZE)
		if (!bus_readable(card, block->bus + offset, MFHCA_PAGE_SIZE))
			return false;
	return !(block->bus & (size - 1));
}

static bool read_blocks(struct card *card, const struct card_command *command,
			struct block_list *list)
{
	const struct mfhca_map_entry *entries;

	list->count = command->in_modifier;
	list->pages = 0;
	entries = bus_readable(card, command->in_param,
			       (__u64)list->count * sizeof(*entries));
	if (!entries || list->count > ARRAY_SIZE(list->blocks)) {
		card_violation(card, "command %#x has a bad list of %u blocks",
			       command->opcode, list->count);
		return false;
	}
	for (__u32 i = 0; i < list->count; i++) {
		if (!read_block(card, entries[i], &list->blocks[i])) {
			card_violation(
				card,
				"block %u of command %#x is misaligned or outside memory",
				i, command->opcode);
			return false;
		}
		list->pages += list->blocks[i].pages;
	}
	return true;
}

static int count_pages(struct card *card, const struct card_command *command,
		       __u32 *pages)
{
	struct block_list list;

	if (!read_blocks(card, command, &list))
		return MFHCA_STATUS_BAD_PARAM;
	*pages += list.pages;
	return MFHCA_STATUS_OK;
}

static int map_firmware(struct card *card, struct card_command *command)
{
	return count_pages(card, command, &card->firmware->firmware_pages);
}

static int run_firmware(struct card *card, struct card_command *command)
{
	if (card->firmware->firmware_pages < CARD_FIRMWARE_PAGES) {
		card_violation(card, "the firmware was started in %u pages",
			       card->firmware->firmware_pages);
		return MFHCA_STATUS_BAD_SYS_STATE;
	}
	card->firmware->stage = CARD_RUNNING;
	return MFHCA_STATUS_OK;
}

static int unmap_firmware(struct card *card, struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;

	if (firmware->aux_pages)
		card_violation(
			card,
			"the firmware was unmapped before its auxiliary pages");
	firmware->firmware_pages = 0;
	firmware->stage = CARD_OFF;
	return MFHCA_STATUS_OK;
}

static int set_size(struct card *card, struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;

	if (command->in_param > (__u64)CARD_ICM_PAGES * MFHCA_PAGE_SIZE)
		return MFHCA_STATUS_OVER_LIMIT;
	firmware->icm_size = command->in_param;
	firmware->aux_pages_needed =
		(firmware->icm_size >> MFHCA_PAGE_SHIFT) / PAGES_PER_AUX_PAGE +
		1;
	firmware->stage = CARD_SIZED;
	command->out_param = firmware->aux_pages_needed;
	return MFHCA_STATUS_OK;
}

static int map_aux(struct card *card, struct card_command *command)
{
	return count_pages(card, command, &card->firmware->aux_pages);
}

static int unmap_aux(struct card *card, struct card_command *command)
{
	if (card->firmware->icm_pages)
		card_violation(card,
			       "%u ICM pages outlive their auxiliary pages",
			       card->firmware->icm_pages);
	card->firmware->aux_pages = 0;
	return MFHCA_STATUS_OK;
}

static bool is_record_page(const struct card_firmware *firmware, __u64 page)
{
	const struct card_layout *layout = &firmware->layout;

	return firmware->stage == CARD_OPEN &&
	       page * MFHCA_PAGE_SIZE - layout->uar_contexts <
		       (__u64)layout->uars * layout->uar_context_size;
}

/* A driver that leaves ICM dirty does so throughout: it is told once. */
static void check_zeroed(struct card *card, __u64 page, __u64 bus)
{
	static const char zeros[MFHCA_PAGE_SIZE];
	struct card_firmware *firmware = card->firmware;

	/* A provider may write doorbell records before their page is mapped. */
	if (firmware->had_dirty_icm || is_record_page(firmware, page) ||
	    !memcmp(bus_readable(card, bus, sizeof(zeros)), zeros,
		    sizeof(zeros)))
		return;
	firmware->had_dirty_icm = firmware->image->tolerates_icm;
	card_violation_unless(
		card, firmware->image->tolerates_icm ? CARD_LINUX_HABIT : 0,
		"ICM page %#llx is not zeroed", page);
}

static void map_page(struct card *card, __u64 page, __u64 bus)
{
	if (card->strict)
		check_zeroed(card, page, bus);
	if (atomic_exchange(&card->state->icm[page], bus | 1))
		card_violation_unless(card, CARD_LINUX_HABIT,
				      "ICM page %#llx was mapped already",
				      page);
	else
		card->firmware->icm_pages++;
	note_used(&card->firmware->icm_used, page);
}

static bool within_icm(struct card *card, __u64 first, __u64 pages)
{
	const struct card_firmware *firmware = card->firmware;
	bool tolerated = firmware->image->tolerates_icm &&
			 first + pages <= CARD_ICM_PAGES;

	if (first + pages <= (firmware->icm_size + MFHCA_PAGE_SIZE - 1) >>
	    MFHCA_PAGE_SHIFT)
		return true;
	card_violation_unless(card, tolerated ? CARD_LINUX_HABIT : 0,
			      "%llu pages from %#llx pass the end of ICM",
			      pages, first);
	return tolerated;
}

static int map(struct card *card, struct card_command *command)
{
	struct block_list list;

	if (card->firmware->aux_pages < card->firmware->aux_pages_needed) {
		card_violation(card,
			       "ICM was mapped without enough auxiliary pages");
		return MFHCA_STATUS_BAD_SYS_STATE;
	}
	if (!read_blocks(card, command, &list))
		return MFHCA_STATUS_BAD_PARAM;
	for (__u32 i = 0; i < list.count; i++)
		if (!within_icm(card, list.blocks[i].icm_page,
				list.blocks[i].pages))
			return MFHCA_STATUS_BAD_PARAM;

	for (const struct block *block = list.blocks;
	     block < list.blocks + list.count; block++)
		for (__u64 i = 0; i < block->pages; i++)
			map_page(card, block->icm_page + i,
				 block->bus + i * MFHCA_PAGE_SIZE);
	return MFHCA_STATUS_OK;
}

/* The lower half of a UAR's doorbell records is used from its start. */
static bool is_inner_record_page(const struct card_firmware *firmware,
				 __u64 page)
{
	const struct card_layout *layout = &firmware->layout;
	const __u64 offset = page * MFHCA_PAGE_SIZE - layout->uar_contexts;

	return is_record_page(firmware, page) &&
	       offset % layout->uar_context_size <
		       layout->uar_context_size / 2 &&
	       page + 1 < CARD_ICM_PAGES && firmware->icm_refcounts[page + 1];
}

static int unmap(struct card *card, struct card_command *command)
{
	__u64 first = command->in_param >> MFHCA_PAGE_SHIFT;
	__u32 missing = 0;

	if (!within_icm(card, first, command->in_modifier))
		return MFHCA_STATUS_BAD_PARAM;

	for (__u64 page = first; page < first + command->in_modifier; page++) {
		if (card->firmware->icm_refcounts[page])
			card_violation(
				card,
				"ICM page %#llx was unmapped under a live object",
				page);
		if (card_is(card, CARD_KEPT_RECORDS) &&
		    is_inner_record_page(card->firmware, page))
			card_violation(
				card,
				"ICM page %#llx was unmapped below doorbell records in use",
				page);
		if (atomic_exchange(&card->state->icm[page], 0))
			card->firmware->icm_pages--;
		else
			missing++;
	}
	if (missing)
		card_violation_unless(
			card, CARD_LINUX_HABIT,
			"%u ICM pages from %#llx on were not mapped", missing,
			first);
	return MFHCA_STATUS_OK;
}

const struct card_handler icm_handlers[] = {
	COMMAND(MAP_FA, map_firmware, WHEN(OFF, OFF)),
	COMMAND(RUN_FW, run_firmware, WHEN(OFF, OFF)),
	COMMAND(UNMAP_FA, unmap_firmware, WHEN(OFF, SIZED)),
	COMMAND(SET_ICM_SIZE, set_size, WHEN(RUNNING, SIZED)),
	COMMAND(MAP_ICM_AUX, map_aux, WHEN(SIZED, SIZED)),
	COMMAND(UNMAP_ICM_AUX, unmap_aux, WHEN(SIZED, SIZED)),
	COMMAND(MAP_ICM, map, WHEN(SIZED, OPEN)),
	COMMAND(UNMAP_ICM, unmap, WHEN(SIZED, OPEN)),
	{},
};

static void report_unmapped(struct card *card, __u64 address, const char *what)
{
	card_violation(card, "%s at %#llx lies in unmapped ICM", what, address);
}

/* For ICM that the card writes. If it is unmapped, reports @what. */
void *icm_require(struct card *card, __u64 address, __u32 length,
		  const char *what)
{
	void *memory = NULL;
	__u64 bus;

	if (icm_translate(card, address, length, &bus))
		memory = bus_writable(card, bus, length);
	if (!memory)
		report_unmapped(card, address, what);
	return memory;
}

/* Takes a reference: the page must stay mapped until icm_unref(). */
bool icm_ref(struct card *card, struct card_icm_refs *icm_refs, __u64 address,
	     __u32 length, const char *what)
{
	if (!icm_at(card, address, length)) {
		report_unmapped(card, address, what);
		return false;
	}
	icm_refs->pages[icm_refs->count++] = address >> MFHCA_PAGE_SHIFT;
	icm_count_refs(card, address, length, 1);
	return true;
}

void icm_unref(struct card *card, struct card_icm_refs *icm_refs)
{
	while (icm_refs->count)
		card->firmware
			->icm_refcounts[icm_refs->pages[--icm_refs->count]]--;
}

/* Adds @change to the reference count of each page of a mapped range. */
void icm_count_refs(struct card *card, __u64 address, __u64 length, int change)
{
	if (!length)
		return;
	for (__u64 page = address >> MFHCA_PAGE_SHIFT;
	     page <= (address + length - 1) >> MFHCA_PAGE_SHIFT; page++)
		card->firmware->icm_refcounts[page] += change;
}

/* A ring that lies in an MR has no MTT of its own. */
void ring_count_refs(struct card *card, const struct card_ring *ring,
		     int change)
{
	if (ring->mr == CARD_NO_MR)
		icm_count_refs(card, ring->pages.mtt,
			       ring->pages.count * sizeof(__be64), change);
}
