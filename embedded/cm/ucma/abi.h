/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What rdma_cm's ABI has gained since the oldest headers that we build with. */
#ifndef MFHCA_EMBEDDED_CM_UCMA_ABI_H
#define MFHCA_EMBEDDED_CM_UCMA_ABI_H

#include <rdma/rdma_user_cm.h>

enum {
	UCMA_CMD_RESOLVE_IB_SERVICE = RDMA_USER_CM_CMD_JOIN_MCAST + 1,
	UCMA_CMD_WRITE_CM_EVENT,
};

/* The events that a program may write. */
enum {
	UCMA_EVENT_USER = 18,
	UCMA_EVENT_INTERNAL = 19, /* from librdmacm to itself */
};

struct ucma_resolve_ib_service {
	__u32 id, reserved;
	__aligned_u64 service_id;
	__u8 service_name[64];
	__u32 flags, reserved_too;
};

/* Padding follows, up to the size of an event's parameters. */
struct ucma_write_cm_event {
	__u32 id, reserved;
	__u32 event, status;
	__aligned_u64 argument;
};

#endif
