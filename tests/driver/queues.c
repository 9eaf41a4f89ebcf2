// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What creating a queue checks, and the rest of the life of CQs and SRQs. */
#include <mfhca/hw/ih_context.h>

#include "harness.h"

static int resize(struct ib_cq *cq, int cqe, struct ib_mr *ring)
{
	struct mthca_resize_cq request = { .lkey = ring->lkey };

	return dev->ib.ops.resize_cq(
		cq, cqe, call_from(self, &request, sizeof(request)));
}

static struct ib_mr *ring_of(size_t size, u64 iova, int access)
{
	return made(register_memory(self, self->pd, self->memory, size, iova,
				    access));
}

static void a_cq_rounds_up_to_a_power_of_two_less_the_spare(void **state)
{
	static const int sizes[][2] = {
		{ 1, 1 }, { 2, 3 },	  { 3, 3 },
		{ 4, 7 }, { 1000, 1023 }, { 1024, 2047 }
	};
	struct mthca_create_cq request = cq_request(self, 0);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ib_cq *cq = made(create_cq(self, sizes[i][0], &request));

		assert_int_equal(cq->cqe, sizes[i][1]);
		assert_int_equal(self->reply.cq.cqn, spy.last.modifier);
		destroy_cq(cq);
	}
	assert_refused(create_cq(self, 0, &request), EINVAL);
	assert_refused(create_cq(self, dev->ib.attrs.max_cqe + 1, &request),
		       EINVAL);
	assert_refused(create_cq(self, U32_MAX, &request), EINVAL);
}

static void unknown_cq_options_and_short_requests_are_refused(void **state)
{
	struct mthca_create_cq request = cq_request(self, 0);
	struct ib_cq_init_attr flagged = { .cqe = 1, .flags = 1 };
	struct ib_cq_init_attr far = { .cqe = 1, .comp_vector = 1 };
	struct ib_cq_init_attr good = { .cqe = 1 };
	struct mfhca_cq cq = { .ib.device = &dev->ib };

	call_from(self, &request, sizeof(request));
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &flagged, &self->bundle),
			 -EOPNOTSUPP);
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &far, &self->bundle),
			 -EINVAL);
	call_from(self, &request, sizeof(request) - 1);
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &good, &self->bundle),
			 -EINVAL);
	call_from(self, &request, sizeof(request))->outlen = 4;
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &good, &self->bundle),
			 -EINVAL);
}

static void another_process_s_pd_or_key_is_refused(void **state)
{
	struct process *other = process_open();
	struct mthca_create_cq mine = cq_request(self, 0),
			       theirs = cq_request(other, 0), mixed;
	struct mthca_create_srq for_srq = srq_request(self, 1);
	struct mthca_create_qp for_qp = qp_request(self, 1);
	struct ib_cq *cq = made(create_cq(self, 1, &mine));
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);

	spy_reset();
	for (int foreign = 1; foreign <= 3; foreign++) {
		mixed = cq_request(self, 1);
		mixed.pdn = foreign & 1 ? theirs.pdn : mine.pdn;
		mixed.lkey = foreign & 2 ? theirs.lkey : mine.lkey;
		assert_refused(create_cq(self, 1, &mixed), EINVAL);
	}
	for_srq.lkey = theirs.lkey;
	for_qp.lkey = theirs.lkey;
	assert_refused(create_srq(self, self->pd, &srq_init, &for_srq), EINVAL);
	assert_refused(create_qp(self, self->pd, &init, &for_qp), EINVAL);
	assert_int_equal(resize(cq, 100, other->ring), -EINVAL);

	/* Nor may a process aim its CQ at the kernel's event queue. */
	mixed.pdn = dev->pd.number;
	mixed.lkey = dev->eqs[dev->chip->command_eq].ring.mr->ib.lkey;
	assert_refused(create_cq(self, 1, &mixed), EINVAL);
	assert_int_equal(spy.count, 0);
	destroy_cq(cq);
	process_close(other);
}

static void the_region_must_hold_the_ring(void **state)
{
	const size_t size = 128 * sizeof(struct ih_cqe);
	struct mthca_create_cq request = cq_request(self, 0);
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
		request.lkey = unfit[i]->lkey;
		assert_refused(create_cq(self, 127, &request), EINVAL);
		deregister(unfit[i]);
	}
	exact = ring_of(size, 0, IB_ACCESS_LOCAL_WRITE);
	request.lkey = exact->lkey ^ 1; /* another generation */
	assert_refused(create_cq(self, 127, &request), EINVAL);
	request.lkey = exact->lkey;
	destroy_cq(made(create_cq(self, 127, &request)));
	deregister(exact);
	dealloc_pd(other_pd);
}

static void a_region_keeps_its_key_while_a_ring_lies_in_it(void **state)
{
	struct ib_mr *small = ring_of(PAGE_SIZE, 0, IB_ACCESS_LOCAL_WRITE);
	struct ib_mr *large = ring_of(2 * PAGE_SIZE, 0, IB_ACCESS_LOCAL_WRITE);
	struct mthca_create_cq request = cq_request(self, 0);
	u32 keys = dev->mrs.zones.root.numbers.in_use;
	struct ib_cq *cq;

	request.lkey = small->lkey;
	cq = made(create_cq(self, 127, &request));
	assert_int_equal(resize(cq, 128, small), -EINVAL);
	deregister(small);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys);
	assert_int_equal(resize(cq, 1, &(struct ib_mr){ .lkey = request.lkey }),
			 -EINVAL);

	assert_int_equal(resize(cq, 128, large), 0);
	assert_int_equal(cq->cqe, 255);
	deregister(large);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys - 1);
	destroy_cq(cq);
	assert_int_equal(dev->mrs.zones.root.numbers.in_use, keys - 2);
}

