// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca selftest: reads the operands, and becomes the program of selftest/. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "cli.h"

#define SELFTEST_FILE "mfhca-selftest"

/* Returns the device's name, and leaves @port alone if none is given. */
static const char *parse_device(char **operands, unsigned int *port)
{
	char *device = *operands;
	const char *number;

	while (*++operands)
		device = join_words(device, *operands);
	device = trim(device);
	number = cut_port(device);
	if (!*device)
		give_up("selftest needs a device's name, as in 'mlx4_0' or 'mlx4_0:1'");
	if (number)
		*port = parse_count("a device's port", number, UINT8_MAX);
	return trim(device);
}

int command_selftest(const struct options *options, char **operands)
{
	char path[PATH_MAX + sizeof("/" SELFTEST_FILE)];
	char gid_text[sizeof("-2147483648")], port_text[sizeof("65535")];
	struct installation installation;
	unsigned int port = 0;
	const char *device = *operands ? parse_device(operands, &port) : "";

	if (!find_installation(&installation))
		return EXIT_TROUBLE;
	snprintf(path, sizeof(path), "%s/" SELFTEST_FILE,
		 installation.libraries);
	snprintf(gid_text, sizeof(gid_text), "%d", options->gid_index);
	snprintf(port_text, sizeof(port_text), "%u", port);
	execl(path, SELFTEST_FILE, gid_text, device, port_text, NULL);
	give_up("cannot run %s: %m", path);
}
