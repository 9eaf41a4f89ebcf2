/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of ConnectX's firmware share. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_CONNECTX_H
#define MFHCA_CARD_CHIPS_CONNECTX_CONNECTX_H

#include <mfhca/hw/cx_context.h>
#include <mfhca/hw/cx_setup.h>

#include "card/firmware/handlers.h"

/* The MPT whose key stands for bus addresses. It is a reserved one. */
#define CX_RESERVED_MPT 2

/* contexts.c */
extern const struct card_contexts connectx_contexts;
int connectx_moderate_cq(struct card *card, struct card_command *command);
int connectx_resize_srq(struct card *card, struct card_command *command);

/* diagnostics.c */
int connectx_report_errors(struct card *card, struct card_command *command);

/* management.c */
int connectx_demux(struct card *card, struct card_command *command);
int connectx_manage(struct card *card, struct card_command *command);

/* port.c */
int connectx_query_port(struct card *card, struct card_command *command);
int connectx_sense_port(struct card *card, struct card_command *command);
int connectx_set_infiniband(struct card *card, struct card_command *command);
int connectx_set_ethernet(struct card *card, struct card_command *command);

/* sideband.c */
int connectx_open_port(struct card *card, struct card_command *command);
int connectx_request(struct card *card, struct card_command *command);

/* For an event that belongs to no object, and so is lost if the EQ is full. */
static inline void connectx_raise(struct card *card, struct mfhca_eqe *eqe)
{
	eq_push(card, card->firmware->routes[MFHCA_GET(eqe, MFHCA_EQE_TYPE)],
		eqe);
}

#endif
