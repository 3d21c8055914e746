// Builds and launches an environment's kernel: see R/env-stages.R and R/env-run.R.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "agents/episodes.h"
#include "bindings/array_object.h"
#include "bindings/env_handles.h"
#include "runtime/device/built_in.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

agents::Field field_from(SEXP x) {
  const std::vector<std::string> storages = {"state", "scratch", "in_place", "common"};
  const auto storage =
      std::find(storages.begin(), storages.end(), Rcpp::as<std::string>(field(x, "storage")));
  return {type_named(Rcpp::as<std::string>(field(x, "type"))),
          Rcpp::as<std::vector<int>>(field(x, "dim")),
          static_cast<agents::Field::Storage>(storage - storages.begin())};
}

agents::Stage stage_from(SEXP x) {
  agents::Stage stage{Rcpp::as<std::string>(field(x, "routine")),
                      Rcpp::as<std::vector<int>>(field(x, "fields"))};
  for (int& number : stage.fields) --number;
  if (SEXP phase = field(x, "phase"); phase != R_NilValue) {
    stage.phase = &handle_of<PhaseHandle>(phase).phase;
    stage.stream = Rf_asInteger(field(phase, "stream"));
  }
  return stage;
}

env::Episodes episodes_in(SEXP outputs) {
  return {data_of<int>(field(outputs, "lengths")), data_of<double>(field(outputs, "returns")),
          Rf_asInteger(field(outputs, "slots"))};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_env_program(const Rcpp::List& fields, const Rcpp::List& stages, int width,
                              int n_envs, const std::string& device) {
  return guarded([&] {
    std::vector<agents::Field> all_fields;
    std::vector<agents::Stage> all_stages;
    std::transform(fields.begin(), fields.end(), std::back_inserter(all_fields), field_from);
    std::transform(stages.begin(), stages.end(), std::back_inserter(all_stages), stage_from);
    const agents::Plan plan(all_fields, all_stages, width);
    return make_handle(
        std::make_unique<ProgramHandle>(ProgramHandle{{device_named(device), plan, n_envs}}));
  });
}

// `stages` has the first, the last and the one to skip, from 1. `outputs` are a rollout's.
// [[Rcpp::export(rng = false)]]
void cpp_env_launch(SEXP program, SEXP arrays, const std::vector<int>& stages, int steps,
                    bool is_whole_step, const std::vector<double>& key, SEXP status, SEXP outputs) {
  guarded([&] {
    label_call("environment");
    env::Launch launch{};
    launch.first_stage = stages.at(0) - 1;
    launch.end_stage = stages.at(1);
    launch.skipped_stage = stages.at(2) - 1;
    launch.steps = steps;
    launch.is_whole_step = is_whole_step;
    launch.key = key_from(key);
    launch.status = data_of<env::Status>(status);
    launch.episodes = episodes_in(outputs);
    launch.record = data_of<double>(field(outputs, "record"));
    launch.log = data_of<double>(field(outputs, "log"));
    launch.n_logged = Rf_length(field(outputs, "logged"));

    std::vector<Array*> all(static_cast<std::size_t>(Rf_xlength(arrays)));
    for (std::size_t i = 0; i < all.size(); ++i) {
      SEXP array = VECTOR_ELT(arrays, static_cast<R_xlen_t>(i));
      if (array != R_NilValue) all[i] = &array_at(array);
    }
    handle_of<ProgramHandle>(program).program.launch(launch, all);
  });
}

// The episodes in `outputs`, by environment and then time. `counts` says how many each has, and
// becomes zeros.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_env_episodes(SEXP outputs, SEXP counts, int agents) {
  return guarded([&] {
    Array& tally = array_at(counts);
    Device& device = tally.device();
    const auto n_envs = static_cast<int>(tally.length());
    std::vector<int> starts(static_cast<std::size_t>(n_envs) + 1);
    tally.download(&starts[1], n_envs);
    device.fill_zero(tally.destination().data, bytes_of(tally.type(), n_envs));
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const int total = starts.back();

    const Buffer on_device = device.allocate(starts.size() * sizeof(int));
    device.upload(on_device.get(), starts.data(), starts.size() * sizeof(int));
    Array lengths(device, ElementType::int32, total);
    Array returns(device, ElementType::float64, i64{total} * agents);
    for_each_index(
        device, i64{n_envs} * std::max(agents, 1),
        agents::PackEpisodes{episodes_in(outputs),
                             reinterpret_cast<const int*>(on_device.get(Access::read)), n_envs,
                             agents, static_cast<int*>(lengths.destination().data),
                             static_cast<double*>(returns.destination().data)});

    Rcpp::IntegerVector envs(allocate_vector(INTSXP, total));
    for (int env = 0; env < n_envs; ++env) {
      const auto at = starts.begin() + env;
      std::fill(envs.begin() + at[0], envs.begin() + at[1], env + 1);
    }
    Rcpp::IntegerVector steps(allocate_vector(INTSXP, total));
    Rcpp::LogicalVector terminated(allocate_vector(LGLSXP, total));
    lengths.download(steps.begin(), total);
    std::transform(steps.begin(), steps.end(), terminated.begin(), [](int x) { return x > 0; });
    std::transform(steps.begin(), steps.end(), steps.begin(), [](int x) { return std::abs(x); });
    Rcpp::RObject sums = allocate_vector(REALSXP, returns.length());
    returns.download(numbers_of(sums), returns.length());
    sums.attr("dim") = Rcpp::IntegerVector{total, agents};
    return Rcpp::List::create(Named("returns") = sums, Named("lengths") = steps,
                              Named("envs") = envs, Named("terminated") = terminated);
  });
}
