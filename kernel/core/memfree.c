// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Bring-up of the chips that keep their firmware and tables in the host. */
#include "core/device.h"

static int lend(struct mfhca_dev *dev, struct mfhca_icm *icm,
		enum mfhca_opcode opcode, u64 pages)
{
	int err;

	err = mfhca_icm_alloc(dev, icm, pages * MFHCA_PAGE_SIZE, false);
	if (err)
		return err;
	err = mfhca_icm_map(dev, opcode, icm, 0);
	if (err)
		mfhca_icm_free(dev, icm);
	return err;
}

static void take_back(struct mfhca_dev *dev, struct mfhca_icm *icm,
		      enum mfhca_opcode opcode)
{
	struct mfhca_cmd cmd = { .opcode = opcode };

	mfhca_cmd_reclaim(dev, &cmd);
	mfhca_icm_free(dev, icm);
}

int mfhca_start_firmware(struct mfhca_dev *dev, u32 pages)
{
	struct mfhca_cmd run = { .opcode = MFHCA_CMD_RUN_FW };
	int err;

	err = lend(dev, &dev->firmware_area, MFHCA_CMD_MAP_FA, pages);
	if (err)
		return err;
	err = mfhca_cmd_run(dev, &run);
	if (err)
		mfhca_stop_firmware(dev);
	return err;
}

void mfhca_stop_firmware(struct mfhca_dev *dev)
{
	take_back(dev, &dev->firmware_area, MFHCA_CMD_UNMAP_FA);
}

static void unmap_first_tables(struct mfhca_dev *dev, int count)
{
	while (count--)
		mfhca_table_cleanup(&dev->tables[count]);
	take_back(dev, &dev->auxiliary_area, MFHCA_CMD_UNMAP_ICM_AUX);
}

int mfhca_map_tables(struct mfhca_dev *dev)
{
	struct mfhca_cmd set_size = {
		.opcode = MFHCA_CMD_SET_ICM_SIZE,
		.in_value = dev->limits.icm_size,
	};
	int i, err;

	err = mfhca_cmd_run(dev, &set_size);
	if (err)
		return err;
	err = lend(dev, &dev->auxiliary_area, MFHCA_CMD_MAP_ICM_AUX,
		   set_size.out_value);
	if (err)
		return err;

	for (i = 0; i < MFHCA_TABLES; i++) {
		if (!dev->limits.resources[i].entry_size)
			continue;
		err = mfhca_table_init(dev, &dev->tables[i],
				       &dev->limits.resources[i]);
		if (err) {
			unmap_first_tables(dev, i);
			return err;
		}
	}
	return 0;
}

void mfhca_unmap_tables(struct mfhca_dev *dev)
{
	unmap_first_tables(dev, MFHCA_TABLES);
}
