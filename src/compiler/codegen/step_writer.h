// Writes the steps of a schedule as C++: all that row functions and users' kernels have in common.
#pragma once

#include "compiler/codegen/code_writer.h"
#include "compiler/ir/print.h"
#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

class StepWriter : NonCopyable {
 public:
  virtual ~StepWriter() = default;

 protected:
  // A loop that may cost more than this checks for Ctrl-C.
  static constexpr double unwatched_cost = 1e5;

  StepWriter(const Ir& ir, Schedule schedule);

  static std::string type_name(Term x);
  static std::string broadcast(Term x, const std::string& number);  // to every lane, in x's type

  // Names count up in order of use, so that equal programs have equal text.
  std::string name(Term x);
  std::string names(const Terms& terms);
  void define(Term x, const std::string& value, const std::string& comment = "");

  // Returns the code of the schedule's functions, and starts a new text that is indented to
  // `depth`.
  std::string take_functions(std::size_t depth);
  void write(const Block& block);

  // For a term that is a call of its operation's code, or a pick.
  void write_operation(Term x);

  // These write what comes before a loop's head, at the end of its body and after it. `runs` is the
  // mask of the lanes that take the step, or "" if all do.
  void start_loop(const Step& step, const std::string& head);
  void limit_unrolling(const Step& step);
  void end_step(const Step& step, const std::string& runs);
  void end_loop(const Step& step);

  void declare(const Buffers& buffers);

  // Whether a thread may skip a block whatever the others do.
  virtual bool may_skip(const Block& /*block*/) const { return true; }

  virtual void write_term(Term x) = 0;
  virtual void write_loop(const Step& step) = 0;
  virtual void write_invariant(Term /*x*/) {}
  virtual void write_effect(const Effect& /*effect*/) {}

  const Ir& ir_;
  Schedule schedule_;
  CodeWriter tables_;
  CodeWriter code_;
  bool is_in_function_ = false;
  std::string running_;  // the mask of the lanes that are still in the enclosing loops, or ""

 private:
  std::string declaration(Term x);
  std::string signature(int id);
  void write_pick(Term x);
  void write_call(const Step& step);
  void write_branch(const Step& step);
  void write_move(const Move& move);

  TermSet in_memory_;
  std::map<Term, std::size_t> numbers_;
  int constant_tables_ = 0;
  int branches_ = 0;
};

// Whether a pick has only finite constants to choose from.
bool picks_constants(Term pick);

}  // namespace rcudaenv::compiler
