// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What is ConnectX's alone, but for its doorbell records. */
#include <mfhca/hw/cx_context.h>
#include <mfhca/hw/cx_setup.h>
#include <rdma/ib_umem.h>

#include "../support/driver/harness.h"

static void a_chip_that_others_own_is_left_alone(void **state)
{
	assert_ptr_equal(mfhca_chip_of(MFHCA_PCI_CONNECTX), dev->chip);
	assert_null(mfhca_chip_of(MFHCA_PCI_CONNECTX + 1));
	assert_int_equal(mfhca_claim(dev->chip, dev->pdev), 0);
	mfhca_unclaim(dev->chip, dev->pdev);
	spy.taken_register = CX_REG_OWNER;
	assert_int_equal(mfhca_claim(dev->chip, dev->pdev), -EBUSY);
}

/* The go bit is clear, but the register does not yet show the last command. */
static void a_command_waits_for_the_toggle(void **state)
{
	dev->profile.command_timeout = HZ / 50;
	dev->cmd.toggle = !dev->cmd.toggle;
	assert_int_equal(mfhca_cmd_write(dev, MFHCA_CMD_NOP, 0, NULL, 0),
			 -ETIMEDOUT);
	assert_int_equal(spy.count, 0);
	assert_device_failed(state);
}

static void a_read_is_offered_only_the_sges_that_fit_512_bytes(void **state)
{
	assert_int_equal(dev->ib.attrs.max_send_sge, 32);
	assert_int_equal(dev->ib.attrs.max_sge_rd, 30);
}

static void icm_reaches_past_4_gib_and_stays_sparse(void **state)
{
	static const u8 parts[] = { MFHCA_QP_CMPT, MFHCA_SRQ_CMPT,
				    MFHCA_CQ_CMPT, MFHCA_EQ_CMPT };
	long mapped = footprint().mapped_pages;

	assert_true(dev->limits.icm_size > BIT_ULL(32));
	assert_in_range(mapped * MFHCA_PAGE_SIZE - dev->auxiliary_area.size, 1,
			8 << 20);
	assert_true(dev->tables[MFHCA_QPC].layout.base >= BIT_ULL(32));

	/* The parts start at 0, 1, 2 and 3 GiB. */
	for (u64 i = 0; i < ARRAY_SIZE(parts); i++)
		assert_int_equal(dev->tables[parts[i]].layout.base, i << 30);
	for (int i = 0; i < MFHCA_TABLES; i++) {
		struct mfhca_table *table = &dev->tables[i];
		const u32 last = table->layout.entries - 1;
		const struct mfhca_map_entry *entry;
		dma_addr_t bus;

		if (!table->chunks || mfhca_table_find(table, last, &bus))
			continue;
		assert_int_equal(mfhca_table_get(table, last), 0);
		entry = spy_mailbox();
		assert_non_null(mfhca_table_find(table, last, &bus));
		assert_int_equal(
			be64_to_cpu(entry->icm_address) + bus -
				ALIGN_DOWN(be64_to_cpu(entry->bus_address),
					   PAGE_SIZE),
			table->layout.base +
				(u64)last * table->layout.entry_size);
		mfhca_table_put(table, last);
	}
	assert_int_equal(footprint().mapped_pages, mapped);
}

static void a_context_learns_of_blueflame_and_the_cqe_size(void **state)
{
	for (u32 size = 32; size <= 64; size *= 2) {
		struct vm_area_struct uar = { .vm_end = PAGE_SIZE },
				      flame = uar;
		struct ib_qp_init_attr init;
		struct ib_cq *cq;
		struct ib_qp *qp;

		remove_process_and_device();
		profile.cqe_size = size;
		start_device();
		dealloc_context(made(alloc_context(self)));
		assert_int_equal(self->reply.cx_context.cqe_size, size);
		assert_int_equal(
			self->reply.cx_context.bf_reg_size *
				self->reply.cx_context.bf_regs_per_page,
			MFHCA_PAGE_SIZE);

		flame.vm_pgoff = 1;
		assert_int_equal(dev->ib.ops.mmap(self->bundle.context, &uar),
				 0);
		assert_int_equal(dev->ib.ops.mmap(self->bundle.context, &flame),
				 0);
		assert_true(embedded_uar_page(&uar) * PAGE_SIZE >=
			    CX_EQ_UARS * MFHCA_PAGE_SIZE);
		assert_int_equal(embedded_uar_page(&flame) -
					 embedded_uar_page(&uar),
				 pci_resource_len(dev->pdev, MFHCA_BAR_UAR) /
					 PAGE_SIZE / 2);

		cq = made(create_cq(NULL, 3, NULL));
		init = qp_init(IB_QPT_UD, cq);
		qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
		flush_receives(qp, 2);
		assert_soon(chip->opcode_in(mfhca_buf_at(
				    &to_mfhca_cq(cq)->queue.ring.buf, size)) ==
			    CX_CQE_ERROR);
		destroy_qp(qp);
		destroy_cq(cq);
	}
}

