// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's doorbell records, of processes and of the kernel. */
#include <mfhca/hw/cx_context.h>

#include "../support/driver/harness.h"
#include "chips/connectx.h"

#define WORDS (PAGE_SIZE / sizeof(__be32))

static struct mfhca_record records[4 * WORDS];

static union request request_at(const void *record)
{
	union request request = cq_request(self, 0);

	request.cx_cq.db_addr = (uintptr_t)record;
	return request;
}

/* An SRQ's record has one word, and a CQ's two. */
static struct ib_srq *srq_at(const void *record)
{
	struct ib_srq_init_attr init = { .attr.max_wr = 1 };
	union request request = request_at(record);

	return create_srq(self, self->pd, &init, &request);
}

static struct ib_cq *cq_at(const void *record)
{
	union request request = request_at(record);

	return create_cq(self, 1, &request);
}

static void a_record_is_aligned_to_its_size(void **state)
{
	const char *end = self->records + PAGE_SIZE;
	struct footprint before = footprint();
	struct ib_srq *srq;

	assert_refused(cq_at(end - 4), EINVAL);
	assert_refused(cq_at(self->records + 4), EINVAL);
	assert_refused(srq_at(end - 2), EINVAL);
	assert_refused(srq_at(end - 1), EINVAL);
	assert_int_equal(spy.count, 0);
	assert_footprint(before);

	destroy_cq(made(cq_at(end - 8)));
	srq = made(srq_at(end - 4));
	assert_ptr_equal(
		at_bus(MFHCA_GET64((const struct cx_srqc *)spy_mailbox(),
				   CX_SRQC_RECORD)),
		end - 4);
	destroy_srq(srq);
}

static void a_page_that_cannot_be_mapped_is_not_left_pinned(void **state)
{
	struct footprint before = footprint();

	/* The ring's mapping comes first. */
	embedded_faults.nth_mapping = 2;
	assert_refused(srq_at(self->records), EIO);
	assert_refused(srq_at(NULL), EFAULT);
	assert_int_equal(spy.count, 0);
	assert_footprint(before);
}

static void a_page_is_pinned_once_and_goes_with_its_last_record(void **state)
{
	struct footprint before = footprint();

	for (int i = 0; i < 3000; i++) {
		struct ib_cq *cq = made(cq_at(self->records));
		struct ib_srq *near = made(srq_at(self->records + 8));
		struct ib_srq *far = made(srq_at(self->records + PAGE_SIZE));

		assert_int_equal(atomic_read(&dev->record_pages), 2);
		destroy_cq(cq);
		assert_int_equal(atomic_read(&dev->record_pages), 2);
		destroy_srq(near);
		assert_int_equal(atomic_read(&dev->record_pages), 1);
		destroy_srq(far);
	}
	assert_footprint(before);
}

static int pins_for_writing;

static int note_access(struct mm_struct *mm, unsigned long address,
		       size_t length, bool write, u64 *bus)
{
	pins_for_writing += write;
	*bus = fabric_bus_address(fabric, (void *)address);
	return 0;
}

/* Only a pin for writing stays with the parent's page across a fork. */
static void the_ring_and_the_record_are_pinned_for_writing(void **state)
{
	self->mm.resolve = note_access;
	destroy_srq(made(srq_at(self->records)));
	assert_int_equal(pins_for_writing, 2);
}

static void pins_are_charged_to_the_locked_memory_limit(void **state)
{
	struct ib_srq *first, *second;

	self->mm.limited = true;
	assert_refused(srq_at(self->records), EPERM);

	/* Room for three rings and one page of records. */
	self->mm.lock_limit = atomic64_read(&self->mm.pinned_vm) + 4;
	first = made(srq_at(self->records));
	second = made(srq_at(self->records + 4));
	assert_refused(srq_at(self->records + PAGE_SIZE), ENOMEM);
	destroy_srq(made(srq_at(self->records + 8)));
	destroy_srq(first);
	destroy_srq(second);
}

