// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The pages in which Tavor reads address vectors. */
#include "mfhca.h"

#define AVS_PER_PAGE (MFHCA_PAGE_SIZE / sizeof(struct mfhca_av))

/* A region of the vectors' protection domain. */
struct mfhca_av_page {
	LIST_ENTRY(mfhca_av_page) link;
	struct mfhca_ring_memory memory;
	unsigned int in_use;
	__u8 slots[AVS_PER_PAGE]; /* from in_use on, the free ones */
};

static int add_av_page(struct mfhca_pd *pd)
{
	struct mfhca_av_page *page = calloc(1, sizeof(*page));
	int err = page ? mfhca_alloc_ring(&page->memory, pd, MFHCA_PAGE_SIZE,
					  MFHCA_RESOURCE_ADDRESS_VECTORS,
					  &pd->allocator) :
			 ENOMEM;

	if (err) {
		free(page);
		return err;
	}
	for (size_t slot = 0; slot < AVS_PER_PAGE; slot++)
		page->slots[slot] = slot;
	LIST_INSERT_HEAD(&pd->av_pages, page, link);
	return 0;
}

int tavor_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		    const struct ibv_ah_attr *attr)
{
	pthread_mutex_t *mutex = &to_context(pd->context)->av_mutex;
	int err = arbel_finish_ah(ah, pd, attr);

	if (err)
		return err;
	pthread_mutex_lock(mutex);
	if (LIST_EMPTY(&to_pd(pd)->av_pages))
		err = add_av_page(to_pd(pd));
	if (!err) {
		struct mfhca_av_page *page = LIST_FIRST(&to_pd(pd)->av_pages);

		ah->page = page;
		ah->slot = page->slots[page->in_use++];
		if (page->in_use == AVS_PER_PAGE)
			LIST_REMOVE(page, link);
		((struct mfhca_av *)page->memory.buffer.memory)[ah->slot] =
			ah->av;
		ah->av = tavor_refer_to_av(page->memory.mr.lkey,
					   ah->slot * sizeof(ah->av));
	}
	pthread_mutex_unlock(mutex);
	return err;
}

void tavor_leave_av_page(struct mfhca_ah *ah)
{
	pthread_mutex_t *mutex = &to_context(ah->ibv.context)->av_mutex;
	struct mfhca_av_page *page = ah->page;

	pthread_mutex_lock(mutex);
	if (page->in_use == AVS_PER_PAGE)
		LIST_INSERT_HEAD(&to_pd(ah->ibv.pd)->av_pages, page, link);
	page->slots[--page->in_use] = ah->slot;
	if (!page->in_use) {
		LIST_REMOVE(page, link);
		mfhca_free_ring(&page->memory);
		free(page);
	}
	pthread_mutex_unlock(mutex);
}