static void a_process_s_send_queue_is_checked(void **state)
{
	static const u8 unfit[][2] = {
		{ 6, 5 }, { 6, 11 }, { 16, 6 }, { 255, 6 }, { 6, 255 }
	};
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	union request request = qp_request(self, 0);
	struct footprint before = footprint();
	struct mfhca_qp *qp;

	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++) {
		request.cx_qp.log_sq_bb_count = unfit[i][0];
		request.cx_qp.log_sq_stride = unfit[i][1];
		assert_refused(create_qp(self, self->pd, &init, &request),
			       EINVAL);
	}
	request = qp_request(self, 0);
	request.cx_qp.buf_addr += 64;
	assert_refused(create_qp(self, self->pd, &init, &request), EINVAL);
	request.cx_qp.buf_addr = 0;
	assert_refused(create_qp(self, self->pd, &init, &request), EFAULT);
	assert_footprint(before);

	/* The larger stride comes first, and all of both queues is pinned. */
	request = qp_request(self, 0);
	init.cap.max_recv_sge = 9;
	qp = to_mfhca_qp(made(create_qp(self, self->pd, &init, &request)));
	assert_int_equal(init.cap.max_recv_sge, 16);
	assert_int_equal(qp->sq.offset, 16 * 256);
	assert_int_equal(qp->queue.ring.umem->length, 16 * 256 + 64 * 128);
	destroy_qp(&qp->ib);
	destroy_cq(cq);
}

static void only_the_kernel_s_qps_may_name_bus_addresses(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	union request request = qp_request(self, 0);

	for (int kernel = 0; kernel < 2; kernel++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
		struct ib_qp *qp = made(create_qp(kernel ? NULL : self,
						  self->pd, &init, &request));
		const struct mfhca_qp_mailbox *box;

		bring_to(qp, IB_QPS_INIT);
		box = spy_mailbox();
		assert_int_equal(MFHCA_GET(&box->context, CX_QPC_RESERVED_LKEY),
				 kernel);
		assert_int_equal(MFHCA_GET(&box->context,
					   CX_QPC_FAST_REGISTRATION),
				 kernel);
		destroy_qp(qp);
	}
	destroy_cq(cq);
}

static void xrc_objects_name_their_domain(void **state)
{
	struct ib_xrcd *xrcd = made(alloc_xrcd());
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_XRC_TGT };
	union request request = srq_request(self, 0);
	const struct mfhca_qp_mailbox *box;
	const struct cx_srqc *srqc;
	struct ib_srq *srq;
	struct ib_qp *qp;

	srq = made(create_srq(self, self->pd, &srq_init, &request));
	srqc = spy_mailbox();
	assert_true(MFHCA_GET(srqc, CX_SRQC_XRCD) <
		    to_mfhca_xrcd(xrcd)->number);
	destroy_srq(srq);

	srq_init.srq_type = IB_SRQT_XRC;
	srq_init.ext.cq = cq;
	srq_init.ext.xrc.xrcd = xrcd;
	srq = made(create_srq(self, self->pd, &srq_init, &request));
	srqc = spy_mailbox();
	assert_int_equal(MFHCA_GET(srqc, CX_SRQC_XRCD),
			 to_mfhca_xrcd(xrcd)->number);
	assert_int_equal(MFHCA_GET(srqc, CX_SRQC_CQ),
			 to_mfhca_cq(cq)->queue.object.number);

	assert_refused(create_qp(NULL, NULL, &init, NULL), EINVAL);
	init.xrcd = xrcd;
	qp = made(create_qp(NULL, NULL, &init, NULL));
	assert_true(qp->qp_num & CX_QPN_XRC);
	bring_to(qp, IB_QPS_INIT);
	box = spy_mailbox();
	assert_int_equal(MFHCA_GET(&box->context, CX_QPC_XRCD),
			 to_mfhca_xrcd(xrcd)->number);
	/* The WQEs that it runs are a process's. */
	assert_false(MFHCA_GET(&box->context, CX_QPC_RESERVED_LKEY));
	assert_false(MFHCA_GET(&box->context, CX_QPC_FAST_REGISTRATION));
	assert_int_equal(set_state(qp, IB_QPS_ERR), 0);
	destroy_qp(qp);

	/* An XRC SRQ is reached through targets alone. */
	init = qp_init(IB_QPT_RC, cq);
	init.srq = srq;
	assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL);
	destroy_srq(srq);
	destroy_cq(cq);
	dealloc_xrcd(xrcd);
}

