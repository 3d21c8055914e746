#include "compiler/codegen/emit_kernel.h"

#include <array>

#include "compiler/analysis/barriers.h"
#include "compiler/codegen/step_writer.h"
#include "compiler/ir/compile_error.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;

constexpr int max_table_length = 1 << 16;
constexpr std::size_t max_local_bytes = 1 << 16;
constexpr double max_unrolled_cost = 100;

// Every byte is written as an octal escape, so that no user's text can end the literal.
string text_literal(const string& text) {
  string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    literal += "\\" + to_string(byte / 64) + to_string(byte / 8 % 8) + to_string(byte % 8);
  }
  return literal + "\"";
}

// `if (inside) x[i] else 0`: a load is zero anyway where it doesn't happen. A select would make a
// GPU wait for it before it starts the next.
bool is_its_load(Term x) {
  if (!x.is(Op::select) || !x.arg(1).is(Op::load) || x.arg(1).arg(0) != x.arg(0)) return false;
  const Term otherwise = x.arg(2).is(Op::narrow) ? x.arg(2).arg(0) : x.arg(2);
  return otherwise.is_constant() && to_bits(otherwise->number) == 0;
}

bool divides_by_count(Term x) {
  if (!x.is(Op::divide) || x->type != Type::real) return false;
  const Term count = to_index(x.arg(1));
  return count.is_constant() && count->type == Type::index && count->number >= 1 &&
         count->number <= 0x1p31;
}

bool is_straight(const Block& block) {
  return all_of(block, [](const Step& step) {
    return step.kind == Step::Kind::term && !step.results[0].is(Op::check) &&
           !step.results[0].is(Op::barrier);
  });
}

class KernelEmitter final : StepWriter {
 public:
  KernelEmitter(const Unit& unit, Schedule schedule)
      : StepWriter(unit.ir, std::move(schedule)),
        body_(unit.body),
        is_phase_(unit.kind == Unit::Kind::phase) {}

  KernelSource run() {
    const string functions = take_functions(is_phase_ ? 1 : 2);
    declare(schedule_.buffers);
    write(schedule_.main);
    const string helpers = tables_.text() + functions;
    source_.code = is_phase_ ? helpers + phase_code() : kernel_code(helpers);
    source_.steps = schedule_.size;
    return source_;
  }

 private:
  string kernel_code(const string& helpers) {
    string parameters = "Mailbox box, int first_site";
    for (std::size_t i = 0; i < body_.parameters.size(); ++i) {
      parameters += ", " + body_.parameters[i] + " p" + to_string(i);
    }
    const string maths = has_maths_ ? "#include <rcudaenv/math/functions.h>\n" : "";

    // The body is a lambda so that its returns share one copy of the reporter's destructor.
    return "#include <rcudaenv/kernel/r_kernel.h>\n" + maths + "using namespace rcudaenv;\n" +
           helpers + "\nRCUDAENV_THREAD_FUNCTION(" + parameters +
           ") {\n  Reporter reporter{box, first_site};\n" + declare_arrays() +
           "  [&]() RCUDAENV_LAMBDA {\n" + code_.text() + "  }();\n}\nRCUDAENV_THREAD_ENTRY\n";
  }

  string phase_code() {
    string types = "class Reporter, class Draws";
    string parameters = "Reporter& reporter, Draws& draws";
    for (std::size_t i = 0; i < body_.parameters.size(); ++i) {
      types += ", class P" + to_string(i);
      parameters += ", P" + to_string(i) + " p" + to_string(i);
    }
    return "template <" + types + ">\nRCUDAENV_PHASE void run(" + parameters + ") {\n" +
           declare_arrays() + code_.text() + "}\n";
  }

  string declaration_of(const KernelArray& array, const string& name) {
    const string type = c_name_of(array.type);
    if (!array.length.is_constant())
      return type + "* const " + name + " = dynamic_shared<" + type + ">();";
    const auto length = static_cast<std::size_t>(array.length->number);
    const std::size_t bytes =
        (length * (array.type == ElementType::float64 ? 8 : 4) + 15) / 16 * 16;
    (array.is_local() ? local_bytes_ : source_.shared_bytes) += bytes;
    if (local_bytes_ > max_local_bytes)
      throw CompileError("The vectors that its loops assign into take over 64 kB in each thread.");
    const string space = array.is_local() ? "" : "alignas(16) RCUDAENV_BLOCK_SHARED ";
    return space + type + " " + name + "[" + to_string(length) + "];";
  }

  string declare_arrays() {
    CodeWriter lines(1);
    for (std::size_t i = 0; i < declared_.size(); ++i)
      lines.line(declaration_of(*declared_[i], "s" + to_string(i)), declared_[i]->name);
    return lines.text();
  }

