// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Moves a PCI function to our module, or back to Linux's own. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <net/if_arp.h>
#include <regex.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mfhca/hw/regs.h>

#include "card/card.h"
#include "cli.h"

#define BUS	   "/sys/bus/pci"
#define OUR_DRIVER "ib_mfhca"

/* Linux's own modules. */
static const struct adapter {
	__u16 pci_device;
	const char *driver;
	const char *verbs; /* if the driver leaves them to another */
} adapters[] = {
	{ MFHCA_PCI_CONNECTX, "mlx4_core", "mlx4_ib" },
	{ MFHCA_PCI_ARBEL, "ib_mthca", NULL },
	{ MFHCA_PCI_ARBEL_AS_TAVOR, "ib_mthca", NULL },
	{ MFHCA_PCI_TAVOR, "ib_mthca", NULL },
	{},
};

struct function {
	char address[32];
	int directory;
	const struct adapter *adapter;
};

/* Either is empty for none. */
struct binding {
	char driver[NAME_MAX + 1];
	char override[NAME_MAX + 1];
};

static void read_line(const struct function *function, const char *name,
		      char *text, size_t size)
{
	int fd = openat(function->directory, name, O_RDONLY | O_CLOEXEC);

	memset(text, 0, size);
	if (fd < 0)
		return;
	if (read(fd, text, size - 1) > 0)
		text[strcspn(text, "\n")] = 0;
	close(fd);
}

/* Returns an errno. */
static int write_line(int directory, const char *path, const char *text)
{
	int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return errno;
	err = dprintf(fd, "%s\n", text) < 0 ? errno : 0;
	close(fd);
	return err;
}

static unsigned long read_id(const struct function *function, const char *name)
{
	char text[16];

	read_line(function, name, text, sizeof(text));
	return strtoul(text, NULL, 16);
}

/* As lspci does, it lets the domain be left out. */
static bool parse_address(struct function *function, const char *text)
{
	unsigned long domain = 0, bus, slot;
	regmatch_t parts[2];
	regex_t pattern;
	bool valid;
	char *rest;

	if (regcomp(&pattern,
		    "^([0-9a-f]{1,8}:)?[0-9a-f]{1,2}:[01]?[0-9a-f]\\.[0-7]$",
		    REG_EXTENDED | REG_ICASE))
		return false;
	valid = !regexec(&pattern, text, 2, parts, 0);
	regfree(&pattern);
	if (!valid)
		return false;
	if (parts[1].rm_so >= 0) {
		domain = strtoul(text, NULL, 16);
		text += parts[1].rm_eo;
	}
	bus = strtoul(text, &rest, 16);
	slot = strtoul(rest + 1, &rest, 16);
	snprintf(function->address, sizeof(function->address),
		 "%04lx:%02lx:%02lx.%c", domain, bus, slot, rest[1]);
	return true;
}

static bool find_function(struct function *function, const char *text)
{
	unsigned long vendor, device;
	char path[PATH_MAX];

	if (!parse_address(function, text)) {
		complain("'%s' is not a PCI address, such as 0000:03:00.0",
			 text);
		return false;
	}
	snprintf(path, sizeof(path), BUS "/devices/%s", function->address);
	function->directory = open(path, O_PATH | O_CLOEXEC);
	if (function->directory < 0) {
		complain("there is no PCI function %s", function->address);
		return false;
	}
	vendor = read_id(function, "vendor");
	device = read_id(function, "device");
	function->adapter = adapters;
	while (function->adapter->driver &&
	       function->adapter->pci_device != (mfhca_is_connectx(device) ?
							 MFHCA_PCI_CONNECTX :
							 device))
		function->adapter++;
	if (vendor != MFHCA_PCI_VENDOR || !function->adapter->driver) {
		complain("%s is %04lx:%04lx, which mfhca does not drive",
			 function->address, vendor, device);
		return false;
	}
	if (faccessat(function->directory, "driver_override", W_OK,
		      AT_EACCESS)) {
		complain("cannot bind %s: %m%s", function->address,
			 geteuid() ? "; it takes root" : "");
		return false;
	}
	return true;
}

static struct binding current_binding(const struct function *function)
{
	struct binding binding = {};
	char target[PATH_MAX] = {};

	if (readlinkat(function->directory, "driver", target,
		       sizeof(target) - 1) > 0)
		snprintf(binding.driver, sizeof(binding.driver), "%.*s",
			 NAME_MAX, basename(target));
	read_line(function, "driver_override", binding.override,
		  sizeof(binding.override));
	if (!strcmp(binding.override, "(null)"))
		binding.override[0] = 0;
	return binding;
}

