/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Interrupt handlers. */
#ifndef MFHCA_LINUX_INTERRUPT_H
#define MFHCA_LINUX_INTERRUPT_H

#define IRQF_SHARED 0x80

typedef enum {
	IRQ_NONE,
	IRQ_HANDLED,
} irqreturn_t;

typedef irqreturn_t (*irq_handler_t)(int irq, void *cookie);

int request_irq(unsigned int irq, irq_handler_t handler, unsigned long flags,
		const char *name, void *cookie);
/* Waits for a handler that is running. */
void free_irq(unsigned int irq, void *cookie);

#endif
