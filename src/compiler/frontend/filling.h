// Assigning to the elements of a vector whose length varies. There is no memory for it, so it stays
// a formula for any element.
#pragma once

#include "compiler/frontend/lowering.h"
#include "compiler/ir/scopes.h"
#include "compiler/passes/prefixes.h"

namespace rcudaenv::compiler {

// `x[positions] <- value`.
Value replace_in_varying(Lowering& lowering, const Value& x, const Value& positions,
                         const Value& value);

// An element of a range such as `2:n`, which fails where that runs downwards.
Term rising(Lowering& lowering, Term element);

// A vector that a loop fills as it counts, or a matrix by its rows or columns. The loop carries the
// few elements about its counter that a step reads or writes, and afterwards Prefixes gives them.
class Filling : public std::enable_shared_from_this<Filling> {
 public:
  // How far from the counter the steps write.
  struct Reach {
    double first = max_steps;
    double last = -max_steps;

    bool exists() const { return first <= last; }
  };

  // With no reach yet, lowering a step serves only to find that.
  Filling(Lowering& lowering, Scope& loop, Value before, Reach reach);

  Value at_start_of_step();
  void note_write(Term position);
  Reach reach() const { return reach_; }

  // Whether `x` is the vector, with nothing but some elements changed.
  bool is_kept_in(const Value& x) const;

  void carry(const Value& at_end_of_step);
  Value after_loop();

 private:
  // An element by its `time` along the dimension that varies, and its `lane` along the other.
  struct Place {
    Term time;
    Term lane;
  };

  struct Key {
    double time;
    bool moves;  // with the counter
    int lane;

    bool operator==(const Key& other) const {
      return time == other.time && moves == other.moves && lane == other.lane;
    }
  };

  Place place_of(Term position) const;
  Term position_of(Term time, int lane) const;
  std::optional<double> offset_of(Term time) const;
  Term in_lane(Term lane, const std::function<Term(int)>& element) const;
  Term read(Term time, int lane);
  Term variable_for(Key key);

  Lowering* lowering_;
  Scope* loop_;
  Value before_;
  Reach reach_;
  bool knows_reach_;
  int lanes_ = 1;
  bool is_by_rows_ = false;
  std::vector<std::pair<Key, Term>> variables_;
};

}  // namespace rcudaenv::compiler
