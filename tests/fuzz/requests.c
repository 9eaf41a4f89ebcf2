// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Requests to uverbs, RDMA netlink and rdma_cm, over the driver and a strict
 * card of each chip. MFHCA_TEST_LINK=ethernet takes a ConnectX with such ports
 * instead.
 */
#include <stdlib.h>

#include "card/control.h"
#include "cm/ucma/ucma.h"
#include "core/device.h"
#include "mad/worker.h"
#include "rdma/watch.h"
#include "requests.h"

#define CLIENT 1

static struct fabric *fabric;
static struct ib_device *devices[CARD_MAX_CARDS];
static unsigned int card_count, card;
static struct embedded_usage usage_before;
static struct fabric_audit audit_before;

static void hear(struct card_host *host, __u32 client, const char *line)
{
	assert_in_range(strlen(line), 1, CARD_LINE_SIZE - 1);
}

void __wrap_card_violation(struct card *reporter, const char *format, ...);

/* A program can offer memory that the card cannot reach, and no more. */
void __wrap_card_violation(struct card *reporter, const char *format, ...)
{
	if (!strstr(format, "outside memory"))
		fail_msg("the driver broke a rule: %s", format);
}

void target_begin(uint8_t variant)
{
	card = variant % card_count;
	usage_before = embedded_usage();
	audit_before = fabric_audit(fabric, card);
	uverbs_begin(fabric, devices[card]);
	rdma_cm_begin();
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[REQUEST_KINDS])(struct bytes) = {
		[UVERBS] = uverbs_step,	       [RDMA_CM] = rdma_cm_step,
		[TIME_OUT] = rdma_cm_time_out, [IOCTL] = ioctl_step,
		[NETLINK] = netlink_step,
	};

	return steps[kind % REQUEST_KINDS](bytes);
}

/* No request can harm the device, or leave anything once its file is closed. */
void target_end(void)
{
	struct embedded_usage usage;
	struct fabric_audit audit;

	rdma_cm_end();
	uverbs_end();
	while (watch_wait(0))
		continue;
	usage = embedded_usage();
	audit = fabric_audit(fabric, card);
	assert_false(mfhca_has_failed(to_mfhca_dev(devices[card])));
	assert_int_equal(usage.warnings, usage_before.warnings);
	assert_int_equal(usage.allocations, usage_before.allocations);
	assert_int_equal(usage.pages, usage_before.pages);
	assert_int_equal(usage.pins, usage_before.pins);
	assert_int_equal(audit.mapped_pages, audit_before.mapped_pages);
	assert_int_equal(audit.objects, audit_before.objects);
}

/* With small tables, so that no request takes long and some find them full. */
static void start_cards(bool ethernet)
{
	struct fabric_config config = { .cards = ethernet ? 1 : CARD_MODELS,
					.ports = 2,
					.ethernet = ethernet,
					.strict = true,
					.log = hear };
	struct mfhca_profile profile = mfhca_default_profile;

	for (unsigned int i = 0; i < config.cards; i++)
		config.pci_devices[i] = card_models[i].pci_device;
	fabric = fabric_create(&config);
	assert_non_null(fabric);
	profile.qps = profile.cqs = profile.srqs = profile.mpts = 1 << 10;
	profile.mgms = 1 << 4;
	profile.mtt_segments = 1 << 12;
	profile.eq_entries = 256;
	profile.ethernet = ethernet;
	profile.mad_qps = 1;
	for (; card_count < config.cards; card_count++) {
		devices[card_count] =
			embedded_probe_with(fabric, card_count, &profile);
		assert_false(IS_ERR(devices[card_count]));
		devices[card_count]->index = card_count;
	}
}

void target_set_up(void)
{
	assert_int_equal(watch_init(), 0);
	start_cards(!strcmp(getenv("MFHCA_TEST_LINK") ?: "", "ethernet"));
	rdma_cm_set_up(devices[0]);
	assert_int_equal(mad_start(devices, card_count), 0);
	assert_int_equal(ucma_start(devices, card_count), 0);
	netlink_set_up(fabric, devices);
	card_caller = (struct card_caller){ fabric_switch(fabric), CLIENT };
	card_switch_set_client(
		card_caller.sw, CLIENT,
		CARD_EXPLAIN | CARD_VERBOSE | CARD_LEAKS | CARD_UNLIMITED, 0);
	for (unsigned int i = 0; i < card_count; i++)
		uverbs_add_seeds(i, devices[i]);
	rdma_cm_add_seeds();
}
