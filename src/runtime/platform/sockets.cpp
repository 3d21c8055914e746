#include "runtime/platform/sockets.h"

#include <initializer_list>

#ifndef _WIN32
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>
#include <sys/socket.h>
#endif

namespace rcudaenv::platform {

#ifdef _WIN32

void send_at_once(int /*port*/) {}

#else

// R's sockets are IPv4, and numbered low enough for select().
void send_at_once(int port) {
  for (int socket = 0; socket < FD_SETSIZE; ++socket) {
    for (const auto read_end : {getsockname, getpeername}) {
      sockaddr_in end{};
      socklen_t size = sizeof end;
      const bool is_read = read_end(socket, reinterpret_cast<sockaddr*>(&end), &size) == 0;
      const int yes = 1;
      if (is_read && end.sin_family == AF_INET && ntohs(end.sin_port) == port)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    }
  }
}

#endif

}  // namespace rcudaenv::platform
