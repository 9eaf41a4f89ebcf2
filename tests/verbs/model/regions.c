// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Random regions, windows and mappings. The on-demand region lies in a view, a
 * further mapping of the end's buffer, whose pages alone are changed.
 */
#include <sys/mman.h>

#include "turns.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define HOLE	   (-1) /* in place of a protection */

/*
 * Views lie where the kernel will put nothing into their holes, and across a
 * multiple of this, at which an address has a long carry.
 */
#define VIEW_BORDER (1ULL << 42)

/* Of the next bind of each side's window of type 1. */
static uint32_t next_keys[2];

static unsigned int pick_access(void)
{
	return pick(3) ? FULL_ACCESS : pick(16);
}

/* The memory is not persistent, so no region allows a FLUSH of that type. */
static unsigned int pick_region_access(const struct side *side)
{
	const bool has_windows = side->grants[WINDOW_1].handle ||
				 side->grants[WINDOW_2].handle;

	return pick_access() |
	       (pick(4) ? side->flush_rights & ACCESS_FLUSH_GLOBAL : 0) |
	       (has_windows && pick(8) ? IBV_ACCESS_MW_BIND : 0);
}

/* Half of them have all that requests aim at. */
static size_t pick_extent(size_t *offset)
{
	if (pick(2)) {
		*offset = pick(2) * pick(HALF);
		return MEMORY - *offset;
	}
	*offset = pick(MEMORY);
	return 1 + pick(MEMORY - *offset);
}

struct window {
	enum ibv_mw_type type; /* of the next one, or zero for none */
	struct ibv_mw *mw;
	uint32_t key;
};

static int do_replace_window(struct end *end, void *argument)
{
	struct window *window = argument;

	if (window->mw)
		assert_int_equal(ibv_dealloc_mw(window->mw), 0);
	if (!window->type)
		return 0;
	window->mw = ibv_alloc_mw(end->pd, window->type);
	assert_non_null(window->mw);
	window->key = window->mw->rkey;
	return 0;
}

static void replace_window(struct end *end, enum grant_name name)
{
	struct grant *grant = &side_of(end)->grants[name];
	struct window window = {
		.type = name == WINDOW_1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2,
		.mw = grant->handle,
	};

	ON(end, do_replace_window, window);
	*grant = (struct grant){ .handle = window.mw,
				 .key = window.key,
				 .origin = end->address };
	if (name == WINDOW_1)
		next_keys[end == b] = ibv_inc_rkey(window.key);
}

static int do_deregister(struct end *end, void *mr)
{
	return ibv_dereg_mr(*(struct ibv_mr **)mr);
}

static void drive_windows_off(struct end *end, struct grant *region)
{
	for (enum grant_name name = WINDOW_1; name <= WINDOW_2; name++) {
		if (side_of(end)->grants[name].region != region)
			continue;
		assert_int_equal(ON(end, do_deregister, region->handle), EBUSY);
		replace_window(end, name);
	}
}

static int do_bad_registration(struct end *end, void *access)
{
	return ibv_reg_mr(end->pd, end->mr->addr, 1, *(int *)access) ? 0 :
								       errno;
}

static void replace_region(struct end *end)
{
	struct grant *grant = &side_of(end)->grants[REGION];
	unsigned int access = pick_region_access(side_of(end)), fate = pick(6);
	size_t offset;
	const size_t length = pick_extent(&offset);
	struct ibv_mr mr;

	drive_windows_off(end, grant);
	if (region_error(access)) {
		assert_int_equal(ON(end, do_bad_registration, access),
				 region_error(access));
		access |= IBV_ACCESS_LOCAL_WRITE;
	}
	mr = add_region(end, .offset = offset, .length = length,
			.access = access, .in_other_pd = fate == 0);
	if (fate == 1)
		remove_region(end);
	*grant = (struct grant){ .handle = end->other_mr,
				 .key = mr.lkey,
				 .start = end->address + offset,
				 .length = fate > 1 ? length : 0,
				 .origin = end->address,
				 .access = access };
}

static unsigned int pick_on_demand_access(const struct side *side)
{
	const unsigned int access = pick_region_access(side);

	return access | IBV_ACCESS_ON_DEMAND |
	       (region_error(access) ? IBV_ACCESS_LOCAL_WRITE : 0);
}

