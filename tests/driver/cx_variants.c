// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The driver on each variant of ConnectX. */
#include <mfhca/hw/cx_setup.h>
#include <mfhca/hw/mad.h>

#include "../support/mad.h"
#include "../support/driver/harness.h"
#include "machine.h"
#include "mad/qps.h"

#define NEW_LANES 0x3210321032103f12

static atomic_uint events[IB_EVENT_GID_CHANGE + 1];
static struct ib_event_handler handler;

static struct card *the_card(void)
{
	return card_switch_card(fabric_switch(fabric), 0);
}

static void count_event(struct ib_event_handler *unused, struct ib_event *event)
{
	if (event->element.port_num == 2)
		events[event->event]++;
}

/* With the kernel's verbs, and with the events of port 2 counted. */
static void start_managed(void)
{
	profile.mad_qps = 1;
	assert_int_equal(probe(), 0);
	memset(events, 0, sizeof(events));
	INIT_IB_EVENT_HANDLER(&handler, &dev->ib, count_event);
	ib_register_event_handler(&handler);
}

/* Returns once the driver has seen the events that the card has raised. */
static void await_events(void)
{
	assert_int_equal(mfhca_cmd_write(dev, MFHCA_CMD_NOP, 0, NULL, 0), 0);
}

static struct ib_port_attr attributes_of(u32 port)
{
	struct ib_port_attr attr;

	assert_int_equal(mfhca_port_query(dev, port, &attr), 0);
	return attr;
}

static struct mfhca_smp setting(u16 attribute)
{
	return new_mad(MFHCA_SMP_CLASS_LID_ROUTED, MFHCA_SMP_SET, attribute);
}

static int process(u32 port, const struct mfhca_smp *in, struct mfhca_smp *out)
{
	return dev->ib.ops.process_mad(&dev->ib, 0, port, NULL, NULL,
				       (const void *)in, (void *)out, NULL,
				       NULL);
}

static void assert_answered(const struct mfhca_smp *mad)
{
	struct mfhca_smp reply;

	assert_int_equal(process(2, mad, &reply),
			 IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY);
	assert_int_equal(MFHCA_GET(&reply, MFHCA_SMP_STATUS), 0);
	await_events();
}

/* As when the firmware takes a Set, and the driver never sees it. */
static void set_unseen(const struct mfhca_smp *mad)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_MAD_IFC,
				 .modifier = 2,
				 .in = mad,
				 .in_size = sizeof(*mad),
				 .out_size = sizeof(*mad) };

	assert_int_equal(mfhca_cmd_run(dev, &cmd), 0);
	await_events();
}

static void every_physical_function_is_taken(void **state)
{
	for (u16 id = 0x1000; id < 0x1020; id++)
		assert_ptr_equal(mfhca_chip_of(id),
				 id == 0x1003 || (id > 0x1004 && id < 0x1011) ?
					 &mfhca_connectx :
					 NULL);
	start_device();
	assert_int_equal(dev->ib.attrs.vendor_part_id, 0x1007);
}

static void assert_serves_only(u32 served)
{
	const u32 idle = 3 - served;
	struct rdma_ah_attr path = { .port_num = idle };
	struct mfhca_smp mad = setting(MFHCA_ATTR_PKEY_TABLE);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	struct mfhca_ah ah = {};
	struct ib_cq *cq;
	struct ib_qp *qp;
	int mask;

	profile.mad_qps = 1;
	assert_int_equal(probe(), 0);
	assert_int_equal(spy_count(MFHCA_CMD_INIT_IB), 1);
	assert_int_equal(spy.log[spy_place(MFHCA_CMD_INIT_IB)].modifier,
			 served);
	assert_int_equal(attributes_of(served).state, IB_PORT_ACTIVE);
	assert_true(attributes_of(served).pkey_tbl_len > 1);
	assert_int_equal(attributes_of(idle).phys_state,
			 IB_PORT_PHYS_STATE_DISABLED);
	assert_int_equal(process(idle, &mad, &mad), IB_MAD_RESULT_FAILURE);
	assert_int_equal(mfhca_ah_create(dev, &ah, &path), -EINVAL);

	cq = made(create_cq(NULL, 1, NULL));
	init = qp_init(IB_QPT_RC, cq);
	qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	mask = attributes_for(qp, IB_QPS_INIT, &attr);
	attr.port_num = idle;
	assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL), -EINVAL);
	assert_non_null(strstr(spy.said, "is Ethernet"));
	attr.port_num = served;
	assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL), 0);
	destroy_qp(qp);
	destroy_cq(cq);
}

