// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Programs that do what is lawful but rare, and races that need many rounds. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../support/verbs/fixture.h"

#define ROUNDS (getenv("MFHCA_TEST_FULL") ? 20000UL : 2000UL)

static void *post_bad_sends(void *unused)
{
	struct work work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	work.sges[0].lkey++;
	work.wr.sg_list = work.sges;
	while (!a->stop) {
		ibv_post_send(a->qp, &work.wr, &bad);
		ibv_poll_cq(a->send_cq, 1, &wc);
	}
	return NULL;
}

static void leaving_sqe_is_not_starved_by_doorbells(void **state)
{
	pthread_t thread;

	pair(.type = IBV_QPT_UC);
	assert_int_equal(pthread_create(&thread, NULL, post_bad_sends, NULL),
			 0);
	for (unsigned long round = 0; round < ROUNDS; round++) {
		while (query(a).qp_state != IBV_QPS_SQE)
			continue;
		assert_int_equal(
			try_modify(a,
				   (struct ibv_qp_attr){
					   .qp_state = IBV_QPS_RTS,
					   .cur_qp_state = IBV_QPS_SQE },
				   IBV_QP_STATE | IBV_QP_CUR_STATE),
			0);
	}
	a->stop = true;
	assert_int_equal(pthread_join(thread, NULL), 0);
}

static int protect_buffer(struct end *end, void *protection)
{
	return protect_unseen(end->address, end->options.size,
			      *(int *)protection);
}

static void staged_data_survives_a_peer_that_cannot_land_it(void **state)
{
	int closed = PROT_NONE, open = PROT_READ | PROT_WRITE;

	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	fill(a, 0, 64, 3);
	receive(b, 1, 0, 64);
	post(a, IBV_WR_SEND, 1, 0, 64);
	expect_sent(a, 1);

	assert_int_equal(ON(b, protect_buffer, closed), 0);
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 0);
	expect_send_error(a, 2, IBV_WC_REM_OP_ERR);
	assert_int_equal(ON(b, protect_buffer, open), 0);
	expect_received(b, 1, 64);
	assert_filled(b, 0, 64, 3);
}

struct adder {
	struct end *end;
	struct ibv_mr *target;
};

static void *add_ones(void *argument)
{
	struct adder *adder = argument;
	struct work work =
		work_for(adder->end, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);

	work.wr.wr.atomic.remote_addr = (uintptr_t)adder->target->addr;
	work.wr.wr.atomic.rkey = adder->target->rkey;
	work.wr.wr.atomic.compare_add = 1;
	for (unsigned long i = 0; i < 100 * ROUNDS; i++) {
		post_work(adder->end, work);
		expect_done(adder->end, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	}
	return NULL;
}

static void atomics_agree_on_a_word_that_is_mapped_twice(void **state)
{
	struct adder first, second;
	pthread_t thread;

	pair();
	first = (struct adder){ a, b->mr };
	second = (struct adder){ open_end(),
				 ibv_reg_mr(b->pd, b->memory, 8, FULL_ACCESS) };
	assert_non_null(second.target);
	connect_ends(second.end, add_qp(b));

	assert_int_equal(pthread_create(&thread, NULL, add_ones, &first), 0);
	add_ones(&second);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_int_equal(*(uint64_t *)b->memory, 200 * ROUNDS);
	assert_int_equal(ibv_dereg_mr(second.target), 0);
}

static void *register_once_alone(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	b->count = ibv_reg_mr(b->pd, b->memory, 8, 0) ? 1 : 2;
	while (pause())
		continue;
	return NULL;
}

static int end_main_thread(struct end *end, void *unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, register_once_alone,
		       (void *)pthread_self());
	pthread_exit(NULL);
}

static void a_process_outlives_its_main_thread(void **state)
{
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	start_on(b, end_main_thread);
	while (!b->count)
		usleep(1000);
	assert_int_equal(b->count, 1);

	fill(a, 0, 64, 5);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 64);
	assert_filled(b, 0, 64, 5);
	kill_end(b);
}

/* Returns NULL on success. */
static void *open_and_close(void *device)
{
	struct ibv_context *context = ibv_open_device(device);

	return !context || ibv_close_device(context) ? device : NULL;
}

static bool succeeds(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

static bool fork_during_first_open(void)
{
	struct ibv_device *device = ibv_get_device_list(NULL)[0];
	pid_t children[8];
	pthread_t thread;
	bool passed = !pthread_create(&thread, NULL, open_and_close, device);

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = fork();
		if (!children[i]) {
			/* The fork may have left libibverbs' locks held. */
			alarm(PATIENCE_MS / 1000);
			_exit(open("/dev/infiniband/uverbs0", O_RDWR) < 0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		passed &= succeeds(children[i]);
	return passed;
}

static bool open_with_memory_locked(void)
{
	struct ibv_device *device = ibv_get_device_list(NULL)[0];
	struct rusage usage;

	if (mlockall(MCL_FUTURE) || open_and_close(device))
		return false;
	/* The limit may refuse this one. */
	mlockall(MCL_CURRENT);
	return !getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < 512 << 10;
}

/* For what needs a process that has never opened a device. */
static void run_afresh(const char *part)
{
	pid_t child = fork();

	if (!child)
		_exit(execl("/proc/self/exe", "unusual", part, NULL));
	assert_true(succeeds(child));
}

static void a_fork_may_interrupt_the_first_open(void **state)
{
	for (int round = 0; round < 20; round++)
		run_afresh("fork");
}

static void mlockall_leaves_the_shared_memory_sparse(void **state)
{
	run_afresh("mlock");
}

static void children_that_borrow_a_context_leave_nothing(void **state)
{
	/* The full run passes the number of address spaces. */
	a = open_end();
	for (unsigned long round = 0; round < ROUNDS; round++) {
		pid_t child = fork();

		if (!child)
			_exit(ibv_query_port(a->context, 1,
					     &(struct ibv_port_attr){}));
		assert_true(succeeds(child));
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(leaving_sqe_is_not_starved_by_doorbells),
		TEST(staged_data_survives_a_peer_that_cannot_land_it),
		TEST(atomics_agree_on_a_word_that_is_mapped_twice),
		TEST(a_process_outlives_its_main_thread),
		TEST(a_fork_may_interrupt_the_first_open),
		TEST(mlockall_leaves_the_shared_memory_sparse),
		TEST(children_that_borrow_a_context_leave_nothing),
	};

	if (argc > 1)
		_exit(!(strcmp(argv[1], "fork") ? open_with_memory_locked() :
						  fork_during_first_open()));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
