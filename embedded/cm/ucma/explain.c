// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The line for a refused command, in the words of librdmacm's calls. */
#include <stdio.h>

#include "internal.h"

struct call_words {
	const char *name;
	const char *needs; /* of its id's state, if anything */
	bool is_untraced; /* the library gives it of its own accord */
};

#define CALL(call, ...)                     \
	{                                   \
		.name = (call), __VA_ARGS__ \
	}
#define BIND \
	CALL("rdma_bind_addr", .needs = "an id is bound once, before all else")
#define RESOLVE                   \
	CALL("rdma_resolve_addr", \
	     .needs = "that takes a new id, or one that is only bound")
#define JOIN                        \
	CALL("rdma_join_multicast", \
	     .needs =               \
		     "first bind it to a device's address, or call rdma_resolve_addr")

static const struct call_words *words_for(const struct command *command,
					  u32 opcode)
{
	static const struct call_words calls[] = {
		[RDMA_USER_CM_CMD_CREATE_ID] = CALL("rdma_create_id"),
		[RDMA_USER_CM_CMD_DESTROY_ID] = CALL("rdma_destroy_id"),
		[RDMA_USER_CM_CMD_MIGRATE_ID] = CALL("rdma_migrate_id"),
		[RDMA_USER_CM_CMD_SET_OPTION] = CALL(
			"rdma_set_option",
			.needs =
				"set an id's options before it is bound, and its path once its address is resolved"),
		[RDMA_USER_CM_CMD_GET_EVENT] =
			CALL("rdma_get_cm_event", .is_untraced = true),
		[RDMA_USER_CM_CMD_BIND_IP] = BIND,
		[RDMA_USER_CM_CMD_BIND] = BIND,
		[RDMA_USER_CM_CMD_LISTEN] = CALL(
			"rdma_listen",
			.needs =
				"that takes a new id, or one that is only bound"),
		[RDMA_USER_CM_CMD_RESOLVE_IP] = RESOLVE,
		[RDMA_USER_CM_CMD_RESOLVE_ADDR] = RESOLVE,
		[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = CALL(
			"rdma_resolve_route",
			.needs = "call it once, after the event ADDR_RESOLVED"),
		[RDMA_USER_CM_CMD_CONNECT] = CALL(
			"rdma_connect",
			.needs =
				"call it once, after rdma_resolve_route and the event ROUTE_RESOLVED"),
		[RDMA_USER_CM_CMD_ACCEPT] = CALL(
			"rdma_accept",
			.needs =
				"call it once, for the new id that is in the event CONNECT_REQUEST"),
		[RDMA_USER_CM_CMD_REJECT] = CALL(
			"rdma_reject",
			.needs =
				"call it once, for the new id that is in the event CONNECT_REQUEST"),
		[RDMA_USER_CM_CMD_DISCONNECT] =
			CALL("rdma_disconnect",
			     .needs = "there is no connection to end"),
		[RDMA_USER_CM_CMD_NOTIFY] = CALL(
			"rdma_notify",
			.needs =
				"it passes on IBV_EVENT_COMM_EST, for an id that has been accepted"),
		[RDMA_USER_CM_CMD_INIT_QP_ATTR] = CALL(
			"rdma_init_qp_attr",
			.needs =
				"for INIT it needs a device, and for RTR and RTS a request or a reply; rdma_create_qp and rdma_accept call it",
			.is_untraced = true),
		[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = JOIN,
		[RDMA_USER_CM_CMD_JOIN_MCAST] = JOIN,
		[RDMA_USER_CM_CMD_LEAVE_MCAST] = CALL("rdma_leave_multicast"),
		[UCMA_CMD_RESOLVE_IB_SERVICE] =
			CALL("rdma_resolve_addrinfo",
			     .needs = "first bind it to a device's address"),
		[UCMA_CMD_WRITE_CM_EVENT] = CALL(
			"rdma_write_cm_event",
			.needs =
				"the event must be a user's, and a request's id must have been accepted"),
	};
	static const struct call_words
		establish = CALL(
			"rdma_establish",
			.needs =
				"call it once, after the event CONNECT_RESPONSE"),
		query = CALL("rdma_cm's query", .is_untraced = true);
	const struct rdma_ucm_accept *accept = command->request;

	if (opcode == RDMA_USER_CM_CMD_ACCEPT && !accept->conn_param.valid)
		return &establish;
	return calls[opcode].name ? &calls[opcode] : &query;
}

struct attempt attempt_begin(const struct command *command, u32 opcode)
{
	struct attempt attempt = { .words = words_for(command, opcode) };

	if (!command->id)
		return attempt;
	attempt.number = command->id->number;
	attempt.situation = cma_situation(command->id);
	if (!attempt.words->is_untraced)
		caller_log(CARD_TRACE, "rdma_cm: id %u: %s", attempt.number,
			   attempt.words->name);
	return attempt;
}

void attempt_explain(const struct attempt *attempt, struct ucma_call *call,
		     int err)
{
	const struct call_words *words = attempt->words;
	const char *reason = *cma_refusal.reason ? cma_refusal.reason :
						   strerrordesc_np(-err);
	const size_t room = sizeof(call->refusal);

	if (err == -EAGAIN || cma_refusal.is_told)
		return;
	/* An RTU may come before a notify, and libraries probe for features. */
	call->is_expected = cma_refusal.is_expected || err == -EISCONN ||
			    err == -ENOSYS;
	if (!attempt->number)
		snprintf(call->refusal, room, "%s: %s", words->name, reason);
	else if (err == -EINVAL && !*cma_refusal.reason && words->needs)
		snprintf(call->refusal, room, "%s: id %u %s; %s", words->name,
			 attempt->number, attempt->situation, words->needs);
	else
		snprintf(call->refusal, room, "%s: id %u: %s", words->name,
			 attempt->number, reason);
}
