/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Directed routes, as an adapter follows them: it is always at one end. Both
 * functions move the hop pointer, and let a MAD of any other class pass.
 */
#ifndef MFHCA_EMBEDDED_MAD_SMI_H
#define MFHCA_EMBEDDED_MAD_SMI_H

#include <rdma/ib_mad.h>

enum smi_way {
	SMI_NOWHERE,
	SMI_LOCAL,
	SMI_LINK,
};

enum smi_way smi_depart(struct ib_mad *mad, u32 port);
/* False unless the route ends here. */
bool smi_arrive(struct ib_mad *mad, u32 port);

#endif
