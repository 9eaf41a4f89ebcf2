// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An open rdma_cm file, which librdmacm calls a channel. */
#include <linux/slab.h>

#include "internal.h"
#include "mad/worker.h"

struct ucma_file *ucma_open(struct netns *netns,
			    void (*set_readable)(void *cookie, bool readable),
			    void *cookie)
{
	struct ucma_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return NULL;
	file->netns = netns;
	file->set_readable = set_readable;
	file->cookie = cookie;
	TAILQ_INIT(&file->events);
	return file;
}

void ucma_close(struct ucma_file *file)
{
	mad_lock();
	while (!LIST_EMPTY(&file->contexts))
		context_destroy(LIST_FIRST(&file->contexts));
	mad_unlock();
	kfree(file);
}

int ucma_get_event(struct command *command)
{
	struct event *event = event_take(command->file);
	struct rdma_ucm_event_resp *response;

	if (!event)
		return -EAGAIN;
	response = respond(command, sizeof(*response));
	*response = event->body;
	event->context->events_waiting--;
	event->context->events_reported++;
	if (event->membership)
		event->membership->events_reported++;
	if (event->request) {
		context_adopt(event->request, command->file);
		event->request->id->is_unread = false;
		event->context->backlog++;
		cma_resume_listener(event->context->id);
	}
	kfree(event);
	return 0;
}

/* The id of a request has no name in the program until it is accepted. */
int ucma_write_event(struct command *command)
{
	const struct ucma_write_cm_event *request = command->request;
	struct context *context = command->context;
	struct event event = {
		.context = context,
		.body = { .uid = context->uid,
			  .id = context->handle,
			  .event = request->event,
			  .status = request->status },
	};

	if (!context->uid || (request->event != UCMA_EVENT_USER &&
			      request->event != UCMA_EVENT_INTERNAL))
		return -EINVAL;
	memcpy(&event.body.param, &request->argument,
	       sizeof(request->argument));
	return event_queue(&event) ? 0 : -ENOMEM;
}
