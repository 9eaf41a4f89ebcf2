// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include <mfhca/hw/cx_setup.h>

#include "census.h"
#include "image.h"
#include "names.h"

#define NO_UAR	 (~0U)
#define KEY_SIZE 32

#define NUMBER(value) ((json_int_t)(value))

struct census {
	/* A copy that is not strict, as a ring may change while it is read. */
	struct card card;
	json_t *owners; /* by key, in the order of their finding */
	json_t *uars; /* of a guest's PDs, since a region has none */
	bool failed;
};

static void append(struct census *census, json_t *list, json_t *item)
{
	census->failed |= json_array_append_new(list, item);
}

static json_t *number_if(bool present, __u64 value)
{
	return present ? json_integer(value) : json_null();
}

static json_t *owner_of(struct census *census, __u32 client, __u32 uar)
{
	bool guest = census->card.host->serves_guest;
	unsigned int card = census->card.index;
	char key[KEY_SIZE];

	sprintf(key, "%u %u", guest ? card : 0, guest ? uar : client);
	if (!json_object_get(census->owners, key))
		json_object_set_new(
			census->owners, key,
			json_pack("{s:o*, s:o*, s:o*, s:[], s:[], s:[], s:[]}",
				  "client", guest ? NULL : json_integer(client),
				  "card", guest ? json_integer(card) : NULL,
				  "uar",
				  guest ? number_if(uar != NO_UAR, uar) : NULL,
				  "qps", "cqs", "srqs", "mrs"));
	return json_object_get(census->owners, key);
}

static void add_object(struct census *census, const char *kind, __u32 client,
		       __u32 uar, json_t *object)
{
	census->failed |= json_object_set_new(object, "card",
					      json_integer(census->card.index));
	append(census, json_object_get(owner_of(census, client, uar), kind),
	       object);
}

