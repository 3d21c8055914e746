// The order is Liu's (1985) multiple minimum degree, on the graph itself. A round takes a range
// of degrees, which is widest in the first, so that a whole factor usually goes at once.
#include "inference/elimination.h"

#include "inference/share_out.h"
#include "runtime/device/device.h"

namespace rcudaenv::inference {
namespace {

using Nodes = std::vector<unsigned>;

// A dense multiply-add is so much faster that a column with more than this fraction of the
// remaining rows may as well have them all.
constexpr double dense_fraction = 0.25;

// A round takes a pass over all the links. Where the tail is cheap, one that takes less than this
// fraction of the variables is worth that only while they have under this fraction of all links.
constexpr double slight_fraction = 0.05;

// A search holds about so many squares of the tail's size at once.
constexpr double tail_copies = 5;

double squared(size_t x) { return static_cast<double>(x) * static_cast<double>(x); }

// The variables that remain, and the links that eliminating the others has left between them.
class Graph {
 public:
  explicit Graph(const Lists& lower) : remaining(lower.size()), links(lower.size()) {
    std::iota(remaining.begin(), remaining.end(), 0);
    std::vector<size_t> degrees(lower.size());
    for (const unsigned j : lower.items) ++degrees[j];
    for (const unsigned i : remaining) {
      links[i].reserve(degrees[i] + lower.length(i));
      links[i].assign(&lower.items[lower.begin(i)], &lower.items[lower.end(i) - 1]);
      for (const unsigned j : links[i]) links[j].push_back(i);
    }
    states_.assign(lower.size(), State::untouched);
    most_links_ = 1e7 + 10 * count_links();
  }

  // The next round, which is empty if the rest should be dense. One that takes a good part of the
  // variables is worth while at any density.
  Nodes choose_round(TailCost cost) {
    if (count_links() > most_links_) return {};
    Nodes candidates = remaining;
    std::sort(candidates.begin(), candidates.end(), [&](unsigned a, unsigned b) {
      return std::pair(links[a].size(), a) < std::pair(links[b].size(), b);
    });
    const auto count = static_cast<double>(remaining.size());
    const bool is_first = remaining.size() == links.size();
    const double most = is_first ? 2 * degree(candidates[candidates.size() / 4])
                                 : 1 + 1.2 * degree(candidates[candidates.size() / 50]);
    Nodes round;
    for (const unsigned i : candidates) {
      if (degree(i) > most) break;
      if (states_[i] != State::untouched) continue;
      round.push_back(i);
      states_[i] = State::gone;
      for (const unsigned j : links[i]) states_[j] = State::touched;
    }
    const double typical = degree(round[round.size() / 2]);
    const bool is_large = static_cast<double>(round.size()) > dense_fraction * count;
    const bool is_slight =
        cost == TailCost::cheap && static_cast<double>(round.size()) < slight_fraction * count;
    if (!is_large && typical > (is_slight ? slight_fraction : dense_fraction) * count)
      round.clear();
    std::sort(round.begin(), round.end());
    return round;
  }

  // Links the neighbours of each variable of the round with each other.
  void eliminate(const Nodes& round, double work) {
    remaining.erase(std::remove_if(remaining.begin(), remaining.end(),
                                   [&](unsigned i) { return states_[i] == State::gone; }),
                    remaining.end());
    check_size(round);
    share_out(remaining.size(), work, [&, has = std::vector<char>()](size_t k) mutable {
      const unsigned i = remaining[k];
      if (states_[i] != State::touched) return;
      has.resize(links.size());
      Nodes merged;
      const auto add = [&](unsigned j) {
        if (has[j] == 0 && j != i) merged.push_back(j);
        has[j] = 1;
      };
      for (const unsigned j : links[i]) {
        if (merged.size() + 1 == remaining.size()) break;
        if (states_[j] != State::gone) {
          add(j);
        } else {
          for (const unsigned other : links[j]) add(other);
        }
      }
      for (const unsigned j : merged) has[j] = 0;
      has[i] = 0;
      links[i] = std::move(merged);
    });
    for (const unsigned i : remaining) states_[i] = State::untouched;
  }

  Nodes remaining;
  std::vector<Nodes> links;  // a variable that is gone keeps those that it had then

 private:
  enum class State : char { untouched, touched, gone };

  double degree(unsigned i) const { return static_cast<double>(links[i].size()); }

