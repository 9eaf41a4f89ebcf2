// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* User contexts, protection domains, memory regions and address handles. */
#include <rdma/mthca-abi.h>

#include "verbs/verbs.h"

#define to_mfhca_ucontext(p) container_of(p, struct mfhca_ucontext, ib)

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(context->device);
	struct mthca_alloc_ucontext_resp reply = {
		.qp_tab_size = dev->limits.resources[MFHCA_QPC].entries,
		.uarc_size =
			dev->limits.resources[MFHCA_UAR_CONTEXT].entry_size,
	};

	return mfhca_write_reply(udata, &reply, sizeof(reply)) ?:
		       mfhca_uar_alloc(dev, &to_mfhca_ucontext(context)->uar);
}

static void dealloc_ucontext(struct ib_ucontext *context)
{
	mfhca_uar_free(to_mfhca_dev(context->device),
		       &to_mfhca_ucontext(context)->uar);
}

static int map_uar(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	unsigned long pfn = mfhca_uar_pfn(to_mfhca_dev(context->device),
					  &to_mfhca_ucontext(context)->uar);

	if (vma->vm_pgoff)
		return -EINVAL;
	return rdma_user_mmap_io(context, vma, pfn, PAGE_SIZE,
				 pgprot_noncached(vma->vm_page_prot), NULL);
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibpd->device);
	struct mfhca_pd *pd = to_mfhca_pd(ibpd);
	struct mthca_alloc_pd_resp reply = {};
	int err;

	err = mfhca_pd_alloc(dev, mfhca_caller_uar(dev, udata), pd);
	if (err)
		return err;
	reply.pdn = pd->number;
	err = mfhca_write_reply(udata, &reply, sizeof(reply));
	if (err)
		mfhca_pd_free(dev, pd);
	return err;
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	mfhca_pd_free(to_mfhca_dev(pd->device), to_mfhca_pd(pd));
	return 0;
}

/* The request has one flag, for a kind of machine that Linux has dropped. */
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				 u64 iova, int access, struct ib_udata *udata)
{
	struct mfhca_mr *mr = mfhca_mr_from_user(to_mfhca_dev(pd->device),
						 to_mfhca_pd(pd), start, length,
						 iova, access);

	return IS_ERR(mr) ? ERR_PTR(PTR_ERR(mr)) : &mr->ib;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	mfhca_mr_destroy(to_mfhca_dev(mr->device), to_mfhca_mr(mr));
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	return mfhca_ah_create(to_mfhca_dev(ah->device), to_mfhca_ah(ah),
			       init->ah_attr);
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	struct mfhca_dev *dev = to_mfhca_dev(ah->device);

	dev->chip->decode_av(dev, &to_mfhca_ah(ah)->av, attr);
	return 0;
}

/* The vector is copied into each WQE, so the device holds nothing. */
static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops mfhca_context_ops = {
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mfhca_ucontext, ib),
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.mmap = map_uar,

	INIT_RDMA_OBJ_SIZE(ib_pd, mfhca_pd, ib),
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_ah, mfhca_ah, ib),
	.create_ah = create_ah,

	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
};
