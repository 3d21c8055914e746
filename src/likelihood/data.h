// A model's data, and the windows through which a kernel sees them.
#pragma once

#include <functional>

#include "likelihood/groups.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

// The columns of a Signature, for one device. The caller keeps them alive. If any is in pinned
// memory, they all stream through the device in chunks.
struct Data {
  Device* device;
  i64 rows;  // or groups
  std::vector<const Array*> columns;
  const Array* weights;       // of doubles, or null. With groups, not pinned
  std::size_t working_bytes;  // that each kind of working memory may take
  std::optional<Groups> groups{};

  // A kernel takes them by place.
  i64 row_at(i64 place) const { return groups ? groups->at(place) : place; }
  i64 place_of(i64 row) const { return groups ? groups->place_of(row) : row; }
};

// How many of the columns' `rows` go to the device at a time.
i64 rows_per_chunk(const Data& data, i64 rows);

// Addresses on the device. Each is where row 0 would be, but only the rows of `places` are there.
struct Window {
  RowRange places;
  i64 stride;  // between the columns of a matrix
  std::vector<const void*> columns;
  const double* weights;
};

// Calls `use` for windows that cover `places`, in order. While it runs, the next is on its way.
// It must wait for its own work, since the window is then filled again.
void for_each_window(const Data& data, RowRange places,
                     const std::function<void(const Window&)>& use);

}  // namespace rcudaenv
