// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What is Arbel's alone: doorbell records in ICM, above all. */
#include "../support/driver/harness.h"
#include "chips/infinihost.h"

#define RECORDS \
	(mfhca_default_profile.uar_context_size / sizeof(struct arbel_record))

static struct mfhca_record records[256 * 1024 / sizeof(struct arbel_record)];

/* An SRQ has just one record. */
static struct ib_srq *srq_at(u32 index, const void *page)
{
	union request request = { .srq = { self->ring->lkey, index,
					   (uintptr_t)page } };
	struct ib_srq_init_attr init = { .attr.max_wr = 1 };

	return create_srq(self, self->pd, &init, &request);
}

static void the_index_is_unsigned_and_below_the_count(void **state)
{
	assert_refused(srq_at(RECORDS, self->records), EINVAL);
	assert_refused(srq_at(0x80000000, self->records), EINVAL);
	assert_refused(srq_at(0xffffffff, self->records), EINVAL);
	assert_int_equal(spy_count(MFHCA_CMD_MAP_ICM), 0);
	destroy_srq(made(srq_at(RECORDS - 1, self->records)));
	assert_int_equal(spy_count(MFHCA_CMD_MAP_ICM), 1);
}

static void a_page_that_cannot_be_mapped_is_not_left_pinned(void **state)
{
	struct footprint before = footprint();

	embedded_faults.nth_mapping = 1;
	assert_refused(srq_at(0, self->records), EIO);
	assert_refused(srq_at(0, NULL), EFAULT);
	assert_int_equal(spy.count, 0);
	assert_footprint(before);
}

static void a_process_keeps_its_pages_until_it_closes(void **state)
{
	struct footprint before = footprint(), opened;
	struct process *process = process_open();
	union request request = cq_request(process, 0);

	opened = footprint();
	for (int i = 0; i < 1000; i++) {
		destroy_cq(made(create_cq(process, 1, &request)));
		assert_int_equal(footprint().pins, opened.pins + 2);
		assert_int_equal(footprint().mapped_pages,
				 opened.mapped_pages + 2);
		assert_int_equal(atomic_read(&dev->record_pages), 2);
	}
	process_close(process);
	assert_footprint(before);
}

static bool write_asked;

static int note_access(struct mm_struct *mm, unsigned long address,
		       size_t length, bool write, u64 *bus)
{
	write_asked = write;
	*bus = fabric_bus_address(fabric, (void *)address);
	return 0;
}

/* Only a pin for writing stays with the parent's page across a fork. */
static void pages_are_pinned_for_writing(void **state)
{
	self->mm.resolve = note_access;
	destroy_srq(made(srq_at(0, self->records)));
	assert_true(write_asked);
}

static void pins_are_charged_to_the_locked_memory_limit(void **state)
{
	struct ib_srq *first, *second;

	self->mm.limited = true;
	assert_refused(srq_at(0, self->records), EPERM);

	self->mm.lock_limit = atomic64_read(&self->mm.pinned_vm) + 1;
	first = made(srq_at(0, self->records));
	second = made(srq_at(1, self->records));
	assert_refused(srq_at(ARBEL_RECORDS_PER_PAGE,
			      self->records + PAGE_SIZE),
		       ENOMEM);
	destroy_srq(first);
	destroy_srq(second);
}

static void a_slot_is_bound_to_one_aligned_address(void **state)
{
	struct ib_srq *srq;

	assert_refused(srq_at(0, self->records + 8), EINVAL);
	srq = made(srq_at(0, self->records));
	assert_refused(srq_at(1, self->records + PAGE_SIZE), EINVAL);
	destroy_srq(srq);
	assert_refused(srq_at(1, self->records + PAGE_SIZE), EINVAL);
	destroy_srq(made(srq_at(1, self->records)));
}

static u32 allocate(enum arbel_record_type type, u32 number,
		    struct mfhca_record *record)
{
	assert_int_equal(mfhca_record_alloc(dev, type, number, record), 0);
	assert_int_equal(((struct arbel_record *)record->cpu)->counter, 0);
	assert_int_equal(be32_to_cpu(((struct arbel_record *)record->cpu)->tag),
			 number << 8 | type << 5);
	return record->index;
}

static void release(u32 count)
{
	while (count--)
		mfhca_record_release(dev, &dev->uar, &records[count]);
}

static void the_device_lets_go_before_records_do(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	struct ib_qp *qp;

	/* The QP gets a page to itself. */
	for (u32 i = 1; i < ARBEL_RECORDS_PER_PAGE; i++)
		allocate(ARBEL_RECORD_SEND, i, &records[i - 1]);
	qp = made(create_qp(NULL, self->pd, &init, NULL));
	release(ARBEL_RECORDS_PER_PAGE - 1);
	bring_to(qp, IB_QPS_INIT);
	spy_reset();
	destroy_qp(qp);
	assert_true(spy_place(MFHCA_CMD_2RST_QP) <
		    spy_place(MFHCA_CMD_UNMAP_ICM));
	spy_reset();
	destroy_cq(cq);
	assert_true(spy_place(MFHCA_CMD_HW2SW_CQ) <
		    spy_place(MFHCA_CMD_UNMAP_ICM));
}

static void the_kernel_s_inner_pages_stay(void **state)
{
	const u32 page = ARBEL_RECORDS_PER_PAGE;
	struct footprint before = footprint();

	for (int down = 0; down < 2; down++) {
		const enum arbel_record_type type = down ? ARBEL_RECORD_SRQ :
							   ARBEL_RECORD_SEND;

		for (u32 i = 0; i <= 2 * page; i++)
			allocate(type, i, &records[i]);
		spy_reset();
		release(2 * page);
		assert_int_equal(allocate(type, 0, records),
				 down ? RECORDS - 1 : 0);
		assert_int_equal(spy.count, 0);

		mfhca_record_release(dev, &dev->uar, &records[2 * page]);
		assert_int_equal(spy_count(MFHCA_CMD_UNMAP_ICM), 2);
		assert_int_equal(atomic_read(&dev->record_pages), 1);
		release(1);
		assert_footprint(before);
	}
}

