// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion queues and their channels. */
#include "card/channel.h"
#include "uobject.h"

#define RECORD_SIZE sizeof(struct ib_uverbs_comp_event_desc)

int uverbs_create_comp_channel(struct uverbs_command *command)
{
	const int error = caller_injected_error("ibv_create_comp_channel");
	struct event_file *channel;

	if (error)
		return -error;
	channel = event_file_create(RECORD_SIZE, command->device,
				    &command->call->fd);
	if (!channel)
		return -errno;
	/* The program's descriptor keeps it alive. */
	event_file_put(channel);
	return 0;
}

static void completion_event(struct ib_cq *cq, void *context)
{
	struct ib_uobject *uobject = context;
	struct ib_uverbs_comp_event_desc record = { uobject->user_handle };
	struct card *card = embedded_card(cq->device);
	const u32 event = card_unwritten_event(card, embedded_cqn(cq));

	if (uobject->channel && event_file_send(uobject->channel, &record,
						&uobject->completion_events))
		card_event_written(card, embedded_cqn(cq), event);
}

static void join_channel(struct ib_cq *cq, u64 inode)
{
	struct ib_uobject *uobject = cq->uobject;
	int short_cut;

	event_file_add_cq(uobject->channel);
	short_cut = event_file_short_cut(uobject->channel, cq->device);
	if (short_cut)
		card_attach_cq(embedded_card(cq->device), embedded_cqn(cq),
			       short_cut, inode, uobject->user_handle);
}

static int start_cq(struct uverbs_command *command, struct ib_uobject *uobject,
		    struct ib_cq *cq,
		    const struct ib_uverbs_ex_create_cq *request)
{
	struct ib_cq_init_attr attr = {
		.cqe = request->cqe,
		.comp_vector = request->comp_vector,
		.flags = request->flags,
	};
	int err;

	if (request->comp_channel >= 0) {
		uobject->channel = event_file_find(command->call->named.inode,
						   RECORD_SIZE);
		if (!uobject->channel)
			return refuse(
				EBADF,
				"ibv_create_cq: descriptor %d is not a completion channel",
				request->comp_channel);
	}
	cq->device = command->device;
	cq->uobject = uobject;
	cq->cq_context = uobject;
	cq->comp_handler = completion_event;
	cq->event_handler = uobject_event;
	err = cq->device->ops.create_cq(cq, &attr, &command->attrs);
	if (!err && uobject->channel)
		join_channel(cq, command->call->named.inode);
	return err;
}

static int create_cq(struct uverbs_command *command,
		     const struct ib_uverbs_ex_create_cq *request)
{
	struct ib_uverbs_create_cq_resp *response = command->response;
	struct ib_uobject *uobject =
		uobject_new(command->file, UOBJECT_CQ, request->user_handle);
	struct ib_cq *cq = rdma_zalloc_drv_obj(command->device, ib_cq);
	int err = uobject && cq ? start_cq(command, uobject, cq, request) :
				  -ENOMEM;

	if (!err)
		response->cqe = cq->cqe;
	return uobject_finish(uobject, cq, err, &response->cq_handle);
}

int uverbs_create_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_create_cq *from = command->request;
	const struct ib_uverbs_ex_create_cq request = { SAME(user_handle),
							SAME(cqe),
							SAME(comp_vector),
							SAME(comp_channel) };

	return create_cq(command, &request);
}

int uverbs_ex_create_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_create_cq *request = command->request;
	struct ib_uverbs_ex_create_cq_resp *response = command->response;

	if (request->comp_mask || request->reserved)
		return -EINVAL;
	response->response_length = command->response_length;
	return create_cq(command, request);
}

int uverbs_ex_modify_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_modify_cq *request = command->request;
	struct ib_cq *cq =
		uobject_find(command->file, UOBJECT_CQ, request->cq_handle);

	if (!command->device->ops.modify_cq)
		return decline(EOPNOTSUPP, "ibv_modify_cq needs ConnectX");
	if (request->attr_mask != IB_CQ_MODERATE)
		return refuse(
			request->attr_mask ? EOPNOTSUPP : EINVAL,
			"ibv_modify_cq: attr_mask is %#x, not IBV_CQ_ATTR_MODERATE",
			request->attr_mask);
	if (request->reserved)
		return -EINVAL;
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	return cq->device->ops.modify_cq(cq, request->attr.cq_count,
					 request->attr.cq_period);
}

int uverbs_resize_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_resize_cq *request = command->request;
	struct ib_uverbs_resize_cq_resp *response = command->response;
	struct ib_cq *cq =
		uobject_find(command->file, UOBJECT_CQ, request->cq_handle);
	int err;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	err = cq->device->ops.resize_cq(cq, request->cqe, command->udata);
	if (!err)
		response->cqe = cq->cqe;
	return err;
}

/* The driver never fails a destroy. */
static void end_with_channel(struct ib_cq *cq, struct ib_udata *udata)
{
	struct ib_uobject *uobject = cq->uobject;
	struct event_file *channel = uobject->channel;
	struct card *card = embedded_card(cq->device);
	const int short_cut = event_file_short_cut(channel, cq->device);
	const u32 written = short_cut ? card_detach_cq(card, embedded_cqn(cq)) :
					0;

	WARN_ON(cq->device->ops.destroy_cq(cq, udata));
	uobject->completion_events =
		event_file_forget(channel, uobject->user_handle,
				  uobject->completion_events + written);
	if (short_cut)
		card_reopen_channel(card, short_cut);
	event_file_remove_cq(channel);
}

int uverbs_end_cq(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_cq *cq = uobject->object;
	int err = 0;

	if (atomic_read(&cq->usecnt))
		return -EBUSY;
	if (uobject->channel)
		end_with_channel(cq, udata);
	else
		err = cq->device->ops.destroy_cq(cq, udata);
	if (!err)
		kfree(cq);
	return err;
}

int uverbs_destroy_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_destroy_cq *request = command->request;
	struct ib_uverbs_destroy_cq_resp *response = command->response;
	struct ib_uobject last = {};
	int err =
		uobject_destroy(command, UOBJECT_CQ, request->cq_handle, &last);

	response->comp_events_reported = last.completion_events;
	response->async_events_reported = last.async_events;
	return err;
}
