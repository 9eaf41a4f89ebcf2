// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Dynamic debug, whose reader is the process that a thread serves. */
#include <rdma/ib_verbs.h>
#include <stdarg.h>
#include <stdio.h>

#include "card/control.h"

__attribute__((format(printf, 2, 0))) static void tell(
	enum card_debug_flag topic, const char *format, va_list values)
{
	char line[256];

	vsnprintf(line, sizeof(line), format, values);
	caller_log(topic, "%.*s", (int)strcspn(line, "\n"), line);
}

void dev_dbg(const struct device *dev, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	tell(CARD_VERBOSE, format, values);
	va_end(values);
}

void ibdev_dbg(const struct ib_device *device, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	tell(CARD_EXPLAIN, format, values);
	va_end(values);
}
