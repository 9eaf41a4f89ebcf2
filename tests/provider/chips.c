// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the provider does for one chip alone, when it has a mapped UAR. */
#include <fcntl.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>

#include "../support/provider/mock.h"

static __u64 record_of(const struct arbel_record *record)
{
	return mfhca_from_be64(*(const __be64 *)record);
}

static void a_send_writes_its_record_and_the_uar(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct mock_object *seen = &mock.objects[qp->handle];
	unsigned int commands = mock.ioctls;
	__u64 number = qp->qp_num << 8;

	assert_int_equal(send_nothing(qp, 1), 0);
	assert_int_equal(send_nothing(qp, 2), 0);
	assert_int_equal(record_of(seen->up), 2ULL << 32 | number | 3 << 5);
	assert_int_equal(mock_take_doorbell(IH_UAR_SEND),
			 0x0100010a00000001 | number);
	assert_int_equal(receive_nothing(qp, 3), 0);
	assert_int_equal(record_of(seen->down), 1ULL << 32 | number | 4 << 5);

	mock_complete(cq, send_cqe(qp, 1));
	mock_complete(cq, receive_cqe(qp, 0));
	expect_ids(2, 2);
	assert_int_equal(record_of(mock.objects[cq->handle].down) >> 32, 2);
	assert_int_equal(mock.ioctls, commands);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void each_event_read_advances_the_arm_sequence(void **state)
{
	struct ib_uverbs_comp_event_desc event = { (uintptr_t)cq };
	struct ibv_comp_channel channel = { .context = context };
	struct ibv_cq *signalled;
	void *cq_context;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	channel.fd = ends[0];
	for (__u32 n = 1; n < 7; n++) {
		assert_int_equal(ibv_req_notify_cq(cq, 0), 0);
		assert_int_equal(mock_take_doorbell(IH_UAR_CQ) >> 32,
				 n % 4 << 28 | 2 << 24 |
					 MOCK_NUMBER(cq->handle));
		assert_int_equal(record_of(mock.objects[cq->handle].up) & 0xff,
				 2 << 5 | n % 4 << 3 | 2);
		assert_int_equal(write(ends[1], &event, sizeof(event)),
				 sizeof(event));
		assert_int_equal(
			ibv_get_cq_event(&channel, &signalled, &cq_context), 0);
	}
	close(ends[0]);
	close(ends[1]);
}

static struct ibv_qp *create_qp(enum ibv_qp_type type, struct ibv_qp_cap *cap,
				__u32 flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = *cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = pd,
		.create_flags = flags,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(context, &attr);

	*cap = attr.cap;
	if (qp)
		move_qp(qp, IBV_QPS_RTS);
	return qp;
}

static __u32 word_of(const void *memory, size_t index)
{
	return mfhca_from_be32(((const __be32 *)memory)[index]);
}

static void tavors_vectors_lie_in_regions_that_come_and_go(void **state)
{
	struct ibv_qp *qp = create_qp(
		IBV_QPT_UD, &(struct ibv_qp_cap){ .max_send_wr = 511 }, 0);
	struct ibv_ah_attr attr = { .port_num = 1 };
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND };
	unsigned int live = mock.live;
	struct ibv_ah *ahs[300];

	mock.fail_in = 1;
	assert_null(ibv_create_ah(pd, &attr));
	assert_int_equal(errno, EIO);
	for (int i = 0; i < 600; i++) {
		if (i >= 300)
			assert_int_equal(ibv_destroy_ah(ahs[i * 7 % 300]), 0);
		attr.dlid = i * 7 % 300;
		ahs[attr.dlid] = ibv_create_ah(pd, &attr);
	}
	assert_int_equal(mock.live, live + 3);
	for (size_t i = 0; i < 300; i++) {
		const void *wqe = mock.objects[qp->handle].memory + i * 128;
		const struct mock_object *region;

		wr.wr.ud.ah = ahs[i];
		assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
		region = &mock.objects[word_of(wqe, 5) - MOCK_NUMBER(0)];
		assert_int_equal(word_of(region->memory + word_of(wqe, 7), 1),
				 i);
		assert_int_equal(ibv_destroy_ah(ahs[i]), 0);
	}
	assert_int_equal(mock.live, live);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void tavor_flushes_a_list_up_to_its_bad_request_from_one_cqe(
	void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct ibv_send_wr *bad, wr[3] = {
		{ .wr_id = 1, .opcode = IBV_WR_SEND, .next = &wr[1] },
		{ .wr_id = 2, .opcode = IBV_WR_SEND, .next = &wr[2] },
		{ .wr_id = 9, .opcode = IBV_WR_SEND, .num_sge = 3 },
	};
	struct fake_cqe failed = send_cqe(qp, 0);

	assert_int_equal(ibv_post_send(qp, wr, &bad), EINVAL);
	assert_int_equal(send_nothing(qp, 3), 0);
	failed.syndrome = MFHCA_SYN_FLUSHED;
	mock_complete(cq, failed);
	expect_ids(1, 2);
	assert_int_equal(mock_take_doorbell(IH_UAR_CQ),
			 (__u64)(1 << 24 | MOCK_NUMBER(cq->handle)) << 32);
	failed.wqe = send_cqe(qp, 2).wqe;
	mock_complete(cq, failed);
	expect_ids(3, 1);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void short_inline_sends_take_the_blueflame_halves_in_turn(void **state)
{
	static const __u32 sizes[] = { 1, 45, 224, 225, 0, 8 };
	struct ibv_qp_cap cap = { .max_send_wr = 8,
				  .max_send_sge = 1,
				  .max_inline_data = 400 };
	struct ibv_qp *qp = create_qp(IBV_QPT_RC, &cap, 0);
	__u8 data[400], copy[MOCK_BLUEFLAME / 2];
	off_t half = 0;

	memset(data, 0x5a, sizeof(data));
	for (__u32 n = 0; n < 6; n++) {
		struct ibv_sge sge = { (uintptr_t)data, sizes[n], 0 };
		struct ibv_send_wr *bad, wr = { .sg_list = &sge,
						.num_sge = 1,
						.opcode = IBV_WR_SEND,
						.send_flags = IBV_SEND_INLINE };
		const void *wqe =
			mock.objects[qp->handle].memory + (size_t)n * 512;
		bool flames = sizes[n] && sizes[n] <= 224;

		assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
		assert_int_equal(mock_take_doorbell(IH_UAR_SEND),
				 flames ? 0 : qp->qp_num << 8);
		if (!flames)
			continue;
		assert_int_equal(pread(mock.cmd_fd, copy, sizeof(copy),
				       getpagesize() + half),
				 sizeof(copy));
		assert_int_equal(word_of(copy, 0), n << 8 | 0x0a);
		assert_int_equal(word_of(copy, 1),
				 qp->qp_num << 8 | word_of(wqe, 1));
		assert_memory_equal(copy + 8, wqe + 8,
				    (word_of(wqe, 1) + 3) / 4 * 64 - 8);
		half ^= sizeof(copy);
	}
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void connectx_offers_what_its_longest_wqe_holds(void **state)
{
	struct ibv_qp_cap cap = { 1, 0, 32, 0, 512 };
	struct ibv_qp *qp =
		create_qp(IBV_QPT_UD, &cap, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);

	assert_int_equal(mock.objects[qp->handle].flags,
			 IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);
	assert_int_equal(cap.max_send_sge, 32);
	assert_int_equal(cap.max_inline_data, 1008 - 64 - 15 * 4);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	cap.max_inline_data++;
	assert_null(create_qp(IBV_QPT_UD, &cap, 0));
	assert_int_equal(errno, EINVAL);
}

static void a_vector_has_its_ports_gid_index_and_a_rate_of_the_verbs(
	void **state)
{
	struct ibv_qp *qp = create_qp(
		IBV_QPT_UD, &(struct ibv_qp_cap){ .max_send_wr = 1 }, 0);
	struct ibv_ah_attr attr = { .grh = { .sgid_index = 127,
					     .hop_limit = 9 },
				    .dlid = 7,
				    .static_rate = IBV_RATE_10_GBPS,
				    .is_global = 1,
				    .port_num = 2 };
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND,
					.wr.ud.ah = ibv_create_ah(pd, &attr) };
	const void *av = mock.objects[qp->handle].memory + 16;
	unsigned int commands = mock.ioctls;

	assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
	assert_int_equal(word_of(av, 0), 2 << 24 | MOCK_NUMBER(pd->handle));
	assert_int_equal(word_of(av, 1), 0x800007);
	assert_int_equal(word_of(av, 2), 0x7f0809);
	attr.grh.sgid_index++;
	assert_null(ibv_create_ah(pd, &attr));
	assert_int_equal(errno, EINVAL);
	assert_int_equal(mock.ioctls, commands);
	assert_int_equal(ibv_destroy_ah(wr.wr.ud.ah), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void ethernet_needs_a_gid_and_our_own_driver(void **state)
{
	struct ibv_ah_attr attr = { .port_num = 1 };
	struct ibv_ah *ah;

	mock.ethernet = true;
	assert_null(ibv_create_ah(pd, &attr));
	assert_int_equal(errno, EINVAL);
	attr.is_global = 1;
	ah = ibv_create_ah(pd, &attr);
	assert_int_equal(ah ? ibv_destroy_ah(ah) : errno,
			 chip == CONNECTX_32 ? EOPNOTSUPP : 0);
}

static void the_clock_is_read_from_its_page(void **state)
{
	struct ibv_values_ex values = { .comp_mask =
						IBV_VALUES_MASK_RAW_CLOCK };
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
	};
	struct ibv_cq *timed =
		ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr));
	__be64 now = mfhca_to_be64(0x123456789abc);

	assert_int_equal(pwrite(mock.cmd_fd, &now, 8,
				3 * getpagesize() + MOCK_CLOCK),
			 8);
	assert_int_equal(ibv_query_rt_values_ex(context, &values), 0);
	assert_int_equal(values.raw_clock.tv_nsec, 0x123456789abc);
	assert_int_equal(mock.objects[timed->handle].flags,
			 IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION);
	assert_int_equal(ibv_destroy_cq(timed), 0);
	attr.wc_flags |= IBV_WC_EX_WITH_SLID;
	assert_null(ibv_create_cq_ex(context, &attr));
	assert_int_equal(errno, EOPNOTSUPP);
}

static void an_xrc_srq_takes_its_completions_with_it(void **state)
{
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 3, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = ibv_open_xrcd(context, &domain),
		.cq = cq,
	};
	struct ibv_srq *srqs[] = { ibv_create_srq_ex(context, &attr),
				   ibv_create_srq_ex(context, &attr) };

	for (__u32 n = 0; n < 6; n++) {
		struct fake_cqe cqe = { .qpn = CX_QPN_XRC | 77, .wqe = n / 2 };
		struct ibv_recv_wr *bad, wr = { .wr_id = n % 2 * 10 + n / 2 };

		assert_int_equal(ibv_post_srq_recv(srqs[n % 2], &wr, &bad), 0);
		assert_int_equal(ibv_get_srq_num(srqs[n % 2], &cqe.source), 0);
		mock_complete(cq, cqe);
	}
	assert_int_equal(ibv_destroy_srq(srqs[0]), 0);
	expect_ids(10, 3);
	assert_int_equal(ibv_destroy_srq(srqs[1]), 0);
	assert_int_equal(ibv_close_xrcd(attr.xrcd), 0);
}

