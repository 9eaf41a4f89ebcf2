/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Path records, in the layout that a subnet administrator sends them in. */
#ifndef MFHCA_EMBEDDED_CM_IB_CM_PATH_H
#define MFHCA_EMBEDDED_CM_IB_CM_PATH_H

#include <stdint.h>

#include <rdma/ib_verbs.h>

/* librdmacm passes these as they are (IBA volume 1, section 15.2.5.16). */
struct path_record {
	__be64 service_id;
	union ib_gid dgid, sgid;
	__be16 dlid, slid;
	__be32 flowlabel_hoplimit;
	u8 tclass, reversible_numpath;
	__be16 pkey, qosclass_sl;
	u8 mtu, rate, packetlifetime;
	u8 unused[7];
};

MFHCA_ASSERT_SIZE(path_record, 64);

#define PATH_REVERSIBLE 0x80

#define DEFAULT_PKEY 0xffff

/* The MTU, the rate and the lifetime each share a byte with a selector. */
#define PATH_VALUE_MASK	    0x3f
#define PATH_SELECTOR_SHIFT 6
#define PATH_EXACTLY	    (2 << PATH_SELECTOR_SHIFT)

#define PATH_SL_MASK	0xf
#define PATH_FLOW_SHIFT 8
#define PATH_FLOW_MASK	0xfffff

static inline u8 path_sl(const struct path_record *path)
{
	return be16_to_cpu(path->qosclass_sl) & PATH_SL_MASK;
}

static inline u8 path_hop_limit(const struct path_record *path)
{
	return be32_to_cpu(path->flowlabel_hoplimit);
}

static inline u32 path_flow_label(const struct path_record *path)
{
	return be32_to_cpu(path->flowlabel_hoplimit) >> PATH_FLOW_SHIFT &
	       PATH_FLOW_MASK;
}

static inline bool same_gid(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(union ib_gid));
}

/* Where a path starts. */
struct path_source {
	struct ib_device *device;
	u8 port, gid_index;
};

struct rdma_ah_attr path_to_ah_attr(const struct path_source *source,
				    const struct path_record *path);

#endif
