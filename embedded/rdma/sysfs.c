// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The files below /sys and /dev by which programs find a device. They are real
 * files in the fabric's directory, to which the preload library redirects.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/ib_user_mad.h>
#include <rdma/rdma_user_cm.h>

#include "embedded.h"
#include "sysfs.h"
#include "uverbs.h"

/* Groups of four hex digits with colons between, as in GUIDs and GIDs. */
static void format_groups(char *text, const void *value, size_t size)
{
	const u8 *bytes = value;

	for (size_t i = 0; i < size; i += 2)
		text += sprintf(text, "%02x%02x%c", bytes[i], bytes[i + 1],
				i + 2 < size ? ':' : '\n');
}

static void put_guid(const struct directory *directory, const char *name,
		     __be64 guid)
{
	char text[NAME_SIZE];

	format_groups(text, &guid, sizeof(guid));
	put(directory, name, "%s", text);
}

static int format_gid(struct ib_device *device, u32 port, int index, char *text)
{
	union ib_gid gid = {};
	int err = device->ops.query_gid(device, port, index, &gid);

	format_groups(text, &gid, sizeof(gid));
	return err;
}

static int format_gid_type(struct ib_device *device, u32 port, int index,
			   char *text)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, index);
	bool routed = !IS_ERR(attr) &&
		      attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;

	sprintf(text, "%s\n", routed ? "RoCE v2" : "IB/RoCE v1");
	return 0;
}

static int format_interface(struct ib_device *device, u32 port, int index,
			    char *text)
{
	sprintf(text, "%s\n",
		device->gid_tables[port - 1].entries[index].interface);
	return 0;
}

static int format_pkey(struct ib_device *device, u32 port, int index,
		       char *text)
{
	u16 pkey = 0;
	int err = device->ops.query_pkey(device, port, index, &pkey);

	sprintf(text, "0x%04x\n", pkey);
	return err;
}

/* Most entries are alike, and a link is far cheaper to make than a file. */
static void put_table(const struct directory *port_directory, const char *table,
		      struct ib_device *device, u32 port, int length,
		      int (*format)(struct ib_device *, u32, int, char *))
{
	struct directory directory = enter(port_directory, "%s", table);
	char name[NAME_SIZE], text[NAME_SIZE];
	char last_name[NAME_SIZE], last_text[NAME_SIZE] = "";

	for (int i = 0; i < length && !*directory.error; i++) {
		*directory.error = format(device, port, i, text);
		snprintf(name, sizeof(name), "%d", i);
		if (!strcmp(text, last_text) &&
		    !linkat(directory.fd, last_name, directory.fd, name, 0))
			continue;
		put(&directory, name, "%s", text);
		memcpy(last_name, name, sizeof(name));
		memcpy(last_text, text, sizeof(text));
	}
	leave(&directory);
}

/* A reader finds the old text or the new one, and never half of either. */
__attribute__((format(printf, 3, 4))) static void replace(
	const struct directory *directory, const char *name, const char *format,
	...)
{
	char draft[sizeof(".-2147483648")], text[NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(draft, sizeof(draft), ".%d", gettid());
	put(directory, draft, "%s", text);
	note(directory, renameat(directory->fd, draft, directory->fd, name));
}

/* What a subnet manager may change. */
static void put_port_info(const struct directory *directory,
			  const struct ib_port_attr *attr)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED",
					      "ACTIVE" };
	static const char *const links[] = { "Unknown",
					     "Sleep",
					     "Polling",
					     "Disabled",
					     "PortConfigurationTraining",
					     "LinkUp" };

	replace(directory, "lid", "0x%x\n", attr->lid);
	replace(directory, "lid_mask_count", "%d\n", attr->lmc);
	replace(directory, "sm_lid", "0x%x\n", attr->sm_lid);
	replace(directory, "sm_sl", "%d\n", attr->sm_sl);
	replace(directory, "cap_mask", "0x%08x\n", attr->port_cap_flags);
	replace(directory, "phys_state", "%d: %s\n", attr->phys_state,
		links[attr->phys_state]);
	replace(directory, "state", "%d: %s\n", attr->state,
		states[attr->state]);
}

static void add_port(const struct directory *parent, struct ib_device *device,
		     u32 port)
{
	/* By the bit of each; the rate is a lane's, in Gb/s. */
	static const struct lane_speed {
		const char *name;
		double rate;
	} speeds[] = { { "SDR", 2.5 },
		       { "DDR", 5 },
		       { "QDR", 10 },
		       { "FDR10", 10 },
		       { "FDR", 14 } };
	int roce_gids = device->gid_tables[port - 1].used;
	const struct lane_speed *speed;
	struct ib_port_attr attr = {};
	struct directory directory;
	int lanes;

	if (!*parent->error)
		*parent->error = device->ops.query_port(device, port, &attr);
	if (*parent->error)
		return;
	speed = &speeds[__builtin_ctz(attr.active_speed)];
	lanes = ib_width_enum_to_int(attr.active_width);

	directory = enter(parent, "ports/%u", port);
	put_port_info(&directory, &attr);
	put(&directory, "rate", "%g Gb/sec (%dX %s)\n", lanes * speed->rate,
	    lanes, speed->name);
	put(&directory, "link_layer", "%s\n",
	    rdma_protocol_roce(device, port) ? "Ethernet" : "InfiniBand");
	put_table(&directory, "gids", device, port, attr.gid_tbl_len,
		  format_gid);
	put_table(&directory, "pkeys", device, port, attr.pkey_tbl_len,
		  format_pkey);
	put_table(&directory, "gid_attrs/types", device, port, attr.gid_tbl_len,
		  format_gid_type);
	put_table(&directory, "gid_attrs/ndevs", device, port, roce_gids,
		  format_interface);
	leave(&directory);
}

