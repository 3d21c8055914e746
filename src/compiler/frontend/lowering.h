// Runs R code on terms instead of numbers. What is known is computed, and the rest becomes IR.
//
// Both sides of a branch are run, and their variables merged by selects. `return`, `break`, `next`
// and `stop` record where they happen, and abandon that path.
#pragma once

#include <deque>
#include <optional>

#include "compiler/frontend/effects.h"
#include "compiler/frontend/lower.h"
#include "compiler/frontend/syntax.h"
#include "compiler/frontend/tails.h"
#include "compiler/frontend/ties.h"
#include "compiler/frontend/value.h"
#include "compiler/ir/compile_error.h"

namespace rcudaenv::compiler {

using Variables = std::map<std::string, Value>;

// An evaluated argument. The value is null for an empty one, as in `x[, 1]`.
struct Argument {
  std::string name;
  Value value;
  std::string missing{};  // the name of the caller's own argument, if it passes on a missing one
};

using Arguments = std::vector<Argument>;

struct Frame {
  Frame* parent = nullptr;  // the frame that the function was written in
  const Closure* home = nullptr;
  const Expr* function = nullptr;
  Variables variables{};
  std::set<std::string> missing{};
  std::optional<Arguments> dots{};
};

class Lowering {
 public:
  Lowering(Ir& target, LowerOptions options);

  Ir& ir;
  Effects* effects = nullptr;  // of a user's kernel, which has no results
  Ties ties;
  std::string why_empty;  // a likely cause, for the error if an empty vector turns up
  Tails tails{*this};

  // Whether a comparison's tie goes to the side that `ties` chose, and whether any would.
  bool turns_comparisons = false;
  bool has_turnable_comparisons = false;

  // lower.cpp
  Lowered run(const Closure& function, const std::function<Arguments()>& arguments,
              const std::function<void(const Value&)>& use_result = nullptr);
  Value row_argument(const RowArgument& argument);

  // arrays.cpp: the elements of a kernel's array as they are now. Any other value is itself.
  Value snapshot(const Value& x);
  void note_read(const KernelArray& array, Term place);
  void check_may_assign(const KernelArray& array) const;

  // expressions.cpp
  Value evaluate(const Expr& expr);
  Value assign(const Expr& target, const Value& value, bool is_write_back = false);
  Value evaluate_for_use(const Expr& expr, const std::string& receiver = "");
  Value read(const std::string& name);
  Value from_object(const Object& object);
  Value function_named(const std::string& name);
  Frame& frame() const { return *state_.calls.back(); }
  bool is_in_library() const { return frame().home->is_library; }
  bool is_in_users_code() const;

  // calls.cpp
  Arguments evaluate_arguments(const std::vector<NamedExpr>& args, std::size_t first = 0,
                               bool copies = false);
  Value call(const Value& function, Arguments arguments);
  Value call_where(Term is_wanted, const Value& function, Arguments arguments);
  Value call_outlined(const Value& function, const Arguments& arguments);

  // branches.cpp
  using Code = std::function<Value()>;
  enum class Jump { return_value, break_loop, next_step };
  Value branch(Term condition, const Code& yes, const Code& no);
  [[noreturn]] void jump(Jump kind, const Value& value = nullptr);
  [[noreturn]] void stop(const std::string& message);
  void force_promises(const std::set<std::string>& names);

  // loops.cpp
  void for_loop(const std::string& variable, const Value& sequence, const Expr& body);
  void while_loop(const Expr* test, const Expr& body);
  bool succeeds(const std::function<void()>& code);

  // vectors.cpp
  enum class Work { plain, runs_code };
  Value generate(Term length, Kind kind, const Generator& generator, Work work = Work::plain);
  Value map(const std::vector<Value>& args, Kind kind, const std::function<Term(const Terms&)>& f,
            Work work = Work::plain);
  Value generate_lazily(Term length, Kind kind, const Generator& generator, Work work);
  Terms items(const Value& x);
  Value listed(const Value& x);
  Value without_nulls(const Value& x, Term where);
  bool is_unrolled(const Value& x);
  Term sum(const Value& x);
  using Fold = std::function<Terms(const Terms& state, Term element, Term position)>;
  Terms fold(const Value& x, Terms state, const Fold& step);
  Terms fold_in_loop(const Value& x, Terms state, const Fold& step);

  // checks.cpp
  [[noreturn]] void refuse(const std::string& problem) const;
  void fail(Term condition, const std::string& message, Term detail = {},
            bool is_from_missing = false);
  void fail_in_thread(Term condition, const std::string& message, Term detail, Term second_detail);
  int site_for(const std::string& message, bool is_from_missing = false);  // from 0
  void refuse_if_deferred() const;
  const void* origin() const { return state_.origin; }
  Term mask() const;
  void warn_of_label(const std::string& label) { warnings_.unknown_labels.insert(label); }
  SampleSigns& signs() { return warnings_.signs; }
  Value numeric(const Value& x) const;
  Term scalar(const Value& x, const std::string& what);
  Term condition(const Value& x);
  Term count(Term x);
  double constant(const Value& x, const std::string& what);
  bool flag(const Value& x, const std::string& what, bool otherwise);

