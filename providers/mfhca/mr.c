// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Memory regions and windows. */
#include "command.h"

struct mfhca_mr {
	struct abi_mr abi;
	__u64 iova;
};

static int check_access(struct ibv_context *context, const char *verb,
			int access)
{
	if (!(access & IBV_ACCESS_ON_DEMAND) ||
	    to_context(context)->extensions & MFHCA_EXT_ON_DEMAND)
		return 0;
	return mfhca_mention(
		context, EOPNOTSUPP,
		"%s: on-demand paging needs ConnectX in embedded mode", verb);
}

/* Writes to an @ordered region wait for the device's earlier ones. */
int mfhca_register_region(struct ibv_mr *mr, struct ibv_pd *pd, void *start,
			  size_t length, __u64 iova, int access, bool ordered)
{
	bool infinihost = to_context(pd->context)->chip->rings_are_regions;
	struct mthca_reg_mr ordering = { .mr_attrs = ordered ?
							     MTHCA_MR_DMASYNC :
							     0 };
	struct ib_uverbs_reg_mr request = {
		.pd_handle = pd->handle,
		.access_flags = access,
		.start = (uintptr_t)start,
		.length = length,
		.hca_va = iova,
	};
	struct ib_uverbs_reg_mr_resp response = {};
	int err = MFHCA_COMMAND(
		pd->context, REG_MR, .request = PART(request),
		.driver_request = { &ordering,
				    infinihost ? sizeof(ordering) : 0 },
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
	atomic_fetch_add(&to_pd(pd)->users, 1);
	return 0;
}

int mfhca_deregister_region(struct ibv_mr *mr)
{
	struct ib_uverbs_dereg_mr request = { .mr_handle = mr->handle };
	int err =
		MFHCA_COMMAND(mr->context, DEREG_MR, .request = PART(request));

	if (!err)
		atomic_fetch_sub(&to_pd(mr->pd)->users, 1);
	return err;
}

struct ibv_mr *mfhca_reg_mr(struct ibv_pd *pd, void *start, size_t length,
			    uint64_t iova, int access)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_mr *mr;
	int err;

	if (check_access(pd->context, "ibv_reg_mr", access))
		return mfhca_refuse(NULL, EOPNOTSUPP);
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return NULL;
	mr->abi.access = access;
	mr->iova = iova;
	err = mfhca_register_region(&mr->abi.ibv_mr, pd, start, length, iova,
				    access, false);
	return err ? mfhca_refuse(mr, err) : &mr->abi.ibv_mr;
}

/* libibverbs reports only which step failed, so the cause goes in errno. */
int mfhca_rereg_mr(struct abi_mr *abi, int flags, struct ibv_pd *pd,
		   void *start, size_t length, int access)
{
	bool moves = flags & IBV_REREG_MR_CHANGE_PD;
	bool translates = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	struct mfhca_mr *own = (struct mfhca_mr *)abi;
	struct ibv_mr *mr = &abi->ibv_mr;
	/* Embedded mode needs range and access, whichever of them changes. */
	struct ib_uverbs_rereg_mr request = {
		.mr_handle = mr->handle,
		.flags = flags,
		.start = (uintptr_t)(translates ? start : mr->addr),
		.length = translates ? length : mr->length,
		.hca_va = translates ? (uintptr_t)start : own->iova,
		.pd_handle = moves && pd ? pd->handle : 0,
		.access_flags = flags & IBV_REREG_MR_CHANGE_ACCESS ?
					access :
					abi->access,
	};
	struct ib_uverbs_rereg_mr_resp response = {};
	int err;

	err = check_access(mr->context, "ibv_rereg_mr", access);
	if (!err && moves)
		err = mfhca_check_owner(mr->context, "ibv_rereg_mr", "pd",
					pd ? pd->context : NULL);
	if (!err)
		err = MFHCA_COMMAND(mr->context, REREG_MR,
				    .request = PART(request),
				    .response = PART(response));
	if (err) {
		errno = err;
		return err;
	}
	mr->lkey = response.lkey;
	mr->rkey = response.rkey;
	own->iova = request.hca_va;
	abi->access = request.access_flags;
	if (moves) {
		atomic_fetch_add(&to_pd(pd)->users, 1);
		atomic_fetch_sub(&to_pd(mr->pd)->users, 1);
	}
	return 0;
}

int mfhca_dereg_mr(struct abi_mr *mr)
{
	MFHCA_UNINTERRUPTED();
	int err = mfhca_deregister_region(&mr->ibv_mr);

	if (!err)
		free(mr);
	return err;
}

int mfhca_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice,
		    uint32_t flags, struct ibv_sge *sges, uint32_t count)
{
	/* The list is one attribute of an ioctl, with a length of 16 bits. */
	const int err = FIRST_ERROR(
		check_access(pd->context, "ibv_advise_mr",
			     IBV_ACCESS_ON_DEMAND),
		mfhca_check_range(pd->context, "ibv_advise_mr", "num_sge",
				  count, 1, UINT16_MAX / sizeof(*sges)));

	return err   ?:
		       mfhca_send_advice(pd, advice, flags,
					 (struct mfhca_part){
						 sges, count * sizeof(*sges) });
}

struct ibv_mw *mfhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_alloc_mw request = { .pd_handle = pd->handle,
					      .mw_type = type };
	struct ib_uverbs_alloc_mw_resp response = {};
	struct ibv_mw *mw;
	int err;

	if (mfhca_check_range(pd->context, "ibv_alloc_mw", "type", type,
			      IBV_MW_TYPE_1, IBV_MW_TYPE_2))
		return mfhca_refuse(NULL, EINVAL);
	mw = malloc(sizeof(*mw));
	err = mw ? MFHCA_COMMAND(pd->context, ALLOC_MW,
				 .request = PART(request),
				 .response = PART(response)) :
		   ENOMEM;
	if (err)
		return mfhca_refuse(mw, err);
	*mw = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.handle = response.mw_handle,
		.rkey = response.rkey,
		.type = type,
	};
	atomic_fetch_add(&to_pd(pd)->users, 1);
	return mw;
}

/* For type 1, whose keys the program does not choose. */
int mfhca_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw,
		  struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int err = to_qp(qp)->post_send(qp, &wr, &bad);

	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}

int mfhca_dealloc_mw(struct ibv_mw *mw)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_dealloc_mw request = { .mw_handle = mw->handle };
	int err = MFHCA_COMMAND(mw->context, DEALLOC_MW,
				.request = PART(request));

	if (err)
		return err;
	atomic_fetch_sub(&to_pd(mw->pd)->users, 1);
	free(mw);
	return 0;
}
