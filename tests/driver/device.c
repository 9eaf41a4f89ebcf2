// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Bring-up, what the device reports, and several processes at once. */
#include <mfhca/abi.h>
#include <stdlib.h>

#include "harness.h"

/* Asserts the log's order, taking a run of one opcode for one command. */
static void assert_sequence(const u16 *expected, size_t count)
{
	size_t matched = 0;

	assert_in_range(spy.count, 1, SPY_LOG_SIZE);
	for (unsigned int i = 0; i < spy.count; i++) {
		if (i && spy.log[i].opcode == spy.log[i - 1].opcode)
			continue;
		assert_true(matched < count);
		assert_int_equal(spy.log[i].opcode, expected[matched++]);
	}
	assert_int_equal(matched, count);
}

#define C(name) MFHCA_CMD_##name

static void removal_is_the_reverse_of_bring_up(void **state)
{
	static const u16 up[] = {
		C(QUERY_FW),	  C(ENABLE_LAM),    C(MAP_FA),	    C(RUN_FW),
		C(QUERY_DEV_LIM), C(SET_ICM_SIZE),  C(MAP_ICM_AUX), C(MAP_ICM),
		C(INIT_HCA),	  C(QUERY_ADAPTER), C(SW2HW_MPT),   C(SW2HW_EQ),
		C(SW2HW_MPT),	  C(SW2HW_EQ),	    C(SW2HW_MPT),   C(SW2HW_EQ),
		C(MAP_EQ),	  C(NOP),	    C(MAD_IFC),	    C(INIT_IB),
		C(MAD_IFC),	  C(INIT_IB),	    C(MAD_IFC),
	};
	static const u16 down[] = {
		C(CLOSE_IB),  C(MAP_EQ),    C(HW2SW_EQ),      C(HW2SW_MPT),
		C(HW2SW_EQ),  C(HW2SW_MPT), C(HW2SW_EQ),      C(HW2SW_MPT),
		C(CLOSE_HCA), C(UNMAP_ICM), C(UNMAP_ICM_AUX), C(UNMAP_FA),
	};

	remove_process_and_device();
	spy_reset();
	assert_int_equal(probe(), 0);
	assert_sequence(up, ARRAY_SIZE(up));
	for (unsigned int i = 0; i < spy.count; i++)
		assert_int_equal(spy.log[i].event, i >= spy_place(C(NOP)));
	spy_reset();
	remove_device();
	assert_sequence(down, ARRAY_SIZE(down));
}

/* The card has none, so the spy answers for it. */
static void card_memory_is_disabled_last(void **state)
{
	remove_process_and_device();
	spy.status = MFHCA_STATUS_OK;
	spy_fail(C(ENABLE_LAM), 1);
	assert_int_equal(probe(), 0);
	spy_fail(C(SYS_DIS), 1);
	remove_device();
	assert_int_equal(spy.last.opcode, C(SYS_DIS));
}

static bool refuse_high_orders(int node, gfp_t gfp, unsigned int order)
{
	return order > 1;
}

static void the_module_s_profile_starts_in_fragmented_memory(void **state)
{
	remove_process_and_device();
	profile = mfhca_default_profile;
	embedded_faults.refuse_pages = refuse_high_orders;
	embedded_faults.merge = true;
	start_device();
	assert_true(dev->eqs[dev->chip->completion_eq].entries > profile.cqs);
}

static void the_profile_is_cut_down_to_the_card_or_refused(void **state)
{
	remove_process_and_device();
	profile.uar_context_size = 1 << 22;
	assert_int_equal(probe(), -ENOMEM);

	profile.uar_context_size = mfhca_default_profile.uar_context_size;
	profile.qps = 1 << 24;
	profile.reads_per_qp = 128;
	start_device();
	assert_int_equal(dev->limits.resources[MFHCA_QPC].entries, 1 << 16);
	assert_int_equal(dev->ib.attrs.max_qp_rd_atom, 16);
}

static void embedded_mode_gets_a_small_device_with_active_ports(void **state)
{
	struct ib_device *device;

	remove_process_and_device();
	device = made(embedded_probe(fabric, 0));
	dev = to_mfhca_dev(device);
	assert_in_range(fabric_bytes_in_use(fabric), 1, 8 << 20);
	assert_int_equal(device->ops.driver_id, MFHCA_DRIVER_ID);
	assert_int_equal(device->ops.uverbs_abi_ver, MFHCA_ABI_INFINIHOST);
	assert_int_equal(device->attrs.vendor_part_id, MFHCA_PCI_ARBEL);
	assert_int_equal(device->attrs.fw_ver, 0x500030000);
	assert_int_equal(device->attrs.max_mw, 0);
	assert_int_not_equal(device->node_guid, 0);
	assert_string_equal(embedded_board_id(device), "MFHCA_ARBEL");
	assert_string_equal(embedded_hca_type(device), "MT25208");

	assert_int_equal(device->phys_port_cnt, 2);
	for (u32 port = 1; port <= 2; port++) {
		struct ib_port_attr attr;

		assert_int_equal(device->ops.query_port(device, port, &attr),
				 0);
		assert_int_equal(attr.state, IB_PORT_ACTIVE);
		assert_int_not_equal(attr.lid, 0);
		assert_int_equal(attr.max_msg_sz, 1U << 31);
	}
}

