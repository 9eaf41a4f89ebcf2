// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What creating a queue checks, and the rest of the life of CQs and SRQs. */
#include "../support/driver/harness.h"

static void a_cq_rounds_up_to_a_power_of_two_less_the_spare(void **state)
{
	static const int sizes[][2] = {
		{ 1, 1 }, { 2, 3 },	  { 3, 3 },
		{ 4, 7 }, { 1000, 1023 }, { 1024, 2047 }
	};
	union request request = cq_request(self, 0);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ib_cq *cq = made(create_cq(self, sizes[i][0], &request));

		assert_int_equal(cq->cqe, sizes[i][1]);
		assert_int_equal(self->reply.number, spy.last.modifier);
		destroy_cq(cq);
	}
	assert_refused(create_cq(self, 0, &request), EINVAL);
	assert_refused(create_cq(self, dev->ib.attrs.max_cqe + 1, &request),
		       EINVAL);
	assert_refused(create_cq(self, U32_MAX, &request), EINVAL);
}

static void unknown_cq_options_and_short_requests_are_refused(void **state)
{
	union request request = cq_request(self, 0);
	struct ib_cq_init_attr flagged = { .cqe = 1,
					   .flags = chip->extended ? 2 : 1 };
	struct ib_cq_init_attr far = {
		.cqe = 1, .comp_vector = dev->ib.num_comp_vectors
	};
	struct ib_cq_init_attr good = { .cqe = 1 };
	struct mfhca_cq cq = { .ib.device = &dev->ib };

	call_from(self, &request, sizeof(request));
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &flagged, &self->bundle),
			 -EOPNOTSUPP);
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &far, &self->bundle),
			 -EINVAL);
	call_from(self, &request, sizeof(request.cx_cq) - 1);
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &good, &self->bundle),
			 -EINVAL);
	call_from(self, &request, sizeof(request))->outlen = 4;
	assert_int_equal(dev->ib.ops.create_cq(&cq.ib, &good, &self->bundle),
			 -EINVAL);
}

/* Only Arbel's records carry a tag, which the process has to write. */
static void set_record(struct mfhca_queue *queue, u32 index,
		       enum arbel_record_type type, u32 counter)
{
	struct arbel_record *record = (void *)self->records;

	if (chip->pci_device == MFHCA_PCI_ARBEL) {
		record += index;
		record->tag =
			cpu_to_be32(queue->object.number << 8 | type << 5);
	}
	record->counter = cpu_to_be32(counter);
}

static void shrinking_below_the_pending_count_gives_einval(void **state)
{
	union request request = cq_request(self, 0),
		      ring = chip->resize_request(self);
	struct ib_cq *cq = made(create_cq(self, 15, &request));
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	struct ib_qp *qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	char *fifth = self->memory + 4 * dev->limits.cqe_size;

	if (!chip->extended)
		((struct ih_cqe *)fifth)->owner = IH_CQE_DEVICE_OWNS;
	set_record(&to_mfhca_cq(cq)->queue, request.cq.set_db_index,
		   ARBEL_RECORD_CQ_CONSUMER, 0);
	flush_receives(qp, 5);
	assert_soon(chip->opcode_in(fifth) >= 0);

	assert_int_equal(move_cq(cq, 3, ring), -EINVAL);
	assert_non_null(strstr(spy.said, "holds more than 3 completions"));
	assert_int_equal(cq->cqe, 15);
	assert_int_equal(move_cq(cq, 0, ring), -EINVAL);
	assert_int_equal(move_cq(cq, -1, ring), -EINVAL);
	assert_int_equal(move_cq(cq, 5, ring), 0);
	assert_int_equal(cq->cqe, 7);

	destroy_qp(qp);
	destroy_cq(cq);
}

static void an_srq_keeps_one_wqe_spare_and_reports_its_limit(void **state)
{
	/* Tavor's ring need not be a power of two. */
	const u32 capacity = dev->chip->records ? 31 : 16;
	union request request = srq_request(self, 0);
	struct ib_srq_init_attr init = { .attr = { .max_wr = 16,
						   .max_sge = 2 } };
	struct ib_srq *srq = made(create_srq(self, self->pd, &init, &request));
	struct ib_srq_attr attr = { .srq_limit = capacity + 1 };

	assert_int_equal(init.attr.max_wr, capacity);
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr, IB_SRQ_LIMIT, NULL),
			 -EINVAL);
	attr.srq_limit = 5;
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr,
						IB_SRQ_LIMIT | IB_SRQ_MAX_WR,
						NULL),
			 -EINVAL);

	/* With fewer posted than the limit, the event would disarm it. */
	set_record(&to_mfhca_srq(srq)->queue, request.srq.db_index,
		   ARBEL_RECORD_SRQ, 10);
	assert_int_equal(dev->ib.ops.modify_srq(srq, &attr, IB_SRQ_LIMIT, NULL),
			 0);
	memset(&attr, 0xff, sizeof(attr));
	assert_int_equal(dev->ib.ops.query_srq(srq, &attr), 0);
	assert_int_equal(attr.srq_limit, 5);
	assert_int_equal(attr.max_wr, capacity);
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
	assert_refused(create_srq(NULL, pd, &largest, NULL),
		       chip->extended ? EINVAL : EOPNOTSUPP);
	dealloc_pd(pd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_cq_rounds_up_to_a_power_of_two_less_the_spare),
		DEVICE_TEST(unknown_cq_options_and_short_requests_are_refused),
		DEVICE_TEST(shrinking_below_the_pending_count_gives_einval),
		DEVICE_TEST(an_srq_keeps_one_wqe_spare_and_reports_its_limit),
		DEVICE_TEST(the_largest_advertised_queues_exist_and_no_larger),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
