/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The device's side of a completion ring, by the numbers that the chips use. */
#ifndef MFHCA_TESTS_QUEUE_DEVICE_H
#define MFHCA_TESTS_QUEUE_DEVICE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#include <mfhca/hw/field.h>

enum chip {
	TAVOR,
	ARBEL,
	CONNECTX_32,
	CONNECTX_64,
	CHIPS
};

static const char *const chip_names[CHIPS]
	__attribute__((unused)) = { "tavor", "arbel", "connectx, 32-byte CQEs",
				    "connectx, 64-byte CQEs" };

struct fake_cqe {
	__u32 qpn;
	__u32 wqe; /* an offset on an InfiniHost, else an index */
	__u32 length;
	__u32 source;
	__u16 doorbells;
	__u8 syndrome, vendor_syndrome;
	bool send;
};

struct device_cq {
	enum chip chip;
	__u8 *entries;
	__u32 size;
	__u32 produced;
	__u32 consumed; /* Tavor's count of what its doorbells have returned */
	const __be32 *record; /* the others' */
};

static inline bool is_connectx(enum chip chip)
{
	return chip >= CONNECTX_32;
}

static inline __u32 cqe_size(enum chip chip)
{
	return chip == CONNECTX_64 ? 64 : 32;
}

static inline __be32 *device_entry(const struct device_cq *cq, __u32 index)
{
	return (__be32 *)(cq->entries +
			  (index % cq->size + 1) * (size_t)cqe_size(cq->chip) -
			  32);
}

/* Of the entries that the device has written, those it has not got back. */
static inline __u32 device_backlog(const struct device_cq *cq)
{
	if (cq->chip == TAVOR)
		return cq->produced - cq->consumed;
	return (cq->produced - mfhca_from_be32(*cq->record)) &
	       (cq->chip == ARBEL ? ~0U : 0xffffff);
}

static inline void device_hears(struct device_cq *cq, __u32 cqn, __u64 doorbell)
{
	assert_int_equal(cq->chip, TAVOR);
	assert_int_equal(doorbell >> 32, 1 << 24 | cqn);
	cq->consumed += (__u32)doorbell + 1;
}

static inline __u32 device_owner(const struct device_cq *cq, __u32 index)
{
	return index & cq->size ? 0x80 : 0;
}

/* A ConnectX marks every entry of a ring that it is given as its own. */
static inline void device_take_ring(struct device_cq *cq, void *entries,
				    __u32 size)
{
	cq->entries = entries;
	cq->size = size;
	for (__u32 i = cq->produced;
	     is_connectx(cq->chip) && i != cq->produced + size; i++)
		device_entry(cq, i)[7] =
			mfhca_to_be32(device_owner(cq, i) ^ 0x80);
}

static inline void device_resize(struct device_cq *cq, void *entries,
				 __u32 size)
{
	if (is_connectx(cq->chip)) {
		device_entry(cq, cq->produced)[7] =
			mfhca_to_be32(device_owner(cq, cq->produced) | 0x16);
		cq->produced++;
	} else if (cq->chip == TAVOR) {
		__u32 backlog = device_backlog(cq);

		cq->produced %= cq->size;
		cq->consumed = cq->produced - backlog;
	}
	device_take_ring(cq, entries, size);
}

/* Of a plain send or receive. The entry must have been handed back. */
static inline void device_complete(struct device_cq *cq, struct fake_cqe cqe)
{
	__u32 words[8] = { cqe.qpn, 0, cqe.source, 0, 0, cqe.length };
	__be32 *entry = device_entry(cq, cq->produced);
	__u32 owner = mfhca_from_be32(entry[7]) & 0x80;

	assert_true(device_backlog(cq) < cq->size - 1);
	if (is_connectx(cq->chip)) {
		assert_int_not_equal(owner, device_owner(cq, cq->produced));
		words[6] = cqe.wqe << 16 | cqe.vendor_syndrome << 8 |
			   cqe.syndrome;
		words[7] = (owner ^ 0x80) | cqe.send << 6 |
			   (cqe.syndrome ? 0x1e :
			    cqe.send	 ? 0x0a :
					   0x01);
	} else {
		assert_int_equal(owner, 0x80);
		words[4] = (__u32)cqe.syndrome << 24 |
			   cqe.vendor_syndrome << 16 | cqe.doorbells;
		words[6] = cqe.wqe;
		words[7] = cqe.syndrome ? (0xfeU | cqe.send) << 24 :
			   cqe.send	? 0x0a800000 :
					  0x04000000;
	}
	for (int i = 0; i < 8; i++)
		entry[i] = mfhca_to_be32(words[i]);
	cq->produced++;
}

#endif
