// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's commands, in the uses that our own driver does not make. */
#include <mfhca/hw/cx_context.h>
#include <mfhca/hw/cx_setup.h>
#include <mfhca/hw/mad.h>

#include "console.h"

#define PD	  5
#define CQN	  3
#define EQN	  6
#define MPT_INDEX 20
#define LOG_EQES  2

/* The cMPT takes the first 4 GiB. Then each table has one page. */
#define CMPT_PAGES(part) ((__u64)(part) << CX_CMPT_SHIFT >> 6)
#define PAGE_OF(table)	 (CMPT_PAGES(CX_CMPT_PARTS) + (table))

enum {
	MPTS,
	MTTS,
	CQS,
	EQS,
	GROUPS,
	TABLES
};

static void *icm[TABLES];
static void *ring;

static void lend_page(__u64 page, void *memory)
{
	assert_int_equal(map(MFHCA_CMD_MAP_ICM, page, bus(memory)), 0);
}

static int open_adapter(void **state)
{
	struct mfhca_init_hca *init;

	power_on(MFHCA_PCI_CONNECTX);
	start_firmware(PAGE_OF(TABLES));
	for (unsigned int table = 0; table < TABLES; table++) {
		icm[table] = fabric_alloc(fabric, PAGE);
		lend_page(PAGE_OF(table), icm[table]);
	}
	lend_page(CMPT_PAGES(CX_CMPT_CQS), fabric_alloc(fabric, PAGE));
	lend_page(CMPT_PAGES(CX_CMPT_EQS), fabric_alloc(fabric, PAGE));
	ring = fabric_alloc(fabric, PAGE);
	*(__be64 *)icm[MTTS] = mfhca_to_be64(bus(ring) | MFHCA_MTT_PRESENT);

	init = mailbox;
	MFHCA_SET(init, CX_INIT_VERSION, CX_HCA_VERSION);
	MFHCA_SET64(init, MFHCA_INIT_MPT_BASE, PAGE_OF(MPTS) * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_MPTS, 6);
	MFHCA_SET64(init, MFHCA_INIT_MTT_BASE, PAGE_OF(MTTS) * PAGE);
	MFHCA_SET64(init, MFHCA_INIT_CQC_BASE, PAGE_OF(CQS) * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_CQS, 6);
	MFHCA_SET64(init, MFHCA_INIT_EQC_BASE, PAGE_OF(EQS) * PAGE);
	MFHCA_SET64(init, MFHCA_INIT_MGM_BASE, PAGE_OF(GROUPS) * PAGE);
	MFHCA_SET(init, MFHCA_INIT_LOG_MGM_SIZE, 10);
	MFHCA_SET(init, MFHCA_INIT_LOG_MGMS, 2);
	MFHCA_SET(init, CX_INIT_LARGE_EQES, 1);
	assert_int_equal(run(MFHCA_CMD_INIT_HCA, bus(mailbox), 0), 0);
	return 0;
}

static unsigned int make_cq(__u64 record)
{
	struct mfhca_cqc *context = mailbox;

	MFHCA_SET(context, MFHCA_CQC_LOG_SIZE, 4);
	MFHCA_SET64(context, CX_CQC_RECORD, record);
	return run(MFHCA_CMD_SW2HW_CQ, bus(mailbox), CQN);
}

static unsigned int make_region(__u32 index)
{
	struct mfhca_mpt *mpt = mailbox;

	MFHCA_SET(mpt, MFHCA_MPT_REGION, 1);
	MFHCA_SET(mpt, MFHCA_MPT_INDEX, index);
	MFHCA_SET(mpt, MFHCA_MPT_PD, PD);
	MFHCA_SET(mpt, CX_MPT_PAGE_SHIFT, MFHCA_PAGE_SHIFT);
	MFHCA_SET64(mpt, MFHCA_MPT_LENGTH, PAGE);
	return run(MFHCA_CMD_SW2HW_MPT, bus(mailbox), index);
}

static unsigned int make_srq(unsigned int log_units)
{
	struct cx_srqc *context = mailbox;

	MFHCA_SET(context, CX_SRQC_LOG_UNITS, log_units);
	MFHCA_SET64(context, CX_SRQC_RECORD, bus(ring));
	return run(MFHCA_CMD_SW2HW_SRQ, bus(mailbox), 0);
}

/* The largest stride, even if refused, would overrun the QP's scatter list. */
static void an_srq_is_not_replaced_under_its_qp(void **state)
{
	struct mfhca_qpc *qp = &((struct mfhca_qp_mailbox *)mailbox)->context;

	/* The profile leaves the tables of QPs and SRQs at address zero. */
	lend_page(0, fabric_alloc(fabric, PAGE));
	lend_page(CMPT_PAGES(CX_CMPT_SRQS), fabric_alloc(fabric, PAGE));
	assert_int_equal(make_cq(bus(fabric_alloc(fabric, PAGE))), 0);
	assert_int_equal(make_srq(1), 0);
	MFHCA_SET(qp, MFHCA_QPC_SEND_CQ, CQN);
	MFHCA_SET(qp, MFHCA_QPC_RECEIVE_CQ, CQN);
	MFHCA_SET(qp, MFHCA_QPC_HAS_SRQ, 1);
	assert_int_equal(run(MFHCA_CMD_RST2INIT_QP, bus(mailbox), 0), 0);

	assert_int_equal(run(MFHCA_CMD_HW2SW_SRQ, 0, 0), 0);
	expect_violations(1);
	assert_int_equal(make_srq(7), MFHCA_STATUS_BAD_RES_STATE);
	assert_int_equal(make_srq(1), MFHCA_STATUS_BAD_RES_STATE);
	assert_int_equal(
		run_with(MFHCA_CMD_2RST_QP, MFHCA_OPMOD_ANY_STATE, 0, 0), 0);
	assert_int_equal(make_srq(1), 0);
}

