/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Firmware commands under a fault rule or a trace. */
#ifndef MFHCA_CARD_DIAG_INSTRUMENT_COMMAND_H
#define MFHCA_CARD_DIAG_INSTRUMENT_COMMAND_H

#include "card/card.h"

void command_apply_faults(struct card *card, struct card_command *command);
void command_trace(struct card *card, const struct card_command *command);

#endif
