// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* RDMA netlink: the device, its objects, and messages that are malformed. */
#include <rdma/rdma_cma.h>

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stddef.h>
#include <sys/socket.h>

#include "observer.h"

#define ATTR(name)    RDMA_NLDEV_ATTR_##name
#define COMMAND(name) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##name)
#define LAST_SEQUENCE 99
#define SHOWN_BYTES   24

static int fd;
static uint32_t own_index;
static struct {
	struct nlmsghdr header;
	char attributes[256];
} request;

static void begin(uint16_t type, uint16_t flags)
{
	memset(&request, 0, sizeof(request));
	request.header = (struct nlmsghdr){ NLMSG_HDRLEN, type, flags, 1, 0 };
}

static void put(uint16_t type, const void *value, size_t size)
{
	struct nlattr *attr = (void *)&request + request.header.nlmsg_len;

	*attr = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attr + 1, value, size);
	request.header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

static void put_number(uint16_t type, uint32_t value)
{
	put(type, &value, sizeof(value));
}

/* Names the device, and the port too unless that is zero. */
static void begin_for(uint16_t type, uint16_t flags, uint32_t port_number)
{
	begin(type, NLM_F_REQUEST | flags);
	put_number(ATTR(DEV_INDEX), own_index);
	if (port_number)
		put_number(ATTR(PORT_INDEX), port_number);
}

#define EACH_ATTRIBUTE(attr, start, size)                         \
	for (const struct nlattr *attr = (start);                 \
	     (const void *)attr < (const void *)(start) + (size); \
	     attr = (const void *)attr + NLA_ALIGN(attr->nla_len))

static bool is_among(uint16_t type, const uint16_t *types)
{
	while (*types && *types != type)
		types++;
	return *types;
}

static const uint16_t nests[] = { ATTR(RES_SUMMARY),
				  ATTR(RES_SUMMARY_ENTRY),
				  ATTR(RES_QP),
				  ATTR(RES_QP_ENTRY),
				  ATTR(RES_CM_ID),
				  ATTR(RES_CM_ID_ENTRY),
				  ATTR(RES_CQ),
				  ATTR(RES_CQ_ENTRY),
				  ATTR(RES_MR),
				  ATTR(RES_MR_ENTRY),
				  ATTR(RES_PD),
				  ATTR(RES_PD_ENTRY),
				  ATTR(RES_CTX),
				  ATTR(RES_CTX_ENTRY),
				  ATTR(RES_SRQ),
				  ATTR(RES_SRQ_ENTRY),
				  ATTR(STAT_HWCOUNTERS),
				  ATTR(STAT_HWCOUNTER_ENTRY),
				  0 };

/* Their values depend on what else the machine has, or has had. */
static const uint16_t varying[] = { ATTR(DEV_INDEX),
				    ATTR(DEV_NAME),
				    ATTR(RES_LQPN),
				    ATTR(RES_RQPN),
				    ATTR(RES_PID),
				    ATTR(RES_PDN),
				    ATTR(RES_CQN),
				    ATTR(RES_MRN),
				    ATTR(RES_CM_IDN),
				    ATTR(RES_CTXN),
				    ATTR(RES_SRQN),
				    ATTR(RES_LKEY),
				    ATTR(RES_RKEY),
				    ATTR(RES_SUMMARY_ENTRY_CURR),
				    ATTR(STAT_HWCOUNTER_ENTRY_VALUE),
				    ATTR(CHARDEV),
				    ATTR(CHARDEV_NAME),
				    0 };

static const uint16_t texts[] = { ATTR(FW_VERSION), ATTR(DEV_PROTOCOL),
				  ATTR(RES_SUMMARY_ENTRY_NAME),
				  ATTR(STAT_HWCOUNTER_ENTRY_NAME), 0 };

