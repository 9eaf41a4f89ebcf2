// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The services of the RDMA core that a driver calls. */
#include <rdma/ib_verbs.h>

#include "machine.h"

struct ib_device *_ib_alloc_device(size_t size)
{
	struct ib_device *device = kzalloc(size, GFP_KERNEL);

	if (device)
		mutex_init(&device->event_lock);
	return device;
}

void ib_dealloc_device(struct ib_device *device)
{
	machine_free_gids(device);
	kfree(device);
}

/*
 * Adds the members that @ops sets, word by word. The two ids share a word, and
 * every other member has its own.
 */
void ib_set_device_ops(struct ib_device *device,
		       const struct ib_device_ops *ops)
{
	const unsigned long *from = (const unsigned long *)ops;
	unsigned long *to = (unsigned long *)&device->ops;

	for (size_t i = 0; i < sizeof(*ops) / sizeof(*to); i++)
		to[i] = to[i] ?: from[i];
}

void ib_register_event_handler(struct ib_event_handler *handler)
{
	struct ib_device *device = handler->device;
	struct ib_event_handler **link = &device->event_handlers;

	/* As in Linux, the oldest hears first. */
	mutex_lock(&device->event_lock);
	while (*link)
		link = &(*link)->next;
	handler->next = NULL;
	*link = handler;
	mutex_unlock(&device->event_lock);
}

void ib_unregister_event_handler(struct ib_event_handler *handler)
{
	struct ib_device *device = handler->device;
	struct ib_event_handler **link = &device->event_handlers;

	mutex_lock(&device->event_lock);
	while (*link != handler)
		link = &(*link)->next;
	*link = handler->next;
	mutex_unlock(&device->event_lock);
}

void ib_dispatch_event(const struct ib_event *event)
{
	struct ib_device *device = event->device;
	struct ib_event_handler *handler;
	struct ib_event copy = *event;

	mutex_lock(&device->event_lock);
	for (handler = device->event_handlers; handler; handler = handler->next)
		handler->handler(handler, &copy);
	mutex_unlock(&device->event_lock);
}

int ib_copy_from_udata(void *to, struct ib_udata *udata, size_t size)
{
	if (!udata->inbuf || size > udata->inlen)
		return -EFAULT;
	memcpy(to, udata->inbuf, size);
	return 0;
}

int ib_copy_to_udata(struct ib_udata *udata, void *from, size_t size)
{
	if (!udata->outbuf || size > udata->outlen)
		return -EFAULT;
	memcpy(udata->outbuf, from, size);
	return 0;
}

int rdma_user_mmap_io(struct ib_ucontext *context, struct vm_area_struct *vma,
		      unsigned long pfn, unsigned long size,
		      pgprot_t protection, void *entry)
{
	if (vma->vm_end - vma->vm_start != size)
		return -EINVAL;
	vma->pfn = pfn;
	return 0;
}

static const u8 rate_multiples[] = {
	[IB_RATE_2_5_GBPS] = 1, [IB_RATE_5_GBPS] = 2,	[IB_RATE_10_GBPS] = 4,
	[IB_RATE_20_GBPS] = 8,	[IB_RATE_30_GBPS] = 12, [IB_RATE_40_GBPS] = 16,
	[IB_RATE_60_GBPS] = 24, [IB_RATE_80_GBPS] = 32, [IB_RATE_120_GBPS] = 48,
};

int ib_rate_to_mult(enum ib_rate rate)
{
	if (rate >= ARRAY_SIZE(rate_multiples) || !rate_multiples[rate])
		return -1;
	return rate_multiples[rate];
}

enum ib_rate mult_to_ib_rate(int multiple)
{
	for (size_t rate = 0; rate < ARRAY_SIZE(rate_multiples); rate++)
		if (rate_multiples[rate] == multiple)
			return rate;
	return IB_RATE_PORT_CURRENT;
}

int ib_width_enum_to_int(enum ib_port_width width)
{
	static const u8 lanes[] = {
		[IB_WIDTH_1X] = 1,
		[IB_WIDTH_4X] = 4,
		[IB_WIDTH_8X] = 8,
		[IB_WIDTH_12X] = 12,
	};

	return width < ARRAY_SIZE(lanes) && lanes[width] ? lanes[width] : -1;
}
