/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What MAD_IFC takes beside the packet. */
#ifndef MFHCA_HW_MAD_IFC_H
#define MFHCA_HW_MAD_IFC_H

#include <mfhca/hw/field.h>

/* The opcode modifier. */
#define MFHCA_MAD_IFC_SKIP_MKEY	 (1U << 0)
#define MFHCA_MAD_IFC_SKIP_BKEY	 (1U << 1)
#define MFHCA_MAD_IFC_HAS_ORIGIN (1U << 2)

/* In the input modifier, above the port, if there is an origin. */
#define MFHCA_MAD_IFC_SOURCE_LID MFHCA_BITS(31, 16)

/* How the packet arrived. It follows the packet in the mailbox. */
MFHCA_LAYOUT(mfhca_mad_origin, 0x100);
#define MFHCA_ORIGIN_QPN	(mfhca_mad_origin, 0x00, 23, 0)
#define MFHCA_ORIGIN_SOURCE_QPN (mfhca_mad_origin, 0x08, 23, 0)
#define MFHCA_ORIGIN_SL		(mfhca_mad_origin, 0x0c, 31, 28)
#define MFHCA_ORIGIN_GLOBAL	(mfhca_mad_origin, 0x0c, 23, 23)
#define MFHCA_ORIGIN_PATH_BITS	(mfhca_mad_origin, 0x0c, 22, 16)
#define MFHCA_ORIGIN_SOURCE_LID (mfhca_mad_origin, 0x0c, 15, 0)
#define MFHCA_ORIGIN_PKEY_INDEX (mfhca_mad_origin, 0x10, 15, 0)
#define MFHCA_ORIGIN_GRH	(mfhca_mad_origin, 0x40)

#endif
