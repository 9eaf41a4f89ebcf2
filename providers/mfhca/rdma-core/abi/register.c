// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Registers with the libibverbs of this tree, and opens its contexts. */
#include <errno.h>
#include <stdlib.h>

#include "provider.h"

uint32_t abi_version(const struct ibv_device *device)
{
	return verbs_get_device(device)->sysfs->abi_ver;
}

/* The provider's context starts with the ibv_context that ends the library's.
 */
static struct verbs_context *open_context(struct ibv_device *device, int cmd_fd,
					  void *private_data)
{
	size_t size = offsetof(struct verbs_context, context) +
		      mfhca_provider.context_size;
	struct verbs_context *extended = _verbs_init_and_alloc_context(
		device, cmd_fd, size, NULL,
		mfhca_driver_id(abi_version(device)));
	int err;

	if (!extended)
		return NULL;
	err = mfhca_provider.open(&extended->context);
	if (err) {
		abi_free_context(&extended->context);
		errno = err;
		return NULL;
	}
	verbs_set_ops(extended, &mfhca_provider.ops);
	return extended;
}

void abi_free_context(struct ibv_context *context)
{
	struct verbs_context *extended =
		container_of(context, struct verbs_context, context);

	verbs_uninit_context(extended);
	free(extended);
}

size_t abi_qp_ex_size(void)
{
	return sizeof(struct ibv_qp_ex);
}

void abi_extend_qp(union abi_qp *qp)
{
	qp->whole.comp_mask |= VERBS_QP_EX;
}

static bool accept_device(struct verbs_sysfs_dev *found)
{
	return found->match && mfhca_claims(found->abi_ver);
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *found)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_device_ops device_ops = {
	.name = "mfhca",
	.match_min_abi_version = MFHCA_OLDEST_ABI,
	.match_max_abi_version = MFHCA_NEWEST_ABI,
	.match_table = mfhca_matches,
	.match_device = accept_device,
	.alloc_context = open_context,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
};
PROVIDER_DRIVER(mfhca, device_ops);