struct registration {
	uint64_t address, length, iova;
	struct grant grant;
};

static int do_register(struct end *end, void *argument)
{
	struct registration *call = argument;
	struct ibv_mr *mr =
		ibv_reg_mr_iova2(end->pd, (void *)(uintptr_t)call->address,
				 call->length, call->iova, call->grant.access);

	assert_non_null(mr);
	call->grant.handle = mr;
	call->grant.key = mr->lkey;
	return 0;
}

/* Requests stay inside the view, so that is all that an implicit one grants. */
static void replace_on_demand(struct end *end)
{
	struct side *side = side_of(end);
	struct grant *grant = &side->grants[ON_DEMAND];
	struct registration call = {
		.length = SIZE_MAX,
		.grant = { .start = side->view,
			   .length = MEMORY,
			   .origin = side->view,
			   .access = pick_on_demand_access(side) },
	};
	size_t offset;

	drive_windows_off(end, grant);
	if (grant->handle)
		assert_int_equal(ON(end, do_deregister, grant->handle), 0);
	if (pick(2)) {
		call.length = call.grant.length = pick_extent(&offset);
		call.address = side->view + offset;
		call.grant.origin = pick(2) ? side->view : PAGE * pick(3);
		call.iova = call.grant.start = call.grant.origin + offset;
	}
	ON(end, do_register, call);
	*grant = call.grant;
}

static int do_change_access(struct end *end, void *argument)
{
	const struct grant *grant = argument;

	return ibv_rereg_mr(grant->handle, IBV_REREG_MR_CHANGE_ACCESS, NULL,
			    NULL, 0, grant->access);
}

static void reregister_on_demand(struct end *end)
{
	struct grant *grant = &side_of(end)->grants[ON_DEMAND];

	drive_windows_off(end, grant);
	grant->access = pick_on_demand_access(side_of(end));
	assert_int_equal(ON(end, do_change_access, *grant), 0);
}

struct remapping {
	uint64_t address;
	struct page page;
};

static int do_remap(struct end *end, void *argument)
{
	const struct remapping *call = argument;
	void *address = (void *)(uintptr_t)call->address;

	if (call->page.protection == HOLE)
		return munmap(address, PAGE);
	assert_ptr_equal(mremap(end->memory + (size_t)call->page.frame * PAGE,
				0, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
				address),
			 address);
	return mprotect(address, PAGE, call->page.protection);
}

static void remap(struct end *end, size_t index, struct page page)
{
	struct side *side = side_of(end);
	struct remapping call = { side->view + index * PAGE, page };

	assert_int_equal(ON(end, do_remap, call), 0);
	if (page.protection == HOLE)
		page.protection = PROT_NONE;
	side->pages[index] = page;
}

/* A page gets another frame of its own half. */
static void change_page(struct end *end, size_t index)
{
	static const int flaws[] = { HOLE, PROT_NONE, PROT_READ, PROT_READ };
	const unsigned int in_half = HALF / PAGE;

	remap(end, index,
	      (struct page){ index / in_half * in_half + pick(in_half),
			     pick(3) ? READ_WRITE :
				       flaws[pick(ARRAY_SIZE(flaws))] });
}

