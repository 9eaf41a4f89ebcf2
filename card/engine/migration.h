/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Automatic path migration. */
#ifndef MFHCA_CARD_ENGINE_MIGRATION_H
#define MFHCA_CARD_ENGINE_MIGRATION_H

#include "message.h"

void path_migrate(struct card *card, struct card_qp *qp);
bool path_fail_over(struct card *card, struct card_qp *qp);
void path_hear_peer(struct card_qp *qp);
enum card_answer path_follow_peer(struct card *card, struct card_qp *qp,
				  const struct card_port *port,
				  const struct card_message *message);

#endif
