// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Commands to the kernel's uverbs. libibverbs has functions for these, but
 * their signatures change between releases without notice.
 */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "command.h"

/* Room for the longest request or response: EX_QUERY_DEVICE's. */
#define MAX_MESSAGE 512
/* An ioctl has five attributes at most. */
#define IOCTL_WORDS                            \
	((sizeof(struct ib_uverbs_ioctl_hdr) + \
	  5 * sizeof(struct ib_uverbs_attr)) / \
	 sizeof(__u64))
/* Another thread that is about to acknowledge an event takes less. */
#define LONG_WAIT_SECONDS 2

static void add_attribute(struct ib_uverbs_ioctl_hdr *header, __u16 id,
			  struct mfhca_part part, bool input)
{
	struct ib_uverbs_attr attribute = {
		.attr_id = id,
		.len = part.size,
		.flags = UVERBS_ATTR_F_MANDATORY,
	};

	if (!part.size)
		return;
	if (input && part.size <= sizeof(attribute.data))
		memcpy(&attribute.data, part.data, part.size);
	else
		attribute.data = (uintptr_t)part.data;
	header->attrs[header->num_attrs++] = attribute;
	header->length += sizeof(attribute);
}

static struct ib_uverbs_ioctl_hdr *begin_ioctl(__u64 room[IOCTL_WORDS],
					       struct ibv_context *context,
					       __u16 object, __u16 method)
{
	struct ib_uverbs_ioctl_hdr *header = (void *)room;

	*header = (struct ib_uverbs_ioctl_hdr){
		.length = sizeof(*header),
		.object_id = object,
		.method_id = method,
		.driver_id = mfhca_driver_id(abi_version(context->device)),
	};
	return header;
}

int mfhca_send_advice(struct ibv_pd *pd, __u64 advice, __u32 flags,
		      struct mfhca_part sges)
{
	__u64 room[IOCTL_WORDS];
	struct ib_uverbs_ioctl_hdr *header = begin_ioctl(
		room, pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR);

	/* A handle is an attribute of no length. */
	header->attrs[header->num_attrs++] = (struct ib_uverbs_attr){
		.attr_id = UVERBS_ATTR_ADVISE_MR_PD_HANDLE,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = pd->handle,
	};
	header->length += sizeof(*header->attrs);
	add_attribute(header, UVERBS_ATTR_ADVISE_MR_ADVICE, PART(advice), true);
	add_attribute(header, UVERBS_ATTR_ADVISE_MR_FLAGS, PART(flags), true);
	add_attribute(header, UVERBS_ATTR_ADVISE_MR_SGE_LIST, sges, true);
	return ioctl(pd->context->cmd_fd, RDMA_VERBS_IOCTL, header) ? errno : 0;
}

static int send_ioctl(struct ibv_context *context, __u64 number,
		      const struct mfhca_command *command)
{
	__u64 room[IOCTL_WORDS];
	struct ib_uverbs_ioctl_hdr *header =
		begin_ioctl(room, context, UVERBS_OBJECT_DEVICE,
			    UVERBS_METHOD_INVOKE_WRITE);

	add_attribute(header, UVERBS_ATTR_WRITE_CMD, PART(number), true);
	add_attribute(header, UVERBS_ATTR_CORE_IN, command->request, true);
	add_attribute(header, UVERBS_ATTR_UHW_IN, command->driver_request,
		      true);
	add_attribute(header, UVERBS_ATTR_CORE_OUT, command->response, false);
	add_attribute(header, UVERBS_ATTR_UHW_OUT, command->driver_response,
		      false);
	return ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, header) ? errno : 0;
}

static void *pack(void *to, struct mfhca_part part)
{
	return part.size ? mempcpy(to, part.data, part.size) : to;
}

static void unpack(struct mfhca_part part, const void *from)
{
	if (part.size)
		memcpy(part.data, from, part.size);
}

/* Here the driver's parts follow the core's, in one buffer each way. */
static int send_write(int fd, __u32 number, const struct mfhca_command *command)
{
	__u64 response[MAX_MESSAGE / sizeof(__u64)] = {};
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u64 body[MAX_MESSAGE / sizeof(__u64)];
	} request;
	struct ib_uverbs_ex_cmd_hdr extension = {
		.response = command->response.size ? (uintptr_t)response : 0,
		.provider_in_words = command->driver_request.size / 8,
		.provider_out_words = command->driver_response.size / 8,
	};
	bool extended = number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	void *start = extended ? pack(request.body, PART(extension)) :
				 request.body;
	void *end =
		pack(pack(start, command->request), command->driver_request);
	size_t size = end - (void *)&request;

	request.header.command = number;
	if (extended) {
		request.header.in_words = command->request.size / 8;
		request.header.out_words = command->response.size / 8;
	} else {
		request.header.in_words = size / 4;
		request.header.out_words = (command->response.size +
					    command->driver_response.size) /
					   4;
		/* A request that has a response starts with its address. */
		if (command->response.size)
			request.body[0] = (uintptr_t)response;
	}
	if (write(fd, &request, size) < 0)
		return errno;
	unpack(command->response, response);
	unpack(command->driver_response,
	       (void *)response + command->response.size);
	return 0;
}

