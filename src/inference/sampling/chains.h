// Chains on a device. A round evaluates the density for all of them and then takes each a leapfrog
// step further. Rounds are replayed as a graph, and the host looks in only between those.
#pragma once

#include "inference/sampling/density.h"
#include "inference/sampling/metric.h"
#include "inference/sampling/nuts.h"
#include "runtime/device/graph.h"
#include "runtime/platform/interrupts.h"

namespace rcudaenv::inference {

// The parameters, and how a position gives those that aren't fixed (transform.h).
struct Space {
  Vector parameters;
  std::vector<Bounded> bounded;
  std::vector<Tie> ties;
  int size;  // of a position
};

class Chains : NonCopyable {
 public:
  Chains(Density& density, const Space& space, int count, int max_depth, u64 key);

  int count() const { return count_; }
  size_t size() const { return static_cast<size_t>(size_); }
  u64 key() const { return key_; }
  bool is_resident() const { return is_resident_; }  // the density's kernels serve the chains
  Device& device() const { return density_->device(); }

  // Evaluates any number of positions. No window may be open.
  Points probe(Vector positions);

  // Each chain starts a window from its own point. `out` has addresses on the device.
  void open(const Window& window, const Points& starts, const Metric& metric, double step,
            const DrawArrays& out = {});

  // Runs for about a millisecond, or for one round, and says whether the window goes on.
  bool advance();

  // The iterations of the window that all chains have finished.
  int progress() const { return progress_; }

  // Where the chains are, what they have counted, and the draws that they kept for the metric.
  Points points();
  std::vector<Tally> tallies();
  Points kept();

  // The parameters at which the density was first undefined, since this was last cleared.
  Vector first_rejected;

 private:
  void record_rounds(bool is_exact);
  Leapfrog kernel();
  void launch_kernel();
  void start(const std::vector<ChainState>& states, int iterations);
  void ask_host(std::vector<int>& needs);
  double* vector(ChainVector which) const;

  Density* density_;
  int count_;
  int size_;
  u64 key_;
  int bounded_count_;
  int tie_count_;

  Buffer bounded_;
  Buffer ties_;
  Buffer states_;
  Buffer status_;  // each chain's Need, and then each one's progress
  Buffer vectors_;
  Buffer parameters_;
  Buffer results_;  // the values, and then the gradients
  Buffer roots_;
  Buffer signals_;
  Buffer memory_;

  Window window_{};
  Buffer metric_;
  Buffer kept_;
  int first_iteration_ = 0;
  int iterations_ = 0;
  int progress_ = 0;

  interrupts::Pacer pacer_;
  bool is_resident_ = false;
  bool is_exact_ = false;
  std::optional<Graph> one_round_;
  std::optional<Graph> many_rounds_;
  int rounds_in_many_ = 1;
  int hasty_rounds_ = 0;  // so many more are run singly, since a chain has lately had to wait
  double evaluations_ = 0;
  double rescues_ = 0;  // those that only the host's exact kernels could make
};

}  // namespace rcudaenv::inference
