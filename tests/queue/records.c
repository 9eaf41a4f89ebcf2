// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The provider's table of doorbell records. */
#include <mfhca/hw/regs.h>

#include "common.h"
#include "records.h"

#define PAGES	3
#define RECORDS (PAGES * ARBEL_RECORDS_PER_PAGE)

static void *hosted_pages[PAGES];
static unsigned int hosted_count;
static bool out_of_memory;

static void *alloc_queue(struct mfhca_host *host, size_t size)
{
	if (out_of_memory)
		return NULL;
	assert_in_range(hosted_count, 0, PAGES - 1);
	hosted_pages[hosted_count] = memset(aligned_alloc(size, size), 0, size);
	return hosted_pages[hosted_count++];
}

/* No free_queue: the table must never call it. */
static const struct mfhca_host_ops hooks = { .alloc_queue = alloc_queue };
static const struct mfhca_uar hardware, hosted = { .hooks = &hooks };

static struct mfhca_records table;
static struct mfhca_record records[RECORDS];

static void start(const struct mfhca_uar *uar)
{
	assert_int_equal(
		mfhca_init_records(&table, uar, PAGES * MFHCA_PAGE_SIZE), 0);
}

static void finish(void)
{
	mfhca_abandon_records(&table);
	while (hosted_count)
		free(hosted_pages[--hosted_count]);
}

static __u32 take(size_t i, enum arbel_record_type type)
{
	assert_int_equal(mfhca_alloc_record(&table, &records[i], type), 0);
	return records[i].index;
}

static void arm_and_send_records_grow_up_and_the_rest_down(void **state)
{
	start(&hardware);
	assert_int_equal(take(0, ARBEL_RECORD_CQ_ARM), 0);
	assert_int_equal(take(1, ARBEL_RECORD_SEND), 1);
	assert_int_equal(take(2, ARBEL_RECORD_CQ_CONSUMER), RECORDS - 1);
	assert_int_equal(take(3, ARBEL_RECORD_RECEIVE), RECORDS - 2);
	assert_int_equal(take(4, ARBEL_RECORD_SRQ), RECORDS - 3);
	finish();
}

static void a_record_is_tagged_and_cleared_when_freed(void **state)
{
	start(&hardware);
	for (__u32 type = 1; type <= 5; type++) {
		take(0, type);
		mfhca_tag_record(records, 0xabcdef);
		assert_int_equal(mfhca_from_be32(records->entry->tag),
				 0xabcdef00 | type << 5);
		records->entry->counter = mfhca_to_be32(1);
		mfhca_free_record(&table, records);
		assert_int_equal(*(__u64 *)records->entry, 0);
	}
	finish();
}

static void either_group_can_fill_the_table_after_the_other(void **state)
{
	struct mfhca_record extra;

	start(&hardware);
	for (int round = 0; round < 4; round++) {
		bool down = round % 2;

		for (size_t i = 0; i < RECORDS; i++)
			assert_int_equal(take(i, down ? ARBEL_RECORD_SRQ :
							ARBEL_RECORD_SEND),
					 down ? RECORDS - 1 - i : i);
		assert_int_equal(mfhca_alloc_record(&table, &extra,
						    ARBEL_RECORD_SRQ),
				 ENOMEM);
		assert_int_equal(mfhca_alloc_record(&table, &extra,
						    ARBEL_RECORD_SEND),
				 ENOMEM);
		for (size_t i = 0; i < RECORDS; i++)
			mfhca_free_record(&table, &records[i]);
	}
	finish();
}

static void a_page_that_cannot_be_had_is_not_claimed(void **state)
{
	start(&hosted);
	out_of_memory = true;
	assert_int_equal(mfhca_alloc_record(&table, records, ARBEL_RECORD_SEND),
			 ENOMEM);
	out_of_memory = false;
	for (size_t i = 0; i < RECORDS; i++)
		take(i, ARBEL_RECORD_SRQ);
	finish();
}

static void hosted_records_share_a_cache_line_only_when_they_must(void **state)
{
	start(&hosted);
	for (size_t i = 0; i < 64; i++)
		assert_int_equal(take(i, ARBEL_RECORD_RECEIVE),
				 RECORDS - 1 - 8 * i);
	assert_int_equal(take(64, ARBEL_RECORD_RECEIVE), RECORDS - 2);
	finish();
}

static void run_random_use(unsigned int seed)
{
	/* The records in each page that grow up, and that grow down. */
	unsigned int used[PAGES][2] = {};
	__u64 addresses[PAGES] = {};
	size_t count = 0;

	for (int step = 0; step < 12000; step++) {
		__u32 type = 1 + below(&seed, 5);
		struct mfhca_record *record = &records[count];
		bool adding = below(&seed, 10) < (step / 3000 % 2 ? 2U : 8U);
		unsigned int page;

		if (adding ? count == RECORDS ||
				     mfhca_alloc_record(&table, record, type) :
			     !count)
			continue;
		if (!adding)
			record = &records[below(&seed, count)];
		page = record->index / ARBEL_RECORDS_PER_PAGE;
		used[page][record->type != ARBEL_RECORD_CQ_ARM &&
			   record->type != ARBEL_RECORD_SEND] += adding ? 1 :
									  -1;
		if (!adding) {
			mfhca_free_record(&table, record);
			*record = records[--count];
			continue;
		}
		count++;
		assert_int_equal(*(__u64 *)record->entry, 0);
		mfhca_tag_record(record, step);
		assert_int_equal(mfhca_record_page(record) % MFHCA_PAGE_SIZE,
				 0);
		addresses[page] = addresses[page] ?: mfhca_record_page(record);
		assert_int_equal(mfhca_record_page(record), addresses[page]);
		for (unsigned int low = 0; low < PAGES; low++)
			for (unsigned int high = low; high < PAGES; high++)
				assert_false(used[low][1] && used[high][0]);
	}
}

static void groups_never_cross_and_pages_keep_their_address(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		start(seed % 2 ? &hosted : &hardware);
		run_random_use(seed);
		finish();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			arm_and_send_records_grow_up_and_the_rest_down),
		cmocka_unit_test(a_record_is_tagged_and_cleared_when_freed),
		cmocka_unit_test(
			either_group_can_fill_the_table_after_the_other),
		cmocka_unit_test(a_page_that_cannot_be_had_is_not_claimed),
		cmocka_unit_test(
			hosted_records_share_a_cache_line_only_when_they_must),
		cmocka_unit_test(
			groups_never_cross_and_pages_keep_their_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
