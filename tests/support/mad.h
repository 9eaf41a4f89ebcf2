/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The header of a MAD, for the tests that play a manager. */
#ifndef MFHCA_TESTS_SUPPORT_MAD_H
#define MFHCA_TESTS_SUPPORT_MAD_H

#include <mfhca/hw/mad.h>

static inline struct mfhca_smp new_mad(__u8 class, __u8 method, __u16 attribute)
{
	struct mfhca_smp mad = {};

	MFHCA_SET(&mad, MFHCA_SMP_BASE_VERSION, 1);
	MFHCA_SET(&mad, MFHCA_SMP_CLASS, class);
	MFHCA_SET(&mad, MFHCA_SMP_CLASS_VERSION, 1);
	MFHCA_SET(&mad, MFHCA_SMP_METHOD, method);
	MFHCA_SET(&mad, MFHCA_SMP_ATTRIBUTE, attribute);
	return mad;
}

#endif
