// The sockets of a cluster, which R opened.
#pragma once

namespace rcudaenv::platform {

// R writes a message in pieces of 4 kB. TCP holds the second back until the first is acknowledged,
// which the other end delays by 40 ms. This turns that off for this process's sockets that have
// `port` at either end. On Windows it does nothing.
void send_at_once(int port);

}  // namespace rcudaenv::platform
