// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* XRC domains, and the targets that processes share in them. */
#include "command.h"

#define VERB "ibv_open_qp"

struct ibv_xrcd *mfhca_open_xrcd(struct ibv_context *context,
				 struct ibv_xrcd_init_attr *attr)
{
	MFHCA_UNINTERRUPTED();
	const __u32 both = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS;
	struct ib_uverbs_open_xrcd request = { .fd = attr->fd,
					       .oflags = attr->oflags };
	struct ib_uverbs_open_xrcd_resp response = {};
	struct mfhca_xrcd *xrcd;
	int err;

	err = mfhca_check_bits(context, "ibv_open_xrcd", "comp_mask",
			       attr->comp_mask, both);
	if (!err && attr->comp_mask != both)
		err = mfhca_explain(
			context, EINVAL,
			"ibv_open_xrcd: comp_mask must give both fd and oflags");
	if (err)
		return mfhca_refuse(NULL, err);
	xrcd = calloc(1, sizeof(*xrcd));
	err = xrcd ? MFHCA_COMMAND(context, OPEN_XRCD, .request = PART(request),
				   .response = PART(response)) :
		     ENOMEM;
	if (err)
		return mfhca_refuse(xrcd, err);
	xrcd->ibv.context = context;
	xrcd->handle = response.xrcd_handle;
	return &xrcd->ibv;
}

int mfhca_close_xrcd(struct ibv_xrcd *xrcd)
{
	MFHCA_UNINTERRUPTED();
	struct ib_uverbs_close_xrcd request = { to_xrcd(xrcd)->handle };
	int err = MFHCA_COMMAND(xrcd->context, CLOSE_XRCD,
				.request = PART(request));

	if (!err)
		free(xrcd);
	return err;
}

static int check_opening(struct ibv_context *context,
			 const struct ibv_qp_open_attr *attr)
{
	const __u32 needed = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_TYPE;

	if (!to_context(context)->chip->has_xrc)
		return mfhca_mention(context, EOPNOTSUPP,
				     VERB ": only ConnectX has XRC");
	if (~attr->comp_mask & needed || attr->qp_type != IBV_QPT_XRC_RECV)
		return mfhca_explain(
			context, EINVAL,
			VERB
			": it takes a number, a domain and the type XRC_RECV");
	return FIRST_ERROR(CHECK_BITS(context, attr, comp_mask,
				      needed | IBV_QP_OPEN_ATTR_CONTEXT),
			   CHECK_OBJECT(context, attr, xrcd, true));
}

struct ibv_qp *mfhca_open_qp(struct ibv_context *context,
			     struct ibv_qp_open_attr *attr)
{
	MFHCA_UNINTERRUPTED();
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV,
		.qp_context = attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ?
				      attr->qp_context :
				      NULL,
	};
	struct ib_uverbs_open_qp request = { .qpn = attr->qp_num,
					     .qp_type = init.qp_type };
	struct ib_uverbs_create_qp_resp response = {};
	struct mfhca_qp *qp;
	int err;

	err = check_opening(context, attr);
	if (err)
		return mfhca_refuse(NULL, err);
	qp = mfhca_alloc_qp(context, &init);
	if (!qp)
		return NULL;
	request.user_handle = (uintptr_t)qp;
	request.pd_handle = to_xrcd(attr->xrcd)->handle;
	err = MFHCA_COMMAND(context, OPEN_QP, .request = PART(request),
			    .response = PART(response));
	if (err)
		return mfhca_refuse(qp, err);
	qp->verbs.ibv.handle = response.qp_handle;
	qp->verbs.ibv.qp_num = response.qpn;
	return &qp->verbs.ibv;
}
