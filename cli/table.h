/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A JSON array of objects, as a table to read. */
#ifndef MFHCA_CLI_TABLE_H
#define MFHCA_CLI_TABLE_H

#include <jansson.h>

#define TABLE_COLUMNS 20

struct column {
	const char *heading; /* NULL after the last */
	const char *key;
	enum {
		PLAIN,
		HEX,
		BYTES
	} style; /* of a number */
};

/* Leaves out a table with no rows, and a column that the first row lacks. */
void print_table(const json_t *rows, const struct column *columns);

#endif
