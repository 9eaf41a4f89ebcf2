// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A server that opens its device as root, and then gives that up. */
#include <grp.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../support/verbs/fixture.h"

#define USER 60002

static int drop_root(struct end *end, void *unused)
{
	return setgroups(0, NULL) || setgid(USER) || setuid(USER);
}

/* Where there is neither the fabric's directory nor /proc. */
static int drop_root_in_jail(struct end *end, void *unused)
{
	return chroot("/usr") || drop_root(end, NULL);
}

static int map_privately(struct end *end, void *unused)
{
	return mmap(end->mr->addr, end->options.size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		    0) == MAP_FAILED;
}

/* So that the sender needs the daemon for its first copy, of either kind. */
static void expect_copies(struct end *from, bool privately)
{
	struct end *to = from->peer;

	if (privately) {
		assert_int_equal(run_on(to, map_privately, NULL, 0), 0);
		to->rkey = add_region(to, .length = BUFFER_SIZE,
				      .access = FULL_ACCESS)
				   .rkey;
	}
	fill(from, 0, BUFFER_SIZE, 1);
	post(from, IBV_WR_RDMA_WRITE, 1, 0, BUFFER_SIZE);
	expect_done(from, 1, IBV_WR_RDMA_WRITE, BUFFER_SIZE);
	memset(from->memory, 0, BUFFER_SIZE);
	post(from, IBV_WR_RDMA_READ, 2, 0, BUFFER_SIZE);
	expect_done(from, 2, IBV_WR_RDMA_READ, BUFFER_SIZE);
	assert_filled(from, 0, BUFFER_SIZE, 1);
}

static void data_moves_whichever_end_has_dropped_root(void **state)
{
	for (int run = 0; run < 12; run++) {
		const int ends = run % 3 + 1;
		action_fn *drop = run / 6 ? drop_root_in_jail : drop_root;

		open_pair(.apart = true);
		assert_int_equal(ends & 1 && run_on(a, drop, NULL, 0), 0);
		assert_int_equal(ends & 2 && run_on(b, drop, NULL, 0), 0);
		connect_ends(a, b);
		expect_copies(a, run / 3 % 2);
	}
}

static int use_sysfs_and_devices(struct end *end, void *unused)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct ibv_context *context;
	union ibv_gid gid;

	assert_true(devices && devices[0] && channel);
	context = ibv_open_device(devices[0]);
	assert_non_null(context);
	assert_int_equal(ibv_query_gid(context, 1, 0, &gid), 0);
	assert_memory_equal(&gid, &end->gid, sizeof(gid));
	assert_non_null(ibv_alloc_pd(context));
	return 0;
}

static int do_so_in_a_child(struct end *end, void *unused)
{
	int status = -1;

	if (!fork())
		_exit(use_sysfs_and_devices(end, NULL));
	wait(&status);
	return status;
}

static void it_and_its_children_can_open_more(void **state)
{
	a = open_end(.apart = true);
	assert_int_equal(run_on(a, drop_root, NULL, 0), 0);
	assert_int_equal(run_on(a, do_so_in_a_child, NULL, 0), 0);
	assert_int_equal(run_on(a, use_sysfs_and_devices, NULL, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(data_moves_whichever_end_has_dropped_root),
		TEST(it_and_its_children_can_open_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
