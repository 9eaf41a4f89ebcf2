// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each flaw in binding, using or invalidating a memory window. */
#include <inttypes.h>

#include "provoke.h"

#define LENGTH	 100
#define BINDABLE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
#define STALE	 "is not the latest key of its region or window"
#define NOT_REVOCABLE \
	"cannot be invalidated, as it names neither a window of type 2 nor a fast registration"

static struct ibv_mw *window;

static void open_window(struct end *owner, enum ibv_mw_type type)
{
	add_region(owner, .length = LENGTH, .access = BINDABLE);
	window = ibv_alloc_mw(owner->pd, type);
	assert_non_null(window);
}

static int close_window(void **state)
{
	int err = window ? ibv_dealloc_mw(window) : 0;

	window = NULL;
	return tear_down_quietly(state) | err;
}

static struct work bind_for(struct end *end, size_t length, unsigned int access)
{
	struct work work = work_for(end, IBV_WR_BIND_MW, 1, 0, 0);

	work.wr.bind_mw.mw = window;
	work.wr.bind_mw.rkey = window->rkey;
	work.wr.bind_mw.bind_info = (struct ibv_mw_bind_info){ end->other_mr,
							       end->address,
							       length, access };
	return work;
}

static void bind_on(struct end *end, unsigned int access)
{
	post_work(end, bind_for(end, LENGTH, access));
	expect_done(end, 1, IBV_WR_BIND_MW, 0);
}

static struct work invalidation(enum ibv_wr_opcode opcode, uint32_t key)
{
	struct work work =
		work_for(a, opcode, 1, 0, opcode == IBV_WR_LOCAL_INV ? 0 : 8);

	work.wr.invalidate_rkey = key;
	return work;
}

static void expect_bind_error(struct work work, const char *reason)
{
	post_work(a, work);
	expect_failure("mw_bind_err", reason);
	reconnect();
}

static void expect_bad_key(struct work work, const char *flaw)
{
	expect_bind_error(work, text("the key %#x %s",
				     work.wr.opcode == IBV_WR_BIND_MW ?
					     work.wr.bind_mw.rkey :
					     work.wr.invalidate_rkey,
				     flaw));
}

static void a_bind_names_the_regions_flaw(void **state)
{
	static const struct {
		unsigned int region_access;
		size_t length;
		const char *flaw;
	} cases[] = {
		{ IBV_ACCESS_LOCAL_WRITE, LENGTH,
		  "names a region that lacks IBV_ACCESS_MW_BIND" },
		{ IBV_ACCESS_MW_BIND, LENGTH,
		  "names a region that lacks IBV_ACCESS_LOCAL_WRITE" },
		{ BINDABLE, LENGTH + 5,
		  "covers 100 bytes * the 105 bytes * overrun them by 5 bytes" },
	};

	pair();
	open_window(a, IBV_MW_TYPE_2);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t key = add_region(a, .length = LENGTH,
					  .access = cases[i].region_access)
				       .lkey;

		expect_bind_error(bind_for(a, cases[i].length,
					   IBV_ACCESS_REMOTE_WRITE),
				  text("the lkey %#x %s", key, cases[i].flaw));
	}
}

static void a_bind_of_type_1_names_its_rule(void **state)
{
	struct ibv_mw forged;
	struct work work;

	pair();
	open_window(a, IBV_MW_TYPE_1);
	expect_bad_key(bind_for(a, LENGTH, IBV_ACCESS_ZERO_BASED),
		       "names a window of type 1, which cannot be zero-based");
	work = bind_for(a, LENGTH, 0);
	forged = *window;
	work.wr.bind_mw.mw = &forged;
	work.wr.bind_mw.rkey = forged.rkey = a->rkey;
	expect_bad_key(work,
		       "names no window of the type that the request is for");
	work.wr.bind_mw.rkey = forged.rkey = b->rkey;
	expect_bad_key(work, "names no region or window in the QP's PD");
}

static void a_bind_of_type_2_names_its_rule(void **state)
{
	pair();
	open_window(a, IBV_MW_TYPE_2);
	expect_bad_key(
		bind_for(a, 0, 0),
		"names a window of type 2, which cannot be bound to 0 bytes");
	bind_on(a, 0);
	expect_bad_key(
		bind_for(a, LENGTH, 0),
		"names a window of type 2 that is still bound; invalidate it first");
}

