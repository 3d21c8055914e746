// Gathers a kernel's statements while it is lowered.
#pragma once

#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// The kernel writes to an argument that it was taking by value, and must be lowered again.
struct WritesToValue {
  int argument;
};

class Effects {
 public:
  Effects(Ir& ir, bool has_checks, bool is_phase = false) : ir_(ir) {
    body.has_checks = has_checks;
    body.is_phase = is_phase;
  }

  KernelBody body{};  // whose statements come with finish()

  // A whole number from `low` to `high`, or with no range a double.
  Term add_parameter(const char* type, double low = 0, double high = 0);

  // It happens here, where the mask `args[0]` holds.
  Term add(Op op, Type type, Terms args, int owner);
  int now() const { return serial_; }

  void open_loop(const Scope& loop, Term mask);

  // The scope that the loop must stay in, or 0 if it has no statements and can go anywhere.
  int close_loop();

  // A long vector is computed where it is used, which is wrong if an array that it reads has
  // changed since it was made. These refuse that. `origin` is the reading expression.
  void note_late_read(const KernelArray& array, Term place, int made_at, const void* origin);
  void note_write(const KernelArray& array, Term place, bool is_new_at_each_step);

  // The elements of the vectors that a thread keeps in its own memory.
  int local_elements = 0;

  struct Checkpoint {
    std::size_t depth, statements, reads, writes;
    int local_elements;
  };
  Checkpoint checkpoint() const;
  void roll_back(const Checkpoint& to);

  KernelBody finish();

 private:
  struct OpenLoop {
    Statement statement;
    int opened_at;
  };

  struct LateRead {
    const KernelArray* array;
    Term place;
    int made_at;
    int serial;
    const void* origin;
  };

  struct Write {
    const KernelArray* array;
    Term place;
    int serial;
    int distinct_in;  // the loop in which each step writes another element, or 0
  };

  int scope() const;
  void refuse_if_stale(const LateRead& read, int since, int loop) const;

  Ir& ir_;
  std::vector<OpenLoop> open_{{{}, 0}};  // the first is the kernel itself
  std::vector<LateRead> reads_;
  std::vector<Write> writes_;
  int serial_ = 0;
};

}  // namespace rcudaenv::compiler
