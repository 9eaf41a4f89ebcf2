// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Makes QEMU's root port above a Tavor into the one inside that chip, as
 * vfio-user has no bridges. It gets Tavor's id and a PCI-X capability, and is
 * wiped along with the card, which must have the variant "wiped-config".
 *
 * The wiping is real: the card is then out of reach of any access.
 */
#include <linux/module.h>
#include <linux/pci.h>

#define CAPABILITY 0xe0
#define SPLITS	   (CAPABILITY + 8)

static unsigned int wipes;
module_param(wipes, uint, 0444);

static struct pci_dev *card, *bridge;
static struct pci_ops *real;
static u32 next_capability;
static u32 splits[2] = { 0x00200020, 0x00400040 };
static bool was_enabled;

static void wipe(void)
{
	int at;

	for (at = PCI_COMMAND; at < PCI_STD_HEADER_SIZEOF; at += sizeof(u32))
		real->write(bridge->bus, bridge->devfn, at, sizeof(u32), 0);
	memset(splits, 0, sizeof(splits));
	wipes++;
}

/* Nothing but a reset turns the card's memory decoding off. */
static void notice_reset(void)
{
	u32 command;

	real->read(card->bus, card->devfn, PCI_COMMAND, sizeof(u16), &command);
	if (command == U16_MAX)
		return;
	if (was_enabled && !(command & PCI_COMMAND_MEMORY))
		wipe();
	was_enabled = command & PCI_COMMAND_MEMORY;
}

static bool is_bridge(struct pci_bus *bus, unsigned int devfn)
{
	if (bus == card->bus || (bus == bridge->bus && devfn == bridge->devfn))
		notice_reset();
	return bus == bridge->bus && devfn == bridge->devfn;
}

static u32 *split_at(int where)
{
	unsigned int i = (where - SPLITS) / sizeof(u32);

	return where >= SPLITS && i < ARRAY_SIZE(splits) ? &splits[i] : NULL;
}

static int read(struct pci_bus *bus, unsigned int devfn, int where, int size,
		u32 *value)
{
	bool ours = is_bridge(bus, devfn);

	if (ours && where == PCI_CAPABILITY_LIST)
		*value = CAPABILITY;
	else if (ours && where == CAPABILITY)
		*value = next_capability << 8 | PCI_CAP_ID_PCIX;
	else if (ours && split_at(where))
		*value = *split_at(where);
	else
		return real->read(bus, devfn, where, size, value);
	return PCIBIOS_SUCCESSFUL;
}

static int write(struct pci_bus *bus, unsigned int devfn, int where, int size,
		 u32 value)
{
	if (!is_bridge(bus, devfn) || !split_at(where))
		return real->write(bus, devfn, where, size, value);
	*split_at(where) = value;
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops ops = { .read = read, .write = write };

/* It stays until the guest ends. */
static int __init tavor_bridge_init(void)
{
	do
		card = pci_get_device(PCI_VENDOR_ID_MELLANOX,
				      PCI_DEVICE_ID_MELLANOX_TAVOR, card);
	while (card && !pci_upstream_bridge(card));
	if (!card)
		return -ENODEV;

	bridge = pci_upstream_bridge(card);
	bridge->vendor = PCI_VENDOR_ID_MELLANOX;
	bridge->device = PCI_DEVICE_ID_MELLANOX_TAVOR_BRIDGE;
	real = bridge->bus->ops;
	real->read(bridge->bus, bridge->devfn, PCI_CAPABILITY_LIST, sizeof(u8),
		   &next_capability);
	pci_bus_set_ops(bridge->bus, &ops);
	pci_bus_set_ops(card->bus, &ops);
	return 0;
}
module_init(tavor_bridge_init);

MODULE_DESCRIPTION("The bridge inside a Tavor, for tests");
MODULE_LICENSE("Dual BSD/GPL");
