// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Address handles. The kernel only checks those for Ethernet. */
#include <mfhca/abi.h>

#include "command.h"

#define VERB "ibv_create_ah"

#define MESSAGES_OF_2K 3
#define FULL_RATE      0
#define QUARTER_RATE   1 /* the one reduction that all firmware has */

static int check_request(struct ibv_context *context,
			 const struct ibv_ah_attr *attr)
{
	unsigned int ports = to_context(context)->limits.phys_port_cnt;

	if (attr->static_rate && ibv_rate_to_mbps(attr->static_rate) < 0)
		return mfhca_explain(context, EINVAL,
				     VERB ": static_rate %u is no rate",
				     attr->static_rate);
	if (attr->port_num == 2 && ports == 1)
		return mfhca_explain(
			context, EINVAL,
			VERB
			": %s has no port 2; 'mfhca run --ports 2' gives it one",
			context->device->name);
	return FIRST_ERROR(
		CHECK_RANGE(context, attr, port_num, 1,
			    ports < MFHCA_PORTS ? ports : MFHCA_PORTS),
		CHECK_RANGE(context, attr, sl, 0, MFHCA_MAX(MFHCA_AV_SL)),
		CHECK_RANGE(context, attr, src_path_bits, 0,
			    MFHCA_MAX(MFHCA_AV_PATH_BITS)));
}

/* An InfiniHost takes a rate as a fraction of its port's. */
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

int arbel_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		    const struct ibv_ah_attr *attr)
{
	MFHCA_SET(&ah->av, MFHCA_AV_MAX_MESSAGE, MESSAGES_OF_2K);
	if (!attr->is_global)
		MFHCA_SET(&ah->av, MFHCA_AV_DGID_LAST_WORD, 2);
	else if (!CHECK_RANGE(pd->context, attr, grh.sgid_index, 0,
			      IH_GIDS_PER_PORT - 1))
		MFHCA_SET(&ah->av, MFHCA_AV_GID_INDEX,
			  (attr->port_num - 1) * IH_GIDS_PER_PORT +
				  attr->grh.sgid_index);
	else
		return EINVAL;
	return set_rate(&ah->av, pd->context, attr);
}

/* Programs may make a handle for each datagram, so this asks only once. */
static int describe_port(struct mfhca_context *context, __u8 number,
			 struct mfhca_port *port)
{
	struct mfhca_port *known = &context->ports[number - 1];
	struct ibv_port_attr attr;
	int err = 0;

	pthread_mutex_lock(&context->av_mutex);
	if (!known->gids) {
		err = mfhca_query_port(&context->ibv, number, &attr);
		if (!err)
			*known = (struct mfhca_port){
				.gids = attr.gid_tbl_len,
				.is_ethernet = attr.link_layer ==
					       IBV_LINK_LAYER_ETHERNET,
			};
	}
	*port = *known;
	pthread_mutex_unlock(&context->av_mutex);
	return err;
}

/* A WQE carries the address, so the kernel's handle is of no further use. */
static int ask_kernel(struct ibv_pd *pd, const struct ibv_ah_attr *attr,
		      struct mfhca_route_validity *validity)
{
	struct ib_uverbs_create_ah request = {
		.pd_handle = pd->handle,
		.attr = { .port_num = attr->port_num,
			  .is_global = 1,
			  .grh.sgid_index = attr->grh.sgid_index },
	};
	struct ib_uverbs_create_ah_resp response = {};
	struct ib_uverbs_destroy_ah end;
	int err;

	memcpy(request.attr.grh.dgid, &attr->grh.dgid, sizeof(attr->grh.dgid));
	err = MFHCA_COMMAND(pd->context, CREATE_AH, .request = PART(request),
			    .response = PART(response),
			    .driver_response = PART(*validity));
	end.ah_handle = response.ah_handle;
	return err   ?:
		       MFHCA_COMMAND(pd->context, DESTROY_AH,
				     .request = PART(end));
}

static bool is_still_good(const struct mfhca_route_validity *validity)
{
	const _Atomic __u64 *counter = (void *)(uintptr_t)validity->counter;

	return counter && *counter == validity->changes;
}

/* Handles for one peer come in runs, so the last good route is kept. */
static int check_route(struct ibv_pd *pd, const struct ibv_ah_attr *attr,
		       const struct mfhca_port *port)
{
	struct mfhca_context *context = to_context(pd->context);
	struct mfhca_port *known = &context->ports[attr->port_num - 1];
	struct mfhca_route_validity validity = {};
	int err;

	if (is_still_good(&port->validity) &&
	    port->route.sgid_index == attr->grh.sgid_index &&
	    !memcmp(&port->route.dgid, &attr->grh.dgid, sizeof(attr->grh.dgid)))
		return 0;
	err = ask_kernel(pd, attr, &validity);
	if (err)
		return err;
	pthread_mutex_lock(&context->av_mutex);
	known->route = attr->grh;
	known->validity = validity;
	pthread_mutex_unlock(&context->av_mutex);
	return 0;
}

