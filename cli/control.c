// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca fault and mfhca link, for a fabric or a server that is running. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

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

void control_call(int socket, struct message *message, struct message_fds *fds)
{
	const struct message request = *message;
	int error = protocol_call(socket, message, -1, fds);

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
		give_up("there is no card %u with a port %u%s",
			request.cable.card, request.cable.port,
			request.cable.port == 2 ?
				"; --ports 2 gives each card a second port" :
				"");
	give_up("the cards did not answer: %s", strerror(-error));
}

__u32 add_rule(int socket, const struct card_rule *rule, __u32 run)
{
	struct message message = { .type = REQUEST_ADD_RULE,
				   .size = sizeof(*rule),
				   .rules = { *rule } };

	message.rules->run = run;
	control_call(socket, &message, NULL);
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

/* Reads a decimal number, and moves *@text past it. */
static bool take_number(const char **text, __u32 *number)
{
	unsigned long long value;
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	value = strtoull(*text, &end, 10);
	*text = end;
	*number = value;
	return value == *number;
}

static void clear_rules(const struct options *options, const char *operand)
{
	const char *rest = operand;
	__u32 id = 0;

	if (operand && (!take_number(&rest, &id) || *rest || !id))
		give_up("'fault clear' takes a rule's ID, not '%s'", operand);
	control_call(control_connect(options),
		     &(struct message){ .type = REQUEST_CLEAR_RULES,
					.value = id },
		     NULL);
}

int command_fault(const struct options *options, char **operands)
{
	const char *verb = operands[0] ?: "";
	const char *operand = operands[0] ? operands[1] : NULL;
	struct card_rule rule;

	if (!strcmp(verb, "add") && operand && !operands[2]) {
		parse_rule(&rule, operand);
		printf("%u\n", add_rule(control_connect(options), &rule, 0));
	} else if (!strcmp(verb, "list") && !operand) {
		list_rules(control_connect(options));
	} else if (!strcmp(verb, "clear") && (!operand || !operands[2])) {
		clear_rules(options, operand);
	} else {
		give_up("fault takes 'add RULE', 'list' or 'clear [ID]'");
	}
	return EXIT_SUCCESS;
}

static bool parse_port(struct cable_change *cable, const char *text)
{
	if (!take_number(&text, &cable->card))
		return false;
	return !*text ||
	       (*text++ == ':' && take_number(&text, &cable->port) && !*text);
}

int command_link(const struct options *options, char **operands)
{
	const char *verb = operands[0] ?: "";
	struct message message = {
		.type = REQUEST_PLUG,
		.size = sizeof(message.cable),
		.cable = { .port = 1, .plugged = !strcmp(verb, "up") },
	};

	if ((!message.cable.plugged && strcmp(verb, "down") != 0) ||
	    (operands[1] &&
	     (operands[2] || !parse_port(&message.cable, operands[1]))))
		give_up("link takes 'down' or 'up', and then CARD[:PORT] if not 0:1");
	control_call(control_connect(options), &message, NULL);
	return EXIT_SUCCESS;
}
