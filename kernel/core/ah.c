// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Paths, and the address handles that hold them. */
#include "core/device.h"

int mfhca_check_path(const struct mfhca_dev *dev, const char *verb,
		     const struct rdma_ah_attr *path)
{
	bool global = path->ah_flags & IB_AH_GRH;
	bool ethernet = dev->limits.ethernet;
	const struct mfhca_range ranges[] = {
		{ "sl", path->sl, 0, MFHCA_MAX(MFHCA_AV_SL) },
		{ "src_path_bits", ethernet ? 0 : path->ib.src_path_bits, 0,
		  MFHCA_MAX(MFHCA_AV_PATH_BITS) },
		{ "grh.sgid_index", global ? path->grh.sgid_index : 0, 0,
		  dev->limits.gids - 1 },
	};

	if (ethernet && !(global && path->grh.sgid_attr))
		return mfhca_refuse(
			dev, EINVAL,
			"%s: on Ethernet, a path needs is_global and a source GID",
			verb);
	return mfhca_check_ranges(dev, verb, ranges, ARRAY_SIZE(ranges));
}

int mfhca_ah_create(struct mfhca_dev *dev, struct mfhca_ah *ah,
		    const struct rdma_ah_attr *attr)
{
	const struct mfhca_range port = { "port_num", attr->port_num, 1,
					  dev->limits.ports };
	const char *verb = "create an AH";

	if (mfhca_check_ranges(dev, verb, &port, 1) ||
	    mfhca_check_port(dev, verb, attr->port_num) ||
	    mfhca_check_path(dev, verb, attr))
		return -EINVAL;
	dev->chip->encode_av(dev, to_mfhca_pd(ah->ib.pd), attr, &ah->av);
	if (!dev->address_vectors)
		return 0;
	ah->copy = dma_pool_alloc(dev->address_vectors, GFP_ATOMIC, &ah->bus);
	if (!ah->copy)
		return -ENOMEM;
	*ah->copy = ah->av;
	return 0;
}

void mfhca_ah_destroy(struct mfhca_dev *dev, struct mfhca_ah *ah)
{
	if (ah->copy)
		dma_pool_free(dev->address_vectors, ah->copy, ah->bus);
}
