/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What one chip's firmware adds to the part that all of them share. */
#ifndef MFHCA_CARD_FIRMWARE_IMAGE_H
#define MFHCA_CARD_FIRMWARE_IMAGE_H

#include <mfhca/hw/context.h>
#include <mfhca/hw/ih_setup.h>

#include "firmware.h"

#define CARD_LOG_WQES	  14
#define CARD_LOG_WQE_UNIT 4
/* This keeps a WQE's segments within CARD_MAX_PIECES. */
#define CARD_MAX_WQE_SHIFT  10
#define CARD_LOG_ENTRY_SIZE 5 /* of a short EQE or CQE */
#define CARD_LOG_MCGS	    13

/* Bytes of ICM for an SRQ, and for each lesser context that a queue has. */
#define CARD_CONTEXT_SIZE 0x40

#define CARD_REG_ERROR_BUFFER 0x1f000
#define CARD_ERROR_WORDS      16

#define CARD_INTA_PIN	   7
#define CARD_REG_CLEAR_INT TAVOR_REG_CLEAR_INT /* the others report it */

/* Fields that a transition must set and that no option bit names. */
#define CARD_TAKES_CONNECTION (1U << 30)
#define CARD_TAKES_SEND_PSN   (1U << 31)

/* In place of a mailbox's size: an MCG entry's, which INIT_HCA sets. */
#define CARD_MCG_SIZE 0xffff

struct card_handler {
	__u16 opcode;
	__u16 op_modifiers; /* a bit for each that it takes, or zero for all */
	enum card_stage earliest;
	enum card_stage latest;
	int (*run)(struct card *card, struct card_command *command);
	__u16 in_size;
	__u16 out_size;
};

#define WHEN(first, last) .earliest = CARD_##first, .latest = CARD_##last
#define WHEN_OPEN	  WHEN(OPEN, OPEN)
#define WITH(op_modifier) .op_modifiers = 1 << (op_modifier)
#define IN(name)	  .in_size = sizeof(struct name)
#define OUT(name)	  .out_size = sizeof(struct name)
#define COMMAND(name, function, ...)                                     \
	{                                                                \
		.opcode = MFHCA_CMD_##name, .run = function, __VA_ARGS__ \
	}
#define SRQ_COMMANDS(context)                                           \
	COMMAND(SW2HW_SRQ, sw2hw_srq, WHEN_OPEN, IN(context)),          \
		COMMAND(HW2SW_SRQ, hw2sw_srq, WHEN_OPEN, OUT(context)), \
		COMMAND(QUERY_SRQ, query_srq, WHEN_OPEN, OUT(context))

/*
 * How a chip lays out what the generations do not share. Those that return an
 * int return a status. They may take references to ICM, which the caller drops
 * on failure.
 */
struct card_contexts {
	int (*read_mpt)(struct card *card, const struct mfhca_mpt *mpt,
			struct card_mr *fields);
	int (*read_eq)(struct card *card, const struct mfhca_eqc *context,
		       struct card_eq *eq);
	int (*read_cq)(struct card *card, const struct mfhca_cqc *context,
		       struct card_cq *cq);
	/* Takes a new ring's place from a resize. */
	void (*merge_cq)(struct mfhca_cqc *to, const struct mfhca_cqc *from);
	bool (*place_cq)(struct card *card, const struct mfhca_cqc *context,
			 struct card_ring *ring);
	int (*read_srq)(struct card *card, const void *context,
			struct card_srq *srq);
	void (*write_srq_limit)(void *context, __u16 limit);
	__u8 srq_size;

	/* What RST2INIT fixes for the QP's life. */
	int (*read_qp)(struct card *card, const struct mfhca_qpc *context,
		       struct card_qp *qp, struct card_qp_config *config);
	/* What transitions can change. */
	void (*merge_qp)(struct mfhca_qpc *to, const struct mfhca_qpc *from,
			 __u32 options);
	void (*read_attributes)(const struct mfhca_qpc *context,
				struct card_qp_config *config);
	/* If set, checks a path beyond INIT against the kind of its port. */
	bool (*suits_port)(const struct mfhca_qpc *context,
			   const struct card_qp_config *config,
			   const struct card_port *port);
	/* Makes the alternate path the primary one. */
	void (*move_path)(struct mfhca_qpc *context);
};

/* A table that INIT_HCA places in ICM, under its name in the resource dump. */
struct card_icm_table {
	const char *name;
	unsigned int base_word; /* in the mailbox */
};

#define WORD_NUMBER(mailbox, offset) ((offset) / sizeof(__be32))
#define ICM_TABLE(name, field)          \
	{                               \
		name, WORD_NUMBER field \
	}

struct card_firmware_image {
	const struct card_chip *chip;
	const struct card_contexts *contexts;
	/* Searched in order, before the shared one. Each ends with zeros. */
	const struct card_handler *handlers[3];
	/* If it has ICM; ends with zeros. */
	const struct card_icm_table *icm_tables;

	char board[MFHCA_BOARD_ID_SIZE];
	/* The chip's last firmware release; the stock driver warns of older. */
	__u16 major, minor, subminor;
	__u8 log_qps;
	__u8 log_cqes; /* in one CQ */
	__u8 mtu; /* as PortInfo codes these two */
	__u8 speed;
	bool has_ethernet;
	bool toggles_commands;
	/* Linux's driver leaves ICM dirty, and maps some past its end. */
	bool tolerates_icm;

	/* Returns false if BAR0 has no such register. */
	bool (*write)(struct card *card, __u64 offset, __u32 value);
	/* All that follow are optional. */
	__u32 (*read)(struct card *card, __u64 offset);
	/* These take an offset in BAR2. */
	bool (*has_one_word)(__u64 offset);
	bool (*is_eq_doorbell)(__u64 offset);
	void (*ring_eq)(struct card *card, __u32 uar, unsigned int offset,
			__u64 value);
};

extern const struct card_firmware_image card_arbel_firmware,
	card_connectx_firmware, card_tavor_firmware;

static inline const struct card_contexts *contexts(const struct card *card)
{
	return card->firmware->image->contexts;
}

/* Tavor's driver gives bus addresses in card memory, which serves as ICM. */
static inline __u64 icm_address(const struct card *card, __u64 address)
{
	return address - card->memory.bus;
}

#define TABLE_BASE(card, in, field)                           \
	icm_address(card, mfhca_load64(MFHCA_AT(in, field)) & \
				  ~MFHCA_INIT_BASE_LOW_BITS)

static inline bool work_ring_is_valid(const struct card_ring *ring,
				      __u8 least_shift)
{
	return ring->log_size <= CARD_LOG_WQES &&
	       ring->log_stride >= least_shift &&
	       ring->log_stride <= CARD_MAX_WQE_SHIFT;
}

#endif
