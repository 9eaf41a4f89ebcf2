// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Messages from QEMU, which is trusted no more than its guest. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "device.h"

#define TEXT(x)	  #x
#define NUMBER(x) TEXT(x)

/* Other guests get their turn after this many messages. */
#define MESSAGES_PER_TURN 64

/* A handler writes its reply over the request's body. */
struct exchange {
	struct device *device;
	void *body;
	size_t size;
	size_t reply_size;
};

static int negotiate(struct exchange *exchange)
{
	static const char capabilities[] =
		"{\"capabilities\":{\"write_multiple\":true,\"max_msg_fds\":" NUMBER(
			VFIO_USER_MAX_FDS) ",\"max_data_xfer_size\":" NUMBER(VFIO_USER_MAX_DATA) "}}";
	struct vfio_user_version *version = exchange->body;

	if (version->major)
		return ENOTSUP;
	version->minor = 0;
	memcpy(version->capabilities, capabilities, sizeof(capabilities));
	exchange->reply_size = sizeof(*version) + sizeof(capabilities);
	exchange->device->negotiated = true;
	return 0;
}

/* ROM comes without a descriptor too, but only RAM can be written. */
static int map_memory(struct exchange *exchange)
{
	const struct vfio_user_dma_map *map = exchange->body;
	const __u64 smallest_ram = 16 << 20;
	struct device *device = exchange->device;

	if (device->request.fd_count)
		return dma_map(&device->dma, map, device->request.fds[0]);
	if ((map->flags & VFIO_DMA_MAP_FLAG_WRITE) &&
	    map->size > smallest_ram && !device->dma.count &&
	    !device->warned_of_private_memory) {
		device_log(
			device,
			"the guest's memory is not shared, so the card cannot reach it; give QEMU a memory-backend-memfd with share=on");
		device->warned_of_private_memory = true;
	}
	return 0;
}

static int unmap_memory(struct exchange *exchange)
{
	const struct vfio_user_dma_unmap *unmap = exchange->body;

	exchange->reply_size = sizeof(*unmap);
	if (unmap->flags == VFIO_DMA_UNMAP_FLAG_ALL) {
		dma_clear(&exchange->device->dma);
		return 0;
	}
	return unmap->flags ? ENOTSUP :
			      dma_unmap(&exchange->device->dma, unmap->bus,
					unmap->size);
}

static int describe_device(struct exchange *exchange)
{
	struct vfio_user_device_info *info = exchange->body;

	*info = (struct vfio_user_device_info){
		.argsz = sizeof(*info),
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.regions = VFIO_PCI_NUM_REGIONS,
		.interrupts = VFIO_PCI_NUM_IRQS,
	};
	exchange->reply_size = sizeof(*info);
	return 0;
}

/* None can be mapped: that would cost QEMU its posted writes. */
static int describe_region(struct exchange *exchange)
{
	struct vfio_region_info *info = exchange->body;
	__u64 size = pci_region_size(exchange->device, info->index);

	*info = (struct vfio_region_info){
		.argsz = sizeof(*info),
		.flags = size ? VFIO_REGION_INFO_FLAG_READ |
					 VFIO_REGION_INFO_FLAG_WRITE :
				0,
		.index = info->index,
		.size = size,
	};
	exchange->reply_size = sizeof(*info);
	return info->index < VFIO_PCI_NUM_REGIONS ? 0 : EINVAL;
}

static int describe_interrupt(struct exchange *exchange)
{
	struct vfio_irq_info *info = exchange->body;

	info->argsz = sizeof(*info);
	info->count = interrupt_count(info->index);
	info->flags = VFIO_IRQ_INFO_EVENTFD;
	if (info->index == VFIO_PCI_INTX_IRQ_INDEX)
		info->flags |= VFIO_IRQ_INFO_MASKABLE |
			       VFIO_IRQ_INFO_AUTOMASKED;
	exchange->reply_size = sizeof(*info);
	return info->index < VFIO_PCI_NUM_IRQS ? 0 : EINVAL;
}

static int set_interrupts(struct exchange *exchange)
{
	return interrupt_configure(exchange->device, exchange->body,
				   &exchange->device->request);
}

