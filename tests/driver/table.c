// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Tables in ICM. */
#include "../support/driver/harness.h"

#define ENTRY_SIZE  64
#define PER_CHUNK   (MFHCA_ICM_CHUNK_SIZE / ENTRY_SIZE)
#define CHUNK_PAGES (MFHCA_ICM_CHUNK_SIZE / MFHCA_PAGE_SIZE)
#define CHUNKS	    8

static struct mfhca_table table;
static long mapped_before;

static void init_table(u32 reserved)
{
	struct mfhca_table_layout layout = {
		.base = spare_icm(),
		.entry_size = ENTRY_SIZE,
		.entries = CHUNKS * PER_CHUNK,
		.reserved = reserved,
	};

	mapped_before = footprint().mapped_pages;
	assert_int_equal(mfhca_table_init(dev, &table, &layout), 0);
}

static long mapped_chunks(void)
{
	return (footprint().mapped_pages - mapped_before) / CHUNK_PAGES;
}

static bool is_found(struct mfhca_table *in, u32 index)
{
	dma_addr_t bus;

	return mfhca_table_find(in, index, &bus);
}

static void sizes_and_counts_must_be_powers_of_two(void **state)
{
	const struct mfhca_table_layout layouts[] = {
		{ .entry_size = 0, .entries = 1024 },
		{ .entry_size = 96, .entries = 1024 },
		{ .entry_size = 512 * 1024, .entries = 1024 },
		{ .entry_size = 64, .entries = 1000 },
		{ .entry_size = 64, .entries = 0 },
		{ .entry_size = 64, .entries = 16, .reserved = 17 },
		{ .entry_size = 64, .entries = 16, .base = 64 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		assert_int_equal(mfhca_table_init(dev, &table, &layouts[i]),
				 -EINVAL);
	assert_int_equal(spy.count, 0);
}

static void a_chunk_is_mapped_from_first_use_to_last(void **state)
{
	init_table(0);
	assert_false(is_found(&table, PER_CHUNK));
	assert_int_equal(mfhca_table_get(&table, PER_CHUNK), 0);
	assert_int_equal(mfhca_table_get(&table, 2 * PER_CHUNK - 1), 0);
	assert_int_equal(spy.count, 1);
	mfhca_table_put(&table, PER_CHUNK);
	assert_true(is_found(&table, 2 * PER_CHUNK - 1));
	mfhca_table_put(&table, 2 * PER_CHUNK - 1);
	assert_false(is_found(&table, PER_CHUNK));
	assert_int_equal(mapped_chunks(), 0);
	mfhca_table_cleanup(&table);
}

static void reserved_chunks_are_never_freed(void **state)
{
	init_table(PER_CHUNK + 1);
	assert_int_equal(mapped_chunks(), 2);
	assert_int_equal(mfhca_table_get_range(&table, 0, 3 * PER_CHUNK), 0);
	mfhca_table_put_range(&table, 0, 3 * PER_CHUNK);
	assert_int_equal(mapped_chunks(), 2);
	mfhca_table_cleanup(&table);
	assert_int_equal(mapped_chunks(), 0);
}

static void a_range_covers_the_chunks_of_its_first_and_last(void **state)
{
	init_table(0);
	assert_int_equal(mfhca_table_get_range(&table, PER_CHUNK - 1, 2), 0);
	assert_int_equal(mapped_chunks(), 2);
	mfhca_table_put_range(&table, PER_CHUNK - 1, 2);
	assert_int_equal(mapped_chunks(), 0);

	assert_int_equal(mfhca_table_get_range(&table, CHUNKS * PER_CHUNK - 1,
					       2),
			 -EINVAL);
	assert_int_equal(mfhca_table_get_range(&table, 2, U32_MAX), -EINVAL);
	assert_int_equal(mfhca_table_get_range(&table, 2, 0), -EINVAL);
	mfhca_table_cleanup(&table);
}

static void a_failed_range_rolls_back_exactly(void **state)
{
	struct footprint before;

	init_table(0);
	assert_int_equal(mfhca_table_get(&table, PER_CHUNK), 0);
	before = footprint();
	/* Four chunks, of which the second is already in use. */
	for (int n = 1; n <= 3; n++) {
		spy_fail(MFHCA_CMD_MAP_ICM, n);
		assert_int_equal(mfhca_table_get_range(&table, PER_CHUNK - 1,
						       2 * PER_CHUNK + 2),
				 -EIO);
		assert_footprint(before);
		assert_true(is_found(&table, PER_CHUNK));
	}
	mfhca_table_put(&table, PER_CHUNK);
	assert_int_equal(mapped_chunks(), 0);
	mfhca_table_cleanup(&table);
}

static void a_short_table_maps_one_page_and_spares_its_neighbour(void **state)
{
	struct mfhca_table_layout layout = {
		.base = spare_icm(),
		.entry_size = 32,
		.entries = 4,
	};
	const long page = PAGE_SIZE / MFHCA_PAGE_SIZE;
	long mapped = footprint().mapped_pages;
	struct mfhca_table neighbour;
	struct mfhca_icm icm;

	assert_int_equal(mfhca_icm_alloc(dev, &icm, 100, false), 0);
	assert_int_equal(icm.size, PAGE_SIZE);
	mfhca_icm_free(dev, &icm);

	assert_int_equal(mfhca_table_init(dev, &table, &layout), 0);
	layout.base += PAGE_SIZE;
	assert_int_equal(mfhca_table_init(dev, &neighbour, &layout), 0);
	assert_int_equal(mfhca_table_get(&table, 3), 0);
	assert_int_equal(mfhca_table_get(&neighbour, 0), 0);
	assert_int_equal(footprint().mapped_pages, mapped + 2 * page);

	mfhca_table_put(&table, 3);
	mfhca_table_cleanup(&table);
	assert_int_equal(footprint().mapped_pages, mapped + page);
	assert_true(is_found(&neighbour, 0));
	mfhca_table_put(&neighbour, 0);
	mfhca_table_cleanup(&neighbour);
}

/* This lies past the end of the card's ICM, so the spy answers for it. */
static void offsets_have_64_bits(void **state)
{
	const struct mfhca_table_layout layout = {
		.base = BIT_ULL(33),
		.entry_size = 512,
		.entries = 1 << 24,
	};
	const u32 indices[] = { 0,	 (1 << 22) - 1, 1 << 22, (1 << 23) - 1,
				1 << 23, (1 << 24) - 1 };
	dma_addr_t bus;

	spy.fake_icm = true;
	assert_int_equal(mfhca_table_init(dev, &table, &layout), 0);
	for (size_t i = 0; i < ARRAY_SIZE(indices); i++) {
		const struct mfhca_map_entry *entry;

		assert_int_equal(mfhca_table_get(&table, indices[i]), 0);
		assert_int_equal(spy.count, i + 1);
		entry = spy_mailbox();
		assert_int_equal(be64_to_cpu(entry->icm_address),
				 layout.base +
					 ALIGN_DOWN(indices[i] * 512ULL,
						    MFHCA_ICM_CHUNK_SIZE));
		*(u32 *)mfhca_table_find(&table, indices[i], &bus) = indices[i];
		assert_int_equal(bus % MFHCA_ICM_CHUNK_SIZE,
				 indices[i] * 512ULL % MFHCA_ICM_CHUNK_SIZE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(indices); i++) {
		assert_int_equal(*(u32 *)mfhca_table_find(&table, indices[i],
							  &bus),
				 indices[i]);
		mfhca_table_put(&table, indices[i]);
		assert_int_equal(spy.last.in_param,
				 layout.base +
					 ALIGN_DOWN(indices[i] * 512ULL,
						    MFHCA_ICM_CHUNK_SIZE));
	}
	mfhca_table_cleanup(&table);
}

static void the_device_is_cut_off_before_a_chunk_it_kept_is_freed(void **state)
{
	long quarantined = embedded_usage().quarantined_pages;
	size_t in_use;

	init_table(0);
	assert_int_equal(mfhca_table_get(&table, 0), 0);
	in_use = fabric_bytes_in_use(fabric);
	spy_fail(MFHCA_CMD_UNMAP_ICM, 1);
	mfhca_table_put(&table, 0);

	assert_device_failed(state);
	assert_int_equal(embedded_usage().quarantined_pages,
			 quarantined + MFHCA_ICM_CHUNK_SIZE / PAGE_SIZE);
	assert_int_equal(fabric_bytes_in_use(fabric), in_use);
	mfhca_table_cleanup(&table);
}

static void random_ranges_map_just_the_chunks_in_use(void **state)
{
	struct {
		u32 first, count;
	} held[6] = {};

	init_table(0);
	for (int step = 0; step < 500; step++) {
		u32 i = pick(ARRAY_SIZE(held)), in_use = 0;

		if (held[i].count) {
			mfhca_table_put_range(&table, held[i].first,
					      held[i].count);
			held[i].count = 0;
		} else {
			held[i].first = pick(CHUNKS * PER_CHUNK);
			held[i].count = 1 + pick(min(2 * PER_CHUNK,
						     CHUNKS * PER_CHUNK -
							     held[i].first));
			assert_int_equal(mfhca_table_get_range(&table,
							       held[i].first,
							       held[i].count),
					 0);
		}
		for (i = 0; i < ARRAY_SIZE(held); i++)
			for (u32 entry = 0; entry < held[i].count; entry++)
				in_use |= BIT((held[i].first + entry) /
					      PER_CHUNK);
		assert_int_equal(mapped_chunks(), __builtin_popcount(in_use));
		for (i = 0; i < CHUNKS; i++)
			assert_int_equal(is_found(&table, i * PER_CHUNK),
					 in_use >> i & 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		if (held[i].count)
			mfhca_table_put_range(&table, held[i].first,
					      held[i].count);
	mfhca_table_cleanup(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(sizes_and_counts_must_be_powers_of_two),
		DEVICE_TEST(a_chunk_is_mapped_from_first_use_to_last),
		DEVICE_TEST(reserved_chunks_are_never_freed),
		DEVICE_TEST(a_range_covers_the_chunks_of_its_first_and_last),
		DEVICE_TEST(a_failed_range_rolls_back_exactly),
		DEVICE_TEST(
			a_short_table_maps_one_page_and_spares_its_neighbour),
		DEVICE_TEST(offsets_have_64_bits),
		DEVICE_TEST(
			the_device_is_cut_off_before_a_chunk_it_kept_is_freed),
		DEVICE_TEST(random_ranges_map_just_the_chunks_in_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
