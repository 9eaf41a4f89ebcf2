// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* When the provider calls embedded mode's hooks, and what it does for them. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include <mfhca/host.h>

#include "../support/provider/mock.h"

static struct mfhca_host {
	int attach_error;
	bool attached, bounced;
	void *queues[MOCK_OBJECTS];
	unsigned int queue_count, freed, posted, copied_out, progressed;
	unsigned int offset;
	__u64 doorbell;
	char said[300];
} host;

static int attach(int cmd_fd, struct mfhca_host **attached)
{
	assert_int_equal(cmd_fd, mock.cmd_fd);
	if (!host.attach_error) {
		host = (struct mfhca_host){ .attached = true };
		*attached = &host;
	}
	return host.attach_error;
}

static void detach(struct mfhca_host *self)
{
	assert_int_equal(fcntl(mock.cmd_fd, F_GETFD), -1);
	while (self->queue_count)
		free(self->queues[--self->queue_count]);
	self->attached = false;
}

static void *alloc_queue(struct mfhca_host *self, size_t size)
{
	return self->queues[self->queue_count++] =
		       memset(aligned_alloc(4096, size), 0, size);
}

static void free_queue(struct mfhca_host *self, void *memory)
{
	for (int i = 0; i < MOCK_OBJECTS; i++)
		assert_false(mock.objects[i].live &&
			     mock.objects[i].memory == memory);
	self->freed++;
}

static void ring(struct mfhca_host *self, unsigned int offset, __u64 value)
{
	__u32 handle = mfhca_unpack(ARBEL_SEND_DB_QPN, value) - MOCK_NUMBER(0);

	/* The record already counts what the doorbell announces. */
	if (offset == IH_UAR_SEND && chip == ARBEL)
		assert_int_equal(
			mfhca_from_be32(mock.objects[handle].up->counter),
			(value >> 56) + (value >> 40 & 0xffff));
	self->offset = offset;
	self->doorbell = value;
}

static void receives_posted(struct mfhca_host *self, __u32 qpn)
{
	self->posted = mfhca_from_be32(
		mock.objects[qpn - MOCK_NUMBER(0)].down->counter);
}

static bool copy_out(struct mfhca_host *self, __u32 qpn)
{
	self->copied_out += !self->bounced;
	return !self->bounced;
}

static int progress(struct mfhca_host *self, __u32 cqn)
{
	assert_int_equal(cqn, MOCK_NUMBER(cq->handle));
	self->progressed++;
	return 0;
}

static __u64 clock_of(struct mfhca_host *self)
{
	return 0x123456789a;
}

static void explain(struct mfhca_host *self, bool verbose, const char *line)
{
	assert_string_equal(self->said, "");
	snprintf(self->said, sizeof(self->said), "%s%s",
		 verbose ? "(verbose) " : "", line);
}

static void show_ids(struct mfhca_host *self,
		     const struct mfhca_host_queue *queue)
{
	assert_int_equal(queue->entries & (queue->entries - 1), 0);
}

static void track_ah(struct mfhca_host *self, const struct ibv_ah *ah,
		     const struct ibv_ah_attr *attr)
{
	assert_non_null(ah);
}

static int verb_depth;

static void begin_verb(void)
{
	verb_depth++;
}

static void end_verb(void)
{
	assert_true(verb_depth-- > 0);
}

static int injected_error(const char *verb, __u32 qpn)
{
	return 0;
}

static bool has_fault_rule(const char *verb)
{
	return false;
}

static const atomic_bool cancels_asynchronously;

EXPORTED const struct mfhca_host_ops mfhca_host_v7 = {
	.attach = attach,
	.detach = detach,
	.alloc_queue = alloc_queue,
	.free_queue = free_queue,
	.begin_verb = begin_verb,
	.end_verb = end_verb,
	.cancels_asynchronously = &cancels_asynchronously,
	.ring = ring,
	.receives_posted = receives_posted,
	.copy_out = copy_out,
	.progress = progress,
	.clock = clock_of,
	.explain = explain,
	.show_ids = show_ids,
	.track_ah = track_ah,
	.injected_error = injected_error,
	.has_fault_rule = has_fault_rule,
};

