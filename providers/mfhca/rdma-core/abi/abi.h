/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The types of libibverbs' private interface, under the provider's names. */
#ifndef MFHCA_PROVIDER_ABI_H
#define MFHCA_PROVIDER_ABI_H

#include <infiniband/driver.h>

#define abi_mr	  verbs_mr
#define abi_ops	  verbs_context_ops
#define abi_match verbs_match_ent

#define ABI_MATCH_PCI(vendor, device) VERBS_PCI_MATCH(vendor, device, NULL)
#define ABI_MATCH_DRIVER_ID(id)	      VERBS_DRIVER_ID(id)

union abi_qp {
	struct ibv_qp ibv;
	struct ibv_qp_ex ex;
	struct verbs_qp whole;
};

#endif
