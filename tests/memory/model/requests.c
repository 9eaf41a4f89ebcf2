// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Regions, and the requests of both ends that use them. */
#include <sys/param.h>

#include "model.h"

#define MOST_PIECES 3

/* Bytes of a region. */
struct piece {
	const struct pinned *region;
	size_t offset, length;
};

atomic_uint stale_requests;

void deregister(struct pinned *region)
{
	note("deregister %zu at %p", region->span.length, region->span.start);
	assert_int_equal(ibv_dereg_mr(region->mr), 0);
	for (size_t i = 0; i < pages_of(&region->span); i++)
		region->span.frames[i]->pins--;
	*region = (struct pinned){};
}

void register_in(struct area *area)
{
	struct pinned *region = &regions[below(REGIONS)];
	struct span *span = &region->span;
	struct range range;
	size_t offset;

	if (!pick_range(&range, area, is_writable))
		return;
	if (region->mr) {
		check_region(region);
		deregister(region);
	}
	span->length = pick_bytes(range, &offset);
	span->start = area->span.start + offset;
	region->is_writable = below(8);
	/* mlx4 picks its page size by the address, so the two share low bits.
	 */
	region->iova = (uintptr_t)span->start + (below(4) ? 0 : 1UL << 50);
	note("register %zu at %p as %#lx%s", span->length, span->start,
	     region->iova, region->is_writable ? "" : ", read-only");
	region->mr = ibv_reg_mr_iova2(
		a->pd, span->start, span->length, region->iova,
		region->is_writable ? FULL_ACCESS : IBV_ACCESS_REMOTE_READ);
	assert_non_null(region->mr);
	for (size_t i = 0; i < pages_of(span); i++) {
		span->frames[i] =
			area->span.frames[page_at(&area->span, offset) + i];
		span->frames[i]->pins++;
	}
}

void drop_reused_regions(void)
{
	for (size_t i = 0; i < REGIONS; i++)
		for (size_t page = 0; page < pages_of(&regions[i].span); page++)
			if (regions[i].span.frames[page]->is_reused) {
				deregister(&regions[i]);
				break;
			}
}

/* A word is 8 bytes, and aligned. */
static bool pick_piece(struct piece *piece, bool is_written, bool is_word)
{
	const struct pinned *region = &regions[below(REGIONS)];
	const struct span *span = &region->span;

	if (!region->mr || (is_written && !region->is_writable))
		return false;
	piece->region = region;
	piece->length = is_word	 ? 8 :
			below(4) ? up_to(span->length) :
				   span->length;
	if (piece->length > span->length)
		return false;
	piece->offset = below(span->length - piece->length + 1);
	if (is_word)
		piece->offset -= (region->iova + piece->offset) % 8;
	if (piece->offset >= span->length)
		return false;
	stale_requests += !span->frames[page_at(span, piece->offset)]->mappings;
	return true;
}

static size_t pick_pieces(struct piece *pieces, bool are_written)
{
	const size_t most = up_to(MOST_PIECES);
	size_t count = 0;

	while (count < most && pick_piece(&pieces[count], are_written, false))
		count++;
	return count;
}

static struct ibv_sge sge_for(const char *use, struct piece piece)
{
	note("%s %zu at %p of the region at %p", use, piece.length,
	     piece.region->span.start + piece.offset, piece.region->span.start);
	return (struct ibv_sge){ piece.region->iova + piece.offset,
				 piece.length, piece.region->mr->lkey };
}

/* Returns their total length. */
static size_t list_pieces(const char *use, struct ibv_sge *sges,
			  const struct piece *pieces, size_t count)
{
	size_t length = 0;

	for (size_t i = 0; i < count; i++) {
		sges[i] = sge_for(use, pieces[i]);
		length += pieces[i].length;
	}
	return length;
}

/* Every transfer's other side is the start of the peer's buffer. */
static void scatter(const struct piece *pieces, size_t count)
{
	for (size_t done = 0; count--; done += pieces++->length)
		write_frames(&pieces->region->span, pieces->offset,
			     b->memory + done, pieces->length);
}

static void expect_gathered(const struct piece *pieces, size_t count)
{
	for (size_t done = 0; count--; done += pieces++->length)
		expect_frames(&pieces->region->span, pieces->offset,
			      b->memory + done, pieces->length);
}

static void ask_peer(const char *use, enum ibv_wr_opcode opcode,
		     struct piece piece)
{
	struct work work = work_for(b, opcode, 1, 0, piece.length);