/* Given a UAR, notes it as the PD's. Returns the one that has been noted. */
static __u32 uar_of_pd(struct census *census, __u32 pd, __u32 uar)
{
	char key[KEY_SIZE];
	json_t *known;

	sprintf(key, "%u %u", census->card.index, pd);
	if (uar != NO_UAR)
		json_object_set_new(census->uars, key, json_integer(uar));
	known = json_object_get(census->uars, key);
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

/* These two walk a ring as the engine would, and so use up their @copy. */
static __u32 count_sends(struct card *card, struct card_qp *copy)
{
	__u32 count = 0;

	for (; count < 1U << copy->config.sq.log_size &&
	       card->chip->has_send(card, copy);
	     count++)
		copy->requester.done++;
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

static void add_qp(struct census *census, const struct card_qp *qp)
{
	struct card_qp copy = *qp;
	const struct card_qp_config *config = &copy.config;
	bool has_rq = !config->has_srq && config->transport != MFHCA_XRC;
	bool has_peer = config->transport != MFHCA_UD &&
			config->transport != MFHCA_MLX &&
			(config->path.dlid || config->path.global);
	struct card *card = &census->card;
	struct card_traffic traffic = {};
	char gid[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, config->path.dgid, gid, sizeof(gid));
	counters_add_qp(&traffic, &copy);
	add_object(
		census, "qps", qp->client,
		uar_of_pd(census, config->pd, config->uar),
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

static void add_cq(struct census *census, struct card_cq *cq)
{
	static const char *const armings[] = {
		[CARD_ARMED_SOLICITED] = "solicited", [CARD_ARMED] = "any"
	};
	__u32 consumed =
		host_count(&census->card, &cq->ring, &cq->doorbell_count);
	__u32 mask = (1U << cq->ring.log_size) - 1;

	add_object(census, "cqs", cq->client, cq->uar,
		   json_pack("{s:i, s:i, s:i, s:i, s:s?, s:b}", "cqn",
			     cq->number, "completions",
			     (cq->producer - consumed) & mask, "capacity", mask,
			     "work_queues", cq->qps, "armed",
			     armings[cq->arming], "broken", cq->error));
}

static void add_srq(struct census *census, struct card_srq *srq)
{
	/* On ConnectX an SRQ has no doorbell, and so no UAR. */
	__u32 uar = census->card.chip == &card_connectx ? NO_UAR : srq->uar;
	__u32 taken = srq->position;
	__u16 waiting =
		host_count(&census->card, &srq->ring, &srq->doorbell_count) -
		taken;

	add_object(census, "srqs", srq->client, uar_of_pd(census, srq->pd, uar),
		   json_pack("{s:i, s:i, s:i, s:o, s:i, s:i, s:b}", "srqn",
			     srq->number, "pd", srq->pd, "receives", waiting,
			     "slots", ring_size(&srq->ring, true), "limit",
			     srq->limit, "qp_count", srq->qps, "xrc",
			     srq->takes_xrc));
}

static json_t *describe_access(struct census *census, unsigned int access)
{
	static const struct card_name rights[] = {
		{ "local_write", MFHCA_ACCESS_LOCAL_WRITE },
		{ "remote_read", MFHCA_ACCESS_REMOTE_READ },
		{ "remote_write", MFHCA_ACCESS_REMOTE_WRITE },
		{ "remote_atomic", MFHCA_ACCESS_ATOMIC },
		{ "mw_bind", MFHCA_ACCESS_BIND },
	};
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (access & rights[i].value)
			append(census, list, json_string(rights[i].name));
	return list;
}

/* A JSON number cannot be relied on for 64 bits, so an address is text. */
static void add_region(struct census *census, const struct card_region *region)
{
	static const char *const kinds[] = { "region", "fast", "window1",
					     "window2" };

	add_object(
		census, "mrs", region->client,
		uar_of_pd(census, region->pd, NO_UAR),
		json_pack("{s:I, s:s, s:b, s:i, s:o, s:o, s:o}", "key",
			  NUMBER(region->key), "kind", kinds[region->kind],
			  "valid", region_is_valid(region), "pd", region->pd,
			  "address", json_sprintf("0x%llx", region->start),
			  "length",
			  number_if((__s64)region->length >= 0, region->length),
			  "access",
			  describe_access(census,
					  is_window(region) ?
						  region->binding.access :
						  region->access)));
}

static void add_objects(struct census *census)
{
	const struct card_firmware *firmware = census->card.firmware;
	struct card_state *state = census->card.state;

	for (__u32 i = set_next(&state->live_qps, 0); i < CARD_QPS;
	     i = set_next(&state->live_qps, i + 1))
		add_qp(census, &state->qps[i]);
	for (__u32 i = 0; i < firmware->cqs_used; i++)
		if (state->cqs[i].live)
			add_cq(census, &state->cqs[i]);
	for (__u32 i = 0; i < firmware->srqs_used; i++)
		if (state->srqs[i].live)
			add_srq(census, &state->srqs[i]);
	for (__u32 i = 0; i < firmware->regions_used; i++)
		if (state->regions[i].live)
			add_region(census, &state->regions[i]);
}

static json_t *describe_ports(struct census *census)
{
	static const char *const states[] = { "DOWN", "DOWN", "INIT", "ARMED",
					      "ACTIVE" };
	json_t *ports = json_array();

	for (unsigned int number = 1; number <= port_count(&census->card);
	     number++) {
		const struct card_port *port = port_find(&census->card, number);

		append(census, ports,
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
					    &census->card, port,
					    census->card.host->serves_guest)));
	}
	return ports;
}

static json_t *describe_errors(struct census *census)
{
	static const char *const others[] = { "receiver_not_ready",
					      "out_of_sequence",
					      "datagram_dropped",
					      "cq_overrun" };
	const struct card_state *state = census->card.state;
	json_t *errors = json_array();

	for (unsigned int error = 0; error < CARD_ERRORS; error++) {
		json_int_t out = state->errors[CARD_OUT][error],
			   in = state->errors[CARD_IN][error];

		if (out || in)
			append(census, errors,
			       json_pack("{s:s, s:I, s:I}", "error",
					 error < CARD_ERROR_NOT_READY ?
						 name_of(syndrome_names,
							 error) :
						 others[error -
							CARD_ERROR_NOT_READY],
					 "as_requester", out, "as_responder",
					 in));
	}
	return errors;
}

/* A table is taken to reach as far as the next one. */
static json_t *describe_icm(struct census *census)
{
#define TABLE(name, field, present)                                 \
	{                                                           \
		name, present,                                      \
			(mfhca_load64(MFHCA_WORD(profile, field)) & \
			 ~MFHCA_INIT_BASE_LOW_BITS) >>              \
				MFHCA_PAGE_SHIFT                    \
	}
	struct card_firmware *firmware = census->card.firmware;
	struct mfhca_init_hca *profile = &firmware->profile;
	bool connectx = census->card.chip == &card_connectx;
	const struct table {
		const char *name;
		bool present;
		__u64 first_page;
	} tables[] = {
		TABLE("qp", MFHCA_INIT_QPC_BASE, true),
		TABLE("eqp", CX_INIT_AUXC_BASE, connectx),
		TABLE("eqp", IH_INIT_EQPC_BASE, !connectx),
		TABLE("alt", CX_INIT_ALTC_BASE, connectx),
		TABLE("rdb", MFHCA_INIT_RDB_BASE, true),
		TABLE("srq", MFHCA_INIT_SRQC_BASE, true),
		TABLE("cq", MFHCA_INIT_CQC_BASE, true),
		TABLE("eq", MFHCA_INIT_EQC_BASE, true),
		TABLE("mpt", MFHCA_INIT_MPT_BASE, true),
		TABLE("mtt", MFHCA_INIT_MTT_BASE, true),
		TABLE("mgm", MFHCA_INIT_MGM_BASE, true),
		TABLE("cmpt", CX_INIT_CMPT_BASE, connectx),
		TABLE("records", ARBEL_INIT_UARC_BASE, !connectx),
		TABLE("eec", IH_INIT_EEC_BASE, !connectx),
		TABLE("eeec", IH_INIT_EEEC_BASE, !connectx),
	}, *const end = tables + ARRAY_SIZE(tables);
#undef TABLE
	json_t *list = json_array();

	if (firmware->stage != CARD_OPEN || !firmware->icm_pages)
		return list;
	for (const struct table *table = tables; table < end; table++) {
		__u64 last = firmware->icm_used, pages = 0;

		if (!table->present)
			continue;
		for (const struct table *next = tables; next < end; next++)
			if (next->present &&
			    next->first_page > table->first_page &&
			    next->first_page < last)
				last = next->first_page;
		for (__u64 page = table->first_page; page < last; page++)
			pages += !!census->card.state->icm[page];
		append(census, list,
		       json_pack("{s:s, s:I}", "table", table->name,
				 "mapped_bytes",
				 NUMBER(pages * MFHCA_PAGE_SIZE)));
	}
	return list;
}

json_t *card_switch_census(struct card_switch *sw)
{
	struct census census = { .owners = json_object(),
				 .uars = json_object() };
	json_t *cards = json_array(), *owners = json_array(), *owner, *all;
	const char *key;

	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		census.card = *card;
		census.card.strict = false;
		pthread_mutex_lock(&card->firmware->mutex);
		append(&census, cards,
		       json_pack("{s:i, s:s, s:b, s:o, s:o, s:o}", "card",
				 card->index, "chip", card_model(card)->name,
				 "running", card->firmware->stage == CARD_OPEN,
				 "ports", describe_ports(&census), "errors",
				 describe_errors(&census), "icm",
				 describe_icm(&census)));
		add_objects(&census);
		pthread_mutex_unlock(&card->firmware->mutex);
	}
	json_object_foreach(census.owners, key, owner)
		append(&census, owners, json_incref(owner));
	json_decref(census.owners);
	json_decref(census.uars);

	all = json_pack("{s:f, s:o, s:o}", "seconds", card_now() / 1e9, "cards",
			cards, "owners", owners);
	if (!census.failed)
		return all;
	json_decref(all);
	return NULL;
}
