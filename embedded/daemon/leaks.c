// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The objects that a process under --leaks tells of, until it ends. */
#include <search.h>
#include <stdlib.h>

#include "internal.h"

struct tracked {
	u64 key; /* first, as the key of the tree */
	const struct process *process;
	const struct ib_device *device;
	char name[TRACKED_NAME_SIZE];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int compare_keys(const void *a, const void *b)
{
	u64 first = *(const u64 *)a, second = *(const u64 *)b;

	return (first > second) - (first < second);
}

static void forget(struct process *process, u64 key)
{
	struct tracked **node = tfind(&key, &process->tracked, compare_keys);
	struct tracked *object = node ? *node : NULL;

	if (object)
		tdelete(object, &process->tracked, compare_keys);
	free(object);
}

static int remember(struct process *process, const struct ib_device *device,
		    u64 key, const char *name)
{
	struct tracked *object = malloc(sizeof(*object));

	if (!object)
		return -ENOMEM;
	*object = (struct tracked){ key, process, device, "" };
	memcpy(object->name, name, sizeof(object->name) - 1);
	if (tsearch(object, &process->tracked, compare_keys))
		return 0;
	free(object);
	return -ENOMEM;
}

int leaks_track(const struct daemon *daemon, struct request *request)
{
	struct message *message = &request->message;
	int err = 0;

	if (message->size != sizeof(message->tracked) ||
	    message->tracked.card >= daemon->config->options.cards)
		return -EINVAL;
	pthread_mutex_lock(&mutex);
	forget(request->process, message->value);
	if (message->tracked.name[0])
		err = remember(request->process,
			       daemon->devices[message->tracked.card],
			       message->value, message->tracked.name);
	pthread_mutex_unlock(&mutex);
	message->size = 0;
	return err;
}

static void report(const void *node, VISIT visit, int depth)
{
	const struct tracked *object = *(struct tracked *const *)node;
	const struct process *process = object->process;

	if (visit == postorder || visit == leaf)
		card_log(card_switch_card(fabric_switch(process->fabric), 0),
			 process->space, CARD_LEAKS, LEAK_LINE, object->name,
			 object->device->name);
}

void leaks_report(struct process *process)
{
	twalk(process->tracked, report);
	tdestroy(process->tracked, free);
}
