// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "console.h"

#define LAST_WORD (sizeof(struct mfhca_hcr) / sizeof(__be32) - 1)

struct fabric *fabric;
void *mailbox, *answer;
bool toggle;

static unsigned long violations_seen;

void power_on(__u16 pci_device)
{
	fabric = fabric_create(
		&(struct fabric_config){ .pci_devices = { pci_device },
					 .cards = 1,
					 .ports = 2,
					 .strict = true });
	assert_non_null(fabric);
	mailbox = fabric_alloc(fabric, PAGE);
	answer = fabric_alloc(fabric, PAGE);
	violations_seen = 0;
	toggle = false;
}

int power_off(void **state)
{
	expect_violations(0);
	fabric_destroy(fabric);
	return 0;
}

void expect_violations(unsigned long count)
{
	violations_seen += count;
	assert_int_equal(fabric_audit(fabric, 0).violations, violations_seen);
}

__u64 bus(const void *memory)
{
	return fabric_bus_address(fabric, memory);
}

static unsigned int issue(struct mfhca_hcr hcr)
{
	toggle = !toggle;
	MFHCA_SET(&hcr, CX_HCR_TOGGLE, toggle);
	MFHCA_SET(&hcr, MFHCA_HCR_GO, 1);
	for (size_t i = 0; i <= LAST_WORD; i++)
		fabric_write32(fabric, 0, MFHCA_BAR_REGS,
			       MFHCA_REG_HCR + i * sizeof(__be32),
			       mfhca_from_be32(hcr.words[i]));
	hcr.words[LAST_WORD] = mfhca_to_be32(
		fabric_read32(fabric, 0, MFHCA_BAR_REGS,
			      MFHCA_REG_HCR + LAST_WORD * sizeof(__be32)));
	assert_false(MFHCA_GET(&hcr, MFHCA_HCR_GO));
	assert_int_equal(MFHCA_GET(&hcr, CX_HCR_TOGGLE), toggle);
	memset(mailbox, 0, PAGE);
	return MFHCA_GET(&hcr, MFHCA_HCR_STATUS);
}

unsigned int run_with(enum mfhca_opcode opcode, __u8 op_modifier, __u64 in,
		      __u32 modifier)
{
	struct mfhca_hcr hcr = {};

	MFHCA_SET64(&hcr, MFHCA_HCR_IN_PARAM, in);
	MFHCA_SET(&hcr, MFHCA_HCR_IN_MODIFIER, modifier);
	MFHCA_SET64(&hcr, MFHCA_HCR_OUT_PARAM, bus(answer));
	MFHCA_SET(&hcr, MFHCA_HCR_OP_MODIFIER, op_modifier);
	MFHCA_SET(&hcr, MFHCA_HCR_OPCODE, opcode);
	return issue(hcr);
}

unsigned int run(enum mfhca_opcode opcode, __u64 in, __u32 modifier)
{
	return run_with(opcode, 0, in, modifier);
}

unsigned int map(enum mfhca_opcode opcode, __u64 page, __u64 address)
{
	*(struct mfhca_map_entry *)mailbox =
		(struct mfhca_map_entry){ mfhca_to_be64(page * PAGE),
					  mfhca_to_be64(address) };
	return run(opcode, bus(mailbox), 1);
}

static void lend(enum mfhca_opcode opcode, unsigned int log_pages)
{
	void *memory = fabric_alloc(fabric, (size_t)PAGE << log_pages);

	assert_int_equal(map(opcode, 0, bus(memory) | log_pages), 0);
}

void start_firmware(__u64 icm_pages)
{
	lend(MFHCA_CMD_MAP_FA, 6);
	assert_int_equal(run(MFHCA_CMD_RUN_FW, 0, 0), 0);
	assert_int_equal(run(MFHCA_CMD_SET_ICM_SIZE, icm_pages * PAGE, 0), 0);
	lend(MFHCA_CMD_MAP_ICM_AUX, 12);
}

void raise_event(void)
{
	struct mfhca_hcr hcr = {};

	MFHCA_SET(&hcr, MFHCA_HCR_OPCODE, MFHCA_CMD_NOP);
	MFHCA_SET(&hcr, MFHCA_HCR_EVENT, 1);
	issue(hcr);
}
