// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which attributes each transition of a QP takes, and which values. */
#include <stddef.h>

#include "observer.h"

#define ALL_ATTRIBUTES (2 * IBV_QP_DEST_QPN - 1)

static const char *const states[] = { "RESET", "INIT", "RTR", "RTS",
				      "SQD",   "SQE",  "ERR" };
static const struct {
	const char *name;
	enum ibv_qp_type type;
} types[] = {
	{ "RC", IBV_QPT_RC },
	{ "UC", IBV_QPT_UC },
	{ "UD", IBV_QPT_UD },
	{ "XRC_SEND", IBV_QPT_XRC_SEND },
	{ "XRC_RECV", IBV_QPT_XRC_RECV },
};

struct ibv_qp_attr attributes(uint32_t peer)
{
	const struct ibv_ah_attr path = { .dlid = port.lid, .port_num = 1 };

	return (struct ibv_qp_attr){
		.port_num = 1,
		.qp_access_flags = FULL_ACCESS,
		.qkey = QKEY,
		.ah_attr = path,
		.alt_ah_attr = path,
		.alt_port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer,
		.sq_psn = 77,
		.rq_psn = 77,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 16,
		.retry_cnt = 6,
		.rnr_retry = 5,
	};
}

int mask_to_enter(const struct ibv_qp *qp, enum ibv_qp_state state)
{
	const bool datagrams = qp->qp_type == IBV_QPT_UD;
	const bool reliable = !datagrams && qp->qp_type != IBV_QPT_UC;
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			(datagrams ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && !datagrams)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && reliable)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && reliable)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

static int enter(struct ibv_qp *qp, struct ibv_qp_attr attr,
		 enum ibv_qp_state state)
{
	attr.qp_state = state;
	return ibv_modify_qp(qp, &attr, mask_to_enter(qp, state));
}

int bring_to(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state goal)
{
	enum ibv_qp_state last = goal == IBV_QPS_ERR ? IBV_QPS_INIT : goal;
	int err = 0;

	for (enum ibv_qp_state next = 0; !err && next <= last; next++)
		err = enter(qp, attr, next);
	return err || goal == last ? err : enter(qp, attr, goal);
}

/* Leaves the QP in the state that it had. */
static bool accepts(struct ibv_qp *qp, struct ibv_qp_attr attr, int mask)
{
	enum ibv_qp_state before = qp->state;

	if (ibv_modify_qp(qp, &attr, mask))
		return false;
	NEED(qp->state == before || !bring_to(qp, attr, before));
	return true;
}

static void try_masks(struct ibv_qp *qp, enum ibv_qp_state from,
		      enum ibv_qp_state to)
{
	struct ibv_qp_attr attr = attributes(qp->qp_num);
	int mask = to == from + 1 ? mask_to_enter(qp, to) : IBV_QP_STATE;
	int needed = 0, allowed = 0;
	char question[32];

	attr.cur_qp_state = from;
	attr.qp_state = to;
	if (CALL(states[to], ibv_modify_qp(qp, &attr, mask)))
		return;
	NEED(!bring_to(qp, attr, from));
	for (int bit = IBV_QP_CUR_STATE; bit & ALL_ATTRIBUTES; bit <<= 1) {
		if (accepts(qp, attr, mask ^ bit))
			allowed |= bit;
		else
			needed |= bit & mask;
	}
	snprintf(question, sizeof(question), "mask to %s", states[to]);
	answer(question, "needs %#x, allows %#x", needed, allowed);
}

static void show_attributes(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {};
	struct ibv_qp_init_attr init;

	if (CALL("query", ibv_query_qp(qp, &attr, ALL_ATTRIBUTES, &init)))
		return;
	answer("state", "%d, current %d", attr.qp_state, attr.cur_qp_state);
	if (qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR)
		return;
	answer("port", "%d, P_Key %d", attr.port_num, attr.pkey_index);
	if (qp->qp_type == IBV_QPT_UD) {
		SHOW(attr, qkey);
		return;
	}
	SHOW(attr, qp_access_flags);
	if (qp->state != IBV_QPS_RTS)
		return;
	answer("path", "LID %d, port %d, MTU %d, migration %d, PSNs %u and %u",
	       attr.ah_attr.dlid, attr.ah_attr.port_num, attr.path_mtu,
	       attr.path_mig_state, attr.sq_psn, attr.rq_psn);
	if (qp->qp_type != IBV_QPT_RC)
		return;
	answer("retries", "%d after %d, %d after %d", attr.retry_cnt,
	       attr.timeout, attr.rnr_retry, attr.min_rnr_timer);
	answer("reads", "%d and %d", attr.max_rd_atomic,
	       attr.max_dest_rd_atomic);
}