static void doorbells_become_calls(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);

	assert_int_equal(send_nothing(qp, 1), 0);
	assert_int_equal(host.offset, is_connectx(chip) ? 0x14 : 0x10);
	assert_int_equal(
		(__u32)(host.doorbell >> (is_connectx(chip) ? 32 : 0)) >> 8,
		qp->qp_num);
	assert_int_equal(ibv_req_notify_cq(cq, 1), 0);
	assert_int_equal(host.doorbell >> 32,
			 (chip == TAVOR ? 0x03000000 : 0x11000000) |
				 MOCK_NUMBER(cq->handle));
	assert_int_equal(receive_nothing(qp, 2), 0);
	assert_int_equal(host.posted, chip != TAVOR);
	assert_int_equal(host.offset, chip == TAVOR ? 0x18 : 0x20);
	assert_int_equal(mock_take_doorbell(IH_UAR_SEND), 0);
	assert_int_equal(mock_take_doorbell(IH_UAR_CQ), 0);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void the_clock_becomes_a_call(void **state)
{
	struct ibv_values_ex values = { .comp_mask =
						IBV_VALUES_MASK_RAW_CLOCK };

	assert_int_equal(ibv_query_rt_values_ex(context, &values),
			 is_connectx(chip) ? 0 : EOPNOTSUPP);
	assert_int_equal(values.raw_clock.tv_nsec,
			 is_connectx(chip) ? 0x123456789a : 0);
}

static void a_poll_ends_before_data_that_has_not_landed(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct fake_cqe failed = receive_cqe(qp, 1);
	struct ibv_wc wc[3];

	failed.syndrome = MFHCA_SYN_FLUSHED;
	assert_int_equal(send_nothing(qp, 1), 0);
	assert_int_equal(receive_nothing(qp, 2), 0);
	assert_int_equal(receive_nothing(qp, 3), 0);
	mock_complete(cq, send_cqe(qp, 0));
	mock_complete(cq, receive_cqe(qp, 0));
	mock_complete(cq, failed);

	host.bounced = true;
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 1);
	assert_int_equal(host.progressed, 0);
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 0);
	assert_int_equal(host.progressed, 1);
	host.bounced = false;
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 2);
	assert_int_equal(wc[0].wr_id, 2);
	assert_int_equal(host.copied_out, 2);
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

/* One line, and only one, has come since the last call. */
#define EXPECT_LINE(result, err, pattern)                \
	do {                                             \
		assert_int_equal(result, err);           \
		if (fnmatch(pattern, host.said, 0))      \
			fail_msg("said: %s", host.said); \
		*host.said = 0;                          \
	} while (0)

#define EXPECT_NONE(object, err, pattern) \
	EXPECT_LINE((object) ? 0 : errno, err, pattern)

static int try_send(struct ibv_qp *qp, enum ibv_wr_opcode opcode,
		    unsigned int flags, int count, __u32 length)
{
	static const char data[64];
	struct ibv_sge sge = { (uintptr_t)data, length, 0 },
		       sges[] = { sge, sge, sge };
	struct ibv_send_wr *bad, wr = { .wr_id = 0x77,
					.sg_list = sges,
					.num_sge = count,
					.opcode = opcode,
					.send_flags = flags };

	return ibv_post_send(qp, &wr, &bad);
}

