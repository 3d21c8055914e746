// Gives the tests broken IR, which no R function can produce, to show that the verifier rejects it.
#include <map>

#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/ir/verify.h"

using namespace rcudaenv::compiler;

// Makes a valid unit with one loop, damages it in the way that `fault` names, and verifies it.
// [[Rcpp::export(rng = false)]]
void cpp_verify_ir(const std::string& fault) {
  Unit unit;
  Ir& ir = unit.ir;
  unit.parameters = 1;
  unit.columns = {{"y", "double"}};
  const Term y = ir.make(Op::column, {ir.index(0)}, 0);
  const Term theta = ir.input(0);
  Scope& loop = open_loop(ir.number(100));
  const Term x = add_variable(loop, y);
  loop.next[0] = x * theta;
  close_loop(loop, 0);
  unit.results = {last_value(loop, x)};

  Term& result = unit.results[0];
  const auto reach_form = [&](Unit::Form form) {
    unit.form = form;
    unit.results.clear();
  };
  const auto load = [&] {
    unit.body.arrays.push_back({0, "a", rcudaenv::ElementType::float64, ir.number(1)});
    return ir.intern({Op::load, Type::real, {ir.mask(true), ir.index(0)}});
  };
  const std::map<std::string, std::function<void()>> faults = {
      {"none", [] {}},
      {"arity",
       [&] {
         result = ir.intern({Op::exp, Type::real, {y, y}});
       }},
      {"operand",
       [&] {
         result = ir.intern({Op::add, Type::real, {y, less(y, 0)}});
       }},
      {"input", [&] { result = ir.input(1); }},
      {"escape", [&] { result = result + x; }},
      {"initial", [&] { loop.initial[0] = loop.next[0]; }},
      {"next", [&] { loop.next[0] = less(x, 0); }},
      {"free", [&] { loop.next[0] = x * (y + 1); }},
      {"table",
       [&] {
         result = ir.make(Op::lookup, {loop.counter}, ir.add_table({0, 1}));
       }},
      {"statement", [&] { result = load(); }},
      {"host", [&] { unit.hoisted.values = to_outputs({y}); }},
      {"hoisting",
       [&] {
         unit.form = Unit::Form::hoisted;
         unit.objective = y * apply(Op::exp, theta);
       }},
      {"contribution",
       [&] {
         reach_form(Unit::Form::differentiated);
         unit.slots = 4;
         unit.contributions = {{{&loop}, to_real(loop.counter), 0, 3, y}};
       }},
      {"sink",
       [&] {
         reach_form(Unit::Form::routed);
         unit.layout.accumulator_slots = 99;
         unit.effects = {{Sink::accumulator, {&loop}, loop.counter, y}};
       }},
  };
  faults.at(fault)();
  verify(unit, "testing");
}
