// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The resource dump: the cards' ports, errors, ICM and objects, as JSON. */
#include <arpa/inet.h>
#include <stdio.h>

#include "card/engine/requester.h"
#include "card/firmware/image.h"
#include "card/mad/counters.h"
#include "names.h"
#include "resource_dump.h"

#define NO_UAR	 (~0U)
#define KEY_SIZE 32

#define NUMBER(value) ((json_int_t)(value))

struct resource_dump {
	/* A copy that is not strict, as a ring may change while it is read. */
	struct card card;
	json_t *owners; /* by key, in the order of their finding */
	json_t *uars; /* of a guest's PDs, since an MR has none */
	bool failed;
};

static void append(struct resource_dump *dump, json_t *list, json_t *item)
{
	dump->failed |= json_array_append_new(list, item);
}

static json_t *number_if(bool present, __u64 value)
{
	return present ? json_integer(value) : json_null();
}

static json_t *owner_of(struct resource_dump *dump, __u32 client, __u32 uar)
{
	bool guest = dump->card.host->hides_clients;
	unsigned int card = dump->card.index;
	char key[KEY_SIZE];

	sprintf(key, "%u %u", guest ? card : 0, guest ? uar : client);
	if (!json_object_get(dump->owners, key))
		json_object_set_new(
			dump->owners, key,
			json_pack("{s:o*, s:o*, s:o*, s:[], s:[], s:[], s:[]}",
				  "client", guest ? NULL : json_integer(client),
				  "card", guest ? json_integer(card) : NULL,
				  "uar",
				  guest ? number_if(uar != NO_UAR, uar) : NULL,
				  "qps", "cqs", "srqs", "mrs"));
	return json_object_get(dump->owners, key);
}

static void add_object(struct resource_dump *dump, const char *kind,
		       __u32 client, __u32 uar, json_t *object)
{
	dump->failed |= json_object_set_new(object, "card",
					    json_integer(dump->card.index));
	append(dump, json_object_get(owner_of(dump, client, uar), kind),
	       object);
}

/* Notes @uar as the PD's, unless it is NO_UAR. Returns the PD's UAR. */
static __u32 uar_of_pd(struct resource_dump *dump, __u32 pd, __u32 uar)
{
	char key[KEY_SIZE];
	json_t *known;

	sprintf(key, "%u %u", dump->card.index, pd);
	if (uar != NO_UAR)
		json_object_set_new(dump->uars, key, json_integer(uar));
	known = json_object_get(dump->uars, key);
	return known ? json_integer_value(known) : NO_UAR;
}

