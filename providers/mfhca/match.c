// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which devices the provider takes. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <rdma/mlx4-abi.h>

#include <mfhca/hw/regs.h>

#include "provider.h"

/*
 * Providers that list a device's driver id get the first try. ib_mthca reports
 * none, nor does any driver without netlink.
 */
const struct abi_match mfhca_matches[] = {
	ABI_MATCH_DRIVER_ID(MFHCA_DRIVER_ID),
	ABI_MATCH_DRIVER_ID(RDMA_DRIVER_MLX4),
	ABI_MATCH_PCI(MFHCA_PCI_VENDOR, MFHCA_PCI_TAVOR),
	ABI_MATCH_PCI(MFHCA_PCI_VENDOR, MFHCA_PCI_ARBEL_AS_TAVOR),
	ABI_MATCH_PCI(MFHCA_PCI_VENDOR, MFHCA_PCI_ARBEL),
	ABI_MATCH_PCI(MFHCA_PCI_VENDOR, MFHCA_PCI_CONNECTX),
	ABI_MATCH_PCI(MFHCA_PCI_VENDOR, MFHCA_PCI_CONNECTX_PRO),
	{},
};

/* Zero for a version that no driver we know speaks. */
uint32_t mfhca_driver_id(uint32_t version)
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

bool mfhca_is_switched_on(const char *variable)
{
	static const char *const words[] = { "1", "y", "yes", "true", "on" };
	const char *value = secure_getenv(variable);
	char word[8];

	if (!value || sscanf(value, "%7s", word) != 1)
		return false;
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (!strcasecmp(word, words[i]))
			return true;
	return false;
}

/* The stock drivers' devices are their providers', unless the user says so. */
bool mfhca_claims(uint32_t version)
{
	uint32_t id = mfhca_driver_id(version);

	return id == MFHCA_DRIVER_ID ||
	       (id && mfhca_is_switched_on("MFHCA_CLAIM_STOCK"));
}
