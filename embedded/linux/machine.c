// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The log and the counters. */
#include <stdarg.h>
#include <stdio.h>

#include "card/control.h"
#include "machine.h"

struct machine machine;

struct embedded_usage embedded_usage(void)
{
	return (struct embedded_usage){
		.allocations = machine_count(allocations, 0),
		.pages = machine_count(pages, 0),
		.mappings = machine_count(mappings, 0),
		.pins = machine_count(pins, 0),
		.warnings = machine_count(warnings, 0),
		.quarantined_pages = machine_count(quarantined_pages, 0),
	};
}

void warn_slowpath(const char *file, int line, const char *condition)
{
	machine_count(warnings, 1);
	fprintf(stderr, "mfhca: warning at %s:%d: %s\n", file, line, condition);
}

void dev_err(const struct device *dev, const char *format, ...)
{
	char line[CARD_LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "mfhca: %s: %s", dev->name, line);
	/* The program whose verb ran into it cannot see the daemon's output. */
	caller_log(CARD_EXPLAIN, "%.*s", (int)strcspn(line, "\n"), line);
}
