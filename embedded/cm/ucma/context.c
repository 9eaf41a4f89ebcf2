// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of an id on a file, and where the id's events go. */
#include <linux/slab.h>

#include "handles.h"
#include "internal.h"

static struct handles contexts;

static struct context *context_alloc(void)
{
	struct context *context = kzalloc(sizeof(*context), GFP_KERNEL);

	if (context && !handle_new(&contexts, context, &context->handle))
		return context;
	kfree(context);
	return NULL;
}

static void context_free(struct context *context)
{
	handle_free(&contexts, context->handle);
	kfree(context);
}

void context_adopt(struct context *context, struct ucma_file *file)
{
	if (context->file)
		LIST_REMOVE(context, link);
	context->file = file;
	LIST_INSERT_HEAD(&file->contexts, context, link);
}

/* A listener takes with it the requests that it has not reported. */
void context_destroy(struct context *context)
{
	struct event *event, *next;
	struct event_queue unread;

	memberships_end(context);
	events_take_out(context, NULL, &unread);
	for (event = TAILQ_FIRST(&unread); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->request) {
			cma_destroy_id(event->request->id);
			context_free(event->request);
		}
		kfree(event);
	}
	LIST_REMOVE(context, link);
	if (context->id)
		cma_destroy_id(context->id);
	context_free(context);
}

/* A request that the program has not heard of goes without a word. */
static void lose_device(struct context *context)
{
	struct cma_id *id = context->id;

	if (context->file) {
		id->handler(id, &(struct cma_event){
					.type = CMA_EVENT_DEVICE_REMOVAL });
		context->id = NULL;
	} else {
		events_withdraw(context);
		context_free(context);
	}
	cma_destroy_id(id);
}

/* An id that is bound to a wildcard is on no device, and stays. */
void ucma_remove_device(const struct ib_device *device)
{
	cma_discard_held_requests(device);
	for (struct cma_id *id = cma_next_id(NULL), *next; id; id = next) {
		next = cma_next_id(id);
		if (id->endpoint && id->endpoint->device == device)
			lose_device(id->context);
	}
}

struct context *context_find(struct ucma_file *file, u32 handle)
{
	struct context *context = handle_find(&contexts, handle);

	if (!context)
		return ERR_PTR(cma_refuse(ENOENT, "the id has been destroyed"));
	if (context->file != file)
		return ERR_PTR(
			cma_refuse(EINVAL, "the id is on another channel"));
	return context;
}

static bool report_request(struct context *listener,
			   const struct cma_event *cma_event)
{
	struct context *request = listener->backlog ? context_alloc() : NULL;
	struct event event = { .context = listener,
			       .request = request,
			       .body.uid = listener->uid };

	if (!request)
		return false;
	event.body.id = request->handle;
	event_marshal(cma_event->request, cma_event, &event.body);
	if (!event_queue(&event)) {
		context_free(request);
		return false;
	}
	request->id = cma_event->request;
	request->id->context = request;
	listener->backlog--;
	cma_trace_event(listener->id, cma_event);
	return true;
}

static bool report(struct cma_id *id, const struct cma_event *cma_event)
{
	struct membership *membership = cma_event->join_context;
	struct context *context = id->context;
	struct event event = {
		.context = context,
		.membership = membership,
		.body.uid = membership ? membership->uid : context->uid,
		.body.id = membership ? membership->handle : context->handle,
	};

	if (cma_event->request)
		return report_request(context, cma_event);
	/* A request that ends before it is accepted shows in accept's error. */
	if (!membership && !context->uid)
		return true;
	cma_trace_event(id, cma_event);
	event_marshal(id, cma_event, &event.body);
	return event_queue(&event);
}

static int qp_type_of(const struct rdma_ucm_create_id *request)
{
	switch (request->ps) {
	case RDMA_PS_TCP:
		return IB_QPT_RC;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return IB_QPT_UD;
	case RDMA_PS_IB:
		return request->qp_type;
	default:
		return cma_refuse(EINVAL,
				  "%#x is no port space, such as RDMA_PS_TCP",
				  request->ps);
	}
}

int ucma_create_id(struct command *command)
{
	const struct rdma_ucm_create_id *request = command->request;
	struct rdma_ucm_create_id_resp *response;
	int qp_type = qp_type_of(request);
	struct context *context;

	if (qp_type < 0)
		return qp_type;
	context = context_alloc();
	if (!context)
		return -ENOMEM;
	context->id = cma_create_id(command->file->netns, request->ps, qp_type,
				    report, context);
	if (!context->id) {
		context_free(context);
		return -ENOMEM;
	}
	context->uid = request->uid;
	context_adopt(context, command->file);
	response = respond(command, sizeof(*response));
	response->id = context->handle;
	return 0;
}

int ucma_destroy_id(struct command *command)
{
	struct rdma_ucm_destroy_id_resp *response =
		respond(command, sizeof(*response));

	response->events_reported = command->context->events_reported;
	context_destroy(command->context);
	return 0;
}

int ucma_migrate_id(struct command *command)
{
	const struct rdma_ucm_migrate_id *request = command->request;
	struct ucma_file *from = command->call->other;
	struct context *context = from ? context_find(from, request->id) :
					 ERR_PTR(-EINVAL);
	struct rdma_ucm_migrate_resp *response;

	if (IS_ERR(context))
		return PTR_ERR(context);
	if (!context->id)
		return -ENXIO;
	events_move(context, command->file);
	context_adopt(context, command->file);
	response = respond(command, sizeof(*response));
	response->events_reported = context->events_reported;
	return 0;
}
