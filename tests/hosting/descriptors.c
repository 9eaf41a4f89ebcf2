// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Programs that close, reuse and pass on descriptors. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <rdma/rdma_user_cm.h>

#include "hosting.h"

#define HIGHEST_FD 150

/* The fixture serves an end through a socket whose peer has no name. */
static bool is_own(const struct end *end, int fd)
{
	struct sockaddr_un peer;
	socklen_t size = sizeof(peer);

	return fd == end->context->cmd_fd || fd == end->context->async_fd ||
	       fd == end->channel->fd ||
	       (!getpeername(fd, (struct sockaddr *)&peer, &size) &&
		size == sizeof(peer.sun_family));
}

static int replace_the_rest(struct end *end, void *file)
{
	for (int fd = STDERR_FILENO + 1; fd <= HIGHEST_FD; fd++)
		if (!is_own(end, fd))
			assert_int_equal(syscall(SYS_dup3, *(int *)file, fd, 0),
					 fd);
	return 0;
}

static int arm(struct end *end, void *unused)
{
	return ibv_req_notify_cq(end->recv_cq, 0);
}

static int await_completion_event(struct end *end, void *unused)
{
	return is_readable(end->channel->fd, PATIENCE_MS);
}

static void a_program_may_reuse_every_number_that_it_does_not_know(void **state)
{
	int first = memfd_create("file", MFD_CLOEXEC);
	int file = fcntl(first, F_DUPFD_CLOEXEC, HIGHEST_FD + 1);

	a = open_end(.apart = true);
	b = open_end(.apart = true);
	connect_ends(a, b);
	use_private_memory();
	/* So that a has a descriptor of b's memory to lose. */
	run_on(a, refuse_process_vm_calls, NULL, 0);
	expect_exchange(a);
	ON(a, replace_the_rest, file);
	ON(b, replace_the_rest, file);

	assert_int_equal(run_on(b, arm, NULL, 0), 0);
	expect_exchange(a);
	expect_exchange(b);
	assert_true(run_on(b, await_completion_event, NULL, 0));
	expect_state(a, IBV_QPS_RTS);
	expect_state(b, IBV_QPS_RTS);
	assert_int_equal(lseek(file, 0, SEEK_END), 0);
	close(file);
	close(first);
}

/* Returns the new id's number, or -1. */
static int create_id(int fd)
{
	struct rdma_ucm_create_id_resp response;
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_create_id id;
	} request = {
		{ RDMA_USER_CM_CMD_CREATE_ID, sizeof(request.id),
		  sizeof(response) },
		{ .response = (uintptr_t)&response, .ps = RDMA_PS_TCP },
	};

	return write(fd, &request, sizeof(request)) < 0 ? -1 : (int)response.id;
}

/* After exec, with the connection manager as input and a device as output. */
static int use_inherited(const char *handle)
{
	const struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_dealloc_pd pd;
	} request = {
		{ IB_USER_VERBS_CMD_DEALLOC_PD, sizeof(request) / 4, 0 },
		{ strtoul(handle, NULL, 10) },
	};
	struct stat status;

	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		if (fstat(fd, &status) || !S_ISCHR(status.st_mode))
			return 1;
	/* The manager is still known, and refuses another process as Linux
	 * does. */
	return create_id(STDIN_FILENO) >= 0 || errno != EACCES ||
	       write(STDOUT_FILENO, &request, sizeof(request)) < 0;
}

static void open_devices_outlive_exec(void **state)
{
	int cm = open("/dev/infiniband/rdma_cm", O_RDWR | O_CLOEXEC);
	char handle[16];
	struct ibv_pd *pd;
	pid_t child;

	pair();
	pd = ibv_alloc_pd(a->context);
	assert_non_null(pd);
	snprintf(handle, sizeof(handle), "%u", pd->handle);
	child = fork();
	if (!child) {
		dup2(cm, STDIN_FILENO);
		dup2(a->context->cmd_fd, STDOUT_FILENO);
		closefrom(STDERR_FILENO + 1);
		execl("/proc/self/exe", "descriptors", handle, NULL);
		_exit(127);
	}
	expect_clean_exit(child);

	assert_int_equal(ibv_dealloc_pd(pd), ENOENT);
	assert_true(create_id(cm) >= 0);
	expect_traffic(a);
	close(cm);
}

static void a_child_may_close_everything_and_start_afresh(void **state)
{
	pid_t child;

	pair();
	child = fork();
	if (!child) {
		struct ibv_context *context;

		closefrom(STDIN_FILENO);
		context = ibv_open_device(a->context->device);
		_exit(!context || !ibv_create_cq(context, 1, NULL, NULL, 0));
	}
	expect_clean_exit(child);
	expect_traffic(a);
}

static int print_between_verbs(struct ibv_device *device)
{
	struct ibv_context *context;
	struct ibv_device_attr attr;

	closefrom(STDIN_FILENO);
	context = ibv_open_device(device);
	if (!context)
		return 1;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (write(fd, "text\n", 5) >= 0)
			return 2;
	return ibv_query_device(context, &attr);
}

static void output_to_a_closed_stream_does_not_reach_the_daemon(void **state)
{
	pid_t child;

	a = open_end();
	child = fork();
	if (!child)
		_exit(print_between_verbs(a->context->device));
	expect_clean_exit(child);
}

static int count_memory_files(void)
{
	char target[PATH_MAX];
	glob_t links;
	int count = 0;

	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &links), 0);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		ssize_t length =
			readlink(links.gl_pathv[i], target, sizeof(target));

		count += length > 0 && memmem(target, length, "/mem", 4) &&
			 !memcmp(target, "/proc/", 6);
	}
	globfree(&links);
	return count;
}

static void descriptors_of_dead_peers_do_not_pile_up(void **state)
{
	for (int round = 0; round < 3; round++) {
		struct work work;

		a = open_end();
		b = open_end(.apart = true);
		connect_ends(a, b);
		use_private_memory();
		work = private_work(a, IBV_WR_RDMA_WRITE);
		work.sges[0].length = 1;
		/* On AMD, the memory file does not serve a page's start. */
		work.wr.wr.rdma.remote_addr += 64;
		post_work(a, work);
		expect_done(a, 1, IBV_WR_RDMA_WRITE, 1);
		assert_int_equal(count_memory_files(), 1);

		kill_end(b);
		post_work(a, work);
		expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	}
}

static void a_bad_request_for_an_event_is_refused_at_once(void **state)
{
	int cm = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
	struct rdma_ucm_event_resp response;
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_get_event get;
	} request = {
		{ RDMA_USER_CM_CMD_GET_EVENT, sizeof(request.get), 1 },
		{ (uintptr_t)&response },
	};

	assert_int_equal(write(cm, &request, sizeof(request)), -1);
	assert_int_equal(errno, ENOSPC);
	request.header.out = sizeof(response);
	assert_int_equal(write(cm, &request, sizeof(request)), -1);
	assert_int_equal(errno, EAGAIN);
	request.header.in--;
	assert_int_equal(write(cm, &request, sizeof(request)), -1);
	assert_int_equal(errno, EINVAL);
	close(cm);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_program_may_reuse_every_number_that_it_does_not_know),
		TEST(open_devices_outlive_exec),
		TEST(a_child_may_close_everything_and_start_afresh),
		TEST(output_to_a_closed_stream_does_not_reach_the_daemon),
		TEST(descriptors_of_dead_peers_do_not_pile_up),
		TEST(a_bad_request_for_an_event_is_refused_at_once),
	};

	return argc > 1 ? use_inherited(argv[1]) :
			  cmocka_run_group_tests(tests, NULL, NULL);
}
