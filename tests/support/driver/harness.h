/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The driver on a strict card, whose free memory is poisoned. */
#ifndef MFHCA_TESTS_DRIVER_HARNESS_H
#define MFHCA_TESTS_DRIVER_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linux/delay.h>
#include <linux/jiffies.h>

#include "embedded.h"
#include "fabric/fabric.h"
#include "verbs/verbs.h"

#include "chips.h"
#include "faults.h"
#include "spy.h"

extern const struct test_chip *chip;
extern struct fabric *fabric;
extern struct mfhca_dev *dev;
extern struct mfhca_profile profile; /* for the next probe */

/* Starts with a device, and with a process on it. */
#define DEVICE_TEST(name) \
	cmocka_unit_test_setup_teardown(name, set_up_device, tear_down)
/* Starts with a card of @variants, such as "pro+fdr", and no driver on it. */
#define VARIANT_TEST(name, variants)                                     \
	{                                                                \
#name " on " variants, name, set_up_variants, tear_down, \
			variants                                         \
	}

int set_up_fabric(void **state);
int set_up_variants(void **state);
/* A fabric whose ports are Ethernet, and a profile that takes them. */
int set_up_ethernet(void **state);
int set_up_device(void **state);
/* Removes the device, and asserts that nothing is left and no rule broken. */
int tear_down(void **state);

int probe(void);
void remove_device(void);
/* Probes, and opens a process on the device. */
void start_device(void);
void remove_process_and_device(void);
/* Starts again with tables that fill quickly, unless MFHCA_TEST_FULL is set. */
void restart_small(void);
/* Also lets tear_down() accept what a failed card still holds. */
void assert_device_failed(void **state);

/* All that a failed or undone operation must leave as it was. */
struct footprint {
	long allocations, pages, mappings, pins;
	long mapped_pages, card_objects, numbers, mtt_segments;
};

struct footprint footprint(void);
#define assert_footprint(expected) check_footprint(expected, __FILE__, __LINE__)
void check_footprint(struct footprint expected, const char *file, int line);

/* Asserts that there were that many more, and forgives them. */
void assert_warnings(long count);

/* Memory as the card sees it. */
void *at_bus(u64 bus);
/* An entry of a run of translations, as the card reads it. */
u64 translation(const struct mfhca_mtt *mtt, u32 i);
u64 bus_address_in(struct ib_mr *mr, u64 iova);
/* The start of 32 MiB of ICM that nothing else maps. */
u64 spare_icm(void);

/* Below @bound. MFHCA_SEED in the environment picks another sequence. */
u32 pick(u32 bound);

/* Asserts that another thread makes @condition true. */
#define assert_soon(condition)                                               \
	do {                                                                 \
		for (int tries = 0; !(condition) && tries < 100000; tries++) \
			usleep_range(100, 100);                              \
		assert_true(condition);                                      \
	} while (0)

#endif
