#include "compiler/ir/ir.h"

#include <rcudaenv/core/bits.h>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/staging.h"
#include "support/host.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t max_nodes = 1000000;
constexpr std::size_t max_visits = 40000000;
constexpr std::size_t hurried_visits = 3000000;

// A rounded number is never narrow: it may become a large index, which a float couldn't hold.
Width width_for(const Node& node) {
  if (node.op == Op::widen) return Width::narrow;
  if (node.op == Op::to_double) return Width::wide;
  const auto has_numbers = [](Type type) { return type == Type::real || type == Type::array; };
  const bool inherits =
      has_numbers(node.type) && node.op != Op::last && node.op != Op::total && !has_effect(node.op);
  Width width = node.width;
  for (const Term arg : inherits ? node.args : Terms()) {
    if (has_numbers(arg->type)) width = std::max(width, arg->width);
  }
  return width == Width::narrow && gives_whole(node.op) ? Width::loose : width;
}

// An index needs a range, so an operation that makes one from other types goes straight to
// intern().
Type result_type(const Operation& operation, const Terms& args) {
  const char letter = operation.signature.back();
  if (letter == 'n') return args.back()->type;
  if (letter == 'v') return Type::array;
  if (letter == 's' || (letter == 'f' && args.back()->type == Type::single)) return Type::single;
  return letter == 'm' ? Type::mask : Type::real;
}

int array_length(const Node& node) {
  if (node.op == Op::call) return item(node.ir->scope(node.owner).results, node.position)->length;
  if (node.op == Op::one_hot || node.op == Op::entry) return node.owner;
  return node.args[node.op == Op::select ? 1 : 0]->length;
}

void inherit_from_args(Node& node) {
  if (node.ir->is_for_threads) node.width = width_for(node);
  for (std::size_t i = 0; i < node.args.size(); ++i) {
    const Term arg = node.args[i];
    node.scope = std::max(node.scope, arg->scope);
    node.rate = std::max(node.rate, arg->rate);
    node.approximate = node.approximate || arg->approximate;
    node.active = node.active || (arg->active && is_differentiable_in(node, i));
    node.random = node.random || arg->random;
  }
  const bool is_bare =
      node.op == Op::input || (node.op == Op::lookup && node.scope != 0 && !node.args[0]->random);
  if (node.random && !is_bare) node.rate = Rate::row;
  if (node.ir->repeats_for_rows && node.active && !node.args.empty()) node.rate = Rate::row;
}

}  // namespace

std::size_t Ir::SameOperation::operator()(const Node* node) const {
  u64 hash = to_bits(node->number);
  const auto mix = [&](int x) {
    hash = (hash ^ (hash >> 29) ^ static_cast<u64>(x)) * 0x9e3779b97f4a7c15ULL;
  };
  for (const int x : {static_cast<int>(node->op), node->owner, node->position}) mix(x);
  for (const Term arg : node->args) mix(arg->id);
  return hash;
}

bool Ir::SameOperation::operator()(const Node* x, const Node* y) const {
  return x->op == y->op && x->type == y->type && x->owner == y->owner &&
         x->position == y->position && to_bits(x->number) == to_bits(y->number) &&
         x->length == y->length && x->args == y->args;
}

Term Ir::intern(Node node) {
  spend(node.args.size());
  if (const auto found = known_.find(&node); found != known_.end()) return Term(*found);
  if (nodes_.size() == max_nodes) refuse_size("It expands to over 1,000,000 operations.");

  if (origin != nullptr && *origin != nullptr) ++nodes_by_origin_[*origin];
  node.ir = this;
  node.id = count_of(nodes_);
  if (node.op == Op::constant) node.low = node.high = node.number;
  inherit_from_args(node);
  known_.insert(&nodes_.emplace_back(std::move(node)));
  return Term(&nodes_.back());
}

void Ir::spend(std::size_t visits) {
  const std::size_t before = std::exchange(visits_, visits_ + visits);
  if (is_hurried && visits_ > hurried_visits) throw OutOfTime(longest_unrolled);
  if (visits_ > max_visits) refuse_size("Too many of its values depend on each other.");
  if (visits_ >> 17 != before >> 17) host::check_interrupt();
}

void Ir::refuse_size(const std::string& problem) const {
  const auto most =
      std::max_element(nodes_by_origin_.begin(), nodes_by_origin_.end(),
                       [](const auto& x, const auto& y) { return x.second < y.second; });
  throw TooLarge(problem +
                     " Use smaller matrices, less nesting or fewer values that a loop carries, or "
                     "work out in R what doesn't change. See `?cuda_limits`.",
                 most != nodes_by_origin_.end() ? most->first : nullptr, longest_unrolled);
}

Term Ir::make(Op op, Terms args, int owner, int position) {
  const Operation& operation = operation_of(op);
  if (operation.commutes && args[1] < args[0]) std::swap(args[0], args[1]);

  Node node{op, result_type(operation, args), std::move(args), owner, position};
  node.ir = this;
  if (op == Op::call) node.type = item(scope(owner).results, position)->type;
  if (node.type == Type::array) node.length = array_length(node);
  if (const Term simpler = simplify(node); simpler.exists()) return simpler;

  if (node.type == Type::index) std::tie(node.low, node.high) = index_range(op, node.args);
  node.approximate =
      op == Op::quick_exp || op == Op::quick_log || op == Op::quick_reciprocal || op == Op::quick;
  if (op == Op::input || (op == Op::lookup && table(owner).constants.empty())) {
    const int first = op == Op::input ? position : table(owner).first;
    node.active = first < active_inputs || first >= first_predictor;
    node.random = first < random_inputs;
    node.rate = first >= first_predictor ? Rate::row : Rate::parameters;
  }
  if (op == Op::seed) node.rate = Rate::parameters;
  if (op == Op::column || op == Op::size || op == Op::pair_weight) node.rate = Rate::row;
  return intern(std::move(node));
}

Scope& Ir::add_scope() {
  Scope& scope = scopes_.emplace_back();
  scope.id = count_of(scopes_) - 1;
  return scope;
}

int Ir::add_table(Table table) {
  tables_.push_back(std::move(table));
  return count_of(tables_) - 1;
}

Terms post_order(const Terms& roots, const std::function<Terms(Term)>& children) {
  Terms order;
  TermSet seen;
  std::vector<std::pair<Term, bool>> stack;  // and whether its children are done
  const auto push_all = [&](const Terms& terms) {
    if (!terms.empty()) terms[0]->ir->spend(terms.size());
    for (auto term = terms.rbegin(); term != terms.rend(); ++term) stack.emplace_back(*term, false);
  };

  push_all(roots);
  while (!stack.empty()) {
    const auto [term, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) {
      order.push_back(term);
    } else if (seen.insert(term).second) {
      stack.emplace_back(term, true);
      push_all(children(term));
    }
  }
  return order;
}

}  // namespace rcudaenv::compiler