  Value null() const { return null_; }
  bool is_quick() const { return options_.precision == Precision::quick && function_scope_ == 0; }
  bool is_phase() const { return effects != nullptr && effects->body.is_phase; }
  bool is_float32() const { return options_.is_float32 && !is_in_library(); }
  bool takes_sides() const { return options_.has_slopes && function_scope_ == 0; }
  bool stabilises() const {
    return options_.precision != Precision::literal && function_scope_ == 0;
  }

 private:
  // Thrown where a path ends.
  struct Abandoned {};

  // A place that a jump left from.
  struct Exit {
    Term path;
    Variables variables;
    Value value;
  };

  using Exits = std::vector<Exit>;

  struct Jumps {
    Exits returns;
    Exits breaks;
    Exits nexts;
    bool is_in_loop = false;
  };

  // Where evaluation is. Code runs in the rows where both masks hold.
  struct State {
    Term context;                  // for the current call, or step of a rolled loop
    Term path;                     // within that
    const void* origin = nullptr;  // the innermost call that the user wrote
    std::vector<Frame*> calls{};
    bool is_deferred = false;  // in the generator of a long vector
    int made_at = 0;           // that vector's time, among a kernel's effects

    // The first call that is working out a value to use, and the array whose name gets that.
    const Frame* user = nullptr;
    const KernelArray* receiver = nullptr;
  };

  class RolledLoop;
  class LoopEffects;

  Failure no_failure();
  void add_failure(const Failure& later);

  void spend(std::size_t evaluations);
  Value evaluate_call(const Expr& expr);
  Value find(const std::string& name, bool must_be_function, Frame* start);
  Value force(Frame& owner, const std::string& name);
  Value group_argument(const RowArgument& argument);
  std::vector<Result> results_of(const Value& x);

  Value call_bare(const Value& function, Arguments arguments);
  Value call_for_user(const std::string& name, const Value& function, Arguments arguments);
  Value call_code(const Value& function, Arguments arguments);
  void refuse_recursion(const Value& function, const Arguments& arguments) const;

  std::optional<Exit> attempt(const Code& code);
  Exit join(Exits exits);
  Value merge(Term condition, const Value& yes, const Value& no);
  Value merge_variable(const std::string& name, Term condition, Value yes, Value no);
  void resume(Exits exits, Term whole_path, int jumps_before);

  using Step = std::function<void(Term counter)>;
  void roll(Term count, const Footprint& footprint, const Step& step,
            const Stride* stride = nullptr);
  void unroll(const std::function<bool(int)>& has_step, const std::function<void(int)>& step);
  void break_unless(Term condition);
  void lower_for(const std::string& variable, const Value& sequence, const Expr& body,
                 const Footprint& footprint);
  void lower_while(const Expr* test, const Expr& body, const Footprint& footprint);
  void with_vectors_in_memory(const Footprint& footprint, const std::function<void()>& loop);

  bool is_short(Term length);
  Generator deferred(Term length, const Generator& generator, Work work);

  LowerOptions options_;
  State state_;
  Jumps jumps_;
  int paths_ended_ = 0;  // by jumps that are yet to be joined
  Failure failure_;
  int function_scope_ = 0;  // of the outlined function that is being lowered

  Value null_;
  std::deque<Frame> frames_;
  std::map<const Object*, Value> objects_;
  std::vector<FailureSite> sites_;
  Warnings warnings_;
  Reach returned_;  // by the user's functions, within the call of R's function that runs them

  struct Outlined {
    Scope* scope;
    Term result;
    bool uses_mask;
  };
  std::map<std::pair<const Expr*, Terms>, Outlined> outlined_;

  std::size_t evaluations_ = 0;
  const char* stack_start_ = nullptr;
};

// Restores a variable when it goes out of scope.
template <class T>
class Restore {
 public:
  explicit Restore(T& variable) : variable_(variable), saved_(variable) {}
  Restore(T& variable, T meanwhile) : variable_(variable), saved_(std::move(variable)) {
    variable = std::move(meanwhile);
  }
  Restore(const Restore&) = delete;
  Restore& operator=(const Restore&) = delete;
  ~Restore() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

// Gathers what a loop's steps do beside computing: their failures, which start with none, or a
// kernel's statements.
class Lowering::LoopEffects {
 public:
  LoopEffects(Lowering& owner, Scope& loop);

  // After the step is lowered. It closes the loop.
  void finish();

 private:
  Lowering& owner_;
  Scope& loop_;
  Failure before_;
};

}  // namespace rcudaenv::compiler
