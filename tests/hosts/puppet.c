// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Makes the call that each line of its input names, and answers with a line: a
 * result, or an errno's name. rdma_cm's calls are on the newest id.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>

#define MOST_WORDS 4
#define QP1_QKEY   0x80010000
#define GID_PREFIX "gid:"

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct rdma_event_channel *channel;
static struct rdma_cm_id *id;

static void answer(int failed)
{
	puts(failed ? strerrorname_np(errno) : "ok");
}

/* An IP address, or "gid:" and a GID. NULL gives NULL. */
static struct sockaddr *parse(struct sockaddr_storage *address,
			      const char *host, const char *port)
{
	struct sockaddr_ib *ib = (void *)address;
	struct addrinfo *found;

	if (!host)
		return NULL;
	if (!strncmp(host, GID_PREFIX, strlen(GID_PREFIX))) {
		*ib = (struct sockaddr_ib){
			.sib_family = AF_IB,
			.sib_pkey = 0xffff,
			.sib_sid = htobe64(RDMA_IB_IP_PS_TCP +
					   strtol(port, NULL, 0)),
			.sib_sid_mask = ~0ULL,
		};
		inet_pton(AF_INET6, host + strlen(GID_PREFIX), &ib->sib_addr);
		return (void *)address;
	}
	if (getaddrinfo(host, port, NULL, &found))
		abort();
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (void *)address;
}

static void print_address(const struct sockaddr *address)
{
	char host[NI_MAXHOST] = "gid";

	if (address->sa_family != AF_IB)
		getnameinfo(address, sizeof(struct sockaddr_in6), host,
			    sizeof(host), NULL, 0, NI_NUMERICHOST);
	printf("%s ", host);
}

/* The RoCE v2 entries, as INDEX=GID@INTERFACE. */
static void gids(char **words)
{
	struct ibv_gid_entry entries[256];
	ssize_t count = ibv_query_gid_table(context, entries, 256, 0);
	char gid[INET6_ADDRSTRLEN], name[IF_NAMESIZE];

	if (count < 0)
		printf("%s", strerrorname_np(-count));
	for (ssize_t i = 0; i < count; i++)
		if (entries[i].gid_type == IBV_GID_TYPE_ROCE_V2)
			printf("%u=%s@%s ", entries[i].gid_index,
			       inet_ntop(AF_INET6, &entries[i].gid, gid,
					 sizeof(gid)),
			       if_indextoname(entries[i].ndev_ifindex, name) ?:
				       "");
	puts("");
}

static void port(char **words)
{
	struct ibv_port_attr attr;

	if (ibv_query_port(context, 1, &attr))
		abort();
	printf("%s %d\n", ibv_port_state_str(attr.state),
	       128 << attr.active_mtu);
}

static void async_event(char **words)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(context, &event))
		abort();
	puts(ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
}

static struct ibv_qp *new_qp(enum ibv_qp_type type)
{
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);

	return ibv_create_qp(
		pd, &(struct ibv_qp_init_attr){ .send_cq = cq,
						.recv_cq = cq,
						.cap = { 1, 1, 1, 1, 0 },
						.qp_type = type });
}

static void numbers(char **words)
{
	printf("%llx %x %x\n", ibv_get_device_guid(context->device),
	       new_qp(IBV_QPT_UC)->qp_num,
	       ibv_reg_mr(pd, &id, sizeof(void *), 0)->rkey);
}

static struct ibv_ah_attr address_vector(char **words)
{
	struct ibv_ah_attr attr = { .port_num = 1,
				    .is_global = 1,
				    .grh.sgid_index =
					    strtol(words[0], NULL, 0) };

	if (inet_pton(AF_INET6, words[1], &attr.grh.dgid) != 1)
		abort();
	return attr;
}

/* SGID_INDEX GID. A QP's move to RTR has to agree with the handle. */
static void reach(char **words)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_256,
		.ah_attr = address_vector(words),
	};
	struct ibv_qp *qp = new_qp(IBV_QPT_UC);
	int error;

	if (ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				  IBV_QP_ACCESS_FLAGS))
		abort();
	error = ibv_create_ah(pd, &attr.ah_attr) ? 0 : errno;
	attr.qp_state = IBV_QPS_RTR;
	errno = ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				      IBV_QP_DEST_QPN | IBV_QP_RQ_PSN);
	if (errno == error)
		answer(error);
	else
		printf("%d for the handle, but %d for the QP\n", error, errno);
}

