// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The variants' names, and the chips that have them. */
#include <stdio.h>
#include <string.h>

#include "diag/spelling.h"
#include "engine/state.h"
#include "variant.h"

static const struct known_variant {
	const char *name;
	__u16 pci_device; /* one that two chips have is listed twice */
	enum card_variant variant;
} known_variants[] = {
	{ "pro", MFHCA_PCI_CONNECTX, CARD_PRO },
	{ "ethernet1", MFHCA_PCI_CONNECTX, CARD_ETHERNET_1 },
	{ "ethernet2", MFHCA_PCI_CONNECTX, CARD_ETHERNET_2 },
	{ "vpi", MFHCA_PCI_CONNECTX, CARD_VPI },
	{ "sensing", MFHCA_PCI_CONNECTX, CARD_SENSING },
	{ "fdr", MFHCA_PCI_CONNECTX, CARD_FDR },
	{ "fdr10", MFHCA_PCI_CONNECTX, CARD_FDR10 },
	{ "lanes", MFHCA_PCI_CONNECTX, CARD_LANES },
	{ "port-events", MFHCA_PCI_CONNECTX, CARD_PORT_EVENTS },
	{ "secure-host", MFHCA_PCI_CONNECTX, CARD_SECURE_HOST },
	{ "congestion", MFHCA_PCI_CONNECTX, CARD_CONGESTION },
	{ "sys-eqs", MFHCA_PCI_CONNECTX, CARD_SYSTEM_EQS },
	{ "sideband", MFHCA_PCI_CONNECTX, CARD_SIDEBAND },
	{ "dirty-errors", MFHCA_PCI_CONNECTX, CARD_DIRTY_ERRORS },
	{ "whole-mailboxes", MFHCA_PCI_CONNECTX, CARD_WHOLE_MAILBOXES },

	{ "hidden-memory", MFHCA_PCI_TAVOR, CARD_HIDDEN_MEMORY },
	{ "wiped-config", MFHCA_PCI_TAVOR, CARD_WIPED_CONFIG },
	{ "compatible", MFHCA_PCI_TAVOR, CARD_COMPATIBLE },
	{ "kept-records", MFHCA_PCI_ARBEL, CARD_KEPT_RECORDS },
	{},
};

static __u32 find_variant(const char *name, __u16 pci_device)
{
	const struct known_variant *known;

	for (known = known_variants; known->name; known++)
		if (known->pci_device == pci_device &&
		    is_word(name, known->name))
			return known->variant;
	return 0;
}

static void list_choices(const char *name, __u16 pci_device, char *complaint)
{
	const struct known_variant *known;
	const char *joint = ": the choices are ";

	complaint += sprintf(complaint, "%s has no variant '%s'",
			     card_model_of(pci_device)->name, name);
	for (known = known_variants; known->name; known++) {
		if (known->pci_device != pci_device)
			continue;
		complaint = stpcpy(stpcpy(complaint, joint), known->name);
		joint = ", ";
	}
}

bool card_parse_variants(const char *text, __u16 pci_device, __u32 *variants,
			 char complaint[CARD_LINE_SIZE])
{
	*variants = 0;
	while (*(text += strspn(text, SPACES "+"))) {
		const int length = strcspn(text, "+");
		char name[64];
		__u32 variant;

		snprintf(name, sizeof(name), "%.*s", length, text);
		variant = find_variant(name, pci_device);
		if (!variant) {
			list_choices(trim(name), pci_device, complaint);
			return false;
		}
		*variants |= variant;
		text += length;
	}
	return true;
}

bool card_is(const struct card *card, __u32 variants)
{
	return card->state->variants & variants;
}

__u16 card_pci_device(const struct card *card)
{
	if (card_is(card, CARD_COMPATIBLE))
		return MFHCA_PCI_ARBEL_AS_TAVOR;
	return card_is(card, CARD_PRO) ? MFHCA_PCI_CONNECTX_PRO :
					 card->chip->pci_device;
}
