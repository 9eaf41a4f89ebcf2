/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The cards' log and debug flags, and the fault rules that inject errors.
 *
 * A client is a process that uses the cards, under a number that the host gives
 * it. Each object belongs to the client whose command made it. Guests are all
 * client 0.
 */
#ifndef MFHCA_CARD_CONTROL_H
#define MFHCA_CARD_CONTROL_H

#include <stdarg.h>

#include "card.h"

#define CARD_CLIENTS   (1U << 14)
#define CARD_RULES     16
#define CARD_LINE_SIZE 960

/* A client's debug flags. Each is also a topic of the log. */
enum card_debug_flag {
	CARD_EXPLAIN = 1 << 0,
	CARD_VERBOSE = 1 << 1, /* failures that correct programs have too */
	CARD_TRACE = 1 << 2,
	CARD_LEAKS = 1 << 3,
	CARD_LATE_DMA = 1 << 4,
	CARD_UNLIMITED = 1 << 5, /* no limit on the rate of explanations */
};

enum card_operation {
	CARD_OP_SEND = 1 << 0,
	CARD_OP_WRITE = 1 << 1,
	CARD_OP_READ = 1 << 2,
	CARD_OP_ATOMIC = 1 << 3,
	CARD_OP_ATOMIC_WRITE = 1 << 4,
	CARD_OP_FLUSH = 1 << 5,
	CARD_OP_PACKET = 1 << 6, /* from the wire; never with another */
	/* The two ends of an rdma_cm connection; never with the others. */
	CARD_OP_CONNECT = 1 << 7,
	CARD_OP_ACCEPT = 1 << 8,
};

#define CARD_OP_REQUESTS                                                \
	(CARD_OP_SEND | CARD_OP_WRITE | CARD_OP_READ | CARD_OP_ATOMIC | \
	 CARD_OP_ATOMIC_WRITE | CARD_OP_FLUSH)
#define CARD_OP_CONNECTIONS (CARD_OP_CONNECT | CARD_OP_ACCEPT)

enum card_timing {
	CARD_ALWAYS,
	CARD_NTH,
	CARD_EVERY,
	CARD_BY_CHANCE,
};

enum card_effect {
	CARD_NO_EFFECT,
	CARD_GIVE_STATUS,
	CARD_DELAY,
	CARD_DROP,
	CARD_RAISE_EVENT,
	CARD_REPEAT,
	CARD_REORDER,
	CARD_GIVE_ERRNO,
	CARD_REJECT,
	CARD_TIME_OUT,
	CARD_DISCONNECT,
};

#define CARD_CERTAIN 1000000000U

struct card_rule {
	__u32 id;
	__u32 run; /* the clients that it is for, or zero for all */
	__u32 matched, fired; /* how often */
	__u32 qpn; /* or zero for all */
	__u16 command; /* or zero, if it is for work requests */
	__u16 port; /* of a connection's listener, or zero for all */
	__u16 operations; /* or zero for all work requests */
	__u8 verb; /* or zero */
	__u8 timing;
	__u8 effect;
	__u32 count; /* nth, every, or the chance in CARD_CERTAIN */
	__u32 seed;
	__u32 value; /* a status, an errno, microseconds, or an event type */
};

/*
 * The functions on rules need no card. A rule that does not parse leaves the
 * reason in @complaint.
 */
bool card_rule_parse(struct card_rule *rule, const char *text,
		     char complaint[CARD_LINE_SIZE]);
void card_rule_format(const struct card_rule *rule, char text[CARD_LINE_SIZE]);
bool card_rule_is_valid(const struct card_rule *rule);
/* Whether @text starts with a key and its equals sign, or a key that needs
 * none. */
bool card_rule_starts_item(const char *text);
/* Whether it is for a verb that posts, polls or arms. */
bool card_rule_is_for_data_path(const struct card_rule *rule);
/* For a rule that has never fired: says so, and how near it came. */
void card_rule_format_idle(const struct card_rule *rule,
			   char text[CARD_LINE_SIZE]);

/* A guest's verbs and connections never come to the card as such. */
static inline bool card_rule_needs_fabric(const struct card_rule *rule)
{
	return rule->verb || rule->operations & CARD_OP_CONNECTIONS;
}

