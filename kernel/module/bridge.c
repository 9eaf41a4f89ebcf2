// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A Tavor lies behind a PCI-X bridge that is part of the same chip. Its reset
 * wipes that bridge too, and nothing reaches the HCA until it is set up again.
 */
#include "module/module.h"

/*
 * In the PCI-X capability: the upstream and the downstream split transaction
 * control. pci_save_state() would miss both.
 */
static const u8 split_controls[MFHCA_BRIDGE_DIRECTIONS] = {
	0x8,
	0xc,
};

int mfhca_bridge_save(struct mfhca_bridge *saved, struct pci_dev *hca)
{
	struct pci_dev *bridge = pci_upstream_bridge(hca);
	int i, failed = 0;

	*saved = (struct mfhca_bridge){};
	/* A board may have it switched off, and a hypervisor may hide it. */
	if (!bridge || bridge->vendor != MFHCA_PCI_VENDOR ||
	    bridge->device != MFHCA_PCI_TAVOR_BRIDGE)
		return 0;
	saved->pdev = bridge;
	saved->pcix = pci_find_capability(bridge, PCI_CAP_ID_PCIX);

	for (i = 0; i < ARRAY_SIZE(saved->header); i++)
		failed |= pci_read_config_dword(bridge, i * sizeof(u32),
						&saved->header[i]);
	for (i = 0; i < ARRAY_SIZE(split_controls); i++)
		failed |= pci_read_config_dword(bridge,
						saved->pcix + split_controls[i],
						&saved->splits[i]);
	if (saved->pcix && !failed)
		return 0;
	dev_err(&hca->dev, "cannot save the configuration of its bridge\n");
	return -ENODEV;
}

int mfhca_bridge_restore(const struct mfhca_bridge *saved)
{
	const int command = PCI_COMMAND / sizeof(u32);
	struct pci_dev *bridge = saved->pdev;
	int i, failed = 0;

	for (i = 0; i < ARRAY_SIZE(split_controls); i++)
		failed |= pci_write_config_dword(
			bridge, saved->pcix + split_controls[i],
			saved->splits[i]);
	for (i = command + 1; i < ARRAY_SIZE(saved->header); i++)
		failed |= pci_write_config_dword(bridge, i * sizeof(u32),
						 saved->header[i]);
	/* Last, as it starts to forward what its windows then say. */
	failed |= pci_write_config_dword(bridge, PCI_COMMAND,
					 saved->header[command]);
	return failed ? -ENODEV : 0;
}
