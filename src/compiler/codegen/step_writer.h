// Writes the steps of a schedule as C++: all that row functions and users' kernels have in common.
#pragma once

#include <string>

#include "compiler/codegen/code_writer.h"
#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

template <class Items, class F>
std::string joined(const Items& items, const F& text_of) {
  std::string text;
  for (const auto& x : items) text += (text.empty() ? "" : ", ") + text_of(x);
  return text;
}

class StepWriter {
 public:
  StepWriter(const StepWriter&) = delete;
  StepWriter& operator=(const StepWriter&) = delete;
  virtual ~StepWriter() = default;

 protected:
  // A loop that may cost more than this checks for Ctrl-C.
  static constexpr double unwatched_cost = 1e5;

  StepWriter(Ir& ir, Schedule schedule);

  static std::string type_name(Term x);
  static std::string spread(Term x, const std::string& number);  // in every lane, in x's type

  // Names count up in order of use, so that equal programs have equal text.
  std::string name(Term x);
  std::string names(const Terms& terms);
  void define(Term x, const std::string& value, const std::string& comment = "");

  // The outlined functions. What is written next starts afresh, at `depth`.
  std::string take_functions(std::size_t depth);
  void write(const Block& block);

  // For a term that is a call of its operation's code, or a pick.
  void write_operation(Term x);

  // What comes before a loop's head, and after its body. `if_running(yes, no)` chooses by lane.
  using Choice = std::function<std::string(const std::string& yes, const std::string& no)>;
  void start_loop(const Step& step, const std::string& head);
  void end_step(const Step& step, const Choice& if_running);
  void end_loop(const Step& step);

  virtual void write_term(Term x) = 0;
  virtual void write_loop(const Step& step) = 0;
  virtual void write_given(Term /*x*/) {}
  virtual void write_effect(const Effect& /*effect*/) {}

  Ir& ir_;
  Schedule schedule_;
  CodeWriter tables_;
  CodeWriter code_;
  bool is_in_function_ = false;

 private:
  std::string declaration(Term x);
  std::string function_name(int id);
  std::string signature(int id);
  void write_pick(Term x);
  void write_call(const Terms& results);

  std::unordered_set<Term, TermHash> in_memory_;
  std::map<Term, std::size_t> numbers_;
  int constant_tables_ = 0;
};

// Whether a pick has only finite constants to choose from.
bool picks_constants(Term pick);

}  // namespace rcudaenv::compiler
