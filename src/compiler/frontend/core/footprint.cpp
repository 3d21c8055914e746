#include "compiler/frontend/core/footprint.h"

namespace rcudaenv::compiler {
namespace {

// A subscript that wraps around with `%%` comes back to the same few elements, so its symbols
// don't count.
void add_symbols(const Expr& expr, std::set<std::string>& symbols) {
  if (expr.name == "%%") return;
  if (expr.form == Expr::Form::symbol) symbols.insert(expr.name);
  for (const NamedExpr& arg : expr.args) {
    if (arg.expr) add_symbols(*arg.expr, symbols);
  }
}

void add_target(const Expr* target, Footprint& footprint) {
  std::set<std::string> symbols;
  const Expr* const whole = target;
  for (; target != nullptr && target->form == Expr::Form::call && !target->args.empty();
       target = target->args[0].expr.get()) {
    add_symbols(*target, symbols);
  }
  if (target == nullptr) return;
  footprint.assigned.insert(target->name);
  if (target != whole) footprint.subscripts[target->name].merge(symbols);
}

void add(const Expr& expr, bool is_in_inner_loop, Footprint& footprint) {
  if (expr.form != Expr::Form::call) return;
  const std::string& name = expr.name;
  if ((name == "<-" || name == "=" || name == "for") && !expr.args.empty()) {
    add_target(expr.args[0].expr.get(), footprint);
  }
  if (name == "return" || (name == "break" && !is_in_inner_loop)) footprint.may_leave = true;
  const bool is_loop = name == "for" || name == "while" || name == "repeat";
  for (const NamedExpr& arg : expr.args) {
    if (arg.expr) add(*arg.expr, is_in_inner_loop || is_loop, footprint);
  }
}

}  // namespace

Footprint footprint_of(const Expr& expr) {
  Footprint footprint;
  add(expr, false, footprint);
  return footprint;
}

}  // namespace rcudaenv::compiler