static void gids_and_pkeys_are_read_within_their_tables(void **state)
{
	const struct ib_device_ops *ops = &dev->ib.ops;
	union ib_gid first, last;
	u16 pkey;

	assert_int_equal(ops->query_gid(&dev->ib, 1, 0, &first), 0);
	assert_int_equal(ops->query_gid(&dev->ib, 1, 31, &last), 0);
	assert_int_equal(be64_to_cpu(first.global.subnet_prefix),
			 0xfe80ULL << 48);
	assert_int_not_equal(first.global.interface_id, 0);
	assert_int_equal(last.global.interface_id, 0);
	assert_int_equal(ops->query_gid(&dev->ib, 1, 32, &last), -EINVAL);
	assert_int_equal(ops->query_gid(&dev->ib, 1, -1, &last), -EINVAL);
	assert_int_equal(ops->query_gid(&dev->ib, 3, 0, &last), -EINVAL);

	assert_int_equal(ops->query_pkey(&dev->ib, 2, 0, &pkey), 0);
	assert_int_equal(pkey, 0xffff);
	assert_int_equal(ops->query_pkey(&dev->ib, 2, 32, &pkey), 0);
	assert_int_equal(pkey, 0);
	assert_int_equal(ops->query_pkey(&dev->ib, 2, 64, &pkey), -EINVAL);
}

static void each_context_maps_its_own_uar_page_and_no_more(void **state)
{
	struct ib_ucontext *mine = self->bundle.context,
			   *other = made(alloc_context(self));
	struct vm_area_struct vma = { .vm_end = PAGE_SIZE };
	unsigned int page;

	assert_int_equal(self->reply.context.uarc_size,
			 profile.uar_context_size);
	assert_int_equal(self->reply.context.qp_tab_size, profile.qps);
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), 0);
	page = embedded_uar_page(&vma);
	assert_int_equal(
		page, mfhca_caller_uar(dev, call_from(self, NULL, 0))->index);
	assert_int_not_equal(page, dev->uar.index);
	assert_int_equal(dev->ib.ops.mmap(other, &vma), 0);
	assert_int_not_equal(embedded_uar_page(&vma), page);

	vma.vm_pgoff = 1;
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), -EINVAL);
	vma = (struct vm_area_struct){ .vm_end = 2 * PAGE_SIZE };
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), -EINVAL);
	dealloc_context(other);
}

/* The process already has one PD and one region. */
static void the_advertised_pds_and_regions_are_all_there(void **state)
{
	const int pds = dev->ib.attrs.max_pd,
		  regions = dev->ib.attrs.max_mr - 1;
	void **objects = calloc(max(pds, regions), sizeof(*objects));

	for (int i = 0; i < pds; i++)
		objects[i] = made(alloc_pd(self));
	assert_refused(alloc_pd(self), ENOMEM);
	for (int i = 0; i < pds; i++)
		dealloc_pd(objects[i]);

	for (int i = 0; i < regions; i++)
		objects[i] = made(
			register_memory(self, self->pd, self->memory, 1, 0, 0));
	assert_refused(register_memory(self, self->pd, self->memory, 1, 0, 0),
		       ENOMEM);
	for (int i = 0; i < regions; i++)
		deregister(objects[i]);
	free(objects);
}

static void one_process_can_have_the_advertised_queues(void **state)
{
	const struct ib_device_attr *limits = &dev->ib.attrs;
	void **queues =
		calloc(limits->max_cq + limits->max_srq, sizeof(*queues));

	assert_true(limits->max_qp < limits->max_cq);
	for (int i = 0; i < limits->max_cq; i++) {
		struct mthca_create_cq request = cq_request(self, i);

		queues[i] = made(create_cq(self, 1, &request));
	}
	for (int i = 1; i < limits->max_cq; i++)
		destroy_cq(queues[i]);

	for (int i = 1; i <= limits->max_qp; i++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, queues[0]);
		struct mthca_create_qp request = qp_request(self, i);

		queues[i] = made(create_qp(self, self->pd, &init, &request));
		bring_to(queues[i], IB_QPS_INIT);
	}
	for (int i = 1; i <= limits->max_qp; i++)
		destroy_qp(queues[i]);
	destroy_cq(queues[0]);

	for (int i = 0; i < limits->max_srq; i++) {
		struct mthca_create_srq request = srq_request(self, i);
		struct ib_srq_init_attr init = { .attr.max_wr = 1 };

		queues[i] = made(create_srq(self, self->pd, &init, &request));
	}
	for (int i = 0; i < limits->max_srq; i++)
		destroy_srq(queues[i]);
	free(queues);
}

static void *churn(void *unused)
{
	for (int round = 0; round < 100; round++) {
		struct process *process = process_open();
		struct mthca_create_cq for_cq = cq_request(process, 0);
		struct mthca_create_qp for_qp = qp_request(process, 1);
		struct ib_cq *cq = made(create_cq(process, 15, &for_cq));
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
		struct ib_qp *qp =
			made(create_qp(process, process->pd, &init, &for_qp));

		bring_to(qp, IB_QPS_RTS);
		destroy_qp(qp);
		destroy_cq(cq);
		process_close(process);
	}
	return NULL;
}

static void processes_come_and_go_at_once(void **state)
{
	struct footprint before = footprint();
	pthread_t threads[6];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, churn, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	assert_footprint(before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(removal_is_the_reverse_of_bring_up),
		DEVICE_TEST(card_memory_is_disabled_last),
		DEVICE_TEST(the_module_s_profile_starts_in_fragmented_memory),
		DEVICE_TEST(the_profile_is_cut_down_to_the_card_or_refused),
		DEVICE_TEST(
			embedded_mode_gets_a_small_device_with_active_ports),
		DEVICE_TEST(gids_and_pkeys_are_read_within_their_tables),
		DEVICE_TEST(each_context_maps_its_own_uar_page_and_no_more),
		DEVICE_TEST(the_advertised_pds_and_regions_are_all_there),
		DEVICE_TEST(one_process_can_have_the_advertised_queues),
		DEVICE_TEST(processes_come_and_go_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
