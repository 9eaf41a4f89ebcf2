// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Address handles. Each WQE carries a copy, so the kernel never sees them. */
#include "mfhca.h"

#define MESSAGES_OF_2K 3
#define FULL_RATE      0
#define QUARTER_RATE   1 /* the one reduction that all firmware has */

static bool is_valid(const struct ibv_ah_attr *attr, unsigned int ports)
{
	if (attr->port_num < 1 || attr->port_num > ports ||
	    attr->sl > MFHCA_MAX(MFHCA_AV_SL) ||
	    attr->src_path_bits > MFHCA_MAX(MFHCA_AV_PATH_BITS) ||
	    (attr->static_rate && ibv_rate_to_mbps(attr->static_rate) < 0))
		return false;
	return !attr->is_global ||
	       (attr->grh.sgid_index < IH_GIDS_PER_PORT &&
		attr->grh.flow_label <= MFHCA_MAX(MFHCA_AV_FLOW_LABEL));
}

/* The device takes a rate as a fraction of its port's. */
static int set_rate(struct mfhca_av *av, struct ibv_context *context,
		    const struct ibv_ah_attr *attr)
{
	struct ibv_port_attr port;
	int err, mbps;

	if (attr->static_rate == IBV_RATE_MAX)
		return 0;
	err = mfhca_query_port(context, attr->port_num, &port);
	if (err)
		return err;
	/* Its ports have one lane or four, of 2.5 Gb/s times the speed. */
	mbps = 2500 * port.active_speed * (port.active_width == 1 ? 1 : 4);
	MFHCA_SET(av, MFHCA_AV_RATE,
		  ibv_rate_to_mbps(attr->static_rate) < mbps ? QUARTER_RATE :
							       FULL_RATE);
	return 0;
}

static void set_route(struct mfhca_av *av, const struct ibv_global_route *route,
		      unsigned int port)
{
	MFHCA_SET(av, MFHCA_AV_GLOBAL, 1);
	MFHCA_SET(av, MFHCA_AV_GID_INDEX,
		  (port - 1) * IH_GIDS_PER_PORT + route->sgid_index);
	MFHCA_SET(av, MFHCA_AV_HOP_LIMIT, route->hop_limit);
	MFHCA_SET(av, MFHCA_AV_TRAFFIC_CLASS, route->traffic_class);
	MFHCA_SET(av, MFHCA_AV_FLOW_LABEL, route->flow_label);
	memcpy(MFHCA_AT(av, MFHCA_AV_DGID), &route->dgid, sizeof(route->dgid));
}

struct ibv_ah *mfhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct mfhca_ah *ah;
	int err;

	if (!is_valid(attr, to_context(pd->context)->limits.phys_port_cnt))
		return mfhca_refuse(NULL, EINVAL);
	ah = calloc(1, sizeof(*ah));
	err = ah ? set_rate(&ah->av, pd->context, attr) : ENOMEM;
	if (err)
		return mfhca_refuse(ah, err);

	MFHCA_SET(&ah->av, MFHCA_AV_PD, to_pd(pd)->pdn);
	MFHCA_SET(&ah->av, MFHCA_AV_PORT, attr->port_num);
	MFHCA_SET(&ah->av, MFHCA_AV_PATH_BITS, attr->src_path_bits);
	MFHCA_SET(&ah->av, MFHCA_AV_DLID, attr->dlid);
	MFHCA_SET(&ah->av, MFHCA_AV_SL, attr->sl);
	MFHCA_SET(&ah->av, MFHCA_AV_MAX_MESSAGE, MESSAGES_OF_2K);
	if (attr->is_global)
		set_route(&ah->av, &attr->grh, attr->port_num);
	else
		MFHCA_SET(&ah->av, MFHCA_AV_DGID_LAST_WORD, 2);
	to_pd(pd)->users++;
	return &ah->ibv;
}

int mfhca_destroy_ah(struct ibv_ah *ah)
{
	to_pd(ah->pd)->users--;
	free(ah);
	return 0;
}