static void a_refused_post_names_the_rule_and_the_values(void **state)
{
	struct ibv_qp *qp = try_create_qp(pd, NULL);
	struct ibv_recv_wr *bad, wide = { .wr_id = 5, .num_sge = 9 };
	int err;

	EXPECT_LINE(receive_nothing(qp, 1), EINVAL,
		    "QP 0x21000?: receive 0x1 refused: the QP is in RESET*");
	move_qp(qp, IBV_QPS_RTR);
	EXPECT_LINE(send_nothing(qp, 2), EINVAL,
		    "QP 0x21000?: send 0x2 refused: the QP is in RTR*");
	move_qp(qp, IBV_QPS_RTS);
	EXPECT_LINE(ibv_post_recv(qp, &wide, &bad), EINVAL,
		    "*receive 0x5*9 SGEs*limit of 2");
	EXPECT_LINE(try_send(qp, 40, 0, 1, 8), EINVAL, "*send 0x77*opcode 40");
	EXPECT_LINE(try_send(qp, IBV_WR_SEND, 0, 3, 8), EINVAL,
		    "*3 SGEs, and max_send_sge is 2");
	EXPECT_LINE(try_send(qp, IBV_WR_SEND, 0, 1, 1U << 31), EINVAL,
		    "*SGE 0 has 2147483648 bytes*");
	EXPECT_LINE(try_send(qp, IBV_WR_SEND, IBV_SEND_INLINE, 2, 15), EINVAL,
		    "*30 inline bytes, and max_inline_data is 28");
	EXPECT_LINE(try_send(qp, IBV_WR_RDMA_READ, IBV_SEND_INLINE, 1, 8),
		    EINVAL, "*cannot be inline");
	EXPECT_LINE(try_send(qp, IBV_WR_ATOMIC_CMP_AND_SWP, 0, 2, 4), EINVAL,
		    "*one SGE, not 2");
	EXPECT_LINE(try_send(qp, IBV_WR_SEND, IBV_SEND_IP_CSUM, 1, 8),
		    EOPNOTSUPP, "QP*IP_CSUM*");
	if (is_connectx(chip))
		EXPECT_LINE(try_send(qp, IBV_WR_BIND_MW, 0, 0, 0), EINVAL,
			    "*a bind needs a window*");
	else
		EXPECT_LINE(try_send(qp, IBV_WR_BIND_MW, 0, 0, 0), EOPNOTSUPP,
			    "QP*only ConnectX has BIND_MW");
	while (!(err = send_nothing(qp, 3)))
		;
	EXPECT_LINE(err, ENOMEM, "(verbose) QP*send 0x3*entries are in use*");
	while (!(err = receive_nothing(qp, 4)))
		;
	EXPECT_LINE(err, ENOMEM,
		    "(verbose) QP*receive 0x4*all [47] entries are in use");
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void a_batch_explains_its_first_error_alone(void **state)
{
	struct ibv_qp *qp = create_ready_qp(pd, NULL);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);
	static char data[29];

	ibv_wr_start(ex);
	ibv_wr_set_sge(ex, 0, 0, 1);
	EXPECT_LINE(ibv_wr_complete(ex), EINVAL,
		    "*a setter came before any operation");
	ibv_wr_start(ex);
	for (ex->wr_id = 8; ex->wr_id < 11; ex->wr_id++) {
		ibv_wr_send(ex);
		ibv_wr_set_inline_data(ex, data, sizeof(data));
		ibv_wr_set_sge(ex, 0, 0, 1);
	}
	EXPECT_LINE(ibv_wr_complete(ex), EINVAL, "*send 0x8*29 inline bytes*");
	ibv_wr_start(ex);
	ibv_wr_send(ex);
	ibv_wr_set_xrc_srqn(ex, 1);
	EXPECT_LINE(ibv_wr_complete(ex), EINVAL, "*only an XRC QP*");
	move_qp(qp, IBV_QPS_INIT);
	ibv_wr_start(ex);
	ibv_wr_send(ex);
	EXPECT_LINE(ibv_wr_complete(ex), EINVAL, "*the QP is in INIT*");
	assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void a_refused_create_names_the_attribute_and_its_limit(void **state)
{
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_UD,
				       .send_cq = cq,
				       .cap.max_recv_wr = 5000 };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1,
						   .max_sge = 33 } };

	EXPECT_NONE(ibv_create_qp(pd, &qp), EINVAL,
		    "ibv_create_qp: recv_cq is not given");
	qp.recv_cq = cq;
	EXPECT_NONE(
		ibv_create_qp(pd, &qp), EINVAL,
		"ibv_create_qp: max_recv_wr is 5000, over the limit of 1023");
	qp.cap = (struct ibv_qp_cap){ .max_inline_data = 1000 };
	EXPECT_NONE(ibv_create_qp(pd, &qp), EINVAL,
		    is_connectx(chip) ?
			    "(verbose) *1000, over the limit of 884" :
			    "(verbose) *1000, over the limit of 940");
	qp.qp_type = IBV_QPT_RAW_PACKET;
	EXPECT_NONE(ibv_create_qp(pd, &qp), EOPNOTSUPP,
		    "(verbose) *no QPs of type 8");
	EXPECT_NONE(ibv_create_srq(pd, &srq), EINVAL,
		    "ibv_create_srq: max_sge is 33, over the limit of 32");
	EXPECT_NONE(ibv_create_cq(context, -1, NULL, NULL, 0), EINVAL,
		    "ibv_create_cq: cqe is -1, below the least of 1");
	EXPECT_NONE(ibv_create_cq(context, 1, NULL, NULL, 1), EINVAL,
		    "*comp_vector is 1, over the limit of 0");
	EXPECT_NONE(ibv_create_ah(pd, &(struct ibv_ah_attr){}), EINVAL,
		    "ibv_create_ah: port_num is 0*");
	EXPECT_NONE(ibv_reg_mr(pd, &qp, 1, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP,
		    "(verbose) *on-demand*");
}

