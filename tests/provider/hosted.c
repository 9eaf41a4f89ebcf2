// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* When the provider calls embedded mode's hooks, and what it does for them. */
#include <fcntl.h>

#include <mfhca/host.h>

#include "mock.h"

static struct mfhca_host {
	int attach_error;
	bool attached, staged;
	void *queues[MOCK_OBJECTS];
	unsigned int queue_count, freed, posted, landed, progressed;
	unsigned int offset;
	__u64 doorbell;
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

static bool land(struct mfhca_host *self, __u32 qpn)
{
	self->landed += !self->staged;
	return !self->staged;
}

static void progress(struct mfhca_host *self, __u32 cqn)
{
	assert_int_equal(cqn, MOCK_NUMBER(cq->handle));
	self->progressed++;
}

static __u64 clock_of(struct mfhca_host *self)
{
	return 0x123456789a;
}

EXPORTED const struct mfhca_host_ops mfhca_host_v2 = {
	.attach = attach,
	.detach = detach,
	.alloc_queue = alloc_queue,
	.free_queue = free_queue,
	.ring = ring,
	.receives_posted = receives_posted,
	.land = land,
	.progress = progress,
	.clock = clock_of,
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

	host.staged = true;
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 1);
	assert_int_equal(host.progressed, 0);
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 0);
	assert_int_equal(host.progressed, 1);
	host.staged = false;
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 2);
	assert_int_equal(wc[0].wr_id, 2);
	assert_int_equal(host.landed, 2);
	assert_int_equal(ibv_destroy_qp(qp), 0);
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
