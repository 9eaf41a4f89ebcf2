/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The doorbell records of a context's UAR. */
#ifndef MFHCA_PROVIDER_RECORDS_H
#define MFHCA_PROVIDER_RECORDS_H

#include "buffer.h"

struct mfhca_records {
	const struct mfhca_uar *uar;
	pthread_mutex_t mutex;
	struct mfhca_record_page *pages;
	unsigned int page_count;
	unsigned int claimed[2]; /* pages, from the bottom and from the top */
};

struct mfhca_record {
	struct arbel_record *entry;
	__u32 index; /* in the UAR's context */
	__u32 rank; /* in the order that its page is filled in */
	enum arbel_record_type type;
};

int mfhca_init_records(struct mfhca_records *table, const struct mfhca_uar *uar,
		       size_t uar_context_size);
/* Leaves hosted pages alone: a parent process may still be using them. */
void mfhca_abandon_records(struct mfhca_records *table);

/* The record is zero, which means nothing to an Arbel until it is tagged. */
int mfhca_alloc_record(struct mfhca_records *table, struct mfhca_record *record,
		       enum arbel_record_type type);
/* Call only once the device has let go of the record's queue. */
void mfhca_free_record(struct mfhca_records *table,
		       const struct mfhca_record *record);

static inline void mfhca_tag_record(const struct mfhca_record *record,
				    __u32 number)
{
	mfhca_store_pair(record->entry, 0,
			 arbel_record_tag(record->type, number));
}

/* The kernel is told a record's index and the address of its page. */
static inline __u64 mfhca_record_page(const struct mfhca_record *record)
{
	return (uintptr_t)record->entry -
	       record->index % ARBEL_RECORDS_PER_PAGE * sizeof(*record->entry);
}

#endif
