// Algorithms on whole containers.
#pragma once

#include <rcudaenv/core/config.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace rcudaenv {

// Indexes a vector with a signed position.
template <class Vector>
decltype(auto) item(Vector& vector, i64 position) {
  return vector[static_cast<std::size_t>(position)];
}

template <class Vector>
int count_of(const Vector& vector) {
  return static_cast<int>(vector.size());
}

template <class Vector, class Test>
bool all_of(const Vector& vector, const Test& test) {
  return std::all_of(vector.begin(), vector.end(), test);
}

template <class Vector, class Test>
bool any_of(const Vector& vector, const Test& test) {
  return std::any_of(vector.begin(), vector.end(), test);
}

// The position of the first `x`, or the vector's length if there is none.
template <class Vector, class T>
int index_of(const Vector& vector, const T& x) {
  return static_cast<int>(std::find(vector.begin(), vector.end(), x) - vector.begin());
}

template <class Vector, class T>
bool contains(const Vector& vector, const T& x) {
  return index_of(vector, x) < count_of(vector);
}

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return contains(names, name);
}

// The position of `x`, which is appended if it is new.
template <class Vector, class T>
int find_or_add(Vector& vector, const T& x) {
  const int position = index_of(vector, x);
  if (position == count_of(vector)) vector.push_back(x);
  return position;
}

template <class Vector>
void append(Vector& vector, const Vector& more) {
  vector.insert(vector.end(), more.begin(), more.end());
}

template <class Vector, class Test>
void remove_where(Vector& vector, const Test& test) {
  vector.erase(std::remove_if(vector.begin(), vector.end(), test), vector.end());
}

// The items' texts, separated by commas.
template <class Items, class F>
std::string joined(const Items& items, const F& text_of) {
  std::string text;
  for (const auto& x : items) text += (text.empty() ? "" : ", ") + text_of(x);
  return text;
}

// The result of `f` for each element in order. `f` may also be a pointer to a member.
template <class Element, class F>
auto transformed(const std::vector<Element>& elements, const F& f) {
  std::vector<std::decay_t<std::invoke_result_t<F, const Element&>>> results;
  results.reserve(elements.size());
  for (const Element& x : elements) results.push_back(std::invoke(f, x));
  return results;
}

}  // namespace rcudaenv