static void a_parent_domains_allocators_serve_no_ring(void **state)
{
	struct ibv_pd *domain = create_counting_domain();
	unsigned int queues = host.queue_count;
	struct ibv_qp *qp = create_ready_qp(domain, NULL);

	assert_int_equal(program_allocations, 1);
	assert_int_equal(host.queue_count, queues + 1);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(host.freed, 1);
	assert_int_equal(ibv_dealloc_pd(domain), 0);
}

static void closing_destroys_and_frees_nothing(void **state)
{
	unsigned int commands;

	assert_int_equal(ibv_destroy_cq(cq), 0);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	commands = mock.ioctls;
	host.freed = 0;
	assert_int_equal(ibv_close_device(context), 0);
	assert_int_equal(mock.ioctls, commands);
	assert_int_equal(host.freed, 0);
	assert_false(host.attached);
	mock_unplug();
	set_up(state);
}

static void a_device_that_the_hooks_disown_has_a_real_uar(void **state)
{
	tear_down(state);
	host.attach_error = ENODEV;
	set_up(state);
	host.attach_error = 0;
	assert_int_equal(ibv_req_notify_cq(cq, 0), 0);
	assert_int_not_equal(mock_take_doorbell(IH_UAR_CQ), 0);
}

static void an_open_that_fails_at_any_step_sets_errno(void **state)
{
	tear_down(state);
	plug_chip();
	host.attach_error = EMFILE;
	for (unsigned int step = 1; step <= 4; step++) {
		mock.fail_in = step;
		assert_null(open_mock());
		assert_int_equal(errno, step < (is_connectx(chip) ? 3 : 4) ?
						EIO :
						EMFILE);
		assert_int_equal(fcntl(mock.cmd_fd, F_GETFD), -1);
	}
	host.attach_error = 0;
	mock_unplug();
	set_up(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_MOCK(doorbells_become_calls),
		WITH_MOCK(the_clock_becomes_a_call),
		WITH_MOCK(a_poll_ends_before_data_that_has_not_landed),
		WITH_MOCK(a_refused_post_names_the_rule_and_the_values),
		WITH_MOCK(a_batch_explains_its_first_error_alone),
		WITH_MOCK(a_refused_create_names_the_attribute_and_its_limit),
		WITH_MOCK(a_parent_domains_allocators_serve_no_ring),
		WITH_MOCK(closing_destroys_and_frees_nothing),
		WITH_MOCK(a_device_that_the_hooks_disown_has_a_real_uar),
		WITH_MOCK(an_open_that_fails_at_any_step_sets_errno),
	};
	int failed = 0;

	for (enum chip each = 0; each < CHIPS; each++)
		failed += RUN_ON(each, tests);
	return failed;
}
