// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdlib.h>

#include "rmpp.h"
#include "smi.h"
#include "transaction.h"

#define LONGEST_ACK_WAIT_MS 2000

static bool runs_rmpp(const struct mad_client *client)
{
	return client->rmpp_version && !client->takes_segments;
}

static void end(struct mad_transaction *transaction, bool timed_out)
{
	timer_cancel(&transaction->timer);
	LIST_REMOVE(transaction, link);
	transaction->done(transaction, timed_out);
}

static void send_segment(const struct mad_transaction *transaction, u32 segment)
{
	const u8 *message = (const u8 *)transaction->message;
	const size_t offset =
		class_data_offset(transaction->message->mad_hdr.mgmt_class);
	const size_t room = sizeof(struct ib_mad) - offset;
	const size_t start = offset + (segment - 1) * room;
	const u32 padding =
		offset + transaction->segments * room - transaction->size;
	struct rmpp_header header = { RMPP_VERSION, RMPP_DATA, RMPP_ACTIVE,
				      .segment = cpu_to_be32(segment) };
	struct ib_mad mad = {};

	if (segment == 1)
		header.flags |= RMPP_FIRST;
	if (segment == transaction->segments)
		header.flags |= RMPP_LAST;
	/* The two ends tell the length from there on. */
	if (header.flags != RMPP_ACTIVE)
		header.length_or_window = cpu_to_be32(
			(transaction->segments - segment + 1) * RMPP_PAYLOAD -
			padding);
	memcpy(&mad, message, offset);
	memcpy(mad.data, &header, sizeof(header));
	memcpy((u8 *)&mad + offset, message + start,
	       min(room, transaction->size - start));
	mad_send(&transaction->to, &mad);
}

static void try_again(struct timer *timer);

/* Sends what is due, and waits for an ACK or for the response. */
static void go_on(struct mad_transaction *transaction)
{
	const u32 last = min(transaction->window, transaction->segments);
	u32 wait_ms = transaction->timeout_ms;

	if (!transaction->segments)
		mad_send(&transaction->to, transaction->message);
	while (transaction->sent < last && !mad_is_congested(&transaction->to))
		send_segment(transaction, ++transaction->sent);
	if (transaction->acked < transaction->segments &&
	    (!wait_ms || wait_ms > LONGEST_ACK_WAIT_MS))
		wait_ms = LONGEST_ACK_WAIT_MS;
	if (wait_ms)
		timer_set(&transaction->timer, wait_ms, try_again);
	else
		end(transaction, false);
}

static void try_again(struct timer *timer)
{
	struct mad_transaction *transaction =
		container_of(timer, struct mad_transaction, timer);

	if (!transaction->retries_left) {
		end(transaction, true);
		return;
	}
	transaction->retries_left--;
	transaction->sent = transaction->acked;
	go_on(transaction);
}

/*
 * Our request or our response, in @header's transaction. A request's id is ours
 * alone, but two peers may have chosen the same one.
 */
static struct mad_transaction *find(const struct mad_client *client,
				    const struct ib_mad_hdr *header,
				    const struct mad_address *peer,
				    bool response)
{
	struct mad_transaction *each;

	LIST_FOREACH(each, &client->transactions, link) {
		const struct ib_mad_hdr *own = &each->message->mad_hdr;

		if (own->tid == header->tid &&
		    own->mgmt_class == header->mgmt_class &&
		    mad_is_response(own) == response &&
		    (!response || is_same_peer(&each->to, peer)))
			break;
	}
	return each;
}

static struct mad_transaction *find_answered(const struct mad_client *client,
					     const struct mad_receive *received)
{
	const struct ib_mad_hdr *header = &received->mad->mad_hdr;

	return find(client, header, &received->from, !mad_is_response(header));
}

static void take_ack(struct mad_transaction *transaction,
		     const struct mad_receive *received)
{
	const struct rmpp_header header = rmpp_of(received->mad);
	const u32 window = be32_to_cpu(header.length_or_window);
	const u32 segment = be32_to_cpu(header.segment);

	if (transaction->acked == transaction->segments ||
	    window < transaction->window || segment < transaction->acked ||
	    (window == transaction->window && segment == transaction->acked))
		return;
	if (segment > transaction->acked)
		transaction->retries_left = transaction->retries;
	transaction->acked = segment;
	transaction->sent = max(transaction->sent, segment);
	transaction->window = window;
	/* The peer may now send its own segments. */
	if (segment == transaction->segments && transaction->timeout_ms)
		rmpp_acknowledge(&received->from, received->mad, 0, 1);
	go_on(transaction);
}

