#include "likelihood/ascend_together.h"

#include <memory>
#include <numeric>

#include "runtime/platform/parallel.h"

namespace rcudaenv {

using inference::Ascent;

void ascend_together(const EvaluateTasks& evaluate, const std::vector<Task>& tasks,
                     const inference::SearchSettings& settings, const KeepResult& keep) {
  const i64 p = count_of(settings.lower);
  std::vector<double> values(tasks.size());
  std::vector<double> gradients(values.size() * settings.lower.size());
  std::vector<double> hessians(gradients.size() * settings.lower.size());

  // The threads create and destroy these too, since for thousands that takes as long as several
  // steps.
  std::vector<std::unique_ptr<Ascent>> searches(tasks.size());
  std::vector<Task> trials = tasks;
  std::vector<i64> going(tasks.size());  // the number of each trial's task
  std::iota(going.begin(), going.end(), 0);
  constexpr i64 ended = -1;
  const auto advance = [&](i64 i) {
    const i64 number = item(going, i);
    const Task& task = item(tasks, number);
    std::unique_ptr<Ascent>& search = item(searches, number);
    if (!search)
      search = std::make_unique<Ascent>(settings, task.parameters, length_of(task.places));
    search->take(item(values, i), gradients.data() + i * p, hessians.data() + i * p * p);
    if (search->has_ended()) {
      keep(number, search->result());
      item(going, i) = ended;
      search.reset();
    } else {
      const Ascent::Request& request = search->request();
      item(trials, i).parameters = request.x.data();
      item(trials, i).places = {task.places.first + request.first, task.places.first + request.end};
    }
  };

  while (!trials.empty()) {
    host::check_interrupt();
    evaluate(trials, {2, values.data(), gradients.data(), hessians.data()});
    parallel_for(count_of(going), 1 + 2000 / (1 + p * p), [&](i64 first, i64 end) {
      for (i64 i = first; i < end; ++i) advance(i);
    });

    std::size_t kept = 0;
    for (std::size_t i = 0; i < going.size(); ++i) {
      if (going[i] == ended) continue;
      going[kept] = going[i];
      trials[kept++] = trials[i];
    }
    going.resize(kept);
    trials.resize(kept);
  }
}

}  // namespace rcudaenv
