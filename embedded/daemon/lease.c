// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Leases keep a fabric for one `mfhca run`, if its options suit the fabric's.
 */
#include <stdio.h>

#include "internal.h"

static pthread_mutex_t lease_mutex = PTHREAD_MUTEX_INITIALIZER;

void options_fill_defaults(struct fabric_options *options)
{
	for (unsigned int i = 0; i < CARD_MAX_CARDS; i++)
		options->pci_devices[i] = options->pci_devices[i] ?:
						  card_models[0].pci_device;
	options->cards = options->cards ?: 1;
	options->ports = options->ports ?: 1;
	options->link = options->link ?: LINK_INFINIBAND;
	if (!options->name[0])
		snprintf(options->name, sizeof(options->name), "mfhca0");
}

static bool options_conflict(const struct fabric_options *asked,
			     const struct fabric_options *running)
{
	for (unsigned int i = 0; i < running->cards; i++)
		if (asked->pci_devices[i] &&
		    asked->pci_devices[i] != running->pci_devices[i])
			return true;
	return (asked->cards && asked->cards != running->cards) ||
	       (asked->ports && asked->ports != running->ports) ||
	       (asked->link && asked->link != running->link) ||
	       (asked->netdev[0] && strncmp(asked->netdev, running->netdev,
					    sizeof(asked->netdev))) ||
	       (asked->name[0] &&
		strncmp(asked->name, running->name, sizeof(asked->name)));
}

/*
 * A fabric that only lingers must not decide what the next run gets, so it
 * makes way. One that is in use is joined, unless an option says otherwise.
 */
static int check_options(const struct daemon_config *config,
			 struct message *message)
{
	struct fabric_options asked = message->options, wanted = asked;

	if (message->size != sizeof(asked))
		return -EINVAL;
	message->options = config->options;
	message->options.netns = netns_own.inode;
	options_fill_defaults(&wanted);
	if (config->background &&
	    (options_conflict(&wanted, &config->options) ||
	     (config->options.netdev[0] && !wanted.netdev[0])) &&
	    !any_liveness_lock_is_held()) {
		users_ask_for_prompt_exit();
		return -EAGAIN;
	}
	return options_conflict(&asked, &config->options) ? -EEXIST : 0;
}

int lease_answer(const struct daemon *daemon, struct request *request)
{
	const struct daemon_config *config = daemon->config;
	struct card_switch *sw = fabric_switch(daemon->fabric);
	int err = 0;

	pthread_mutex_lock(&lease_mutex);
	if (request->message.size)
		err = check_options(config, &request->message);
	if (!err && config->background && !any_liveness_lock_is_held()) {
		runs_end_rules();
		control_reset(sw);
		hotplug_reset(daemon);
	}
	if (!err)
		err = reply_with_fd(request, run_lease(sw, request));
	pthread_mutex_unlock(&lease_mutex);
	return err;
}