static void port_1_alone_is_served(void **state)
{
	assert_serves_only(1);
}

static void port_2_alone_is_served(void **state)
{
	assert_serves_only(2);
}

static void both_ports_are_served(void **state)
{
	start_device();
	assert_int_equal(attributes_of(1).state, IB_PORT_ACTIVE);
	assert_int_equal(attributes_of(2).state, IB_PORT_ACTIVE);
}

static void a_port_that_senses_nothing_has_the_suggested_type(void **state)
{
	card_plug(the_card(), 1, false);
	assert_serves_only(2);
}

static void a_card_with_no_infiniband_is_refused(void **state)
{
	assert_int_equal(probe(), -ENODEV);
}

static void infiniband_can_be_forced_on_a_port_that_has_it(void **state)
{
	profile.force_infiniband = true;
	start_device();
	assert_true(mfhca_serves_port(dev, 1) && mfhca_serves_port(dev, 2));
	assert_int_equal(attributes_of(2).state, IB_PORT_DOWN);
}

static void the_owner_stays_until_it_lets_go_or_the_bus_resets(void **state)
{
	struct pci_dev *pdev = machine_plug(fabric, 0);

	assert_int_equal(mfhca_claim(&mfhca_connectx, pdev), 0);
	card_write(the_card(), MFHCA_REG_RESET, 1);
	assert_int_equal(mfhca_claim(&mfhca_connectx, pdev), -EBUSY);
	mfhca_unclaim(&mfhca_connectx, pdev);
	assert_int_equal(mfhca_claim(&mfhca_connectx, pdev), 0);
	card_reset(the_card());
	assert_int_equal(mfhca_claim(&mfhca_connectx, pdev), 0);
	machine_unplug(pdev);
}

static void only_the_first_error_word_is_fatal(void **state)
{
	start_device();
	assert_int_not_equal(ioread32be(dev->error_buffer + sizeof(u32)), 0);
	mfhca_device_tick(dev);
	assert_false(mfhca_has_failed(dev));
	spy.taken_register = dev->error_buffer - dev->registers;
	mfhca_device_tick(dev);
	assert_device_failed(state);
}

static void assert_speed(enum ib_port_speed speed)
{
	start_device();
	assert_int_equal(attributes_of(1).active_speed, speed);
	card_plug(the_card(), 1, false);
	assert_int_equal(attributes_of(1).active_speed, IB_SPEED_SDR);
}

static void the_link_is_qdr(void **state)
{
	assert_speed(IB_SPEED_QDR);
}

static void the_link_is_fdr10(void **state)
{
	assert_speed(IB_SPEED_FDR10);
}

static void the_link_is_fdr(void **state)
{
	assert_speed(IB_SPEED_FDR);
}

static void refuse_nth_mad(long nth)
{
	spy_reset();
	spy.status = MFHCA_STATUS_BAD_PACKET;
	spy_fail(MFHCA_CMD_MAD_IFC, nth);
}

static void the_firmware_may_refuse_an_optional_attribute(void **state)
{
	start_device();
	/* The first is PortInfo. */
	refuse_nth_mad(2);
	assert_int_equal(attributes_of(1).active_speed, IB_SPEED_QDR);

	assert_int_not_equal(dev->lanes[0], 0);
	refuse_nth_mad(1);
	assert_int_equal(mfhca_port_read_lanes(dev, 1), 0);
	assert_int_equal(dev->lanes[0], 0);
}

static void a_short_input_leaves_nothing_of_a_longer_one(void **state)
{
	static const u8 ones[MFHCA_MAILBOX_SIZE] = { [0 ... MFHCA_MAILBOX_SIZE -
						      1] = 1 };
	struct mfhca_cmd hash = { .opcode = MFHCA_CMD_MGID_HASH,
				  .in = ones,
				  .in_size = sizeof(union ib_gid) };

	start_device();
	assert_int_equal(
		mfhca_cmd_write(dev, MFHCA_CMD_NOP, 0, ones, sizeof(ones)), 0);
	assert_int_equal(mfhca_cmd_run(dev, &hash), 0);
}

static unsigned int sls_received;

static void note_sl(const struct mad_receive *received)
{
	sls_received |= 1U << received->wc->sl;
}

static void ignore_completion(struct ib_cq *cq, void *unused)
{
}

