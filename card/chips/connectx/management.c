// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What later firmware adds to subnet management: events for what a manager
 * sets, and the firewall of a secure host.
 */
#include <string.h>

#include "card/diag/violation.h"
#include "card/firmware/port.h"
#include "card/variant.h"
#include "connectx.h"

/* A bit for each attribute, of which a driver sees only whether any is set. */
#define ALL_ATTRIBUTES (~0U)

static const struct cx_demux *restrictions(struct cx_demux *box)
{
	MFHCA_SET(box, CX_DEMUX_SETS, ALL_ATTRIBUTES);
	MFHCA_SET(box, CX_DEMUX_RESPONSES, ALL_ATTRIBUTES);
	MFHCA_SET(box, CX_DEMUX_TRAPS, ALL_ATTRIBUTES);
	MFHCA_SET(box, CX_DEMUX_REPRESSES, ALL_ATTRIBUTES);
	return box;
}

int connectx_demux(struct card *card, struct card_command *command)
{
	if (!card_is(card, CARD_SECURE_HOST))
		return MFHCA_STATUS_BAD_OPCODE;
	if (command->in_modifier != MFHCA_SMP_CLASS_LID_ROUTED)
		return MFHCA_STATUS_BAD_PARAM;
	if (command->op_modifier == CX_OPMOD_RESTRICTIONS)
		restrictions(command->out);
	else if (memcmp(command->in, restrictions(&(struct cx_demux){}),
			sizeof(struct cx_demux)))
		return MFHCA_STATUS_BAD_PARAM;
	else
		card->firmware->has_firewall = true;
	return MFHCA_STATUS_OK;
}

static __u32 changes_of(const struct card_port *was, const struct card_port *is)
{
	__u32 changes = 0;

	if (was->lid != is->lid)
		changes |= CX_CHANGED_LID;
	if (was->gid_prefix != is->gid_prefix)
		changes |= CX_CHANGED_GID_PREFIX;
	if (MFHCA_GET(&was->info, MFHCA_PORT_SM_LID) !=
	    MFHCA_GET(&is->info, MFHCA_PORT_SM_LID))
		changes |= CX_CHANGED_SM_LID;
	if (MFHCA_GET(&was->info, MFHCA_PORT_SM_SL) !=
	    MFHCA_GET(&is->info, MFHCA_PORT_SM_SL))
		changes |= CX_CHANGED_SM_SL;
	return changes;
}

/* Returns whether @set calls for an event, and fills in its details. */
static bool describe(const struct card *card, const struct mfhca_smp *set,
		     const struct card_port *was, const struct card_port *is,
		     struct mfhca_eqe *eqe)
{
	switch (MFHCA_GET(set, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_PORT_INFO:
		MFHCA_SET(eqe, CX_EQE_LID, is->lid);
		MFHCA_SET(eqe, CX_EQE_SM_LID,
			  MFHCA_GET(&is->info, MFHCA_PORT_SM_LID));
		MFHCA_SET(eqe, CX_EQE_SM_SL,
			  MFHCA_GET(&is->info, MFHCA_PORT_SM_SL));
		MFHCA_SET(eqe, CX_EQE_CHANGES,
			  changes_of(was, is) |
				  MFHCA_GET(set, MFHCA_PORT_CLIENT_REREGISTER) *
					  CX_CHANGED_REREGISTER);
		return MFHCA_GET(eqe, CX_EQE_CHANGES);
	case MFHCA_ATTR_GUID_INFO:
		return memcmp(was->guids, is->guids, sizeof(is->guids));
	case MFHCA_ATTR_PKEY_TABLE:
		return memcmp(was->pkeys, is->pkeys, sizeof(is->pkeys));
	case MFHCA_ATTR_SL_TO_VL:
		MFHCA_SET64(eqe, CX_EQE_LANES, is->lanes);
		return card_is(card, CARD_PORT_EVENTS) &&
		       was->lanes != is->lanes;
	default:
		return false;
	}
}

static bool is_subnet_set(const struct mfhca_smp *mad)
{
	return MFHCA_GET(mad, MFHCA_SMP_METHOD) == MFHCA_SMP_SET &&
	       (MFHCA_GET(mad, MFHCA_SMP_CLASS) == MFHCA_SMP_CLASS_LID_ROUTED ||
		MFHCA_GET(mad, MFHCA_SMP_CLASS) == MFHCA_SMP_CLASS_DIRECTED);
}

/* The port that @set is about: PortInfo may name another than it came to. */
static __u32 port_of(const struct mfhca_smp *set, __u8 local_port)
{
	if (MFHCA_GET(set, MFHCA_SMP_ATTRIBUTE) != MFHCA_ATTR_PORT_INFO)
		return local_port;
	return MFHCA_GET(set, MFHCA_SMP_PORT_MODIFIER) ?: local_port;
}

int connectx_manage(struct card *card, struct card_command *command)
{
	const struct mfhca_smp *in = command->in, *out = command->out;
	const __u32 number = port_of(in, command->in_modifier);
	const struct card_port *port = port_find(card, number);
	struct mfhca_eqe eqe = {};
	struct card_port was;
	int status;

	if (!card_is(card, CARD_PORT_EVENTS | CARD_SECURE_HOST) ||
	    !is_subnet_set(in) || !port)
		return port_manage(card, command);
	if (card_is(card, CARD_SECURE_HOST) && !card->firmware->has_firewall) {
		card_violation(card, "a secure host needs MAD_DEMUX first");
		return MFHCA_STATUS_BAD_PACKET;
	}

	was = *port;
	status = port_manage(card, command);
	if (status != MFHCA_STATUS_OK || MFHCA_GET(out, MFHCA_SMP_STATUS) ||
	    !describe(card, in, &was, port, &eqe))
		return status;
	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, CX_EVENT_PORT_MANAGED);
	MFHCA_SET(&eqe, MFHCA_EQE_SUBTYPE, MFHCA_GET(in, MFHCA_SMP_ATTRIBUTE));
	MFHCA_SET(&eqe, CX_EQE_MANAGED_PORT, number);
	connectx_raise(card, &eqe);
	return MFHCA_STATUS_OK;
}
