// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <fnmatch.h>

#include "heard.h"

#define LINE_SIZE 1024

bool is_verbose;

static FILE *log_file;

bool is_chip(const char *name)
{
	return !strncmp(getenv("MFHCA_TEST_CARD") ?: "connectx", name,
			strlen(name));
}

void choose_tests(void)
{
	cmocka_set_skip_filter(is_chip("connectx") ? "infinihost_*" :
						     "connectx_*");
}

int open_log(void **state)
{
	const char *path = getenv("MFHCA_TEST_LOG");

	is_verbose = getenv("MFHCA_TEST_VERBOSE");
	log_file = path ? fopen(path, "re") : NULL;
	/* Unbuffered, so that a child's exit does not move the position. */
	return !log_file || setvbuf(log_file, NULL, _IONBF, 0) ||
	       fseek(log_file, 0, SEEK_END);
}

static const char *next_line(void)
{
	static char line[LINE_SIZE];

	clearerr(log_file);
	return fgets(line, sizeof(line), log_file) ?: "";
}

void expect_line(struct end *end, const char *format, ...)
{
	const char *line = next_line();
	char words[LINE_SIZE], pattern[2 * LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	snprintf(pattern, sizeof(pattern), "mfhca: pid %d: *%s\n",
		 end->options.apart ? end->pid : getpid(), words);
	if (fnmatch(pattern, line, 0))
		fail_msg("expected\n%sbut read\n%s", pattern, line);
}

void await_line(void)
{
	double deadline = now_ms() + PATIENCE_MS;
	int first;

	while ((first = getc(log_file)) == EOF) {
		assert_true(now_ms() < deadline);
		clearerr(log_file);
		usleep(1000);
	}
	assert_int_equal(ungetc(first, log_file), first);
}

void expect_among_lines(const char *words)
{
	do {
		await_line();
	} while (!strstr(next_line(), words));
	while (*next_line())
		continue;
}

void expect_no_line(void)
{
	const char *line = next_line();
	char first[LINE_SIZE];

	snprintf(first, sizeof(first), "%s", line);
	while (*next_line())
		continue;
	assert_string_equal(first, "");
}

int tear_down_quietly(void **state)
{
	int result = tear_down(state);

	expect_no_line();
	return result;
}
