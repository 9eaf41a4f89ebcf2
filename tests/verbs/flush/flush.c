// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* FLUSH, an extension of the software card's. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../../support/verbs/extensions.h"

#define QP_RIGHTS (FULL_ACCESS | ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT)
#define START	  4096 /* of the region, in b's buffer */
#define LENGTH	  8192

static uint32_t rkey;

static struct ibv_qp_ex *open_flushable(enum ibv_qp_type type,
					unsigned int access)
{
	open_pair(.type = type);
	rkey = add_region(b, .offset = START, .length = LENGTH,
			  .access = access)
		       .rkey;
	return extend(WITH_FLUSH);
}

static int try_flush(int64_t offset, size_t length, uint8_t types,
		     uint8_t level)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a->qp);

	ibv_wr_start(qp);
	wr_flush(qp, rkey, b->address + START + offset, length, types, level);
	name_srq(qp);
	return ibv_wr_complete(qp);
}

static void flush(int64_t offset, size_t length, uint8_t level)
{
	assert_int_equal(try_flush(offset, length, FLUSH_GLOBAL, level), 0);
}

static void it_needs_no_other_right(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC,
						  IBV_QPT_XRC_SEND };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		open_flushable(types[i], ACCESS_FLUSH_GLOBAL);
		assert_true(device_of(b).device_cap_flags_ex &
			    CAP_FLUSH_GLOBAL);
		connect_serving(ACCESS_FLUSH_GLOBAL, 1);
		assert_int_equal(query(b).qp_access_flags, ACCESS_FLUSH_GLOBAL);
		for (size_t length = 0; length <= LENGTH; length += 256) {
			flush(LENGTH - length, length, FLUSH_RANGE);
			expect_success(1, WC_FLUSH);
		}
		assert_untouched(b, 0, BUFFER_SIZE);
		expect_no_completion(b);
	}
}

static void a_whole_region_needs_no_range(void **state)
{
	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL);
	connect_serving(QP_RIGHTS, 4);
	flush(-START, SIZE_MAX, FLUSH_MR);
	expect_success(1, WC_FLUSH);
}

/* A small SEND into private memory is otherwise placed by the peer's poll. */
static void all_that_came_before_is_in_place(void **state)
{
	struct ibv_qp_ex *qp = open_flushable(
		IBV_QPT_RC, QP_RIGHTS & ~ACCESS_FLUSH_PERSISTENT);

	connect_serving(QP_RIGHTS, 4);
	for (unsigned int round = 0; round < 20; round++) {
		fill(a, 0, LENGTH, round);
		receive(b, round, 0, 16);
		ibv_wr_start(qp);
		qp->wr_flags = 0;
		ibv_wr_rdma_write(qp, rkey, b->address + START);
		ibv_wr_set_sge(qp, a->lkey, a->address, LENGTH);
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, a->lkey, a->address, 16);
		/* More of them than max_rd_atomic. */
		for (int i = 0; i < 8; i++) {
			qp->wr_flags = i == 7 ? IBV_SEND_SIGNALED : 0;
			wr_flush(qp, rkey, 0, 0, FLUSH_GLOBAL, FLUSH_MR);
		}
		assert_int_equal(ibv_wr_complete(qp), 0);
		expect_success(1, WC_FLUSH);
		assert_filled(b, START, LENGTH, round);
		assert_filled(b, 0, 16, round);
		expect_received(b, round, 16);
	}
}

static void the_region_must_allow_each_type(void **state)
{
	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL);
	for (int types = FLUSH_PERSISTENT; types <= 3; types++) {
		connect_serving(QP_RIGHTS, 4);
		assert_int_equal(try_flush(0, 8, types, FLUSH_RANGE), 0);
		expect_refusal(IBV_WC_REM_ACCESS_ERR);
	}
	rkey = b->rkey;
	for (int level = FLUSH_RANGE; level <= FLUSH_MR; level++) {
		connect_serving(QP_RIGHTS, 4);
		flush(0, 0, level);
		expect_refusal(IBV_WC_REM_ACCESS_ERR);
	}
}

