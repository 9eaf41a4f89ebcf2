// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's QP transitions. */
#include <string.h>

#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "arbel.h"

#define LOG_MTU_OF_CODE_0 7

/* Fields that a transition must set and that no option bit names. */
#define TAKES_CONNECTION (1U << 30)
#define TAKES_SEND_PSN	 (1U << 31)

struct transition {
	__u16 opcode;
	enum mfhca_qp_state from;
	enum mfhca_qp_state to;
	__u32 takes;
};

static const struct transition transitions[] = {
	{ MFHCA_CMD_RST2INIT_QP, MFHCA_QP_RESET, MFHCA_QP_INIT, 0 },
	{ MFHCA_CMD_INIT2INIT_QP, MFHCA_QP_INIT, MFHCA_QP_INIT, 0 },
	{ MFHCA_CMD_INIT2RTR_QP, MFHCA_QP_INIT, MFHCA_QP_RTR,
	  TAKES_CONNECTION | MFHCA_OPT_PATH | MFHCA_OPT_RNR_TIMER |
		  MFHCA_OPT_READS_SERVED },
	{ MFHCA_CMD_RTR2RTS_QP, MFHCA_QP_RTR, MFHCA_QP_RTS,
	  TAKES_SEND_PSN | MFHCA_OPT_ACK_TIMEOUT | MFHCA_OPT_RETRIES |
		  MFHCA_OPT_RNR_RETRIES | MFHCA_OPT_READS_SENT },
	{ MFHCA_CMD_RTS2RTS_QP, MFHCA_QP_RTS, MFHCA_QP_RTS, 0 },
	{ MFHCA_CMD_SQE2RTS_QP, MFHCA_QP_SQE, MFHCA_QP_RTS, 0 },
	{ MFHCA_CMD_RTS2SQD_QP, MFHCA_QP_RTS, MFHCA_QP_SQD, 0 },
	{ MFHCA_CMD_SQD2SQD_QP, MFHCA_QP_SQD, MFHCA_QP_SQD, 0 },
	{ MFHCA_CMD_SQD2RTS_QP, MFHCA_QP_SQD, MFHCA_QP_RTS, 0 },
};

#define PATH(context, which) \
	((struct mfhca_qp_path *)MFHCA_WORD(context, which))

static void merge_path(struct mfhca_qp_path *to,
		       const struct mfhca_qp_path *from, __u32 options)
{
	struct mfhca_qp_path old = *to;

	/* The address fills the path, but for the fields with their own bit. */
	if (options & MFHCA_OPT_PATH)
		*to = *from;
	MFHCA_COPY(to, options & MFHCA_OPT_PORT ? from : &old, IH_PATH_PORT);
	MFHCA_COPY(to, options & MFHCA_OPT_PKEY_INDEX ? from : &old,
		   MFHCA_PATH_PKEY_INDEX);
	MFHCA_COPY(to, options & MFHCA_OPT_RNR_RETRIES ? from : &old,
		   IH_PATH_RNR_RETRIES);
	MFHCA_COPY(to, options & MFHCA_OPT_ACK_TIMEOUT ? from : &old,
		   MFHCA_PATH_ACK_TIMEOUT);
}

static void merge(struct mfhca_qpc *to, const struct mfhca_qpc *from,
		  __u32 options)
{
	__u32 alternate =
		options & MFHCA_OPT_ALT_RNR_RETRIES ? MFHCA_OPT_RNR_RETRIES : 0;

	if (options & MFHCA_OPT_ALT_PATH)
		alternate |= ~MFHCA_OPT_RNR_RETRIES;
	merge_path(PATH(to, IH_QPC_PATH), PATH(from, IH_QPC_PATH), options);
	merge_path(PATH(to, IH_QPC_ALT_PATH), PATH(from, IH_QPC_ALT_PATH),
		   alternate);

	if (options & TAKES_CONNECTION) {
		MFHCA_COPY(to, from, MFHCA_QPC_MTU);
		MFHCA_COPY(to, from, MFHCA_QPC_LOG_MAX_MESSAGE);
		MFHCA_COPY(to, from, MFHCA_QPC_REMOTE_QPN);
		MFHCA_COPY(to, from, MFHCA_QPC_RECEIVE_PSN);
	}
	if (options & TAKES_SEND_PSN)
		MFHCA_COPY(to, from, MFHCA_QPC_SEND_PSN);
	if (options & MFHCA_OPT_READS_SENT) {
		MFHCA_COPY(to, from, MFHCA_QPC_LOG_READS_SENT);
		MFHCA_COPY(to, from, IH_QPC_MAY_READ);
		MFHCA_COPY(to, from, IH_QPC_MAY_ATOMIC);
	}
	if (options & MFHCA_OPT_READS_SERVED)
		MFHCA_COPY(to, from, MFHCA_QPC_LOG_READS_SERVED);
	if (options & MFHCA_OPT_REMOTE_READ)
		MFHCA_COPY(to, from, MFHCA_QPC_REMOTE_READ);
	if (options & MFHCA_OPT_REMOTE_WRITE)
		MFHCA_COPY(to, from, MFHCA_QPC_REMOTE_WRITE);
	if (options & MFHCA_OPT_REMOTE_ATOMIC)
		MFHCA_COPY(to, from, MFHCA_QPC_REMOTE_ATOMIC);
	if (options & MFHCA_OPT_QKEY)
		MFHCA_COPY(to, from, MFHCA_QPC_QKEY);
	if (options & MFHCA_OPT_RNR_TIMER)
		MFHCA_COPY(to, from, MFHCA_QPC_RNR_TIMER);
	if (options & MFHCA_OPT_RETRIES)
		MFHCA_COPY(to, from, MFHCA_QPC_RETRIES);
	if (options & MFHCA_OPT_MIGRATION)
		MFHCA_COPY(to, from, MFHCA_QPC_MIGRATION);
	if (options & MFHCA_OPT_SCHEDULE)
		MFHCA_COPY(to, from, ARBEL_QPC_SCHEDULE);
}

