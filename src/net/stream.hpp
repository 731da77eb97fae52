#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/time.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"

namespace inferometer::net {

// When bytes came in. Unread segments merge and take the newest one's stamp, so `at` is an upper bound.
struct Receipt {
  Instant at;  // By the kernel, or `read_at` where it gives no stamp.
  Instant read_at;
  bool from_kernel;
  Duration waited_at_most{};  // For the loop, by the oldest of them.
};

struct Closure {
  enum class Cause : std::uint8_t { peer, connect, socket, tls };

  Cause cause;
  Instant at;
  int error_number = 0;  // For `connect` and `socket`.
  std::string message;   // Empty for an orderly close by the peer.
};

// A TCP connection, with or without TLS. The handler is called from the loop only, except for `on_sent`.
// From inside the loop, end a stream with `close` and hand its owner to EventLoop::retire.
class Stream final : private Watcher {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void on_open() {}        // Writing may begin.
    virtual void warm_up() const {}  // As for a Watcher.
    virtual void on_data(std::string_view bytes, const Receipt& receipt) = 0;
    // All that was written is with the kernel, by a system call made just after `at`. It can come from
    // inside `write`.
    virtual void on_sent(Instant /*at*/) {}
    // The last call. It does not follow `close`.
    virtual void on_closed(const Closure& closure) = 0;
  };

  Stream(EventLoop& loop, Handler& handler);
  ~Stream() override { close(); }

  void connect(const Address& address);
  // Starts TLS on a connection that is open, and calls `on_open` again when that is. `ticket` must outlive
  // it.
  void secure(const TlsContext& tls, TlsTicket& ticket);
  // `tls` may be null.
  void adopt(Descriptor accepted, const TlsContext* tls);

  // Sends what the kernel takes now, and keeps a copy of the rest. With TLS, not before `on_open`.
  void write(std::string_view bytes);
  std::size_t unsent_bytes() const { return unsent_.size() - unsent_from_; }

  // Whether bytes that come end a pause of the loop. Opening and writing always do.
  void read_promptly(bool promptly);

  void close();
  void reset();  // Closes so that the peer sees a reset.

 private:
  void warm_up() const override;
  void on_ready() override;
  void on_received(const Received& received) override;
  void watch();
  void finish_connecting();
  void become_open();
  void tell_sleeper();
  void decrypt(const Receipt& receipt);
  void flush();
  std::size_t send(std::string_view bytes);
  void fail_later(Closure::Cause cause, int error_number);
  void end(const Closure& closure);

  EventLoop& loop_;
  Handler& handler_;
  Descriptor socket_;
  std::optional<TlsSession> tls_;
  bool tcp_ready_ = false;
  bool open_ = false;
  bool is_prompt_ = false, is_write_blocked_ = false;

  std::string unsent_;
  std::size_t unsent_from_ = 0;
  bool owes_on_sent_ = false;
  Instant last_send_;

  Closure deferred_{};
  Timer deferred_timer_;
};

}  // namespace inferometer::net
