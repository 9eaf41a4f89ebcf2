// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains and memory regions. */
#include <linux/slab.h>
#include <mfhca/hw/qp.h>
#include <rdma/ib_umem.h>

#include "core/device.h"

int mfhca_pd_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar,
		   struct mfhca_pd *pd)
{
	pd->uar = uar;
	return mfhca_numbers_get(&dev->pds, &pd->number);
}

void mfhca_pd_free(struct mfhca_dev *dev, struct mfhca_pd *pd)
{
	mfhca_numbers_put(&dev->pds, pd->number);
}

/* A region with a key, and room for @pages translations. */
static struct mfhca_mr *reserve_mr(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd, u64 pages)
{
	struct mfhca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = pages ? mfhca_mtt_alloc(dev, &mr->mtt, pages) : 0;
	if (err)
		goto err_free_mr;
	err = mfhca_object_reserve(&dev->mrs, &mr->object, 0);
	if (err)
		goto err_free_mtt;
	mr->owner = pd->uar;
	mr->pdn = pd->number;
	mr->ib.lkey = dev->chip->number_to_key(mr->object.number);
	mr->ib.rkey = mr->ib.lkey;
	return mr;

err_free_mtt:
	mfhca_mtt_free(dev, &mr->mtt);
err_free_mr:
	kfree(mr);
	return ERR_PTR(err);
}

static void release_mr(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	mfhca_object_release(&dev->mrs, &mr->object);
	mfhca_mtt_free(dev, &mr->mtt);
	ib_umem_release(mr->umem);
	kfree(mr);
}

/* Hands the region to the device, or else releases it. */
static struct mfhca_mr *enable_mr(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	struct mfhca_context context = {};
	int err;

	dev->chip->encode_mr(dev, mr, &context);
	err = mfhca_cmd_write(dev, MFHCA_CMD_SW2HW_MPT,
			      mfhca_object_index(&dev->mrs, &mr->object),
			      &context, sizeof(context));
	if (err) {
		release_mr(dev, mr);
		return ERR_PTR(err);
	}
	mfhca_object_publish(&dev->mrs, &mr->object);
	return mr;
}

static u32 translate_access(int ib_access)
{
	u32 access = MFHCA_ACCESS_LOCAL_READ;

	if (ib_access & IB_ACCESS_LOCAL_WRITE)
		access |= MFHCA_ACCESS_LOCAL_WRITE;
	if (ib_access & IB_ACCESS_REMOTE_READ)
		access |= MFHCA_ACCESS_REMOTE_READ;
	if (ib_access & IB_ACCESS_REMOTE_WRITE)
		access |= MFHCA_ACCESS_REMOTE_WRITE;
	if (ib_access & IB_ACCESS_REMOTE_ATOMIC)
		access |= MFHCA_ACCESS_ATOMIC;
	return access;
}

struct mfhca_mr *mfhca_mr_from_user(struct mfhca_dev *dev,
				    const struct mfhca_pd *pd, u64 start,
				    u64 length, u64 iova, int ib_access)
{
	struct scatterlist *sg;
	struct ib_umem *umem;
	struct mfhca_mr *mr;
	u32 i, written = 0;

	if (!length || length > mfhca_max_region_size(dev) ||
	    iova + length - 1 < iova ||
	    offset_in_page(start) != offset_in_page(iova))
		return ERR_PTR(-EINVAL);

	umem = ib_umem_get(&dev->ib, start, length, ib_access);
	if (IS_ERR(umem))
		return ERR_PTR(PTR_ERR(umem));
	mr = reserve_mr(dev, pd, ib_umem_num_pages(umem));
	if (IS_ERR(mr)) {
		ib_umem_release(umem);
		return mr;
	}
	mr->umem = umem;
	mr->ib.iova = iova;
	mr->ib.length = length;
	mr->access = translate_access(ib_access);
	mr->page_shift = PAGE_SHIFT;

	for_each_sg(umem->sgt_append.sgt.sgl, sg, umem->sgt_append.sgt.nents,
		    i) {
		u32 pages = sg_dma_len(sg) >> PAGE_SHIFT;

		mfhca_mtt_write(dev, &mr->mtt, written, pages,
				sg_dma_address(sg), PAGE_SHIFT);
		written += pages;
	}
	return enable_mr(dev, mr);
}

struct mfhca_mr *mfhca_mr_from_buf(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd,
				   const struct mfhca_buf *buf, size_t size,
				   u32 access)
{
	u32 i, per_block = buf->blocks->size >> buf->page_shift;
	struct mfhca_mr *mr;

	mr = reserve_mr(dev, pd, buf->count * per_block);
	if (IS_ERR(mr))
		return mr;
	mr->ib.length = size;
	mr->access = access | MFHCA_ACCESS_LOCAL_READ;
	mr->page_shift = buf->page_shift;

	for (i = 0; i < buf->count; i++)
		mfhca_mtt_write(dev, &mr->mtt, i * per_block, per_block,
				buf->blocks[i].bus, buf->page_shift);
	return enable_mr(dev, mr);
}

struct mfhca_mr *mfhca_mr_physical(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd, int ib_access)
{
	struct mfhca_mr *mr = reserve_mr(dev, pd, 0);

	if (IS_ERR(mr))
		return mr;
	mr->ib.length = ~0ULL;
	mr->access = translate_access(ib_access);
	mr->page_shift = MFHCA_PAGE_SHIFT;
	return enable_mr(dev, mr);
}

void mfhca_mr_put(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_HW2SW_MPT,
		.op_modifier = MFHCA_OPMOD_NO_OUTPUT,
		.modifier = mfhca_object_index(&dev->mrs, &mr->object),
	};

	if (!refcount_dec_and_test(&mr->object.users))
		return;
	mfhca_cmd_reclaim(dev, &cmd);
	release_mr(dev, mr);
}

void mfhca_mr_destroy(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	xa_erase_irq(&dev->mrs.objects,
		     mfhca_object_index(&dev->mrs, &mr->object));
	mfhca_mr_put(dev, mr);
}
