/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The software adapter, as its host sees it.
 *
 * The cards of one switch keep their state in one block of memory, which
 * several processes may map at different addresses. One process creates the
 * switch and runs the firmware. Any of them may ring doorbells, and a doorbell
 * moves the data in the calling thread.
 */
#ifndef MFHCA_CARD_CARD_H
#define MFHCA_CARD_CARD_H

#include <linux/types.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#define CARD_MAX_CARDS 8
#define CARD_PORTS     2 /* of a card, at most */
#define CARD_MODELS    3
#define CARD_UARS      2048
#define CARD_VECTORS   32
#define CARD_INTX      CARD_VECTORS /* in place of an MSI-X vector */
#define CARD_BATCH     64 /* moves that a host is handed at once */
#define CARD_ALIASED   (1ULL << 63)
#define CARD_NEVER     (~(__u64)0)

struct card;
struct card_switch;

struct card_model {
	const char *name;
	__u16 pci_device;
	__u8 revision;
	__u32 pci_class;
	__u64 uar_size;
	__u64 memory_size;
};

/* The first is the default. The look-ups return NULL for an unknown chip. */
extern const struct card_model card_models[CARD_MODELS];
const struct card_model *card_model_named(const char *name);
const struct card_model *card_model_of(__u16 pci_device);

/* Memory on the bus. @cpu is NULL if this process cannot address it. */
struct card_span {
	struct card_host *host; /* whose bus */
	__u64 bus;
	void *cpu;
};

struct card_move {
	struct card_span to;
	struct card_span from;
	__u32 length;
	/* The target's process gets no completion, and so may poll any byte. */
	bool is_polled;
};

enum card_fault {
	CARD_NO_FAULT,
	CARD_SOURCE_FAULT = 1 << 0,
	CARD_TARGET_FAULT = 1 << 1,
	CARD_MEMORY_GONE = 1 << 2, /* its process has ended */
	/*
	 * Beside one of the first two: the memory is on demand, and its process
	 * has no mapping with that right at card_thread.fault_address.
	 */
	CARD_PAGE_FAULT = 1 << 3,
};

/* A range of bus addresses that is mapped into this process. */
struct card_dma_mapping {
	__u64 bus;
	__u64 size;
	unsigned long cpu;
};

struct card_command {
	__u64 in_param;
	__u64 out_param; /* a mailbox, or the immediate result */
	__u32 in_modifier;
	__u16 opcode;
	__u16 token;
	__u8 op_modifier;
	bool wants_event;
	int status;
	__u32 client; /* the process that it is given for */
	__u64 not_before;
	/* Copies of the mailboxes, while it runs. */
	const void *in;
	void *out;
};

/* What a strict card may find, and a host can declare to be no violation. */
enum card_excuse {
	/* Rules that Linux's own drivers break. They draw a warning. */
	CARD_LINUX_HABIT = 1 << 0,
	/* At an unbind, Linux destroys queues before it takes their UAR. */
	CARD_LATE_DOORBELL = 1 << 1,
	/* The poster goes on while a doorbell runs, so free WQEs may change. */
	CARD_WQE_IN_FLUX = 1 << 2,
};

/* One process's view of the machine around the cards. */
struct card_host {
	/* 16 bits, not zero, and unique among a switch's live processes. */
	__u32 id;
	unsigned int excuses; /* enum card_excuse */
	/* Nobody calls card_receives_posted(), so the card has to look. */
	bool hides_receives;
	/* All objects are client 0's, and only UARs tell their owners apart. */
	bool hides_clients;
	/* For ICM, rings and doorbell records; every process can address it. */
	struct card_dma_mapping shared;

