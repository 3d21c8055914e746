// The core of the front end: an interpreter of R whose numbers are terms of the IR. Whatever is
// known while compiling, such as shapes and constants, is computed, and the rest becomes IR.
//
// Both sides of a branch are run, and their variables are merged by selects. `return`, `break`,
// `next` and `stop` record where they happen, and abandon that path. Most calls are inlined.
#pragma once

#include <cstdint>
#include <deque>

#include "compiler/frontend/core/dialect.h"
#include "compiler/frontend/core/state.h"
#include "compiler/frontend/numerics/tails.h"
#include "compiler/ir/compile_error.h"

namespace rcudaenv::compiler {

class Lowering {
  State state_;  // first, since `effects` refers to it

 public:
  Lowering(Ir& target, const Closure& function, Dialect& kind);

  // Calls the function. The result is null if every path through it stops with an error.
  Value run(Arguments arguments);

  Ir& ir;
  Dialect& dialect;
  const Policy& policy;
  Effects effects;
  Tails tails;
  Diagnostics diagnostics;
  std::string empty_hint;  // a likely cause, for the error if an empty vector turns up

  // Where evaluation is. An outlined function is always exact, and leaves its ties and tails alone.
  const Location& at() const { return state_.at; }
  Frame& frame() const { return *at().calls.back(); }
  Term mask() const { return at().context & at().path; }
  bool is_in_library() const { return frame().closure->is_library; }
  bool is_outlined() const { return at().is_outlined; }
  bool is_quick() const { return policy.precision == Precision::quick && !is_outlined(); }
  bool stabilises() const { return policy.precision != Precision::literal && !is_outlined(); }
  Ties* ties() const { return is_outlined() ? nullptr : policy.ties; }

  // expressions.cpp
  Value evaluate(const Expr& expr);
  Value evaluate_for_use(const Expr& expr, const std::string& receiver = "");
  Value assign(const Expr& target, const Value& value, bool is_write_back = false);
  Value find(const std::string& name) { return find(name, false, &frame()); }
  Value function_named(const std::string& name);
  Value from_object(const Object& object);
  void force_promises(const std::set<std::string>& names);
  Value null() const { return null_; }

  // calls.cpp
  Arguments evaluate_arguments(const std::vector<NamedExpr>& args, std::size_t first = 0,
                               bool copies = false);
  Value call(const Value& function, Arguments arguments);
  Value call_where(Term is_wanted, const Value& function, Arguments arguments);
  Value evaluate_among(Variables variables, const Expr& code);  // in a new frame within this one
  Value library_function(const std::string& name);
  Value callers_function(const std::string& name);  // as the library's caller would find it

  // outlined.cpp. `pullback` is null unless the function declares its derivative.
  Value call_outlined(const Value& function, const Arguments& arguments, const Value& pullback);

  // branches.cpp
  using Code = std::function<Value()>;
  enum class Jump { return_value, break_loop, next_step };
  Value branch(Term condition, const Code& yes, const Code& no);
  void unless(Term condition, const std::function<void()>& code);
  [[noreturn]] void jump(Jump kind, const Value& value = nullptr);
  [[noreturn]] void stop(const std::string& message);

  // loops.cpp
  void for_loop(const std::string& variable, const Value& sequence, const Expr& body);
  void while_loop(const Expr* test, const Expr& body);

  // lowering.cpp. If `code` is refused, this undoes what it did and returns false.
  bool succeeds(const std::function<void()>& code);
  void rehearse(const std::function<void()>& code);  // this undoes it in any case

  // vectors.cpp. With `runs_code`, a generator calls R functions, so it needs their variables.
  enum class Work { plain, runs_code };
  using Fold = std::function<Terms(const Terms& state, Term element, Term position)>;
  Value generate(Term length, Kind kind, const Generator& generator, Work work = Work::plain);
  Value generate_lazily(Term length, Kind kind, const Generator& generator, Work work);
  Value map(const std::vector<Value>& args, Kind kind, const Dialect::Formula& f,
            Work work = Work::plain);
  Terms items(const Value& x);
  Value listed(const Value& x);
  Value without_nulls(const Value& x, Term where);
  bool is_unrolled(const Value& x);
  bool unrolls_code_for(Term length);  // even where the elements are listed
  Term sum(const Value& x);
  Terms fold(const Value& x, Terms state, const Fold& step);
  Terms fold_in_loop(const Value& x, Terms state, const Fold& step);

  // local_arrays.cpp. A vector that is kept has its elements computed once: into an array if it
  // suits one, and otherwise into a list.
  bool suits_array(const Value& x);
  Term array_of(const Value& x);
  Value kept(const Value& x);

