// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Page faults in on-demand regions, and each refusal of one or of advice. */
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "provoke.h"

#define PAGE	  getpagesize()
#define ON_DEMAND (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define FAULT                                               \
	"the %s's on-demand region has a hole at %#" PRIx64 \
	", or a mapping there that lacks %s"

#define PREFETCH       IBV_ADVISE_MR_ADVICE_PREFETCH
#define PREFETCH_WRITE IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define FLUSH	       IBV_ADVISE_MR_FLAG_FLUSH

static int protect_second_page(struct end *end, void *protection)
{
	return mprotect((void *)(uintptr_t)end->address + PAGE, PAGE,
			*(int *)protection);
}

/* Gives bytes on both sides of the start of a page that has the protection. */
static struct ibv_sge across_flaw(struct end *end, int protection)
{
	const struct ibv_mr mr =
		add_region(end, .length = 2 * PAGE, .access = ON_DEMAND);

	assert_int_equal(ON(end, protect_second_page, protection), 0);
	return (struct ibv_sge){ end->address + PAGE - 50, 100, mr.lkey };
}

static void a_page_fault_names_its_address(void **state)
{
	struct work work;

	connect_two(IBV_QPT_RC);
	expect_refusal(aimed_at(IBV_WR_RDMA_WRITE, across_flaw(b, PROT_READ)),
		       "rem_access_err",
		       text(FAULT, "responder", b->address + PAGE,
			    "PROT_WRITE"));
	connect_two(IBV_QPT_RC);
	expect_refusal(aimed_at(IBV_WR_RDMA_READ, across_flaw(b, PROT_NONE)),
		       "rem_access_err",
		       text(FAULT, "responder", b->address + PAGE,
			    "PROT_READ"));
	connect_two(IBV_QPT_RC);
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, 0, 100);
	work.sges[0] = across_flaw(a, PROT_NONE);
	post_work(a, work);
	expect_failure("loc_prot_err", text(FAULT, "requester",
					    a->address + PAGE, "PROT_READ"));
}

static void a_region_that_cannot_be_is_named(void **state)
{
	struct ibv_mr *mr;

	a = open_end();
	NOT_MADE(ibv_reg_mr_iova2(a->pd, NULL, SIZE_MAX, 1 << 16, ON_DEMAND),
		 EINVAL, "*an implicit region: its iova is 0x10000, not 0");
	NOT_MADE(ibv_reg_mr(a->pd, NULL, SIZE_MAX,
			    ON_DEMAND | IBV_ACCESS_HUGETLB),
		 EINVAL, "*it cannot have IBV_ACCESS_HUGETLB");
	NOT_MADE(
		ibv_reg_mr(a->pd, a->memory, SIZE_MAX, ON_DEMAND), EINVAL,
		"*on demand: addresses end at 0x1000000000000; an implicit region is SIZE_MAX bytes at 0");
	NOT_MADE(ibv_reg_mr_iova2(a->pd, a->memory, 2 * PAGE, -PAGE, ON_DEMAND),
		 EINVAL, "*they wrap around");
	add_region(a, .length = PAGE, .access = ON_DEMAND);
	mr = a->other_mr;
	REFUSED(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			     FULL_ACCESS),
		IBV_REREG_MR_ERR_CMD,
		"*cannot pin the on-demand region of key %#x: that needs IBV_REREG_MR_CHANGE_TRANSLATION",
		mr->lkey);
}

static int advise(unsigned int advice, unsigned int flags, struct ibv_sge sge)
{
	return ibv_advise_mr(a->pd, advice, flags, &sge, 1);
}

static void advice_outside_its_region_is_refused(void **state)
{
	struct ibv_sge sge;

	a = open_end();
	sge = across_flaw(a, PROT_READ);
	for (unsigned int flags = 0; flags <= FLUSH; flags++) {
		for (int early = 0; early < 2; early++) {
			const uint64_t address =
				a->address + (early ? -1 : 2 * PAGE - 7);

			REFUSED(advise(PREFETCH, flags,
				       (struct ibv_sge){ address, 8,
							 sge.lkey }),
				EFAULT,
				"ibv_advise_mr: the lkey %#x covers %d bytes at %#" PRIx64
				", and not all of the 8 bytes at %#" PRIx64,
				sge.lkey, 2 * PAGE, a->address, address);
		}
	}
	REFUSED(advise(PREFETCH_WRITE, FLUSH, sge), EFAULT,
		"ibv_advise_mr: the region has a hole at %#" PRIx64
		", or a mapping there that lacks PROT_WRITE",
		a->address + PAGE);
	assert_int_equal(advise(PREFETCH, FLUSH, sge), 0);
	assert_int_equal(advise(PREFETCH_WRITE, 0, sge), 0);
}

