// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Finding out why the fast path has refused a work request. */
#include <stdarg.h>
#include <stdio.h>

#include "explain.h"
#include "extensions.h"

#define SEND "QP %#x: send %#llx refused: "

int mfhca_refuse_request(struct mfhca_qp *qp, __u64 id, const char *format, ...)
{
	char reason[MFHCA_LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	return mfhca_explain(qp->verbs.ibv.context, EINVAL, SEND "%s",
			     qp->verbs.ibv.qp_num, id, reason);
}

static int refuse_extension(struct mfhca_qp *qp, __u64 id, unsigned int verb)
{
	const bool flushes = verb == MFHCA_WR_FLUSH;
	const char *name = flushes ? "FLUSH" : "ATOMIC_WRITE";
	const struct ibv_qp *ibv = &qp->verbs.ibv;

	if (ibv->qp_type != IBV_QPT_RC && ibv->qp_type != IBV_QPT_XRC_SEND)
		return mfhca_refuse_request(
			qp, id, "only RC and XRC QPs have %s", name);
	if (to_context(ibv->context)->extensions &
	    (flushes ? MFHCA_EXT_FLUSH : MFHCA_EXT_ATOMIC_WRITE))
		return mfhca_refuse_request(
			qp, id, "only %s() can post %s",
			flushes ? "ibv_wr_flush" : "ibv_wr_atomic_write", name);
	return mfhca_refuse_request(qp, id, "only the software ConnectX has %s",
				    name);
}

static int refuse_verb(struct mfhca_qp *qp, __u64 id, unsigned int verb)
{
#define NAME(prefix, name) [prefix##name] = #name
	static const char *const verbs[] = {
		NAME(IBV_WR_, RDMA_WRITE),
		NAME(IBV_WR_, RDMA_WRITE_WITH_IMM),
		NAME(IBV_WR_, SEND),
		NAME(IBV_WR_, SEND_WITH_IMM),
		NAME(IBV_WR_, RDMA_READ),
		NAME(IBV_WR_, ATOMIC_CMP_AND_SWP),
		NAME(IBV_WR_, ATOMIC_FETCH_AND_ADD),
		NAME(IBV_WR_, LOCAL_INV),
		NAME(IBV_WR_, BIND_MW),
		NAME(IBV_WR_, SEND_WITH_INV),
	};
	static const char *const types[] = {
		NAME(IBV_QPT_, RC),	  NAME(IBV_QPT_, UC),
		NAME(IBV_QPT_, UD),	  NAME(IBV_QPT_, XRC_SEND),
		NAME(IBV_QPT_, XRC_RECV),
	};
#undef NAME

	if (verb == MFHCA_WR_FLUSH || verb == MFHCA_WR_ATOMIC_WRITE)
		return refuse_extension(qp, id, verb);
	if (verb >= sizeof(qp->wqe_opcodes))
		return mfhca_refuse_request(qp, id,
					    "no chip here has opcode %u", verb);
	if (!(qp->missing_verbs >> verb & 1))
		return mfhca_refuse_request(qp, id, "%s QPs have no %s",
					    types[qp->verbs.ibv.qp_type],
					    verbs[verb]);
	mfhca_refuse_request(qp, id, "only ConnectX has %s", verbs[verb]);
	return EOPNOTSUPP;
}

int mfhca_refuse_opening(struct mfhca_qp *qp, __u64 id, unsigned int verb,
			 unsigned int flags)
{
	static const char *const states[IBV_QPS_RTS] = { "RESET", "INIT",
							 "RTR" };
	struct ibv_qp *ibv = &qp->verbs.ibv;
	enum ibv_qp_state state = READ_ONCE(ibv->state);

	if (verb >= sizeof(qp->wqe_opcodes) || !qp->wqe_opcodes[verb])
		return refuse_verb(qp, id, verb);
	if (state < IBV_QPS_RTS)
		return mfhca_refuse_request(
			qp, id, "the QP is in %s, and not yet in RTS",
			states[state]);
	if (flags & IBV_SEND_IP_CSUM) {
		mfhca_refuse_request(qp, id,
				     "IBV_SEND_IP_CSUM is not supported");
		return EOPNOTSUPP;
	}
	return 0;
}

static int refuse_count(struct mfhca_qp *qp, __u64 id, size_t count)
{
	return mfhca_refuse_request(qp, id,
				    "it has %d SGEs, and max_send_sge is %u",
				    (int)count, qp->sq.wq.max_sges);
}

int mfhca_refuse_gather(struct mfhca_qp *qp, __u64 id,
			enum mfhca_wqe_opcode opcode,
			const struct ibv_sge *sges, size_t count)
{
	if (count != 1 && opcode >= MFHCA_WQE_COMPARE_SWAP)
		return mfhca_refuse_request(
			qp, id, "an atomic takes one SGE, not %d", (int)count);
	if (count != 1 && count > qp->sq.wq.max_sges)
		return refuse_count(qp, id, count);
	for (size_t i = 0; i < count; i++)
		if (sges[i].length & MFHCA_SEG_INLINE)
			return mfhca_refuse_request(
				qp, id,
				"SGE %zu has %u bytes, over the limit of %u", i,
				sges[i].length, MFHCA_SEG_INLINE - 1);
	return 0;
}

int mfhca_refuse_inline(struct mfhca_qp *qp, __u64 id,
			enum mfhca_wqe_opcode opcode, size_t length)
{
	if (opcode >= MFHCA_WQE_READ)
		return mfhca_refuse_request(
			qp, id, "a READ or an atomic cannot be inline");
	return mfhca_refuse_request(
		qp, id, "it has %zu inline bytes, and max_inline_data is %u",
		length, qp->sq.max_inline);
}

int mfhca_refuse_full(struct mfhca_qp *qp, __u64 id)
{
	return mfhca_mention(
		qp->verbs.ibv.context, ENOMEM,
		SEND
		"all %u entries are in use; one is free once it, or a later signalled send, has been polled",
		qp->verbs.ibv.qp_num, id, qp->sq.wq.layout.capacity);
}

int mfhca_explain_send(struct mfhca_qp *qp, const struct ibv_send_wr *wr,
		       int err)
{
	enum mfhca_wqe_opcode opcode = mfhca_verb_opcode(wr->opcode);
	int found =
		mfhca_refuse_opening(qp, wr->wr_id, wr->opcode, wr->send_flags);
	__u32 count = wr->num_sge;
	size_t length = 0;

	if (found)
		return found;
	if (err == ENOMEM)
		return mfhca_refuse_full(qp, wr->wr_id);
	if (opcode == MFHCA_WQE_BIND)
		return mfhca_refuse_request(qp, wr->wr_id, MFHCA_BAD_BIND);
	if (qp->verbs.ibv.qp_type == IBV_QPT_UD && !wr->wr.ud.ah)
		return mfhca_refuse_request(qp, wr->wr_id,
					    "it has no address handle");
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return FIRST_ERROR(mfhca_refuse_gather(qp, wr->wr_id, opcode,
						       wr->sg_list, count),
				   err);
	if (count > qp->sq.wq.max_sges)
		return refuse_count(qp, wr->wr_id, count);
	while (count--)
		length += wr->sg_list[count].length;
	return mfhca_refuse_inline(qp, wr->wr_id, opcode, length);
}

int mfhca_explain_receive(struct ibv_context *context, const char *kind,
			  const struct mfhca_wq *wq,
			  const struct ibv_recv_wr *wr, int err)
{
	if (err == ENOMEM)
		return mfhca_mention(context, err,
				     MFHCA_RECEIVE "all %u entries are in use",
				     kind, wq->number, (__u64)wr->wr_id,
				     wq->layout.capacity);
	return mfhca_explain(context, err,
			     MFHCA_RECEIVE
			     "it has %d SGEs, over the limit of %u",
			     kind, wq->number, (__u64)wr->wr_id, wr->num_sge,
			     wq->max_sges);
}
