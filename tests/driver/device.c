// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Bring-up, what the device reports, and several processes at once. */
#include <mfhca/abi.h>
#include <stdlib.h>

#include "../support/driver/harness.h"

/* Asserts the log's order, taking a run of one opcode for one command. */
static void assert_sequence(const u16 *expected)
{
	assert_in_range(spy.count, 1, SPY_LOG_SIZE);
	for (unsigned int i = 0; i < spy.count; i++) {
		if (i && spy.log[i].opcode == spy.log[i - 1].opcode)
			continue;
		assert_int_equal(spy.log[i].opcode, *expected++);
	}
	assert_int_equal(*expected, 0);
}

static void removal_is_the_reverse_of_bring_up(void **state)
{
	remove_process_and_device();
	spy_reset();
	assert_int_equal(probe(), 0);
	assert_sequence(chip->bring_up);
	for (unsigned int i = 0; i < spy.count; i++)
		assert_int_equal(spy.log[i].event,
				 i >= spy_place(MFHCA_CMD_NOP));
	spy_reset();
	remove_device();
	assert_sequence(chip->removal);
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

static void embedded_mode_gets_a_small_device_with_active_ports(void **state)
{
	struct ib_device *device;

	remove_process_and_device();
	device = made(embedded_probe(fabric, 0));
	dev = to_mfhca_dev(device);
	/* The firmware says how much it wants for the ICM's page tables. */
	assert_in_range(fabric_bytes_in_use(fabric) - dev->auxiliary_area.size,
			1, (8 << 20) + 64 * (PAGE_SIZE - MFHCA_PAGE_SIZE));
	assert_int_equal(device->ops.driver_id, MFHCA_DRIVER_ID);
	assert_int_equal(device->ops.uverbs_abi_ver, chip->abi);
	assert_int_equal(device->attrs.vendor_part_id, chip->pci_device);
	assert_int_equal(device->attrs.fw_ver, chip->firmware);
	assert_int_equal(device->attrs.max_mw > 0, chip->extended);
	assert_int_equal(device->num_comp_vectors > 1, chip->extended);
	assert_int_not_equal(device->node_guid, 0);
	assert_string_equal(embedded_board_id(device), chip->board);
	assert_string_equal(embedded_hca_type(device), chip->hca_type);

	assert_int_equal(device->phys_port_cnt, 2);
	for (u32 port = 1; port <= 2; port++) {
		struct ib_port_attr attr;

		assert_int_equal(device->ops.query_port(device, port, &attr),
				 0);
		assert_int_equal(attr.state, IB_PORT_ACTIVE);
		assert_int_not_equal(attr.lid, 0);
		assert_int_equal(attr.max_msg_sz, chip->max_message);
		assert_int_equal(attr.active_mtu, chip->mtu);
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

	assert_int_equal(chip->extended ? self->reply.cx_context.qp_tab_size :
					  self->reply.context.qp_tab_size,
			 profile.qps);
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), 0);
	page = embedded_uar_page(&vma);
	assert_int_equal(page,
			 mfhca_caller_uar(dev, call_from(self, NULL, 0))->page);
	assert_int_not_equal(page, dev->uar.page);
	assert_int_equal(dev->ib.ops.mmap(other, &vma), 0);
	assert_int_not_equal(embedded_uar_page(&vma), page);

	vma.vm_pgoff = chip->extended ? 2 : 1;
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), -EINVAL);
	vma = (struct vm_area_struct){ .vm_end = 2 * PAGE_SIZE };
	assert_int_equal(dev->ib.ops.mmap(mine, &vma), -EINVAL);
	dealloc_context(other);
}

