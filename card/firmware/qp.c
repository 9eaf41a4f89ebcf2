// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands for QPs: transitions, queries and resets. */
#include <string.h>

#include "card/engine/holder.h"
#include "card/engine/migration.h"
#include "card/engine/pending.h"
#include "card/engine/receive.h"
#include "card/engine/send_queue.h"
#include "card/link/bounce.h"
#include "card/link/route.h"
#include "card/link/switch.h"
#include "handlers.h"
#include "icm.h"
#include "lifecycle.h"
#include "takeover.h"

#define LOG_MTU_OF_CODE_0 7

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
	  CARD_TAKES_CONNECTION | MFHCA_OPT_PATH | MFHCA_OPT_RNR_TIMER |
		  MFHCA_OPT_READS_SERVED },
	{ MFHCA_CMD_RTR2RTS_QP, MFHCA_QP_RTR, MFHCA_QP_RTS,
	  CARD_TAKES_SEND_PSN | MFHCA_OPT_ACK_TIMEOUT | MFHCA_OPT_RETRIES |
		  MFHCA_OPT_RNR_RETRIES | MFHCA_OPT_READS_SENT },
	{ MFHCA_CMD_RTS2RTS_QP, MFHCA_QP_RTS, MFHCA_QP_RTS, 0 },
	{ MFHCA_CMD_SQE2RTS_QP, MFHCA_QP_SQE, MFHCA_QP_RTS, 0 },
	{ MFHCA_CMD_RTS2SQD_QP, MFHCA_QP_RTS, MFHCA_QP_SQD, 0 },
	{ MFHCA_CMD_SQD2SQD_QP, MFHCA_QP_SQD, MFHCA_QP_SQD, 0 },
	{ MFHCA_CMD_SQD2RTS_QP, MFHCA_QP_SQD, MFHCA_QP_RTS, 0 },
};

/* MFHCA_OPT_PATH takes all but the fields that have their own option bit. */
void path_merge(struct mfhca_qp_path *to, const struct mfhca_qp_path *from,
		__u32 options)
{
	struct mfhca_qp_path old = *to;

	if (options & MFHCA_OPT_PATH)
		*to = *from;
	MFHCA_COPY(to, options & MFHCA_OPT_PKEY_INDEX ? from : &old,
		   MFHCA_PATH_PKEY_INDEX);
	MFHCA_COPY(to, options & MFHCA_OPT_ACK_TIMEOUT ? from : &old,
		   MFHCA_PATH_ACK_TIMEOUT);
}

static void merge(struct mfhca_qpc *to, const struct mfhca_qpc *from,
		  __u32 options)
{
	if (options & CARD_TAKES_CONNECTION) {
		MFHCA_COPY(to, from, MFHCA_QPC_MTU);
		MFHCA_COPY(to, from, MFHCA_QPC_LOG_MAX_MESSAGE);
		MFHCA_COPY(to, from, MFHCA_QPC_REMOTE_QPN);
		MFHCA_COPY(to, from, MFHCA_QPC_RECEIVE_PSN);
	}
	if (options & CARD_TAKES_SEND_PSN)
		MFHCA_COPY(to, from, MFHCA_QPC_SEND_PSN);
	if (options & MFHCA_OPT_READS_SENT)
		MFHCA_COPY(to, from, MFHCA_QPC_LOG_READS_SENT);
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
}

__u8 qp_rights(bool read, bool write, bool atomic)
{
	return (read ? MFHCA_ACCESS_REMOTE_READ : 0) |
	       (write ? MFHCA_ACCESS_REMOTE_WRITE : 0) |
	       (atomic ? MFHCA_ACCESS_ATOMIC : 0);
}

