// The chains behind cuda_mcmc(). R calls these in a loop, which shows progress and takes
// interrupts.
#include <chrono>

#include "bindings/handles.h"
#include "bindings/model.h"
#include "bindings/prior.h"
#include "inference/sampling/screen.h"
#include "inference/sampling/warmup.h"
#include "likelihood/posterior.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using namespace rcudaenv::inference;
using Rcpp::Named;

namespace {

// A density whose rows are on workers. An R function gives its values and gradients for a matrix
// with a column for each set.
class RemoteDensity final : public Density {
 public:
  RemoteDensity(SEXP function, int size) : function_(function), size_(size) {}

  Device& device() const override { return device_named("cpu"); }
  int size() const override { return size_; }
  bool prepare(int /*count*/, bool /*is_exact*/) override { return false; }
  double cost() const override { return 0; }
  void queue(const Evaluations& /*sets*/) override {}

  void evaluate(const std::vector<const double*>& sets, double* values,
                double* gradients) override {
    Vector all;
    for (const double* set : sets) all.insert(all.end(), set, set + size_);
    const Rcpp::List results = Rcpp::Function(function_)(all);
    std::copy_n(REAL(results[0]), sets.size(), values);
    std::copy_n(REAL(results[1]), all.size(), gradients);
  }

 private:
  SEXP function_;
  int size_;
};

// One of R's arrays, which a CPU's chains fill in place and a GPU's through a copy.
struct Output {
  void* in_r;
  std::optional<Array> on_device;

  template <class T>
  T* address() {
    return on_device ? on_device->write<T>() : static_cast<T*>(in_r);
  }
};

struct SamplerHandle {
  static constexpr const char* r_class = "cuda_mcmc";

  std::unique_ptr<Density> density;
  std::optional<Chains> chains;
  std::optional<Warmup> warmup;
  Points points;
  std::vector<Output> outputs;
  Buffer places;
};

Space read_space(SEXP space) {
  const auto places = field_as<std::vector<int>>(space, "places");
  const auto lower = field_as<Vector>(space, "lower");
  const auto upper = field_as<Vector>(space, "upper");
  Space result{field_as<Vector>(space, "start"), {}, {}, integer_in(space, "size")};
  for (const int place : places)
    result.bounded.push_back({place - 1, item(lower, place - 1), item(upper, place - 1)});
  result.ties = lapply(field(space, "ties"), [](SEXP tie) {
    return Tie{static_cast<Tie::Kind>(integer_in(tie, "code") - 1), integer_in(tie, "first") - 1,
               INTEGER(field(tie, "places"))[0] - 1, integer_in(tie, "stride"),
               integer_in(tie, "size")};
  });
  return result;
}

template <class Body>
auto sampling(SEXP pointer, const Body& body) {
  return with_model(R_NilValue, [&] {
    try {
      return body(handle_of<SamplerHandle>(pointer));
    } catch (const Mistake& mistake) {
      Rcpp::Function(field(R_ExternalPtrProtected(pointer), "blame"))(mistake.parameters);
      throw;
    }
  });
}

// Says whether there is more to do, after as much as fits between two updates of a progress bar.
template <class Work>
bool advance_awhile(Work& work) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  while (work.advance()) {
    if (std::chrono::steady_clock::now() > end) return true;
  }
  return false;
}

Output output_for(Device& device, SEXP array) {
  if (!device.is_gpu()) return {numbers_of(array), std::nullopt};
  const ElementType type = element_type(array);
  const i64 length = Rf_xlength(array);
  return {numbers_of(array), Array(device, type, length, device.allocate(bytes_of(type, length)))};
}

}  // namespace

