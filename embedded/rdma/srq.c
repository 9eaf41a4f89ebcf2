// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Shared receive queues. */
#include "uobject.h"

int uverbs_create_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_create_srq *request = command->request;
	struct ib_uverbs_create_srq_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	struct ib_uobject *uobject =
		uobject_new(command->file, UOBJECT_SRQ, request->user_handle);
	struct ib_srq *srq = rdma_zalloc_drv_obj(command->device, ib_srq);
	struct ib_srq_init_attr init = {
		.srq_type = IB_SRQT_BASIC,
		.attr = { request->max_wr, request->max_sge,
			  request->srq_limit },
		.event_handler = uobject_event,
		.srq_context = uobject,
	};
	int err = pd ? -ENOMEM : -EINVAL;

	if (pd && uobject && srq) {
		*srq = (struct ib_srq){
			.device = pd->device,
			.uobject = uobject,
			.pd = pd,
			.srq_type = init.srq_type,
			.event_handler = init.event_handler,
			.srq_context = init.srq_context,
		};
		err = pd->device->ops.create_srq(srq, &init, command->udata);
	}
	if (!err) {
		atomic_inc(&pd->usecnt);
		response->max_wr = init.attr.max_wr;
		response->max_sge = init.attr.max_sge;
	}
	return uobject_finish(uobject, srq, err, &response->srq_handle);
}

int uverbs_modify_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_modify_srq *request = command->request;
	struct ib_srq *srq =
		uobject_find(command->file, UOBJECT_SRQ, request->srq_handle);
	struct ib_srq_attr attr = { .max_wr = request->max_wr,
				    .srq_limit = request->srq_limit };

	return srq ? srq->device->ops.modify_srq(srq, &attr, request->attr_mask,
						 command->udata) :
		     -EINVAL;
}

int uverbs_query_srq(struct uverbs_command *command)
{
	const struct ib_uverbs_query_srq *request = command->request;
	struct ib_uverbs_query_srq_resp *response = command->response;
	struct ib_srq *srq =
		uobject_find(command->file, UOBJECT_SRQ, request->srq_handle);
	struct ib_srq_attr attr = {};
	int err = srq ? srq->device->ops.query_srq(srq, &attr) : -EINVAL;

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
	atomic_dec(&srq->pd->usecnt);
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
