// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Every chip without hooks: ioctls, the provider's memory, a mapped UAR. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../support/provider/mock.h"

/* On an InfiniHost the ring is registered first. */
static unsigned int commands_to_create(void)
{
	return is_connectx(chip) ? 1 : 2;
}

static void commands_go_by_ioctl_or_else_by_write(void **state)
{
	struct ibv_device_attr attr;

	assert_int_equal(mock.writes, 1); /* GET_CONTEXT */
	mock.no_ioctl = true;
	mock.ioctls = 0;
	mock.writes = 0;
	assert_int_equal(ibv_query_device(context, &attr), 0);
	assert_string_equal(attr.fw_ver, "5.3.1");
	assert_int_equal(ibv_destroy_qp(create_ready_qp(pd, NULL)), 0);
	assert_int_equal(mock.ioctls, 0);
	assert_int_equal(mock.writes, is_connectx(chip) ? 4 : 6);
}

static void both_ways_of_posting_write_the_same_wqes(void **state)
{
	struct ibv_qp *old = create_ready_qp(pd, NULL),
		      *new = create_ready_qp(pd, NULL);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(new);
	struct ibv_sge sge = { (uintptr_t) "payload", 8, 7 };
	struct ibv_send_wr *bad, wr[3] = {
		{ .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE },
		{ .opcode = IBV_WR_RDMA_READ,
		  .send_flags = IBV_SEND_FENCE,
		  .wr.rdma = { 1, 2 } },
		{ .opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
		  .wr.atomic = { 3, 4, 5, 6 } },
	};

	for (int i = 0; i < 3; i++) {
		wr[i].next = i < 2 ? &wr[i + 1] : NULL;
		wr[i].sg_list = &sge;
		wr[i].num_sge = 1;
	}
	assert_int_equal(ibv_post_send(old, wr, &bad), 0);
	assert_int_equal(!mock_take_doorbell(IH_UAR_SEND), false);

	ibv_wr_start(ex);
	ex->wr_flags = 0;
	ibv_wr_send(ex);
	ibv_wr_set_inline_data(ex, "payload", 8);
	ex->wr_flags = IBV_SEND_FENCE;
	ibv_wr_rdma_read(ex, 2, 1);
	ibv_wr_set_sge_list(ex, 1, &sge);
	ex->wr_flags = 0;
	ibv_wr_atomic_cmp_swp(ex, 6, 3, 4, 5);
	ibv_wr_set_sge(ex, sge.lkey, sge.addr, sge.length);
	assert_int_equal(mock_take_doorbell(IH_UAR_SEND), 0);
	assert_int_equal(ibv_wr_complete(ex), 0);
	assert_int_equal(!mock_take_doorbell(IH_UAR_SEND), false);

	assert_memory_equal(mock.objects[old->handle].memory,
			    mock.objects[new->handle].memory,
			    mfhca_queue_end(&mock.objects[new->handle].sq));
	assert_int_equal(ibv_destroy_qp(old), 0);
	assert_int_equal(ibv_destroy_qp(new), 0);
}

