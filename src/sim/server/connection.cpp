#include "sim/server/connection.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::sim {
namespace {

using Progress = net::HttpParser::Progress;

std::string_view reason_phrase(int status) {
  static constexpr auto phrases =
      std::to_array<std::pair<int, std::string_view>>({{200, "OK"},
                                                       {400, "Bad Request"},
                                                       {401, "Unauthorized"},
                                                       {404, "Not Found"},
                                                       {405, "Method Not Allowed"},
                                                       {413, "Content Too Large"},
                                                       {429, "Too Many Requests"},
                                                       {500, "Internal Server Error"},
                                                       {503, "Service Unavailable"}});
  for (const auto& [code, phrase] : phrases) {
    if (code == status) return phrase;
  }
  return {};
}

void append_chunk(std::string& out, std::string_view bytes) {
  std::array<char, 16> size{};
  out.append(size.data(), std::to_chars(size.begin(), size.end(), bytes.size(), 16).ptr);
  out.append("\r\n").append(bytes).append("\r\n");
}

}  // namespace

Connection::Connection(net::EventLoop& loop, Owner& owner, const Limits& limits, Descriptor socket,
                       const net::TlsContext* tls)
    : loop_{loop},
      owner_{owner},
      limits_{limits},
      stream_{loop, *this},
      parser_{net::HttpParser::Kind::request, *this},
      resume_timer_{loop.timers(), [this] { resume(); }},
      idle_timer_{loop.timers(), [this] { check_idle(); }} {
  stream_.adopt(std::move(socket), tls);
  idle_timer_.set(last_progress_ + limits_.idle_timeout);
}

void Connection::on_data(std::string_view bytes, const net::Receipt& receipt) {
  if (state_ == State::closing_idle) reset();  // As the kernel does for a close with a request unread.
  if (state_ == State::reading) last_progress_ = receipt.read_at;
  if (state_ == State::reading && pipelined_.empty()) read_request(bytes, receipt.at);
  if (bytes.empty() || left_unread_ || state_ == State::closed) return;
  pipelined_ += bytes;
  if (pipelined_.size() > limits_.max_body_bytes + net::HttpParser::max_head_bytes) {
    close();
  } else if (state_ == State::reading) {
    resume_timer_.set(receipt.read_at);
  }
}

void Connection::read_request(std::string_view& bytes, Instant arrival) {
  const Progress progress = parser_.feed(bytes);
  if (too_large_) {
    refuse_unread({413, fmt::format("The body is over the limit of {} bytes; see --max-request-body-size-mb.",
                                    with_commas(limits_.max_body_bytes))});
  } else if (progress == Progress::failed) {
    refuse_unread({400, "The request is not valid HTTP: " + parser_.failure()});
  } else if (progress == Progress::complete) {
    state_ = State::replying;
    keep_alive_ = parser_.keep_alive() && !is_http_1_0_;
    request_.arrival = arrival;
    owner_.on_request(*this, std::exchange(request_, {}));
  }
}

void Connection::refuse_unread(const Refusal& refusal) {
  left_unread_ = true;
  keep_alive_ = false;
  refuse(refusal);
}

void Connection::on_request_line(std::string_view method, std::string_view target) {
  request_.method = method;
  request_.path = target.substr(0, target.find('?'));
  is_head_ = method == "HEAD";
  expects_continue_ = false;
}

void Connection::on_header(std::string_view name, std::string_view value) {
  if (equal_ignoring_case(name, "content-length")) {
    const std::size_t size = parse_number<std::size_t>(trim(value)).value_or(0);
    too_large_ = size > limits_.max_body_bytes;
    if (!too_large_) request_.body.reserve(size);
  } else if (equal_ignoring_case(name, "expect")) {
    expects_continue_ = equal_ignoring_case(value, "100-continue");
  } else if (equal_ignoring_case(name, "x-request-id")) {
    request_.request_id = value;
  } else if (equal_ignoring_case(name, "x-return-error")) {
    request_.forced_fault = value;
  }
}

void Connection::on_head_end() {
  if (expects_continue_ && !too_large_ && !is_http_1_0_) stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
}

void Connection::on_body(std::string_view bytes) {
  too_large_ = too_large_ || request_.body.size() + bytes.size() > limits_.max_body_bytes;
  if (!too_large_) request_.body += bytes;
}