	/* If set, is used in place of @shared. Returns NULL on a fault. */
	void *(*reach)(struct card_host *host, __u64 bus, __u64 length,
		       bool write);
	/* If set, gives other memory that this process can address, or NULL. */
	void *(*resolve)(struct card_host *host, __u64 bus, __u64 length);
	/*
	 * If alloc is set: whether data for @bus may wait in a bounce buffer,
	 * until the process that owns the memory copies it out.
	 */
	bool (*may_bounce)(struct card_host *host, __u64 bus);
	/*
	 * If set, gives each byte of memory a number, which is the same through
	 * every MR and consecutive within one. With CARD_ALIASED, a byte may
	 * have other such numbers, which have the same offset in a page.
	 */
	__u64 (*identify)(struct card_host *host, __u64 bus);
	/* Makes, in order, the moves of which a side has no CPU address. */
	enum card_fault (*transfer)(struct card_host *host,
				    const struct card_move *moves,
				    unsigned int count);
	/*
	 * Set if the bus can follow a process's mappings, for on-demand paging.
	 * Gives the fault that an access would meet in those, and makes none.
	 */
	enum card_fault (*probe)(struct card_host *host, __u64 bus,
				 __u64 length, bool write);
	/*
	 * Set if memory can be persistent. Returns zero once the MR at @bus has
	 * reached its storage, or else a negative errno.
	 */
	int (*write_back)(__u64 bus);
	/*
	 * If set, is asked before each message. If it refuses, it must see to
	 * it that the QP goes on, by card_run_sends() or card_schedule_sends().
	 */
	bool (*admit)(struct card_host *host, struct card *card, __u32 qpn,
		      __u64 length);
	/* Has the firmware's process call card_switch_service() soon. */
	void (*wake)(struct card_host *host);
	/*
	 * If CQs are attached to channels (card/channel.h): writes an event
	 * into one, or else returns false.
	 */
	bool (*notify)(struct card_host *host, __u32 channel, __u64 identity,
		       __u64 record);
	/* Writes a line for a client whose debug flags ask for it. */
	void (*log)(struct card_host *host, __u32 client, const char *line);
	void (*report)(struct card_host *host, const char *message);

	/* The rest are called in the firmware's process alone. */

	/* If set, gives zeroed memory in the shared DMA mapping, or NULL. */
	void *(*alloc)(struct card_host *host, size_t size);
	void (*free)(struct card_host *host, void *memory, size_t size);
	/* Called with the firmware locked: it must not touch a register. */
	void (*interrupt)(struct card_host *host, unsigned int card,
			  unsigned int vector);
	/* If set, hears of each command that has run, and its input. */
	void (*log_command)(struct card_host *host,
			    const struct card_command *command,
			    const __u8 *mailbox, size_t size);
};

/* The bytes of zeroed, page-aligned memory that a switch needs. */
size_t card_switch_size(const __u16 *pci_devices, unsigned int cards);
/* Creating and joining return NULL and set errno on failure. */
struct card_switch *card_switch_create(void *memory, struct card_host *host,
				       const __u16 *pci_devices,
				       unsigned int cards, unsigned int ports,
				       bool strict);
struct card_switch *card_switch_join(void *memory, struct card_host *host);
/* Before a driver runs. Fails unless every card can have Ethernet ports. */
bool card_switch_use_ethernet(struct card_switch *sw);
/* Multicast goes to every port, whatever a subnet manager puts in the table. */
void card_switch_flood_multicast(struct card_switch *sw);
/* Before a driver runs. Tells the GUIDs from those of other switches' cards. */
void card_switch_set_serial(struct card_switch *sw, __u32 serial);
void card_switch_leave(struct card_switch *sw);
struct card *card_switch_card(struct card_switch *sw, unsigned int index);

const struct card_model *card_model(const struct card *card);

/* Puts a card on a bus of its own. */
void card_set_host(struct card *card, struct card_host *host);

/* Nanoseconds of CLOCK_MONOTONIC, and a poll() that waits until such a time. */
__u64 card_now(void);
int card_poll(struct pollfd *fds, nfds_t count, __u64 due);
/* A memmove() that stores whole words in order, as an adapter does. */
void card_copy(char *to, const char *from, __u32 length);

