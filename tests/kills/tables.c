// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Full tables of descriptors, in a program and in its daemon. */
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "observe.h"

/* More than a program or the daemon needs for one of each. */
#define PLENTY 64
/* Far fewer than the daemon keeps back from new objects. */
#define FEW 4

static struct rlimit daemons_limit;
static pid_t daemon_id;

static bool makes_one_of_each(int file)
{
	void *memory =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context =
		devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_comp_channel *channel =
		context ? ibv_create_comp_channel(context) : NULL;
	struct ibv_pd *pd = channel ? ibv_alloc_pd(context) : NULL;

	return pd && ibv_create_cq(context, 1, NULL, channel, 0) &&
	       ibv_reg_mr(pd, memory, 1, FULL_ACCESS) &&
	       rdma_create_event_channel();
}

/* In a new process, with so many descriptors to spare. It must not crash. */
static bool succeeds_with(rlim_t spare)
{
	pid_t child = fork();
	int status;

	if (!child) {
		int file;

		closefrom(STDERR_FILENO + 1);
		file = memfd_create("buffer", 0);
		alarm(PATIENCE_MS / 1000);
		if (ftruncate(file, 1) ||
		    setrlimit(RLIMIT_NOFILE,
			      &(struct rlimit){ file + 1 + spare, PLENTY * 2 }))
			abort();
		_exit(!makes_one_of_each(file));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return !WEXITSTATUS(status);
}

static void limit_daemon(rlim_t descriptors)
{
	const struct rlimit limit = { descriptors, daemons_limit.rlim_max };

	assert_int_equal(prlimit(daemon_id, RLIMIT_NOFILE, &limit, NULL), 0);
}

static int lift_limit(void **state)
{
	limit_daemon(daemons_limit.rlim_cur);
	return tear_down(state);
}

static void a_program_may_run_out_at_any_point(void **state)
{
	const struct holdings before = settled_holdings();
	rlim_t spare = 0;

	while (!succeeds_with(spare))
		assert_true(++spare < PLENTY);
	assert_true(spare > 3);
	expect_holdings(before);
}

static void the_daemon_may_run_out_at_any_point(void **state)
{
	const struct holdings before = settled_holdings();
	rlim_t spare = 0;

	do {
		assert_true(spare < PLENTY);
		limit_daemon(before.descriptors + spare++);
	} while (!succeeds_with(PLENTY));
	assert_true(spare > 3);
	limit_daemon(daemons_limit.rlim_cur);
	expect_holdings(before);
}

static int fill_table(struct end *end, void *unused)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ PLENTY, PLENTY });
	while (dup(STDERR_FILENO) >= 0)
		continue;
	assert_refused(ibv_create_comp_channel(end->context), EMFILE);
	return 0;
}

static void traffic_and_its_explanations_need_no_descriptor(void **state)
{
	const int own_stderr = dup(STDERR_FILENO);
	char line[200] = "";
	int lines[2];

	assert_int_equal(pipe(lines), 0);
	dup2(lines[1], STDERR_FILENO);
	a = open_end(.apart = true);
	dup2(own_stderr, STDERR_FILENO);
	b = open_end(.apart = true);
	connect_ends(a, b);
	run_on(a, fill_table, NULL, 0);

	expect_traffic(a);
	fill(b, 0, BUFFER_SIZE, 3);
	post(a, IBV_WR_RDMA_READ, 1, 0, BUFFER_SIZE);
	expect_done(a, 1, IBV_WR_RDMA_READ, BUFFER_SIZE);
	assert_filled(a, 0, BUFFER_SIZE, 3);

	post(a, IBV_WR_RDMA_WRITE, 1, BUFFER_SIZE, 1);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	assert_true(is_readable(lines[0], 0));
	assert_true(read(lines[0], line, sizeof(line) - 1) > 0);
	assert_non_null(strstr(line, "loc_prot_err"));
	close(lines[0]);
	close(lines[1]);
	close(own_stderr);
}

/*
 * Opens devices until one is refused, and a channel is too. The daemon closes
 * files in its own time, so a channel may find room that has just come free.
 */
static int fill_daemon(int *fds)
{
	const char *node = "/dev/infiniband/uverbs0";
	struct ibv_comp_channel *channel;
	int count = 0;

	for (int channels = 0;; channels++) {
		while ((fds[count] = open(node, O_RDWR | O_CLOEXEC)) >= 0)
			assert_true(++count < PLENTY - 2);
		assert_int_equal(errno, EMFILE);
		channel = ibv_create_comp_channel(a->context);
		if (!channel)
			break;
		assert_true(channels < FEW);
		fds[count++] = dup(channel->fd);
		assert_int_equal(ibv_destroy_comp_channel(channel), 0);
	}
	assert_int_equal(errno, EMFILE);
	return count;
}

/* An event that is not taken back would keep ibv_destroy_cq() waiting. */
static void a_full_daemon_still_destroys(void **state)
{
	int fds[PLENTY], count;

	pair();
	assert_int_equal(ibv_req_notify_cq(b->recv_cq, 0), 0);
	expect_traffic(a);
	assert_true(is_readable(b->channel->fd, PATIENCE_MS));

	limit_daemon(count_in_proc(daemon_id, "fd") + PLENTY / 2);
	count = fill_daemon(fds);
	/* Connections take what is left. */
	fds[count++] = connect_to_daemon();
	fds[count++] = connect_to_daemon();

	alarm(PATIENCE_MS / 1000);
	assert_int_equal(tear_down(state), 0);
	alarm(0);
	set_up(state);
	while (count)
		close(fds[--count]);
}

#define TABLE_TEST(test) \
	cmocka_unit_test_setup_teardown(test, set_up, lift_limit)

static int find_daemon(void **state)
{
	daemon_id = daemon_pid();
	return prlimit(daemon_id, RLIMIT_NOFILE, NULL, &daemons_limit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* These two first, for children that start with no device. */
		TABLE_TEST(a_program_may_run_out_at_any_point),
		TABLE_TEST(the_daemon_may_run_out_at_any_point),
		TABLE_TEST(traffic_and_its_explanations_need_no_descriptor),
		TABLE_TEST(a_full_daemon_still_destroys),
	};

	return cmocka_run_group_tests(tests, find_daemon, NULL);
}
