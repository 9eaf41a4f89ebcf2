// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's two forms of an address: a QP's path, and a datagram's vector. */
#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "chips/arbel.h"

/* By log2 of the divisor of the port's rate. */
static const enum arbel_rate shares[] = {
	ARBEL_RATE_FULL,
	ARBEL_RATE_HALF,
	ARBEL_RATE_QUARTER,
	ARBEL_RATE_EIGHTH,
};

/* The largest share that is no faster than @rate, or the smallest there is. */
static u32 encode_rate(const struct mfhca_dev *dev, u32 port, enum ib_rate rate)
{
	u32 port_rate = READ_ONCE(dev->port_rates[port - 1]);
	int wanted = ib_rate_to_mult(rate);
	u32 share = ARBEL_RATE_FULL;
	size_t i;

	if (wanted <= 0)
		return share;
	for (i = 0; i < ARRAY_SIZE(shares); i++) {
		if (i && !(dev->limits.rates & BIT(shares[i])))
			continue;
		share = shares[i];
		if (port_rate <= (u32)wanted << i)
			break;
	}
	return share;
}

static enum ib_rate decode_rate(const struct mfhca_dev *dev, u32 port,
				u32 share)
{
	size_t i = ARRAY_SIZE(shares) - 1;

	while (i && shares[i] != share)
		i--;
	return mult_to_ib_rate(READ_ONCE(dev->port_rates[port - 1]) >> i);
}

void mfhca_arbel_encode_path(const struct mfhca_dev *dev, u32 port,
			     const struct rdma_ah_attr *attr,
			     struct mfhca_qp_path *path)
{
	const struct ib_global_route *grh = &attr->grh;

	MFHCA_SET(path, MFHCA_PATH_DLID, attr->ib.dlid);
	MFHCA_SET(path, MFHCA_PATH_PATH_BITS, attr->ib.src_path_bits);
	MFHCA_SET(path, IH_PATH_SL, attr->sl);
	MFHCA_SET(path, MFHCA_PATH_RATE,
		  encode_rate(dev, port, attr->static_rate));
	if (!(attr->ah_flags & IB_AH_GRH))
		return;
	MFHCA_SET(path, MFHCA_PATH_GLOBAL, 1);
	MFHCA_SET(path, MFHCA_PATH_GID_INDEX, grh->sgid_index);
	MFHCA_SET(path, MFHCA_PATH_HOP_LIMIT, grh->hop_limit);
	MFHCA_SET(path, MFHCA_PATH_TRAFFIC_CLASS, grh->traffic_class);
	MFHCA_SET(path, MFHCA_PATH_FLOW_LABEL, grh->flow_label);
	memcpy(MFHCA_AT(path, MFHCA_PATH_DGID), &grh->dgid, sizeof(grh->dgid));
}

void mfhca_arbel_decode_path(const struct mfhca_dev *dev, u32 port,
			     const struct mfhca_qp_path *path,
			     struct rdma_ah_attr *attr)
{
	struct ib_global_route *grh = &attr->grh;

	memset(attr, 0, sizeof(*attr));
	attr->type = RDMA_AH_ATTR_TYPE_IB;
	attr->port_num = port;
	attr->ib.dlid = MFHCA_GET(path, MFHCA_PATH_DLID);
	attr->ib.src_path_bits = MFHCA_GET(path, MFHCA_PATH_PATH_BITS);
	attr->sl = MFHCA_GET(path, IH_PATH_SL);
	attr->static_rate =
		decode_rate(dev, port, MFHCA_GET(path, MFHCA_PATH_RATE));
	if (!MFHCA_GET(path, MFHCA_PATH_GLOBAL))
		return;
	attr->ah_flags = IB_AH_GRH;
	grh->sgid_index =
		MFHCA_GET(path, MFHCA_PATH_GID_INDEX) % IH_GIDS_PER_PORT;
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

void mfhca_arbel_encode_av(const struct mfhca_dev *dev,
			   const struct mfhca_pd *pd,
			   const struct rdma_ah_attr *attr, struct mfhca_av *av)
{
	union address address = {};
	u32 port = attr->port_num;

	mfhca_arbel_encode_path(dev, port, attr, &address.path);
	*av = address.av;
	MFHCA_SET(av, MFHCA_AV_PORT, port);
	MFHCA_SET(av, MFHCA_AV_PD, pd->number);
	MFHCA_SET(av, MFHCA_AV_MAX_MESSAGE, MFHCA_MAX(MFHCA_AV_MAX_MESSAGE));
	if (attr->ah_flags & IB_AH_GRH)
		MFHCA_SET(av, MFHCA_AV_GID_INDEX,
			  (port - 1) * IH_GIDS_PER_PORT + attr->grh.sgid_index);
	else
		MFHCA_SET(av, MFHCA_AV_DGID_LAST_WORD, 2);
}

void mfhca_arbel_decode_av(const struct mfhca_dev *dev,
			   const struct mfhca_av *av, struct rdma_ah_attr *attr)
{
	union address address = { .av = *av };

	mfhca_arbel_decode_path(dev, MFHCA_GET(av, MFHCA_AV_PORT),
				&address.path, attr);
}
