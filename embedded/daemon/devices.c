// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Loading the driver for a fabric's cards, and unloading it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "embedded.h"
#include "internal.h"
#include "rdma/live_file.h"

/* Later cards count on from the number that ends the first one's name. */
static void name_device(struct ib_device *device, const char *first,
			unsigned int index)
{
	const int most_digits = 9;
	int length = strlen(first), stem = length;

	while (index && stem && length - stem < most_digits &&
	       isdigit((unsigned char)first[stem - 1]))
		stem--;
	if (index)
		snprintf(device->name, sizeof(device->name), "%.*s%0*lu", stem,
			 first, length - stem,
			 strtoul(first + stem, NULL, 10) + index);
	else
		snprintf(device->name, sizeof(device->name), "%s", first);
}

int devices_add(struct daemon *daemon, int directory)
{
	const struct fabric_options *options = &daemon->config->options;

	for (unsigned int i = 0; i < options->cards; i++) {
		struct ib_device *device = embedded_probe(daemon->fabric, i);
		int err;

		if (IS_ERR(device))
			return PTR_ERR(device);
		daemon->devices[i] = device;
		device->index = i;
		name_device(device, options->name, i);
		err = sysfs_add_device(directory, device, i,
				       netdev_interface() ?: "lo");
		if (err)
			return err;
		sysfs_add_counters(directory, device);
	}
	return 0;
}

void devices_find(const struct daemon *daemon, struct cable_change *change)
{
	for (unsigned int i = 0; i < daemon->config->options.cards; i++)
		if (!strncasecmp(daemon->devices[i]->name, change->device,
				 sizeof(change->device)))
			change->card = i;
}

bool devices_remove(struct daemon *daemon)
{
	struct fabric_audit total = {};
	struct embedded_usage usage;
	size_t bytes;

	for (unsigned int i = 0; i < daemon->config->options.cards; i++) {
		struct fabric_audit audit;

		if (daemon->devices[i]) {
			live_files_remove(daemon->devices[i]);
			embedded_remove(daemon->devices[i]);
		}
		audit = fabric_audit(daemon->fabric, i);
		total.violations += audit.violations;
		total.mapped_pages += audit.mapped_pages;
		total.objects += audit.objects;
	}
	usage = embedded_usage();
	bytes = fabric_bytes_in_use(daemon->fabric);
	fabric_destroy(daemon->fabric);

	if (!total.violations && !total.mapped_pages && !total.objects &&
	    !usage.warnings && !usage.allocations && !usage.pages &&
	    !usage.mappings && !usage.pins && !bytes)
		return true;
	complain(
		"unclean end: %lu violations, %ld driver warnings; left behind: %lu objects, %lu ICM pages, %ld allocations, %ld pages, %ld mappings, %ld pins, %zu shared bytes",
		total.violations, usage.warnings, total.objects,
		total.mapped_pages, usage.allocations, usage.pages,
		usage.mappings, usage.pins, bytes);
	return false;
}
