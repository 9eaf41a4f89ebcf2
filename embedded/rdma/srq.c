// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Shared receive queues. */
#include "uobject.h"

static void count_uses(struct ib_srq *srq, int change)
{
	atomic_add_return(change, &srq->pd->usecnt);
	if (srq->ext.cq)
		atomic_add_return(change, &srq->ext.cq->usecnt);
}

static int start_srq(struct uverbs_command *command, struct ib_uobject *uobject,
		     struct ib_srq *srq,
		     const struct ib_uverbs_create_xsrq *request)
{
	struct ib_uverbs_create_srq_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	struct ib_srq_init_attr init = {
		.srq_type = request->srq_type,
		.attr = { request->max_wr, request->max_sge,
			  request->srq_limit },
		.event_handler = uobject_event,
		.srq_context = uobject,
	};
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	if (init.srq_type == IB_SRQT_XRC) {
		init.ext.cq = uobject_find(command->file, UOBJECT_CQ,
					   request->cq_handle);
		init.ext.xrc.xrcd =
			xrc_enter_domain(uobject, request->xrcd_handle);
		err = PTR_ERR_OR_ZERO(init.ext.xrc.xrcd) ?:
			      PTR_ERR_OR_ZERO(init.ext.cq);
		if (err)
			return err;
	}
	*srq = (struct ib_srq){
		.device = pd->device,
		.uobject = uobject,
		.pd = pd,
		.srq_type = init.srq_type,
		.ext = init.ext,
		.event_handler = init.event_handler,
		.srq_context = init.srq_context,
	};
	err = pd->device->ops.create_srq(srq, &init, command->udata);
	if (err)
		return err;

	count_uses(srq, 1);
	response->max_wr = init.attr.max_wr;
	response->max_sge = init.attr.max_sge;
	if (init.srq_type == IB_SRQT_XRC)
		response->srqn = srq->ext.xrc.srq_num;
	return 0;
}

static int create_srq(struct uverbs_command *command,
		      const struct ib_uverbs_create_xsrq *request)
{
	struct ib_uverbs_create_srq_resp *response = command->response;
	struct ib_uobject *uobject =
		uobject_new(command->file, UOBJECT_SRQ, request->user_handle);
	struct ib_srq *srq = rdma_zalloc_drv_obj(command->device, ib_srq);
	int err = uobject && srq ? start_srq(command, uobject, srq, request) :
				   -ENOMEM;

	return uobject_finish(uobject, srq, err, &response->srq_handle);
}

int uverbs_create_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_create_srq *from = command->request;
	const struct ib_uverbs_create_xsrq request = { .srq_type =
							       IB_SRQT_BASIC,
						       SAME(user_handle),
						       SAME(pd_handle),
						       SAME(max_wr),
						       SAME(max_sge),
						       SAME(srq_limit) };

	return create_srq(command, &request);
}

int uverbs_create_xsrq(struct uverbs_command *command)
{
	return create_srq(command, command->request);
}

int uverbs_modify_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_modify_srq *request = command->request;
	struct ib_srq *srq =
		uobject_find(command->file, UOBJECT_SRQ, request->srq_handle);
	struct ib_srq_attr attr = { .max_wr = request->max_wr,
				    .srq_limit = request->srq_limit };

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	return srq->device->ops.modify_srq(srq, &attr, request->attr_mask,
					   command->udata);
}

int uverbs_query_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_query_srq *request = command->request;
	struct ib_uverbs_query_srq_resp *response = command->response;
	struct ib_srq *srq =
		uobject_find(command->file, UOBJECT_SRQ, request->srq_handle);
	struct ib_srq_attr attr = {};
	int err = PTR_ERR_OR_ZERO(srq) ?:
					 srq->device->ops.query_srq(srq, &attr);

	response->max_wr = attr.max_wr;
	response->max_sge = attr.max_sge;
	response->srq_limit = attr.srq_limit;
	return err;
}

int uverbs_end_srq(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_srq *srq = uobject->object;
	int err = atomic_read(&srq->usecnt) ?
			  -EBUSY :
			  srq->device->ops.destroy_srq(srq, udata);

	if (err)
		return err;
	count_uses(srq, -1);
	kfree(srq);
	return 0;
}

int uverbs_destroy_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_destroy_srq *request = command->request;
	struct ib_uverbs_destroy_srq_resp *response = command->response;
	struct ib_uobject last = {};
	int err = uobject_destroy(command, UOBJECT_SRQ, request->srq_handle,
				  &last);

	response->events_reported = last.async_events;
	return err;
}
