// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Decodes work requests and completions, for a client that traces them. */
#include <arpa/inet.h>
#include <stdio.h>

#include "log.h"
#include "names.h"
#include "trace.h"
#include "wr_id.h"

#define PART_SIZE 160

static bool has_immediate(__u8 opcode)
{
	return opcode == MFHCA_WQE_SEND_IMM || opcode == MFHCA_WQE_WRITE_IMM;
}

static void describe_flush(const struct card_message *message, char *text)
{
	const __u32 types = mfhca_unpack(MFHCA_FETH_TYPES, message->feth);

	if (mfhca_unpack(MFHCA_FETH_LEVEL, message->feth) == MFHCA_FLUSH_MR)
		text += sprintf(text, ", for the whole region");
	else
		text += sprintf(text, ", for %llu bytes",
				message->flush_length);
	sprintf(text, "%s%s", types & MFHCA_FLUSH_GLOBAL ? ", global" : "",
		types & MFHCA_FLUSH_PERSISTENT ? ", persistent" : "");
}

static void describe_operands(const struct card_request *request, char *text)
{
	const struct card_message *message = &request->message;
	const struct card_grant *grant = &request->grant;

	*text = '\0';
	if (!is_send(message->opcode) && !is_local(message->opcode))
		text += sprintf(text, ", address %#llx, rkey %#x",
				message->remote_address, message->rkey);
	else if (message->opcode != MFHCA_WQE_SEND &&
		 message->opcode != MFHCA_WQE_SEND_IMM)
		text += sprintf(text, ", key %#x", message->rkey);

	if (has_immediate(message->opcode))
		sprintf(text, ", immediate %#x",
			mfhca_from_be32(message->immediate));
	else if (message->opcode == MFHCA_WQE_FETCH_ADD)
		sprintf(text, ", add %#llx", message->operand);
	else if (message->opcode == MFHCA_WQE_COMPARE_SWAP)
		sprintf(text, ", compare %#llx, swap %#llx", message->compare,
			message->operand);
	else if (message->opcode == MFHCA_WQE_ATOMIC_WRITE)
		sprintf(text, ", value %#llx", message->operand);
	else if (message->opcode == MFHCA_WQE_FLUSH)
		describe_flush(message, text);
	else if (message->opcode == MFHCA_WQE_BIND ||
		 message->opcode == MFHCA_WQE_FAST_REGISTER)
		sprintf(text, ", for %llu bytes at %#llx", grant->length,
			grant->address);
}

void describe_address(const struct card_address *address,
		      char text[CARD_ADDRESS_SIZE])
{
	char gid[INET6_ADDRSTRLEN];

	if (address->dlid || !address->global)
		sprintf(text, "LID %u", address->dlid);
	else
		sprintf(text, "GID %s",
			inet_ntop(AF_INET6, address->dgid, gid, sizeof(gid)));
}

void trace_request(struct card *card, const struct card_qp *qp,
		   const struct card_request *request)
{
	const struct card_message *message = &request->message;
	char operands[PART_SIZE], target[PART_SIZE] = "";
	char address[CARD_ADDRESS_SIZE];

	describe_operands(request, operands);
	/* A special QP's destination is in the headers among its data. */
	if (!is_local(message->opcode) && qp->config.transport != MFHCA_MLX) {
		describe_address(&message->address, address);
		sprintf(target, " of %llu bytes to QP %#x at %s, PSN %#x",
			message->length, message->remote_qpn, address,
			message->psn);
	}
	qp_log(card, qp, CARD_TRACE, "request %u%s: %s%s%s%s%s",
	       request->index + 1, SEND_ID(card, qp, request->index),
	       name_of(opcode_names, message->opcode), target, operands,
	       request->signaled ? ", signaled" : "",
	       message->solicited ? ", solicited" : "");
}

void trace_completion(struct card *card,
		      const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	const char *status = name_of(syndrome_names, completion->syndrome);
	const struct card_cq *cq = completion->cq;
	const struct card_qp *qp = completion->qp;
	const __u32 qpn = qp->config.number, wqe = completion->wqe;

	if (completion->is_send)
		cq_log(card, cq, CARD_TRACE,
		       "request %u%s of QP %#x completes: %s", wqe + 1,
		       SEND_ID(card, qp, wqe), qpn, status);
	else if (!message || completion->syndrome)
		cq_log(card, cq, CARD_TRACE,
		       "a receive%s of QP %#x completes: %s",
		       RECEIVE_ID(card, qp, wqe), qpn, status);
	else
		cq_log(card, cq, CARD_TRACE,
		       "a receive%s of QP %#x completes: %s, %s of %u bytes from QP %#x",
		       RECEIVE_ID(card, qp, wqe), qpn, status,
		       name_of(opcode_names, message->opcode),
		       completion->length, message->source_qpn);
}
