/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Protection domains, memory regions and windows, and the memory of rings. */
#ifndef MFHCA_CORE_MR_H
#define MFHCA_CORE_MR_H

#include <rdma/ib_verbs.h>

#include "core/pool.h"
#include "core/profile.h"
#include "core/uar.h"

struct mfhca_user_queue;

struct mfhca_pd {
	struct ib_pd ib;
	struct mfhca_uar *uar; /* stands for the owner */
	u32 number;
};

/* A run of the translation table: 2^order segments. */
struct mfhca_mtt {
	u32 first, order;
	u32 segments; /* that are mapped, from the first on; 0 for no run */
	unsigned int page_shift;
};

/* Zeroed, coherent memory: one block if it is direct, or else one per page. */
struct mfhca_buf {
	bool direct;
	unsigned int page_shift; /* of its translation */
	unsigned int count;
	struct mfhca_block *blocks;
};

struct mfhca_mr {
	struct ib_mr ib;
	struct mfhca_object object;
	/* Copied from the PD, which the region of a ring may outlive. */
	const struct mfhca_uar *owner;
	u32 pdn;
	u32 access; /* enum mfhca_access */
	int ib_access; /* as it was asked for */
	struct mfhca_mtt mtt;
	struct ib_umem *umem; /* NULL for a buffer of the kernel's */
	u64 on_demand_bus; /* of its first byte; zero if it keeps its pages */

	/* For fast registration: what the next work request will register. */
	struct mfhca_buf page_list;
	u32 max_pages, listed_pages;
};

struct mfhca_mw {
	struct ib_mw ib;
	struct mfhca_object object;
};

struct mfhca_ring {
	struct mfhca_buf buf; /* no blocks if the memory is a process's */
	/* The device finds it through a region, */
	struct mfhca_mr *mr;
	/* or through translations of its own. */
	struct mfhca_mtt mtt;
	struct ib_umem *umem;
};

struct mfhca_ring_spec {
	u32 pdn;
	size_t size;
	u32 access; /* what the device needs beyond reading */
};

struct mfhca_ring_memory_ops {
	u32 regions; /* that a ring takes */
	/* Shows the device the kernel's buffer. */
	int (*expose)(struct mfhca_dev *dev, struct mfhca_ring *ring,
		      const struct mfhca_pd *pd, size_t size, u32 access);
	/* Checks and holds the memory that a process offers. */
	int (*adopt)(struct mfhca_dev *dev, struct mfhca_ring *ring,
		     const struct mfhca_user_queue *user,
		     const struct mfhca_ring_spec *spec);
	void (*withdraw)(struct mfhca_dev *dev, struct mfhca_ring *ring);
};

extern const struct mfhca_ring_memory_ops mfhca_rings_by_key,
	mfhca_rings_by_address;

#define to_mfhca_pd(p) container_of(p, struct mfhca_pd, ib)
#define to_mfhca_mr(p) container_of(p, struct mfhca_mr, ib)
#define to_mfhca_mw(p) container_of(p, struct mfhca_mw, ib)

int mfhca_pd_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar,
		   struct mfhca_pd *pd);
void mfhca_pd_free(struct mfhca_dev *dev, struct mfhca_pd *pd);

int mfhca_mtt_init(struct mfhca_dev *dev);
void mfhca_mtt_cleanup(struct mfhca_dev *dev);
int mfhca_mtt_alloc(struct mfhca_dev *dev, struct mfhca_mtt *mtt, u64 entries);
/* These two also write the entries, for the largest pages that will do. */
int mfhca_mtt_from_umem(struct mfhca_dev *dev, struct mfhca_mtt *mtt,
			struct ib_umem *umem, u64 iova);
int mfhca_mtt_from_buf(struct mfhca_dev *dev, struct mfhca_mtt *mtt,
		       const struct mfhca_buf *buf);
void mfhca_mtt_free(struct mfhca_dev *dev, struct mfhca_mtt *mtt);
/* Points @count entries of the table, from @first on, at consecutive pages. */
int mfhca_write_mtt_in_icm(struct mfhca_dev *dev, u64 first,
			   const __be64 *entries, u32 count);
u64 mfhca_max_region_size(const struct mfhca_dev *dev);

/* As ib_umem_get(), and says why it fails. */
struct ib_umem *mfhca_pin(struct mfhca_dev *dev, u64 start, u64 length,
			  int ib_access);

/* These four return an ERR_PTR on failure. */
struct mfhca_mr *mfhca_mr_from_user(struct mfhca_dev *dev,
				    const struct mfhca_pd *pd, u64 start,
				    u64 length, u64 iova, int ib_access);
struct mfhca_mr *mfhca_mr_from_buf(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd,
				   const struct mfhca_buf *buf, size_t size,
				   u32 access);
/* All of the bus's memory, by its bus addresses. */
struct mfhca_mr *mfhca_mr_physical(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd, int ib_access);
/* Empty, until a work request fills it with up to @pages. */
struct mfhca_mr *mfhca_mr_fast(struct mfhca_dev *dev, const struct mfhca_pd *pd,
			       u32 pages);
/* Changes what @flags name and keeps the key. A failure changes nothing. */
int mfhca_mr_reregister(struct mfhca_dev *dev, struct mfhca_mr *mr, int flags,
			const struct mfhca_pd *pd, u64 start, u64 length,
			u64 iova, int ib_access);
/*
 * Fails only with -EBUSY, while a window is bound to the region.
 *
 * A region lives on until the last ring in it has put it. Were its key given
 * out again before, that queue would reach into the next owner's memory.
 */
int mfhca_mr_destroy(struct mfhca_dev *dev, struct mfhca_mr *mr);
void mfhca_mr_put(struct mfhca_dev *dev, struct mfhca_mr *mr);

int mfhca_mw_alloc(struct mfhca_dev *dev, struct mfhca_mw *mw);
void mfhca_mw_free(struct mfhca_dev *dev, struct mfhca_mw *mw);

int mfhca_buf_alloc(struct mfhca_dev *dev, struct mfhca_buf *buf, size_t size);
void mfhca_buf_free(struct mfhca_dev *dev, struct mfhca_buf *buf);

/* A ring in the kernel's memory. */
int mfhca_ring_alloc(struct mfhca_dev *dev, struct mfhca_ring *ring,
		     const struct mfhca_pd *pd, size_t size, u32 access);
/* Also for a ring that the chip has adopted from a process. */
void mfhca_ring_release(struct mfhca_dev *dev, struct mfhca_ring *ring);

/* In bytes, from the start of the table. */
static inline u64 mfhca_mtt_offset(const struct mfhca_mtt *mtt)
{
	return (u64)mtt->first * MFHCA_MTTS_PER_SEGMENT * sizeof(__be64);
}

/* The pointer holds up to the end of its page. */
static inline void *mfhca_buf_at(const struct mfhca_buf *buf, size_t offset)
{
	if (buf->direct)
		return buf->blocks->cpu + offset;
	return buf->blocks[offset >> PAGE_SHIFT].cpu + offset_in_page(offset);
}

static inline dma_addr_t mfhca_buf_bus(const struct mfhca_buf *buf,
				       size_t offset)
{
	if (buf->direct)
		return buf->blocks->bus + offset;
	return buf->blocks[offset >> PAGE_SHIFT].bus + offset_in_page(offset);
}

#endif
