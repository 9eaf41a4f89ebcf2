// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdio.h>
#include <string.h>

#include "table.h"

#define CELL_SIZE 80
#define GAP	  2

static void format_bytes(char *cell, unsigned long long bytes)
{
	static const char *const units[] = { "B",   "KiB", "MiB", "GiB",
					     "TiB", "PiB", "EiB" };
	int unit = 0;

	while (bytes >> 10 * unit >= 1024)
		unit++;
	sprintf(cell, "%.*f %s", !!unit, (double)bytes / (1ULL << 10 * unit),
		units[unit]);
}

static void format_list(char *cell, const json_t *list)
{
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		size_t used = i ? strlen(cell) : 0;

		snprintf(cell + used, CELL_SIZE - used, "%s%s", i ? "," : "",
			 json_string_value(item));
	}
}

/* With no @row, gives the heading. */
static const char *format(char *cell, const json_t *row,
			  const struct column *column)
{
	const json_t *value = json_object_get(row, column->key);

	if (!row)
		return column->heading;
	if (json_is_string(value))
		return json_string_value(value);
	if (json_is_boolean(value))
		return json_is_true(value) ? "yes" : "no";
	if (json_array_size(value))
		format_list(cell, value);
	else if (!json_is_integer(value))
		return "-";
	else if (column->style == BYTES)
		format_bytes(cell, json_integer_value(value));
	else
		sprintf(cell, column->style == HEX ? "%#llx" : "%lld",
			json_integer_value(value));
	return cell;
}

static int width_of(const json_t *rows, const struct column *column)
{
	size_t width = strlen(column->heading), i;
	char cell[CELL_SIZE];
	json_t *row;

	if (!json_object_get(json_array_get(rows, 0), column->key))
		return 0;
	json_array_foreach(rows, i, row) {
		size_t length = strlen(format(cell, row, column));

		width = length > width ? length : width;
	}
	return width;
}

static void print_row(const json_t *row, const struct column *columns,
		      const int *widths)
{
	char cell[CELL_SIZE];
	int padding = 0;

	for (int i = 0; columns[i].heading; i++) {
		const char *text = format(cell, row, &columns[i]);

		if (!widths[i])
			continue;
		printf("%*s%s", padding + GAP, "", text);
		padding = widths[i] - strlen(text);
	}
	putchar('\n');
}

void print_table(const json_t *rows, const struct column *columns)
{
	int widths[TABLE_COLUMNS] = {};
	json_t *row;
	size_t i;

	if (!json_array_size(rows))
		return;
	for (i = 0; columns[i].heading; i++)
		widths[i] = width_of(rows, &columns[i]);
	print_row(NULL, columns, widths);
	json_array_foreach(rows, i, row)
		print_row(row, columns, widths);
	putchar('\n');
}
