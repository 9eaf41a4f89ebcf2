// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Fast registration, which the kernel's storage protocols use. */
#include "module/module.h"

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct mfhca_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	mr = mfhca_mr_fast(to_mfhca_dev(pd->device), to_mfhca_pd(pd), pages);
	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ib;
}

static int list_page(struct ib_mr *ibmr, u64 bus)
{
	struct mfhca_mr *mr = to_mfhca_mr(ibmr);
	__be64 *list = mfhca_buf_at(&mr->page_list, 0);

	if (unlikely(mr->listed_pages == mr->max_pages))
		return -ENOMEM;
	list[mr->listed_pages++] = cpu_to_be64(bus | MFHCA_MTT_PRESENT);
	return 0;
}

/* The list is coherent, and posting orders it before the request. */
static int map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count,
		     unsigned int *offset)
{
	to_mfhca_mr(mr)->listed_pages = 0;
	return ib_sg_to_pages(mr, sg, count, offset, list_page);
}

void mfhca_set_fast_mr_ops(struct mfhca_dev *dev)
{
	if (!dev->limits.fast_mr_pages)
		return;
	dev->ib.ops.alloc_mr = alloc_mr;
	dev->ib.ops.map_mr_sg = map_mr_sg;
}
