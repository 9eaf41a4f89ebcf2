/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The part of libibverbs' private interface that all releases share. */
#ifndef MFHCA_PROVIDER_ABI_PRIVATE_H
#define MFHCA_PROVIDER_ABI_PRIVATE_H

#include <stdbool.h>

#include "abi.h"

/* More than any release has in its table of operations. */
#define ABI_SLOTS 128
#define ABI_OPS	  (sizeof(struct abi_ops) / sizeof(void *))

/* In the word that ibv_qp_to_qp_ex() reads. */
#define ABI_QP_EXTENDED 2

/* A device, as the library found it in sysfs or through netlink. */
struct abi_found_device {
	void *opaque0[3];
	const struct abi_match *match;
	uint8_t opaque1[936];
	uint32_t abi_version;
};

/* A device that a provider has claimed. The library fills it in. */
struct abi_device {
	union {
		struct ibv_device ibv;
		uint8_t opaque[1024];
	};
	uint32_t abi_version; /* ours to fill in */
};

/* A context is passed here by the start of the library's extended one. */
struct abi_registration {
	const char *name;
	uint32_t oldest_abi_version;
	uint32_t newest_abi_version;
	const struct abi_match *matches;
	const void *static_providers;
	bool (*accept)(const struct abi_found_device *found);
	void *(*open)(struct ibv_device *device, int cmd_fd, void *argument);
	void *(*import)(struct ibv_device *device, int cmd_fd);
	void *(*alloc_device)(const struct abi_found_device *found);
	void (*free_device)(void *device);
};

struct abi_library {
	void (*add_driver)(const struct abi_registration *registration);
	/* Owns @cmd_fd from then on, even if it fails. */
	void *(*alloc_context)(struct ibv_device *device, int cmd_fd,
			       size_t size, void *offset, uint32_t driver_id);
	/* Copies the slots that are not NULL. */
	void (*set_ops)(void *context, void *const *slots);
	void (*uninit_context)(void *context);
};

/* The part that moves. */
struct abi_layout {
	size_t context_offset; /* of the ibv_context in the extended one */
	size_t qp_flags_word; /* in union abi_qp */
	uint8_t slots[ABI_OPS]; /* of each member of struct abi_ops */
};

/* Returns 0, ENOMEM, or EPROTO if the library is not as expected. */
int abi_measure(const struct abi_library *library, struct ibv_device *device,
		struct abi_layout *layout);

#endif
