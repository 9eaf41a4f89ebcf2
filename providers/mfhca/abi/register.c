// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Registers with whichever libibverbs is running, and opens its contexts. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include <mfhca/abi.h>
#include <mfhca/hw/regs.h>

#include "private.h"

static const struct abi_driver *driver;
static struct abi_library library;
static struct abi_layout layout;
static pthread_mutex_t layout_mutex;

uint32_t abi_driver_id(const struct ibv_device *device)
{
	return ((const struct abi_device *)device)->driver_id;
}

uint32_t abi_version(const struct ibv_device *device)
{
	return ((const struct abi_device *)device)->abi_version;
}

static int measure_once(struct ibv_device *device)
{
	static bool measured;
	int err = 0;

	pthread_mutex_lock(&layout_mutex);
	if (!measured) {
		err = abi_measure(&library, device, &layout);
		measured = !err;
	}
	pthread_mutex_unlock(&layout_mutex);
	if (err == EPROTO)
		fprintf(stderr,
			"mfhca: cannot open %s: this libibverbs has an unknown layout\n",
			device->name);
	return err;
}

static void *open_context(struct ibv_device *device, int cmd_fd, void *argument)
{
	void *const *ops = (void *const *)&driver->ops;
	void *slots[ABI_SLOTS] = {};
	void *extended;
	int err;

	err = measure_once(device);
	if (err) {
		close(cmd_fd);
		errno = err;
		return NULL;
	}
	extended = library.alloc_context(
		device, cmd_fd, layout.context_offset + driver->context_size,
		NULL, abi_driver_id(device));
	if (!extended)
		return NULL;
	err = driver->open(extended + layout.context_offset);
	if (err) {
		abi_free_context(extended + layout.context_offset);
		errno = err;
		return NULL;
	}
	for (size_t op = 0; op < ABI_OPS; op++)
		slots[layout.slots[op]] = ops[op];
	library.set_ops(extended, slots);
	return extended;
}

void abi_free_context(struct ibv_context *context)
{
	void *extended = (void *)context - layout.context_offset;

	library.uninit_context(extended);
	free(extended);
}

void abi_extend_qp(union abi_qp *qp)
{
	qp->words[layout.qp_flags_word] = ABI_QP_EXTENDED;
}

/* Zero for a version that no driver we know speaks. */
static uint32_t driver_of(uint32_t version)
{
	switch (version) {
	case MFHCA_ABI_INFINIHOST:
	case MFHCA_ABI_CONNECTX:
		return MFHCA_DRIVER_ID;
	case MTHCA_UVERBS_ABI_VERSION:
		return RDMA_DRIVER_MTHCA;
	case MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION:
	case MLX4_IB_UVERBS_ABI_VERSION:
		return RDMA_DRIVER_MLX4;
	default:
		return 0;
	}
}

static bool means_yes(const char *value)
{
	static const char *const words[] = { "1", "y", "yes", "true", "on" };
	char word[8];

	if (!value || sscanf(value, "%7s", word) != 1)
		return false;
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (!strcasecmp(word, words[i]))
			return true;
	return false;
}

/* The stock drivers' devices are their providers', unless the user says so. */
static bool accept_device(const struct abi_found_device *found)
{
	const char *claim = secure_getenv("MFHCA_CLAIM_STOCK");
	uint32_t id = driver_of(found->abi_version);

	if (!found->match || !id)
		return false;
	return id == MFHCA_DRIVER_ID || means_yes(claim);
}

static void *alloc_device(const struct abi_found_device *found)
{
	struct abi_device *device = calloc(1, sizeof(*device));

	if (device) {
		device->driver_id = driver_of(found->abi_version);
		device->abi_version = found->abi_version;
	}
	return device;
}

#define PCI(device)                                                    \
	{                                                              \
		.kind = ABI_MATCH_PCI, .pci_vendor = MFHCA_PCI_VENDOR, \
		.pci_device = (device)                                 \
	}

/*
 * Providers that list a device's driver id get the first try. ib_mthca reports
 * none, nor does any driver without netlink.
 */
static const struct abi_match matches[] = {
	{ .kind = ABI_MATCH_DRIVER_ID, .driver_id = MFHCA_DRIVER_ID },
	{ .kind = ABI_MATCH_DRIVER_ID, .driver_id = RDMA_DRIVER_MLX4 },
	PCI(MFHCA_PCI_TAVOR),
	PCI(MFHCA_PCI_ARBEL),
	PCI(MFHCA_PCI_CONNECTX),
	{},
};

static const struct abi_registration registration = {
	.name = "mfhca",
	.oldest_abi_version = MTHCA_UVERBS_ABI_VERSION,
	.newest_abi_version = MFHCA_ABI_CONNECTX,
	.matches = matches,
	.accept = accept_device,
	.open = open_context,
	.alloc_device = alloc_device,
	.free_device = free,
};

static bool bind_library(int number)
{
	char version[32], name[48];

	snprintf(version, sizeof(version), "IBVERBS_PRIVATE_%d", number);
	snprintf(name, sizeof(name), "verbs_register_driver_%d", number);
	library = (struct abi_library){
		.add_driver = dlvsym(RTLD_DEFAULT, name, version),
		.alloc_context = dlvsym(
			RTLD_DEFAULT, "_verbs_init_and_alloc_context", version),
		.set_ops = dlvsym(RTLD_DEFAULT, "verbs_set_ops", version),
		.uninit_context =
			dlvsym(RTLD_DEFAULT, "verbs_uninit_context", version),
	};
	return library.add_driver && library.alloc_context && library.set_ops &&
	       library.uninit_context;
}

void abi_register(const struct abi_driver *ours)
{
	/* Measuring cannot notice a changed signature, so keep to these. */
	static const int known[] = { MFHCA_PRIVATE_ABIS };

	driver = ours;
	pthread_mutex_init(&layout_mutex, NULL);
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (bind_library(known[i])) {
			library.add_driver(&registration);
			return;
		}
	}
	fputs("mfhca: this libibverbs has an unknown private ABI\n", stderr);
}
