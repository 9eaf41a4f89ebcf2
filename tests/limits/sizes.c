// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The largest queues hold all that they say, and the largest region works to
 * its end. tests/verbs/arguments.c asks for larger ones.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../support/verbs/fixture.h"

#define GIB	  (1ULL << 30)
#define CONNECTX  4099
#define MOST_SGES 64
/* ConnectX's largest CQ takes 256 MiB. */
#define QUICK_CQES (1 << 17)

static struct ibv_device_attr limits;

static void open_and_query(void)
{
	open_pair();
	limits = device_of(a).orig_attr;
	assert_in_range(limits.max_sge, 1, MOST_SGES - 1);
}

static void replace_qp(struct end *end, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					 .send_cq = end->send_cq,
					 .recv_cq = end->recv_cq,
					 .srq = end->srq,
					 .cap = cap };

	adopt_qp(end, ibv_create_qp(end->pd, &init));
	end->cap = init.cap;
}

/* The start of the buffer, a byte at a time. */
static struct ibv_sge *bytes_of(struct end *end)
{
	static struct ibv_sge sges[MOST_SGES];

	for (int i = 0; i < MOST_SGES; i++)
		sges[i] = sge_at(end, i, 1);
	return sges;
}

static int post_bytes(enum ibv_wr_opcode opcode, uint64_t id, int count)
{
	struct ibv_send_wr *bad, wr = work_for(a, opcode, id, 0, 0).wr;

	wr.sg_list = bytes_of(a);
	wr.num_sge = count;
	return ibv_post_send(a->qp, &wr, &bad);
}

static int receive_bytes(uint64_t id, int count)
{
	struct ibv_recv_wr *bad,
		wr = { .wr_id = id, .sg_list = bytes_of(b), .num_sge = count };

	return b->srq ? ibv_post_srq_recv(b->srq, &wr, &bad) :
			ibv_post_recv(b->qp, &wr, &bad);
}

/* Fills b's receive queue, and then the send queue of a, twice over. */
static void fill_queues(int receives, int sges)
{
	const int sends = limits.max_qp_wr;
	const int messages = sends < receives ? sends : receives;

	replace_qp(a, (struct ibv_qp_cap){ sends, sends, limits.max_sge,
					   limits.max_sge, 0 });
	assert_int_equal(ibv_resize_cq(a->send_cq, sends), 0);
	assert_int_equal(ibv_resize_cq(b->recv_cq, receives), 0);
	connect_ends(a, b);
	for (int lap = 0; lap < 2; lap++) {
		fill(a, 0, sges, lap);
		for (int i = 0; i < receives; i++)
			assert_int_equal(receive_bytes(i, sges), 0);
		assert_int_equal(receive_bytes(0, sges), ENOMEM);
		for (int i = 0; i < messages; i++)
			assert_int_equal(post_bytes(IBV_WR_SEND, i, sges), 0);
		if (messages == sends)
			assert_int_equal(post_bytes(IBV_WR_SEND, 0, sges),
					 ENOMEM);
		for (int i = 0; i < receives; i++) {
			if (i >= messages)
				post(a, IBV_WR_SEND, i, 0, sges);
			expect_sent(a, i);
			expect_received(b, i, sges);
		}
		assert_filled(b, 0, sges, lap);
	}
}

static void max_qp_wr_with_max_sge(void **state)
{
	open_and_query();
	replace_qp(b, (struct ibv_qp_cap){ 1, limits.max_qp_wr, 1,
					   limits.max_sge, 0 });
	fill_queues(limits.max_qp_wr, limits.max_sge);
}

static void max_srq_wr_with_max_srq_sge(void **state)
{
	struct ibv_srq_init_attr init = {};

	open_and_query();
	init.attr.max_wr = limits.max_srq_wr;
	init.attr.max_sge = limits.max_srq_sge;
	b->srq = ibv_create_srq(b->pd, &init);
	assert_non_null(b->srq);
	replace_qp(b, b->cap);
	fill_queues(limits.max_srq_wr, limits.max_srq_sge);
}

static void max_sge_rd(void **state)
{
	open_and_query();
	replace_qp(a, (struct ibv_qp_cap){ 1, 1, limits.max_sge_rd, 1, 0 });
	connect_ends(a, b);
	fill(b, 0, MOST_SGES, 1);
	assert_int_equal(post_bytes(IBV_WR_RDMA_READ, 1, limits.max_sge_rd), 0);
	expect_done(a, 1, IBV_WR_RDMA_READ, limits.max_sge_rd);
	assert_filled(a, 0, limits.max_sge_rd, 1);
}

/* A receive's slot is free only once it is polled, so this takes many QPs. */
static void max_cqe(void **state)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC };
	struct ibv_recv_wr *bad, wr = {};
	struct ibv_qp *qps[512];
	int size, count = 0;

	open_and_query();
	size = getenv("MFHCA_TEST_FULL") || limits.max_cqe < QUICK_CQES ?
		       limits.max_cqe :
		       QUICK_CQES;
	init.cap.max_recv_wr = limits.max_qp_wr;
	init.send_cq = init.recv_cq = a->send_cq;
	assert_int_equal(ibv_resize_cq(a->send_cq, size), 0);
	while (wr.wr_id < (uint64_t)size) {
		struct ibv_qp *qp = ibv_create_qp(a->pd, &init);

		assert_non_null(qp);
		assert_true(count < (int)ARRAY_SIZE(qps));
		qps[count++] = qp;
		assert_int_equal(raise_qp(qp, path_to(a, b), IBV_QPS_INIT), 0);
		while (wr.wr_id < (uint64_t)size &&
		       !ibv_post_recv(qp, &wr, &bad))
			wr.wr_id++;
		assert_int_equal(
			ibv_modify_qp(qp,
				      &(struct ibv_qp_attr){
					      .qp_state = IBV_QPS_ERR },
				      IBV_QP_STATE),
			0);
	}
	expect_no_event(a);
	for (int i = 0; i < size; i++)
		assert_int_equal(next_completion(a, a->send_cq).wr_id, i);
	while (count)
		assert_int_equal(ibv_destroy_qp(qps[--count]), 0);
}

