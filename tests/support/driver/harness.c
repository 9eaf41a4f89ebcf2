// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdlib.h>

#include "card/variant.h"
#include "harness.h"

const struct test_chip *chip;
struct fabric *fabric;
struct mfhca_dev *dev;
struct mfhca_profile profile;

static struct embedded_usage at_start;
static unsigned short seed[3];
static char *bus_origin;

static int create_fabric(bool ethernet)
{
	struct fabric_config config = {
		.pci_devices = { chosen_chip()->pci_device },
		.cards = 1,
		.ports = 2,
		.ethernet = ethernet,
		.strict = true
	};
	const char *chosen = getenv("MFHCA_SEED");
	char *page;

	chip = chosen_chip();
	fabric = fabric_create(&config);
	assert_non_null(fabric);
	page = fabric_alloc(fabric, PAGE_SIZE);
	bus_origin = page - fabric_bus_address(fabric, page);
	fabric_free(fabric, page, PAGE_SIZE);

	profile = mfhca_default_profile;
	profile.ethernet = ethernet;
	profile.eq_entries = 256;
	embedded_faults = (struct embedded_faults){ .poison = true };
	at_start = embedded_usage();
	seed[0] = seed[1] = seed[2] = chosen ? strtoul(chosen, NULL, 0) : 1;
	spy_reset();
	return 0;
}

int set_up_fabric(void **state)
{
	return create_fabric(false);
}

int set_up_variants(void **state)
{
	char complaint[CARD_LINE_SIZE];
	__u32 variants;

	create_fabric(false);
	if (!card_parse_variants(*state, chip->pci_device, &variants,
				 complaint))
		fail_msg("%s", complaint);
	card_set_variants(card_switch_card(fabric_switch(fabric), 0), variants);
	*state = NULL;
	return 0;
}

int set_up_ethernet(void **state)
{
	return create_fabric(true);
}

int probe(void)
{
	struct ib_device *device = embedded_probe_with(fabric, 0, &profile);

	if (IS_ERR(device))
		return PTR_ERR(device);
	dev = to_mfhca_dev(device);
	return 0;
}

void remove_device(void)
{
	embedded_remove(&dev->ib);
	dev = NULL;
}

void start_device(void)
{
	assert_int_equal(probe(), 0);
	self = process_open();
	spy_reset();
}

void remove_process_and_device(void)
{
	if (self)
		process_close(self);
	self = NULL;
	if (dev)
		remove_device();
}

void restart_small(void)
{
	if (getenv("MFHCA_TEST_FULL"))
		return;
	remove_process_and_device();
	profile.qps = profile.cqs = profile.srqs = profile.pds = 1 << 11;
	profile.mpts = 1 << 13;
	profile.mtt_segments = 1 << 16;
	start_device();
}

int set_up_device(void **state)
{
	set_up_fabric(state);
	start_device();
	return 0;
}

int tear_down(void **state)
{
	struct embedded_usage usage;
	struct fabric_audit audit;
	size_t bytes;

	embedded_faults = (struct embedded_faults){};
	spy_reset();
	remove_process_and_device();
	usage = embedded_usage();
	audit = fabric_audit(fabric, 0);
	bytes = fabric_bytes_in_use(fabric);
	fabric_destroy(fabric);

	assert_int_equal(audit.violations, 0);
	assert_int_equal(usage.warnings, at_start.warnings);
	assert_int_equal(usage.allocations, at_start.allocations);
	assert_int_equal(usage.pages, at_start.pages);
	assert_int_equal(usage.mappings, at_start.mappings);
	assert_int_equal(usage.pins, at_start.pins);
	/* A card that has failed keeps what it had, and so does the fabric. */
	if (!*state) {
		assert_int_equal(usage.quarantined_pages,
				 at_start.quarantined_pages);
		assert_int_equal(audit.mapped_pages, 0);
		assert_int_equal(audit.objects, 0);
		assert_int_equal(bytes, 0);
	}
	return 0;
}

void assert_device_failed(void **state)
{
	assert_true(mfhca_has_failed(dev));
	*state = fabric;
}

struct footprint footprint(void)
{
	struct embedded_usage usage = embedded_usage();
	struct fabric_audit audit = fabric_audit(fabric, 0);
	struct footprint now = {
		.allocations = usage.allocations,
		.pages = usage.pages,
		.mappings = usage.mappings,
		.pins = usage.pins,
		.mapped_pages = audit.mapped_pages,
		.card_objects = audit.objects,
	};

	if (!dev)
		return now;
	now.numbers = dev->uars.in_use + dev->pds.in_use +
		      dev->overflow_groups.in_use +
		      dev->mrs.zones.root.numbers.in_use +
		      dev->cqs.zones.root.numbers.in_use +
		      dev->srqs.zones.root.numbers.in_use +
		      dev->qps.zones.root.numbers.in_use +
		      dev->kernel_qps.numbers.in_use + dev->xrcds.in_use;
	for (int order = 0; order < MFHCA_BUDDY_ORDERS; order++)
		now.mtt_segments += (long)dev->mtts.free_blocks[order] << order;
	return now;
}

void check_footprint(struct footprint expected, const char *file, int line)
{
	struct footprint now = footprint();

	_assert_memory_equal(&now, &expected, sizeof(now), file, line);
}

void assert_warnings(long count)
{
	at_start.warnings += count;
	assert_int_equal(embedded_usage().warnings, at_start.warnings);
}

void *at_bus(u64 bus)
{
	return bus_origin + bus;
}

u64 translation(const struct mfhca_mtt *mtt, u32 i)
{
	const __be64 *segment;
	dma_addr_t bus;

	if (chip->pci_device == MFHCA_PCI_TAVOR) {
		segment = card_memory(
				  card_switch_card(fabric_switch(fabric), 0)) +
			  (dev->limits.resources[MFHCA_MTT].base -
			   dev->limits.icm_base) +
			  mfhca_mtt_offset(mtt);
		return be64_to_cpu(segment[i]);
	}
	assert_non_null(mfhca_table_find(
		&dev->tables[MFHCA_MTT],
		mtt->first + i / MFHCA_MTTS_PER_SEGMENT, &bus));
	segment = at_bus(bus);
	return be64_to_cpu(segment[i % MFHCA_MTTS_PER_SEGMENT]);
}

u64 bus_address_in(struct ib_mr *mr, u64 iova)
{
	const struct mfhca_mtt *mtt = &to_mfhca_mr(mr)->mtt;
	const u64 size = BIT_ULL(mtt->page_shift);

	return translation(mtt, iova / size - mr->iova / size) -
	       MFHCA_MTT_PRESENT + iova % size;
}

/* The upper half of the MTT, which only a huge region would reach. */
u64 spare_icm(void)
{
	const struct mfhca_table_layout *mtt =
		&dev->limits.resources[MFHCA_MTT];

	return mtt->base + (u64)mtt->entries / 2 * mtt->entry_size;
}

u32 pick(u32 bound)
{
	return nrand48(seed) % bound;
}
