// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "daemon.h"

void complain(const char *format, ...)
{
	char line[PATH_MAX + 200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	/* What it quotes may hold a newline, or a terminal's escape. */
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	fprintf(stderr, "mfhca: %s\n", line);
}
