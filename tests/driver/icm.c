// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Allocating, finding and mapping the memory that the device is lent. */
#include "../support/driver/harness.h"

#define CHUNK_PAGES (MFHCA_ICM_CHUNK_SIZE / PAGE_SIZE)

static unsigned int requests[8]; /* by order */

static bool refuse_high_orders(int node, gfp_t gfp, unsigned int order)
{
	assert_int_equal(node, dev_to_node(&dev->pdev->dev));
	assert_int_equal(!!(gfp & __GFP_DIRECT_RECLAIM), !order);
	requests[order]++;
	return order;
}

static bool refuse_at_random(int node, gfp_t gfp, unsigned int order)
{
	return order && !pick(3);
}

static void blocks_are_as_large_as_a_chunk_and_no_larger(void **state)
{
	struct mfhca_icm icm;

	for (int coherent = 0; coherent < 2; coherent++) {
		assert_int_equal(mfhca_icm_alloc(dev, &icm,
						 2 * MFHCA_ICM_CHUNK_SIZE +
							 2 * PAGE_SIZE + 1,
						 coherent),
				 0);
		assert_int_equal(icm.size,
				 2 * MFHCA_ICM_CHUNK_SIZE + 3 * PAGE_SIZE);
		assert_int_equal(icm.blocks, 4);
		mfhca_icm_free(dev, &icm);
	}
}

static void high_orders_are_tried_on_the_node_without_reclaim(void **state)
{
	struct mfhca_icm icm;

	dev->pdev->dev.numa_node = 3;
	embedded_faults.refuse_pages = refuse_high_orders;
	for (int coherent = 0; coherent < 2; coherent++) {
		memset(requests, 0, sizeof(requests));
		assert_int_equal(mfhca_icm_alloc(dev, &icm,
						 MFHCA_ICM_CHUNK_SIZE,
						 coherent),
				 0);
		assert_int_equal(requests[0], CHUNK_PAGES);
		for (unsigned int order = 1; order <= ilog2(CHUNK_PAGES);
		     order++)
			assert_int_equal(requests[order], 1);
		mfhca_icm_free(dev, &icm);
	}
}

static void any_single_page_may_fail(void **state)
{
	/* The list of blocks and the high orders are asked for first. */
	const long before_pages = 1 + ilog2(CHUNK_PAGES);
	struct footprint before = footprint();
	struct mfhca_icm icm;

	embedded_faults.refuse_pages = refuse_high_orders;
	for (int coherent = 0; coherent < 2; coherent++) {
		for (unsigned int n = 1; n <= CHUNK_PAGES; n++) {
			embedded_faults.nth_allocation = before_pages + n;
			assert_int_equal(mfhca_icm_alloc(dev, &icm,
							 MFHCA_ICM_CHUNK_SIZE,
							 coherent),
					 -ENOMEM);
			assert_footprint(before);
		}
	}
}

static void a_mapping_of_zero_segments_is_a_failure(void **state)
{
	struct footprint before = footprint();
	struct mfhca_icm icm;

	embedded_faults.nth_mapping = 1;
	assert_int_equal(mfhca_icm_alloc(dev, &icm, MFHCA_ICM_CHUNK_SIZE,
					 false),
			 -ENOMEM);
	assert_footprint(before);
}

/* What the CPU writes through find(), the card sees where the iterator says. */
static void check_views(const struct mfhca_icm *icm)
{
	struct mfhca_icm_iter iter = { .icm = icm };
	size_t covered = 0;
	dma_addr_t bus;

	while (mfhca_icm_next(&iter)) {
		assert_int_equal(iter.offset, covered);
		assert_true(is_power_of_2(iter.size));
		assert_int_equal((iter.bus | iter.offset) % iter.size, 0);

		for (size_t page = 0; page < iter.size; page += PAGE_SIZE) {
			size_t within = page + pick(PAGE_SIZE / 8) * 8;
			u64 *cpu =
				mfhca_icm_find(icm, iter.offset + within, &bus);

			assert_int_equal(bus, iter.bus + within);
			assert_int_equal(*cpu, 0);
			*cpu = ~bus;
			dma_sync_single_for_device(&dev->pdev->dev, bus,
						   sizeof(*cpu),
						   DMA_BIDIRECTIONAL);
			assert_int_equal(*(u64 *)at_bus(bus), ~bus);
		}
		covered += iter.size;
	}
	assert_int_equal(covered, icm->size);
	assert_null(mfhca_icm_find(icm, icm->size, &bus));
}

