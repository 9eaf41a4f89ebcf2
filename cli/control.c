// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca fault, link and card, for a fabric or a server that is running. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static int connect_to_server(const char *directory)
{
	char resolved[PATH_MAX];
	int socket = realpath(directory, resolved) ?
			     protocol_connect_to_any(resolved) :
			     -errno;

	if (socket < 0)
		give_up("no server answers in %s: %s", directory,
			strerror(-socket));
	return socket;
}

int control_connect(const struct options *options)
{
	const char *directory = getenv(FABRIC_DIRECTORY_VARIABLE);
	struct fabric_place place;
	int socket;

	if (options->server)
		return connect_to_server(options->server);
	if (options->names_fabric || !directory || !*directory) {
		if (!place_find(&place, options->fabric))
			exit(EXIT_TROUBLE);
		place_prefer_wired(&place);
		directory = place.directory;
	}
	socket = protocol_connect(directory);
	if (socket == -ENOENT || socket == -ECONNREFUSED)
		give_up("fabric '%s' is not running", basename(directory));
	if (socket < 0)
		give_up("cannot reach fabric '%s': %s", basename(directory),
			protocol_strerror(-socket));
	return socket;
}

static void refuse_port(const struct cable_change *cable)
{
	if (cable->card == NO_CARD)
		give_up("no card is known as '%s'; give its number from 'mfhca show'",
			cable->device);
	give_up("there is no card %u with a port %u%s", cable->card,
		cable->port,
		cable->port == 2 ? "; --ports 2 gives each card a second port" :
				   "");
}

static void refuse_card(const struct cable_change *change, int error)
{
	if (change->card == NO_CARD)
		refuse_port(change);
	if (error == -ENODEV)
		give_up("there is no card %u", change->card);
	if (error == -EALREADY && change->plugged)
		give_up("card %u has not been removed; only --cards gives a fabric more",
			change->card);
	if (error == -EALREADY)
		give_up("card %u has been removed already", change->card);
	if (error == -EIO)
		give_up("card %u has failed, and stays dead until its fabric ends",
			change->card);
}

static void call_giving(int socket, struct message *message, int given,
			struct message_fds *fds)
{
	const struct message request = *message;
	int error = protocol_call(socket, message, given, fds);

	if (!error)
		return;
	if (error == -EPROTO)
		give_up("those cards are run by another build of mfhca");
	if (error == -ENOSPC && request.type == REQUEST_ADD_RULE)
		give_up("there are %d fault rules already, which is the most",
			CARD_RULES);
	if (error == -ENOENT && request.type == REQUEST_CLEAR_RULES)
		give_up("there is no fault rule %llu", request.value);
	if (error == -ENODEV && request.type == REQUEST_PLUG)
		refuse_port(&message->cable);
	if (request.type == REQUEST_HOTPLUG)
		refuse_card(&message->cable, error);
	give_up("the cards did not answer: %s", strerror(-error));
}

void control_call(int socket, struct message *message, struct message_fds *fds)
{
	call_giving(socket, message, -1, fds);
}

__u32 add_rule(int socket, const struct card_rule *rule, __u32 run)
{
	struct message message = { .type = REQUEST_ADD_RULE,
				   .size = sizeof(*rule),
				   .rules = { *rule } };

	message.rules->run = run;
	call_giving(socket, &message,
		    run && fcntl(STDERR_FILENO, F_GETFD) >= 0 ? STDERR_FILENO :
								-1,
		    NULL);
	return message.rules->id;
}

static void list_rules(int socket)
{
	struct message message = { .type = REQUEST_LIST_RULES };
	char text[CARD_LINE_SIZE];

	control_call(socket, &message, NULL);
	printf("%-4s %-10s %-8s %s\n", "ID", "FIRED", "FOR", "RULE");
	for (size_t i = 0; i < message.size / sizeof(*message.rules); i++) {
		const struct card_rule *rule = &message.rules[i];

		card_rule_format(rule, text);
		printf("%-4u %-10u %-8s %s\n", rule->id, rule->fired,
		       rule->run ? "one run" : "all", text);
	}
}

