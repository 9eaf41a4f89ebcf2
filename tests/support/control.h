/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Runs the command from a test. Needs cmocka, and MFHCA_COMMAND. */
#ifndef MFHCA_TESTS_SUPPORT_CONTROL_H
#define MFHCA_TESTS_SUPPORT_CONTROL_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline __attribute__((format(printf, 1, 2))) void mfhca(
	const char *format, ...)
{
	char command[1000] = "'" MFHCA_COMMAND "' >/dev/null ";
	size_t used = strlen(command);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command + used, sizeof(command) - used, format, arguments);
	va_end(arguments);
	/* NOLINTNEXTLINE(cert-env33-c) */
	assert_int_equal(system(command), 0);
}

#endif
