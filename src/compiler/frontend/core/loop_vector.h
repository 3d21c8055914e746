// Assignment to the elements of a vector whose length varies from row to row. A row has no memory
// to keep it in, so it stays a formula that gives any element.
#pragma once

#include "compiler/frontend/core/lowering.h"
#include "compiler/frontend/core/prefixes.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {

// `x[positions] <- value`.
Value replace_in_varying(Lowering& lowering, const Value& x, const Value& positions,
                         const Value& value);

// An element of a range such as `2:n`, which fails where that runs downwards.
Term rising(Lowering& lowering, Term element);

// A vector that a loop builds upwards at its counter, or a matrix that it builds by rows or by
// columns. The loop carries the few elements near its counter that a step reads or writes. After
// the loop, an element is found by repeating steps (see Prefixes).
class LoopVector : public std::enable_shared_from_this<LoopVector> {
 public:
  // The offsets from the counter at which the steps write.
  struct Window {
    double first = max_steps;
    double last = -max_steps;

    bool exists() const { return first <= last; }
  };

  // If the window isn't known yet, lowering a step serves only to find it.
  LoopVector(Lowering& lowering, Scope& loop, Value before, Window window);

  Value at_start_of_step();
  void note_write(Term position);
  Window window() const { return window_; }

  // Whether `x` is the vector, with nothing but some elements changed.
  bool is_kept_in(const Value& x) const;

  void carry(const Value& at_end_of_step);
  Value after_loop();

 private:
  // An element by its `time` along the dimension that varies, and its `component` along the other.
  struct Place {
    Term time;
    Term component;
  };

  struct Key {
    double time;
    bool moves;  // with the counter
    int component;

    bool operator==(const Key& other) const {
      return time == other.time && moves == other.moves && component == other.component;
    }
  };

  Place place_of(Term position) const;
  Term position_of(Term time, int component) const;
  std::optional<double> offset_of(Term time) const;
  Term in_component(Term component, const std::function<Term(int)>& element) const;
  Term read(Term time, int component);
  Term variable_for(Key key);

  Lowering* lowering_;
  Scope* loop_;
  Value before_;
  Window window_;
  bool knows_window_;
  int components_ = 1;
  bool is_by_rows_ = false;
  std::vector<std::pair<Key, Term>> variables_;
};

}  // namespace rcudaenv::compiler
