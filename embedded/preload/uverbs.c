// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Commands written to a uverbs device. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>

#include "preload.h"

#define EXTENDED(command) \
	(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)

static void note_range(struct message *message, __u64 start, __u64 length)
{
	/* The daemon knows about rings. */
	if (start - (unsigned long)session.bus.header >= BUS_MEMORY_SIZE)
		message->extras.protection = range_protection(start, length);
}

/*
 * Adds what only this process can find out about a command's arguments. Returns
 * a descriptor that must go with it, or -1.
 */
static int add_extras(struct message *message)
{
	const struct ib_uverbs_cmd_hdr *header = (void *)message->payload;
	const union {
		struct ib_uverbs_reg_mr region;
		struct ib_uverbs_rereg_mr change;
		struct ib_uverbs_create_cq cq;
		struct ib_uverbs_open_xrcd domain;
	} *plain = (void *)(header + 1);
	const struct ib_uverbs_ex_create_cq *extended_cq =
		(void *)plain + sizeof(struct ib_uverbs_ex_cmd_hdr);

	switch (header->command) {
	case IB_USER_VERBS_CMD_REG_MR:
		note_range(message, plain->region.start, plain->region.length);
		break;
	case IB_USER_VERBS_CMD_REREG_MR:
		note_range(message, plain->change.start, plain->change.length);
		break;
	case IB_USER_VERBS_CMD_CREATE_CQ:
		name_descriptor(message, plain->cq.comp_channel);
		break;
	case EXTENDED(CREATE_CQ):
		name_descriptor(message, extended_cq->comp_channel);
		break;
	case IB_USER_VERBS_CMD_OPEN_XRCD:
		if (name_descriptor(message, plain->domain.fd))
			return plain->domain.fd;
		break;
	}
	return -1;
}

int uverbs_command(struct message *message)
{
	/* If there is a response, its address follows the header. */
	void *response = (void *)(unsigned long)message->payload[1];
	int fd, error = session_call(message, add_extras(message), &fd);

	if (error || !message->size)
		return error;
	if (!response) {
		if (fd >= 0)
			close(fd);
		return EFAULT;
	}
	if (fd >= 0)
		memcpy(message->payload, &fd, sizeof(fd));
	memcpy(response, message->payload, message->size);
	return 0;
}
