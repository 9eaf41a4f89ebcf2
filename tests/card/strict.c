// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The other suites end by finding no violation. These tests break the rules one
 * by one, through the command register, to show that the card would tell.
 */
#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_queue.h>
#include <mfhca/hw/ih_setup.h>

#include "console.h"

#define PD	  5
#define CQN	  3
#define MPT_INDEX 20

/* Each table has one page of ICM. */
enum {
	MPTS = 1,
	MTTS,
	CQS,
	RECORDS,
	SPARE,
	ICM_PAGES
};

static void *icm[ICM_PAGES];

static int plug_in(void **state)
{
	power_on(MFHCA_PCI_ARBEL);
	return 0;
}

static int open_adapter(void **state)
{
	struct mfhca_init_hca *init;

	plug_in(state);
	start_firmware(ICM_PAGES);
	for (unsigned int page = MPTS; page < ICM_PAGES; page++) {
		icm[page] = fabric_alloc(fabric, PAGE);
		if (page != SPARE)
			assert_int_equal(map(MFHCA_CMD_MAP_ICM, page,
					     bus(icm[page])),
					 0);
	}

	init = mailbox;
	MFHCA_SET64(init, MFHCA_INIT_MPT_BASE, MPTS * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_MPTS, 6);
	MFHCA_SET64(init, MFHCA_INIT_CQC_BASE, CQS * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_CQS, 6);
	MFHCA_SET64(init, ARBEL_INIT_UARC_BASE, RECORDS * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_MGM_SIZE, 8);
	MFHCA_SET(init, IH_INIT_MGM_HASH_SIZE, 1);
	assert_int_equal(run(MFHCA_CMD_INIT_HCA, bus(mailbox), 0), 0);
	expect_violations(0);
	return 0;
}

static unsigned int make_region(unsigned int mtt_page)
{
	struct mfhca_mpt *mpt = mailbox;

	*(__be64 *)icm[MTTS] = mfhca_to_be64(bus(fabric_alloc(fabric, PAGE)) |
					     MFHCA_MTT_PRESENT);
	MFHCA_SET(mpt, MFHCA_MPT_REGION, 1);
	MFHCA_SET(mpt, MFHCA_MPT_ACCESS,
		  MFHCA_ACCESS_LOCAL_READ | MFHCA_ACCESS_LOCAL_WRITE);
	MFHCA_SET(mpt, MFHCA_MPT_INDEX, MPT_INDEX);
	MFHCA_SET(mpt, MFHCA_MPT_PD, PD);
	MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, PAGE);
	MFHCA_SET64(mpt, MFHCA_MPT_MTT_ADDRESS, mtt_page * PAGE);
	return run(MFHCA_CMD_SW2HW_MPT, bus(mailbox), MPT_INDEX);
}

static unsigned int make_cq(__u32 pd, unsigned int log_size)
{
	struct mfhca_cqc *context = mailbox;

	MFHCA_SET(context, IH_CQC_NUMBER, CQN);
	MFHCA_SET(context, MFHCA_CQC_LOG_SIZE, log_size);
	MFHCA_SET(context, IH_CQC_PD, pd);
	MFHCA_SET(context, IH_CQC_LKEY, mfhca_index_to_key(MPT_INDEX));
	MFHCA_SET(context, ARBEL_CQC_CONSUMER_RECORD,
		  ARBEL_RECORDS_PER_PAGE - 1);
	return run(MFHCA_CMD_SW2HW_CQ, bus(mailbox), CQN);
}

static void arm(__u32 uar, enum arbel_record_type type)
{
	struct arbel_record *record = icm[RECORDS];
	__u64 doorbell = mfhca_pack(ARBEL_CQ_DB_SEQUENCE, 1) |
			 mfhca_pack(ARBEL_CQ_DB_COMMAND, ARBEL_ARM_ANY) | CQN;

	record->tag = mfhca_to_be32(mfhca_pack(ARBEL_RECORD_NUMBER, CQN) |
				    mfhca_pack(ARBEL_RECORD_TYPE, type) |
				    ARBEL_ARM_ANY);
	fabric_write64(fabric, 0, MFHCA_BAR_UAR, uar * PAGE + IH_UAR_CQ,
		       doorbell << 32);
}

