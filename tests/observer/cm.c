// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* rdma_cm, on a host that has 192.0.2.1/24, 2001:db8::1/64 and no router. */
#include <fcntl.h>
#include <netdb.h>
#include <sys/wait.h>

#include <rdma/rdma_cma.h>

#include "observer.h"

#define OWN	"192.0.2.1"
#define SERVICE "7471"

static struct rdma_event_channel *channel;

static struct sockaddr *address(const char *host, const char *service)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *found;

	NEED(!getaddrinfo(host, service, &hints, &found));
	return found->ai_addr;
}

static struct rdma_cm_id *create_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	NEED(!rdma_create_id(channel, &id, NULL, space));
	return id;
}

/* Returns the event's id. A @question of NULL keeps it out of the output. */
static struct rdma_cm_id *await(struct rdma_event_channel *on,
				const char *question)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	NEED(await_fd(on->fd, PATIENCE_MS));
	NEED(!rdma_get_cm_event(on, &event));
	if (question)
		answer(question, "%s, status %d, %d bytes",
		       rdma_event_str(event->event), event->status,
		       event->param.conn.private_data_len);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

enum stage {
	IDLE,
	BOUND,
	LISTENING,
	ADDRESSED,
	ROUTED,
	STAGES
};

static struct rdma_cm_id *id_at(enum stage stage, enum rdma_port_space space)
{
	struct rdma_cm_id *id = create_id(space);

	if (stage == BOUND || stage == LISTENING)
		NEED(!rdma_bind_addr(id, address(OWN, "0")));
	if (stage == LISTENING)
		NEED(!rdma_listen(id, 1));
	if (stage >= ADDRESSED) {
		NEED(!rdma_resolve_addr(id, NULL, address(OWN, SERVICE),
					PATIENCE_MS));
		await(channel, NULL);
	}
	if (stage == ROUTED) {
		NEED(!rdma_resolve_route(id, PATIENCE_MS));
		await(channel, NULL);
	}
	return id;
}

static int set_option(struct rdma_cm_id *id, int name, size_t size)
{
	return rdma_set_option(id, RDMA_OPTION_ID, name, &(int){ 1 }, size);
}

static int qp_attributes(struct rdma_cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	return rdma_init_qp_attr(id, &attr, &mask);
}

/* Destroying the id withdraws any event that the call has caused. */
#define TRY(question, call)                                  \
	do {                                                 \
		struct rdma_cm_id *id = id_at(stage, space); \
                                                             \
		CALL(question, call);                        \
		rdma_destroy_id(id);                         \
	} while (0)

static void try_calls(enum stage stage, enum rdma_port_space space)
{
	static const char *const stages[] = { "idle", "bound", "listening",
					      "addressed", "routed" };
	struct rdma_conn_param offer = { .qp_num = 1234 };

	about("%s id in space %#x", stages[stage], space);
	TRY("bind", rdma_bind_addr(id, address(OWN, "0")));
	TRY("listen", rdma_listen(id, 0));
	TRY("resolve_addr",
	    rdma_resolve_addr(id, NULL, address(OWN, SERVICE), PATIENCE_MS));
	TRY("reject", rdma_reject(id, NULL, 0));
	TRY("notify", rdma_notify(id, IBV_EVENT_COMM_EST));
	TRY("leave", rdma_leave_multicast(id, address("239.1.2.3", "0")));
	TRY("attributes for INIT", qp_attributes(id, IBV_QPS_INIT));
	TRY("attributes for RTR", qp_attributes(id, IBV_QPS_RTR));
	TRY("TOS", set_option(id, RDMA_OPTION_ID_TOS, 1));
	TRY("REUSEADDR", set_option(id, RDMA_OPTION_ID_REUSEADDR, sizeof(int)));
	TRY("AFONLY", set_option(id, RDMA_OPTION_ID_AFONLY, sizeof(int)));
	TRY("ACK_TIMEOUT", set_option(id, RDMA_OPTION_ID_ACK_TIMEOUT, 1));
	/* librdmacm itself crashes on an id that has no device. */
	if (stage == IDLE)
		return;
	TRY("resolve_route", rdma_resolve_route(id, PATIENCE_MS));
	TRY("disconnect", rdma_disconnect(id));
	TRY("accept", rdma_accept(id, &offer));
	if (stage != ROUTED)
		TRY("connect", rdma_connect(id, &offer));
}