static void show_value(const char *question, const struct nlattr *attr)
{
	const uint16_t type = attr->nla_type & NLA_TYPE_MASK;
	const size_t size = attr->nla_len - NLA_HDRLEN;
	const unsigned char *bytes = (const void *)(attr + 1);
	char text[2 * SHOWN_BYTES + 1] = "";

	for (size_t i = 0; i < size && i < SHOWN_BYTES; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
	if (is_among(type, varying))
		answer(question, "set");
	else
		answer(question, "%s",
		       is_among(type, texts) ? (const char *)bytes : text);
}

/* Whether it is an object's entry, and that object is not this process's. */
static bool is_anothers(const struct nlattr *nest)
{
	EACH_ATTRIBUTE(attr, nest + 1, nest->nla_len - NLA_HDRLEN)
	if (attr->nla_type == ATTR(RES_KERN_NAME) ||
	    (attr->nla_type == ATTR(RES_PID) &&
	     *(const pid_t *)(attr + 1) != getpid()))
		return true;
	return false;
}

/* How many of each nest the answers to this request have had. */
static unsigned int entries[RDMA_NLDEV_ATTR_MAX];

/* A question is the path to an attribute. A table may span messages. */
/* NOLINTNEXTLINE(misc-no-recursion): attributes nest. */
static void show_attributes(const char *path, const void *start, size_t size,
			    bool nests_only)
{
	EACH_ATTRIBUTE(attr, start, size)
	{
		const uint16_t type = attr->nla_type & NLA_TYPE_MASK;
		char question[128];

		if (!type)
			continue;
		snprintf(question, sizeof(question), "%s/%u", path, type);
		if (!is_among(type, nests)) {
			if (!nests_only)
				show_value(question, attr);
		} else if (!is_anothers(attr)) {
			if (strchr(path, '/'))
				sprintf(strchr(question, '\0'), "#%u",
					entries[type]++);
			show_attributes(question, attr + 1,
					attr->nla_len - NLA_HDRLEN, false);
		}
	}
}

static void show_message(const struct nlmsghdr *header, unsigned int count)
{
	const int *error = NLMSG_DATA(header);

	if (header->nlmsg_type == NLMSG_ERROR) {
		answer("acknowledgement", "%s, flags %#x, %u bytes",
		       error_name(-*error), header->nlmsg_flags,
		       header->nlmsg_len);
	} else if (header->nlmsg_type == NLMSG_DONE) {
		answer("end", "%s, flags %#x", error_name(-*error),
		       header->nlmsg_flags);
	} else {
		if (!count)
			answer("message", "type %#x, flags %#x",
			       header->nlmsg_type, header->nlmsg_flags);
		show_attributes("attribute ", NLMSG_DATA(header),
				header->nlmsg_len - NLMSG_HDRLEN, count);
	}
}

static void send_marker(void)
{
	const struct nlmsghdr marker = { NLMSG_HDRLEN, NLMSG_NOOP, NLM_F_ACK,
					 LAST_SEQUENCE, 0 };

	NEED(send(fd, &marker, sizeof(marker), 0) > 0);
}

/* Another message, which is only acknowledged, shows that no more will come. */
static void ask(const char *name)
{
	static _Alignas(struct nlmsghdr) char datagram[8 * PAGE];
	bool is_in_dump = false, has_marker = true;
	unsigned int count = 0;

	about("netlink %s", name);
	memset(entries, 0, sizeof(entries));
	NEED(send(fd, &request, NLMSG_ALIGN(request.header.nlmsg_len), 0) > 0);
	send_marker();
	while (has_marker || is_in_dump) {
		int size = NEED(recv(fd, datagram, sizeof(datagram), 0));

		for (struct nlmsghdr *header = (void *)datagram;
		     NLMSG_OK(header, size);
		     header = NLMSG_NEXT(header, size)) {
			if (header->nlmsg_seq == LAST_SEQUENCE) {
				has_marker = false;
				continue;
			}
			is_in_dump = header->nlmsg_flags & NLM_F_MULTI &&
				     header->nlmsg_type != NLMSG_DONE;
			show_message(header, count++);
		}
	}
}

#define ASK(name, command, flags, port_number, ...)              \
	({                                                       \
		begin_for(COMMAND(command), flags, port_number); \
		__VA_ARGS__;                                     \
		ask(name);                                       \
	})

static void ask_chardev(const char *type)
{
	char name[64];

	for (int named = 0; named < 3; named++) {
		if (named)
			begin_for(COMMAND(GET_CHARDEV), 0, named - 1);
		else
			begin(COMMAND(GET_CHARDEV), NLM_F_REQUEST);
		put(ATTR(CHARDEV_TYPE), type, strlen(type) + 1);
		snprintf(name, sizeof(name), "node %s of %s", type,
			 (const char *[]){ "nothing", "device",
					   "port" }[named]);
		ask(name);
	}
}

static void ask_about_device(void)
{
	static const char *const nodes[] = { "uverbs", "rdma_cm", "umad",
					     "issm" };

	ASK("device", GET, NLM_F_ACK, 0);
	ASK("port", PORT_GET, 0, 1);
	ASK("ports", PORT_GET, NLM_F_DUMP, 0);
	ASK("system", SYS_GET, 0, 0);
	ASK("summary", RES_GET, 0, 0);
	ASK("counters", STAT_GET, 0, 1);
	ASK("counters' status", STAT_GET_STATUS, 0, 1);
	ASK("QP counters", STAT_GET, NLM_F_DUMP, 0,
	    put_number(ATTR(STAT_RES), ATTR(RES_QP)));
	ASK("QP counters' mode", STAT_GET, 0, 1,
	    put_number(ATTR(STAT_RES), ATTR(RES_QP)),
	    put_number(ATTR(STAT_MODE), 0));
	ASK("unknown QP counter", STAT_GET, 0, 1,
	    put_number(ATTR(STAT_RES), ATTR(RES_QP)),
	    put_number(ATTR(STAT_COUNTER_ID), 1));
	EACH(type, nodes)
		ask_chardev(*type);
}

static void ask_about_objects(void)
{
	static char buffer[100];
	struct ibv_srq *srq = NEED(ibv_create_srq(
		pd, &(struct ibv_srq_init_attr){ .attr = { 15, 1, 0 } }));
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));
	struct sockaddr_in any = { AF_INET, htons(7471), {}, {} };
	struct rdma_cm_id *id;

	NEED(!bring_to(qp, attributes(qp->qp_num), IBV_QPS_RTS));
	NEED(ibv_reg_mr(pd, buffer, sizeof(buffer), 0));
	ASK("PDs", RES_PD_GET, NLM_F_DUMP, 0);
	ASK("contexts", RES_CTX_GET, NLM_F_DUMP, 0);
	ASK("CQs", RES_CQ_GET, NLM_F_DUMP, 0);
	ASK("MRs", RES_MR_GET, NLM_F_DUMP, 0);
	ASK("QPs", RES_QP_GET, NLM_F_DUMP, 1);
	ASK("QP", RES_QP_GET, 0, 1, put_number(ATTR(RES_LQPN), qp->qp_num));
	ASK("QP of the other port", RES_QP_GET, 0, 2,
	    put_number(ATTR(RES_LQPN), qp->qp_num));
	ASK("QP of no port", RES_QP_GET, 0, 0,
	    put_number(ATTR(RES_LQPN), qp->qp_num));
	ASK("unknown CQ", RES_CQ_GET, 0, 0, put_number(ATTR(RES_CQN), ~0U));
	ASK("CQ of a port", RES_CQ_GET, 0, 1, put_number(ATTR(RES_CQN), ~0U));
	ASK("unnamed CQ", RES_CQ_GET, 0, 0);

	NEED(!ibv_destroy_qp(qp));
	NEED(ibv_create_qp(
		pd, &(struct ibv_qp_init_attr){ .send_cq = cq,
						.recv_cq = cq,
						.srq = srq,
						.cap = { 1, 0, 1, 0, 0 },
						.qp_type = IBV_QPT_UD }));
	ASK("QPs in RESET", RES_QP_GET, NLM_F_DUMP, 0);
	ASK("SRQs", RES_SRQ_GET, NLM_F_DUMP, 0);

	NEED(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	NEED(!rdma_bind_addr(id, (struct sockaddr *)&any));
	NEED(!rdma_listen(id, 1));
	ASK("ids", RES_CM_ID_GET, NLM_F_DUMP, 0);
}