void Connection::respond(int status, std::string_view json, std::string_view extra_headers) {
  respond_as("application/json", status, json, extra_headers);
}

void Connection::respond_as(std::string_view type, int status, std::string_view body,
                            std::string_view extra_headers) {
  append_head(status,
              fmt::format("content-type: {}\r\ncontent-length: {}\r\n{}", type, body.size(), extra_headers));
  if (!is_head_) output_ += body;
  state_ = State::sending_end;
  send_output();
}

void Connection::begin_events() {
  is_chunked_ = !is_http_1_0_;
  append_head(200, is_http_1_0_
                       ? "content-type: text/event-stream; charset=utf-8\r\n"
                       : "content-type: text/event-stream; charset=utf-8\r\ntransfer-encoding: chunked\r\n");
}

void Connection::begin_json(std::size_t size) {
  is_chunked_ = false;
  append_head(200, fmt::format("content-type: application/json\r\ncontent-length: {}\r\n", size));
}

void Connection::write(std::string_view bytes, bool last) {
  if (is_chunked_) {
    if (!bytes.empty()) append_chunk(output_, bytes);
    if (last) append_chunk(output_, {});
  } else {
    output_ += bytes;
  }
  if (last) state_ = State::sending_end;
  if (!output_.empty()) send_output();
}

void Connection::append_head(int status, std::string_view headers) {
  output_ += fmt::format("HTTP/1.1 {} {}\r\n{}{}{}\r\n", status, reason_phrase(status), headers,
                         added_headers_, keep_alive_ ? "" : "connection: close\r\n");
  added_headers_.clear();
}

void Connection::send_output() {
  stream_.write(output_);
  if (has_unsent()) last_progress_ = now();
  output_.clear();
  if (output_.capacity() > 4096) output_.shrink_to_fit();
}

void Connection::on_sent(Instant at) {
  last_progress_ = at;
  if (reply_) reply_->on_sent(at);
  if (state_ != State::sending_end) {
    if (wants_room_) resume_timer_.set(at);
    return;
  }
  end_reply(End::sent);
  if (keep_alive_ && closes_when_idle_) {
    // A next request meets the close, as when it races a real server's keep-alive timer.
    state_ = State::closing_idle;
    idle_timer_.set(at + 100ms);
  } else if (keep_alive_) {
    state_ = State::reading;
    if (!pipelined_.empty()) resume_timer_.set(at);
  } else if (left_unread_) {
    // Closing on a client that is still sending would reset the connection, and it might never read why.
    state_ = State::lingering;
    idle_timer_.set(at + 2s);
  } else {
    close();
  }
}

void Connection::wait_for_room() {
  wants_room_ = true;
  if (!has_unsent()) resume_timer_.set(now());
}

void Connection::resume() {
  if (std::exchange(wants_room_, false)) {
    reply_->on_room();
  } else if (state_ == State::reading && !pipelined_.empty()) {
    // A pipelined request arrives when its turn comes, or its first tokens would be overdue.
    std::string_view rest = std::string_view{pipelined_}.substr(pipelined_from_);
    read_request(rest, now());
    pipelined_from_ = pipelined_.size() - rest.size();
    if (pipelined_from_ >= rest.size()) pipelined_.erase(0, std::exchange(pipelined_from_, 0));
  }
}

// Checked only when the timer fires, since moving it at every token would cost more.
void Connection::check_idle() {
  const Instant time = now();
  const bool waits_for_us = state_ == State::replying && !has_unsent();
  const Instant deadline = (waits_for_us ? time : last_progress_) + limits_.idle_timeout;
  if (state_ == State::lingering || state_ == State::closing_idle || deadline <= time) {
    close(End::by_timeout);
  } else {
    idle_timer_.set(deadline);
  }
}

void Connection::end_reply(End end) {
  wants_room_ = false;
  if (!reply_) return;
  reply_->on_end(end);
  loop_.retire(std::move(reply_));
}

void Connection::reset() {
  stream_.reset();
  close();
}

void Connection::stall() {
  state_ = State::stalled;
  last_progress_ = now();
}

void Connection::close(End end) {
  if (std::exchange(state_, State::closed) == State::closed) return;
  stream_.close();
  resume_timer_.cancel();
  idle_timer_.cancel();
  end_reply(end);
  owner_.on_closed(*this);
}

}  // namespace inferometer::sim
