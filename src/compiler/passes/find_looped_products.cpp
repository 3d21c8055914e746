// Factors a contribution in nested loops into a part from the outer loops times a part from the
// inner ones. Each part is then computed once, and not once for every step of the other's loops.
#include <optional>
#include <set>

#include "compiler/ir/terms.h"
#include "compiler/passes/hessian_slots.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

constexpr int least_entries = 36;

// Each factor takes as much of a thread's stack as a vector register holds.
constexpr int max_factors = 10000;

// The operands of a chain of one operation, by the loops that they belong to.
struct Operands {
  Terms neither;
  Terms outer;
  Terms inner;
};

struct Sides {
  Term outer;
  Term inner;
};

class Separator {
 public:
  Separator(const Loops& outer, const Loops& inner) : outer_(outer), inner_(inner) {}

  // Splits x into outer + inner.
  std::optional<Sides> sum(Term x) const {
    Operands parts;
    if (!split(to_index(x), Op::add, parts)) return std::nullopt;
    const auto add_up = [&](const Terms& terms) {
      Term total = number(x, 0);
      for (const Term term : terms) total = accumulate(total, to_real(term));
      return total;
    };
    return Sides{accumulate(add_up(parts.neither), add_up(parts.outer)), add_up(parts.inner)};
  }

  // Splits x into outer * inner. A mask that zeroes x goes to each side that can compute it.
  std::optional<Sides> product(Term x) const {
    Operands factors;
    Operands guards;
    Terms pending = {x};
    while (!pending.empty()) {
      const Term y = pending.back();
      pending.pop_back();
      if (sort(y, factors)) continue;
      if (const std::optional<Guarded> guarded = as_guarded(y)) {
        if (!split(guarded->mask, Op::both, guards)) return std::nullopt;
        pending.push_back(guarded->value);
      } else if (y.is(Op::multiply)) {
        append(pending, y->args);
      } else {
        return std::nullopt;
      }
    }
    const auto multiply = [](Term product, const Terms& terms) {
      for (const Term term : terms) product = product * term;
      return product;
    };
    const auto guard = [&](Term product, const Terms& masks) {
      for (const Term mask : guards.neither) product = select(mask, product, 0);
      for (const Term mask : masks) product = select(mask, product, 0);
      return product;
    };
    const Term one = number(x, 1);
    return Sides{guard(multiply(multiply(one, factors.neither), factors.outer), guards.outer),
                 guard(multiply(one, factors.inner), guards.inner)};
  }

 private:
  // Adds `x` to the list for the loops that it uses. Returns false if it uses both sets.
  bool sort(Term x, Operands& operands) const {
    std::set<int> scopes;
    for (const Term y : post_order({x}, [](Term y) { return y->scope != 0 ? y->args : Terms(); }))
      scopes.insert(y->scope);
    const auto uses = [&](const Loops& loops) {
      return any_of(loops, [&](const Scope* loop) { return scopes.count(loop->id) > 0; });
    };
    if (uses(outer_) && uses(inner_)) return false;
    (uses(outer_) ? operands.outer : (uses(inner_) ? operands.inner : operands.neither))
        .push_back(x);
    return true;
  }

  bool split(Term x, Op op, Operands& operands) const {
    if (sort(x, operands)) return true;
    return x.is(op) && split(x.arg(0), op, operands) && split(x.arg(1), op, operands);
  }

  const Loops& outer_;
  const Loops& inner_;
};

struct Separated {
  std::size_t number;  // among the sums
  Sides slot;
  Sides value;
};

using Families = std::map<std::pair<std::vector<int>, std::size_t>, std::vector<Separated>>;

// Groups the separable contributions by the ids of their loops, and by how many of those are outer.
Families separate(const std::vector<Contribution>& sums) {
  const auto is_plain = [](const Scope* loop) {
    return loop->has_fixed_steps() && loop->variables.empty();
  };
  Families families;
  for (std::size_t number = 0; number < sums.size(); ++number) {
    const Contribution& sum = sums[number];
    if (to_index(sum.slot)->type != Type::index || !all_of(sum.loops, is_plain)) continue;
    std::vector<int> ids;
    ids.reserve(sum.loops.size());
    for (const Scope* loop : sum.loops) ids.push_back(loop->id);
    for (int depth = 1; depth < count_of(ids); ++depth) {
      const Loops outer(sum.loops.begin(), sum.loops.begin() + depth);
      const Loops inner(sum.loops.begin() + depth, sum.loops.end());
      const Separator separator(outer, inner);
      const std::optional<Sides> slot = separator.sum(sum.slot);
      const std::optional<Sides> value = slot ? separator.product(sum.value) : std::nullopt;
      if (!slot || !value) continue;
      families[{ids, outer.size()}].push_back({number, *slot, *value});
      break;
    }
  }
  return families;
}

std::optional<OuterProduct> product_of(const std::vector<Separated>& family, const Loops& loops,
                                       std::size_t depth) {
  const auto middle = loops.begin() + static_cast<std::ptrdiff_t>(depth);
  OuterProduct product{{{middle, loops.end()}, {}}, {{loops.begin(), middle}, {}}, {}};
  Factors& down = product.down;
  Factors& across = product.across;
  for (const Separated& sum : family) {
    down.include(sum.value.outer);
    across.include(sum.value.inner);
  }
  const double rows = count_of(down.terms) * steps_of(down.loops);
  const double columns = count_of(across.terms) * steps_of(across.loops);
  const double entries = count_of(family) * steps_of(loops);
  if (entries < std::max<double>(least_entries, rows * columns / 4) || rows + columns > max_factors)
    return std::nullopt;

  for (const Separated& sum : family) {
    const std::vector<double> row_slots = at_each_step(down.loops, sum.slot.outer);
    const std::vector<double> column_slots = at_each_step(across.loops, sum.slot.inner);
    int i = down.include(sum.value.outer) * down.steps();
    const int first_j = across.include(sum.value.inner) * across.steps();
    for (const double row_slot : row_slots) {
      int j = first_j;
      for (const double column_slot : column_slots)
        product.wanted.push_back({static_cast<int>(row_slot + column_slot), i, j++});
      ++i;
    }
  }
  return product;
}

}  // namespace

void find_looped_products(Unit& unit, const Purpose& /*purpose*/) {
  std::vector<Contribution>& sums = unit.contributions;
  for (const auto& [key, family] : separate(sums)) {
    std::optional<OuterProduct> product =
        product_of(family, sums[family[0].number].loops, key.second);
    if (!product) continue;
    unit.products.push_back(std::move(*product));
    for (const Separated& sum : family) sums[sum.number].value = {};
  }
  remove_where(sums, [](const Contribution& sum) { return !sum.value.exists(); });
}

}  // namespace rcudaenv::compiler
