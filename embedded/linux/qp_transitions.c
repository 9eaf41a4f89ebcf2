// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which attributes each QP transition needs, and which it allows. */
#include <rdma/ib_verbs.h>

#include "card/control.h"
#include "embedded.h"

enum transition {
	FORBIDDEN = 0,
	BARE = 1 << 0, /* to RESET or to error, with no attribute */
	TO_INIT = 1 << 1,
	IN_INIT = 1 << 2,
	TO_RTR = 1 << 3,
	TO_RTS = 1 << 4,
	RESUME = 1 << 5, /* to RTS from RTS or SQD */
	RECOVER = 1 << 6, /* to RTS from SQE */
	DRAIN = 1 << 7,
	IN_SQD = 1 << 8,
};

#define RC	BIT(IB_QPT_RC)
#define UC	BIT(IB_QPT_UC)
#define UD	BIT(IB_QPT_UD)
#define SPECIAL (BIT(IB_QPT_SMI) | BIT(IB_QPT_GSI))
/* Each end of XRC has one half of RC. */
#define REQUESTERS (RC | BIT(IB_QPT_XRC_INI))
#define RESPONDERS (RC | BIT(IB_QPT_XRC_TGT))
#define RELIABLE   (REQUESTERS | RESPONDERS)
#define CONNECTED  (RELIABLE | UC)
#define ALL	   (CONNECTED | UD | SPECIAL)

static const struct rule {
	unsigned int attributes, types;
	unsigned int needed_by, allowed_in; /* transitions */
} rules[] = {
	{ IB_QP_CUR_STATE, ALL, 0, TO_RTS | RESUME },
	{ IB_QP_CUR_STATE, UC | UD | SPECIAL, 0, RECOVER },
	{ IB_QP_EN_SQD_ASYNC_NOTIFY, ALL, 0, DRAIN },
	{ IB_QP_PKEY_INDEX, ALL, TO_INIT, IN_INIT | TO_RTR | IN_SQD },
	{ IB_QP_PORT, ALL & ~SPECIAL, TO_INIT, IN_INIT },
	{ IB_QP_PORT, RELIABLE, 0, IN_SQD },
	{ IB_QP_QKEY, UD | SPECIAL, TO_INIT,
	  IN_INIT | TO_RTR | TO_RTS | RESUME | RECOVER | IN_SQD },
	{ IB_QP_ACCESS_FLAGS, CONNECTED, TO_INIT,
	  IN_INIT | TO_RTR | TO_RTS | RESUME | IN_SQD },
	{ IB_QP_ACCESS_FLAGS, UC, 0, RECOVER },
	{ IB_QP_AV, CONNECTED, TO_RTR, IN_SQD },
	{ IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN, CONNECTED, TO_RTR,
	  0 },
	{ IB_QP_MAX_DEST_RD_ATOMIC, RESPONDERS, TO_RTR, IN_SQD },
	{ IB_QP_MIN_RNR_TIMER, RESPONDERS, TO_RTR, TO_RTS | RESUME | IN_SQD },
	{ IB_QP_SQ_PSN, ALL, TO_RTS, 0 },
	{ IB_QP_TIMEOUT, RELIABLE, TO_RTS, IN_SQD },
	{ IB_QP_RETRY_CNT | IB_QP_RNR_RETRY, REQUESTERS, TO_RTS, IN_SQD },
	{ IB_QP_MAX_QP_RD_ATOMIC, REQUESTERS, TO_RTS, IN_SQD },
	{ IB_QP_ALT_PATH, CONNECTED, 0, TO_RTR | TO_RTS | RESUME | IN_SQD },
	{ IB_QP_PATH_MIG_STATE, CONNECTED, 0, TO_RTS | RESUME | IN_SQD },
};

