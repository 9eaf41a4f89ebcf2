// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Every opcode and syndrome of a CQE, by the numbers that the chip uses. */
#include "common.h"

/* Bits that mean nothing in a given CQE are set, so that a leak would show. */
static struct ih_cqe make_cqe(__u8 opcode, __u8 direction)
{
	struct ih_cqe cqe;

	memset(&cqe, 0xff, sizeof(cqe));
	cqe.opcode = opcode;
	cqe.direction = direction;
	cqe.source_qpn = mfhca_to_be32(0xff123456);
	cqe.path = mfhca_to_be16(0x9f25);
	cqe.source_lid = mfhca_to_be16(0xbeef);
	cqe.immediate = mfhca_to_be32(0x00071122);
	cqe.length = mfhca_to_be32(1000);
	return cqe;
}

static void assert_completion(struct ibv_wc got, struct ibv_wc want)
{
	assert_memory_equal(&got, &want,
			    offsetof(struct ibv_wc, dlid_path_bits) + 1);
}

static void sends_report_their_opcode_and_atomics_eight_bytes(void **state)
{
	static const struct {
		__u8 opcode;
		struct ibv_wc want;
	} cases[] = {
		{ 0x08, { .opcode = IBV_WC_RDMA_WRITE } },
		{ 0x09,
		  { .opcode = IBV_WC_RDMA_WRITE,
		    .wc_flags = IBV_WC_WITH_IMM } },
		{ 0x0a, { .opcode = IBV_WC_SEND } },
		{ 0x0b,
		  { .opcode = IBV_WC_SEND, .wc_flags = IBV_WC_WITH_IMM } },
		{ 0x10, { .opcode = IBV_WC_RDMA_READ, .byte_len = 1000 } },
		{ 0x11, { .opcode = IBV_WC_COMP_SWAP, .byte_len = 8 } },
		{ 0x12, { .opcode = IBV_WC_FETCH_ADD, .byte_len = 8 } },
		{ 0xfd, { .opcode = IBV_WC_SEND } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ih_cqe cqe = make_cqe(cases[i].opcode, 0x80);

		assert_true(ops->identify(&cqe).send);
		assert_false(ops->identify(&cqe).error);
		assert_completion(decode(&cqe), cases[i].want);
	}
}

static void receives_report_the_last_packet_on_any_transport(void **state)
{
	static const __u8 opcodes[] = { 0x02, 0x04, 0x03, 0x05, 0x09, 0x0b };
	static const __u8 transports[] = { 0x00, 0x20, 0x60 };

	for (size_t run = 0; run < 6 * 3 * 2; run++) {
		size_t kind = run % 6;
		struct ih_cqe cqe =
			make_cqe(opcodes[kind] | transports[run / 6 % 3], 0x7f);
		struct ibv_wc want = {
			.opcode = kind < 4 ? IBV_WC_RECV :
					     IBV_WC_RECV_RDMA_WITH_IMM,
			.byte_len = 1000,
			.src_qp = 0x123456,
			.slid = 0xbeef,
			.sl = 9,
			.dlid_path_bits = 0x25,
		};

		if (kind < 2) {
			want.pkey_index = 7;
		} else {
			want.wc_flags = IBV_WC_WITH_IMM;
			want.imm_data = cqe.immediate;
		}
		if (run / 18) {
			cqe.path |= mfhca_to_be16(0x80);
			want.wc_flags |= IBV_WC_GRH;
		}
		assert_false(ops->identify(&cqe).send);
		assert_false(ops->identify(&cqe).error);
		assert_completion(decode(&cqe), want);
	}
}

static struct cx_cqe make_cx_cqe(__u8 kind)
{
	const __u32 words[] = { 0xff123456, 0x81122387,
				0x25abcdef, 0x9fffbeef,
				~0U,	    1000,
				0x4321a5ff, 0xffffff00 | kind };
	struct cx_cqe cqe;

	for (int i = 0; i < 8; i++)
		((__be32 *)&cqe)[i] = mfhca_to_be32(words[i]);
	return cqe;
}

static void connectx_has_more_kinds_of_send(void **state)
{
	static const struct {
		__u8 opcode;
		struct ibv_wc want;
	} cases[] = {
		{ 0x01, { .opcode = IBV_WC_SEND } },
		{ 0x10, { .opcode = IBV_WC_RDMA_READ, .byte_len = 1000 } },
		{ 0x12, { .opcode = IBV_WC_FETCH_ADD, .byte_len = 8 } },
		{ 0x18, { .opcode = IBV_WC_BIND_MW } },
		{ 0x1b, { .opcode = IBV_WC_LOCAL_INV } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cx_cqe cqe = make_cx_cqe(0xe0 | cases[i].opcode);
		struct mfhca_cqe_tag tag = ops->identify(&cqe);

		assert_true(tag.send && !tag.error && !tag.xrc);
		assert_int_equal(tag.qpn, 0x123456);
		assert_int_equal(tag.wqe, 0x4321);
		assert_completion(decode(&cqe), cases[i].want);
		assert_int_equal(ops->timestamp(&cqe), 0x9fffbeefffff);
	}
}

static void connectx_has_receive_opcodes_of_its_own(void **state)
{
	for (__u8 run = 0; run < 8; run++) {
		struct cx_cqe cqe = make_cx_cqe(0xa0 | run % 4);
		struct ibv_wc want = {
			.opcode = run % 4 ? IBV_WC_RECV :
					    IBV_WC_RECV_RDMA_WITH_IMM,
			.wc_flags = (int[]){ IBV_WC_WITH_IMM, 0,
					     IBV_WC_WITH_IMM,
					     IBV_WC_WITH_INV }[run % 4],
			.byte_len = 1000,
			.src_qp = 0xabcdef,
			.slid = 0xbeef,
			.sl = 9,
			.dlid_path_bits = 0x25,
		};

		if (run % 4 == 1)
			want.pkey_index = 7;
		else if (run % 4 == 3)
			want.invalidated_rkey = 0x81122387;
		else
			want.imm_data = cqe.immediate;
		if (run / 4) {
			cqe.source |= mfhca_to_be32(1U << 31);
			want.wc_flags |= IBV_WC_GRH;
		}
		assert_false(ops->identify(&cqe).send);
		assert_completion(decode(&cqe), want);
	}
}

static void an_xrc_receive_belongs_to_its_srq_even_in_error(void **state)
{
	for (int error = 0; error < 2; error++) {
		struct cx_cqe cqe = make_cx_cqe(error ? 0x1e : 0x01);
		struct mfhca_cqe_tag tag;

		cqe.qpn = mfhca_to_be32(0x800077);
		cqe.source = mfhca_to_be32(0x55);
		tag = ops->identify(&cqe);
		assert_true(tag.xrc && tag.error == error);
		assert_int_equal(tag.qpn, 0x800077);
		assert_int_equal(tag.owner, 0x800055);
	}
}

static void every_syndrome_has_a_status_and_keeps_the_vendors(void **state)
{
	static const __u8 statuses[256] = {
		[0x01] = IBV_WC_LOC_LEN_ERR,
		[0x02] = IBV_WC_LOC_QP_OP_ERR,
		[0x03] = IBV_WC_LOC_EEC_OP_ERR,
		[0x04] = IBV_WC_LOC_PROT_ERR,
		[0x05] = IBV_WC_WR_FLUSH_ERR,
		[0x06] = IBV_WC_MW_BIND_ERR,
		[0x10] = IBV_WC_BAD_RESP_ERR,
		[0x11] = IBV_WC_LOC_ACCESS_ERR,
		[0x12] = IBV_WC_REM_INV_REQ_ERR,
		[0x13] = IBV_WC_REM_ACCESS_ERR,
		[0x14] = IBV_WC_REM_OP_ERR,
		[0x15] = IBV_WC_RETRY_EXC_ERR,
		[0x16] = IBV_WC_RNR_RETRY_EXC_ERR,
		[0x20] = IBV_WC_LOC_RDD_VIOL_ERR,
		[0x21] = IBV_WC_REM_INV_RD_REQ_ERR,
		[0x22] = IBV_WC_REM_ABORT_ERR,
		[0x23] = IBV_WC_INV_EECN_ERR,
		[0x24] = IBV_WC_INV_EEC_STATE_ERR,
	};

	for (unsigned int run = 0; run < 512; run++) {
		bool send = run / 256;
		/* On an InfiniHost the opcode alone tells the direction. */
		struct ih_cqe ih = make_cqe(0xfe | send, send ? 0 : 0x80);
		struct cx_cqe cx = make_cx_cqe(0x1e | send << 6);
		const void *cqe = is_connectx(chip) ? (void *)&cx : &ih;
		struct ibv_wc want = {
			.status = statuses[run % 256] ?: IBV_WC_GENERAL_ERR,
			.opcode = send ? IBV_WC_SEND : IBV_WC_RECV,
			.vendor_err = 0xa5,
		};

		ih.syndrome = cx.syndrome = run % 256;
		ih.vendor_syndrome = 0xa5;
		assert_true(ops->identify(cqe).error);
		assert_int_equal(ops->identify(cqe).send, send);
		assert_completion(decode(cqe), want);
	}
}

int main(void)
{
	const struct CMUnitTest infinihost[] = {
		cmocka_unit_test(
			sends_report_their_opcode_and_atomics_eight_bytes),
		cmocka_unit_test(
			receives_report_the_last_packet_on_any_transport),
		cmocka_unit_test(
			every_syndrome_has_a_status_and_keeps_the_vendors),
	};
	const struct CMUnitTest connectx[] = {
		cmocka_unit_test(connectx_has_more_kinds_of_send),
		cmocka_unit_test(connectx_has_receive_opcodes_of_its_own),
		cmocka_unit_test(
			an_xrc_receive_belongs_to_its_srq_even_in_error),
		cmocka_unit_test(
			every_syndrome_has_a_status_and_keeps_the_vendors),
	};

	return RUN_ON(ARBEL, infinihost) + RUN_ON(CONNECTX_32, connectx);
}
