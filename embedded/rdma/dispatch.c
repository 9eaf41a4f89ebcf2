// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From the bytes of a write(), or of an ioctl's command, to a handler. */
#include "uobject.h"

#define WORD	      4
#define EXTENDED_WORD 8

struct command_shape {
	uverbs_handler *handler;
	size_t request_size;
	size_t response_size;
	/* The structures of extended commands grow, and may come shorter. */
	size_t least_request, least_response;
};

/* Their handlers see whole structures, padded with zeros. */
struct extended_room {
	union {
		struct ib_uverbs_ex_query_device query_device;
		struct ib_uverbs_ex_create_cq create_cq;
		struct ib_uverbs_ex_modify_cq modify_cq;
		struct ib_uverbs_ex_create_qp create_qp;
	} request;
	union {
		struct ib_uverbs_ex_query_device_resp query_device;
		struct ib_uverbs_ex_create_cq_resp create_cq;
		struct ib_uverbs_ex_create_qp_resp create_qp;
	} response;
};

#define SHAPE(NAME, name, response)                                        \
	[IB_USER_VERBS_CMD_##                                              \
		NAME] = { .handler = uverbs_##name,                        \
			  .request_size = sizeof(struct ib_uverbs_##name), \
			  .response_size = (response) }
#define ONE_WAY(NAME, name) SHAPE(NAME, name, 0)
#define ANSWERED_AS(NAME, name, other) \
	SHAPE(NAME, name, sizeof(struct ib_uverbs_##other##_resp))
#define TWO_WAY(NAME, name) ANSWERED_AS(NAME, name, name)
#define EXTENDED(NAME, name, last_needed)                             \
	[IB_USER_VERBS_EX_CMD_##NAME] = {                             \
		uverbs_ex_##name, sizeof(struct ib_uverbs_ex_##name), \
		sizeof(struct ib_uverbs_ex_##name##_resp),            \
		offsetofend(struct ib_uverbs_ex_##name, last_needed), \
		offsetofend(struct ib_uverbs_ex_##name##_resp,        \
			    response_length)                          \
	}

static const struct command_shape shapes[] = {
	TWO_WAY(GET_CONTEXT, get_context),
	TWO_WAY(QUERY_DEVICE, query_device),
	TWO_WAY(QUERY_PORT, query_port),
	TWO_WAY(ALLOC_PD, alloc_pd),
	ONE_WAY(DEALLOC_PD, dealloc_pd),
	TWO_WAY(REG_MR, reg_mr),
	TWO_WAY(REREG_MR, rereg_mr),
	ONE_WAY(DEREG_MR, dereg_mr),
	TWO_WAY(ALLOC_MW, alloc_mw),
	ONE_WAY(DEALLOC_MW, dealloc_mw),
	TWO_WAY(CREATE_AH, create_ah),
	ONE_WAY(DESTROY_AH, destroy_ah),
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
	TWO_WAY(OPEN_XRCD, open_xrcd),
	ONE_WAY(CLOSE_XRCD, close_xrcd),
	ANSWERED_AS(CREATE_XSRQ, create_xsrq, create_srq),
	ANSWERED_AS(OPEN_QP, open_qp, create_qp),
};

static const struct command_shape extended_shapes[] = {
	EXTENDED(QUERY_DEVICE, query_device, reserved),
	EXTENDED(CREATE_CQ, create_cq, reserved),
	EXTENDED(CREATE_QP, create_qp, comp_mask),
	[IB_USER_VERBS_EX_CMD_MODIFY_CQ] = {
		.handler = uverbs_ex_modify_cq,
		.request_size = sizeof(struct ib_uverbs_ex_modify_cq),
		.least_request = sizeof(struct ib_uverbs_ex_modify_cq),
	},
};

#define METHOD(NAME, name, request, response)          \
	[METHOD_##NAME] = { .handler = uverbs_##name,  \
			    .request_size = (request), \
			    .response_size = sizeof(response) }

static const struct command_shape method_shapes[] = {
	METHOD(OPEN_CONTEXT, open_context, 0,
	       struct ib_uverbs_get_context_resp),
	METHOD(OPEN_ASYNC, open_async, 0, int),
	METHOD(QUERY_GID, query_gid, sizeof(struct query_gid_request),
	       struct query_gid_response),
	METHOD(QUERY_MR, query_mr, sizeof(struct ib_uverbs_dereg_mr),
	       struct query_mr_response),
	METHOD(ADVISE_MR, advise_mr, sizeof(struct advise_mr_request),
	       struct advise_mr_response),
};

static bool destroys(uverbs_handler *handler)
{
	return handler == uverbs_dealloc_pd || handler == uverbs_close_xrcd ||
	       handler == uverbs_dereg_mr || handler == uverbs_dealloc_mw ||
	       handler == uverbs_destroy_ah || handler == uverbs_destroy_cq ||
	       handler == uverbs_destroy_srq || handler == uverbs_destroy_qp;
}

static int run(struct uverbs_command *command,
	       const struct command_shape *shape)
{
	const struct uverbs_call *call = command->call;

	if (!command->file->context && shape->handler != uverbs_get_context &&
	    shape->handler != uverbs_open_context)
		return -EINVAL;
	if (destroys(shape->handler))
		return shape->handler(command);
	if (command->file->is_disassociated)
		return -EIO;
	/* Nobody would learn the handle of a new object. */
	if (call->response_size && call->is_response_unwritable)
		return -EFAULT;
	return shape->handler(command);
}

static int run_plain(struct uverbs_command *command,
		     const struct command_shape *shape)
{
	struct uverbs_call *call = command->call;
	const struct ib_uverbs_cmd_hdr *header = call->request;
	size_t asked = shape->response_size ? header->out_words * WORD : 0;
	size_t given = call->request_size - sizeof(*header);

	if ((size_t)header->in_words * WORD != call->request_size ||
	    asked > call->response_size)
		return -EINVAL;
	if (given < shape->request_size || asked < shape->response_size)
		return -ENOSPC;

	call->response_size = asked;
	command->request = header + 1;
	command->response = call->response;
	*command->udata = (struct ib_udata){
		.inbuf = command->request + shape->request_size,
		.inlen = given - shape->request_size,
		.outbuf = command->response + shape->response_size,
		.outlen = asked - shape->response_size,
	};
	return run(command, shape);
}

/* The driver's parts, whose sizes are in the udata, follow the core's. */
static int run_parts(struct uverbs_command *command,
		     const struct command_shape *shape, const u8 *body,
		     size_t given, size_t asked)
{
	const bool may_be_short = shape->least_request;
	struct uverbs_call *call = command->call;
	struct ib_udata *udata = command->udata;
	struct extended_room room;
	int err;

	if (given < (may_be_short ? shape->least_request :
				    shape->request_size) ||
	    asked < (may_be_short ? shape->least_response :
				    shape->response_size))
		return -ENOSPC;
	/* A newer caller may ask for nothing in the members that it adds. */
	for (size_t i = shape->request_size; i < given; i++)
		if (body[i])
			return -EOPNOTSUPP;

	call->response_size = asked + udata->outlen;
	udata->inbuf = body + given;
	udata->outbuf = call->response + asked;
	command->request = body;
	command->response = call->response;
	if (!may_be_short)
		return run(command, shape);

	memset(&room, 0, sizeof(room));
	command->request =
		memcpy(&room.request, body, min(given, shape->request_size));
	command->response = &room.response;
	command->response_length = min(asked, shape->response_size);
	err = run(command, shape);
	memcpy(call->response, &room.response, command->response_length);
	command->request = command->response = NULL;
	return err;
}

static int run_extended(struct uverbs_command *command,
			const struct command_shape *shape)
{
	struct uverbs_call *call = command->call;
	const struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr more;
		u8 body[];
	} *written = call->request;
	struct ib_udata *udata = command->udata;
	size_t given, asked;

	if (call->request_size < sizeof(*written))
		return -EINVAL;
	given = written->header.in_words * EXTENDED_WORD;
	asked = written->header.out_words * EXTENDED_WORD;
	udata->inlen = written->more.provider_in_words * EXTENDED_WORD;
	udata->outlen = written->more.provider_out_words * EXTENDED_WORD;
	if (sizeof(*written) + given + udata->inlen != call->request_size ||
	    asked + udata->outlen > call->response_size ||
	    !written->more.response != !(asked + udata->outlen) ||
	    written->more.cmd_hdr_reserved)
		return -EINVAL;
	return run_parts(command, shape, written->body, given, asked);
}

static int run_invocation(struct uverbs_command *command,
			  const struct command_shape *shape, u32 number)
{
	const struct uverbs_call *call = command->call;
	const struct invocation *sizes = &call->invocation;
	const size_t start = invocation_header_size(number);

	if (start + sizes->request + sizes->driver_request !=
		    call->request_size ||
	    (size_t)sizes->response + sizes->driver_response >
		    call->response_size)
		return -EINVAL;
	command->udata->inlen = sizes->driver_request;
	command->udata->outlen = sizes->driver_response;
	return run_parts(command, shape, call->request + start, sizes->request,
			 sizes->response);
}

#define SHAPE_IN(table, index) \
	((index) < ARRAY_SIZE(table) ? &(table)[index] : NULL)

static const struct command_shape *find_shape(u32 number, bool is_by_ioctl)
{
	if (number & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return SHAPE_IN(extended_shapes,
				number ^ IB_USER_VERBS_CMD_FLAG_EXTENDED);
	if (is_by_ioctl && number & METHOD_FLAG)
		return SHAPE_IN(method_shapes, number ^ METHOD_FLAG);
	return SHAPE_IN(shapes, number);
}

int uverbs_write(struct uverbs_file *file, struct uverbs_call *call)
{
	const struct ib_uverbs_cmd_hdr *header = call->request;
	struct uverbs_command command = {
		.file = file,
		.device = file->device,
		.call = call,
		.attrs.context = file->context,
		.udata = &command.attrs.driver_udata,
	};
	const struct command_shape *shape;

	call->fd = -1;
	if (call->request_size < sizeof(*header))
		return -EINVAL;
	shape = find_shape(header->command, call->invocation.is_given);
	if (!shape || !shape->handler)
		return -EOPNOTSUPP;
	if (call->invocation.is_given)
		return run_invocation(&command, shape, header->command);
	return header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED ?
		       run_extended(&command, shape) :
		       run_plain(&command, shape);
}