/* The card reports a wrong lane. Returns a bit for each SL that got through. */
static unsigned int send_on_each_sl(void)
{
	struct mad_qps *qps = made(qps_open(&dev->ib, 2, ignore_completion));
	struct mad_address to = {
		.device = &dev->ib,
		.ah = { .type = RDMA_AH_ATTR_TYPE_IB,
			.port_num = 2,
			.ib.dlid = attributes_of(2).lid },
		.qpn = 1,
	};

	sls_received = 0;
	/* They arrive in order, and SL 0 goes last. */
	for (to.ah.sl = 16; to.ah.sl--;)
		assert_true(qps_send(qps, &to, &(struct ib_mad){}));
	assert_soon((qps_poll(qps, note_sl), sls_received & 1));
	qps_close(qps);
	return sls_received;
}

static struct mfhca_smp new_mapping(void)
{
	struct mfhca_smp smp = setting(MFHCA_ATTR_SL_TO_VL);

	MFHCA_SET64(&smp, MFHCA_SL_TO_VL, NEW_LANES);
	return smp;
}

static void assert_new_mapping_holds(void)
{
	/* It bars SL 13. */
	assert_int_equal(send_on_each_sl(), 0xdfff);
	ib_unregister_event_handler(&handler);
}

static void qp1_takes_the_lane_of_its_sl(void **state)
{
	const struct mfhca_smp smp = new_mapping();

	start_managed();
	assert_int_equal(send_on_each_sl(), 0xffff);
	assert_answered(&smp);
	assert_new_mapping_holds();
}

static void an_event_brings_the_new_lanes(void **state)
{
	const struct mfhca_smp smp = new_mapping();

	start_managed();
	set_unseen(&smp);
	assert_new_mapping_holds();
}

static void the_lanes_are_read_again_on_reregistration(void **state)
{
	struct mfhca_smp smp = new_mapping();

	start_managed();
	await_events();
	mfhca_device_tick(dev);
	set_unseen(&smp);
	smp = setting(MFHCA_ATTR_PORT_INFO);
	MFHCA_SET(&smp, MFHCA_PORT_LID, attributes_of(2).lid);
	MFHCA_SET(&smp, MFHCA_PORT_CLIENT_REREGISTER, 1);
	set_unseen(&smp);
	mfhca_device_tick(dev);
	assert_new_mapping_holds();
}

static void assert_one_event_for_each_set(void (*set)(const struct mfhca_smp *))
{
	struct mfhca_smp smp = setting(MFHCA_ATTR_PORT_INFO);

	start_managed();
	MFHCA_SET(&smp, MFHCA_PORT_LID, 77);
	MFHCA_SET(&smp, MFHCA_PORT_SM_LID, 78);
	MFHCA_SET(&smp, MFHCA_PORT_CLIENT_REREGISTER, 1);
	set(&smp);
	assert_int_equal(events[IB_EVENT_LID_CHANGE], 1);
	assert_int_equal(events[IB_EVENT_SM_CHANGE], 1);
	assert_int_equal(events[IB_EVENT_CLIENT_REREGISTER], 1);
	assert_int_equal(events[IB_EVENT_GID_CHANGE], 1);

	MFHCA_SET(&smp, MFHCA_SMP_ATTRIBUTE, MFHCA_ATTR_GUID_INFO);
	set(&smp);
	assert_int_equal(events[IB_EVENT_GID_CHANGE], 2);
	MFHCA_SET(&smp, MFHCA_SMP_ATTRIBUTE, MFHCA_ATTR_PKEY_TABLE);
	set(&smp);
	assert_int_equal(events[IB_EVENT_PKEY_CHANGE], 1);
	ib_unregister_event_handler(&handler);
}

static void a_set_is_announced_once(void **state)
{
	assert_one_event_for_each_set(assert_answered);
}

static void a_set_that_the_firmware_took_is_announced(void **state)
{
	assert_one_event_for_each_set(set_unseen);
}

static void the_firmware_answers_for_congestion_control(void **state)
{
	const struct mfhca_smp mad = new_mad(MFHCA_CLASS_CONGESTION,
					     MFHCA_SMP_GET,
					     MFHCA_ATTR_CONGESTION_INFO);

	start_managed();
	assert_answered(&mad);
	ib_unregister_event_handler(&handler);
}

static void the_function_s_own_eqs_are_used(void **state)
{
	start_device();
	assert_int_equal(dev->eqs[0].number, 8);
	assert_int_equal(dev->ib.num_comp_vectors, 4);

	remove_process_and_device();
	profile.completion_vectors = 100;
	start_device();
	assert_int_equal(dev->eq_count, min(20, MFHCA_MAX_EQS));
}