/* The process already has one region, and a PD as an InfiniHost's provider. */
static void the_advertised_pds_and_regions_are_all_there(void **state)
{
	int pds, regions;
	void **objects;

	restart_small();
	pds = dev->ib.attrs.max_pd - chip->extended;
	regions = dev->ib.attrs.max_mr - 1;
	objects = calloc(max(pds, regions), sizeof(*objects));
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

/* Where records set the limit, it is the provider that runs out of them. */
#define assert_no_more(count, records, create)          \
	do {                                            \
		if ((u32)(count) < (records))           \
			assert_refused(create, ENOMEM); \
	} while (0)

static void one_process_can_have_the_advertised_queues(void **state)
{
	struct ib_srq_init_attr srq = { .attr.max_wr = 1 };
	const struct ib_device_attr *limits;
	struct ib_qp_init_attr qp;
	union request request;
	void **queues;

	restart_small();
	limits = &dev->ib.attrs;
	queues = calloc(limits->max_cq + limits->max_srq, sizeof(*queues));
	assert_true(limits->max_qp < limits->max_cq);
	for (int i = 0; i < limits->max_cq; i++) {
		request = cq_request(self, i);
		queues[i] = made(create_cq(self, 1, &request));
	}
	assert_no_more(limits->max_cq, dev->limits.queues_per_uar,
		       create_cq(self, 1, &request));
	for (int i = 1; i < limits->max_cq; i++)
		destroy_cq(queues[i]);

	for (int i = 1; i <= limits->max_qp; i++) {
		qp = qp_init(IB_QPT_RC, queues[0]);
		request = qp_request(self, i);
		queues[i] = made(create_qp(self, self->pd, &qp, &request));
		bring_to(queues[i], IB_QPS_INIT);
	}
	assert_no_more(limits->max_qp + 1, dev->limits.queues_per_uar,
		       create_qp(self, self->pd, &qp, &request));
	for (int i = 1; i <= limits->max_qp; i++)
		destroy_qp(queues[i]);
	destroy_cq(queues[0]);

	for (int i = 0; i < limits->max_srq; i++) {
		request = srq_request(self, i);
		queues[i] = made(create_srq(self, self->pd, &srq, &request));
	}
	assert_no_more(limits->max_srq, dev->limits.srqs_per_uar,
		       create_srq(self, self->pd, &srq, &request));
	for (int i = 0; i < limits->max_srq; i++)
		destroy_srq(queues[i]);
	free(queues);
}

static void *churn(void *unused)
{
	for (int round = 0; round < 100; round++) {
		struct process *process = process_open();
		union request for_cq = cq_request(process, 0);
		union request for_qp = qp_request(process, 1);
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

static void the_profile_is_cut_down_to_the_card_or_refused(void **state)
{
	remove_process_and_device();
	profile.kernel_qps = profile.qps;
	assert_int_equal(probe(), -ENOMEM);

	profile.kernel_qps = 1;
	profile.cqs = 1 << 24;
	profile.reads_per_qp = 128;
	start_device();
	assert_int_equal(dev->limits.resources[MFHCA_CQC].entries, 1 << 16);
	assert_int_equal(dev->ib.attrs.max_qp_rd_atom, 16);
}

/* Makes QPs until they run out, and returns how many there were. */
static u32 take_all_qps(struct process *process, struct ib_cq *cq,
			struct ib_qp **qps)
{
	for (u32 count = 0;; count++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
		union request request = qp_request(self, 0);

		qps[count] = create_qp(process,
				       process ? process->pd : &dev->pd.ib,
				       &init, &request);
		if (IS_ERR(qps[count])) {
			assert_refused(qps[count], ENOMEM);
			return count;
		}
	}
}

static void processes_cannot_take_the_kernel_s_qps(void **state)
{
	struct ib_qp **qps = calloc(profile.qps, sizeof(*qps));
	struct ib_qp_init_attr init;
	struct ib_cq *cq;
	u32 count, users;

	restart_small();
	cq = made(create_cq(NULL, 1, NULL));
	users = take_all_qps(self, cq, qps);
	assert_true(users >= (u32)dev->ib.attrs.max_qp);
	if (chip->extended) {
		init = qp_init(IB_QPT_XRC_TGT, NULL);
		init.xrcd = made(alloc_xrcd());
		assert_refused(create_qp(NULL, NULL, &init, NULL), ENOMEM);
		dealloc_xrcd(init.xrcd);
	}
	count = users + take_all_qps(NULL, cq, qps + users);
	assert_int_equal(count - users, profile.kernel_qps);
	bring_to(qps[count - 1], IB_QPS_RTS);
	init = qp_init(IB_QPT_GSI, cq);
	init.port_num = 1;
	destroy_qp(made(create_qp(NULL, &dev->pd.ib, &init, NULL)));

	/* The kernel may take what a process leaves, but not the reverse. */
	destroy_qp(qps[--count]);
	assert_int_equal(take_all_qps(self, cq, qps + count), 0);
	destroy_qp(qps[0]);
	qps[0] = qps[--count];
	assert_int_equal(take_all_qps(NULL, cq, qps + count), 2);
	for (u32 i = 0; i < count + 2; i++)
		destroy_qp(qps[i]);
	destroy_cq(cq);
	free(qps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(removal_is_the_reverse_of_bring_up),
		DEVICE_TEST(the_module_s_profile_starts_in_fragmented_memory),
		DEVICE_TEST(
			embedded_mode_gets_a_small_device_with_active_ports),
		DEVICE_TEST(gids_and_pkeys_are_read_within_their_tables),
		DEVICE_TEST(each_context_maps_its_own_uar_page_and_no_more),
		DEVICE_TEST(the_advertised_pds_and_regions_are_all_there),
		DEVICE_TEST(one_process_can_have_the_advertised_queues),
		DEVICE_TEST(processes_come_and_go_at_once),
		DEVICE_TEST(the_profile_is_cut_down_to_the_card_or_refused),
		DEVICE_TEST(processes_cannot_take_the_kernel_s_qps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
