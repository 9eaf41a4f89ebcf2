// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tables that run out. Each is filled in a process of its own, which leaves its
 * objects to the daemon. The contexts come last, as nothing waits for those.
 */
#include <sys/mman.h>
#include <sys/resource.h>

#include "flaw.h"

#define GROUP_LID    0xc001
#define LARGEST_PAGE (1ULL << 31)

static struct ibv_device_attr limits;

/* Each of these adds one object, and gives an errno. */
static int add_pd(unsigned int index)
{
	return ibv_alloc_pd(a->context) ? 0 : errno;
}

static int add_handle(unsigned int index)
{
	union attributes attr = good_ah();

	return ibv_create_ah(a->pd, &attr.ah) ? 0 : errno;
}

static int add_context(unsigned int index)
{
	return ibv_open_device(a->context->device) ? 0 : errno;
}

static int add_cq(unsigned int index)
{
	return ibv_create_cq(a->context, 1, NULL, NULL, 0) ? 0 : errno;
}

static int add_pages(unsigned int index)
{
	const size_t size = limits.max_mr_size;
	static void *memory;

	if (!index)
		memory = mmap(NULL, size, PROT_READ,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			      0);
	return ibv_reg_mr_iova2(a->pd, memory, size, 0, 0) ? 0 : errno;
}

static int add_group(unsigned int index)
{
	const union ibv_gid gid = { .raw = { 0xff, 0x12, [14] = index >> 8,
					     index } };

	return ibv_attach_mcast(a->qp, &gid, GROUP_LID);
}

static int add_member(unsigned int index)
{
	const union ibv_gid gid = { .raw = { 0xff, 0x13 } };
	union attributes attr = good_qp();

	attr.qp.qp_type = IBV_QPT_UD;
	return ibv_attach_mcast(ibv_create_qp_ex(a->context, &attr.qp), &gid,
				GROUP_LID);
}

typedef int adder_fn(unsigned int index);

static int fill_table(struct end *end, void *argument)
{
	adder_fn *add = *(adder_fn **)argument;
	int err = 0;

	a = end;
	limits = device_of(a).orig_attr;
	for (unsigned int i = 0; !err; i++)
		err = add(i);
	/* Unlike the process's end, this returns once the objects are gone. */
	assert_int_equal(ibv_close_device(a->context), 0);
	return err;
}

static void a_full_table_is_named_with_its_size(void **state)
{
	const struct ibv_device_attr most = device_of(open_end()).orig_attr;
	struct {
		adder_fn *add;
		const char *words;
	} tables[] = {
		{ add_cq,
		  "cannot make another CQ: the device's table of 65536 is full" },
		{ add_pd, "cannot make another PD: all [1-9]* are in use" },
		{ add_member,
		  text("cannot attach QP 0x*: the group has the %d members of max_mcast_qp_attach",
		       most.max_mcast_qp_attach) },
		{ add_group,
		  text("cannot attach QP 0x*: the %d groups of max_mcast_grp are all in use",
		       most.max_mcast_grp) },
		{ add_pages,
		  text("cannot map %llu more pages: the translation table has no such run left",
		       most.max_mr_size / LARGEST_PAGE + 1) },
		{ add_handle,
		  text("ibv_create_ah: the %d handles of max_ah are all in use",
		       most.max_ah) },
		{ add_context,
		  "cannot make another context: all [1-9]* are in use" },
	};
	/* The first two take seconds. */
	size_t first = getenv("MFHCA_TEST_FULL") ? 0 : 2;
	struct rlimit files;

	/* Each context takes two descriptors. */
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
	files.rlim_cur = files.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
	for (size_t i = first; i < ARRAY_SIZE(tables); i++) {
		a = open_end(.type = IBV_QPT_UD, .apart = true);
		assert_int_equal(ON(a, fill_table, tables[i].add), ENOMEM);
		expect_line(a, "%s", tables[i].words);
		kill_end(a);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_full_table_is_named_with_its_size),
	};

	return RUN_HEARD(tests);
}
