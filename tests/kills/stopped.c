// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A debugger steps a sender through its doorbell, and others notice nothing. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../support/verbs/stepping.h"
#include "observe.h"

/* Of the instructions, how many go by between the dearer checks. */
#define STRIDE(quick, full) (getenv("MFHCA_TEST_FULL") ? (full) : (quick))

static struct end *sender, *second;

static void expect_data_to_flow(void)
{
	expect_traffic(a);
	post(a, IBV_WR_RDMA_READ, 1, 0, LENGTH);
	expect_done(a, 1, IBV_WR_RDMA_READ, LENGTH);
	/* Like the sender's, it is at the start of a page. */
	post(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);
	expect_done(a, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
}

/* With two users, the card does not know whom the region has to wait for. */
static void expect_commands_to_run(void)
{
	const uint32_t lkey = add_region(a, .length = LENGTH).lkey;
	struct end *users[] = { a, second };

	reconnect();
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		struct work work =
			work_for(users[i], IBV_WR_RDMA_WRITE, 1, 0, LENGTH);

		work.sges[0].lkey = lkey;
		post_work(users[i], work);
		expect_done(users[i], 1, IBV_WR_RDMA_WRITE, LENGTH);
	}
	remove_region(a);
}

/* With an on-demand region, the card does not know which QPs reach a block. */
static void expect_a_block_to_move(void)
{
	void *block = aligned_alloc(getpagesize(), BUFFER_SIZE);

	/* A caller that never registers its memory soon gets no more blocks. */
	assert_int_equal(ibv_dereg_mr(ibv_reg_mr(a->pd, block, 1, 0)), 0);
	assert_ptr_equal(mremap(block, BUFFER_SIZE, BUFFER_SIZE, 0), block);
	free(block);
}

static void step_through(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct end *target = open_end(.type = type == IBV_QPT_XRC_SEND ?
						      IBV_QPT_XRC_RECV :
						      type,
				      .srq = type == IBV_QPT_RC, .apart = true);
	unsigned int steps = 0;

	sender = open_end(.type = type, .apart = true);
	connect_ends(sender, target);
	make_buffer_private(target);
	receive(target, 1, 0, GRH_SIZE + LENGTH);
	pair();
	second = add_qp(a);
	connect_ends(second, add_qp(b));
	add_region(b, .length = LENGTH, .access = IBV_ACCESS_ON_DEMAND);

	step_into_post(sender, opcode, target->rkey, 0);
	do {
		expect_data_to_flow();
		if (steps % STRIDE(200, 1) == 0) {
			expect_commands_to_run();
			expect_a_block_to_move();
		}
		if (steps++ % STRIDE(800, 20) == 0)
			json_decref(show());
	} while (take_step(sender));
	assert_true(steps > 300);
	resume(sender, true);
	assert_int_equal(next_completion(sender, sender->send_cq).status,
			 IBV_WC_SUCCESS);
}

static void in_a_send(void **state)
{
	step_through(IBV_QPT_RC, IBV_WR_SEND);
}

static void in_a_write(void **state)
{
	step_through(IBV_QPT_RC, IBV_WR_RDMA_WRITE);
}

static void in_an_atomic(void **state)
{
	step_through(IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD);
}

static void in_a_datagram(void **state)
{
	step_through(IBV_QPT_UD, IBV_WR_SEND);
}

static void in_a_send_by_xrc(void **state)
{
	step_through(IBV_QPT_XRC_SEND, IBV_WR_SEND);
}

/* Leaves the sender stopped as it lands a SEND ahead of its WRITE. */
static struct end *stop_in_a_landing(void)
{
	struct end *target = open_end(.apart = true);

	sender = connect_sender(target, true);
	make_buffer_private(target);
	receive(target, 1, 0, LENGTH);
	post(sender, IBV_WR_SEND, 2, 0, LENGTH);
	step_into_post(sender, IBV_WR_RDMA_WRITE, target->rkey, 0);
	run_to_system_call(sender);
	return target;
}

/* Only a sender that was slower than this may be taken for a stopped one. */
#define LANDING_PATIENCE_MS 250

static int poll_once(struct end *end, void *unused)
{
	const double start = now_ms();

	return ibv_poll_cq(end->recv_cq, 1, &(struct ibv_wc){}) == 1 ||
	       now_ms() - start >= LANDING_PATIENCE_MS;
}

static void a_short_stop_makes_no_cq_look_empty(void **state)
{
	struct end *target = stop_in_a_landing();

	start_on(target, poll_once);
	is_readable(target->socket, QUIET_MS);
	resume(sender, false);
	assert_true(finish_on(target));
}

static int poll_often(struct end *end, void *unused)
{
	for (int i = 0; i < 1000; i++)
		assert_int_equal(
			ibv_poll_cq(end->recv_cq, 1, &(struct ibv_wc){}), 0);
	return 0;
}

static void a_long_stop_does_not_keep_the_peer_in_its_polls(void **state)
{
	struct end *target = stop_in_a_landing();

	run_on(target, poll_often, NULL, 0);
	resume(sender, false);
	expect_received(target, 1, LENGTH);
}

static int file;

static int map_file(struct end *end, void *unused)
{
	return mmap((void *)(uintptr_t)end->address, BUFFER_SIZE,
		    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
		    0) == MAP_FAILED;
}

static int cut_file(struct end *end, void *unused)
{
	return ftruncate(file, 0);
}

