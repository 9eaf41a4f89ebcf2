// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The hooks that the provider calls in place of a UAR. */
#include <errno.h>
#include <stdlib.h>

#include <mfhca/host.h>

#include "card/control.h"
#include "memory/registration.h"
#include "preload.h"
#include "wire/borrower.h"

struct mfhca_host {
	struct card *card;
	unsigned int node;
	__u32 uar;
	__u64 file;
};

static int ask(struct mfhca_host *host, enum request_type type, __u64 *value)
{
	struct message message = { .type = type,
				   .file = host->file,
				   .value = *value };
	int error = session_call(&message, -1, NULL);

	*value = message.value;
	return error;
}

static int attach(int cmd_fd, struct mfhca_host **result)
{
	struct mfhca_host host;
	int card = device_identify(cmd_fd, &host.file);
	__u64 uar = 0;
	int error = card < 0 || card >= NODE_CM ?
			    ENODEV :
			    ask(&host, REQUEST_ATTACH, &uar);

	if (error)
		return error;
	wire_join(&session.bus, borrow_socket);
	host.card = card_switch_card(session.sw, card);
	host.node = card;
	host.uar = uar;
	*result = malloc(sizeof(host));
	if (!*result)
		return ENOMEM;
	**result = host;
	return 0;
}

/* Once this returns, the program may reuse memory that it had registered. */
static void detach(struct mfhca_host *host)
{
	ask(host, REQUEST_SYNC, &(__u64){ 0 });
	pins_collect();
	free(host);
}

static void *alloc_queue(struct mfhca_host *host, size_t size)
{
	__u64 value = size;
	int error = ask(host, REQUEST_ALLOC, &value);

	if (!error)
		return (char *)session.bus.header + value;
	errno = error;
	return NULL;
}

static void free_queue(struct mfhca_host *host, void *memory)
{
	ask(host, REQUEST_FREE,
	    &(__u64){ (char *)memory - (char *)session.bus.header });
}

static bool has_joined(void)
{
	return __atomic_load_n(&session.joined, __ATOMIC_ACQUIRE);
}

static __thread
	__attribute__((tls_model("initial-exec"))) unsigned int verb_depth;

static void begin_verb(void)
{
	hold_interruptions();
	if (!verb_depth++ && card_thread.holder && has_joined())
		card_note_command(session.sw, true);
}

static void end_verb(void)
{
	if (!--verb_depth && card_thread.holder && has_joined())
		card_note_command(session.sw, false);
	allow_interruptions();
}

/* A forked child needs an identity of its own before it takes a lock. */
static __attribute__((cold)) bool prepare_for_engine(void)
{
	if (!has_joined() && session_call(NULL, -1, NULL))
		return false;
	if (cancels_asynchronously)
		defer_cancellation();
	if (!card_thread.scratch)
		equip_thread();
	return true;
}

/* Whether this thread may run the engine with nothing before or after. */
static inline bool is_prepared(void)
{
	return has_joined() && card_thread.scratch && !cancels_asynchronously;
}

/* If this returns true, leave_engine() must follow. */
static inline bool enter_engine(void)
{
	return is_prepared() || prepare_for_engine();
}

static inline void leave_engine(void)
{
	if (cancels_asynchronously)
		resume_cancellation();
}

static inline void ring_in_engine(struct mfhca_host *host, unsigned int offset,
				  __u64 value)
{
	if (!bus_firmware_has_ended(&session.bus))
		card_doorbell(host->card, host->uar, offset, value);
}

static __attribute__((noinline)) void prepare_and_ring(struct mfhca_host *host,
						       unsigned int offset,
						       __u64 value)
{
	if (!prepare_for_engine())
		return;
	ring_in_engine(host, offset, value);
	leave_engine();
}

static void ring(struct mfhca_host *host, unsigned int offset, __u64 value)
{
	if (is_prepared())
		ring_in_engine(host, offset, value);
	else
		prepare_and_ring(host, offset, value);
}

static __attribute__((noinline)) void prepare_and_flush(struct mfhca_host *host,
							__u32 qpn)
{
	if (!prepare_for_engine())
		return;
	card_receives_posted(host->card, qpn);
	leave_engine();
}

static void receives_posted(struct mfhca_host *host, __u32 qpn)
{
	if (is_prepared())
		card_receives_posted(host->card, qpn);
	else
		prepare_and_flush(host, qpn);
}

static bool copy_out(struct mfhca_host *host, __u32 qpn)
{
	bool copied_out;

	if (!enter_engine())
		return false;
	/* Peers bounce SENDs only while a live thread holds this mutex. */
	if (!bus_is_alive(&session.bus, session.bus.host.id))
		bus_hold_liveness_mutex(&session.bus);
	copied_out = card_copy_out(host->card, qpn) ||
		     card_await_copy_out(host->card, qpn);
	leave_engine();
	return copied_out;
}

static int progress(struct mfhca_host *host, __u32 cqn)
{
	if (bus_firmware_has_ended(&session.bus))
		return -report_lost_daemon();
	if (!has_joined() || !enter_engine())
		return 0;
	card_progress(host->card, cqn);
	wire_poll(&session.bus);
	leave_engine();
	return 0;
}

static __u64 read_clock(struct mfhca_host *host)
{
	return card_clock(host->card);
}

static void explain(struct mfhca_host *host, bool verbose, const char *line)
{
	if (!enter_engine())
		return;
	card_log(host->card, session.bus.host.id,
		 verbose ? CARD_VERBOSE : CARD_EXPLAIN, "%s", line);
	leave_engine();
}

static void show_ids(struct mfhca_host *host,
		     const struct mfhca_host_queue *queue)
{
	static const enum card_queue_kind kinds[] = {
		[MFHCA_HOST_SQ] = CARD_SEND_QUEUE,
		[MFHCA_HOST_RQ] = CARD_RECEIVE_QUEUE,
		[MFHCA_HOST_SRQ] = CARD_SHARED_QUEUE,
	};

	card_set_wr_ids(host->card, kinds[queue->kind], queue->number,
			queue->ids, queue->entries, queue->offset,
			queue->log_stride);
}

static void track_ah(struct mfhca_host *host, const struct ibv_ah *ah,
		     const struct ibv_ah_attr *attr)
{
	track_address_handle(host->node, ah, attr);
}

int injected_error(const char *verb, __u32 qpn)
{
	int error;

	if (!session.sw || !card_may_have_rules(session.sw) ||
	    bus_firmware_has_ended(&session.bus) || !enter_engine())
		return 0;
	error = card_fault_for_verb(session.sw, session.bus.host.id, verb, qpn);
	leave_engine();
	return error;
}

static bool has_fault_rule(const char *verb)
{
	return session.sw &&
	       card_has_rule_for_verb(session.sw, session.bus.host.id, verb);
}

EXPORT const struct mfhca_host_ops mfhca_host_v7 = {
	.attach = attach,
	.detach = detach,
	.alloc_queue = alloc_queue,
	.free_queue = free_queue,
	.begin_verb = begin_verb,
	.end_verb = end_verb,
	.cancels_asynchronously = &cancels_asynchronously,
	.defer_cancellation = defer_cancellation,
	.resume_cancellation = resume_cancellation,
	.ring = ring,
	.receives_posted = receives_posted,
	.copy_out = copy_out,
	.progress = progress,
	.clock = read_clock,
	.explain = explain,
	.show_ids = show_ids,
	.track_ah = track_ah,
	.injected_error = injected_error,
	.has_fault_rule = has_fault_rule,
};
