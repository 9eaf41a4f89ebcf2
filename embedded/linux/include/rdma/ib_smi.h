/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Subnet management packets. Only what the driver names has a name. */
#ifndef MFHCA_RDMA_IB_SMI_H
#define MFHCA_RDMA_IB_SMI_H

#include <mfhca/hw/mad.h>
#include <rdma/ib_mad.h>

struct ib_smp {
	u8 before_attribute[16];
	__be16 attr_id;
	u8 before_data[46];
	u8 data[MFHCA_SMP_DATA_SIZE];
	u8 paths[128];
};

MFHCA_ASSERT_SIZE(ib_smp, 256);

#define IB_SMP_DIRECTION cpu_to_be16(1 << 15)

#define IB_SMP_ATTR_NODE_DESC	   cpu_to_be16(MFHCA_ATTR_NODE_DESCRIPTION)
#define IB_SMP_ATTR_GUID_INFO	   cpu_to_be16(MFHCA_ATTR_GUID_INFO)
#define IB_SMP_ATTR_PORT_INFO	   cpu_to_be16(MFHCA_ATTR_PORT_INFO)
#define IB_SMP_ATTR_PKEY_TABLE	   cpu_to_be16(MFHCA_ATTR_PKEY_TABLE)
#define IB_SMP_ATTR_SL_TO_VL_TABLE cpu_to_be16(MFHCA_ATTR_SL_TO_VL)
#define IB_SMP_ATTR_SM_INFO	   cpu_to_be16(0x20)
#define IB_SMP_ATTR_VENDOR_MASK	   cpu_to_be16(0xff00)

#endif
