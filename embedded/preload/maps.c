// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checks a range for registration, without touching a page of it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "preload.h"

unsigned int range_protection(unsigned long start, unsigned long length)
{
	unsigned int protection = PROT_READ | PROT_WRITE;
	unsigned long end = start + length;
	FILE *maps = fopen("/proc/thread-self/maps", "re");
	char *line = NULL;
	size_t room = 0;

	/* A fault then shows at the first use instead. */
	if (!maps)
		return protection;

	/* The lines are in order, and start "from-to rw". */
	while (start < end && getline(&line, &room, maps) > 0) {
		char *rest;
		unsigned long from = strtoul(line, &rest, 16);
		unsigned long to = strtoul(rest + 1, &rest, 16);

		if (to <= start)
			continue;
		if (from > start)
			break;
		if (rest[1] != 'r')
			protection &= ~PROT_READ;
		if (rest[2] != 'w')
			protection &= ~PROT_WRITE;
		start = to;
	}
	free(line);
	fclose(maps);
	return start < end ? 0 : protection;
}