/* Whoever finds a new GID finds its type and its interface too. */
static void follow_gid(const struct directory *directory,
		       struct ib_device *device, u32 port, int index)
{
	char name[NAME_SIZE], text[NAME_SIZE];

	snprintf(name, sizeof(name), "gid_attrs/types/%d", index);
	format_gid_type(device, port, index, text);
	replace(directory, name, "%s", text);

	snprintf(name, sizeof(name), "gid_attrs/ndevs/%d", index);
	format_interface(device, port, index, text);
	if (IS_ERR(rdma_get_gid_attr(device, port, index)))
		unlinkat(directory->fd, name, 0);
	else
		replace(directory, name, "%s", text);

	snprintf(name, sizeof(name), "gids/%d", index);
	format_gid(device, port, index, text);
	replace(directory, name, "%s", text);
}

/* It lasts as long as the daemon. */
struct port_follower {
	struct ib_event_handler handler;
	int adapter; /* its directory */
};

static struct port_follower followers[CARD_MAX_CARDS];

static void replace_table(const struct directory *directory, const char *table,
			  struct ib_device *device, u32 port, int length,
			  int (*format)(struct ib_device *, u32, int, char *))
{
	char name[NAME_SIZE], text[NAME_SIZE];

	for (int i = 0; i < length && !format(device, port, i, text); i++) {
		snprintf(name, sizeof(name), "%s/%d", table, i);
		replace(directory, name, "%s", text);
	}
}

void sysfs_update_port(struct ib_device *device, u32 port, bool tables)
{
	const struct port_follower *follower = followers;
	struct ib_port_attr attr = {};
	struct directory directory;
	int error = 0;

	while (follower->handler.device != device)
		follower++;
	if (device->ops.query_port(device, port, &attr))
		return;
	directory = enter(&(struct directory){ follower->adapter, &error },
			  "ports/%u", port);
	if (tables) {
		replace_table(&directory, "gids", device, port,
			      attr.gid_tbl_len, format_gid);
		replace_table(&directory, "pkeys", device, port,
			      attr.pkey_tbl_len, format_pkey);
	}
	put_port_info(&directory, &attr);
	leave(&directory);
}

/* This runs in an interrupt, so it cannot ask the card. */
static void follow_port(struct ib_event_handler *handler,
			struct ib_event *event)
{
	const struct directory adapter = {
		container_of(handler, struct port_follower, handler)->adapter,
		&(int){ 0 }
	};
	bool up = event->event == IB_EVENT_PORT_ACTIVE;
	const u32 number = event->element.port_num;
	struct ib_device *device = event->device;
	struct directory port;

	if (!up && event->event != IB_EVENT_PORT_ERR &&
	    event->event != IB_EVENT_GID_CHANGE)
		return;
	port = enter(&adapter, "ports/%u", number);
	if (event->event == IB_EVENT_GID_CHANGE) {
		for (int i = 0; i < device->gid_tables[number - 1].used; i++)
			follow_gid(&port, device, number, i);
	} else {
		replace(&port, "state", up ? "4: ACTIVE\n" : "1: DOWN\n");
		replace(&port, "phys_state",
			up ? "5: LinkUp\n" : "2: Polling\n");
	}
	leave(&port);
}

static void add_adapter(const struct directory *sys, const char *function,
			struct ib_device *device, unsigned int index)
{
	struct directory directory =
		enter_class(sys, function, "infiniband", device->name);
	struct port_follower *follower = &followers[index];
	u64 firmware = device->attrs.fw_ver;

	put(&directory, "uevent", "NAME=%s\n", device->name);
	put(&directory, "node_type", "%d: CA\n", device->node_type);
	put(&directory, "node_desc", "%.*s\n", IB_DEVICE_NODE_DESC_MAX,
	    device->node_desc);
	put_guid(&directory, "node_guid", device->node_guid);
	put_guid(&directory, "sys_image_guid", device->attrs.sys_image_guid);
	put(&directory, "fw_ver", "%u.%u.%u\n", (u16)(firmware >> 32),
	    (u16)(firmware >> 16), (u16)firmware);
	put(&directory, "hw_rev", "%x\n", device->attrs.hw_ver);
	put(&directory, "hca_type", "%s\n", embedded_hca_type(device));
	put(&directory, "board_id", "%s\n", embedded_board_id(device));
	for (u32 port = 1; port <= device->phys_port_cnt; port++)
		add_port(&directory, device, port);

