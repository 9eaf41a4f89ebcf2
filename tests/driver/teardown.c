// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Each command fails in turn while one of everything is destroyed and the
 * driver removed. Every destroy succeeds, and the host has all its memory back.
 */
#include "../support/driver/harness.h"

static const union ib_gid group = { .raw = { 0xff, 1 } };

/* A process's, or the kernel's. */
struct queues {
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *connected, *member;
};

struct objects {
	struct queues user, kernel;
	struct ib_mr *mr;
	struct ib_qp *special;
	/* These are ConnectX's. */
	struct ib_xrcd *xrcd;
	struct ib_qp *target;
	struct ib_mw *window;
	struct mfhca_mr *fast;
};

static struct ib_qp *working_qp(struct process *process, struct ib_pd *pd,
				struct ib_qp_init_attr init, u32 records)
{
	union request request = qp_request(self, records);
	struct ib_qp *qp = made(create_qp(process, pd, &init, &request));

	bring_to(qp, IB_QPS_RTS);
	return qp;
}

static struct queues create_queues(struct process *process)
{
	struct ib_pd *pd = process ? process->pd : &dev->pd.ib;
	struct ib_srq_init_attr srq = { .attr = { 100, 1, 0 } };
	union request for_cq = cq_request(self, 0);
	union request for_srq = srq_request(self, ARBEL_RECORDS_PER_PAGE);
	struct queues queues = {
		.cq = made(create_cq(process, 1000, &for_cq)),
		.srq = made(create_srq(process, pd, &srq, &for_srq)),
	};

	queues.connected =
		working_qp(process, pd, qp_init(IB_QPT_RC, queues.cq), 1);
	queues.member = working_qp(process, pd, qp_init(IB_QPT_UD, queues.cq),
				   2 * ARBEL_RECORDS_PER_PAGE);
	assert_int_equal(dev->ib.ops.attach_mcast(queues.member, (void *)&group,
						  0xc000),
			 0);
	return queues;
}

static void destroy_queues(struct queues queues)
{
	assert_int_equal(dev->ib.ops.detach_mcast(queues.member, (void *)&group,
						  0xc000),
			 0);
	destroy_qp(queues.member);
	destroy_qp(queues.connected);
	destroy_srq(queues.srq);
	destroy_cq(queues.cq);
}

static struct objects create_objects(void)
{
	struct objects all = {
		.user = create_queues(self),
		.kernel = create_queues(NULL),
		/* Its translations have a chunk of their own. */
		.mr = made(register_memory(self, self->pd, self->memory,
					   200 << 20, 0, 0)),
	};
	struct ib_qp_init_attr init = qp_init(IB_QPT_GSI, all.kernel.cq);

	init.port_num = 1;
	assert_int_equal(mfhca_special_qps_enable(dev), 0);
	all.special = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	if (!chip->extended)
		return all;
	init = qp_init(IB_QPT_XRC_TGT, NULL);
	init.xrcd = all.xrcd = made(alloc_xrcd());
	all.target = made(create_qp(NULL, NULL, &init, NULL));
	all.window = made(alloc_mw(self->pd, IB_MW_TYPE_2));
	all.fast = made(mfhca_mr_fast(dev, &dev->pd, 100));
	return all;
}

static void destroy_objects(struct objects all)
{
	if (chip->extended) {
		assert_int_equal(mfhca_mr_destroy(dev, all.fast), 0);
		dealloc_mw(all.window);
		destroy_qp(all.target);
		dealloc_xrcd(all.xrcd);
	}
	destroy_qp(all.special);
	mfhca_special_qps_disable(dev);
	deregister(all.mr);
	destroy_queues(all.kernel);
	destroy_queues(all.user);
	process_close(self);
	self = NULL;
}

/* Returns false if there were fewer commands. */
static bool fail_command(long nth)
{
	struct objects all;
	void *failed = NULL;

	set_up_fabric(&failed);
	profile.mgms = 16;
	start_device();
	all = create_objects();

	spy_reset();
	spy_fail(0, nth);
	embedded_faults.no_memory = true;
	destroy_objects(all);
	assert_int_equal(mfhca_has_failed(dev), !spy.fail_nth);
	remove_device();
	if (!spy.fail_nth) {
		/* The device has been cut off, and hears no more. */
		assert_int_equal(spy.count, nth);
		failed = fabric;
	}
	tear_down(&failed);
	return failed;
}

static void teardown_goes_on_past_every_failed_command(void **state)
{
	long nth = 1;

	while (fail_command(nth))
		nth++;
	print_message("%ld commands\n", nth - 1);
	assert_true(nth > 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(teardown_goes_on_past_every_failed_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
