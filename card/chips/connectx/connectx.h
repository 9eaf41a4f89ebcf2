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

/* diagnostics.c */
int connectx_report_errors(struct card *card, struct card_command *command);

/* port.c */
int connectx_query_port(struct card *card, struct card_command *command);
int connectx_set_infiniband(struct card *card, struct card_command *command);
int connectx_set_ethernet(struct card *card, struct card_command *command);

#endif
