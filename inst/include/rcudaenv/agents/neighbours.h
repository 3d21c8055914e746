// Each agent's nearest neighbours in a square, with memory that is linear in the agents.
//
// A counting sort puts the agents in strips across the x axis. Each agent then scans the sorted
// order in both directions, until the strips are further off than its most distant neighbour.
#pragma once

#include <rcudaenv/agents/block.h>

namespace rcudaenv::env {

struct alignas(16) Point {
  float x, y;
  float strip;
  int agent;
};

// The `Count` nearest agents so far. A key has the squared distance in its high bits and the
// agent's number in its low bits, so ties go to the lower number, whatever order they are offered
// in.
template <int Count>
class Nearest {
 public:
  RCUDAENV_INLINE Nearest() {
    each_slot([&](int slot) RCUDAENV_LAMBDA { keys_[slot] = ~u64{0}; });
  }

  RCUDAENV_INLINE void offer(float squared_distance, int agent) {
    u64 key = u64{bit_cast<unsigned>(squared_distance)} << 32 | static_cast<unsigned>(agent);
    if (key >= keys_[Count - 1]) return;
    each_slot([&](int slot) RCUDAENV_LAMBDA {
      const u64 held = keys_[slot];
      keys_[slot] = lesser(held, key);
      key = key < held ? held : key;
    });
  }

  // The squared distance of the furthest, or NaN until all slots are taken.
  RCUDAENV_INLINE float reach() const {
    return bit_cast<float>(static_cast<unsigned>(keys_[Count - 1] >> 32));
  }

  // Calls use(slot, agent), with -1 for a slot that is empty.
  template <class Use>
  RCUDAENV_INLINE void list(const Use& use) const {
    each_slot([&](int slot) RCUDAENV_LAMBDA { use(slot, static_cast<int>(keys_[slot])); });
  }

 private:
  // Unrolling keeps the keys in registers.
  template <class F>
  static RCUDAENV_INLINE void each_slot(const F& f) {
    if constexpr (Count <= 32) {
      RCUDAENV_UNROLL
      for (int slot = 0; slot < Count; ++slot) f(slot);
    } else {
      for (int slot = 0; slot < Count; ++slot) f(slot);
    }
  }

  u64 keys_[Count];
};

// The working memory, and the answer.
template <int Agents, int Strips, int Slots>
struct Neighbours {
  Field<int, Strips + 1> starts;    // of each strip in `points`, and then their count
  Field<int, Agents> places;        // of each agent in `points`, or -1
  Field<float, Agents, 4> points;   // really Points
  Field<int, Slots, Agents> found;  // by slot and place

  // The agent's neighbour in that slot, or -1.
  RCUDAENV_INLINE int of(int env, int agent, int slot) const {
    const int place = places.of(env)[agent];
    return place < 0 ? -1 : found.of(env)[slot * Agents + place];
  }

  // Searches among the agents for which is_present(env, agent) is true. They may be outside the
  // square, which only costs time.
  template <class B, class Positions, class Sides, class IsPresent>
  RCUDAENV_INLINE void find(B& block, Positions x, Positions y, Sides sides,
                            const IsPresent& is_present) const {
    sort(block, x, y, sides, is_present);
    block.template each_selected<Agents>([&](int env, int place) RCUDAENV_LAMBDA {
      if (place >= starts.of(env)[Strips]) return;
      Nearest<Slots> nearest;
      block.call(0, 0, env, place, [&](PhaseReporter& reporter, Draws& /*draws*/) RCUDAENV_LAMBDA {
        constexpr int cost_of_look = 32;
        reporter.allows(cost_of_look * search(env, place, strip_width(sides, env), nearest));
      });
      nearest.list([&](int slot, int agent)
                       RCUDAENV_LAMBDA { found.of(env)[slot * Agents + place] = agent; });
    });
    block.sync();
  }

 private:
  RCUDAENV_INLINE Point* points_of(int env) const {
    return reinterpret_cast<Point*>(points.of(env));
  }

  template <class Sides>
  static RCUDAENV_INLINE float strip_width(Sides sides, int env) {
    return static_cast<float>(*sides.of(env)) * (1.0F / Strips);
  }

  template <class B, class Positions, class Sides, class IsPresent>
  RCUDAENV_INLINE void sort(B& block, Positions x, Positions y, Sides sides,
                            const IsPresent& is_present) const {
    const auto strip_of = [&](int env, int i) RCUDAENV_LAMBDA {
      const float strip = x.of(env)[i] / strip_width(sides, env);
      return strip > 0 ? static_cast<int>(lesser<float>(strip, Strips - 1)) : 0;
    };
    block.template each_selected<Strips + 1>([&](int env, int strip)
                                                 RCUDAENV_LAMBDA { starts.of(env)[strip] = 0; });
    block.sync();
    block.template each_selected<Agents>([&](int env, int i) RCUDAENV_LAMBDA {
      int* count = starts.of(env) + strip_of(env, i) + 1;
      places.of(env)[i] = !is_present(env, i) ? -1 : (on_gpu ? atomic_add(count, 1) : (*count)++);
    });
    block.sync();
    block.template each_selected<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
      int total = 0;
      RCUDAENV_UNROLL_BY_8
      for (int strip = 1; strip <= Strips; ++strip)
        starts.of(env)[strip] = total += starts.of(env)[strip];
    });
    block.sync();
    block.template each_selected<Agents>([&](int env, int i) RCUDAENV_LAMBDA {
      int& place = places.of(env)[i];
      if (place < 0) return;
      const int strip = strip_of(env, i);
      place += starts.of(env)[strip];
      points_of(env)[place] = {x.of(env)[i], y.of(env)[i], static_cast<float>(strip), i};
    });
    block.sync();
  }

  // Returns how many places it scanned in the longer direction.
  RCUDAENV_INLINE int search(int env, int place, float width, Nearest<Slots>& nearest) const {
    const Point* all = points_of(env);
    const int count = starts.of(env)[Strips];
    const Point self = all[place];

    // Returns whether to go on. The gap leaves out one strip, and a little more for rounding.
    const auto look_at = [&](int other_place) RCUDAENV_LAMBDA {
      if (other_place < 0 || other_place >= count) return false;
      const Point other = all[other_place];
      const float dx = other.x - self.x;
      const float dy = other.y - self.y;
      nearest.offer(dx * dx + dy * dy, other.agent);
      const float gap = (magnitude(other.strip - self.strip) - 1.01F) * width;
      return !(gap > 0 && gap * gap > nearest.reach());
    };
    bool goes_left = true;
    bool goes_right = true;
    int distance = 1;
    for (; goes_left || goes_right; ++distance) {
      goes_left = goes_left && look_at(place - distance);
      goes_right = goes_right && look_at(place + distance);
    }
    return distance;
  }
};

}  // namespace rcudaenv::env
