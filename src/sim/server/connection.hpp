#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/event_loop.hpp"
#include "net/http_parser.hpp"
#include "net/stream.hpp"
#include "sim/server/refusal.hpp"

namespace inferometer::sim {

struct HttpRequest {
  std::string method, path, body;
  std::optional<std::string> request_id;    // The X-Request-Id header.
  std::optional<std::string> forced_fault;  // The X-Return-Error header.
  Instant arrival;                          // Of its last bytes.
};

// The server's side of an HTTP/1.x connection. It serves one request at a time.
// NOLINTNEXTLINE(misc-multiple-inheritance): both bases are interfaces.
class Connection final : private net::Stream::Handler, private net::HttpParser::Handler {
 public:
  struct Limits {
    std::size_t max_body_bytes;
    Duration idle_timeout;
  };

  enum class End : std::uint8_t { sent, by_client, by_timeout, by_server };

  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_request(Connection& connection, HttpRequest request) = 0;
    virtual void on_closed(Connection& connection) = 0;  // Hand it to EventLoop::retire.
  };

  // A reply that takes time. The first two calls can come from inside its own writes.
  class Reply {
   public:
    virtual ~Reply() = default;
    virtual void on_sent(Instant at) = 0;  // All that it wrote is with the kernel.
    virtual void on_end(End end) = 0;      // The last call. The connection is no longer its to use.
    virtual void on_room() = 0;            // Answers `wait_for_room`.
  };

  Connection(net::EventLoop& loop, Owner& owner, const Limits& limits, Descriptor socket,
             const net::TlsContext* tls);

  // Keeps `reply` until the current request is answered or the connection ends.
  void attach(std::shared_ptr<Reply> reply) { reply_ = std::move(reply); }
  // Whole lines, for the reply to the current request.
  void add_headers(std::string_view lines) { added_headers_ += lines; }

  void respond(int status, std::string_view json, std::string_view extra_headers = {});
  void respond_as(std::string_view type, int status, std::string_view body,
                  std::string_view extra_headers = {});
  void refuse(const Refusal& refusal, Api api = Api::chat) {
    respond(refusal.status, refusal.json(api), refusal.headers);
  }

  // A reply with status 200, in parts. The head goes out with the first `write`, which may be empty.
  void begin_events();
  void begin_json(std::size_t size);
  void write(std::string_view bytes, bool last);

  bool has_unsent() const { return stream_.unsent_bytes() > 0; }
  // Calls `on_room` once nothing is unsent and other connections have had a turn.
  void wait_for_room();

  void close() { close(End::by_server); }

  // Faults.
  void reset();
  void stall();  // Until the client leaves or the idle timeout ends it.
  void close_when_idle() { closes_when_idle_ = true; }  // After this reply, which does not say so.

 private:
  enum class State : std::uint8_t {
    reading,
    replying,
    sending_end,
    stalled,
    lingering,
    closing_idle,
    closed
  };

  void on_data(std::string_view bytes, const net::Receipt& receipt) override;
  void on_sent(Instant at) override;
  void on_closed(const net::Closure& /*closure*/) override { close(End::by_client); }

  void on_request_line(std::string_view method, std::string_view target) override;
  void on_version(int version) override { is_http_1_0_ = version == 10; }
  void on_header(std::string_view name, std::string_view value) override;
  void on_head_end() override;
  void on_body(std::string_view bytes) override;

  void read_request(std::string_view& bytes, Instant arrival);
  void refuse_unread(const Refusal& refusal);
  void append_head(int status, std::string_view headers);
  void send_output();
  void end_reply(End end);
  void close(End end);
  void resume();
  void check_idle();

  net::EventLoop& loop_;
  Owner& owner_;
  Limits limits_;
  net::Stream stream_;
  net::HttpParser parser_;
  State state_ = State::reading;

  HttpRequest request_;
  bool is_http_1_0_ = false, is_head_ = false, expects_continue_ = false, too_large_ = false;
  bool keep_alive_ = false, left_unread_ = false, is_chunked_ = false, closes_when_idle_ = false;
  std::string pipelined_;  // What came during a reply.
  std::size_t pipelined_from_ = 0;

  std::shared_ptr<Reply> reply_;
  std::string output_, added_headers_;
  bool wants_room_ = false;
  Instant last_progress_ = now();
  net::Timer resume_timer_, idle_timer_;
};

}  // namespace inferometer::sim
