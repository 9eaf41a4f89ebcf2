// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What is Tavor's alone: its own memory, and address vectors in the host's. */
#include "../support/driver/harness.h"

static void queues_take_no_icm_and_no_records(void **state)
{
	union request request = cq_request(self, 0);
	struct footprint before = footprint();
	struct ib_cq *cq;

	request.cq.arm_db_index = request.cq.set_db_index = U32_MAX;
	cq = made(create_cq(self, 1, &request));
	assert_int_equal(footprint().pins, before.pins);
	assert_int_equal(footprint().mapped_pages, 0);
	destroy_cq(cq);
	dealloc_context(made(alloc_context(self)));
	assert_int_equal(self->reply.context.uarc_size, 0);
}

static void tables_that_do_not_fit_shrink_or_are_refused(void **state)
{
	assert_int_equal(dev->ib.attrs.max_qp_rd_atom, profile.reads_per_qp);
	remove_process_and_device();
	profile.mtt_segments = 1 << 22;
	assert_int_equal(probe(), -ENOMEM);
	assert_int_equal(spy.last.opcode, MFHCA_CMD_SYS_DIS);

	/* The card has room for the default, so the spy denies it. */
	profile.mtt_segments = mfhca_default_profile.mtt_segments;
	spy.status = MFHCA_STATUS_OVER_LIMIT;
	spy_fail(MFHCA_CMD_QUERY_DEV_LIM, 1);
	assert_int_equal(probe(), 0);
	assert_int_equal(dev->ib.attrs.max_qp_rd_atom, 4);
	assert_in_range(dev->limits.icm_size, 1, 127 << 20);
}

/* libmthca's rings have just as many entries as were asked for. */
static void a_process_s_ring_need_not_be_a_power_of_two(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	union request request = qp_request(self, 0);

	for (size_t shortfall = 0; shortfall < 2; shortfall++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
		struct ib_mr *ring =
			made(register_memory(self, self->pd, self->memory,
					     (3 + 5) * 64 - shortfall, 0, 0));
		struct ib_qp *qp;

		init.cap = (struct ib_qp_cap){ 5, 3, 1, 1, 0 };
		request.qp.lkey = ring->lkey;
		qp = create_qp(self, self->pd, &init, &request);
		if (shortfall)
			assert_refused(qp, EINVAL);
		else
			destroy_qp(made(qp));
		deregister(ring);
	}
	destroy_cq(cq);
}

static void the_device_can_read_an_address_vector(void **state)
{
	struct rdma_ah_attr attr = { .port_num = 2, .ib.dlid = 7 };
	struct mfhca_ah ah = { .ib.pd = self->pd };
	struct footprint before = footprint();

	embedded_faults.nth_allocation = 1;
	assert_int_equal(mfhca_ah_create(dev, &ah, &attr), -ENOMEM);
	assert_int_equal(mfhca_ah_create(dev, &ah, &attr), 0);
	assert_int_equal(MFHCA_GET(&ah.av, MFHCA_AV_DLID), 7);
	assert_memory_equal(at_bus(ah.bus), &ah.av, sizeof(ah.av));
	mfhca_ah_destroy(dev, &ah);
	assert_footprint(before);
}

static void hidden_memory_gets_its_translations_by_command(void **state)
{
	const struct tavor_mtt_mailbox *box;
	struct mfhca_block block = { .bus = BIT_ULL(40),
				     .size = 67 * PAGE_SIZE };
	const struct mfhca_buf buf = { .blocks = &block,
				       .count = 1,
				       .page_shift = PAGE_SHIFT };
	struct mfhca_mtt mtt;

	start_device();
	assert_int_equal(pci_resource_len(dev->pdev, MFHCA_BAR_MEMORY), 0);
	assert_int_equal(mfhca_mtt_from_buf(dev, &mtt, &buf), 0);
	assert_int_equal(spy_count(MFHCA_CMD_WRITE_MTT), 2);
	/* Three are left for the second, which gets an empty fourth. */
	assert_int_equal(spy.last.modifier, 4);
	box = spy_mailbox();
	assert_int_equal(box->entries[3], 0);
	for (u32 i = 0; i < 67; i++)
		assert_int_equal(translation(&mtt, i),
				 block.bus + i * PAGE_SIZE + MFHCA_MTT_PRESENT);
	mfhca_mtt_free(dev, &mtt);
}

static void a_translation_that_cannot_be_written_leaves_nothing(void **state)
{
	struct footprint before;

	spy_fail(MFHCA_CMD_WRITE_MTT, 1);
	assert_int_equal(probe(), -EIO);
	start_device();
	before = footprint();
	spy_fail(MFHCA_CMD_WRITE_MTT, 1);
	assert_refused(register_memory(self, self->pd, self->memory, RING_SIZE,
				       PAGE_SIZE, 0),
		       EIO);
	spy_fail(MFHCA_CMD_WRITE_MTT, 1);
	assert_refused(create_cq(NULL, 1, NULL), EIO);
	assert_footprint(before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(queues_take_no_icm_and_no_records),
		DEVICE_TEST(tables_that_do_not_fit_shrink_or_are_refused),
		DEVICE_TEST(a_process_s_ring_need_not_be_a_power_of_two),
		DEVICE_TEST(the_device_can_read_an_address_vector),
		VARIANT_TEST(hidden_memory_gets_its_translations_by_command,
			     "hidden-memory"),
		VARIANT_TEST(
			a_translation_that_cannot_be_written_leaves_nothing,
			"hidden-memory"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
