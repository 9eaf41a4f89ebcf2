// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which QPs are the ports' QP0 and QP1. */
#include "core/device.h"

/* Where a command names two QPs, its modifier says whether QP0s or QP1s. */
static struct mfhca_cmd configuration(u32 offset, u32 number)
{
	return (struct mfhca_cmd){
		.opcode = MFHCA_CMD_CONF_SPECIAL_QP,
		.op_modifier = offset ? MFHCA_OPMOD_QP1 : MFHCA_OPMOD_QP0,
		.modifier = number,
	};
}

int mfhca_special_qps_enable(struct mfhca_dev *dev)
{
	int err = 0;
	u32 i;

	for (i = 0; !err && i < MFHCA_SPECIAL_QPS;
	     i += dev->chip->special_qp_run) {
		struct mfhca_cmd cmd =
			configuration(i, mfhca_first_special_qp(dev) + i);

		err = mfhca_cmd_run(dev, &cmd);
	}
	if (err)
		mfhca_special_qps_disable(dev);
	return err;
}

void mfhca_special_qps_disable(struct mfhca_dev *dev)
{
	u32 i;

	for (i = 0; i < MFHCA_SPECIAL_QPS; i += dev->chip->special_qp_run) {
		struct mfhca_cmd cmd = configuration(i, 0);

		mfhca_cmd_reclaim(dev, &cmd);
	}
}