/* These three are for any process. A @verb is a name, such as "ibv_reg_mr". */
bool card_may_have_rules(const struct card_switch *sw);
bool card_has_rule_for_verb(struct card_switch *sw, __u32 client,
			    const char *verb);
/* Counts a call, and sleeps if a rule says so. Returns 0 or a positive errno.
 */
int card_fault_for_verb(struct card_switch *sw, __u32 client, const char *verb,
			__u32 qpn);

/* One end of a connection of rdma_cm's. */
struct card_connection {
	__u32 client;
	enum card_operation operation;
	__u32 connector; /* for an accept: the client that connects, or zero */
	__u16 port;
	bool is_datagram;
	/* Unless this is zero, it is established, and only that rule is new to
	 * it. */
	__u32 new_rule;
};

/* Counts it. Gives the rule that fires, or one of no effect. */
struct card_rule card_fault_for_connection(struct card_switch *sw,
					   const struct card_connection *end);

/* For any process. The host has written the line when the call returns. */
bool card_client_wants(const struct card *card, __u32 client,
		       enum card_debug_flag flag);
void card_log(struct card *card, __u32 client, enum card_debug_flag topic,
	      const char *format, ...)
	__attribute__((format(printf, 4, 5), cold));
void card_vlog(struct card *card, __u32 client, enum card_debug_flag topic,
	       const char *subject, const char *format, va_list arguments)
	__attribute__((format(printf, 5, 0), cold));
/* Whether a line for one of the two would be seen beside the other's. */
bool card_clients_share_terminal(const struct card *card, __u32 one,
				 __u32 other);

enum card_queue_kind {
	CARD_SEND_QUEUE,
	CARD_RECEIVE_QUEUE,
	CARD_SHARED_QUEUE,
};

/*
 * Has lines name the requests of a new queue by their wr_ids. @ids is an array
 * in the shared DMA mapping with one for each of the @entries WQEs, or NULL.
 * The WQEs start at @offset in the queue's buffer.
 */
void card_set_wr_ids(struct card *card, enum card_queue_kind kind, __u32 number,
		     const __u64 *ids, __u32 entries, __u32 offset,
		     __u32 log_stride);

/* The rest is for the firmware's process. */

/* The client for whom this thread gives commands. */
extern __thread struct card_caller {
	struct card_switch *sw; /* or NULL, for nobody */
	__u32 client;
} card_caller;

bool caller_wants(enum card_debug_flag flag);
/* As card_fault_for_verb(). */
int caller_injected_error(const char *verb);
void caller_log(enum card_debug_flag topic, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));

void card_switch_set_client(struct card_switch *sw, __u32 client,
			    unsigned int debug_flags, __u32 run);
/*
 * Names the file that a client's lines go to, by any number but zero. Clients
 * of one terminal get one line for a failure that both see.
 */
void card_switch_set_terminal(struct card_switch *sw, __u32 client,
			      __u64 terminal);
/* Gives the rule its id. Returns 0, -EINVAL or -ENOSPC. */
int card_switch_add_rule(struct card_switch *sw, struct card_rule *rule);
/* Zero matches any id, or any run. Returns how many it removed. */
unsigned int card_switch_clear_rules(struct card_switch *sw, __u32 id,
				     __u32 run);
unsigned int card_switch_list_rules(struct card_switch *sw,
				    struct card_rule rules[CARD_RULES]);
/* Pulls a port's cable, or puts it back. False if there is no such port. */
bool card_plug(struct card *card, unsigned int port, bool plugged);
/*
 * A card that is removed has its links down, whatever their cables. Its host
 * does the rest.
 */
void card_set_removed(struct card *card, bool is_removed);
/* Stands in for unmapping a UAR: what is rung there is then no driver's fault.
 */
void card_revoke_uar(struct card *card, __u32 uar, bool is_revoked);
/* As card_plug(), for the network interface behind a port, which must exist. */
void card_set_carrier(struct card *card, unsigned int port, bool has_carrier);
/* The longest datagram that may go on the wire: the port's active MTU. */
void card_set_wire_mtu(struct card_switch *sw, __u32 bytes);

#endif
