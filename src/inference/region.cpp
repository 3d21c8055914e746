#include "inference/region.h"

#include <algorithm>
#include <cmath>

namespace rcudaenv::inference {
namespace {

bool touches(const Edge& edge, const Vector& x) { return edge.room(x) <= 100 * edge.margin(x); }

}  // namespace

double Edge::margin(const Vector& x) const {
  double terms = 0;
  for (size_t i = 0; i < x.size(); ++i) terms += std::abs(normal[i] * x[i]);
  return std::max(thickness, 1e-14 * terms);
}

double Region::room(size_t i, double x) const {
  return std::min(x - (*lower_)[i], (*upper_)[i] - x);
}

void Region::clamp(Vector& x) const {
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::clamp(x[i], (*lower_)[i], (*upper_)[i]);
}

bool Region::move(const Vector& x, const Vector& step, Vector& to) const {
  bool is_whole = true;
  to.resize(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    to[i] = x[i] + step[i];
    is_whole = is_whole && !(room(i, to[i]) < 0);
  }
  clamp(to);
  for (const Edge& edge : edges) {
    if (!(edge.room(to) < -100 * edge.margin(to))) continue;
    const double room = std::max(edge.room(x), 0.0);
    to = plus(x, room / (room - edge.room(to)), plus(to, -1, x));
    is_whole = false;
  }
  // Backing off one edge can approach another.
  for (int sweep = 0; sweep < 100 && !edges.empty(); ++sweep) {
    bool is_clear = true;
    for (const Edge& edge : edges) {
      if (!(edge.room(to) < edge.margin(to))) continue;
      const double lack = 3 * edge.margin(to) - edge.room(to);
      to = plus(to, -lack / dot(edge.normal, edge.normal), edge.normal);
      is_clear = false;
    }
    clamp(to);
    if (is_clear) break;
  }
  return is_whole;
}

// The gradient less the forces of the edges, by Hildreth's (1957) method for their multipliers. The
// bounds take up whatever pushes on them.
Vector Region::unresisted(const Point& at, const Vector& scale,
                          std::vector<size_t>& pressed) const {
  Vector rest = at.gradient;
  Vector forces(edges.size());
  for (int sweep = 0; sweep < 10000; ++sweep) {
    bool has_settled = true;
    for (size_t k = 0; k < edges.size(); ++k) {
      if (!touches(edges[k], at.x)) continue;
      double push = 0;
      double squares = 0;
      for (size_t i = 0; i < rest.size(); ++i) {
        const double normal = edges[k].normal[i] / scale[i];
        if (!(outwards(i, at.x[i]) * rest[i] > 0)) push += normal * rest[i] / scale[i];
        squares += normal * normal;
      }
      const double change = std::max(push / squares, -forces[k]);
      forces[k] += change;
      rest = plus(std::move(rest), -change, edges[k].normal);
      has_settled = has_settled && std::abs(change) <= 1e-10 * forces[k];
    }
    if (has_settled) break;
  }
  for (size_t k = 0; k < edges.size(); ++k) {
    if (forces[k] > 0) pressed.push_back(k);
  }
  return rest;
}

void Region::find_contacts(const Point& at, const Vector& scale, Contacts& contacts) const {
  contacts.moving.clear();
  contacts.edges.clear();
  const Vector rest = edges.empty() ? Vector() : unresisted(at, scale, contacts.edges);
  const Vector& gradient = edges.empty() ? at.gradient : rest;
  const size_t p = gradient.size();
  contacts.moving.reserve(p);
  for (size_t i = 0; i < p; ++i) {
    const int side = outwards(i, at.x[i]);
    const bool is_peak = side != 0 && gradient[i] == 0 && at.information.diagonal(i) > 0;
    if (is_free(i) && side * gradient[i] <= 0 && !is_peak) contacts.moving.push_back(i);
  }
}

bool Region::add_contacts(const Vector& x, const Vector& step, Contacts& contacts) const {
  std::vector<size_t>& moving = contacts.moving;
  const auto leaves = [&](size_t i) { return outwards(i, x[i]) * step[i] > 0; };
  if (std::any_of(moving.begin(), moving.end(), leaves)) {
    moving.erase(std::remove_if(moving.begin(), moving.end(), leaves), moving.end());
    return true;
  }
  for (size_t k = 0; k < edges.size(); ++k) {
    const bool is_new = std::count(contacts.edges.begin(), contacts.edges.end(), k) == 0;
    if (is_new && touches(edges[k], x) && dot(edges[k].normal, step) > edges[k].margin(x)) {
      contacts.edges.push_back(k);
      return true;
    }
  }
  return false;
}

}  // namespace rcudaenv::inference
