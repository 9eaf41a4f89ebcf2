// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca fault and mfhca link, for a fabric or a server that is running. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

int control_connect(const struct options *options)
{
	const char *inherited = getenv(FABRIC_DIRECTORY_VARIABLE);
	char server[PATH_MAX];
	struct fabric_place place;
	int socket;

	if (options->server) {
		socket = realpath(options->server, server) ?
				 protocol_connect(server) :
				 -errno;
		if (socket >= 0)
			return socket;
		complain("no server answers in %s: %s", options->server,
			 strerror(-socket));
		exit(EXIT_TROUBLE);
	}
	if (!place_find(&place, options->fabric))
		exit(EXIT_TROUBLE);
	socket = protocol_connect(!options->names_fabric && inherited &&
						  *inherited ?
					  inherited :
					  place.directory);
	if (socket >= 0)
		return socket;
	if (socket == -ENOENT || socket == -ECONNREFUSED)
		complain("fabric '%s' is not running", place.name);
	else
		complain("cannot reach fabric '%s': %s", place.name,
			 strerror(-socket));
	exit(EXIT_TROUBLE);
}

void control_call(int socket, struct message *message, struct message_fds *fds)
{
	const struct message request = *message;
	int error = protocol_call(socket, message, -1, fds);

	if (!error)
		return;
	if (error == -EPROTO)
		complain("those cards are run by another build of mfhca");
	else if (error == -ENOSPC && request.type == REQUEST_ADD_RULE)
		complain("there are %d fault rules already, which is the most",
			 CARD_RULES);
	else if (error == -ENOENT && request.type == REQUEST_CLEAR_RULES)
		complain("there is no fault rule %llu", request.value);
	else if (error == -ENODEV && request.type == REQUEST_PLUG)
		complain("there is no card %u with a port %u",
			 request.cable.card, request.cable.port);
	else
		complain("the cards did not answer: %s", strerror(-error));
	exit(EXIT_TROUBLE);
}

void parse_rule(struct card_rule *rule, const char *text)
{
	char complaint[CARD_LINE_SIZE];

	if (card_rule_parse(rule, text, complaint))
		return;
	complain("bad fault rule: %s", complaint);
	exit(EXIT_TROUBLE);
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

	if (operand && (!take_number(&rest, &id) || *rest || !id)) {
		complain("'fault clear' takes a rule's ID, not '%s'", operand);
		exit(EXIT_TROUBLE);
	}
	control_call(control_connect(options),
		     &(struct message){ .type = REQUEST_CLEAR_RULES,
					.value = id },
		     NULL);
}

int command_fault(int argc, char **argv)
{
	struct options options;
	int first = options_parse(&options, argc, argv, FOR_CONTROL);
	const char *verb = argv[first] ?: "";
	int operands = argc - first - 1;
	struct card_rule rule;

	if (!strcmp(verb, "add") && operands == 1) {
		parse_rule(&rule, argv[first + 1]);
		printf("%u\n", add_rule(control_connect(&options), &rule, 0));
	} else if (!strcmp(verb, "list") && !operands) {
		list_rules(control_connect(&options));
	} else if (!strcmp(verb, "clear") && operands <= 1) {
		clear_rules(&options, argv[first + 1]);
	} else {
		complain("fault takes 'add RULE', 'list' or 'clear [ID]'");
		return EXIT_TROUBLE;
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

int command_link(int argc, char **argv)
{
	struct options options;
	int first = options_parse(&options, argc, argv, FOR_CONTROL);
	const char *verb = argv[first] ?: "";
	struct message message = {
		.type = REQUEST_PLUG,
		.size = sizeof(message.cable),
		.cable = { .port = 1, .plugged = !strcmp(verb, "up") },
	};

	if ((!message.cable.plugged && strcmp(verb, "down") != 0) ||
	    argc - first > 2 ||
	    (argv[first + 1] && !parse_port(&message.cable, argv[first + 1]))) {
		complain(
			"link takes 'down' or 'up', and then CARD[:PORT] if not 0:1");
		return EXIT_TROUBLE;
	}
	control_call(control_connect(&options), &message, NULL);
	return EXIT_SUCCESS;
}