static void the_range_must_be_in_the_region(void **state)
{
	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL);
	for (int offset = -1; offset <= 1; offset += 2) {
		connect_serving(QP_RIGHTS, 4);
		flush(offset, LENGTH, FLUSH_RANGE);
		expect_refusal(IBV_WC_REM_ACCESS_ERR);
	}
	remove_region(b);
	connect_serving(QP_RIGHTS, 4);
	flush(0, 0, FLUSH_MR);
	expect_refusal(IBV_WC_REM_ACCESS_ERR);
}

static void the_qp_must_allow_it(void **state)
{
	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL);
	connect_serving(QP_RIGHTS & ~ACCESS_FLUSH_GLOBAL, 4);
	flush(0, 8, FLUSH_RANGE);
	expect_refusal(IBV_WC_REM_INV_REQ_ERR);

	connect_serving(QP_RIGHTS, 0);
	flush(0, 8, FLUSH_RANGE);
	expect_refusal(IBV_WC_REM_INV_REQ_ERR);

	connect_serving(QP_RIGHTS, 4);
	assert_int_equal(
		try_modify(b, (struct ibv_qp_attr){}, IBV_QP_ACCESS_FLAGS), 0);
	flush(0, 8, FLUSH_RANGE);
	expect_refusal(IBV_WC_REM_INV_REQ_ERR);
}

static void a_window_has_its_regions_right(void **state)
{
	struct ibv_mw_bind bind = { .wr_id = 7,
				    .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *mw;

	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL | IBV_ACCESS_MW_BIND);
	connect_serving(QP_RIGHTS, 4);
	mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_1);
	assert_non_null(mw);
	bind.bind_info = (struct ibv_mw_bind_info){ b->other_mr,
						    b->address + START, 100,
						    ACCESS_FLUSH_GLOBAL };
	assert_int_equal(ibv_bind_mw(b->qp, mw, &bind), 0);
	expect_done(b, 7, IBV_WR_BIND_MW, 0);
	rkey = mw->rkey;
	for (int level = FLUSH_RANGE; level <= FLUSH_MR; level++) {
		flush(0, 100, level);
		expect_success(1, WC_FLUSH);
	}
	flush(0, 101, FLUSH_RANGE);
	expect_refusal(IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(ibv_dealloc_mw(mw), 0);
}

static void reregistration_gives_the_right(void **state)
{
	open_flushable(IBV_QPT_RC, 0);
	assert_int_equal(ibv_rereg_mr(b->other_mr, IBV_REREG_MR_CHANGE_ACCESS,
				      NULL, NULL, 0, ACCESS_FLUSH_GLOBAL),
			 0);
	connect_serving(QP_RIGHTS, 4);
	flush(0, 8, FLUSH_RANGE);
	expect_success(1, WC_FLUSH);
}

/* Once it is registered, the file has no name and no descriptor. */
static int register_file(struct end *end, void *argument)
{
	char path[] = "/var/tmp/mfhca-flush-XXXXXX";
	const int fd = mkstemp(path), *first_access = argument;
	void *pages;

	assert_int_equal(ftruncate(fd, LENGTH), 0);
	pages = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	end->other_mr =
		ibv_reg_mr_iova2(end->pd, pages, LENGTH, 0, *first_access);
	assert_non_null(end->other_mr);
	if (*first_access != QP_RIGHTS)
		assert_int_equal(ibv_rereg_mr(end->other_mr,
					      IBV_REREG_MR_CHANGE_ACCESS, NULL,
					      NULL, 0, QP_RIGHTS),
				 0);
	unlink(path);
	return end->other_mr->rkey;
}