/* Decodes all of a path but the port and the SL, which differ by chip. */
void path_read(const struct mfhca_qp_path *from, struct card_address *address,
	       __u8 *pkey_index, __u8 *ack_timeout)
{
	*pkey_index = MFHCA_GET(from, MFHCA_PATH_PKEY_INDEX);
	*ack_timeout = MFHCA_GET(from, MFHCA_PATH_ACK_TIMEOUT);
	address->dlid = MFHCA_GET(from, MFHCA_PATH_DLID);
	address->global = MFHCA_GET(from, MFHCA_PATH_GLOBAL);
	address->gid_index = MFHCA_GET(from, MFHCA_PATH_GID_INDEX);
	address->hop_limit = MFHCA_GET(from, MFHCA_PATH_HOP_LIMIT);
	address->traffic_class = MFHCA_GET(from, MFHCA_PATH_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(from, MFHCA_PATH_FLOW_LABEL);
	memcpy(address->dgid, MFHCA_AT(from, MFHCA_PATH_DGID),
	       sizeof(address->dgid));
}

static bool path_is_valid(struct card *card, const struct card_address *address,
			  __u8 pkey_index)
{
	const struct card_port *port = port_find(card, address->port);

	return port && pkey_index < CARD_PKEYS &&
	       address->gid_index < port_gid_count(port);
}

static __u8 count_reads(__u32 log)
{
	return 1U << log < CARD_MOST_READS ? 1U << log : CARD_MOST_READS;
}

/* Decodes what transitions can change. Returns false if a value is bad. */
static bool decode_attributes(struct card *card,
			      const struct mfhca_qpc *context,
			      enum mfhca_qp_state state,
			      struct card_qp_config *config)
{
	__u32 mtu = MFHCA_GET(context, MFHCA_QPC_MTU);

	config->remote_qpn = MFHCA_GET(context, MFHCA_QPC_REMOTE_QPN);
	config->qkey = MFHCA_GET(context, MFHCA_QPC_QKEY);
	config->log_mtu = mtu + LOG_MTU_OF_CODE_0;
	config->log_max_message = MFHCA_GET(context, MFHCA_QPC_LOG_MAX_MESSAGE);
	config->may_serve =
		qp_rights(MFHCA_GET(context, MFHCA_QPC_REMOTE_READ),
			  MFHCA_GET(context, MFHCA_QPC_REMOTE_WRITE),
			  MFHCA_GET(context, MFHCA_QPC_REMOTE_ATOMIC));
	config->max_rd_atomic =
		count_reads(MFHCA_GET(context, MFHCA_QPC_LOG_READS_SENT));
	config->max_dest_rd_atomic =
		count_reads(MFHCA_GET(context, MFHCA_QPC_LOG_READS_SERVED));
	config->retries = MFHCA_GET(context, MFHCA_QPC_RETRIES);
	config->rnr_timer = MFHCA_GET(context, MFHCA_QPC_RNR_TIMER);
	contexts(card)->read_attributes(context, config);

	return path_is_valid(card, &config->path, config->pkey_index) &&
	       (state == MFHCA_QP_INIT ||
		(mtu >= 1 && mtu <= card->firmware->image->mtu));
}

static const __u8 migration_codes[] = {
	[CARD_PATH_MIGRATED] = MFHCA_PATH_MIGRATED,
	[CARD_PATH_REARMING] = MFHCA_PATH_REARM,
	[CARD_PATH_ARMED] = MFHCA_PATH_ARMED,
};

/* Returns false if the code is unknown, or needs a path that is not there. */
static bool decode_migration(struct card *card, const struct mfhca_qpc *context,
			     __u32 options, const struct card_qp_config *config,
			     __u8 *migration)
{
	bool had_path = *migration != CARD_PATH_MIGRATED;

	if (options & MFHCA_OPT_MIGRATION) {
		const __u8 *code =
			memchr(migration_codes,
			       MFHCA_GET(context, MFHCA_QPC_MIGRATION),
			       sizeof(migration_codes));

		if (!code)
			return false;
		*migration = code - migration_codes;
	}
	return (!had_path && *migration == CARD_PATH_MIGRATED) ||
	       path_is_valid(card, &config->alternate.path,
			     config->alternate.pkey_index);
}

void qp_read_sizes(const struct mfhca_qpc *context,
		   struct card_qp_config *config)
{
	config->sq.log_size = MFHCA_GET(context, MFHCA_QPC_LOG_SQ_SIZE);
	config->sq.log_stride =
		MFHCA_GET(context, MFHCA_QPC_LOG_SQ_UNITS) + CARD_LOG_WQE_UNIT;
	config->rq.log_size = MFHCA_GET(context, MFHCA_QPC_LOG_RQ_SIZE);
	config->rq.log_stride =
		MFHCA_GET(context, MFHCA_QPC_LOG_RQ_UNITS) + CARD_LOG_WQE_UNIT;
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
	       config->transport == MFHCA_UD || config->transport == MFHCA_XRC;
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

/* Decodes what RST2INIT fixes for the QP's life, and references its ICM. */
static int take_resources(struct card *card, struct card_qp *qp,
			  const struct mfhca_qpc *context,
			  struct card_qp_config *config)
{
	int status;

	config->transport = MFHCA_GET(context, MFHCA_QPC_TRANSPORT);
	config->uar = MFHCA_GET(context, MFHCA_QPC_UAR);
	config->send_cq = MFHCA_GET(context, MFHCA_QPC_SEND_CQ);
	config->receive_cq = MFHCA_GET(context, MFHCA_QPC_RECEIVE_CQ);
	config->has_srq = MFHCA_GET(context, MFHCA_QPC_HAS_SRQ);
	config->srq = MFHCA_GET(context, MFHCA_QPC_SRQ);
	if (!suits_number(card, config) || !live_cq(card, config->send_cq) ||
	    !live_cq(card, config->receive_cq) ||
	    (config->has_srq && !live_srq(card, config->srq)))
		return MFHCA_STATUS_BAD_PARAM;

	status = contexts(card)->read_qp(card, context, qp, config);
	if (!status && !icm_ref(card, &qp->icm_refs, qpc_address(card, qp),
				sizeof(*context), "a QP context"))
		status = MFHCA_STATUS_INTERNAL;
	if (status)
		icm_unref(card, &qp->icm_refs);
	return status;
}

/* The QP is claimed. A refused transition changes nothing. */
static int transit(struct card *card, struct card_qp *qp,
		   const struct transition *transition,
		   const struct card_command *command)
{
	const struct mfhca_qp_mailbox *mailbox = command->in;
	__u32 options = (mfhca_from_be32(mailbox->options) &
			 ~(CARD_TAKES_CONNECTION | CARD_TAKES_SEND_PSN)) |
			transition->takes;
	bool opens = transition->from == MFHCA_QP_RESET;
	struct mfhca_qpc *stored = stored_context(card, qp);
	struct card_qp_config config = {};
	__u8 migration = CARD_PATH_MIGRATED;
	struct mfhca_qpc context;
	int status;

	if (qp_state(qp) != transition->from)
		return MFHCA_STATUS_BAD_QP_STATE;
	if (!stored)
		return MFHCA_STATUS_INTERNAL;
	if (opens) {
		context = mailbox->context;
		config.number = MFHCA_GET(&context, MFHCA_QPC_NUMBER);
	} else {
		context = *stored;
		config = qp->config;
		migration = qp->migration;
		if (qp->path_moved)
			contexts(card)->move_path(&context);
	}
	merge(&context, &mailbox->context, options);
	contexts(card)->merge_qp(&context, &mailbox->context, options);
	if (config.number != (command->in_modifier & MFHCA_NUMBER_MASK) ||
	    !decode_attributes(card, &context, transition->to, &config) ||
	    !decode_migration(card, &mailbox->context, options, &config,
			      &migration))
		return MFHCA_STATUS_BAD_PARAM;
	if (options & MFHCA_OPT_PATH && transition->to != MFHCA_QP_INIT &&
	    contexts(card)->suits_port &&
	    !contexts(card)->suits_port(&context, &config,
					port_find(card, config.path.port)))
		return MFHCA_STATUS_BAD_PARAM;
	status = opens ? take_resources(card, qp, &context, &config) : 0;
	if (status)
		return status;

	if (options & CARD_TAKES_CONNECTION)
		config.is_on_wire = config.transport != MFHCA_UD &&
				    config.transport != MFHCA_MLX &&
				    ethernet_leads_to_wire(
					    card->sw,
					    port_find(card, config.path.port),
					    &config.path);
	*stored = context;
	qp->config = config;
	route_forget_qp(qp);
	qp->path_moved = false;
	if (opens)
		qp_open(card, qp, command->client);
	else if (qp->migration == CARD_PATH_ARMED &&
		 migration == CARD_PATH_MIGRATED)
		path_migrate(card, qp);
	qp->migration = migration;
	if (options & CARD_TAKES_CONNECTION)
		qp->responder.psn = MFHCA_GET(&context, MFHCA_QPC_RECEIVE_PSN);
	if (options & CARD_TAKES_SEND_PSN) {
		qp->requester.psn = MFHCA_GET(&context, MFHCA_QPC_SEND_PSN);
		qp->requester.acked_psn = qp->requester.psn;
	}

	if (transition->opcode == MFHCA_CMD_RTS2SQD_QP)
		qp_drain(card, qp,
			 command->in_modifier & MFHCA_INMOD_SQD_EVENT);
	else
		qp->state = transition->to;
	return MFHCA_STATUS_OK;
}

int modify_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = card_qp(card, command->in_modifier);
	const struct transition *transition = transitions;
	int status;

	while (transition->opcode != command->opcode)
		transition++;

	if (!qp_claim(card, qp))
		return await_holder(card, qp->client);
	/* WQEs that were posted in SQE are flushed, not run. */
	if (qp_state(qp) == MFHCA_QP_SQE && !send_queue_run_locked(card, qp))
		status = CARD_AGAIN;
	else
		status = transit(card, qp, transition, command);
	qp_release(qp);

	/* WQEs that were posted in SQD have had their doorbell. */
	if (transition->opcode == MFHCA_CMD_SQD2RTS_QP)
		qp_schedule(card, qp);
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

/* Ends a command which tells the host that a QP is in error. */
static int await_last_write(struct card *card, struct card_qp *qp)
{
	if (bounce_catch_up(card, qp) ||
	    holder_is_stuck(card, qp->responder.lock.holder, qp->client) ||
	    holder_is_stuck(card, qp->link.copy_out_lock.holder, qp->client))
		return MFHCA_STATUS_OK;
	return CARD_AGAIN;
}

int fail_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = live_qp(card, command);

	if (!qp)
		return MFHCA_STATUS_BAD_QP_STATE;
	/*
	 * A signal handler that has interrupted a post gives this command. When
	 * it returns, the post will find the QP in error.
	 */
	if (holder_is_stuck(card, qp->requester.lock.holder, qp->client) ||
	    holder_is_stuck(card, qp->responder.lock.holder, qp->client)) {
		qp_fail(card, qp);
		return await_last_write(card, qp);
	}
	if (!qp_claim(card, qp))
		return CARD_AGAIN;
	qp_fail(card, qp);
	qp_release(qp);

	/* Flush now if the locks allow, or else the service does it. */
	send_queue_run(card, qp);
	receive_flush(card, qp);
	eq_send_qp_events(card, qp);
	return await_last_write(card, qp);
}

/* A QP in reset has no context, and reads as zeros. */
int query_qp(struct card *card, struct card_command *command)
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
	if (qp->path_moved)
		contexts(card)->move_path(context);
	MFHCA_SET(context, MFHCA_QPC_MIGRATION, migration_codes[qp->migration]);
	MFHCA_SET(context, MFHCA_QPC_STATE, qp_state(qp));
	MFHCA_SET(context, MFHCA_QPC_SEND_PSN, qp->requester.acked_psn);
	MFHCA_SET(context, MFHCA_QPC_RECEIVE_PSN, qp->responder.psn);
	return qp_state(qp) == MFHCA_QP_ERROR ? await_last_write(card, qp) :
						MFHCA_STATUS_OK;
}

int reset_qp(struct card *card, struct card_command *command)
{
	struct card_qp *qp = live_qp(card, command);
	bool closed;

	if (!qp)
		return MFHCA_STATUS_OK;
	if (!(command->op_modifier & MFHCA_OPMOD_ANY_STATE) &&
	    qp_state(qp) != MFHCA_QP_ERROR)
		return MFHCA_STATUS_BAD_QP_STATE;
	query_qp(card, command);
	if (!qp_claim(card, qp))
		return await_holder(card, qp->client);
	closed = qp_close(card, qp);
	qp_release(qp);
	return closed ? MFHCA_STATUS_OK : await_holder(card, qp->client);
}
