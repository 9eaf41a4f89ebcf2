/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Plays an input on a scene. The card runs in one thread and on a clock of its
 * own, in private mappings of the scene's file, so each input starts afresh.
 */
#ifndef MFHCA_TESTS_FUZZ_STAGE_H
#define MFHCA_TESTS_FUZZ_STAGE_H

#include "card/firmware/firmware.h"
#include "scene.h"

/* The low bits of a variant are a scene's number. These are the first ones. */
#define INFINIBAND_GUESTS 3
#define GUESTS		  4
#define SCENES		  7

extern struct stage {
	const struct scene *scene;
	struct card *card;
	char *ram;
	/* Violations and explanations, of which valid work causes none. */
	unsigned int complaints;
	/* Until this is set, the card must stay out of the stranger's pages. */
	bool privileged;
} stage;

/* Makes the first so many scenes. */
void stage_set_up(unsigned int count);
void stage_begin(uint8_t variant);
/* Asserts that the driver can still take back every object. */
void stage_end(void);

static inline void *stage_at(__u64 bus)
{
	return stage.ram + (bus - stage.scene->ram);
}

/* Where stage_command() has the card write its answer. */
void *stage_outbox(void);
/* Returns whether the command succeeded. */
bool stage_command(struct command_step step, struct bytes mailbox);
/* A step that lets time pass: 2 to the power of its byte, in nanoseconds. */
bool stage_wait(struct bytes bytes);

#endif