static void max_pkeys_and_the_read_limits(void **state)
{
	struct ibv_qp_attr attr;
	__be16 pkey;

	open_and_query();
	assert_int_equal(
		ibv_query_pkey(a->context, 1, limits.max_pkeys - 1, &pkey), 0);
	assert_int_equal(ibv_query_pkey(a->context, 1, limits.max_pkeys, &pkey),
			 -1);
	attr = path_to(a, b);
	attr.pkey_index = limits.max_pkeys - 1;
	attr.max_rd_atomic = limits.max_qp_init_rd_atom;
	attr.max_dest_rd_atomic = limits.max_qp_rd_atom;
	bring_up(a, attr, IBV_QPS_RTS);
	attr = query(a);
	assert_int_equal(attr.pkey_index, limits.max_pkeys - 1);
	assert_int_equal(attr.max_rd_atomic, limits.max_qp_init_rd_atom);
	assert_int_equal(attr.max_dest_rd_atomic, limits.max_qp_rd_atom);
}

static char *reserve(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_true(memory != MAP_FAILED);
	return memory;
}

/* Writes to both ends of a region, and across a border of its largest pages. */
static void check_region(const struct ibv_mr *mr, uint64_t iova)
{
	const size_t offsets[] = { 0,
				   ((iova + mr->length / 2) & -(2 * GIB)) - 4 -
					   iova,
				   mr->length - 8 };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		fill(a, 0, 8, mr->rkey + i);
		post_work(a, aimed_at(IBV_WR_RDMA_WRITE,
				      (struct ibv_sge){ iova + offsets[i], 8,
							mr->rkey }));
		expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
		assert_memory_equal((char *)mr->addr + offsets[i], a->memory,
				    8);
	}
}

/* Wherever in a page it starts. */
static void max_mr_size(void **state)
{
	const size_t skew = 100;
	size_t size;
	char *memory;

	open_and_query();
	connect_ends(a, b);
	size = limits.max_mr_size;
	memory = reserve(skew + size);
	assert_refused(ibv_reg_mr(b->pd, memory, size + 1, FULL_ACCESS),
		       EINVAL);
	b->other_mr = ibv_reg_mr(b->pd, memory + skew, size, FULL_ACCESS);
	assert_non_null(b->other_mr);
	check_region(b->other_mr, (uintptr_t)memory + skew);
	remove_region(b);
	munmap(memory, skew + size);
}

/* The KiB of this process's private pages and page tables. */
static long committed(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	long total = 0;
	char line[256];

	assert_non_null(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssAnon:", 8) ||
		    !strncmp(line, "VmPTE:", 6))
			total += strtol(strchr(line, ':') + 1, NULL, 10);
	fclose(status);
	assert_true(total > 0);
	return total;
}

static void huge_regions_fit_anywhere_and_commit_nothing(void **state)
{
	const size_t size = 512 * GIB, stride = size + 0x3123;
	char *memory = reserve(4 * stride);
	const uint64_t iovas[] = { (uintptr_t)memory, 0x123, 0x7ffff246,
				   0xfedcba9876543369 };
	struct ibv_mr *mrs[ARRAY_SIZE(iovas)];
	long before;

	pair();
	before = committed();
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++) {
		mrs[i] = ibv_reg_mr_iova2(b->pd, memory + i * stride, size,
					  iovas[i], FULL_ACCESS);
		assert_non_null(mrs[i]);
	}
	/* Page tables for all of it would take 4 GiB. */
	assert_true(committed() - before < 16 << 10);
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++) {
		check_region(mrs[i], iovas[i]);
		assert_int_equal(ibv_dereg_mr(mrs[i]), 0);
	}
	munmap(memory, 4 * stride);
}

static void a_huge_region_can_become_writable_on_connectx(void **state)
{
	const size_t size = 512 * GIB;
	char *memory = reserve(size);
	/* Only the smallest pages suit both this and the address. */
	const uint64_t iova = (uintptr_t)memory + sysconf(_SC_PAGESIZE);
	bool failed;

	open_and_query();
	connect_ends(a, b);
	b->other_mr = ibv_reg_mr_iova2(b->pd, memory, size, iova, 0);
	assert_non_null(b->other_mr);
	failed = ibv_rereg_mr(b->other_mr, IBV_REREG_MR_CHANGE_ACCESS, NULL,
			      NULL, 0, FULL_ACCESS);
	assert_int_equal(failed, limits.vendor_part_id != CONNECTX);
	if (!failed)
		check_region(b->other_mr, iova);
	remove_region(b);
	munmap(memory, size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(max_qp_wr_with_max_sge),
		TEST(max_srq_wr_with_max_srq_sge),
		TEST(max_sge_rd),
		TEST(max_cqe),
		TEST(max_pkeys_and_the_read_limits),
		TEST(max_mr_size),
		TEST(huge_regions_fit_anywhere_and_commit_nothing),
		TEST(a_huge_region_can_become_writable_on_connectx),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
