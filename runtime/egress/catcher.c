#include "egress/catcher.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "egress/inside.h"

#define HEADERS_MAX 80
#define TCP_FLAGS_OFFSET 13
#define BACKLOG_BYTES (4 << 20)

int catcher_prepare(int catcher_fd)
{
	/* Passes resets within loopback, and SYNs for elsewhere. */
	static struct sock_filter wanted[] = {
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, daddr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 0, 2),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_OFFSET),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_RST, 2, 3),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_OFFSET),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, HEADERS_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(wanted), wanted };

	if (setsockopt(catcher_fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
	    socket_set(catcher_fd, SOL_SOCKET, SO_RCVBUF, BACKLOG_BYTES) < 0 ||
	    socket_set(catcher_fd, IPPROTO_IP, IP_HDRINCL, 1) < 0)
		return fail_errno("prepare the raw socket");
	return 0;
}

static bool is_loopback(in_addr_t address)
{
	return ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

enum catch catcher_parse(const uint8_t *packet, size_t size, struct syn *syn)
{
	struct iphdr ip;
	struct tcphdr tcp;

	if (size < sizeof(ip))
		return CATCH_NOTHING;
	memcpy(&ip, packet, sizeof(ip));
	size_t offset = (size_t)ip.ihl * 4;
	if (offset < sizeof(ip) || size < offset + sizeof(tcp))
		return CATCH_NOTHING;
	memcpy(&tcp, packet + offset, sizeof(tcp));
	if (tcp.rst && tcp.ack && tcp.seq == 0 && tcp.source && is_loopback(ip.saddr) &&
	    ip.tos != KEEPER_TOS) {
		*syn = (struct syn){ ip.daddr, ip.saddr, tcp.dest, tcp.source };
		return CATCH_REFUSAL;
	}
	*syn = (struct syn){ ip.saddr, ip.daddr, tcp.source, tcp.dest, tcp.seq };
	return tcp.syn && !tcp.ack && !tcp.rst && tcp.dest && !is_loopback(ip.daddr)
		       ? CATCH_ATTEMPT
		       : CATCH_NOTHING;
}

struct endpoint syn_target(const struct syn *syn)
{
	return (struct endpoint){ .address = address_from_ipv4(&syn->destination),
				  .port = ntohs(syn->destination_port) };
}

static uint16_t tcp_checksum(const struct iphdr *ip, const struct tcphdr *tcp)
{
	uint16_t words[(2 * sizeof(in_addr_t) + sizeof(*tcp)) / 2];
	uint32_t sum = (uint32_t)htons(IPPROTO_TCP) + htons(sizeof(*tcp));

	memcpy(mempcpy(words, (in_addr_t[]){ ip->saddr, ip->daddr }, 2 * sizeof(in_addr_t)), tcp,
	       sizeof(*tcp));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)~sum;
}

void catcher_refuse(int catcher_fd, const struct syn *syn)
{
	const struct sockaddr_in client = { AF_INET, .sin_addr = { syn->source } };
	struct {
		struct iphdr ip;
		struct tcphdr tcp;
	} reset = {
		{ .version = IPVERSION,
		  .ihl = sizeof(reset.ip) / 4,
		  .ttl = IPDEFTTL,
		  .protocol = IPPROTO_TCP,
		  .saddr = syn->destination,
		  .daddr = syn->source },
		{ .source = syn->destination_port,
		  .dest = syn->source_port,
		  .ack_seq = htonl(ntohl(syn->sequence) + 1),
		  .doff = sizeof(reset.tcp) / 4,
		  .rst = 1,
		  .ack = 1 },
	};

	reset.tcp.check = tcp_checksum(&reset.ip, &reset.tcp);
	/* If this is lost, the client sends its SYN again. */
	(void)sendto(catcher_fd, &reset, sizeof(reset), 0, (const struct sockaddr *)&client,
		     sizeof(client));
}

int catcher_answer(int catcher_fd, const struct syn *syn)
{
	const struct sockaddr_in server = { AF_INET, syn->destination_port, { syn->destination } };
	const struct sockaddr_in client = { AF_INET, syn->source_port, { syn->source } };
	auto_close int fd = TRY(socket_beside(catcher_fd, &LOOPBACK_IPV4));

	/* In repair mode, bind() succeeds even if a server inside has the port on every address. */
	if (socket_set(fd, IPPROTO_IP, IP_TRANSPARENT, 1) < 0 ||
	    socket_set(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_ON) < 0 ||
	    bind(fd, (const struct sockaddr *)&server, sizeof(server)) < 0 ||
	    socket_set(fd, IPPROTO_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP) < 0 ||
	    socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 ||
	    (connect(fd, (const struct sockaddr *)&client, sizeof(client)) < 0 &&
	     errno != EINPROGRESS))
		return fail_errno("answer a connection");
	return fd_take(&fd);
}