static void advice_needs_the_right_key(void **state)
{
	struct ibv_sge sge;
	struct ibv_mw *mw;

	a = open_end();
	sge = sge_at(a, 0, 8);
	REFUSED(advise(PREFETCH, FLUSH, sge), ENOENT,
		"ibv_advise_mr: the lkey %#x names no region with IBV_ACCESS_ON_DEMAND",
		sge.lkey);
	sge.lkey =
		add_region(a, .length = 8, .access = IBV_ACCESS_ON_DEMAND).lkey;
	REFUSED(advise(PREFETCH_WRITE, FLUSH, sge), EPERM,
		"*names a region that lacks IBV_ACCESS_LOCAL_WRITE");
	REFUSED(advise(PREFETCH, 2, sge), EINVAL, "*flags 0x2 are unknown");
	REFUSED(advise(3, FLUSH, sge), EOPNOTSUPP, "*there is no advice 3");
	REFUSED(ibv_advise_mr(a->pd, PREFETCH, FLUSH, &sge, 0), EINVAL,
		"ibv_advise_mr: num_sge is 0, below the least of 1");
	remove_region(a);
	REFUSED(advise(PREFETCH, FLUSH, sge), ENOENT, "*names no region*");
	sge.lkey = add_region(a, .length = 8, .access = ON_DEMAND,
			      .in_other_pd = true)
			   .lkey;
	REFUSED(advise(PREFETCH, FLUSH, sge), EPERM, "*belongs to another PD");
	mw = ibv_alloc_mw(a->pd, IBV_MW_TYPE_1);
	assert_non_null(mw);
	sge.lkey = mw->rkey;
	REFUSED(advise(PREFETCH, FLUSH, sge), EINVAL, "*names a window");
	assert_int_equal(ibv_dealloc_mw(mw), 0);
}

/* Root may lock any amount, so this gives that up, in a process of its own. */
static int register_under_limit(struct end *end, void *unused)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	const struct rlimit limit = { 1 << 20, 1 << 20 };

	assert_int_equal(syscall(SYS_capset, &header, none), 0);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	end->other_mr = ibv_reg_mr(end->pd, end->memory, 1ULL << 30, ON_DEMAND);
	return end->other_mr ? 0 : errno;
}

static void it_does_not_count_as_locked_memory(void **state)
{
	a = open_end(.apart = true);
	assert_int_equal(run_on(a, register_under_limit, NULL, 0), 0);
	expect_no_line();
}

static int register_without_descriptors(struct end *end, void *unused)
{
	const struct rlimit few = { 64, 64 };
	int last = -1;

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &few), 0);
	for (int fd; (fd = dup(STDERR_FILENO)) >= 0;)
		last = fd;
	assert_refused(ibv_reg_mr(end->pd, NULL, SIZE_MAX, ON_DEMAND), EMFILE);
	assert_int_equal(close(last), 0);
	end->other_mr = ibv_reg_mr(end->pd, NULL, SIZE_MAX, ON_DEMAND);
	return end->other_mr ? 0 : errno;
}

static void the_first_region_needs_a_descriptor(void **state)
{
	a = open_end(.apart = true);
	assert_int_equal(run_on(a, register_without_descriptors, NULL, 0), 0);
	expect_line(
		a,
		"*first on-demand region needs /proc, and a free descriptor");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_page_fault_names_its_address),
		HEARD(a_region_that_cannot_be_is_named),
		HEARD(advice_outside_its_region_is_refused),
		HEARD(advice_needs_the_right_key),
		HEARD(it_does_not_count_as_locked_memory),
		HEARD(the_first_region_needs_a_descriptor),
	};

	return RUN_HEARD(tests);
}
