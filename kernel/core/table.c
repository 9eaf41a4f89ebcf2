// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Tables in ICM, mapped a chunk at a time. */
#include <linux/log2.h>
#include <linux/slab.h>

#include "core/device.h"

struct mfhca_chunk {
	unsigned int users; /* mapped if there are any */
	struct mfhca_icm icm;
};

static u64 offset_of(const struct mfhca_table *table, u32 index)
{
	return (u64)index * table->layout.entry_size;
}

static u32 chunk_of(const struct mfhca_table *table, u32 index)
{
	return offset_of(table, index) / MFHCA_ICM_CHUNK_SIZE;
}

static u64 chunk_address(const struct mfhca_table *table, u32 i)
{
	return table->layout.base + (u64)i * MFHCA_ICM_CHUNK_SIZE;
}

static int get_chunk(struct mfhca_table *table, u32 i)
{
	/* A table shorter than a chunk has a neighbour right behind it. */
	size_t size = min_t(u64, offset_of(table, table->layout.entries),
			    MFHCA_ICM_CHUNK_SIZE);
	struct mfhca_chunk *chunk = &table->chunks[i];
	int err;

	if (!chunk->users) {
		err = mfhca_icm_alloc(table->dev, &chunk->icm, size,
				      table->layout.coherent);
		if (err)
			return err;
		err = mfhca_icm_map(table->dev, MFHCA_CMD_MAP_ICM, &chunk->icm,
				    chunk_address(table, i));
		if (err) {
			mfhca_icm_free(table->dev, &chunk->icm);
			return err;
		}
		table->mapped += chunk->icm.size;
	}
	chunk->users++;
	return 0;
}

static void put_chunks(struct mfhca_table *table, u32 first, u32 end)
{
	u32 i;

	for (i = first; i < end; i++) {
		struct mfhca_chunk *chunk = &table->chunks[i];

		if (WARN_ON(!chunk->users) || --chunk->users)
			continue;
		mfhca_icm_unmap(table->dev, chunk_address(table, i),
				chunk->icm.size);
		table->mapped -= chunk->icm.size;
		mfhca_icm_free(table->dev, &chunk->icm);
	}
}

static bool in_table(const struct mfhca_table *table, u32 first, u32 count)
{
	return count && (u64)first + count <= table->layout.entries;
}

int mfhca_table_get_range(struct mfhca_table *table, u32 first, u32 count)
{
	int err = 0;
	u32 i;

	if (!table->chunks)
		return 0;
	if (!in_table(table, first, count))
		return -EINVAL;

	mutex_lock(&table->lock);
	for (i = chunk_of(table, first);
	     i <= chunk_of(table, first + count - 1); i++) {
		err = get_chunk(table, i);
		if (err) {
			put_chunks(table, chunk_of(table, first), i);
			break;
		}
	}
	mutex_unlock(&table->lock);
	return err;
}

void mfhca_table_put_range(struct mfhca_table *table, u32 first, u32 count)
{
	if (!table->chunks || WARN_ON(!in_table(table, first, count)))
		return;

	mutex_lock(&table->lock);
	put_chunks(table, chunk_of(table, first),
		   chunk_of(table, first + count - 1) + 1);
	mutex_unlock(&table->lock);
}

void *mfhca_table_find(struct mfhca_table *table, u32 index, dma_addr_t *bus)
{
	struct mfhca_chunk *chunk;

	if (!in_table(table, index, 1))
		return NULL;
	/* No lock is needed: the caller's reference keeps the chunk. */
	chunk = &table->chunks[chunk_of(table, index)];
	return mfhca_icm_find(&chunk->icm,
			      offset_of(table, index) % MFHCA_ICM_CHUNK_SIZE,
			      bus);
}

static u32 count_chunks(const struct mfhca_table *table)
{
	return chunk_of(table, table->layout.entries - 1) + 1;
}

int mfhca_table_init(struct mfhca_dev *dev, struct mfhca_table *table,
		     const struct mfhca_table_layout *layout)
{
	int err = 0;

	if (!is_power_of_2(layout->entries) ||
	    !is_power_of_2(layout->entry_size) ||
	    layout->entry_size > MFHCA_ICM_CHUNK_SIZE ||
	    !IS_ALIGNED(layout->base, PAGE_SIZE))
		return -EINVAL;

	*table = (struct mfhca_table){ .dev = dev, .layout = *layout };
	mutex_init(&table->lock);
	table->chunks = kvcalloc(count_chunks(table), sizeof(*table->chunks),
				 GFP_KERNEL);
	if (!table->chunks)
		return -ENOMEM;

	if (layout->reserved)
		err = mfhca_table_get_range(table, 0, layout->reserved);
	if (err)
		kvfree(table->chunks);
	return err;
}

void mfhca_table_cleanup(struct mfhca_table *table)
{
	u32 i;

	if (!table->chunks)
		return;
	if (table->layout.reserved)
		mfhca_table_put_range(table, 0, table->layout.reserved);
	/* A chunk still in use stays the device's, and is never freed. */
	for (i = 0; i < count_chunks(table); i++)
		WARN_ON(table->chunks[i].users);
	kvfree(table->chunks);
}
