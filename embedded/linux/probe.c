// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Binds the driver to a fabric's card, as the module's PCI probe would. */
#include <rdma/ib_umem.h>
#include <sys/random.h>

#include "card/control.h"
#include "fabric/bus.h"
#include "kverbs/kverbs.h"
#include "machine.h"
#include "on_demand.h"

/* A fabric's card holds events back while their queue is full. */
#define EQ_ENTRIES 1024

static void remove_with_ports(struct mfhca_dev *dev, u32 open_ports)
{
	struct pci_dev *pdev = dev->pdev;

	while (open_ports)
		mfhca_port_close(dev, open_ports--);
	if (dev->profile.mad_qps)
		mfhca_special_qps_disable(dev);
	mfhca_device_stop(dev);
	ib_dealloc_device(&dev->ib);
	machine_unplug(pdev);
}

static struct mfhca_dev *start(struct pci_dev *pdev,
			       const struct mfhca_chip *chip,
			       const struct mfhca_profile *profile)
{
	struct mfhca_kverbs *kverbs = ib_alloc_device(mfhca_kverbs, dev.ib);
	struct mfhca_dev *dev;
	int err;

	if (!kverbs)
		return ERR_PTR(-ENOMEM);
	dev = &kverbs->dev;
	dev->ib.dma_device = &pdev->dev;
	err = mfhca_device_start(dev, pdev, chip, profile);
	if (err)
		goto err_free_device;
	if (profile->mad_qps) {
		mfhca_kverbs_init(kverbs);
		err = mfhca_special_qps_enable(dev);
		if (err)
			goto err_stop_device;
	}
	mfhca_set_shared_ops(dev);
	return dev;

err_stop_device:
	mfhca_device_stop(dev);
err_free_device:
	ib_dealloc_device(&dev->ib);
	return ERR_PTR(err);
}

/* The driver knows nothing of the interface that a port is behind. */
static int query_port(struct ib_device *device, u32 port,
		      struct ib_port_attr *attr)
{
	const struct ib_gid_table *table = &device->gid_tables[port - 1];
	int err = mfhca_port_query(to_mfhca_dev(device), port, attr);

	if (!err && table->is_wired)
		attr->active_mtu = READ_ONCE(table->mtu);
	return err;
}

static int open_port(struct mfhca_dev *dev, unsigned int card, u32 port)
{
	const struct ib_gid_table *table = &dev->ib.gid_tables[port - 1];
	int err;

	if (!dev->limits.ethernet)
		return mfhca_port_open(dev, port);
	dev->ib.ops.query_port = query_port;
	err = machine_make_gids(&dev->ib, card, port, dev->limits.gids,
				dev->macs[port - 1]);
	if (!err)
		err = mfhca_port_set_gids(dev, port, table->entries,
					  table->used);
	return err ?: mfhca_port_open(dev, port);
}

struct ib_device *embedded_probe_with(struct fabric *fabric, unsigned int card,
				      const struct mfhca_profile *profile)
{
	const struct mfhca_chip *chip =
		mfhca_chip_of(fabric_model(fabric, card)->pci_device);
	struct pci_dev *pdev;
	struct mfhca_dev *dev;

	if (!chip)
		return ERR_PTR(-ENODEV);
	pdev = machine_plug(fabric, card);
	if (!pdev)
		return ERR_PTR(-ENOMEM);
	dev = start(pdev, chip, profile);
	if (IS_ERR(dev)) {
		machine_unplug(pdev);
		return ERR_PTR(PTR_ERR(dev));
	}

	/* With a kernel, a port opens when its QP0 does. */
	for (u32 port = 1; port <= dev->ib.phys_port_cnt; port++) {
		int err = open_port(dev, card, port);

		if (err) {
			remove_with_ports(dev, port - 1);
			return ERR_PTR(err);
		}
	}
	dev->ib.ops.query_device(&dev->ib, &dev->ib.attrs, NULL);
	on_demand_enable(&dev->ib);
	return &dev->ib;
}

struct ib_device *embedded_probe(struct fabric *fabric, unsigned int card)
{
	struct mfhca_profile profile = mfhca_default_profile;

	profile.ethernet = true;
	profile.extensions |= MFHCA_EXT_ON_DEMAND | MFHCA_EXT_PERSISTENCE;
	/* QP1 alone, as QP0 comes only when a program asks for it. */
	profile.mad_qps = 1;
	profile.eq_entries = EQ_ENTRIES;
	/* A command may wait for a process that is stopped in a debugger. */
	profile.command_timeout = MAX_SCHEDULE_TIMEOUT;
	if (fabric_is_wired(fabric) &&
	    getrandom(&profile.seeds, sizeof(profile.seeds), 0) < 0)
		return ERR_PTR(-errno);
	return embedded_probe_with(fabric, card, &profile);
}

void embedded_set_netdev(struct ib_device *device, unsigned int mtu,
			 bool has_carrier)
{
	struct ib_gid_table *table = &device->gid_tables[0];

	if (!table->is_wired)
		table->is_wired = true;
	WRITE_ONCE(table->mtu, iboe_get_mtu(mtu));
	card_set_wire_mtu(fabric_switch(machine.fabric), 128U << table->mtu);
	WRITE_ONCE(table->lacks_carrier, !has_carrier);
	card_set_carrier(card_switch_card(fabric_switch(machine.fabric), 0), 1,
			 has_carrier);
}

void embedded_set_addresses(struct ib_device *device,
			    const struct ib_gid_attr *addresses, int count)
{
	struct ib_gid_table *table = &device->gid_tables[0];
	const struct ib_event event = { .device = device,
					.event = IB_EVENT_GID_CHANGE,
					.element.port_num = 1 };

	if (!machine_update_gids(table, addresses, count))
		return;
	fabric_header(machine.fabric)->gid_changes++;
	/* The driver reports a command that fails. */
	if (!mfhca_port_set_gids(to_mfhca_dev(device), 1, table->entries,
				 table->used))
		ib_dispatch_event(&event);
}

void embedded_remove(struct ib_device *device)
{
	remove_with_ports(to_mfhca_dev(device), device->phys_port_cnt);
}

u64 embedded_gid_changes(u64 *bus)
{
	*bus = offsetof(struct bus_header, gid_changes);
	return fabric_header(machine.fabric)->gid_changes;
}

bool embedded_has_failed(struct ib_device *device)
{
	return atomic_read(&to_mfhca_dev(device)->failed);
}

const char *embedded_board_id(struct ib_device *device)
{
	return to_mfhca_dev(device)->identity.board;
}

const char *embedded_hca_type(struct ib_device *device)
{
	return to_mfhca_dev(device)->chip->name;
}

u32 embedded_pdn(struct ib_pd *pd)
{
	return to_mfhca_pd(pd)->number;
}

u32 embedded_cqn(struct ib_cq *cq)
{
	return to_mfhca_cq(cq)->queue.object.number;
}

u32 embedded_srqn(struct ib_srq *srq)
{
	return to_mfhca_srq(srq)->queue.object.number;
}

bool embedded_holds_ring(struct ib_mr *mr)
{
	return to_mfhca_mr(mr)->umem->bus < BUS_MEMORY_SIZE;
}
