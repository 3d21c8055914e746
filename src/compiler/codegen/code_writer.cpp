#include "compiler/codegen/code_writer.h"

#include <rcudaenv/core/bits.h>

#include <locale>
#include <sstream>

namespace rcudaenv::compiler {

void CodeWriter::line(const std::string& text, const std::string& comment) {
  if (!text.empty()) text_.append(indent_, ' ').append(text);
  if (!comment.empty()) text_ += "  // ";
  for (const char c : comment.substr(0, 60)) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    text_ += is_letter || std::string("0123456789.,[] ").find(c) != std::string::npos ? c : '_';
  }
  text_ += '\n';
}

void CodeWriter::open(const std::string& head) {
  line(head.empty() ? "{" : head + " {");
  indent_ += 2;
}

void CodeWriter::close(const std::string& tail) {
  indent_ -= 2;
  line(tail);
}

std::string literal(double x) {
  if (!is_finite(x)) {
    if (is_nan(x)) return is_na(x) ? "na_real()" : "not_a_number()";
    return x < 0 ? "-infinity()" : "infinity()";
  }
  std::stringstream stream;
  stream.imbue(std::locale::classic());
  for (int digits = 15; digits <= 17; ++digits) {
    stream.str("");
    stream.clear();
    stream.precision(digits);
    double read = 0;
    if (stream << x && stream >> read && read == x) break;
  }
  const std::string text = stream.str();
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace rcudaenv::compiler
