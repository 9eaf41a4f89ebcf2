// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Memory regions, their translations, and the kernel's queue buffers. */
#include <mfhca/hw/context.h>

#include "../support/driver/harness.h"

#define GIB BIT_ULL(30)

static bool refuse_high_orders(int node, gfp_t gfp, unsigned int order)
{
	return order;
}

static void a_run_is_written_across_page_and_chunk_edges(void **state)
{
	const u32 per_chunk = MFHCA_ICM_CHUNK_SIZE / sizeof(__be64);
	const u32 count = per_chunk + 1029;
	struct mfhca_block block = { .bus = BIT_ULL(40),
				     .size = (size_t)count << 16 };
	const struct mfhca_buf buf = { .blocks = &block,
				       .count = 1,
				       .page_shift = 16 };
	struct mfhca_mtt mtt;

	embedded_faults.refuse_pages = refuse_high_orders;
	for (int merge = 0; merge < 2; merge++) {
		embedded_faults.merge = merge;
		assert_int_equal(mfhca_mtt_from_buf(dev, &mtt, &buf), 0);
		for (u32 i = 0; i < count; i++)
			assert_int_equal(translation(&mtt, i),
					 block.bus + ((u64)i << 16) +
						 MFHCA_MTT_PRESENT);
		assert_int_equal(translation(&mtt, count), 0);
		mfhca_mtt_free(dev, &mtt);
	}
}

static void a_region_reaches_the_card_as_it_was_asked_for(void **state)
{
	const u64 offset = PAGE_SIZE - 0x10, iova = 0xabcd00000000 + offset;
	struct ib_mr *mr = made(
		register_memory(self, self->pd, self->memory + offset,
				PAGE_SIZE + 0x20, iova, IB_ACCESS_REMOTE_READ));
	const struct mfhca_mpt *mpt = spy_mailbox();

	assert_int_equal(MFHCA_GET(mpt, MFHCA_MPT_ACCESS),
			 MFHCA_ACCESS_LOCAL_READ | MFHCA_ACCESS_REMOTE_READ);
	assert_int_equal(MFHCA_GET(mpt, MFHCA_MPT_PD),
			 to_mfhca_pd(self->pd)->number);
	assert_int_equal(MFHCA_GET64(mpt, MFHCA_MPT_START), iova);
	assert_int_equal(MFHCA_GET64(mpt, MFHCA_MPT_LENGTH), PAGE_SIZE + 0x20);
	assert_int_equal(
		dev->chip->number_to_key(MFHCA_GET(mpt, MFHCA_MPT_INDEX)),
		mr->lkey);
	assert_int_equal(mr->rkey, mr->lkey);
	assert_int_equal(bus_address_in(mr, iova),
			 fabric_bus_address(fabric, self->memory + offset));
	assert_int_equal(bus_address_in(mr, iova + PAGE_SIZE + 0x10),
			 fabric_bus_address(fabric,
					    self->memory + 2 * PAGE_SIZE));
	deregister(mr);
}

static void a_reused_slot_gets_a_new_key(void **state)
{
	struct ib_mr *mr =
		made(register_memory(self, self->pd, self->memory, 1, 0, 0));
	u32 key = mr->lkey, slot = spy.last.modifier;

	deregister(mr);
	mr = made(register_memory(self, self->pd, self->memory, 1, 0, 0));
	assert_int_equal(spy.last.modifier, slot);
	assert_int_not_equal(mr->lkey, key);
	deregister(mr);
}

static void bad_regions_are_refused(void **state)
{
	struct footprint before = footprint();

	assert_refused(register_memory(self, self->pd, self->memory, 0, 0, 0),
		       EINVAL);
	assert_refused(register_memory(self, self->pd, self->memory + 1, 8, 2,
				       0),
		       EINVAL);
	assert_refused(register_memory(self, self->pd, self->memory,
				       2 * PAGE_SIZE, -PAGE_SIZE, 0),
		       EINVAL);
	assert_refused(register_memory(self, self->pd, (void *)-PAGE_SIZE,
				       2 * PAGE_SIZE, 0, 0),
		       EINVAL);
	assert_refused(register_memory(self, self->pd, self->memory,
				       dev->ib.attrs.max_mr_size + 1, 0, 0),
		       EINVAL);
	assert_refused(register_memory(self, self->pd, NULL, 8, 0, 0), EFAULT);
	assert_refused(register_memory(self, self->pd, self->memory, 8, 0,
				       IB_ACCESS_ON_DEMAND),
		       EOPNOTSUPP);
	assert_int_equal(spy.count, 0);
	assert_footprint(before);
}

/* Nothing touches the pages, so they need not exist. */
static struct ib_mr *register_bus(u64 bus, u64 length, u64 iova)
{
	char *origin = self->memory - fabric_bus_address(fabric, self->memory);

	return register_memory(self, self->pd, origin + bus, length, iova, 0);
}

static void check_pages(u64 bus, u64 length, u64 iova, unsigned int shift)
{
	struct ib_mr *mr = made(register_bus(bus, length, iova));
	const struct mfhca_mtt *mtt = &to_mfhca_mr(mr)->mtt;
	const u64 count = ((iova + length - 1) >> shift) - (iova >> shift) + 1;

	assert_int_equal(mtt->page_shift, shift);
	assert_int_equal(mtt->segments,
			 DIV_ROUND_UP(count, MFHCA_MTTS_PER_SEGMENT));
	for (u64 i = 0; i < count; i++)
		assert_int_equal(translation(mtt, i),
				 (((bus >> shift) + i) << shift) +
					 MFHCA_MTT_PRESENT);
	deregister(mr);
}

