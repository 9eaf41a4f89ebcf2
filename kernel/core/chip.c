// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Finding a function's chip, and taking it over. */
#include "core/device.h"

const struct mfhca_chip *mfhca_chip_of(u16 pci_device)
{
	static const struct mfhca_chip *const chips[] = {
		&mfhca_tavor,
		&mfhca_arbel,
	};
	size_t i;

	if (mfhca_is_connectx(pci_device))
		return &mfhca_connectx;
	if (pci_device == MFHCA_PCI_ARBEL_AS_TAVOR)
		return &mfhca_tavor;
	for (i = 0; i < ARRAY_SIZE(chips); i++)
		if (chips[i]->pci_device == pci_device)
			return chips[i];
	return NULL;
}

int mfhca_claim(const struct mfhca_chip *chip, struct pci_dev *pdev)
{
	void __iomem *registers;
	int err;

	if (!chip->claim)
		return 0;
	registers = pci_iomap(pdev, MFHCA_BAR_REGS, 0);
	if (!registers)
		return -ENOMEM;
	err = chip->claim(registers);
	pci_iounmap(pdev, registers);
	if (err)
		dev_err(&pdev->dev,
			"other software is using the device, or has left it claimed\n");
	return err;
}

void mfhca_unclaim(const struct mfhca_chip *chip, struct pci_dev *pdev)
{
	void __iomem *registers;

	if (!chip->unclaim)
		return;
	registers = pci_iomap(pdev, MFHCA_BAR_REGS, 0);
	if (!registers)
		return;
	chip->unclaim(registers);
	pci_iounmap(pdev, registers);
}
