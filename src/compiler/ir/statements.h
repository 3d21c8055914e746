// The effects of a thread program, in order. The rest of its IR is pure, and is computed on demand.
#pragma once

#include <rcudaenv/core/column.h>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

constexpr double max_array_length = 0x1p40;

inline const char* c_name_of(ElementType type) {
  return type == ElementType::float64 ? "double" : (type == ElementType::float32 ? "float" : "int");
}

// An argument, shared memory, or a vector that a thread keeps in its own memory during a loop.
struct KernelArray {
  int id;
  std::string name;
  ElementType type;
  Term length;
  int parameter = -1;        // the C++ parameter that holds an argument's address
  int argument = -1;         // its position among the kernel's arguments
  bool is_number = false;    // a single number from R, which `<-` copies
  bool is_by_value = false;  // such a number needs no memory unless it is written
  bool is_written = false;
  const void* owner = nullptr;  // for a thread's own vector, the call that has the variable

  bool is_argument() const { return argument >= 0; }
  bool is_local() const { return owner != nullptr; }
};

// A term whose operation has an effect, or a loop that runs where the mask `term` holds.
struct Statement {
  Term term;
  const Scope* loop = nullptr;
  std::vector<Statement> body{};
};

using Statements = std::vector<Statement>;

struct KernelBody {
  Statements statements;
  std::vector<std::string> parameters;  // their C++ types
  std::deque<KernelArray> arrays;
  std::vector<std::string> formats;  // for what it prints: see format_log()
  bool has_checks;
};

}  // namespace rcudaenv::compiler
