/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Words and times as people type them, for fault rules and for options. */
#ifndef MFHCA_CARD_DIAG_SPELLING_H
#define MFHCA_CARD_DIAG_SPELLING_H

#include <stdbool.h>

#include "names.h"

#define SPACES " \t\r\n"

/* Cuts the spaces off the end of @text, and returns its first other byte. */
char *trim(char *text);

/* The next three ignore letter case, spaces, dashes and underscores. */

/* Returns the rest of @text, or NULL if @text does not start with @word. */
const char *after_word(const char *text, const char *word);
bool is_word(const char *text, const char *word);
/* Returns NULL if the table has no such name. */
const struct card_name *find_name(const struct card_name *table,
				  const char *text);

/* Takes decimal, or hexadecimal after 0x, and nothing else but spaces. */
bool read_integer(const char *text, __u32 *number);

/*
 * Takes a number and a unit from ns to hours. A number alone counts in
 * @bare_unit microseconds, and is refused if that is zero.
 */
bool read_microseconds(const char *text, double bare_unit, double *time);

#endif
