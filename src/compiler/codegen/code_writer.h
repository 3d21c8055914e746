// Writes indented lines of C++.
#pragma once

#include <string>

namespace rcudaenv::compiler {

class CodeWriter {
 public:
  explicit CodeWriter(std::size_t depth = 0) : indent_(2 * depth) {}

  // A user's name may go in `comment`, and nowhere else.
  void line(const std::string& text, const std::string& comment = "");
  void open(const std::string& head);
  void close(const std::string& tail = "}");

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t indent_;
};

}  // namespace rcudaenv::compiler
