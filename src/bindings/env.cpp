// Builds and launches an environment's kernel: see R/env-stages.R and R/env-run.R.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "agents/block_executor.h"
#include "agents/episodes.h"
#include "bindings/array_object.h"
#include "bindings/env_handles.h"
#include "runtime/device/built_in.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

struct ExecutorHandle {
  static constexpr const char* r_class = "cuda_env";

  agents::BlockExecutor executor;
};

// Reads R's description of a model, in which stages refer to fields by name.
class ModelReader {
 public:
  explicit ModelReader(const Rcpp::List& fields) : names_(Rf_getAttrib(fields, R_NamesSymbol)) {
    for (SEXP x : fields) {
      model_.fields.push_back(
          {type_named(text_in(x, "type")), Rcpp::as<std::vector<int>>(field(x, "dim")),
           choice_in<agents::Field::Kind>(x, "kind", {"state", "output", "common"})});
    }
  }

  agents::Model read(const Rcpp::List& stages, int max_items) {
    model_.clock = ids(Rcpp::CharacterVector{".selected", "time", "episode_length", "terminated",
                                             "truncated", ".ticks", ".progress", ".episodes"});
    model_.rewards = ids(Rcpp::CharacterVector{"reward"}).at(0);
    model_.returns = ids(Rcpp::CharacterVector{".returns"}).at(0);
    model_.max_items = max_items;
    for (SEXP x : stages) model_.stages.push_back(stage_from(x));
    return model_;
  }

 private:
  agents::FieldIds ids(SEXP names) const {
    const Rcpp::IntegerVector positions(Rf_match(names_, names, 0));
    agents::FieldIds found;
    for (const int position : positions) {
      if (position == 0) throw Error(ErrorKind::argument, "A stage names an unknown field.");
      found.push_back(position - 1);
    }
    return found;
  }

  agents::Stage stage_from(SEXP x) const {
    using namespace agents::stage;
    const std::string kind = text_in(x, "kind");
    const auto id = [&](const char* name) { return ids(field(x, name)).at(0); };
    const auto flag = [&](const char* name) { return integer_in(x, name) == 1; };
    const auto call = [&] {
      SEXP phase = field(x, "phase");
      return Call{&handle_of<PhaseHandle>(phase).phase, integer_in(phase, "stream")};
    };
    const auto copy = [&] {
      const Copy both{id("from"), id("to")};
      if (compiler::item(model_.fields, both.from).dim !=
          compiler::item(model_.fields, both.to).dim)
        throw Error(ErrorKind::argument, "A stage copies between fields of different shapes.");
      return both;
    };
    if (kind == "select_running") return SelectRunning{flag("auto_reset")};
    if (kind == "begin_step") return BeginStep{};
    if (kind == "add_rewards") return AddRewards{};
    if (kind == "select_finished") return SelectFinished{};
    if (kind == "keep_returns") return KeepReturns{};
    if (kind == "begin_episode") return BeginEpisode{};
    if (kind == "run_phase") return RunPhase{call()};
    if (kind == "write_rows") return WriteRows{call(), id("to")};
    if (kind == "record") return Record{call()};
    if (kind == "user_kernel") return UserKernel{};
    if (kind == "observe_tag")
      return ObserveTag{id("to"), ids(field(x, "state")), integer_in(x, "neighbours")};
    if (kind == "log") return Log{flag("after_step"), id("slots"), ids(field(x, "fields"))};
    if (kind == "copy") return copy();
    if (kind == "copy_unselected") return CopyUnselected{copy()};
    if (kind == "clear") return Clear{id("field")};
    throw Error(ErrorKind::argument, "There is no stage \"" + kind + "\".");
  }

  SEXP names_;
  agents::Model model_{};
};

env::Episodes episodes_in(SEXP outputs) {
  return {data_of<int>(field(outputs, "lengths")), data_of<double>(field(outputs, "returns")),
          Rf_asInteger(field(outputs, "slots"))};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_env_program(const Rcpp::List& fields, const Rcpp::List& stages, int max_items,
                              int n_envs, const std::string& device) {
  return guarded([&] {
    const agents::Model model = ModelReader(fields).read(stages, max_items);
    return make_handle(
        std::make_unique<ExecutorHandle>(ExecutorHandle{{device_named(device), model, n_envs}}));
  });
}

// `stages` has the first, the last and one to skip, counting from 1. `outputs` are a rollout's.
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
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = &array_at(VECTOR_ELT(arrays, static_cast<R_xlen_t>(i)));
    handle_of<ExecutorHandle>(program).executor.launch(launch, all);
  });
}

// The episodes in `outputs`, by environment and then time. `counts` says how many each environment
// has, and is set to zero.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_env_episodes(SEXP outputs, SEXP counts, int agents) {
  return guarded([&] {
    Array& finished = array_at(counts);
    Device& device = finished.device();
    const auto n_envs = static_cast<int>(finished.length());
    std::vector<int> starts(static_cast<std::size_t>(n_envs) + 1);
    finished.download(&starts[1], n_envs);
    device.fill_zero(finished.destination().data, bytes_of(finished.type(), n_envs));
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
