// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From the bytes of a write() to a handler. */
#include "internal.h"
#include "mad/worker.h"

enum subject {
	NO_ID,
	ANY_ID,
	ID_ON_DEVICE,
};

struct command_shape {
	ucma_handler *handler;
	size_t request_size;
	size_t response_size;
	enum subject subject;
	size_t id_offset;
};

#define SIZE(name) sizeof(struct rdma_ucm_##name)
/* Older libraries know a structure only up to this field. */
#define UP_TO(name, field) offsetof(struct rdma_ucm_##name, field)
#define ANY(name)	   ANY_ID, offsetof(struct rdma_ucm_##name, id)
#define ON_DEVICE(name)	   ID_ON_DEVICE, offsetof(struct rdma_ucm_##name, id)
#define NONE		   NO_ID, 0
#define COMMAND(NAME, ...) [RDMA_USER_CM_CMD_##NAME] = { __VA_ARGS__ }

static const struct command_shape shapes[] = {
	COMMAND(CREATE_ID, ucma_create_id, SIZE(create_id),
		SIZE(create_id_resp), NONE),
	COMMAND(DESTROY_ID, ucma_destroy_id, SIZE(destroy_id),
		SIZE(destroy_id_resp), ANY(destroy_id)),
	COMMAND(MIGRATE_ID, ucma_migrate_id, SIZE(migrate_id), 0, NONE),
	COMMAND(SET_OPTION, ucma_set_option, SIZE(set_option), 0,
		ANY(set_option)),
	COMMAND(GET_EVENT, ucma_get_event, SIZE(get_event),
		UP_TO(event_resp, reserved), NONE),
	COMMAND(BIND_IP, ucma_bind_ip, SIZE(bind_ip), 0, ANY(bind_ip)),
	COMMAND(BIND, ucma_bind, SIZE(bind), 0, ANY(bind)),
	COMMAND(LISTEN, ucma_listen, SIZE(listen), 0, ANY(listen)),
	COMMAND(RESOLVE_IP, ucma_resolve_ip, SIZE(resolve_ip), 0,
		ANY(resolve_ip)),
	COMMAND(RESOLVE_ADDR, ucma_resolve_addr, SIZE(resolve_addr), 0,
		ANY(resolve_addr)),
	COMMAND(RESOLVE_ROUTE, ucma_resolve_route, SIZE(resolve_route), 0,
		ON_DEVICE(resolve_route)),
	COMMAND(QUERY_ROUTE, ucma_query_route, SIZE(query),
		UP_TO(query_route_resp, ibdev_index), ANY(query)),
	COMMAND(QUERY, ucma_query, SIZE(query), 0, ANY(query)),
	COMMAND(CONNECT, ucma_connect, UP_TO(connect, ece), 0,
		ON_DEVICE(connect)),
	COMMAND(ACCEPT, ucma_accept, UP_TO(accept, ece), 0, ON_DEVICE(accept)),
	COMMAND(REJECT, ucma_reject, SIZE(reject), 0, ON_DEVICE(reject)),
	COMMAND(DISCONNECT, ucma_disconnect, SIZE(disconnect), 0,
		ON_DEVICE(disconnect)),
	COMMAND(NOTIFY, ucma_notify, SIZE(notify), 0, ON_DEVICE(notify)),
	COMMAND(INIT_QP_ATTR, ucma_init_qp_attr, SIZE(init_qp_attr),
		sizeof(struct ib_uverbs_qp_attr), ON_DEVICE(init_qp_attr)),
	COMMAND(JOIN_IP_MCAST, ucma_join_ip_mcast, SIZE(join_ip_mcast),
		SIZE(create_id_resp), ON_DEVICE(join_ip_mcast)),
	COMMAND(JOIN_MCAST, ucma_join_mcast, SIZE(join_mcast),
		SIZE(create_id_resp), ON_DEVICE(join_mcast)),
	COMMAND(LEAVE_MCAST, ucma_leave_mcast, SIZE(destroy_id),
		SIZE(destroy_id_resp), NONE),
	[UCMA_CMD_RESOLVE_IB_SERVICE] = { ucma_resolve_service,
					  sizeof(struct
						 ucma_resolve_ib_service),
					  0, ID_ON_DEVICE,
					  offsetof(struct
						   ucma_resolve_ib_service,
						   id) },
	[UCMA_CMD_WRITE_CM_EVENT] = { ucma_write_event,
				      sizeof(struct ucma_write_cm_event), 0,
				      ANY_ID,
				      offsetof(struct ucma_write_cm_event,
					       id) },
};

static int find_subject(const struct command_shape *shape,
			struct command *command)
{
	const u32 *handle = command->request + shape->id_offset;

	if (shape->subject == NO_ID)
		return 0;
	command->context = context_find(command->file, *handle);
	if (IS_ERR(command->context))
		return PTR_ERR(command->context);
	command->id = command->context->id;
	if (!command->id)
		return shape->handler == ucma_destroy_id ? 0 : refuse_removed();
	if (shape->subject == ID_ON_DEVICE && !command->id->endpoint)
		return -EINVAL;
	return 0;
}

static int run(const struct command_shape *shape, struct command *command)
{
	struct attempt attempt;
	int err;

	cma_forget_refusal();
	err = find_subject(shape, command);
	attempt = attempt_begin(command, shape - shapes);
	err = err ?: shape->handler(command);
	if (err)
		attempt_explain(&attempt, command->call, err);
	return err;
}

int ucma_write(struct ucma_file *file, struct ucma_call *call)
{
	const struct rdma_ucm_cmd_hdr *header = call->request;
	const struct command_shape *shape;
	/* The two largest requests. What a shorter request leaves out is zero.
	 */
	union {
		struct rdma_ucm_accept accept;
		struct rdma_ucm_resolve_addr resolve;
	} request;
	struct command command = { .file = file,
				   .call = call,
				   .request = &request };
	int err;

	if (call->request_size < sizeof(*header) ||
	    header->cmd >= ARRAY_SIZE(shapes) ||
	    header->in > call->request_size - sizeof(*header))
		return -EINVAL;
	shape = &shapes[header->cmd];
	if (!shape->handler)
		return -ENOSYS;
	if (header->out < shape->response_size)
		return -ENOSPC;
	if (header->in < shape->request_size)
		return -EINVAL;
	memset(&request, 0, sizeof(request));
	memcpy(&request, header + 1, min(sizeof(request), header->in));

	command.response_room = header->out;
	call->response_size = 0;
	mad_lock();
	err = run(shape, &command);
	mad_unlock();
	return err;
}

int ucma_start(struct ib_device *const *devices, unsigned int count)
{
	int err;

	mad_lock();
	err = cma_start(devices, count);
	mad_unlock();
	return err;
}

void ucma_stop(void)
{
	mad_lock();
	cma_stop();
	mad_unlock();
}

void ucma_follow_rule(unsigned int rule)
{
	mad_lock();
	cma_follow_rule(rule);
	mad_unlock();
}

void ucma_follow_hosts(void)
{
	cma_follow_hosts();
}
