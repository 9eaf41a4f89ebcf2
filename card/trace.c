// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Decodes work requests and completions, for a client that traces them. */
#include <arpa/inet.h>
#include <stdio.h>

#include "engine.h"
#include "names.h"

#define PART_SIZE 160

static bool has_immediate(__u8 opcode)
{
	return opcode == MFHCA_WQE_SEND_IMM || opcode == MFHCA_WQE_WRITE_IMM;
}

static void describe_operands(const struct card_request *request, char *text)
{
	const struct card_grant *grant = &request->grant;

	*text = '\0';
	if (access_needed(request->opcode) && !is_local(request->opcode))
		text += sprintf(text, ", address %#llx, rkey %#x",
				request->remote_address, request->rkey);
	else if (request->opcode != MFHCA_WQE_SEND &&
		 request->opcode != MFHCA_WQE_SEND_IMM)
		text += sprintf(text, ", key %#x", request->rkey);

	if (has_immediate(request->opcode))
		sprintf(text, ", immediate %#x",
			mfhca_from_be32(request->immediate));
	else if (request->opcode == MFHCA_WQE_FETCH_ADD)
		sprintf(text, ", add %#llx", request->operand);
	else if (request->opcode == MFHCA_WQE_COMPARE_SWAP)
		sprintf(text, ", compare %#llx, swap %#llx", request->compare,
			request->operand);
	else if (request->opcode == MFHCA_WQE_BIND ||
		 request->opcode == MFHCA_WQE_FAST_REGISTER)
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
	char operands[PART_SIZE], target[PART_SIZE] = "";
	char address[CARD_ADDRESS_SIZE];

	describe_operands(request, operands);
	/* A special QP's destination is in the headers among its data. */
	if (!is_local(request->opcode) && qp->config.transport != MFHCA_MLX) {
		describe_address(request->address, address);
		sprintf(target, " of %llu bytes to QP %#x at %s, PSN %#x",
			request->data.length, request->remote_qpn, address,
			qp->requester.psn);
	}
	qp_log(card, qp, CARD_TRACE, "request %u: %s%s%s%s%s",
	       qp->requester.done + 1, name_of(opcode_names, request->opcode),
	       target, operands, request->signaled ? ", signaled" : "",
	       request->solicited ? ", solicited" : "");
}

void trace_completion(struct card *card,
		      const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	const char *status = name_of(syndrome_names, completion->syndrome);
	const struct card_cq *cq = completion->cq;
	__u32 qpn = completion->qp->config.number;

	if (completion->is_send)
		cq_log(card, cq, CARD_TRACE,
		       "request %u of QP %#x completes: %s",
		       completion->wqe + 1, qpn, status);
	else if (!message || completion->syndrome)
		cq_log(card, cq, CARD_TRACE,
		       "a receive of QP %#x completes: %s", qpn, status);
	else
		cq_log(card, cq, CARD_TRACE,
		       "a receive of QP %#x completes: %s, %s of %u bytes from QP %#x",
		       qpn, status,
		       name_of(opcode_names, message->request->opcode),
		       completion->length, message->source_qpn);
}
