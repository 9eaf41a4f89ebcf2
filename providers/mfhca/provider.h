/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the provider and abi/ ask of each other. There are two of that
 * directory: one for any installed libibverbs, and one for rdma-core's tree.
 */
#ifndef MFHCA_PROVIDER_PROVIDER_H
#define MFHCA_PROVIDER_PROVIDER_H

#include <stdbool.h>

#include <rdma/mthca-abi.h>

#include <mfhca/abi.h>

#include "abi/abi.h"

struct mfhca_provider {
	/* Of the structure that starts with each ibv_context. */
	size_t context_size;
	/* Sets up a zeroed context, or undoes its work and returns an errno. */
	int (*open)(struct ibv_context *context);
	struct abi_ops ops;
};

/* context.c */
extern struct mfhca_provider mfhca_provider;

/* match.c */
#define MFHCA_OLDEST_ABI MTHCA_UVERBS_ABI_VERSION
#define MFHCA_NEWEST_ABI MFHCA_ABI_CONNECTX
extern const struct abi_match mfhca_matches[];
/* Whether to take a device that matches, and has that ABI version. */
bool mfhca_claims(uint32_t version);
/* Whether an environment variable says yes. Never in a setuid program. */
bool mfhca_is_switched_on(const char *variable);
/* The id of the kernel driver with that version, which every ioctl names. */
uint32_t mfhca_driver_id(uint32_t version);

/* abi/register.c, which also registers the provider as it is loaded. */
uint32_t abi_version(const struct ibv_device *device);
/* Closes a context's descriptors and frees it. */
void abi_free_context(struct ibv_context *context);
/* Of the running library's struct ibv_qp_ex. */
size_t abi_qp_ex_size(void);
/* Makes ibv_qp_to_qp_ex() accept a QP. */
void abi_extend_qp(union abi_qp *qp);

#endif
