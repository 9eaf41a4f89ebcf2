// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdio.h>

#include "harness.h"

#define LAST_WORD (MFHCA_REG_HCR + sizeof(struct mfhca_hcr) - sizeof(__be32))

struct spy spy;

/* What is to become of the command in a slot. */
static struct fate {
	u8 status;
	bool held;
	u8 true_status;
	u64 out_value;
} fates[MFHCA_CMD_SLOTS], polled;

static struct mfhca_hcr hcr;

typeof(fabric_read32) __real_fabric_read32, __wrap_fabric_read32;
typeof(fabric_write32) __real_fabric_write32, __wrap_fabric_write32;
typeof(mfhca_cmd_complete) __real_mfhca_cmd_complete, __wrap_mfhca_cmd_complete;
typeof(caller_log) __wrap_caller_log;

void spy_reset(void)
{
	spy = (struct spy){ .status = MFHCA_STATUS_INTERNAL };
	polled = (struct fate){};
}

void spy_fail(u16 opcode, long nth)
{
	spy.fail_opcode = opcode;
	spy.fail_nth = nth;
}

static void intercept(void)
{
	struct spied_command command = {
		.opcode = MFHCA_GET(&hcr, MFHCA_HCR_OPCODE),
		.token = MFHCA_GET(&hcr, MFHCA_HCR_TOKEN),
		.op_modifier = MFHCA_GET(&hcr, MFHCA_HCR_OP_MODIFIER),
		.event = MFHCA_GET(&hcr, MFHCA_HCR_EVENT),
		.modifier = MFHCA_GET(&hcr, MFHCA_HCR_IN_MODIFIER),
		.in_param = MFHCA_GET64(&hcr, MFHCA_HCR_IN_PARAM),
	};
	struct fate *fate = command.event ?
				    &fates[command.token % MFHCA_CMD_SLOTS] :
				    &polled;
	bool fails = spy.fail_nth &&
		     (!spy.fail_opcode || spy.fail_opcode == command.opcode) &&
		     !--spy.fail_nth;
	bool faked = spy.fake_icm && (command.opcode == MFHCA_CMD_MAP_ICM ||
				      command.opcode == MFHCA_CMD_UNMAP_ICM);

	spy.last = command;
	if (spy.count < SPY_LOG_SIZE)
		spy.log[spy.count] = command;
	spy.count++;

	*fate = (struct fate){
		.status = fails ? spy.status : 0,
		.held = command.opcode == spy.hold_opcode,
	};
	if (fails || faked)
		MFHCA_SET(&hcr, MFHCA_HCR_OPCODE, MFHCA_CMD_NOP);
}

void __wrap_fabric_write32(struct fabric *to, unsigned int card,
			   unsigned int bar, __u64 offset, __u32 value)
{
	if (offset >= MFHCA_REG_HCR && offset <= LAST_WORD) {
		__be32 *word =
			&hcr.words[(offset - MFHCA_REG_HCR) / sizeof(*word)];

		*word = cpu_to_be32(value);
		if (offset == LAST_WORD)
			intercept();
		value = be32_to_cpu(*word);
	}
	__real_fabric_write32(to, card, bar, offset, value);
}

__u32 __wrap_fabric_read32(struct fabric *from, unsigned int card,
			   unsigned int bar, __u64 offset)
{
	u32 value = __real_fabric_read32(from, card, bar, offset);
	struct mfhca_hcr seen = {};
	__be32 *last = &seen.words[ARRAY_SIZE(seen.words) - 1];

	if (offset && offset == spy.taken_register)
		return 1;
	if (bar != MFHCA_BAR_REGS || offset != LAST_WORD)
		return value;
	if (spy.unplugged)
		return U32_MAX;
	*last = cpu_to_be32(value);
	if (polled.status)
		MFHCA_SET(&seen, MFHCA_HCR_STATUS, polled.status);
	if (polled.held)
		MFHCA_SET(&seen, MFHCA_HCR_GO, 1);
	return be32_to_cpu(*last);
}

void __wrap_mfhca_cmd_complete(struct mfhca_dev *device, u16 token, u8 status,
			       u64 out_value)
{
	struct fate *fate = &fates[token % MFHCA_CMD_SLOTS];

	if (!fate->held) {
		__real_mfhca_cmd_complete(device, token, fate->status ?: status,
					  out_value);
		return;
	}
	fate->true_status = status;
	fate->out_value = out_value;
	spy.held++;
}

void __wrap_caller_log(enum card_debug_flag topic, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vsnprintf(spy.said, sizeof(spy.said), format, values);
	va_end(values);
	spy.topic = topic;
}

void spy_release(u16 token)
{
	struct fate *fate = &fates[token % MFHCA_CMD_SLOTS];

	__real_mfhca_cmd_complete(dev, token, fate->true_status,
				  fate->out_value);
}

unsigned int spy_count(u16 opcode)
{
	unsigned int count = 0;

	assert_in_range(spy.count, 0, SPY_LOG_SIZE);
	for (unsigned int i = 0; i < spy.count; i++)
		count += spy.log[i].opcode == opcode;
	return count;
}

unsigned int spy_place(u16 opcode)
{
	unsigned int i = 0;

	assert_true(spy_count(opcode));
	while (spy.log[i].opcode != opcode)
		i++;
	return i;
}

const void *spy_mailbox(void)
{
	return at_bus(spy.last.in_param);
}
