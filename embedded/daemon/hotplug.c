// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Removing a card under its users, and bringing it back. They see what Linux
 * shows them on an unbind. The driver itself stays on the card, so the daemon's
 * own queues, and all that points to the device, need no care.
 */
#include "cm/ucma/ucma.h"
#include "embedded.h"
#include "internal.h"
#include "mad/worker.h"
#include "rdma/event_file.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static u32 returns; /* of any card, so far */

static void mark(struct ib_device *device, bool is_removed)
{
	mad_lock();
	WRITE_ONCE(device->is_removed, is_removed);
	mad_unlock();
}

/* The links go last, so that the peers of its connections hear of their end. */
static int remove_card(const struct daemon *daemon, unsigned int card)
{
	struct ib_device *device = daemon->devices[card];
	int err = sysfs_hide_device(daemon->directory, card);

	if (err)
		return err;
	mark(device, true);
	device_files_disassociate(card);
	event_files_hang_up(device);
	umad_files_disassociate(device);
	mad_lock();
	issm_files_disassociate(device);
	ucma_remove_device(device);
	mad_unlock();
	card_set_removed(card_switch_card(fabric_switch(daemon->fabric), card),
			 true);
	return 0;
}

/* Programs find it last, when all else is ready. */
static int add_card(const struct daemon *daemon, unsigned int card)
{
	struct ib_device *device = daemon->devices[card];

	if (embedded_has_failed(device))
		return -EIO;
	card_set_removed(card_switch_card(fabric_switch(daemon->fabric), card),
			 false);
	for (u32 port = 1; port <= device->phys_port_cnt; port++)
		sysfs_update_port(device, port, false);
	WRITE_ONCE(device->index, daemon->config->options.cards + returns++);
	mark(device, false);
	return sysfs_reveal_device(daemon->directory, card);
}

static int change(const struct daemon *daemon, unsigned int card, bool plugged)
{
	int err = -EALREADY;

	pthread_mutex_lock(&mutex);
	if (plugged == daemon->devices[card]->is_removed)
		err = plugged ? add_card(daemon, card) :
				remove_card(daemon, card);
	pthread_mutex_unlock(&mutex);
	return err;
}

int hotplug_answer(const struct daemon *daemon, struct message *message)
{
	if (message->size != sizeof(message->cable))
		return -EINVAL;
	devices_find(daemon, &message->cable);
	if (message->cable.card >= daemon->config->options.cards)
		return -ENODEV;
	return change(daemon, message->cable.card, message->cable.plugged);
}

void hotplug_reset(const struct daemon *daemon)
{
	for (unsigned int card = 0; card < daemon->config->options.cards;
	     card++)
		change(daemon, card, true);
}