static void try_transitions(struct ibv_qp *qp, const char *type)
{
	for (enum ibv_qp_state from = 0; from <= IBV_QPS_ERR; from++) {
		if (from == IBV_QPS_SQE)
			continue;
		NEED(!bring_to(qp, attributes(qp->qp_num), from));
		about("%s in %s", type, states[from]);
		show_attributes(qp);
		for (enum ibv_qp_state to = 0; to <= IBV_QPS_ERR; to++)
			try_masks(qp, from, to);
	}
}

#define VALUE(member, number)                                              \
	{                                                                  \
#member " " #number, offsetof(struct ibv_qp_attr, member), \
			sizeof(((struct ibv_qp_attr *)0)->member), number  \
	}

static void try_values(void)
{
	static const struct {
		const char *name;
		size_t offset, size;
		uint32_t number;
	} values[] = {
		VALUE(port_num, 0),
		VALUE(port_num, 3),
		VALUE(pkey_index, 1),
		VALUE(pkey_index, 1000),
		VALUE(qp_access_flags, 0),
		VALUE(qp_access_flags, 0xffff),
		VALUE(path_mtu, 0),
		VALUE(path_mtu, 4),
		VALUE(path_mtu, 5),
		VALUE(path_mtu, 6),
		VALUE(dest_qp_num, 0),
		VALUE(rq_psn, 0xffffff),
		VALUE(max_dest_rd_atomic, 0),
		VALUE(max_dest_rd_atomic, 3),
		VALUE(max_dest_rd_atomic, 200),
		VALUE(max_rd_atomic, 0),
		VALUE(max_rd_atomic, 3),
		VALUE(max_rd_atomic, 200),
		VALUE(min_rnr_timer, 31),
		VALUE(min_rnr_timer, 32),
		VALUE(timeout, 0),
		VALUE(timeout, 32),
		VALUE(retry_cnt, 8),
		VALUE(rnr_retry, 8),
		VALUE(ah_attr.dlid, 0),
		VALUE(ah_attr.port_num, 0),
		VALUE(ah_attr.port_num, 2),
		VALUE(ah_attr.sl, 15),
		VALUE(ah_attr.sl, 16),
		VALUE(ah_attr.src_path_bits, 1),
		VALUE(ah_attr.static_rate, 1),
		VALUE(ah_attr.static_rate, 3),
		VALUE(ah_attr.static_rate, 99),
	};
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));
	struct ibv_qp_attr attr;

	about("RC to RTS");
	EACH(value, values) {
		attr = attributes(qp->qp_num);
		/* The guests, and so their hosts, are little-endian. */
		memcpy((char *)&attr + value->offset, &value->number,
		       value->size);
		CALL(value->name, bring_to(qp, attr, IBV_QPS_RTS));
	}
	about("modify_qp");
	attr = attributes(0);
	NEED(!bring_to(qp, attr, IBV_QPS_RTS));
	CALL("empty mask", ibv_modify_qp(qp, &attr, 0));
	CALL("rate limit", ibv_modify_qp(qp, &attr, IBV_QP_RATE_LIMIT));
	CALL("unknown mask", ibv_modify_qp(qp, &attr, 1 << 30));
	attr.qp_state = IBV_QPS_UNKNOWN;
	CALL("unknown state", ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qkey = 0x80010000;
	CALL("controlled Q_Key",
	     bring_to(NEED(create_qp(IBV_QPT_UD)), attr, IBV_QPS_INIT));
}

void observe_transitions(void)
{
	EACH(each, types) {
		struct ibv_qp *qp = create_qp(each->type);

		if (qp)
			try_transitions(qp, each->name);
	}
	try_values();
}
