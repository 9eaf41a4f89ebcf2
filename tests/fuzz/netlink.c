// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Datagrams for RDMA netlink. Each reply must be well formed. */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "hw_counters.h"
#include "nldev/nldev.h"
#include "requests.h"

#define ATTR(name) RDMA_NLDEV_ATTR_##name
#define PORT_ID	   77

static struct nldev_socket nldev = { .port_id = PORT_ID };

void netlink_set_up(struct fabric *fabric, struct ib_device *const *devices)
{
	nldev.devices = devices;
	nldev.bus = fabric_header(fabric);
}

/* Returns the error that it gives. */
static int check_message(const struct nlmsghdr *header)
{
	size_t at = NLMSG_HDRLEN;

	assert_int_equal(header->nlmsg_pid, PORT_ID);
	if (header->nlmsg_type == NLMSG_ERROR ||
	    header->nlmsg_type == NLMSG_DONE) {
		const int *error = NLMSG_DATA(header);

		assert_in_range(-*error, 0, EHWPOISON);
		return *error;
	}
	assert_in_range(header->nlmsg_len, NLMSG_HDRLEN, PAGE_SIZE);
	while (at < header->nlmsg_len) {
		const struct nlattr *attr = (const void *)header + at;

		assert_in_range(attr->nla_len, NLA_HDRLEN,
				header->nlmsg_len - at);
		at += NLA_ALIGN(attr->nla_len);
	}
	return 0;
}

bool netlink_step(struct bytes bytes)
{
	void *datagram = exact_copy(bytes, 0);
	struct nldev_reply reply = {};
	int errors = 0;

	nldev_receive(&nldev, datagram, bytes.size, &reply);
	for (size_t at = 0; at < reply.size;) {
		const struct nlmsghdr *header = (void *)(reply.bytes + at);

		assert_in_range(header->nlmsg_len, NLMSG_HDRLEN,
				reply.size - at);
		errors += !!check_message(header);
		at += header->nlmsg_len;
	}
	free(reply.bytes);
	free(datagram);
	return reply.size && !errors;
}

struct word_attribute {
	struct nlattr header;
	u32 value;
};

static void seed_message(unsigned int command, u16 flags,
			 const void *attributes, size_t size)
{
	const struct nlmsghdr header = {
		.nlmsg_len = sizeof(header) + size,
		.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
	};

	SEED_STEP(NETLINK, header);
	seed_more(attributes, size);
}

#define WORD(name, value)                                            \
	{                                                            \
		{ sizeof(struct word_attribute), ATTR(name) }, value \
	}
#define SEED(command, flags, ...)                                              \
	seed_message(command, flags, (struct word_attribute[]){ __VA_ARGS__ }, \
		     sizeof((struct word_attribute[]){ __VA_ARGS__ }))
#define CMD(name) RDMA_NLDEV_CMD_##name

void netlink_seed(struct ib_device *device)
{
	static const unsigned int dumps[] = {
		CMD(GET),	  CMD(PORT_GET),      CMD(RES_GET),
		CMD(RES_QP_GET),  CMD(RES_CM_ID_GET), CMD(RES_CQ_GET),
		CMD(RES_MR_GET),  CMD(RES_PD_GET),    CMD(RES_CTX_GET),
		CMD(RES_SRQ_GET),
	};
	const struct word_attribute named = WORD(DEV_INDEX, device->index);
	const struct word_attribute port = WORD(PORT_INDEX, 1);
	const struct {
		struct word_attribute device;
		struct nlattr header;
		char type[8];
	} node = { named,
		   { NLA_HDRLEN + sizeof("uverbs"), ATTR(CHARDEV_TYPE) },
		   "uverbs" };

	for (size_t i = 0; i < COUNT(dumps); i++)
		SEED(dumps[i], NLM_F_DUMP, named);
	SEED(CMD(SYS_GET), 0, named);
	SEED(CMD(PORT_GET), 0, named, port);
	SEED(CMD(RES_QP_GET), 0, named, port, WORD(RES_LQPN, 1));
	SEED(CMD(STAT_GET), NLM_F_DUMP, named, WORD(STAT_RES, ATTR(RES_MR)));
	SEED(CMD(STAT_GET), 0, named, port, WORD(STAT_RES, ATTR(RES_QP)),
	     WORD(STAT_MODE, 0));
	seed_message(CMD(GET_CHARDEV), 0, &node, sizeof(node));
	if (!hw_counters_count(device, 1))
		return;
	SEED(CMD(STAT_GET), 0, named, port);
	SEED(CMD(STAT_GET_STATUS), 0, named, port);
}
