#include "inference/sampling/chains.h"

#include <cmath>

#include "runtime/device/built_in.h"

namespace rcudaenv::inference {
namespace {

template <class T>
void upload(Device& device, void* to, const std::vector<T>& from) {
  if (!from.empty()) device.upload(to, from.data(), from.size() * sizeof(T));
}

template <class T>
std::vector<T> download(Device& device, const void* from, i64 count) {
  std::vector<T> to(static_cast<size_t>(count));
  if (count > 0) device.download(to.data(), from, to.size() * sizeof(T));
  return to;
}

// A few chains are fastest with a thread for each element. Many fill the GPU anyway, and small
// crews then waste less on their scalars.
int crew_size(const DeviceInfo& info, int chains, int size) {
  const i64 enough = i64{info.multiprocessors} * 512;
  int crew = 4;
  while (crew < std::min(size, largest_crew) && (i64{chains} * crew < enough || size > 16 * crew))
    crew *= 2;
  return crew;
}

// Of a leapfrog step, in multiply-adds.
double cost_of_step(int size) { return 3000 + 400.0 * size; }

}  // namespace

Chains::Chains(Density& density, const Space& space, int count, int max_depth, u64 key)
    : density_(&density),
      count_(count),
      size_(space.size),
      key_(key),
      bounded_count_(count_of(space.bounded)),
      tie_count_(count_of(space.ties)) {
  Device& owner = device();
  const auto for_each_chain = [&](size_t bytes) {
    return owner.allocate_zeros(bytes * static_cast<size_t>(count));
  };
  const i64 parameters = count_of(space.parameters);
  bounded_ = owner.allocate_copy(space.bounded);
  ties_ = owner.allocate_copy(space.ties);
  states_ = for_each_chain(sizeof(ChainState));
  status_ = for_each_chain(2 * sizeof(int));
  vectors_ = for_each_chain(doubles(i64{size_} * (first_span + 3 * (max_depth + 1))));
  results_ = for_each_chain(doubles(1 + parameters));
  roots_ = for_each_chain(doubles(tie_count_ > 0 ? parameters : 0));
  signals_ = for_each_chain(sizeof(Signals));
  memory_ = owner.allocate_zeros(sizeof(WindowMemory));

  Vector with_fixed;
  for (int chain = 0; chain < count; ++chain) append(with_fixed, space.parameters);
  parameters_ = owner.allocate_copy(with_fixed);
  record_rounds(false);
}

double* Chains::vector(ChainVector which) const {
  return vectors_.as<double>() + i64{which} * count_ * size_;
}

Leapfrog Chains::kernel() {
  auto* const results = results_.as<double>();
  const bool is_gpu = device().is_gpu();
  const int crew = is_gpu ? crew_size(device().info(), count_, size_) : 1;
  // With few chains, each warp gets a multiprocessor. A CPU's block outlasts a thread's waking.
  const int threads = std::max(crew, crew > 32 || count_ < 4096 ? 32 : 128);
  const int on_cpu = static_cast<int>(std::clamp(2e5 / cost_of_step(size_), 1.0, 1.0 * count_));
  return {{},
          {count_, density_->size(), status_.as<Need>(), parameters_.as<double>(), results,
           results + count_, signals_.as<Signals>()},
          {bounded_.as<const Bounded>(), bounded_count_, ties_.as<const Tie>(), tie_count_},
          memory_.as<const WindowMemory>(),
          key_,
          size_,
          states_.as<ChainState>(),
          status_.as<int>() + count_,
          vectors_.as<double>(),
          roots_.as<double>(),
          is_resident_ ? Need::device : Need::host,
          crew,
          is_gpu ? threads / crew : on_cpu};
}

void Chains::launch_kernel() {
  const Leapfrog leapfrog = kernel();
  const int together = leapfrog.chains_per_block;
  launch(device(), leapfrog, {divide_up(count_, together), together * leapfrog.crew_size},
         cost_of_step(size_) * together);
}

// The number of rounds between the host's visits follows from their cost and not from a clock, so
// that the host evaluates the same chains together on every run.
void Chains::record_rounds(bool is_exact) {
  one_round_.reset();
  many_rounds_.reset();
  is_exact_ = is_exact;
  is_resident_ = density_->prepare(count_, is_exact);
  GraphNode round{"a round of the chains"};
  {
    Capture capture(&device(), false);
    if (is_resident_) density_->queue(kernel().sets);
    launch_kernel();
    for (const GraphNode& node : capture.finish()) round.append(node);
  }
  const double affordable =
      device().per_slice(count_ * (density_->cost() + cost_of_step(size_))) / 25;
  rounds_in_many_ = is_resident_ ? static_cast<int>(std::clamp(affordable, 1.0, 16.0)) : 1;
  GraphNode rounds = round;
  for (int i = 1; i < rounds_in_many_; ++i) append(rounds.actions, round.actions);
  one_round_.emplace(device()).add(std::move(round));
  many_rounds_.emplace(device()).add(std::move(rounds));
}

void Chains::start(const std::vector<ChainState>& states, int iterations) {
  iterations_ = iterations;
  progress_ = 0;
  std::vector<int> status(2 * states.size());
  for (size_t i = 0; i < states.size(); ++i)
    status[states.size() + i] = states[i].phase == Phase::rest ? iterations + 1 : 0;
  upload(device(), status_.get(), status);
  upload(device(), states_.get(), states);
  launch_kernel();
}

Points Chains::probe(Vector positions) {
  Points found{size(), std::move(positions)};
  const auto total = static_cast<i64>(found.count());
  for (i64 first = 0; first < total; first += count_) {
    const i64 count = std::min<i64>(count_, total - first);
    device().upload(vector(tip), &item(found.positions, first * size_), doubles(count * size_));
    std::vector<ChainState> states(static_cast<size_t>(count_));
    for (i64 i = 0; i < count; ++i) item(states, i).phase = Phase::probe;
    start(states, 0);
    do {
      hasty_rounds_ = std::max(hasty_rounds_, 1);
    } while (advance());
    append(found.gradients, download<double>(device(), vector(tip_gradient), count * size_));
    for (const ChainState& state : download<ChainState>(device(), states_.get(), count))
      found.values.push_back(std::isfinite(state.sample_value) ? state.sample_value : NAN);
  }
  return found;
}

void Chains::open(const Window& window, const Points& starts, const Metric& metric, double step,
                  const DrawArrays& out) {
  first_iteration_ += window_.iterations;
  window_ = window;

  // Directions of zero fill the last batch.
  const i64 rank = divide_up(count_of(metric.stretches), MetricView::batch) * MetricView::batch;
  Vector numbers = metric.scales;
  append(numbers, metric.stretches);
  numbers.resize(static_cast<size_t>(size_ + rank));
  append(numbers, metric.directions);
  numbers.resize(static_cast<size_t>(size_ + rank + rank * size_));
  metric_ = device().allocate_copy(numbers);
  const auto* scales = metric_.as<const double>();

  const i64 kept = i64{window.keeping_chains} * window.kept * size_;
  kept_ = device().allocate(doubles(2 * kept));
  const WindowMemory memory{window,
                            first_iteration_,
                            {scales, scales + size_ + rank, scales + size_, static_cast<int>(rank)},
                            kept_.as<double>(),
                            kept_.as<double>() + kept,
                            out};
  device().upload(memory_.get(), &memory, sizeof memory);
  upload(device(), vector(sample), starts.positions);
  upload(device(), vector(sample_gradient), starts.gradients);
  start(transformed(starts.values,
                    [&](double value) {
                      ChainState state{};
                      state.phase = Phase::start;
                      state.step = step;
                      state.sample_value = value;
                      return state;
                    }),
        window.iterations);
}

bool Chains::advance() {
  if (pacer_.is_due()) host::check_interrupt();
  const bool is_hasty = hasty_rounds_ > 0;
  hasty_rounds_ -= is_hasty ? 1 : 0;
  (is_hasty ? one_round_ : many_rounds_).value().launch(1, nullptr);
  evaluations_ += 1.0 * count_ * (is_hasty ? 1 : rounds_in_many_);
  device().wait();

  std::vector<int> status = download<int>(device(), status_.get(), i64{2} * count_);
  const int least = *std::min_element(status.begin() + count_, status.end());
  progress_ = std::min(least, iterations_);
  status.resize(static_cast<size_t>(count_));
  if (contains(status, static_cast<int>(Need::host))) ask_host(status);
  return least <= iterations_;
}

// The other chains have used their results, so all can be overwritten.
void Chains::ask_host(std::vector<int>& needs) {
  const i64 size = density_->size();
  const Vector parameters = download<double>(device(), parameters_.get(), count_ * size);
  std::vector<int> askers;
  for (int chain = 0; chain < count_; ++chain) {
    if (item(needs, chain) == static_cast<int>(Need::host)) askers.push_back(chain);
  }
  const auto sets = transformed(askers, [&](int chain) { return &item(parameters, chain * size); });
  Vector values(sets.size());
  Vector gradients(sets.size() * static_cast<size_t>(size));
  density_->evaluate(sets, values.data(), gradients.data());

  Vector results(static_cast<size_t>(count_ * (1 + size)));
  for (int k = 0; k < count_of(askers); ++k) {
    const int chain = item(askers, k);
    const double value = item(results, chain) = item(values, k);
    const double* gradient = &item(gradients, k * size);
    std::copy_n(gradient, size, &item(results, count_ + chain * size));
    const bool has_nan = std::any_of(gradient, gradient + size, [](double x) { return is_nan(x); });
    const bool is_undefined = std::isfinite(value) ? has_nan : !(value < 0);
    item(needs, chain) = static_cast<int>(is_undefined ? Need::rejected : Need::answered);
    if (is_undefined && first_rejected.empty())
      first_rejected.assign(item(sets, k), item(sets, k) + size);
    rescues_ += std::isfinite(value) && !is_undefined ? 1 : 0;
  }
  upload(device(), results_.get(), results);
  upload(device(), status_.get(), needs);

  // Waiting matters only if it holds up a fair share of the chains.
  if (count_of(askers) * 8 >= count_) hasty_rounds_ = 4;
  if (is_resident_ && !is_exact_ && rescues_ > 200 + evaluations_ / 50) record_rounds(true);
}

Points Chains::points() {
  const i64 numbers = i64{count_} * size_;
  return {size(), download<double>(device(), vector(sample), numbers),
          download<double>(device(), vector(sample_gradient), numbers),
          transformed(download<ChainState>(device(), states_.get(), count_),
                      &ChainState::sample_value)};
}

std::vector<Tally> Chains::tallies() {
  return transformed(download<ChainState>(device(), states_.get(), count_), &ChainState::tally);
}

Points Chains::kept() {
  const i64 numbers = i64{window_.keeping_chains} * window_.kept * size_;
  const auto* first = kept_.as<const double>();
  return {size(), download<double>(device(), first, numbers),
          download<double>(device(), first + numbers, numbers)};
}

}  // namespace rcudaenv::inference
