// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each allocation, mapping and command fails in turn, and nothing leaks. */
#include "../support/driver/harness.h"

/* Creates something and, with the fault withdrawn, destroys it again. */
typedef int attempt_fn(struct process *process);

static long *countdown;
static bool fault_struck;
static struct ib_cq *cq;

static void withdraw_fault(void)
{
	fault_struck = !*countdown;
	*countdown = 0;
}

/* Destroying must allocate nothing. */
#define ATTEMPT(create, destroy)                                \
	({                                                      \
		typeof(create) object = (create);               \
		int err = IS_ERR(object) ? PTR_ERR(object) : 0; \
		withdraw_fault();                               \
		embedded_faults.no_memory = true;               \
		if (!err)                                       \
			destroy(object);                        \
		embedded_faults.no_memory = false;              \
		err;                                            \
	})

/* Arbel's doorbell pages would stay until the process closes its context. */
static void drop_kept_pages(struct process *process)
{
	if (process && dev->chip->close_uar)
		dev->chip->close_uar(dev,
				     &container_of(process->bundle.context,
						   struct mfhca_ucontext, ib)
					      ->uar);
}

static void sweep(attempt_fn *attempt, struct process *process)
{
	long *countdowns[] = { &embedded_faults.nth_allocation,
			       &embedded_faults.nth_mapping, &spy.fail_nth };
	struct footprint before = footprint();
	int failures = 0;

	for (size_t i = 0; i < ARRAY_SIZE(countdowns); i++) {
		countdown = countdowns[i];
		fault_struck = true;
		for (long n = 1; fault_struck; n++) {
			int err;

			*countdown = n;
			err = attempt(process);
			/* Only a large block has smaller ones to stand in. */
			if (!fault_struck || countdown != countdowns[0])
				assert_int_equal(!!err, fault_struck);
			assert_true(!err || err == -ENOMEM || err == -EIO);
			drop_kept_pages(process);
			assert_footprint(before);
			failures += !!err;
		}
	}
	assert_true(failures);
}

static int attempt_probe(struct process *unused)
{
	int err = probe();

	withdraw_fault();
	embedded_faults.no_memory = true;
	if (!err)
		remove_device();
	embedded_faults.no_memory = false;
	return err;
}

static int attempt_context(struct process *process)
{
	return ATTEMPT(alloc_context(process), dealloc_context);
}

/* Its translations span two chunks. */
static int attempt_region(struct process *process)
{
	return ATTEMPT(register_memory(process, process->pd, process->memory,
				       200 << 20, 0, 0),
		       deregister);
}

static int attempt_cq(struct process *process)
{
	union request request = cq_request(self, ARBEL_RECORDS_PER_PAGE);

	return ATTEMPT(create_cq(process, 1000, &request), destroy_cq);
}

static int attempt_srq(struct process *process)
{
	union request request = srq_request(self, ARBEL_RECORDS_PER_PAGE);
	struct ib_srq_init_attr init = { .attr = { 100, 1, 0 } };

	return ATTEMPT(create_srq(process, process ? process->pd : &dev->pd.ib,
				  &init, &request),
		       destroy_srq);
}

static struct ib_qp *qp_in_rts(struct process *process)
{
	union request request = qp_request(self, ARBEL_RECORDS_PER_PAGE);
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	struct ib_qp *qp = create_qp(
		process, process ? process->pd : &dev->pd.ib, &init, &request);
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY,
		[IB_QPS_RTS] = IB_QP_SQ_PSN,
	};
	struct ib_qp_attr attr = { .port_num = 1 };
	int err = 0;

	if (IS_ERR(qp))
		return qp;
	while (!err && attr.qp_state++ < IB_QPS_RTS)
		err = dev->ib.ops.modify_qp(
			qp, &attr, IB_QP_STATE | masks[attr.qp_state], NULL);
	if (!err)
		return qp;
	destroy_qp(qp);
	return ERR_PTR(err);
}

static int attempt_qp(struct process *process)
{
	return ATTEMPT(qp_in_rts(process), destroy_qp);
}