static void *destroy_in_thread(void *cq)
{
	destroy_cq(cq);
	return NULL;
}

static void the_device_lets_go_before_the_pins_do(void **state)
{
	struct ib_cq *cq = made(cq_at(self->records));
	long pins = footprint().pins;
	pthread_t thread;

	spy.hold_opcode = MFHCA_CMD_HW2SW_CQ;
	pthread_create(&thread, NULL, destroy_in_thread, cq);
	assert_soon(spy.held == 1);
	assert_int_equal(footprint().pins, pins);
	spy_release(spy.last.token);
	pthread_join(thread, NULL);
	assert_int_equal(footprint().pins, pins - 2);
}

/* Asserts that the record was clear, and fills it with its own index. */
static void allocate(u32 i, unsigned int order)
{
	u32 *words;

	assert_int_equal(mfhca_directory_alloc(dev, order, &records[i]), 0);
	words = records[i].cpu;
	assert_ptr_equal(words, at_bus(records[i].bus));
	assert_int_equal(records[i].bus % (sizeof(*words) << order), 0);
	assert_int_equal(words[0] | words[order], 0);
	words[0] = words[order] = ~i;
}

static void release(u32 i)
{
	const u32 *words = records[i].cpu;

	assert_int_equal(words[0], ~i);
	assert_int_equal(words[records[i].order], ~i);
	mfhca_directory_release(dev, &dev->uar, &records[i]);
	records[i].cpu = NULL;
}

static void the_directory_serves_one_word_or_two(void **state)
{
	assert_int_equal(mfhca_directory_alloc(dev, 2, records), -EINVAL);
	assert_int_equal(mfhca_directory_alloc(dev, -1, records), -EINVAL);

	/* A pair is split, and its other half is used before the next is. */
	allocate(0, 0);
	allocate(1, 1);
	allocate(2, 0);
	assert_int_equal(records[1].bus, records[0].bus + 8);
	assert_int_equal(records[2].bus, records[0].bus + 4);
	for (u32 i = 0; i < 3; i++)
		release(i);
	assert_int_equal(atomic_read(&dev->record_pages), 0);
}

static void freed_halves_merge_and_strangers_do_not(void **state)
{
	for (u32 i = 0; i < WORDS; i++)
		allocate(i, 0);
	assert_int_equal(atomic_read(&dev->record_pages), 1);
	release(5);
	release(6);
	allocate(6, 1);
	assert_int_equal(atomic_read(&dev->record_pages), 2);
	release(6);
	assert_int_equal(atomic_read(&dev->record_pages), 1);

	release(4);
	allocate(4, 1);
	assert_int_equal(records[4].bus, records[3].bus + 4);
	for (u32 i = 0; i < WORDS; i++)
		if (records[i].cpu)
			release(i);
}

static void mixed_sizes_come_and_go_in_random_order(void **state)
{
	struct footprint before = footprint();

	for (int step = 0; step < 100000; step++) {
		u32 i = pick(ARRAY_SIZE(records));

		if (records[i].cpu)
			release(i);
		else
			allocate(i, pick(2));
	}
	/* Half of them are in use, and average a word and a half. */
	assert_in_range(atomic_read(&dev->record_pages), 3, 4);
	for (u32 i = 0; i < ARRAY_SIZE(records); i++)
		if (records[i].cpu)
			release(i);
	assert_footprint(before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_record_is_aligned_to_its_size),
		DEVICE_TEST(a_page_that_cannot_be_mapped_is_not_left_pinned),
		DEVICE_TEST(
			a_page_is_pinned_once_and_goes_with_its_last_record),
		DEVICE_TEST(the_ring_and_the_record_are_pinned_for_writing),
		DEVICE_TEST(pins_are_charged_to_the_locked_memory_limit),
		DEVICE_TEST(the_device_lets_go_before_the_pins_do),
		DEVICE_TEST(the_directory_serves_one_word_or_two),
		DEVICE_TEST(freed_halves_merge_and_strangers_do_not),
		DEVICE_TEST(mixed_sizes_come_and_go_in_random_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