/*
 * The ioctl comes first, as the kernel refuses write() once a process has
 * changed its credentials. The first answer settles which is used.
 *
 * GET_CONTEXT, which follows open() at once, is always written: by ioctl,
 * newer kernels take its number for a list of descriptors, and give EBADF.
 */
static int send_command(struct ibv_context *context, __u32 number,
			const struct mfhca_command *command)
{
	bool *use_write = &to_context(context)->use_write;

	if (!*use_write && number != IB_USER_VERBS_CMD_GET_CONTEXT) {
		int err = send_ioctl(context, number, command);

		if (err != ENOTTY)
			return err;
		*use_write = true;
	}
	return send_write(context->cmd_fd, number, command);
}

static bool destroys(__u32 number)
{
	switch (number) {
	case IB_USER_VERBS_CMD_DEALLOC_PD:
	case IB_USER_VERBS_CMD_CLOSE_XRCD:
	case IB_USER_VERBS_CMD_DEALLOC_MW:
	case IB_USER_VERBS_CMD_DEREG_MR:
	case IB_USER_VERBS_CMD_DESTROY_CQ:
	case IB_USER_VERBS_CMD_DESTROY_QP:
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
	case IB_USER_VERBS_CMD_DETACH_MCAST:
		return true;
	default:
		return false;
	}
}

int mfhca_execute(struct ibv_context *context, __u32 number,
		  const struct mfhca_command *command)
{
	MFHCA_UNINTERRUPTED();
	int err = send_command(context, number, command);

	/* The device is gone, and its objects with it: ibv_close_device(3). */
	if (err == EIO && destroys(number) &&
	    getenv("RDMAV_ALLOW_DISASSOC_DESTROY"))
		return 0;
	return err;
}

/* A device that is gone reports no count, so more may be acknowledged. */
static int32_t missing_acks(const struct mfhca_acks *acks, uint32_t reported)
{
	return reported - __atomic_load_n(acks->count, __ATOMIC_RELAXED);
}

static void unlock(void *mutex)
{
	pthread_mutex_unlock(mutex);
}

/* With no @deadline, it waits for ever. */
static void wait_for_acks(const struct mfhca_acks *acks, uint32_t reported,
			  const struct timespec *deadline)
{
	pthread_mutex_lock(acks->mutex);
	pthread_cleanup_push(unlock, acks->mutex);
	while (missing_acks(acks, reported) > 0)
		if (!deadline)
			pthread_cond_wait(acks->cond, acks->mutex);
		else if (pthread_cond_clockwait(acks->cond, acks->mutex,
						CLOCK_MONOTONIC, deadline))
			break;
	pthread_cleanup_pop(true);
}

static void explain_long_wait(const struct mfhca_acks *acks, const char *verb,
			      const char *acknowledger, uint32_t reported)
{
	struct timespec deadline;
	int32_t missing;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += LONG_WAIT_SECONDS;
	wait_for_acks(acks, reported, &deadline);
	missing = missing_acks(acks, reported);
	if (missing > 0)
		mfhca_explain(
			acks->context, errno,
			"%s: %s %#x has waited for %d seconds: the program got %u of its events, and has yet to acknowledge %d with %s",
			verb, acks->kind, acks->number, LONG_WAIT_SECONDS,
			reported, missing, acknowledger);
}

void mfhca_await_acks(const struct mfhca_acks *acks, const char *verb,
		      const char *acknowledger, uint32_t reported)
{
	/* This may take for ever, so it is open to handlers and cancellation.
	 */
	const struct mfhca_host_ops *hooks =
		missing_acks(acks, reported) > 0 ? mfhca_hooks : NULL;

	if (hooks) {
		hooks->defer_cancellation();
		hooks->end_verb();
		explain_long_wait(acks, verb, acknowledger, reported);
	}
	wait_for_acks(acks, reported, NULL);
	if (hooks) {
		hooks->begin_verb();
		hooks->resume_cancellation();
	}
}
