// The front end's input: R's code and values, copied into types that don't need R's API.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace rcudaenv::compiler {

using Strings = std::vector<std::string>;

// The kinds of number are in R's order of promotion.
enum class Kind {
  null,
  logical,
  integer,
  real,
  text,    // its numbers are positions in its labels, from 1
  factor,  // likewise
  ordered,
  list,
  function,
  missing,   // an argument that wasn't given
  promise,   // an argument's default, not yet evaluated
  unusable,  // something that is an error to read
};

struct Closure;

// What the numbers of a Date, POSIXct or difftime measure.
struct Time {
  enum class Form { none, date, instant, difference };

  Form form = Form::none;
  double seconds = 0;              // in a unit
  bool is_unit_from_data = false;  // R would pick another for other numbers

  bool operator==(const Time& other) const {
    return form == other.form && seconds == other.seconds &&
           is_unit_from_data == other.is_unit_from_data;
  }
};

// How sure it is that a vector from outside the function holds the whole sample. The order is that
// of `likenesses` in R.
enum class Likeness {
  none,
  as_long,   // it has an element for each row
  column,    // it is one of the data's
  argument,  // and the function takes that column too
};

// A value that is known before compiling.
struct Object {
  Kind kind = Kind::null;
  std::vector<double> numbers;
  std::vector<int> dim;  // a data frame has them too
  Strings names;
  Strings row_names;  // of a matrix
  Strings column_names;
  Strings labels;
  std::vector<Object> fields;        // of a list
  const Closure* closure = nullptr;  // of a function that is written in R
  std::string text;                  // a built-in function's name, or why this is unusable
  Time time{};
  Likeness likeness = Likeness::none;
};

struct Expr;

// An argument of a call, or a formal with its default. Either part may be empty.
struct NamedExpr {
  std::string name;
  std::shared_ptr<const Expr> expr;
};

struct Expr {
  enum class Form { constant, symbol, call, function };

  Form form = Form::constant;
  const void* origin = nullptr;  // for whoever made the tree, to quote it in an error

  std::shared_ptr<const Object> constant;
  std::string name;                  // of a symbol, or of the function that a call names
  std::shared_ptr<const Expr> head;  // what a call calls, or a function's body
  std::vector<NamedExpr> args;       // a call's arguments, or a function's formals
};

// Where a closure's free variables are found. Each is read once, and is null if it doesn't exist.
class Environment {
 public:
  virtual ~Environment() = default;
  virtual const Object* find(const std::string& name, bool must_be_function) = 0;
  virtual const Object* find_exported(const std::string& package, const std::string& name) = 0;

  // The value of one of R's functions, or the package's, for the list of its `arguments`.
  virtual const Object* compute(const std::string& name, const Object& arguments) = 0;

  // R's own conversions, which follow its version, options and locale.
  virtual Strings as_character(const std::vector<double>& numbers, Kind kind) = 0;
  virtual std::vector<double> as_numeric(const Strings& texts) = 0;
};

struct Closure {
  std::shared_ptr<const Expr> function;
  Environment* environment;
  bool is_library;      // ours, from R/library-*.R
  std::string name;     // of the function of R's that it stands for, if any
  std::string package;  // whose code it is, if any
};

}  // namespace rcudaenv::compiler
