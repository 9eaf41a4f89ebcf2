// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The adapter's files in sysfs and debugfs. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "module/module.h"

#define from_sysfs(device) \
	rdma_device_to_drv_device(device, struct mfhca_dev, ib)

static ssize_t hca_type_show(struct device *device,
			     struct device_attribute *attr, char *text)
{
	const struct mfhca_dev *dev = from_sysfs(device);

	/* Each ConnectX is named by its PCI id. */
	if (dev->chip == &mfhca_connectx)
		return sysfs_emit(text, "MT%u\n", dev->pdev->device);
	return sysfs_emit(text, "%s\n", dev->chip->name);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr,
			   char *text)
{
	return sysfs_emit(text, "%x\n", from_sysfs(device)->identity.revision);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device,
			     struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", from_sysfs(device)->identity.board);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	NULL,
};

const struct attribute_group mfhca_attributes = { .attrs = attributes };

static void show_table(struct seq_file *file, const char *name,
		       const struct mfhca_table_layout *layout, size_t mapped)
{
	seq_printf(file, "%-10s %#12llx %8u %10u %10zu\n", name, layout->base,
		   layout->entries, layout->entry_size, mapped);
}

static int icm_show(struct seq_file *file, void *unused)
{
	static const char *const names[MFHCA_TABLES] = {
		[MFHCA_QPC] = "qp",	     [MFHCA_SRQC] = "srq",
		[MFHCA_CQC] = "cq",	     [MFHCA_EQPC] = "eqp",
		[MFHCA_EQC] = "eq",	     [MFHCA_RDB] = "rdb",
		[MFHCA_MGM] = "mgm",	     [MFHCA_MPT] = "mpt",
		[MFHCA_MTT] = "mtt",	     [MFHCA_EEC] = "eec",
		[MFHCA_EEEC] = "eeec",	     [MFHCA_ALTC] = "alt",
		[MFHCA_QP_CMPT] = "qp_cmpt", [MFHCA_SRQ_CMPT] = "srq_cmpt",
		[MFHCA_CQ_CMPT] = "cq_cmpt", [MFHCA_EQ_CMPT] = "eq_cmpt",
	};
	const struct mfhca_dev *dev = file->private;
	const struct mfhca_table_layout outside = {};
	int i;

	seq_printf(file, "%-10s %12s %8s %10s %10s\n", "table", "base",
		   "entries", "entry_size", "mapped");
	for (i = 0; i < MFHCA_TABLES; i++)
		if (dev->limits.resources[i].entry_size)
			show_table(file, names[i], &dev->limits.resources[i],
				   READ_ONCE(dev->tables[i].mapped));
	show_table(file, "records", &dev->limits.resources[MFHCA_UAR_CONTEXT],
		   (size_t)atomic_read(&dev->record_pages) * MFHCA_PAGE_SIZE);
	show_table(file, "firmware", &outside, dev->firmware_area.size);
	show_table(file, "auxiliary", &outside, dev->auxiliary_area.size);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(icm);

static void show_allocator(struct seq_file *file, const char *name, u32 used,
			   u32 capacity)
{
	seq_printf(file, "%-12s %8u %8u\n", name, used, capacity);
}

static void show_numbers(struct seq_file *file, const char *name,
			 const struct mfhca_numbers *numbers)
{
	show_allocator(file, name, READ_ONCE(numbers->in_use),
		       mfhca_numbers_capacity(numbers));
}

static int allocators_show(struct seq_file *file, void *unused)
{
	struct mfhca_dev *dev = file->private;
	const struct mfhca_numbers *qps = &dev->qps.zones.root.numbers;
	u32 set_aside =
		dev->special_qps.spec.count + dev->kernel_qps.spec.count;

	seq_printf(file, "%-12s %8s %8s\n", "allocator", "used", "capacity");
	show_numbers(file, "uar", &dev->uars);
	show_numbers(file, "pd", &dev->pds);
	show_numbers(file, "mr", &dev->mrs.zones.root.numbers);
	show_numbers(file, "cq", &dev->cqs.zones.root.numbers);
	show_numbers(file, "srq", &dev->srqs.zones.root.numbers);
	show_allocator(file, "qp", READ_ONCE(qps->in_use) - set_aside,
		       mfhca_numbers_capacity(qps) - set_aside);
	show_numbers(file, "kernel_qp", &dev->kernel_qps.numbers);
	if (dev->limits.xrc)
		show_numbers(file, "xrcd", &dev->xrcds);
	show_numbers(file, "mgm_overflow", &dev->overflow_groups);
	show_allocator(file, "mtt_segment", mfhca_buddy_used(&dev->mtts),
		       BIT(dev->mtts.max_order));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(allocators);

void mfhca_debugfs_add(struct mfhca_adapter *adapter, struct dentry *parent)
{
	struct mfhca_dev *dev = &adapter->kverbs.dev;

	adapter->debugfs = debugfs_create_dir(pci_name(dev->pdev), parent);
	debugfs_create_file("icm", 0400, adapter->debugfs, dev, &icm_fops);
	debugfs_create_file("allocators", 0400, adapter->debugfs, dev,
			    &allocators_fops);
}
