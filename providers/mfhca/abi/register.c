// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Registers with whichever libibverbs is running, and opens its contexts. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "provider.h"
#include "private.h"

static struct abi_library library;
static struct abi_layout layout;
static pthread_mutex_t layout_mutex;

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
	void *const *ops = (void *const *)&mfhca_provider.ops;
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
		device, cmd_fd,
		layout.context_offset + mfhca_provider.context_size, NULL,
		mfhca_driver_id(abi_version(device)));
	if (!extended)
		return NULL;
	err = mfhca_provider.open(extended + layout.context_offset);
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

size_t abi_qp_ex_size(void)
{
	return layout.qp_flags_word * sizeof(uint32_t);
}

void abi_extend_qp(union abi_qp *qp)
{
	qp->words[layout.qp_flags_word] = ABI_QP_EXTENDED;
}

static bool accept_device(const struct abi_found_device *found)
{
	return found->match && mfhca_claims(found->abi_version);
}

static void *alloc_device(const struct abi_found_device *found)
{
	struct abi_device *device = calloc(1, sizeof(*device));

	if (device)
		device->abi_version = found->abi_version;
	return device;
}

static const struct abi_registration registration = {
	.name = "mfhca",
	.oldest_abi_version = MFHCA_OLDEST_ABI,
	.newest_abi_version = MFHCA_NEWEST_ABI,
	.matches = mfhca_matches,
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

static __attribute__((constructor)) void register_provider(void)
{
	/* Measuring cannot notice a changed signature, so keep to these. */
	static const int known[] = { MFHCA_PRIVATE_ABIS };

	pthread_mutex_init(&layout_mutex, NULL);
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (bind_library(known[i])) {
			library.add_driver(&registration);
			return;
		}
	}
	fputs("mfhca: this libibverbs has an unknown private ABI\n", stderr);
}