static void no_generation_of_a_qp_looks_like_a_target(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	u32 bits = 0;

	for (u32 i = 0; i <= MFHCA_NUMBER_MASK / profile.qps; i++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
		union request request = qp_request(self, 0);
		struct ib_qp *qp =
			made(create_qp(self, self->pd, &init, &request));

		bits |= qp->qp_num;
		destroy_qp(qp);
	}
	assert_int_equal(bits / profile.qps, CX_QPN_XRC / profile.qps - 1);
	destroy_cq(cq);
}

static void a_region_with_a_bound_window_stays(void **state)
{
	struct mfhca_mr *mr = to_mfhca_mr(self->ring);
	struct footprint before = footprint();

	assert_refused(alloc_mw(self->pd, 3), EINVAL);
	spy.status = MFHCA_STATUS_REGION_BOUND;
	spy_fail(MFHCA_CMD_HW2SW_MPT, 1);
	assert_int_equal(mfhca_mr_destroy(dev, mr), -EBUSY);
	spy_fail(MFHCA_CMD_HW2SW_MPT, 1);
	assert_int_equal(mfhca_mr_reregister(dev, mr, IB_MR_REREG_TRANS, NULL,
					     (uintptr_t)self->memory, 8, 0, 0),
			 -EBUSY);
	assert_footprint(before);
	assert_false(mfhca_has_failed(dev));
}

static int resolve_read_only(struct mm_struct *mm, unsigned long address,
			     size_t length, bool write, u64 *bus)
{
	*bus = fabric_bus_address(fabric, (void *)address);
	return write ? -EFAULT : 0;
}

static int allow(struct ib_mr *mr, int access)
{
	return mfhca_mr_reregister(dev, to_mfhca_mr(mr), IB_MR_REREG_ACCESS,
				   NULL, 0, 0, 0, access);
}

static void a_region_that_becomes_writable_is_pinned_again(void **state)
{
	struct ib_mr *mr = made(register_memory(
		self, self->pd, self->memory + 8, PAGE_SIZE, 8, 0));
	typeof(self->mm.resolve) resolve = self->mm.resolve;
	struct mm_struct child = {};
	const struct mfhca_mpt *mpt;

	self->mm.resolve = resolve_read_only;
	assert_int_equal(allow(mr, IB_ACCESS_LOCAL_WRITE), -EFAULT);
	assert_int_equal(allow(mr, IB_ACCESS_MW_BIND), -EFAULT);
	assert_int_equal(allow(mr, IB_ACCESS_REMOTE_READ), 0);
	self->mm.resolve = resolve;
	current->mm = &child;
	assert_int_equal(allow(mr, IB_ACCESS_LOCAL_WRITE), -EPERM);

	current->mm = &self->mm;
	assert_int_equal(allow(mr, IB_ACCESS_LOCAL_WRITE), 0);
	mpt = spy_mailbox();
	assert_int_equal(MFHCA_GET(mpt, MFHCA_MPT_ACCESS),
			 MFHCA_ACCESS_LOCAL_READ | MFHCA_ACCESS_LOCAL_WRITE);
	assert_int_equal(mfhca_index_to_key(MFHCA_GET(mpt, MFHCA_MPT_INDEX)),
			 mr->lkey);
	assert_int_equal(MFHCA_GET64(mpt, MFHCA_MPT_START), 8);
	assert_int_equal(MFHCA_GET64(mpt, MFHCA_MPT_LENGTH), PAGE_SIZE);
	assert_ptr_equal(at_bus(bus_address_in(mr, PAGE_SIZE)),
			 self->memory + PAGE_SIZE);
	deregister(mr);
}

static void a_fast_region_starts_free_and_has_a_bounded_list(void **state)
{
	const u32 most = dev->ib.attrs.max_fast_reg_page_list_len;
	struct mfhca_mr *mr = made(mfhca_mr_fast(dev, &dev->pd, most));
	const struct mfhca_mpt *mpt = spy_mailbox();

	assert_int_equal(MFHCA_GET(mpt, MFHCA_MPT_STATUS), CX_MPT_FREE);
	assert_in_range(MFHCA_GET(mpt, CX_MPT_MTT_ENTRIES), most,
			mr->mtt.segments * MFHCA_MTTS_PER_SEGMENT);
	assert_true(mr->page_list.direct);
	assert_int_equal(allow(&mr->ib, 0), -EINVAL);
	assert_int_equal(mfhca_mr_destroy(dev, mr), 0);
	assert_refused(mfhca_mr_fast(dev, &dev->pd, most + 1), EINVAL);
	assert_refused(mfhca_mr_fast(dev, &dev->pd, 0), EINVAL);
}

