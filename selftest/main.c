// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * mfhca-selftest GID_INDEX DEVICE PORT
 *
 * Only `mfhca selftest` runs this, once it has read the user's arguments. It
 * passes -1, an empty name and 0 for what the user left open.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "selftest.h"

/* As for the command's own failures. */
#define EXIT_TROUBLE 125

struct choice {
	int gid_index;
	const char *device;
	int port;
};

/* Prints the name of the file that @path leads to, if there is one. */
static void print_target(const char *label, const char *path)
{
	char target[PATH_MAX];

	if (realpath(path, target))
		printf(", %s%s", label, basename(target));
}

static void print_library(const char *label, const void *function)
{
	Dl_info library;

	if (dladdr(function, &library))
		print_target(label, library.dli_fname);
}

static void print_system(void)
{
	struct utsname system;

	uname(&system);
	printf("mfhca " MFHCA_VERSION ", Linux %s on %s", system.release,
	       system.machine);
	print_library("", ibv_wc_status_str);
	putchar('\n');
}

static void print_device(struct ibv_context *context,
			 const struct ibv_device_attr *attr)
{
	char path[PATH_MAX];

	printf("\n%s: vendor %#x, part %#x, revision %#x, firmware %s",
	       context->device->name, attr->vendor_id, attr->vendor_part_id,
	       attr->hw_ver, attr->fw_ver);
	snprintf(path, sizeof(path), "%s/device/driver",
		 context->device->ibdev_path);
	print_target("driver ", path);
	print_library("provider ", context->ops.post_send);
	putchar('\n');
}

static void check_ports(struct ibv_context *context,
			const struct ibv_device_attr_ex *attr,
			const struct choice *choice, struct tally *tally)
{
	const int count = attr->orig_attr.phys_port_cnt;

	print_device(context, &attr->orig_attr);
	if (choice->port > count)
		printf("port %d: not tested: the device has only %d\n",
		       choice->port, count);
	for (int number = 1; number <= count; number++) {
		struct port port = { .context = context,
				     .device = attr,
				     .number = number };

		if ((!choice->port || number == choice->port) &&
		    port_prepare(&port, choice->gid_index, tally))
			check_port(&port, tally);
	}
}

static void check_device(struct ibv_device *device, const struct choice *choice,
			 struct tally *tally)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr_ex attr;
	int error;

	if (!context) {
		printf("\n%s: FAILED: ibv_open_device: %m\n", device->name);
		tally->failed++;
		return;
	}
	error = ibv_query_device_ex(context, NULL, &attr);
	if (error) {
		printf("\n%s: FAILED: ibv_query_device_ex: %s\n", device->name,
		       strerror(error));
		tally->failed++;
	} else {
		check_ports(context, &attr, choice, tally);
	}
	ibv_close_device(context);
}

static bool is_chosen(const struct ibv_device *device,
		      const struct choice *choice)
{
	return !*choice->device || !strcasecmp(device->name, choice->device);
}

static bool has_choice(struct ibv_device **devices, const struct choice *choice)
{
	for (int i = 0; devices[i]; i++)
		if (is_chosen(devices[i], choice))
			return true;
	fputs("mfhca: there is no such device; the choices are", stderr);
	for (int i = 0; devices[i]; i++)
		fprintf(stderr, "%s %s", i ? "," : "", devices[i]->name);
	fputc('\n', stderr);
	return false;
}

static int report(struct ibv_device **devices, const struct choice *choice)
{
	struct tally tally = {};

	/* If the machine hangs, the last line tells how far it got. */
	setlinebuf(stdout);
	print_system();
	for (; *devices; devices++)
		if (is_chosen(*devices, choice))
			check_device(*devices, choice, &tally);
	if (tally.passed || tally.failed)
		printf("\n%u passed, %u failed\n", tally.passed, tally.failed);
	else
		puts("\nNothing could be tested");
	if (ferror(stdout)) {
		fputs("mfhca: cannot write to standard output\n", stderr);
		return EXIT_TROUBLE;
	}
	return tally.passed && !tally.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct ibv_device **devices;
	int status = EXIT_TROUBLE;
	struct choice choice;

	if (argc != 4) {
		fputs("mfhca: run this as 'mfhca selftest'\n", stderr);
		return EXIT_TROUBLE;
	}
	choice = (struct choice){ .gid_index = strtol(argv[1], NULL, 10),
				  .device = argv[2],
				  .port = strtol(argv[3], NULL, 10) };
	devices = ibv_get_device_list(NULL);
	if (!devices || !*devices)
		fputs("mfhca: libibverbs finds no device; are ib_uverbs, the driver and its provider there? For a software card, try 'mfhca run mfhca selftest'\n",
		      stderr);
	else if (has_choice(devices, &choice))
		status = report(devices, &choice);
	if (devices)
		ibv_free_device_list(devices);
	return status;
}
