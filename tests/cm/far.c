// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Across a wire, the server's channel and ids are in a far process, and the
 * test holds copies of them. The linker sends the library's calls here, and
 * those on a copy go on to that process.
 */
#include <sys/socket.h>

#include "fixture.h"

#define MOST_COPIES 1024

struct copy {
	struct rdma_cm_id id;
	struct ibv_qp qp;
	struct rdma_cm_id *original;
};

/* Both processes see this. */
static struct server {
	struct rdma_event_channel channel;
	struct copy copies[MOST_COPIES];
	unsigned int count;
} * server;

struct call {
	struct server *server;
	intptr_t action;
	struct copy *copy; /* or NULL */
	int result, error;
	uint64_t argument[128];
};

/* In the test's process, and in the far one. */
static int far_socket;
static struct rdma_event_channel *original_channel;

static void update(struct copy *copy)
{
	copy->id = *copy->original;
	copy->id.channel = &server->channel;
	if (!copy->id.qp)
		return;
	copy->qp = *copy->id.qp;
	copy->id.qp = &copy->qp;
}

static void serve(int fd)
{
	struct call call;

	original_channel = rdma_create_event_channel();
	assert_non_null(original_channel);
	while (recv(fd, &call, sizeof(call), 0) == sizeof(call)) {
		id_action *action = far_function(call.action);

		server = call.server;
		call.result = action(call.copy ? call.copy->original : NULL,
				     call.argument);
		call.error = errno;
		if (call.copy && call.copy->original)
			update(call.copy);
		send(fd, &call, sizeof(call), MSG_NOSIGNAL);
	}
}

static int run_far(struct rdma_cm_id *id, id_action *action, void *argument,
		   size_t size)
{
	struct call call = { .server = server,
			     .action = far_name_of(action),
			     .copy = (struct copy *)id };

	assert_true(size <= sizeof(call.argument));
	if (size)
		memcpy(call.argument, argument, size);
	assert_int_equal(send(far_socket, &call, sizeof(call), MSG_NOSIGNAL),
			 sizeof(call));
	if (recv(far_socket, &call, sizeof(call), 0) != sizeof(call))
		fail_msg("the server's process has died");
	if (size)
		memcpy(argument, call.argument, size);
	errno = call.error;
	return call.result;
}

int run_on(struct rdma_cm_id *id, id_action *action, void *argument,
	   size_t size)
{
	return far_owns(id) ? run_far(id, action, argument, size) :
			      action(id, argument);
}

struct channel_call {
	intptr_t action;
	uint64_t argument[96];
};

static int use_channel(struct rdma_cm_id *none, void *argument)
{
	struct channel_call *call = argument;
	channel_action *action = far_function(call->action);

	return action(original_channel, call->argument);
}

int run_on_channel(struct rdma_event_channel *channel, channel_action *action,
		   void *argument, size_t size)
{
	struct channel_call call = { .action = far_name_of(action) };
	int result;

	if (!far_owns(channel))
		return action(channel, argument);
	assert_true(size <= sizeof(call.argument));
	memcpy(call.argument, argument, size);
	result = run_far(NULL, use_channel, &call, sizeof(call));
	memcpy(argument, call.argument, size);
	return result;
}

/* In the far process, an id's context is its copy. */
struct rdma_cm_id *for_test(struct rdma_cm_id *id)
{
	struct copy *copy;

	if (!id || !original_channel)
		return id;
	copy = id->context;
	/* A request starts with its listener's context. */
	if (!copy || copy->original != id) {
		assert_true(server->count < MOST_COPIES);
		id->context = copy = &server->copies[server->count++];
		copy->original = id;
	}
	update(copy);
	return &copy->id;
}

void forget_id(struct rdma_cm_id *id)
{
	if (far_owns(id->context))
		((struct copy *)id->context)->original = NULL;
}

struct rdma_event_channel *open_far_channel(void)
{
	pid_t pid;

	server = far_alloc(sizeof(*server));
	far_socket = far_spawn(serve, &pid);
	return &server->channel;
}

void close_far_channel(void)
{
	close(far_socket);
	far_free_all();
}

/* The arguments of any of the calls below. */
struct arguments {
	int number;
	bool has_param;
	struct rdma_conn_param param;
	uint8_t data[UINT8_MAX];
	struct ibv_qp_attr attr;
};

#define WRAP(name, ...)                                          \
	int __real_##name(struct rdma_cm_id *id, ##__VA_ARGS__); \
	int __wrap_##name(struct rdma_cm_id *id, ##__VA_ARGS__); \
	int __wrap_##name(struct rdma_cm_id *id, ##__VA_ARGS__)

static int do_listen(struct rdma_cm_id *id, void *backlog)
{
	return rdma_listen(id, *(int *)backlog);
}

WRAP(rdma_listen, int backlog)
{
	return far_owns(id) ? ON(id, do_listen, backlog) :
			      __real_rdma_listen(id, backlog);
}

static int do_accept(struct rdma_cm_id *id, void *argument)
{
	struct arguments *call = argument;

	if (call->param.private_data)
		call->param.private_data = call->data;
	return rdma_accept(id, call->has_param ? &call->param : NULL);
}

WRAP(rdma_accept, struct rdma_conn_param *param)
{
	struct arguments call = { .has_param = param };

	if (!far_owns(id))
		return __real_rdma_accept(id, param);
	if (param)
		call.param = *param;
	if (call.param.private_data)
		memcpy(call.data, call.param.private_data,
		       call.param.private_data_len);
	return ON(id, do_accept, call);
}

static int do_reject(struct rdma_cm_id *id, void *argument)
{
	struct arguments *call = argument;

	return rdma_reject(id, call->data, call->number);
}

WRAP(rdma_reject, const void *data, uint8_t size)
{
	struct arguments call = { .number = size };

	if (!far_owns(id))
		return __real_rdma_reject(id, data, size);
	if (size)
		memcpy(call.data, data, size);
	return ON(id, do_reject, call);
}

static int do_disconnect(struct rdma_cm_id *id, void *unused)
{
	return rdma_disconnect(id);
}

WRAP(rdma_disconnect)
{
	return far_owns(id) ? run_on(id, do_disconnect, NULL, 0) :
			      __real_rdma_disconnect(id);
}

static int do_notify(struct rdma_cm_id *id, void *event)
{
	return rdma_notify(id, *(enum ibv_event_type *)event);
}

WRAP(rdma_notify, enum ibv_event_type event)
{
	return far_owns(id) ? ON(id, do_notify, event) :
			      __real_rdma_notify(id, event);
}

static int do_init_qp_attr(struct rdma_cm_id *id, void *argument)
{
	struct arguments *call = argument;

	return rdma_init_qp_attr(id, &call->attr, &call->number);
}

WRAP(rdma_init_qp_attr, struct ibv_qp_attr *attr, int *mask)
{
	struct arguments call = { .attr = *attr };
	int result;

	if (!far_owns(id))
		return __real_rdma_init_qp_attr(id, attr, mask);
	result = ON(id, do_init_qp_attr, call);
	*attr = call.attr;
	*mask = call.number;
	return result;
}
