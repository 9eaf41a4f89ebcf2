// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/mman.h>
#include <unistd.h>

#include "card/firmware/firmware.h"
#include "fabric/bus.h"
#include "fabric/fabric.h"
#include "snapshot.h"

static struct card *card_of(struct fabric *fabric)
{
	return card_switch_card(fabric_switch(fabric), 0);
}

struct card_host *snapshot_host(struct fabric *fabric)
{
	return card_of(fabric)->host;
}

__u64 snapshot_ram_start(struct fabric *fabric)
{
	return sizeof(struct bus_header) +
	       card_switch_size(&fabric_model(fabric, 0)->pci_device, 1);
}

/* Leaves holes for the zeros, which are nearly all. */
static void save(int file, off_t place, const char *bytes, size_t size)
{
	static const char zeros[MFHCA_PAGE_SIZE];

	for (size_t at = 0, part; at < size; at += part) {
		part = size - at < sizeof(zeros) ? size - at : sizeof(zeros);
		if (memcmp(bytes + at, zeros, part))
			assert_int_equal(pwrite(file, bytes + at, part,
						place + at),
					 part);
	}
}

static void note_record(struct scene_queue *queue, unsigned int which,
			const struct card_ring *ring)
{
	queue->records[which] = ring->db_record;
	queue->tags[which] = ring->db_record_tag;
}

static void note_records(struct scene *scene, struct card *card)
{
	for (enum queue_name name = RC_QP; name < QUEUES; name++) {
		struct scene_queue *queue = &scene->queues[name];
		__u32 number = queue->number;

		if (name < SENDERS) {
			note_record(queue, 0,
				    &card_qp(card, number)->config.sq);
			note_record(queue, 1,
				    &card_qp(card, number)->config.rq);
		} else if (name == THE_CQ) {
			queue->records[0] =
				card_cq(card, number)->arm_db_record;
			note_record(queue, 1, &card_cq(card, number)->ring);
		} else {
			note_record(queue, 1, &card_srq(card, number)->ring);
		}
	}
	scene->mtt = card_mr(card, scene->keys[DATA_KEY])->pages.mtt;
}

void snapshot_save(struct scene *scene, struct fabric *fabric)
{
	const char *memory = (char *)fabric_header(fabric);
	const off_t end = scene->ram + RAM_SIZE;
	struct card *card = card_of(fabric);
	int from = fabric_memory_fd(fabric);

	scene->file = memfd_create("scene", MFD_CLOEXEC);
	assert_int_equal(
		ftruncate(scene->file, end + sizeof(struct card_firmware)), 0);
	pthread_mutex_lock(&card->firmware->mutex);
	for (off_t at = lseek(from, 0, SEEK_DATA), hole; at >= 0;
	     at = lseek(from, hole, SEEK_DATA)) {
		hole = lseek(from, at, SEEK_HOLE);
		assert_true(hole <= end);
		save(scene->file, at, memory + at, hole - at);
	}
	save(scene->file, end, (char *)card->firmware, sizeof(*card->firmware));
	pthread_mutex_unlock(&card->firmware->mutex);
	note_records(scene, card);
}
