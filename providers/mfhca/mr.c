// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Memory regions: the program's, and those that the rings live in. */
#include "command.h"

static int register_region(struct ibv_mr *mr, struct ibv_pd *pd, void *start,
			   size_t length, __u64 iova, int access,
			   struct mthca_reg_mr driver_request)
{
	struct ib_uverbs_reg_mr request = {
		.pd_handle = pd->handle,
		.access_flags = access,
		.start = (uintptr_t)start,
		.length = length,
		.hca_va = iova,
	};
	struct ib_uverbs_reg_mr_resp response = {};
	int err = MFHCA_COMMAND(pd->context, REG_MR, .request = PART(request),
				.driver_request = PART(driver_request),
				.response = PART(response));

	if (err)
		return err;
	*mr = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.handle = response.mr_handle,
		.lkey = response.lkey,
		.rkey = response.rkey,
	};
	to_pd(pd)->users++;
	return 0;
}

static int deregister_region(struct ibv_mr *mr)
{
	struct ib_uverbs_dereg_mr request = { .mr_handle = mr->handle };
	int err =
		MFHCA_COMMAND(mr->context, DEREG_MR, .request = PART(request));

	if (!err)
		to_pd(mr->pd)->users--;
	return err;
}

struct ibv_mr *mfhca_reg_mr(struct ibv_pd *pd, void *start, size_t length,
			    uint64_t iova, int access)
{
	struct abi_mr *mr;
	int err;

	if (access & (IBV_ACCESS_ON_DEMAND | IBV_ACCESS_ZERO_BASED))
		return mfhca_refuse(NULL, EOPNOTSUPP);
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return NULL;
	mr->access = access;
	err = register_region(&mr->ibv, pd, start, length, iova, access,
			      (struct mthca_reg_mr){});
	return err ? mfhca_refuse(mr, err) : &mr->ibv;
}

int mfhca_dereg_mr(struct ibv_mr *mr)
{
	int err = deregister_region(mr);

	if (!err)
		free(mr);
	return err;
}

int mfhca_alloc_ring(struct mfhca_ring_memory *memory, struct mfhca_pd *pd,
		     size_t size, enum mfhca_resource resource,
		     const struct mfhca_allocator *allocator)
{
	const struct mfhca_uar *uar = &to_context(pd->ibv.context)->uar;
	struct mfhca_buffer *buffer = &memory->buffer;
	/* The device writes only CQEs, which must not overtake their data. */
	bool written = resource == MFHCA_RESOURCE_CQ_RING;
	struct mthca_reg_mr ordering = {
		.mr_attrs = written ? MTHCA_MR_DMASYNC : 0,
	};
	int err;

	err = mfhca_alloc_dma(uar, buffer, size, resource, allocator);
	if (err)
		return err;
	err = register_region(&memory->mr, &pd->ibv, buffer->memory,
			      buffer->size, 0,
			      written ? IBV_ACCESS_LOCAL_WRITE : 0, ordering);
	if (err)
		mfhca_free_dma(uar, buffer);
	return err;
}

/* Memory that the device may still reach is better leaked than reused. */
void mfhca_free_ring(struct mfhca_ring_memory *memory)
{
	if (!deregister_region(&memory->mr))
		mfhca_free_dma(&to_context(memory->mr.context)->uar,
			       &memory->buffer);
}
