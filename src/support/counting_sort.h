// A stable sort by a small whole number, in time that is linear in the items and the range.
#pragma once

#include <numeric>

#include "support/containers.h"

namespace rcudaenv {

// `each(use)` calls use(item) for every item in order, and is called twice. Keys are below `range`.
// `starts` may ask for where each key's items start, and then the end of the last.
template <class Item, class Each, class Key>
std::vector<Item> counting_sort(int range, const Each& each, const Key& key_of,
                                std::vector<i64>* starts = nullptr) {
  std::vector<i64> next(static_cast<std::size_t>(range) + 1);
  each([&](const Item& x) { ++item(next, key_of(x) + 1); });
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (starts != nullptr) *starts = next;
  std::vector<Item> sorted(static_cast<std::size_t>(next.back()));
  each([&](const Item& x) { item(sorted, item(next, key_of(x))++) = x; });
  return sorted;
}

// The `each` of a vector.
template <class Item>
auto each_of(const std::vector<Item>& items) {
  return [&items](const auto& use) {
    for (const Item& x : items) use(x);
  };
}

}  // namespace rcudaenv