static void clear_rules(const struct options *options, const char *operand)
{
	__u32 id = 0;

	if (operand && !is_word(operand, "all") &&
	    (!read_integer(operand, &id) || !id))
		give_up("'fault clear' takes a rule's ID or 'all', not '%s'",
			operand);
	control_call(control_connect(options),
		     &(struct message){ .type = REQUEST_CLEAR_RULES,
					.value = id },
		     NULL);
}

int command_fault(const struct options *options, char **operands)
{
	static const struct card_name removals[] = {
		{ "remove", 0 }, { "rm", 0 }, { "delete", 0 }, { "del", 0 }, {},
	};
	const char *verb = operands[0] ?: "";
	const char *operand = operands[0] ? operands[1] : NULL;
	const bool lists = is_word(verb, "list") || is_word(verb, "ls") ||
			   is_word(verb, "show");
	const bool clears = is_word(verb, "clear") ||
			    (operand && find_name(removals, verb));
	struct card_rule rule;

	if (is_word(verb, "add") && operand) {
		/* A shell splits a rule that has spaces. */
		for (char **more = operands + 2; *more; more++)
			operand = join_words(operand, *more);
		parse_rule(&rule, operand);
		if (options->server)
			check_rule_for_guests(&rule);
		printf("%u\n", add_rule(control_connect(options), &rule, 0));
		if (card_rule_is_for_data_path(&rule))
			complain(
				"a rule for a verb that posts, polls or arms is sure to reach only the queues that are created from now on");
	} else if (lists && !operand) {
		list_rules(control_connect(options));
	} else if (clears && (!operand || !operands[2])) {
		clear_rules(options, operand);
	} else {
		give_up("fault takes 'add RULE', 'list' or 'clear [ID]'");
	}
	return EXIT_SUCCESS;
}

/* Takes 1, mfhca1 and "card 1". */
static bool parse_card(struct cable_change *cable, const char *card)
{
	const char *number = after_word(card, "card");

	if (read_integer(card, &cable->card))
		return true;
	if (!number || !read_integer(number, &cable->card))
		cable->card = NO_CARD;
	snprintf(cable->device, sizeof(cable->device), "%s", card);
	return *card;
}

static bool parse_port(struct cable_change *cable, char *text)
{
	const char *port = cut_port(text);

	return (!port || read_integer(port, &cable->port)) &&
	       parse_card(cable, trim(text));
}

/* As ip-link(8) has it, the state may come last, and "set" first. */
int command_link(const struct options *options, char **operands)
{
	struct message message = { .type = REQUEST_PLUG,
				   .size = sizeof(message.cable),
				   .cable = { .port = 1 } };
	bool has_state = false;
	char *port = NULL;

	operands += *operands && is_word(*operands, "set");
	for (; *operands; operands++) {
		const bool up = is_word(*operands, "up");

		if (!has_state && (up || is_word(*operands, "down"))) {
			has_state = true;
			message.cable.plugged = up;
		} else {
			port = port ? join_words(port, *operands) : *operands;
		}
	}
	if (!has_state || (port && !parse_port(&message.cable, trim(port))))
		give_up("link takes 'down' or 'up', and then CARD[:PORT] if not 0:1");
	control_call(control_connect(options), &message, NULL);
	return EXIT_SUCCESS;
}

int command_card(const struct options *options, char **operands)
{
	static const struct card_name actions[] = {
		{ "remove", false },
		{ "rm", false },
		{ "delete", false },
		{ "del", false },
		{ "unplug", false },
		{ "unbind", false },
		{ "add", true },
		{ "insert", true },
		{ "plug", true },
		{ "bind", true },
		{},
	};
	struct message message = { .type = REQUEST_HOTPLUG,
				   .size = sizeof(message.cable) };
	const struct card_name *action = NULL;
	char *card = NULL;

	for (; *operands; operands++) {
		if (!action && find_name(actions, *operands))
			action = find_name(actions, *operands);
		else
			card = card ? join_words(card, *operands) : *operands;
	}
	if (!action || (card && !parse_card(&message.cable, trim(card))))
		give_up("card takes 'remove' or 'add', and then CARD if not 0");
	message.cable.plugged = action->value;
	control_call(control_connect(options), &message, NULL);
	return EXIT_SUCCESS;
}
