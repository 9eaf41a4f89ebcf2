/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A uverbs command that comes by ioctl. Its payload is laid out as for write(),
 * but the headers tell only its number, and the sizes are given beside it.
 */
#ifndef MFHCA_EMBEDDED_PROTOCOL_INVOCATION_H
#define MFHCA_EMBEDDED_PROTOCOL_INVOCATION_H

#include <rdma/ib_user_ioctl_verbs.h>
#include <stdbool.h>
#include <stddef.h>

/* Each way, the driver's part follows the core's. */
struct invocation {
	__u16 is_given;
	__u16 request, driver_request;
	__u16 response, driver_response;
};

static inline size_t invocation_header_size(__u32 number)
{
	return sizeof(struct ib_uverbs_cmd_hdr) +
	       (number & IB_USER_VERBS_CMD_FLAG_EXTENDED ?
			sizeof(struct ib_uverbs_ex_cmd_hdr) :
			0);
}

/* Commands for the methods that write() has no equal of. */
#define METHOD_FLAG 0x40000000U

enum method_command {
	/* As GET_CONTEXT, with no request, and with no file of events. */
	METHOD_OPEN_CONTEXT,
	/* Gives that file, as CREATE_COMP_CHANNEL does its own. */
	METHOD_OPEN_ASYNC,
	METHOD_QUERY_GID,
	/* Its request is that of DEREG_MR. */
	METHOD_QUERY_MR,
	/* Checks the advice for one SGE. */
	METHOD_ADVISE_MR,
};

struct query_gid_request {
	__u32 port, index;
};

/* An interface's index depends on the namespace of the one who asks. */
struct query_gid_response {
	struct ib_uverbs_gid_entry entry;
	char interface[16];
};

struct query_mr_response {
	__u32 lkey, rkey;
	__u64 length, iova;
};

struct advise_mr_request {
	__u32 pd_handle, advice, flags, reserved;
	struct ib_uverbs_sge sge;
};

/* What the caller is to fault in. */
struct advise_mr_response {
	__u64 address, length;
};

#endif
