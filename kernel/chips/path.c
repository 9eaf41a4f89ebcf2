// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The two forms of an address: a QP's path, and a datagram's vector. */
#include "chips/common.h"

void mfhca_encode_path(const struct mfhca_dev *dev, u32 port,
		       const struct rdma_ah_attr *attr,
		       struct mfhca_qp_path *path)
{
	const struct ib_global_route *grh = &attr->grh;

	/* On Ethernet, path bits of zero choose the port's one MAC. */
	if (!dev->limits.ethernet) {
		MFHCA_SET(path, MFHCA_PATH_DLID, attr->ib.dlid);
		MFHCA_SET(path, MFHCA_PATH_PATH_BITS, attr->ib.src_path_bits);
	}
	MFHCA_SET(path, MFHCA_PATH_RATE,
		  dev->chip->encode_rate(dev, port, attr->static_rate));
	if (!(attr->ah_flags & IB_AH_GRH))
		return;
	MFHCA_SET(path, MFHCA_PATH_GLOBAL, 1);
	MFHCA_SET(path, MFHCA_PATH_GID_INDEX, grh->sgid_index);
	MFHCA_SET(path, MFHCA_PATH_HOP_LIMIT, grh->hop_limit);
	MFHCA_SET(path, MFHCA_PATH_TRAFFIC_CLASS, grh->traffic_class);
	/* UCX sets the bits above it too. */
	MFHCA_SET(path, MFHCA_PATH_FLOW_LABEL,
		  grh->flow_label & MFHCA_MAX(MFHCA_PATH_FLOW_LABEL));
	memcpy(MFHCA_AT(path, MFHCA_PATH_DGID), &grh->dgid, sizeof(grh->dgid));
}

void mfhca_decode_path(const struct mfhca_dev *dev, u32 port,
		       const struct mfhca_qp_path *path,
		       struct rdma_ah_attr *attr)
{
	struct ib_global_route *grh = &attr->grh;

	memset(attr, 0, sizeof(*attr));
	attr->type = dev->limits.ethernet ? RDMA_AH_ATTR_TYPE_ROCE :
					    RDMA_AH_ATTR_TYPE_IB;
	attr->port_num = port;
	attr->ib.dlid = MFHCA_GET(path, MFHCA_PATH_DLID);
	attr->ib.src_path_bits = MFHCA_GET(path, MFHCA_PATH_PATH_BITS);
	attr->static_rate = dev->chip->decode_rate(
		dev, port, MFHCA_GET(path, MFHCA_PATH_RATE));
	if (!MFHCA_GET(path, MFHCA_PATH_GLOBAL))
		return;
	attr->ah_flags = IB_AH_GRH;
	/* In an InfiniHost's vector, the index counts on into port 2. */
	grh->sgid_index =
		MFHCA_GET(path, MFHCA_PATH_GID_INDEX) % dev->limits.gids;
	grh->hop_limit = MFHCA_GET(path, MFHCA_PATH_HOP_LIMIT);
	grh->traffic_class = MFHCA_GET(path, MFHCA_PATH_TRAFFIC_CLASS);
	grh->flow_label = MFHCA_GET(path, MFHCA_PATH_FLOW_LABEL);
	memcpy(&grh->dgid, MFHCA_AT(path, MFHCA_PATH_DGID), sizeof(grh->dgid));
}

/* A vector has every field of the address where a path has it. */
union address {
	struct mfhca_qp_path path;
	struct mfhca_av av;
};

void mfhca_encode_av(const struct mfhca_dev *dev, const struct mfhca_pd *pd,
		     const struct rdma_ah_attr *attr, struct mfhca_av *av)
{
	union address address = {};
	u32 port = attr->port_num;

	mfhca_encode_path(dev, port, attr, &address.path);
	*av = address.av;
	MFHCA_SET(av, MFHCA_AV_PORT, port);
	MFHCA_SET(av, MFHCA_AV_PD, pd->number);
	MFHCA_SET(av, MFHCA_AV_SL, attr->sl);
}

void mfhca_decode_av(const struct mfhca_dev *dev, const struct mfhca_av *av,
		     struct rdma_ah_attr *attr)
{
	union address address = { .av = *av };

	mfhca_decode_path(dev, MFHCA_GET(av, MFHCA_AV_PORT), &address.path,
			  attr);
	attr->sl = MFHCA_GET(av, MFHCA_AV_SL);
}