  double count_links() const {
    return std::accumulate(remaining.begin(), remaining.end(), 0.0,
                           [&](double sum, unsigned i) { return sum + degree(i); });
  }

  // Throws before the links outgrow the memory, which a list may take twice of.
  void check_size(const Nodes& round) const {
    double count = 0;
    for (const unsigned i : round) count += squared(links[i].size());
    check_host_memory(2.0 * sizeof(unsigned) * std::min(count, squared(remaining.size())));
  }

  std::vector<State> states_;

  // A mesh never has so many. Factors that are crossed at random do, and will end up dense.
  double most_links_ = 0;
};

void check_tail(size_t tail) {
  const double bytes = tail_copies * sizeof(double) * squared(tail);
  try {
    check_host_memory(bytes);
  } catch (const Error& error) {
    throw Error(ErrorKind::memory,
                "The Hessian is too large to factor, since " + std::to_string(tail) +
                    " of its parameters all depend on each other.",
                "One factor may have any number of levels, but those crossed with it can't.",
                error.what());
  }
}

}  // namespace

Elimination::Elimination(const Lists& lower, TailCost cost) : places(lower.size()) {
  choose_order(lower, cost);
  link_rows();
  slots.resize(lower.items.size());
  share_out(lower.size(), 10.0 * static_cast<double>(slots.size()), [&](size_t i) {
    for (size_t e = lower.begin(i); e < lower.end(i); ++e)
      slots[e] = slot(places[i], places[lower.items[e]]);
  });
}

void Elimination::choose_order(const Lists& lower, TailCost tail_cost) {
  Graph graph(lower);
  while (!graph.remaining.empty()) {
    const Nodes round = graph.choose_round(tail_cost);
    if (round.empty()) break;
    double cost = 0;
    for (const unsigned i : round) cost += squared(1 + graph.links[i].size());
    graph.eliminate(round, cost);
    rounds.push_back({order.size(), order.size() + round.size(), cost});
    work += cost;
    order.insert(order.end(), round.begin(), round.end());
    host::check_interrupt();
  }
  check_tail(graph.remaining.size());

  for (const unsigned i : order)
    below.starts.push_back(below.starts.back() + graph.links[i].size());
  order.insert(order.end(), graph.remaining.begin(), graph.remaining.end());
  for (unsigned place = 0; place < order.size(); ++place) places[order[place]] = place;
  below.items.resize(below.starts.back());
  share_out(head(), 10.0 * static_cast<double>(below.items.size()), [&](size_t j) {
    const Nodes& links = graph.links[order[j]];
    unsigned* first = below.items.data() + below.begin(j);
    unsigned* end =
        std::transform(links.begin(), links.end(), first, [&](unsigned i) { return places[i]; });
    if (!std::is_sorted(first, end)) std::sort(first, end);
  });
}

void Elimination::link_rows() {
  constexpr double least_wide = 16;
  const double enough = std::max(least_wide, dense_fraction * static_cast<double>(tail()));
  is_wide.resize(head());
  beside.starts.assign(order.size() + 1, 0);
  for (unsigned j = 0; j < head(); ++j) {
    is_wide[j] =
        static_cast<double>(below.length(j)) >= enough && below.items[below.begin(j)] >= head();
    if (is_wide[j]) {
      wide.push_back(j);
    } else {
      for (size_t e = below.begin(j); e < below.end(j); ++e) ++beside.starts[below.items[e] + 1];
    }
  }
  std::partial_sum(beside.starts.begin(), beside.starts.end(), beside.starts.begin());
  beside.items.resize(beside.starts.back());
  depths.resize(beside.starts.back());
  std::vector<size_t> next = beside.starts;
  for (unsigned j = 0; j < head(); ++j) {
    for (unsigned depth = 0; depth < below.length(j) && !is_wide[j]; ++depth) {
      const size_t place = next[below.items[below.begin(j) + depth]]++;
      beside.items[place] = j;
      depths[place] = depth;
    }
  }
}

size_t Elimination::slot(size_t first_place, size_t second_place) const {
  const auto [column, row] = std::minmax(first_place, second_place);
  if (column >= head())
    return below.items.size() + head() + (column - head()) * tail() + row - head();
  return row == column ? below.items.size() + column : below.find(column, row);
}

}  // namespace rcudaenv::inference