static json_t *with_traffic(json_t *object, struct card_traffic traffic)
{
	if (!json_object_update_new(
		    object,
		    json_pack("{s:I, s:I, s:I, s:I}", "sent_bytes",
			      NUMBER(traffic.bytes[CARD_OUT]), "sent_packets",
			      NUMBER(traffic.packets[CARD_OUT]),
			      "received_bytes", NUMBER(traffic.bytes[CARD_IN]),
			      "received_packets",
			      NUMBER(traffic.packets[CARD_IN]))))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *ring_size(const struct card_ring *ring, bool present)
{
	return number_if(present && ring->log_size != CARD_LOG_CHAIN,
			 1U << ring->log_size);
}

/* Both counts walk a ring as the engine would, and so use up their @copy. */
static __u32 count_sends(struct card *card, struct card_qp *copy)
{
	__u32 count = 0;

	for (; count < 1U << copy->config.sq.log_size &&
	       requester_is_posted(card, copy, copy->requester.retired);
	     count++)
		copy->requester.retired++;
	return count;
}

static __u32 count_receives(struct card *card, struct card_qp *copy)
{
	__u32 count = 0, more;

	while (count < 1U << copy->config.rq.log_size &&
	       (more = card->chip->count_receives(card, copy))) {
		copy->responder.done += more;
		count += more;
	}
	return count;
}

static void add_qp(struct resource_dump *dump, const struct card_qp *qp)
{
	struct card_qp copy = *qp;
	const struct card_qp_config *config = &copy.config;
	bool has_rq = !config->has_srq && config->transport != MFHCA_XRC;
	bool has_peer = config->transport != MFHCA_UD &&
			config->transport != MFHCA_MLX &&
			(config->path.dlid || config->path.global);
	struct card *card = &dump->card;
	struct card_traffic traffic = {};
	char gid[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, config->path.dgid, gid, sizeof(gid));
	counters_add_qp(&traffic, &copy);
	add_object(
		dump, "qps", qp->client,
		uar_of_pd(dump, config->pd, config->uar),
		with_traffic(
			json_pack(
				"{s:i, s:s, s:s, s:i, s:i, s:o, s:s?, s:o, s:i, s:i, s:o, s:i, s:o, s:o, s:o, s:s?}",
				"qpn", config->number, "type",
				name_of(transport_names, config->transport),
				"state",
				name_of(qp_state_names, qp_state(&copy)), "pd",
				config->pd, "port", config->path.port,
				"peer_lid",
				number_if(has_peer && config->path.dlid,
					  config->path.dlid),
				"peer_gid",
				has_peer && config->path.global ? gid : NULL,
				"peer_qpn",
				number_if(has_peer, config->remote_qpn),
				"send_cq", config->send_cq, "receive_cq",
				config->receive_cq, "srq",
				number_if(config->has_srq, config->srq),
				"sends", count_sends(card, &copy), "send_slots",
				ring_size(&config->sq, true), "receives",
				has_rq ? json_integer(
						 count_receives(card, &copy)) :
					 json_null(),
				"receive_slots", ring_size(&config->rq, has_rq),
				"last_error",
				copy.last_error ? name_of(syndrome_names,
							  copy.last_error) :
						  NULL),
			traffic));
}

static void add_cq(struct resource_dump *dump, struct card_cq *cq)
{
	static const char *const armings[] = {
		[CARD_ARMED_SOLICITED] = "solicited", [CARD_ARMED] = "any"
	};
	__u32 consumed =
		host_count(&dump->card, &cq->ring, &cq->doorbell_count);
	__u32 mask = (1U << cq->ring.log_size) - 1;

	add_object(dump, "cqs", cq->client, cq->uar,
		   json_pack("{s:i, s:i, s:i, s:i, s:s?, s:b}", "cqn",
			     cq->number, "completions",
			     (cq->producer - consumed) & mask, "capacity", mask,
			     "work_queues", cq->qps, "armed",
			     armings[cq->arming], "broken", cq->error));
}

static void add_srq(struct resource_dump *dump, struct card_srq *srq)
{
	__u32 uar = dump->card.chip->srq_has_uar ? srq->uar : NO_UAR;
	__u32 taken = srq->position;
	__u16 waiting =
		host_count(&dump->card, &srq->ring, &srq->doorbell_count) -
		taken;

	add_object(dump, "srqs", srq->client, uar_of_pd(dump, srq->pd, uar),
		   json_pack("{s:i, s:i, s:i, s:o, s:i, s:i, s:b}", "srqn",
			     srq->number, "pd", srq->pd, "receives", waiting,
			     "slots", ring_size(&srq->ring, true), "limit",
			     srq->limit, "qp_count", srq->qps, "xrc",
			     srq->takes_xrc));
}

static json_t *describe_access(struct resource_dump *dump, unsigned int access)
{
	static const struct card_name rights[] = {
		{ "local_write", MFHCA_ACCESS_LOCAL_WRITE },
		{ "remote_read", MFHCA_ACCESS_REMOTE_READ },
		{ "remote_write", MFHCA_ACCESS_REMOTE_WRITE },
		{ "remote_atomic", MFHCA_ACCESS_ATOMIC },
		{ "mw_bind", MFHCA_ACCESS_BIND },
		{ "flush_global", MFHCA_ACCESS_FLUSH_GLOBAL },
		{ "flush_persistent", MFHCA_ACCESS_FLUSH_PERSISTENT },
	};
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (access & rights[i].value)
			append(dump, list, json_string(rights[i].name));
	return list;
}

/* A JSON number cannot be relied on for 64 bits, so an address is text. */
static void add_mr(struct resource_dump *dump, const struct card_mr *mr)
{
	static const char *const kinds[] = { "region", "fast", "window1",
					     "window2" };

	add_object(dump, "mrs", mr->client, uar_of_pd(dump, mr->pd, NO_UAR),
		   json_pack("{s:I, s:s, s:b, s:i, s:o, s:o, s:o}", "key",
			     NUMBER(mr->key), "kind", kinds[mr->kind], "valid",
			     mr_is_valid(mr), "pd", mr->pd, "address",
			     json_sprintf("0x%llx", mr->start), "length",
			     number_if((__s64)mr->length >= 0, mr->length),
			     "access",
			     describe_access(dump, is_mw(mr) ?
							   mr->binding.access :
							   mr->access)));
}

static void add_objects(struct resource_dump *dump)
{
	const struct card_firmware *firmware = dump->card.firmware;
	struct card_state *state = dump->card.state;

	for (__u32 i = set_next(&state->live_qps, 0); i < CARD_QPS;
	     i = set_next(&state->live_qps, i + 1))
		add_qp(dump, &state->qps[i]);
	for (__u32 i = 0; i < firmware->cqs_used; i++)
		if (state->cqs[i].live)
			add_cq(dump, &state->cqs[i]);
	for (__u32 i = 0; i < firmware->srqs_used; i++)
		if (state->srqs[i].live)
			add_srq(dump, &state->srqs[i]);
	for (__u32 i = 0; i < firmware->mrs_used; i++)
		if (state->mrs[i].live)
			add_mr(dump, &state->mrs[i]);
}

static json_t *describe_ports(struct resource_dump *dump)
{
	static const char *const states[] = { "DOWN", "DOWN", "INIT", "ARMED",
					      "ACTIVE" };
	json_t *ports = json_array();

	for (unsigned int number = 1; number <= port_count(&dump->card);
	     number++) {
		const struct card_port *port = port_find(&dump->card, number);

		append(dump, ports,
		       with_traffic(json_pack("{s:i, s:s, s:s, s:i, s:I, s:I}",
					      "port", number, "state",
					      states[port->state], "link",
					      port->is_ethernet ? "ethernet" :
								  "infiniband",
					      "lid", port->lid,
					      "pkey_violations",
					      NUMBER(port->pkey_violations),
					      "qkey_violations",
					      NUMBER(port->qkey_violations)),
				    counters_of_port(
					    &dump->card, port,
					    dump->card.host->hides_clients)));
	}
	return ports;
}

static json_t *describe_errors(struct resource_dump *dump)
{
	static const char *const others[] = {
		"receiver_not_ready", "out_of_sequence", "datagram_dropped",
		"cq_overrun",	      "duplicate",	 "timeout"
	};
	const struct card *card = &dump->card;
	json_t *errors = json_array();

	for (unsigned int error = 0; error < CARD_ERRORS; error++) {
		json_int_t out = counters_of_error(card, 0, CARD_OUT, error),
			   in = counters_of_error(card, 0, CARD_IN, error);

		if (out || in)
			append(dump, errors,
			       json_pack("{s:s, s:I, s:I}", "error",
					 error < CARD_ERROR_RNR_NAK ?
						 name_of(syndrome_names,
							 error) :
						 others[error -
							CARD_ERROR_RNR_NAK],
					 "as_requester", out, "as_responder",
					 in));
	}
	return errors;
}

/* Those from ROCE_FIRST_DROP on, or else those before. Zeros are listed too. */
static json_t *describe_wire(struct resource_dump *dump, bool drops)
{
	static const char *const names[ROCE_COUNTERS] = {
		[ROCE_SENT] = "sent",
		[ROCE_RECEIVED] = "received",
		[ROCE_RETRANSMITTED] = "retransmitted",
		[ROCE_TIMEOUTS] = "timeouts",
		[ROCE_PROBES] = "probes",
		[ROCE_NAKS_SENT] = "sequence_naks_sent",
		[ROCE_NAKS_RECEIVED] = "sequence_naks_received",
		[ROCE_DUPLICATES] = "duplicates",
		[ROCE_NOT_SENT] = "not_sent",
		[ROCE_OVERFLOW] = "socket_full",
		[ROCE_PORT_DOWN] = "port_down",
		[ROCE_MALFORMED] = "malformed",
		[ROCE_BAD_ICRC] = "bad_icrc",
		[ROCE_CONGESTION_NOTICE] = "congestion_notice",
		[ROCE_WRONG_ADDRESS] = "wrong_address",
		[ROCE_NOT_ADMITTED] = "no_such_qp",
		[ROCE_OUT_OF_SEQUENCE] = "out_of_sequence",
		[ROCE_BUSY] = "qp_busy",
		[ROCE_INJECTED] = "fault_rule",
	};
	const struct roce_state *state = &dump->card.sw->state->roce;
	json_t *list = json_array();

	if (!state->has_wire || dump->card.index)
		return list;
	for (unsigned int i = drops ? ROCE_FIRST_DROP : 0;
	     i < (drops ? ROCE_COUNTERS : ROCE_FIRST_DROP); i++)
		append(dump, list,
		       json_pack("{s:s, s:I}", drops ? "cause" : "counter",
				 names[i], "count",
				 NUMBER(state->counters[i])));
	return list;
}

static __u64 first_page(const struct card_firmware *firmware,
			const struct card_icm_table *table)
{
	return (mfhca_load64(&firmware->profile.words[table->base_word]) &
		~MFHCA_INIT_BASE_LOW_BITS) >>
	       MFHCA_PAGE_SHIFT;
}

/* A table is taken to reach as far as the next one. */
static __u64 count_mapped_pages(const struct card *card,
				const struct card_icm_table *table)
{
	const struct card_firmware *firmware = card->firmware;
	const __u64 first = first_page(firmware, table);
	__u64 end = firmware->icm_used, pages = 0;

	for (table = firmware->image->icm_tables; table->name; table++)
		if (first_page(firmware, table) > first &&
		    first_page(firmware, table) < end)
			end = first_page(firmware, table);
	for (__u64 page = first; page < end; page++)
		pages += !!card->state->icm[page];
	return pages;
}

static json_t *describe_icm(struct resource_dump *dump)
{
	const struct card *card = &dump->card;
	json_t *list = json_array();

	if (card->firmware->stage != CARD_OPEN || !card->firmware->icm_pages)
		return list;
	for (const struct card_icm_table *table =
		     card->firmware->image->icm_tables;
	     table->name; table++)
		append(dump, list,
		       json_pack("{s:s, s:I}", "table", table->name,
				 "mapped_bytes",
				 NUMBER(count_mapped_pages(card, table) *
					MFHCA_PAGE_SIZE)));
	return list;
}

json_t *card_switch_resource_dump(struct card_switch *sw)
{
	struct resource_dump dump = { .owners = json_object(),
				      .uars = json_object() };
	json_t *cards = json_array(), *owners = json_array(), *owner, *all;
	const char *key;

	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		dump.card = *card;
		dump.card.strict = false;
		pthread_mutex_lock(&card->firmware->mutex);
		append(&dump, cards,
		       json_pack(
			       "{s:i, s:s, s:b, s:b, s:o, s:o, s:o, s:o, s:o}",
			       "card", card->index, "chip",
			       card_model(card)->name, "running",
			       card->firmware->stage == CARD_OPEN, "removed",
			       card->firmware->removed[0], "ports",
			       describe_ports(&dump), "errors",
			       describe_errors(&dump), "wire",
			       describe_wire(&dump, false), "drops",
			       describe_wire(&dump, true), "icm",
			       describe_icm(&dump)));
		add_objects(&dump);
		pthread_mutex_unlock(&card->firmware->mutex);
	}
	json_object_foreach(dump.owners, key, owner)
		append(&dump, owners, json_incref(owner));
	json_decref(dump.owners);
	json_decref(dump.uars);

	all = json_pack("{s:f, s:o, s:o}", "seconds", card_now() / 1e9, "cards",
			cards, "owners", owners);
	if (!dump.failed)
		return all;
	json_decref(all);
	return NULL;
}
