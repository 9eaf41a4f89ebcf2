// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The PCI function: its configuration space and its BARs. */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "card/variant.h"
#include "device.h"

#define INTERRUPT_PIN_A 1
#define BAR_PREFETCHABLE \
	(PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH)

/* QEMU emulates the table and the pending bits, at these places in BAR0. */
#define MSIX_CAPABILITY 0x40
#define MSIX_TABLE	0x82000
#define MSIX_PENDING	0x82200

/* Configuration space is little-endian. */
static void put(struct device *device, unsigned int offset, unsigned int size,
		__u32 value)
{
	__le32 bytes = (MFHCA_FORCE __le32)htole32(value);

	memcpy(&device->pci_config[offset], &bytes, size);
}

__u16 pci_command(const struct device *device)
{
	return device->pci_config[PCI_COMMAND] |
	       device->pci_config[PCI_COMMAND + 1] << 8;
}

void pci_reset(struct device *device)
{
	const struct card_model *model = card_model(device->card);

	card_reset(device->card);
	/* This zeroes it, so a guest sees nothing of the one before. */
	madvise(card_memory(device->card), model->memory_size, MADV_DONTNEED);
	card_enable_msix(device->card, false);
	device->vectors_pending = 0;

	memset(device->pci_config, 0, sizeof(device->pci_config));
	put(device, PCI_VENDOR_ID, 2, MFHCA_PCI_VENDOR);
	put(device, PCI_DEVICE_ID, 2, card_pci_device(device->card));
	put(device, PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
	put(device, PCI_CLASS_REVISION, 4,
	    model->pci_class << 8 | model->revision);
	put(device, PCI_BASE_ADDRESS_0, 4, PCI_BASE_ADDRESS_MEM_TYPE_64);
	put(device, PCI_BASE_ADDRESS_2, 4, BAR_PREFETCHABLE);
	if (card_bar_size(device->card, MFHCA_BAR_MEMORY))
		put(device, PCI_BASE_ADDRESS_4, 4, BAR_PREFETCHABLE);
	put(device, PCI_SUBSYSTEM_VENDOR_ID, 2, MFHCA_PCI_VENDOR);
	put(device, PCI_SUBSYSTEM_ID, 2, card_pci_device(device->card));
	put(device, PCI_CAPABILITY_LIST, 1, MSIX_CAPABILITY);
	put(device, PCI_INTERRUPT_PIN, 1, INTERRUPT_PIN_A);
	put(device, MSIX_CAPABILITY + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX);
	put(device, MSIX_CAPABILITY + PCI_MSIX_FLAGS, 2, CARD_VECTORS - 1);
	put(device, MSIX_CAPABILITY + PCI_MSIX_TABLE, 4,
	    MSIX_TABLE | MFHCA_BAR_REGS);
	put(device, MSIX_CAPABILITY + PCI_MSIX_PBA, 4,
	    MSIX_PENDING | MFHCA_BAR_REGS);
}

/* QEMU keeps the BARs' addresses itself. */
static const __u8 writable_bits[PCI_CFG_SPACE_SIZE] = {
	[PCI_COMMAND] = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER |
			PCI_COMMAND_PARITY,
	[PCI_COMMAND + 1] = (PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE) >> 8,
	[PCI_CACHE_LINE_SIZE] = 0xff,
	[PCI_INTERRUPT_LINE] = 0xff,
	[MSIX_CAPABILITY + PCI_MSIX_FLAGS + 1] =
		(PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL) >> 8,
};

static void access_config(struct device *device, size_t offset, __u8 *data,
			  size_t size, bool write)
{
	__u8 *config = device->pci_config;

	if (!write) {
		config[PCI_STATUS] &= ~PCI_STATUS_INTERRUPT;
		if (card_asserts_intx(device->card))
			config[PCI_STATUS] |= PCI_STATUS_INTERRUPT;
		memcpy(data, config + offset, size);
		return;
	}
	for (size_t i = 0; i < size; i++, offset++)
		config[offset] = (config[offset] & ~writable_bits[offset]) |
				 (data[i] & writable_bits[offset]);
	card_enable_msix(device->card,
			 config[MSIX_CAPABILITY + PCI_MSIX_FLAGS + 1] &
				 PCI_MSIX_FLAGS_ENABLE >> 8);
	interrupt_update_intx(device);
}

static void write_register(struct device *device, __u64 offset, __u32 value)
{
	card_write(device->card, offset, value);
	if (offset != MFHCA_REG_RESET ||
	    !card_is(device->card, CARD_WIPED_CONFIG))
		return;
	for (size_t i = 0; i < sizeof(writable_bits); i++)
		device->pci_config[i] &= ~writable_bits[i];
	card_enable_msix(device->card, false);
}

static void access_word(struct device *device, __u32 bar, __u64 offset,
			void *data, bool write)
{
	__be32 word;

	if (!write) {
		word = mfhca_to_be32(bar == MFHCA_BAR_REGS ?
					     card_read(device->card, offset) :
					     0);
		memcpy(data, &word, sizeof(word));
		return;
	}
	memcpy(&word, data, sizeof(word));
	if (bar == MFHCA_BAR_REGS)
		write_register(device, offset, mfhca_from_be32(word));
	/* Cut off from memory, the card could not act on a doorbell. */
	else if (pci_command(device) & PCI_COMMAND_MASTER)
		card_write_uar32(device->card, offset, mfhca_from_be32(word));
}

__u64 pci_region_size(const struct device *device, __u32 region)
{
	return region == VFIO_PCI_CONFIG_REGION_INDEX ?
		       sizeof(device->pci_config) :
		       card_bar_size(device->card, region);
}

int pci_access(struct device *device, const struct vfio_user_access *access,
	       void *data, bool write)
{
	__u64 size = pci_region_size(device, access->region);

	if (access->offset >= size || access->size > size - access->offset)
		return EINVAL;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX) {
		access_config(device, access->offset, data, access->size,
			      write);
	} else if (access->region == MFHCA_BAR_MEMORY) {
		char *memory =
			(char *)card_memory(device->card) + access->offset;

		memcpy(write ? memory : data, write ? data : memory,
		       access->size);
	} else if ((access->offset | access->size) % sizeof(__be32)) {
		/* Any program with a UAR can do this, so it is no error. */
		if (!write)
			memset(data, 0, access->size);
	} else {
		for (__u32 done = 0; done < access->size;
		     done += sizeof(__be32))
			access_word(device, access->region,
				    access->offset + done, (char *)data + done,
				    write);
	}
	return 0;
}
