// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A fault rule says when it fires, and takes the blame for what follows. */
#include "provoke.h"

static void fire(const char *rule)
{
	connect_two(IBV_QPT_RC);
	mfhca("fault clear");
	mfhca(text("fault add %s", rule));
	post(a, IBV_WR_RDMA_READ, 1, 0, 8);
	expect_line(
		a,
		"QP %#x: fault [1-9]* (%s) fires on request 1 (wr_id 0x1), a READ",
		a->qpn, rule);
}

static void a_status_is_blamed_on_its_rule(void **state)
{
	fire("op=read,status=loc_prot_err");
	expect_failure("loc_prot_err", "fault [1-9] fired");
	fire("op=read,status=rnr_retry_exc_err");
	expect_failure("rnr_retry_exc_err (rnr_retry 7)", "fault [1-9] fired");
	fire("op=read,status=rem_op_err");
	expect_line(
		b,
		"QP %#x: a READ * is refused with rem_op_err: a fault rule fired",
		b->qpn);
	expect_failure("rem_op_err", "a fault rule fired");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_status_is_blamed_on_its_rule),
	};

	return RUN_HEARD(tests);
}
