/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The resource dump: the cards' objects, as the JSON that mfhca(1) describes.
 */
#ifndef MFHCA_CARD_DIAG_RESOURCE_DUMP_H
#define MFHCA_CARD_DIAG_RESOURCE_DUMP_H

#include <jansson.h>

#include "card/card.h"

/*
 * For the firmware's process. Each owner has a "client", or for a guest a
 * "uar". Traffic goes on meanwhile, so two counts may be of different moments.
 * Returns NULL if memory is short.
 */
json_t *card_switch_resource_dump(struct card_switch *sw);

#endif
