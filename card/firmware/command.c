// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The command register, and the dispatch of commands to their handlers. */
#include <string.h>

#include <mfhca/hw/mad_ifc.h>

#include "card/diag/instrument_command.h"
#include "card/diag/violation.h"
#include "card/engine/bus.h"
#include "card/variant.h"
#include "command.h"
#include "handlers.h"
#include "reset.h"

static const struct card_handler *search(const struct card_handler *handler,
					 const struct card_command *command)
{
	for (; handler && handler->run; handler++)
		if (handler->opcode == command->opcode &&
		    (!handler->op_modifiers ||
		     handler->op_modifiers >> command->op_modifier & 1))
			return handler;
	return NULL;
}

static const struct card_handler *find_handler(
	const struct card_firmware_image *image,
	const struct card_command *command)
{
	const struct card_handler *handler = NULL;

	for (size_t i = 0; !handler && i < ARRAY_SIZE(image->handlers); i++)
		handler = search(image->handlers[i], command);
	return handler ?: search(shared_handlers, command);
}

static __u16 mailbox_size(const struct card *card, __u16 size)
{
	return size == CARD_MCG_SIZE ? card->state->mcg_size : size;
}

static bool writes_output(const struct card_command *command)
{
	switch (command->opcode) {
	case MFHCA_CMD_HW2SW_MPT:
	case MFHCA_CMD_HW2SW_EQ:
	case MFHCA_CMD_HW2SW_CQ:
	case MFHCA_CMD_HW2SW_SRQ:
	case MFHCA_CMD_2RST_QP:
		return !(command->op_modifier & MFHCA_OPMOD_NO_OUTPUT);
	default:
		return true;
	}
}

/* All that the driver sends, which may be more than the handler's @size. */
static __u64 size_sent(const struct card_command *command, __u64 size)
{
	if (command->opcode == MFHCA_CMD_MAP_ICM ||
	    command->opcode == MFHCA_CMD_MAP_ICM_AUX ||
	    command->opcode == MFHCA_CMD_MAP_FA)
		size = (__u64)command->in_modifier *
		       sizeof(struct mfhca_map_entry);
	if (command->opcode == MFHCA_CMD_MAD_IFC &&
	    command->op_modifier & MFHCA_MAD_IFC_HAS_ORIGIN)
		size += sizeof(struct mfhca_mad_origin);
	return size;
}

/* Later firmware has fields where a driver knows of none. */
static bool has_stray_bytes(struct card *card,
			    const struct card_command *command, __u64 size)
{
	const __u8 *mailbox =
		bus_readable(card, command->in_param, MFHCA_MAILBOX_SIZE);

	for (; mailbox && size < MFHCA_MAILBOX_SIZE; size++) {
		if (!mailbox[size])
			continue;
		card_violation(card, "command %#x has a stray byte at %#llx",
			       command->opcode, size);
		return true;
	}
	return false;
}

static void log_command(struct card *card, const struct card_command *command,
			__u64 size)
{
	const void *mailbox;

	mailbox = size <= MFHCA_MAILBOX_SIZE ?
			  bus_readable(card, command->in_param, size) :
			  NULL;
	card->host->log_command(card->host, command, mailbox,
				mailbox ? size : 0);
}

static int execute(struct card *card, struct card_command *command)
{
	const struct card_handler *handler =
		find_handler(card->firmware->image, command);
	enum card_stage stage = card->firmware->stage;
	__u64 in[MFHCA_MAILBOX_SIZE / sizeof(__u64)];
	__u64 out[MFHCA_MAILBOX_SIZE / sizeof(__u64)];
	const void *in_mailbox;
	void *out_mailbox;
	__u16 in_size, out_size;
	int status;

	if (!handler) {
		card_violation(card, "command %#x with modifier %u is unknown",
			       command->opcode, command->op_modifier);
		return MFHCA_STATUS_BAD_OPCODE;
	}
	if (stage < handler->earliest || stage > handler->latest) {
		card_violation(card,
			       "command %#x came at stage %d of the bring-up",
			       command->opcode, stage);
		return MFHCA_STATUS_BAD_SYS_STATE;
	}

	in_size = mailbox_size(card, handler->in_size);
	out_size = writes_output(command) ?
			   mailbox_size(card, handler->out_size) :
			   0;
	in_mailbox = bus_readable(card, command->in_param, in_size);
	out_mailbox = bus_writable(card, command->out_param, out_size);
	if ((in_size && !in_mailbox) || (out_size && !out_mailbox)) {
		card_violation(card, "command %#x has a mailbox outside memory",
			       command->opcode);
		return MFHCA_STATUS_INTERNAL;
	}

	if (in_size && card_is(card, CARD_WHOLE_MAILBOXES) &&
	    has_stray_bytes(card, command, size_sent(command, in_size)))
		return MFHCA_STATUS_BAD_PARAM;

	if (in_size)
		memcpy(in, in_mailbox, in_size);
	memset(out, 0, mailbox_size(card, handler->out_size));
	command->in = in;
	command->out = out;
	status = handler->run(card, command);
	command->status = status;
	if (card->host->log_command && status != CARD_AGAIN)
		log_command(card, command, size_sent(command, in_size));
	command->in = NULL;
	command->out = NULL;
	if (status == MFHCA_STATUS_OK && out_size)
		memcpy(out_mailbox, out, out_size);
	return status;
}

