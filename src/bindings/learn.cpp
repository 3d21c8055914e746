// Compiles and launches a policy's kernels: see R/train-learner.R.
#include "bindings/array_object.h"
#include "bindings/handles.h"
#include "learn/learner.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using namespace rcudaenv::learn;
using Rcpp::Named;

namespace {

struct LearnerHandle {
  static constexpr const char* r_class = "cuda_learner";

  Learner learner;
};

// Converts to a pointer of any type, which is null if the list has no such array.
class Address {
 public:
  Address(SEXP arrays, const char* name) : array_(field(arrays, name)) {}

  template <class T>
  operator T*() const {  // NOLINT(*-explicit-constructor)
    return data_of<T>(array_);
  }

 private:
  SEXP array_;
};

World world_in(SEXP arrays, int n_agents, u64 key) {
  const auto at = [&](const char* name) { return Address(arrays, name); };
  return {at("obs"),    at("final_obs"), at("action_mask"), at(".active"),   at(".final_active"),
          at("action"), at("reward"),    at("terminated"),  at("truncated"), at(".ticks"),
          key,          n_agents};
}

Settings settings_in(SEXP list) {
  const auto real = [&](const char* name) { return static_cast<float>(real_in(list, name)); };
  return {real("gamma"),
          real("lambda"),
          real("clip"),
          real("value_weight"),
          real("max_grad_norm"),
          integer_in(list, "steps"),
          integer_in(list, "minibatches"),
          flag_in(list, "normalise"),
          flag_in(list, "greedy")};
}

Job job_in(SEXP learner, SEXP world, u64 key, Device& device) {
  SEXP arrays = field(learner, "arrays");
  const auto at = [&](const char* name) { return Address(arrays, name); };
  return {world_in(world, integer_in(learner, "n_agents"), key),
          {at("flags"), at("rewards"), at("running"), at("obs"), at("masks"), at("actions"),
           at("log_densities"), at("values"), at("final_values"), at("advantages")},
          settings_in(field(learner, "settings")),
          at("agents"),
          static_cast<int>(array_at(field(arrays, "agents")).length()),
          integer_in(learner, "rows"),
          at("bounds"),
          at("weights"),
          at("moments"),
          at("scales"),
          at("feature_moments"),
          at("iteration"),
          at("report"),
          at("gradient"),
          at("partial_gradients"),
          at("partial_sums"),
          at("tiles"),
          device.mailbox().cancellation,
          0,
          0};
}

}  // namespace

// Returns the learner's `pointer`, and the `lengths` of its working arrays.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_new_learner(int features, const std::vector<int>& hidden,
                           const std::vector<int>& choices, int components,
                           const std::string& obs_type, bool learns, int rows, int steps,
                           const std::string& device) {
  return guarded([&] {
    const Learner learner(device_named(device),
                          {features, hidden, choices, components, type_named(obs_type)}, learns);
    const WorkingMemory memory = learner.working_memory(rows, steps);
    const Rcpp::List lengths = Rcpp::List::create(
        Named("gradient") = memory.gradient, Named("partial_gradients") = memory.partial_gradients,
        Named("partial_sums") = memory.partial_sums, Named("tiles") = memory.tiles);
    return Rcpp::List::create(Named("pointer") = make_handle(new LearnerHandle{learner}),
                              Named("lengths") = lengths);
  });
}

// `what` is a method of Learner, and `number` its step or update, from 0. `world` has the
// environment's arrays.
// [[Rcpp::export(rng = false)]]
void cpp_learn(SEXP learner, const std::string& what, int number, SEXP world,
               const std::vector<double>& key) {
  guarded([&] {
    label_call("network");
    const Learner& kernels = handle_of<LearnerHandle>(learner).learner;
    const Job job = job_in(learner, world, key_from(key), kernels.device());
    if (what == "act") kernels.act(job, number);
    if (what == "summarise") kernels.summarise(job);
    if (what == "update") kernels.update(job, number);
    if (what == "rescale") kernels.rescale(job);
  });
}