static void a_kernel_page_is_published_only_once_mapped(void **state)
{
	struct footprint before = footprint();

	spy_fail(MFHCA_CMD_MAP_ICM, 1);
	assert_int_equal(mfhca_record_alloc(dev, ARBEL_RECORD_SEND, 1, records),
			 -EIO);
	assert_footprint(before);
	assert_int_equal(allocate(ARBEL_RECORD_SEND, 1, records), 0);
	assert_int_equal(footprint().mapped_pages, before.mapped_pages + 1);
	release(1);
}

static void the_two_groups_grow_towards_each_other(void **state)
{
	assert_int_equal(allocate(ARBEL_RECORD_CQ_ARM, 0xffffff, &records[0]),
			 0);
	assert_int_equal(allocate(ARBEL_RECORD_SEND, 2, &records[1]), 1);
	assert_int_equal(allocate(ARBEL_RECORD_CQ_CONSUMER, 3, &records[2]),
			 RECORDS - 1);
	assert_int_equal(allocate(ARBEL_RECORD_RECEIVE, 4, &records[3]),
			 RECORDS - 2);
	assert_int_equal(allocate(ARBEL_RECORD_SRQ, 5, &records[4]),
			 RECORDS - 3);

	((struct arbel_record *)records[4].cpu)->counter = cpu_to_be32(9);
	mfhca_record_release(dev, &dev->uar, &records[4]);
	assert_int_equal(*(u64 *)records[4].cpu, 0);
	release(4);
}

static void either_group_can_fill_the_table_after_the_other(void **state)
{
	struct footprint before = footprint();
	struct mfhca_record extra;

	for (int round = 0; round < 3; round++) {
		bool down = round % 2;

		for (u32 i = 0; i < RECORDS; i++)
			assert_int_equal(allocate(down ? ARBEL_RECORD_SRQ :
							 ARBEL_RECORD_SEND,
						  i, &records[i]),
					 down ? RECORDS - 1 - i : i);
		assert_int_equal(mfhca_record_alloc(dev, ARBEL_RECORD_SRQ, 0,
						    &extra),
				 -ENOMEM);
		assert_int_equal(mfhca_record_alloc(dev, ARBEL_RECORD_SEND, 0,
						    &extra),
				 -ENOMEM);
		release(RECORDS);
		assert_footprint(before);
	}
}

static void random_records_stay_apart_and_on_their_side(void **state)
{
	const u32 most = 4 * ARBEL_RECORDS_PER_PAGE;

	memset(records, 0, sizeof(records));
	for (int step = 0; step < 50000; step++) {
		u32 i = pick(most);
		enum arbel_record_type type = ARBEL_RECORD_CQ_CONSUMER + i % 5;
		bool up = type == ARBEL_RECORD_CQ_ARM ||
			  type == ARBEL_RECORD_SEND;

		if (records[i].cpu) {
			assert_int_equal(
				be32_to_cpu(
					((struct arbel_record *)records[i].cpu)
						->tag),
				i << 8 | type << 5);
			mfhca_record_release(dev, &dev->uar, &records[i]);
			records[i].cpu = NULL;
		} else if (up) {
			assert_in_range(allocate(type, i, &records[i]), 0,
					most);
		} else {
			assert_in_range(allocate(type, i, &records[i]),
					RECORDS - most, RECORDS - 1);
		}
	}
	for (u32 i = 0; i < most; i++)
		if (records[i].cpu)
			mfhca_record_release(dev, &dev->uar, &records[i]);
}

/* The card has none, so the spy answers for it. */
static void card_memory_is_disabled_last(void **state)
{
	remove_process_and_device();
	spy.status = MFHCA_STATUS_OK;
	spy_fail(MFHCA_CMD_ENABLE_LAM, 1);
	assert_int_equal(probe(), 0);
	spy_fail(MFHCA_CMD_SYS_DIS, 1);
	remove_device();
	assert_int_equal(spy.last.opcode, MFHCA_CMD_SYS_DIS);
}

static void a_context_learns_the_room_for_records(void **state)
{
	dealloc_context(made(alloc_context(self)));
	assert_int_equal(self->reply.context.uarc_size,
			 profile.uar_context_size);
	remove_process_and_device();
	profile.uar_context_size = PAGE_SIZE << 11;
	assert_int_equal(probe(), -ENOMEM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(the_index_is_unsigned_and_below_the_count),
		DEVICE_TEST(a_page_that_cannot_be_mapped_is_not_left_pinned),
		DEVICE_TEST(a_process_keeps_its_pages_until_it_closes),
		DEVICE_TEST(pages_are_pinned_for_writing),
		DEVICE_TEST(pins_are_charged_to_the_locked_memory_limit),
		DEVICE_TEST(a_slot_is_bound_to_one_aligned_address),
		DEVICE_TEST(the_device_lets_go_before_records_do),
		DEVICE_TEST(the_kernel_s_inner_pages_stay),
		DEVICE_TEST(a_kernel_page_is_published_only_once_mapped),
		DEVICE_TEST(the_two_groups_grow_towards_each_other),
		DEVICE_TEST(either_group_can_fill_the_table_after_the_other),
		DEVICE_TEST(random_records_stay_apart_and_on_their_side),
		DEVICE_TEST(card_memory_is_disabled_last),
		DEVICE_TEST(a_context_learns_the_room_for_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
