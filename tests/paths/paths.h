/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the tests of the path hooks share. They run on a fabric of two cards. */
#ifndef MFHCA_TESTS_PATHS_PATHS_H
#define MFHCA_TESTS_PATHS_PATHS_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define ADAPTER	 "/sys/class/infiniband/mfhca1"
#define FUNCTION "/sys/devices/pci6d66:00/6d66:00:02.0"

#endif
