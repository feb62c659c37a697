#include "egress/dns.h"

#include <arpa/nameser.h>
#include <search.h>
#include <stdio.h>

#include "base/text.h"

/* 198.18.0.0/15 is set aside for benchmarks. Clients that shun private addresses accept it. */
#define FIRST_STAND_IN 0xc6120001U
#define STAND_INS_MAX 131070U
#define LIFETIME_SECONDS 60

#define FLAG_RESPONSE 0x80
#define FLAGS_OPCODE 0x78
#define FLAG_RECURSION_DESIRED 0x01
#define FLAG_RECURSION_AVAILABLE 0x80

struct stand_in {
	const char *name;
	uint32_t number;
};

struct question {
	char name[NAME_SIZE]; /* "" if it is no host name */
	unsigned type, class;
	size_t end;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct stand_in *)a)->name, ((const struct stand_in *)b)->name);
}

static void keep_node(UNUSED void *node)
{
}

void dns_release(struct dns *dns)
{
	tdestroy(dns->by_name, keep_node);
	arena_release(&dns->arena);
}

/* An address is never given to a second name. Returns 0 when all are taken. */
static uint32_t stand_in_for(struct dns *dns, const char *name)
{
	pthread_mutex_lock(&dns->lock);
	struct stand_in **found =
		tfind(&(struct stand_in){ .name = name }, &dns->by_name, compare_names);
	if (!found && dns->by_number.count < STAND_INS_MAX) {
		struct stand_in *added = arena_new(&dns->arena, struct stand_in);
		*added = (struct stand_in){ arena_strdup(&dns->arena, name),
					    (uint32_t)dns->by_number.count };
		list_push(&dns->arena, &dns->by_number, added);
		found = tsearch(added, &dns->by_name, compare_names);
	}
	uint32_t address = found ? FIRST_STAND_IN + (*found)->number : 0;
	pthread_mutex_unlock(&dns->lock);
	return address;
}

void dns_restore_name(struct dns *dns, struct endpoint *target)
{
	uint32_t address;

	if (target->name[0] || !address_is_ipv4(&target->address))
		return;
	memcpy(&address, target->address.bytes + 12, sizeof(address));
	uint32_t number = ntohl(address) - FIRST_STAND_IN;
	pthread_mutex_lock(&dns->lock);
	if (number < dns->by_number.count)
		snprintf(target->name, NAME_SIZE, "%s", dns->by_number.items[number]->name);
	pthread_mutex_unlock(&dns->lock);
}

static unsigned read_u16(const uint8_t *bytes)
{
	return (unsigned)bytes[0] << 8 | bytes[1];
}

static bool question_parse(const uint8_t *message, size_t size, struct question *question)
{
	char text[NS_MAXCDNAME];
	size_t at = NS_HFIXEDSZ, length = 0;
	bool dotted = false;

	if (read_u16(message + 4) != 1)
		return false;
	while (at < size && message[at] != 0) {
		size_t label = message[at++];
		if (label > NS_MAXLABEL || label > size - at || length + label + 1 >= sizeof(text))
			return false;
		dotted = dotted || memchr(message + at, '.', label);
		*(char *)mempcpy(text + length, message + at, label) = '.';
		length += label + 1;
		at += label;
	}
	question->end = at + 1 + NS_QFIXEDSZ;
	if (question->end > size)
		return false;
	question->type = read_u16(message + at + 1);
	question->class = read_u16(message + at + 3);
	if (dotted || !name_parse(text, length, question->name))
		question->name[0] = '\0';
	return true;
}

/* Returns the response code. `*address` stays 0 if there is no record of that type. */
static uint8_t resolve(struct dns *dns, const struct question *question, uint32_t *address)
{
	const char *name = question->name;

	if (!name[0] || name_is_within(name, "invalid") || name_is_within(name, "in-addr.arpa") ||
	    name_is_within(name, "ip6.arpa"))
		return ns_r_nxdomain;
	if (question->type != ns_t_a || question->class != ns_c_in)
		return ns_r_noerror;
	bool own = name_is_within(name, "localhost") || text_equal(name, dns->own_name);
	*address = own ? INADDR_LOOPBACK : stand_in_for(dns, name);
	return *address ? ns_r_noerror : ns_r_servfail;
}

size_t dns_answer(struct dns *dns, uint8_t message[static DNS_MESSAGE_MAX], size_t size)
{
	/* clang-format off */
	static const uint8_t record[] = {
		NS_CMPRSFLGS, NS_HFIXEDSZ, /* the name in the question */
		0, ns_t_a, 0, ns_c_in, 0, 0, 0, LIFETIME_SECONDS, 0, NS_INADDRSZ,
	};
	/* clang-format on */
	struct question question;
	uint32_t address = 0;

	if (size < NS_HFIXEDSZ || (message[2] & FLAG_RESPONSE))
		return 0;
	bool query = !(message[2] & FLAGS_OPCODE);
	bool parsed = query && question_parse(message, size, &question);
	uint8_t code = query ? ns_r_formerr : ns_r_notimpl;
	if (parsed)
		code = resolve(dns, &question, &address);

	message[2] = FLAG_RESPONSE | (message[2] & (FLAGS_OPCODE | FLAG_RECURSION_DESIRED));
	message[3] = FLAG_RECURSION_AVAILABLE | code;
	memcpy(message + 4, (uint8_t[8]){ 0, parsed, 0, address != 0 }, 8);
	if (!address)
		return parsed ? question.end : NS_HFIXEDSZ;
	address = htonl(address);
	memcpy(mempcpy(message + question.end, record, sizeof(record)), &address, sizeof(address));
	return question.end + sizeof(record) + sizeof(address);
}
