// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a ConnectX can ask of an InfiniHost, the second card, in vain. */
#include "provoke.h"

static void connect_across(enum ibv_qp_type type)
{
	a = open_end(.type = type);
	b = open_end(.type = type, .device = 1);
	connect_ends(a, b);
	receive(b, 1, 0, 4096);
}

static void a_datagram_can_be_too_long_for_the_responder(void **state)
{
	connect_across(IBV_QPT_UD);
	post(a, IBV_WR_SEND, 1, 0, 2049);
	expect_sent(a, 1);
	expect_line(
		a,
		"a UD SEND of 2049 bytes to QP %#x at LID %u, is dropped: the responder's MTU is 2048",
		b->qpn, b->lid);
}

static void the_responder_cannot_invalidate(void **state)
{
	connect_across(IBV_QPT_RC);
	expect_refusal(work_for(a, IBV_WR_SEND_WITH_INV, 1, 0, 8),
		       "rem_inv_req_err",
		       "the responder's chip cannot invalidate keys");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_datagram_can_be_too_long_for_the_responder),
		HEARD(the_responder_cannot_invalidate),
	};

	return RUN_HEARD(tests);
}
