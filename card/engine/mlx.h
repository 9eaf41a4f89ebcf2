/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The transport of QP0 and QP1. */
#ifndef MFHCA_CARD_ENGINE_MLX_H
#define MFHCA_CARD_ENGINE_MLX_H

#include "request.h"

__u8 mlx_unwrap(struct card *card, const struct card_port *port,
		struct card_request *request);

#endif
