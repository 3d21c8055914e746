// A log-likelihood with its data. It compiles each kernel when that is first needed.
#pragma once

#include "compiler/analysis/parameter_use.h"
#include "likelihood/loaded_program.h"

namespace rcudaenv {

// The R code would stop in this row.
struct RowFailure {
  i64 row;  // -1 if the parameters alone are to blame
  std::size_t set;
  compiler::FailureSite site;
  double detail;
  bool is_endless = false;

  // A `stop()` or a missing value may only mean that the parameters are impossible. An index out of
  // bounds, or any other failure, is wrong whatever they are.
  bool is_mistake() const { return !site.is_raised && !site.is_from_missing && !is_endless; }
};

class Model : NonCopyable {
 public:
  // Refuses a function that can't be compiled, without starting a C++ compiler.
  Model(compiler::Signature signature, Data data);

  int parameters() const { return signature_.parameters; }
  const compiler::Signature& signature() const { return signature_; }
  Device& device() const { return *data_.device; }
  i64 rows() const { return data_.rows; }
  RowRange places_of(i64 row) const;

  const compiler::Warnings& warnings() const { return warnings_; }
  const std::vector<compiler::Coefficient>& coefficients() const { return coefficients_; }

  // For a part of a prior, the steps of all the prior's long sums.
  const std::vector<int>& long_sums() const { return long_sums_; }

  // Arrays with room for every set's result, in order, up to the order of derivative wanted.
  struct Results {
    int order;
    double* value;
    double* gradient;
    double* hessian;
    const SparseRoom* sparse = nullptr;  // in place of `hessian`, for one set
  };

  // Whether most entries of a large Hessian are always zero. It starts no C++ compiler.
  bool is_sparse();

  // The quick kernel runs first, and the exact one for any set whose results are not all finite.
  void evaluate(const std::vector<const double*>& sets, RowRange places, Results results);

  // Where the R code would stop, a task's results are NaN, and the others go on.
  void evaluate_separately(const std::vector<Task>& tasks, const Resamples& resamples,
                           Results results);

  // The same for gradients over all the rows. The sets are some of a `total`, which decides the
  // kernel. Where the R code would stop, the value is NA.
  void evaluate_gradients(const std::vector<const double*>& sets, int total, Results results);

  // The program that those take first, or else the exact one.
  LoadedProgram& gradient_program(int total, compiler::Precision precision);
  bool streams() const;

  // Roughly, for one set and all the rows, in multiply-adds.
  double gradient_cost() const { return gradient_cost_; }

  // Throws RowFailure if the R code would stop in any of the `places`.
  void check(const double* parameters, RowRange places);

  // One set, as a term of a larger sum. The role `adjoint` needs the `pairs`.
  void evaluate_term(const double* inputs, compiler::Role role, const PairWeights* pairs,
                     Results results);

  // `places` are all, or one. `out` has an element for each row. Where a missing value would make R
  // stop, it is NA if `allows_missing`.
  void row_values(const double* parameters, RowRange places, compiler::Precision precision,
                  bool allows_missing, double* out);

  // `out` is a column-major matrix of zeros, with a row for each row.
  void scores(const double* parameters, double* out);

  // The program for one parameter set, to be shown. It isn't loaded.
  std::unique_ptr<compiler::CompiledLikelihood> compile(int order, compiler::Precision precision,
                                                        bool is_for_gpu) const;

 private:
  struct Request {
    std::vector<Task> tasks;
    compiler::Tasking tasking;
    Resamples resamples{};
    bool is_directional = false;
    bool has_many_sets = false;
    compiler::Role role = compiler::Role::whole;
  };

  // These return the first task in which a row fails.
  std::optional<std::size_t> sum(const Request& request, Results results);
  std::optional<std::size_t> sum_directly(const Request& request, Results results);
  std::optional<std::size_t> sum_by_columns(const Request& request, Results results);

  void sum_despite_loops(Request request, Results results);
  Request request_for(int sets) const;

  compiler::Purpose purpose_for(int order, bool is_by_row, compiler::Precision precision,
                                compiler::Tasking tasking = compiler::Tasking::one) const;
  compiler::Purpose purpose_for(const Request& request, int order,
                                compiler::Precision precision) const;
  bool prefers_columns(const Request& request);
  std::unique_ptr<compiler::CompiledLikelihood> compile_unstaged(compiler::Purpose purpose) const;
  std::unique_ptr<compiler::CompiledLikelihood> compile_for_data(
      const compiler::Purpose& purpose) const;
  LoadedProgram& loaded(const compiler::Purpose& purpose);
  void by_row(LoadedProgram& kernel, const double* parameters, RowRange places, bool allows_missing,
              const LoadedRow::UseChunk& use);

  compiler::Signature signature_;
  Data data_;
  compiler::Warnings warnings_;
  std::vector<compiler::Coefficient> coefficients_;
  std::vector<int> long_sums_;
  std::map<decltype(compiler::Purpose().key()), LoadedProgram> programs_;
  std::map<compiler::Tasking, bool> prefers_columns_;
  bool has_little_to_hoist_ = false;
  std::size_t value_steps_ = 0;
  double gradient_cost_ = 0;
  bool has_linear_forms_ = false;
  std::optional<bool> is_sparse_;
  std::unique_ptr<compiler::CompiledLikelihood> unloaded_;  // compiled to answer a question

  // The first tasks decide these, so that the kernel is compiled only once.
  struct ForSeparateTasks {
    bool hoists;
    bool stages;
  };
  std::optional<ForSeparateTasks> separate_;
};

}  // namespace rcudaenv
