/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A PCI function's BARs and interrupt vectors. */
#ifndef MFHCA_LINUX_PCI_H
#define MFHCA_LINUX_PCI_H

#include <linux/dma-mapping.h>
#include <linux/io.h>

#define PCI_IRQ_INTX 0x1
#define PCI_IRQ_MSIX 0x4

struct pci_dev {
	struct device dev;
};

#define pci_name(pdev) ((const char *)(pdev)->dev.name)

resource_size_t pci_resource_start(struct pci_dev *pdev, int bar);
resource_size_t pci_resource_len(struct pci_dev *pdev, int bar);
void __iomem *pci_iomap(struct pci_dev *pdev, int bar, unsigned long length);
void __iomem *pci_iomap_range(struct pci_dev *pdev, int bar,
			      unsigned long offset, unsigned long length);
void pci_iounmap(struct pci_dev *pdev, void __iomem *address);

int pci_alloc_irq_vectors(struct pci_dev *pdev, unsigned int fewest,
			  unsigned int most, unsigned int flags);
void pci_free_irq_vectors(struct pci_dev *pdev);
int pci_irq_vector(struct pci_dev *pdev, unsigned int vector);

/*
 * A fabric's card cannot be cut off from memory. So from this call on, freed
 * pages are quarantined: they never go back to the fabric.
 */
void pci_clear_master(struct pci_dev *pdev);

#endif