static void a_refused_post_rings_nothing(void **state)
{
	struct ibv_qp *qp = try_create_qp(pd, NULL);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	static char data[29];

	assert_int_equal(receive_nothing(qp, 1), EINVAL);
	move_qp(qp, IBV_QPS_RTR);
	assert_int_equal(send_nothing(qp, 1), EINVAL);
	move_qp(qp, IBV_QPS_RTS);
	ibv_wr_start(ex);
	ibv_wr_send(ex);
	ibv_wr_send(ex);
	ibv_wr_set_inline_data(ex, data, sizeof(data));
	assert_int_equal(ibv_wr_complete(ex), EINVAL);
	assert_int_equal(mock_take_doorbell(IH_UAR_SEND), 0);

	assert_int_equal(ibv_query_qp(qp, &attr, IBV_QP_CAP, &init), 0);
	for (__u32 i = 0; i < attr.cap.max_send_wr; i++)
		assert_int_equal(send_nothing(qp, i), 0);
	assert_int_not_equal(mock_take_doorbell(IH_UAR_SEND), 0);
	assert_int_equal(send_nothing(qp, 4), ENOMEM);
	assert_int_equal(mock_take_doorbell(IH_UAR_SEND), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void a_stray_cqe_costs_no_good_completion(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct fake_cqe strays[] = { send_cqe(qp, 0), send_cqe(qp, 0),
				     send_cqe(qp, 8), receive_cqe(qp, 8) };
	__u32 entries = mock.objects[qp->handle].sq.entries;
	struct ibv_wc wc;

	/* An unused number, and an earlier generation of this QP's. */
	strays[0].qpn++;
	strays[1].qpn -= MOCK_OBJECTS;
	/* ConnectX has no name for a WQE outside a ring, but has XRC. */
	if (is_connectx(chip)) {
		strays[2].qpn |= CX_QPN_XRC;
		strays[3].qpn |= CX_QPN_XRC;
	}
	for (__u32 n = 0; n < 8; n += 2) {
		assert_int_equal(send_nothing(qp, n), 0);
		assert_int_equal(send_nothing(qp, n + 1), 0);
		mock_complete(cq, send_cqe(qp, n % entries));
		mock_complete(cq, strays[n / 2]);
		mock_complete(cq, send_cqe(qp, (n + 1) % entries));
		expect_ids(n, 1);
		assert_int_equal(ibv_poll_cq(cq, 1, &wc), -EIO);
		expect_ids(n + 1, 1);
	}
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

/* Returns what polling @cqe writes to standard error. */
static const char *dump_of(struct ibv_qp *qp, struct fake_cqe cqe)
{
	const int saved = dup(STDERR_FILENO);
	FILE *heard = tmpfile();
	static char text[256];
	struct ibv_wc wc;

	assert_int_equal(send_nothing(qp, 0), 0);
	mock_complete(cq, cqe);
	dup2(fileno(heard), STDERR_FILENO);
	ibv_poll_cq(cq, 1, &wc);
	dup2(saved, STDERR_FILENO);
	close(saved);
	rewind(heard);
	text[fread(text, 1, sizeof(text) - 1, heard)] = '\0';
	fclose(heard);
	return text;
}

static void error_cqes_are_dumped_on_request(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct fake_cqe cqes[5];
	const char *text;
	char start[64];

	for (int i = 0; i < 5; i++) {
		cqes[i] = send_cqe(qp, i);
		cqes[i].syndrome = MFHCA_SYN_LOCAL_QP_OP;
		cqes[i].vendor_syndrome = 0x6b;
		cqes[i].doorbells = 1;
	}
	cqes[1].syndrome = 0;
	cqes[2].syndrome = MFHCA_SYN_FLUSHED;
	cqes[4].qpn++;

	assert_string_equal(dump_of(qp, cqes[0]), "");
	setenv("MFHCA_DUMP_CQES", " Yes", true);
	assert_string_equal(dump_of(qp, cqes[1]), "");
	assert_string_equal(dump_of(qp, cqes[2]), "");
	text = dump_of(qp, cqes[3]);
	sprintf(start, "mfhca: QP %#x has an error CQE: %08x ", qp->qp_num,
		qp->qp_num);
	assert_memory_equal(text, start, strlen(start));
	assert_int_equal(strlen(text), strlen(start) + 7 * sizeof("12345678"));
	assert_non_null(strstr(text, is_connectx(chip) ? "6b02 " : " 026b"));
	assert_non_null(strstr(dump_of(qp, cqes[4]), " has a stray CQE: "));
	unsetenv("MFHCA_DUMP_CQES");
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void every_field_of_a_completion_is_assigned(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct fake_cqe failed = send_cqe(qp, 1);
	struct ibv_wc got[3], want[3] = {
		{ .wr_id = 1, .opcode = IBV_WC_SEND },
		{ .wr_id = 2,
		  .status = IBV_WC_RETRY_EXC_ERR,
		  .vendor_err = 0x81 },
		{ .wr_id = 3, .opcode = IBV_WC_RECV },
	};

	failed.syndrome = MFHCA_SYN_RETRY_EXCEEDED;
	failed.vendor_syndrome = 0x81;
	assert_int_equal(send_nothing(qp, 1), 0);
	assert_int_equal(send_nothing(qp, 2), 0);
	assert_int_equal(receive_nothing(qp, 3), 0);
	mock_complete(cq, send_cqe(qp, 0));
	mock_complete(cq, failed);
	mock_complete(cq, receive_cqe(qp, 0));

	memset(got, 0xff, sizeof(got));
	assert_int_equal(ibv_poll_cq(cq, 3, got), 3);
	for (int i = 0; i < 3; i++) {
		want[i].qp_num = qp->qp_num;
		assert_memory_equal(&got[i], &want[i],
				    offsetof(struct ibv_wc, dlid_path_bits) +
					    1);
	}
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void an_srq_gets_back_polled_failed_and_cleaned_wqes(void **state)
{
	struct ibv_srq *srq = try_create_srq(pd);
	struct ibv_qp *qp = create_ready_qp(pd, srq);
	struct fake_cqe failed = receive_cqe(qp, 1);

	failed.syndrome = MFHCA_SYN_FLUSHED;
	/* Which would make a Tavor's error run on, but for the SRQ. */
	failed.doorbells = 1;
	for (int i = 0; i < 3; i++)
		assert_int_equal(receive_nothing(qp, i), 0);
	mock_complete(cq, receive_cqe(qp, 0));
	mock_complete(cq, failed);
	expect_ids(0, 2);
	mock_complete(cq, receive_cqe(qp, 2));
	move_qp(qp, IBV_QPS_RESET);
	expect_ids(0, 0);

	for (int i = 0; i < 4; i++)
		assert_int_equal(receive_nothing(qp, i), i < 3 ? 0 : ENOMEM);
	if (chip == TAVOR)
		assert_int_equal((__u32)mock_take_doorbell(TAVOR_UAR_RECEIVE),
				 MOCK_NUMBER(srq->handle) << 8 | 1);
	else
		assert_int_equal(
			mfhca_from_be32(
				mock.objects[srq->handle].down->counter),
			6);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

static void a_resize_keeps_completions_whether_it_works_or_not(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);

	for (int i = 0; i < 3; i++) {
		assert_int_equal(send_nothing(qp, i), 0);
		mock_complete(cq, send_cqe(qp, i));
	}
	assert_int_equal(ibv_resize_cq(cq, 2), EINVAL);
	for (unsigned int step = 1; step <= commands_to_create(); step++) {
		mock.fail_in = step;
		assert_int_equal(ibv_resize_cq(cq, 100), EIO);
		assert_int_equal(cq->cqe, 15);
	}
	assert_int_equal(ibv_resize_cq(cq, 100), 0);
	assert_int_equal(cq->cqe, 127);
	assert_int_equal(ibv_resize_cq(cq, 3), 0);
	expect_ids(0, 3);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void destroying_on_a_removed_device_can_be_allowed(void **state)
{
	struct ibv_cq *doomed = ibv_create_cq(context, 1, NULL, NULL, 0);
	__u32 handle = doomed->handle;

	ibv_ack_cq_events(doomed, 1);
	mock.fail_in = 1;
	assert_int_equal(ibv_destroy_cq(doomed), EIO);

	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
	mock.fail_in = 1;
	assert_int_equal(ibv_resize_cq(doomed, 100), EIO);
	mock.fail_in = 1;
	assert_int_equal(ibv_destroy_cq(doomed), 0);
	unsetenv("RDMAV_ALLOW_DISASSOC_DESTROY");

	/* A real kernel has freed the CQ along with the device. */
	mock.objects[handle].live = false;
	mock.live--;
}

static void a_create_that_fails_at_any_step_leaves_nothing(void **state)
{
	struct ibv_pd *domain = create_counting_domain();
	unsigned int live = mock.live;

	for (unsigned int run = 0; run < 6; run++) {
		mock.fail_in = 1 + run % commands_to_create();
		errno = 0;
		if (run / 2 == 0)
			assert_null(ibv_create_cq(context, 1, NULL, NULL, 0));
		else if (run / 2 == 1)
			assert_null(try_create_srq(domain));
		else
			assert_null(try_create_qp(domain, NULL));
		assert_int_equal(errno, EIO);
		assert_int_equal(mock.live, live);
	}
	assert_int_equal(ibv_dealloc_pd(domain), 0);
}

static void a_parent_domains_allocators_serve_the_rings_too(void **state)
{
	struct ibv_pd *domain = create_counting_domain();
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 1,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = domain,
	};
	struct ibv_cq *own = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr));
	struct ibv_srq *srq = try_create_srq(domain);
	struct ibv_qp *qp = create_ready_qp(domain, srq);

	assert_int_equal(program_allocations, 1 + 2 + 2);
	assert_int_equal(ibv_resize_cq(own, 1000), 0);
	assert_int_equal(program_allocations, 1 + 2 + 2);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_srq(srq), 0);
	assert_int_equal(ibv_dealloc_pd(domain), EBUSY);
	assert_int_equal(ibv_destroy_cq(own), 0);
	assert_int_equal(ibv_dealloc_pd(domain), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_MOCK(commands_go_by_ioctl_or_else_by_write),
		WITH_MOCK(both_ways_of_posting_write_the_same_wqes),
		WITH_MOCK(a_refused_post_rings_nothing),
		WITH_MOCK(a_stray_cqe_costs_no_good_completion),
		WITH_MOCK(error_cqes_are_dumped_on_request),
		WITH_MOCK(every_field_of_a_completion_is_assigned),
		WITH_MOCK(an_srq_gets_back_polled_failed_and_cleaned_wqes),
		WITH_MOCK(a_resize_keeps_completions_whether_it_works_or_not),
		WITH_MOCK(destroying_on_a_removed_device_can_be_allowed),
		WITH_MOCK(a_create_that_fails_at_any_step_leaves_nothing),
		WITH_MOCK(a_parent_domains_allocators_serve_the_rings_too),
	};
	int failed = 0;

	for (enum chip each = 0; each < CHIPS; each++)
		failed += RUN_ON(each, tests);
	return failed;
}
