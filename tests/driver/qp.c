// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Queue pairs: capabilities, transitions, addresses, and one real WRITE. */
#include <mfhca/hw/context.h>

#include "../support/driver/harness.h"

static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
static struct ib_cq *cq;

static struct ib_qp *open_qp(enum ib_qp_type type, enum ib_qp_state state)
{
	struct ib_qp_init_attr init;
	struct ib_qp *qp;

	cq = made(create_cq(NULL, 63, NULL));
	init = qp_init(type, cq);
	qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	bring_to(qp, state);
	return qp;
}

static void close_qp(struct ib_qp *qp)
{
	destroy_qp(qp);
	destroy_cq(cq);
}

static int modify(struct ib_qp *qp, struct ib_qp_attr *attr, int mask)
{
	return dev->ib.ops.modify_qp(qp, attr, mask, NULL);
}

static struct ib_qp_attr query(struct ib_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	memset(&attr, 0xff, sizeof(attr));
	assert_int_equal(dev->ib.ops.query_qp(qp, &attr, ~0, &init), 0);
	return attr;
}

static void impossible_qps_are_refused(void **state)
{
	const u32 wqes = dev->ib.attrs.max_qp_wr,
		  sges = dev->ib.attrs.max_send_sge;
	const struct ib_qp_cap caps[] = {
		{ wqes + 1, 1, 1, 1, 0 },
		{ 1, wqes + 1, 1, 1, 0 },
		{ 1, 1, sges + 1, 1, 0 },
		{ 1, 1, 1, sges + 1, 0 },
		{ 1, 1, 1, 1, chip->max_inline + 1 },
		{ 1, 1, 1, 1, U32_MAX },
	};
	union request request = qp_request(self, 0);
	struct ib_qp_init_attr init;

	cq = made(create_cq(NULL, 1, NULL));
	init = qp_init(IB_QPT_UD, cq);
	for (size_t i = 0; i < ARRAY_SIZE(caps); i++) {
		init.cap = caps[i];
		assert_refused(create_qp(self, self->pd, &init, &request),
			       EINVAL);
		assert_memory_equal(&init.cap, &caps[i], sizeof(init.cap));
	}
	init.cap = (struct ib_qp_cap){ 1, 1, 1, 1, chip->max_inline };
	destroy_qp(made(create_qp(NULL, &dev->pd.ib, &init, NULL)));
	init = qp_init(IB_QPT_XRC_INI, NULL);
	assert_refused(create_qp(self, self->pd, &init, &request),
		       chip->extended ? EINVAL : EOPNOTSUPP);
	init = qp_init(IB_QPT_RAW_PACKET, cq);
	assert_refused(create_qp(self, self->pd, &init, &request), EOPNOTSUPP);
	init = qp_init(IB_QPT_RC, cq);
	init.create_flags = 1;
	assert_refused(create_qp(self, self->pd, &init, &request), EOPNOTSUPP);
	init = qp_init(IB_QPT_RC, NULL);
	assert_refused(create_qp(self, self->pd, &init, &request), EINVAL);
	destroy_cq(cq);
}

static void every_transport_walks_the_state_machine(void **state)
{
	static const enum ib_qp_state walk[] = {
		IB_QPS_RTS, IB_QPS_SQD, IB_QPS_SQD,   IB_QPS_RTS,
		IB_QPS_ERR, IB_QPS_ERR, IB_QPS_RESET, IB_QPS_RESET,
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp *qp = open_qp(types[i], IB_QPS_RTS);

		for (size_t step = 0; step < ARRAY_SIZE(walk); step++) {
			assert_int_equal(set_state(qp, walk[step]), 0);
			assert_int_equal(query(qp).qp_state, walk[step]);
		}
		bring_to(qp, IB_QPS_INIT);
		assert_int_equal(set_state(qp, IB_QPS_INIT), 0);
		close_qp(qp);
	}
}

