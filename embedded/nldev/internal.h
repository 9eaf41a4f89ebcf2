/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of RDMA netlink share. An int is zero or a negative errno. */
#ifndef MFHCA_EMBEDDED_NLDEV_INTERNAL_H
#define MFHCA_EMBEDDED_NLDEV_INTERNAL_H

#include <netinet/in.h> /* before the kernel's own struct in6_addr */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "nldev.h"

#define ATTR(name) RDMA_NLDEV_ATTR_##name

/* These are newer than the oldest headers that we build with. */
enum {
	CMD_STAT_GET_STATUS = RDMA_NLDEV_CMD_RES_SRQ_GET + 1,
	CMD_RES_SRQ_GET_RAW,
	CMD_NEWDEV,
	CMD_DELDEV,
	COMMANDS,
};

enum {
	ATTR_HWCOUNTER_INDEX = RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK + 1,
	ATTR_HWCOUNTER_DYNAMIC,
	ATTR_PRIVILEGED_QKEY_MODE,
	ATTRIBUTES,
};

/* One request under way. */
struct call {
	const struct nldev_socket *socket;
	const struct nlmsghdr *request;
	const struct nlattr *attrs[ATTRIBUTES];
	bool is_dump;
	/* What it names, once find_device() or find_port() has found it. */
	struct ib_device *device;
	u32 card, port;

	struct nldev_reply *reply;
	size_t message; /* where the one that is being written starts */
};

typedef int nldev_handler(struct call *call);

/* attributes.c. After parsing, each attribute is large enough for its type. */
int parse_attributes(struct call *call);
u32 get_u32(const struct call *call, unsigned int type);
const char *get_string(const struct call *call, unsigned int type);
/* Takes the device of call->card, and returns false if that has none. */
bool take_card(struct call *call);
int find_device(struct call *call);
/* Finds the device too. If none is named, the port is zero. */
int find_any_port(struct call *call);
int find_port(struct call *call);

/* reply.c. What is put goes into the message that was begun last. */
void begin_message(struct call *call, u16 type, u16 flags);
/* An answer to the request, which names the device if the call has one. */
void begin_answer(struct call *call);
void put_payload(struct call *call, const void *bytes, size_t size);
void put_attribute(struct call *call, u16 type, const void *bytes, size_t size);
void put_u8(struct call *call, u16 type, u8 value);
void put_u32(struct call *call, u16 type, u32 value);
void put_u64(struct call *call, u16 type, u64 value);
void put_string(struct call *call, u16 type, const char *text);
size_t begin_nest(struct call *call, u16 type);
void end_nest(struct call *call, size_t nest);

/* devices.c */
nldev_handler nldev_get_device, nldev_get_port, nldev_get_chardev,
	nldev_get_system;
/* Answers for the device that is named, or in a dump for each. */
int for_devices(struct call *call, void (*answer)(struct call *call));

/* resources.c */
nldev_handler nldev_get_summary, nldev_get_qp, nldev_get_cm_id, nldev_get_cq,
	nldev_get_mr, nldev_get_pd, nldev_get_ctx, nldev_get_srq,
	nldev_get_mr_statistics;

/* statistics.c */
nldev_handler nldev_get_statistics, nldev_get_counter_status;

#endif
