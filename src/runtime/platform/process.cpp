#include "runtime/platform/process.h"

#include <system_error>

#include "support/error.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS's headers lack it
#endif

namespace rcudaenv::platform {
namespace {

// The shell does the redirection, which is then the same on every system.
std::vector<std::string> shell_words(const std::string& script,
                                     const std::vector<std::string>& arguments,
                                     const std::filesystem::path& output,
                                     const std::filesystem::path& errors) {
  const std::string redirection = "exec </dev/null >\"$1\" 2>\"$2\"; shift 2\n";
  std::vector<std::string> words = {
      "sh", "-c", redirection + script, "sh", output.generic_string(), errors.generic_string()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Error cannot_start(int code, const char* cure) {
  return {ErrorKind::device,
          "Can't start a shell for the compiler: " + std::system_category().message(code) + ".",
          cure};
}

}  // namespace

#ifdef _WIN32

namespace {

// By the rules of CommandLineToArgvW(): backslashes are doubled only before a quote.
std::string quote(const std::string& word) {
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + "\" ";
}

}  // namespace

struct Process::Handles {
  HANDLE job = CreateJobObjectA(nullptr, nullptr);
  PROCESS_INFORMATION process{};

  ~Handles() {
    for (HANDLE handle : {job, process.hThread, process.hProcess}) {
      if (handle != nullptr) CloseHandle(handle);
    }
  }
};

Process::Process(const std::string& script, const std::vector<std::string>& arguments,
                 const std::filesystem::path& output, const std::filesystem::path& errors)
    : handles_(std::make_unique<Handles>()) {
  std::string line;
  for (const std::string& word : shell_words(script, arguments, output, errors)) {
    line += quote(word);
  }
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  if (!CreateProcessA(nullptr, line.data(), nullptr, nullptr, FALSE,
                      CREATE_NO_WINDOW | CREATE_SUSPENDED, nullptr, nullptr, &startup,
                      &handles_->process)) {
    throw cannot_start(static_cast<int>(GetLastError()), "Install Rtools.");
  }
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(handles_->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(handles_->job, handles_->process.hProcess);
  ResumeThread(handles_->process.hThread);
}

Process::~Process() {
  if (succeeded_) return;
  TerminateJobObject(handles_->job, 1);
  WaitForSingleObject(handles_->process.hProcess, 500);
}

std::optional<bool> Process::poll() {
  DWORD status = 1;
  GetExitCodeProcess(handles_->process.hProcess, &status);
  if (status != STILL_ACTIVE) succeeded_ = status == 0;
  return succeeded_;
}

#else

namespace {

constexpr const char* shortage = "The system may be short of memory, processes or open files.";

// Starts a shell in the process group `group`, or with 0 in a new one. Unlike fork(), posix_spawn()
// takes no longer in a process that holds much memory.
pid_t start_shell(std::vector<std::string> words, pid_t group, std::optional<int> input) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input) posix_spawn_file_actions_adddup2(&actions, *input, STDIN_FILENO);
  pid_t shell = 0;
  const int code = posix_spawn(&shell, "/bin/sh", &actions, &attributes, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (code != 0) throw cannot_start(code, shortage);
  return shell;
}

void reap(pid_t child) {
  while (child != 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

// The script shares a process group with a guard, which reads a pipe that only we could write to.
// The system closes our end even after SIGKILL, and the guard then kills the group.
struct Process::Handles {
  std::array<int, 2> lifeline{-1, -1};
  pid_t guard = 0;
  pid_t script = 0;  // until it is reaped

  ~Handles() {
    if (guard != 0) kill(-guard, SIGKILL);
    for (const int end : lifeline) close(end);
    reap(script);
    reap(guard);
  }
};

Process::Process(const std::string& script, const std::vector<std::string>& arguments,
                 const std::filesystem::path& output, const std::filesystem::path& errors)
    : handles_(std::make_unique<Handles>()) {
  auto& [lifeline, guard, shell] = *handles_;
  if (pipe(lifeline.data()) != 0) throw cannot_start(errno, shortage);
  fcntl(lifeline[1], F_SETFD, FD_CLOEXEC);
  guard =
      start_shell({"sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"}, 0, lifeline[0]);
  shell = start_shell(shell_words(script, arguments, output, errors), guard, std::nullopt);
}

Process::~Process() = default;

// If another library's signal handler took the status, this reports success. The caller then finds
// out from what the script wrote.
std::optional<bool> Process::poll() {
  int status = 0;
  if (!succeeded_ && waitpid(handles_->script, &status, WNOHANG) != 0) {
    succeeded_ = status == 0;
    handles_->script = 0;
  }
  return succeeded_;
}

#endif

}  // namespace rcudaenv::platform
