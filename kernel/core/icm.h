/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Host memory that is lent to the device, for its firmware and for its context
 * tables. The device sees the tables in an address space of its own, the ICM.
 */
#ifndef MFHCA_CORE_ICM_H
#define MFHCA_CORE_ICM_H

#include <linux/mutex.h>
#include <linux/scatterlist.h>
#include <mfhca/hw/cmd.h>

/* The largest block that is allocated, and the unit in which tables grow. */
#define MFHCA_ICM_CHUNK_SIZE (256 * 1024UL)

struct mfhca_dev;

/* Memory that is contiguous both to the CPU and on the bus. */
struct mfhca_block {
	void *cpu;
	dma_addr_t bus;
	size_t size;
};

struct mfhca_icm {
	size_t size;
	/* One of these two is set. */
	struct mfhca_block *coherent;
	struct scatterlist *streaming;
	unsigned int blocks; /* as the CPU sees them */
	unsigned int segments; /* as the device does: an IOMMU merges blocks */
};

/* Yields powers of two of bytes, each aligned to its size. */
struct mfhca_icm_iter {
	const struct mfhca_icm *icm;
	size_t offset; /* into the whole */
	dma_addr_t bus;
	size_t size;
	unsigned int next_segment;
	size_t left; /* in this segment */
};

/* The memory is zeroed, and @size is rounded up to pages. */
int mfhca_icm_alloc(struct mfhca_dev *dev, struct mfhca_icm *icm, size_t size,
		    bool coherent);
void mfhca_icm_free(struct mfhca_dev *dev, struct mfhca_icm *icm);
/* Start with an iterator that has only its @icm set. */
bool mfhca_icm_next(struct mfhca_icm_iter *iter);
/* Both addresses hold up to the end of their page. NULL past the size. */
void *mfhca_icm_find(const struct mfhca_icm *icm, size_t offset,
		     dma_addr_t *bus);

/* With MAP_ICM at @address, or with MAP_FA or MAP_ICM_AUX, which take none. */
int mfhca_icm_map(struct mfhca_dev *dev, enum mfhca_opcode opcode,
		  const struct mfhca_icm *icm, u64 address);
int mfhca_icm_map_page(struct mfhca_dev *dev, dma_addr_t bus, u64 address);
void mfhca_icm_unmap(struct mfhca_dev *dev, u64 address, size_t size);

struct mfhca_table_layout {
	u64 base; /* in ICM */
	u32 entry_size; /* a power of two */
	u32 entries; /* likewise */
	u32 reserved; /* the first entries, which are always mapped */
	bool coherent;
};

/*
 * An array in ICM, whose chunks are mapped for as long as they are in use. One
 * that is all zeros needs no memory of the host's: it can be got and put, to no
 * effect.
 */
struct mfhca_table {
	struct mfhca_dev *dev;
	struct mfhca_table_layout layout;
	struct mutex lock; /* for the chunks */
	struct mfhca_chunk *chunks;
	size_t mapped; /* bytes */
};

int mfhca_table_init(struct mfhca_dev *dev, struct mfhca_table *table,
		     const struct mfhca_table_layout *layout);
void mfhca_table_cleanup(struct mfhca_table *table);

/* Put a range back just as it was got. */
int mfhca_table_get_range(struct mfhca_table *table, u32 first, u32 count);
void mfhca_table_put_range(struct mfhca_table *table, u32 first, u32 count);
/* As mfhca_icm_find(), for an entry that the caller holds. */
void *mfhca_table_find(struct mfhca_table *table, u32 index, dma_addr_t *bus);

static inline int mfhca_table_get(struct mfhca_table *table, u32 index)
{
	return mfhca_table_get_range(table, index, 1);
}

static inline void mfhca_table_put(struct mfhca_table *table, u32 index)
{
	mfhca_table_put_range(table, index, 1);
}

#endif
