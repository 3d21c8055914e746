// Compiles an environment's R functions, and builds and launches its kernel. The callers are in
// R/env-compile.R, R/env-stages.R and R/env-run.R.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "agents/block_executor.h"
#include "agents/episodes.h"
#include "arrays/moves.h"
#include "bindings/array_object.h"
#include "bindings/handles.h"
#include "bindings/source_reader.h"
#include "compiler/driver.h"
#include "runtime/device/built_in.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using namespace rcudaenv::compiler;
using Rcpp::Named;

namespace {

struct PhaseHandle {
  static constexpr const char* r_class = "cuda_phase";

  agents::Phase phase;
};

std::string text_in(SEXP list, const char* name) { return field_as<std::string>(list, name); }

// `names` are in the order of the enumeration.
template <class Enum>
Enum choice_in(SEXP list, const char* name, const std::vector<std::string>& names) {
  const std::string text = text_in(list, name);
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end())
    throw Error(ErrorKind::argument, "There is no " + std::string(name) + " \"" + text + "\".");
  return static_cast<Enum>(found - names.begin());
}

PhaseRequest request_in(SourceReader& source, SEXP list) {
  PhaseRequest request{text_in(list, "caller"),
                       integer_in(list, "rows"),
                       integer_in(list, "columns"),
                       {},
                       {},
                       choice_in<PhaseResult>(list, "result", {"changes", "action", "row"}),
                       integer_in(list, "target") - 1,
                       type_named(text_in(list, "row_type"))};
  request.fields = lapply(field(list, "fields"), [&](SEXP x) -> PhaseField {
    return {text_in(x, "name"),
            type_named(text_in(x, "type")),
            source.read_object(field(x, "shape")),
            integer_in(x, "length"),
            integer_in(x, "own"),
            text_in(x, "setter"),
            field_as<std::vector<int>>(x, "codes"),
            integer_in(x, "is_finite") != 0};
  });
  const Strings sources = {"constant", "field", "own_part", "position", "row", "column"};
  request.arguments = lapply(field(list, "arguments"), [&](SEXP x) -> PhaseArgument {
    return {text_in(x, "tag"), choice_in<PhaseArgument::Source>(x, "source", sources),
            source.read_object(field(x, "constant")), integer_in(x, "field") - 1};
  });
  return request;
}

std::vector<FaultSite> sites_of(const LoweredPhase& phase, SEXP request) {
  const auto culprit =
      choice_in<Culprit>(request, "level", {"thread", "element", "env", "agent", "cell"});
  const auto columns = static_cast<unsigned>(integer_in(request, "columns"));
  return transformed(phase.diagnostics.sites, [&](const FailureSite& site) {
    const std::string code = site.origin == nullptr ? "The result of " + text_in(request, "label")
                                                    : quote_code(quoted(site.origin));
    return FaultSite{code, site.message, culprit, columns};
  });
}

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
          {type_named(text_in(x, "type")), field_as<std::vector<int>>(x, "dim"),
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
    const auto call = [&] {
      SEXP phase = field(x, "phase");
      return Call{&handle_of<PhaseHandle>(phase).phase, integer_in(phase, "stream")};
    };
    const auto copy = [&] {
      const Copy both{id("from"), id("to")};
      if (item(model_.fields, both.from).dim != item(model_.fields, both.to).dim)
        throw Error(ErrorKind::argument, "A stage copies between fields of different shapes.");
      return both;
    };
    if (kind == "select_running") return SelectRunning{flag_in(x, "auto_reset")};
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
    if (kind == "log") return Log{flag_in(x, "after_step"), id("slots"), ids(field(x, "fields"))};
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
          integer_in(outputs, "slots")};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_compile_phase(SEXP reader, SEXP fn, SEXP request) {
  return compiling([&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    const PhaseRequest asked = request_in(source, request);
    const CompiledPhase compiled = compile_phase(*source.read_object(fn).closure, asked);
    const LoweredPhase& lowered = compiled.lowered;
    const agents::Phase phase{compiled, asked.rows, asked.columns,
                              transformed(asked.fields, &PhaseField::own),
                              sites_of(lowered, request)};
    std::vector<int> changed;
    for (const PhaseParameter& parameter : lowered.parameters) {
      if (parameter.use >= PhaseParameter::Use::write) changed.push_back(parameter.field + 1);
    }
    const Strings types = transformed(lowered.kinds, type_of_result);
    return Rcpp::List::create(Named("pointer") = make_handle(new PhaseHandle{phase}),
                              Named("changed") = changed, Named("names") = lowered.names,
                              Named("types") = types,
                              Named("warnings") = describe_warnings(lowered.diagnostics.warnings));
  });
}

// `where` has an environment and an item from 0, a tick and a stream: see env::Draws.
// [[Rcpp::export(rng = false)]]
double cpp_env_uniform(const std::vector<double>& key, const std::vector<double>& where,
                       double index, double attempt) {
  const auto whole = [&](std::size_t i) { return static_cast<int>(where.at(i)); };
  return env::Draws{key_from(key), whole(0), where.at(2), whole(3), whole(1)}.uniform(index,
                                                                                      attempt);
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_env_program(const Rcpp::List& fields, const Rcpp::List& stages, int max_items,
                              int n_envs, const std::string& device) {
  return guarded([&] {
    const agents::Model model = ModelReader(fields).read(stages, max_items);
    return make_handle(new ExecutorHandle{{device_named(device), model, n_envs}});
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

    const std::vector<Array*> all = lapply(arrays, [](SEXP x) { return &array_at(x); });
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
    fill_zero(finished);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const int total = starts.back();

    const Buffer on_device = device.allocate_copy(starts);
    Array lengths(device, ElementType::int32, total);
    Array returns(device, ElementType::float64, i64{total} * agents);
    for_each_index(device, i64{n_envs} * std::max(agents, 1),
                   agents::PackEpisodes{episodes_in(outputs), on_device.as<const int>(), n_envs,
                                        agents, lengths.write<int>(), returns.write<double>()});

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