/* The sender would die of SIGBUS if the cut did not wait for its copy. */
static unsigned int cut_under_sender(unsigned int steps)
{
	struct end *target;
	unsigned int taken;

	file = memfd_create("buffer", MFD_CLOEXEC);
	assert_int_equal(ftruncate(file, BUFFER_SIZE), 0);
	target = open_end(.apart = true);
	assert_int_equal(run_on(target, map_file, NULL, 0), 0);
	target->rkey =
		add_region(target, .length = LENGTH, .access = FULL_ACCESS)
			.rkey;
	sender = connect_sender(target, true);
	post(sender, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_done(sender, 1, IBV_WR_RDMA_WRITE, LENGTH);

	taken = step_into_post(sender, IBV_WR_RDMA_WRITE, target->rkey, steps);
	start_on(target, cut_file);
	is_readable(target->socket, QUIET_MS);
	resume(sender, taken < steps);
	assert_int_equal(finish_on(target), 0);
	next_completion(sender, sender->send_cq);
	close(file);
	return taken;
}

static void while_its_peer_cuts_the_file_that_it_writes_to(void **state)
{
	try_instructions(cut_under_sender,
			 getenv("MFHCA_TEST_FULL") ? 400 : 10);
}

static int move_a_block_in_a_child(struct end *end, void *unused)
{
	int status = -1;

	/* A child that inherits pinned pages would join the fabric at once. */
	assert_int_equal(ibv_dereg_mr(end->mr), 0);
	if (!fork()) {
		end->count = 1;
		while (!end->stop)
			sched_yield();
		_exit(mremap(aligned_alloc(getpagesize(), BUFFER_SIZE),
			     BUFFER_SIZE, BUFFER_SIZE, 0) == MAP_FAILED);
	}
	wait(&status);
	return status;
}

/* It has neither its parent's on-demand regions nor its QPs. */
static void its_peers_child_does_not_wait_for_it(void **state)
{
	struct end *target = open_end(.apart = true);
	const struct ibv_mr mr =
		add_region(target, .length = LENGTH,
			   .access = FULL_ACCESS | IBV_ACCESS_ON_DEMAND);

	sender = connect_sender(target, true);
	start_on(target, move_a_block_in_a_child);
	while (!target->count)
		sched_yield();
	step_into_post(sender, IBV_WR_RDMA_WRITE, mr.rkey, 0);
	run_to_system_call(sender);
	target->stop = true;
	assert_true(is_readable(target->socket, PATIENCE_MS));
	assert_int_equal(finish_on(target), 0);
	resume(sender, false);
	expect_done(sender, 1, IBV_WR_RDMA_WRITE, LENGTH);
	kill_end(target);
}

/* Gives a PD there, with an SRQ. Both last as long as the process. */
static struct ibv_pd *open_other_card(const struct end *end)
{
	struct ibv_context *context = ibv_open_device(
		ibv_get_device_list(NULL)[!end->options.device]);
	struct ibv_xrcd_init_attr anonymous = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex init = {
		.attr = { 1, 1, 0 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = ibv_alloc_pd(context),
		.xrcd = ibv_open_xrcd(context, &anonymous),
		.cq = ibv_create_cq(context, 1, NULL, NULL, 0),
	};

	assert_non_null(ibv_create_srq_ex(context, &init));
	return init.pd;
}

static char *pages;

/* The first page is on the end's own card. */
static int register_on_both_cards(struct end *end, void *unused)
{
	struct ibv_pd *pds[] = { end->pd, open_other_card(end) };
	const size_t page = getpagesize();

	pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < 2; i++)
		assert_non_null(ibv_reg_mr(pds[i], pages + i * page, page,
					   FULL_ACCESS));
	return 0;
}

static int unmap_both(struct end *end, void *unused)
{
	return munmap(pages, (size_t)2 * getpagesize());
}

/* Each has to stop the XRC targets of both cards, and the sender has one. */
static void two_unmappings_then_do_not_wait_for_each_other(void **state)
{
	struct end *ends[2], *target;

	for (unsigned int i = 0; i < 2; i++) {
		ends[i] = open_end(.type = IBV_QPT_XRC_RECV, .device = i,
				   .apart = true);
		connect_ends(open_end(.type = IBV_QPT_XRC_SEND), ends[i]);
		run_on(ends[i], register_on_both_cards, NULL, 0);
	}
	target = open_end(.type = IBV_QPT_XRC_RECV, .apart = true);
	sender = open_end(.type = IBV_QPT_XRC_SEND, .apart = true);
	connect_ends(sender, target);
	make_buffer_private(target);
	step_into_post(sender, IBV_WR_RDMA_WRITE, target->rkey, 0);
	run_to_system_call(sender);

	for (size_t i = 0; i < 2; i++) {
		start_on(ends[i], unmap_both);
		assert_false(is_readable(ends[i]->socket, QUIET_MS));
	}
	resume(sender, false);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(finish_on(ends[i]), 0);
		kill_end(ends[i]);
	}
}

/* After a failure it is still stopped, and would hold up the next test. */
static int finish(void **state)
{
	kill_end(sender);
	return tear_down(state);
}

#define STOP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STOP_TEST(in_a_send),
		STOP_TEST(in_a_write),
		STOP_TEST(in_an_atomic),
		STOP_TEST(in_a_datagram),
		STOP_TEST(in_a_send_by_xrc),
		STOP_TEST(a_short_stop_makes_no_cq_look_empty),
		STOP_TEST(a_long_stop_does_not_keep_the_peer_in_its_polls),
		STOP_TEST(while_its_peer_cuts_the_file_that_it_writes_to),
		STOP_TEST(its_peers_child_does_not_wait_for_it),
		STOP_TEST(two_unmappings_then_do_not_wait_for_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
