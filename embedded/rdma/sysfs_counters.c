// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A device's counters/ and hw_counters/ in sysfs. */
#include <mfhca/hw/mad.h>
#include <rdma/ib_mad.h>
#include <stdio.h>

#include "hw_counters.h"
#include "live_file.h"
#include "sysfs.h"
#include "uverbs.h"

#define NARROW_(name, layout, offset, high, low)    \
	{                                           \
		name, offset, MFHCA_BITS(high, low) \
	}
#define NARROW(name, field) MFHCA_APPLY(NARROW_, field, name)
#define WIDE_(name, index, layout, offset)                \
	{                                                 \
		name, (offset) + (index) * sizeof(u64), 0 \
	}
#define WIDE(name, index, field) MFHCA_APPLY(WIDE_, field, name, index)

/* In PortCounters; or, with no mask, 64 bits in PortCountersExtended. */
static const struct port_counter {
	const char *name;
	unsigned int offset;
	u32 mask;
} port_counters[] = {
	WIDE("port_xmit_data", 0, MFHCA_COUNTERS_TRAFFIC_64),
	WIDE("port_rcv_data", 1, MFHCA_COUNTERS_TRAFFIC_64),
	WIDE("port_xmit_packets", 2, MFHCA_COUNTERS_TRAFFIC_64),
	WIDE("port_rcv_packets", 3, MFHCA_COUNTERS_TRAFFIC_64),
	NARROW("symbol_error", MFHCA_COUNTERS_SYMBOL_ERRORS),
	NARROW("link_error_recovery", MFHCA_COUNTERS_LINK_RECOVERIES),
	NARROW("link_downed", MFHCA_COUNTERS_LINK_DOWNED),
	NARROW("port_rcv_errors", MFHCA_COUNTERS_RCV_ERRORS),
	NARROW("port_rcv_remote_physical_errors",
	       MFHCA_COUNTERS_RCV_REMOTE_ERRORS),
	NARROW("port_rcv_switch_relay_errors", MFHCA_COUNTERS_RCV_RELAY_ERRORS),
	NARROW("port_xmit_discards", MFHCA_COUNTERS_XMIT_DISCARDS),
	NARROW("port_xmit_constraint_errors", MFHCA_COUNTERS_XMIT_CONSTRAINTS),
	NARROW("port_rcv_constraint_errors", MFHCA_COUNTERS_RCV_CONSTRAINTS),
	NARROW("local_link_integrity_errors", MFHCA_COUNTERS_LINK_INTEGRITY),
	NARROW("excessive_buffer_overrun_errors",
	       MFHCA_COUNTERS_BUFFER_OVERRUNS),
	NARROW("VL15_dropped", MFHCA_COUNTERS_VL15_DROPPED),
	NARROW("port_xmit_wait", MFHCA_COUNTERS_XMIT_WAIT),
};

/* Asks the port's performance agent, as perfquery would. */
static int read_port_counter(const struct live_source *source, u64 *value)
{
	const struct port_counter *counter = &port_counters[source->index];
	struct ib_device *device = source->device;
	union {
		struct ib_mad mad;
		struct mfhca_smp fields;
	} request = {}, reply;
	const __be32 *word =
		&reply.fields.words[counter->offset / sizeof(*word)];
	size_t size = sizeof(reply);
	u16 pkey_index = 0;

	request.mad.mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = cpu_to_be16(counter->mask ? MFHCA_ATTR_COUNTERS :
						       MFHCA_ATTR_COUNTERS_64),
	};
	MFHCA_SET(&request.fields, MFHCA_COUNTERS_PORT, source->port);
	if (!(device->ops.process_mad(device, IB_MAD_IGNORE_MKEY, source->port,
				      NULL, NULL, &request.mad, &reply.mad,
				      &size, &pkey_index) &
	      IB_MAD_RESULT_REPLY) ||
	    reply.mad.mad_hdr.status)
		return -EINVAL;
	*value = counter->mask ?
			 mfhca_unpack(counter->mask, be32_to_cpu(*word)) :
			 mfhca_load64(word);
	return 0;
}

static int read_hw_counter(const struct live_source *source, u64 *value)
{
	u64 values[MOST_HW_COUNTERS];
	int err = hw_counters_read(source->device, source->port, values);

	if (!err)
		*value = values[source->index];
	return err;
}

static void add_counter(const struct directory *root, const char *directory,
			const char *name, const struct live_source *source)
{
	char path[NAME_SIZE];

	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= NAME_SIZE)
		*root->error = -ENAMETOOLONG;
	if (!*root->error)
		*root->error = live_file_add(root->fd, path, source);
}

static void add_port_counters(const struct directory *root,
			      struct ib_device *device, u32 port)
{
	struct live_source source = { read_port_counter, device, port, 0 };
	struct directory directory;
	char path[NAME_SIZE];

	snprintf(path, sizeof(path),
		 "sys/class/infiniband/%s/ports/%u/counters", device->name,
		 port);
	directory = enter(root, "%s", path);
	leave(&directory);
	for (; source.index < ARRAY_SIZE(port_counters); source.index++)
		add_counter(root, path, port_counters[source.index].name,
			    &source);
}

static void add_hw_counters(const struct directory *root,
			    struct ib_device *device, u32 port)
{
	struct live_source source = { read_hw_counter, device, port, 0 };
	const unsigned int count = hw_counters_count(device, port);
	char path[NAME_SIZE], below[sizeof("ports/4294967295/")] = "";
	struct directory directory;

	if (!count)
		return;
	if (port)
		snprintf(below, sizeof(below), "ports/%u/", port);
	snprintf(path, sizeof(path), "sys/class/infiniband/%s/%shw_counters",
		 device->name, below);
	directory = enter(root, "%s", path);
	put(&directory, "lifespan", "%d\n", LIFESPAN_MS);
	leave(&directory);
	for (; source.index < count; source.index++)
		add_counter(root, path, hw_counter_name(source.index), &source);
}

void sysfs_add_counters(int root, struct ib_device *device)
{
	int error = 0;
	const struct directory top = { root, &error };

	add_hw_counters(&top, device, 0);
	for (u32 port = 1; port <= device->phys_port_cnt; port++) {
		add_port_counters(&top, device, port);
		add_hw_counters(&top, device, port);
	}
	if (error)
		live_files_remove(device);
}