static __u8 rights(bool read, bool write, bool atomic)
{
	return (read ? MFHCA_ACCESS_REMOTE_READ : 0) |
	       (write ? MFHCA_ACCESS_REMOTE_WRITE : 0) |
	       (atomic ? MFHCA_ACCESS_ATOMIC : 0);
}

/* Decodes what transitions can change. Returns false if a value is bad. */
static bool decode_attributes(const struct mfhca_qpc *context,
			      enum mfhca_qp_state state,
			      struct card_qp_config *config)
{
	const struct mfhca_qp_path *path = PATH(context, IH_QPC_PATH);
	struct card_address *address = &config->path;
	__u32 mtu = MFHCA_GET(context, MFHCA_QPC_MTU);

	config->remote_qpn = MFHCA_GET(context, MFHCA_QPC_REMOTE_QPN);
	config->qkey = MFHCA_GET(context, MFHCA_QPC_QKEY);
	config->log_mtu = mtu + LOG_MTU_OF_CODE_0;
	config->log_max_message = MFHCA_GET(context, MFHCA_QPC_LOG_MAX_MESSAGE);
	config->may_request = rights(MFHCA_GET(context, IH_QPC_MAY_READ),
				     MFHCA_GET(context, IH_QPC_MAY_WRITE),
				     MFHCA_GET(context, IH_QPC_MAY_ATOMIC));
	config->may_serve = rights(MFHCA_GET(context, MFHCA_QPC_REMOTE_READ),
				   MFHCA_GET(context, MFHCA_QPC_REMOTE_WRITE),
				   MFHCA_GET(context, MFHCA_QPC_REMOTE_ATOMIC));
	config->retries = MFHCA_GET(context, MFHCA_QPC_RETRIES);
	config->rnr_timer = MFHCA_GET(context, MFHCA_QPC_RNR_TIMER);
	config->pkey_index = MFHCA_GET(path, MFHCA_PATH_PKEY_INDEX);
	config->ack_timeout = MFHCA_GET(path, MFHCA_PATH_ACK_TIMEOUT);
	config->rnr_retries = MFHCA_GET(path, IH_PATH_RNR_RETRIES);