/* Returns what is wrong with an RMPP packet, or zero. @ours may be NULL. */
static enum rmpp_status fault_of(const struct rmpp_header *header,
				 const struct mad_transaction *ours)
{
	const u32 segment = be32_to_cpu(header->segment);

	if (header->version != RMPP_VERSION)
		return RMPP_BAD_VERSION;
	if (header->type == RMPP_STOP || header->type == RMPP_ABORT)
		return 0;
	if (header->type != RMPP_DATA && header->type != RMPP_ACK)
		return RMPP_BAD_TYPE;
	if (header->status)
		return RMPP_BAD_STATUS;
	if (header->type == RMPP_DATA)
		return (segment == 1) == !!(header->flags & RMPP_FIRST) ?
			       0 :
			       RMPP_BAD_FIRST_SEGMENT;
	if (be32_to_cpu(header->length_or_window) < segment)
		return RMPP_WINDOW_TOO_SMALL;
	if (ours && segment > min(ours->segments, ours->window))
		return RMPP_SEGMENT_TOO_BIG;
	return 0;
}

/* Nobody gets a response that is not waited for, unless it is a segment. */
static void take_message(struct mad_client *client,
			 const struct mad_receive *received,
			 const struct ib_mad *message, size_t size)
{
	if (mad_is_response(&message->mad_hdr)) {
		struct mad_transaction *ours = find_answered(client, received);

		if (ours)
			end(ours, false);
		else if (runs_rmpp(client) || !rmpp_is_active(message))
			return;
	}
	client->deliver(client, &received->from, message, size);
}

static void take_rmpp(struct mad_client *client,
		      const struct mad_receive *received)
{
	struct mad_transaction *ours = find_answered(client, received);
	const struct rmpp_header header = rmpp_of(received->mad);
	enum rmpp_status fault;

	if (ours && ours->acked == ours->segments)
		ours = NULL;
	fault = fault_of(&header, ours);
	if (fault)
		rmpp_refuse(&received->from, received->mad, fault);
	if (!fault && header.type == RMPP_DATA) {
		size_t size;
		struct ib_mad *message =
			reassembly_add(&client->reassemblies, received, &size);

		if (message)
			take_message(client, received, message, size);
		free(message);
	} else if (ours && !fault && header.type == RMPP_ACK) {
		take_ack(ours, received);
	} else if (ours && header.type != RMPP_DATA) {
		end(ours, false);
	}
}

static void receive(struct mad_agent *agent, const struct mad_receive *received)
{
	struct mad_client *client =
		container_of(agent, struct mad_client, agent);

	if (runs_rmpp(client) && rmpp_is_active(received->mad))
		take_rmpp(client, received);
	else
		take_message(client, received, received->mad,
			     sizeof(*received->mad));
}

int mad_client_start(struct mad_client *client)
{
	struct mad_agent *agent = &client->agent;
	const u8 class = agent->mgmt_class;

	if (agent->subnet && rdma_protocol_roce(agent->device, agent->port))
		return -EPROTONOSUPPORT;
	if (client->rmpp_version > RMPP_VERSION ||
	    (class ? client->rmpp_version && !class_has_rmpp(class) :
		     client->takes_segments))
		return -EINVAL;
	agent->receive = receive;
	LIST_INIT(&client->transactions);
	LIST_INIT(&client->reassemblies);
	return (agent->subnet ? mad_open_subnet() : 0) ?:
		       mad_register_agent(agent);
}

void mad_client_stop(struct mad_client *client)
{
	mad_unregister_agent(&client->agent);
	while (!LIST_EMPTY(&client->transactions))
		end(LIST_FIRST(&client->transactions), false);
	reassemblies_clear(&client->reassemblies);
}

static int count_segments(const struct mad_client *client,
			  struct mad_transaction *transaction)
{
	struct ib_mad *message = transaction->message;
	const size_t offset = class_data_offset(message->mad_hdr.mgmt_class);

	if (transaction->size < offset ||
	    (client->rmpp_version &&
	     !class_has_rmpp(message->mad_hdr.mgmt_class)))
		return -EINVAL;
	if (runs_rmpp(client) && rmpp_is_active(message)) {
		transaction->segments =
			DIV_ROUND_UP(transaction->size - offset, sizeof(*message) - offset) ?:
				1;
		return 0;
	}
	if (runs_rmpp(client))
		memset(message->data, 0, sizeof(struct rmpp_header));
	return transaction->size > sizeof(*message) ? -EINVAL : 0;
}

int mad_transaction_start(struct mad_client *client,
			  struct mad_transaction *transaction)
{
	struct ib_mad_hdr *header = &transaction->message->mad_hdr;
	const bool response = mad_is_response(header);
	struct ib_mad trial = *transaction->message;
	int err = mad_check_address(&transaction->to);

	err = err ?: count_segments(client, transaction);
	if (err)
		return err;
	if (smi_depart(&trial, client->agent.port) == SMI_NOWHERE)
		return -EINVAL;
	if (!response)
		header->tid = cpu_to_be64((u64)client->agent.id << 32 |
					  (u32)be64_to_cpu(header->tid));
	/* A program's own segments all have one id. */
	if ((runs_rmpp(client) || !rmpp_is_active(transaction->message)) &&
	    find(client, header, &transaction->to, response))
		return -EINVAL;
	transaction->retries_left = transaction->retries;
	transaction->window = 1;
	LIST_INSERT_HEAD(&client->transactions, transaction, link);
	go_on(transaction);
	return 0;
}
