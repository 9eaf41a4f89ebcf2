/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* PCI identity, and the registers that all generations share. */
#ifndef MFHCA_HW_REGS_H
#define MFHCA_HW_REGS_H

#include <mfhca/hw/field.h>

#define MFHCA_PCI_VENDOR   0x15b3
#define MFHCA_PCI_TAVOR	   0x5a44
#define MFHCA_PCI_ARBEL	   0x6282
#define MFHCA_PCI_CONNECTX 0x1003

/* Each has the interface of a chip above. */
#define MFHCA_PCI_CONNECTX_PRO	 0x1007
#define MFHCA_PCI_ARBEL_AS_TAVOR 0x6278

#define MFHCA_PCI_TAVOR_BRIDGE 0x5a46

/*
 * ConnectX-3's physical functions. 0x1004 is its virtual one, and earlier
 * ConnectX chips do not say whether they can sense a port's type.
 */
static inline _Bool mfhca_is_connectx(__u16 pci_device)
{
	return pci_device == MFHCA_PCI_CONNECTX ||
	       (pci_device >= 0x1005 && pci_device <= 0x1010);
}

enum mfhca_bar {
	MFHCA_BAR_REGS = 0,
	MFHCA_BAR_UAR = 2,
	MFHCA_BAR_MEMORY = 4, /* Tavor's own */
};

#define MFHCA_REGS_SIZE 0x100000

/* The unit of ICM and of UARs, whatever the host's page size. */
#define MFHCA_PAGE_SHIFT 12
#define MFHCA_PAGE_SIZE	 (1U << MFHCA_PAGE_SHIFT)

#define MFHCA_REG_HCR	0x80680
#define MFHCA_REG_RESET 0xf0010 /* takes a 1 */

/* The command register. Writing its last word starts the command. */
MFHCA_LAYOUT(mfhca_hcr, 0x1c);
#define MFHCA_HCR_IN_PARAM    (mfhca_hcr, 0x00)
#define MFHCA_HCR_IN_MODIFIER (mfhca_hcr, 0x08, 31, 0)
#define MFHCA_HCR_OUT_PARAM   (mfhca_hcr, 0x0c)
#define MFHCA_HCR_TOKEN	      (mfhca_hcr, 0x14, 31, 16)
#define MFHCA_HCR_STATUS      (mfhca_hcr, 0x18, 31, 24)
#define MFHCA_HCR_GO	      (mfhca_hcr, 0x18, 23, 23)
#define MFHCA_HCR_EVENT	      (mfhca_hcr, 0x18, 22, 22)
/* One in the first command after a reset, then alternating. It reads back. */
#define CX_HCR_TOGGLE	      (mfhca_hcr, 0x18, 21, 21)
#define MFHCA_HCR_OP_MODIFIER (mfhca_hcr, 0x18, 15, 12)
#define MFHCA_HCR_OPCODE      (mfhca_hcr, 0x18, 11, 0)

/* Queue and PD numbers, and PSNs, have 24 bits. */
#define MFHCA_NUMBER_MASK MFHCA_BITS(23, 0)

#endif