static void shrinking_below_the_pending_count_gives_einval(void **state)
{
	struct mthca_create_cq request = cq_request(self, 0);
	struct ib_cq *cq = made(create_cq(self, 15, &request));
	struct ib_mr *ring = ring_of(PAGE_SIZE, 0, IB_ACCESS_LOCAL_WRITE);
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	struct ib_pd *pd = made(alloc_pd(NULL));
	struct ib_qp *qp = made(create_qp(NULL, pd, &init, NULL));
	struct arbel_record *consumer =
		(struct arbel_record *)self->records + request.set_db_index;
	const struct ih_cqe *fifth = (struct ih_cqe *)self->memory + 4;

	consumer->tag = cpu_to_be32(self->reply.cq.cqn << 8 |
				    ARBEL_RECORD_CQ_CONSUMER << 5);
	flush_receives(qp, 5);
	assert_soon(READ_ONCE(fifth->opcode) == IH_CQE_RECEIVE_ERROR);

	assert_int_equal(resize(cq, 3, ring), -EINVAL);
	assert_int_equal(cq->cqe, 15);
	assert_int_equal(resize(cq, 0, ring), -EINVAL);
	assert_int_equal(resize(cq, -1, ring), -EINVAL);
	assert_int_equal(resize(cq, 5, ring), 0);
	assert_int_equal(cq->cqe, 7);

	destroy_qp(qp);
	dealloc_pd(pd);
	destroy_cq(cq);
	deregister(ring);
}

static void an_srq_keeps_one_wqe_spare_and_reports_its_limit(void **state)
{
	struct mthca_create_srq request = srq_request(self, 0);
	struct ib_srq_init_attr init = { .attr = { .max_wr = 16,
						   .max_sge = 2 } };
	struct ib_srq *srq = made(create_srq(self, self->pd, &init, &request));
	struct arbel_record *record =
		(struct arbel_record *)self->records + request.db_index;
	struct ib_srq_attr attr = { .srq_limit = 32 };

	assert_int_equal(init.attr.max_wr, 31);
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr, IB_SRQ_LIMIT, NULL),
			 -EINVAL);
	attr.srq_limit = 5;
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr,
						IB_SRQ_LIMIT | IB_SRQ_MAX_WR,
						NULL),
			 -EINVAL);

	/* With fewer posted than the limit, the event would disarm it. */
	record->tag =
		cpu_to_be32(self->reply.srq.srqn << 8 | ARBEL_RECORD_SRQ << 5);
	record->counter = cpu_to_be32(10);
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr, IB_SRQ_LIMIT, NULL),
			 0);
	memset(&attr, 0xff, sizeof(attr));
	assert_int_equal(dev->ib.ops.query_srq(srq, &attr), 0);
	assert_int_equal(attr.srq_limit, 5);
	assert_int_equal(attr.max_wr, 31);
	assert_int_equal(attr.max_sge, 2);
	destroy_srq(srq);
}

static void the_largest_advertised_queues_exist_and_no_larger(void **state)
{
	const struct ib_device_attr *limits = &dev->ib.attrs;
	struct ib_srq_init_attr largest = {
		.attr = { limits->max_srq_wr, limits->max_srq_sge, 0 }
	};
	struct ib_srq_init_attr unfit[] = {
		{ .attr = { limits->max_srq_wr + 1, 1, 0 } },
		{ .attr = { 1, limits->max_srq_sge + 1, 0 } },
		{ .attr = { U32_MAX, 1, 0 } },
		{ .attr = { 0, 1, 0 } },
	};
	struct ib_cq *cq = made(create_cq(NULL, limits->max_cqe, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	struct ib_pd *pd = made(alloc_pd(NULL));
	struct ib_qp *qp;

	init.cap = (struct ib_qp_cap){ limits->max_qp_wr, limits->max_qp_wr,
				       limits->max_send_sge,
				       limits->max_recv_sge, 0 };
	qp = made(create_qp(NULL, pd, &init, NULL));
	bring_to(qp, IB_QPS_RTS);
	destroy_qp(qp);
	destroy_cq(cq);

	destroy_srq(made(create_srq(NULL, pd, &largest, NULL)));
	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		assert_refused(create_srq(NULL, pd, &unfit[i], NULL), EINVAL);
	largest.srq_type = IB_SRQT_XRC;
	assert_refused(create_srq(NULL, pd, &largest, NULL), EOPNOTSUPP);
	dealloc_pd(pd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_cq_rounds_up_to_a_power_of_two_less_the_spare),
		DEVICE_TEST(unknown_cq_options_and_short_requests_are_refused),
		DEVICE_TEST(another_process_s_pd_or_key_is_refused),
		DEVICE_TEST(the_region_must_hold_the_ring),
		DEVICE_TEST(a_region_keeps_its_key_while_a_ring_lies_in_it),
		DEVICE_TEST(shrinking_below_the_pending_count_gives_einval),
		DEVICE_TEST(an_srq_keeps_one_wqe_spare_and_reports_its_limit),
		DEVICE_TEST(the_largest_advertised_queues_exist_and_no_larger),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