static int read_region(struct exchange *exchange)
{
	struct vfio_user_access *access = exchange->body;

	if (access->size > VFIO_USER_MAX_DATA)
		return EINVAL;
	exchange->reply_size = sizeof(*access) + access->size;
	return pci_access(exchange->device, access, access + 1, false);
}

static int write_region(struct exchange *exchange)
{
	struct vfio_user_access *access = exchange->body;

	if (access->size != exchange->size - sizeof(*access))
		return EINVAL;
	exchange->reply_size = sizeof(*access);
	return pci_access(exchange->device, access, access + 1, true);
}

static int write_many(struct exchange *exchange)
{
	struct vfio_user_write_many *many = exchange->body;
	int error = 0;

	if (many->count >
	    (exchange->size - sizeof(*many)) / sizeof(many->writes[0]))
		return EINVAL;
	for (struct vfio_user_small_write *one = many->writes;
	     one < many->writes + many->count; one++)
		if (one->access.size > sizeof(one->data) ||
		    pci_access(exchange->device, &one->access, &one->data,
			       true))
			error = EINVAL;
	exchange->reply_size = sizeof(many->count);
	return error;
}

static int reset(struct exchange *exchange)
{
	pci_reset(exchange->device);
	return 0;
}

static const struct handler {
	int (*run)(struct exchange *exchange);
	size_t least_size;
} handlers[] = {
	[VFIO_USER_VERSION] = { negotiate, sizeof(struct vfio_user_version) },
	[VFIO_USER_DMA_MAP] = { map_memory, sizeof(struct vfio_user_dma_map) },
	[VFIO_USER_DMA_UNMAP] = { unmap_memory,
				  sizeof(struct vfio_user_dma_unmap) },
	[VFIO_USER_DEVICE_INFO] = { describe_device,
				    sizeof(struct vfio_user_device_info) },
	[VFIO_USER_REGION_INFO] = { describe_region,
				    sizeof(struct vfio_region_info) },
	[VFIO_USER_IRQ_INFO] = { describe_interrupt,
				 sizeof(struct vfio_irq_info) },
	[VFIO_USER_SET_IRQS] = { set_interrupts, sizeof(struct vfio_irq_set) },
	[VFIO_USER_READ] = { read_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_WRITE] = { write_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_RESET] = { reset, 0 },
	[VFIO_USER_WRITE_MANY] = { write_many,
				   sizeof(struct vfio_user_write_many) },
};

static int dispatch(const struct vfio_user_header *header,
		    struct exchange *exchange)
{
	if (header->command >= sizeof(handlers) / sizeof(handlers[0]) ||
	    !handlers[header->command].run)
		return ENOTSUP;
	if ((header->flags & VFIO_USER_TYPE) ||
	    exchange->size < handlers[header->command].least_size ||
	    exchange->device->negotiated ==
		    (header->command == VFIO_USER_VERSION))
		return EINVAL;
	return handlers[header->command].run(exchange);
}

/* Waiting for a peer that does not read would stop the other guests. */
static bool answer(struct device *device)
{
	struct stream *stream = device->request.stream;
	struct exchange exchange = {
		.device = device,
		.body = stream->body,
		.size = stream->header.size - sizeof(stream->header),
	};
	int error = dispatch(&stream->header, &exchange);

	if (error)
		device_log(device, "refused vfio-user command %u: %s",
			   stream->header.command, strerror(error));
	return message_reply(device->socket, &device->request, error,
			     exchange.reply_size);
}

bool connection_read(struct device *device)
{
	for (unsigned int turn = 0; turn < MESSAGES_PER_TURN; turn++) {
		int error = message_receive(device->socket, &device->request);

		/* There is no telling where the next message would start. */
		if (error == EMSGSIZE)
			device_log(
				device,
				"a vfio-user message claims %u bytes; disconnecting",
				device->request.stream->header.size);
		if (error)
			return error == EAGAIN;
		if (!answer(device)) {
			/* A part of the reply may have gone. */
			shutdown(device->socket, SHUT_RDWR);
			return false;
		}
	}
	return true;
}