static void commands_out_of_order_are_refused(void **state)
{
	assert_int_equal(run(MFHCA_CMD_QUERY_DEV_LIM, 0, 0),
			 MFHCA_STATUS_BAD_SYS_STATE);
	assert_int_equal(run(MFHCA_CMD_RUN_FW, 0, 0),
			 MFHCA_STATUS_BAD_SYS_STATE);
	assert_int_equal(run(0x777, 0, 0), MFHCA_STATUS_BAD_OPCODE);
	expect_violations(3);
}

static void icm_must_be_zeroed(void **state)
{
	((char *)icm[SPARE])[PAGE - 1] = 1;
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, SPARE, bus(icm[SPARE])), 0);
	expect_violations(1);
}

static void a_page_is_mapped_once_and_unmapped_once(void **state)
{
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, CQS, bus(icm[SPARE])), 0);
	expect_violations(1);
	assert_int_equal(run(MFHCA_CMD_UNMAP_ICM, SPARE * PAGE, 1), 0);
	expect_violations(1);
}

static void blocks_must_be_aligned_and_inside_icm_and_memory(void **state)
{
	__u64 odd_page = bus(fabric_alloc(fabric, 2 * PAGE)) + PAGE;

	assert_int_equal(map(MFHCA_CMD_MAP_ICM, 0, odd_page | 1),
			 MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, ICM_PAGES, odd_page),
			 MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, SPARE, 1ULL << 60),
			 MFHCA_STATUS_BAD_PARAM);
	expect_violations(3);
}

static void an_object_fails_without_its_icm(void **state)
{
	assert_int_equal(make_region(SPARE), MFHCA_STATUS_INTERNAL);
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(run(MFHCA_CMD_UNMAP_ICM, CQS * PAGE, 1), 0);
	assert_int_equal(make_cq(PD, 4), MFHCA_STATUS_INTERNAL);
	expect_violations(2);
	assert_int_equal(fabric_audit(fabric, 0).objects, 1);
}

static void icm_must_outlast_its_objects(void **state)
{
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(make_cq(PD, 4), 0);
	for (unsigned int page = MPTS; page <= RECORDS; page++) {
		assert_int_equal(run(MFHCA_CMD_UNMAP_ICM, page * PAGE, 1), 0);
		expect_violations(1);
	}
}

static void a_ring_must_fit_a_region_of_its_own_pd(void **state)
{
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(make_cq(PD + 1, 4), MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(make_cq(PD, 8), MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(make_cq(PD, 7), 0);
}

static void a_doorbell_needs_its_own_uar_and_record(void **state)
{
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(make_cq(PD, 4), 0);
	arm(0, ARBEL_RECORD_CQ_ARM);
	expect_violations(0);
	arm(1, ARBEL_RECORD_CQ_ARM);
	expect_violations(1);
	arm(0, ARBEL_RECORD_SEND);
	expect_violations(1);
}

static void teardown_must_be_the_reverse(void **state)
{
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(run(MFHCA_CMD_CLOSE_HCA, 0, 0), 0);
	expect_violations(1);
	assert_int_equal(run(MFHCA_CMD_UNMAP_ICM_AUX, 0, 0), 0);
	expect_violations(1);
}

static void a_reset_forgets_everything(void **state)
{
	assert_int_equal(make_region(MTTS), 0);
	assert_int_equal(make_cq(PD, 4), 0);
	fabric_write32(fabric, 0, MFHCA_BAR_REGS, MFHCA_REG_RESET, 1);
	expect_violations(1);
	assert_int_equal(fabric_audit(fabric, 0).objects, 0);
	assert_int_equal(fabric_audit(fabric, 0).mapped_pages, 0);
	assert_int_equal(run(MFHCA_CMD_QUERY_FW, 0, 0), 0);
}

#define WHEN_OPEN(test) \
	cmocka_unit_test_setup_teardown(test, open_adapter, power_off)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			commands_out_of_order_are_refused, plug_in, power_off),
		WHEN_OPEN(icm_must_be_zeroed),
		WHEN_OPEN(a_page_is_mapped_once_and_unmapped_once),
		WHEN_OPEN(blocks_must_be_aligned_and_inside_icm_and_memory),
		WHEN_OPEN(an_object_fails_without_its_icm),
		WHEN_OPEN(icm_must_outlast_its_objects),
		WHEN_OPEN(a_ring_must_fit_a_region_of_its_own_pd),
		WHEN_OPEN(a_doorbell_needs_its_own_uar_and_record),
		WHEN_OPEN(teardown_must_be_the_reverse),
		WHEN_OPEN(a_reset_forgets_everything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
