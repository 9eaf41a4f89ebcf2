// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Reading ConnectX's counters of transport errors. */
#include "hw_counters.h"

#include <mfhca/hw/cx_setup.h>

#include "verbs/verbs.h"

/* So many, at the end of the table, belong to no port. */
#define DEVICE_ONLY 2

static const struct {
	const char *name;
	enum cx_diagnostic offset;
} counters[MOST_HW_COUNTERS] = {
	{ "rq_num_lle", CX_DIAG_RQ_LLE },
	{ "sq_num_lle", CX_DIAG_SQ_LLE },
	{ "rq_num_lqpoe", CX_DIAG_RQ_LQPOE },
	{ "sq_num_lqpoe", CX_DIAG_SQ_LQPOE },
	{ "rq_num_lpe", CX_DIAG_RQ_LPE },
	{ "sq_num_lpe", CX_DIAG_SQ_LPE },
	{ "rq_num_wrfe", CX_DIAG_RQ_WRFE },
	{ "sq_num_wrfe", CX_DIAG_SQ_WRFE },
	{ "sq_num_mwbe", CX_DIAG_SQ_MWBE },
	{ "sq_num_bre", CX_DIAG_SQ_BRE },
	{ "sq_num_rire", CX_DIAG_SQ_RIRE },
	{ "rq_num_rire", CX_DIAG_RQ_RIRE },
	{ "sq_num_rae", CX_DIAG_SQ_RAE },
	{ "rq_num_rae", CX_DIAG_RQ_RAE },
	{ "sq_num_roe", CX_DIAG_SQ_ROE },
	{ "sq_num_tree", CX_DIAG_SQ_TREE },
	{ "sq_num_rree", CX_DIAG_SQ_RREE },
	{ "rq_num_rnr", CX_DIAG_RQ_RNR },
	{ "sq_num_rnr", CX_DIAG_SQ_RNR },
	{ "rq_num_oos", CX_DIAG_RQ_OOS },
	{ "sq_num_oos", CX_DIAG_SQ_OOS },
	{ "rq_num_dup", CX_DIAG_RQ_DUP },
	{ "sq_num_to", CX_DIAG_SQ_TO },
	{ "num_cqovf", CX_DIAG_CQ_OVERFLOWS },
	{ "rq_num_udsdprd", CX_DIAG_RQ_UDSDPRD },
};

unsigned int hw_counters_count(struct ib_device *device, u32 port)
{
	if (to_mfhca_dev(device)->chip->pci_device != MFHCA_PCI_CONNECTX)
		return 0;
	return MOST_HW_COUNTERS - (port ? DEVICE_ONLY : 0);
}

const char *hw_counter_name(unsigned int index)
{
	return counters[index].name;
}

int hw_counters_read(struct ib_device *device, u32 port,
		     u64 values[MOST_HW_COUNTERS])
{
	struct cx_diagnostics report;
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_DIAG_RPRT,
		.op_modifier = CX_OPMOD_TRANSPORT_ERRORS,
		.modifier = port,
		.out = &report,
		.out_size = sizeof(report),
	};
	int err = mfhca_cmd_run(to_mfhca_dev(device), &cmd);

	for (unsigned int i = 0; i < MOST_HW_COUNTERS && !err; i++)
		values[i] = be32_to_cpu(
			report.words[counters[i].offset / sizeof(__be32)]);
	return err;
}