static void a_transition_needs_its_attributes_and_takes_no_others(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp *qp = open_qp(types[i], IB_QPS_RESET);
		struct ib_qp_attr attr;

		assert_int_equal(set_state(qp, IB_QPS_ERR), -EINVAL);
		for (enum ib_qp_state to = IB_QPS_INIT; to <= IB_QPS_RTS;
		     to++) {
			int mask = attributes_for(qp, to, &attr);

			spy_reset();
			for (int bit = IB_QP_CUR_STATE; bit <= IB_QP_DEST_QPN;
			     bit <<= 1)
				if (mask & bit)
					assert_int_equal(modify(qp, &attr,
								mask & ~bit),
							 -EINVAL);
			assert_int_equal(modify(qp, &attr, mask | IB_QP_CAP),
					 -EINVAL);
			assert_int_equal(modify(qp, &attr,
						mask | IB_QP_RATE_LIMIT),
					 -EOPNOTSUPP);
			assert_int_equal(set_state(qp, IB_QPS_SQD), -EINVAL);
			assert_int_equal(set_state(qp, 200), -EINVAL);
			assert_int_equal(spy.count, 0);
			assert_int_equal(modify(qp, &attr, mask), 0);
		}
		close_qp(qp);
	}
}

#define assert_bad_value(to, member, value)                           \
	do {                                                          \
		struct ib_qp_attr attr;                               \
		int mask = attributes_for(qp, to, &attr);             \
		attr.ah_attr.ah_flags = IB_AH_GRH;                    \
		attr.member = value;                                  \
		assert_int_equal(modify(qp, &attr, mask), -EINVAL);   \
		assert_int_equal(spy.last.opcode, MFHCA_CMD_MAD_IFC); \
	} while (0)

static void values_that_a_field_cannot_hold_never_reach_the_card(void **state)
{
	struct ib_qp *qp = open_qp(IB_QPT_RC, IB_QPS_RESET);

	assert_bad_value(IB_QPS_INIT, port_num, 0);
	assert_bad_value(IB_QPS_INIT, port_num, 3);
	assert_bad_value(IB_QPS_INIT, pkey_index, 64);

	bring_to(qp, IB_QPS_INIT);
	assert_bad_value(IB_QPS_RTR, path_mtu, 0);
	assert_bad_value(IB_QPS_RTR, path_mtu, chip->mtu + 1);
	assert_bad_value(IB_QPS_RTR, dest_qp_num, 1 << 24);
	assert_bad_value(IB_QPS_RTR, min_rnr_timer, 32);
	assert_bad_value(IB_QPS_RTR, max_dest_rd_atomic, 17);
	assert_bad_value(IB_QPS_RTR, ah_attr.sl, 16);
	assert_bad_value(IB_QPS_RTR, ah_attr.ib.src_path_bits, 128);
	assert_bad_value(IB_QPS_RTR, ah_attr.grh.sgid_index, 32);

	assert_int_equal(set_state(qp, IB_QPS_RESET), 0);
	bring_to(qp, IB_QPS_RTR);
	assert_bad_value(IB_QPS_RTS, timeout, 32);
	assert_bad_value(IB_QPS_RTS, retry_cnt, 8);
	assert_bad_value(IB_QPS_RTS, rnr_retry, 8);
	assert_bad_value(IB_QPS_RTS, max_rd_atomic, 17);
	close_qp(qp);
}

static const struct rdma_ah_attr far_away = {
	.type = RDMA_AH_ATTR_TYPE_IB,
	.port_num = 1,
	.ah_flags = IB_AH_GRH,
	.sl = 15,
	.static_rate = IB_RATE_2_5_GBPS,
	.ib = { .dlid = 0xbeef, .src_path_bits = 127 },
	.grh = { .dgid.raw = { 0xfe, 0x80, [15] = 9 },
		 .flow_label = 0xfffff,
		 .sgid_index = 31,
		 .hop_limit = 200,
		 .traffic_class = 0xab },
};

static void a_query_returns_what_was_set(void **state)
{
	struct ib_qp *qp = open_qp(IB_QPT_RC, IB_QPS_INIT);
	struct ib_qp_attr set, got;

	for (enum ib_qp_state to = IB_QPS_RTR; to <= IB_QPS_RTS; to++) {
		int mask = attributes_for(qp, to, &set);

		set.ah_attr = far_away;
		set.sq_psn = 0xff123456;
		set.rq_psn = 0xff654321;
		assert_int_equal(modify(qp, &set, mask), 0);
	}
	got = query(qp);
	assert_int_equal(got.sq_psn, 0x123456);
	assert_int_equal(got.rq_psn, 0x654321);
	assert_memory_equal(&got.ah_attr, &far_away, sizeof(far_away));
	assert_int_equal(got.cur_qp_state, IB_QPS_RTS);
	assert_int_equal(got.port_num, set.port_num);
	assert_int_equal(got.path_mtu, set.path_mtu);
	assert_int_equal(got.dest_qp_num, set.dest_qp_num);
	assert_int_equal(got.qp_access_flags, set.qp_access_flags);
	assert_int_equal(got.max_rd_atomic, set.max_rd_atomic);
	assert_int_equal(got.max_dest_rd_atomic, set.max_dest_rd_atomic);
	assert_int_equal(got.min_rnr_timer, set.min_rnr_timer);
	assert_int_equal(got.timeout, set.timeout);
	assert_int_equal(got.retry_cnt, set.retry_cnt);
	assert_int_equal(got.rnr_retry, set.rnr_retry);
	close_qp(qp);
}