static bool is_loaded(const char *module)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK);
}

static bool load(const char *module)
{
	char *arguments[] = { "modprobe", "--quiet", (char *)module, NULL };
	pid_t child;

	if (!is_loaded(module) && !posix_spawn(&child, "/sbin/modprobe", NULL,
					       NULL, arguments, environ))
		waitpid(child, NULL, 0);
	if (is_loaded(module))
		return true;
	complain("cannot load %s; 'modprobe %s' will say why", module, module);
	return false;
}

/* Returns an errno. It leaves alone a driver that is already the right one. */
static int apply(const struct function *function, const struct binding *wanted)
{
	struct binding now = current_binding(function);
	char path[PATH_MAX];
	int err;

	err = write_line(function->directory, "driver_override",
			 wanted->override);
	if (err || !strcmp(now.driver, wanted->driver))
		return err;
	if (now.driver[0])
		err = write_line(function->directory, "driver/unbind",
				 function->address);
	if (err || !wanted->driver[0])
		return err;
	snprintf(path, sizeof(path), BUS "/drivers/%s/bind", wanted->driver);
	return write_line(AT_FDCWD, path, function->address);
}

static bool move(const struct function *function, struct binding wanted)
{
	struct binding before = current_binding(function);
	int err;

	if (!load(wanted.driver))
		return false;
	err = apply(function, &wanted);
	if (!err)
		return true;
	complain("%s did not take %s (%s)%s; see the kernel's log",
		 wanted.driver, function->address, strerror(err),
		 apply(function, &before) ? ", nor did its old driver" : "");
	return false;
}

static bool move_to_stock(const struct function *function)
{
	const struct adapter *adapter = function->adapter;
	struct binding wanted = {};

	snprintf(wanted.driver, sizeof(wanted.driver), "%s", adapter->driver);
	return (!adapter->verbs || load(adapter->verbs)) &&
	       move(function, wanted);
}

static void warn_of_interfaces(const struct function *function)
{
	char path[PATH_MAX], type[16];
	glob_t found = {};

	snprintf(path, sizeof(path), BUS "/devices/%s/net/*",
		 function->address);
	glob(path, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		snprintf(path, sizeof(path), "%s/type", found.gl_pathv[i]);
		read_line(function, path, type, sizeof(type));
		if (strtoul(type, NULL, 10) == ARPHRD_ETHER)
			complain(
				"the interface %s would go, with its addresses and connections",
				basename(found.gl_pathv[i]));
	}
	globfree(&found);
}

/* Says what our module would take from the function's user, if anything. */
static bool would_lose_ethernet(const struct function *function)
{
	bool loses = false, has_infiniband = false;

	for (unsigned int port = 1; port <= CARD_PORTS; port++) {
		char name[16], type[16];

		/* mlx4_core says "ib" or "eth", or "auto (eth)" and the like.
		 */
		snprintf(name, sizeof(name), "mlx4_port%u", port);
		read_line(function, name, type, sizeof(type));
		has_infiniband |= !!strstr(type, "ib");
		if (!strstr(type, "eth"))
			continue;
		complain(
			"port %u of %s is Ethernet, and would stay down: " OUR_DRIVER
			" has no network device and no RoCE",
			port, function->address);
		loses = true;
	}
	if (loses) {
		warn_of_interfaces(function);
		if (!has_infiniband)
			complain(
				OUR_DRIVER
				" refuses an adapter with no InfiniBand port, unless its force_infiniband=1 can make one");
		complain(
			"nothing has changed; to go ahead, run 'mfhca bind --force %s'",
			function->address);
	}
	return loses;
}

int command_bind(const struct options *options, char **operands)
{
	const struct binding ours = { OUR_DRIVER, OUR_DRIVER };
	struct function function;

	if (!*operands)
		give_up("bind needs a PCI address; 'lspci -Dd 15b3:' lists them");
	if (operands[1])
		give_up("bind takes one PCI address, but also got '%s'",
			operands[1]);
	if (!find_function(&function, trim(*operands)))
		return EXIT_TROUBLE;
	if (options->stock)
		return move_to_stock(&function) ? EXIT_SUCCESS : EXIT_TROUBLE;
	if (!options->force && would_lose_ethernet(&function))
		return EXIT_TROUBLE;
	return move(&function, ours) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
