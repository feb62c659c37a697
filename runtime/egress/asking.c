#include "egress/asking.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"

#define GRANT_PREFIX "--allow-host "

static socklen_t address_of(uint64_t tree, pid_t init, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			      "paddock-questions.%jx.%d", (uintmax_t)tree, init);

	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* Any user of the host can take an abstract name, or call one. */
static bool is_own_peer(int fd)
{
	struct ucred peer;

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
	       peer.uid == geteuid();
}

int egress_listen_for_questions(uint64_t tree, pid_t init)
{
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	const socklen_t size = address_of(tree, init, &address);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno("listen for the proxy's questions");
	return fd_take(&fd);
}

int egress_accept_question(int listener_fd)
{
	auto_close int fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);

	return fd >= 0 && is_own_peer(fd) ? fd_take(&fd) : -1;
}

/* The client of the one command that all the connection's holders belong to, or -1. */
static int call_client(const struct call *call)
{
	const owner_list owners =
		owner_find(&call->proxy->owner, call->arena, &call->client, &call->server);
	struct sockaddr_un address;

	list_each(owner, &owners)
		if (owner->tree != owners.items->tree || owner->command != owners.items->command)
			return -1;
	if (!owners.count)
		return -1;
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const socklen_t size = address_of(owners.items->tree, owners.items->command, &address);
	return connect(fd, (struct sockaddr *)&address, size) == 0 && is_own_peer(fd) ? fd_take(&fd)
										      : -1;
}

bool asking_is_approved(struct call *call, const struct denial *denial)
{
	const char *word = text_after(denial->grant ?: "", GRANT_PREFIX) ?: "";
	struct network_rules *rules = &call->terms.rules;

	if (!call->terms.policy->can_ask || !call->client.port)
		return false;
	/* Only an IPv6 address has quotes, and no host has one inside. */
	const char *host = arena_copy(call->arena, word + (*word == '\''),
				      strcspn(word + (*word == '\''), "'"));
	const struct bytes question = denial_format(call->arena, denial);
	const int stop_fd = call->deadline.stop_fd;
	auto_close int fd = call_client(call);
	if (fd < 0 || channel_send(fd, MESSAGE_QUESTION, question.data, question.size, NULL) < 0 ||
	    deadline_await(deadline_in(INT32_MAX, stop_fd), fd, POLLIN) < 0 ||
	    channel_expect(fd, MESSAGE_PROCEED, NULL, 0, NULL) < 0 || !*host)
		return false;
	struct rule *approved = arena_new(call->arena, struct rule);
	*approved = (struct rule){ .text = host, .source = "approved for this command" };
	rules->allow = list_copy(call->arena, &rules->allow);
	call->deadline = deadline_in(DIAL_MS, stop_fd);
	return host_rules_add(call->arena, approved, &rules->allow) == 0;
}
