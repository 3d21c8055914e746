#include "compiler/codegen/code_writer.h"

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

}  // namespace rcudaenv::compiler
