// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* User contexts, protection domains, memory regions and address handles. */
#include "verbs/verbs.h"

/* The offsets of mmap(), in pages. */
enum {
	UAR_PAGE = 0,
	BLUEFLAME_PAGE = 1,
	CLOCK_PAGE = 3,
};

#define to_mfhca_ucontext(p) container_of(p, struct mfhca_ucontext, ib)

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(context->device);

	return mfhca_abi_of(dev)->describe_context(dev, udata) ?:
		       mfhca_uar_alloc(dev, &to_mfhca_ucontext(context)->uar);
}

static void dealloc_ucontext(struct ib_ucontext *context)
{
	mfhca_uar_free(to_mfhca_dev(context->device),
		       &to_mfhca_ucontext(context)->uar);
}

static int map_page(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	const struct mfhca_uar *uar = &to_mfhca_ucontext(context)->uar;
	struct mfhca_dev *dev = to_mfhca_dev(context->device);
	pgprot_t protection = pgprot_noncached(vma->vm_page_prot);
	unsigned long pfn;

	if (vma->vm_pgoff == UAR_PAGE) {
		pfn = mfhca_uar_pfn(dev, uar);
	} else if (vma->vm_pgoff == BLUEFLAME_PAGE &&
		   dev->limits.blueflames_per_page) {
		pfn = mfhca_blueflame_pfn(dev, uar);
		protection = pgprot_writecombine(vma->vm_page_prot);
	} else if (vma->vm_pgoff == CLOCK_PAGE && dev->limits.clock_khz) {
		/* All processes share it, and it lies among the registers. */
		if (vma->vm_flags & VM_WRITE)
			return -EPERM;
		vm_flags_clear(vma, VM_MAYWRITE);
		pfn = dev->limits.clock_address >> PAGE_SHIFT;
	} else {
		return -EINVAL;
	}
	return rdma_user_mmap_io(context, vma, pfn, PAGE_SIZE, protection,
				 NULL);
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibpd->device);
	struct mfhca_pd *pd = to_mfhca_pd(ibpd);
	int err;

	err = mfhca_pd_alloc(dev, mfhca_caller_uar(dev, udata), pd);
	if (err)
		return err;
	err = mfhca_write_number(udata, pd->number);
	if (err)
		mfhca_pd_free(dev, pd);
	return err;
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	mfhca_pd_free(to_mfhca_dev(pd->device), to_mfhca_pd(pd));
	return 0;
}

/* mthca's request has one flag, for machines that Linux has dropped. */
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				 u64 iova, int access, MFHCA_REG_MR_CALLER)
{
	struct mfhca_mr *mr = mfhca_mr_from_user(to_mfhca_dev(pd->device),
						 to_mfhca_pd(pd), start, length,
						 iova, access);

	return IS_ERR(mr) ? ERR_PTR(PTR_ERR(mr)) : &mr->ib;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return mfhca_mr_destroy(to_mfhca_dev(mr->device), to_mfhca_mr(mr));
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

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	mfhca_ah_destroy(to_mfhca_dev(ah->device), to_mfhca_ah(ah));
	return 0;
}

const struct ib_device_ops mfhca_context_ops = {
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mfhca_ucontext, ib),
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.mmap = map_page,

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
