// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checks a message's P_Key against its responder's. */
#include "pkey.h"

#define PKEY_FULL_MEMBER 0x8000

static bool pkeys_match(__u16 a, __u16 b)
{
	__u16 partition = a & ~PKEY_FULL_MEMBER;

	return partition && partition == (b & ~PKEY_FULL_MEMBER) &&
	       ((a | b) & PKEY_FULL_MEMBER);
}

/*
 * The entry of the port's P_Key table that lets the message into the QP, or -1.
 * QP0 is in no partition, and QP1 in all of the port's.
 */
int pkey_index_for(const struct card *card, const struct card_qp *qp,
		   const struct card_message *message)
{
	const __u16 *pkeys = qp_port(card, qp)->pkeys;

	if (qp->config.transport != MFHCA_MLX)
		return pkeys_match(message->pkey,
				   pkeys[qp->config.pkey_index]) ?
			       qp->config.pkey_index :
			       -1;
	for (int i = 0; i < CARD_PKEYS; i++)
		if (message->on_vl15 || pkeys_match(message->pkey, pkeys[i]))
			return i;
	return -1;
}