/* The kilobytes of the file that are newer in memory than on the disk. */
static int count_dirty(struct end *end, void *unused)
{
	FILE *maps = fopen("/proc/self/smaps", "re");
	bool is_the_files = false;
	char line[256], *rest;
	long total = 0;

	while (fgets(line, sizeof(line), maps)) {
		const uintptr_t start = strtoul(line, &rest, 16);

		if (*rest == '-')
			is_the_files = start == (uintptr_t)end->other_mr->addr;
		else if (is_the_files && strstr(line, "_Dirty:"))
			total += strtol(strchr(line, ':') + 1, NULL, 10);
	}
	fclose(maps);
	return total;
}

static void a_persistent_one_reaches_the_disk(void **state)
{
	for (int at_once = 0; at_once < 2; at_once++) {
		int access = at_once ? QP_RIGHTS : FULL_ACCESS;
		struct ibv_qp_ex *qp;

		open_pair();
		qp = extend(WITH_FLUSH);
		assert_true(device_of(b).device_cap_flags_ex &
			    CAP_FLUSH_PERSISTENT);
		rkey = ON(b, register_file, access);
		connect_serving(QP_RIGHTS, 4);
		for (int level = FLUSH_RANGE; level <= FLUSH_MR; level++) {
			ibv_wr_start(qp);
			qp->wr_flags = 0;
			ibv_wr_rdma_write(qp, rkey, 0);
			ibv_wr_set_sge(qp, a->lkey, a->address, LENGTH);
			qp->wr_flags = IBV_SEND_SIGNALED;
			wr_flush(qp, rkey, 0, LENGTH, FLUSH_PERSISTENT, level);
			assert_int_equal(ibv_wr_complete(qp), 0);
			expect_success(1, WC_FLUSH);
			assert_int_equal(run_on(b, count_dirty, NULL, 0), 0);
		}
	}
}

static void memory_with_no_disk_behind_it_is_not_persistent(void **state)
{
	static char private[64];

	a = open_end();
	assert_refused(ibv_reg_mr(a->pd, private, sizeof(private), QP_RIGHTS),
		       EINVAL);
	assert_refused(ibv_reg_mr(a->pd, a->memory, 64, QP_RIGHTS), EINVAL);
	assert_refused(ibv_reg_mr(a->pd, a->memory, 64,
				  QP_RIGHTS | IBV_ACCESS_ON_DEMAND),
		       EINVAL);
	assert_int_not_equal(ibv_rereg_mr(a->mr, IBV_REREG_MR_CHANGE_ACCESS,
					  NULL, NULL, 0, QP_RIGHTS),
			     0);
}

static void nonsense_is_not_posted(void **state)
{
	open_flushable(IBV_QPT_RC, ACCESS_FLUSH_GLOBAL);
	connect_serving(QP_RIGHTS, 4);
	assert_int_equal(try_flush(0, 8, 0, FLUSH_RANGE), EINVAL);
	assert_int_equal(try_flush(0, 8, 4, FLUSH_RANGE), EINVAL);
	assert_int_equal(try_flush(0, 8, FLUSH_GLOBAL, 2), EINVAL);
	assert_int_equal(try_flush(0, 1ULL << 32, FLUSH_GLOBAL, FLUSH_RANGE),
			 EINVAL);
	expect_traffic(a);
}

/* An argument is a pattern for tests to leave out. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(it_needs_no_other_right),
		ALSO_APART(a_whole_region_needs_no_range),
		ALSO_APART(all_that_came_before_is_in_place),
		ALSO_APART(the_region_must_allow_each_type),
		ALSO_APART(the_range_must_be_in_the_region),
		ALSO_APART(the_qp_must_allow_it),
		TEST(a_window_has_its_regions_right),
		TEST(reregistration_gives_the_right),
		ALSO_APART(a_persistent_one_reaches_the_disk),
		TEST(memory_with_no_disk_behind_it_is_not_persistent),
		TEST(nonsense_is_not_posted),
	};

	if (argc > 1)
		cmocka_set_skip_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
