/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The firmware: the part of a card that runs in one process only. It takes
 * commands, sets up what the engine uses, and owns the timers and the EQs.
 */
#ifndef MFHCA_CARD_FIRMWARE_H
#define MFHCA_CARD_FIRMWARE_H

#include <pthread.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/setup.h>

#include "memory.h"

#define CARD_LOG_COMMANDS 6
#define CARD_LOG_EQS	  5
#define CARD_EVENT_TYPES  64

/* In place of a status: a lock is busy, so run the command again later. */
#define CARD_AGAIN (-1)

/* How far the bring-up has come. */
enum card_stage {
	CARD_OFF,
	CARD_RUNNING,
	CARD_SIZED,
	CARD_OPEN,
};

struct card_eq {
	bool live;
	bool armed;
	bool marks_laps; /* in the owner bit, instead of clearing it */
	__u8 vector;
	__u32 uar; /* of its doorbell */
	__u32 index_mask; /* the bits of its index that the host reports */
	__u32 producer;
	__u32 consumer;
	struct card_ring ring;
	struct card_holds holds;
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
	__u64 regions;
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
	atomic_bool msix_is_off;
	bool unplugged[CARD_PORTS];
	struct card_tally tallies[CARD_RULES];

	/* A reset clears all from here on. */
	enum card_stage stage;
	atomic_bool asserts_intx;
	__u32 fired_eqs;
	bool port_is_open[CARD_PORTS];
	bool announced_active[CARD_PORTS];
	bool is_described; /* by the driver */
	char description[MFHCA_SMP_DATA_SIZE];

	struct mfhca_hcr hcr;
	bool toggle;
	__u32 half_doorbells[2 * CARD_UARS]; /* for each page of BAR2 */
	/* Commands that wait for a lock, or for room in their EQ. */
	struct card_command waiting[1 << CARD_LOG_COMMANDS];
	unsigned int waiting_count;
	_Atomic __u32
		stuck_holder; /* whose locks the service is to take over */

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
	_Atomic __u32 regions_used;
	_Atomic __u32 icm_used;

	/* What the service has not finished with. It needs no mutex. */
	struct card_set watched_qps;
	struct card_set watched_cqs;
	struct card_set watched_srqs;
	/* The CQs in which one turn of the service has found events. */
	struct card_announcement {
		__s32 order;
		__u32 cq;
	} announcements[CARD_QUEUES];
	unsigned int announcement_count;

	__u32 icm_holders[CARD_ICM_PAGES];
};

static inline void note_used(_Atomic __u32 *used, __u32 index)
{
	if (index >= *used)
		*used = index + 1;
}

/* All that follows needs the firmware's mutex. */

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

/* firmware.c */
void firmware_reset(struct card *card);

/* command.c. Returns true if commands still wait. */
bool command_retry(struct card *card);

/* command_watch.c */
void command_apply_faults(struct card *card, struct card_command *command);
void command_trace(struct card *card, const struct card_command *command);

/* icm.c */
#define CARD_FIRMWARE_PAGES 64
void *icm_require(struct card *card, __u64 address, __u32 length,
		  const char *what);
bool icm_hold(struct card *card, struct card_holds *holds, __u64 address,
	      __u32 length, const char *what);
void icm_release(struct card *card, struct card_holds *holds);
void icm_count_holders(struct card *card, __u64 address, __u64 length,
		       int change);
void ring_count_holders(struct card *card, const struct card_ring *ring,
			int change);

/* eq.c. Those that return a bool return false while the EQ is full. */
bool eq_push(struct card *card, unsigned int route, struct mfhca_eqe *eqe);
bool eq_send_qp_events(struct card *card, struct card_qp *qp);
bool eq_send_cq_events(struct card *card, struct card_cq *cq);
bool eq_send_srq_events(struct card *card, struct card_srq *srq);
void eq_open(struct card *card, struct card_eq *eq);
void eq_close(struct card *card, struct card_eq *eq);
struct card_eq *eq_for_doorbell(struct card *card, __u32 number, __u32 uar);
void eq_set_consumer(struct card_eq *eq, __u32 index);
void eq_arm(struct card *card, struct card_eq *eq);
int eq_map(struct card *card, struct card_command *command);

/* region.c */
int region_open(struct card *card, struct card_region *region,
		const struct card_region *fields);
int region_close(struct card *card, struct card_region *region);
bool ring_map(struct card *card, struct card_ring *ring, __u64 mtt,
	      unsigned int page_shift, __u32 start);
bool ring_place(struct card *card, struct card_ring *ring, __u32 pd, __u32 key,
		__u64 address, unsigned int access);
bool ring_fits(const struct card *card, const struct card_ring *ring);

/* lifecycle.c */
bool qp_claim(struct card *card, struct card_qp *qp);
void qp_release(struct card_qp *qp);
void qp_free_staging(struct card *card, struct card_qp *qp);
void qp_open(struct card *card, struct card_qp *qp, __u32 client);
void qp_drain(struct card *card, struct card_qp *qp, bool announce);
bool qp_close(struct card *card, struct card_qp *qp);
void cq_open(struct card *card, struct card_cq *cq);
int cq_close(struct card *card, struct card_cq *cq);
int cq_resize(struct card *card, struct card_cq *cq,
	      const struct card_ring *ring);
void srq_open(struct card *card, struct card_srq *srq);
int srq_close(struct card *card, struct card_srq *srq);

/* takeover.c. For a command on an object of @owner that has not got a lock. */
int await_holder(struct card *card, __u32 owner);

/* group.c */
int group_hash(struct card *card, struct card_command *command);
int group_read(struct card *card, struct card_command *command);
int group_write(struct card *card, struct card_command *command);

/* counters.c */
struct card_traffic counters_of_port(struct card *card,
				     const struct card_port *port,
				     bool with_mads);
void counters_add_qp(struct card_traffic *sum, const struct card_qp *qp);

/* switch_agent.c */
void switch_manage(struct card_switch *sw, const struct card_message *message);

/* port.c */
#define CARD_PORT_WIDTHS 3 /* 1X and 4X */
#define CARD_VL_CAP	 1 /* one data lane */
#define CARD_MTU_2048	 4
#define CARD_MTU_4096	 5
#define CARD_SDR	 1
#define CARD_DDR	 2
#define CARD_QDR	 4
#define CARD_VENDOR_OUI	 0x0002c9
void port_init_card(struct card *card);
void port_init_switch(struct card_switch *sw);
struct card_port *port_find(struct card *card, __u32 number);
void port_set_mtu(struct card_port *port, __u8 mtu);
void port_close_all(struct card *card);
bool port_announce(struct card *card);
int port_open(struct card *card, struct card_command *command);
int port_close(struct card *card, struct card_command *command);
int port_manage(struct card *card, struct card_command *command);

#endif
