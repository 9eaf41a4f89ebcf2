/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reports of a driver that breaks the hardware's rules. */
#ifndef MFHCA_CARD_DIAG_VIOLATION_H
#define MFHCA_CARD_DIAG_VIOLATION_H

#include "card/card.h"

void card_violation(struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
void card_violation_unless(struct card *card, unsigned int excuses,
			   const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));

#endif
