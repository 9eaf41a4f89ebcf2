/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reads the file that the test's own `mfhca run --log` writes. */
#ifndef MFHCA_TESTS_EXPLAIN_HEARD_H
#define MFHCA_TESTS_EXPLAIN_HEARD_H

#include "../verbs/fixture/fixture.h"

/* The group's setup. It takes the path from MFHCA_TEST_LOG. */
int open_log(void **state);

/*
 * The next line must be for the end's process, and match the pattern, in which
 * a star stands for anything. It must already be there.
 */
void expect_line(struct end *end, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* For a line that comes by a timer. */
void await_line(void);
void expect_no_line(void);

/* Such a test fails if it leaves a line unread. */
int tear_down_quietly(void **state);
#define HEARD(test) \
	cmocka_unit_test_setup_teardown(test, set_up, tear_down_quietly)

#endif