	address->dlid = MFHCA_GET(path, MFHCA_PATH_DLID);
	address->port = MFHCA_GET(path, IH_PATH_PORT);
	address->sl = MFHCA_GET(path, IH_PATH_SL);
	address->global = MFHCA_GET(path, MFHCA_PATH_GLOBAL);
	address->gid_index = MFHCA_GET(path, MFHCA_PATH_GID_INDEX);
	address->hop_limit = MFHCA_GET(path, MFHCA_PATH_HOP_LIMIT);
	address->traffic_class = MFHCA_GET(path, MFHCA_PATH_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(path, MFHCA_PATH_FLOW_LABEL);
	memcpy(address->dgid, MFHCA_AT(path, MFHCA_PATH_DGID),
	       sizeof(address->dgid));

	return address->port >= 1 && address->port <= CARD_PORTS &&
	       config->pkey_index < CARD_PKEYS &&
	       address->gid_index < CARD_GIDS &&
	       (state == MFHCA_QP_INIT || (mtu >= 1 && mtu <= CARD_MTU_CODE));
}

static bool place_queue(struct card *card, const struct mfhca_qpc *context,
			struct card_ring *ring, __u32 start)
{
	return ring->log_size <= ARBEL_LOG_WQES &&
	       arbel_stride_is_valid(ring) &&
	       ring_place(card, ring, MFHCA_GET(context, IH_QPC_PD),
			  MFHCA_GET(context, IH_QPC_LKEY), start,
			  MFHCA_ACCESS_LOCAL_READ);
}

/* The special QPs, and they alone, have the MLX transport. */
static bool suits_number(const struct card *card,
			 const struct card_qp_config *config)
{
	const __u32 *special = card->state->special_qps;

	for (unsigned int i = MFHCA_QP0; i <= MFHCA_QP1; i++)
		if (special[i] && config->number - special[i] < CARD_PORTS)
			return config->transport == MFHCA_MLX;
	return config->transport == MFHCA_RC || config->transport == MFHCA_UC ||
	       config->transport == MFHCA_UD;
}

/* Decodes what RST2INIT fixes for the QP's life. */
static bool decode_resources(struct card *card, const struct mfhca_qpc *context,
			     struct card_qp_config *config)
{
	config->number = MFHCA_GET(context, MFHCA_QPC_NUMBER);
	config->transport = MFHCA_GET(context, MFHCA_QPC_TRANSPORT);
	config->pd = MFHCA_GET(context, IH_QPC_PD);
	config->uar = MFHCA_GET(context, MFHCA_QPC_UAR);
	config->send_cq = MFHCA_GET(context, MFHCA_QPC_SEND_CQ);
	config->receive_cq = MFHCA_GET(context, MFHCA_QPC_RECEIVE_CQ);
	config->has_srq = MFHCA_GET(context, MFHCA_QPC_HAS_SRQ);
	config->srq = MFHCA_GET(context, MFHCA_QPC_SRQ);
	config->signal_all = MFHCA_GET(context, IH_QPC_SIGNAL_SENDS);
	config->sq.log_size = MFHCA_GET(context, MFHCA_QPC_LOG_SQ_SIZE);
	config->sq.log_stride =
		MFHCA_GET(context, MFHCA_QPC_LOG_SQ_UNITS) + ARBEL_LOG_WQE_UNIT;
	config->sq.record_tag =
		arbel_record_tag(ARBEL_RECORD_SEND, config->number);
	config->rq.log_size = MFHCA_GET(context, MFHCA_QPC_LOG_RQ_SIZE);
	config->rq.log_stride =
		MFHCA_GET(context, MFHCA_QPC_LOG_RQ_UNITS) + ARBEL_LOG_WQE_UNIT;
	config->rq.record_tag =
		arbel_record_tag(ARBEL_RECORD_RECEIVE, config->number);

	if (!suits_number(card, config))
		return false;
	if (!live_cq(card, config->send_cq) ||
	    !live_cq(card, config->receive_cq) ||
	    !place_queue(card, context, &config->sq,
			 MFHCA_GET(context, ARBEL_QPC_SQ_START)))
		return false;
	if (config->has_srq)
		return live_srq(card, config->srq);
	return place_queue(card, context, &config->rq,
			   MFHCA_GET(context, ARBEL_QPC_RQ_START));
}

static __u64 qpc_address(const struct card *card, const struct card_qp *qp)
{
	return card->firmware->layout.qps +
	       qp_index(card, qp) * sizeof(struct mfhca_qpc);
}

static struct mfhca_qpc *stored_context(struct card *card,
					const struct card_qp *qp)
{
	return icm_require(card, qpc_address(card, qp),
			   sizeof(struct mfhca_qpc), "a QP context");
}

static bool hold_icm(struct card *card, struct card_qp *qp,
		     const struct mfhca_qpc *context,
		     struct card_qp_config *config)
{
	const struct card_layout *layout = &card->firmware->layout;
	__u64 extension = layout->extended_qps +
			  (__u64)qp_index(card, qp) * ARBEL_EXTENDED_QPC_SIZE;
	__u64 reads = layout->reads >> 32 << 32 |
		      MFHCA_GET(context, IH_QPC_RDB_ADDRESS);
	struct card_holds *holds = &qp->holds;

