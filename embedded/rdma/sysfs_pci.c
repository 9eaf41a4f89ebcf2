// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The cards' PCI bus and functions, as hwloc and lspci read them in sysfs. */
#include <endian.h>
#include <linux/pci_regs.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

#include <mfhca/hw/regs.h>

#include "sysfs.h"

/* Start, end and flags. A fabric's card has no address on the machine's bus. */
#define NO_RESOURCE "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"

/* Every processor is near. The mask has groups of 32, the highest first. */
static void put_processors(const struct directory *directory,
			   const char *mask_name, const char *list_name)
{
	const int present = get_nprocs_conf();
	const int cpus = present < CPU_SETSIZE ? present : CPU_SETSIZE;
	char mask[CPU_SETSIZE / 32 * sizeof(",ffffffff")];
	char *end = mask + sprintf(mask, "%x", ~0U >> (-cpus & 31));

	for (int left = (cpus - 1) / 32; left; left--)
		end = stpcpy(end, ",ffffffff");
	put(directory, mask_name, "%s\n", mask);
	if (cpus > 1)
		put(directory, list_name, "0-%d\n", cpus - 1);
	else
		put(directory, list_name, "0\n");
}

void add_pci_bus(const struct directory *sys)
{
	struct directory bus = enter_class(sys, PCI_ROOT, "pci_bus", PCI_BUS);

	put_processors(&bus, "cpuaffinity", "cpulistaffinity");
	put(&bus, "uevent", "%s", "");
	put(sys, PCI_ROOT "/uevent", "%s", "");
	leave(&bus);
}

static void put_config(const struct directory *function,
		       const struct card_model *model)
{
	const __u32 id = model->pci_device << 16 | MFHCA_PCI_VENDOR;
	__u32 words[PCI_CFG_SPACE_SIZE / 4] = {
		[PCI_VENDOR_ID / 4] = htole32(id),
		[PCI_COMMAND / 4] =
			htole32(PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER),
		[PCI_CLASS_REVISION / 4] =
			htole32(model->pci_class << 8 | model->revision),
		[PCI_SUBSYSTEM_VENDOR_ID / 4] = htole32(id),
	};

	put_bytes(function, "config", words, sizeof(words));
}

static void put_identity(const struct directory *function,
			 const struct card_model *model, const char *slot)
{
	const __u32 id = model->pci_device, class = model->pci_class;
	char alias[NAME_SIZE];

	put(function, "vendor", "0x%04x\n", MFHCA_PCI_VENDOR);
	put(function, "device", "0x%04x\n", id);
	put(function, "subsystem_vendor", "0x%04x\n", MFHCA_PCI_VENDOR);
	put(function, "subsystem_device", "0x%04x\n", id);
	put(function, "class", "0x%06x\n", class);
	put(function, "revision", "0x%02x\n", model->revision);
	snprintf(alias, sizeof(alias),
		 "pci:v%08Xd%08Xsv%08Xsd%08Xbc%02Xsc%02Xi00", MFHCA_PCI_VENDOR,
		 id, MFHCA_PCI_VENDOR, id, class >> 16, (__u8)(class >> 8));
	put(function, "modalias", "%s\n", alias);
	put(function, "uevent",
	    "DRIVER=" PCI_DRIVER "\nPCI_CLASS=%X\nPCI_ID=%04X:%04X\n"
	    "PCI_SUBSYS_ID=%04X:%04X\nPCI_SLOT_NAME=%s\nMODALIAS=%s\n",
	    class, MFHCA_PCI_VENDOR, id, MFHCA_PCI_VENDOR, id, slot, alias);
}

void add_pci_function(const struct directory *sys, const char *path,
		      const struct card_model *model)
{
	static const char *const constants[][2] = {
		{ "ari_enabled", "0" },
		{ "broken_parity_status", "0" },
		{ "consistent_dma_mask_bits", "64" },
		{ "dma_mask_bits", "64" },
		{ "driver_override", "(null)" },
		{ "enable", "1" },
		{ "irq", "0" },
		{ "msi_bus", "1" },
		{ "numa_node", "-1" },
		{ "power_state", "D0" },
	};
	struct directory function = enter(sys, "%s", path);
	const char *slot = strrchr(path, '/') + 1;

	put_identity(&function, model, slot);
	put_config(&function, model);
	put_processors(&function, "local_cpus", "local_cpulist");
	for (size_t i = 0; i < sizeof(constants) / sizeof(*constants); i++)
		put(&function, constants[i][0], "%s\n", constants[i][1]);
	/* Six BARs and the ROM. */
	put(&function, "resource",
	    NO_RESOURCE NO_RESOURCE NO_RESOURCE NO_RESOURCE NO_RESOURCE
		    NO_RESOURCE NO_RESOURCE);
	leave(&function);

	link_across(sys, "bus/pci/devices", slot, path);
	link_across(sys, "bus/pci/drivers/" PCI_DRIVER, slot, path);
	link_across(sys, path, "subsystem", "bus/pci");
	link_across(sys, path, "driver", "bus/pci/drivers/" PCI_DRIVER);
}