static void the_toggle_must_alternate(void **state)
{
	toggle = !toggle;
	assert_int_equal(run(MFHCA_CMD_NOP, 0, 0), 0);
	expect_violations(1);
}

static void a_queue_needs_its_cmpt_entry_and_its_mtt(void **state)
{
	__u64 record = bus(fabric_alloc(fabric, PAGE));
	const __u64 pages[] = { CMPT_PAGES(CX_CMPT_CQS), PAGE_OF(MTTS) };

	assert_int_equal(make_cq(record), 0);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(run(MFHCA_CMD_UNMAP_ICM, pages[i] * PAGE, 1),
				 0);
		expect_violations(1);
		assert_int_equal(run(MFHCA_CMD_HW2SW_CQ, 0, CQN), 0);
		assert_int_not_equal(make_cq(record), 0);
		expect_violations(1);
		if (!i) {
			lend_page(pages[i], fabric_alloc(fabric, PAGE));
			assert_int_equal(make_cq(record), 0);
		}
	}
	assert_int_equal(run(MFHCA_CMD_UNMAP_ICM, PAGE_OF(CQS) * PAGE, 1), 0);
}

static void a_record_must_be_aligned_and_in_memory(void **state)
{
	assert_int_equal(make_cq(bus(ring) + PAGE - 4), MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(make_cq(1ULL << 60), MFHCA_STATUS_BAD_PARAM);
	expect_violations(2);
}

static void no_region_can_have_the_reserved_key(void **state)
{
	__u32 key;

	assert_int_equal(run(MFHCA_CMD_QUERY_DEV_LIM, 0, 0), 0);
	key = MFHCA_GET((struct mfhca_dev_lim *)answer, CX_LIM_RESERVED_LKEY);
	assert_int_equal(make_region(mfhca_key_to_index(key)),
			 MFHCA_STATUS_BAD_INDEX);
}

static void a_region_can_be_changed_in_icm(void **state)
{
	struct mfhca_mpt *stored = (struct mfhca_mpt *)icm[MPTS] + MPT_INDEX;

	assert_int_equal(make_region(MPT_INDEX), 0);
	assert_int_equal(run(MFHCA_CMD_HW2SW_MPT, 0, MPT_INDEX), 0);
	MFHCA_SET(stored, MFHCA_MPT_PD, PD + 1);
	assert_int_equal(run(MFHCA_CMD_SYNC_TPT, 0, 0), 0);
	assert_int_equal(fabric_audit(fabric, 0).objects, 0);

	MFHCA_SET(stored, MFHCA_MPT_STATUS, MFHCA_MPT_DEVICE_OWNS);
	assert_int_equal(run(MFHCA_CMD_SYNC_TPT, 0, 0), 0);
	assert_int_equal(run(MFHCA_CMD_HW2SW_MPT, 0, MPT_INDEX), 0);
	assert_int_equal(MFHCA_GET((struct mfhca_mpt *)answer, MFHCA_MPT_PD),
			 PD + 1);
}

static void long_events_carry_the_parity_of_their_lap(void **state)
{
	const __u64 doorbell = EQN / CX_EQS_PER_UAR * PAGE + CX_EQ_DOORBELL +
			       EQN % CX_EQS_PER_UAR * CX_EQ_DOORBELL_STRIDE;
	const struct mfhca_eqe *halves = ring;

	MFHCA_SET((struct mfhca_eqc *)mailbox, MFHCA_EQC_LOG_SIZE, LOG_EQES);
	assert_int_equal(run(MFHCA_CMD_SW2HW_EQ, bus(mailbox), EQN), 0);
	assert_int_equal(run(MFHCA_CMD_MAP_EQ, 1 << MFHCA_EVENT_COMMAND, EQN),
			 0);
	for (__u32 i = 0; i < 3 << LOG_EQES; i++) {
		const struct mfhca_eqe *eqe =
			&halves[i % (1 << LOG_EQES) * 2 + 1];
		bool lap = i >> LOG_EQES & 1;

		assert_int_equal(MFHCA_GET(eqe, MFHCA_EQE_OWNER), !lap);
		raise_event();
		assert_int_equal(MFHCA_GET(eqe, MFHCA_EQE_OWNER), lap);
		assert_int_equal(MFHCA_GET(eqe, MFHCA_EQE_TYPE),
				 MFHCA_EVENT_COMMAND);
		fabric_write32(fabric, 0, MFHCA_BAR_UAR, doorbell, i + 1);
	}
}

static void a_port_that_its_driver_closes_gives_no_event(void **state)
{
	const struct mfhca_eqe *halves = ring;

	MFHCA_SET((struct mfhca_eqc *)mailbox, MFHCA_EQC_LOG_SIZE, LOG_EQES);
	assert_int_equal(run(MFHCA_CMD_SW2HW_EQ, bus(mailbox), EQN), 0);
	assert_int_equal(
		run(MFHCA_CMD_MAP_EQ, 1 << MFHCA_EVENT_PORT_CHANGE, EQN), 0);
	assert_int_equal(run(MFHCA_CMD_INIT_IB, 0, 1), 0);
	assert_int_equal(run(MFHCA_CMD_CLOSE_IB, 0, 1), 0);
	assert_int_equal(run(MFHCA_CMD_INIT_IB, 0, 1), 0);
	for (int i = 0; i < 2; i++)
		assert_int_equal(MFHCA_GET(&halves[2 * i + 1],
					   MFHCA_EQE_SUBTYPE),
				 MFHCA_PORT_WENT_ACTIVE);
}

static void a_large_group_is_empty_until_it_is_written(void **state)
{
	static const char zeros[1024];
	char written[sizeof(zeros)];

	memset(icm[GROUPS], 0x55, PAGE);
	assert_int_equal(run(MFHCA_CMD_READ_MGM, 0, 3), 0);
	assert_memory_equal(answer, zeros, sizeof(zeros));
	memset(written, 0x66, sizeof(written));
	memcpy(mailbox, written, sizeof(written));
	assert_int_equal(run(MFHCA_CMD_WRITE_MGM, bus(mailbox), 3), 0);
	assert_int_equal(run(MFHCA_CMD_READ_MGM, 0, 3), 0);
	assert_memory_equal(answer, written, sizeof(written));
	assert_int_equal(run(MFHCA_CMD_READ_MGM, 0, 4), MFHCA_STATUS_BAD_INDEX);
}

static void an_infiniband_port_refuses_what_it_lacks(void **state)
{
	struct mfhca_set_port *in = mailbox;

	MFHCA_SET(in, CX_SET_PORT_SETS_LANES, 1);
	MFHCA_SET(in, CX_SET_PORT_LANES, 2);
	assert_int_equal(run(MFHCA_CMD_SET_IB, bus(in), 1),
			 MFHCA_STATUS_BAD_SIZE);
	MFHCA_SET(in, CX_SET_PORT_SETS_MTU, 1);
	MFHCA_SET(in, CX_SET_PORT_MTU, 6);
	assert_int_equal(run(MFHCA_CMD_SET_IB, bus(in), 1),
			 MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(run_with(MFHCA_CMD_SET_IB, CX_OPMOD_ETHERNET, bus(in),
				  1),
			 MFHCA_STATUS_BAD_PARAM);
	assert_int_equal(run(MFHCA_CMD_SET_IB, bus(in), 1), 0);
}

static const char *node_description(void)
{
	struct mfhca_smp *smp = mailbox;

	MFHCA_SET(smp, MFHCA_SMP_BASE_VERSION, 1);
	MFHCA_SET(smp, MFHCA_SMP_CLASS, MFHCA_SMP_CLASS_LID_ROUTED);
	MFHCA_SET(smp, MFHCA_SMP_METHOD, MFHCA_SMP_GET);
	MFHCA_SET(smp, MFHCA_SMP_ATTRIBUTE, MFHCA_ATTR_NODE_DESCRIPTION);
	assert_int_equal(run(MFHCA_CMD_MAD_IFC, bus(smp), 1), 0);
	return (const char *)MFHCA_AT((struct mfhca_smp *)answer,
				      MFHCA_SMP_DATA);
}

static void the_driver_can_describe_the_node(void **state)
{
	char text[sizeof(struct cx_description)];

	assert_string_equal(node_description(), "mfhca software adapter 0");
	memset(text, 'x', sizeof(text));
	memcpy(mailbox, text, sizeof(text));
	assert_int_equal(run(MFHCA_CMD_SET_NODE, bus(mailbox), 1), 0);
	assert_memory_equal(node_description(), text, sizeof(text));
	assert_int_equal(run(MFHCA_CMD_SET_NODE, bus(mailbox), 1), 0);
	assert_string_equal(node_description(), "");
}

#define TEST(test) \
	cmocka_unit_test_setup_teardown(test, open_adapter, power_off)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_srq_is_not_replaced_under_its_qp),
		TEST(the_toggle_must_alternate),
		TEST(a_queue_needs_its_cmpt_entry_and_its_mtt),
		TEST(a_record_must_be_aligned_and_in_memory),
		TEST(no_region_can_have_the_reserved_key),
		TEST(a_region_can_be_changed_in_icm),
		TEST(long_events_carry_the_parity_of_their_lap),
		TEST(a_port_that_its_driver_closes_gives_no_event),
		TEST(a_large_group_is_empty_until_it_is_written),
		TEST(an_infiniband_port_refuses_what_it_lacks),
		TEST(the_driver_can_describe_the_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