static void reads_are_allowed_only_with_resources_to_serve_them(void **state)
{
	for (u8 depth = 0; depth < 2; depth++) {
		struct ib_qp *qp = open_qp(IB_QPT_RC, IB_QPS_INIT);
		const struct mfhca_qp_mailbox *box;
		struct ib_qp_attr attr;
		int mask = attributes_for(qp, IB_QPS_RTR, &attr);

		attr.max_dest_rd_atomic = depth;
		assert_int_equal(modify(qp, &attr, mask), 0);
		box = spy_mailbox();
		assert_true(be32_to_cpu(box->options) & MFHCA_OPT_REMOTE_READ);
		assert_int_equal(
			MFHCA_GET(&box->context, MFHCA_QPC_REMOTE_READ), depth);
		assert_int_equal(
			MFHCA_GET(&box->context, MFHCA_QPC_REMOTE_WRITE), 1);
		close_qp(qp);
	}
}

static void an_address_handle_returns_what_was_set(void **state)
{
	struct mfhca_ah ah = { .ib = { .device = &dev->ib, .pd = self->pd } };
	struct rdma_ah_attr set = far_away, got;
	struct rdma_ah_init_attr init = { .ah_attr = &set };

	set.port_num = 2;
	assert_int_equal(dev->ib.ops.create_ah(&ah.ib, &init, NULL), 0);
	assert_int_equal(MFHCA_GET(&ah.av, MFHCA_AV_GID_INDEX),
			 (chip->extended ? 0 : IH_GIDS_PER_PORT) + 31);
	assert_int_equal(MFHCA_GET(&ah.av, MFHCA_AV_DLID), 0xbeef);
	assert_int_equal(MFHCA_GET(&ah.av, MFHCA_AV_FLOW_LABEL), 0xfffff);
	assert_int_equal(dev->ib.ops.query_ah(&ah.ib, &got), 0);
	assert_memory_equal(&got, &set, sizeof(set));
	assert_int_equal(dev->ib.ops.destroy_ah(&ah.ib, 0), 0);

	set.port_num = 3;
	assert_int_equal(dev->ib.ops.create_ah(&ah.ib, &init, NULL), -EINVAL);
}

static struct mfhca_mr *region_of(struct mfhca_buf *buf, size_t size,
				  u32 access)
{
	assert_int_equal(mfhca_buf_alloc(dev, buf, size), 0);
	return made(mfhca_mr_from_buf(dev, &dev->pd, buf, size, access));
}

static void write_between_buffers(size_t size)
{
	struct ib_qp *qp = open_qp(IB_QPT_RC, IB_QPS_RTS);
	const void *cqe = mfhca_buf_at(&to_mfhca_cq(cq)->queue.ring.buf, 0);
	struct mfhca_buf from, to;
	struct mfhca_mr *source = region_of(&from, size, 0);
	struct mfhca_mr *target =
		region_of(&to, size,
			  MFHCA_ACCESS_LOCAL_WRITE | MFHCA_ACCESS_REMOTE_WRITE);

	for (size_t i = 0; i < size; i++)
		*(u8 *)mfhca_buf_at(&from, i) = pick(256);

	assert_int_equal(chip->opcode_in(cqe), -1);
	post_write(qp, source->ib.lkey, target->ib.rkey, size);
	assert_soon(chip->opcode_in(cqe) >= 0);
	assert_int_equal(chip->opcode_in(cqe), MFHCA_WQE_WRITE);
	for (size_t i = 0; i < size; i += PAGE_SIZE)
		assert_memory_equal(mfhca_buf_at(&to, i),
				    mfhca_buf_at(&from, i), PAGE_SIZE);

	assert_int_equal(mfhca_mr_destroy(dev, source), 0);
	assert_int_equal(mfhca_mr_destroy(dev, target), 0);
	mfhca_buf_free(dev, &from);
	mfhca_buf_free(dev, &to);
	close_qp(qp);
}

