// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Reads words, integers and times as people type them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "spelling.h"

#define JOINERS SPACES "-_"

/* A bare "m" is left out, as it may stand for minutes or for milliseconds. */
static const struct time_unit {
	double microseconds;
	const char *symbols[3];
	const char *word;
} time_units[] = {
	{ 1e-3, { "ns", "nsec", "nsecs" }, "nanosecond" },
	{ 1, { "us", "usec", "usecs" }, "microsecond" },
	{ 1e3, { "ms", "msec", "msecs" }, "millisecond" },
	{ 1e6, { "s", "sec", "secs" }, "second" },
	{ 60e6, { "min", "mins" }, "minute" },
	{ 3600e6, { "h", "hr" }, "hour" },
	/* In UTF-8: the micro sign, and the Greek letter that looks like it. */
	{ 1, { "\xc2\xb5s", "\xce\xbcs" }, "microsecond" },
	{},
};

char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(SPACES, end[-1]))
		*--end = '\0';
	return text + strspn(text, SPACES);
}

const char *after_word(const char *text, const char *word)
{
	for (;; text++, word++) {
		text += strspn(text, JOINERS);
		word += strspn(word, JOINERS);
		if (!*word)
			return text;
		if (tolower((unsigned char)*text) !=
		    tolower((unsigned char)*word))
			return NULL;
	}
}

bool is_word(const char *text, const char *word)
{
	const char *rest = after_word(text, word);

	return rest && !*rest;
}

const struct card_name *find_name(const struct card_name *table,
				  const char *text)
{
	for (; table->name; table++)
		if (is_word(text, table->name))
			return table;
	return NULL;
}

bool read_integer(const char *text, __u32 *number)
{
	unsigned long long value;
	char *end;

	text += strspn(text, SPACES);
	text += *text == '+';
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || end[strspn(end, SPACES)] ||
	    value != (__u32)value)
		return false;
	*number = value;
	return true;
}

static bool names_unit(const char *text, const struct time_unit *unit)
{
	const char *rest = after_word(text, unit->word);

	for (size_t i = 0; i < 3 && unit->symbols[i]; i++)
		if (is_word(text, unit->symbols[i]))
			return true;
	return rest && (!*rest || is_word(rest, "s"));
}

bool read_microseconds(const char *text, double bare_unit, double *time)
{
	double scale = 0;
	char *end;

	*time = strtod(text, &end);
	if (!end[strspn(end, SPACES)])
		scale = bare_unit;
	for (const struct time_unit *unit = time_units; unit->word; unit++)
		if (names_unit(end, unit))
			scale = unit->microseconds;
	*time *= scale;
	return end != text && scale;
}