  // arrays.cpp. If `x` refers to an array, this gives its elements as they are at this point.
  Value dereference(const Value& x);

  // checks.cpp. A refusal is an error while compiling, and a failure is one at run time.
  [[noreturn]] void refuse(const std::string& problem) const;
  [[noreturn]] void refuse_size(const std::string& problem) const;
  void fail(Term condition, const std::string& message, Term detail = {},
            bool is_from_missing = false);
  void raise(Term condition, const std::string& message);  // a failure that the code asks for
  void add_check(Term condition, const std::string& message, Term detail, Term second_detail);
  int site_for(const std::string& message, bool is_from_missing = false);  // from 0
  const Failure& failure() const { return state_.failure; }
  Value numeric(const Value& x) const;
  Term scalar(const Value& x, const std::string& what);
  Term condition(const Value& x);
  Term count(Term x);
  double constant(const Value& x, const std::string& what);
  bool flag(const Value& x, const std::string& what, bool otherwise);

 private:
  struct Abandoned {};   // thrown where a path ends
  struct OverBudget {};  // thrown where unrolling a loop makes too much code
  class RolledLoop;
  class LoopEffects;

  bool is_in_users_code() const;

  // Runs `code`. If that returns false, all is as if it had never run.
  bool speculate(const std::function<bool()>& code);
  void spend(std::size_t evaluations);
  void check_stack() const;

  Value read(const std::string& name);
  Value find(const std::string& name, bool must_be_function, Frame* start);
  Value force(Frame& owner, const std::string& name);

  Value evaluate_call(const Expr& expr);
  Value call_bare(const Value& function, Arguments arguments);
  Value call_code(const Value& function, Arguments arguments);
  Value run_body(Frame& callee, const Expr& body);
  void refuse_recursion(const Value& function, const Arguments& arguments) const;

  struct Outlined {
    Scope* scope;
    Term result;
    Value shape;
    bool uses_mask;
  };
  Term as_one_term(const Value& x, const std::string& what);
  void in_function(Scope& scope, const std::function<void()>& code);
  void outline(Scope& scope, const Value& function, Arguments arguments,
               const std::function<void(const Value&)>& finish);
  void declare_pullback(const Outlined& outlined, const Value& pullback, Arguments arguments);

  // repeated_calls.cpp
  struct Shared {
    Value inputs;
    Scope* scope;
    Value value{};  // null if the function must be inlined
    Failure failure{};
  };
  Value call_users(const Value& function, Arguments arguments);
  Value call_shared(const Value& function, const Arguments& arguments);

  std::optional<Exit> follow(const Code& code);
  Exit join(Exits exits);
  void resume(Exits exits, Term whole_path, int ended_before);
  Value merge(Term condition, const Value& yes, const Value& no);
  Value merge_variable(const std::string& name, Term condition, Value yes, Value no);

  using Step = std::function<void(Term counter)>;
  void roll(Term count, const Footprint& footprint, const Step& step,
            const Stride* stride = nullptr);
  void unroll(const std::function<bool(int)>& has_step, const std::function<void(int)>& step);
  void break_unless(Term condition);
  void lower_for(const std::string& variable, const Value& sequence, const Expr& body,
                 const Footprint& footprint);
  void lower_while(const Expr* test, const Expr& body, const Footprint& footprint);

  bool is_short(Term length);
  Term steps_where(Term is_wanted, Term count) const;
  Generator deferred(Term length, const Generator& generator, Work work);

  static Failure no_failure(Ir& target);
  void add_failure(const Failure& later);

  Restore<const void* const*> origin_of_nodes_;  // sets Ir::origin

  // What has been made so far, and stays valid whatever is undone.
  Value null_;
  std::deque<Frame> frames_;
  std::map<const Object*, Value> objects_;
  std::map<std::pair<const Expr*, std::vector<Terms>>, Outlined> outlined_;
  std::set<const Expr*> large_functions_;
  std::map<const Expr*, std::deque<Shared>> shared_;

  // The limits on compiling.
  std::size_t evaluations_ = 0;
  std::intptr_t stack_start_;
};

// Gathers what a loop's steps do beside computing values: their failures or their statements.
class Lowering::LoopEffects {
 public:
  LoopEffects(Lowering& owner, Scope& loop);

  // Closes the loop, once its step has been lowered.
  void finish();

 private:
  Lowering& owner_;
  Scope& loop_;
  Failure before_;
};

}  // namespace rcudaenv::compiler