static void ask_badly(void)
{
	static const char zeros[80];

	ASK("port 3", PORT_GET, 0, 3);
	ASK("no port", PORT_GET, 0, 0);
	ASK("dump of port 3", RES_QP_GET, NLM_F_DUMP, 3);
	ASK("dump of the system", SYS_GET, NLM_F_DUMP, 0);
	ASK("rename", SET, 0, 0, put(ATTR(DEV_NAME), "x", 2));
	ASK("raw QPs", RES_QP_GET_RAW, NLM_F_DUMP, 0);
	ASK("unknown statistics", STAT_GET, 0, 1,
	    put_number(ATTR(STAT_RES), 1));
	ASK("unknown device", GET, 0, 0, put_number(ATTR(DEV_INDEX), 1000));
	ASK("short number", GET, 0, 0, put(ATTR(LID), zeros, 2));
	ASK("short number to the system", SYS_GET, 0, 0,
	    put(ATTR(LID), zeros, 2));
	ASK("short nest", GET, 0, 0, put(ATTR(RES_QP), zeros, 2));
	ASK("short address", GET, 0, 0, put(ATTR(RES_SRC_ADDR), zeros, 16));
	ASK("endless name", GET, 0, 0, put(ATTR(DEV_NAME), "abcd", 4));
	ASK("long name", GET, 0, 0, put(ATTR(DEV_NAME), zeros, sizeof(zeros)));
	ASK("unknown attribute", PORT_GET, 0, 1, put(999, zeros, 3));
	ASK("attribute past the end", GET, 0, 0,
	    ((struct nlattr *)request.attributes)->nla_len = 100);
	ASK("no request", GET, 0, 0, request.header.nlmsg_flags = NLM_F_ACK);
	ASK("short header", GET, 0, 0, request.header.nlmsg_len = 8);
	ASK("unknown command", GET, 0, 0, request.header.nlmsg_type += 500);
	ASK("unused command", UNSPEC, 0, 0);
	ASK("unknown client", GET, 0, 0, request.header.nlmsg_type |= 0x8000);
	begin(COMMAND(RES_PD_GET), NLM_F_REQUEST | NLM_F_DUMP);
	ask("dump of no device");
}

void observe_netlink(void)
{
	struct sockaddr_nl name = { .nl_family = AF_NETLINK };

	about("netlink socket");
	CALL("stream", socket(AF_NETLINK, SOCK_STREAM, NETLINK_RDMA));
	fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	own_index = ibv_get_device_index(context->device);
	CALL("short bind", bind(fd, (struct sockaddr *)&name, 4));
	CALL("bind", bind(fd, (struct sockaddr *)&name, sizeof(name)));
	name.nl_pid = 12345;
	CALL("second bind", bind(fd, (struct sockaddr *)&name, sizeof(name)));
	CALL("connect to a process",
	     connect(fd, (struct sockaddr *)&name, sizeof(name)));
	CALL("unknown option",
	     setsockopt(fd, SOL_NETLINK, 99, &fd, sizeof(fd)));
	ask_about_device();
	ask_about_objects();
	ask_badly();
}
