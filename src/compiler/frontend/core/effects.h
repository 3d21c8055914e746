// Gathers the statements of a program that has effects: its loads, stores, checks and so on, which
// must happen in order.
#pragma once

#include <memory>

#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// A sequence that only grows. Copies share their elements and differ in length, so a copy is a
// cheap checkpoint: appending to it drops whatever was appended to the original since.
template <class T>
class Log {
 public:
  int size() const { return size_; }
  const T& operator[](int i) const { return item(*items_, i); }

  void push_back(T x) {
    if (!items_) items_ = std::make_shared<std::vector<T>>();
    items_->resize(static_cast<std::size_t>(size_++));
    items_->push_back(std::move(x));
  }

  // No copy may be used afterwards.
  std::vector<T> release() {
    if (!items_) return {};
    items_->resize(static_cast<std::size_t>(size_));
    return std::move(*items_);
  }

 private:
  std::shared_ptr<std::vector<T>> items_;
  int size_ = 0;
};

// The effects so far. It is part of the State that speculation restores. A `time` is a reading of
// Effects::now().
struct EffectLog {
  struct Block {
    const Scope* loop = nullptr;
    Term mask{};
    int opened_at = 0;
    Log<Statement> statements{};
  };

  struct DeferredRead {
    const KernelArray* array;
    Term place;
    int made_at;  // the time of the vector whose element it is
    int time;
    const void* origin;
  };

  struct Write {
    const KernelArray* array;
    Term place;
    int time;
    int distinct_in;  // the loop in which each step writes another element, or 0
  };

  std::vector<Block> open{Block{}};  // the program itself, and then the loops being lowered
  Log<DeferredRead> reads{};
  Log<Write> writes{};
  int local_elements = 0;  // of the arrays that a thread keeps in its own memory
};

class Effects {
 public:
  Effects(Ir& ir, EffectLog& effect_log, bool has_checks) : log(effect_log), ir_(ir) {
    body.has_checks = has_checks;
  }

  EffectLog& log;
  KernelBody body{};  // the parameters, arrays and formats. finish() adds the statements

  // Appends a statement, which runs where the mask `args[0]` holds.
  Term add(Op op, Type type, Terms args, int owner);
  int now() const { return time_; }

  void open_loop(const Scope& loop, Term mask);

  // Returns the scope that the loop must stay in, or 0 if it has no statements and can go anywhere.
  int close_loop();

  // A long vector is computed where it is used, which is wrong if an array that it reads has
  // changed since it was made. These refuse that. `origin` is the reading expression.
  void note_deferred_read(const KernelArray& array, Term place, int made_at, const void* origin);
  void note_write(const KernelArray& array, Term place, bool is_new_at_each_step);

  KernelBody finish();

 private:
  int scope() const;
  void refuse_if_stale(const EffectLog::DeferredRead& read, int since, int loop) const;

  Ir& ir_;
  int time_ = 0;  // it never goes back, so that no two statements are the same node
};

}  // namespace rcudaenv::compiler
