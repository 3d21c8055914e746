// The kernel that folds each line of an array into an aggregate (aggregates.h).
//
// A team of threads takes one part of a line. If there are several parts, a second launch folds
// their aggregates. The order depends on the shape alone, so every device gives the same bits.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/operand.h>

#include "arrays/aggregates.h"

namespace rcudaenv {

// The columns or the rows of a matrix.
struct Lines {
  i64 count;
  i64 length;
  bool are_rows;

  RCUDAENV_INLINE i64 start(i64 line) const { return are_rows ? line : line * length; }
  RCUDAENV_INLINE i64 step() const { return are_rows ? count : 1; }
};

struct FoldLayout {
  int team_bits;
  int width;   // the lines of a block
  i64 groups;  // of that many lines
  i64 parts;
  i64 part_length;

  RCUDAENV_INLINE int team() const { return 1 << team_bits; }
};

enum class Skip { none, missing, non_finite };

// The sources of a fold. Each adds `count` elements, `step` apart, of which there are at most a
// batch.
constexpr int fold_batch = 8;

struct Numbers {
  Column column;
  Skip skip;

  template <class Aggregate>
  RCUDAENV_INLINE void add_to(Aggregate& all, i64 first, i64 step, int count) const {
    if (column.type == ElementType::float64) {
      add_as<double>(all, first, step, count);
    } else if (column.type == ElementType::float32) {
      add_as<float>(all, first, step, count);
    } else {
      add_as<int>(all, first, step, count);
    }
  }

 private:
  // The loads come first, so that all are in flight together. One test then serves the whole batch,
  // without which the tests would take longer than the loads.
  template <class T, class Aggregate>
  RCUDAENV_INLINE void add_as(Aggregate& all, i64 first, i64 step, int count) const {
    const T* data = static_cast<const T*>(column.data) + first;
    T values[fold_batch];
    RCUDAENV_UNROLL
    for (int k = 0; k < fold_batch; ++k) values[k] = k < count ? data[k * step] : T{};

    bool are_ordinary = true;
    RCUDAENV_UNROLL
    for (const T x : values) are_ordinary &= is_ordinary(to_double(x));
    if (!are_ordinary) return add_with_care(all, data, step, count);
    RCUDAENV_UNROLL
    for (int k = 0; k < fold_batch; ++k) {
      if (k == count) break;
      all.add_ordinary(values[k]);
    }
  }

  template <class T, class Aggregate>
  RCUDAENV_INLINE void add_with_care(Aggregate& all, const T* data, i64 step, int count) const {
    RCUDAENV_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      const double x = to_double(data[k * step]);
      if (is_finite(x) || skip == Skip::none || (skip == Skip::missing && !is_nan(x))) {
        all.add(x);
      } else {
        all.skip();
      }
    }
  }
};

// Aggregates in memory, as [line][part]. They are a source and a sink.
template <class Aggregate>
struct Stored {
  Aggregate* at;

  RCUDAENV_INLINE void add_to(Aggregate& all, i64 first, i64 step, int count) const {
    RCUDAENV_UNROLL_BY_8
    for (int k = 0; k < count; ++k) all.add(at[first + k * step]);
  }

  RCUDAENV_INLINE void put(i64 place, const Aggregate& all) const { at[place] = all; }
};

// The sink for sums and means by line.
struct Totals {
  Destination out;
  i64 length;
  bool are_means;

  RCUDAENV_INLINE void put(i64 line, const Total& all) const {
    out.put(line, are_means ? all.mean(length) : all.value());
  }
};

template <class Aggregate, class Source, class Sink>
struct Fold : BlockDefaults {
  static constexpr int blocks_per_multiprocessor = 4;

  Source source;
  Sink sink;
  Lines lines;
  FoldLayout layout;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const Tile tile = tile_of(block.index);
    const i64 part = tile.part;
    Registers<Role> roles;
    Registers<Aggregate> own;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      roles[thread] = role_of(thread, tile.group * layout.width);
      own[thread] = Aggregate::empty();
    });

    const i64 end = lesser((part + 1) * layout.part_length, lines.length);
    const int round = layout.team() * fold_batch;
    for (i64 first = part * layout.part_length; first < end; first += round) {
      const auto left = static_cast<int>(lesser<i64>(end - first, round));
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const Role role = roles[thread];
        if (role.line >= lines.count || role.member >= left) return;
        Aggregate all = own[thread];
        source.add_to(all, lines.start(role.line) + (first + role.member) * lines.step(),
                      layout.team() * lines.step(),
                      ((left - role.member - 1) >> layout.team_bits) + 1);
        own[thread] = all;
      });
    }

    RCUDAENV_SHARED Aggregate shared[max_threads];
    const int between_members = lines.are_rows ? layout.width : 1;
    for (int half = layout.team() / 2; half > 0; half /= 2) {
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const int member = roles[thread].member;
        if (member >= half && member < 2 * half) shared[thread] = own[thread];
      });
      block.sync();
      block.each([&](int thread) RCUDAENV_LAMBDA {
        if (roles[thread].member < half) own[thread].add(shared[thread + half * between_members]);
      });
    }
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const Role role = roles[thread];
      if (role.member == 0 && role.line < lines.count)
        sink.put(role.line * layout.parts + part, own[thread]);
    });
  }

 private:
  // What a thread works on, and what a block does.
  struct Role {
    i64 line;
    int member;  // of the team
  };

  struct Tile {
    i64 group;  // of lines
    i64 part;
  };

  // Blocks that run together read neighbouring memory. With several parts, there are few blocks.
  RCUDAENV_INLINE Tile tile_of(i64 block) const {
    if (layout.parts == 1) return {block, 0};
    const auto quickest = static_cast<int>(lines.are_rows ? layout.groups : layout.parts);
    const int quick = static_cast<int>(block) % quickest;
    const int slow = static_cast<int>(block) / quickest;
    return lines.are_rows ? Tile{quick, slow} : Tile{slow, quick};
  }

  // So do neighbouring threads.
  RCUDAENV_INLINE Role role_of(int thread, i64 first_line) const {
    if (lines.are_rows) return {first_line + thread % layout.width, thread / layout.width};
    return {first_line + (thread >> layout.team_bits), thread & (layout.team() - 1)};
  }
};

}  // namespace rcudaenv
