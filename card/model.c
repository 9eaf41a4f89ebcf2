// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What each chip looks like on PCI. */
#include <strings.h>

#include <mfhca/hw/regs.h>

#include "card.h"

#define CLASS_NETWORK	 0x028000
#define CLASS_INFINIBAND 0x0c0600

#define UAR_SIZE ((__u64)CARD_UARS * MFHCA_PAGE_SIZE)

const struct card_model card_models[CARD_MODELS] = {
	{
		.name = "connectx",
		.pci_device = MFHCA_PCI_CONNECTX,
		.pci_class = CLASS_NETWORK,
		.revision = 0x01,
		.uar_size = 2 * UAR_SIZE, /* half of it is BlueFlame pages */
	},
	{
		.name = "arbel",
		.pci_device = MFHCA_PCI_ARBEL,
		.pci_class = CLASS_INFINIBAND,
		.revision = 0xa0,
		.uar_size = UAR_SIZE,
	},
	{
		.name = "tavor",
		.pci_device = MFHCA_PCI_TAVOR,
		.pci_class = CLASS_INFINIBAND,
		.revision = 0xa1,
		.uar_size = UAR_SIZE,
		.memory_size = 256 << 20,
	},
};

const struct card_model *card_model_named(const char *name)
{
	for (unsigned int i = 0; i < CARD_MODELS; i++)
		if (!strcasecmp(card_models[i].name, name))
			return &card_models[i];
	return NULL;
}

const struct card_model *card_model_of(__u16 pci_device)
{
	for (unsigned int i = 0; i < CARD_MODELS; i++)
		if (card_models[i].pci_device == pci_device)
			return &card_models[i];
	return NULL;
}