// `target` has a model's `pointer` and that of its `prior`, or else a function `evaluate`. Its
// function `blame` stops with the error at some parameters. `space` is from sampling_space().
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sampler(SEXP target, SEXP space, int chains, int max_depth,
                          const std::vector<double>& key) {
  return with_model(R_NilValue, [&] {
    const Space mapped = read_space(space);
    auto handle = std::make_unique<SamplerHandle>();
    if (SEXP evaluate = field(target, "evaluate"); evaluate != R_NilValue) {
      handle->density = std::make_unique<RemoteDensity>(evaluate, count_of(mapped.parameters));
    } else {
      auto* prior = handle_in<PriorHandle>(field(target, "prior"));
      handle->density = std::make_unique<Posterior>(model_at(field(target, "pointer")),
                                                    prior != nullptr ? &prior->prior : nullptr);
    }
    handle->chains.emplace(*handle->density, mapped, chains, max_depth, key_from(key));
    return make_handle(handle.release(), target);
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_sampler_free(SEXP pointer) { Rcpp::XPtr<SamplerHandle>(pointer).release(); }

// Whether a round of the chains needs nothing of the host.
// [[Rcpp::export(rng = false)]]
bool cpp_sampler_is_resident(SEXP pointer) {
  return sampling(pointer, [](SamplerHandle& sampler) { return sampler.chains->is_resident(); });
}

// Roughly, for the rows, in multiply-adds.
// [[Rcpp::export(rng = false)]]
double cpp_model_gradient_cost(SEXP pointer) {
  return with_model(pointer, [&] { return model_at(pointer).gradient_cost(); });
}

// Puts the chains at the `positions`, and gives the `values` and `gradients` there.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sampler_place(SEXP pointer, const std::vector<double>& positions) {
  return sampling(pointer, [&](SamplerHandle& sampler) {
    sampler.points = sampler.chains->probe(positions);
    return Rcpp::List::create(Named("values") = sampler.points.values,
                              Named("gradients") = sampler.points.gradients);
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_warmup_start(SEXP pointer, SEXP settings) {
  sampling(pointer, [&](SamplerHandle& sampler) {
    if (flag_in(settings, "scatters")) scatter(*sampler.chains, sampler.points);
    sampler.warmup.emplace(
        *sampler.chains, std::move(sampler.points),
        WarmupSettings{integer_in(settings, "iterations"), flag_in(settings, "may_last_longer"),
                       real_in(settings, "target"), flag_in(settings, "may_raise_target"),
                       flag_in(settings, "scatters"), integer_in(settings, "max_depth"),
                       static_cast<MetricKind>(integer_in(settings, "metric") - 1)});
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_warmup_resume(SEXP pointer) {
  sampling(pointer, [](SamplerHandle& sampler) { sampler.warmup.value().resume(sampler.points); });
}

// Has the iterations that are `finished` and `planned`, and at the end the `tuning`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_warmup_advance(SEXP pointer) {
  return sampling(pointer, [&](SamplerHandle& sampler) {
    Warmup& warmup = sampler.warmup.value();
    const bool goes_on = advance_awhile(warmup);
    Rcpp::List status = Rcpp::List::create(Named("finished") = warmup.finished(),
                                           Named("planned") = warmup.planned());
    if (goes_on) return status;
    sampler.points = warmup.points();
    const auto& [metric, step, target, max_depth] = warmup.tuning();
    status["tuning"] =
        Rcpp::List::create(Named("scales") = metric.scales, Named("directions") = metric.directions,
                           Named("stretches") = metric.stretches, Named("step") = step,
                           Named("target") = target, Named("max_depth") = max_depth);
    status["runaways"] = warmup.runaways();
    status["strays"] = warmup.settled_strays();
    status["rejections"] = warmup.rejections();
    status["first_rejected"] = std::exchange(sampler.chains->first_rejected, {});
    return status;
  });
}

// Arrays for so many `iterations` of the variables that are named in `places`: the draws, and then
// the diagnostics in the order of DrawArrays. Their numbers are yet to be filled in.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sampler_room(SEXP pointer, int iterations, SEXP places) {
  return sampling(pointer, [&](SamplerHandle& sampler) {
    const int chains = sampler.chains->count();
    Device& device = sampler.chains->device();
    constexpr int count = 1 + DrawArrays::reals + DrawArrays::counts;
    Rcpp::RObject arrays = allocate_vector(VECSXP, count);
    sampler.outputs.clear();
    for (int k = 0; k < count; ++k) {
      std::vector<int> dim{iterations, chains};
      if (k == 0) dim.push_back(Rf_length(places));
      SET_VECTOR_ELT(arrays, k,
                     allocate_vector(k <= DrawArrays::reals ? REALSXP : INTSXP,
                                     i64{iterations} * chains * (k == 0 ? dim[2] : 1)));
      Rf_setAttrib(VECTOR_ELT(arrays, k), R_DimSymbol, Rcpp::RObject(Rcpp::wrap(dim)));
      sampler.outputs.push_back(output_for(device, VECTOR_ELT(arrays, k)));
    }
    const Rcpp::RObject names = Rf_getAttrib(places, R_NamesSymbol);
    Rf_setAttrib(VECTOR_ELT(arrays, 0), R_DimNamesSymbol,
                 Rcpp::List::create(R_NilValue, R_NilValue, names));
    sampler.places = device.allocate_copy(
        transformed(Rcpp::as<std::vector<int>>(places), [](int place) { return place - 1; }));
    return arrays;
  });
}

// Starts to fill the last arrays that were made, which the caller must keep.
// [[Rcpp::export(rng = false)]]
void cpp_sampler_start(SEXP pointer, SEXP tuning, int iterations) {
  sampling(pointer, [&](SamplerHandle& sampler) {
    auto output = sampler.outputs.begin();
    DrawArrays out{output++->address<double>(),
                   sampler.places.as<const int>(),
                   static_cast<int>(sampler.places.bytes() / sizeof(int)),
                   {},
                   {}};
    for (double*& x : out.real) x = output++->address<double>();
    for (int*& x : out.count) x = output++->address<int>();
    const Metric metric{field_as<Vector>(tuning, "scales"), field_as<Vector>(tuning, "directions"),
                        field_as<Vector>(tuning, "stretches")};
    sampler.chains->open({iterations, integer_in(tuning, "max_depth")}, sampler.points, metric,
                         real_in(tuning, "step"), out);
  });
}

// The iterations that all chains have finished.
// [[Rcpp::export(rng = false)]]
int cpp_sampler_advance(SEXP pointer) {
  return sampling(pointer, [&](SamplerHandle& sampler) {
    advance_awhile(*sampler.chains);
    return sampler.chains->progress();
  });
}

// Brings the draws to R's arrays, even after an interrupt.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sampler_finish(SEXP pointer) {
  return sampling(pointer, [&](SamplerHandle& sampler) {
    Chains& chains = *sampler.chains;
    chains.device().wait();
    for (const auto& [in_r, on_device] : std::exchange(sampler.outputs, {})) {
      if (on_device) on_device->download(in_r, on_device->length());
    }
    sampler.points = chains.points();
    double rejections = 0;
    for (const Tally& tally : chains.tallies()) rejections += tally.rejections;
    return Rcpp::List::create(Named("finished") = chains.progress(),
                              Named("positions") = sampler.points.positions,
                              Named("rejections") = rejections,
                              Named("first_rejected") = std::exchange(chains.first_rejected, {}));
  });
}

// A rough `rhat` and `ess` for each variable of an array of draws.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_screen_draws(SEXP draws) {
  return guarded([&] {
    const int* dim = INTEGER(Rf_getAttrib(draws, R_DimSymbol));
    const std::vector<Mixing> all = screen(REAL(draws), dim[0], dim[1], dim[2]);
    return Rcpp::List::create(Named("rhat") = transformed(all, &Mixing::rhat),
                              Named("ess") = transformed(all, &Mixing::ess));
  });
}
