/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The user memory behind an MR or a ring. */
#ifndef MFHCA_RDMA_IB_UMEM_H
#define MFHCA_RDMA_IB_UMEM_H

#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

struct ib_umem {
	struct mm_struct *owning_mm;
	unsigned long address;
	size_t length;
	u64 bus; /* of @address, or zero */
	bool is_odp; /* it has no pages, and no table of them */
	struct sg_append_table sgt_append; /* whole pages, bus addresses only */
};

struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long address,
			    size_t length, int access);
/* For on-demand paging: a range of the caller's, whatever is mapped there. */
struct ib_umem *ib_umem_follow(unsigned long address, size_t length);
void ib_umem_release(struct ib_umem *umem);
/* The largest of @sizes that will do, up to one that holds it all; or zero. */
unsigned long ib_umem_find_best_pgsz(struct ib_umem *umem, unsigned long sizes,
				     u64 iova);

static inline size_t ib_umem_num_pages(struct ib_umem *umem)
{
	return DIV_ROUND_UP(offset_in_page(umem->address) + umem->length,
			    PAGE_SIZE);
}

#endif