static void a_region_gets_the_largest_pages_that_suit_it(void **state)
{
	const u64 bus = 5 * GIB + 0x345 * PAGE_SIZE + 0x678;

	check_pages(bus, 8, bus, PAGE_SHIFT);
	check_pages(bus, PAGE_SIZE, bus, PAGE_SHIFT + 2);
	for (unsigned int shift = PAGE_SHIFT; shift <= 31; shift++)
		check_pages(bus, 20ULL << shift, bus + BIT_ULL(shift), shift);
	/* The list of segments breaks inside these pages. */
	check_pages(bus, 7 * GIB, bus + GIB, 30);
	check_pages(bus, 16 * GIB, bus, 31);
	check_pages(GIB, 3 * GIB, -3 * GIB, 31);
	check_pages(bus, dev->ib.attrs.max_mr_size, bus, 31);
}

static void small_pages_can_fill_the_table(void **state)
{
	struct ib_mr *mr;
	u64 pages;

	restart_small();
	pages = dev->limits.resources[MFHCA_MTT].entries / 2 *
		MFHCA_MTTS_PER_SEGMENT;
	embedded_faults.poison = false;
	mr = made(register_bus(PAGE_SIZE, pages * PAGE_SIZE, 0));
	assert_int_equal(translation(&to_mfhca_mr(mr)->mtt, pages - 1),
			 pages * PAGE_SIZE + MFHCA_MTT_PRESENT);
	assert_refused(register_bus(PAGE_SIZE, pages * PAGE_SIZE, 0), ENOMEM);
	assert_non_null(strstr(
		spy.said,
		"more pages: the translation table has no such run left"));
	assert_int_equal(spy.topic, CARD_EXPLAIN);
	deregister(mr);
}

static u64 coverage_for(u64 memory)
{
	remove_process_and_device();
	profile.memory_pages = memory / PAGE_SIZE;
	start_device();
	return (u64)dev->limits.resources[MFHCA_MTT].entries *
	       MFHCA_MTTS_PER_SEGMENT * PAGE_SIZE;
}

static void the_table_follows_the_machine_s_memory(void **state)
{
	/* The table counts pages, so these are GiB where they have 4 KiB. */
	const u64 unit = (1 << 18) * PAGE_SIZE;
	const u64 most = coverage_for(1024 * 1024 * unit);

	/* The most that Tavor, ConnectX and Arbel have room for. */
	assert_int_equal(most, unit * (dev->mtt_window	   ? 64 :
				       dev->limits.windows ? 1024 :
							     512));
	check_pages(PAGE_SIZE, GIB, 0, PAGE_SHIFT);
	assert_int_equal(coverage_for(200 * unit), min(most, 512 * unit));
	assert_int_equal(coverage_for(17 * unit), 64 * unit);
	assert_int_equal(coverage_for(16 * unit), 32 * unit);
	assert_int_equal(coverage_for(unit), 32 * unit);
}

static void check_buffer(size_t size, bool direct, unsigned int page_shift)
{
	const size_t page_size = BIT(page_shift);
	const struct mfhca_mtt *mtt;
	struct mfhca_ring ring;

	assert_int_equal(mfhca_ring_alloc(dev, &ring, &dev->pd, size, 0), 0);
	assert_int_equal(ring.buf.direct, direct);
	mtt = ring.mr ? &ring.mr->mtt : &ring.mtt;
	assert_int_equal(mtt->page_shift, page_shift);
	for (size_t offset = 0; offset < size; offset += 1000) {
		u64 page = translation(mtt, offset / page_size) -
			   MFHCA_MTT_PRESENT;
		u8 *cpu = mfhca_buf_at(&ring.buf, offset);

		assert_int_equal(page % page_size, 0);
		assert_ptr_equal(cpu, at_bus(page + offset % page_size));
		assert_int_equal(*cpu, 0);
	}
	mfhca_ring_release(dev, &ring);
}

static void small_buffers_are_direct_and_large_ones_paged(void **state)
{
	check_buffer(64, true, PAGE_SHIFT);
	check_buffer(3 * PAGE_SIZE, true, PAGE_SHIFT + 2);
	check_buffer(4 * PAGE_SIZE + 1, false, PAGE_SHIFT);
	check_buffer(600 * PAGE_SIZE, false, PAGE_SHIFT);
}

static void a_direct_buffer_lowers_its_shift_to_its_alignment(void **state)
{
	embedded_faults.misalign = true;
	check_buffer(4 * PAGE_SIZE, true, PAGE_SHIFT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_run_is_written_across_page_and_chunk_edges),
		DEVICE_TEST(a_region_reaches_the_card_as_it_was_asked_for),
		DEVICE_TEST(a_reused_slot_gets_a_new_key),
		DEVICE_TEST(bad_regions_are_refused),
		DEVICE_TEST(a_region_gets_the_largest_pages_that_suit_it),
		DEVICE_TEST(small_pages_can_fill_the_table),
		DEVICE_TEST(the_table_follows_the_machine_s_memory),
		DEVICE_TEST(small_buffers_are_direct_and_large_ones_paged),
		DEVICE_TEST(a_direct_buffer_lowers_its_shift_to_its_alignment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
