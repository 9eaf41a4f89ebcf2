// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The requester's steps: from a WQE to a message that is ready to travel. */
#include <string.h>

#include "card/diag/explain.h"
#include "keys.h"
#include "mlx.h"
#include "requester.h"

/* Returns the syndrome of a request that this QP must not send. */
static __u8 check(const struct card_qp *qp, const struct card_message *message)
{
	const struct card_qp_config *config = &qp->config;
	/* Only a QP that may WRITE may change a key. */
	const unsigned int needed = is_local(message->opcode) ?
					    MFHCA_ACCESS_REMOTE_WRITE :
					    access_needed(message->opcode);
	unsigned int allowed = config->may_request;
	__u64 longest = 1ULL << config->log_max_message;

	if (config->transport == MFHCA_UC)
		allowed &= MFHCA_ACCESS_REMOTE_WRITE;
	if (config->transport == MFHCA_UD || config->transport == MFHCA_MLX) {
		allowed = 0;
		longest = 1U << config->log_mtu;
	}
	if (unlikely(needed & ~allowed)) {
		because(message, "this %s QP cannot send one%s",
			name_of(transport_names, config->transport),
			is_reliable(config->transport) ?
				", as its max_rd_atomic is 0" :
				"");
		return MFHCA_SYN_LOCAL_QP_OP;
	}
	if (unlikely(message->length > longest))
		because(message, "it has %llu bytes, but %s %llu",
			message->length,
			longest == 1U << config->log_mtu ?
				"the MTU is" :
				"a message can have at most",
			longest);
	else if (is_atomic(message->opcode) &&
		 unlikely(message->length != sizeof(__u64)))
		because(message, "it has %llu bytes, but an atomic needs 8",
			message->length);
	else
		return MFHCA_SYN_NONE;
	return MFHCA_SYN_LOCAL_LENGTH;
}

__u8 requester_decode(struct card *card, struct card_qp *qp, __u32 index,
		      struct card_request *request)
{
	struct card_message *message = &request->message;

	request->index = index;
	message->opcode = 0;
	message->injected_error = MFHCA_SYN_NONE;
	message->length = 0;
	message->psn = qp->requester.psn;
	message->packets = 0;
	message->reason = qp->reason;
	qp->reason[0] = '\0';
	buffer_init(&request->data, card);
	return card->chip->read_send(card, qp, request) ?: check(qp, message);
}

bool requester_must_wait(const struct card_qp *qp,
			 const struct card_request *request)
{
	const struct card_requester *requester = &qp->requester;
	const __u32 in_flight = requester->sent - requester->acked;
	const __u8 opcode = request->message.opcode;

	/* A key may not change under a request that was posted before. */
	if (is_local(opcode))
		return in_flight;
	if (in_flight == CARD_MOST_IN_FLIGHT)
		return true;
	return requester->reads &&
	       (request->fenced || (expects_response(opcode) &&
				    __builtin_popcountll(requester->reads) >=
					    qp->config.max_rd_atomic));
}

static OFF_PATH void add_source_gid(struct card_message *message,
				    const struct card_port *port)
{
	const __u8 index = message->address.gid_index;
	__be64 halves[2];

	if (port->is_ethernet) {
		message->source_gid = port->gids[index];
		return;
	}
	halves[0] = mfhca_to_be64(port->gid_prefix);
	halves[1] = mfhca_to_be64(port->guids[index]);
	memcpy(message->source_gid.bytes, halves, sizeof(halves));
	message->source_gid.version = 0;
}

/* Fills in the headers that come from the QP. Returns a syndrome. */
static __u8 add_headers(struct card *card, const struct card_qp *qp,
			struct card_request *request)
{
	const struct card_qp_config *config = &qp->config;
	const struct card_port *port = qp_port(card, qp);
	struct card_message *message = &request->message;
	__u8 syndrome = MFHCA_SYN_NONE;

	message->transport = config->transport;
	message->log_mtu = config->log_mtu;
	message->on_vl15 = false;
	message->is_repeat = false;
	message->may_migrate = qp_may_migrate(qp);
	message->slid = port->lid;
	message->pkey = port->pkeys[config->pkey_index];
	message->source_qpn = config->number;
	message->payload = &request->data;
	if (unlikely(config->transport == MFHCA_MLX))
		syndrome = mlx_unwrap(card, port, request);
	if (unlikely(syndrome))
		return syndrome;
	if (message->address.global)
		add_source_gid(message, port);
	message->packets = packets_for(qp, message->length);
	return MFHCA_SYN_NONE;
}

bool requester_start(struct card *card, struct card_qp *qp,
		     struct card_request *request, struct card_reply *result)
{
	struct card_requester *requester = &qp->requester;
	const struct card_message *message = &request->message;
	struct card_host *host = card->host;
	__u8 syndrome;

	if (unlikely(is_local(message->opcode))) {
		*result = key_execute(card, qp, request);
		return false;
	}
	if (unlikely(host->admit) &&
	    !host->admit(host, card, qp->config.number, message->length)) {
		*result = reply(CARD_HELD, 0);
		return false;
	}
	syndrome = add_headers(card, qp, request);
	if (unlikely(syndrome)) {
		*result = reply(CARD_NAK, syndrome);
		return false;
	}

	if (expects_response(message->opcode))
		requester->reads |= 1ULL << (request->index - requester->acked);
	requester->sent = request->index + 1;
	requester->psn = psn_after(message);
	return true;
}

void requester_go_back(struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	requester->sent = requester->acked;
	requester->psn = requester->acked_psn;
	requester->reads = 0;
}

void requester_reset(struct card_qp *qp)
{
	size_t kept = sizeof(qp->requester.lock);

	memset((char *)&qp->requester + kept, 0, sizeof(qp->requester) - kept);
	qp->migration = CARD_PATH_MIGRATED;
	qp->path_moved = false;
}