  // The element that a load, store or atomic operation is on.
  string element(Term x) {
    const KernelArray& array = item(body_.arrays, x->owner);
    const string subscript = "[" + name(x.arg(1)) + "]";
    if (array.is_argument()) return "p" + to_string(array.parameter) + subscript;
    return "s" + to_string(find_or_add(declared_, &array)) + subscript;
  }

  bool holds_integers(Term x) const {
    return item(body_.arrays, x->owner).type >= ElementType::int32;
  }

  // An index is passed as an integer, without a conversion to double.
  string number(Term x) { return name(x.is(Op::to_real) ? x.arg(0) : x); }

  string stored(Term x) {
    const Term value = x.arg(2);
    if (!holds_integers(x)) return name(value);
    const bool is_small_index = value.is(Op::to_real) && type_name(value.arg(0)) == "int";
    return is_small_index ? number(value) : "to_integer(" + name(value) + ")";
  }

  void define_where(Term x, const string& value) {
    const string read = holds_integers(x) ? "to_double(" + value + ")" : value;
    define(x, x.arg(0).equals(1) ? read : name(x.arg(0)) + " ? " + read + " : 0",
           item(body_.arrays, x->owner).name);
  }

  void write_where(Term x, const string& statement, const string& comment = "") {
    code_.line((x.arg(0).equals(1) ? "" : "if (" + name(x.arg(0)) + ") ") + statement, comment);
  }

  void write_lookup(Term x) {
    const std::vector<double>& constants = ir_.table(x->owner).constants;
    if (count_of(constants) > max_table_length)
      throw CompileError("A constant has over 65,536 elements. Pass it as an argument.");
    const auto [entry, is_new] =
        table_names_.emplace(x->owner, "table" + to_string(table_names_.size()));
    if (is_new) {
      tables_.line("RCUDAENV_TABLE u64 " + entry->second + "[] = {" +
                   joined(constants, [](double y) { return to_string(to_bits(y)) + "ULL"; }) +
                   "};");
    }
    define(x, "from_bits(" + entry->second + "[static_cast<int>(" + name(x.arg(0)) + ")])");
  }

  // A phase's state doesn't change while it runs, so reading that is no effect.
  void write_column(Term x) {
    const string read = "p" + to_string(x->owner) + "[static_cast<int>(" + name(x.arg(0)) + ")]";
    define(x, x->type == Type::index ? read : "to_double(" + read + ")");
  }

  void write_print(Term x) {
    string values;
    for (std::size_t i = 1; i < x->args.size(); ++i) values += ", " + name(x.arg(i));
    write_where(x, "mail::print(reporter.box, " + text_literal(item(body_.formats, x->owner)) +
                       values + ");");
  }

  void write_term(Term x) override {
    constexpr std::array coordinates = {"thread", "block", "threads", "blocks"};
    const string site = to_string(x->owner);
    switch (x->op) {
      case Op::argument:
        return define(x, "p" + to_string(x->owner));
      case Op::place:
        return define(x,
                      "here()." + string(item(coordinates, x->owner)) + "." + "xyz"[x->position]);
      case Op::shared_bytes:
        return define(x, "dynamic_shared_bytes()");
      case Op::to_index:
        return define(x, "static_cast<" + type_name(x) + ">(" + name(x.arg(0)) + ")");
      case Op::lookup:
        return write_lookup(x);
      case Op::column:
        return write_column(x);
      case Op::reserve:
        return define(x, name(x.arg(0)) + " ? draws.reserve(" + name(x.arg(1)) + ") : 0");
      case Op::load:
        return define_where(x, element(x));
      case Op::store:
        return write_where(x, element(x) + " = " + stored(x) + ";",
                           item(body_.arrays, x->owner).name);
      case Op::atomic_add:
      case Op::atomic_min:
      case Op::atomic_max:
        return define_where(
            x, operation_of(x->op).code + ("(&" + element(x)) + ", " + stored(x) + ")");
      case Op::barrier:
        return write_barrier(x);
      case Op::check:
        return write_where(x, "return reporter.fail(" + site + ", " + number(x.arg(1)) + ", " +
                                  number(x.arg(2)) + ");");
      case Op::print:
        return write_print(x);
      default:
        return write_pure(x);
    }
  }

