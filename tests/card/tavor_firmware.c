// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Tavor's commands, in the uses that our own driver does not make. */
#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "console.h"

#define KEY	 0x200
#define EQN	 6
#define UAR	 3
#define LOG_EQES 2

/* Offsets into card memory. */
#define MTTS (1 << 20)
#define EQS  (2 << 20)

static __u64 memory_start, firmware_start;

static int open_adapter(void **state)
{
	struct mfhca_init_hca *init;

	power_on(MFHCA_PCI_TAVOR);
	assert_int_equal(run(MFHCA_CMD_SYS_EN, 0, 0), 0);
	assert_int_equal(run(MFHCA_CMD_QUERY_DDR, 0, 0), 0);
	memory_start =
		MFHCA_GET64((struct tavor_memory *)answer, TAVOR_MEMORY_START);
	assert_int_equal(run(MFHCA_CMD_QUERY_FW, 0, 0), 0);
	firmware_start = MFHCA_GET64((struct mfhca_fw *)answer, TAVOR_FW_START);

	init = mailbox;
	MFHCA_SET64(init, MFHCA_INIT_MPT_BASE, memory_start);
	MFHCA_SET(init, MFHCA_INIT_LOG_MPTS, 10);
	MFHCA_SET64(init, MFHCA_INIT_EQC_BASE, memory_start + EQS);
	MFHCA_SET(init, MFHCA_INIT_LOG_MGM_SIZE, 8);
	MFHCA_SET(init, IH_INIT_MGM_HASH_SIZE, 1);
	assert_int_equal(run(MFHCA_CMD_INIT_HCA, bus(mailbox), 0), 0);
	return 0;
}

static unsigned int write_mtt(__u64 address, __u64 page)
{
	struct tavor_mtt_mailbox *in = mailbox;

	in->address = mfhca_to_be64(address);
	in->entries[0] = mfhca_to_be64(page | MFHCA_MTT_PRESENT);
	return run(MFHCA_CMD_WRITE_MTT, bus(in), 1);
}

static unsigned int make_region(__u64 mtt)
{
	struct mfhca_mpt *mpt = mailbox;

	MFHCA_SET(mpt, MFHCA_MPT_REGION, 1);
	MFHCA_SET(mpt, MFHCA_MPT_ACCESS, MFHCA_ACCESS_LOCAL_WRITE);
	MFHCA_SET(mpt, MFHCA_MPT_INDEX, KEY);
	MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, PAGE);
	MFHCA_SET64(mpt, MFHCA_MPT_MTT_ADDRESS, mtt);
	return run(MFHCA_CMD_SW2HW_MPT, bus(mailbox), KEY);
}

static struct mfhca_eqe *make_eq(void)
{
	struct mfhca_eqe *ring = fabric_alloc(fabric, PAGE);
	struct mfhca_eqc *context = mailbox;

	assert_int_equal(write_mtt(memory_start + MTTS, bus(ring)), 0);
	assert_int_equal(make_region(memory_start + MTTS), 0);
	MFHCA_SET(context, MFHCA_EQC_LOG_SIZE, LOG_EQES);
	MFHCA_SET(context, MFHCA_EQC_INTERRUPT, IH_EQ_MSIX_BASE);
	MFHCA_SET(context, TAVOR_EQC_UAR, UAR);
	MFHCA_SET(context, IH_EQC_LKEY, KEY);
	assert_int_equal(run(MFHCA_CMD_SW2HW_EQ, bus(context), EQN), 0);
	assert_int_equal(run(MFHCA_CMD_MAP_EQ, 1 << MFHCA_EVENT_COMMAND, EQN),
			 0);
	return ring;
}

static void ring_eq(__u32 uar, enum tavor_eq_command command, __u32 value)
{
	__u64 first = mfhca_pack(TAVOR_EQ_COMMAND, command) | EQN;

	fabric_write64(fabric, 0, MFHCA_BAR_UAR, uar * PAGE + TAVOR_EQ_DOORBELL,
		       first << 32 | value);
}

static __u32 causes(void)
{
	return fabric_read32(fabric, 0, MFHCA_BAR_REGS, TAVOR_REG_EQ_CAUSE + 4);
}

static void tables_must_lie_in_card_memory_below_the_firmware(void **state)
{
	const __u64 outside[] = { memory_start - 8, firmware_start, MTTS };

	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(write_mtt(outside[i], 0),
				 MFHCA_STATUS_BAD_PARAM);
		assert_int_equal(make_region(outside[i]),
				 MFHCA_STATUS_INTERNAL);
		expect_violations(1);
	}
	assert_int_equal(write_mtt(firmware_start - 8, 0), 0);
	assert_int_equal(make_region(firmware_start - 8), 0);
}

static void there_is_no_icm(void **state)
{
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, 0, bus(answer)),
			 MFHCA_STATUS_BAD_OPCODE);
	expect_violations(1);
}

static void only_its_own_uar_arms_an_eq(void **state)
{
	make_eq();
	raise_event();
	ring_eq(UAR + 1, TAVOR_EQ_ARM, 0);
	expect_violations(1);
	assert_int_equal(causes(), 0);
	ring_eq(UAR, TAVOR_EQ_ARM, 0);
	assert_int_equal(causes(), 1 << EQN);
	fabric_write32(fabric, 0, MFHCA_BAR_REGS, TAVOR_REG_EQ_CLEAR_CAUSE + 4,
		       1 << EQN);
	assert_int_equal(causes(), 0);
}

static void the_consumer_index_wraps_with_the_ring(void **state)
{
	struct mfhca_eqe *ring = make_eq();

	for (__u32 i = 0; i < 3 << LOG_EQES; i++) {
		struct mfhca_eqe *eqe = &ring[i % (1 << LOG_EQES)];

		MFHCA_SET(eqe, MFHCA_EQE_OWNER, 1);
		raise_event();
		assert_false(MFHCA_GET(eqe, MFHCA_EQE_OWNER));
		ring_eq(UAR, TAVOR_EQ_SET_CONSUMER, (i + 1) % (1 << LOG_EQES));
	}
}

static void a_ring_is_lost_if_its_region_comes_back_askew(void **state)
{
	static const char blank[PAGE];
	const void *ring = make_eq();

	assert_int_equal(run(MFHCA_CMD_HW2SW_MPT, 0, KEY), 0);
	MFHCA_SET64((struct mfhca_mpt *)mailbox, MFHCA_MPT_START, 2);
	assert_int_equal(make_region(memory_start + MTTS), 0);
	raise_event();
	expect_violations(1);
	assert_memory_equal(ring, blank, PAGE);
}

#define TEST(test) \
	cmocka_unit_test_setup_teardown(test, open_adapter, power_off)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(tables_must_lie_in_card_memory_below_the_firmware),
		TEST(there_is_no_icm),
		TEST(only_its_own_uar_arms_an_eq),
		TEST(the_consumer_index_wraps_with_the_ring),
		TEST(a_ring_is_lost_if_its_region_comes_back_askew),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