static void a_local_invalidation_names_its_rule(void **state)
{
	pair();
	open_window(a, IBV_MW_TYPE_2);
	bind_on(a, 0);
	expect_bad_key(invalidation(IBV_WR_LOCAL_INV,
				    ibv_inc_rkey(window->rkey)),
		       STALE);
	expect_bad_key(invalidation(IBV_WR_LOCAL_INV, a->rkey), NOT_REVOCABLE);
}

static void expect_kept(uint32_t key, const char *flaw)
{
	const char *reason = text("the key %#x %s", key, flaw);

	receive(b, 1, 0, 8);
	expect_bad_receive(invalidation(IBV_WR_SEND_WITH_INV, key),
			   "loc_access_err", reason);
	expect_failure("rem_access_err", reason);
	reconnect();
}

/* Makes b another QP of the same PD, and connects that to a. */
static void replace_responder(void)
{
	b = add_qp(b);
	reconnect();
}

static void a_remote_invalidation_names_its_rule(void **state)
{
	pair();
	open_window(b, IBV_MW_TYPE_2);
	bind_on(b, 0);
	expect_kept(ibv_inc_rkey(window->rkey), STALE);
	expect_kept(b->rkey, NOT_REVOCABLE);
	expect_kept(a->rkey, "names no region or window in the QP's PD");
	replace_responder();
	expect_kept(window->rkey,
		    "names a window that is not bound to the responder");
}

static void a_peer_cannot_invalidate_type_1(void **state)
{
	pair();
	open_window(b, IBV_MW_TYPE_1);
	bind_on(b, 0);
	expect_kept(window->rkey, "cannot be invalidated by a peer");
}

static void a_use_names_the_windows_flaw(void **state)
{
	struct ibv_sge whole;
	uint32_t binder;

	pair();
	open_window(b, IBV_MW_TYPE_2);
	whole = (struct ibv_sge){ b->address, LENGTH, window->rkey };
	expect_bad_rkey(whole, "names a window that is not bound");
	bind_on(b, IBV_ACCESS_REMOTE_READ);
	expect_bad_rkey(whole,
			"names a window that lacks IBV_ACCESS_REMOTE_WRITE");
	expect_bad_rkey((struct ibv_sge){ b->address + 1, LENGTH,
					  window->rkey },
			text("covers 100 bytes at %#" PRIx64
			     ", * overrun them by 1 bytes",
			     b->address));

	binder = b->qpn;
	replace_responder();
	expect_refusal(
		aimed_at(IBV_WR_RDMA_READ, whole), "rem_access_err",
		text("the responder's rkey %#x names a window that is bound to QP %#x, not QP %#x",
		     whole.lkey, binder, b->qpn));
	reconnect();
	assert_int_equal(ibv_dealloc_mw(window), 0);
	window = NULL;
	expect_bad_rkey(whole, "names a window that has been deallocated");
}

static void a_window_is_no_lkey(void **state)
{
	struct work work;

	pair();
	open_window(a, IBV_MW_TYPE_1);
	bind_on(a, IBV_ACCESS_REMOTE_READ);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.sges[0].lkey = window->rkey;
	post_work(a, work);
	expect_failure(
		"loc_prot_err",
		text("the lkey %#x names a window, which only a peer can use",
		     window->rkey));
}

static void a_bound_window_holds_its_region(void **state)
{
	pair();
	open_window(a, IBV_MW_TYPE_1);
	bind_on(a, 0);
	REFUSED(ibv_dereg_mr(a->other_mr), EBUSY,
		"cannot give up the region of key %#x: a memory window is bound to it",
		a->other_mr->lkey);
	NOT_MADE(ibv_alloc_mw(a->pd, 3), EINVAL,
		 "ibv_alloc_mw: type is 3, over the limit of 2");
}

#define WITH_WINDOW(test) \
	cmocka_unit_test_setup_teardown(test, set_up, close_window)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_WINDOW(a_bind_names_the_regions_flaw),
		WITH_WINDOW(a_bind_of_type_1_names_its_rule),
		WITH_WINDOW(a_bind_of_type_2_names_its_rule),
		WITH_WINDOW(a_local_invalidation_names_its_rule),
		WITH_WINDOW(a_remote_invalidation_names_its_rule),
		WITH_WINDOW(a_peer_cannot_invalidate_type_1),
		WITH_WINDOW(a_use_names_the_windows_flaw),
		WITH_WINDOW(a_window_is_no_lkey),
		WITH_WINDOW(a_bound_window_holds_its_region),
	};

	return RUN_HEARD(tests);
}
