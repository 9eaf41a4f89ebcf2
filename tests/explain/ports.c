// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A program that names port 2 of a card with one port learns how to get it. */
#include "../support/verbs/heard.h"

#define ADVICE ": mfhca? has no port 2; 'mfhca run --ports 2' gives it one"

static void each_verb_that_takes_a_port_names_the_option(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 2 };
	struct ibv_ah_attr address = { .dlid = 1, .port_num = 2 };
	struct ibv_port_attr port;

	a = open_end();
	REFUSED(ibv_query_port(a->context, 2, &port), EINVAL,
		"ibv_query_port" ADVICE);
	NOT_MADE(ibv_create_ah(a->pd, &address), EINVAL,
		 "ibv_create_ah" ADVICE);
	REFUSED(ibv_modify_qp(a->qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS),
		EINVAL, "ibv_modify_qp" ADVICE);
}

static void an_alternate_path_names_the_option(void **state)
{
	struct ibv_qp_attr attr = {
		.alt_port_num = 2,
		.alt_ah_attr = { .dlid = 1, .port_num = 2 },
	};

	open_pair();
	REFUSED(ibv_modify_qp(a->qp, &attr, IBV_QP_ALT_PATH), EINVAL,
		"ibv_modify_qp" ADVICE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(each_verb_that_takes_a_port_names_the_option),
		HEARD(an_alternate_path_names_the_option),
	};

	return RUN_HEARD(tests);
}