/* For any process. The clock stamps completions: 48 bits of nanoseconds. */
__u64 card_clock(const struct card *card);
/* The first word of a doorbell is the high half, also if it is the only one. */
void card_doorbell(struct card *card, __u32 uar, unsigned int offset,
		   __u64 value);
/* Run a send queue: now, or in the next card_switch_service(). */
void card_run_sends(struct card *card, __u32 qpn);
void card_schedule_sends(struct card *card, __u32 qpn);
/* Call after posting receives, so that a QP in error flushes them. */
void card_receives_posted(struct card *card, __u32 qpn);
/*
 * A small SEND may wait in its QP's bounce buffer. Call this before handing out
 * a receive's completion, to copy the data out. Returns false if another thread
 * is making that copy.
 */
bool card_copy_out(struct card *card, __u32 qpn);
/*
 * For a poll whose card_copy_out() has returned false: waits a while for the
 * other thread. Returns true once the data is in place.
 */
bool card_await_copy_out(struct card *card, __u32 qpn);
/* Copies out all bounced SENDs of this process. Cheap if there are none. */
void card_switch_copy_out(struct card_switch *sw);
/* For a poll that has found the CQ empty: runs a retry that is due. */
void card_progress(struct card *card, __u32 cqn);
/*
 * The QPs that card_pause() has stopped. Starts out zeroed. A process has one
 * at a time.
 */
struct card_pause {
	bool is_late; /* the pages have gone, so bounced SENDs must stay put */
	bool has_xrc_targets;
	unsigned int cards;
	const struct card *last_card;
	__u32 last_pd;
};

/* Returns once no copy uses the MR of @key, and lets none start. */
void card_pause(struct card *card, __u32 key, struct card_pause *pause);
/* The same for each MR of this process. */
void card_pause_all(struct card_switch *sw, struct card_pause *pause);
void card_resume(struct card_switch *sw, const struct card_pause *pause);

/*
 * Notes that this thread enters or leaves a verb that gives firmware commands.
 * If the thread holds an engine lock then, the verb comes from a signal handler
 * that has interrupted the engine.
 */
void card_note_command(struct card_switch *sw, bool has_begun);

/* For the firmware's process. Register values are in host order. */
__u64 card_bar_size(const struct card *card, unsigned int bar);
__u32 card_read(struct card *card, __u64 offset);
void card_write(struct card *card, __u64 offset, __u32 value);
/* Writes to BAR2. Unlike card_doorbell(), these also ring for EQs. */
void card_write_uar32(struct card *card, __u64 offset, __u32 value);
void card_write_uar64(struct card *card, __u64 offset, __u64 value);
/* The bytes of BAR4, which are plain memory. */
void *card_memory(const struct card *card);
/* MSI-X starts enabled. Without it, every EQ interrupts by INTx. */
void card_enable_msix(struct card *card, bool enabled);
bool card_asserts_intx(struct card *card);
/* No doorbell may be running. */
void card_reset(struct card *card);
/*
 * Runs timers and sends events, in one thread. Returns the time for the next
 * call.
 */
__u64 card_switch_service(struct card_switch *sw);
/*
 * Completes or undoes whatever the dead process or the thread @id was doing in
 * the engine.
 */
void card_switch_recover(struct card_switch *sw, __u32 id);
/* Sleeps until the requests that QPs of @client are running now have ended. */
void card_switch_wait_out(struct card_switch *sw, __u32 client);

/*
 * What QPs but QP0 and QP1 have taken in, or put on the wire, so far. Bytes are
 * of payload alone.
 */
struct card_totals {
	__u64 packets;
	__u64 bytes;
};

struct card_totals card_switch_traffic(struct card_switch *sw);

struct card_audit {
	unsigned long violations;
	unsigned long mapped_pages;
	unsigned long objects;
};

struct card_audit card_audit(struct card *card);

#endif
