// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a strict card says of a driver that breaks the hardware's rules. */
#include <stdarg.h>
#include <stdio.h>

#include "card/engine/state.h"
#include "violation.h"

static __attribute__((format(printf, 3, 0))) void report(struct card *card,
							 bool counts,
							 const char *format,
							 va_list arguments)
{
	char message[200];
	int used;

	if (!card->strict)
		return;
	if (counts)
		atomic_fetch_add(&card->state->violations, 1);
	used = snprintf(message, sizeof(message), "card %u: %s: ", card->index,
			counts ? "violation" : "warning");
	vsnprintf(message + used, sizeof(message) - used, format, arguments);
	card->host->report(card->host, message);
}

void card_violation(struct card *card, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(card, true, format, arguments);
	va_end(arguments);
}

void card_violation_unless(struct card *card, unsigned int excuses,
			   const char *format, ...)
{
	const unsigned int excused = card->host->excuses & excuses;
	va_list arguments;

	if (excused & ~CARD_LINUX_HABIT)
		return;
	va_start(arguments, format);
	report(card, !excused, format, arguments);
	va_end(arguments);
}
