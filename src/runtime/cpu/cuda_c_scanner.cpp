#include "runtime/cpu/cuda_c_scanner.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "runtime/jit/toolchain.h"

namespace rcudaenv::cpu {
namespace {

struct Token {
  std::string space;  // before it, with any lines of the preprocessor
  std::string text;
  std::string_view file;
  long line;
};

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::size_t end_of_token(const std::string& text, std::size_t at) {
  const char first = text[at++];
  const bool is_number = first >= '0' && first <= '9';
  if (first == '"' || first == '\'') {
    for (; at < text.size() && text[at] != first && text[at] != '\n'; ++at) {
      if (text[at] == '\\') ++at;
    }
    return std::min(at + 1, text.size());
  }
  while (is_in_word(first) && (is_in_word(text[at]) || (is_number && text[at] == '\''))) ++at;
  return at;
}

// The last has no text.
std::vector<Token> tokens_of(const std::string& text) {
  std::vector<Token> tokens;
  Token next{"", "", "", 1};
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const bool is_directive = text[at] == '#' && (at == 0 || text[at - 1] == '\n');
    end = is_directive ? std::min(text.find('\n', at), text.size()) : end_of_token(text, at);
    const std::string_view piece(text.data() + at, end - at);
    if (is_directive && piece.substr(0, 2) == "# ") {  // # LINE "FILE"
      next.line = std::strtol(piece.data() + 2, nullptr, 10) - 1;
      next.file = piece.substr(0, piece.rfind('"')).substr(piece.find('"') + 1);
    }
    if (piece == "\n") ++next.line;
    if (is_directive || std::isspace(static_cast<unsigned char>(piece[0])) != 0) {
      next.space += piece;
    } else {
      next.text = piece;
      tokens.push_back(next);
      next.space.clear();
    }
  }
  next.text.clear();
  tokens.push_back(next);
  return tokens;
}

// What it is, if only a GPU has it.
const char* gpu_feature(const std::string& word) {
  const auto starts = [&](const char* start) { return word.rfind(start, 0) == 0; };
  if (starts("__shfl") || starts("__ballot") || starts("__match_") || starts("__reduce_") ||
      word == "__all_sync" || word == "__any_sync" || word == "__activemask" ||
      word == "__syncwarp") {
    return "a warp intrinsic";
  }
  if (word == "asm" || word == "__asm__" || word == "__asm") return "inline assembly";
  if (word == "__half" || word == "__half2" || word == "__nv_bfloat16") return "a 16-bit float";
  if (word == "tex1Dfetch" || word == "tex1D" || word == "tex2D" || word == "tex3D" ||
      word == "cudaTextureObject_t" || word == "cudaSurfaceObject_t") {
    return "for textures";
  }
  const bool is_other = word == "cooperative_groups" || word == "__trap" || word == "clock64" ||
                        word == "__nanosleep" || word == "__managed__";
  return is_other ? "a GPU's own" : nullptr;
}

class Scanner {
 public:
  explicit Scanner(const std::string& text) : tokens_(tokens_of(text)) {}