static bool announce(struct card *card, const struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;
	struct mfhca_eqe eqe = {};

	if (!command->wants_event) {
		MFHCA_SET64(&firmware->hcr, MFHCA_HCR_OUT_PARAM,
			    command->out_param);
		MFHCA_SET(&firmware->hcr, MFHCA_HCR_STATUS, command->status);
		MFHCA_SET(&firmware->hcr, MFHCA_HCR_GO, 0);
		return true;
	}
	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, MFHCA_EVENT_COMMAND);
	MFHCA_SET(&eqe, MFHCA_EQE_TOKEN, command->token);
	MFHCA_SET(&eqe, MFHCA_EQE_STATUS, command->status);
	MFHCA_SET64(&eqe, MFHCA_EQE_OUT_PARAM, command->out_param);
	return eq_push(card, firmware->routes[MFHCA_EVENT_COMMAND], &eqe);
}

/* Returns true once the command has run and the driver has been told. */
static bool advance(struct card *card, struct card_command *command)
{
	if (command->status == CARD_AGAIN &&
	    (!command->not_before || card_now() >= command->not_before)) {
		command->status = execute(card, command);
		if (command->status != CARD_AGAIN)
			command_trace(card, command);
	}
	return command->status != CARD_AGAIN && announce(card, command);
}

bool command_retry(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < firmware->waiting_count; i++)
		if (!advance(card, &firmware->waiting[i]))
			firmware->waiting[kept++] = firmware->waiting[i];
	firmware->waiting_count = kept;
	return kept;
}

static void start(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	struct mfhca_hcr *hcr = &firmware->hcr;
	struct card_command command = {
		.in_param = MFHCA_GET64(hcr, MFHCA_HCR_IN_PARAM),
		.out_param = MFHCA_GET64(hcr, MFHCA_HCR_OUT_PARAM),
		.in_modifier = MFHCA_GET(hcr, MFHCA_HCR_IN_MODIFIER),
		.opcode = MFHCA_GET(hcr, MFHCA_HCR_OPCODE),
		.token = MFHCA_GET(hcr, MFHCA_HCR_TOKEN),
		.op_modifier = MFHCA_GET(hcr, MFHCA_HCR_OP_MODIFIER),
		.wants_event = MFHCA_GET(hcr, MFHCA_HCR_EVENT),
		.status = CARD_AGAIN,
		.client = card_caller.client,
	};

	if (firmware->image->toggles_commands &&
	    MFHCA_GET(hcr, CX_HCR_TOGGLE) == firmware->toggle)
		card_violation(card, "command %#x repeats the toggle bit",
			       command.opcode);
	firmware->toggle = MFHCA_GET(hcr, CX_HCR_TOGGLE);
	if (command.wants_event)
		MFHCA_SET(hcr, MFHCA_HCR_GO, 0);
	if (is_instrumented(card))
		command_apply_faults(card, &command);
	if (firmware->waiting_count == ARRAY_SIZE(firmware->waiting)) {
		card_violation(
			card,
			"more commands are outstanding than QUERY_FW allows");
		command.status = MFHCA_STATUS_BUSY;
		announce(card, &command);
	} else if (!advance(card, &command)) {
		firmware->waiting[firmware->waiting_count++] = command;
		card->host->wake(card->host);
	}
}

static __be32 *hcr_word(struct card_firmware *firmware, __u64 offset)
{
	offset -= MFHCA_REG_HCR;
	if (offset >= sizeof(firmware->hcr) || offset % sizeof(__be32))
		return NULL;
	return &firmware->hcr.words[offset / sizeof(__be32)];
}

/* What the chip has no register for reads as zero. */
__u32 card_read(struct card *card, __u64 offset)
{
	const __be32 *word = hcr_word(card->firmware, offset);
	__u32 value = 0;

	pthread_mutex_lock(&card->firmware->mutex);
	if (word)
		value = mfhca_from_be32(*word);
	else if (card->firmware->image->read)
		value = card->firmware->image->read(card, offset);
	pthread_mutex_unlock(&card->firmware->mutex);
	return value;
}

void card_write(struct card *card, __u64 offset, __u32 value)
{
	struct card_firmware *firmware = card->firmware;
	__be32 *word = hcr_word(firmware, offset);

	pthread_mutex_lock(&firmware->mutex);
	if (offset == MFHCA_REG_RESET) {
		/*
		 * Mapped ICM is no fault after a crash, but a driver that
		 * unloads should leave none.
		 */
		if (firmware->icm_pages)
			card_violation_unless(card, CARD_LINUX_HABIT,
					      "reset with %u ICM pages mapped",
					      firmware->icm_pages);
		firmware_reset(card);
	} else if (offset - CARD_REG_CLEAR_INT < MFHCA_CLEAR_INT_SIZE) {
		if (offset == CARD_REG_CLEAR_INT + sizeof(value) &&
		    value & 1U << CARD_INTA_PIN)
			firmware->asserts_intx = false;
	} else if (!word) {
		if (!firmware->image->write(card, offset, value))
			card_violation(card, "there is no register at %#llx",
				       offset);
	} else if (MFHCA_GET(&firmware->hcr, MFHCA_HCR_GO)) {
		card_violation(card,
			       "the command register was written while busy");
	} else {
		*word = mfhca_to_be32(value);
		if (MFHCA_GET(&firmware->hcr, MFHCA_HCR_GO))
			start(card);
	}
	pthread_mutex_unlock(&firmware->mutex);
}