	follower->adapter = directory.fd;
	INIT_IB_EVENT_HANDLER(&follower->handler, device, follow_port);
	ib_register_event_handler(&follower->handler);
}

/* The preload library knows a node by its time; see NODE_FILE_TIME. */
static void add_node(const struct directory *sys, const char *name,
		     unsigned int node)
{
	const struct timespec mark[2] = { { .tv_nsec = UTIME_OMIT },
					  { NODE_FILE_TIME + node, 0 } };
	struct directory nodes = enter(sys, "../dev/infiniband");

	put(&nodes, name, "%s", "");
	note(&nodes, fchmodat(nodes.fd, name, 0666, 0) ||
			     utimensat(nodes.fd, name, mark, 0));
	leave(&nodes);
}

/* As enter_class(), for a device that has a node in /dev/infiniband. */
static struct directory enter_character_device(const struct directory *sys,
					       const char *parent,
					       const char *class,
					       const char *name,
					       unsigned int node)
{
	const unsigned int major = major(node_number(node));
	const unsigned int minor = minor(node_number(node));
	struct directory device = enter_class(sys, parent, class, name);
	char number[sizeof("4294967295:4294967295")], path[NAME_SIZE];

	snprintf(number, sizeof(number), "%u:%u", major, minor);
	snprintf(path, sizeof(path), "%s/%s/%s", parent, class, name);
	put(&device, "dev", "%s\n", number);
	put(&device, "uevent",
	    "MAJOR=%u\nMINOR=%u\nDEVNAME=infiniband/%s\nDEVMODE=0666\n", major,
	    minor, name);
	link_across(sys, "dev/char", number, path);
	add_node(sys, name, node);
	return device;
}

static void add_uverbs(const struct directory *sys, const char *function,
		       struct ib_device *device, unsigned int index)
{
	char name[sizeof("uverbs4294967295")];
	struct directory entry;

	snprintf(name, sizeof(name), "uverbs%u", index);
	entry = enter_character_device(sys, function, "infiniband_verbs", name,
				       index);
	put(&entry, "ibdev", "%s\n", device->name);
	put(&entry, "abi_version", "%u\n", device->ops.uverbs_abi_ver);
	leave(&entry);
}

static void add_mad_node(const struct directory *sys, const char *function,
			 struct ib_device *device, u32 port, const char *name,
			 unsigned int node)
{
	struct directory entry = enter_character_device(
		sys, function, "infiniband_mad", name, node);

	put(&entry, "ibdev", "%s\n", device->name);
	put(&entry, "port", "%u\n", port);
	leave(&entry);
}

/* An Ethernet port has no subnet to manage. */
static void add_umad(const struct directory *sys, const char *function,
		     struct ib_device *device, unsigned int index)
{
	for (u32 port = 1; port <= device->phys_port_cnt; port++) {
		const unsigned int number =
			index * device->phys_port_cnt + port - 1;
		char name[sizeof("umad4294967295")];

		snprintf(name, sizeof(name), "umad%u", number);
		add_mad_node(sys, function, device, port, name,
			     NODE_UMAD + number);
		snprintf(name, sizeof(name), "issm%u", number);
		if (!rdma_protocol_roce(device, port))
			add_mad_node(sys, function, device, port, name,
				     NODE_ISSM + number);
	}
}

/* What comes with the first card. Scripts find its address through net/. */
static void add_common(const struct directory *sys, const char *function,
		       const char *netdev)
{
	struct directory cm = enter_character_device(sys, NO_PARENT, "misc",
						     "rdma_cm", NODE_CM);
	struct directory interface = enter(sys, "%s/net/%s", function, netdev);

	add_pci_bus(sys);
	put(sys, "class/infiniband_verbs/abi_version", "%d\n",
	    IB_USER_VERBS_ABI_VERSION);
	put(sys, "class/infiniband_mad/abi_version", "%d\n",
	    IB_USER_MAD_ABI_VERSION);
	put(&cm, "abi_version", "%d\n", RDMA_USER_CM_ABI_VERSION);
	leave(&interface);
	leave(&cm);
}

int sysfs_add_device(int root, struct ib_device *device, unsigned int index,
		     const char *netdev)
{
	int error = 0;
	const struct directory sys =
		enter(&(struct directory){ root, &error }, "sys");
	char function[sizeof(PCI_ROOT "/" PCI_BUS ":ffffffff.0")];

	snprintf(function, sizeof(function), PCI_ROOT "/" PCI_SLOT, index + 1);
	add_pci_function(&sys, function,
			 card_model_of(device->attrs.vendor_part_id));
	add_adapter(&sys, function, device, index);
	add_uverbs(&sys, function, device, index);
	add_umad(&sys, function, device, index);
	if (!index)
		add_common(&sys, function, netdev);
	leave(&sys);
	return error;
}
