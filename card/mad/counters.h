/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What ports and QPs have carried. */
#ifndef MFHCA_CARD_MAD_COUNTERS_H
#define MFHCA_CARD_MAD_COUNTERS_H

#include "card/engine/state.h"

struct card_traffic counters_of_port(struct card *card,
				     const struct card_port *port,
				     bool with_mads);
void counters_add_qp(struct card_traffic *sum, const struct card_qp *qp);
/* Port 0 stands for the whole card. */
__u32 counters_of_error(const struct card *card, unsigned int port,
			unsigned int way, __u8 error);

#endif
