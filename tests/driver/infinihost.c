// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What Tavor and Arbel have alike: rings that lie in regions. */
#include "../support/driver/harness.h"

static int resize(struct ib_cq *cq, int cqe, struct ib_mr *ring)
{
	return move_cq(cq, cqe, (union request){ .resize.lkey = ring->lkey });
}

static struct ib_mr *ring_of(size_t size, u64 iova, int access)
{
	return made(register_memory(self, self->pd, self->memory, size, iova,
				    access));
}

static void another_process_s_pd_or_key_is_refused(void **state)
{
	struct process *other = process_open();
	union request mine = cq_request(self, 0), theirs = cq_request(other, 0),
		      mixed;
	union request for_srq = srq_request(self, 1);
	union request for_qp = qp_request(self, 1);
	struct ib_cq *cq = made(create_cq(self, 1, &mine));
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);

	spy_reset();
	for (int foreign = 1; foreign <= 3; foreign++) {
		mixed = cq_request(self, 1);
		mixed.cq.pdn = foreign & 1 ? theirs.cq.pdn : mine.cq.pdn;
		mixed.cq.lkey = foreign & 2 ? theirs.cq.lkey : mine.cq.lkey;
		assert_refused(create_cq(self, 1, &mixed), EINVAL);
	}
	for_srq.srq.lkey = theirs.cq.lkey;
	for_qp.qp.lkey = theirs.cq.lkey;
	assert_refused(create_srq(self, self->pd, &srq_init, &for_srq), EINVAL);
	assert_refused(create_qp(self, self->pd, &init, &for_qp), EINVAL);
	assert_int_equal(resize(cq, 100, other->ring), -EINVAL);

	/* Nor may a process aim its CQ at the kernel's event queue. */
	mixed.cq.pdn = dev->pd.number;
	mixed.cq.lkey = dev->eqs[dev->chip->command_eq].ring.mr->ib.lkey;
	assert_refused(create_cq(self, 1, &mixed), EINVAL);
	assert_int_equal(spy.count, 0);
	destroy_cq(cq);
	process_close(other);
}

static void the_region_must_hold_the_ring(void **state)
{
	const size_t size = 128 * sizeof(struct ih_cqe);
	union request request = cq_request(self, 0);
	struct ib_pd *other_pd = made(alloc_pd(self));
	struct ib_mr *unfit[] = {
		ring_of(size - 1, 0, IB_ACCESS_LOCAL_WRITE),
		ring_of(size, PAGE_SIZE, IB_ACCESS_LOCAL_WRITE),
		ring_of(size, 0, 0),
		made(register_memory(self, other_pd, self->memory, size, 0,
				     IB_ACCESS_LOCAL_WRITE)),
	};
	struct ib_mr *exact;

	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++) {
		request.cq.lkey = unfit[i]->lkey;
		assert_refused(create_cq(self, 127, &request), EINVAL);
		deregister(unfit[i]);
	}
	exact = ring_of(size, 0, IB_ACCESS_LOCAL_WRITE);
	request.cq.lkey = exact->lkey ^ 1; /* another generation */
	assert_refused(create_cq(self, 127, &request), EINVAL);
	request.cq.lkey = exact->lkey;
	destroy_cq(made(create_cq(self, 127, &request)));
	deregister(exact);
	dealloc_pd(other_pd);
}

static void a_region_keeps_its_key_while_a_ring_lies_in_it(void **state)
{
	struct ib_mr *small =
		ring_of(MFHCA_PAGE_SIZE, 0, IB_ACCESS_LOCAL_WRITE);
	struct ib_mr *large =
		ring_of(2 * MFHCA_PAGE_SIZE, 0, IB_ACCESS_LOCAL_WRITE);
	union request request = cq_request(self, 0);
	u32 keys = dev->mrs.zones.root.numbers.in_use;
	struct ib_cq *cq;

	request.cq.lkey = small->lkey;
	cq = made(create_cq(self, 127, &request));
	assert_int_equal(resize(cq, 128, small), -EINVAL);
	deregister(small);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys);
	assert_int_equal(resize(cq, 1,
				&(struct ib_mr){ .lkey = request.cq.lkey }),
			 -EINVAL);

	assert_int_equal(resize(cq, 128, large), 0);
	assert_int_equal(cq->cqe, 255);
	deregister(large);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys - 1);
	destroy_cq(cq);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys - 2);
}

static void capabilities_are_what_the_strides_hold(void **state)
{
	static const struct {
		enum ib_qp_type type;
		struct ib_qp_cap asked, given;
	} cases[] = {
		{ IB_QPT_RC, { 1, 1, 1, 1, 0 }, { 1, 1, 2, 3, 28 } },
		{ IB_QPT_RC, { 5, 0, 1, 0, 29 }, { 8, 0, 6, 3, 92 } },
		{ IB_QPT_UC, { 0, 17, 0, 4, 0 }, { 0, 32, 2, 7, 28 } },
		{ IB_QPT_UD, { 4, 4, 1, 1, 0 }, { 4, 4, 4, 3, 60 } },
		{ IB_QPT_UD, { 4, 4, 32, 32, 940 }, { 4, 4, 32, 32, 940 } },
		{ IB_QPT_RC, { 4, 4, 1, 1, 500 }, { 4, 4, 32, 3, 972 } },
	};
	union request request = qp_request(self, 0);
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ib_qp_cap given = cases[i].given;
		struct ib_qp_attr attr;
		struct ib_qp *qp;

		/* Tavor's rings need not be powers of two. */
		if (chip->pci_device == MFHCA_PCI_TAVOR) {
			given.max_send_wr = cases[i].asked.max_send_wr;
			given.max_recv_wr = cases[i].asked.max_recv_wr;
		}
		init = qp_init(cases[i].type, cq);
		init.cap = cases[i].asked;
		qp = made(create_qp(self, self->pd, &init, &request));
		assert_memory_equal(&init.cap, &given, sizeof(given));
		bring_to(qp, IB_QPS_INIT);
		assert_int_equal(dev->ib.ops.query_qp(qp, &attr, ~0, &init), 0);
		assert_memory_equal(&attr.cap, &given, sizeof(given));
		destroy_qp(qp);
	}

	/* This is larger than the process's region. */
	init.cap.max_send_wr = dev->ib.attrs.max_qp_wr;
	assert_refused(create_qp(self, self->pd, &init, &request), EINVAL);
	destroy_cq(cq);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(another_process_s_pd_or_key_is_refused),
		DEVICE_TEST(the_region_must_hold_the_ring),
		DEVICE_TEST(a_region_keeps_its_key_while_a_ring_lies_in_it),
		DEVICE_TEST(capabilities_are_what_the_strides_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