int cx_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		 const struct ibv_ah_attr *attr)
{
	struct mfhca_port port;
	int err = describe_port(to_context(pd->context), attr->port_num, &port);

	if (!err && attr->is_global)
		err = CHECK_RANGE(pd->context, attr, grh.sgid_index, 0,
				  port.gids - 1);
	if (err)
		return err;
	if (port.is_ethernet) {
		if (!attr->is_global)
			return mfhca_explain(
				pd->context, EINVAL,
				VERB
				": port %u is Ethernet, which needs is_global and a GID",
				attr->port_num);
		/* Our switch goes by the GID. A real one would need a MAC. */
		if (mfhca_driver_id(abi_version(pd->context->device)) !=
		    MFHCA_DRIVER_ID)
			return EOPNOTSUPP;
		err = check_route(pd, attr, &port);
		if (err)
			return err;
		MFHCA_SET(&ah->av, MFHCA_AV_DLID, 0);
		MFHCA_SET(&ah->av, MFHCA_AV_PATH_BITS, 0);
	}
	if (attr->is_global)
		MFHCA_SET(&ah->av, MFHCA_AV_GID_INDEX, attr->grh.sgid_index);
	if (attr->static_rate)
		MFHCA_SET(&ah->av, CX_AV_RATE,
			  attr->static_rate + CX_RATE_OFFSET);
	return 0;
}

static void set_route(struct mfhca_av *av, const struct ibv_global_route *route)
{
	MFHCA_SET(av, MFHCA_AV_GLOBAL, 1);
	MFHCA_SET(av, MFHCA_AV_HOP_LIMIT, route->hop_limit);
	MFHCA_SET(av, MFHCA_AV_TRAFFIC_CLASS, route->traffic_class);
	/* UCX sets the bits above it too. */
	MFHCA_SET(av, MFHCA_AV_FLOW_LABEL,
		  route->flow_label & MFHCA_MAX(MFHCA_AV_FLOW_LABEL));
	memcpy(MFHCA_AT(av, MFHCA_AV_DGID), &route->dgid, sizeof(route->dgid));
}

static void track(struct ibv_context *context, const struct ibv_ah *ah,
		  const struct ibv_ah_attr *attr)
{
	const struct mfhca_uar *uar = &to_context(context)->uar;

	if (uar->hooks)
		uar->hooks->track_ah(uar->host, ah, attr);
}

/* ib_mthca reports no limit. */
static int count_handle(struct mfhca_context *context)
{
	int most = context->limits.max_ah;

	if (atomic_fetch_add(&context->address_handles, 1) < most || !most)
		return 0;
	atomic_fetch_sub(&context->address_handles, 1);
	return mfhca_explain(&context->ibv, ENOMEM,
			     VERB ": the %d handles of max_ah are all in use",
			     most);
}

struct ibv_ah *mfhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_context *context = to_context(pd->context);
	struct mfhca_ah *ah;
	int err;

	err = check_request(pd->context, attr);
	if (err)
		return mfhca_refuse(NULL, err);
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;

	MFHCA_SET(&ah->av, MFHCA_AV_PD, to_pd(pd)->pdn);
	MFHCA_SET(&ah->av, MFHCA_AV_PORT, attr->port_num);
	MFHCA_SET(&ah->av, MFHCA_AV_PATH_BITS, attr->src_path_bits);
	MFHCA_SET(&ah->av, MFHCA_AV_DLID, attr->dlid);
	MFHCA_SET(&ah->av, MFHCA_AV_SL, attr->sl);
	if (attr->is_global)
		set_route(&ah->av, &attr->grh);
	err = count_handle(context);
	if (err)
		return mfhca_refuse(ah, err);
	err = context->chip->finish_ah(ah, pd, attr);
	if (err) {
		atomic_fetch_sub(&context->address_handles, 1);
		return mfhca_refuse(ah, err);
	}
	atomic_fetch_add(&to_pd(pd)->users, 1);
	track(pd->context, &ah->ibv, attr);
	return &ah->ibv;
}

int mfhca_destroy_ah(struct ibv_ah *ah)
{
	MFHCA_UNINTERRUPTED();
	if (to_ah(ah)->page)
		tavor_leave_av_page(to_ah(ah));
	atomic_fetch_sub(&to_pd(ah->pd)->users, 1);
	atomic_fetch_sub(&to_context(ah->context)->address_handles, 1);
	track(ah->context, ah, NULL);
	free(ah);
	return 0;
}
