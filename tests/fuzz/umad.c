// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The ioctls, writes and reads of umad files on two strict cards, and so the
 * MADs that the other card receives. Each input has a fabric of its own, as an
 * SMP may change it.
 */
#include <linux/jiffies.h>
#include <mfhca/hw/mad.h>
#include <mfhca/hw/packet.h>
#include <rdma/ib_user_mad.h>
#include <stdlib.h>

#include "core/device.h"
#include "embedded.h"
#include "fabric/fabric.h"
#include "fuzz.h"
#include "mad/rmpp.h"
#include "mad/umad.h"
#include "mad/worker.h"

#define CARDS	 2
#define ETHERNET CARD_MODELS /* the variant after those of the chips */
#define VENDOR	 IB_MGMT_CLASS_VENDOR_RANGE2_START

/* A step's first byte picks the file. */
enum {
	IOCTL, /* which one, and its argument */
	WRITE,
	READ, /* the room */
	ANSWER, /* bits to flip in what was last read, which is then written */
	TIME_OUT,
	KINDS
};

struct packet {
	struct ib_user_mad_hdr header;
	struct ib_mad mad;
};

static const unsigned int commands[] = { IB_USER_MAD_REGISTER_AGENT2,
					 IB_USER_MAD_REGISTER_AGENT,
					 IB_USER_MAD_UNREGISTER_AGENT,
					 IB_USER_MAD_ENABLE_PKEY, 0 };

static struct fabric *fabric;
static struct ib_device *devices[CARDS];
static unsigned long now;

static struct client {
	struct umad_file *file;
	bool is_readable;
	u16 room;
	struct packet last;
} clients[CARDS];

typeof(read_jiffies) __wrap_read_jiffies;

unsigned long __wrap_read_jiffies(void)
{
	return now;
}

static void set_readable(void *cookie, bool readable)
{
	((struct client *)cookie)->is_readable = readable;
}

void target_begin(uint8_t variant)
{
	struct fabric_config config = { .cards = CARDS,
					.ports = 1,
					.strict = true };
	struct mfhca_profile profile = mfhca_default_profile;

	variant %= ETHERNET + 1;
	profile.ethernet = config.ethernet = variant == ETHERNET;
	profile.qps = profile.cqs = profile.srqs = profile.mpts = 1 << 10;
	profile.mgms = 1 << 4;
	profile.mtt_segments = 1 << 12;
	profile.eq_entries = 256;
	profile.mad_qps = 1;
	for (int i = 0; i < CARDS; i++)
		config.pci_devices[i] =
			card_models[variant % CARD_MODELS].pci_device;
	fabric = fabric_create(&config);
	assert_non_null(fabric);
	for (int i = 0; i < CARDS; i++) {
		devices[i] = embedded_probe_with(fabric, i, &profile);
		assert_false(IS_ERR(devices[i]));
		clients[i] = (struct client){ .file = umad_open(devices[i], 1,
								set_readable,
								&clients[i]) };
	}
	assert_int_equal(mad_start(devices, CARDS), 0);
}

static int run_ioctl(struct client *client, struct bytes bytes)
{
	unsigned int command;
	void *argument;
	u8 index;
	int err;

	TAKE(&bytes, index);
	command = commands[index % COUNT(commands)];
	bytes.size = min_t(size_t, bytes.size, _IOC_SIZE(command));
	argument = exact_copy(bytes, _IOC_SIZE(command) - bytes.size);
	err = umad_ioctl(client->file, command, argument);
	free(argument);
	return err;
}

static int run_write(struct client *client, struct bytes bytes)
{
	void *copy = exact_copy(bytes, 0);
	int err = umad_write(client->file, copy, bytes.size);

	free(copy);
	return err;
}

static int copy_out(void *to, const void *bytes, size_t size)
{
	struct client *client = to;

	assert_in_range(size, sizeof(struct ib_user_mad_hdr_old), client->room);
	free(exact_copy((struct bytes){ bytes, size }, 0));
	memcpy(&client->last, bytes, min(size, sizeof(client->last)));
	return 0;
}

static int run_read(struct client *client, struct bytes bytes)
{
	const bool was_readable = client->is_readable;
	int err;

	TAKE(&bytes, client->room);
	err = umad_read(client->file, client->room, copy_out, client);
	if (err != -EINVAL)
		assert_int_equal(err != -EAGAIN, was_readable);
	return err;
}

static int run_answer(struct client *client, struct bytes bytes)
{
	struct packet packet;

	TAKE(&bytes, packet);
	for (size_t i = 0; i < sizeof(packet); i++)
		((u8 *)&packet)[i] ^= ((u8 *)&client->last)[i];
	return umad_write(client->file, &packet, sizeof(packet));
}

static int time_out(struct client *client, struct bytes bytes)
{
	if (timers_next_deadline() == NO_DEADLINE)
		return -EAGAIN;
	mad_lock();
	now = timers_next_deadline();
	mad_unlock();
	return 0;
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static int (*const steps[KINDS])(struct client *, struct bytes) = {
		[IOCTL] = run_ioctl,   [WRITE] = run_write,   [READ] = run_read,
		[ANSWER] = run_answer, [TIME_OUT] = time_out,
	};
	u8 file;
	int err;

	TAKE(&bytes, file);
	err = steps[kind % KINDS](&clients[file % CARDS], bytes);
	assert_in_range(-err, 0, EHWPOISON);
	return !err;
}

