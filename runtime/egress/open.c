/* The container's first process opens what must exist before any client does. */
#include "egress/egress.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>

#include "base/fd.h"
#include "base/text.h"
#include "egress/inside.h"
#include "egress/interceptor.h"
#include "egress/netlink.h"

/* Every namespace gets one of these from a loaded tunnel driver. Alone they lead nowhere. */
static bool is_idle_tunnel(const struct ifaddrs *interface)
{
	static const char *const names[] = { "erspan0", "gre0",	   "gretap0", "ip6_vti0", "ip6gre0",
					     "ip6tnl0", "ip_vti0", "sit0",    "tunl0" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equal(interface->ifa_name, names[i]))
			return !(interface->ifa_flags & IFF_UP);
	return false;
}

int egress_check_isolation(void)
{
	struct ifaddrs *interfaces;
	int result = 0;

	if (getifaddrs(&interfaces) < 0)
		return fail_errno("list the network interfaces");
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
		if (!(each->ifa_flags & IFF_LOOPBACK) && !is_idle_tunnel(each))
			result = fail(EINVAL, "the interface %s would bypass the network policy",
				      each->ifa_name);
	freeifaddrs(interfaces);
	return result < 0 ? fail_advise(result, "run the container with --network=none") : 0;
}

static int open_socket(struct channel_fds *fds, int type, int protocol)
{
	int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

	if (fd < 0)
		return fail_errno("open a socket for the helper");
	return fds->items[fds->count++] = fd;
}

static int open_proxy(struct channel_fds *fds)
{
	int fd = TRY(open_socket(fds, SOCK_STREAM, 0));

	if (socket_serve(fd, SOCK_STREAM, &SERVICE_ADDRESS, PROXY_PORT) < 0)
		return fail_errno("listen on " SERVICE_HOST ":%d", PROXY_PORT);
	return 0;
}

/*
 * It answers for every name server. There may be no /etc/resolv.conf to replace, and the kernel
 * drops the replacement when the host renames a new file over its own.
 */
static int open_resolver(struct channel_fds *fds)
{
	int fd = TRY(open_socket(fds, SOCK_DGRAM, 0));

	if (socket_set(fd, IPPROTO_IP, IP_TRANSPARENT, 1) < 0 ||
	    socket_set(fd, IPPROTO_IP, IP_PKTINFO, 1) < 0 ||
	    socket_serve(fd, SOCK_DGRAM, &ADDRESS_IPV4(0, 0, 0, 0), DNS_PORT) < 0)
		return fail_errno("listen for lookups");
	return 0;
}

static int open_ipv6(struct channel_fds *fds)
{
	int fd = socket(AF_INET6, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);

	if (fd < 0)
		return errno == EAFNOSUPPORT ? 0 : fail_errno("open a socket for the helper");
	fds->items[fds->count++] = fd;
	TRY(interceptor_prepare_ipv6(fd));
	return netlink_divert_ipv6(fd);
}

static int send_sockets(int helper_fd, struct channel_fds *fds, bool waits)
{
	TRY(channel_send(helper_fd, MESSAGE_SOCKETS, &waits, sizeof(waits), fds));
	channel_fds_close(fds);
	return waits ? channel_expect(helper_fd, MESSAGE_PROCEED, NULL, 0, NULL) : 0;
}

int egress_open(const struct config *config, bool is_shared, int helper_fd)
{
	auto_arena struct arena arena = { 0 };
	CLEANUP(channel_fds_close) struct channel_fds fds = { 0 };
	struct network_rules rules;

	if (!config_unshares(config, CLONE_NEWNET))
		TRY(egress_check_isolation());
	TRY(open_proxy(&fds));
	TRY(open_resolver(&fds));
	TRY(open_socket(&fds, SOCK_RAW, IPPROTO_TCP));
	TRY(netlink_divert());
	TRY(netlink_add_addresses());

	TRY(network_rules_parse(&arena, &config->agent.network, &rules));
	if (is_shared || !network_is_off(&rules))
		TRY(open_ipv6(&fds));
	return send_sockets(helper_fd, &fds,
			    forwards_list(&arena, &config->agent.network, &rules).count > 0);
}

int egress_share(int helper_fd)
{
	return send_sockets(helper_fd, &(struct channel_fds){ 0 }, true);
}
