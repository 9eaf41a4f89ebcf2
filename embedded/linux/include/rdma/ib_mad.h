/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Management datagrams, as a driver's process_mad operation sees them. */
#ifndef MFHCA_RDMA_IB_MAD_H
#define MFHCA_RDMA_IB_MAD_H

#include <rdma/ib_verbs.h>

#define IB_MGMT_BASE_VERSION 1

enum {
	IB_MGMT_CLASS_SUBN_LID_ROUTED = 0x01,
	IB_MGMT_CLASS_SUBN_ADM = 0x03,
	IB_MGMT_CLASS_PERF_MGMT = 0x04,
	IB_MGMT_CLASS_BM = 0x05,
	IB_MGMT_CLASS_DEVICE_MGMT = 0x06,
	IB_MGMT_CLASS_CM = 0x07,
	IB_MGMT_CLASS_DEVICE_ADM = 0x10,
	IB_MGMT_CLASS_BIS = 0x12,
	IB_MGMT_CLASS_VENDOR_RANGE2_START = 0x30,
	IB_MGMT_CLASS_VENDOR_RANGE2_END = 0x4f,
	IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE = 0x81,
};

enum {
	IB_MGMT_METHOD_GET = 0x01,
	IB_MGMT_METHOD_SET = 0x02,
	IB_MGMT_METHOD_SEND = 0x03,
	IB_MGMT_METHOD_TRAP_REPRESS = 0x07,
	IB_MGMT_METHOD_RESP = 0x80, /* a bit */
	IB_MGMT_METHOD_GET_RESP = 0x81,
};

struct ib_mad_hdr {
	u8 base_version, mgmt_class, class_version, method;
	__be16 status, class_specific;
	__be64 tid;
	__be16 attr_id, reserved;
	__be32 attr_mod;
};

struct ib_mad {
	struct ib_mad_hdr mad_hdr;
	u8 data[232];
};

MFHCA_ASSERT_SIZE(ib_mad, 256);

/* The flags of process_mad, and then the bits of its result. */
enum {
	IB_MAD_IGNORE_MKEY = 1 << 0,
	IB_MAD_IGNORE_BKEY = 1 << 1,
};

enum {
	IB_MAD_RESULT_FAILURE = 0,
	IB_MAD_RESULT_SUCCESS = 1 << 0,
	IB_MAD_RESULT_REPLY = 1 << 1,
	IB_MAD_RESULT_CONSUMED = 1 << 2,
};

#endif
