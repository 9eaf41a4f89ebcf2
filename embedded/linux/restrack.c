// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The resource registry. */
#include "restrack.h"

#include "embedded.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t visit_ended = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, restrack_entry) lists[RESTRACK_TYPES];
static u32 serials[RESTRACK_TYPES];

u32 restrack_number(const struct restrack_entry *entry)
{
	void *object = entry->object;

	switch (entry->type) {
	case RESTRACK_PD:
		return embedded_pdn(object);
	case RESTRACK_MR:
		return ((struct ib_mr *)object)->lkey;
	case RESTRACK_MW:
		return ((struct ib_mw *)object)->rkey;
	case RESTRACK_CQ:
		return embedded_cqn(object);
	case RESTRACK_SRQ:
		return embedded_srqn(object);
	case RESTRACK_QP:
		return ((struct ib_qp *)object)->qp_num;
	default:
		return entry->serial;
	}
}

void restrack_add(struct restrack_entry *entry)
{
	const enum restrack_type type = entry->type;

	pthread_mutex_lock(&mutex);
	if (TAILQ_EMPTY(&lists[type]))
		TAILQ_INIT(&lists[type]);
	entry->serial = ++serials[type] ?: ++serials[type];
	TAILQ_INSERT_TAIL(&lists[type], entry, link);
	pthread_mutex_unlock(&mutex);
}

void restrack_hide(struct restrack_entry *entry)
{
	pthread_mutex_lock(&mutex);
	entry->is_hidden = true;
	while (entry->visitors)
		pthread_cond_wait(&visit_ended, &mutex);
	pthread_mutex_unlock(&mutex);
}

void restrack_reveal(struct restrack_entry *entry)
{
	pthread_mutex_lock(&mutex);
	entry->is_hidden = false;
	pthread_mutex_unlock(&mutex);
}

void restrack_del(struct restrack_entry *entry)
{
	if (!entry->serial)
		return;
	restrack_hide(entry);
	pthread_mutex_lock(&mutex);
	TAILQ_REMOVE(&lists[entry->type], entry, link);
	pthread_mutex_unlock(&mutex);
}

void restrack_add_kernels(struct restrack_entry *entry, enum restrack_type type,
			  struct ib_device *device, void *object,
			  const char *name)
{
	*entry = (struct restrack_entry){ type, device, object,
					  .kernel_name = name };
	restrack_add(entry);
}

/* An entry that has a visitor stays listed, so the walk can go on from it. */
void restrack_for_each(const struct ib_device *device, enum restrack_type type,
		       void (*visit)(const struct restrack_entry *entry,
				     void *cookie),
		       void *cookie)
{
	struct restrack_entry *entry;

	pthread_mutex_lock(&mutex);
	TAILQ_FOREACH(entry, &lists[type], link) {
		if (entry->device != device || entry->is_hidden)
			continue;
		entry->visitors++;
		pthread_mutex_unlock(&mutex);
		visit(entry, cookie);
		pthread_mutex_lock(&mutex);
		if (!--entry->visitors && entry->is_hidden)
			pthread_cond_broadcast(&visit_ended);
	}
	pthread_mutex_unlock(&mutex);
}