static enum transition classify(enum ib_qp_state from, enum ib_qp_state to)
{
	static const enum transition moves[IB_QPS_ERR + 1][IB_QPS_ERR + 1] = {
		[IB_QPS_RESET][IB_QPS_INIT] = TO_INIT,
		[IB_QPS_INIT][IB_QPS_INIT] = IN_INIT,
		[IB_QPS_INIT][IB_QPS_RTR] = TO_RTR,
		[IB_QPS_RTR][IB_QPS_RTS] = TO_RTS,
		[IB_QPS_RTS][IB_QPS_RTS] = RESUME,
		[IB_QPS_RTS][IB_QPS_SQD] = DRAIN,
		[IB_QPS_SQD][IB_QPS_SQD] = IN_SQD,
		[IB_QPS_SQD][IB_QPS_RTS] = RESUME,
		[IB_QPS_SQE][IB_QPS_RTS] = RECOVER,
	};

	if (to == IB_QPS_RESET || (to == IB_QPS_ERR && from != IB_QPS_RESET))
		return BARE;
	return moves[from][to];
}

static const char *list_attributes(char *text, unsigned int mask)
{
	static const char *const names[] = {
		"STATE",
		"CUR_STATE",
		"EN_SQD_ASYNC_NOTIFY",
		"ACCESS_FLAGS",
		"PKEY_INDEX",
		"PORT",
		"QKEY",
		"AV",
		"PATH_MTU",
		"TIMEOUT",
		"RETRY_CNT",
		"RNR_RETRY",
		"RQ_PSN",
		"MAX_QP_RD_ATOMIC",
		"ALT_PATH",
		"MIN_RNR_TIMER",
		"SQ_PSN",
		"MAX_DEST_RD_ATOMIC",
		"PATH_MIG_STATE",
		"CAP",
		"DEST_QPN",
	};
	char *end = text;

	*text = '\0';
	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (mask & BIT(bit))
			end += sprintf(end, "%sIBV_QP_%s",
				       end > text ? ", " : "", names[bit]);
	return text;
}

__thread u32 embedded_changing_qpn;

static void explain(enum ib_qp_state from, enum ib_qp_state to,
		    enum ib_qp_type type, unsigned int missing,
		    unsigned int extra)
{
	static const char *const states[] = { "RESET", "INIT", "RTR", "RTS",
					      "SQD",   "SQE",  "ERR" };
	static const char *const types[] = { [IB_QPT_SMI] = "SMI",
					     [IB_QPT_GSI] = "GSI",
					     [IB_QPT_RC] = "RC",
					     [IB_QPT_UC] = "UC",
					     [IB_QPT_UD] = "UD",
					     [IB_QPT_XRC_INI] = "XRC send",
					     [IB_QPT_XRC_TGT] = "XRC receive" };
	char first[CARD_LINE_SIZE], second[CARD_LINE_SIZE];

	/* Programs put all their QPs into error as they end, used or not. */
	if (classify(from, to) == FORBIDDEN)
		caller_log(to == IB_QPS_ERR ? CARD_VERBOSE : CARD_EXPLAIN,
			   "ibv_modify_qp: QP %#x: it cannot go from %s to %s",
			   embedded_changing_qpn, states[from], states[to]);
	else
		caller_log(
			CARD_EXPLAIN,
			"ibv_modify_qp: QP %#x: %s to %s on this %s QP%s%s%s%s%s",
			embedded_changing_qpn, states[from], states[to],
			types[type], missing ? " lacks " : "",
			list_attributes(first, missing),
			missing && extra ? ", and" : "",
			extra ? " does not take " : "",
			list_attributes(second, extra));
}

bool ib_modify_qp_is_ok(enum ib_qp_state from, enum ib_qp_state to,
			enum ib_qp_type type, enum ib_qp_attr_mask mask)
{
	enum transition transition = classify(from, to);
	unsigned int needed = 0, allowed = IB_QP_STATE;
	const struct rule *rule;

	for (rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (!(rule->types & BIT(type)))
			continue;
		if (rule->needed_by & transition)
			needed |= rule->attributes;
		if (rule->allowed_in & transition)
			allowed |= rule->attributes;
	}
	if (transition != FORBIDDEN && (mask & ~allowed) == needed)
		return true;
	explain(from, to, type, needed & ~mask, mask & ~(allowed | needed));
	return false;
}
