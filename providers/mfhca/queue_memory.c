// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A queue's ring and records, as its chip wants them, and its requests' ids. */
#include "mfhca.h"

int mfhca_alloc_ring(struct mfhca_ring_memory *memory, struct mfhca_pd *pd,
		     size_t size, enum mfhca_resource resource,
		     const struct mfhca_allocator *allocator)
{
	struct mfhca_context *context = to_context(pd->ibv.context);
	struct mfhca_buffer *buffer = &memory->buffer;
	/* The device writes only CQEs, which must not overtake their data. */
	bool written = resource == MFHCA_RESOURCE_CQ_RING;
	int err;

	err = mfhca_alloc_dma(&context->uar, buffer, size, resource, allocator);
	if (err)
		return err;
	if (!context->chip->rings_are_regions) {
		memory->mr = (struct ibv_mr){ .context = &context->ibv,
					      .pd = &pd->ibv };
		atomic_fetch_add(&pd->users, 1);
		return 0;
	}
	err = mfhca_register_region(&memory->mr, &pd->ibv, buffer->memory,
				    buffer->size, 0,
				    written ? IBV_ACCESS_LOCAL_WRITE : 0,
				    written);
	if (err)
		mfhca_free_dma(&context->uar, buffer);
	return err;
}

/* Memory that the device may still reach is better leaked than reused. */
void mfhca_free_ring(struct mfhca_ring_memory *memory)
{
	struct mfhca_context *context = to_context(memory->mr.context);

	if (!context->chip->rings_are_regions)
		atomic_fetch_sub(&to_pd(memory->mr.pd)->users, 1);
	else if (mfhca_deregister_region(&memory->mr))
		return;
	mfhca_free_dma(&context->uar, &memory->buffer);
}

static int alloc_record(struct mfhca_context *context,
			struct mfhca_record *record,
			enum arbel_record_type type)
{
	if (!(context->chip->record_types >> type & 1))
		return 0;
	return mfhca_alloc_record(&context->records, record, type);
}

int mfhca_alloc_queue(struct mfhca_queue_memory *memory, struct mfhca_pd *pd,
		      size_t size, size_t ids, enum mfhca_resource resource,
		      const struct mfhca_allocator *allocator)
{
	static const struct {
		enum arbel_record_type up, down;
	} types[] = {
		[MFHCA_RESOURCE_CQ_RING] = { ARBEL_RECORD_CQ_ARM,
					     ARBEL_RECORD_CQ_CONSUMER },
		[MFHCA_RESOURCE_QP_RING] = { ARBEL_RECORD_SEND,
					     ARBEL_RECORD_RECEIVE },
		[MFHCA_RESOURCE_SRQ_RING] = { 0, ARBEL_RECORD_SRQ },
	};
	struct mfhca_context *context = to_context(pd->ibv.context);
	/* There, embedded mode's explanations can read them in any process. */
	const bool ids_follow_ring = context->uar.hooks &&
				     !(allocator && allocator->alloc);
	const size_t id_bytes = ids * sizeof(*memory->ids);
	int err;

	*memory = (struct mfhca_queue_memory){};
	if (resource != MFHCA_RESOURCE_CQ_RING && !ids_follow_ring &&
	    mfhca_alloc_private(&memory->id_buffer, id_bytes,
				MFHCA_RESOURCE_REQUEST_IDS, allocator))
		return ENOMEM;
	err = mfhca_alloc_ring(&memory->ring, pd,
			       size + (ids_follow_ring ? id_bytes : 0),
			       resource, allocator);
	if (err) {
		mfhca_free_private(&memory->id_buffer);
		return err;
	}
	memory->ids = ids_follow_ring ? memory->ring.buffer.memory + size :
					memory->id_buffer.memory;
	err = alloc_record(context, &memory->down, types[resource].down);
	if (!err)
		err = alloc_record(context, &memory->up, types[resource].up);
	if (err)
		mfhca_free_queue(memory);
	return err;
}

void mfhca_name_queue(struct mfhca_queue_memory *memory, __u32 number)
{
	if (!to_context(memory->ring.mr.context)->chip->tags_records)
		return;
	mfhca_tag_record(&memory->down, number);
	if (memory->up.entry)
		mfhca_tag_record(&memory->up, number);
}

void mfhca_show_ids(const struct mfhca_queue_memory *memory,
		    enum mfhca_host_queue_kind kind, const struct mfhca_wq *wq)
{
	const struct mfhca_uar *uar = &to_context(memory->ring.mr.context)->uar;
	const struct mfhca_host_queue queue = {
		.kind = kind,
		.number = wq->number,
		.entries = wq->layout.entries,
		.offset = wq->layout.offset,
		.log_stride = wq->layout.shift,
		.ids = memory->id_buffer.memory ? NULL : wq->ids,
	};

	if (uar->hooks)
		uar->hooks->show_ids(uar->host, &queue);
}

void mfhca_free_queue(struct mfhca_queue_memory *memory)
{
	struct mfhca_records *records =
		&to_context(memory->ring.mr.context)->records;

	if (memory->up.entry)
		mfhca_free_record(records, &memory->up);
	if (memory->down.entry)
		mfhca_free_record(records, &memory->down);
	mfhca_free_ring(&memory->ring);
	mfhca_free_private(&memory->id_buffer);
}
