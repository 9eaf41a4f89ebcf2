/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The firmware: the part of a card that runs in one process only. It takes
 * commands, sets up what the engine uses, and owns the timers and the EQs. What
 * this folder's headers declare needs its mutex.
 */
#ifndef MFHCA_CARD_FIRMWARE_FIRMWARE_H
#define MFHCA_CARD_FIRMWARE_FIRMWARE_H

#include <pthread.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/setup.h>

#include "eq.h"
#include "timers.h"

#define CARD_LOG_COMMANDS 6
#define CARD_LOG_EQS	  5
#define CARD_EVENT_TYPES  64
/* The service runs so many timers at most, then looks for events again. */
#define CARD_TIMERS_A_TURN 32

/* In place of a status: a lock is busy, so run the command again later. */
#define CARD_AGAIN (-1)

/* How far the bring-up has come. */
enum card_stage {
	CARD_OFF,
	CARD_RUNNING,
	CARD_SIZED,
	CARD_OPEN,
};

/* Where INIT_HCA has put the tables in ICM. */
struct card_layout {
	__u64 qps;
	__u64 extended_qps;
	__u64 alternate_paths;
	__u64 reads;
	__u64 cqs;
	__u64 srqs;
	__u64 eqs;
	__u64 mrs;
	__u64 cmpt;
	__u64 mtt;
	__u64 uar_contexts;
	__u32 uar_context_size;
	__u32 uars;
	__u8 log_cqe_size;
	__u8 log_eqe_size;
};

struct card_firmware {
	pthread_mutex_t mutex;
	const struct card_firmware_image *image;
	__u32 serial; /* the middle of its GUIDs and MACs */
	atomic_bool msix_is_off;
	bool unplugged[CARD_PORTS];
	bool removed[CARD_PORTS]; /* with the whole card */
	bool lacks_carrier[CARD_PORTS];
	struct card_tally tallies[CARD_RULES];
	bool is_owned; /* a driver's own reset keeps this, and the bus's does
			  not */

	/* These are the service's alone, and need no mutex. */
	struct card_timers timers;
	/* The CQs in which one turn has found events. */
	struct card_announcement {
		__s32 order;
		__u32 cq;
	} announcements[CARD_QUEUES + CARD_TIMERS_A_TURN];
	unsigned int announcement_count;

	/* A reset clears all from here on. */
	enum card_stage stage;
	atomic_bool asserts_intx;
	__u32 fired_eqs;
	bool port_is_open[CARD_PORTS];
	bool announced_active[CARD_PORTS];
	bool has_firewall; /* of a secure host */
	unsigned int requests; /* that the driver has yet to answer */
	bool is_described; /* by the driver */
	char description[MFHCA_SMP_DATA_SIZE];

	struct mfhca_hcr hcr;
	bool toggle;
	__u32 half_doorbells[2 * CARD_UARS]; /* for each page of BAR2 */
	/* Commands that wait for a lock, or for room in their EQ. */
	struct card_command waiting[1 << CARD_LOG_COMMANDS];
	unsigned int waiting_count;
	/* Whose locks the service is to take over. */
	_Atomic __u32 stuck_holder;

	__u32 firmware_pages;
	__u32 aux_pages;
	__u32 aux_pages_needed;
	__u64 icm_size;
	__u32 icm_pages;
	bool had_dirty_icm;
	struct mfhca_init_hca profile;
	struct card_layout layout;

	struct card_eq eqs[1 << CARD_LOG_EQS];
	__u8 routes[CARD_EVENT_TYPES]; /* EQ number + 1, or zero */

	unsigned long objects;
	/* One more than the highest index that has ever been used. */
	_Atomic __u32 qps_used;
	_Atomic __u32 cqs_used;
	_Atomic __u32 srqs_used;
	_Atomic __u32 mrs_used;
	_Atomic __u32 icm_used;

	__u32 icm_refcounts[CARD_ICM_PAGES];
};

static inline void note_used(_Atomic __u32 *used, __u32 index)
{
	if (index >= *used)
		*used = index + 1;
}

static inline struct card_cq *live_cq(struct card *card, __u32 number)
{
	struct card_cq *cq = card_cq(card, number);

	return cq->live && cq->number == number ? cq : NULL;
}

static inline struct card_srq *live_srq(struct card *card, __u32 number)
{
	struct card_srq *srq = card_srq(card, number);

	return srq->live && srq->number == number ? srq : NULL;
}

#endif
