#include "runtime/streams/streams.h"

#include <algorithm>
#include <utility>

namespace rcudaenv {

StreamId Streams::add(std::unique_ptr<Queue> queue) {
  streams_.push_back({std::move(queue)});
  return streams_.size() - 1;
}

StreamId Streams::reopen() {
  const StreamId id = closed_.back();
  closed_.pop_back();
  return id;
}

Moment Streams::take_moment(StreamId id, bool is_timed) {
  Stream& stream = streams_[id];
  Moment moment{stream.queue->mark(is_timed), stream.seen};
  moment.clock[id] = stream.epoch++;
  return moment;
}

void Streams::wait_for(StreamId id, const Moment& moment) {
  Stream& stream = streams_[id];
  stream.queue->wait_for(*moment.marker);
  for (const auto& [other, epoch] : moment.clock) {
    stream.seen[other] = std::max(stream.seen[other], epoch);
  }
}

bool Streams::follows(StreamId id, StreamId other, u64 epoch) const {
  if (id == other || epoch == 0) return true;
  const auto seen = streams_[id].seen.find(other);
  return seen != streams_[id].seen.end() && seen->second >= epoch;
}

void Streams::use(Usage& usage, Access access) {
  const auto follow = [&](StreamId other, u64 epoch) {
    if (!follows(current, other, epoch)) wait_for(current, take_moment(other, false));
  };
  follow(usage.writer, usage.written_in);
  const u64 now = streams_[current].epoch;
  if (access == Access::read) {
    usage.readers[current] = now;
    return;
  }
  for (const auto& [reader, epoch] : usage.readers) follow(reader, epoch);
  usage = {current, now};
}

// Readers come after the writer, so the writer counts only if there are none.
std::vector<Queue*> Streams::users_of(const Usage& usage) const {
  std::vector<Queue*> users;
  for (const auto& [reader, epoch] : usage.readers) users.push_back(&queue(reader));
  if (users.empty()) users.push_back(&queue(usage.writer));
  return users;
}

}  // namespace rcudaenv
