#include "study/grid/server_keeper.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/program.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/word_list.hpp"
#include "study/grid/server_secrets.hpp"

namespace inferometer::study {
namespace {

// The keeper's descriptors: the pipe from the study, the log twice, the secrets and the lock.
constexpr int lifeline_descriptor = 0;
constexpr const char* secrets_path = "/proc/self/fd/3";
constexpr Duration time_to_stop = 30s;

volatile std::sig_atomic_t keeper_is_signalled = 0;
extern "C" void note_keeper_signal(int /*signal*/) { keeper_is_signalled = 1; }

struct Pipe {
  Descriptor reading, writing;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error{"cannot make a pipe: " + describe_errno(errno)};
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

int exit_code_of(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

// The last line that speaks of an error, or else the last of all.
std::string telling_line_of(const std::filesystem::path& log) {
  std::ifstream file{log};
  std::string last;
  std::string last_error;
  for (std::string line; std::getline(file, line);) {
    if (!trim(line).empty()) last = line;
    if (lower_case(line).find("error") != npos) last_error = line;
  }
  return excerpt(trim(last_error.empty() ? last : last_error), 200);
}

// Copies whole lines, so that no secret is split between two reads.
class LogCopier {
 public:
  LogCopier() : secrets_{secrets_of_environment()} {
    const std::string all = read_file(secrets_path, std::size_t{1} << 24U);
    for (const std::string_view secret : items_of(all, '\0')) secrets_.emplace_back(secret);
    std::ranges::stable_sort(secrets_, std::greater{}, &std::string::size);
  }

  bool copy_from(int pipe) {
    std::array<char, 65536> bytes{};
    const ssize_t count = ::read(pipe, bytes.data(), bytes.size());
    if (count <= 0) return false;
    pending_.append(bytes.data(), static_cast<std::size_t>(count));
    const std::size_t end = pending_.find_last_of("\r\n");
    if (end != npos) flush(end + 1);
    if (pending_.size() > bytes.size()) flush();
    return true;
  }

  void flush(std::size_t count = npos) {
    std::string lines = pending_.substr(0, count);
    pending_.erase(0, count);
    redact(lines, secrets_);
    // A full disk is no reason to leave the server running.
    [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, lines.data(), lines.size());
  }

 private:
  std::vector<std::string> secrets_;
  std::string pending_;
};

// The server's processes. Those that lose their parent become the keeper's children, whatever their group.
class Family {
 public:
  explicit Family(pid_t server) : server_{server} {}

  // False once none is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == server_) exit_code_ = exit_code_of(status);
    }
    return ended == 0;
  }

  // Once to each group, since a second SIGTERM makes some servers skip their clean-up.
  void send(int signal) {
    std::set<pid_t> groups;
    if (!exit_code_ || signalled_.empty()) groups.insert(server_);
    std::ifstream children{fmt::format("/proc/self/task/{}/children", ::getpid())};
    for (pid_t child = 0; children >> child;) groups.insert(::getpgid(child));
    for (const pid_t group : groups) {
      if (group <= 1 || group == ::getpgrp() || !signalled_.emplace(group, signal).second) continue;
      ::kill(-group, signal);
      ::kill(-group, SIGCONT);
    }
  }

  std::optional<int> exit_code() const { return exit_code_; }

 private:
  pid_t server_;
  std::optional<int> exit_code_;
  std::set<std::pair<pid_t, int>> signalled_;
};

}  // namespace

KeptServer::KeptServer(std::filesystem::path log) : log_{std::move(log)} {
  std::error_code ignored;
  std::filesystem::create_directories(log_.parent_path(), ignored);
  turn_ = Descriptor{::open(log_.parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
  if (!turn_) throw Error{Diagnostic{.file = log_.parent_path(), .problem = describe_errno(errno)}};
  if (::flock(turn_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  log::info("Waiting for the server of an earlier attempt to stop");
  ::flock(turn_.get(), LOCK_EX);
}

KeptServer::~KeptServer() {
  lifeline_ = {};
  if (keeper_ != 0 && !exit_code_) exit_status_of(keeper_);
}

void KeptServer::start(std::vector<std::string> command, std::span<const std::string> secrets) {
  const Descriptor log{::open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
  if (!log) throw Error{Diagnostic{.file = log_, .problem = "cannot create: " + describe_errno(errno)}};
  const MemoryFile hidden;
  OutputFile writer{hidden.path()};
  for (const std::string& secret : secrets) writer.write(secret + '\0');
  Pipe lifeline = make_pipe();
  // Above the keeper's numbers, so that putting one in its place cannot close another.
  const auto lifted = [](int descriptor) { return Descriptor{::fcntl(descriptor, F_DUPFD_CLOEXEC, 8)}; };
  const std::array given{lifted(lifeline.reading.get()), lifted(log.get()), lifted(hidden.descriptor()),
                         lifted(turn_.get())};
  command.insert(command.begin(), {"/proc/self/exe", std::string{keeper_command}});
  const int error = start_program(
      std::move(command), {given[0].get(), given[1].get(), given[1].get(), given[2].get(), given[3].get()},
      keeper_);
  if (error != 0) throw Error{"cannot start the server: " + describe_errno(error)};
  lifeline_ = std::move(lifeline.writing);
}

bool KeptServer::has_exited() {
  if (int status = 0; !exit_code_ && ::waitpid(keeper_, &status, WNOHANG) > 0)
    exit_code_ = exit_code_of(status);
  return exit_code_.has_value();
}

void KeptServer::require_running() {
  if (!has_exited()) return;
  const std::string last = telling_line_of(log_);
  throw Error{
      fmt::format("the server's command exited with {}{}", *exit_code_, last.empty() ? "" : ": " + last),
      *exit_code_ == 0 ? "the command must stay in the foreground" : "see " + log_.string()};
}

int keep_server(std::vector<std::string> command) {
  if (command.empty()) throw UsageError{"only a study runs this command"};
  LogCopier log;
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Unlike an ignored signal, a caught one is not passed on to the server.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    static_cast<void>(std::signal(signal, note_keeper_signal));
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, [](int /*signal*/) {}));
  const Pipe output = make_pipe();
  ::fcntl(output.reading.get(), F_SETFL, O_NONBLOCK);
  const Descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const std::string program = command.front();
  pid_t server = 0;
  const int error =
      start_program(std::move(command), {nothing.get(), output.writing.get(), output.writing.get()}, server);
  if (error != 0) throw Error{fmt::format("cannot start {}: {}", program, describe_errno(error))};

  Family family{server};
  std::optional<Instant> deadline;
  while (family.reap()) {
    std::array<pollfd, 2> watched{
        {{output.reading.get(), POLLIN, 0}, {deadline ? -1 : lifeline_descriptor, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), deadline ? 5 : 100);
    log.copy_from(output.reading.get());
    if (!deadline && (watched[1].revents != 0 || keeper_is_signalled != 0 || family.exit_code()))
      deadline = now() + time_to_stop;
    if (deadline) family.send(now() < *deadline ? SIGTERM : SIGKILL);
  }
  while (log.copy_from(output.reading.get())) continue;
  log.flush();
  return family.exit_code().value_or(1);
}

}  // namespace inferometer::study
