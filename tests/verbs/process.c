// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Threads, fork, exec and duplicated descriptors. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../support/verbs/fixture.h"

#define THREADS	 4
#define MESSAGES 5000 /* from each thread */

/* cmocka cannot fail a test from another thread, so these only count. */
static atomic_int thread_errors;
static atomic_uchar seen[THREADS * MESSAGES];
static _Atomic double last_arrival;

static void run_threads(void *(*body)(void *))
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, body, (void *)i), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(thread_errors, 0);
}

static bool poll_one(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(cq, 1, wc);

	thread_errors += count < 0 || (count && wc->status != IBV_WC_SUCCESS);
	return count == 1;
}

/* Every thread posts to the one QP, polls both ends, and reposts receives. */
static void *share_queues(void *index)
{
	uint64_t next = (uintptr_t)index * MESSAGES, end = next + MESSAGES;
	struct ibv_sge data = { (uintptr_t)&next, 8, 0 };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED,
		.sg_list = &data,
		.num_sge = 1,
	};
	struct ibv_wc wc;

	while (b->count < THREADS * MESSAGES &&
	       now_ms() < last_arrival + PATIENCE_MS) {
		if (next < end && !ibv_post_send(a->qp, &wr, &bad))
			next++;
		poll_one(a->send_cq, &wc);
		if (poll_one(b->recv_cq, &wc)) {
			struct ibv_sge sge = sge_at(b, wc.wr_id * 8, 8);

			seen[((uint64_t *)b->memory)[wc.wr_id] %
			     ARRAY_SIZE(seen)]++;
			thread_errors += try_receive(b, wc.wr_id, &sge, 1);
			b->count++;
			last_arrival = now_ms();
		} else {
			sched_yield();
		}
	}
	return NULL;
}

static void threads_can_share_every_queue(void **state)
{
	for (int srq = 0; srq < 2; srq++) {
		pair(.srq = srq);
		for (uint64_t slot = 0; slot < DEPTH; slot++)
			receive(b, slot, slot * 8, 8);
		last_arrival = now_ms();
		run_threads(share_queues);
		for (size_t i = 0; i < ARRAY_SIZE(seen); i++)
			assert_int_equal(seen[i], srq + 1);
	}
}

/* Each QP goes with completions still in the CQ that all the threads poll. */
static void *churn_qps(void *index)
{
	struct ibv_qp_attr attr = query(a);
	struct ibv_send_wr *bad_send,
		send = { .opcode = IBV_WR_SEND,
			 .send_flags = IBV_SEND_SIGNALED };
	struct ibv_recv_wr *bad_receive, receive = {};
	struct ibv_wc wc;

	attr.rq_psn = attr.sq_psn;
	for (int round = 0; round < 300 && !thread_errors; round++) {
		struct ibv_qp_init_attr init = {
			.qp_type = IBV_QPT_RC,
			.send_cq = a->send_cq,
			.recv_cq = a->send_cq,
			.cap = { 4, 4, 1, 1, 0 },
		};
		struct ibv_qp *qp = ibv_create_qp(a->pd, &init);

		if (!qp) {
			thread_errors++;
			break;
		}
		attr.dest_qp_num = qp->qp_num;
		thread_errors += raise_qp(qp, attr, IBV_QPS_RTS);
		for (int i = 0; i < 4; i++) {
			thread_errors +=
				ibv_post_recv(qp, &receive, &bad_receive);
			thread_errors += ibv_post_send(qp, &send, &bad_send);
			a->count += poll_one(a->send_cq, &wc);
		}
		thread_errors += ibv_destroy_qp(qp);
	}
	return NULL;
}

static void threads_that_churn_qps_never_see_a_poll_error(void **state)
{
	pair();
	run_threads(churn_qps);
	assert_int_not_equal(a->count, 0);
	expect_no_completion(a);
}

static void expect_clean_exit(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void a_child_may_close_exit_or_exec_without_harm(void **state)
{
	pair();
	for (int how = 0; how < 3; how++) {
		pid_t child;

		receive(a, 1, 0, 8);
		child = fork();
		if (!child) {
			if (how == 2)
				execlp("true", "true", NULL);
			_exit(how == 1 ? ibv_close_device(a->context) : how);
		}
		expect_clean_exit(child);
		post(b, IBV_WR_SEND, 2, 0, 8);
		expect_sent(b, 2);
		expect_received(a, 1, 8);
		expect_traffic(a);
		connect_ends(add_qp(a), add_qp(b));
	}
}

static void data_goes_to_the_parents_memory_after_a_fork(void **state)
{
	static uint8_t private[20000];
	struct work work;
	int gate[2];
	pid_t child;

	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	a->other_mr = ibv_reg_mr(a->pd, private, sizeof(private), FULL_ACCESS);
	assert_non_null(a->other_mr);
	assert_int_equal(pipe(gate), 0);
	child = fork();
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], gate, 1) || private[1]);
	}
	private[0] = 1;

	fill(b, 0, sizeof(private), 1);
	work = work_for(b, IBV_WR_RDMA_WRITE, 1, 0, sizeof(private));
	work.wr.wr.rdma.remote_addr = (uintptr_t) private;
	work.wr.wr.rdma.rkey = a->other_mr->rkey;
	post_work(b, work);
	expect_done(b, 1, IBV_WR_RDMA_WRITE, sizeof(private));
	assert_memory_equal(private, b->memory, sizeof(private));
	close(gate[0]);
	close(gate[1]);
	expect_clean_exit(child);
}

static void a_copy_of_the_command_descriptor_is_as_good(void **state)
{
	pair();
	for (int how = 0; how < 3; how++) {
		int fd = a->context->cmd_fd, copy;
		struct stat original, copied;

		if (how == 0)
			copy = dup(fd);
		else if (how == 1)
			copy = fcntl(fd, F_DUPFD_CLOEXEC, 100);
		else
			copy = dup3(fd, 200, O_CLOEXEC);
		assert_int_equal(fstat(fd, &original), 0);
		assert_int_equal(fstat(copy, &copied), 0);
		assert_true(S_ISCHR(copied.st_mode));
		assert_int_equal(copied.st_rdev, original.st_rdev);

		assert_int_equal(close(fd), 0);
		a->context->cmd_fd = copy;
		expect_state(a, IBV_QPS_RTS);
		connect_ends(add_qp(a), add_qp(b));
		expect_traffic(a);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_can_share_every_queue),
		TEST(threads_that_churn_qps_never_see_a_poll_error),
		ALSO_APART(a_child_may_close_exit_or_exec_without_harm),
		APART(data_goes_to_the_parents_memory_after_a_fork),
		TEST(a_copy_of_the_command_descriptor_is_as_good),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
