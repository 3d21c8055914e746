#include "arrays/summaries.h"

#include <algorithm>

#include "arrays/scan.h"
#include "runtime/device/built_in.h"

namespace rcudaenv {
namespace {

constexpr int block_threads = BlockDefaults::max_threads;
constexpr double cost_of_element = 100;

// Enough to fill any GPU several times over, so that the last wave wastes little.
constexpr i64 wanted_blocks = 2048;

FoldLayout layout_of(Lines lines, i64 most_parts) {
  // A warp reads across rows, so there a block has at least a warp's worth of lines.
  const i64 largest_team = block_threads / (lines.are_rows ? std::min<i64>(lines.count, 32) : 1);
  FoldLayout layout{};
  while (layout.team() <= std::min(largest_team, lines.length / fold_batch) / 2) ++layout.team_bits;
  layout.width = static_cast<int>(std::min<i64>(block_threads / layout.team(), lines.count));
  layout.groups = divide_up(lines.count, layout.width);

  const i64 round = i64{layout.team()} * fold_batch;
  const i64 parts =
      std::min({wanted_blocks / layout.groups, lines.length / (4 * round), most_parts});
  layout.part_length = (lines.length / std::max<i64>(parts, 1) / round + 1) * round;
  layout.parts = std::max<i64>(1, divide_up(lines.length, layout.part_length));
  return layout;
}

template <class Aggregate, class Source, class Sink>
void launch_fold(Device& device, Source source, Sink sink, Lines lines, FoldLayout layout) {
  launch(device, Fold<Aggregate, Source, Sink>{{}, source, sink, lines, layout},
         {layout.groups * layout.parts, layout.width * layout.team()},
         cost_of_element * layout.width * static_cast<double>(layout.part_length));
}

template <class Aggregate, class Sink>
void fold(const Array& x, Lines lines, Skip skip, Sink sink) {
  Device& device = x.device();
  const Numbers numbers{x.column(), skip};
  if (lines.count == 0) return;
  const FoldLayout layout = layout_of(lines, wanted_blocks);
  if (layout.parts == 1) return launch_fold<Aggregate>(device, numbers, sink, lines, layout);

  const Buffer buffer =
      device.allocate(sizeof(Aggregate) * static_cast<std::size_t>(lines.count * layout.parts));
  const Stored<Aggregate> parts{buffer.as<Aggregate>()};
  launch_fold<Aggregate>(device, numbers, parts, lines, layout);
  const Lines of_parts{lines.count, layout.parts, false};
  launch_fold<Aggregate>(device, parts, sink, of_parts, layout_of(of_parts, 1));
}

template <class Aggregate, class Sink>
void scan(const Array& x, Sink sink) {
  Device& device = x.device();
  const Lines whole{1, x.length(), false};
  const FoldLayout layout = layout_of(whole, 1024);  // each block folds the parts before its own
  const Buffer buffer = device.allocate(sizeof(Aggregate) * static_cast<std::size_t>(layout.parts));
  const Stored<Aggregate> parts{buffer.as<Aggregate>()};
  if (layout.parts > 1) {
    launch_fold<Aggregate>(device, Numbers{x.column(), Skip::none}, parts, whole, layout);
  }
  // A CPU gains nothing from more threads in a block.
  launch(device,
         Scan<Aggregate, Sink>{{}, x.column(), sink, x.length(), layout.part_length, parts.at},
         {layout.parts, device.is_gpu() ? block_threads : 4},
         4 * cost_of_element * static_cast<double>(layout.part_length));
}

}  // namespace

template <class Aggregate>
Aggregate summarise(const Array& x, Skip skip) {
  // The host reads the answer where the kernel leaves it, which saves a copy.
  Device& device = x.device();
  const Stored<Aggregate> answer{static_cast<Aggregate*>(device.scratch().mapped)};
  x.wait_for_values();
  fold<Aggregate>(x, {1, x.length(), false}, skip, answer);
  device.synchronize();
  return *answer.at;
}

template Total summarise(const Array&, Skip);
template WideProduct summarise(const Array&, Skip);
template Extent summarise(const Array&, Skip);
template Count summarise(const Array&, Skip);

void sum_lines(const Array& x, Lines lines, Skip skip, bool takes_means, Array& out) {
  fold<Total>(x, lines, skip, Totals{out.destination(), lines.length, takes_means});
}

void cumulate(const Array& x, Cumulation cumulation, Array& out) {
  if (cumulation == Cumulation::sum) return scan<Total>(x, Running{out.destination()});
  if (cumulation == Cumulation::product) return scan<WideProduct>(x, Running{out.destination()});
  scan<Extent>(x, RunningExtreme{out.destination(), cumulation == Cumulation::most});
}

void find_selected(const Array& mask, Array& out) {
  scan<Count>(mask, SelectedPositions{out.destination()});
}

}  // namespace rcudaenv
