#include "compiler/codegen/skeleton.h"

#include <rcudaenv/reduce/plan.h>

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;

string definitions(const RowFunction& row, const string& header, const string& base,
                   const string& more_members = "") {
  return "#include <rcudaenv/" + header + ">\nusing namespace rcudaenv;\n" + row.helpers +
         "\nstruct Row : " + base + " {\n" + row.members + more_members + "};\n\n";
}

}  // namespace

string reduction_source(const Unit& unit, const RowFunction& row, Tasking tasking) {
  const bool is_inline =
      tasking == Tasking::one && row.parameters <= ReducePlan::max_inline_parameters;
  const int held = row.outputs + 3 * count_of(unit.stages.predictors) +
                   (unit.ir.has_groups() ? row.most_carried : 0);
  const int blocks = row.has_accumulator || held > 40 ? 2 : (held > 12 ? 3 : 4);
  const auto flag = [](const string& name, bool is_so) {
    return "  static constexpr bool " + name + (is_so ? " = true;\n" : " = false;\n");
  };
  const string settings =
      flag("inline_parameters", is_inline) +
      flag("cooperates", row.has_accumulator || unit.ir.has_groups()) +
      "  static constexpr int blocks_per_multiprocessor = " + to_string(blocks) + ";\n";
  const string base = "GeneratedRow<" + to_string(std::max(1, count_of(unit.columns))) +
                      (tasking == Tasking::separate ? ", true>" : ">");
  return definitions(row, unit.ir.has_groups() ? "reduce/group.h" : "reduce/generated.h", base,
                     settings) +
         "RCUDAENV_REDUCE_KERNEL(reduce, Row)\n";
}

MapSource map_source(const Unit& unit, const RowFunction& row, int results) {
  const std::vector<ColumnSource>& columns = unit.columns;
  u64 floats = 0;
  int bytes = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_float = string(columns[i].element) == "float";
    floats |= u64{is_float} << i;
    bytes += is_float ? 4 : 8;
  }
  // A GPU's thread takes just enough rows to keep its loads in flight, since each row needs its own
  // copy of the code and its own registers.
  const bool is_small = row.steps <= 64 && row.cost <= 400 && bytes <= 32;
  const int width = !is_small ? 1 : (bytes <= 8 ? 4 : 2);
  const string base = "MappedRow<" + to_string(columns.size()) + ", " + to_string(floats) +
                      "ULL, " + to_string(results) + ", " + to_string(width) + ">";
  return {definitions(row, "map/map.h", base) + "RCUDAENV_MAP_KERNEL(map, Row)\n", width};
}

}  // namespace rcudaenv::compiler
