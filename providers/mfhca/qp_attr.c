// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The attributes and multicast groups of a queue pair. */
#include <stdio.h>

#include "command.h"

/* These go both ways, between the verbs' structures and the commands'. */
#define COPY_ATTRIBUTES(to, from)                   \
	do {                                        \
		COPY(to, from, qp_state);           \
		COPY(to, from, cur_qp_state);       \
		COPY(to, from, qp_access_flags);    \
		COPY(to, from, dest_qp_num);        \
		COPY(to, from, qkey);               \
		COPY(to, from, sq_psn);             \
		COPY(to, from, rq_psn);             \
		COPY(to, from, max_rd_atomic);      \
		COPY(to, from, max_dest_rd_atomic); \
		COPY(to, from, retry_cnt);          \
		COPY(to, from, rnr_retry);          \
		COPY(to, from, min_rnr_timer);      \
		COPY(to, from, path_mtu);           \
		COPY(to, from, path_mig_state);     \
		COPY(to, from, port_num);           \
		COPY(to, from, pkey_index);         \
		COPY(to, from, timeout);            \
		COPY(to, from, alt_port_num);       \
		COPY(to, from, alt_pkey_index);     \
		COPY(to, from, alt_timeout);        \
	} while (0)

#define COPY_PATH(to, from, to_route, from_route)              \
	do {                                                   \
		COPY(to, from, port_num);                      \
		COPY(to, from, src_path_bits);                 \
		COPY(to, from, dlid);                          \
		COPY(to, from, sl);                            \
		COPY(to, from, static_rate);                   \
		COPY(to, from, is_global);                     \
		COPY(to_route, from_route, sgid_index);        \
		COPY(to_route, from_route, hop_limit);         \
		COPY(to_route, from_route, traffic_class);     \
		COPY(to_route, from_route, flow_label);        \
		memcpy(&(to_route)->dgid, &(from_route)->dgid, \
		       sizeof(union ibv_gid));                 \
	} while (0)

static void encode_path(struct ib_uverbs_qp_dest *to,
			const struct ibv_ah_attr *from)
{
	COPY_PATH(to, from, to, &from->grh);
}

static void decode_path(struct ibv_ah_attr *to,
			const struct ib_uverbs_qp_dest *from)
{
	COPY_PATH(to, from, &to->grh, from);
}

int mfhca_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_modify_qp request = {
		.qp_handle = qp->handle,
		.attr_mask = mask,
		.en_sqd_async_notify = attr->en_sqd_async_notify,
	};
	const struct mfhca_uar *uar = &to_context(qp->context)->uar;
	char verb[sizeof("ibv_modify_qp: QP 0xffffffff")];
	int err;

	snprintf(verb, sizeof(verb), "ibv_modify_qp: QP %#x", qp->qp_num);
	/* The rate limit, and whatever comes after it. */
	if (mfhca_check_bits(qp->context, verb, "the mask", (unsigned int)mask,
			     (IBV_QP_DEST_QPN << 1) - 1))
		return EOPNOTSUPP;
	COPY_ATTRIBUTES(&request, attr);
	if (mask & IBV_QP_AV)
		encode_path(&request.dest, &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		encode_path(&request.alt_dest, &attr->alt_ah_attr);
	/* The command has a byte for the state, and must not wrap to reset. */
	if (mask & IBV_QP_STATE &&
	    mfhca_check_range(qp->context, verb, "qp_state", attr->qp_state,
			      IBV_QPS_RESET, IBV_QPS_ERR))
		return EINVAL;

	err = MFHCA_COMMAND(qp->context, MODIFY_QP, .request = PART(request));
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		mfhca_reset_qp(to_qp(qp));
	/* The card has emptied the bounce buffer, if it can reach us. */
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR &&
	    uar->hooks)
		uar->hooks->copy_out(uar->host, qp->qp_num);
	return err;
}

int mfhca_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init)
{
	struct ib_uverbs_query_qp request = {
		.qp_handle = qp->handle,
		.attr_mask = mask,
	};
	struct ib_uverbs_query_qp_resp response = {};
	int err;

	err = mfhca_check_bits(qp->context, "ibv_query_qp", "the mask",
			       (unsigned int)mask, IBV_QP_RATE_LIMIT - 1);
	if (!err)
		err = MFHCA_COMMAND(qp->context, QUERY_QP,
				    .request = PART(request),
				    .response = PART(response));
	if (err)
		return err;
	/* Older programs' structures end before the rate limit. */
	memset(attr, 0, offsetof(struct ibv_qp_attr, rate_limit));
	COPY_ATTRIBUTES(attr, &response);
	COPY(attr, &response, sq_draining);
	attr->cap = to_qp(qp)->cap;
	decode_path(&attr->ah_attr, &response.dest);
	decode_path(&attr->alt_ah_attr, &response.alt_dest);

	*init = (struct ibv_qp_init_attr){
		.qp_type = qp->qp_type,
		.qp_context = qp->qp_context,
		.cap = attr->cap,
		.sq_sig_all = response.sq_sig_all,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
	};
	return 0;
}

/* Attaching and detaching take the same request. */
static int change_group(struct ibv_qp *qp, enum ib_uverbs_write_cmds number,
			const union ibv_gid *gid, uint16_t lid)
{
	struct ib_uverbs_attach_mcast request = {
		.qp_handle = qp->handle,
		.mlid = lid,
	};
	struct mfhca_command command = { .request = PART(request) };

	memcpy(request.gid, gid, sizeof(request.gid));
	return mfhca_execute(qp->context, number, &command);
}

int mfhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
		       uint16_t lid)
{
	return change_group(qp, IB_USER_VERBS_CMD_ATTACH_MCAST, gid, lid);
}

int mfhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
		       uint16_t lid)
{
	return change_group(qp, IB_USER_VERBS_CMD_DETACH_MCAST, gid, lid);
}