static int attempt_special_qp(struct process *unused)
{
	struct ib_qp_init_attr init = qp_init(IB_QPT_GSI, cq);
	int result;

	init.port_num = 1;
	result = mfhca_special_qps_enable(dev);
	if (result) {
		withdraw_fault();
		return result;
	}
	result = ATTEMPT(create_qp(NULL, &dev->pd.ib, &init, NULL), destroy_qp);
	mfhca_special_qps_disable(dev);
	return result;
}

#define destroy_mr(mr) mfhca_mr_destroy(dev, mr)

static int attempt_physical_region(struct process *unused)
{
	return ATTEMPT(mfhca_mr_physical(dev, &dev->pd, IB_ACCESS_LOCAL_WRITE),
		       destroy_mr);
}

/* Takes the numbers in a pool's reserved chunks, so the next needs new ones. */
static void sweep_in_new_chunks(attempt_fn *attempt, struct mfhca_pool *pool)
{
	const u32 count = MFHCA_ICM_CHUNK_SIZE / 32;
	u32 first;

	assert_int_equal(mfhca_numbers_get_range(&pool->zones.root.numbers,
						 count, 1, 0, &first),
			 0);
	sweep(attempt, self);
	if (pool != &dev->mrs)
		sweep(attempt, NULL);
	mfhca_numbers_put_range(&pool->zones.root.numbers, first, count);
}

static void probing_unwinds_from_every_step(void **state)
{
	remove_process_and_device();
	profile.mgms = 16;
	profile.completion_vectors = 2;
	sweep(attempt_probe, NULL);
}

static void probing_for_roce_unwinds_from_every_step(void **state)
{
	profile.mgms = 16;
	profile.completion_vectors = 1;
	sweep(attempt_probe, NULL);
}

/* On Tavor it takes memory. Elsewhere it needs nothing, and cannot fail. */
static void an_address_handle_fails_cleanly(void **state)
{
	struct mfhca_ah ah = { .ib = { .device = &dev->ib, .pd = self->pd } };
	struct footprint before = footprint();

	embedded_faults.no_memory = true;
	assert_int_equal(
		mfhca_ah_create(dev, &ah,
				&(struct rdma_ah_attr){ .port_num = 1 }),
		dev->chip->reads_address_vectors ? -ENOMEM : 0);
	assert_footprint(before);
}

static void a_context_unwinds_from_every_step(void **state)
{
	sweep(attempt_context, self);
}

static void a_region_unwinds_from_every_step(void **state)
{
	sweep_in_new_chunks(attempt_region, &dev->mrs);
	sweep_in_new_chunks(attempt_physical_region, &dev->mrs);
}

static void a_cq_unwinds_from_every_step(void **state)
{
	sweep_in_new_chunks(attempt_cq, &dev->cqs);
}

static void an_srq_unwinds_from_every_step(void **state)
{
	sweep_in_new_chunks(attempt_srq, &dev->srqs);
}

static void a_qp_unwinds_from_every_step(void **state)
{
	cq = made(create_cq(NULL, 1, NULL));
	sweep_in_new_chunks(attempt_qp, &dev->qps);
	sweep(attempt_special_qp, NULL);
	destroy_cq(cq);
}

static void a_reply_that_faults_undoes_the_create(void **state)
{
	union request for_cq = cq_request(self, 0);
	union request for_srq = srq_request(self, 0);
	struct ib_srq_init_attr init = { .attr.max_wr = 1 };
	struct footprint before = footprint();

	self->reply_faults = true;
	assert_refused(alloc_context(self), EFAULT);
	assert_refused(alloc_pd(self), EFAULT);
	assert_refused(create_cq(self, 1, &for_cq), EFAULT);
	assert_refused(create_srq(self, self->pd, &init, &for_srq), EFAULT);
	drop_kept_pages(self);
	assert_footprint(before);
}

static void a_queue_that_the_device_keeps_fails_the_device(void **state)
{
	size_t in_use;

	cq = made(create_cq(NULL, 1000, NULL));
	in_use = fabric_bytes_in_use(fabric);
	spy_fail(MFHCA_CMD_HW2SW_CQ, 1);
	destroy_cq(cq);
	assert_device_failed(state);
	assert_int_equal(fabric_bytes_in_use(fabric), in_use);
	assert_refused(create_cq(NULL, 1, NULL), EIO);
}

