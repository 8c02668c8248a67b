/* Preloaded into every program on the test hosts. A connection or a datagram for any address that
 * is not the hosts' own fails before it reaches the kernel, and is logged with its program. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const OWN[] = {"127.", "10.88.0.", "0.0.0.0"};

static int is_own(const char *host) {
  if (!strcmp(host, "::1") || !strcmp(host, "::")) return 1;
  if (!strncmp(host, "::ffff:", 7)) host += 7;
  for (size_t i = 0; i < sizeof OWN / sizeof *OWN; i++)
    if (!strncmp(host, OWN[i], strlen(OWN[i]))) return 1;
  return 0;
}

static int may_reach(const struct sockaddr *address, socklen_t length) {
  char host[NI_MAXHOST] = "?";
  if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return 1;
  getnameinfo(address, length, host, sizeof host, NULL, 0, NI_NUMERICHOST);
  if (is_own(host)) return 1;
  int log = open("/mnt/shared/trespasses", O_WRONLY | O_CREAT | O_APPEND, 0644);
  dprintf(log, "%s tried %s\n", program_invocation_short_name, host);
  close(log);
  errno = ENETUNREACH;
  return 0;
}

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

int connect(int socket, const struct sockaddr *address, socklen_t length) {
  return may_reach(address, length) ? NEXT(connect)(socket, address, length) : -1;
}

ssize_t sendto(int socket, const void *bytes, size_t count, int flags,
               const struct sockaddr *address, socklen_t length) {
  if (!may_reach(address, length)) return -1;
  return NEXT(sendto)(socket, bytes, count, flags, address, length);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
  if (!may_reach(message->msg_name, message->msg_namelen)) return -1;
  return NEXT(sendmsg)(socket, message, flags);
}
