// A likelihood's data, and the windows through which a kernel sees them.
#pragma once

#include <rcudaenv/reduce/pair_table.h>

#include <functional>
#include <utility>

#include "likelihood/groups.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

// A column is an array, or a plain vector in the host's memory. Only an array can be a matrix. The
// caller keeps either alive.
struct DataColumn {
  DataColumn(const Array* x)
      : type(x->type()), length(x->length()), streams(x->is_pinned()), array(x) {}
  DataColumn(HostVector x) : type(x.type), length(x.length), read_window(std::move(x.window)) {}

  ElementType type;
  i64 length;
  bool streams = true;  // it is in the host's memory, and goes to the device in chunks
  const Array* array = nullptr;
  decltype(HostVector::window) read_window;  // if it is not an array
};

// A PairTable, in the host's memory and in a device's.
struct PairWeights {
  PairTable on_host;
  Buffer starts;
  Buffer columns;
  Buffer values;

  PairTable on_device() const {
    if (!values) return on_host;
    return {starts.as<const int>(), columns.as<const int>(), values.as<const double>()};
  }
};

// A likelihood's data, for one device. If any column streams, they all do.
struct Data {
  Device* device;
  i64 rows;  // or groups
  std::vector<DataColumn> columns;
  const Array* weights;       // of doubles, or null. With groups, not pinned
  std::size_t working_bytes;  // the most that each kind of working memory may take
  std::optional<Groups> groups{};
  const PairWeights* pairs = nullptr;  // for a program in the role `adjoint`

  // A place is a position in the order in which a kernel takes the rows or groups.
  i64 row_at(i64 place) const { return groups ? groups->at(place) : place; }
  i64 place_of(i64 row) const { return groups ? groups->place_of(row) : row; }
};

// Data that are one column, for a single evaluation.
Data one_column(Device& device, DataColumn column);

// How many of the columns' `rows` go to the device at a time.
i64 rows_per_chunk(const Data& data, i64 rows);

// Addresses on the device. Each is where row 0 would be, but only the rows of `places` are there.
struct Window {
  RowRange places;
  i64 stride;  // between the columns of a matrix
  std::vector<const void*> columns;
  const double* weights;
};

// Calls `use` for windows that cover `places`, in order. While it runs, the next window is being
// copied. `use` must wait for its own work, because the window's memory is then reused.
void for_each_window(const Data& data, RowRange places,
                     const std::function<void(const Window&)>& use);

}  // namespace rcudaenv