static int attempt_resize(struct process *process)
{
	union request request = cq_request(self, 0);
	long nth = *countdown;
	int err;

	*countdown = 0;
	cq = made(create_cq(self, 1, &request));
	*countdown = nth;
	err = move_cq(cq, 100, chip->resize_request(self));
	withdraw_fault();
	assert_int_equal(cq->cqe, err ? 1 : 127);
	destroy_cq(cq);
	return err;
}

static void a_failed_resize_keeps_the_old_ring(void **state)
{
	sweep(attempt_resize, self);
}

static int attempt_xrcd(struct process *process)
{
	return ATTEMPT(alloc_xrcd(), dealloc_xrcd);
}

static struct ib_xrcd *xrcd;

static int attempt_target(struct process *process)
{
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_XRC_TGT,
					.xrcd = xrcd };

	return ATTEMPT(create_qp(NULL, NULL, &init, NULL), destroy_qp);
}

static int attempt_window(struct process *process)
{
	return ATTEMPT(alloc_mw(self->pd, IB_MW_TYPE_2), dealloc_mw);
}

static int attempt_fast_region(struct process *process)
{
	return ATTEMPT(mfhca_mr_fast(dev, &dev->pd, 100), destroy_mr);
}

/* There and back, with translations that span two chunks. */
static int attempt_reregistration(struct process *process)
{
	struct mfhca_mr *mr = to_mfhca_mr(self->ring);
	const u64 start = (uintptr_t)self->memory;
	int err = mfhca_mr_reregister(dev, mr, IB_MR_REREG_TRANS, NULL, start,
				      200 << 20, 0, 0);

	withdraw_fault();
	assert_int_equal(mr->ib.length, err ? RING_SIZE : 200 << 20);
	if (!err)
		assert_int_equal(mfhca_mr_reregister(dev, mr, IB_MR_REREG_TRANS,
						     NULL, start, RING_SIZE, 0,
						     0),
				 0);
	return err;
}

static void connectx_s_objects_unwind_or_do_not_exist(void **state)
{
	struct mfhca_xrcd no_xrcd;
	struct mfhca_mw no_mw;

	if (!chip->extended) {
		assert_int_equal(mfhca_xrcd_alloc(dev, &no_xrcd), -EOPNOTSUPP);
		assert_int_equal(mfhca_mw_alloc(dev, &no_mw), -EOPNOTSUPP);
		assert_refused(mfhca_mr_fast(dev, &dev->pd, 1), EOPNOTSUPP);
		assert_int_equal(mfhca_mr_reregister(
					 dev, to_mfhca_mr(self->ring),
					 IB_MR_REREG_ACCESS, NULL, 0, 0, 0, 0),
				 -EOPNOTSUPP);
		return;
	}
	sweep_in_new_chunks(attempt_xrcd, &dev->cqs);
	sweep_in_new_chunks(attempt_window, &dev->mrs);
	sweep_in_new_chunks(attempt_fast_region, &dev->mrs);
	xrcd = made(alloc_xrcd());
	sweep_in_new_chunks(attempt_target, &dev->qps);
	dealloc_xrcd(xrcd);
	/* A failure to take the region back would fail the device. */
	spy.fail_opcode = MFHCA_CMD_SW2HW_MPT;
	sweep(attempt_reregistration, self);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(probing_unwinds_from_every_step),
		DEVICE_TEST(an_address_handle_fails_cleanly),
		DEVICE_TEST(a_context_unwinds_from_every_step),
		DEVICE_TEST(a_region_unwinds_from_every_step),
		DEVICE_TEST(a_cq_unwinds_from_every_step),
		DEVICE_TEST(an_srq_unwinds_from_every_step),
		DEVICE_TEST(a_qp_unwinds_from_every_step),
		DEVICE_TEST(a_reply_that_faults_undoes_the_create),
		DEVICE_TEST(a_queue_that_the_device_keeps_fails_the_device),
		DEVICE_TEST(a_failed_resize_keeps_the_old_ring),
		DEVICE_TEST(connectx_s_objects_unwind_or_do_not_exist),
	};
	const struct CMUnitTest roce[] = {
		cmocka_unit_test_setup_teardown(
			probing_for_roce_unwinds_from_every_step,
			set_up_ethernet, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) ||
	       (chosen_chip()->extended &&
		cmocka_run_group_tests(roce, NULL, NULL));
}
