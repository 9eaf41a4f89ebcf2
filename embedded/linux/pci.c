// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A fabric's card as a PCI function: its BARs and its MSI-X vectors. */
#include <linux/interrupt.h>
#include <linux/pci.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "machine.h"

#define VECTORS 32

/*
 * A register's physical address, which is also its pointer, holds the card and
 * the BAR above the offset. It is not canonical, so following it faults.
 */
#define IO_SPACE	   BIT_ULL(62)
#define IO_CARD_SHIFT	   40
#define IO_BAR_SHIFT	   32
#define IO_CARD(address)   ((u16)((u64)(address) >> IO_CARD_SHIFT))
#define IO_BAR(address)	   ((u8)((u64)(address) >> IO_BAR_SHIFT))
#define IO_OFFSET(address) ((u32)(u64)(address))

_Static_assert(sizeof(void *) == sizeof(u64), "needs a 64-bit host");

struct function {
	struct pci_dev pdev;
	LIST_ENTRY(function) link;
	unsigned int card;
	struct mutex lock; /* held while a handler runs */
	struct vector {
		irq_handler_t handler;
		void *cookie;
	} vectors[VECTORS];
};

static LIST_HEAD(, function) functions;
static pthread_mutex_t functions_lock = PTHREAD_MUTEX_INITIALIZER;

static struct function *to_function(struct pci_dev *pdev)
{
	return container_of(pdev, struct function, pdev);
}

struct card *embedded_card(struct ib_device *device)
{
	return card_switch_card(fabric_switch(machine.fabric),
				container_of(device->dma_device,
					     struct function, pdev.dev)
					->card);
}

struct pci_dev *machine_plug(struct fabric *fabric, unsigned int card)
{
	struct function *function = calloc(1, sizeof(*function));

	if (!function)
		return NULL;
	function->card = card;
	mutex_init(&function->lock);
	snprintf(function->pdev.dev.name, sizeof(function->pdev.dev.name),
		 "card %u", card);

	pthread_mutex_lock(&functions_lock);
	if (LIST_EMPTY(&functions)) {
		machine.fabric = fabric;
		machine.stray_dma = false;
	}
	WARN_ON(fabric != machine.fabric);
	LIST_INSERT_HEAD(&functions, function, link);
	pthread_mutex_unlock(&functions_lock);
	return &function->pdev;
}

void machine_unplug(struct pci_dev *pdev)
{
	struct function *function = to_function(pdev);

	pthread_mutex_lock(&functions_lock);
	LIST_REMOVE(function, link);
	pthread_mutex_unlock(&functions_lock);
	free(function);
}

void pci_clear_master(struct pci_dev *pdev)
{
	WRITE_ONCE(machine.stray_dma, true);
}

resource_size_t pci_resource_start(struct pci_dev *pdev, int bar)
{
	return IO_SPACE | (u64)to_function(pdev)->card << IO_CARD_SHIFT |
	       (u64)bar << IO_BAR_SHIFT;
}

resource_size_t pci_resource_len(struct pci_dev *pdev, int bar)
{
	return fabric_bar_size(machine.fabric, to_function(pdev)->card, bar);
}

unsigned int embedded_uar_page(const struct vm_area_struct *vma)
{
	return IO_OFFSET(vma->pfn << PAGE_SHIFT) >> PAGE_SHIFT;
}

void __iomem *pci_iomap(struct pci_dev *pdev, int bar, unsigned long length)
{
	machine_count(mappings, 1);
	return (void __iomem *)pci_resource_start(pdev, bar);
}

void __iomem *pci_iomap_range(struct pci_dev *pdev, int bar,
			      unsigned long offset, unsigned long length)
{
	return pci_iomap(pdev, bar, offset + length) + offset;
}

void pci_iounmap(struct pci_dev *pdev, void __iomem *address)
{
	machine_count(mappings, -1);
}

u32 ioread32be(const void __iomem *address)
{
	u32 value = fabric_read32(machine.fabric, IO_CARD(address),
				  IO_BAR(address), IO_OFFSET(address));

	/* The register is read before whatever memory it speaks of. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return value;
}

void iowrite32be(u32 value, void __iomem *address)
{
	/* Earlier writes to memory reach the card before the register's. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	fabric_write32(machine.fabric, IO_CARD(address), IO_BAR(address),
		       IO_OFFSET(address), value);
}

void writeq(u64 value, void __iomem *address)
{
	/* Earlier writes to memory reach the card before the register's. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	fabric_write64(machine.fabric, IO_CARD(address), IO_BAR(address),
		       IO_OFFSET(address), swab64(value));
}

static void interrupt(void *argument, unsigned int number)
{
	struct function *function = argument;
	struct vector *vector;

	if (WARN_ON(number >= VECTORS))
		return;
	vector = &function->vectors[number];
	mutex_lock(&function->lock);
	if (vector->handler)
		vector->handler(pci_irq_vector(&function->pdev, number),
				vector->cookie);
	mutex_unlock(&function->lock);
}

int pci_alloc_irq_vectors(struct pci_dev *pdev, unsigned int fewest,
			  unsigned int most, unsigned int flags)
{
	struct function *function = to_function(pdev);

	if (fewest > VECTORS || !(flags & PCI_IRQ_MSIX))
		return -ENOSPC;
	fabric_set_interrupt(machine.fabric, function->card, interrupt,
			     function);
	return min_t(int, most, VECTORS);
}

void pci_free_irq_vectors(struct pci_dev *pdev)
{
	struct function *function = to_function(pdev);

	fabric_set_interrupt(machine.fabric, function->card, NULL, NULL);
	for (int i = 0; i < VECTORS; i++)
		WARN_ON(function->vectors[i].handler);
}

int pci_irq_vector(struct pci_dev *pdev, unsigned int vector)
{
	return to_function(pdev)->card * VECTORS + vector;
}

static void set_vector(unsigned int irq, struct vector vector)
{
	struct function *function;

	pthread_mutex_lock(&functions_lock);
	LIST_FOREACH(function, &functions, link) {
		if (function->card != irq / VECTORS)
			continue;
		mutex_lock(&function->lock);
		function->vectors[irq % VECTORS] = vector;
		mutex_unlock(&function->lock);
	}
	pthread_mutex_unlock(&functions_lock);
}

int request_irq(unsigned int irq, irq_handler_t handler, unsigned long flags,
		const char *name, void *cookie)
{
	set_vector(irq, (struct vector){ handler, cookie });
	return 0;
}

void free_irq(unsigned int irq, void *cookie)
{
	set_vector(irq, (struct vector){});
}
