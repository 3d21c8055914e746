#include "learn/learner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/jit/toolchain.h"

namespace rcudaenv::learn {
namespace {

using std::string;
using std::to_string;

constexpr int plain_threads = 256;

std::vector<string> kernel_names(bool learns) {
  std::vector<string> names = {"act", "summarise", "start_updates"};
  if (learns) names.insert(names.end(), {"differentiate", "sum_gradients", "adam", "rescale"});
  return names;
}

bool has_tiles(const string& kernel) { return kernel == "act" || kernel == "differentiate"; }

string listed(const std::vector<int>& numbers) {
  string text;
  for (const int number : numbers) text += (text.empty() ? "" : ", ") + to_string(number);
  return text;
}

std::vector<int> widths_of(const PolicyShape& shape, int outputs) {
  std::vector<int> widths = {shape.features};
  widths.insert(widths.end(), shape.hidden.begin(), shape.hidden.end());
  widths.push_back(outputs);
  return widths;
}

}  // namespace

Learner::Learner(Device& device, PolicyShape shape, bool learns)
    : device_(&device), shape_(std::move(shape)) {
  const std::vector<int> widths = widths_of(shape_, outputs());
  const int widest = *std::max_element(widths.begin() + 1, widths.end());
  threads_ = widest <= 64 ? 128 : (widest <= 128 ? 256 : 512);

  constexpr std::size_t static_bytes = 1024;
  const auto bytes = static_cast<std::size_t>(tile_length()) * sizeof(float);
  if (device.is_gpu() && bytes + static_bytes <= device.info().shared_memory) shared_bytes_ = bytes;
  module_ = device.load(source(learns));
  for (const string& name : kernel_names(learns)) {
    kernels_[name] = module_->kernel(name);
    if (shared_bytes_ > 0 && has_tiles(name))
      module_->allow_shared_memory(kernels_[name], shared_bytes_);
  }
}

int Learner::threads_for(const string& kernel) const {
  if (!has_tiles(kernel)) return plain_threads;
  return kernel == "act" ? std::max(threads_, plain_threads) : threads_;
}

int Learner::outputs() const {
  const std::vector<int>& choices = shape_.choices;
  return choices.empty() ? shape_.components : std::accumulate(choices.begin(), choices.end(), 0);
}

int Learner::log_sds() const { return shape_.choices.empty() ? padded(shape_.components) : 0; }

i64 Learner::weights() const {
  i64 count = log_sds();
  for (const int last : {outputs(), 1}) {
    const std::vector<int> widths = widths_of(shape_, last);
    for (std::size_t i = 1; i < widths.size(); ++i)
      count += i64{padded(widths[i - 1]) + 1} * padded(widths[i]);
  }
  return count;
}

// This must agree with Policy::units.
i64 Learner::tile_length() const {
  i64 units = log_sds() + 4;
  for (const int width : widths_of(shape_, outputs())) units += padded(width);
  return units * tile_stride;
}

string Learner::source(bool learns) const {
  const string head = shape_.choices.empty() ? "Gaussian<" + to_string(shape_.components) + ">"
                                             : "Categorical<" + listed(shape_.choices) + ">";
  string code = string(many_kernels_mark) +
                "#include <rcudaenv/learn/acting.h>\n#include <rcudaenv/learn/update.h>\n"
                "namespace rcudaenv::learn {\nusing Given = Policy<Network<" +
                listed(widths_of(shape_, outputs())) + ">, Network<" +
                listed(widths_of(shape_, 1)) + ">, " + head +
                (shape_.obs_type == ElementType::float32 ? ", float, " : ", double, ") +
                (shared_bytes_ > 0 ? "true" : "false") + ">;\n}\n";
  for (const string& name : kernel_names(learns)) {
    code += "RCUDAENV_LEARN_KERNEL(" + name + ", rcudaenv::learn::Given, " +
            to_string(threads_for(name)) + ")\n";
  }
  return code;
}

// The blocks for one network. Each block has its own partial gradient, so there are few. On a CPU
// their number doesn't depend on the threads, and so neither does the result.
int Learner::blocks_for(i64 rows) const {
  const int multiprocessors = device_->info().multiprocessors;
  const i64 enough = device_->is_gpu() ? multiprocessors * std::max(1, 256 / threads_) : 16;
  const i64 affordable = (i64{1} << 27) / weights();
  return static_cast<int>(
      std::max<i64>(1, std::min({divide_up(rows, tile_rows), enough, affordable})));
}

WorkingMemory Learner::working_memory(int rows, int steps) const {
  const i64 blocks = blocks_for(i64{rows} * steps);
  const i64 width = weights() + loss_slots;
  return {weights() + divide_up(width, summed_weights), blocks * width,
          divide_up(rows, summed_rows) * (statistic_slots + 2 * shape_.features),
          shared_bytes_ > 0 ? 0 : 2 * blocks * tile_length()};
}

void Learner::launch(const char* name, const Job& job, i64 blocks) const {
  Grid grid = LaunchShape{blocks, threads_for(name)}.grid();
  if (has_tiles(name)) grid.shared_bytes = static_cast<unsigned>(shared_bytes_);
  const void* value = &job;
  const std::size_t size = sizeof job;
  device_->launch(kernels_.at(name), grid, {&value, &size, 1});
}

void Learner::act(Job job, int step) const {
  job.step = step;
  job.blocks = blocks_for(job.rows);
  launch("act", job, job.batch.flags != nullptr ? 2 * job.blocks : job.blocks);
}

void Learner::summarise(Job job) const {
  job.blocks = static_cast<int>(divide_up(job.rows, summed_rows));
  launch("summarise", job, job.blocks);
  launch("start_updates", job, 1);
}

void Learner::update(Job job, int number) const {
  job.step = number;
  job.blocks = blocks_for(i64{job.rows} * job.settings.steps / job.settings.minibatches);
  launch("differentiate", job, i64{2} * job.blocks);
  launch("sum_gradients", job, divide_up(weights() + weights_check, summed_weights));
  launch("adam", job, divide_up(weights(), stepped_weights));
}

void Learner::rescale(Job job) const {
  job.blocks = static_cast<int>(divide_up(job.rows, summed_rows));
  launch("rescale", job, 1);
}

}  // namespace rcudaenv::learn
