// Builds one vector from another, as R's lapply() does.
#pragma once

#include <functional>
#include <vector>

namespace rcudaenv {

// The result of `f` for each element in order. `f` may also be a pointer to a member.
template <class Element, class F>
auto transformed(const std::vector<Element>& elements, const F& f) {
  std::vector<std::decay_t<std::invoke_result_t<F, const Element&>>> results;
  results.reserve(elements.size());
  for (const Element& x : elements) results.push_back(std::invoke(f, x));
  return results;
}

}  // namespace rcudaenv