	work.wr.wr.rdma.remote_addr = sge_for(use, piece).addr;
	work.wr.wr.rdma.rkey = piece.region->mr->rkey;
	post_work(b, work);
	expect_done(b, 1, opcode, piece.length);
}

uint8_t read_by_peer(const struct pinned *region, size_t offset)
{
	ask_peer("probe", IBV_WR_RDMA_READ,
		 (struct piece){ region, offset, 1 });
	return *b->memory;
}

static void peer_reads(struct piece piece)
{
	ask_peer("peer's READ", IBV_WR_RDMA_READ, piece);
	expect_gathered(&piece, 1);
}

void check_region(const struct pinned *region)
{
	peer_reads((struct piece){ region, 0, region->span.length });
}

static void peer_writes(struct piece piece)
{
	randomize(b->memory, piece.length);
	ask_peer("peer's WRITE", IBV_WR_RDMA_WRITE, piece);
	scatter(&piece, 1);
}

static void peer_modifies(struct piece piece)
{
	const bool adds = below(2);
	struct work work = work_for(b,
				    adds ? IBV_WR_ATOMIC_FETCH_AND_ADD :
					   IBV_WR_ATOMIC_CMP_AND_SWP,
				    1, 0, 8);
	uint64_t word, operand = below(SIZE_MAX);

	read_frames(&piece.region->span, piece.offset, &word, 8);
	work.wr.wr.atomic.remote_addr = sge_for("peer's atomic", piece).addr;
	work.wr.wr.atomic.rkey = piece.region->mr->rkey;
	work.wr.wr.atomic.compare_add = adds ? operand : word;
	work.wr.wr.atomic.swap = operand;
	post_work(b, work);
	expect_done(b, 1, work.wr.opcode, 8);
	expect_gathered(&piece, 1);
	word = adds ? word + operand : operand;
	write_frames(&piece.region->span, piece.offset, &word, 8);
}

static void peer_sends(void (*meanwhile)(void))
{
	struct piece pieces[MOST_PIECES];
	struct ibv_sge sges[MOST_PIECES];
	const size_t count = pick_pieces(pieces, true);
	const size_t length = list_pieces("receive", sges, pieces, count);

	assert_int_equal(try_receive(a, 2, sges, count), 0);
	if (meanwhile && below(2))
		meanwhile();
	note("peer's SEND");
	randomize(b->memory, length);
	post(b, IBV_WR_SEND, 1, 0, length);
	expect_sent(b, 1);
	if (meanwhile && below(2))
		meanwhile();
	note("poll");
	expect_received(a, 2, length);
	scatter(pieces, count);
}

static void own_request(const char *use, enum ibv_wr_opcode opcode)
{
	const bool is_word = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	const bool fetches = is_word || opcode == IBV_WR_RDMA_READ;
	struct piece pieces[MOST_PIECES];
	const size_t count = is_word ? pick_piece(pieces, true, true) :
				       pick_pieces(pieces, fetches);
	struct work work = work_for(a, opcode, 1, 0, 0);
	const size_t length = list_pieces(use, work.sges, pieces, count);

	if (!count)
		return;
	work.wr.num_sge = count;
	randomize(b->memory, length);
	if (opcode == IBV_WR_SEND)
		receive(b, 2, 0, length);
	post_work(a, work);
	expect_done(a, 1, opcode, length);
	if (opcode == IBV_WR_SEND)
		expect_received(b, 2, length);
	if (fetches)
		scatter(pieces, count);
	else
		expect_gathered(pieces, count);
}

void request(void (*meanwhile)(void))
{
	struct piece piece;

	switch (below(10)) {
	case 0:
	case 1:
		if (pick_piece(&piece, true, false))
			peer_writes(piece);
		break;
	case 2:
		if (pick_piece(&piece, false, false))
			peer_reads(piece);
		break;
	case 3:
		if (pick_piece(&piece, true, true))
			peer_modifies(piece);
		break;
	case 4:
		own_request("own WRITE", IBV_WR_RDMA_WRITE);
		break;
	case 5:
		own_request("own READ", IBV_WR_RDMA_READ);
		break;
	case 6:
		own_request("own SEND", IBV_WR_SEND);
		break;
	case 7:
		own_request("own atomic", IBV_WR_ATOMIC_FETCH_AND_ADD);
		break;
	default:
		peer_sends(meanwhile);
	}
}
