// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Commands written to the connection manager. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/rdma_user_cm.h>

#include "card/control.h"
#include "preload.h"

struct cm_request {
	struct rdma_ucm_cmd_hdr header;
	union {
		__u64 response;
		struct rdma_ucm_create_id create;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_migrate_id migrate;
	};
};

/* Returns false if the command has no response. */
static bool find_response(const struct cm_request *request, __u64 *address)
{
	switch (request->header.cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		*address = request->create.response;
		return true;
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
	case RDMA_USER_CM_CMD_GET_EVENT:
	case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
	case RDMA_USER_CM_CMD_LEAVE_MCAST:
	case RDMA_USER_CM_CMD_MIGRATE_ID:
	case RDMA_USER_CM_CMD_QUERY:
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		*address = request->response;
		return true;
	default:
		return false;
	}
}

/* The daemon refuses a missing value. NULL tells it of a bad pointer. */
static void append_option(struct message *message,
			  struct rdma_ucm_set_option *option)
{
	const void *value = (void *)(unsigned long)option->optval;

	if (option->optlen > sizeof(message->payload) - message->size)
		return;
	if (!can_access(value, option->optlen, false)) {
		option->optval = 0;
		return;
	}
	memcpy((char *)message->payload + message->size, value, option->optlen);
	message->size += option->optlen;
	message->extras.option_size = option->optlen;
}

/*
 * The pipe has bytes while events are queued, and the daemon puts that right
 * after each GET_EVENT. A read() waits just as the kernel's command does, with
 * regard to O_NONBLOCK, to signals and to cancellation.
 */
static int await_event(struct message *message, int fd)
{
	const struct message request = *message;
	int error;

	/* Progress loops ask all the time, and must not sleep for a "no". */
	do {
		char byte;
		ssize_t got = REAL(read)(fd, &byte, 1);

		if (got <= 0)
			return got ? errno : EIO;
		*message = request;
		error = session_call(message, -1, NULL);
	} while (error == EAGAIN);
	return error;
}

/* Not close(), where a thread could be cancelled with its event in hand. */
static void let_go(void *held)
{
	syscall(SYS_close, *(int *)held);
}

/* A system call keeps its file open, even if another thread closes it. */
static int get_event(struct message *message, int fd)
{
	int held = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error;

	pthread_cleanup_push(let_go, &held);
	error = await_event(message, held < 0 ? fd : held);
	pthread_cleanup_pop(true);
	return error;
}

/* One that the daemon refuses must neither wait, nor take an event's byte. */
static bool may_take_event(const struct rdma_ucm_cmd_hdr *header)
{
	return header->cmd == RDMA_USER_CM_CMD_GET_EVENT &&
	       header->in >= sizeof(struct rdma_ucm_get_event) &&
	       header->out >= offsetof(struct rdma_ucm_event_resp, reserved);
}

/* Linux takes commands only under the credentials that opened the file. */
static int refuse_heir(void)
{
	if (!session_call(NULL, -1, NULL))
		card_log(
			card_switch_card(session.sw, 0), session.bus.host.id,
			CARD_EXPLAIN,
			"an rdma_cm channel serves only the process that created it: create it after fork()");
	return EACCES;
}

/* The call of librdmacm's that a command is the heart of, or NULL. */
static const char *verb_of(const struct cm_request *request)
{
	static const char *const verbs[] = {
		[RDMA_USER_CM_CMD_GET_EVENT] = "rdma_get_cm_event",
		[RDMA_USER_CM_CMD_CREATE_ID] = "rdma_create_id",
		[RDMA_USER_CM_CMD_DESTROY_ID] = "rdma_destroy_id",
		[RDMA_USER_CM_CMD_MIGRATE_ID] = "rdma_migrate_id",
		[RDMA_USER_CM_CMD_SET_OPTION] = "rdma_set_option",
		[RDMA_USER_CM_CMD_BIND_IP] = "rdma_bind_addr",
		[RDMA_USER_CM_CMD_BIND] = "rdma_bind_addr",
		[RDMA_USER_CM_CMD_LISTEN] = "rdma_listen",
		[RDMA_USER_CM_CMD_RESOLVE_IP] = "rdma_resolve_addr",
		[RDMA_USER_CM_CMD_RESOLVE_ADDR] = "rdma_resolve_addr",
		[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = "rdma_resolve_route",
		[RDMA_USER_CM_CMD_INIT_QP_ATTR] = "rdma_init_qp_attr",
		[RDMA_USER_CM_CMD_CONNECT] = "rdma_connect",
		[RDMA_USER_CM_CMD_ACCEPT] = "rdma_accept",
		[RDMA_USER_CM_CMD_REJECT] = "rdma_reject",
		[RDMA_USER_CM_CMD_NOTIFY] = "rdma_notify",
		[RDMA_USER_CM_CMD_DISCONNECT] = "rdma_disconnect",
		[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = "rdma_join_multicast",
		[RDMA_USER_CM_CMD_JOIN_MCAST] = "rdma_join_multicast",
		[RDMA_USER_CM_CMD_LEAVE_MCAST] = "rdma_leave_multicast",
	};
	const __u32 command = request->header.cmd;

	if (command == RDMA_USER_CM_CMD_ACCEPT &&
	    !request->accept.conn_param.valid)
		return "rdma_establish";
	return command < sizeof(verbs) / sizeof(*verbs) ? verbs[command] : NULL;
}

int cm_command(struct message *message, int fd)
{
	struct cm_request *request = (void *)message->payload;
	const __u32 command = request->header.cmd;
	__u64 response = 0;
	int error;

	if (fcntl(fd, F_GETOWN) != getpid())
		return refuse_heir();
	if (message->size < sizeof(request->header) ||
	    request->header.in > message->size - sizeof(request->header))
		return EINVAL;
	if (find_response(request, &response) && request->header.out &&
	    !can_access((void *)(unsigned long)response, request->header.out,
			true))
		return EFAULT;
	error = verb_of(request) ? injected_error(verb_of(request), 0) : 0;
	if (error)
		return error;
	if (command == RDMA_USER_CM_CMD_SET_OPTION)
		append_option(message, &request->option);
	if (command == RDMA_USER_CM_CMD_MIGRATE_ID &&
	    !name_descriptor(message, request->migrate.fd))
		return ENOENT;
	add_credentials(&message->extras);

	error = may_take_event(&request->header) ?
			get_event(message, fd) :
			session_call(message, -1, NULL);
	if (!error && response)
		memcpy((void *)(unsigned long)response, message->payload,
		       message->size);
	return error;
}
