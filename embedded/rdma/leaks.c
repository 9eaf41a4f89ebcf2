// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* How objects are named to a program, and the list of those that it left. */
#include <mfhca/abi.h>

#include "uobject.h"

const char *const uobject_type_names[UOBJECT_TYPES] = {
	[UOBJECT_AH] = "address handle",
	[UOBJECT_MW] = "memory window",
	[UOBJECT_QP] = "QP",
	[UOBJECT_SRQ] = "SRQ",
	[UOBJECT_CQ] = "CQ",
	[UOBJECT_MR] = "MR",
	[UOBJECT_XRCD] = "XRC domain",
	[UOBJECT_PD] = "PD",
};

const char *uobject_name(const struct ib_uobject *uobject,
			 char name[UOBJECT_NAME_SIZE])
{
	char *rest = stpcpy(name, uobject_type_names[uobject->type]);
	const u32 number = restrack_number(&uobject->resource);
	const struct ib_mr *mr = uobject->object;

	if (uobject->type == UOBJECT_MR)
		sprintf(rest, " %#x (%llu bytes at %#llx)", number, mr->length,
			mr->iova);
	else if (uobject->type == UOBJECT_PD)
		sprintf(rest, " %u", number);
	else if (uobject->resource.type != RESTRACK_NONE)
		sprintf(rest, " %#x", number);
	return name;
}

/* An InfiniHost's provider has a region for each ring, and the first PD. */
static bool is_providers_own(const struct ib_uobject *uobject)
{
	if (uobject->file->device->ops.uverbs_abi_ver != MFHCA_ABI_INFINIHOST)
		return false;
	return uobject->type == UOBJECT_MR ?
		       embedded_holds_ring(uobject->object) :
		       !uobject->handle;
}

void uobject_report_leak(const struct ib_uobject *uobject)
{
	const struct card_caller closer = card_caller;
	char name[UOBJECT_NAME_SIZE];

	card_caller = uobject->resource.owner;
	if (caller_wants(CARD_LEAKS) && !is_providers_own(uobject))
		caller_log(CARD_LEAKS, LEAK_LINE, uobject_name(uobject, name),
			   uobject->file->device->name);
	card_caller = closer;
}
