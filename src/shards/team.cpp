#include "shards/team.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/entropy.hpp"
#include "base/log.hpp"

namespace inferometer::shards {
namespace {

// Within 53 bits, so that JavaScript and jq read it whole.
std::uint64_t new_process_id() { return (unrepeatable_seed() >> 11U) | 1U; }

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

// A wait is told of after the first of these, and then again and again.
constexpr Duration first_notice = 2s;
constexpr Duration next_notice = 15s;

std::string name_shards(const std::vector<std::uint32_t>& ranks) {
  return fmt::format("shard{} {}", ranks.size() == 1 ? "" : "s", fmt::join(ranks, ", "));
}

Presence introduction(Team::Setup& setup) {
  Presence own;
  own.shard = setup.shard;
  own.process = new_process_id();
  own.host = host_name();
  own.seed = setup.seed;
  own.facts = std::move(setup.facts);
  return own;
}

}  // namespace

Team::Team(std::unique_ptr<Board> board, Setup setup)
    : board_{std::move(board)},
      shard_{setup.shard},
      pace_{board_->pace()},
      is_signalled_{std::move(setup.is_signalled)},
      hurried_silence_{5 * pause(false)},
      member_{introduction(setup),
              {{setup.timeouts.join, std::max(setup.timeouts.silence, hurried_silence_)},
               hurried_silence_,
               pace_.clock_beats},
              clock()} {
  // Later faults may pass, but these show a wrong path or a missing right.
  post();
  if (!board_->read(shard_.rank)) throw Error{board_->address() + " does not keep what is written to it"};
  thread_ = std::jthread{[this](const std::stop_token& stop) { keep_in_touch(stop); }};
  await_pact();
}

Team::~Team() { leave(""); }

void Team::await_pact() {
  std::unique_lock lock{mutex_};
  const auto is_decided = [&] { return member_.own().pact || member_.dismissal(); };
  for (Duration quiet = first_notice; !changed_.wait_for(lock, quiet, is_decided); quiet = next_notice) {
    if (const std::vector<std::uint32_t> absent = member_.absent(); !absent.empty()) {
      log::info(fmt::format("Shard {} is waiting at {} for {}", shard_.rank, board_->address(),
                            name_shards(absent)));
    }
  }
  is_alert_ = false;
  if (std::optional<Diagnostic> dismissal = member_.dismissal()) {
    const bool has_pact = member_.own().pact.has_value();
    lock.unlock();
    if (has_pact) leave("");  // The others must still get to read it.
    dismissal->file = board_->address();
    throw Error{*dismissal};
  }
  pact_ = *member_.own().pact;
  anchor_ = zero_ + (member_.own_anchor() - wall_zero_);
}

void Team::keep_in_touch(const std::stop_token& stop) {
  Rng jitter{new_process_id()};
  while (!stop.stop_requested()) {
    exchange();
    std::unique_lock lock{mutex_};
    // Rounds in step with another shard's would always find its file equally old.
    const Duration length = from_seconds(to_seconds(pause(is_alert_)) * (0.5 + jitter.uniform() / 2));
    changed_.wait_for(lock, stop, length, [&] { return std::exchange(has_news_, false); });
  }
}

// All shards together read at most 10,000 files a second.
Duration Team::pause(bool is_alert) const {
  return std::max<Duration>(is_alert ? pace_.alert : pace_.calm, 200us * shard_.count * shard_.count);
}

void Team::post() {
  std::unique_lock lock{mutex_};
  if (is_signalled_()) member_.note_signal();
  const Duration lead = 200ms + 3 * (pause(true) + round_trip_);
  const std::string text = records::to_json(member_.speak(clock(), lead));
  lock.unlock();
  board_->post(shard_.rank, text);
  posted_at_ = now();
}

void Team::read(std::uint32_t rank) {
  std::unique_lock lock{mutex_};
  if (!member_.needs_to_hear(rank)) return;
  lock.unlock();
  try {
    const std::optional<std::string> text = board_->read(rank);
    const WallTime time = clock();
    if (!text) return;
    Presence presence = records::parse_presence(*text);
    lock.lock();
    member_.hear(rank, std::move(presence), time);
  } catch (const Error& error) {
    // It may be a damaged leftover, or a file that was replaced under an NFS client. If it lasts, it is
    // silence.
    log::debug(fmt::format("No word of shard {}: {}", rank, error.diagnostics().front().problem));
  }
}

void Team::exchange() {
  const Instant start = now();
  try {
    if (!posted_at_ || start - *posted_at_ >= pace_.between_posts) post();
    is_heard_ = true;
  } catch (const Error& error) {
    if (std::exchange(is_heard_, false)) log::warning(error.diagnostics().front());
  }
  for (std::uint32_t rank = 0; rank < shard_.count; ++rank) read(rank);
  round_trip_ = std::max(now() - start, round_trip_ * 3 / 4);
  std::unique_lock lock{mutex_};
  member_.reflect(clock(), is_heard_);
  const std::vector<std::string> warnings = member_.take_warnings();
  lock.unlock();
  for (const std::string& warning : warnings) log::warning({.problem = warning});
  changed_.notify_all();
}

bool Team::is_stopped() const { return member_.own().halt || member_.dismissal() || is_signalled_(); }

// Says what has changed, and returns whether the wait came to its end.
bool Team::wait(std::unique_lock<std::mutex>& lock, bool is_alert, const std::function<bool()>& is_over) {
  is_alert_ = is_alert;
  has_news_ = true;
  changed_.notify_all();
  while (!is_over() && !is_stopped()) changed_.wait_for(lock, 50ms);
  is_alert_ = false;
  return is_over();
}

void Team::state_facts(std::vector<records::Fact> facts) {
  const std::scoped_lock lock{mutex_};
  member_.state_facts(std::move(facts));
}

std::optional<Instant> Team::start_stage() {
  std::unique_lock lock{mutex_};
  member_.get_ready(++step_);
  Instant notice_at = now() + first_notice;
  const bool is_agreed = wait(lock, true, [&] {
    if (now() >= notice_at) {
      notice_at = now() + next_notice;
      if (const std::vector<std::uint32_t> unready = member_.unready(); !unready.empty())
        log::info(fmt::format("Shard {} is waiting for {} to get ready", shard_.rank, name_shards(unready)));
    }
    return member_.start_of(step_).has_value();
  });
  if (const std::string difference = member_.difference(); !difference.empty()) {
    throw Error{"the shards differ: " + difference, "give every shard the same data, tokenizer and server"};
  }
  if (!is_agreed) return std::nullopt;
  const Instant start = anchor_ + *member_.start_of(step_);
  lock.unlock();
  while (now() < start && !must_stop()) std::this_thread::sleep_until(std::min(start, now() + 50ms));
  return start;
}

records::StageEnd Team::end_stage(Duration at, std::uint64_t reach) {
  std::unique_lock lock{mutex_};
  member_.end_stage({step_, at, reach});
  wait(lock, false, [&] { return member_.end_of_all().has_value(); });
  return member_.end_of_all().value_or(member_.own().ended);
}

void Team::halt(const records::Halt& halt) {
  const std::scoped_lock lock{mutex_};
  member_.halt(halt);
  has_news_ = true;
  changed_.notify_all();
}

std::optional<records::Halt> Team::halted() {
  const std::scoped_lock lock{mutex_};
  return member_.own().halt;
}

bool Team::must_stop() {
  const std::scoped_lock lock{mutex_};
  return is_stopped();
}

Team::Ending Team::finish() {
  std::unique_lock lock{mutex_};
  member_.finish();
  is_alert_ = has_news_ = true;
  changed_.notify_all();
  std::optional<Instant> signalled_at;
  while (!member_.own().exit_code && !member_.dismissal() && !member_.is_to_merge()) {
    if (!signalled_at && is_signalled_()) signalled_at = now();
    if (signalled_at && now() - *signalled_at > 2 * hurried_silence_ && member_.goes_on_elsewhere())
      return {};
    changed_.wait_for(lock, 50ms);
  }
  is_alert_ = false;
  if (member_.dismissal()) throw Error{*member_.dismissal()};
  return {.is_to_merge = member_.is_to_merge(), .exit_code = member_.own().exit_code};
}

void Team::leave(const std::string& failure, std::optional<int> exit_code) {
  if (!thread_.joinable()) return;
  thread_ = {};
  member_.leave(failure, exit_code);
  std::this_thread::sleep_until(*posted_at_ + pace_.between_posts);
  exchange();
  // The next run may replace this file, so whoever merged stays until the others have read it.
  const Instant deadline = now() + 2 * hurried_silence_;
  while (exit_code && !member_.have_all_left() && now() < deadline) {
    std::this_thread::sleep_for(pause(true));
    exchange();
  }
}

}  // namespace inferometer::shards
