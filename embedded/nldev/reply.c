// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Writing messages and their attributes. */
#include <stdlib.h>

#include "internal.h"

/* Returns zeroed room at the end of the reply, or NULL. */
static void *extend(struct nldev_reply *reply, size_t size)
{
	if (!reply->is_cut_short && reply->size + size > reply->room) {
		const size_t room = 2 * (reply->size + size);
		char *bytes = realloc(reply->bytes, room);

		reply->is_cut_short = !bytes;
		if (bytes) {
			reply->bytes = bytes;
			reply->room = room;
		}
	}
	if (reply->is_cut_short)
		return NULL;
	reply->size += size;
	return memset(reply->bytes + reply->size - size, 0, size);
}

void put_payload(struct call *call, const void *bytes, size_t size)
{
	struct nldev_reply *reply = call->reply;
	void *room = extend(reply, NLMSG_ALIGN(size));
	struct nlmsghdr *header;

	if (!room)
		return;
	memcpy(room, bytes, size);
	header = (void *)(reply->bytes + call->message);
	header->nlmsg_len = reply->size - call->message;
}

void begin_message(struct call *call, u16 type, u16 flags)
{
	const struct nlmsghdr header = {
		.nlmsg_type = type,
		.nlmsg_flags = flags,
		.nlmsg_seq = call->request->nlmsg_seq,
		.nlmsg_pid = call->socket->port_id,
	};

	call->message = call->reply->size;
	put_payload(call, &header, sizeof(header));
}

void begin_answer(struct call *call)
{
	u16 type = call->request->nlmsg_type;

	/* Linux gives a port under the command for a device, but in a dump. */
	if (RDMA_NL_GET_OP(type) == RDMA_NLDEV_CMD_PORT_GET && !call->is_dump)
		type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
	begin_message(call, type, call->is_dump ? NLM_F_MULTI : 0);
	if (!call->device)
		return;
	put_u32(call, ATTR(DEV_INDEX), READ_ONCE(call->device->index));
	put_string(call, ATTR(DEV_NAME), call->device->name);
}

void put_attribute(struct call *call, u16 type, const void *bytes, size_t size)
{
	const struct nlattr header = { sizeof(header) + size, type };

	put_payload(call, &header, sizeof(header));
	put_payload(call, bytes, size);
}

void put_u8(struct call *call, u16 type, u8 value)
{
	put_attribute(call, type, &value, sizeof(value));
}

void put_u32(struct call *call, u16 type, u32 value)
{
	put_attribute(call, type, &value, sizeof(value));
}

void put_u64(struct call *call, u16 type, u64 value)
{
	put_attribute(call, type, &value, sizeof(value));
}

void put_string(struct call *call, u16 type, const char *text)
{
	put_attribute(call, type, text, strlen(text) + 1);
}

size_t begin_nest(struct call *call, u16 type)
{
	const size_t nest = call->reply->size;

	put_attribute(call, type, "", 0);
	return nest;
}

void end_nest(struct call *call, size_t nest)
{
	struct nldev_reply *reply = call->reply;

	if (!reply->is_cut_short)
		((struct nlattr *)(reply->bytes + nest))->nla_len =
			reply->size - nest;
}
