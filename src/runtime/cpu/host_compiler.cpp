#include "runtime/cpu/host_compiler.h"

#include <chrono>
#include <iomanip>
#include <optional>
#include <sstream>
#include <thread>

#include "runtime/jit/cache.h"
#include "runtime/jit/toolchain.h"
#include "runtime/platform/process.h"

namespace rcudaenv::cpu {
namespace {

constexpr const char* compiler_cure =
    "Compiling for the CPU needs `make` and the compiler that `R CMD config CXX17` names. They "
    "come with r-base-dev on Debian, Xcode's command line tools on macOS, and Rtools on Windows.";

struct Answer {
  std::string key;  // of the makefiles as they were when R was asked
  std::string command;
};

std::optional<Answer> known;

bool wait_for(platform::Process& process) {
  while (true) {
    // First, so that an interrupt isn't taken for the compiler's failure.
    host::check_interrupt();
    if (const auto succeeded = process.poll()) return *succeeded;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// One run of `R CMD config`.
class Question {
 public:
  Question(const host::Folders& folders, const char* variable)
      : work_(folders.temporary),
        process_(R"("$@")", {folders.r_program, "CMD", "config", variable}, work_.path() / "answer",
                 work_.path() / "log") {}

  std::string answer() {
    const bool succeeded = wait_for(process_);
    const std::string text = read_file(work_.path() / "answer");
    if (succeeded) return text.substr(0, text.find_last_not_of(" \r\n") + 1);
    throw Error(ErrorKind::device, "Can't ask R for its C++ compiler:" + first_lines(text + log()),
                compiler_cure);
  }

  std::string log() const { return read_file(work_.path() / "log"); }

 private:
  WorkFolder work_;
  platform::Process process_;
};

std::string ask_r(const host::Folders& folders) {
  Question compiler(folders, "CXX17");
  Question standard(folders, "CXX17STD");
  const std::string command = compiler.answer();
  if (command.empty()) {
    throw Error(ErrorKind::device, "R has no C++17 compiler." + first_lines(compiler.log()),
                compiler_cure);
  }
  return command + " " + standard.answer();
}

std::string command_key(const host::Folders& folders) {
  std::string key = "compiler\n";
  for (const std::string& file : folders.makefiles) key += read_file(file) + '\0';
  return key;
}

// Any word may be a program, as in "ccache g++". A wrapper may also stand in for one further along
// PATH, so all of that name count.
std::string program_stamps(const std::string& command) {
  const std::vector<fs::path> search_path = folders_in_variable("PATH");
  std::istringstream words(command);
  std::string stamps;
  for (std::string word; words >> std::quoted(word);) {
    if (word.empty() || word[0] == '-') continue;
    for (const fs::path& folder : search_path) {
      const std::string stamp = file_stamp(folder / word) + file_stamp(folder / (word + ".exe"));
      if (stamps.find(stamp) == std::string::npos) stamps += stamp;
    }
  }
  return stamps;
}

}  // namespace

std::string compiler_command(const host::Folders& folders) {
  if (!known) known = Answer{command_key(folders), ask_r(folders)};
  return known->command;
}

void remember_compiler(const host::Folders& folders) {
  const std::string command = compiler_command(folders);
  const Cache cache(folders);
  if (cache.find(known->key) != command) cache.store(known->key, command);
}

std::string compiler_identity(const host::Folders& folders) {
  const std::string command =
      known ? known->command : Cache(folders).find(command_key(folders)).value_or("");
  return command + "\n" + program_stamps(command);
}

std::string run_compiler(const host::Folders& folders, const WorkFolder& work,
                         std::vector<std::string> arguments, const std::string& product) {
  const std::string command = compiler_command(folders);
  const fs::path output = work.path() / "output";
  const fs::path log = work.path() / "log";

  // A killed compiler leaves its temporary files, so they go in the work folder too.
  arguments.insert(arguments.begin(), work.path().generic_string());
  platform::Process process(
      R"(cd "$1" && shift && export TMPDIR="$PWD" && )" + command + R"( "$@")", arguments, output,
      log);
  const bool succeeded = wait_for(process);
  std::string result = read_file(product.empty() ? output : work.path() / product);
  if (succeeded && !result.empty()) return result;

  // Messages that cite no line of the source are about the compiler itself.
  const std::string messages = read_file(log) + read_file(output);
  const bool blames_code =
      messages.find(".cpp:") != std::string::npos || messages.find(".cu:") != std::string::npos;
  if (!blames_code) known.reset();  // the user may mend ~/.R/Makevars, and try again
  throw CompilerError(
      {ErrorKind::device, "The C++ compiler `" + command + "` failed:" + first_lines(messages),
       blames_code ? "" : compiler_cure},
      messages);
}

}  // namespace rcudaenv::cpu