static void try_addresses(void)
{
	static const char *const hosts[] = {
		OWN,	       "0.0.0.0", "127.0.0.1", "198.51.100.1",
		"2001:db8::1", "::",	  "::1",       "2001:db8:1::1",
	};
	const enum rdma_port_space space = RDMA_PS_TCP;
	const enum stage stage = IDLE;
	struct rdma_cm_id *first;

	EACH(host, hosts) {
		about("address %s", *host);
		first = create_id(space);
		if (!CALL("bind",
			  rdma_bind_addr(first, address(*host, SERVICE))))
			answer("has a device", "%d", !!first->verbs);
		TRY("bind again", rdma_bind_addr(id, address(*host, SERVICE)));
		TRY("bind beside", rdma_bind_addr(id, address(OWN, SERVICE)));
		rdma_destroy_id(first);
		first = create_id(space);
		if (!CALL("resolve", rdma_resolve_addr(first, NULL,
						       address(*host, SERVICE),
						       PATIENCE_MS)))
			await(channel, "resolved");
		rdma_destroy_id(first);
	}
	about("id");
	TRY("bind a low port", rdma_bind_addr(id, address(OWN, "80")));
	TRY("bind AF_UNIX",
	    rdma_bind_addr(id, &(struct sockaddr){ .sa_family = AF_UNIX }));
	TRY("resolve across families",
	    rdma_resolve_addr(id, address(OWN, "0"),
			      address("2001:db8::1", SERVICE), PATIENCE_MS));
	TRY("unknown option", set_option(id, 99, 1));
	TRY("option of another size", set_option(id, RDMA_OPTION_ID_TOS, 4));
	CALL("unknown space", rdma_create_id(channel, &first, NULL, 0x999));
}

static struct rdma_cm_id *call(enum rdma_port_space space, uint8_t bytes)
{
	static const char data[UINT8_MAX];
	static uint32_t qp_number = 0x1000;
	struct rdma_conn_param offer = { .qp_num = qp_number++,
					 .private_data = data,
					 .private_data_len = bytes };
	struct rdma_cm_id *id = id_at(ROUTED, space);

	return CALL("connect", rdma_connect(id, &offer)) ? NULL : id;
}

static void exchange(enum rdma_port_space space)
{
	struct rdma_event_channel *server = NEED(rdma_create_event_channel());
	struct rdma_conn_param reply = { .qp_num = 0x2000 };
	struct rdma_cm_id *listener, *caller, *callee;

	about("space %#x, no listener", space);
	NEED(call(space, 0));
	await(channel, "caller");
	about("space %#x, too much data", space);
	call(space, UINT8_MAX);
	NEED(!rdma_create_id(server, &listener, NULL, space));
	NEED(!rdma_bind_addr(listener, address(OWN, SERVICE)));
	NEED(!rdma_listen(listener, 4));

	about("space %#x, rejected", space);
	NEED(call(space, 1));
	callee = await(server, "listener");
	CALL("reject", rdma_reject(callee, "no", 2));
	await(channel, "caller");
	CALL("reject again", rdma_reject(callee, NULL, 0));
	CALL("accept after that", rdma_accept(callee, &reply));

	about("space %#x, accepted", space);
	caller = NEED(call(space, 1));
	callee = await(server, "listener");
	CALL("accept", rdma_accept(callee, &reply));
	await(channel, "caller");
	if (space != RDMA_PS_TCP)
		return;
	CALL("establish", rdma_establish(caller));
	await(server, "callee");
	CALL("notify", rdma_notify(callee, IBV_EVENT_COMM_EST));
	CALL("disconnect", rdma_disconnect(caller));
	await(server, "callee then");
	CALL("disconnect in turn", rdma_disconnect(callee));
	await(channel, "caller then");
	CALL("disconnect again", rdma_disconnect(caller));
	rdma_destroy_id(caller);
}

static void use_in_child(void)
{
	struct rdma_cm_id *id = id_at(BOUND, RDMA_PS_TCP), *own;
	struct rdma_cm_event *event;
	int status;

	about("channel in a child");
	if (!fork()) {
		alarm(PATIENCE_MS / 1000);
		CALL("listen", rdma_listen(id, 1));
		CALL("get_cm_event", rdma_get_cm_event(channel, &event));
		CALL("create_id",
		     rdma_create_id(channel, &own, NULL, RDMA_PS_TCP));
		channel = NEED(rdma_create_event_channel());
		CALL("migrate to its own", rdma_migrate_id(id, channel));
		_exit(EXIT_SUCCESS);
	}
	NEED(wait(&status) > 0 && !status);
}

void observe_cm(void)
{
	struct rdma_cm_event *event;

	channel = NEED(rdma_create_event_channel());
	for (enum stage stage = 0; stage < STAGES; stage++) {
		try_calls(stage, RDMA_PS_TCP);
		try_calls(stage, RDMA_PS_UDP);
	}
	try_addresses();
	use_in_child();
	about("channel");
	answer("flags", "%#x", fcntl(channel->fd, F_GETFD));
	CALL("O_NONBLOCK", fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	CALL("get_cm_event", rdma_get_cm_event(channel, &event));
	exchange(RDMA_PS_TCP);
	exchange(RDMA_PS_UDP);
}