/* The first has one large page, and the second several small ones. */
static void a_kernel_qp_moves_data(void **state)
{
	write_between_buffers(4 * PAGE_SIZE);
	write_between_buffers(9 * PAGE_SIZE);
}

static void each_port_has_one_qp0_and_one_qp1_for_the_kernel(void **state)
{
	union request request = qp_request(self, 0);
	struct ib_qp_init_attr init;

	cq = made(create_cq(NULL, 1, NULL));
	assert_int_equal(mfhca_special_qps_enable(dev), 0);
	for (u32 i = 0; i < MFHCA_SPECIAL_QPS; i++) {
		struct ib_qp *qp;

		init = qp_init(i < 2 ? IB_QPT_SMI : IB_QPT_GSI, cq);
		init.port_num = 1 + i % 2;
		assert_refused(create_qp(self, self->pd, &init, &request),
			       EOPNOTSUPP);
		qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
		assert_int_equal(qp->qp_num, i / 2);
		assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL),
			       EBUSY);
		assert_ptr_equal(
			mfhca_object_find(&dev->qps,
					  mfhca_first_special_qp(dev) + i),
			&to_mfhca_qp(qp)->queue.object);
		destroy_qp(qp);
	}
	mfhca_special_qps_disable(dev);
	init.port_num = 3;
	assert_refused(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL);
	destroy_cq(cq);
}

static void an_alternate_path_is_checked_and_kept_or_unknown(void **state)
{
	const int mask = IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE;
	struct ib_qp *qp = open_qp(IB_QPT_RC, IB_QPS_RTS);
	struct ib_qp_attr good = {
		.path_mig_state = IB_MIG_REARM,
		.alt_ah_attr = far_away,
		.alt_port_num = 2,
		.alt_pkey_index = 5,
		.alt_timeout = 31,
	};
	struct ib_qp_attr got = {}, bad[] = { good, good, good, good, good };

	assert_int_equal(modify(qp, &got, IB_QP_PATH_MIG_STATE), 0);
	if (!chip->extended) {
		assert_int_equal(modify(qp, &good, IB_QP_ALT_PATH),
				 -EOPNOTSUPP);
		assert_int_equal(modify(qp, &good, IB_QP_PATH_MIG_STATE),
				 -EOPNOTSUPP);
		close_qp(qp);
		return;
	}
	bad[0].alt_port_num = 0;
	bad[1].alt_pkey_index = 64;
	bad[2].alt_timeout = 32;
	bad[3].alt_ah_attr.sl = 16;
	bad[4].path_mig_state = IB_MIG_ARMED + 1;
	spy_reset();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(modify(qp, &bad[i], mask), -EINVAL);
	assert_int_equal(spy.count, 0);

	good.alt_ah_attr.port_num = 2;
	assert_int_equal(modify(qp, &good, mask), 0);
	got = query(qp);
	assert_memory_equal(&got.alt_ah_attr, &good.alt_ah_attr,
			    sizeof(got.alt_ah_attr));
	assert_int_equal(got.alt_port_num, 2);
	assert_int_equal(got.alt_pkey_index, 5);
	assert_int_equal(got.alt_timeout, 31);
	assert_int_not_equal(got.path_mig_state, IB_MIG_MIGRATED);
	assert_int_equal(got.port_num, 1);
	close_qp(qp);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(impossible_qps_are_refused),
		DEVICE_TEST(every_transport_walks_the_state_machine),
		DEVICE_TEST(
			a_transition_needs_its_attributes_and_takes_no_others),
		DEVICE_TEST(
			values_that_a_field_cannot_hold_never_reach_the_card),
		DEVICE_TEST(a_query_returns_what_was_set),
		DEVICE_TEST(
			reads_are_allowed_only_with_resources_to_serve_them),
		DEVICE_TEST(an_address_handle_returns_what_was_set),
		DEVICE_TEST(a_kernel_qp_moves_data),
		DEVICE_TEST(each_port_has_one_qp0_and_one_qp1_for_the_kernel),
		DEVICE_TEST(an_alternate_path_is_checked_and_kept_or_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