static int do_reserve_view(struct end *end, void *argument)
{
	uint64_t *address = argument;
	void *view = mmap((void *)(uintptr_t)*address, MEMORY, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*address = (uintptr_t)view;
	return view == MAP_FAILED;
}

static int do_unmap_view(struct end *end, void *address)
{
	return munmap((void *)(uintptr_t) * (uint64_t *)address, MEMORY);
}

static void open_view(struct end *end)
{
	struct side *side = side_of(end);

	side->view = (8 + (end == b)) * VIEW_BORDER - (MEMORY - PAGE);
	assert_int_equal(ON(end, do_reserve_view, side->view), 0);
	for (size_t i = 0; i < ARRAY_SIZE(side->pages); i++)
		change_page(end, i);
}

void open_grants(struct end *end)
{
	const struct ibv_device_attr_ex device = device_of(end);
	const unsigned int flags = device.orig_attr.device_cap_flags;

	side_of(end)->grants[WHOLE] = (struct grant){
		.handle = end->mr,
		.key = end->lkey,
		.start = end->address,
		.length = MEMORY,
		.origin = end->address,
		.access = FULL_ACCESS,
	};
	if (flags & IBV_DEVICE_MEM_WINDOW)
		replace_window(end, WINDOW_1);
	if (flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B)
		replace_window(end, WINDOW_2);
	replace_region(end);
	if (device.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) {
		open_view(end);
		replace_on_demand(end);
	}
}

void close_grants(struct end *end)
{
	struct side *side = side_of(end);

	for (enum grant_name name = WINDOW_1; name <= WINDOW_2; name++) {
		struct window window = { .mw = side->grants[name].handle };

		ON(end, do_replace_window, window);
	}
	if (!side->view)
		return;
	assert_int_equal(ON(end, do_deregister, side->grants[ON_DEMAND].handle),
			 0);
	assert_int_equal(ON(end, do_unmap_view, side->view), 0);
}

void change_grants(struct end *end)
{
	const struct side *side = side_of(end);
	const enum grant_name window = WINDOW_1 + pick(2);
	const unsigned int choice = pick(12);

	if (side->view && choice < 6)
		change_page(end, pick(ARRAY_SIZE(side->pages)));
	else if (side->view && choice < 8)
		replace_on_demand(end);
	else if (side->view && choice < 9)
		reregister_on_demand(end);
	else if (side->grants[window].handle && choice == 9)
		replace_window(end, window);
	else
		replace_region(end);
}

/* ibv_bind_mw() itself refuses a region of another PD. */
static const struct grant *pick_region(const struct side *side,
				       enum grant_name window)
{
	const struct grant *region = &side->grants[REGION + pick(2)];

	if (!region->handle || (window == WINDOW_1 && !region->length))
		region = &side->grants[ON_DEMAND];
	return region->handle && !rarely() ? region : &side->grants[WHOLE];
}

void pick_bind(struct end *end, enum grant_name window, struct work *work)
{
	const struct side *side = side_of(end);
	const struct grant *region = pick_region(side, window);
	struct ibv_mw_bind_info *info = &work->wr.bind_mw.bind_info;
	size_t offset, length = pick_extent(&offset);

	if (region->length && pick(3)) {
		offset = region->start - region->origin;
		length = region->length;
	}
	work->wr.bind_mw.mw = side->grants[window].handle;
	work->wr.bind_mw.rkey = (side->grants[window].key & ~KEY_TAG) |
				pick(KEY_TAG + 1);
	*info = (struct ibv_mw_bind_info){
		.mr = region->handle,
		.addr = region->origin + offset,
		.length = rarely() ? 0 : length,
		.mw_access_flags = pick_access() & ~IBV_ACCESS_LOCAL_WRITE,
	};
	/* An atomic's word is then aligned in memory too. */
	if (offset % 8 == 0 && (window == WINDOW_2 ? pick(2) : rarely()))
		info->mw_access_flags |= IBV_ACCESS_ZERO_BASED;
}

static int do_bind(struct end *end, void *argument)
{
	const struct ibv_send_wr *wr = argument;
	struct ibv_mw_bind bind = { wr->wr_id, wr->send_flags,
				    wr->bind_mw.bind_info };
	const int err = ibv_bind_mw(end->qp, wr->bind_mw.mw, &bind);

	if (!err)
		assert_int_equal(wr->bind_mw.mw->rkey, wr->bind_mw.rkey);
	return err;
}

void bind_type_1(struct end *end)
{
	struct side *side = side_of(end);
	struct work work = work_for(end, IBV_WR_BIND_MW, next_id++, 0, 0);
	const int err = post_error(side, &work);

	if (!side->grants[WINDOW_1].handle)
		return;
	pick_bind(end, WINDOW_1, &work);
	work.wr.bind_mw.rkey = next_keys[end == b];
	if (!err && !is_decided(side, &work))
		return;
	assert_int_equal(ON(end, do_bind, work.wr), err);
	if (err)
		return;
	next_keys[end == b] = ibv_inc_rkey(work.wr.bind_mw.rkey);
	apply_send(side, &work);
}
