// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An open rdma_cm file, which librdmacm calls a channel, and its events. */
#include <stdlib.h>

#include "cm.h"

struct ucma_file *ucma_open(void (*set_readable)(void *cookie, bool readable),
			    void *cookie)
{
	struct ucma_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->set_readable = set_readable;
	file->cookie = cookie;
	TAILQ_INIT(&file->events);
	return file;
}

void ucma_close(struct ucma_file *file)
{
	pthread_mutex_lock(&cm_mutex);
	while (!LIST_EMPTY(&file->ids))
		id_destroy(LIST_FIRST(&file->ids));
	pthread_mutex_unlock(&cm_mutex);
	free(file);
}

static void show_readiness(struct ucma_file *file)
{
	file->set_readable(file->cookie, !TAILQ_EMPTY(&file->events));
}

bool event_queue(const struct event *event)
{
	struct ucma_file *file = event->id->file;
	struct event *copy = malloc(sizeof(*copy));

	if (!copy)
		return false;
	*copy = *event;
	TAILQ_INSERT_TAIL(&file->events, copy, link);
	show_readiness(file);
	return true;
}

/* A request that ends before it is accepted shows only in accept's failure. */
void event_send(struct cm_id *id, const struct rdma_ucm_event_resp *body)
{
	struct event event = { .id = id, .body = *body };

	event.body.uid = id->uid;
	event.body.id = id->handle;
	if (id->uid)
		event_queue(&event);
}

void event_report(struct cm_id *id, enum event_type type, int status)
{
	event_send(id, &(struct rdma_ucm_event_resp){ .event = type,
						      .status = status });
}

static void take_out(struct cm_id *id, const struct membership *membership,
		     struct event_queue *taken)
{
	struct event *event, *next;

	TAILQ_INIT(taken);
	for (event = TAILQ_FIRST(&id->file->events); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->id != id ||
		    (membership && event->membership != membership))
			continue;
		TAILQ_REMOVE(&id->file->events, event, link);
		TAILQ_INSERT_TAIL(taken, event, link);
	}
	if (!TAILQ_EMPTY(taken))
		show_readiness(id->file);
}

void events_withdraw(struct cm_id *id, const struct membership *membership)
{
	struct event *event, *next;
	struct event_queue taken;

	take_out(id, membership, &taken);
	for (event = TAILQ_FIRST(&taken); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->request)
			id_destroy(event->request);
		free(event);
	}
}

void events_move(struct cm_id *id, struct ucma_file *to)
{
	struct event_queue taken;

	take_out(id, NULL, &taken);
	if (TAILQ_EMPTY(&taken))
		return;
	TAILQ_CONCAT(&to->events, &taken, link);
	show_readiness(to);
}

int cm_get_event(struct command *command)
{
	struct ucma_file *file = command->file;
	struct event *event = TAILQ_FIRST(&file->events);
	struct rdma_ucm_event_resp *response;

	if (event)
		TAILQ_REMOVE(&file->events, event, link);
	show_readiness(file);
	if (!event)
		return -EAGAIN;

	response = respond(command, sizeof(*response));
	*response = event->body;
	event->id->events_reported++;
	if (event->membership)
		event->membership->events_reported++;
	if (event->request) {
		id_adopt(event->request, file);
		event->id->backlog++;
		requests_repeat(event->id);
	}
	free(event);
	return 0;
}

/* The id of a request has no name in the program until it is accepted. */
int cm_write_event(struct command *command)
{
	const struct ucma_write_cm_event *request = command->request;
	struct cm_id *id = command->id;
	struct event event = {
		.id = id,
		.body = { .uid = id->uid,
			  .id = id->handle,
			  .event = request->event,
			  .status = request->status },
	};

	if (!id->uid ||
	    (request->event != EVENT_USER && request->event != EVENT_INTERNAL))
		return -EINVAL;
	memcpy(&event.body.param, &request->argument,
	       sizeof(request->argument));
	return event_queue(&event) ? 0 : -ENOMEM;
}