  // Arithmetic on ints is done in 64 bits if its result needs them.
  void write_pure(Term x) {
    const string& code = operation_of(x->op).code;
    has_maths_ = has_maths_ || is_maths(x->op);
    if (is_phase_ && divides_by_count(x))
      return define(x, "divide_by_count(" + names(x->args) + ")");
    if (is_its_load(x)) return define(x, name(x.arg(1)));
    if (x->type != Type::index || x.is(Op::clamp)) return write_operation(x);
    const auto is_int = [](Term y) { return type_name(y) == "int"; };
    if (x.is(Op::select) && is_int(x.arg(1)) && is_int(x.arg(2)) &&
        (x.arg(1).is_constant() || x.arg(2).is_constant()))
      return define(x, "opaque_select(" + names(x->args) + ")");
    if (x.is(Op::select))
      return define(x, name(x.arg(0)) + " ? " + name(x.arg(1)) + " : " + name(x.arg(2)));
    const string left = name(x.arg(0));
    define(x, (type_name(x) == "Long" ? "Long{" + left + "}" : left) + code + name(x.arg(1)));
  }

  // A barrier either counts the threads that arrive or doesn't, and CUDA doesn't let a kernel mix
  // the two.
  void write_barrier(Term x) {
    string arguments = to_string(x->owner);
    if (!body_.has_checks || barriers_.are_sure)
      return write_where(x, "if (!reporter.meets_others(" + arguments + ")) return;");
    const std::set<int>& sites = barriers_.conditional;
    int bits = 0;
    while (std::size_t{1} << bits < sites.size()) ++bits;
    if (const auto found = sites.find(x->owner); found != sites.end())
      arguments += ", " + to_string(std::distance(sites.begin(), found)) + ", " + to_string(bits);
    write_where(x, "if (!reporter.meets_all(" + arguments + ")) return;");
  }

  struct LoopHead {
    bool is_in_runs;        // it opened two loops instead of one
    std::string last_line;  // at the start of the body, it would keep g++'s sums out of registers
  };

  LoopHead write_head(const Step& step) {
    const Scope& loop = *step.loop;
    const string i = name(loop.counter);
    const Term count = to_index(loop.count);
    const string end =
        count->type == Type::index ? name(count) : "static_cast<int>(" + name(count) + ")";
    const bool has_stride = loop.step.exists();
    const string start = has_stride ? "Long " + i + " = " + number(loop.first)
                                    : type_name(loop.counter) + " " + i + " = 0";
    const string stride = has_stride ? number(loop.step) : "1";
    const string goes_on = loop.goes_on.exists() ? " && " + name(loop.goes_on) : "";

    const double cost = std::min(2 + cost_of(step.body, schedule_), 1e9);
    const string price = to_string(static_cast<int>(cost));
    const bool may_be_long =
        !loop.count.is_constant() || cost * loop.count->number > unwatched_cost;
    const bool is_watched =
        !is_in_function_ && (loop.is_unbounded || (may_be_long && body_.has_checks));
    if (!is_watched || !goes_on.empty() || cost > max_unrolled_cost || !is_straight(step.body)) {
      limit_unrolling(step);
      code_.open("for (" + start + "; " + i + " < " + end + goes_on + "; " + i + " += " + stride +
                 ")");
      return {false, is_watched ? "if (!reporter.allows(" + price + ")) return;" : ""};
    }

    // Steps overlap their loads only if no return lies between, so Ctrl-C is seen between runs.
    const string run =
        "Long{" + to_string(static_cast<int>(unwatched_cost / cost)) + "} * " + stride;
    code_.open("for (" + start + "; " + i + " < " + end + ";)");
    code_.line("if (!reporter.allows(0)) return;");
    code_.line("const auto stop = end_of_run(" + i + ", " + end + ", " + run + ");");
    code_.line("RCUDAENV_UNROLL_BY_4");
    code_.open("for (; " + i + " < stop; " + i + " += " + stride + ")");
    code_.line("reporter.budget -= " + price + ";");
    return {true, ""};
  }

  void write_loop(const Step& step) override {
    const bool is_guarded = step.guard.exists() && !step.guard.equals(1);
    start_loop(step, is_guarded ? "if (" + name(step.guard) + ")" : "");
    const auto [is_in_runs, last_line] = write_head(step);
    write(step.body);
    if (!last_line.empty()) code_.line(last_line);
    end_step(step, "");
    if (is_in_runs) code_.close();
    end_loop(step);
  }

  const KernelBody& body_;
  bool is_phase_;
  KernelSource source_;
  std::vector<const KernelArray*> declared_;  // those that are used
  std::map<int, string> table_names_;
  Barriers barriers_ = find_barriers(schedule_.main);
  std::size_t local_bytes_ = 0;
  bool has_maths_ = false;
};

}  // namespace

KernelSource emit_kernel(const Unit& unit, Schedule schedule) {
  return KernelEmitter(unit, std::move(schedule)).run();
}

}  // namespace rcudaenv::compiler
