// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "agent.h"
#include "classes.h"

/* Linux's tables end here. */
#define CLASSES	       0x50
#define CLASS_VERSIONS 0x83

#define OUI_MASK 0xffffff

static LIST_HEAD(, mad_agent) agents;

static bool names_valid_class(const struct mad_agent *agent)
{
	const u8 class = agent->mgmt_class;

	return (class < CLASSES || class_is_subnet(class)) &&
	       class_is_subnet(class) == agent->subnet &&
	       agent->class_version < CLASS_VERSIONS &&
	       agent->oui <= OUI_MASK && (agent->oui || !class_has_oui(class));
}

static bool share_port(const struct mad_agent *a, const struct mad_agent *b)
{
	return !a->device || !b->device ||
	       (a->device == b->device && a->port == b->port);
}

/* The agent that takes any of the requests that @wanted names. */
static struct mad_agent *find_taker(const struct mad_agent *wanted)
{
	struct mad_agent *agent;

	if (!wanted->mgmt_class)
		return NULL;
	LIST_FOREACH(agent, &agents, link)
		if (share_port(agent, wanted) &&
		    agent->mgmt_class == wanted->mgmt_class &&
		    agent->class_version == wanted->class_version &&
		    (agent->oui == wanted->oui ||
		     !class_has_oui(agent->mgmt_class)) &&
		    (agent->methods[0] & wanted->methods[0] ||
		     agent->methods[1] & wanted->methods[1]))
			break;
	return agent;
}

static struct mad_agent *find_by_id(u32 id)
{
	struct mad_agent *agent;

	LIST_FOREACH(agent, &agents, link)
		if (agent->id == id)
			break;
	return agent;
}

int mad_register_agent(struct mad_agent *agent)
{
	static u32 last_id;

	if (agent->mgmt_class &&
	    (!names_valid_class(agent) || find_taker(agent)))
		return -EINVAL;
	/* Ids go round, so that a late response finds no later agent. */
	while (!++last_id || find_by_id(last_id))
		;
	agent->id = last_id;
	LIST_INSERT_HEAD(&agents, agent, link);
	return 0;
}

void mad_unregister_agent(struct mad_agent *agent)
{
	LIST_REMOVE(agent, link);
}

/* It ends the headers of a vendor's class. */
static u32 oui_of(const struct ib_mad *mad)
{
	__be32 word;

	memcpy(&word, (const u8 *)mad + VENDOR_DATA_OFFSET - sizeof(word),
	       sizeof(word));
	return be32_to_cpu(word) & OUI_MASK;
}

struct mad_agent *mad_find_agent(const struct mad_receive *received)
{
	const struct ib_mad_hdr *header = &received->mad->mad_hdr;
	struct mad_agent *asker, wanted = {
		.device = received->from.device,
		.port = received->from.ah.port_num,
		.mgmt_class = header->mgmt_class,
		.class_version = header->class_version,
		.oui = oui_of(received->mad),
	};

	if (!mad_is_response(header)) {
		wanted.methods[header->method / 64] =
			BIT_ULL(header->method % 64);
		return find_taker(&wanted);
	}
	asker = find_by_id(upper_32_bits(be64_to_cpu(header->tid)));
	return asker && asker->device && share_port(asker, &wanted) &&
			       asker->subnet == received->from.subnet ?
		       asker :
		       NULL;
}
