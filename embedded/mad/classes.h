/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a MAD's class and method say of it. */
#ifndef MFHCA_EMBEDDED_MAD_CLASSES_H
#define MFHCA_EMBEDDED_MAD_CLASSES_H

#include <rdma/ib_mad.h>

/* Where the data starts, after the headers that each RMPP segment repeats. */
#define VENDOR_DATA_OFFSET 40
#define SA_DATA_OFFSET	   56
#define DEVICE_DATA_OFFSET 64

#define BM_RESPONSE_MODIFIER 1

static inline bool class_is_subnet(u8 class)
{
	return class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool class_has_oui(u8 class)
{
	return class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

static inline size_t class_data_offset(u8 class)
{
	if (class == IB_MGMT_CLASS_SUBN_ADM)
		return SA_DATA_OFFSET;
	if (class == IB_MGMT_CLASS_DEVICE_MGMT ||
	    class == IB_MGMT_CLASS_DEVICE_ADM || class == IB_MGMT_CLASS_BIS)
		return DEVICE_DATA_OFFSET;
	return class_has_oui(class) ? VENDOR_DATA_OFFSET :
				      sizeof(struct ib_mad_hdr);
}

static inline bool class_has_rmpp(u8 class)
{
	return class_data_offset(class) > sizeof(struct ib_mad_hdr);
}

static inline bool mad_is_response(const struct ib_mad_hdr *header)
{
	return header->method & IB_MGMT_METHOD_RESP ||
	       header->method == IB_MGMT_METHOD_TRAP_REPRESS ||
	       (header->mgmt_class == IB_MGMT_CLASS_BM &&
		be32_to_cpu(header->attr_mod) & BM_RESPONSE_MODIFIER);
}

#endif
