// A device's streams, and the order between them.
//
// Streams run side by side, except where an event joins them or one writes memory that the other
// uses. So a script gives the same answer as on a CPU, which runs it line by line. Each stream
// keeps a vector clock, so that no wait is added where events already give the right order.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "runtime/streams/queue.h"

namespace rcudaenv {

using StreamId = std::size_t;
constexpr StreamId default_stream = 0;

enum class Access { read, write };

// A vector clock: the latest known epoch of each stream. An epoch ends where a Moment is taken.
using Clock = std::map<StreamId, u64>;

// The last write to an allocation, and the reads since then.
struct Usage {
  StreamId writer = default_stream;
  u64 written_in = 0;
  Clock readers{};
};

// A point in a stream, with all the work that comes before it.
struct Moment {
  std::unique_ptr<Marker> marker;
  Clock clock;
};

class Streams {
 public:
  StreamId current = default_stream;

  std::size_t size() const { return streams_.size(); }
  Queue& queue(StreamId id) const { return *streams_[id].queue; }

  // Memory may outlive a stream that it names, so a closed one is kept for reopen().
  StreamId add(std::unique_ptr<Queue> queue);
  void close(StreamId id) { closed_.push_back(id); }
  bool has_closed() const { return !closed_.empty(); }
  StreamId reopen();

  Moment take_moment(StreamId id, bool is_timed);
  void wait_for(StreamId id, const Moment& moment);

  // Orders the current stream's next work after what it conflicts with, and notes it.
  void use(Usage& usage, Access access);

  // The queues that may still be using the memory.
  std::vector<Queue*> users_of(const Usage& usage) const;

 private:
  struct Stream {
    std::unique_ptr<Queue> queue;
    u64 epoch = 1;
    Clock seen{};
  };

  bool follows(StreamId id, StreamId other, u64 epoch) const;

  std::deque<Stream> streams_;
  std::vector<StreamId> closed_;
};

}  // namespace rcudaenv
