// Finds the contributions with fixed slots that are entries of an outer product, and groups them in
// tiles.
#include <optional>
#include <set>

#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

// A GPU's tile, or all of a CPU's tiles together, need this many entries to save any time.
constexpr std::size_t worthwhile_entries = 128;

// The older factor comes first. In a Hessian, that is the one that a column's entries have in
// common.
std::optional<std::pair<Term, Term>> factors_of(Term x) {
  if (x.is(Op::multiply)) return std::pair(x.arg(0), x.arg(1));
  const std::optional<Guarded> guarded = as_guarded(x);
  const auto factors = guarded ? factors_of(guarded->value) : std::nullopt;
  if (!guarded || !factors) return std::nullopt;
  return std::pair(select(guarded->mask, factors->first, 0),
                   select(guarded->mask, factors->second, 0));
}

struct Product {
  int slot;
  Term across;
  Term down;
};

// The contributions that are products of two factors, each of which another one has too.
std::vector<Product> shared_products(const std::vector<Contribution>& sums) {
  std::vector<Product> products;
  std::map<Term, int> uses;
  for (const Contribution& sum : sums) {
    const auto factors = sum.has_fixed_slot() ? factors_of(sum.value) : std::nullopt;
    if (!factors || factors->first.is_constant() || factors->second.is_constant()) continue;
    products.push_back({sum.first_slot, factors->first, factors->second});
    ++uses[factors->first];
    ++uses[factors->second];
  }
  remove_where(products, [&](const Product& x) { return uses[x.across] < 2 || uses[x.down] < 2; });
  return products;
}

}  // namespace

// A GPU takes tiles of 32 x 32. A CPU's tile is one panel wide and as tall as it needs, so it skips
// most of a triangle's zeros.
void find_tiles(Unit& unit, const Purpose& purpose) {
  std::vector<Contribution>& sums = unit.contributions;
  const std::vector<Product> products = shared_products(sums);
  if (products.size() < worthwhile_entries) return;

  const bool is_for_gpu = purpose.is_for_gpu;
  const int width = panel_width(is_for_gpu);
  Factors columns;
  Factors rows;
  std::map<std::pair<int, int>, OuterProduct> tiles;
  for (const auto& [slot, across, down] : products) {
    OuterProduct& tile =
        tiles[{is_for_gpu ? rows.include(down) / width : 0, columns.include(across) / width}];
    tile.wanted.push_back({slot, tile.down.include(down), tile.across.include(across)});
  }

  std::set<int> slots;
  for (auto& [place, tile] : tiles) {
    const std::size_t worthwhile = is_for_gpu ? worthwhile_entries : 2 * tile.down.terms.size();
    if (tile.wanted.size() < worthwhile) continue;
    const Term zero = number(tile.down.terms[0], 0);
    tile.across.terms.resize(static_cast<std::size_t>(width), zero);
    if (is_for_gpu) tile.down.terms.resize(static_cast<std::size_t>(width), zero);
    for (const OuterProduct::Entry& entry : tile.wanted) slots.insert(entry.slot);
    unit.products.push_back(std::move(tile));
  }
  remove_where(sums, [&](const Contribution& sum) {
    return sum.has_fixed_slot() && slots.count(sum.first_slot) > 0;
  });
}

}  // namespace rcudaenv::compiler