/* No MAD can harm a device, or leave anything once the files are closed. */
void target_end(void)
{
	struct embedded_usage usage;

	for (int i = 0; i < CARDS; i++)
		umad_close(clients[i].file);
	assert_int_equal(timers_next_deadline(), NO_DEADLINE);
	mad_stop();
	for (int i = 0; i < CARDS; i++) {
		assert_false(mfhca_has_failed(to_mfhca_dev(devices[i])));
		embedded_remove(devices[i]);
		assert_int_equal(fabric_audit(fabric, i).violations, 0);
	}
	fabric_destroy(fabric);
	usage = embedded_usage();
	assert_int_equal(usage.warnings, 0);
	assert_int_equal(usage.allocations, 0);
	assert_int_equal(usage.pages, 0);
}

static void seed(u8 kind, u8 file, const void *bytes, size_t size)
{
	SEED_STEP(kind, file);
	seed_more(bytes, size);
}

static void seed_read(u8 file)
{
	seed(READ, file, &(u16){ U16_MAX }, sizeof(u16));
}

/* The first file's agent takes no requests, and the second's takes Gets. */
static void seed_agents(u8 variant, u8 class, u32 second_flags)
{
	seed_begin(variant);
	for (u8 file = 0; file < CARDS; file++) {
		const struct ib_user_mad_reg_req2 agent = {
			.qpn = !class_is_subnet(class),
			.mgmt_class = class,
			.mgmt_class_version = 1,
			.flags = file ? second_flags : 0,
			.method_mask = { file << IB_MGMT_METHOD_GET },
			.oui = 1,
			.rmpp_version = class_has_rmpp(class),
		};

		seed(IOCTL, file, &(u8){ 0 }, 1);
		seed_more(&agent, sizeof(agent));
	}
}

static struct packet request(u8 class, u8 method, u16 attribute)
{
	return (struct packet){
		.header = { .timeout_ms = 100,
			    .retries = 1,
			    .qpn = cpu_to_be32(!class_is_subnet(class)),
			    .lid = cpu_to_be16(3) },
		.mad.mad_hdr = { IB_MGMT_BASE_VERSION, class, 1, method,
				 .attr_id = cpu_to_be16(attribute) },
	};
}

static void seed_smps(u8 variant)
{
	seed_agents(variant, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, 0);
	for (u8 hops = 0; hops <= 2; hops++) {
		struct packet packet = request(
			IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
			hops == 1 ? IB_MGMT_METHOD_GET : IB_MGMT_METHOD_SET,
			hops ? MFHCA_ATTR_PORT_INFO : MFHCA_ATTR_PKEY_TABLE);
		struct mfhca_smp *smp = (struct mfhca_smp *)&packet.mad;

		packet.header.lid = cpu_to_be16(MFHCA_PERMISSIVE_LID);
		MFHCA_SET(smp, MFHCA_SMP_HOP_COUNT, hops);
		MFHCA_SET(smp, MFHCA_SMP_DR_SLID, MFHCA_PERMISSIVE_LID);
		MFHCA_SET(smp, MFHCA_SMP_DR_DLID, MFHCA_PERMISSIVE_LID);
		*MFHCA_AT(smp, MFHCA_SMP_INITIAL_PATH) =
			cpu_to_be32(0x00010300);
		seed(WRITE, 0, &packet, sizeof(packet));
		seed_read(0);
	}
}

/* A long request, which is answered whole, or else acknowledged and left. */
static void seed_rmpp(u8 variant, u32 second_flags)
{
	const struct rmpp_header active = { .flags = RMPP_ACTIVE };
	const struct rmpp_header data_to_ack = { .type = RMPP_DATA ^ RMPP_ACK };
	struct packet packet = request(VENDOR, IB_MGMT_METHOD_GET, 0);
	struct packet flips = { .mad.mad_hdr.method = IB_MGMT_METHOD_RESP };
	static const u8 more[600];

	memcpy(packet.mad.data, &active, sizeof(active));
	((u8 *)&packet.mad)[VENDOR_DATA_OFFSET - 1] = 1;
	if (second_flags)
		memcpy(flips.mad.data, &data_to_ack, sizeof(data_to_ack));
	seed_agents(variant, VENDOR, second_flags);
	seed(WRITE, 0, &packet, sizeof(packet));
	seed_more(more, sizeof(more));
	seed_read(1);
	seed(ANSWER, 1, &flips, sizeof(flips));
	for (int i = 0; i < (second_flags ? 2 : 1); i++)
		SEED_STEP(TIME_OUT, (u8){ 0 });
	seed_read(0);
}

static void seed_ethernet(void)
{
	struct packet packet = request(IB_MGMT_CLASS_PERF_MGMT,
				       IB_MGMT_METHOD_GET, MFHCA_ATTR_COUNTERS);

	packet.header.grh_present = 1;
	seed_agents(ETHERNET, IB_MGMT_CLASS_PERF_MGMT, 0);
	seed(WRITE, 0, &packet, sizeof(packet));
	seed(IOCTL, 0, &(u8){ 2 }, 1);
}

void target_set_up(void)
{
	for (u8 variant = 0; variant < CARD_MODELS; variant++) {
		seed_smps(variant);
		seed_rmpp(variant, 0);
		seed_rmpp(variant, IB_USER_MAD_USER_RMPP);
	}
	seed_ethernet();
}
