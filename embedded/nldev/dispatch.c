// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a datagram to its messages' handlers, and their acknowledgements. */
#include "internal.h"

#define CMD(name) RDMA_NLDEV_CMD_##name

static const struct command {
	nldev_handler *handler;
	bool can_dump;
	/* It would change a device, or read its raw contexts. */
	bool is_privileged;
} commands[COMMANDS] = {
	[CMD(GET)] = { nldev_get_device, .can_dump = true },
	[CMD(PORT_GET)] = { nldev_get_port, .can_dump = true },
	[CMD(GET_CHARDEV)] = { .handler = nldev_get_chardev },
	[CMD(SYS_GET)] = { .handler = nldev_get_system },
	[CMD(RES_GET)] = { nldev_get_summary, .can_dump = true },
	[CMD(RES_QP_GET)] = { nldev_get_qp, .can_dump = true },
	[CMD(RES_CM_ID_GET)] = { nldev_get_cm_id, .can_dump = true },
	[CMD(RES_CQ_GET)] = { nldev_get_cq, .can_dump = true },
	[CMD(RES_MR_GET)] = { nldev_get_mr, .can_dump = true },
	[CMD(RES_PD_GET)] = { nldev_get_pd, .can_dump = true },
	[CMD(RES_CTX_GET)] = { nldev_get_ctx, .can_dump = true },
	[CMD(RES_SRQ_GET)] = { nldev_get_srq, .can_dump = true },
	[CMD(STAT_GET)] = { nldev_get_statistics, .can_dump = true },
	[CMD_STAT_GET_STATUS] = { .handler = nldev_get_counter_status },
	[CMD(SET)] = { .is_privileged = true },
	[CMD(NEWLINK)] = { .is_privileged = true },
	[CMD(DELLINK)] = { .is_privileged = true },
	[CMD(SYS_SET)] = { .is_privileged = true },
	[CMD(STAT_SET)] = { .is_privileged = true },
	[CMD(STAT_DEL)] = { .is_privileged = true },
	[CMD(RES_QP_GET_RAW)] = { .is_privileged = true },
	[CMD(RES_CQ_GET_RAW)] = { .is_privileged = true },
	[CMD(RES_MR_GET_RAW)] = { .is_privileged = true },
	[CMD_RES_SRQ_GET_RAW] = { .is_privileged = true },
	[CMD_NEWDEV] = { .is_privileged = true },
	[CMD_DELDEV] = { .is_privileged = true },
};

/* Takes back what a handler that fails has written. */
static int run(struct call *call, nldev_handler *handler)
{
	const size_t size = call->reply->size;
	int err = parse_attributes(call);

	/* Only one of Linux's handlers passes the parser's own error on. */
	if (err && handler != nldev_get_system)
		err = -EINVAL;
	/* Its dumps of all devices do not look at the attributes. */
	if (call->is_dump &&
	    (handler == nldev_get_device || handler == nldev_get_summary))
		err = 0;
	err = err ?: handler(call);
	if (err)
		call->reply->size = size;
	return err;
}

static void acknowledge(struct call *call, int err)
{
	const struct nlmsghdr *request = call->request;

	if (!err && !(request->nlmsg_flags & NLM_F_ACK))
		return;
	begin_message(call, NLMSG_ERROR, err ? 0 : NLM_F_CAPPED);
	put_payload(call, &err, sizeof(err));
	put_payload(call, request, err ? request->nlmsg_len : sizeof(*request));
}

/* One that is unknown has no handler. */
static const struct command *command_of(u16 type)
{
	const unsigned int op = RDMA_NL_GET_OP(type);
	const bool is_known = RDMA_NL_GET_CLIENT(type) == RDMA_NL_NLDEV &&
			      op < COMMANDS;

	return &commands[is_known ? op : CMD(UNSPEC)];
}

static void answer(struct call *call)
{
	const struct nlmsghdr *request = call->request;
	const struct command *command = command_of(request->nlmsg_type);
	int err;

	call->is_dump = request->nlmsg_flags & NLM_F_DUMP;
	if (!(request->nlmsg_flags & NLM_F_REQUEST) ||
	    request->nlmsg_type < NLMSG_MIN_TYPE) {
		acknowledge(call, 0);
	} else if (command->is_privileged) {
		acknowledge(call,
			    call->socket->is_admin ? -EOPNOTSUPP : -EPERM);
	} else if (!command->handler || (call->is_dump && !command->can_dump)) {
		acknowledge(call, -EINVAL);
	} else if (call->is_dump) {
		err = run(call, command->handler);
		begin_message(call, NLMSG_DONE, NLM_F_MULTI);
		put_payload(call, &err, sizeof(err));
	} else {
		acknowledge(call, run(call, command->handler));
	}
}

/* A message whose length does not fit ends the datagram, and gets no answer. */
void nldev_receive(const struct nldev_socket *socket, const void *datagram,
		   size_t size, struct nldev_reply *reply)
{
	for (size_t at = 0; at + NLMSG_HDRLEN <= size;) {
		const struct nlmsghdr *request = datagram + at;

		if (request->nlmsg_len < NLMSG_HDRLEN ||
		    request->nlmsg_len > size - at)
			return;
		answer(&(struct call){
			.socket = socket, .request = request, .reply = reply });
		at += NLMSG_ALIGN(request->nlmsg_len);
	}
}