int main(void)
{
	const struct CMUnitTest tavor[] = {
		WITH_MOCK(tavors_vectors_lie_in_regions_that_come_and_go),
		WITH_MOCK(
			tavor_flushes_a_list_up_to_its_bad_request_from_one_cqe),
	};
	const struct CMUnitTest arbel[] = {
		WITH_MOCK(a_send_writes_its_record_and_the_uar),
		WITH_MOCK(each_event_read_advances_the_arm_sequence),
	};
	const struct CMUnitTest connectx[] = {
		WITH_MOCK(short_inline_sends_take_the_blueflame_halves_in_turn),
		WITH_MOCK(connectx_offers_what_its_longest_wqe_holds),
		WITH_MOCK(
			a_vector_has_its_ports_gid_index_and_a_rate_of_the_verbs),
		WITH_MOCK(ethernet_needs_a_gid_and_our_own_driver),
		WITH_MOCK(the_clock_is_read_from_its_page),
		WITH_MOCK(an_xrc_srq_takes_its_completions_with_it),
	};
	int failed = RUN_ON(TAVOR, tavor);

	failed += RUN_ON(ARBEL, arbel);
	failed += RUN_ON(CONNECTX_32, connectx);
	return failed + RUN_ON(CONNECTX_64, connectx);
}