	if (icm_hold(card, holds, qpc_address(card, qp), sizeof(*context),
		     "a QP context") &&
	    icm_hold(card, holds, extension, ARBEL_EXTENDED_QPC_SIZE,
		     "an extended QP context") &&
	    icm_hold(card, holds, reads, MFHCA_RDB_SIZE, "a QP's READ state") &&
	    arbel_hold_record(card, holds, config->uar,
			      MFHCA_GET(context, ARBEL_QPC_SEND_RECORD),
			      &config->sq.record) &&
	    (config->has_srq ||
	     arbel_hold_record(card, holds, config->uar,
			       MFHCA_GET(context, ARBEL_QPC_RECEIVE_RECORD),
			       &config->rq.record)))
		return true;
	icm_release(card, holds);
	return false;
}

/* The QP is claimed. A refused transition changes nothing. */
static int transit(struct card *card, struct card_qp *qp,
		   const struct transition *transition,
		   const struct card_command *command)
{
	const struct mfhca_qp_mailbox *mailbox = command->in;
	__u32 options = (mfhca_from_be32(mailbox->options) &
			 ~(TAKES_CONNECTION | TAKES_SEND_PSN)) |
			transition->takes;
	bool opens = transition->from == MFHCA_QP_RESET;
	struct mfhca_qpc *stored = stored_context(card, qp);
	struct card_qp_config config = qp->config;
	struct mfhca_qpc context;

	if (qp_state(qp) != transition->from)
		return MFHCA_STATUS_BAD_QP_STATE;
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	context = opens ? mailbox->context : *stored;
	merge(&context, &mailbox->context, options);
	if ((opens && !decode_resources(card, &context, &config)) ||
	    !decode_attributes(&context, transition->to, &config) ||
	    config.number != (command->in_modifier & MFHCA_NUMBER_MASK))
		return MFHCA_STATUS_BAD_PARAM;
	if (opens && !hold_icm(card, qp, &context, &config))
		return MFHCA_STATUS_INTERNAL;

	*stored = context;
	qp->config = config;
	if (opens)
		qp_open(card, qp);
	if (options & TAKES_CONNECTION)
		qp->responder.psn = MFHCA_GET(&context, MFHCA_QPC_RECEIVE_PSN);
	if (options & TAKES_SEND_PSN)
		qp->requester.psn = MFHCA_GET(&context, MFHCA_QPC_SEND_PSN);

	if (transition->opcode == MFHCA_CMD_RTS2SQD_QP)
		qp_drain(card, qp,
			 command->in_modifier & MFHCA_INMOD_SQD_EVENT);
	else
		qp->state = transition->to;
	return MFHCA_STATUS_OK;
}

int arbel_modify_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = card_qp(card, command->in_modifier);
	const struct transition *transition = transitions;
	int status;

	while (transition->opcode != command->opcode)
		transition++;

	if (!qp_claim(card, qp))
		return CARD_AGAIN;
	/* WQEs that were posted in SQE are flushed, not run. */
	if (qp_state(qp) == MFHCA_QP_SQE && !requester_run_locked(card, qp))
		status = CARD_AGAIN;
	else
		status = transit(card, qp, transition, command);
	qp_release(qp);

	/* WQEs that were posted in SQD have had their doorbell. */
	if (transition->opcode == MFHCA_CMD_SQD2RTS_QP)
		qp_attend(card, qp);
	eq_send_qp_events(card, qp);
	return status;
}

static struct card_qp *live_qp(struct card *card,
			       const struct card_command *command)
{
	struct card_qp *qp = card_qp(card, command->in_modifier);

	return qp_state(qp) != MFHCA_QP_RESET &&
			       qp->config.number == (command->in_modifier &
						     MFHCA_NUMBER_MASK) ?
		       qp :
		       NULL;
}

int arbel_fail_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = live_qp(card, command);

	if (!qp)
		return MFHCA_STATUS_BAD_QP_STATE;
	if (!qp_claim(card, qp))
		return CARD_AGAIN;
	qp_fail(card, qp);
	qp_release(qp);

	/* Flush now, if the locks allow; the service finishes the job if not.
	 */
	requester_run(card, qp);
	receive_flush(card, qp);
	eq_send_qp_events(card, qp);
	return MFHCA_STATUS_OK;
}

/* A QP in reset has no context, and reads as zeros. */
int arbel_query_qp(struct card *card, struct card_command *command)
{
	struct mfhca_qpc *context =
		&((struct mfhca_qp_mailbox *)command->out)->context;
	struct card_qp *qp = live_qp(card, command);
	struct mfhca_qpc *stored;

	if (!qp)
		return MFHCA_STATUS_OK;
	stored = stored_context(card, qp);
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	*context = *stored;
	MFHCA_SET(context, MFHCA_QPC_STATE, qp_state(qp));
	MFHCA_SET(context, MFHCA_QPC_SEND_PSN, qp->requester.psn);
	MFHCA_SET(context, MFHCA_QPC_RECEIVE_PSN, qp->responder.psn);
	return MFHCA_STATUS_OK;
}

int arbel_reset_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = live_qp(card, command);
	bool closed;

	if (!qp)
		return MFHCA_STATUS_OK;
	if (!(command->op_modifier & MFHCA_OPMOD_ANY_STATE) &&
	    qp_state(qp) != MFHCA_QP_ERROR)
		return MFHCA_STATUS_BAD_QP_STATE;
	arbel_query_qp(card, command);
	if (!qp_claim(card, qp))
		return CARD_AGAIN;
	closed = qp_close(card, qp);
	qp_release(qp);
	return closed ? MFHCA_STATUS_OK : CARD_AGAIN;
}
