// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From the bytes of a write() to a handler. */
#include "uobject.h"

#define WORD 4

struct command_shape {
	uverbs_handler *handler;
	size_t request_size;
	size_t response_size;
};

#define ONE_WAY(NAME, name)   \
	[IB_USER_VERBS_CMD_## \
		NAME] = { uverbs_##name, sizeof(struct ib_uverbs_##name), 0 }
#define TWO_WAY(NAME, name)                                               \
	[IB_USER_VERBS_CMD_##                                             \
		NAME] = { uverbs_##name, sizeof(struct ib_uverbs_##name), \
			  sizeof(struct ib_uverbs_##name##_resp) }

static const struct command_shape shapes[] = {
	TWO_WAY(GET_CONTEXT, get_context),
	TWO_WAY(QUERY_DEVICE, query_device),
	TWO_WAY(QUERY_PORT, query_port),
	TWO_WAY(ALLOC_PD, alloc_pd),
	ONE_WAY(DEALLOC_PD, dealloc_pd),
	TWO_WAY(REG_MR, reg_mr),
	ONE_WAY(DEREG_MR, dereg_mr),
	TWO_WAY(CREATE_COMP_CHANNEL, create_comp_channel),
	TWO_WAY(CREATE_CQ, create_cq),
	TWO_WAY(RESIZE_CQ, resize_cq),
	TWO_WAY(DESTROY_CQ, destroy_cq),
	TWO_WAY(CREATE_SRQ, create_srq),
	ONE_WAY(MODIFY_SRQ, modify_srq),
	TWO_WAY(QUERY_SRQ, query_srq),
	TWO_WAY(DESTROY_SRQ, destroy_srq),
	TWO_WAY(CREATE_QP, create_qp),
	ONE_WAY(MODIFY_QP, modify_qp),
	TWO_WAY(QUERY_QP, query_qp),
	TWO_WAY(DESTROY_QP, destroy_qp),
	ONE_WAY(ATTACH_MCAST, attach_mcast),
	ONE_WAY(DETACH_MCAST, detach_mcast),
};

int uverbs_write(struct uverbs_file *file, struct uverbs_call *call)
{
	const struct ib_uverbs_cmd_hdr *header = call->request;
	struct uverbs_command command = {
		.file = file,
		.device = file->device,
		.call = call,
		.request = header + 1,
		.response = call->response,
		.attrs.context = file->context,
		.udata = &command.attrs.driver_udata,
	};
	const struct command_shape *shape;
	size_t asked;

	call->fd = -1;
	if (call->request_size < sizeof(*header))
		return -EINVAL;
	if (header->command >= ARRAY_SIZE(shapes) ||
	    !shapes[header->command].handler)
		return -EOPNOTSUPP;
	shape = &shapes[header->command];
	asked = shape->response_size ? header->out_words * WORD : 0;
	if ((size_t)header->in_words * WORD != call->request_size ||
	    asked > call->response_size)
		return -EINVAL;
	if (call->request_size - sizeof(*header) < shape->request_size ||
	    asked < shape->response_size)
		return -ENOSPC;
	if (!file->context && header->command != IB_USER_VERBS_CMD_GET_CONTEXT)
		return -EINVAL;

	call->response_size = asked;
	*command.udata = (struct ib_udata){
		.inbuf = command.request + shape->request_size,
		.inlen = call->request_size - sizeof(*header) -
			 shape->request_size,
		.outbuf = command.response + shape->response_size,
		.outlen = asked - shape->response_size,
	};
	return shape->handler(&command);
}
