// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A device that goes from under its user, and comes back. The shell commands in
 * OBSERVER_REMOVE and OBSERVER_ADD do that. The host is as for cm.c.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>

#include <rdma/rdma_cma.h>

#include "observer.h"

#define OWN 0xc0000201

enum role {
	IDLE,
	WILDCARD,
	BOUND,
	LISTENER,
	ROUTED,
	CALLER,
	CALLEE,
	ROLES
};

static const char *const roles[] = { "idle",   "wildcard", "bound", "listener",
				     "routed", "caller",   "callee" };

static struct rdma_event_channel *events;
static struct rdma_cm_id *ids[ROLES];
static struct ibv_comp_channel *channel;
static struct ibv_cq *watched;
static struct ibv_srq *srq;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
static char buffer[2] = "x", name[IBV_SYSFS_NAME_MAX];

static struct sockaddr *address(in_addr_t host, in_port_t service)
{
	static struct sockaddr_in in = { .sin_family = AF_INET };

	in.sin_addr.s_addr = htonl(host);
	in.sin_port = htons(service);
	return (struct sockaddr *)&in;
}

static struct rdma_cm_id *await(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	NEED(await_fd(events->fd, PATIENCE_MS));
	NEED(!rdma_get_cm_event(events, &event) && event->event == type);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void route(struct rdma_cm_id *id)
{
	NEED(!rdma_resolve_addr(id, NULL, address(OWN, 7471), PATIENCE_MS));
	await(RDMA_CM_EVENT_ADDR_RESOLVED);
	NEED(!rdma_resolve_route(id, PATIENCE_MS));
	await(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void make_ids(void)
{
	events = NEED(rdma_create_event_channel());
	for (enum role role = 0; role < CALLEE; role++)
		NEED(!rdma_create_id(events, &ids[role], NULL, RDMA_PS_TCP));
	NEED(!rdma_bind_addr(ids[WILDCARD], address(INADDR_ANY, 7470)));
	NEED(!rdma_listen(ids[WILDCARD], 1));
	NEED(!rdma_bind_addr(ids[BOUND], address(OWN, 7472)));
	NEED(!rdma_bind_addr(ids[LISTENER], address(OWN, 7471)));
	NEED(!rdma_listen(ids[LISTENER], 1));
	route(ids[ROUTED]);
	route(ids[CALLER]);
	NEED(!rdma_connect(ids[CALLER],
			   &(struct rdma_conn_param){ .qp_num = 0x3000 }));
	ids[CALLEE] = await(RDMA_CM_EVENT_CONNECT_REQUEST);
	NEED(!rdma_accept(ids[CALLEE],
			  &(struct rdma_conn_param){ .qp_num = 0x3001 }));
	await(RDMA_CM_EVENT_CONNECT_RESPONSE);
	NEED(!rdma_establish(ids[CALLER]));
	await(RDMA_CM_EVENT_ESTABLISHED);
}

static int post_receive(void)
{
	struct ibv_sge sge = { (uintptr_t)&buffer[1], 1, mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(qp, &wr, &bad);
}

static int post_send(void)
{
	struct ibv_sge sge = { (uintptr_t)buffer, 1, mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED };

	return ibv_post_send(qp, &wr, &bad);
}

/* Leaves a SEND's two completions in the CQ, and one more receive posted. */
static void send_to_self(void)
{
	struct ibv_qp_attr attr;

	buffer[1] = 0;
	mr = NEED(
		ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE));
	qp = NEED(create_qp(IBV_QPT_RC));
	NEED(!bring_to(qp, attributes(qp->qp_num), IBV_QPS_RTS));
	NEED(!post_receive() && !post_receive() && !post_send());
	/* The card answers a command after the doorbells before it. */
	NEED(!ibv_query_qp(qp, &attr, IBV_QP_STATE,
			   &(struct ibv_qp_init_attr){}));
}

static void count_completions(const char *question)
{
	struct ibv_wc wc[4];
	const int count = ibv_poll_cq(cq, ARRAY_SIZE(wc), wc);

	answer(question, "%d, status %d, data '%.1s'", count,
	       count > 0 ? (int)wc[count - 1].status : -1, &buffer[1]);
}

static void run(const char *variable)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	NEED(!system(NEED(getenv(variable))));
}

static struct ibv_device *find_device(void)
{
	struct ibv_device **each = NEED(ibv_get_device_list(NULL));

	while (*each && strcmp(ibv_get_device_name(*each), name))
		each++;
	return *each;
}

static void ask_events(void)
{
	struct ibv_async_event event;
	void *cookie;

	about("removed, events");
	fcntl(context->async_fd, F_SETFL, O_NONBLOCK);
	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	answer("POLLIN", "%d",
	       !!(await_fd(context->async_fd, PATIENCE_MS) & POLLIN));
	/* Linux may tell of the port first, or of QPs that it has stopped. */
	while (!ibv_get_async_event(context, &event) &&
	       event.event_type != IBV_EVENT_DEVICE_FATAL)
		ibv_ack_async_event(&event);
	answer("last event", "%s", ibv_event_type_str(event.event_type));
	CALL("next event", ibv_get_async_event(context, &event));
	answer("poll after that", "%#x", await_fd(context->async_fd, 0));
	answer("poll of a channel", "%#x", await_fd(channel->fd, PATIENCE_MS));
	CALL("get_cq_event",
	     ibv_get_cq_event(channel, &(struct ibv_cq *){ NULL }, &cookie));
}

static void ask_verbs(const char *when)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_ah_attr path = { .dlid = port.lid, .port_num = 1 };
	struct ibv_ah *ah;

	about("%s, old context", when);
	count_completions("completions");
	CALL("post_recv", post_receive());
	CALL("post_send", post_send());
	CALL("req_notify_cq", ibv_req_notify_cq(watched, 0));
	count_completions("completions after a post");
	CALL("query_device",
	     ibv_query_device(context, &(struct ibv_device_attr){}));
	CALL("query_port",
	     ibv_query_port(context, 1, &(struct ibv_port_attr){}));
	CALL("query_qp", ibv_query_qp(qp, &attr, IBV_QP_STATE,
				      &(struct ibv_qp_init_attr){}));
	CALL("modify_qp", ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	CALL("query_srq", ibv_query_srq(srq, &(struct ibv_srq_attr){}));
	CALL("resize_cq", ibv_resize_cq(watched, 100));
	MAKE("alloc_pd", ibv_alloc_pd(context));
	MAKE("reg_mr", ibv_reg_mr(pd, buffer, 1, 0));
	MAKE("create_cq", ibv_create_cq(context, 1, NULL, NULL, 0));
	MAKE("create_comp_channel", ibv_create_comp_channel(context));
	MAKE("create_qp", create_qp(IBV_QPT_RC));
	ah = MAKE("create_ah", ibv_create_ah(pd, &path));
	if (ah)
		CALL("destroy_ah", ibv_destroy_ah(ah));
}

static void ask_destroys(void)
{
	CALL("destroy_qp", ibv_destroy_qp(qp));
	CALL("destroy_srq", ibv_destroy_srq(srq));
	CALL("destroy_cq", ibv_destroy_cq(watched));
	CALL("destroy_comp_channel", ibv_destroy_comp_channel(channel));
	CALL("dereg_mr", ibv_dereg_mr(mr));
	CALL("dealloc_pd", ibv_dealloc_pd(pd));
	CALL("close_device", ibv_close_device(context));
}

/* On Linux, one end of the connection may first hear of the other's close. */
static void ask_ids(void)
{
	unsigned int removals[ROLES] = {};
	struct rdma_cm_event *event;
	int tos = 0;

	while (await_fd(events->fd, 0) && !rdma_get_cm_event(events, &event)) {
		for (enum role role = 0; role < ROLES; role++)
			removals[role] +=
				event->id == ids[role] && !event->status &&
				event->event == RDMA_CM_EVENT_DEVICE_REMOVAL;
		rdma_ack_cm_event(event);
	}
	for (enum role role = 0; role < ROLES; role++) {
		about("removed, %s id", roles[role]);
		answer("DEVICE_REMOVAL", "%u", removals[role]);
		CALL("set_option",
		     rdma_set_option(ids[role], RDMA_OPTION_ID,
				     RDMA_OPTION_ID_TOS, &tos, 1));
		if (role >= BOUND) {
			CALL("listen", rdma_listen(ids[role], 1));
			CALL("disconnect", rdma_disconnect(ids[role]));
			CALL("migrate_id", rdma_migrate_id(ids[role], events));
		}
		if (role != IDLE)
			CALL("destroy_id", rdma_destroy_id(ids[role]));
	}
	about("removed, new id");
	CALL("bind", rdma_bind_addr(ids[IDLE], address(OWN, 7471)));
}

static void ask_paths(const char *when, const struct ibv_device *old)
{
	char node[sizeof("/dev/infiniband/") + IBV_SYSFS_NAME_MAX];

	about("%s, paths", when);
	snprintf(node, sizeof(node), "/dev/infiniband/%s", old->dev_name);
	answer("listed", "%d", !!find_device());
	CALL("adapter", access(old->ibdev_path, F_OK));
	CALL("uverbs", access(old->dev_path, F_OK));
	CALL("node", access(node, F_OK));
	CALL("rdma_cm", access("/dev/infiniband/rdma_cm", F_OK));
}

static void use_anew(void)
{
	about("added, new context");
	context = NEED(ibv_open_device(NEED(find_device())));
	pd = NEED(ibv_alloc_pd(context));
	cq = NEED(ibv_create_cq(context, 255, NULL, NULL, 0));
	NEED(!ibv_query_port(context, 1, &port));
	SHOW(port, state);
	send_to_self();
	count_completions("completions");
	about("added, new id");
	if (!CALL("bind", rdma_bind_addr(ids[IDLE], address(OWN, 7471))))
		MAKE("alloc_pd", ibv_alloc_pd(ids[IDLE]->verbs));
}

void observe_removal(void)
{
	struct ibv_srq_init_attr small = { .attr = { 1, 1, 0 } };
	struct ibv_mr *spare;

	snprintf(name, sizeof(name), "%s", context->device->name);
	channel = NEED(ibv_create_comp_channel(context));
	watched = NEED(ibv_create_cq(context, 1, NULL, channel, 0));
	srq = NEED(ibv_create_srq(pd, &small));
	/* Both providers ask about the port only for their first handle. */
	NEED(!ibv_destroy_ah(NEED(
		ibv_create_ah(pd, &(struct ibv_ah_attr){ .dlid = port.lid,
							 .port_num = 1 }))));
	spare = NEED(ibv_reg_mr(pd, buffer, 1, 0));
	send_to_self();
	make_ids();

	run("OBSERVER_REMOVE");
	ask_events();
	ask_verbs("removed");
	CALL("dereg_mr", ibv_dereg_mr(spare));
	ask_ids();
	ask_paths("removed", context->device);
	MAKE("open_device", ibv_open_device(context->device));

	run("OBSERVER_ADD");
	ask_paths("added", context->device);
	ask_verbs("added");
	ask_destroys();
	use_anew();
}
