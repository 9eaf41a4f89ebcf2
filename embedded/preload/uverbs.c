// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Commands to a uverbs device, written or by ioctl. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>

#include "ioctl/ioctl.h"
#include "maps.h"
#include "memory/registration.h"
#include "preload.h"

#define EXTENDED(command) \
	(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)

static int note_range(struct message *message, __u64 start, __u64 length,
		      __u64 iova, __u32 access, struct piece **pin)
{
	int fd = -1;

	message->extras.is_on_demand = access & IB_UVERBS_ACCESS_ON_DEMAND;
	if (message->extras.is_on_demand) {
		note_on_demand_region();
		return open_maps();
	}
	/* The daemon knows about rings. An empty MR pins its page too. */
	if (!session.sw ||
	    start - (unsigned long)session.bus.header >= BUS_MEMORY_SIZE)
		*pin = pin_offer(start, length ?: 1, iova, &message->extras,
				 &fd);
	return fd;
}

/* Closing a duplicate would drop the program's locks on the file. */
static int open_path_of(int fd)
{
	char path[sizeof("/proc/thread-self/fd/") + 10];

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	return open(path, O_PATH | O_CLOEXEC);
}

/*
 * Adds what only this process can find out about a command's arguments. Returns
 * a new descriptor that must go with it, or -1.
 */
static int add_extras(struct message *message, struct piece **pin)
{
	const struct ib_uverbs_cmd_hdr *header = (void *)message->payload;
	const union {
		struct ib_uverbs_reg_mr mr;
		struct ib_uverbs_rereg_mr change;
		struct ib_uverbs_create_cq cq;
		struct ib_uverbs_open_xrcd domain;
	} *plain = (void *)(header + 1);
	const struct ib_uverbs_ex_create_cq *extended_cq =
		(void *)plain + sizeof(struct ib_uverbs_ex_cmd_hdr);

	switch (header->command) {
	case IB_USER_VERBS_CMD_REG_MR:
		return note_range(message, plain->mr.start, plain->mr.length,
				  plain->mr.hca_va, plain->mr.access_flags,
				  pin);
	case IB_USER_VERBS_CMD_REREG_MR:
		return note_range(message, plain->change.start,
				  plain->change.length, plain->change.hca_va,
				  plain->change.access_flags, pin);
	case IB_USER_VERBS_CMD_CREATE_CQ:
		name_descriptor(message, plain->cq.comp_channel);
		break;
	case EXTENDED(CREATE_CQ):
		name_descriptor(message, extended_cq->comp_channel);
		break;
	case IB_USER_VERBS_CMD_OPEN_XRCD:
		if (name_descriptor(message, plain->domain.fd))
			return open_path_of(plain->domain.fd);
		break;
	}
	return -1;
}

static __u32 lkey_in_response(const struct message *message, __u32 command)
{
	const union {
		struct ib_uverbs_reg_mr_resp mr;
		struct ib_uverbs_rereg_mr_resp change;
	} *response = (void *)message->payload;

	return command == IB_USER_VERBS_CMD_REG_MR ? response->mr.lkey :
						     response->change.lkey;
}

/* Leaves the response in the payload, with any new descriptor first. */
static int send_command(struct message *message, unsigned int card)
{
	const __u32 command =
		((struct ib_uverbs_cmd_hdr *)message->payload)->command;
	struct piece *pin = NULL;
	int given = add_extras(message, &pin), fd, error;

	add_credentials(&message->extras);
	error = session_call(message, given, &fd);
	if (given >= 0)
		close(given);
	if (pin)
		pin_settle(pin, card, lkey_in_response(message, command));
	pins_collect();
	if (error || fd < 0)
		return error;
	memcpy(message->payload, &fd, sizeof(fd));
	expect_events(fd);
	if (command == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL)
		track_channel(card, fd);
	return 0;
}

static size_t response_room(const struct ib_uverbs_cmd_hdr *header)
{
	const struct ib_uverbs_ex_cmd_hdr *more = (void *)(header + 1);

	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return (header->out_words + more->provider_out_words) *
		       sizeof(__u64);
	return header->out_words * sizeof(__u32);
}

int uverbs_command(struct message *message, unsigned int card)
{
	/* If there is a response, its address follows the header. */
	void *response = (void *)(unsigned long)message->payload[1];
	const size_t room = response_room((void *)message->payload);
	const bool is_unwritable = room && !can_access(response, room, true);
	int error;

	message->extras.is_response_unwritable = is_unwritable;
	error = send_command(message, card);
	if (error || !message->size)
		return error;
	/* A destroy is carried out all the same, as on Linux. */
	if (is_unwritable)
		return EFAULT;
	memcpy(response, message->payload, message->size);
	return 0;
}

static int send_for_ioctl(const struct ioctl_file *file,
			  struct message *message)
{
	message->file = file->id;
	return send_command(message, file->card);
}

/* libibverbs makes this call itself, past the provider. */
static int check_fault_rules(const struct ib_uverbs_ioctl_hdr *header)
{
	if (!session.sw || !card_may_have_rules(session.sw) ||
	    !can_access(header, sizeof(*header), false) ||
	    header->object_id != UVERBS_OBJECT_DEVICE ||
	    header->method_id != UVERBS_METHOD_QUERY_GID_ENTRY)
		return 0;
	return injected_error("ibv_query_gid", 0);
}

int uverbs_ioctl(int fd, void *header)
{
	struct ioctl_file file = { .send = send_for_ioctl,
				   .can_access = can_access };
	const int saved_errno = errno, node = device_identify(fd, &file.id);
	int error;

	if (node < 0 || node >= CARD_MAX_CARDS)
		return REAL(ioctl)(fd, RDMA_VERBS_IOCTL, header);
	file.card = node;
	hold_interruptions();
	error = check_fault_rules(header) ?: ioctl_run(&file, header);
	allow_interruptions();
	errno = error ?: saved_errno;
	return error ? -1 : 0;
}
