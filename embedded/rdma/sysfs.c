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

#include <mfhca/hw/regs.h>

#include "embedded.h"
#include "protocol.h"
#include "uverbs.h"

#define NAME_SIZE 128

/* A directory that is being filled. The first error sticks. */
struct directory {
	int fd;
	int *error;
};

static void note(const struct directory *directory, bool failed)
{
	if (failed && !*directory->error)
		*directory->error = -errno;
}

/* Makes a directory, with its parents. Close it with leave(). */
static __attribute__((format(printf, 2, 3))) struct directory enter(
	const struct directory *parent, const char *format, ...)
{
	struct directory directory = *parent;
	char path[NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	for (char *slash = strchr(path, '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdirat(parent->fd, path, 0755);
		*slash = '/';
	}
	note(parent, mkdirat(parent->fd, path, 0755) && errno != EEXIST);
	directory.fd =
		openat(parent->fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	note(parent, directory.fd < 0);
	return directory;
}

static void leave(const struct directory *directory)
{
	if (directory->fd >= 0)
		close(directory->fd);
}

static __attribute__((format(printf, 3, 4))) void put(
	const struct directory *directory, const char *name, const char *format,
	...)
{
	int fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC,
			0444);
	va_list arguments;

	note(directory, fd < 0);
	if (fd < 0)
		return;
	va_start(arguments, format);
	note(directory, vdprintf(fd, format, arguments) < 0);
	va_end(arguments);
	close(fd);
}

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

static void add_port(const struct directory *parent, struct ib_device *device,
		     u32 port)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED",
					      "ACTIVE" };
	static const char *const links[] = { "Unknown",
					     "Sleep",
					     "Polling",
					     "Disabled",
					     "PortConfigurationTraining",
					     "LinkUp" };
	static const char *const speeds[] = {
		[1] = "SDR", [2] = "DDR", [4] = "QDR"
	};
	struct ib_port_attr attr = {};
	struct directory directory;
	int lanes;

	if (!*parent->error)
		*parent->error = device->ops.query_port(device, port, &attr);
	if (*parent->error)
		return;
	lanes = ib_width_enum_to_int(attr.active_width);

	directory = enter(parent, "ports/%u", port);
	put(&directory, "state", "%d: %s\n", attr.state, states[attr.state]);
	put(&directory, "phys_state", "%d: %s\n", attr.phys_state,
	    links[attr.phys_state]);
	put(&directory, "rate", "%g Gb/sec (%dX %s)\n",
	    2.5 * lanes * attr.active_speed, lanes, speeds[attr.active_speed]);
	put(&directory, "link_layer", "InfiniBand\n");
	put(&directory, "lid", "0x%x\n", attr.lid);
	put(&directory, "lid_mask_count", "%d\n", attr.lmc);
	put(&directory, "sm_lid", "0x%x\n", attr.sm_lid);
	put(&directory, "sm_sl", "%d\n", attr.sm_sl);
	put(&directory, "cap_mask", "0x%08x\n", attr.port_cap_flags);
	put_table(&directory, "gids", device, port, attr.gid_tbl_len,
		  format_gid);
	put_table(&directory, "pkeys", device, port, attr.pkey_tbl_len,
		  format_pkey);
	leave(&directory);
}

static void add_pci_function(const struct directory *parent,
			     struct ib_device *device)
{
	struct directory directory = enter(parent, "device");
	u32 id = device->attrs.vendor_part_id;

	put(&directory, "vendor", "0x%04x\n", MFHCA_PCI_VENDOR);
	put(&directory, "device", "0x%04x\n", id);
	put(&directory, "modalias", "pci:v%08Xd%08Xsv%08Xsd%08Xbc0Csc06i00\n",
	    MFHCA_PCI_VENDOR, id, MFHCA_PCI_VENDOR, id);
	leave(&directory);
}

static void add_adapter(const struct directory *root, struct ib_device *device)
{
	struct directory directory =
		enter(root, "sys/class/infiniband/%s", device->name);
	u64 firmware = device->attrs.fw_ver;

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
	add_pci_function(&directory, device);
	for (u32 port = 1; port <= device->phys_port_cnt; port++)
		add_port(&directory, device, port);
	leave(&directory);
}

static void add_node(const struct directory *root, struct ib_device *device,
		     unsigned int index)
{
	struct directory class = enter(root, "sys/class/infiniband_verbs");
	struct directory entry = enter(&class, "uverbs%u", index);
	struct directory nodes = enter(root, "dev/infiniband");
	char name[NAME_SIZE];

	if (!index)
		put(&class, "abi_version", "%d\n", IB_USER_VERBS_ABI_VERSION);
	put(&entry, "ibdev", "%s\n", device->name);
	put(&entry, "abi_version", "%u\n", device->ops.uverbs_abi_ver);
	put(&entry, "dev", "%u:%u\n", UVERBS_MAJOR, UVERBS_FIRST_MINOR + index);
	/* It need only pass for a character device, as open() is hooked. */
	snprintf(name, sizeof(name), "uverbs%u", index);
	note(&nodes, symlinkat("/dev/null", nodes.fd, name));
	leave(&nodes);
	leave(&entry);
	leave(&class);
}

int sysfs_add_device(int root, struct ib_device *device, unsigned int index)
{
	int error = 0;
	const struct directory directory = { root, &error };

	add_adapter(&directory, device);
	add_node(&directory, device, index);
	return error;
}
