#include "likelihood/ascend_together.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "runtime/host.h"
#include "runtime/parallel.h"

namespace rcudaenv {

using compiler::count_of;
using compiler::item;

std::vector<Ascent> ascend_together(Model& model, const std::vector<Task>& tasks,
                                    const Resamples& resamples, const SearchSettings& settings) {
  const i64 p = model.parameters();
  std::vector<Ascent> searches;
  searches.reserve(tasks.size());
  for (const Task& task : tasks)
    searches.emplace_back(settings, task.parameters, static_cast<double>(length_of(task.places)));

  std::vector<std::size_t> going(tasks.size());
  std::iota(going.begin(), going.end(), 0);
  std::vector<double> values(tasks.size());
  std::vector<double> gradients(static_cast<std::size_t>(count_of(tasks) * p));
  std::vector<double> hessians(static_cast<std::size_t>(count_of(tasks) * p * p));
  while (!going.empty()) {
    host::check_interrupt();
    std::vector<Task> trials;
    trials.reserve(going.size());
    for (const std::size_t i : going)
      trials.push_back({searches[i].trial(), tasks[i].places, tasks[i].resample});
    model.evaluate_separately(trials, resamples,
                              {2, values.data(), gradients.data(), hessians.data()});

    std::atomic<bool> lacks_memory = false;
    parallel_for(count_of(going), 1 + 2000 / (p * p), [&](i64 first, i64 end) {
      try {
        for (i64 i = first; i < end; ++i) {
          searches[item(going, i)].take(item(values, i), &item(gradients, i * p),
                                        &item(hessians, i * p * p));
        }
      } catch (const std::bad_alloc&) {
        lacks_memory = true;
      }
    });
    if (lacks_memory) throw std::bad_alloc();
    const auto has_ended = [&](std::size_t i) {
      return searches[i].outcome() != Outcome::searching;
    };
    going.erase(std::remove_if(going.begin(), going.end(), has_ended), going.end());
  }
  return searches;
}

}  // namespace rcudaenv
