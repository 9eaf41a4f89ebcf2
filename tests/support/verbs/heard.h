/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reads the file that the test's own `mfhca run --log` writes. */
#ifndef MFHCA_TESTS_EXPLAIN_HEARD_H
#define MFHCA_TESTS_EXPLAIN_HEARD_H

#include <stdio.h>

#include "fixture.h"

/* Each use has a buffer of its own. */
#define text(...)                                                    \
	({                                                           \
		static char formatted[512];                          \
		snprintf(formatted, sizeof(formatted), __VA_ARGS__); \
		formatted;                                           \
	})

/* Whether the first card is of that chip. */
bool is_chip(const char *name);

/*
 * The group's setup. It takes the path from MFHCA_TEST_LOG, and learns from
 * MFHCA_TEST_VERBOSE whether the run has --verbose.
 */
int open_log(void **state);

/*
 * The next line must be for the end's process, and match the pattern, in which
 * a star stands for anything. It must already be there.
 */
void expect_line(struct end *end, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Without --verbose, there must be no line instead. */
#define expect_remark(...) \
	(is_verbose ? expect_line(__VA_ARGS__) : expect_no_line())
extern bool is_verbose;
/* Waits for a line with these words, and drops the others that have come. */
void expect_among_lines(const char *words);
/* For a line that comes by a timer. */
void await_line(void);
void expect_no_line(void);

/* A verb that returns an errno, or else NULL, and the line that it draws. */
#define REFUSED(result, err, ...)              \
	do {                                   \
		assert_int_equal(result, err); \
		expect_line(a, __VA_ARGS__);   \
	} while (0)
#define NOT_MADE(object, err, ...)           \
	do {                                 \
		assert_refused(object, err); \
		expect_line(a, __VA_ARGS__); \
	} while (0)

/* Such a test fails if it leaves a line unread. */
int tear_down_quietly(void **state);
#define HEARD(test) \
	cmocka_unit_test_setup_teardown(test, set_up, tear_down_quietly)
/* Tests whose names start with "connectx" or "infinihost" run only there. */
void choose_tests(void);
#define RUN_HEARD(tests) \
	(choose_tests(), cmocka_run_group_tests(tests, open_log, NULL))

#endif
