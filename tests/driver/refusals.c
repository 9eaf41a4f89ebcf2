// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a refused verb says, and whether a correct program would hear it. */
#include <stdio.h>

#include "../support/driver/harness.h"

#define assert_said(expected_topic, ...)                     \
	do {                                                 \
		char line[sizeof(spy.said)];                 \
		snprintf(line, sizeof(line), __VA_ARGS__);   \
		assert_string_equal(spy.said, line);         \
		assert_int_equal(spy.topic, expected_topic); \
	} while (0)

static void a_size_is_named_with_its_limit(void **state)
{
	const struct ib_device_attr *limits = &dev->ib.attrs;
	struct ib_srq_init_attr srq = { .attr = { 1, 99, 0 } };
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);

	assert_string_equal(spy.said, "");
	assert_refused(create_cq(NULL, 0, NULL), EINVAL);
	assert_said(CARD_EXPLAIN,
		    "cannot size a CQ: cqe is 0, and must be at least 1");
	assert_refused(create_srq(NULL, &dev->pd.ib, &srq, NULL), EINVAL);
	assert_said(CARD_EXPLAIN,
		    "cannot create an SRQ: max_sge is 99, over the limit of %d",
		    limits->max_srq_sge);
	init.cap.max_recv_wr = 1000000;
	assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL);
	assert_said(
		CARD_EXPLAIN,
		"cannot create a QP: max_recv_wr is 1000000, over the limit of %d",
		limits->max_qp_wr);
	destroy_cq(cq);
}

static void what_libraries_probe_for_is_verbose(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);

	init.cap.max_inline_data = 4096;
	assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL);
	assert_said(
		CARD_VERBOSE,
		"cannot create a QP: max_inline_data is 4096, over the limit of %u",
		chip->max_inline);
	init = qp_init(IB_QPT_RAW_PACKET, cq);
	assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL), EOPNOTSUPP);
	assert_said(CARD_VERBOSE,
		    "cannot create a QP: the %s has none of type 8",
		    chip->hca_type);
	assert_refused(register_memory(self, self->pd, self->memory, 8, 0,
				       IB_ACCESS_ON_DEMAND),
		       EOPNOTSUPP);
	assert_int_equal(spy.topic, CARD_VERBOSE);
	destroy_cq(cq);
}

static void a_transition_names_its_qp_and_attribute(void **state)
{
	struct ib_cq *cq = made(create_cq(NULL, 1, NULL));
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	struct ib_qp *qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	union ib_gid gid = { .raw = { 0xff } };
	struct ib_qp_attr attr;
	int mask;

	bring_to(qp, IB_QPS_INIT);
	mask = attributes_for(qp, IB_QPS_RTR, &attr);
	attr.ah_attr.sl = 16;
	assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL), -EINVAL);
	assert_said(CARD_EXPLAIN,
		    "cannot modify QP %#x: sl is 16, over the limit of 15",
		    qp->qp_num);
	attr.max_dest_rd_atomic = 17;
	assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL), -EINVAL);
	assert_said(
		CARD_EXPLAIN,
		"cannot modify QP %#x: max_dest_rd_atomic is 17, over the limit of 16",
		qp->qp_num);
	assert_int_equal(dev->ib.ops.attach_mcast(qp, &gid, 0xc000), -EINVAL);
	assert_said(CARD_EXPLAIN,
		    "cannot attach QP %#x: only UD QPs take multicast",
		    qp->qp_num);
	destroy_qp(qp);
	destroy_cq(cq);
}

static void a_region_names_its_memory(void **state)
{
	assert_refused(register_memory(self, self->pd, (void *)16, 8, 16,
				       IB_ACCESS_LOCAL_WRITE),
		       EFAULT);
	assert_said(
		CARD_EXPLAIN,
		"cannot pin 8 bytes at 0x10: not all of them are mapped for writing");
	assert_refused(register_memory(self, self->pd, self->memory, 8, 1, 0),
		       EINVAL);
	assert_said(
		CARD_EXPLAIN,
		"cannot register %p as iova 0x1: their offsets in a page differ",
		self->memory);
	self->mm.limited = true;
	self->mm.lock_limit = 1;
	assert_refused(register_memory(self, self->pd, self->memory, 8, 0, 0),
		       ENOMEM);
	assert_non_null(strstr(spy.said, "ulimit -l"));
}

static void a_full_table_says_so(void **state)
{
	struct ib_cq *cq;

	remove_process_and_device();
	profile.cqs = 2;
	start_device();
	cq = made(create_cq(NULL, 1, NULL));
	assert_refused(create_cq(NULL, 1, NULL), ENOMEM);
	assert_said(CARD_EXPLAIN,
		    "cannot make another CQ: the device's table of 2 is full");
	destroy_cq(cq);
}

/* The second request is flushed, which is no news. */
static void an_error_cqe_is_dumped_for_debugging(void **state)
{
	struct ib_sge sge = { .length = 8, .lkey = 0xbad };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND,
				 .sg_list = &sge,
				 .num_sge = 1 };
	const struct ib_send_wr *bad;
	struct ib_wc wc = {};
	struct ib_qp_init_attr init;
	struct ib_cq *cq;
	struct ib_qp *qp;
	char start[64];

	/* Only with a MAD layer does the driver post and poll for the kernel.
	 */
	remove_process_and_device();
	profile.mad_qps = 1;
	start_device();
	cq = made(create_cq(NULL, 2, NULL));
	init = qp_init(IB_QPT_RC, cq);
	qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	bring_to(qp, IB_QPS_RTS);
	assert_int_equal(dev->ib.ops.post_send(qp, &wr, &bad), 0);
	assert_soon(wc.status || dev->ib.ops.poll_cq(cq, 1, &wc));
	assert_int_equal(wc.status, IB_WC_LOC_PROT_ERR);
	sprintf(start, "QP %#x has an error CQE: %08x ", qp->qp_num,
		qp->qp_num);
	assert_memory_equal(spy.said, start, strlen(start));
	assert_int_equal(spy.topic, CARD_VERBOSE);

	spy_reset();
	assert_int_equal(dev->ib.ops.post_send(qp, &wr, &bad), 0);
	assert_soon(wc.status == IB_WC_WR_FLUSH_ERR ||
		    dev->ib.ops.poll_cq(cq, 1, &wc));
	assert_int_equal(wc.status, IB_WC_WR_FLUSH_ERR);
	assert_string_equal(spy.said, "");
	destroy_qp(qp);
	destroy_cq(cq);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(a_size_is_named_with_its_limit),
		DEVICE_TEST(what_libraries_probe_for_is_verbose),
		DEVICE_TEST(a_transition_names_its_qp_and_attribute),
		DEVICE_TEST(a_region_names_its_memory),
		DEVICE_TEST(a_full_table_says_so),
		DEVICE_TEST(an_error_cqe_is_dumped_for_debugging),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