/* SGID_INDEX GID HEX. Sends that MAD to a QP 1. */
static void send_mad(char **words)
{
	static uint8_t mad[256];
	struct ibv_qp *qp = new_qp(IBV_QPT_UD);
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QP1_QKEY };
	struct ibv_ah_attr to = address_vector(words);
	struct ibv_sge sge = { (uintptr_t)mad, sizeof(mad),
			       ibv_reg_mr(pd, mad, sizeof(mad), 0)->lkey };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND,
				  .send_flags = IBV_SEND_SIGNALED,
				  .sg_list = &sge,
				  .num_sge = 1,
				  .wr.ud = { ibv_create_ah(pd, &to), 1,
					     QP1_QKEY } },
			   *refused;
	struct ibv_wc wc;

	for (size_t i = 0; i < sizeof(mad); i++)
		mad[i] = strtol((char[3]){ words[2][2 * i],
					   words[2][2 * i + 1] },
				NULL, 16);
	attr.qp_state = IBV_QPS_INIT;
	errno = ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_QKEY);
	attr.qp_state = IBV_QPS_RTR;
	errno = errno ?: ibv_modify_qp(qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	errno = errno ?: ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
	errno = errno ?: ibv_post_send(qp, &wr, &refused);
	if (errno)
		abort();
	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		continue;
	puts(wc.status ? ibv_wc_status_str(wc.status) : "ok");
}

/* tcp|udp */
static void create(char **words)
{
	answer(rdma_create_id(channel, &id, NULL,
			      strcmp(words[0], "udp") ? RDMA_PS_TCP :
							RDMA_PS_UDP));
}

/* HOST PORT */
static void start_listening(char **words)
{
	struct sockaddr_storage address;

	answer(rdma_bind_addr(id, parse(&address, words[0], words[1])) ||
	       rdma_listen(id, 0));
}

/* HOST PORT MILLISECONDS [SOURCE] */
static void resolve(char **words)
{
	struct sockaddr_storage from, to;

	answer(rdma_resolve_addr(id, parse(&from, words[3], "0"),
				 parse(&to, words[0], words[1]),
				 strtol(words[2], NULL, 0)));
}

static void route(char **words)
{
	answer(rdma_resolve_route(id, 1));
}

/* No data is sent, so a QP's number need only be unique. */
static struct rdma_conn_param *parameters(void)
{
	static struct rdma_conn_param param;

	param.qp_num = (param.qp_num ?: (uint32_t)getpid() << 8) + 1;
	return &param;
}

static void send_request(char **words)
{
	answer(rdma_connect(id, parameters()));
}

static void send_reply(char **words)
{
	answer(rdma_accept(id, parameters()));
}

static void join(char **words)
{
	answer(rdma_join_multicast(id, rdma_get_peer_addr(id), NULL));
}

/* Its addresses, and the MTU of any path. */
static void describe(char **words)
{
	print_address(rdma_get_local_addr(id));
	print_address(rdma_get_peer_addr(id));
	printf("%d\n",
	       id->route.num_paths ? 128 << id->route.path_rec->mtu : 0);
}

static void cm_event(char **words)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(channel, &event))
		abort();
	printf("%s", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"));
	if (event->status < 0)
		printf(" %s", strerrorname_np(-event->status));
	else if (event->status)
		printf(" %d", event->status);
	puts("");
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		id = event->id;
	rdma_ack_cm_event(event);
}

static void pending(char **words)
{
	printf("%d\n", poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, 0));
}

static const struct command {
	const char *name;
	void (*run)(char **words);
} commands[] = {
	{ "gids", gids },
	{ "port", port },
	{ "async", async_event },
	{ "numbers", numbers },
	{ "reach", reach },
	{ "send", send_mad },
	{ "create", create },
	{ "listen", start_listening },
	{ "resolve", resolve },
	{ "route", route },
	{ "connect", send_request },
	{ "accept", send_reply },
	{ "join", join },
	{ "describe", describe },
	{ "event", cm_event },
	{ "pending", pending },
};

int main(void)
{
	char line[1024];

	setlinebuf(stdout);
	context = ibv_open_device(*ibv_get_device_list(NULL));
	pd = ibv_alloc_pd(context);
	channel = rdma_create_event_channel();
	answer(!pd || !channel);
	while (fgets(line, sizeof(line), stdin)) {
		const char *name = strtok(line, " \n");
		char *words[MOST_WORDS];

		for (int i = 0; i < MOST_WORDS; i++)
			words[i] = strtok(NULL, " \n");
		for (size_t i = 0; i < sizeof(commands) / sizeof(*commands);
		     i++)
			if (!strcmp(name, commands[i].name))
				commands[i].run(words);
	}
	return 0;
}