static void a_member_that_blocks_loopback_says_so_and_can_leave(void **state)
{
	union ib_gid gid = { .raw = { 0xff, 1 } };
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	const struct mfhca_mgm *mgm;
	struct ib_qp *qp;

	init.create_flags = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	assert_int_equal(dev->ib.ops.attach_mcast(qp, &gid, 0xc000), 0);
	mgm = spy_mailbox();
	assert_int_equal(be32_to_cpu(mgm->members[0]),
			 qp->qp_num | CX_MGM_BLOCK_LOOPBACK);
	assert_int_equal(dev->ib.ops.detach_mcast(qp, &gid, 0xc000), 0);
	destroy_qp(qp);
	destroy_cq(cq);
}

static void ethernet_ports_are_taken_only_on_request(void **state)
{
	struct ib_port_attr attr;
	u16 pkey;

	profile.ethernet = false;
	assert_int_equal(probe(), -ENODEV);
	profile.ethernet = true;
	start_device();
	assert_false(dev->ib.attrs.device_cap_flags & IB_DEVICE_AUTO_PATH_MIG);
	assert_int_not_equal(dev->macs[0], dev->macs[1]);
	assert_int_equal(mfhca_port_query(dev, 2, &attr), 0);
	assert_int_equal(attr.state, IB_PORT_ACTIVE);
	assert_int_equal(attr.lid, 0);
	assert_int_equal(mfhca_port_query(dev, 3, &attr), -EINVAL);
	assert_int_equal(mfhca_port_pkey(dev, 2, 0, &pkey), 0);
	assert_int_equal(pkey, 0xffff);
	assert_int_equal(mfhca_port_pkey(dev, 2, 1, &pkey), -EINVAL);
}

static void a_roce_path_has_the_version_of_its_source_gid(void **state)
{
	struct ib_cq *cq;

	start_device();
	cq = made(create_cq(NULL, 1, NULL));
	/* The table starts with one address in both versions. */
	for (int index = 0; index < 2; index++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
		struct ib_qp *qp =
			made(create_qp(NULL, &dev->pd.ib, &init, NULL));
		const struct mfhca_qp_mailbox *box;
		struct ib_qp_attr attr;
		int mask;

		bring_to(qp, IB_QPS_INIT);
		mask = attributes_for(qp, IB_QPS_RTR, &attr);
		assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL),
				 -EINVAL);
		attr.ah_attr.ah_flags = IB_AH_GRH;
		attr.ah_attr.sl = 5;
		attr.ah_attr.grh.sgid_index = index;
		attr.ah_attr.grh.sgid_attr =
			rdma_get_gid_attr(&dev->ib, 1, index);
		assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL),
				 0);
		box = spy_mailbox();
		assert_int_equal(MFHCA_GET(&box->context, CX_QPC_ROCE_V2),
				 index);
		assert_int_equal(dev->ib.ops.query_qp(qp, &attr, ~0, &init), 0);
		assert_int_equal(attr.ah_attr.sl, 5);
		assert_int_equal(attr.ah_attr.grh.sgid_index, index);
		destroy_qp(qp);
	}
	destroy_cq(cq);
}

#define ETHERNET_TEST(name) \
	cmocka_unit_test_setup_teardown(name, set_up_ethernet, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_chip_that_others_own_is_left_alone),
		DEVICE_TEST(a_command_waits_for_the_toggle),
		DEVICE_TEST(a_read_is_offered_only_the_sges_that_fit_512_bytes),
		DEVICE_TEST(icm_reaches_past_4_gib_and_stays_sparse),
		DEVICE_TEST(a_context_learns_of_blueflame_and_the_cqe_size),
		DEVICE_TEST(a_process_s_send_queue_is_checked),
		DEVICE_TEST(only_the_kernel_s_qps_may_name_bus_addresses),
		DEVICE_TEST(xrc_objects_name_their_domain),
		DEVICE_TEST(no_generation_of_a_qp_looks_like_a_target),
		DEVICE_TEST(a_region_with_a_bound_window_stays),
		DEVICE_TEST(a_region_that_becomes_writable_is_pinned_again),
		DEVICE_TEST(a_fast_region_starts_free_and_has_a_bounded_list),
		DEVICE_TEST(
			a_member_that_blocks_loopback_says_so_and_can_leave),
		ETHERNET_TEST(ethernet_ports_are_taken_only_on_request),
		ETHERNET_TEST(a_roce_path_has_the_version_of_its_source_gid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
