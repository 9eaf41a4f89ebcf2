/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The verbs that a fault rule can fail, and the errnos that it can give. */
#ifndef MFHCA_CARD_DIAG_RULE_VERBS_H
#define MFHCA_CARD_DIAG_RULE_VERBS_H

#include <linux/types.h>
#include <stdbool.h>

enum verb_trait {
	VERB_ON_QP = 1 << 0,
	VERB_ON_DATA_PATH = 1 << 1,
};

/* A verb is a number from 1. Zero means that @text names none. */
unsigned int verb_find(const char *text);
/* Gives "unknown" for a number that is no verb's. */
const char *verb_name(unsigned int verb);
bool verb_has(unsigned int verb, enum verb_trait trait);
/* Whether libibverbs or librdmacm settles that call's result by itself. */
bool verb_is_out_of_reach(const char *text);

/* Takes ENOMEM, nomem, 12, -12 and "Cannot allocate memory". Zero for none. */
int errno_find(const char *text);

#endif
