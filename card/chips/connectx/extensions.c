// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Decodes the WQEs of ATOMIC WRITE and FLUSH. */
#include <string.h>

#include "card/engine/extensions.h"
#include "card/engine/wqe.h"
#include "extensions.h"

__u8 extension_read_send(const struct card_qp *qp, const char *at,
			 const char *end, struct card_request *request)
{
	struct card_message *message = &request->message;
	const union cx_extension_seg *seg =
		(const void *)wqe_read_remote(qp, at, end, message);

	if (!qp_has_extension(qp, message->opcode) ||
	    !is_reliable(qp->config.transport) || !seg ||
	    (const char *)(seg + 1) > end)
		return MFHCA_SYN_LOCAL_QP_OP;
	/* Whatever follows the segment is ignored. */
	request->scatter_list = request->scatter_end = end;
	if (message->opcode == MFHCA_WQE_FLUSH) {
		message->feth = read_word(&seg->flush.feth);
		message->flush_length = read_word(&seg->flush.length);
	} else {
		message->length = sizeof(seg->data);
		memcpy(&message->operand, seg->data, sizeof(seg->data));
	}
	return MFHCA_SYN_NONE;
}