static void scattered_pages_are_found_behind_one_merged_mapping(void **state)
{
	struct mfhca_icm icm;

	embedded_faults.refuse_pages = refuse_high_orders;
	embedded_faults.merge = true;
	assert_int_equal(
		mfhca_icm_alloc(dev, &icm, MFHCA_ICM_CHUNK_SIZE, false), 0);
	assert_int_equal(icm.blocks, CHUNK_PAGES);
	assert_int_equal(icm.segments, 1);
	check_views(&icm);
	mfhca_icm_free(dev, &icm);
}

static void coherent_memory_keeps_the_addresses_it_was_given(void **state)
{
	struct mfhca_icm icm;
	dma_addr_t bus;
	void *cpu;

	embedded_faults.misalign = true;
	assert_int_equal(mfhca_icm_alloc(dev, &icm, MFHCA_ICM_CHUNK_SIZE, true),
			 0);
	cpu = mfhca_icm_find(&icm, 0, &bus);
	assert_int_equal(bus % (2 * PAGE_SIZE), PAGE_SIZE);
	assert_ptr_equal(cpu, at_bus(bus));
	check_views(&icm);
	mfhca_icm_free(dev, &icm);
}

/* The strict card inspects every page that is mapped. */
static void any_shape_of_memory_maps_zeroed_and_aligned(void **state)
{
	struct footprint before = footprint();
	struct mfhca_icm icm;

	embedded_faults.refuse_pages = refuse_at_random;
	for (int round = 0; round < 100; round++) {
		u32 pages = 1 + pick(3 * CHUNK_PAGES);

		embedded_faults.merge = pick(2);
		embedded_faults.misalign = pick(2);
		assert_int_equal(mfhca_icm_alloc(dev, &icm, pages * PAGE_SIZE,
						 pick(2)),
				 0);
		assert_int_equal(mfhca_icm_map(dev, MFHCA_CMD_MAP_ICM, &icm,
					       spare_icm()),
				 0);
		assert_int_equal(footprint().mapped_pages,
				 before.mapped_pages +
					 pages * (PAGE_SIZE / MFHCA_PAGE_SIZE));
		check_views(&icm);
		mfhca_icm_unmap(dev, spare_icm(), icm.size);
		mfhca_icm_free(dev, &icm);
	}
	assert_footprint(before);
}

static void a_map_of_several_commands_fails_as_a_whole(void **state)
{
	long mapped = footprint().mapped_pages;
	struct mfhca_icm icm;

	embedded_faults.refuse_pages = refuse_high_orders;
	assert_int_equal(mfhca_icm_alloc(dev, &icm, 600 * PAGE_SIZE, false), 0);
	for (int n = 1; n <= 3; n++) {
		spy_fail(MFHCA_CMD_MAP_ICM, n);
		assert_int_equal(mfhca_icm_map(dev, MFHCA_CMD_MAP_ICM, &icm,
					       spare_icm()),
				 -EIO);
		assert_int_equal(footprint().mapped_pages, mapped);
	}
	mfhca_icm_free(dev, &icm);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(blocks_are_as_large_as_a_chunk_and_no_larger),
		DEVICE_TEST(high_orders_are_tried_on_the_node_without_reclaim),
		DEVICE_TEST(any_single_page_may_fail),
		DEVICE_TEST(a_mapping_of_zero_segments_is_a_failure),
		DEVICE_TEST(
			scattered_pages_are_found_behind_one_merged_mapping),
		DEVICE_TEST(coherent_memory_keeps_the_addresses_it_was_given),
		DEVICE_TEST(any_shape_of_memory_maps_zeroed_and_aligned),
		DEVICE_TEST(a_map_of_several_commands_fails_as_a_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
