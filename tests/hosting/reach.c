// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The ways into a peer's memory. Root would have one more: run it as a user. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "hosting.h"

static void open_children(void)
{
	a = open_end(.apart = true);
	b = open_end(.apart = true);
	connect_ends(a, b);
	use_private_memory();
}

static void a_refused_call_is_not_the_end(void **state)
{
	open_children();
	expect_exchange(a);
	run_on(a, refuse_process_vm_calls, NULL, 0);
	expect_exchange(a);
}

static int hide(struct end *end, void *unused)
{
	return prctl(PR_SET_DUMPABLE, 0);
}

static void a_peer_may_stop_being_dumpable(void **state)
{
	open_children();
	assert_int_equal(run_on(b, hide, NULL, 0), 0);
	expect_exchange(a);
}

static void a_dead_peer_is_gone_either_way(void **state)
{
	open_children();
	run_on(a, refuse_process_vm_calls, NULL, 0);
	expect_exchange(a);
	kill_end(b);
	post_work(a, private_work(a, IBV_WR_RDMA_WRITE));
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
}

static int redirect_errors(struct end *end, void *fd)
{
	return dup2(*(int *)fd, STDERR_FILENO);
}

static void with_no_way_left_the_remedy_is_named(void **state)
{
	int log = memfd_create("log", MFD_CLOEXEC);
	char text[1000] = "";

	assert_int_not_equal(geteuid(), 0);
	a = open_end(.apart = true);
	ON(a, redirect_errors, log);
	prctl(PR_SET_DUMPABLE, 0);
	b = open_end(.apart = true);
	prctl(PR_SET_DUMPABLE, 1);
	connect_ends(a, b);
	use_private_memory();
	expect_exchange(b);

	post_work(a, private_work(a, IBV_WR_RDMA_WRITE));
	assert_int_not_equal(next_completion(a, a->send_cq).status,
			     IBV_WC_SUCCESS);
	assert_true(pread(log, text, sizeof(text) - 1, 0) > 0);
	assert_non_null(
		strstr(text, "mfhca: cannot reach the memory of process"));
	assert_non_null(strstr(text, "it must be dumpable"));
	close(log);
}

static pthread_t first_thread;

static void *use_and_exit(void *unused)
{
	struct ibv_sge target = sge_at(b, 0, 8);

	pthread_join(first_thread, NULL);
	a = open_end(.apart = true);
	connect_ends(a, b);
	/* An on-demand region needs its process's maps file too. */
	target.lkey = add_region(b, .length = 8,
				 .access = FULL_ACCESS | IBV_ACCESS_ON_DEMAND)
			      .rkey;
	fill(a, 0, 8, 1);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, target));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
	assert_filled(b, 0, 8, 1);
	remove_region(b);
	use_private_memory();
	expect_exchange(a);
	expect_exchange(b);
	kill_end(a);
	_exit(0);
}

static void a_peer_may_have_lost_its_first_thread(void **state)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		b = open_end();
		first_thread = pthread_self();
		pthread_create(&thread, NULL, use_and_exit, NULL);
		pthread_exit(NULL);
	}
	expect_clean_exit(child);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_refused_call_is_not_the_end),
		TEST(a_peer_may_stop_being_dumpable),
		TEST(a_dead_peer_is_gone_either_way),
		TEST(with_no_way_left_the_remedy_is_named),
		TEST(a_peer_may_have_lost_its_first_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