  ScannedCode run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const std::string word = text(i);
      if (const char* feature = gpu_feature(word)) refuse(tokens_[i], feature);
      if (word == "rcudaenv_global" || word == "rcudaenv_variable") take_marker(i);
      if (word == "rcudaenv_shared") rewrite_shared(i);
      if (word == "{") scopes_.push_back(scope_opened_at(i));
      if (word == "}" && !scopes_.empty()) scopes_.pop_back();
      if (word == "{" || word == "}" || word == ";") start_ = i + 1;
    }
    for (const Token& token : tokens_) result_.code += token.space + token.text;
    return std::move(result_);
  }

 private:
  struct Scope {
    bool is_namespace;
    std::string prefix;
  };

  const std::string& text(std::size_t i) const {
    return tokens_[std::min(i, tokens_.size() - 1)].text;
  }

  [[noreturn]] static void refuse(const Token& token, const std::string& feature) {
    throw CompilerError({ErrorKind::compile, "`" + token.text + "` can't run on the CPU back end."},
                        std::string(token.file) + ":" + std::to_string(token.line) + ": error: `" +
                            token.text + "` is " + feature +
                            ", which can't run on the CPU back end. Put it inside " +
                            "`#ifdef __CUDA_ARCH__`, with other code for the CPU.");
  }

  // Of the declaration that is being read, or tokens_.size().
  std::size_t find(const char* word, std::size_t end) const {
    for (std::size_t i = start_; i < end; ++i) {
      if (text(i) == word) return i;
    }
    return tokens_.size();
  }

  bool has(const char* word, std::size_t end) const { return find(word, end) < end; }

  // Just past the bracket that closes the one at `i`.
  std::size_t skip_brackets(std::size_t i) const {
    int depth = 0;
    do {
      const std::string& word = text(i++);
      depth += word == "(" || word == "[" || word == "{" ? 1 : 0;
      depth -= word == ")" || word == "]" || word == "}" ? 1 : 0;
    } while (depth > 0 && i < tokens_.size());
    return i;
  }

  Scope scope_opened_at(std::size_t brace) const {
    Scope outer = scopes_.empty() ? Scope{true, ""} : scopes_.back();
    if (text(start_) == "extern" && brace == start_ + 2) return outer;
    std::string name;
    for (std::size_t i = find("namespace", brace) + 1; i < brace; ++i) name += text(i);
    return {outer.is_namespace && has("namespace", brace),
            outer.prefix + name + (name.empty() ? "" : "::")};
  }

  void add_name(const std::string& name) {
    result_.names.push_back((scopes_.empty() ? "" : scopes_.back().prefix) + name);
  }

  void take_marker(std::size_t at) {
    const bool is_kernel = std::exchange(tokens_[at].text, "") == "rcudaenv_global";
    const bool is_outermost = scopes_.empty() || scopes_.back().is_namespace;
    if (!is_outermost || has("template", at) || last_taken_ == start_) return;
    last_taken_ = start_;
    int angles = 0;
    for (std::size_t i = at + 1; i < tokens_.size() && text(i) != ";" && text(i) != "operator";
         ++i) {
      const std::string& word = text(i);
      const std::string& following = text(i + 1);
      angles += word == "<" ? 1 : (word == ">" ? -1 : 0);
      if (word == "rcudaenv_shared" || word == "extern") return;
      if (word == "__attribute__" || word == "alignas") {
        i = skip_brackets(i + 1) - 1;
      } else if (following == "(") {
        if (is_kernel && text(skip_brackets(i + 1)) == "{") add_name(word);
        return;
      } else if (word == "{") {
        i = skip_brackets(i) - 1;
      } else if (angles == 0 && is_in_word(word[0]) && following.find_first_of("[=,;") == 0) {
        if (!has("extern", at) || text(start_ + 1) == "\"C\"") add_name(word);
        while (i + 1 < tokens_.size() && text(i + 1) != "," && text(i + 1) != ";") {
          i = skip_brackets(i + 1) - 1;
        }
      }
    }
  }

  // `extern __shared__ T name[];` becomes a pointer to the launch's memory.
  void rewrite_shared(std::size_t at) {
    tokens_[at].text = "thread_local";
    std::size_t end = at;
    while (end < tokens_.size() && text(end) != ";") ++end;
    if (!has("extern", end) || end == tokens_.size()) return;
    tokens_[find("extern", end)].text = "static";
    for (std::size_t i = at + 1; i < end; ++i) {
      if (text(i) != "[" || text(i + 1) != "]") continue;
      tokens_[i - 1].text = "(*const " + text(i - 1) + ")";
      tokens_[i].text = tokens_[i + 1].text = "";
      for (i += 2; text(i) == "[";) i = skip_brackets(i);
      tokens_[i - 1].text += " = ::rcudaenv::DynamicShared{}";
    }
  }

  std::vector<Token> tokens_;
  std::vector<Scope> scopes_;
  std::size_t start_ = 0;                       // of the declaration that is being read
  std::size_t last_taken_ = std::string::npos;  // a declaration may have two markers
  ScannedCode result_;
};

}  // namespace

ScannedCode scan_cuda_c(const std::string& text) { return Scanner(text).run(); }

}  // namespace rcudaenv::cpu
