// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains, and those that the kernel knows nothing of. */
#include "command.h"

#define VERB "ibv_alloc_parent_domain"

int mfhca_init_pd(struct ibv_context *context, struct mfhca_pd *pd)
{
	struct ib_uverbs_alloc_pd request = {};
	struct ib_uverbs_alloc_pd_resp response = {};
	struct mfhca_number_response driver_response = {};
	int err = MFHCA_COMMAND(context, ALLOC_PD, .request = PART(request),
				.response = PART(response),
				.driver_response = PART(driver_response));

	pd->ibv.context = context;
	pd->ibv.handle = response.pd_handle;
	pd->pdn = driver_response.number;
	return err;
}

struct ibv_pd *mfhca_alloc_pd(struct ibv_context *context)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_pd *pd = calloc(1, sizeof(*pd));
	int err = pd ? mfhca_init_pd(context, pd) : ENOMEM;

	return err ? mfhca_refuse(pd, err) : &pd->ibv;
}

struct ibv_pd *mfhca_alloc_parent_domain(
	struct ibv_context *context, struct ibv_parent_domain_init_attr *attr)
{
	MFHCA_UNINTERRUPTED();
	const __u32 allocators = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	const __u32 argument = IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
	struct mfhca_pd *pd;
	int err;

	err = FIRST_ERROR(CHECK_BITS(context, attr, comp_mask,
				     allocators | argument),
			  CHECK_OBJECT(context, attr, pd, true));
	if (!err && attr->td)
		err = CHECK_OBJECT(context, attr, td, true);
	if (!err && attr->comp_mask & allocators &&
	    !(attr->alloc && attr->free))
		err = mfhca_explain(context, EINVAL,
				    VERB ": allocators come as a pair");
	if (err)
		return mfhca_refuse(NULL, err);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	pd->base = to_pd(attr->pd);
	atomic_fetch_add(&pd->base->users, 1);
	pd->ibv = pd->base->ibv;
	pd->pdn = pd->base->pdn;
	pd->td = to_td(attr->td);
	if (pd->td)
		atomic_fetch_add(&pd->td->users, 1);
	if (attr->comp_mask & allocators)
		pd->allocator = (struct mfhca_allocator){
			.alloc = attr->alloc,
			.free = attr->free,
			.pd = &pd->ibv,
			.argument = attr->comp_mask & argument ?
					    attr->pd_context :
					    NULL,
		};
	return &pd->ibv;
}

int mfhca_dealloc_pd(struct ibv_pd *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_dealloc_pd request = { .pd_handle = ibv->handle };
	struct mfhca_pd *pd = to_pd(ibv);
	unsigned int users = atomic_load(&pd->users);

	if (users)
		return mfhca_explain(
			ibv->context, EBUSY,
			"ibv_dealloc_pd: PD %u still has %u queues, regions, windows, address handles or parent domains",
			pd->pdn, users);
	if (pd->base) {
		atomic_fetch_sub(&pd->base->users, 1);
		if (pd->td)
			atomic_fetch_sub(&pd->td->users, 1);
	} else {
		int err = MFHCA_COMMAND(ibv->context, DEALLOC_PD,
					.request = PART(request));

		if (err)
			return err;
	}
	free(pd);
	return 0;
}

/* A doorbell needs no lock, so a thread domain needs no UAR of its own. */
struct ibv_td *mfhca_alloc_td(struct ibv_context *context,
			      struct ibv_td_init_attr *attr)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_td *td;

	if (mfhca_check_bits(context, "ibv_alloc_td", "comp_mask",
			     attr->comp_mask, 0))
		return mfhca_refuse(NULL, EOPNOTSUPP);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibv.context = context;
	return &td->ibv;
}

int mfhca_dealloc_td(struct ibv_td *td)
{
	MFHCA_UNINTERRUPTED();
	unsigned int users = atomic_load(&to_td(td)->users);

	if (users)
		return mfhca_explain(
			td->context, EBUSY,
			"ibv_dealloc_td: it still has %u parent domains",
			users);
	free(td);
	return 0;
}
