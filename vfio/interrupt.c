// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* INTx and MSI-X, as event descriptors that QEMU hands over. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/eventfd.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "device.h"

/* The line masks itself when it fires, until QEMU unmasks it. */
void interrupt_update_intx(struct device *device)
{
	if (device->intx_fd < 0 || device->intx_masked ||
	    (pci_command(device) & PCI_COMMAND_INTX_DISABLE) ||
	    !card_asserts_intx(device->card))
		return;
	device->intx_masked = true;
	eventfd_write(device->intx_fd, 1);
}

void interrupt_raise(struct card_host *host, unsigned int card,
		     unsigned int vector)
{
	struct device *device = to_device(host);

	if (vector == CARD_INTX)
		interrupt_update_intx(device);
	else if (device->vector_fds[vector] >= 0)
		eventfd_write(device->vector_fds[vector], 1);
	else
		device->vectors_pending |= 1U << vector;
}

__u32 interrupt_count(__u32 index)
{
	if (index == VFIO_PCI_INTX_IRQ_INDEX)
		return 1;
	return index == VFIO_PCI_MSIX_IRQ_INDEX ? CARD_VECTORS : 0;
}

/* With no @fds, the interrupts are disconnected. */
static void connect_range(struct device *device, __u32 index, __u32 start,
			  __u32 count, int *fds)
{
	bool is_intx = index == VFIO_PCI_INTX_IRQ_INDEX;
	int *slots = is_intx ? &device->intx_fd : device->vector_fds;

	for (__u32 i = start; i < start + count; i++) {
		if (slots[i] >= 0)
			close(slots[i]);
		slots[i] = -1;
		if (!fds)
			continue;
		slots[i] = fds[i - start];
		fds[i - start] = -1;
		/* In case it is full. */
		fcntl(slots[i], F_SETFL, O_NONBLOCK);
		if (!is_intx && device->vectors_pending & 1U << i) {
			device->vectors_pending &= ~(1U << i);
			eventfd_write(slots[i], 1);
		}
	}
	if (is_intx) {
		device->intx_masked = false;
		interrupt_update_intx(device);
	}
}

/* A write to a disk file can block every guest, whatever O_NONBLOCK says. */
static bool are_events(const struct request *request)
{
	struct statfs home;

	for (unsigned int i = 0; i < request->fd_count; i++)
		if (fstatfs(request->fds[i], &home) ||
		    home.f_type != ANON_INODE_FS_MAGIC)
			return false;
	return true;
}

int interrupt_configure(struct device *device, const struct vfio_irq_set *set,
			struct request *request)
{
	__u32 count = interrupt_count(set->index);

	if (set->index >= VFIO_PCI_NUM_IRQS || set->start > count ||
	    set->count > count - set->start)
		return EINVAL;

	switch (set->flags) {
	case VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_TRIGGER:
		if (set->count)
			return ENOTSUP;
		connect_range(device, set->index, 0, count, NULL);
		return 0;
	case VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER:
		if ((request->fd_count && request->fd_count != set->count) ||
		    !are_events(request))
			return EINVAL;
		connect_range(device, set->index, set->start, set->count,
			      request->fd_count ? request->fds : NULL);
		return 0;
	case VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_MASK:
	case VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_UNMASK:
		if (set->index != VFIO_PCI_INTX_IRQ_INDEX)
			return EINVAL;
		device->intx_masked = set->flags & VFIO_IRQ_SET_ACTION_MASK;
		interrupt_update_intx(device);
		return 0;
	default:
		return ENOTSUP;
	}
}

void interrupt_disconnect(struct device *device)
{
	connect_range(device, VFIO_PCI_INTX_IRQ_INDEX, 0, 1, NULL);
	connect_range(device, VFIO_PCI_MSIX_IRQ_INDEX, 0, CARD_VECTORS, NULL);
}
