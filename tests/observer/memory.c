// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains, memory regions and memory windows. */
#include <sys/mman.h>

#include "observer.h"

/* What each page of the test range allows. */
enum {
	WRITABLE = 0,
	READ_ONLY = 2 * PAGE,
	NO_ACCESS = 3 * PAGE,
	UNMAPPED = 4 * PAGE,
};

static char *pages;

static void map_pages(void)
{
	pages = mmap(NULL, UNMAPPED + 2 * PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	NEED(!mprotect(pages + READ_ONLY, PAGE, PROT_READ));
	NEED(!mprotect(pages + NO_ACCESS, PAGE, PROT_NONE));
	NEED(!munmap(pages + UNMAPPED, PAGE));
}

static void try_region(const char *question, void *start, size_t length,
		       uint64_t iova, unsigned int access)
{
	struct ibv_mr *mr = MAKE(question, ibv_reg_mr_iova2(pd, start, length,
							    iova, access));

	NEED(!mr || !ibv_dereg_mr(mr));
}

static void register_ranges(void)
{
	static const struct {
		const char *name;
		size_t offset, length;
	} ranges[] = {
		{ "one byte", WRITABLE + 1, 1 },
		{ "across pages", PAGE - 1, 2 },
		{ "empty, at a page's start", WRITABLE, 0 },
		{ "empty, inside a page", WRITABLE + 24, 0 },
		{ "empty and read-only", READ_ONLY + 24, 0 },
		{ "empty and unmapped", UNMAPPED + 24, 0 },
		{ "read-only", READ_ONLY, PAGE },
		{ "ending read-only", WRITABLE, READ_ONLY + 1 },
		{ "inaccessible", NO_ACCESS, 1 },
		{ "unmapped", UNMAPPED, 1 },
		{ "wrapping", WRITABLE, -PAGE },
	};

	EACH(range, ranges) {
		char *start = pages + range->offset;

		about("reg_mr, %s", range->name);
		try_region("to read", start, range->length, (uintptr_t)start,
			   0);
		try_region("to write", start, range->length, (uintptr_t)start,
			   IBV_ACCESS_LOCAL_WRITE);
		try_region("to bind", start, range->length, (uintptr_t)start,
			   IBV_ACCESS_MW_BIND);
	}
	about("reg_mr");
	try_region("NULL", NULL, PAGE, 0, 0);
	try_region("NULL and empty", NULL, 0, 0, 0);
	try_region("kernel address", (void *)-(2 * PAGE), 8, 0, 0);
	try_region("iova 0", pages, PAGE, 0, 0);
	try_region("iova at another offset", pages, PAGE, 1, 0);
	try_region("iova in the last page", pages, PAGE, -PAGE, 0);
}

static void register_with_flags(void)
{
	about("reg_mr, access");
	for (int bit = 0; bit < 32; bit++) {
		char question[32];

		snprintf(question, sizeof(question), "%#x alone", 1U << bit);
		try_region(question, pages, PAGE, (uintptr_t)pages, 1U << bit);
	}
	try_region("full", pages, PAGE, (uintptr_t)pages, FULL_ACCESS);
	MAKE("dma-buf", ibv_reg_dmabuf_mr(pd, 0, PAGE, 0, -1, 0));
}

static void try_change(const char *question, int flags, struct ibv_pd *to,
		       void *start, size_t length, int access)
{
	struct ibv_mr *mr = NEED(ibv_reg_mr(pd, pages, PAGE, FULL_ACCESS));

	CALL(question, ibv_rereg_mr(mr, flags, to, start, length, access));
}

static void reregister(void)
{
	const int range = IBV_REREG_MR_CHANGE_TRANSLATION;
	const int access = IBV_REREG_MR_CHANGE_ACCESS;
	struct ibv_pd *other = NEED(ibv_alloc_pd(context));
	struct ibv_mr *mr = NEED(ibv_reg_mr(pd, pages, PAGE, 0));

	about("rereg_mr");
	try_change("nothing", 0, NULL, NULL, 0, 0);
	try_change("unknown flag", 1 << 9, NULL, NULL, 0, 0);
	try_change("range", range, NULL, pages + PAGE, 8, 0);
	try_change("empty range", range, NULL, pages + 8, 0, 0);
	try_change("unmapped range", range, NULL, pages + UNMAPPED, 8, 0);
	try_change("access", access, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ);
	try_change("bad access", access, NULL, NULL, 0,
		   IBV_ACCESS_REMOTE_WRITE);
	try_change("on demand", access, NULL, NULL, 0, IBV_ACCESS_ON_DEMAND);
	try_change("PD", IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0);
	CALL_UNKNOWN("unknown MR", mr,
		     ibv_rereg_mr(mr, access, NULL, NULL, 0, 0));
	CALL_UNKNOWN("unknown PD", other,
		     ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0,
				  0));
}

static void make_windows(void)
{
	for (int type = 0; type <= 3; type++) {
		struct ibv_pd *own = NEED(ibv_alloc_pd(context));
		struct ibv_mw *mw;

		about("MW of type %d", type);
		mw = MAKE("alloc", ibv_alloc_mw(own, type));
		if (!mw)
			continue;
		CALL("dealloc its PD", ibv_dealloc_pd(own));
		CALL_UNKNOWN("dealloc unknown", mw, ibv_dealloc_mw(mw));
		CALL("dealloc", ibv_dealloc_mw(mw));
	}
}

static void end_objects(void)
{
	struct ibv_pd *own = NEED(ibv_alloc_pd(context));
	struct ibv_mr *mr = NEED(ibv_reg_mr(own, pages, 8, 0));
	uint32_t handle = own->handle;

	about("PD");
	CALL("dealloc with an MR", ibv_dealloc_pd(own));
	CALL_UNKNOWN("dereg unknown MR", mr, ibv_dereg_mr(mr));
	CALL("dereg_mr", ibv_dereg_mr(mr));
	own->handle = NO_HANDLE;
	MAKE("reg_mr in unknown", ibv_reg_mr(own, pages, 8, 0));
	MAKE("alloc_mw in unknown", ibv_alloc_mw(own, IBV_MW_TYPE_1));
	CALL("dealloc unknown", ibv_dealloc_pd(own));
	own->handle = cq->handle;
	MAKE("reg_mr in a CQ", ibv_reg_mr(own, pages, 8, 0));
	CALL("dealloc a CQ", ibv_dealloc_pd(own));
	own->handle = handle;
	CALL("dealloc", ibv_dealloc_pd(own));
}

void observe_memory(void)
{
	map_pages();
	register_ranges();
	register_with_flags();
	reregister();
	make_windows();
	end_objects();
}
