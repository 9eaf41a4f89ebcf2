// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The doorbell records of a context's UAR.
 *
 * Two groups of records grow from the two ends of one table, a page at a time.
 * The kernel binds each page of the table to the first address that it is
 * given, so a page's memory belongs to the context, never to a parent domain,
 * and stays until the context goes. But an empty page can change groups.
 *
 * ConnectX finds a record by its address alone, so the same table serves it.
 */
#include <stdlib.h>

#include <mfhca/hw/regs.h>

#include "records.h"

#define RECORDS_PER_LINE 8
#define LINES_PER_PAGE	 (ARBEL_RECORDS_PER_PAGE / RECORDS_PER_LINE)

struct mfhca_record_page {
	struct mfhca_buffer buffer;
	unsigned int in_use;
	__u64 taken[ARBEL_RECORDS_PER_PAGE / 64]; /* by rank */
};

int mfhca_init_records(struct mfhca_records *table, const struct mfhca_uar *uar,
		       size_t uar_context_size)
{
	*table = (struct mfhca_records){
		.uar = uar,
		.page_count = uar_context_size / MFHCA_PAGE_SIZE,
	};
	pthread_mutex_init(&table->mutex, NULL);
	table->pages = calloc(table->page_count, sizeof(*table->pages));
	return table->pages ? 0 : ENOMEM;
}

void mfhca_abandon_records(struct mfhca_records *table)
{
	for (unsigned int i = 0; i < table->page_count; i++)
		if (table->pages[i].buffer.memory && !table->uar->hooks)
			mfhca_free_dma(table->uar, &table->pages[i].buffer);
	free(table->pages);
}

static bool grows_down(enum arbel_record_type type)
{
	return type != ARBEL_RECORD_CQ_ARM && type != ARBEL_RECORD_SEND;
}

static struct mfhca_record_page *nth_page(const struct mfhca_records *table,
					  bool down, unsigned int n)
{
	return &table->pages[down ? table->page_count - 1 - n : n];
}

static struct mfhca_record_page *page_with_room(struct mfhca_records *table,
						bool down)
{
	struct mfhca_record_page *page;

	for (unsigned int n = 0; n < table->claimed[down]; n++) {
		page = nth_page(table, down, n);
		if (page->in_use < ARBEL_RECORDS_PER_PAGE)
			return page;
	}
	if (table->claimed[0] + table->claimed[1] == table->page_count)
		return NULL;
	page = nth_page(table, down, table->claimed[down]);
	if (!page->buffer.memory &&
	    mfhca_alloc_dma(table->uar, &page->buffer, MFHCA_PAGE_SIZE,
			    MFHCA_RESOURCE_RECORDS, NULL))
		return NULL;
	table->claimed[down]++;
	return page;
}

static unsigned int take_lowest_rank(struct mfhca_record_page *page)
{
	unsigned int word = 0, bit;

	while (!~page->taken[word])
		word++;
	bit = __builtin_ctzll(~page->taken[word]);
	page->taken[word] |= 1ULL << bit;
	page->in_use++;
	return word * 64 + bit;
}

int mfhca_alloc_record(struct mfhca_records *table, struct mfhca_record *record,
		       enum arbel_record_type type)
{
	bool down = grows_down(type);
	struct mfhca_record_page *page;
	unsigned int place;

	pthread_mutex_lock(&table->mutex);
	page = page_with_room(table, down);
	if (page)
		record->rank = take_lowest_rank(page);
	pthread_mutex_unlock(&table->mutex);
	if (!page)
		return ENOMEM;

	/*
	 * Other CPUs read a hosted record, and would take its neighbours' cache
	 * line with it. So there, records share a line only when they must.
	 */
	place = record->rank;
	if (table->uar->hooks)
		place = place % LINES_PER_PAGE * RECORDS_PER_LINE +
			place / LINES_PER_PAGE;
	if (down)
		place = ARBEL_RECORDS_PER_PAGE - 1 - place;
	record->entry = (struct arbel_record *)page->buffer.memory + place;
	record->index = (page - table->pages) * ARBEL_RECORDS_PER_PAGE + place;
	record->type = type;
	return 0;
}

void mfhca_free_record(struct mfhca_records *table,
		       const struct mfhca_record *record)
{
	struct mfhca_record_page *page =
		&table->pages[record->index / ARBEL_RECORDS_PER_PAGE];
	bool down = grows_down(record->type);
	unsigned int *claimed = &table->claimed[down];

	mfhca_store_pair(record->entry, 0, 0);
	pthread_mutex_lock(&table->mutex);
	page->taken[record->rank / 64] &= ~(1ULL << record->rank % 64);
	page->in_use--;
	while (*claimed && !nth_page(table, down, *claimed - 1)->in_use)
		--*claimed;
	pthread_mutex_unlock(&table->mutex);
}