static void a_refusal_of_a_later_step_undoes_the_probe(void **state)
{
	static const u16 steps[][2] = { { MFHCA_CMD_QUERY_FUNC, 1 },
					{ MFHCA_CMD_MAD_DEMUX, 1 },
					{ MFHCA_CMD_MAD_DEMUX, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		spy_fail(steps[i][0], steps[i][1]);
		assert_int_equal(probe(), -EIO);
	}
}

static void each_request_of_the_firmware_is_answered(void **state)
{
	start_device();
	await_events();
	spy_reset();
	spy_fail(MFHCA_CMD_GET_OP_REQ, 1);
	mfhca_device_tick(dev);
	assert_int_equal(spy.count, 1);

	spy_reset();
	mfhca_device_tick(dev);
	mfhca_device_tick(dev);
	assert_int_equal(spy.count, 4);
	for (unsigned int i = 0; i < spy.count; i++) {
		assert_int_equal(spy.log[i].opcode, MFHCA_CMD_GET_OP_REQ);
		assert_int_equal(spy.log[i].op_modifier, i % 2);
		assert_int_equal(spy.log[i].modifier, 0);
	}
}

static void an_unknown_request_is_refused(void **state)
{
	start_device();
	await_events();
	spy_reset();
	/* The first fetch succeeds without reaching the card, and so is zeros.
	 */
	spy.status = MFHCA_STATUS_OK;
	spy_fail(MFHCA_CMD_GET_OP_REQ, 1);
	mfhca_device_tick(dev);
	assert_int_equal(spy.log[1].op_modifier, CX_OPMOD_ANSWER);
	assert_int_equal(spy.log[1].modifier, EINVAL);
}

static void overheating_is_logged(void **state)
{
	struct mfhca_eqe eqe = {};

	start_device();
	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, CX_EVENT_WARNING);
	MFHCA_SET(&eqe, CX_EQE_DEGREES, 111);
	mfhca_dispatch_event(dev, &eqe);
	assert_non_null(strstr(spy.said, "at 111 degrees"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		VARIANT_TEST(every_physical_function_is_taken, "pro"),
		VARIANT_TEST(port_1_alone_is_served, "ethernet2"),
		VARIANT_TEST(port_1_alone_is_served, "ethernet2+vpi"),
		VARIANT_TEST(port_1_alone_is_served, "ethernet2+sensing"),
		VARIANT_TEST(port_2_alone_is_served, "ethernet1"),
		VARIANT_TEST(port_2_alone_is_served, "ethernet1+vpi"),
		VARIANT_TEST(port_2_alone_is_served, "ethernet1+sensing"),
		VARIANT_TEST(both_ports_are_served, "vpi"),
		VARIANT_TEST(both_ports_are_served, "sensing"),
		VARIANT_TEST(a_port_that_senses_nothing_has_the_suggested_type,
			     "sensing"),
		VARIANT_TEST(a_card_with_no_infiniband_is_refused,
			     "ethernet1+ethernet2+vpi"),
		VARIANT_TEST(infiniband_can_be_forced_on_a_port_that_has_it,
			     "ethernet2+vpi"),
		VARIANT_TEST(the_owner_stays_until_it_lets_go_or_the_bus_resets,
			     "pro"),
		VARIANT_TEST(only_the_first_error_word_is_fatal,
			     "dirty-errors"),
		VARIANT_TEST(the_link_is_qdr, "pro"),
		VARIANT_TEST(the_link_is_fdr10, "fdr10"),
		VARIANT_TEST(the_link_is_fdr, "fdr"),
		VARIANT_TEST(the_firmware_may_refuse_an_optional_attribute,
			     "fdr10+lanes"),
		VARIANT_TEST(a_short_input_leaves_nothing_of_a_longer_one,
			     "whole-mailboxes"),
		VARIANT_TEST(qp1_takes_the_lane_of_its_sl, "lanes"),
		VARIANT_TEST(an_event_brings_the_new_lanes,
			     "lanes+port-events"),
		VARIANT_TEST(the_lanes_are_read_again_on_reregistration,
			     "lanes+secure-host"),
		VARIANT_TEST(a_set_is_announced_once, "pro"),
		VARIANT_TEST(a_set_is_announced_once, "port-events"),
		VARIANT_TEST(a_set_that_the_firmware_took_is_announced,
			     "secure-host"),
		VARIANT_TEST(the_firmware_answers_for_congestion_control,
			     "congestion"),
		VARIANT_TEST(the_function_s_own_eqs_are_used, "sys-eqs"),
		VARIANT_TEST(a_refusal_of_a_later_step_undoes_the_probe,
			     "sys-eqs+secure-host"),
		VARIANT_TEST(each_request_of_the_firmware_is_answered,
			     "sideband"),
		VARIANT_TEST(an_unknown_request_is_refused, "sideband"),
		VARIANT_TEST(overheating_is_logged, "pro"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
